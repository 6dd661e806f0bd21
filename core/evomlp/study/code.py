"""The code behind a run's components."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from evomlp import fingerprint
from evomlp.components import Component


def packages_of(components: Iterable[Component]) -> list[str]:
    """The top-level modules that define the components, their base classes and the functions among their options."""
    names = [each.__module__.partition(".")[0] for each in _definitions(components) if _is_in_a_file(each)]
    return [name for name in names if name not in fingerprint.LEFT_OUT]


def digests_of(components: list[Component], of_package: Callable[[str], str]) -> list[tuple[str, str]]:
    """The name and digest of each of their packages, in order, and the version of each library that they declare."""
    digests = [(_title(package), of_package(package)) for package in packages_of(components)]
    libraries = [name.partition(".")[0] for each in components for part in each.parts() for name in part.libraries]
    return digests + [(name, getattr(sys.modules.get(name), "__version__", "")) for name in libraries]


def has_source(components: Iterable[Component]) -> bool:
    """False for a class from a notebook or a function, whose behaviour may rest on state that no file holds."""
    own = [each for each in _definitions(components) if each.__module__.partition(".")[0] not in fingerprint.LEFT_OUT]
    return all(map(_is_in_a_file, own))


def hidden_state(components: Iterable[Component]) -> list[object]:
    """What the components hold besides their options, such as a file's content that a validator has read."""
    state: list[object] = []
    for part in (part for component in components for part in component.parts()):
        options = part.model_dump(mode="json")
        state += [value for name, value in vars(part).items() if name not in options]
        state += (part.__pydantic_private__ or {}).values()
    return state


def _definitions(components: Iterable[Component]) -> Iterator[Callable[..., object]]:
    for part in (part for component in components for part in component.parts()):
        yield from type(part).__mro__
        yield from (option for _, option in part if inspect.isfunction(option))


def _is_in_a_file(definition: Callable[..., object]) -> bool:
    if definition.__module__ == "__main__" or "<locals>" in definition.__qualname__:
        return False
    return hasattr(sys.modules.get(definition.__module__), "__file__")


def _title(package: str) -> str:
    if package.startswith(fingerprint.SCRIPT_PREFIX):
        return Path(fingerprint.location(package) or "").name
    return package
