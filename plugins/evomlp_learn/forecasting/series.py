"""Reads a table's column as a series, oldest first, with the timeline that it lies on."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evomlp import Array, Column, InputError
from evomlp_learn.forecasting.later_rows import CLOCKS_CHANGE, Ending, SeriesForm, at_steps
from evomlp_learn.forecasting.seasons import likeliest_season, season_of
from evomlp_learn.forecasting.timeline import Timeline, is_in_order_but_for_summer_time, timeline_of
from evomlp_tables import ReadOptions
from evomlp_tables.clocks import Clock, ClockForm, calendar_columns, order_of_labels, read_clock
from evomlp_tables.kinds import ReadColumn, holds_dates, read_column, without_gap_codes
from evomlp_tables.layout import name_key
from evomlp_tables.notes import on_gap_codes
from evomlp_tables.opening import open_sheet
from evomlp_tables.sheet import Sheet
from evomlp_tables.targets import read_quantity, require_values, schema_of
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
        others: Other columns at the same times. They go on for as long as the file has their
            future values.
        form: How the file was read.
    """

    name: str
    values: Array
    notes: list[str]
    timeline: Timeline | None = None
    others: Sequence[Column] = ()
    form: SeriesForm | None = None

    @property
    def ending(self) -> Ending:
        """Where it ends."""
        return Ending.of(self.values, self.timeline)

    def next_times(self, count: int) -> list[str] | None:
        """Returns the `count` times after the last as text, or None if they are not known."""
        return self.timeline.next_times(count) if self.timeline else None

    def season(self) -> int:
        """Returns the steps in a season, or 1 for none.

        That is the calendar's cycle if it occurs twice, unless a week of such days or a lag at
        which the values repeat forecasts clearly better.
        """
        cycle = self.timeline.season() if self.timeline else None
        if not (self.timeline and cycle and 2 * cycle <= len(self.values)):
            return season_of(self.values)
        rivals = [season_of(self.values), self.timeline.steps_in_a_week() or 1]
        return likeliest_season(self.values, cycle, rivals)


def read_series(
    path: Path,
    options: ReadOptions,
    target: str | None,
    time: str | None,
    number: Collection[str] = (),
    others: Sequence[str] = (),
) -> Series:
    """Reads one column of a file in time order.

    Args:
        path: A table with one row for each time.
        options: What the user says about the file's format.
        target: The column to read. None takes the only one that is not a time.
        time: The column that orders the rows. None looks for one, and else keeps the file's order.
        number: If this names the series, none of its numbers is taken for a gap code.
        others: The names of further columns to read.

    Returns:
        The series from its first value to its last.

    Raises:
        InputError: If the file cannot be read, the columns are ambiguous, or a time is repeated.
    """
    expected = [name for name in (target, time, *others) if name]
    with open_sheet(path, options, expected) as sheet:
        index = sheet.find(target) if target else None
        clock = _find_clock(sheet, time, index)
        other_indices = list(dict.fromkeys(map(sheet.find, others)))
        if index is None:
            index = _only_other_column(sheet, clock, other_indices)
        if index in other_indices:
            raise InputError(f"{sheet.names[index]!r} is the series itself; --with names others")
        as_written = [sheet.find(name) for name in number]
        target_column = _read_values(sheet, index, index in as_written)
        read_others = [_read_other(sheet, each, each in as_written) for each in other_indices]

        rows = _rows_by_time(sheet, clock) if clock else np.arange(len(sheet))
        known = np.flatnonzero(~target_column.column.missing[rows])
        rows, later_rows = rows[known[0] : known[-1] + 1], rows[known[-1] + 1 :]
        notes = [*sheet.notes, *on_gap_codes(sheet)]
        empty = len(sheet) - len(known) - (len(later_rows) if others else 0)
        if empty:
            notes.append(
                f"{empty:,} empty cells: they count as gaps, and those at the ends are left out"
            )
        timeline, steps = _place_in_time(sheet, clock, rows, notes)
        later_steps = _steps_of_later_rows(clock, timeline, later_rows)
        all_steps = np.append(steps, steps[-1] + later_steps)
        form = _form_of(sheet, target_column, read_others, clock, rows)
        return Series(
            name=target_column.column.name,
            values=at_steps(target_column.column.take(rows), steps).values,
            notes=notes,
            timeline=timeline,
            others=[
                at_steps(form.cleaned(read.column).take(np.append(rows, later_rows)), all_steps)
                for read in read_others
            ],
            form=form,
        )


