"""Measures how much a random split overstates a score, by trying a quick model under two splits.

The model is kernel ridge regression, for which leaving out each row, or each group of rows, takes
one matrix inverse. It uses NumPy alone, so a table is split the same way under any scikit-learn.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evomlp import Array, Table
from evomlp_training.encoding import Encoding, Scaling

_MAX_ROWS = 800
_SETTINGS = ((1.0, 10.0), (1.0, 1.0), (1.0, 0.03), (0.1, 0.1), (0.01, 0.1))
"""Pairs of a kernel's width and a penalty. Each split is scored with its best pair."""
_TEST_BLOCKS = 4
"""The later rows are predicted in this many blocks, each from all the rows before it."""
_CLUSTERS_IN_TIME = 12
"""For the standard error, the later rows count as this many independent stretches."""


@dataclass(frozen=True)
class Optimism:
    """How much better a random split scores than one that respects a structure among the rows."""

    gain: float
    """The difference in mean squared error, as a share of a constant model's error."""
    standard_error: float

    def exceeds(self, min_gain: float, standard_errors: float = 2) -> bool:
        """Returns whether the gain is above `min_gain`, and too many standard errors for chance."""
        # A few groups give a wide standard error, but half of the whole error is never chance.
        return self.gain > max(min_gain, min(standard_errors * self.standard_error, 0.5))


def target_matrix(table: Table) -> Array:
    """Returns the target, centred and scaled so that a constant's mean squared error is 1.

    The shape is (rows, classes) for classes, and (rows, 1) for a quantity.
    """
    values = table.target.values
    if table.target.levels:
        matrix = (values[:, None] == np.unique(values)).astype(float)
    else:  # A few wild values must not decide.
        matrix = values.clip(*np.quantile(values, [0.01, 0.99]))[:, None]
    matrix = matrix - matrix.mean(axis=0)
    return matrix / (np.sqrt(squared_norms(matrix).mean()) or 1)


def input_matrix(table: Table) -> Array:
    """Returns the encoded inputs, scaled robustly and centred, with shape (rows, inputs)."""
    inputs = Encoding.fit(table, Scaling(inputs="robust")).inputs(table.columns)
    return inputs - inputs.mean(axis=0)


def squared_norms(matrix: Array) -> Array:
    """Returns the sum of the squares in each row of a matrix."""
    return np.square(matrix).sum(axis=1)


def sums_by_group(groups: Array, matrix: Array) -> Array:
    """Sums the rows of a (rows, columns) matrix by their group, into shape (groups, columns)."""
    return np.column_stack([np.bincount(groups, values) for values in matrix.T])


def as_codes(values: Array) -> Array:
    """Returns the index of each value among the sorted distinct values."""
    return np.unique(values, return_inverse=True)[1]


def optimism_by_groups(table: Table, groups: Array, *, knows_group: bool = False) -> Optimism:
    """Compares leaving out single rows with leaving out whole groups.

    Args:
        table: The inputs and the target.
        groups: The group of each row, numbered from 0.
        knows_group: Whether the model gets each row's group as an input.
    """
    rows = _sample_of_groups(groups)
    table = replace(table, groups=None).take(rows)
    groups = as_codes(groups[rows])
    targets = target_matrix(table)
    sizes = np.bincount(groups)
    rows_by_group = [np.flatnonzero(groups == group) for group in np.flatnonzero(sizes > 1)]
    # The mean of the other groups leans away from the one that is left out. That bias is no sign
    # of dependence, so the errors are also tried without it.
    other_rows = np.maximum(len(groups) - sizes, 1)
    bias = (sums_by_group(groups, targets) / other_rows[:, None])[groups]

    random_errors = []
    grouped_errors = []
    for kernel in _kernels(table, groups if knows_group else None):
        inverse = np.linalg.inv(kernel)
        weights = inverse @ targets
        residuals = weights / inverse.diagonal()[:, None]
        random_errors.append(squared_norms(residuals))
        for members in rows_by_group:
            block = inverse[np.ix_(members, members)]
            residuals[members] = np.linalg.solve(block, weights[members])
        grouped_errors.append(squared_norms(residuals))
        grouped_errors.append(squared_norms(residuals - bias))
    grouped_errors.append(squared_norms(targets))  # A constant model may do best.
    return _compare(random_errors, grouped_errors, groups)


