"""Reads dates as people write them, as days from 1970."""

import calendar
import contextlib
import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np

from evomlp import Array
from evomlp_tables.numerals import looks_like_number
from evomlp_tables.options import DateOrder
from evomlp_tables.times import in_24_hours

SECONDS_IN_A_DAY = 86_400
ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTHS = {
    spelling: month
    for month, name in enumerate(_MONTH_NAMES, 1)
    for spelling in (name, name[:3], name[:4])
}
"""The number of each month, by its English name or the first three or four letters of that."""

_MONTH = f"(?:{'|'.join(MONTHS)})\\.?"
_YEAR = r"(?:19|20)\d\d"
_DAY_FORMS = (
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?日?",  # 2024-01-31
    r"\d\d?(?:[-/]|\. ?)\d\d?(?:[-/]|\. ?)(?:\d{4}|\d\d)",  # 31/01/24
    rf"\d{{1,4}}(?:\.|st|nd|rd|th)?[-/ ]?{_MONTH}[-/, ]{{0,2}}(?:\d{{4}}|\d\d?)",  # 31 Jan 2024
    rf"{_MONTH}[-/ ]{{1,2}}(?:\d\d?(?:st|nd|rd|th)?[-/, ]{{1,2}})?(?:\d{{4}}|\d\d)",  # Jan 31 2024
    rf"\d{{4}}[-/ ]{_MONTH}",  # 2024 Jan
    r"\d{4}[-/m年]\d\d?月?",  # 2024-01
    rf"(?:\d?\d[-/]|\d\d\.){_YEAR}",  # 01.2024
    r"\d{4}[- ]?q[1-4]|q[1-4][-/ ]\d{4}",  # 2024Q1
    r"\d{4}[- ]?w\d\d",  # 2024-W08
    rf"{_YEAR}[01]\d(?:[0-3]\d)?",  # 20240131
)
_TIME_FORMS = (
    r"\d\d?:\d\d(?::\d\d(?:[.,:]\d+)?)?",  # 18:30:05.25
    r"\d\d?[.-]\d\d(?:[.-]\d\d)?",  # 18.30.05
    r"\d\d(?:\d\d){0,2}",  # 183005
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_BEFORE_TIME = r"(?:[-t_:, ]+|(?<=^\d{8}))"
_TIME = rf"(?P<time>{'|'.join(_TIME_FORMS)}) ?(?:(?P<half>[ap])\.?m\.?)?"
# The name of any zone but UTC can stand for several offsets, so it is passed over.
_ZONE_NAME = r"(?:(?P<utc>z|utc|gmt)|[a-z]{2,3}t)?"
_OFFSET = r"(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
_TIMESTAMP = re.compile(
    rf"(?:{_WEEKDAY})?(?P<day>{'|'.join(_DAY_FORMS)})"
    rf"(?:{_BEFORE_TIME}{_TIME} ?{_ZONE_NAME} ?{_OFFSET})?",
    re.I,
)
_CTIME = re.compile(rf"{_WEEKDAY}({_MONTH} +\d\d?) ([\d:]+) (\d{{4}})", re.I)
_DATABASE_NULL = re.compile(r"0000-00-00[ 0:]*|0|0{8}|9{8}")
_EPOCH = datetime.date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Dates:
    """A column of dates, as read in one order of day, month and year."""

    days: Array
    """Days from 1970, in UTC where a zone is given, with NaN for a cell that is no date."""
    offsets: Array
    """The offset of each cell's zone from UTC in seconds, with NaN where it names none."""
    order: DateOrder | None
    """The order, or None if the column reads the same in several."""
    first_year: int | None
    """Years of two digits lie in the hundred years from this one on."""

    @property
    def local_days(self) -> Array:
        """The dates as they were written, in whole days from 1970."""
        return np.floor(self.days + np.nan_to_num(self.offsets) / SECONDS_IN_A_DAY + 1e-9)


class _Day(NamedTuple):
    """A day of the calendar. Its year is below 100 if it was written with two digits."""

    year: int
    month: int
    day: int


def looks_like_date(cell: str) -> bool:
    """Returns whether a cell is a date in any order of day, month and year."""
    day, _, _ = _split_timestamp(cell)
    return any(_parse_day(day, order) for order in ORDERS)


def is_empty_date(cell: str) -> bool:
    """Returns whether a cell is empty, or what a database writes for an empty date."""
    return looks_like_number(cell) is None or bool(_DATABASE_NULL.fullmatch(cell))


def read_dates(
    cells: list[str], orders: Sequence[DateOrder], first_year: int | None = None
) -> list[Dates]:
    """Reads a column in each of several orders of day, month and year.

    Args:
        cells: The column.
        orders: The orders to try.
        first_year: The first year that two digits can stand for, or None to find that out.

    Returns:
        The readings that make dates of the most cells.
    """
    # Many cells share their day, so each distinct day is parsed only once.
    parts = {cell: _split_timestamp(cell) for cell in dict.fromkeys(cells)}
    index_of_day: dict[str, int] = {}
    day_indices = np.array(
        [index_of_day.setdefault(parts[cell][0], len(index_of_day)) for cell in cells]
    )
    seconds = np.array([parts[cell][1] for cell in cells])
    offsets = np.array([parts[cell][2] for cell in cells])
    time_of_day = (seconds - np.nan_to_num(offsets)) / SECONDS_IN_A_DAY

    readings = []
    for order in orders:
        distinct_days = [_parse_day(day, order) for day in index_of_day]
        century_start = _find_first_year(distinct_days) if first_year is None else first_year
        midnights = _days_from_1970(distinct_days, century_start)
        readings.append(Dates(midnights[day_indices] + time_of_day, offsets, order, century_start))
    most_dates = max(np.isfinite(reading.days).sum() for reading in readings)
    return [reading for reading in readings if np.isfinite(reading.days).sum() == most_dates]


def _split_timestamp(cell: str) -> tuple[str, float, float]:
    """Splits a cell into its day, its time and its zone.

    Returns:
        The day as it is written, or "" if the cell is no date; the seconds since midnight, or NaN
        for an impossible time; and the zone's offset in seconds, or NaN if it names none.
    """
    match = _TIMESTAMP.fullmatch(cell)
    if not match:
        ctime = _CTIME.fullmatch(cell)
        if ctime:  # C's ctime puts the year after the time.
            match = _TIMESTAMP.fullmatch(ctime.expand(r"\1 \3 \2"))
    if not match:
        return "", np.nan, np.nan
    seconds = _parse_time(match["time"], match["half"]) if match["time"] else 0.0
    offset = 0.0 if match["utc"] else np.nan
    if match["sign"]:
        offset = 3600 * int(match["hours"]) + 60 * int(match["minutes"] or 0)
        if match["sign"] == "-":
            offset = -offset
    return match["day"], seconds, offset


@lru_cache(maxsize=1 << 17)
def _parse_time(time: str, half: str | None) -> float:
    """Returns the seconds since midnight, or NaN for an impossible time."""
    fields = re.findall(r"\d\d", time) if time.isdecimal() else re.split(r"\D", time)
    hours, minutes, seconds, fraction = [*fields, "0", "0", "0"][:4]
    if int(hours) > 24 or int(minutes) >= 60 or int(seconds) > 60:
        return np.nan
    hour = in_24_hours(int(hours), half) if half else int(hours)
    total = 3600 * hour + 60 * int(minutes) + float(f"{seconds}.{fraction}")
    return total if total <= SECONDS_IN_A_DAY else np.nan


@lru_cache(maxsize=1 << 16)
def _parse_day(text: str, order: DateOrder) -> _Day | None:
    """Returns the day that a text of one of the `_DAY_FORMS` names, or None if there is none."""
    text = text.lower()
    if not text:
        return None
    if text.isdecimal():
        return _checked_day(text[:4], int(text[4:6]), text[6:] or "1")
    if re.fullmatch(r"\d+[- ]?w\d+", text):
        return _monday_of(text.replace(" ", "-"))
    numbers = re.findall(r"\d+", re.sub(r"q\d", "", text))
    quarter = re.search(r"q(\d)", text)
    if quarter:
        return _checked_day(numbers[0], 3 * int(quarter[1]) - 2)
    month_name = re.search(r"[a-z]{3,}", re.sub(r"(?<=\d)(st|nd|rd|th)", "", text))
    if month_name:
        may_begin_with_year = order == "ymd" and text[0].isdecimal()
        return _day_with_month_name(numbers, MONTHS[month_name[0]], may_begin_with_year)
    return _day_in_digits(numbers, order)


def _monday_of(week: str) -> _Day | None:
    try:
        monday = datetime.date.fromisoformat(week.upper())
    except ValueError:
        return None
    # As in the other forms, a year has four digits or two.
    if monday.year < 10 or 100 <= monday.year < 1000:
        return None
    return _Day(monday.year, monday.month, monday.day)


def _day_with_month_name(numbers: list[str], month: int, may_begin_with_year: bool) -> _Day | None:
    if len(numbers) == 1:
        return _checked_day(numbers[0], month)
    first, second = numbers
    if len(first) == 4 or (may_begin_with_year and len(second) <= 2):
        return _checked_day(first, month, second)
    return _checked_day(second, month, first)


def _day_in_digits(numbers: list[str], order: DateOrder) -> _Day | None:
    if len(numbers) == 2:
        year, month = sorted(numbers, key=len, reverse=True)
        return _checked_day(year, int(month))
    if len(numbers[0]) == 4 or order == "ymd":
        year, month, day = numbers
    elif order == "dmy":
        day, month, year = numbers
    else:
        month, day, year = numbers
    return _checked_day(year, int(month), day)


def _checked_day(year_digits: str, month: int, day_digits: str = "1") -> _Day | None:
    """Returns the day if it exists, and if its year and day have a usual number of digits."""
    if len(year_digits) not in (2, 4) or len(day_digits) > 2 or not 1 <= month <= 12:
        return None
    year = int(year_digits)
    day = int(day_digits)
    if len(year_digits) == 4 and year < 100:
        return None
    full_year = year if year > 99 else 2000 + year
    _, days_in_month = calendar.monthrange(full_year, month)
    return _Day(year, month, day) if 1 <= day <= days_in_month else None


def _find_first_year(days: list[_Day | None]) -> int | None:
    """Returns the first year that two digits stand for, or None if no year has only two.

    That is 1950, or earlier if 1950 would put neighbouring years a century apart.
    """
    short_years = {day.year for day in days if day and day.year < 100}
    if not short_years:
        return None
    straddles_1950 = short_years & set(range(40, 50)) and short_years & set(range(50, 60))
    if not straddles_1950:
        return 1950
    # The century then begins in the middle of the widest gap between the years below 50.
    years = sorted({-1, *(year for year in short_years if year < 50)})
    widest = int(np.diff(years).argmax())
    return 1900 + (years[widest] + years[widest + 1] + 1) // 2


def _days_from_1970(days: list[_Day | None], first_year: int | None) -> Array:
    counts = np.full(len(days), np.nan)
    for index, day in enumerate(days):
        if day is None:
            continue
        year = day.year
        if year < 100 and first_year is not None:
            year = first_year + (year - first_year) % 100
        with contextlib.suppress(ValueError):  # 29 February 00 does not exist in 1900.
            counts[index] = datetime.date(year, day.month, day.day).toordinal() - _EPOCH
    return counts
