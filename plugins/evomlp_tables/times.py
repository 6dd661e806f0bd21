"""Reads times of day and durations as counts of their last whole unit.

So 1:30 is 90, and 1:30:00 is 5400.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from evomlp import Array

_TIME = re.compile(
    r"(?:(?P<days>\d{1,5}) days?,? )?"
    r"(?P<first>\d{1,5}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?"
    r"(?:[.,](?P<fraction>\d{1,9}))?(?: ?(?P<half>[ap])\.?m\.?)?",
    re.I,
)
_TIME_WITH_POINTS = re.compile(r"([01]?\d|2[0-4])\.([0-5]\d)\.([0-5]\d)")
SECONDS_IN_A_COUNT = {"h:mm": 60, "h:mm:ss": 1}
"""For each form of times, the length of its last unit."""


@dataclass(frozen=True)
class Times:
    """A column of times."""

    form: str
    """The form that most of its cells have, "h:mm" or "h:mm:ss"."""
    counts: Array
    """The count for each cell, with NaN for one that is no time of that form."""
    other_cells: dict[int, str]
    """Those other cells by their row, the empty ones included."""


def looks_like_time(cell: str) -> bool:
    """Returns whether a cell could be a time of day or a duration."""
    return bool(_TIME.fullmatch(cell) or _TIME_WITH_POINTS.fullmatch(cell))


def in_24_hours(hour: int, half: str) -> int:
    """Returns the hour of the day for an hour of the half "a" (a.m.) or "p" (p.m.)."""
    if half.lower() == "p":
        return hour % 12 + 12
    return hour % 12


def read_times(text: str) -> Times | None:
    """Reads a column that has a cell on each line, or returns None if it is not one of times.

    Only times of the commonest form count, since 59:30 beside 1:02:03 may be minutes or hours.
    """
    if ":" not in text and not re.search(r"\d\.\d\d\.\d", text[:10_000]):
        return None
    cells = text.split("\n")
    sample = [cell for cell in cells[:: 1 + len(cells) // 1000] if re.search(r"\d", cell)]
    has_points = _are_times_with_points(sample)
    if has_points:
        sample = [cell.replace(".", ":") for cell in sample]
    form = _commonest_form(sample)
    if form is None:
        return None
    if has_points:
        cells = text.replace(".", ":").split("\n")
    count_of = {cell: _count(cell, form) for cell in set(cells)}
    counts = np.array([count_of[cell] for cell in cells], np.float64)
    other_rows = np.flatnonzero(np.isnan(counts)).tolist()
    return Times(form, counts, {row: cells[row] for row in other_rows})


def _are_times_with_points(sample: list[str]) -> bool:
    minutes = [int(match[2]) for match in map(_TIME_WITH_POINTS.fullmatch, sample) if match]
    # 18.10.05 could be a date too, so many of the cells must have minutes that are no month.
    not_months = sum(not 1 <= minute <= 12 for minute in minutes)
    return len(minutes) >= 0.95 * len(sample) and 4 * not_months > len(sample)


def _commonest_form(sample: list[str]) -> str | None:
    """Returns the commonest form of the times in a sample, or None if it is not mostly times."""
    forms = Counter[str]()
    ratios = 0
    for cell in sample:
        match = _TIME.fullmatch(cell)
        if match:
            forms[_form_of(match)] += 1
        elif re.fullmatch(r"\d+:\d+", cell):  # Such as the titre 1:80.
            ratios += 1
    if 2 * forms.total() <= len(sample) or ratios > max(1, 0.05 * len(sample)):
        return None
    return forms.most_common(1)[0][0]


def _form_of(match: re.Match[str]) -> str:
    return "h:mm:ss" if match["third"] else "h:mm"


def _count(cell: str, form: str) -> float:
    """Returns a time as a count of its last unit, or NaN if the cell is no time of this form."""
    match = _TIME.fullmatch(cell)
    if not match or _form_of(match) != form:
        return np.nan
    first = int(match["first"]) + 24 * int(match["days"] or 0)
    if match["half"]:
        first = in_24_hours(first, match["half"])
    count = 60 * first + int(match["second"])
    if match["third"]:
        count = 60 * count + int(match["third"])
    fraction = match["fraction"]
    if not fraction:
        return count
    if not fraction.isascii():  # The decimals of any number must be ASCII digits.
        return np.nan
    # One division of whole numbers rounds only once.
    scale = 10 ** len(fraction)
    return (count * scale + int(fraction)) / scale