def _read_values(sheet: Sheet, index: int, is_as_written: bool) -> ReadColumn:
    if is_as_written:
        column = sheet.numbers(index, None)
    else:
        column = read_quantity(sheet, index, "Correct it, or give --missing TEXT.")
    require_values(sheet, index, column)
    return ReadColumn(column, schema_of(sheet, index, column, is_as_written))


def _read_other(sheet: Sheet, index: int, is_as_written: bool) -> ReadColumn:
    read = read_column(sheet, index, "number" if is_as_written else None)
    if read.column.missing.all():
        raise InputError(f"{read.column.name!r} has no values")
    return without_gap_codes(sheet, index, read)


def _form_of(
    sheet: Sheet, target: ReadColumn, others: list[ReadColumn], clock: Clock | None, rows: Array
) -> SeriesForm:
    schemas = {read.column.name: read.schema for read in (target, *others)}
    clock_form = ClockForm.of(sheet, clock) if clock else None
    if clock and clock_form and clock_form.begins_with == "date":
        schemas[clock_form.columns[0]] = read_column(sheet, clock.indices[0]).schema
    return SeriesForm(
        target=target.column.name,
        others={read.column.name: read.column.kind for read in others},
        may_be_empty=tuple(
            read.column.name
            for read in others
            if read.column.kind == "category" and read.column.missing[rows].any()
        ),
        clock=clock_form,
        reading=sheet.schema(schemas),
    )


def _place_in_time(
    sheet: Sheet, clock: Clock | None, rows: Array, notes: list[str]
) -> tuple[Timeline | None, Array]:
    """Returns the timeline of these rows and each one's step, and adds to the notes.

    A row that is absent from even times leaves a gap, lest it shift the season of earlier ones.
    """
    steps = np.arange(len(rows))
    if clock is None:
        notes.append(
            "no column of times, so the first row is assumed to be the oldest; "
            "--time overrules that"
        )
        return None, steps

    last_cells = [sheet.texts(time_index)[rows[-1]] for time_index in clock.indices]
    notes.append(f"ordered by {clock.name}; step 1 follows {' '.join(last_cells)}")
    timeline = timeline_of(clock.take(rows), last_cells[0])
    if clock.is_calendar and is_in_order_but_for_summer_time(clock.values):
        notes.append(CLOCKS_CHANGE)
    positions = timeline.positions() if timeline else None
    if positions is None:
        long_steps = _count_long_steps(clock.take(rows))
        if long_steps:
            notes.append(
                f"steps that are longer than usual, and still count as one: {long_steps:,}"
            )
    else:
        steps = positions
        absent = steps[-1] + 1 - len(steps)
        if absent:
            notes.append(f"times that have no row, and count as gaps: {absent:,}")
    return timeline if _can_label_steps(sheet, clock) else None, steps


def _steps_of_later_rows(clock: Clock | None, timeline: Timeline | None, rows: Array) -> Array:
    """Returns how many steps each of the rows after the series' last value comes after that."""
    ranks = 1 + np.arange(len(rows))
    if clock is None or timeline is None or timeline.positions() is None:
        return ranks
    steps = (timeline.ticks_of(clock.take(rows)) - timeline.ticks[-1]) / timeline.step
    # A time that is far off leaves a gap all the same, and takes no room.
    return np.rint(steps).clip(ranks, ranks + 1).astype(np.intp)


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


def _only_other_column(sheet: Sheet, clock: Clock | None, taken: list[int]) -> int:
    """Returns the index of the one column that is neither a time, taken nor empty."""
    time_indices = (*taken, *clock.indices) if clock else taken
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
    if clock.is_calendar and is_in_order_but_for_summer_time(clock.values):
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


def _count_long_steps(clock: Clock) -> int:
    steps = np.diff(clock.values)
    if len(steps) == 0:
        return 0
    return int((steps > 1.5 * np.median(steps)).sum())
