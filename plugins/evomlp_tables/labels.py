"""Columns of labels, and which spellings are one value."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evomlp import Column
from evomlp.encoding import fold

# "None" and "-" can be real labels, so they are empty only among numbers.
EMPTY_LABELS = frozenset(
    {"", "?", "na", "n/a", "n.a", "nan", "null", "<na>", "\\n"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_ANSWERS = dict.fromkeys(("yes", "y", "true", "t", "1", "ja", "wahr", "oui", "vrai", "verdadero"), "yes")
_ANSWERS |= dict.fromkeys(("no", "n", "false", "f", "0", "nein", "falsch", "non", "faux", "falso"), "no")
_WORDS_OF_TWO_LETTERS = frozenset({"no", "ja", "ok", "on", "up", "in", "si"})


def read_labels(
    name: str, cells: list[str], empty: Collection[str] = EMPTY_LABELS, *, is_exact: bool | None = None
) -> tuple[Column, list[str]]:
    """Returns the column, and each merging of spellings in words, such as "yes = YES".

    Spellings that `fold` alike are one level, shown in the commonest of them, unless the column `is_exact`. By
    default it is where case seems to carry meaning.
    """
    counts = Counter(cells)
    alike = defaultdict[str, list[str]](list)
    for cell, _ in counts.most_common():
        key = fold(cell)
        if key not in empty:
            alike[key].append(cell)
    if is_exact is None:
        is_exact = _has_meaningful_case(alike, counts)
    if is_exact:
        levels = _grouped([cell for spellings in alike.values() for cell in spellings], counts, _as_written)
    elif len(alike) > 2 and alike.keys() <= _ANSWERS.keys() and max(map(len, alike)) > 1:
        levels = _grouped([cell for own in alike.values() for cell in own], counts, lambda cell: _ANSWERS[fold(cell)])
    else:
        levels = [alike[key] for key in sorted(alike, key=_natural)]
    codes = defaultdict(lambda: -1, {cell: code for code, spellings in enumerate(levels) for cell in spellings})
    values = np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells))
    shown = [list(dict.fromkeys(map(_as_written, spellings))) for spellings in levels]
    merges = [" = ".join(spellings[:4]) for spellings in shown if len(spellings) > 1]
    return Column(name, values, "category", tuple(spellings[0] for spellings in shown)), merges


def has_close_spellings(levels: Collection[str]) -> bool:
    """Whether some of these levels differ only in what `fold` ignores, as AA and Aa do."""
    return len(set(map(fold, levels))) < len(levels)


def _as_written(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _grouped(cells: list[str], counts: Counter[str], key_of: Callable[[str], str]) -> list[list[str]]:
    groups = defaultdict[str, list[str]](list)
    for cell in sorted(cells, key=lambda cell: -counts[cell]):
        groups[key_of(cell)].append(cell)
    return [groups[key] for key in sorted(groups, key=lambda key: (_natural(fold(key)), key))]


def _has_meaningful_case(alike: dict[str, list[str]], counts: Counter[str]) -> bool:
    """Words are typed in any case, but in symbols such as Co and CO, hid and hId, or AaBb and AAbb, case counts."""
    for key, spellings in alike.items():
        least = max(2, 0.05 * sum(counts[cell] for cell in spellings))
        usual = {cell for cell in spellings if counts[cell] >= least and cell.isalpha()}
        if len(usual) < 2 or key in _WORDS_OF_TWO_LETTERS:
            continue
        irregular = usual - {key, key.upper(), key.title()}
        has_inner_capital = len(key) <= 4 and any(cell[0].islower() for cell in irregular)
        if len(key) == 2 or len(irregular) > 1 or has_inner_capital or (len(alike) == 1 and len(key) < 3):
            return True
    return False


def _natural(key: str) -> tuple[int, int, str]:
    return (0, int(key), key) if re.fullmatch(r"-?\d{1,18}", key) else (1, 0, key)


@dataclass(frozen=True)
class Spellings:
    """Which known level a new text stands for. `predict` and both exports look it up in these two tables."""

    exact: dict[str, str]
    """By the text, without spaces at its ends."""
    folded: dict[str, str]
    """Otherwise by its `fold`. The level "" is an empty cell."""

    @classmethod
    def of(cls, levels: Sequence[str], missing: Collection[str], *, is_exact: bool) -> Self:
        """Takes in other words for yes and no, codes that lost or gained leading zeros, and words for empty."""
        levels = [level for level in levels if level]
        folded = dict.fromkeys([*sorted(EMPTY_LABELS), *map(fold, missing)], "")
        if is_exact or has_close_spellings(levels):
            return cls({level: level for level in levels}, folded)
        keys = {fold(level): level for level in levels}
        if len(keys) == 2 and set(map(_ANSWERS.get, keys)) == {"yes", "no"}:
            by_answer = {_ANSWERS[key]: level for key, level in keys.items()}
            folded |= {word: by_answer[answer] for word, answer in _ANSWERS.items()}
        codes = {key: key.lstrip("0") for key in keys if key.isdecimal()}
        twins, widest = Counter(codes.values()), max(map(len, codes), default=0)
        for key, digits in codes.items():
            if twins[digits] == 1:
                folded |= {digits.zfill(width): keys[key] for width in range(1, widest + 3)}
        return cls({}, folded | keys)

    def forms(self) -> dict[str, str]:
        """Returns `folded` for a program that knows case but not Unicode's other equivalences, such as ß and ss."""
        lowered = {" ".join(level.lower().split()).removesuffix("."): level for level in self.folded.values() if level}
        forms = lowered | self.folded
        return {unicodedata.normalize("NFD", form): level for form, level in forms.items()} | forms

    def respell(self, column: Column) -> Column:
        """Returns the column with each level that stands for a known one replaced by it."""
        levels = (self.exact.get(_as_written(level), self.folded.get(fold(level), level)) for level in column.levels)
        return replace(column, levels=tuple(levels))
