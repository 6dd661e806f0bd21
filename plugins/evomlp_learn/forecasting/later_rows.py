"""Places the rows of another file after a series' last value: newer data, or future values."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from evomlp import Array, Column, ColumnKind, InputError, Options
from evomlp_learn.forecasting.timeline import Timeline, is_in_order_but_for_summer_time
from evomlp_report.document import counted
from evomlp_tables import ReadOptions, TableSchema
from evomlp_tables.clocks import Clock, ClockForm, read_clock_again
from evomlp_tables.kinds import holds_dates
from evomlp_tables.new_rows import find_columns, read_as_trained
from evomlp_tables.opening import open_sheet
from evomlp_tables.sheet import Sheet

CLOCKS_CHANGE = (
    "an hour comes twice, so each row is one step, and the forecast's times do not follow the "
    "change of the clocks; write the times with their zone to avoid that"
)
_VALUES_IN_A_DIGEST = 12
_LEAST_DISTINCT_VALUES = 4
_MOST_STEPS = 1_000_000
_LEEWAY = 0.1
"""In steps. A day is an hour longer or shorter when the clocks change."""


class SeriesForm(Options):
    """How a series' file was read, so that later files are read alike."""

    target: str
    others: dict[str, ColumnKind]
    may_be_empty: tuple[str, ...]
    """The categories among them of which an empty cell is a value, as in a column of holidays."""
    clock: ClockForm | None
    reading: TableSchema

    def cleaned(self, column: Column) -> Column:
        """Returns one of its columns, in which then only an unknown value is missing."""
        if column.kind != "category":
            return self.reading.of(column.name).without_gap_codes(column)
        if column.name not in self.may_be_empty:
            return column
        codes = np.where(column.missing, len(column.levels), column.values)
        return replace(column, values=codes, levels=(*column.levels, ""))


class Marks(Options):
    """What a series is known by, where even times do not place a later file's rows."""

    length: int = Field(ge=1)
    first_values: str
    """A digest of them. A file without times that begins with them holds the series whole."""
    last_values: str
    """Likewise. In a file without times, the rows after them are new."""
    longest_step: float | None
    """In ticks, if the times are uneven. Each row is then one step."""


@dataclass(frozen=True)
class Ending:
    """Where a series ends.

    Attributes:
        timeline: Its last times, if it has any that can be continued.
        marks: What else tells where the rows of a later file belong.
    """

    timeline: Timeline | None
    marks: Marks

    @classmethod
    def of(cls, values: Array, timeline: Timeline | None) -> Self:
        """Returns the ending of a series."""
        longest_step = None
        if timeline and timeline.positions() is None:
            longest_step = float(np.diff(timeline.ticks).max())
        marks = Marks(
            length=len(values),
            first_values=_mark(values[:_VALUES_IN_A_DIGEST]),
            last_values=_mark(values[-_VALUES_IN_A_DIGEST:]),
            longest_step=longest_step,
        )
        return cls(timeline.last_stretch() if timeline else None, marks)

    def after(self, steps: int) -> str:
        """Returns the time so many steps after the end as " (time)", or "" if it is not known."""
        if self.timeline is None or (steps and self.marks.longest_step):
            return ""
        return f" ({self.timeline.time_after(steps)})"


@dataclass(frozen=True)
class LaterRows:
    """What a file says of the steps after an ending.

    Attributes:
        values: Those of the series up to its last known one, with NaN for gaps.
        others: The other columns from the same step on. They may go on for longer.
        ending: Where the series ends with these values.
        notes: Sentences for the user on how the rows were placed.
        remarks: Those of them that are warnings.
    """

    values: Array
    others: list[Column]
    ending: Ending
    notes: list[str]
    remarks: list[str]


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
        form.cleaned(read_as_trained(sheet, index, name, kind, form.reading))
        for index, (name, kind) in zip(indices, kinds.items(), strict=True)
    ]
    values = columns.pop().values if has_values else np.full(len(sheet), np.nan)

    remarks: list[str] = []
    clock, timeline = _clock_of(sheet, form, is_needed=has_values), ending.timeline
    if clock and timeline:
        steps = _steps_by_time(sheet, timeline.ticks_of(clock), ending, remarks)
    else:
        order = clock.order() if clock else np.arange(len(sheet))
        first = _first_new_row(values[order], ending.marks, remarks) if has_values else 0
        steps = np.argsort(order) - first
    if steps.max() < (-1 if has_values else 0):
        raise InputError(
            f"it ends before the series that the model knows does{ending.after(0)}. "
            "If its dates were misread, write them as 2024-01-31."
        )

    known = np.flatnonzero(np.isfinite(values) & (steps >= 0))
    length = steps[known].max(initial=-1) + 1
    if length > len(known):
        remarks.append(
            f"newer times that have no value, and count as gaps: {length - len(known):,}"
        )
    if clock and timeline:
        newer = clock.take(np.flatnonzero((steps >= 0) & (steps < length)))
        ending = replace(ending, timeline=timeline.followed_by(newer))
    if has_values:
        placed = (
            f"{counted(len(known), 'newer value')}, up to the one before step 1{ending.after(1)}; "
            "older rows are passed over, even if they were corrected"
        )
    else:
        placed = f"the future values are placed by {clock.name if clock else 'their order alone'}"
    return LaterRows(
        values=at_steps(Column("", values), steps).values[:length],
        others=[at_steps(column, steps) for column in columns],
        ending=ending,
        notes=[*(sheet.notes if has_values else ()), placed, *remarks],
        remarks=remarks,
    )


