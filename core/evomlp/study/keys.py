"""The keys under which runs are stored: digests of the settings, data and code behind them."""

import hashlib
import inspect
import json
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from evomlp.components import Component
from evomlp.references import describe
from evomlp.usercode import fingerprint, scripts


class Keys:
    """Makes one plan's keys. They hold no paths of code, so a project can be moved.

    Attributes:
        token: Tells this plan from any other.
        of_package: Gives a package's digest, which is taken once for the whole plan.
    """

    def __init__(self) -> None:
        self.token = uuid.uuid4().hex
        self.of_package = cache(fingerprint.of_package)
        self._location = cache(fingerprint.location)
        self._first_locations: dict[str, list[str]] = {}

    def make(self, settings: list[Any], components: Sequence[Component]) -> str:
        """Returns the key of runs with these settings, as JSON, and these components."""
        identity: list[Any] = [
            settings,
            [_without_paths(describe(component)) for component in components],
            [type(part).__qualname__ for part in _parts(components)],
            [digest for _, digest in digests_of(components, self.of_package)],
        ]
        state = _hidden_state(components)
        if state:
            identity.append(hashlib.sha256(scripts.pack(state)).hexdigest())
        if not has_source(components):
            identity.append(uuid.uuid4().hex)
        key = _digest(identity)
        # Two copies of one file may read different files beside them, so they must not share runs.
        locations = [str(self._location(package)) for package in packages_of(components)]
        if self._first_locations.setdefault(key, locations) != locations:
            return _digest([key, locations])
        return key


def packages_of(components: Sequence[Component]) -> list[str]:
    """Returns the top-level modules that define the components, their bases and their options."""
    return [
        _package(definition) for definition in _definitions(components) if _is_in_a_file(definition)
    ]


def digests_of(
    components: Sequence[Component], of_package: Callable[[str], str]
) -> list[tuple[str, str]]:
    """Returns the name and digest of each of their packages, then each library's version."""
    digests = [(_title(package), of_package(package)) for package in packages_of(components)]
    for part in _parts(components):
        for library in part.libraries:
            name = library.partition(".")[0]
            digests.append((name, getattr(sys.modules.get(name), "__version__", "")))
    return digests


def has_source(components: Sequence[Component]) -> bool:
    """Returns false if a class is a notebook's or a function's, whose state no file may hold."""
    return all(map(_is_in_a_file, _definitions(components)))


def _hidden_state(components: Sequence[Component]) -> list[object]:
    """Returns what they hold besides their options, such as a file that a validator has read."""
    state: list[object] = []
    for part in _parts(components):
        options = part.model_dump(mode="json")
        state += [value for name, value in vars(part).items() if name not in options]
        state += (part.__pydantic_private__ or {}).values()
    return state


def _parts(components: Sequence[Component]) -> list[Component]:
    return [part for component in components for part in component.parts()]


def _definitions(components: Sequence[Component]) -> Iterator[Callable[..., object]]:
    """Yields their classes, base classes and functions, without Python's, NumPy's or pydantic's."""
    for part in _parts(components):
        functions = [option for _, option in part if inspect.isfunction(option)]
        definitions: list[Callable[..., object]] = [*type(part).__mro__, *functions]
        for definition in definitions:
            if _package(definition) not in fingerprint.LEFT_OUT:
                yield definition


def _package(definition: Callable[..., object]) -> str:
    return definition.__module__.partition(".")[0]


def _is_in_a_file(definition: Callable[..., object]) -> bool:
    if definition.__module__ == "__main__" or "<locals>" in definition.__qualname__:
        return False
    return hasattr(sys.modules.get(definition.__module__), "__file__")


def _title(package: str) -> str:
    if package.startswith(fingerprint.SCRIPT_PREFIX):
        return Path(fingerprint.location(package) or "").name
    return package


def _without_paths(options: Any) -> Any:
    """Returns JSON in which each "name" has lost the path of its file."""
    if isinstance(options, list):
        return [_without_paths(item) for item in options]
    if not isinstance(options, dict):
        return options
    cleaned = {key: _without_paths(value) for key, value in options.items()}
    if ".py:" in str(cleaned.get("name")):
        cleaned["name"] = str(cleaned["name"]).rpartition(":")[2]
    return cleaned


def _digest(identity: list[Any]) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]
