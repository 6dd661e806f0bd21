"""Finds a grid's columns, and reads one as numbers, dates or labels."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NoReturn

import numpy as np

from evomlp import Array, Column, InputError
from evomlp.encoding import fold
from evomlp.errors import suggest
from evomlp_tables.cells import Cells, Grid
from evomlp_tables.dates import ORDERS, Dates, is_no_date, most_consistent, read_dates
from evomlp_tables.files import read_grid
from evomlp_tables.grid import listed_lines
from evomlp_tables.labels import EMPTY_LABELS, read_labels
from evomlp_tables.layout import name_key
from evomlp_tables.numerals import Numerals, looks_like_number
from evomlp_tables.options import DecimalMark, ReadError, ReadOptions
from evomlp_tables.schema import ColumnSchema, TableSchema

LOST_FORMULAS = "formulas that were saved without their values; open the workbook in a spreadsheet program and save it"
_LONGEST_UNIT = 10
_UNTRAINED = ColumnSchema()


@contextmanager
def open_sheet(
    path: Path, options: ReadOptions, expected: Collection[str] = (), trained: TableSchema | None = None
) -> Iterator["Sheet"]:
    """Yields a file's table. Any error raised in the block is prefixed with the file's name.

    Given how a model's `trained` table was read, it holds rows to predict, of which none may go missing.
    """
    try:
        yield Sheet(read_grid(path, options, expected, is_to_predict=trained is not None), options, trained)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    except MemoryError:
        raise InputError(f"{path.name}: it does not fit in the memory here; give it fewer rows or columns") from None


class Sheet:
    """A table whose columns are still text. `notes` grow as columns are read."""

    def __init__(self, grid: Grid, options: ReadOptions, trained: TableSchema | None = None) -> None:
        self.names, self.lines, self.has_header, self.notes = grid.names, grid.lines, bool(grid.header), [*grid.notes]
        self.empty_lines = grid.empty_lines
        self._grid, self._options, self._trained = grid, options, trained or TableSchema()
        self._is_like_trained = self._trained.separator == grid.separator
        self._missing = (*options.missing, *self._trained.missing)
        self._numerals: dict[int, Numerals] = {}
        self._dates: dict[int, Dates] = {}
        self.gap_codes: dict[tuple[str, ...], list[str]] = {}
        """The names of the columns in which these values were taken to mean empty."""

    def __len__(self) -> int:
        return len(self.lines)

    def schema(self, columns: dict[str, ColumnSchema]) -> TableSchema:
        """Returns the record of how the table was read, given that of its columns."""
        decimals = [self._options.decimal] if self._options.decimal else list(self.decimals_shown())
        return TableSchema(
            separator=self._grid.separator,
            decimal=decimals[0] if len(decimals) == 1 else None,
            positions=() if self.has_header else tuple(self.names),
            missing=self._missing,
            columns=columns,
        )

    def index_of(self, name: str) -> int | None:
        """Looks a column up by its name, whatever the case and spacing."""
        found = [index for index, own in enumerate(self.names) if own == name]
        found = found or [index for index, key in enumerate(self._keys) if key == name_key(name)]
        if len(found) > 1 or (found and self._grid.header.count(self.names[found[0]]) > 1):
            raise InputError(f"more than one column is called {name!r}; rename one")
        return found[0] if found else None

    def find(self, name: str) -> int:
        """Looks a column up by its name, or by its position from 1, where -1 is the last."""
        index = self.index_of(name)
        if index is not None:
            return index
        if re.fullmatch(r"-?[1-9]\d{0,5}", name) and -self._end <= int(name) <= len(self.names):
            return int(name) - 1 if int(name) > 0 else self._end + int(name)
        hint = "" if self.has_header else " The first row reads as data; if it holds names, give --header."
        raise InputError(f"it has no column {name!r}. {suggest(name, self.names)}{hint}")

    def is_unnamed(self, index: int) -> bool:
        return self.names[index] == f"column{index + 1}"

    def cells(self, index: int) -> Cells:
        """Returns a column, in which the texts that were said to mean empty are so."""
        return self._columns[index]

    def texts(self, index: int) -> list[str]:
        return self.cells(index).texts()

    def numerals(self, index: int) -> Numerals:
        if index not in self._numerals:
            self._numerals[index] = Numerals(self.cells(index))
        return self._numerals[index]

    def unit(self, index: int, trained: ColumnSchema = _UNTRAINED) -> str:
        """Returns the form of a column's times, or what stands beside its numbers or under its name."""
        numerals, stated = self.numerals(index), self._grid.units.get(index, "").strip("[]()- ")
        if self._is_in_percentages(index, trained):
            return "%"
        return numerals.time_form or numerals.unit or (stated if len(stated) <= _LONGEST_UNIT else "")

    def numbers(self, index: int, advice: str | None, trained: ColumnSchema = _UNTRAINED) -> Column:
        """Reads a column as numbers. Without `advice` for an unreadable cell, such cells count as empty."""
        numerals = self.numerals(index)
        values, unreadable = numerals.read(
            self._decimal_of(index), as_percentages=self._is_in_percentages(index, trained)
        )
        if numerals.unit == "%" and advice is not None:
            self._require_percent_signs(index, values, advice)
        if len(unreadable) and advice is not None:
            kind = "a number"
            if numerals.time_form:
                kind = f"a time written as {numerals.time_form}"
            elif looks_like_number(self.texts(index)[unreadable[0]]):
                kind += " with the unit and decimal mark of its column"
            self.refuse(index, unreadable, kind, advice)
        if len(unreadable):
            self.notes.append(f"{self.names[index]}: {len(unreadable):,} cells that are not numbers count as empty")
        values[np.isin(values, self.missing_numbers)] = np.nan
        return Column(self.names[index], values)

    def dates(self, index: int, advice: str, trained: ColumnSchema = _UNTRAINED) -> Dates:
        """Reads a column as dates, in the one order of day, month and year that fits it."""
        if index in self._dates:
            return self._dates[index]
        cells, given = self.texts(index), self._options.dates
        readings = read_dates(cells, [given] if given else ORDERS, trained.first_year)
        if given and np.isnan(readings[0].days).all():  # This column is written another way altogether.
            readings = read_dates(cells, ORDERS, trained.first_year)
        unreadable = [row for row in np.flatnonzero(np.isnan(readings[0].days)) if not is_no_date(cells[row])]
        if unreadable:
            self.refuse(index, np.array(unreadable), "a date", advice)
        if self._is_like_trained:
            readings = [each for each in readings if each.order == trained.date_order] or readings
        if len(differing := _rows_that_differ(readings)):
            readings = most_consistent(readings, cells[differing[0]])
        if len(differing := _rows_that_differ(readings)):
            raise ReadError(
                f"{self.cite(index, differing[0])} is ambiguous: which is the day, and which the month or the year?",
                f"Give --dates {' or '.join(str(each.order) for each in readings)}",
            )
        self._dates[index] = readings[0] if len(readings) == 1 else replace(readings[0], order=given)
        return self._dates[index]

    def labels(self, index: int, empty: Collection[str] = EMPTY_LABELS, *, is_exact: bool | None = None) -> Column:
        """Reads a column as labels, and notes any spellings that it takes for one value."""
        empty = {*empty, *map(fold, self._missing)}
        column, merges = read_labels(self.names[index], self.texts(index), empty, is_exact=is_exact)
        if merges and 2 * len(column.levels) <= max(len(self), 40):
            more = f" and {len(merges) - 5:,} more" if len(merges) > 5 else ""
            self.notes.append(f"{column.name}: {', '.join(merges[:5])}{more}; --category keeps spellings apart")
        return column

    def cite(self, index: int, row: int) -> str:
        return f"line {self.lines[row]}, column {self.names[index]!r}: {self.texts(index)[row][:60]!r}"

    def refuse(self, index: int, rows: Array, kind: str, advice: str) -> NoReturn:
        """Raises the error for rows whose cells are not of their column's kind."""
        more = f" (nor is the cell in line {listed_lines(self.lines[rows[1:]].tolist())})" if len(rows) > 1 else ""
        raise ReadError(f"{self.cite(index, rows[0])} is not {kind}{more}.", advice)

    def decimals_shown(self, but: int | None = None) -> set[DecimalMark]:
        """Returns the decimal marks that the columns of numbers show, all `but` one."""
        return {mark for mark, indices in self._columns_by_decimal.items() if indices != [but]}

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """Those of the texts for empty that are numbers, which count however the file spells them."""
        numerals = (Numerals(Cells(text)) for text in self._missing if looks_like_number(text))
        return tuple(float(each.read(each.decimal or self._options.decimal or ".")[0][0]) for each in numerals)

    def _require_percent_signs(self, index: int, values: Array, advice: str) -> None:
        """Among percentages, a plain 45 has only lost its sign, but a plain 0.45 may be a fraction."""
        is_plain = np.array([bool(cell) and "%" not in cell for cell in self.texts(index)]) & (np.abs(values) > 0)
        if is_plain.any() and np.abs(values[is_plain]).max() <= 1 and not self.cells(index).percentages:
            self.refuse(index, np.flatnonzero(is_plain), "a percentage like the others, and may be a fraction", advice)

    def _is_in_percentages(self, index: int, trained: ColumnSchema) -> bool:
        """A workbook's display format counts for a whole column, or not at all."""
        shown, numerals = self.cells(index).percentages, self.numerals(index)
        if 0 < shown < numerals.stored and trained.unit is not None:
            return trained.unit == "%"
        return shown > 0 and (2 * shown >= numerals.stored or numerals.unit == "%")

    def _decimal_of(self, index: int) -> DecimalMark:
        numerals, trained = self.numerals(index), self._trained.decimal
        known = numerals.decimal or self._options.decimal
        if known or not numerals.undecided:
            return known or "."
        shown = self.decimals_shown()
        if len(shown) == 1:
            return shown.pop()
        if not shown and trained and self._is_like_trained:
            return trained
        if not shown and numerals.undecided == {"."} and self._grid.separator != ";" and trained != ",":
            return "."
        row = next(row for row, cell in enumerate(self.cells(index).text.split("\n")) if re.search(r"\d[.,]\d", cell))
        raise ReadError(
            f"{self.cite(index, row)} is ambiguous: a decimal mark, or thousands?", "Give --decimal , or --decimal ."
        )

    @cached_property
    def _columns(self) -> list[Cells]:
        if not self._missing:
            return self._grid.columns
        markers = re.compile(f"(?mi)^(?:{'|'.join(map(re.escape, self._missing))})$")
        return [replace(cells, text=markers.sub("", cells.text)) for cells in self._grid.columns]

    @cached_property
    def _columns_by_decimal(self) -> dict[DecimalMark, list[int]]:
        found: dict[DecimalMark, list[int]] = {}
        for index in range(len(self.names)):
            numerals = self.numerals(index)
            if numerals.decimal and numerals.is_mostly_numbers:
                found.setdefault(numerals.decimal, []).append(index)
        return found

    @cached_property
    def _end(self) -> int:
        """Separators at the ends of lines make empty columns without names, which are nobody's last column."""
        end = len(self.names)
        while end > 1 and self.is_unnamed(end - 1) and not self.numerals(end - 1).filled:
            end -= 1
        return end

    @cached_property
    def _keys(self) -> list[str]:
        return [name_key(name) for name in self.names]


def _rows_that_differ(readings: list[Dates]) -> Array:
    return np.flatnonzero(np.any([abs(each.days - readings[0].days) > 0 for each in readings], axis=0))
