"""A quick model whose scores under different splits tell whether a structure among the rows matters.

It is kernel ridge regression, for which leaving out each row, or each group of rows, takes one matrix inverse.
It uses NumPy alone, so that a table is split the same way under any scikit-learn.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evomlp import Array, Table
from evomlp.encoding import Encoding, Scaling

MOST_ROWS = 800
_SETTINGS = ((1.0, 10.0), (1.0, 1.0), (1.0, 0.03), (0.1, 0.1), (0.01, 0.1))
"""Pairs of a kernel's width and a penalty. Each split is scored with the pair that suits it best."""
_BLOCKS_IN_TIME, _STRETCHES_IN_TIME = 4, 12


@dataclass(frozen=True)
class Flattery:
    """How much better a random split scores than a careful one, as a share of a constant model's error."""

    gain: float
    standard_error: float

    def exceeds(self, least: float, standard_errors: float = 2) -> bool:
        """A few groups give a wide standard error, but half of the whole error is never down to chance."""
        return self.gain > max(least, min(standard_errors * self.standard_error, 0.5))


def target_matrix(table: Table) -> Array:
    """Returns the target as centred columns, one for each class, with a mean squared row of 1."""
    values = table.target.values
    if table.target.levels:
        matrix = (values[:, None] == np.unique(values)).astype(float)
    else:  # A few wild values must not decide.
        matrix = values.clip(*np.quantile(values, [0.01, 0.99]))[:, None]
    matrix = matrix - matrix.mean(axis=0)
    return matrix / (np.sqrt(np.square(matrix).sum(axis=1).mean()) or 1)


def input_matrix(table: Table) -> Array:
    inputs = Encoding.fit(table, Scaling(inputs="robust")).inputs(table.columns)
    return inputs - inputs.mean(axis=0)


def sums_by_group(groups: Array, matrix: Array) -> Array:
    """Returns one row for each group, with the sum of its rows."""
    return np.column_stack([np.bincount(groups, values) for values in matrix.T])


def flattery_by_groups(table: Table, groups: Array, *, knows_group: bool = False) -> Flattery:
    """Compares leaving out single rows with leaving out whole groups. The model may be told each row's group."""
    rows = _sample_of_groups(groups)
    table, groups = replace(table, groups=None).take(rows), np.unique(groups[rows], return_inverse=True)[1]
    targets, sizes = target_matrix(table), np.bincount(groups)
    members = [np.flatnonzero(groups == group) for group in np.flatnonzero(sizes > 1)]
    # The mean of the other groups leans against the one that is left out, which is no sign of dependence.
    totals = sums_by_group(groups, targets)
    lean = (totals / np.maximum(len(groups) - sizes, 1)[:, None])[groups]
    random, careful = [], []
    for kernel in _kernels(table, groups if knows_group else None):
        inverse = np.linalg.inv(kernel)
        weights = inverse @ targets
        errors = weights / inverse.diagonal()[:, None]
        random.append(np.square(errors).sum(axis=1))
        for own in members:
            errors[own] = np.linalg.solve(inverse[np.ix_(own, own)], weights[own])
        careful += [np.square(own).sum(axis=1) for own in (errors, errors - lean)]
    return _compare(random, [*careful, np.square(targets).sum(axis=1)], groups)


def flattery_in_time(table: Table) -> Flattery:
    """Compares leaving out single rows with predicting later rows from earlier ones. The table is in time order."""
    table = table.take(np.sort(np.random.default_rng(0).permutation(len(table))[:MOST_ROWS]))
    targets = target_matrix(table)
    blocks = np.array_split(np.arange(len(table) * 3 // 5, len(table)), _BLOCKS_IN_TIME)
    tested = np.concatenate(blocks)
    # As in the score that is promised for later rows, the constant to beat is each block's own mean.
    targets = targets / np.sqrt(np.clip(np.mean([targets[block].var(axis=0).sum() for block in blocks]), 0.05, 1))
    random, careful = [], []
    for kernel in _kernels(table, None):
        inverse = np.linalg.inv(kernel)
        random.append(np.square(inverse @ targets / inverse.diagonal()[:, None]).sum(axis=1)[tested])
        errors = []
        for block in blocks:
            earlier, mean = slice(block[0]), targets[: block[0]].mean(axis=0)
            weights = np.linalg.solve(kernel[earlier, earlier], targets[earlier] - mean)
            errors.append(targets[block] - mean - kernel[block, earlier] @ weights)
        careful.append(np.square(np.vstack(errors)).sum(axis=1))
    return _compare(random, careful, np.arange(len(tested)) * _STRETCHES_IN_TIME // len(tested))


def _sample_of_groups(groups: Array) -> Array:
    """The rows of randomly chosen groups. A sample of single rows would thin out the very likeness that is tested."""
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(groups))
    keys = rng.permutation(groups.max() + 1)[groups]
    order = shuffled[np.argsort(keys[shuffled], kind="stable")]
    rank_in_group = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    most_of_a_group = max(20, MOST_ROWS // len(np.unique(groups))) if len(groups) > MOST_ROWS else len(groups)
    return np.sort(order[rank_in_group < most_of_a_group][:MOST_ROWS])


def _kernels(table: Table, groups: Array | None) -> Iterator[Array]:
    """Each has its penalty on its diagonal."""
    inputs = input_matrix(table)
    products = inputs @ inputs.T
    products /= products.diagonal().mean() or 1
    distances = np.maximum(products.diagonal() + products.diagonal()[:, None] - 2 * products, 0)
    for width, penalty in _SETTINGS:
        kernel = products + np.exp(-np.minimum(distances / (2 * width), 50))
        if groups is not None:
            kernel += groups == groups[:, None]
        yield kernel + penalty * np.eye(len(kernel))


def _compare(random: list[Array], careful: list[Array], units: Array) -> Flattery:
    """Takes the squared error of each row under each setting. Rows of one unit share their luck."""
    gains = min(careful, key=np.mean) - min(random, key=np.mean)
    totals = np.bincount(units, gains - gains.mean())
    return Flattery(float(gains.mean()), float(np.sqrt(np.square(totals).sum())) / len(gains))
