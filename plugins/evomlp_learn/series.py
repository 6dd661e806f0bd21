"""A table's column as a series, oldest first, with the times that follow it and its season."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from evomlp import Array, InputError
from evomlp_learn.lagged import carried_forward
from evomlp_learn.timeline import Timeline
from evomlp_tables import ReadOptions
from evomlp_tables.clocks import Clock, calendar_columns, order_of_labels, read_clock
from evomlp_tables.kinds import holds_dates
from evomlp_tables.layout import name_key
from evomlp_tables.notes import on_gap_codes, some
from evomlp_tables.sheet import Sheet, open_sheet
from evomlp_tables.targets import read_quantity, require_values

_TIME_NAME = re.compile(r"(time|t|timestamp|date|day|week|month|year|jahr|period|step)( [(\[].*)?")
_LONGEST_SEASON = 400


@dataclass(frozen=True)
class Series:
    name: str
    values: Array
    """Oldest first, with NaN for a gap."""
    notes: list[str]
    timeline: Timeline | None = None
    """If the values came at even steps."""

    def next_times(self, count: int) -> list[str] | None:
        return self.timeline.next_times(count) if self.timeline else None

    def season(self) -> int:
        """Returns the steps of the calendar's next cycle, or else of one that the changes repeat; 1 for none."""
        season = self.timeline.season() if self.timeline else None
        return season if season and 2 * season <= len(self.values) else _season_of(self.values)


def read_series(
    path: Path, options: ReadOptions, target: str | None, time: str | None, number: Collection[str] = ()
) -> Series:
    """Reads the `target` column in the order of `time`. Either is found from the file if it is None.

    If `number` names the series, none of its numbers is taken for a gap code.
    """
    with open_sheet(path, options, [name for name in (target, time) if name]) as sheet:
        index = sheet.find(target) if target else None
        clock = _find_clock(sheet, time, index)
        if index is None:
            index = _only_other_column(sheet, clock)
        if index in [sheet.find(name) for name in number]:
            column = sheet.numbers(index, None)
        else:
            column = read_quantity(sheet, index, "Correct it, or give --missing TEXT.")
        require_values(sheet, index, column)
        order = _by_time(sheet, clock) if clock else np.arange(len(sheet))
        known = np.flatnonzero(~column.missing[order])
        order, notes = order[known[0] : known[-1] + 1], [*sheet.notes, *on_gap_codes(sheet)]
        if len(known) < len(sheet):
            notes.append(
                f"{len(sheet) - len(known):,} empty cells: they count as gaps, and those at the ends are left out"
            )
        if clock is None:
            notes.append("no column of times, so the first row is assumed to be the oldest; --time overrules that")
            return Series(column.name, column.values[order], notes)
        last = [sheet.texts(each)[order[-1]] for each in clock.indices]
        notes.append(f"ordered by {clock.name}; step 1 follows {' '.join(last)}")
        series = _on_a_timeline(Series(column.name, column.values[order], notes), clock.take(order), last[0])
        # Ranks, or counts of minutes or seconds, would be no use as labels.
        numerals = sheet.numerals(clock.indices[0])
        is_labelled = clock.is_calendar or (numerals.is_mostly_numbers and not numerals.time_form)
        return series if is_labelled else replace(series, timeline=None)


def _find_clock(sheet: Sheet, time: str | None, target: int | None) -> Clock | None:
    rows = np.arange(len(sheet))
    others = [index for index in range(len(sheet.names)) if index != target and len(sheet.names) > 1]
    if time is not None:
        return read_clock(sheet, sheet.find(time), others, rows)
    calendars = calendar_columns(sheet, others)
    if calendars and holds_dates(sheet, calendars[0]):
        counts = [len(set(sheet.texts(index))) for index in calendars]
        if counts.count(max(counts)) > 1:  # A month or a quarter beside the date is only derived from it.
            raise InputError("it has more than one column of dates; say which orders the rows, with --time")
        return read_clock(sheet, calendars[counts.index(max(counts))], others, rows)
    for index in calendars:
        clock = read_clock(sheet, index, others, rows)
        if len(clock.indices) > 1 or len(np.unique(clock.values)) == len(rows):
            return clock
    for index in others:
        numerals = sheet.numerals(index)
        if _TIME_NAME.fullmatch(name_key(sheet.names[index])) and numerals.is_mostly_numbers:
            steps = np.diff(numerals.values())
            if (steps > 0).all() or (steps < 0).all():
                return read_clock(sheet, index, others, rows)
    return next(filter(None, (order_of_labels(sheet, index) for index in others)), None)


