"""Spells out a "sweep": lists of values, of which every combination becomes an entry of its own.

A sweep stands among the options that it varies. Those may be an entry's, or those of an option that
is itself an object, as a model is.
"""

import itertools
import math
from collections.abc import Iterator, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomlp.references import spell_value

MAX_COMBINATIONS = 1000
HOW_TO_SWEEP = '"sweep" maps options to lists of values, as in {"population": [20, 50]}'
Path = tuple[str, ...]
"""The keys that lead to an option, such as ("model", "hidden")."""


@dataclass(frozen=True)
class Combination:
    """One value of each swept option.

    Attributes:
        options: The entry's options, with those values in place of the sweeps.
        suffix: What tells its label from the others', such as "[hidden=4]".
        keys: The entry's own keys under which anything was swept. Empty if nothing was.
    """

    options: dict[str, Any]
    suffix: str
    keys: frozenset[str]


def combinations(options: dict[str, Any]) -> Iterator[Combination]:
    """Yields every combination of an entry's sweeps. Without any, that is the entry itself.

    Example:
        >>> entry = {"name": "iris", "model": {"sweep": {"hidden": [2, 4]}}}
        >>> [(each.suffix, each.options["model"]) for each in combinations(entry)]
        [('[hidden=2]', {'hidden': 2}), ('[hidden=4]', {'hidden': 4})]
    """
    if count(options) > MAX_COMBINATIONS:
        raise ValueError(
            f"the sweep has {count(options):,} combinations; the limit is {MAX_COMBINATIONS:,}"
        )
    lists = {path: _checked(values) for path, values in _lists(options)}
    keys = frozenset(path[0] for path in lists)
    for values in itertools.product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        suffix = ",".join(f"{path[-1]}={spell_value(value)}" for path, value in chosen.items())
        yield Combination(_filled(options, chosen), f"[{suffix}]", keys)


def is_in(option: object) -> bool:
    """Returns whether an option's value holds a sweep at any depth."""
    if not isinstance(option, dict):
        return False
    return any(_is_a_sweep(key, value) or is_in(value) for key, value in option.items())


def first(option: Any) -> Any:
    """Returns an option's value with the first combination in place of any sweep."""
    return next(combinations(option)).options if is_in(option) else option


def count(entry: object) -> int:
    """Returns how many entries a sweep would become, without making them. Others count 0."""
    if not is_in(entry):
        return 0
    return math.prod(len(values) for _, values in _lists(entry) if isinstance(values, Sized))


def _is_a_sweep(key: str, value: object) -> bool:
    """Any other value under that key may be a plugin's own option."""
    return key == "sweep" and isinstance(value, dict)


def _lists(options: Any, above: Path = ()) -> Iterator[tuple[Path, object]]:
    """Yields what is given for each swept option."""
    for key, value in options.items():
        if _is_a_sweep(key, value):
            yield from (((*above, name), values) for name, values in value.items())
        elif isinstance(value, dict):
            yield from _lists(value, (*above, key))


def _filled(options: dict[str, Any], chosen: dict[Path, Any], above: Path = ()) -> dict[str, Any]:
    filled = {
        key: _filled(value, chosen, (*above, key)) if is_in(value) else value
        for key, value in options.items()
        if not _is_a_sweep(key, value)
    }
    return filled | {path[-1]: value for path, value in chosen.items() if path[:-1] == above}


def _checked(values: object) -> list[Any]:
    as_json = _as_json(values)
    if not (isinstance(as_json, list) and as_json):
        raise ValueError(HOW_TO_SWEEP)
    return as_json


def _as_json(values: Any) -> Any:
    """From Python, a sweep's values may be NumPy's, or a tuple or a range."""
    if isinstance(values, np.ndarray | np.generic):
        return values.tolist()
    if isinstance(values, list | tuple | range):
        return [_as_json(value) for value in values]
    return values