def optimism_in_time(table: Table) -> Optimism:
    """Compares leaving out single rows with predicting later rows, for a table in time order."""
    sample = np.random.default_rng(0).permutation(len(table))[:_MAX_ROWS]
    table = table.take(np.sort(sample))
    tested = np.arange(len(table) * 3 // 5, len(table))
    blocks = np.array_split(tested, _TEST_BLOCKS)
    # As in the score that is promised for later rows, the constant to beat is each block's mean.
    targets = target_matrix(table)
    variance = np.mean([targets[block].var(axis=0).sum() for block in blocks])
    targets = targets / np.sqrt(np.clip(variance, 0.05, 1))

    random_errors = []
    forward_errors = []
    for kernel in _kernels(table, None):
        inverse = np.linalg.inv(kernel)
        residuals = inverse @ targets / inverse.diagonal()[:, None]
        random_errors.append(squared_norms(residuals)[tested])
        residuals = np.vstack([_forward_residuals(kernel, targets, block) for block in blocks])
        forward_errors.append(squared_norms(residuals))
    clusters = np.arange(len(tested)) * _CLUSTERS_IN_TIME // len(tested)
    return _compare(random_errors, forward_errors, clusters)


def _forward_residuals(kernel: Array, targets: Array, block: Array) -> Array:
    """Returns the residuals of a block of rows under a model that is fitted to all earlier rows."""
    earlier = slice(block[0])
    mean = targets[earlier].mean(axis=0)
    weights = np.linalg.solve(kernel[earlier, earlier], targets[earlier] - mean)
    return targets[block] - mean - kernel[block, earlier] @ weights


def _sample_of_groups(groups: Array) -> Array:
    """Returns the rows of randomly chosen groups.

    A sample of single rows would thin out the very similarity that is tested.
    """
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(groups))
    group_ranks = rng.permutation(groups.max() + 1)[groups]
    order = shuffled[np.argsort(group_ranks[shuffled], kind="stable")]
    if len(groups) > _MAX_ROWS:
        sorted_ranks = group_ranks[order]
        rank_in_group = np.arange(len(order)) - np.searchsorted(sorted_ranks, sorted_ranks)
        max_rows_per_group = max(20, _MAX_ROWS // len(np.unique(groups)))
        order = order[rank_in_group < max_rows_per_group][:_MAX_ROWS]
    return np.sort(order)


def _kernels(table: Table, groups: Array | None) -> Iterator[Array]:
    """Yields a linear plus a Gaussian kernel for each setting, with the penalty on its diagonal."""
    inputs = input_matrix(table)
    products = inputs @ inputs.T
    products /= products.diagonal().mean() or 1
    distances = np.maximum(products.diagonal() + products.diagonal()[:, None] - 2 * products, 0)
    for width, penalty in _SETTINGS:
        kernel = products + np.exp(-np.minimum(distances / (2 * width), 50))
        if groups is not None:
            kernel += groups == groups[:, None]
        yield kernel + penalty * np.eye(len(kernel))


def _compare(random_errors: list[Array], careful_errors: list[Array], clusters: Array) -> Optimism:
    """Compares the best setting under each split.

    Args:
        random_errors: For each setting, the squared error of each row under a random split.
        careful_errors: The same under the split that respects the structure.
        clusters: The cluster of each row. The errors within a cluster are not independent.
    """
    gains = min(careful_errors, key=np.mean) - min(random_errors, key=np.mean)
    deviations = np.bincount(clusters, gains - gains.mean())
    standard_error = float(np.sqrt(np.square(deviations).sum())) / len(gains)
    return Optimism(float(gains.mean()), standard_error)
