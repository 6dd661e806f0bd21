"""Dates as people write them, read as days from 1970 in whichever order of their parts is consistent."""

import calendar
import contextlib
import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

import numpy as np

from evomlp import Array
from evomlp_tables.numerals import looks_like_number
from evomlp_tables.options import DateOrder

SECONDS_IN_A_DAY = 86_400
ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
_MONTH_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
MONTHS = {spelling: month for month, name in enumerate(_MONTH_NAMES, 1) for spelling in (name, name[:3], name[:4])}
_MONTH = f"(?:{'|'.join(MONTHS)})\\.?"
_YEAR = r"(?:19|20)\d\d"
_DAYS = (
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?日?|\d\d?(?:[-/]|\. ?)\d\d?(?:[-/]|\. ?)(?:\d{4}|\d\d)",  # 2024-01-31, 31/01/24
    rf"\d{{1,4}}(?:\.|st|nd|rd|th)?[-/ ]?{_MONTH}[-/, ]{{0,2}}(?:\d{{4}}|\d\d?)",  # 31 Jan 2024, 31JAN2024
    rf"{_MONTH}[-/ ]{{1,2}}(?:\d\d?(?:st|nd|rd|th)?[-/, ]{{1,2}})?(?:\d{{4}}|\d\d)|\d{{4}}[-/ ]{_MONTH}",  # Jan 31 2024
    rf"\d{{4}}[-/m年]\d\d?月?|(?:\d?\d[-/]|\d\d\.){_YEAR}",  # 2024-01, 01.2024
    r"\d{4}[- ]?q[1-4]|q[1-4][-/ ]\d{4}|\d{4}-?w\d\d",
    rf"{_YEAR}[01]\d(?:[0-3]\d)?",  # 20240131
)
_TIMES = r"\d\d?:\d\d(?::\d\d(?:[.,:]\d+)?)?|\d\d?[.-]\d\d(?:[.-]\d\d)?|\d\d(?:\d\d){0,2}"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_STAMP = re.compile(
    rf"(?:{_WEEKDAY})?(?P<day>{'|'.join(_DAYS)})"
    rf"(?:(?:[-t_:, ]+|(?<=^\d{{8}}))(?P<time>{_TIMES}) ?(?:(?P<half>[ap])\.?m\.?)?"
    # A zone's name other than these can stand for several offsets, so such a time is taken as it is written.
    r" ?(?:(?P<utc>z|utc|gmt)|[a-z]{2,3}t)? ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?)?",
    re.I,
)
_CTIME = re.compile(rf"{_WEEKDAY}({_MONTH} +\d\d?) ([\d:]+) (\d{{4}})", re.I)
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_FEWEST_DAYS_FOR_AN_ORDER = 6
"""Fewer could be in order by chance."""


@dataclass(frozen=True)
class Dates:
    """A column of dates under one reading."""

    days: Array
    """From 1970, in UTC where a zone is given, with NaN for a cell that is no date."""
    offsets: Array
    """Of each cell's zone from UTC, in seconds, with NaN where it names none."""
    order: DateOrder | None
    """None if the column reads the same in several orders."""
    first_year: int | None
    """Years of two digits lie in the hundred years from this one on."""

    @property
    def local_days(self) -> Array:
        """The dates as they were written, in whole days."""
        return np.floor(self.days + np.nan_to_num(self.offsets) / SECONDS_IN_A_DAY + 1e-9)


def looks_like_date(cell: str) -> bool:
    day = _parts(cell)[0]
    return any(_calendar_day(day, order) for order in ORDERS)


def is_no_date(cell: str) -> bool:
    """Whether the cell is empty, or what a database writes for an empty date."""
    return looks_like_number(cell) is None or bool(re.fullmatch(r"0000-00-00[ 0:]*|0|0{8}|9{8}", cell))