def _only_other_column(sheet: Sheet, clock: Clock | None) -> int:
    timing = clock.indices if clock else ()
    others = [index for index in range(len(sheet.names)) if index not in timing and sheet.numerals(index).filled]
    if len(others) != 1:
        raise InputError(f"say which column to forecast, with --target. It has: {some(sheet.names, 30)}")
    return others[0]


def _by_time(sheet: Sheet, clock: Clock) -> Array:
    if clock.is_calendar and _is_in_order_but_for_summer_time(clock.values):
        return np.arange(len(sheet))
    order = clock.order()
    steps = np.diff(clock.values[order])
    if not steps.all():
        first, second = sorted(sheet.lines[order[steps.argmin() :][:2]])
        raise InputError(f"lines {first} and {second} have the same {clock.name!r}; a series has one row for each time")
    return order


def _is_in_order_but_for_summer_time(days: Array) -> bool:
    """When the clocks go back, once a year, an hour comes twice."""
    hours = np.diff(days) * 24
    back = hours[hours <= 0]
    if not 0 < len(back) <= 1 + np.ptp(days) // 365:
        return False
    return bool(np.allclose(back + 1, np.median(hours), atol=1e-6))


def _on_a_timeline(series: Series, clock: Clock, last_cell: str) -> Series:
    """A row that is absent from an even series becomes a gap, or it would shift the season of all the earlier ones."""
    timeline = Timeline.of(clock, last_cell)
    positions = timeline.positions() if timeline else None
    if positions is None:
        steps = np.diff(clock.values)
        longer = int((steps > 1.5 * np.median(steps)).sum()) if len(steps) else 0
        notes = [f"steps that are longer than usual, and still count as one: {longer:,}"] if longer else []
        return replace(series, notes=series.notes + notes, timeline=timeline)
    values = np.full(positions[-1] + 1, np.nan)
    values[positions] = series.values
    absent = len(values) - len(positions)
    notes = [f"times that have no row, and count as gaps: {absent:,}"] if absent else []
    return Series(series.name, values, series.notes + notes, timeline)


def _season_of(values: Array) -> int:
    """The shortest lag at which the changes clearly repeat themselves."""
    changes = np.diff(carried_forward(values[np.argmax(np.isfinite(values)) :]))[-10 * _LONGEST_SEASON :]
    lags = np.arange(1, min(_LONGEST_SEASON, len(changes) // 3) + 2)
    if len(lags) < 3 or not np.ptp(changes) > 1e-9 * np.abs(changes).max():
        return 1
    changes = changes - changes.mean()
    likeness = np.array([changes[lag:] @ changes[:-lag] for lag in lags]) / (changes @ changes)
    # Smooth changes resemble their neighbours too, so a season's peak must come after a trough.
    has_risen = likeness[1:-1] - np.minimum.accumulate(likeness[:-2]) > 0.3
    peaks = np.where(has_risen & (likeness[1:-1] >= likeness[2:]), likeness[1:-1], 0)
    if peaks.max() <= max(0.3, 3 / np.sqrt(len(changes))):
        return 1

    def mismatch(lag: int) -> float:
        shifts = range(lag, min(5 * lag, 2 * len(levels) // 3) + 1, lag)
        return float(np.mean([np.var(levels[shift:] - levels[:-shift]) for shift in shifts]))

    # A smooth season has a broad peak, and only several seasons on end tell its exact length.
    peak, levels = int(lags[1 + peaks.argmax()]), changes.cumsum()
    return min(range(peak - peak // 8, peak + peak // 8 + 1), key=mismatch)
