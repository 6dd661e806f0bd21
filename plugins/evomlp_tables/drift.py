"""Signs that values drift from each row to the next, as in a log, and do not merely stand in sorted order."""

import numpy as np

from evomlp import Array, Column, Table
from evomlp_tables.probe import input_matrix, sums_by_group, target_matrix

FEWEST_TIMES = 20
LEAST_LIKENESS = 0.3
"""Of each target to the next, in a file that follows a clock."""
LEAST_LIKENESS_WITHOUT_A_CLOCK = 0.85
"""Of each target and of an input to the next, where no column orders the file."""
_LEAST_DRIFT, _FEWEST_STEPS = 0.2, 5
_MOST_ROWS_SURVEYED, _MOST_INPUTS_SURVEYED = 5000, 200


def likeness_of_neighbours(matrix: Array) -> float:
    """1 if each row is like the next, and 0 if no more than like any other."""
    variance = matrix.var(axis=0).sum()
    return float(1 - np.square(np.diff(matrix, axis=0)).sum(axis=1).mean() / (2 * variance)) if variance else 0.0


def is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def is_sorted_by_target(target: Column) -> bool:
    if target.levels:  # Twice over, where a training file and a test file were joined.
        return bool(np.count_nonzero(np.diff(target.values)) < 2 * len(target.levels))
    return is_sorted(target.values)


def follows_a_smooth_law(target: Column) -> bool:
    """Whether the target is only a function of the column that the file is sorted by, with steps or without noise.

    A wandering target turns at every other row, and a smooth one seldom. A wandering class flickers as it changes.
    """
    steps = np.diff(target.values)
    if target.levels:
        return bool(np.diff(np.flatnonzero(steps)).min(initial=len(steps)) > 2)
    return bool(np.mean(steps[1:] * steps[:-1] < 0) < 0.15)


def counts_time(column: Column, table: Table) -> bool:
    """Whether the file is sorted by the column. Within a numbered category, unlike a day, nothing drifts."""
    if not is_sorted(column.values):
        return False
    ties = np.append(0, np.cumsum(np.diff(column.values) != 0))
    if ties[-1] + 1 < _FEWEST_STEPS:
        return False
    return 5 * ties[-1] > len(ties) or likeness_of_neighbours(_within(ties, target_matrix(table))) > _LEAST_DRIFT


def _within(blocks: Array, matrix: Array) -> Array:
    """Each row's difference from the mean of its block."""
    sizes = np.maximum(np.bincount(blocks), 1)
    return matrix - (sums_by_group(blocks, matrix) / sizes[:, None])[blocks]


def sorted_blocks(table: Table) -> Array:
    """Numbers the runs of rows that share their class and the values that the file is sorted by."""
    labels = [column.values for column in (*table.columns, table.target) if column.levels or is_sorted(column.values)]
    changes = [np.diff(values) != 0 for values in labels if np.count_nonzero(np.diff(values)) < len(table) / 5]
    return np.append(0, np.any([np.zeros(len(table) - 1, bool), *changes], axis=0).cumsum())


def wanders(column: Column, blocks: Array) -> bool:
    """Whether most rows differ from the one before, and only a little. A design's factors jump or stand still."""
    rows = np.flatnonzero(~column.missing)[:_MOST_ROWS_SURVEYED]
    values, blocks = column.values[rows], blocks[rows]
    if len(values) < FEWEST_TIMES or np.mean(np.diff(values) != 0) < 0.5:
        return False
    # Rows of one block are alike in whatever order they stand.
    return likeness_of_neighbours(_within(blocks, values[:, None])) > LEAST_LIKENESS_WITHOUT_A_CLOCK


def drifts(table: Table, times: Array) -> bool:
    """Whether neighbouring rows are alike in what a linear model and a smooth curve in time leave unexplained."""
    table, times = table.take(slice(_MOST_ROWS_SURVEYED)), times[:_MOST_ROWS_SURVEYED]
    targets = target_matrix(table)
    if likeness_of_neighbours(targets) < LEAST_LIKENESS:
        return False
    inputs = input_matrix(table)[:, : min(_MOST_INPUTS_SURVEYED, len(table) // 5)]
    curve = np.polynomial.legendre.legvander(
        2 * (times - times.min()) / (np.ptp(times) or 1) - 1, min(12, len(table) // 15)
    )
    design = np.column_stack([inputs, curve])
    residuals = targets - design @ np.linalg.lstsq(design, targets)[0]
    return np.square(residuals).mean() > 1e-3 and likeness_of_neighbours(residuals) > max(
        _LEAST_DRIFT, 2.5 / np.sqrt(len(table))
    )
