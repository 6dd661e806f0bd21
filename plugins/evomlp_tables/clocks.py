"""Reads the time of each row from one column, or from several such as a date and an hour."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from evomlp import Array, InputError, Options
from evomlp_tables.clock_parts import PARTS, WITHIN_A_DAY, WITHIN_A_YEAR, Part, trend_of_steps
from evomlp_tables.dates import MONTHS, SECONDS_IN_A_DAY
from evomlp_tables.drift import is_sorted
from evomlp_tables.kinds import holds_dates
from evomlp_tables.layout import name_key
from evomlp_tables.schema import TableSchema
from evomlp_tables.sheet import Sheet
from evomlp_tables.times import SECONDS_IN_A_COUNT

_ADVICE = "It cannot order the rows."
_TIME_OF_DAY = "time of day"
_YEAR_NAME = re.compile(r"years?|yr|yyyy|jahr|año|ano|année|anno|rok|год|年")
_YEAR_OR_EMPTY = re.compile(r"(1[7-9]|20)\d\d(\.0)?|")
_UNIX_TIME = re.compile(r"1\d{9}(\d{3}|\.\d+)?")
"""Seconds or milliseconds from 1970, between the years 2001 and 2033."""


@dataclass(frozen=True)
class Clock:
    """When each row was recorded."""

    name: str
    """The name of its column, or the names of several, as in "year and month"."""
    indices: tuple[int, ...]
    """The indices of the columns that it is made of."""
    values: Array
    """The time of each row: days from 1970 if it `is_calendar`, or else the column's numbers."""
    is_calendar: bool = False
    offsets: Array | None = None
    """The offset of each row's zone from UTC in seconds, if the file names zones."""
    parts: tuple[str, ...] = ()
    """What each column after the first holds: a key of `PARTS`, or "time of day"."""

    def take(self, rows: Array) -> Self:
        """Returns the clock of the rows with these indices."""
        offsets = None if self.offsets is None else self.offsets[rows]
        return replace(self, values=self.values[rows], offsets=offsets)

    def order(self) -> Array:
        """Returns the indices of the rows, oldest first.

        Rows with the same time keep their order, or are reversed if the file runs backwards.
        """
        rows = np.arange(len(self.values))
        if np.sign(np.diff(self.values)).sum() < 0:
            rows = rows[::-1]
        return rows[np.argsort(self.values[rows], kind="stable")]


class ClockForm(Options):
    """Which columns a clock was made of, so that even one row of a later file can be read."""

    columns: tuple[str, ...]
    parts: tuple[str, ...]
    begins_with: Literal["date", "year", "number"]

    @classmethod
    def of(cls, sheet: Sheet, clock: Clock) -> Self:
        """Returns the form of a sheet's clock."""
        columns = tuple(sheet.names[index] for index in clock.indices)
        if not clock.is_calendar:
            return cls(columns=columns, parts=(), begins_with="number")
        has_dates = holds_dates(sheet, clock.indices[0])
        return cls(columns=columns, parts=clock.parts, begins_with="date" if has_dates else "year")

    def is_in(self, sheet: Sheet) -> bool:
        """Tells whether a sheet has all its columns."""
        return all(sheet.index_of(name) is not None for name in self.columns)


def read_clock_again(sheet: Sheet, form: ClockForm, trained: TableSchema) -> Clock:
    """Reads the clock of a later file, which must have the same columns as the first."""
    first, *finer = map(sheet.find, form.columns)
    rows = np.arange(len(sheet))
    if form.begins_with == "number":
        return read_clock(sheet, first, (), rows)
    clock = _clock_of_one_column(sheet, first, rows, form.begins_with == "date", trained)
    if form.begins_with == "year":
        clock = _years_as_dates(clock)
    refiner = _Refiner(sheet, (), rows)
    for index, part_name in zip(finer, form.parts, strict=True):
        clock = refiner.add_known(clock, index, part_name)
    return clock


def runs_one_way(values: Array) -> bool:
    """Returns whether the values rise or fall, but for a few steps where logs may be joined."""
    return trend_of_steps(np.diff(values)) >= 0.8


