"""Finds rows that follow one another in time, so that each is told by its neighbours."""

import shlex
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evomlp import Array, Column, InputError, Table
from evomlp_tables.clocks import Clock, calendar_columns, read_clock, runs_one_way
from evomlp_tables.dependence import Dependence
from evomlp_tables.probe import flattery_by_groups, flattery_in_time, input_matrix, target_matrix
from evomlp_tables.sheet import Sheet

_FEWEST_TIMES, _FEWEST_STEPS = 20, 5
_LEAST_GAIN = 0.1
_LEAST_LIKENESS = 0.3
"""Of each target to the next, in a file that follows a calendar."""
_LEAST_LIKENESS_WITHOUT_A_CLOCK = 0.85
"""Of each target and of an input to the next, where no column orders the file."""
_LEAST_DRIFT = 0.2
_MOST_ROWS_SURVEYED, _MOST_INPUTS_SURVEYED = 5000, 200


def told_sequence(table: Table, clock: Clock) -> Dependence:
    """Returns the order in time that the user asked for."""
    found = _as_dependence(table.take(clock.order()), f"a sequence by {clock.name}")
    if not found.table.in_time_order:
        lacking = _class_lacking_in_time(found.table.target)
        raise InputError(
            f"a sequence by {clock.name}, but {lacking!r} does not occur both early and late in it, "
            "so it cannot be validated forward; leave out --time"
        )
    return replace(found, random="")


def find_clocks(sheet: Sheet, indices: Collection[int], rows: Array) -> list[Clock]:
    """Returns the calendar clocks that can be made of these columns, the finest first."""
    clocks = []
    for index in calendar_columns(sheet, indices)[:5]:
        with suppress(InputError):  # A column with gaps or faults is no clock.
            clocks.append(read_clock(sheet, index, indices, rows))
    counts = {clock.name: len(np.unique(clock.values)) for clock in clocks}
    return sorted(
        (clock for clock in clocks if counts[clock.name] >= _FEWEST_TIMES), key=lambda each: -counts[each.name]
    )


def find_sequence(table: Table, clocks: list[Clock]) -> Dependence | None:
    """Returns the table as a sequence, if it is one: by a calendar, or else as the file stands."""
    if len(table) < _FEWEST_TIMES:
        return None
    for clock in clocks:
        ordered, is_followed = table.take(clock.order()), runs_one_way(clock.values)
        if not (is_followed or _drifts(ordered, np.sort(clock.values))):
            continue
        found = _probed(ordered, f"a sequence by {clock.name}", clock.name if len(clock.indices) == 1 else "")
        # Several machines' logs, one under another, have their neighbours in the order of the file.
        likeness = max(_likeness(target_matrix(each)) for each in (table, ordered))
        is_alike = likeness > max(_LEAST_LIKENESS, 4 / np.sqrt(len(table)))
        if found.gain or is_alike:
            return found
    return _sequence_without_a_calendar(table)


def _sequence_without_a_calendar(table: Table) -> Dependence | None:
    """A file may be sorted by anything. It is a log if the target wanders with an input, or along the sorted one."""
    if _is_sorted_by_target(table.target) or _likeness(target_matrix(table)) < _LEAST_LIKENESS:
        return None
    numbers = [column for column in table.columns if column.kind != "category" and not column.missing.all()]
    blocks = _blocks(table)
    has_wanderer = any(_wanders(column, blocks) for column in numbers if not _is_sorted(column.values))
    is_a_log = has_wanderer and _likeness(target_matrix(table)) > _LEAST_LIKENESS_WITHOUT_A_CLOCK
    counters = [column for column in numbers if _counts_time(column, table)]
    counter = max(counters, key=lambda column: len(np.unique(column.values)), default=None)
    if counter is None:
        if not is_a_log:
            return None
        found = _probed(table, "a sequence in the order of the file", "")
    else:
        is_smooth = _follows_a_smooth_law(table.target) and not has_wanderer
        if not is_a_log and (is_smooth or not _drifts(table, counter.values)):
            return None
        order = Clock(counter.name, (), counter.values).order()
        found = _probed(table.take(order), f"a sequence by {counter.name}", counter.name)
    return found if found.gain else None


def _probed(ordered: Table, title: str, column: str) -> Dependence:
    """Its gain is 0 unless a random split clearly flatters."""
    found = _as_dependence(ordered, title)
    groups = found.table.groups
    flattery = flattery_in_time(ordered) if groups is None else flattery_by_groups(ordered, groups)
    option = f"--time {shlex.quote(column)}" if column and groups is None else ""
    return replace(
        found, gain=min(flattery.gain, 1) if flattery.exceeds(_LEAST_GAIN, standard_errors=1) else 0.0, option=option
    )


