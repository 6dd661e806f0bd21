"""The column to predict: classes or a quantity, and which class is the positive one."""

import re
import shlex
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import numpy as np

from evomlp import Column, InputError
from evomlp.encoding import fold, with_positive_class
from evomlp_tables.gaps import is_written_in_nines
from evomlp_tables.kinds import ReadColumn, holds_codes, without_gap_codes
from evomlp_tables.labels import EMPTY_LABELS, read_labels
from evomlp_tables.schema import ColumnSchema
from evomlp_tables.sheet import LOST_FORMULAS, Sheet

MAX_CLASSES = 200
_ADVICE = "Correct it; or give --missing TEXT to leave such rows out, or --task classification if it is a class."
_MEANS_YES = frozenset({"1", "+1", "true", "t", "yes", "y", "positive", "pos", "+"})
_RARE_SHARE = 0.4

Task = Literal["classification", "regression"]


def read_target(
    sheet: Sheet, index: int, task: Task | None, coded_classes: int, gap_codes: Collection[float]
) -> Column:
    """Without a task, text, codes and up to `coded_classes` whole numbers are classes."""
    if task != "regression" and holds_codes(sheet, index):
        return _within_limit(sheet.labels(index, is_exact=True))
    if task == "classification" or (task is None and not sheet.numerals(index).is_mostly_numbers):
        is_of_two_letters = all(re.fullmatch("[A-Z]{2}|", cell) for cell in set(sheet.texts(index)))
        # Among EU and AS, NA is a region.
        return _within_limit(sheet.labels(index, EMPTY_LABELS - {"na"} if is_of_two_letters else EMPTY_LABELS))
    numbers = read_quantity(sheet, index, _ADVICE, gap_codes)
    values = np.unique(numbers.values[~numbers.missing])
    are_codes = len(values) <= min(coded_classes, len(sheet) / 3) and not (values % 1).any()
    if task or not (len(values) == 2 or are_codes):
        return numbers
    if len(values) > 2:
        sheet.notes.append(f"{numbers.name}: its numbers are taken as classes; --task regression for a quantity")
    # One number is one class, however it is spelt.
    spellings = dict[float, str]()
    pairs = zip(numbers.values, sheet.texts(index), strict=True)
    cells = ["" if np.isnan(value) else spellings.setdefault(value, cell) for value, cell in pairs]
    return _within_limit(read_labels(numbers.name, cells)[0])


def read_quantity(sheet: Sheet, index: int, advice: str, gap_codes: Collection[float] = ()) -> Column:
    """Reads numbers to predict. Rows are lost with their gap codes, so a code that may be a real value is refused."""
    read = without_gap_codes(sheet, index, ReadColumn(sheet.numbers(index, advice), ColumnSchema()), gap_codes)
    for code in read.schema.gap_codes:
        if code > 0 and code not in gap_codes and not is_written_in_nines(np.array(code)):
            raise InputError(
                f"{read.column.name!r} is {code:g} in several rows, far from its other values. If that means empty, "
                f"give --missing {code:g}; if it is real, --number {shlex.quote(read.column.name)}."
            )
    return read.column


def read_as_spelt(sheet: Sheet, index: int) -> Column:
    """Every text is a class of its own, as AA, Aa and NA may be."""
    levels, values = np.unique(["", *sheet.texts(index)], return_inverse=True)
    labels = Column(sheet.names[index], values[1:].astype(np.int32) - 1, "category", tuple(map(str, levels[1:])))
    return _within_limit(labels)


def require_values(sheet: Sheet, index: int, column: Column) -> None:
    """Refuses a column that is needed and has no values, or has lost some with its formulas."""
    if sheet.cells(index).lost_formulas:
        raise InputError(f"{column.name!r} holds {LOST_FORMULAS}")
    if column.missing.all():
        raise InputError(f"the target {column.name!r} has no values")


def with_two_values(target: Column, positive: str | None) -> Column:
    """A column of ticks and gaps has two classes, once the user has said that the tick is the positive one."""
    if len(np.unique(target.values[~target.missing])) > 1:
        return target
    cause = f"the target {target.name!r} has only one value"
    if not target.levels:
        raise InputError(cause)
    if not target.missing.any():
        raise InputError(f"{cause}; if spellings differ on purpose, give --category {shlex.quote(target.name)}")
    tick = target.levels[0]
    if positive is None or fold(positive) != fold(tick):
        raise InputError(f"{cause}; if an empty cell is the other class, give --positive {shlex.quote(tick)}")
    return replace(target, values=target.values + 1, levels=(f"not {tick}", tick))


def with_positive(target: Column, positive: str | None = None) -> Column:
    """Puts the positive class second: the rarer of two, or 1, true or yes where neither is rare."""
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


def _within_limit(labels: Column) -> Column:
    if len(labels.levels) > MAX_CLASSES:
        raise InputError(f"the target {labels.name!r} has {len(labels.levels):,} classes; the limit is {MAX_CLASSES}")
    return labels
