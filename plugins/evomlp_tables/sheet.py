"""Looks up a table's columns by name, and reads one as numbers, dates or labels."""

import re
from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import numpy as np

from evomlp import Array, Column, InputError, label_key
from evomlp.toolkit import suggest
from evomlp_tables.cells import Cells, Grid
from evomlp_tables.date_orders import narrow_down
from evomlp_tables.dates import ORDERS, Dates, is_empty_date, read_dates
from evomlp_tables.labels import EMPTY_LABELS, read_labels
from evomlp_tables.layout import name_key
from evomlp_tables.numerals import Numerals, looks_like_number
from evomlp_tables.options import DateOrder, DecimalMark, ReadError, ReadOptions
from evomlp_tables.schema import ColumnSchema, TableSchema
from evomlp_tables.wording import format_lines, list_briefly

LOST_FORMULAS = (
    "formulas that were saved without their values; "
    "open the workbook in a spreadsheet program and save it"
)
_MAX_UNIT_LENGTH = 10
_UNTRAINED = ColumnSchema()


@dataclass
class _Settled:
    """What the earlier blocks of a file have settled, by each column's index."""

    decimal_marks: dict[int, DecimalMark] = field(default_factory=dict)
    date_orders: dict[int, DateOrder] = field(default_factory=dict)
    unreadable_cells: dict[int, int] = field(default_factory=dict)