def _as_dependence(ordered: Table, title: str) -> Dependence:
    lacking, random = _class_lacking_in_time(ordered.target), "for rows in between these"
    if lacking is None:
        note = f"{title}, so it is tested on later rows than it learns from"
        return Dependence("sequence", replace(ordered, in_time_order=True), note, "for later rows", random)
    # The stretches are short enough for each class to fill several.
    rarest = np.unique(ordered.target.values, return_counts=True)[1].min()
    stretches = np.arange(len(ordered)) // max(1, min(len(ordered) // 20, rarest // 5))
    note = (
        f"{title}, but {lacking!r} does not occur both early and late, so it is split by stretches of neighbouring rows"
    )
    return Dependence("sequence", replace(ordered, groups=stretches), note, "for another stretch of time", random)


def _class_lacking_in_time(target: Column) -> str | None:
    """Of rows in time order, a class that validating forward would never learn from, or never test."""
    counts = np.bincount(target.values) if target.levels else np.zeros(0)
    early, _, late = map(set, np.split(target.values, [int(share * len(target.values)) for share in (0.45, 0.8)]))
    # Of many classes a rare one may be missed; of two, neither.
    needed = np.flatnonzero(counts >= (0 if len(counts) == 2 else 0.1 * len(target.values)))
    return next((target.levels[level] for level in needed if level not in early & late), None)


def _is_sorted_by_target(target: Column) -> bool:
    if target.levels:  # Twice over, where a training file and a test file were joined.
        return bool(np.count_nonzero(np.diff(target.values)) < 2 * len(target.levels))
    return _is_sorted(target.values)


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _follows_a_smooth_law(target: Column) -> bool:
    """Whether the target is only a function of the column that the file is sorted by, with steps or without noise.

    A wandering target turns at every other row, and a smooth one seldom. A wandering class flickers as it changes.
    """
    steps = np.diff(target.values)
    if target.levels:
        return bool(np.diff(np.flatnonzero(steps)).min(initial=len(steps)) > 2)
    return bool(np.mean(steps[1:] * steps[:-1] < 0) < 0.15)


def _counts_time(column: Column, table: Table) -> bool:
    """Whether the file is sorted by the column. Within a numbered category, unlike a day, nothing drifts."""
    if not _is_sorted(column.values):
        return False
    ties = np.append(0, np.cumsum(np.diff(column.values) != 0))
    if ties[-1] + 1 < _FEWEST_STEPS:
        return False
    return 5 * ties[-1] > len(ties) or _likeness(_within(ties, target_matrix(table))) > _LEAST_DRIFT


def _within(blocks: Array, matrix: Array) -> Array:
    """Each row's difference from the mean of its block."""
    sizes = np.maximum(np.bincount(blocks), 1)
    return matrix - np.column_stack([np.bincount(blocks, values) / sizes for values in matrix.T])[blocks]


def _blocks(table: Table) -> Array:
    """Numbers the runs of rows that share their class and the values that the file is sorted by."""
    labels = [column.values for column in (*table.columns, table.target) if column.levels or _is_sorted(column.values)]
    changes = [np.diff(values) != 0 for values in labels if np.count_nonzero(np.diff(values)) < len(table) / 5]
    return np.append(0, np.any([np.zeros(len(table) - 1, bool), *changes], axis=0).cumsum())


def _wanders(column: Column, blocks: Array) -> bool:
    """Whether most rows differ from the one before, and only a little. A design's factors jump or stand still."""
    rows = np.flatnonzero(~column.missing)[:_MOST_ROWS_SURVEYED]
    values, blocks = column.values[rows], blocks[rows]
    if len(values) < _FEWEST_TIMES or np.mean(np.diff(values) != 0) < 0.5:
        return False
    # Rows of one block are alike in whatever order they stand.
    return _likeness(_within(blocks, values[:, None])) > _LEAST_LIKENESS_WITHOUT_A_CLOCK


def _drifts(table: Table, times: Array) -> bool:
    """Whether neighbouring rows are alike in what a linear model and a smooth curve in time leave unexplained."""
    table, times = table.take(slice(_MOST_ROWS_SURVEYED)), times[:_MOST_ROWS_SURVEYED]
    targets = target_matrix(table)
    if _likeness(targets) < _LEAST_LIKENESS:
        return False
    inputs = input_matrix(table)[:, : min(_MOST_INPUTS_SURVEYED, len(table) // 5)]
    curve = np.polynomial.legendre.legvander(
        2 * (times - times.min()) / (np.ptp(times) or 1) - 1, min(12, len(table) // 15)
    )
    design = np.column_stack([inputs, curve])
    residuals = targets - design @ np.linalg.lstsq(design, targets)[0]
    return np.square(residuals).mean() > 1e-3 and _likeness(residuals) > max(_LEAST_DRIFT, 2.5 / np.sqrt(len(table)))


def _likeness(matrix: Array) -> float:
    """1 if each row is like the next, and 0 if no more than like any other."""
    variance = matrix.var(axis=0).sum()
    return float(1 - np.square(np.diff(matrix, axis=0)).sum(axis=1).mean() / (2 * variance)) if variance else 0.0