def read_dates(cells: list[str], orders: Sequence[DateOrder], first_year: int | None = None) -> list[Dates]:
    """Returns the readings that make dates of the most cells."""
    indices: dict[str, int] = {}
    parts = {cell: _parts(cell) for cell in dict.fromkeys(cells)}
    day_of_row = np.array([indices.setdefault(parts[cell][0], len(indices)) for cell in cells])
    seconds, offsets = (np.array([parts[cell][part] for cell in cells]) for part in (1, 2))
    readings = []
    for order in orders:
        midnights, century = _midnights([_calendar_day(day, order) for day in indices], first_year)
        days = midnights[day_of_row] + (seconds - np.nan_to_num(offsets)) / SECONDS_IN_A_DAY
        readings.append(Dates(days, offsets, order, century))
    most = max(np.isfinite(each.days).sum() for each in readings)
    return [each for each in readings if np.isfinite(each.days).sum() == most]


def most_consistent(readings: list[Dates], example: str) -> list[Dates]:
    """Of readings that all give valid dates, returns those that the column's course, and then custom, leaves."""
    courses = [each.local_days[np.isfinite(each.days)] for each in readings]
    courses = [days[np.diff(days, prepend=np.inf) != 0] for days in courses]
    kept = list(range(len(readings)))

    def keep_the_clearly_least(costs: list[float], factor: float) -> list[int]:
        least = min(costs[index] for index in kept)
        return [index for index in kept if costs[index] <= factor * least]

    # Dates in order: misread ones jump back again and again.
    turns = [float(min((np.diff(days) < 0).sum(), (np.diff(days) > 0).sum())) for days in courses]
    if len(np.unique(courses[0])) >= _FEWEST_DAYS_FOR_AN_ORDER and min(turns) <= 0.2 * len(courses[0]):
        kept = keep_the_clearly_least(turns, 2)
    # No breaks: a log that runs through midnight goes on with the next day, and not a month later.
    kept = [index for index in kept if _is_unbroken_log(readings[index].days)] or kept
    # Even steps: misread firsts of months are twelve days of each January.
    steps = [np.diff(np.unique(days)) for days in courses]
    if len(steps[0]) > 1:
        kept = keep_the_clearly_least([own.max() / own.min() if len(own) else 1 for own in steps], 10)
        # Few years: the days of a month, misread as years, stretch over decades. Only yearly figures really do.
        years = [np.ptp(days) / 365 if not _are_yearly(days) else 0 for days in courses]
        if all(years[index] for index in kept):
            kept = keep_the_clearly_least([max(span, 0.9) for span in years], 4)
    # Nobody who writes dates with points or with a month's name in the middle begins with anything but the day.
    if re.match(r"\d\d?(\.|\W?[a-z]{3})", example, re.I):
        kept = [index for index in kept if readings[index].order == "dmy"] or kept
    return [readings[index] for index in kept]


def _is_unbroken_log(days: Array) -> bool:
    steps = np.diff(np.unique(days[np.isfinite(days)]))
    return len(steps) >= _FEWEST_DAYS_FOR_AN_ORDER and steps.max() < 1 / 4


def _are_yearly(days: Array) -> bool:
    dates = days.astype(int).astype("datetime64[D]")
    is_at_an_end = [(each == each.astype("datetime64[M]")).all() for each in (dates, dates + 1)]
    return any(is_at_an_end) and np.diff(np.unique(days)).min(initial=365) >= 365


def _parts(cell: str) -> tuple[str, float, float]:
    """The day as it is written, the seconds since midnight (NaN for an impossible time), and the zone's offset."""
    match = _STAMP.fullmatch(cell)
    if not match and (ctime := _CTIME.fullmatch(cell)):
        match = _STAMP.fullmatch(ctime.expand(r"\1 \3 \2"))
    if not match:
        return "", np.nan, np.nan
    offset = 0.0 if match["utc"] else np.nan
    if match["sign"]:
        offset = int(f"{match['sign']}1") * (3600 * int(match["hours"]) + 60 * int(match["minutes"] or 0))
    return match["day"], _seconds(match["time"], match["half"]) if match["time"] else 0.0, offset