def read_future(
    path: Path | None, options: ReadOptions, form: SeriesForm, ending: Ending
) -> LaterRows | None:
    """Reads a file of the other columns' values after an ending, if the user has named one."""
    if path is None:
        return None
    if not form.others:
        raise InputError("--future is for a forecast with other columns, which --with names")
    # It is seldom a workbook with the same sheets as the series' file.
    options = options.model_copy(update={"sheet": None})
    with open_sheet(path, options, form.others, form.reading) as sheet:
        return read_later_rows(sheet, form, ending, has_values=False)


def _clock_of(sheet: Sheet, form: SeriesForm, is_needed: bool) -> Clock | None:
    """Returns the rows' times. A file's only column of dates may have another name than before."""
    if form.clock is None:
        return None
    if form.clock.is_in(sheet):
        return read_clock_again(sheet, form.clock, form.reading)
    unused = [index for index, name in enumerate(sheet.names) if name not in form.others]
    dates = [sheet.names[index] for index in unused if holds_dates(sheet, index)]
    if len(dates) == 1 and form.clock.begins_with == "date" and not form.clock.parts:
        renamed = form.clock.model_copy(update={"columns": tuple(dates)})
        return read_clock_again(sheet, renamed, form.reading)
    if is_needed or dates:
        raise InputError(f"it needs the series' times, in {' and '.join(form.clock.columns)}")
    return None


def _steps_by_time(sheet: Sheet, ticks: Array, ending: Ending, remarks: list[str]) -> Array:
    """Returns each row's step, where 0 is the first after the ending."""
    timeline, longest_step = ending.timeline, ending.marks.longest_step
    assert timeline
    exact = (ticks - timeline.ticks[-1]) / timeline.step - 1
    is_new = exact > -1 + _LEEWAY
    if exact.max() > _MOST_STEPS:
        raise InputError(f"it ends over {_MOST_STEPS:,} steps after the series; is a time wrong?")
    if is_in_order_but_for_summer_time(timeline.as_days(ticks)):
        if (np.diff(ticks[is_new]) <= 0).any():
            remarks.append(CLOCKS_CHANGE)
        # The rows are in their order, from wherever the first new one belongs.
        first = int(is_new.argmax()) if is_new.any() else len(ticks) - 1
        return np.arange(len(ticks)) - first + round(exact[first])

    order = np.argsort(ticks, kind="stable")
    for repeat in np.flatnonzero(np.diff(ticks[order]) == 0):
        first, second = sheet.lines[order[repeat : repeat + 2]]
        raise InputError(f"lines {first} and {second} are at the same step of the series")
    if longest_step is None:
        for row in np.flatnonzero(is_new & (np.abs(exact - np.rint(exact)) > _LEEWAY)):
            raise InputError(f"line {sheet.lines[row]} lies between two steps of the series")
        return np.rint(exact).astype(np.intp)

    new_rows = order[is_new[order]]
    gaps = np.diff(ticks[new_rows], prepend=timeline.ticks[-1])
    for row in new_rows[gaps > longest_step]:
        raise InputError(
            f"rows seem to be absent before line {sheet.lines[row]}, and the series' times are too "
            f"uneven to tell how many. Give all rows after the model's last{ending.after(0)}."
        )
    return np.argsort(order) - np.count_nonzero(~is_new) - int(exact.max() < -1 - _LEEWAY)


def _first_new_row(values: Array, marks: Marks, remarks: list[str]) -> int:
    """Returns the row after the series that the model knows, or 0 if there is no sign of that."""
    if _digest(values[:_VALUES_IN_A_DIGEST]) == marks.first_values:
        return marks.length
    if len(values) >= _VALUES_IN_A_DIGEST:
        for row, window in enumerate(sliding_window_view(values, _VALUES_IN_A_DIGEST)):
            if _digest(window) == marks.last_values:
                return row + _VALUES_IN_A_DIGEST
    remarks.append(
        "the series has no dates, and its values do not show where it ended, "
        "so every row is taken to be new; if some are not, the forecast is wrong"
    )
    return 0


def _mark(values: Array) -> str:
    """Returns the values' digest, or "" if they could well occur again, as a run of zeros does."""
    return _digest(values) if len(np.unique(values)) >= _LEAST_DISTINCT_VALUES else ""


def _digest(values: Array) -> str:
    return hashlib.sha256(np.nan_to_num(values, nan=np.inf).astype("<f4").tobytes()).hexdigest()


def at_steps(column: Column, steps: Array) -> Column:
    """Returns a column with each row at its step from 0 on, and empty cells at the other steps."""
    empty = -1 if column.kind == "category" else np.nan
    values = np.full(max(0, steps.max() + 1), empty, column.values.dtype)
    values[steps[steps >= 0]] = column.values[steps >= 0]
    return replace(column, values=values)
