"""Reads a table's column as a series, oldest first, with the timeline that it lies on."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from evomlp import Array, Column, InputError
from evomlp_learn.seasons import season_of
from evomlp_learn.timeline import Timeline, timeline_of
from evomlp_tables import ReadOptions
from evomlp_tables.clocks import Clock, calendar_columns, order_of_labels, read_clock
from evomlp_tables.kinds import holds_dates
from evomlp_tables.layout import name_key
from evomlp_tables.notes import on_gap_codes
from evomlp_tables.sheet import Sheet, open_sheet
from evomlp_tables.targets import read_quantity, require_values
from evomlp_tables.wording import list_briefly

_TIME_NAME = re.compile(r"(time|t|timestamp|date|day|week|month|year|jahr|period|step)( [(\[].*)?")


@dataclass(frozen=True)
class Series:
    """One column of numbers in time order.

    Attributes:
        name: The column's name.
        values: The values, oldest first, with NaN for a gap.
        notes: Sentences for the user on how the file was read.
        timeline: The values' times, if the file has times that can label a forecast.
    """

    name: str
    values: Array
    notes: list[str]
    timeline: Timeline | None = None

    def next_times(self, count: int) -> list[str] | None:
        """Returns the `count` times after the last as text, or None if they are not known."""
        return self.timeline.next_times(count) if self.timeline else None

    def season(self) -> int:
        """Returns the steps in a season, or 1 for none.

        That is the calendar's cycle if it occurs twice, or else one that the values repeat.
        """
        season = self.timeline.season() if self.timeline else None
        if season and 2 * season <= len(self.values):
            return season
        return season_of(self.values)


def read_series(
    path: Path,
    options: ReadOptions,
    target: str | None,
    time: str | None,
    number: Collection[str] = (),
) -> Series:
    """Reads one column of a file in time order.

    Args:
        path: A table with one row for each time.
        options: What the user says about the file's format.
        target: The column to read. None takes the only one that is not a time.
        time: The column that orders the rows. None looks for one, and else keeps the file's order.
        number: If this names the series, none of its numbers is taken for a gap code.

    Returns:
        The series from its first value to its last.

    Raises:
        InputError: If the file cannot be read, the columns are ambiguous, or a time is repeated.
    """
    with open_sheet(path, options, [name for name in (target, time) if name]) as sheet:
        index = sheet.find(target) if target else None
        clock = _find_clock(sheet, time, index)
        if index is None:
            index = _only_other_column(sheet, clock)
        column = _read_values(sheet, index, number)
        rows = _rows_by_time(sheet, clock) if clock else np.arange(len(sheet))
        known = np.flatnonzero(~column.missing[rows])
        rows = rows[known[0] : known[-1] + 1]

        notes = [*sheet.notes, *on_gap_codes(sheet)]
        if len(known) < len(sheet):
            notes.append(
                f"{len(sheet) - len(known):,} empty cells: they count as gaps, "
                "and those at the ends are left out"
            )
        if clock is None:
            notes.append(
                "no column of times, so the first row is assumed to be the oldest; "
                "--time overrules that"
            )
            return Series(column.name, column.values[rows], notes)

        last_cells = [sheet.texts(time_index)[rows[-1]] for time_index in clock.indices]
        notes.append(f"ordered by {clock.name}; step 1 follows {' '.join(last_cells)}")
        series = Series(column.name, column.values[rows], notes)
        series = _on_a_timeline(series, clock.take(rows), last_cells[0])
        return series if _can_label_steps(sheet, clock) else replace(series, timeline=None)


def _read_values(sheet: Sheet, index: int, number: Collection[str]) -> Column:
    if index in [sheet.find(name) for name in number]:
        column = sheet.numbers(index, None)
    else:
        column = read_quantity(sheet, index, "Correct it, or give --missing TEXT.")
    require_values(sheet, index, column)
    return column


def _can_label_steps(sheet: Sheet, clock: Clock) -> bool:
    """Tells whether the clock holds dates or plain numbers, and not ranks or counts of seconds."""
    numerals = sheet.numerals(clock.indices[0])
    return clock.is_calendar or (numerals.is_mostly_numbers and not numerals.time_form)


def _find_clock(sheet: Sheet, time: str | None, target: int | None) -> Clock | None:
    """Returns the times that order the rows, or None if no column does."""
    candidates = []
    if len(sheet.names) > 1:
        candidates = [index for index in range(len(sheet.names)) if index != target]
    if time is not None:
        return read_clock(sheet, sheet.find(time), candidates, np.arange(len(sheet)))
    return (
        _calendar_clock(sheet, candidates)
        or _counter_clock(sheet, candidates)
        or _label_clock(sheet, candidates)
    )


def _calendar_clock(sheet: Sheet, candidates: list[int]) -> Clock | None:
    """Looks for a column of dates, or for columns such as a year and a month."""
    rows = np.arange(len(sheet))
    calendars = calendar_columns(sheet, candidates)
    if calendars and holds_dates(sheet, calendars[0]):
        # A month or a quarter beside the date has fewer distinct values, and is passed over.
        distinct = [len(set(sheet.texts(index))) for index in calendars]
        if distinct.count(max(distinct)) > 1:
            raise InputError(
                "it has more than one column of dates; say which orders the rows, with --time"
            )
        return read_clock(sheet, calendars[distinct.index(max(distinct))], candidates, rows)
    for index in calendars:
        clock = read_clock(sheet, index, candidates, rows)
        if len(clock.indices) > 1 or len(np.unique(clock.values)) == len(rows):
            return clock
    return None


def _counter_clock(sheet: Sheet, candidates: list[int]) -> Clock | None:
    """Looks for numbers under a name such as "step" that only rise or only fall."""
    for index in candidates:
        numerals = sheet.numerals(index)
        if _TIME_NAME.fullmatch(name_key(sheet.names[index])) and numerals.is_mostly_numbers:
            steps = np.diff(numerals.values())
            if (steps > 0).all() or (steps < 0).all():
                return read_clock(sheet, index, candidates, np.arange(len(sheet)))
    return None


def _label_clock(sheet: Sheet, candidates: list[int]) -> Clock | None:
    """Looks for labels such as "FY 2023/24" that only rise or only fall."""
    for index in candidates:
        clock = order_of_labels(sheet, index)
        if clock:
            return clock
    return None


def _only_other_column(sheet: Sheet, clock: Clock | None) -> int:
    """Returns the index of the one column that is neither a time nor empty."""
    time_indices = clock.indices if clock else ()
    others = [
        index
        for index in range(len(sheet.names))
        if index not in time_indices and sheet.numerals(index).filled
    ]
    if len(others) != 1:
        raise InputError(
            f"say which column to forecast, with --target. It has: {list_briefly(sheet.names, 30)}"
        )
    return others[0]


def _rows_by_time(sheet: Sheet, clock: Clock) -> Array:
    """Returns the rows from the oldest on, and refuses two that have the same time."""
    if clock.is_calendar and _is_in_order_but_for_summer_time(clock.values):
        return np.arange(len(sheet))
    rows = clock.order()
    steps = np.diff(clock.values[rows])
    if not steps.all():
        repeat = steps.argmin()
        first, second = sorted(sheet.lines[rows[repeat : repeat + 2]])
        raise InputError(
            f"lines {first} and {second} have the same {clock.name!r}; "
            "a series has one row for each time"
        )
    return rows


def _is_in_order_but_for_summer_time(days: Array) -> bool:
    """Tells whether the times rise, except for one hour a year that comes twice."""
    steps_in_hours = np.diff(days) * 24
    steps_back = steps_in_hours[steps_in_hours <= 0]
    if not 0 < len(steps_back) <= 1 + np.ptp(days) // 365:
        return False
    return bool(np.allclose(steps_back + 1, np.median(steps_in_hours), atol=1e-6))


def _on_a_timeline(series: Series, clock: Clock, last_cell: str) -> Series:
    """Gives the series its timeline, and a gap for each row that is absent from even times.

    Without that gap, an absent row would shift the season of all the earlier ones.
    """
    timeline = timeline_of(clock, last_cell)
    positions = timeline.positions() if timeline else None
    notes = list(series.notes)
    if positions is None:
        long_steps = _count_long_steps(clock)
        if long_steps:
            notes.append(
                f"steps that are longer than usual, and still count as one: {long_steps:,}"
            )
        return replace(series, notes=notes, timeline=timeline)

    values = np.full(positions[-1] + 1, np.nan)
    values[positions] = series.values
    absent = len(values) - len(positions)
    if absent:
        notes.append(f"times that have no row, and count as gaps: {absent:,}")
    return Series(series.name, values, notes, timeline)


def _count_long_steps(clock: Clock) -> int:
    steps = np.diff(clock.values)
    if len(steps) == 0:
        return 0
    return int((steps > 1.5 * np.median(steps)).sum())
