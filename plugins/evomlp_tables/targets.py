"""Reads the column to predict, as classes or as a quantity, and chooses the positive class."""

import re
import shlex
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import numpy as np

from evomlp import Array, Column, ColumnKind, InputError, label_key
from evomlp_tables.gaps import is_written_in_nines, plausible_range
from evomlp_tables.kinds import ReadColumn, holds_codes, without_gap_codes
from evomlp_tables.labels import EMPTY_LABELS, read_labels
from evomlp_tables.schema import ColumnSchema
from evomlp_tables.sheet import LOST_FORMULAS, Sheet

MAX_CLASSES = 200
_ADVICE = (
    "Correct it; or give --missing TEXT to leave such rows out, "
    "or --task classification if it is a class."
)
ONLY_NUMBERS = "several targets must all be numbers; for classes, train a model for each target"
_MEANS_YES = frozenset({"1", "+1", "true", "t", "yes", "y", "positive", "pos", "+"})
_RARE_SHARE = 0.4
"""Of two classes, one with less than this share of the rows is rare."""

TaskOption = Literal["classification", "regression"]


def read_target(
    sheet: Sheet,
    index: int,
    task: TaskOption | None,
    coded_classes: int,
    gap_codes: Collection[float],
) -> Column:
    """Reads a target as classes or as a quantity.

    Args:
        sheet: The table.
        index: The index of the target.
        task: What the user asked for. If it is None, then text, codes, two values, or a few whole
            numbers are classes.
        coded_classes: The most whole numbers that are taken for classes.
        gap_codes: The gap codes of the other columns.
    """
    if task == "regression":
        return read_quantity(sheet, index, _ADVICE, gap_codes)
    if holds_codes(sheet, index):
        return _within_limit(sheet.labels(index, is_exact=True))
    if task == "classification" or not sheet.numerals(index).is_mostly_numbers:
        return _read_classes(sheet, index)

    numbers = read_quantity(sheet, index, _ADVICE, gap_codes)
    distinct = np.unique(numbers.values[~numbers.missing])
    are_codes = len(distinct) <= min(coded_classes, len(sheet) / 3) and not (distinct % 1).any()
    if len(distinct) != 2 and not are_codes:
        return numbers
    if len(distinct) > 2:
        sheet.notes.append(
            f"{numbers.name}: its numbers are taken as classes; --task regression for a quantity"
        )
    return _numbers_as_classes(numbers, sheet.texts(index))


def read_one_of_several(
    sheet: Sheet, index: int, asked: ColumnKind | None, gap_codes: Collection[float]
) -> Column:
    """Reads one of several targets as a quantity, however few values it has, or refuses it."""
    is_text = holds_codes(sheet, index) or not sheet.numerals(index).is_mostly_numbers
    if asked == "category" or (is_text and any(sheet.texts(index))):
        raise InputError(f"{sheet.names[index]!r} holds classes, and {ONLY_NUMBERS}")
    advice = "Correct it, or give --missing TEXT to leave such rows out."
    return read_quantity(sheet, index, advice, gap_codes)


def _read_classes(sheet: Sheet, index: int) -> Column:
    empty = EMPTY_LABELS
    if all(re.fullmatch("[A-Z]{2}|", cell) for cell in set(sheet.texts(index))):
        empty = EMPTY_LABELS - {"na"}  # Among EU and AS, NA is a region.
    return _within_limit(sheet.labels(index, empty))


def _numbers_as_classes(numbers: Column, cells: list[str]) -> Column:
    """Makes one class of each number, which is named as that number was first spelt."""
    first_spellings: dict[float, str] = {}
    labels = []
    for value, cell in zip(numbers.values, cells, strict=True):
        labels.append("" if np.isnan(value) else first_spellings.setdefault(value, cell))
    classes, _ = read_labels(numbers.name, labels)
    return _within_limit(classes)


def read_quantity(
    sheet: Sheet, index: int, advice: str, gap_codes: Collection[float] = ()
) -> Column:
    """Reads numbers to predict.

    Args:
        sheet: The table.
        index: The index of the column.
        advice: What the error for a cell that is no number advises.
        gap_codes: The gap codes of the other columns.

    Returns:
        The column, with NaN for an empty cell or a gap code.

    Raises:
        InputError: A cell is no number, or what looks like a gap code may be a real value. To
            guess would lose those rows.
    """
    as_written = ReadColumn(sheet.numbers(index, advice), ColumnSchema())
    cleaned = without_gap_codes(sheet, index, as_written, gap_codes)
    name = cleaned.column.name
    for code in cleaned.schema.gap_codes:
        if code > 0 and code not in gap_codes and not is_written_in_nines(np.array(code)):
            raise InputError(
                f"{name!r} is {code:g} in several rows, far from its other values. "
                f"If that means empty, give --missing {code:g}; "
                f"if it is real, --number {shlex.quote(name)}."
            )
    return cleaned.column