@lru_cache(maxsize=1 << 17)
def _seconds(time: str, half: str | None) -> float:
    fields = re.findall(r"\d\d", time) if time.isdecimal() else re.split(r"\D", time)
    hours, minutes, whole, fraction = [*fields, "0", "0", "0"][:4]
    hour = int(hours)
    if half:
        hour = hour % 12 + (12 if half.lower() == "p" else 0)
    seconds = 3600 * hour + 60 * int(minutes) + float(f"{whole}.{fraction}")
    is_possible = int(hours) <= 24 and int(minutes) < 60 and int(whole) <= 60 and seconds <= SECONDS_IN_A_DAY
    return seconds if is_possible else np.nan


@lru_cache(maxsize=1 << 16)
def _calendar_day(day: str, order: DateOrder) -> tuple[int, int, int] | None:
    """The year as it is written, the month and the day; None if there is no such day."""
    fields = _fields(day.lower(), order) if day else None
    if fields is None or len(fields[0]) not in (2, 4) or len(fields[2]) > 2:
        return None
    year, month, date = map(int, fields)
    is_real = 1 <= month <= 12 and 1 <= date <= calendar.monthrange(year if year > 99 else 2000 + year, month)[1]
    return (year, month, date) if is_real and (year > 99 or len(fields[0]) == 2) else None


def _fields(day: str, order: DateOrder) -> tuple[str, str, str] | None:
    """Which digits are the year, the month and the day."""
    if day.isdecimal():
        return day[:4], day[4:6], day[6:] or "1"
    if re.fullmatch(r"\d+-?w\d+", day):
        try:
            monday = datetime.date.fromisoformat(day.upper())
        except ValueError:
            return None
        return str(monday.year), str(monday.month), str(monday.day)
    quarter = re.search(r"q(\d)", day)
    numbers = re.findall(r"\d+", re.sub(r"q\d", "", day))
    names = [str(MONTHS[word]) for word in re.findall(r"[a-z]{3,}", re.sub(r"(?<=\d)(st|nd|rd|th)", "", day))]
    if quarter:
        return numbers[0], str(3 * int(quarter[1]) - 2), "1"
    if names:
        if len(numbers) == 1:
            return numbers[0], names[0], "1"
        is_year_first = len(numbers[0]) == 4 or (order == "ymd" and len(numbers[1]) <= 2 and day[0].isdecimal())
        year, date = numbers if is_year_first else numbers[::-1]
        return year, names[0], date
    if len(numbers) == 2:
        year, month = sorted(numbers, key=len, reverse=True)
        return year, month, "1"
    first, second, third = numbers
    if len(first) == 4 or order == "ymd":
        return first, second, third
    return (third, second, first) if order == "dmy" else (third, first, second)


def _midnights(dates: list[tuple[int, int, int] | None], first_year: int | None) -> tuple[Array, int | None]:
    short_years = {date[0] for date in dates if date and date[0] < 100}
    if short_years and first_year is None:
        first_year = _first_year(short_years)
    days = np.full(len(dates), np.nan)
    for index, date in enumerate(dates):
        if date:
            year = date[0] if date[0] > 99 or first_year is None else first_year + (date[0] - first_year) % 100
            with contextlib.suppress(ValueError):
                days[index] = datetime.date(year, *date[1:]).toordinal() - _EPOCH
    return days, first_year


def _first_year(short_years: set[int]) -> int:
    """1950, or earlier if that would tear neighbouring years a century apart."""
    if not (short_years & set(range(40, 50)) and short_years & set(range(50, 60))):
        return 1950
    marks = sorted({-1, *(year for year in short_years if year < 50)})
    widest = int(np.diff(marks).argmax())
    return 1900 + (marks[widest] + marks[widest + 1] + 1) // 2
