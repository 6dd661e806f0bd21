"""Columns of labels: merging spellings, and choosing the positive class."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from evomlp import Column
from evomlp.encoding import fold, with_positive_class

# "None" and "-" can be real labels, so they are empty only among numbers.
EMPTY_LABELS = frozenset(
    {"", "?", "na", "n/a", "n.a", "nan", "null", "<na>", "\\n"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_MEANS_YES = frozenset({"1", "+1", "true", "t", "yes", "y", "positive", "pos", "+"})
_ANSWERS = dict.fromkeys(("yes", "y", "true", "t", "1", "ja", "wahr", "oui", "vrai", "verdadero"), "yes")
_ANSWERS |= dict.fromkeys(("no", "n", "false", "f", "0", "nein", "falsch", "non", "faux", "falso"), "no")
_RARE_SHARE = 0.4


def read_labels(name: str, cells: list[str], empty: Collection[str] = EMPTY_LABELS) -> Column:
    """Spellings that `fold` alike are one level, shown in the commonest of them."""
    counts = Counter(cells)
    keys = {cell: fold(cell) for cell in counts}
    spellings: dict[str, str] = {}
    for cell, _ in counts.most_common():
        if keys[cell] not in empty:
            spellings.setdefault(keys[cell], unicodedata.normalize("NFC", cell))
    places = {key: place for place, key in enumerate(sorted(spellings, key=_natural))}
    codes = {cell: places.get(key, -1) for cell, key in keys.items()}
    values = np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells))
    return Column(name, values, "category", tuple(spellings[key] for key in places))


def with_answers_merged(column: Column) -> Column:
    """Y, yes and true as one level, shown as the commonest, if the column holds nothing but such answers."""
    keys = [fold(level) for level in column.levels]
    if len(keys) <= 2 or not set(keys) <= _ANSWERS.keys() or max(map(len, keys)) == 1:
        return column
    counts = np.bincount(column.values + 1, minlength=len(keys) + 1)[1:]
    shown = {_ANSWERS[keys[level]]: column.levels[level] for level in np.argsort(counts, kind="stable")}
    answers = sorted(shown)
    codes = np.array([*(answers.index(_ANSWERS[key]) for key in keys), -1], np.int32)
    return replace(column, values=codes[column.values], levels=tuple(shown[answer] for answer in answers))


def respelt(column: Column, known: Collection[str]) -> Column:
    """New levels as the known ones that they stand for: other words for yes and no, and codes that lost zeros."""
    keys = {fold(level): level for level in known if level}
    are_answers = len(keys) == 2 and set(map(_ANSWERS.get, keys)) == {"yes", "no"}

    def meaning(key: str) -> str:
        return _ANSWERS.get(key, key) if are_answers else key.lstrip("0") if key.isdecimal() else key

    counts = Counter(map(meaning, keys))
    others = {meaning(key): level for key, level in keys.items() if counts[meaning(key)] == 1}
    levels = (level if fold(level) in keys else others.get(meaning(fold(level)), level) for level in column.levels)
    return replace(column, levels=tuple(levels))


def with_positive(target: Column, positive: str | None = None) -> Column:
    """Put the positive class second: the rarer of two, or 1, true or yes where neither is rare."""
    if positive is not None:
        return with_positive_class(target, positive)
    keys = [fold(level) for level in target.levels]
    if len(keys) != 2:
        return target
    share_of_first = float(np.mean(target.values == 0))
    if _RARE_SHARE <= share_of_first <= 1 - _RARE_SHARE and _MEANS_YES & set(keys):
        first_is_positive = keys[1] not in _MEANS_YES
    else:
        first_is_positive = share_of_first < 0.5
    return with_positive_class(target, target.levels[0]) if first_is_positive else target


def _natural(key: str) -> tuple[int, int, str]:
    return (0, int(key), key) if key.removeprefix("-").isdecimal() and len(key) < 19 else (1, 0, key)
