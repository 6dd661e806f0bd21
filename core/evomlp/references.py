"""From the ways that users name a component to an instance, and back to JSON."""

import inspect
import json
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from pydantic import (
    AfterValidator,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
)

from evomlp import reads, scripts
from evomlp.components import Component, Fitness, Model, Optimizer
from evomlp.errors import InputError, explain
from evomlp.registry import installed

C = TypeVar("C", bound=Component)
MAX_NESTING = 16


def resolve(kind: type[C], reference: object, folder: Path = Path()) -> C:
    """A component from "name", "name[option=value]", "file.py:Class", a dict with "name", a class or an instance."""
    try:
        return build(kind, reference, folder)
    except ValidationError as error:
        raise explain(error, reference if isinstance(reference, str) else kind.__name__.lower()) from None


def build(kind: type[C], reference: object, folder: Path, default_name: str | None = None) -> C:
    """As `resolve`, but leaves a ValidationError for an enclosing model to place."""
    if isinstance(reference, kind):
        return reference
    options = as_options(reference)
    definition = definition_of(kind, options.pop("name", default_name), folder)
    with reads.observing([definition.__module__.partition(".")[0]]):  # A validator may read what a run then uses.
        return definition.model_validate(options, context={"folder": folder})


def definition_of(kind: type[C], name: object, folder: Path) -> type[C]:
    """The class that a registered name or "file.py:Class" stands for. A class stands for itself."""
    if name is None:
        raise InputError('"name" is required')
    definition = name
    if isinstance(name, str):
        definition = scripts.load(name, folder) if scripts.names_script(name) else installed().find(kind, name)
    if not (inspect.isclass(definition) and issubclass(definition, kind)):
        raise InputError(f"{name!r:.80} is not a name or a subclass of evomlp.{kind.__name__}")
    if inspect.isabstract(definition):
        raise InputError(f"{definition.__name__} does not define {', '.join(sorted(definition.__abstractmethods__))}")
    return definition


def as_options(reference: object) -> dict[str, Any]:
    """Any reference as a new dict of "name" and options."""
    if isinstance(reference, dict):
        others = {key: value for key, value in reference.items() if key != "name"}
        if isinstance(reference.get("name"), dict):
            raise InputError('"name" must be a name, not an object')
        return as_options(reference["name"]) | others if "name" in reference else others
    if isinstance(reference, Component):
        return {"name": type(reference), **{key: getattr(reference, key) for key in reference.model_fields_set}}
    if not isinstance(reference, str):
        return {"name": reference}
    name, bracket, rest = reference.strip().partition("[")
    if not bracket or (scripts.names_script(rest) and not rest.endswith("]")):
        return {"name": reference.strip()}
    if not rest.endswith("]"):
        raise InputError(f"{reference!r} lacks its closing ]; write options as name[option=value,option=value]")
    options: dict[str, Any] = {"name": name.strip()}
    for setting in split_list(rest[:-1]):
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals or key in options:
            raise InputError(f"{reference!r}: give each option once, as option=value, not {setting!r}")
        try:
            options[key] = json.loads(text)
        except ValueError:
            options[key] = text
    return options


def split_list(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    items, depth, start = [], 0, 0
    for position, letter in enumerate(text):
        depth += (letter in "[{") - (letter in "]}")
        if depth > MAX_NESTING:
            raise InputError(f"options are nested more than {MAX_NESTING} deep, which is the limit")
        if letter == "," and depth == 0:
            items.append(text[start:position])
            start = position + 1
    return [item.strip() for item in (*items, text[start:]) if item.strip()]


def name_of(component: Component) -> str:
    definition = type(component)
    if found := installed().lookup(definition):
        return found[0]
    script = scripts.script_of(definition)
    return f"{script.path}:{definition.__name__}" if script else definition.__name__


def short_name(component: Component) -> str:
    """The name without a file's path."""
    return name_of(component).rpartition(":")[2]


def describe(component: Component, *, defaults: bool = True) -> dict[str, Any]:
    """The name and options as JSON; without `defaults`, only the options that were given."""
    return {"name": name_of(component), **component.model_dump(mode="json", exclude_unset=not defaults)}


def spell(options: dict[str, Any]) -> str:
    """A description as it is typed on the command line."""
    texts = [
        f"{key}={spell(value) if isinstance(value, dict) and 'name' in value else _plain(value)}"
        for key, value in options.items()
        if key != "name"
    ]
    return options["name"].rpartition(":")[2] + (f"[{','.join(texts)}]" if texts else "")


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def folder_of(info: ValidationInfo) -> Path:
    return cast(Path, (info.context or {}).get("folder", Path()))


def _reference_to(kind: type[Component], default_name: str | None = None) -> tuple[object, ...]:
    return (
        PlainValidator(lambda value, info: build(kind, value, folder_of(info), default_name)),
        PlainSerializer(lambda value, info: describe(value, defaults=not info.exclude_unset)),
        WithJsonSchema({"x-component": kind.__name__}),  # schema.py fills in the installed ones.
    )


OptimizerRef = Annotated[Optimizer, *_reference_to(Optimizer)]
"""The type of an option that is itself an optimizer."""
ModelRef = Annotated[Model, *_reference_to(Model, "mlp")]
FitnessRef = Annotated[Fitness, *_reference_to(Fitness)]
SpecPath = Annotated[Path, AfterValidator(lambda path, info: (folder_of(info) / path.expanduser()).resolve())]
"""The type of an option that is a path, relative to the spec."""
