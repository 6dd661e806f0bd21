"""What a table's rows of data look like. Every other row is judged by whether it agrees with that."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from evomlp.encoding import fold
from evomlp_tables.dates import looks_like_date
from evomlp_tables.numerals import looks_like_number
from evomlp_tables.times import looks_like_time

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|sum|summe|gesamt)\b.{0,12}", re.I)
_STATISTIC = re.compile(r"(average|avg|mean|median|min|minimum|max|maximum|sd|std|stdev|count)\W*", re.I)
_COUNT_OF_ROWS = re.compile(r"\(\d+ rows?( affected)?\)")
_WEIGHT_OF_A_WORD = 0.05


@lru_cache(maxsize=1 << 15)
def is_value(cell: str) -> bool | None:
    """Whether a cell is a number, a date or a time, and not a word; None if it is empty."""
    is_number = looks_like_number(cell)
    return None if is_number is None else is_number or looks_like_date(cell) or looks_like_time(cell)


def filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _weight(row: list[str]) -> float:
    """How much a row looks like data. Numbers among many words count for little."""
    values = list(map(is_value, row)).count(True)
    return values * (values / max(1, filled(row))) ** 2 + _WEIGHT_OF_A_WORD * min(filled(row), 4)


@dataclass(frozen=True)
class Body:
    width: int
    usually_filled: int
    value_columns: list[int]
    """Those that hold numbers, dates or times."""
    is_text: bool
    """Rows of a text all have the same length. Those of a workbook end with their last filled cell."""

    @classmethod
    def of(cls, rows: list[list[str]], is_text: bool) -> Self:
        """The table is made of the rows of that width which is richest in values."""
        weights = defaultdict[int, float](float)
        for row in rows:
            weights[len(row)] += _weight(row)
        width = max(weights, key=lambda each: (weights[each], each))
        alike = [row for row in rows if len(row) == width]
        rich = [row for row in alike if _weight(row) > 1]
        if len(rich) > 2 and 3 * sum(map(_weight, rich)) > 2 * weights[width]:  # Prose may have that width too.
            alike = rich
        # Titles may be padded to the same width, so the median is over cells and not over rows.
        counts = sorted(count for count in map(filled, alike) for _ in range(count))
        usually_filled = counts[len(counts) // 2] if counts else 0
        full = [row for row in alike if 2 * filled(row) > usually_filled]
        later = full[len(full) // 2 :]
        tallies = [Counter(map(is_value, column)) for column in zip(*later, strict=True)]
        value_columns = [index for index, tally in enumerate(tallies) if tally[True] >= max(1, tally[False])]
        return cls(width, usually_filled, value_columns, is_text)

    def verdicts(self, row: list[str]) -> list[bool | None]:
        """Whether the row has a value, a word or nothing in each column of values."""
        return [is_value(row[index]) for index in self.value_columns if index < len(row)]

    def has_values(self, row: list[str]) -> bool:
        return True in self.verdicts(row)

    def has_width(self, row: list[str]) -> bool:
        """Separators at the end of a line make no difference."""
        return not self.is_text or len(row) == self.width or (len(row) > self.width and not any(row[self.width :]))

    def is_full(self, row: list[str]) -> bool:
        return 2 * filled(row) > self.usually_filled

    def agrees(self, row: list[str]) -> bool:
        """Whether the row could be data: it has the width, and mostly values where the table has them."""
        if not self.has_width(row):
            return False
        verdicts = self.verdicts(row)
        return verdicts.count(True) > verdicts.count(False) if self.value_columns else self.is_full(row)

    def end_of_data(self, rows: list[list[str]], is_set_apart: list[bool]) -> int:
        """Returns how many of a file's last rows are data. Those that are set apart follow a blank line."""
        end = len(rows)
        while end > 1 and not self._is_data(rows, end - 1, any(is_set_apart[max(1, end - 5) : end])):
            end -= 1
        # A damaged row directly under the data is handed on, to be refused with its cause.
        while end < len(rows) and not is_set_apart[end] and self._is_damaged_data(rows, end):
            end += 1
        return end

    def _is_data(self, rows: list[list[str]], index: int, is_set_apart: bool) -> bool:
        return self.agrees(rows[index]) and not self._is_summary(rows, index, is_set_apart)

    def _is_damaged_data(self, rows: list[list[str]], index: int) -> bool:
        row = rows[index]
        if self._is_summary(rows, index, is_set_apart=False):
            return False
        if self.has_values(row) or _first_cell_recurs(rows, index):
            return True
        is_remark = re.search(r"^[#*`]|[:©]| .* ", row[0]) or self.verdicts(row).count(False) > 1
        return self.has_width(row) and not is_remark

    def _is_summary(self, rows: list[list[str]], index: int, is_set_apart: bool) -> bool:
        """Whether the row begins with a label that is no value of its column, as a total or a mean does."""
        row = rows[index]
        column, label = _first_cell(row)
        if _COUNT_OF_ROWS.fullmatch(label):
            return True
        if _first_cell_recurs(rows, index) or is_value(label) is not False:
            return False
        if False in map(is_value, row[column + 1 :]):  # "Total Recall, action, 1990" is a film.
            return False
        if _TOTAL.fullmatch(label):
            return True
        if column in self.value_columns:
            return self.width > 1 and not re.search(r"\d", label) and (len(self.value_columns) > 1 or filled(row) == 1)
        # In a full row, "average" may be a grade.
        return bool(_STATISTIC.fullmatch(label)) and (is_set_apart or filled(row) < min(map(filled, rows[:index])))


def _first_cell(row: list[str]) -> tuple[int, str]:
    """The column and the text of the first cell that is filled."""
    return next(((column, cell) for column, cell in enumerate(row) if cell), (0, ""))


def _first_cell_recurs(rows: list[list[str]], index: int) -> bool:
    column, label = _first_cell(rows[index])
    above = {row[column] for row in rows[max(0, index - 100) : index] if column < len(row) and len(row) > 1}
    return fold(label) in map(fold, above)
