"""Reads columns of labels, and decides which spellings are one value."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from evomlp import Column, label_key

# "None" and "-" can be real labels, so they are empty only among numbers.
EMPTY_LABELS = frozenset(
    {"", "?", "na", "n/a", "n.a", "nan", "null", "<na>", "\\n"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_WORDS_FOR_YES = ("yes", "y", "true", "t", "1", "ja", "wahr", "oui", "vrai", "verdadero")
_WORDS_FOR_NO = ("no", "n", "false", "f", "0", "nein", "falsch", "non", "faux", "falso")
_ANSWERS = dict.fromkeys(_WORDS_FOR_YES, "yes") | dict.fromkeys(_WORDS_FOR_NO, "no")
_WORDS_OF_TWO_LETTERS = frozenset({"no", "ja", "ok", "on", "up", "in", "si"})


def read_labels(
    name: str,
    cells: list[str],
    empty: Collection[str] = EMPTY_LABELS,
    *,
    is_exact: bool | None = None,
) -> tuple[Column, list[str]]:
    """Reads cells as a category. Spellings of one value make one level, named by the commonest.

    Args:
        name: The name of the column.
        cells: Its cells.
        empty: The `label_key` of each text that means empty.
        is_exact: Whether to keep every spelling apart. By default that is done if case seems to
            carry meaning.

    Returns:
        The column, and a text such as "yes = YES" for each level that has several spellings.
    """
    levels = _group_into_levels(Counter(cells), empty, is_exact)
    code_of = defaultdict[str, int](lambda: -1)
    level_names = []
    merges = []
    for code, level in enumerate(levels):
        for cell in level:
            code_of[cell] = code
        spellings = list(dict.fromkeys(map(_as_written, level)))
        level_names.append(spellings[0])
        if len(spellings) > 1:
            merges.append(" = ".join(spellings[:4]))
    values = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    return Column(name, values, "category", tuple(level_names)), merges


def has_close_spellings(levels: Collection[str]) -> bool:
    """Returns whether any levels differ only in what `label_key` ignores, as AA and Aa do."""
    return len(set(map(label_key, levels))) < len(levels)


def _as_written(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _group_into_levels(
    counts: Counter[str], empty: Collection[str], is_exact: bool | None
) -> list[list[str]]:
    """Returns the distinct cells of each level, the commonest first."""
    cells_by_key = defaultdict[str, list[str]](list)
    for cell, _ in counts.most_common():
        key = label_key(cell)
        if key not in empty:
            cells_by_key[key].append(cell)
    if is_exact is None:
        is_only_key = len(cells_by_key) == 1
        is_exact = any(
            _case_matters(key, cells, counts, is_only_key) for key, cells in cells_by_key.items()
        )
    if is_exact:
        return _regroup(cells_by_key, counts, _as_written)
    if _are_mixed_answers(cells_by_key):
        return _regroup(cells_by_key, counts, lambda cell: _ANSWERS[label_key(cell)])
    return [cells_by_key[key] for key in sorted(cells_by_key, key=_natural_order)]


def _are_mixed_answers(keys: Collection[str]) -> bool:
    """Returns whether the labels are yes and no in several words. Letters alone may be codes."""
    if len(keys) <= 2 or not all(key in _ANSWERS for key in keys):
        return False
    return max(map(len, keys)) > 1


def _regroup(
    cells_by_key: dict[str, list[str]], counts: Counter[str], key_of: Callable[[str], str]
) -> list[list[str]]:
    groups = defaultdict[str, list[str]](list)
    for cell in sorted(chain.from_iterable(cells_by_key.values()), key=lambda cell: -counts[cell]):
        groups[key_of(cell)].append(cell)
    keys = sorted(groups, key=lambda key: (_natural_order(label_key(key)), key))
    return [groups[key] for key in keys]


def _case_matters(key: str, cells: list[str], counts: Counter[str], is_only_key: bool) -> bool:
    """Returns whether the cells that share a key are different symbols.

    Words are typed in any case, but case counts in Co and CO, hid and hId, or AaBb and AAbb.
    """
    min_count = max(2, 0.05 * sum(counts[cell] for cell in cells))
    frequent = {cell for cell in cells if counts[cell] >= min_count and cell.isalpha()}
    if len(frequent) < 2 or key in _WORDS_OF_TWO_LETTERS:
        return False
    if len(key) == 2 or (is_only_key and len(key) < 3):
        return True
    irregular = frequent - {key, key.upper(), key.title()}
    has_inner_capital = len(key) <= 4 and any(cell[0].islower() for cell in irregular)
    return len(irregular) > 1 or has_inner_capital


def _natural_order(key: str) -> tuple[int, int, str]:
    """Returns a sort key that puts whole numbers first, by their value."""
    if re.fullmatch(r"-?\d{1,18}", key):
        return 0, int(key), key
    return 1, 0, key


@dataclass(frozen=True)
class Spellings:
    """Two look-up tables that tell which known level a new text stands for.

    Prediction and both exports use the same tables, so they agree on every text.

    Example:
        >>> spellings = Spellings.of(["No", "Yes"], missing=["skipped"], is_exact=False)
        >>> spellings.to_known_levels(Column.of_labels("x", ["TRUE", "maybe", "skipped"])).levels
        ('Yes', 'maybe', '')
    """

    exact: dict[str, str]
    """The level for a text without spaces at its ends. This table is tried first."""
    folded: dict[str, str]
    """The level for the `label_key` of a text. The level "" is an empty cell."""

    @classmethod
    def of(cls, levels: Sequence[str], missing: Collection[str], *, is_exact: bool) -> Self:
        """Builds the tables for one column.

        Args:
            levels: The levels that the column had in training.
            missing: Texts that mean empty, besides the usual ones.
            is_exact: Whether a text must be spelt just as its level is.

        Returns:
            Tables that, unless they are exact, also know other words for yes and no, and codes
            that have lost or gained leading zeros.
        """
        levels = [level for level in levels if level]
        empty = dict.fromkeys([*sorted(EMPTY_LABELS), *map(label_key, missing)], "")
        if is_exact or has_close_spellings(levels):
            return cls(exact={level: level for level in levels}, folded=empty)
        by_key = {label_key(level): level for level in levels}
        return cls(exact={}, folded=empty | _synonyms(by_key) | _zero_paddings(by_key) | by_key)

    def forms(self) -> dict[str, str]:
        """Returns `folded` with further keys, for an exported program that can only lower case.

        Such a program does not know Unicode's other equivalences, such as that of ß and ss.
        """
        lowered = {
            " ".join(level.lower().split()).removesuffix("."): level
            for level in self.folded.values()
            if level
        }
        forms = lowered | self.folded
        decomposed = {unicodedata.normalize("NFD", form): level for form, level in forms.items()}
        return decomposed | forms

    def to_known_levels(self, column: Column) -> Column:
        """Returns the column with each level that stands for a known one replaced by that one."""
        return replace(column, levels=tuple(map(self._look_up, column.levels)))

    def _look_up(self, text: str) -> str:
        written = _as_written(text)
        if written in self.exact:
            return self.exact[written]
        return self.folded.get(label_key(text), text)


def _synonyms(levels_by_key: dict[str, str]) -> dict[str, str]:
    """Returns the level for every word for yes and no, if the levels are just those two."""
    if len(levels_by_key) != 2 or set(map(_ANSWERS.get, levels_by_key)) != {"yes", "no"}:
        return {}
    levels_by_answer = {_ANSWERS[key]: level for key, level in levels_by_key.items()}
    return {word: levels_by_answer[answer] for word, answer in _ANSWERS.items()}


def _zero_paddings(levels_by_key: dict[str, str]) -> dict[str, str]:
    """Returns the level for each code with fewer or more leading zeros, where that is unique."""
    unpadded = {key: key.lstrip("0") for key in levels_by_key if key.isdecimal()}
    counts = Counter(unpadded.values())
    widest = max(map(len, unpadded), default=0)
    paddings = {}
    for key, digits in unpadded.items():
        if counts[digits] == 1:
            for width in range(1, widest + 3):
                paddings[digits.zfill(width)] = levels_by_key[key]
    return paddings
