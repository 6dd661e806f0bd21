"""Finds rows that follow one another in time, so that each is told by its neighbours."""

import shlex
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evomlp import Array, Column, InputError, Table
from evomlp_tables.clocks import Clock, calendar_columns, read_clock, runs_one_way
from evomlp_tables.dependence import Dependence
from evomlp_tables.drift import (
    FEWEST_TIMES,
    LEAST_LIKENESS,
    LEAST_LIKENESS_WITHOUT_A_CLOCK,
    counts_time,
    drifts,
    follows_a_smooth_law,
    is_sorted,
    is_sorted_by_target,
    likeness_of_neighbours,
    sorted_blocks,
    wanders,
)
from evomlp_tables.probe import flattery_by_groups, flattery_in_time, target_matrix
from evomlp_tables.sheet import Sheet

_LEAST_GAIN = 0.1


def told_sequence(sheet: Sheet, index: int, others: Collection[int], rows: Array, table: Table) -> Dependence:
    """Returns the order in time that the user asked for."""
    clock = _finest_clock(sheet, index, others, rows)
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
            clocks.append(_finest_clock(sheet, index, indices, rows))
    counts = {clock.name: len(np.unique(clock.values)) for clock in clocks}
    return sorted(
        (clock for clock in clocks if counts[clock.name] >= FEWEST_TIMES), key=lambda each: -counts[each.name]
    )


def _finest_clock(sheet: Sheet, index: int, others: Collection[int], rows: Array) -> Clock:
    """If the times of day have a gap or a fault, the dates alone still order the rows well enough to split them."""
    try:
        return read_clock(sheet, index, others, rows)
    except InputError:
        return read_clock(sheet, index, (), rows)


def find_sequence(table: Table, clocks: list[Clock]) -> Dependence | None:
    """Returns the table as a sequence, if it is one: by a calendar, or else as the file stands."""
    if len(table) < FEWEST_TIMES:
        return None
    for clock in clocks:
        ordered, is_followed = table.take(clock.order()), runs_one_way(clock.values)
        if not (is_followed or drifts(ordered, np.sort(clock.values))):
            continue
        found = _probed(ordered, f"a sequence by {clock.name}", clock.name if len(clock.indices) == 1 else "")
        # Several machines' logs, one under another, have their neighbours in the order of the file.
        likeness = max(likeness_of_neighbours(target_matrix(each)) for each in (table, ordered))
        is_alike = likeness > max(LEAST_LIKENESS, 4 / np.sqrt(len(table)))
        if found.gain or is_alike:
            return found
    return _sequence_without_a_calendar(table)


def _sequence_without_a_calendar(table: Table) -> Dependence | None:
    """A file may be sorted by anything. It is a log if the target wanders with an input, or along the sorted one."""
    if is_sorted_by_target(table.target):
        return None
    likeness = likeness_of_neighbours(target_matrix(table))
    if likeness < LEAST_LIKENESS:
        return None
    numbers = [column for column in table.columns if column.kind != "category" and not column.missing.all()]
    blocks = sorted_blocks(table)
    has_wanderer = any(wanders(column, blocks) for column in numbers if not is_sorted(column.values))
    is_a_log = has_wanderer and likeness > LEAST_LIKENESS_WITHOUT_A_CLOCK
    counters = [column for column in numbers if counts_time(column, table)]
    counter = max(counters, key=lambda column: len(np.unique(column.values)), default=None)
    if counter is None:
        if not is_a_log:
            return None
        found = _probed(table, "a sequence in the order of the file", "")
    else:
        is_smooth = follows_a_smooth_law(table.target) and not has_wanderer
        if not is_a_log and (is_smooth or not drifts(table, counter.values)):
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
