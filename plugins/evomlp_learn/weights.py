"""Row weights. They are relative: a row of weight 2 counts as two of weight 1, in any unit."""

from dataclasses import replace

import numpy as np

from evomlp import Array, InputError, Table
from evomlp_tables.copies import combined_codes
from evomlp_tables.probe import as_codes

_LEAST_WEIGHT = 1e-12
"""The learners divide by a weight, in float32."""
_MOST_REPEATED_ROWS = 200_000
_LEAST_CHANCE_OF_A_COINCIDENCE = 0.01


def weights_of(table: Table) -> Array:
    """Returns each row's weight, with a mean of 1."""
    if table.weights is None:
        return np.ones(len(table))
    shares = table.weights / table.weights.max()  # Their sum might overflow.
    return (shares / shares.mean()).clip(_LEAST_WEIGHT)


def effective_rows(weights: Array) -> float:
    """Returns Kish's effective sample size: how many rows of equal weight these are worth."""
    return float(weights.sum(dtype=float) ** 2 / np.square(weights, dtype=float).sum())


def without_weightless_rows(table: Table) -> Table:
    """Returns the table as it would be if its rows of weight 0 had never been in it."""
    if table.weights is None or table.weights.all():
        return table
    if not table.weights.any():
        raise InputError("every row's weight is zero, so there is nothing to learn from")
    return table.take(np.flatnonzero(table.weights))


def repeated_by_weight(weights: Array, repeats: int = 20) -> Array:
    """Returns the indices of the rows, each as often as its weight says.

    So any measure, a user's function too, can be weighted. It is exact if the weights are small
    multiples of the least. Otherwise they are rounded, to about `repeats` for the mean row.
    """
    total = max(len(weights), min(repeats * len(weights), _MOST_REPEATED_ROWS))
    counts = weights.astype(np.float64) / weights.min()
    if counts.sum() > total or not np.allclose(counts, counts.round(), rtol=1e-5):
        # Rounding the running sum keeps the errors from adding up.
        counts = np.diff(np.round(np.cumsum(counts) * (total / counts.sum())), prepend=0)
    return np.repeat(np.arange(len(weights)), counts.round().astype(np.intp))


def with_copies_as_weights(table: Table) -> Table:
    """Returns the rows in an order of their own, with the copies of a row as its weight.

    Copies on both sides of a split would reward a learner that only memorises. Equal rows stay
    apart if they may be separate observations: where the values are so coarse that they could meet
    by chance, or where equal inputs have different targets.
    """
    codes = [as_codes(column.values) for column in table.columns]
    inputs = combined_codes(codes)
    others = [as_codes(target.values) for target in table.targets]
    if table.groups is not None:
        others.append(as_codes(table.groups))
    patterns = combined_codes([inputs, *others])
    _, firsts = np.unique(patterns, return_index=True)

    chance = float(len(firsts)) ** 2
    for column_codes in codes:
        chance *= np.sum(np.square(np.bincount(column_codes[firsts]) / len(firsts)))
    if len(firsts) > inputs.max() + 1 or chance > _LEAST_CHANCE_OF_A_COINCIDENCE:
        return table.take(np.argsort(patterns, kind="stable"))
    return replace(table.take(firsts), weights=np.bincount(patterns, table.weights).astype(float))
