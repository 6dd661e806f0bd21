"""Finds rows that follow one another in time, so that neighbours give each row's target away."""

import shlex
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evomlp import Array, Column, InputError, Table
from evomlp_tables.clocks import Clock, calendar_columns, read_clock, runs_one_way
from evomlp_tables.dependence import Dependence
from evomlp_tables.drift import (
    MIN_AUTOCORRELATION,
    MIN_AUTOCORRELATION_WITHOUT_A_CLOCK,
    MIN_TIMES,
    autocorrelation,
    counts_time,
    drifts,
    follows_a_smooth_law,
    is_sorted,
    is_sorted_by_target,
    sorted_blocks,
    wanders,
)
from evomlp_tables.probe import optimism_by_groups, optimism_in_time, target_matrix
from evomlp_tables.sheet import Sheet

_MIN_GAIN = 0.1
_MAX_CLOCKS = 5


def requested_sequence(
    sheet: Sheet, index: int, others: Collection[int], rows: Array, table: Table
) -> Dependence:
    """Returns the order in time that the user asked for.

    Args:
        sheet: The file's table.
        index: The index of the column to order by.
        others: The columns that may refine it, as an hour refines a date.
        rows: The index in `sheet` of each row of `table`.
        table: The inputs and the target.

    Raises:
        InputError: The column cannot order the rows, or a class occurs only early or only late.
    """
    clock = _finest_clock(sheet, index, others, rows)
    ordered = table.take(clock.order())
    lacking = _class_lacking_in_time(ordered.target)
    if lacking is not None:
        raise InputError(
            f"a sequence by {clock.name}, but {lacking!r} does not occur both early and late "
            "in it, so it cannot be validated forward; leave out --time"
        )
    return replace(_as_dependence(ordered, f"a sequence by {clock.name}"), random="")


def find_clocks(sheet: Sheet, indices: Collection[int], rows: Array) -> list[Clock]:
    """Returns the calendar clocks that some columns make for some rows, the finest first."""
    clocks = []
    for index in calendar_columns(sheet, indices)[:_MAX_CLOCKS]:
        with suppress(InputError):  # A column with gaps or faults is no clock.
            clocks.append(_finest_clock(sheet, index, indices, rows))
    distinct_times = {clock.name: len(np.unique(clock.values)) for clock in clocks}
    clocks = [clock for clock in clocks if distinct_times[clock.name] >= MIN_TIMES]
    return sorted(clocks, key=lambda clock: -distinct_times[clock.name])


def _finest_clock(sheet: Sheet, index: int, others: Collection[int], rows: Array) -> Clock:
    try:
        return read_clock(sheet, index, others, rows)
    except InputError:
        # If the times of day have a gap or a fault, the dates alone are enough for a split.
        return read_clock(sheet, index, (), rows)


def find_sequence(table: Table, clocks: list[Clock]) -> Dependence | None:
    """Returns the table as a sequence, by one of the clocks or as the file stands, if it is one."""
    if len(table) < MIN_TIMES:
        return None
    for clock in clocks:
        sequence = _sequence_by_clock(table, clock)
        if sequence:
            return sequence
    sequence = _sequence_without_a_calendar(table)
    return sequence if sequence and sequence.gain else None


def _sequence_by_clock(table: Table, clock: Clock) -> Dependence | None:
    ordered = table.take(clock.order())
    if not (runs_one_way(clock.values) or drifts(ordered, np.sort(clock.values))):
        return None
    time_column = clock.name if len(clock.indices) == 1 else ""
    sequence = _probe(ordered, f"a sequence by {clock.name}", time_column)
    # Several machines' logs, one under another, have their neighbours in the order of the file.
    in_file_order = autocorrelation(target_matrix(table))
    in_time_order = autocorrelation(target_matrix(ordered))
    threshold = max(MIN_AUTOCORRELATION, 4 / np.sqrt(len(table)))
    if sequence.gain or max(in_file_order, in_time_order) > threshold:
        return sequence
    return None


def _sequence_without_a_calendar(table: Table) -> Dependence | None:
    """Probes the file as a sequence if its target drifts with an input, or along a sorted one."""
    if is_sorted_by_target(table.target):
        return None
    target_autocorrelation = autocorrelation(target_matrix(table))
    if target_autocorrelation < MIN_AUTOCORRELATION:
        return None

    numbers = [
        column for column in table.columns if column.kind != "category" and not column.missing.all()
    ]
    blocks = sorted_blocks(table)
    an_input_wanders = any(
        wanders(column, blocks) for column in numbers if not is_sorted(column.values)
    )
    is_a_log = an_input_wanders and target_autocorrelation > MIN_AUTOCORRELATION_WITHOUT_A_CLOCK
    counters = [column for column in numbers if counts_time(column, table)]
    if not counters:
        return _probe(table, "a sequence in the order of the file", "") if is_a_log else None

    # A file may be sorted by anything, so a sorted column alone makes no sequence.
    counter = max(counters, key=lambda column: len(np.unique(column.values)))
    is_smooth = follows_a_smooth_law(table.target) and not an_input_wanders
    if not is_a_log and (is_smooth or not drifts(table, counter.values)):
        return None
    order = Clock(counter.name, (), counter.values).order()
    return _probe(table.take(order), f"a sequence by {counter.name}", counter.name)


def _probe(ordered: Table, title: str, time_column: str) -> Dependence:
    """Returns a sequence whose gain is 0 unless a random split is clearly too optimistic.

    Args:
        ordered: The table in time order.
        title: How its note begins.
        time_column: The column for which `--time` would give this order, or "".
    """
    sequence = _as_dependence(ordered, title)
    if sequence.table.groups is not None:
        optimism = optimism_by_groups(ordered, sequence.table.groups)
    else:
        optimism = optimism_in_time(ordered)
        if time_column:
            sequence = replace(sequence, option=f"--time {shlex.quote(time_column)}")
    if optimism.exceeds(_MIN_GAIN, standard_errors=1):
        return replace(sequence, gain=min(optimism.gain, 1))
    return sequence


def _as_dependence(ordered: Table, title: str) -> Dependence:
    """Splits forward in time, or by stretches of rows if a class occurs only early or only late."""
    lacking = _class_lacking_in_time(ordered.target)
    if lacking is None:
        table = replace(ordered, in_time_order=True)
        note = f"{title}, so it is tested on later rows than it learns from"
        careful = "for later rows"
    else:
        # The stretches are short enough for each class to fill several.
        _, class_sizes = np.unique(ordered.target.values, return_counts=True)
        stretch_length = max(1, min(len(ordered) // 20, class_sizes.min() // 5))
        table = replace(ordered, groups=np.arange(len(ordered)) // stretch_length)
        note = (
            f"{title}, but {lacking!r} does not occur both early and late, "
            "so it is split by stretches of neighbouring rows"
        )
        careful = "for another stretch of time"
    return Dependence("sequence", table, note, careful, random="for rows in between these")


def _class_lacking_in_time(target: Column) -> str | None:
    """Returns a class that validating forward would never learn from or never test, if any."""
    if not target.levels:
        return None
    rows = len(target.values)
    early = set(target.values[: int(0.45 * rows)])
    late = set(target.values[int(0.8 * rows) :])
    counts = np.bincount(target.values)
    # Of many classes a rare one may be missed, but of two classes neither may.
    min_count = 0 if len(counts) == 2 else 0.1 * rows
    for code in np.flatnonzero(counts >= min_count):
        if code not in early or code not in late:
            return target.levels[code]
    return None
