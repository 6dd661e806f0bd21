"""The pattern of a table's rows of data, by which every other row is judged.

Here a *value* is a number, a date or a time, and a *word* is any other cell that is not empty.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from evomlp import label_key
from evomlp_tables.dates import looks_like_date
from evomlp_tables.numerals import looks_like_number
from evomlp_tables.times import looks_like_time

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|sum|summe|gesamt)\b.{0,12}", re.I)
_STATISTIC = re.compile(
    r"(average|avg|mean|median|min|minimum|max|maximum|sd|std|stdev|count)\W*", re.I
)
_COUNT_OF_ROWS = re.compile(r"\(\d+ rows?( affected)?\)")
_REMARK = re.compile(r"^[#*`]|[:©]| .* ")
_WEIGHT_OF_A_WORD = 0.05


@lru_cache(maxsize=1 << 15)
def is_value(cell: str) -> bool | None:
    """Returns True for a number, a date or a time, False for a word, and None for an empty cell."""
    is_number = looks_like_number(cell)
    if is_number is None:
        return None
    return is_number or looks_like_date(cell) or looks_like_time(cell)


def count_filled(row: list[str]) -> int:
    """Returns the number of cells that have any text."""
    return len(row) - row.count("")


@dataclass(frozen=True)
class Body:
    """What the rows of data of one table have in common."""

    width: int
    usually_filled: int
    """The number of cells that a typical row fills."""
    value_columns: list[int]
    """The indices of the columns that hold numbers, dates or times."""
    is_text: bool
    """Whether the file is text, whose rows have one length. A workbook's rows may end early."""

    @classmethod
    def of(cls, rows: list[list[str]], is_text: bool) -> Self:
        """Finds the pattern in a file's first rows, which may include titles and remarks."""
        width, data = _likely_data(rows)
        # Titles may be padded to the same width, so the median is over cells and not over rows.
        counts: list[int] = []
        for count in sorted(map(count_filled, data)):
            counts += [count] * count
        usually_filled = counts[len(counts) // 2] if counts else 0
        full_rows = [row for row in data if 2 * count_filled(row) > usually_filled]
        later_rows = full_rows[len(full_rows) // 2 :]
        return cls(width, usually_filled, _value_columns(later_rows), is_text)

    def check_values(self, row: list[str]) -> list[bool | None]:
        """Returns `is_value` of the row's cell in each column of values."""
        return [is_value(row[index]) for index in self.value_columns if index < len(row)]

    def has_values(self, row: list[str]) -> bool:
        """Returns whether the row has a value in any column of values."""
        return True in self.check_values(row)

    def has_width(self, row: list[str]) -> bool:
        """Returns whether the row is as wide as the table, ignoring separators at its end."""
        if not self.is_text:
            return True
        return len(row) >= self.width and not any(row[self.width :])

    def is_full(self, row: list[str]) -> bool:
        """Returns whether the row fills more than half as many cells as a typical one."""
        return 2 * count_filled(row) > self.usually_filled

    def agrees(self, row: list[str]) -> bool:
        """Returns whether the row has the table's width, and mostly values where the table does."""
        if not self.has_width(row):
            return False
        if not self.value_columns:
            return self.is_full(row)
        are_values = self.check_values(row)
        return are_values.count(True) > are_values.count(False)

    def end_of_data(self, rows: list[list[str]], follows_blank: list[bool]) -> int:
        """Finds where the data end and the footer begins.

        Args:
            rows: The last rows of a file, without the blank ones.
            follows_blank: For each of them, whether a blank line stands directly above it.

        Returns:
            The index in `rows` of the first row after the data.
        """
        end = len(rows)
        while end > 1:
            is_set_apart = any(follows_blank[max(1, end - 5) : end])
            if self.agrees(rows[end - 1]) and not self._is_summary(rows, end - 1, is_set_apart):
                break
            end -= 1
        # A damaged row directly under the data is handed on, to be refused with its cause.
        while end < len(rows) and not follows_blank[end] and self._is_damaged_data(rows, end):
            end += 1
        return end

    def _is_damaged_data(self, rows: list[list[str]], index: int) -> bool:
        row = rows[index]
        if self._is_summary(rows, index, is_set_apart=False):
            return False
        if self.has_values(row) or _first_cell_recurs(rows, index):
            return True
        is_remark = _REMARK.search(row[0]) or self.check_values(row).count(False) > 1
        return self.has_width(row) and not is_remark

    def _is_summary(self, rows: list[list[str]], index: int, is_set_apart: bool) -> bool:
        """Returns whether the row begins with a label for a total or a statistic."""
        row = rows[index]
        column, label = _first_cell(row)
        if _COUNT_OF_ROWS.fullmatch(label):
            return True
        if not _begins_with_a_new_label(rows, index):
            return False
        if _TOTAL.fullmatch(label):
            return True
        if column in self.value_columns:
            could_be_typo = len(self.value_columns) == 1 and count_filled(row) != 1
            return self.width > 1 and not re.search(r"\d", label) and not could_be_typo
        if not _STATISTIC.fullmatch(label):
            return False
        # In a full row, "average" may be a grade.
        return is_set_apart or count_filled(row) < min(map(count_filled, rows[:index]))


def _weight(row: list[str]) -> float:
    """Returns how much a row looks like data. Numbers among many words count for little."""
    filled = count_filled(row)
    values = list(map(is_value, row)).count(True)
    return values * (values / max(1, filled)) ** 2 + _WEIGHT_OF_A_WORD * min(filled, 4)


def _likely_data(rows: list[list[str]]) -> tuple[int, list[list[str]]]:
    """Returns the width whose rows are richest in values, and those rows."""
    weights = defaultdict[int, float](float)
    for row in rows:
        weights[len(row)] += _weight(row)
    width = max(weights, key=lambda length: (weights[length], length))
    of_that_width = [row for row in rows if len(row) == width]
    # Prose may have that width too.
    rich = [row for row in of_that_width if _weight(row) > 1]
    if len(rich) > 2 and 3 * sum(map(_weight, rich)) > 2 * weights[width]:
        return width, rich
    return width, of_that_width


def _value_columns(rows: list[list[str]]) -> list[int]:
    """Returns the columns that have values, and no more words than values."""
    indices = []
    for index, column in enumerate(zip(*rows, strict=True)):
        tally = Counter(map(is_value, column))
        if tally[True] >= max(1, tally[False]):
            indices.append(index)
    return indices


def _begins_with_a_new_label(rows: list[list[str]], index: int) -> bool:
    """Returns whether the row's only word is its first cell, and is new in that column."""
    column, label = _first_cell(rows[index])
    if _first_cell_recurs(rows, index) or is_value(label) is not False:
        return False
    # "Total Recall, action, 1990" is a film.
    return False not in map(is_value, rows[index][column + 1 :])


def _first_cell(row: list[str]) -> tuple[int, str]:
    """Returns the column and the text of the first cell that is filled."""
    for column, cell in enumerate(row):
        if cell:
            return column, cell
    return 0, ""


def _first_cell_recurs(rows: list[list[str]], index: int) -> bool:
    column, label = _first_cell(rows[index])
    rows_above = rows[max(0, index - 100) : index]
    cells_above = {row[column] for row in rows_above if column < len(row) and len(row) > 1}
    return label_key(label) in map(label_key, cells_above)