def calendar_columns(sheet: Sheet, indices: Collection[int]) -> list[int]:
    """Returns those of some columns that a clock can begin with.

    Args:
        sheet: The table.
        indices: The indices of the columns to consider.

    Returns:
        The indices of the columns of dates. If there are none, the indices of the columns of
        years, and of times by which the file is sorted.
    """
    dates = [index for index in indices if holds_dates(sheet, index)]
    if dates:
        return dates
    return [
        index
        for index in indices
        if _holds_years(sheet, index) or _holds_sorted_times(sheet, index)
    ]


def read_clock(sheet: Sheet, index: int, others: Collection[int], rows: Array) -> Clock:
    """Reads the clock that begins with one column.

    Args:
        sheet: The table.
        index: The index of a column of dates, numbers, or labels such as "FY 2023/24".
        others: The indices of columns that may refine it where its values repeat, as an hour
            refines a date, or a month a year.
        rows: The indices of the rows whose times are wanted.

    Returns:
        The clock, with one value for each of `rows`.

    Raises:
        ReadError: One of the rows has no time.
    """
    has_dates = holds_dates(sheet, index)
    ranks = None if has_dates else order_of_labels(sheet, index)
    if ranks:
        return ranks.take(rows)
    clock = _clock_of_one_column(sheet, index, rows, has_dates, TableSchema())
    refiner = _Refiner(sheet, others, rows)
    if clock.is_calendar:
        return refiner.refine(clock, WITHIN_A_DAY)
    if _holds_years(sheet, index):
        refined = refiner.refine(_years_as_dates(clock), WITHIN_A_YEAR)
        if len(refined.indices) > 1:
            return refined
    return clock


def _clock_of_one_column(
    sheet: Sheet, index: int, rows: Array, has_dates: bool, trained: TableSchema
) -> Clock:
    name = sheet.names[index]
    if has_dates:
        dates = sheet.dates(index, _ADVICE, trained.of(name))
        offsets = None if np.isnan(dates.offsets).all() else np.nan_to_num(dates.offsets)
        clock = Clock(name, (index,), dates.days, is_calendar=True, offsets=offsets).take(rows)
    else:
        clock = Clock(name, (index,), sheet.numbers(index, _ADVICE).values[rows])
    if np.isnan(clock.values).any():
        sheet.refuse(index, rows[np.isnan(clock.values)], "a date or a number to order by", "")
    return clock


def order_of_labels(sheet: Sheet, index: int) -> Clock | None:
    """Ranks texts such as "FY 2023/24" by the numbers in them.

    Args:
        sheet: The table.
        index: The index of the column.

    Returns:
        A clock whose values are the ranks, or None unless the column holds texts whose numbers
        only rise or only fall down the file.
    """
    if sheet.numerals(index).is_mostly_numbers:
        return None
    keys = [tuple(map(int, re.findall(r"\d{1,18}", cell))) for cell in sheet.texts(index)]
    ranks = np.arange(len(keys), dtype=float)
    for direction in (1, -1):
        if all(earlier < later for earlier, later in pairwise(keys[::direction])):
            return Clock(sheet.names[index], (index,), ranks[::direction])
    return None


def _years_as_dates(clock: Clock) -> Clock:
    years = (clock.values.astype(np.int64) - 1970).astype("datetime64[Y]")
    return replace(clock, values=years.astype("datetime64[D]").astype(float), is_calendar=True)


