"""Tells values that drift from row to row, as in a log, from values that are only sorted."""

import numpy as np

from evomlp import Array, Column, Table
from evomlp_tables.probe import input_matrix, squared_norms, sums_by_group, target_matrix

MIN_TIMES = 20
"""A sequence has at least this many distinct times."""
MIN_AUTOCORRELATION = 0.3
"""The target of a sequence has at least this autocorrelation."""
MIN_AUTOCORRELATION_WITHOUT_A_CLOCK = 0.85
"""If no column orders the file, the target and an input must both have this autocorrelation."""
_MIN_RESIDUAL_AUTOCORRELATION = 0.2
_MIN_VALUES_OF_A_COUNTER = 5
_MAX_ROWS_SURVEYED = 5000
_MAX_INPUTS_SURVEYED = 200


def autocorrelation(matrix: Array) -> float:
    """Returns 1 if each row of a matrix is like the next, and 0 if no more than like any other.

    This is the autocorrelation at lag 1, estimated from the squared steps between rows.
    """
    variance = matrix.var(axis=0).sum()
    if not variance:
        return 0.0
    return float(1 - squared_norms(np.diff(matrix, axis=0)).mean() / (2 * variance))


def is_sorted(values: Array) -> bool:
    """Returns whether the values never fall, or never rise."""
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def is_sorted_by_target(target: Column) -> bool:
    """Returns whether the rows stand in the order of their target, or class by class."""
    if not target.levels:
        return is_sorted(target.values)
    # Each class may come twice, where a training file and a test file were joined.
    return bool(np.count_nonzero(np.diff(target.values)) < 2 * len(target.levels))


def follows_a_smooth_law(target: Column) -> bool:
    """Returns whether the target looks like a noiseless function of what the file is sorted by."""
    steps = np.diff(target.values)
    if target.levels:
        # A class that drifts flickers as it changes.
        rows_between_changes = np.diff(np.flatnonzero(steps))
        return bool(rows_between_changes.min(initial=len(steps)) > 2)
    # A quantity that drifts turns at every other row, and a smooth one seldom does.
    is_turn = steps[1:] * steps[:-1] < 0
    return bool(np.mean(is_turn) < 0.15)


def counts_time(column: Column, table: Table) -> bool:
    """Returns whether the file is sorted by a column that may count time."""
    if not is_sorted(column.values):
        return False
    blocks = _number_blocks(np.diff(column.values) != 0)
    changes = blocks[-1]
    if changes + 1 < _MIN_VALUES_OF_A_COUNTER:
        return False
    if 5 * changes > len(blocks):
        return True
    # Many rows share each value. The target drifts within a day, but not within a category.
    deviations = _deviations_within(blocks, target_matrix(table))
    return autocorrelation(deviations) > _MIN_RESIDUAL_AUTOCORRELATION


def sorted_blocks(table: Table) -> Array:
    """Numbers the blocks of rows that share their class and the values that the file is sorted by.

    Returns:
        The block of each row, from 0.
    """
    is_boundary = np.zeros(len(table) - 1, bool)
    for column in (*table.columns, table.target):
        if column.levels or is_sorted(column.values):
            is_change = np.diff(column.values) != 0
            if np.count_nonzero(is_change) < len(table) / 5:
                is_boundary |= is_change
    return _number_blocks(is_boundary)


def wanders(column: Column, blocks: Array) -> bool:
    """Returns whether most rows of a column differ from the one before, and only a little.

    The factors of a designed experiment do not wander, since they jump or stand still.

    Args:
        column: A column of numbers or dates.
        blocks: The block of each row, from `sorted_blocks`.
    """
    rows = np.flatnonzero(~column.missing)[:_MAX_ROWS_SURVEYED]
    values = column.values[rows]
    if len(values) < MIN_TIMES or np.mean(np.diff(values) != 0) < 0.5:
        return False
    # Rows of one block are alike in whatever order they stand.
    deviations = _deviations_within(blocks[rows], values[:, None])
    return autocorrelation(deviations) > MIN_AUTOCORRELATION_WITHOUT_A_CLOCK


def drifts(table: Table, times: Array) -> bool:
    """Returns whether neighbouring targets are alike beyond what inputs and a trend explain.

    Args:
        table: The rows in the order of `times`.
        times: The time of each row.
    """
    table = table.take(slice(_MAX_ROWS_SURVEYED))
    times = times[:_MAX_ROWS_SURVEYED]
    targets = target_matrix(table)
    if autocorrelation(targets) < MIN_AUTOCORRELATION:
        return False

    # Regress the target on the inputs and on a polynomial in time.
    inputs = input_matrix(table)[:, : min(_MAX_INPUTS_SURVEYED, len(table) // 5)]
    scaled_times = 2 * (times - times.min()) / (np.ptp(times) or 1) - 1
    trend = np.polynomial.legendre.legvander(scaled_times, min(12, len(table) // 15))
    design = np.column_stack([inputs, trend])
    residuals = targets - design @ np.linalg.lstsq(design, targets)[0]
    threshold = max(_MIN_RESIDUAL_AUTOCORRELATION, 2.5 / np.sqrt(len(table)))
    return np.square(residuals).mean() > 1e-3 and autocorrelation(residuals) > threshold


def _number_blocks(is_boundary: Array) -> Array:
    """Returns the block of each row, given whether a boundary follows each row but the last."""
    return np.append(0, np.cumsum(is_boundary))


def _deviations_within(blocks: Array, matrix: Array) -> Array:
    """Returns each row's difference from the mean of its block."""
    sizes = np.maximum(np.bincount(blocks), 1)
    means = sums_by_group(blocks, matrix) / sizes[:, None]
    return matrix - means[blocks]
