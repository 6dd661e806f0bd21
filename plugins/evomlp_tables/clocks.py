"""The time of each row, from one column or from several: a date and an hour, or a year, a month and a day."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from evomlp import Array
from evomlp_tables.dates import MONTHS, SECONDS_IN_A_DAY
from evomlp_tables.drift import is_sorted
from evomlp_tables.kinds import holds_dates
from evomlp_tables.layout import name_key
from evomlp_tables.sheet import Sheet
from evomlp_tables.times import SECONDS_IN_A_COUNT

_ADVICE = "It cannot order the rows."
_YEAR_NAME = re.compile(r"years?|yr|yyyy|jahr|año|ano|année|anno|rok|год|年")


@dataclass(frozen=True)
class Clock:
    """When each row was recorded."""

    name: str
    indices: tuple[int, ...]
    """The columns that it is made of."""
    values: Array
    """Days from 1970 if it `is_calendar`, and otherwise the column's own numbers."""
    is_calendar: bool = False
    offsets: Array | None = None
    """Of each row's zone from UTC, in seconds, if the file names zones."""

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows], offsets=None if self.offsets is None else self.offsets[rows])

    def order(self) -> Array:
        """Returns the rows, oldest first. Those of one time stay as they stand, or are reversed with the file."""
        rows = np.arange(len(self.values))
        if np.sign(np.diff(self.values)).sum() < 0:
            rows = rows[::-1]
        return rows[np.argsort(self.values[rows], kind="stable")]


@dataclass(frozen=True)
class _Part:
    """A part of a time, known by its name, or by counting through its whole cycle as the file goes on."""

    names: str
    least: int
    greatest: Collection[int]
    """The values that a whole cycle may end with."""
    seconds: int
    """How long one is; 0 for those that count months."""
    finer: tuple[str, ...] = ()
    months: int = 0


_WITHIN_A_DAY = ("hhmm", "hour")
_PARTS = {
    "month": _Part("months?|mon?|monat|mes|mois|mese|月", 1, [12], 0, ("day",), months=1),
    "quarter": _Part("quarter|qtr|q|quartal|trimestre", 1, [4], 0, months=3),
    "day of the year": _Part("doy|day of (the )?year|julian day|day", 1, [365, 366], SECONDS_IN_A_DAY, _WITHIN_A_DAY),
    "week": _Part("weeks?|wk|woche|kw|semana", 1, [52, 53], 7 * SECONDS_IN_A_DAY),
    "day": _Part("days?|dy|tag|d[ií]a|jour|日", 1, range(28, 32), SECONDS_IN_A_DAY, _WITHIN_A_DAY),
    "hhmm": _Part("hhmm|time|zeit", 0, range(2300, 2401), 60),
    "hour": _Part("hours?|hr|h|hh|time|stunde|hora|heure|時", 0, [23, 24], 3600, ("minute",)),
    "minute": _Part("minutes?|min|minuto", 0, range(30, 60), 60, ("second",)),
    "second": _Part("seconds?|sec", 0, range(30, 60), 1),
}
_WITHIN_A_YEAR = ("month", "quarter", "day of the year", "week")


def runs_one_way(values: Array) -> bool:
    """Whether the values rise or fall down the file, but for a few steps, as where several logs are joined."""
    steps = np.sign(np.diff(values))
    return bool(steps.any() and not np.isnan(steps).any() and abs(steps[steps != 0].mean()) >= 0.8)


def calendar_columns(sheet: Sheet, indices: Collection[int]) -> list[int]:
    """Returns the columns that a clock can begin with: those of dates, or else of years or of times in order."""
    return [index for index in indices if holds_dates(sheet, index)] or [
        index for index in indices if _holds_years(sheet, index) or _holds_times_in_order(sheet, index)
    ]


def read_clock(sheet: Sheet, index: int, others: Collection[int], rows: Array) -> Clock:
    """Returns the clock of these rows that begins with one column. Where its values repeat, `others` may refine it."""
    if holds_dates(sheet, index):
        dates = sheet.dates(index, _ADVICE)
        offsets = None if np.isnan(dates.offsets).all() else np.nan_to_num(dates.offsets)
        clock = Clock(sheet.names[index], (index,), dates.days, True, offsets).take(rows)
    elif ranks := order_of_labels(sheet, index):
        return ranks.take(rows)
    else:
        clock = Clock(sheet.names[index], (index,), sheet.numbers(index, _ADVICE).values[rows])
    if np.isnan(clock.values).any():
        sheet.refuse(index, rows[np.isnan(clock.values)], "a date or a number to order by", "")
    refiner = _Refiner(sheet, others, rows)
    if clock.is_calendar:
        return refiner.refine(clock, _WITHIN_A_DAY)
    if not _holds_years(sheet, index):
        return clock
    new_years = (clock.values.astype(np.int64) - 1970).astype("datetime64[Y]").astype("datetime64[D]").astype(float)
    refined = refiner.refine(replace(clock, values=new_years, is_calendar=True), _WITHIN_A_YEAR)
    return refined if len(refined.indices) > 1 else clock