def _sample(sheet: Sheet, index: int) -> list[str]:
    return sheet.cells(index).texts(step=1 + len(sheet) // 20)


def _whole_numbers(sheet: Sheet, index: int) -> Array | None:
    """Returns a column's values if all are whole numbers or names of months."""
    numerals = sheet.numerals(index)
    first_cell = sheet.cells(index).text[:12].partition("\n")[0]
    if first_cell.lower() in MONTHS:
        months = [MONTHS.get(cell.lower(), np.nan) for cell in sheet.texts(index)]
        values = np.array(months, np.float64)
    elif numerals.is_mostly_numbers and not numerals.time_form:
        values = numerals.values()
    else:
        return None
    if np.isnan(values).all() or np.nan_to_num(values % 1).any():
        return None
    return values


def _holds_years(sheet: Sheet, index: int) -> bool:
    if not all(map(_YEAR_OR_EMPTY.fullmatch, _sample(sheet, index))):
        return False
    values = _whole_numbers(sheet, index)
    if values is None or not 1700 <= np.nanmin(values) <= np.nanmax(values) < 2100:
        return False
    if _YEAR_NAME.fullmatch(name_key(sheet.names[index])) or np.ptp(values) == 0:
        return True
    return bool(runs_one_way(values) and np.diff(np.unique(values)).min() == 1)


def _holds_sorted_times(sheet: Sheet, index: int) -> bool:
    """Returns whether the file is sorted by times like 1:30, or by Unix times."""
    numerals = sheet.numerals(index)
    if not (numerals.time_form or all(map(_UNIX_TIME.fullmatch, _sample(sheet, index)))):
        return False
    values, _ = numerals.read(".")
    return is_sorted(values)


class _Refiner:
    """Adds finer parts to a clock from other columns, for as long as its times repeat."""

    def __init__(self, sheet: Sheet, indices: Collection[int], rows: Array) -> None:
        self._sheet = sheet
        self._indices = indices
        self._rows = rows
        self._whole_numbers: dict[int, Array | None] = {}

    def refine(self, clock: Clock, part_names: tuple[str, ...]) -> Clock:
        """Adds the first of these parts that some column holds, and then the finer ones."""
        if not part_names or len(np.unique(clock.values)) == len(clock.values):
            return clock
        unused = [index for index in self._indices if index not in clock.indices]
        if "hour" in part_names:
            for index in unused:
                if self._sheet.numerals(index).time_form and not (clock.values % 1).any():
                    return self._add_times_of_day(clock, index)
        for part_name in part_names:
            part = PARTS[part_name]
            for index in unused:
                counts = self._read_part(part, index, clock)
                if counts is not None:
                    return self.refine(self._add(clock, index, part_name, counts), part.finer)
        return clock

    def add_known(self, clock: Clock, index: int, part_name: str) -> Clock:
        """Adds a part that a column is known to hold."""
        if part_name == _TIME_OF_DAY and self._sheet.numerals(index).time_form:
            return self._add_times_of_day(clock, index)
        values = _whole_numbers(self._sheet, index)
        if part_name not in PARTS or values is None or np.isnan(values).any():
            raise InputError(f"{self._sheet.names[index]!r} must hold the {part_name} in each row")
        if PARTS[part_name].is_hhmm:
            values = values // 100 * 60 + values % 100
        return self._add(clock, index, part_name, values)

    def _read_part(self, part: Part, index: int, clock: Clock) -> Array | None:
        if index not in self._whole_numbers:
            self._whole_numbers[index] = _whole_numbers(self._sheet, index)
        values = self._whole_numbers[index]
        if values is None:
            return None
        return part.read(self._sheet.names[index], values[self._rows], clock.values)

    def _add_times_of_day(self, clock: Clock, index: int) -> Clock:
        sheet = self._sheet
        counts = sheet.numbers(index, _ADVICE).values[self._rows]
        seconds = counts * SECONDS_IN_A_COUNT[sheet.numerals(index).time_form]
        is_time_of_day = seconds <= SECONDS_IN_A_DAY  # This is false for an empty cell too.
        if not is_time_of_day.all():
            sheet.refuse(index, self._rows[~is_time_of_day], "a time of day", _ADVICE)
        return self._add(clock, index, _TIME_OF_DAY, seconds)

    def _add(self, clock: Clock, index: int, part_name: str, counts: Array) -> Clock:
        part = PARTS["second" if part_name == _TIME_OF_DAY else part_name]
        indices = (*clock.indices, index)
        names = [self._sheet.names[column] for column in indices]
        return replace(
            clock,
            name=f"{', '.join(names[:-1])} and {names[-1]}",
            indices=indices,
            parts=(*clock.parts, part_name),
            values=part.advance(clock.values, counts),
        )
