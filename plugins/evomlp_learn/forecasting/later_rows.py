"""Places the rows of another file after a series' last value: newer data, or future values."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evomlp import Array, Column, ColumnKind, InputError, Options
from evomlp_learn.forecasting.timeline import Timeline, is_in_order_but_for_summer_time
from evomlp_tables import ReadOptions, TableSchema
from evomlp_tables.clocks import ClockForm, read_clock_again
from evomlp_tables.new_rows import find_columns, read_as_trained
from evomlp_tables.opening import open_sheet
from evomlp_tables.sheet import Sheet

_VALUES_IN_A_DIGEST = 12
_MOST_STEPS = 1_000_000
_LEEWAY = 0.1
"""In steps. A day is an hour longer or shorter when the clocks change."""


class SeriesForm(Options):
    """How a series' file was read, so that later files are read alike."""

    target: str
    others: dict[str, ColumnKind]
    clock: ClockForm | None
    reading: TableSchema


@dataclass(frozen=True)
class Ending:
    """Where a series ends.

    Attributes:
        timeline: Its last times, if it has any that can be continued.
        is_even: Whether its times lie on even steps. Otherwise each row is one step.
        digest: Of its last values, by which a file without times shows where its new ones begin.
    """

    timeline: Timeline | None
    is_even: bool
    digest: str

    @classmethod
    def of(cls, values: Array, timeline: Timeline | None) -> Self:
        """Returns the ending of a series."""
        digest = _digest(values[-_VALUES_IN_A_DIGEST:])
        if timeline is None:
            return cls(None, False, digest)
        return cls(timeline.last_stretch(), timeline.positions() is not None, digest)


@dataclass(frozen=True)
class LaterRows:
    """What a file says of the steps after an ending.

    Attributes:
        values: Those of the series up to its last known one, with NaN for gaps.
        others: The other columns from the same step on. They may go on for longer.
        ending: Where the series ends with these values.
        notes: Sentences for the user on how the rows were placed.
    """

    values: Array
    others: list[Column]
    ending: Ending
    notes: list[str]


def read_later_rows(sheet: Sheet, form: SeriesForm, ending: Ending, has_values: bool) -> LaterRows:
    """Reads the rows that follow an ending. Earlier ones are passed over.

    Args:
        sheet: The file.
        form: How the series was read.
        ending: Where it ends.
        has_values: Whether the file has values of the series. Otherwise it has only future values
            of the other columns, and needs no times.
    """
    kinds = dict(form.others)
    if has_values:
        kinds[form.target] = "number"
    indices = find_columns(sheet, kinds, () if has_values else [form.target], form.reading)
    columns = [
        read_as_trained(sheet, index, name, kind, form.reading)
        for index, (name, kind) in zip(indices, kinds.items(), strict=True)
    ]
    columns = [
        column
        if column.kind == "category"
        else form.reading.of(column.name).without_gap_codes(column)
        for column in columns
    ]
    values = columns.pop().values if has_values else np.full(len(sheet), np.nan)

    clock, timeline = form.clock, ending.timeline
    notes, ticks = [*sheet.notes], None
    if clock and timeline and (has_values or clock.is_in(sheet)):
        ticks = timeline.ticks_of(read_clock_again(sheet, clock, form.reading))
        steps = _steps_by_time(sheet, ticks, timeline, ending.is_even)
    else:
        first = _first_new_row(values, ending.digest) if has_values else 0
        steps = np.arange(len(sheet)) - first
        if has_values and not first:
            notes.append("it has no times, so its first row is taken to follow the model's last")
    if steps.max() < (-1 if has_values else 0):
        raise InputError("its times end before the series that the model knows does")

    known = np.flatnonzero(np.isfinite(values) & (steps >= 0))
    length = steps[known].max(initial=-1) + 1
    if length > len(known):
        notes.append(f"newer times that have no value, and count as gaps: {length - len(known):,}")
    if timeline and ticks is not None:
        timeline = timeline.followed_by(np.sort(ticks[(steps >= 0) & (steps < length)]))
    return LaterRows(
        values=at_steps(Column("", values), steps).values[:length],
        others=[at_steps(column, steps) for column in columns],
        ending=replace(ending, timeline=timeline),
        notes=notes,
    )


def future_of(
    path: Path | None, options: ReadOptions, form: SeriesForm, ending: Ending
) -> list[Column]:
    """Returns the other columns after an ending, from a file of future values, or none."""
    if path is None:
        return []
    if not form.others:
        raise InputError("--future is for a forecast with other columns, which --with names")
    # It is seldom a workbook with the same sheets as the series' file.
    options = options.model_copy(update={"sheet": None})
    with open_sheet(path, options, form.others, form.reading) as sheet:
        return read_later_rows(sheet, form, ending, has_values=False).others