class Sheet:
    """A table whose columns are still text. Its methods take a column by its index from 0.

    Args:
        grid: The cells of the table.
        options: What the user has said about the file.
        trained: How a model's training table was read, which settles what this one leaves open.

    Attributes:
        names: A distinct name for each column.
        has_header: Whether the names came from the file.
        lines: The line of the file that each row came from.
        empty_lines: The lines among the data whose cells are all empty.
        notes: What to tell the user. The first note describes the file, and more are added as
            columns are read.
        gap_codes: For each set of gap codes, as text, the names of the columns that had them.

    Example:
        >>> grid = Grid(["mass"], [Cells.of_texts(["1,5 kg", "?"])], lines=np.array([2, 3]))
        >>> sheet = Sheet(grid, ReadOptions())
        >>> index = sheet.find("Mass")
        >>> sheet.numbers(index, advice="").values.tolist(), sheet.unit(index)
        ([1.5, nan], 'kg')
    """

    def __init__(
        self, grid: Grid, options: ReadOptions, trained: TableSchema | None = None
    ) -> None:
        self.names = grid.names
        self.has_header = bool(grid.header)
        self.lines = grid.lines
        self.empty_lines = grid.empty_lines
        self.notes = list(grid.notes)
        self.gap_codes: dict[tuple[str, ...], list[str]] = {}

        self._grid = grid
        self._options = options
        self._trained = trained or TableSchema()
        # A file with another separator may come from a program with other conventions.
        self._is_like_trained = self._trained.separator == grid.separator
        self._missing = (*options.missing, *self._trained.missing)
        self._numerals: dict[int, Numerals] = {}
        self._dates: dict[int, Dates] = {}
        self._earlier = _Settled()
        self._so_far = _Settled()

    def __len__(self) -> int:
        return len(self.lines)

    def followed_by(self, grid: Grid) -> "Sheet":
        """Returns the file's next block, whose columns are read as they were in this one."""
        following = Sheet(grid, self._options, self._trained)
        following._earlier, following._so_far = self._so_far, deepcopy(self._so_far)
        return following

    def schema(self, columns: dict[str, ColumnSchema]) -> TableSchema:
        """Returns the record of how the table was read, given that of each column by its name."""
        decimal = self._options.decimal
        if decimal is None and len(self.decimal_marks()) == 1:
            (decimal,) = self.decimal_marks()
        return TableSchema(
            separator=self._grid.separator,
            code_page=self._grid.code_page,
            decimal=decimal,
            positions=() if self.has_header else tuple(self.names),
            missing=self._missing,
            columns=columns,
        )

    def index_of(self, name: str) -> int | None:
        """Returns the index of the column with this name, in any case and spacing, or None.

        Raises:
            InputError: Several columns have the name.
        """
        matches = [index for index, other in enumerate(self.names) if other == name]
        if not matches:
            matches = [index for index, key in enumerate(self._name_keys) if key == name_key(name)]
        if not matches:
            return None
        if len(matches) > 1 or self._grid.header.count(self.names[matches[0]]) > 1:
            raise InputError(f"more than one column is called {name!r}; rename one")
        return matches[0]

    def find(self, name: str) -> int:
        """Returns the index of a column, given its name or its position from 1; -1 is the last.

        Raises:
            InputError: There is no such column, or several have the name.
        """
        index = self.index_of(name)
        if index is not None:
            return index
        if re.fullmatch(r"-?[1-9]\d{0,5}", name):
            position = int(name)
            if 0 < position <= len(self.names):
                return position - 1
            if -self._used_width <= position < 0:
                return self._used_width + position
        message = f"it has no column {name!r}. {suggest(name, self.names)}"
        if not self.has_header:
            message += " The first row reads as data; if it holds names, give --header."
        raise InputError(message)

    def is_unnamed(self, index: int) -> bool:
        """Returns whether a column is only called after its position."""
        return self.names[index] == f"column{index + 1}"

    def cells(self, index: int) -> Cells:
        """Returns a column's cells, of which those that the user calls missing are empty."""
        return self._columns[index]

    def texts(self, index: int) -> list[str]:
        """Returns the text of a column's cell in each row."""
        return self.cells(index).texts()

    def numerals(self, index: int) -> Numerals:
        """Returns the survey of the numbers or times in a column."""
        if index not in self._numerals:
            self._numerals[index] = Numerals(self.cells(index))
        return self._numerals[index]

    def unit(self, index: int, trained: ColumnSchema = _UNTRAINED) -> str:
        """Returns the form of a column's times, its unit, or "" if it has neither.

        A unit stands beside the numbers or under the name. Where a workbook shows only some cells
        as percentages, how the column was read in training decides whether the unit is "%".
        """
        if self._is_in_percentages(index, trained):
            return "%"
        numerals = self.numerals(index)
        under_name = self._grid.units.get(index, "").strip("[]()- ")
        if len(under_name) > _MAX_UNIT_LENGTH:
            under_name = ""
        return numerals.time_form or numerals.unit or under_name

    def numbers(self, index: int, advice: str | None, trained: ColumnSchema = _UNTRAINED) -> Column:
        """Reads a column as numbers.

        Args:
            index: The index of the column.
            advice: What the error for an unreadable cell advises. If it is None, such cells count
                as empty instead.
            trained: How the column was read in training.

        Returns:
            The column, with NaN for an empty cell.

        Raises:
            ReadError: A cell is unreadable, or the decimal mark is ambiguous.
        """
        name = self.names[index]
        numerals, mark = self.numerals(index), self._decimal_mark_of(index)
        if numerals.decimal or numerals.ambiguous_marks:
            self._so_far.decimal_marks[index] = mark
        values, unreadable = numerals.read(
            mark, as_percentages=self._is_in_percentages(index, trained)
        )
        count = len(unreadable) + self._earlier.unreadable_cells.get(index, 0)
        self._so_far.unreadable_cells[index] = count
        if advice is not None:
            self._require_percent_signs(index, values, advice)
            self._require_readable(index, unreadable, advice)
        elif count:
            self.notes.append(f"{name}: {count:,} cells that are not numbers count as empty")
        values[np.isin(values, self.missing_numbers)] = np.nan
        return Column(name, values)

    def dates(self, index: int, advice: str, trained: ColumnSchema = _UNTRAINED) -> Dates:
        """Reads a column as dates, in the one order of day, month and year that fits it.

        Args:
            index: The index of the column.
            advice: What the error for a cell that is no date advises.
            trained: How the column was read in training.

        Raises:
            ReadError: A cell is no date, or several orders fit and give different dates.
        """
        if index not in self._dates:
            cells = self.texts(index)
            readings = self._valid_date_readings(index, cells, advice, trained)
            self._dates[index] = self._choose_date_reading(index, cells, readings, trained)
            order = self._dates[index].order
            if order:
                self._so_far.date_orders.setdefault(index, order)
        return self._dates[index]

    def labels(
        self, index: int, empty: Collection[str] = EMPTY_LABELS, *, is_exact: bool | None = None
    ) -> Column:
        """Reads a column as a category, and notes any spellings that it takes for one value.

        Args:
            index: The index of the column.
            empty: The `label_key` of each text that means empty, besides the user's.
            is_exact: Whether to keep every spelling apart. By default that is done if case seems
                to carry meaning.
        """
        empty = {*empty, *map(label_key, self._missing)}
        column, merges = read_labels(self.names[index], self.texts(index), empty, is_exact=is_exact)
        is_free_text = 2 * len(column.levels) > max(len(self), 40)
        if merges and not is_free_text:
            listed = list_briefly(merges, 5)
            self.notes.append(f"{column.name}: {listed}; --category keeps spellings apart")
        return column

    def cite(self, index: int, row: int) -> str:
        """Returns a cell's line, column and text, for a message."""
        cell = self.texts(index)[row][:60]
        return f"line {self.lines[row]}, column {self.names[index]!r}: {cell!r}"

    def refuse(self, index: int, rows: Array, expected: str, advice: str) -> NoReturn:
        """Raises a `ReadError` for cells that do not fit their column.

        Args:
            index: The index of the column.
            rows: The indices of the rows with such a cell.
            expected: What the cells should be, such as "a date".
            advice: What the user can do about it.
        """
        cause = f"{self.cite(index, rows[0])} is not {expected}"
        if len(rows) > 1:
            cause += f" (nor is the cell in line {format_lines(self.lines[rows[1:]].tolist())})"
        raise ReadError(f"{cause}.", advice)

    def decimal_marks(self, ignoring: int | None = None) -> set[DecimalMark]:
        """Returns the decimal marks that the columns of numbers show, optionally ignoring one."""
        columns_by_mark = self._columns_by_decimal_mark
        return {mark for mark, indices in columns_by_mark.items() if indices != [ignoring]}

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """The numbers among the user's texts for empty, which count in any spelling.

        Those of training are not here: a model has them as its columns' gap codes.
        """
        numbers = []
        for text in filter(looks_like_number, self._options.missing):
            numerals = Numerals(Cells(text))
            values, _ = numerals.read(numerals.decimal or self._options.decimal or ".")
            numbers.append(float(values[0]))
        return tuple(numbers)

    def _require_readable(self, index: int, unreadable: Array, advice: str) -> None:
        if not len(unreadable):
            return
        time_form = self.numerals(index).time_form
        if time_form:
            expected = f"a time written as {time_form}"
        elif looks_like_number(self.texts(index)[unreadable[0]]):
            expected = "a number with the unit and decimal mark of its column"
        else:
            expected = "a number"
        self.refuse(index, unreadable, expected, advice)

    def _require_percent_signs(self, index: int, values: Array, advice: str) -> None:
        """Refuses a plain 0.45 among percentages. A plain 45 has only lost its sign."""
        if self.numerals(index).unit != "%" or self.cells(index).percentages:
            return
        lacks_sign = np.array([bool(cell) and "%" not in cell for cell in self.texts(index)])
        rows = np.flatnonzero(lacks_sign & (np.abs(values) > 0))
        if len(rows) and np.abs(values[rows]).max() <= 1:
            self.refuse(index, rows, "a percentage like the others, and may be a fraction", advice)

    def _is_in_percentages(self, index: int, trained: ColumnSchema) -> bool:
        """Returns whether a workbook's percent format counts, as it does for all rows or none."""
        percentages = self.cells(index).percentages
        if not percentages:
            return False
        numerals = self.numerals(index)
        if percentages < numerals.stored and trained.unit is not None:
            return trained.unit == "%"
        return 2 * percentages >= numerals.stored or numerals.unit == "%"

    def _decimal_mark_of(self, index: int) -> DecimalMark:
        """Decides by the column, the options, the other columns and the training file, in turn."""
        numerals = self.numerals(index)
        known = self._earlier.decimal_marks.get(index) or numerals.decimal or self._options.decimal
        if known:
            return known
        if not numerals.ambiguous_marks:
            return "."
        in_the_file = self.decimal_marks() | set(self._earlier.decimal_marks.values())
        if len(in_the_file) == 1:
            return in_the_file.pop()
        if not in_the_file:
            in_training = self._trained.decimal
            if in_training and self._is_like_trained:
                return in_training
            # Files with decimal commas are usually separated by semicolons.
            may_use_commas = self._grid.separator == ";" or in_training == ","
            if numerals.ambiguous_marks == {"."} and not may_use_commas:
                return "."
        cells = self.cells(index).text.split("\n")
        row = next(row for row, cell in enumerate(cells) if re.search(r"\d[.,]\d", cell))
        raise ReadError(
            f"{self.cite(index, row)} is ambiguous: a decimal mark, or thousands?",
            "Give --decimal , or --decimal .",
        )

    def _valid_date_readings(
        self, index: int, cells: list[str], advice: str, trained: ColumnSchema
    ) -> list[Dates]:
        """Returns the readings that make a date of every cell that is not empty."""
        above = self._earlier.date_orders.get(index)
        given = above or self._options.dates
        readings = read_dates(cells, [given] if given else ORDERS, trained.first_year)
        # The given order may be meant for other columns, and fit none of this one's cells.
        if given and not above and np.isnan(readings[0].days).all():
            readings = read_dates(cells, ORDERS, trained.first_year)
        without_date = np.flatnonzero(np.isnan(readings[0].days))
        unreadable = [row for row in without_date if not is_empty_date(cells[row])]
        if unreadable and above:
            expected = f"a date in the order {above}, as those above were read"
            self.refuse(index, np.array(unreadable), expected, f"{advice} --dates sets the order.")
        if unreadable:
            self.refuse(index, np.array(unreadable), "a date", advice)
        return readings

    def _choose_date_reading(
        self, index: int, cells: list[str], readings: list[Dates], trained: ColumnSchema
    ) -> Dates:
        if self._is_like_trained:
            as_trained = [reading for reading in readings if reading.order == trained.date_order]
            readings = as_trained or readings
        readings, row = narrow_down(readings, cells)
        if row is not None:
            raise ReadError(
                f"{self.cite(index, row)} is ambiguous: "
                "which is the day, and which the month or the year?",
                f"Give --dates {' or '.join(str(reading.order) for reading in readings)}",
            )
        if len(readings) > 1:
            return replace(readings[0], order=self._options.dates)
        return readings[0]

    @cached_property
    def _columns(self) -> list[Cells]:
        if not self._missing:
            return self._grid.columns
        markers = re.compile(f"(?mi)^(?:{'|'.join(map(re.escape, self._missing))})$")
        return [replace(cells, text=markers.sub("", cells.text)) for cells in self._grid.columns]

    @cached_property
    def _columns_by_decimal_mark(self) -> dict[DecimalMark, list[int]]:
        columns: dict[DecimalMark, list[int]] = {}
        for index in range(len(self.names)):
            numerals = self.numerals(index)
            if numerals.decimal and numerals.is_mostly_numbers:
                columns.setdefault(numerals.decimal, []).append(index)
        return columns

    @cached_property
    def _used_width(self) -> int:
        """The number of columns, without the empty ones that separators at line ends make."""
        width = len(self.names)
        while width > 1 and self.is_unnamed(width - 1) and not self.numerals(width - 1).filled:
            width -= 1
        return width

    @cached_property
    def _name_keys(self) -> list[str]:
        return [name_key(name) for name in self.names]
