"""Loads each plugin on its own, checks it, and freezes the result."""

import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import MappingProxyType, ModuleType
from typing import Any

import pluggy

from evomlp import hookspecs, reads
from evomlp.components import Component, Dataset, Fitness, Model, Optimizer
from evomlp.errors import InputError, suggest

KINDS: Mapping[type[Component], tuple[str, str]] = {
    Optimizer: ("evomlp_optimizers", "optimizer"),
    Model: ("evomlp_models", "model"),
    Fitness: ("evomlp_fitness", "measure"),
    Dataset: ("evomlp_datasets", "data set"),
}
_NAME = re.compile(r"\w[\w.+-]*")


@dataclass(frozen=True)
class Entry:
    definition: type[Component]
    distribution: str
    version: str


class Registry:
    """Every installed component. `problems` tells of the plugins and names that were refused."""

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        tables: dict[type[Component], dict[str, Entry]] = {kind: {} for kind in KINDS}
        problems = []
        # Built-ins go first, so that nobody takes their names.
        for point in sorted(points, key=lambda point: (_source(point)[0] != "evomlp", _source(point), point.name)):
            distribution, version = _source(point)
            try:
                with reads.observing([point.module.partition(".")[0]]):
                    provided = _read_tables(point.load())
            except (Exception, SystemExit) as error:
                problems.append(f"{distribution} ({point.value}) was not loaded: {type(error).__name__}: {error}")
                continue
            for kind, name, definition in provided:
                if taken := tables[kind].get(name):
                    problems.append(
                        f"{distribution}: its {KINDS[kind][1]} {name!r} is ignored; {taken.distribution} has that name"
                    )
                else:
                    tables[kind][name] = Entry(definition, distribution, version)
        self.tables = MappingProxyType({kind: MappingProxyType(table) for kind, table in tables.items()})
        self.problems = tuple(problems)

    def find(self, kind: type[Component], name: str) -> type[Component]:
        table = self.tables[kind]
        if entry := table.get(name) or table.get(name.lower().replace("_", "-")):
            return entry.definition
        refused = "".join(f"\nNote: {problem}" for problem in self.problems)
        if _NAME.fullmatch(name[:200]) and Path(name[:200], "pyproject.toml").exists():
            refused += f"\nIf it is the package in ./{name}, install that first: pip install -e ./{name}"
        raise InputError(f"unknown {KINDS[kind][1]} {name!r}. {suggest(name, table)}{refused}")

    def lookup(self, definition: type[Component]) -> tuple[str, Entry] | None:
        """The name under which a class is registered, if it is."""
        entries = (item for table in self.tables.values() for item in table.items())
        return next((item for item in entries if item[1].definition is definition), None)


@cache
def installed() -> Registry:
    return Registry(entry_points(group="evomlp"))


def forget_outdated_code() -> None:
    """Lets a process that lives long, such as a notebook or a Dask worker, see edits to the user's files."""
    if reads.forget_outdated():
        installed.cache_clear()


def _source(point: EntryPoint) -> tuple[str, str]:
    return (point.dist.name, point.dist.version) if point.dist else (point.module, "")


def _read_tables(plugin: ModuleType) -> list[tuple[type[Component], str, type[Component]]]:
    written_for = getattr(plugin, "EVOMLP_API", None)
    if written_for is None:
        raise InputError(f"it must declare EVOMLP_API = {hookspecs.API_VERSION}")
    if written_for != hookspecs.API_VERSION:
        raise InputError(f"it was written for interface {written_for!r}; this evomlp has {hookspecs.API_VERSION}")
    manager = pluggy.PluginManager("evomlp")
    manager.add_hookspecs(hookspecs)
    manager.register(plugin)
    manager.check_pending()
    provided = [
        (kind, name, _checked(kind, name, definition))
        for kind, (hook, _) in KINDS.items()
        for table in getattr(manager.hook, hook)()
        for name, definition in table.items()
    ]
    if not provided:
        raise InputError("it provides nothing; is @evomlp.hookimpl on its hooks?")
    return provided


def _checked(kind: type[Component], name: str, definition: Any) -> type[Component]:
    if not _NAME.fullmatch(name):
        raise InputError(f"the name {name!r} may hold only letters, digits and . + - _")
    if not (inspect.isclass(definition) and issubclass(definition, kind)):
        raise InputError(f"{name!r} must be a subclass of evomlp.{kind.__name__}")
    if inspect.isabstract(definition):
        raise InputError(f"{name!r} does not define {', '.join(sorted(definition.__abstractmethods__))}")
    return definition