def _steps_by_time(sheet: Sheet, ticks: Array, timeline: Timeline, is_even: bool) -> Array:
    """Returns each row's step, where 0 is the first after the timeline's last time."""
    exact = (ticks - timeline.ticks[-1]) / timeline.step - 1
    if is_in_order_but_for_summer_time(timeline.as_days(ticks)):
        order, is_even = np.arange(len(ticks)), False
    else:
        order = np.argsort(ticks, kind="stable")
        for repeat in np.flatnonzero(np.diff(ticks[order]) == 0):
            first, second = sheet.lines[order[repeat : repeat + 2]]
            raise InputError(f"lines {first} and {second} are at the same step of the series")
    if not is_even:
        return np.argsort(order) - np.count_nonzero(exact < -1 + _LEEWAY) - int(exact.max() < -1)
    for row in np.flatnonzero(np.abs(exact - np.rint(exact)) > _LEEWAY):
        raise InputError(f"line {sheet.lines[row]} lies between two steps of the series")
    if exact.max() > _MOST_STEPS:
        raise InputError(f"it ends over {_MOST_STEPS:,} steps after the series; is a time wrong?")
    return np.rint(exact).astype(np.intp)


def _first_new_row(values: Array, digest: str) -> int:
    """Returns the row after those in which the series ended, or 0 if they do not occur."""
    if len(values) >= _VALUES_IN_A_DIGEST:
        for row, window in enumerate(sliding_window_view(values, _VALUES_IN_A_DIGEST)):
            if _digest(window) == digest:
                return row + _VALUES_IN_A_DIGEST
    return 0


def _digest(values: Array) -> str:
    return hashlib.sha256(np.nan_to_num(values, nan=np.inf).astype("<f4").tobytes()).hexdigest()


def at_steps(column: Column, steps: Array) -> Column:
    """Returns a column with each row at its step from 0 on, and empty cells at the other steps."""
    empty = -1 if column.kind == "category" else np.nan
    values = np.full(max(0, steps.max() + 1), empty, column.values.dtype)
    values[steps[steps >= 0]] = column.values[steps >= 0]
    return replace(column, values=values)


def with_future(
    others: Sequence[Column], known: int, future: Sequence[Column], horizon: int | None, usual: int
) -> tuple[list[Column], int]:
    """Returns the other columns up to the end of the horizon, and that horizon.

    An empty number in the past is filled from its neighbours.

    Args:
        others: The columns. After the steps of the series, they may have future values.
        known: How many steps the series has.
        future: Their future values from another file, which replace those; or none.
        horizon: How many steps the user wants. By default as many as have future values.
        usual: The default without other columns.

    Raises:
        InputError: If a future value is lacking.
    """
    if not others:
        return [], usual if horizon is None else horizon
    if future:
        others = [
            _joined(past.take(slice(known)), later)
            for past, later in zip(others, future, strict=True)
        ]
    is_empty = np.array([column.missing[known:] for column in others])
    given = np.flatnonzero(~is_empty.all(axis=0)).max(initial=-1) + 1
    horizon = max(1, int(given)) if horizon is None else horizon
    if given < horizon:
        names = ", ".join(column.name for column in others)
        raise InputError(
            f"the forecast needs the future values of {names} for {horizon:,} steps, and has them "
            f"for {given:,}. Give them with --future FILE, or in rows below the series' last value."
        )
    for column, own in zip(others, is_empty[:, :horizon], strict=True):
        # Where a category is often empty, as one of holidays is, that is one of its values.
        if own.any() and not (column.kind == "category" and column.missing[:known].any()):
            raise InputError(f"{column.name!r} has no value for step {own.argmax() + 1} ahead")
    return [filled(column.take(slice(known + horizon))) for column in others], horizon


def _joined(first: Column, second: Column) -> Column:
    codes = second.values
    if first.kind == "category":
        codes = np.where(second.missing, -1, codes + len(first.levels))
    return replace(
        first, values=np.append(first.values, codes), levels=first.levels + second.levels
    )


def filled(column: Column) -> Column:
    """Returns a column whose empty numbers lie on a line between their neighbours."""
    if column.kind == "category" or column.missing.all():
        return column
    times = np.arange(len(column.values))
    return replace(
        column, values=np.interp(times, times[~column.missing], column.values[~column.missing])
    )