def schema_of(sheet: Sheet, index: int, quantity: Column, is_lenient: bool) -> ColumnSchema:
    """Returns the record of how a quantity was read, so that later values are read alike."""
    emptied = sheet.numerals(index).values()[quantity.missing]
    return ColumnSchema(
        unit=sheet.unit(index),
        is_lenient=is_lenient,
        gap_codes=tuple(np.unique(emptied[~np.isnan(emptied)]).tolist()),
        plausible=None if is_lenient else plausible_range(quantity.values),
    )


def read_exact_classes(sheet: Sheet, index: int) -> Column:
    """Reads a target in which every distinct text is a class, as AA, Aa and NA may be."""
    # The added "" sorts first, so that an empty cell always gets the code -1.
    texts, codes = np.unique(["", *sheet.texts(index)], return_inverse=True)
    values = codes[1:].astype(np.int32) - 1
    levels = tuple(map(str, texts[1:]))
    return _within_limit(Column(sheet.names[index], values, "category", levels))


def require_values(sheet: Sheet, index: int, column: Column) -> None:
    """Refuses a target that has no values, or has formulas that were saved without theirs.

    Args:
        sheet: The table.
        index: The index of the target.
        column: The target as it was read.
    """
    if sheet.cells(index).lost_formulas:
        raise InputError(f"{column.name!r} holds {LOST_FORMULAS}")
    if column.missing.all():
        raise InputError(f"the target {column.name!r} has no values")


def with_two_values(target: Column, positive: str | None) -> Column:
    """Returns a target that has at least two values, or refuses it.

    A column of ticks and empty cells becomes two classes if the user names the tick as `positive`.
    """
    if len(np.unique(target.values[~target.missing])) > 1:
        return target
    cause = f"the target {target.name!r} has only one value"
    if not target.levels:
        raise InputError(cause)
    if not target.missing.any():
        raise InputError(
            f"{cause}; if spellings differ on purpose, give --category {shlex.quote(target.name)}"
        )
    tick = target.levels[0]
    if positive is None or label_key(positive) != label_key(tick):
        raise InputError(
            f"{cause}; if an empty cell is the other class, give --positive {shlex.quote(tick)}"
        )
    return replace(target, values=target.values + 1, levels=(f"not {tick}", tick))


def with_positive(target: Column, positive: str | None = None) -> Column:
    """Returns a target with the positive one of its two classes second.

    Args:
        target: A target without empty cells.
        positive: The positive class. By default it is the rarer one, or a word like 1, true or
            yes if neither is rare; and a target without two classes is returned as it is.
    """
    if positive is not None:
        return target.with_positive_class(positive)
    keys = [label_key(level) for level in target.levels]
    if len(keys) != 2:
        return target
    share_of_first = float(np.mean(target.values == 0))
    if _RARE_SHARE <= share_of_first <= 1 - _RARE_SHARE and _MEANS_YES & set(keys):
        first_is_positive = keys[1] not in _MEANS_YES
    else:
        first_is_positive = share_of_first < 0.5
    return target.with_positive_class(target.levels[0]) if first_is_positive else target


def _within_limit(classes: Column) -> Column:
    if len(classes.levels) > MAX_CLASSES:
        raise InputError(
            f"the target {classes.name!r} has {len(classes.levels):,} classes; "
            f"the limit is {MAX_CLASSES}"
        )
    return classes


def read_weights(sheet: Sheet, index: int, rows: Array) -> Array:
    """Returns the weights of these rows from a column, or raises InputError for an unusable one."""
    advice = "A weight is a number of 0 or more."
    weights = sheet.numbers(index, advice).values[rows]
    unusable = rows[~(np.isfinite(weights) & (weights >= 0))]
    if len(unusable):
        text = sheet.texts(index)[unusable[0]]
        fault = f"{text!r} cannot be used" if text.strip() else "the cell is empty"
        line, name = sheet.lines[unusable[0]], sheet.names[index]
        raise InputError(f"line {line}, column {name!r}: {fault}. {advice}")
    return weights
