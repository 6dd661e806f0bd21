"""The JSON Schema of a spec, with the options of the installed components."""

from collections.abc import Callable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from evomlp.components import Component, Dataset, Fitness, Model, Optimizer
from evomlp.registry import Entry, installed
from evomlp.spec import Settings, Spec

Schema = dict[str, Any]
_TEXT: Schema = {"type": "string"}


def spec_schema(include: Callable[[Entry], bool] = lambda entry: True) -> Schema:
    """A component that `include` leaves out, or that comes from a file, is allowed with any options."""
    schema = Spec.model_json_schema()
    definitions = schema.setdefault("$defs", {})
    properties = schema["properties"]
    properties["iterations"] = {"type": "integer", "minimum": 1}
    properties["split"] = {"anyOf": [_TEXT, properties["split"]]}
    settings = {key: {"$ref": f"#/properties/{key}"} for key in [*Settings.model_fields, "iterations"]}
    sweep = {"type": "object", "additionalProperties": {"type": "array", "minItems": 1}}
    kinds: dict[str, tuple[type[Component], Schema, str | None]] = {
        "Optimizer": (Optimizer, {}, None),
        "OptimizerEntry": (Optimizer, {"label": _TEXT, "sweep": sweep}, None),
        "Model": (Model, {}, "mlp"),
        "Fitness": (Fitness, {}, None),
        "Dataset": (Dataset, {"label": _TEXT, "positive": {"type": ["string", "integer", "null"]}} | settings, "table"),
    }
    for title, (kind, extra_keys, default_name) in kinds.items():
        table = {name: entry for name, entry in installed().tables[kind].items() if include(entry)}
        cases = []
        for name, entry in sorted(table.items()):
            options = entry.definition.model_json_schema()
            definitions.update(options.pop("$defs", {}))
            options.pop("additionalProperties")
            definitions[f"{kind.__name__}.{name}"] = options
            is_named = {"properties": {"name": {"const": name}}, "required": [] if name == default_name else ["name"]}
            keys = {"enum": ["name", *(options["properties"] | extra_keys)]}
            cases.append({"if": is_named, "then": {"$ref": f"#/$defs/{kind.__name__}.{name}", "propertyNames": keys}})
        names = _TEXT | {"examples": sorted(table)}
        as_object = {"type": "object", "properties": {"name": names} | extra_keys, "allOf": cases}
        definitions[title] = {"anyOf": [names, as_object | {"required": [] if default_name else ["name"]}]}
    return {"$schema": GenerateJsonSchema.schema_dialect} | _link_components(schema)


def _link_components(node: Any) -> Any:
    if isinstance(node, list):
        return [_link_components(child) for child in node]
    if not isinstance(node, dict):
        return node
    linked = {key: _link_components(child) for key, child in node.items() if key != "x-component"}
    return linked | {"$ref": f"#/$defs/{node['x-component']}"} if "x-component" in node else linked