def _whole_numbers(sheet: Sheet, index: int) -> Array | None:
    """The column's values if all are whole numbers or names of months."""
    numerals = sheet.numerals(index)
    first = sheet.cells(index).text[:12].partition("\n")[0].lower()
    if first in MONTHS:
        values = np.array([MONTHS.get(cell.lower(), np.nan) for cell in sheet.texts(index)], np.float64)
    elif numerals.is_mostly_numbers and not numerals.time_form:
        values = numerals.values()
    else:
        return None
    return None if np.isnan(values).all() or np.nan_to_num(values % 1).any() else values


def _holds_years(sheet: Sheet, index: int) -> bool:
    if not all(
        re.fullmatch(r"(1[7-9]|20)\d\d(\.0)?|", cell) for cell in sheet.cells(index).texts(1 + len(sheet) // 20)
    ):
        return False
    values = _whole_numbers(sheet, index)
    if values is None or not 1700 <= np.nanmin(values) <= np.nanmax(values) < 2100:
        return False
    is_named_so = _YEAR_NAME.fullmatch(name_key(sheet.names[index]))
    return bool(is_named_so or np.ptp(values) == 0 or (runs_one_way(values) and np.diff(np.unique(values)).min() == 1))


def _holds_times_in_order(sheet: Sheet, index: int) -> bool:
    """Whether the file is sorted by times like 1:30, or by Unix times between 2001 and 2033."""
    numerals, cells = sheet.numerals(index), sheet.cells(index).texts(1 + len(sheet) // 20)
    if not (numerals.time_form or all(re.fullmatch(r"1\d{9}(\d{3}|\.\d+)?", cell) for cell in cells)):
        return False
    return is_sorted(numerals.read(".")[0])


def order_of_labels(sheet: Sheet, index: int) -> Clock | None:
    """Returns the ranks of texts such as "FY 2023/24", if the numbers in them only rise or only fall down the file."""
    if sheet.numerals(index).is_mostly_numbers:
        return None
    keys = [tuple(map(int, re.findall(r"\d{1,18}", cell))) for cell in sheet.texts(index)]
    for way in (1, -1):
        if all(earlier < later for earlier, later in pairwise(keys[::way])):
            return Clock(sheet.names[index], (index,), np.arange(len(keys), dtype=float)[::way])
    return None


class _Refiner:
    def __init__(self, sheet: Sheet, indices: Collection[int], rows: Array) -> None:
        self._sheet, self._indices, self._rows = sheet, indices, rows
        self._whole_numbers: dict[int, Array | None] = {}

    def refine(self, clock: Clock, parts: tuple[str, ...]) -> Clock:
        """Adds the first of these parts that some column holds, and then that part's own parts."""
        if not parts or len(np.unique(clock.values)) == len(clock.values):
            return clock
        unused = [index for index in self._indices if index not in clock.indices]
        if "hour" in parts:
            for index in unused:
                if self._sheet.numerals(index).time_form and not (clock.values % 1).any():
                    return self._with_times_of_day(clock, index)
        for name in parts:
            for index in unused:
                values = self._values_as(_PARTS[name], index, clock)
                if values is not None and (name != "hhmm" or (values.max() > 24 and (values % 100 < 60).all())):
                    values = values // 100 * 60 + values % 100 if name == "hhmm" else values
                    return self.refine(self._advanced(clock, index, values, _PARTS[name]), _PARTS[name].finer)
        return clock

    def _values_as(self, part: _Part, index: int, clock: Clock) -> Array | None:
        if index not in self._whole_numbers:
            self._whole_numbers[index] = _whole_numbers(self._sheet, index)
        whole = self._whole_numbers[index]
        if whole is None:
            return None
        values = whole[self._rows]
        if not part.least <= values.min() <= values.max() <= max(part.greatest):
            return None
        if re.fullmatch(rf"({part.names})( ?[(\[].*)?", name_key(self._sheet.names[index])):
            return values
        steps = np.sign(np.diff(values)[np.diff(clock.values) == 0])
        counts_on = steps.any() and abs(steps[steps != 0].mean()) >= 0.95
        is_whole_cycle = values.min() <= max(1, values.max() / 20) and values.max() in part.greatest
        return values if counts_on and is_whole_cycle else None

    def _with_times_of_day(self, clock: Clock, index: int) -> Clock:
        sheet, rows = self._sheet, self._rows
        seconds = sheet.numbers(index, _ADVICE).values[rows] * SECONDS_IN_A_COUNT[sheet.numerals(index).time_form]
        if not (seconds <= SECONDS_IN_A_DAY).all():
            sheet.refuse(index, rows[~(seconds <= SECONDS_IN_A_DAY)], "a time of day", _ADVICE)
        return self._advanced(clock, index, seconds, _PARTS["second"])

    def _advanced(self, clock: Clock, index: int, values: Array, part: _Part) -> Clock:
        if part.months:
            months = clock.values.astype(np.int64).astype("datetime64[D]").astype("datetime64[M]")
            days = (months + (values.astype(np.int64) - 1) * part.months).astype("datetime64[D]").astype(float)
        else:
            days = clock.values + (values - part.least) * part.seconds / SECONDS_IN_A_DAY
        indices = (*clock.indices, index)
        *first, last = (self._sheet.names[each] for each in indices)
        return replace(clock, name=f"{', '.join(first)} and {last}", indices=indices, values=days)
