"""Splits a prediction into what each input contributes, by Shapley values.

A row is built up from the typical row, which has each column's median or commonest category, one
column at a time. An input's contribution is the change that it makes, averaged over the orders in
which that can be done. So the typical row's prediction and the contributions add up to the row's.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from evomlp import Array, Column, InputError
from evomlp_learn.cells import typical_value
from evomlp_learn.model import TrainedModel
from evomlp_training.encoding import NumberCode

_MOST_COLUMNS = 1000
_MOST_COLUMNS_FOR_ALL_ORDERS = 8
_EVALUATIONS_OF_A_ROW = 256
_LEAST_PAIRS_OF_ORDERS = 2
_CELLS_AT_ONCE = 1_000_000


def typical_row(model: TrainedModel) -> list[Column]:
    """Returns one row with each column's median, or its commonest category."""
    columns = []
    for code in model.encoding.columns:
        if isinstance(code, NumberCode):
            columns.append(Column(code.name, np.array([typical_value(model, code)]), code.kind))
        else:
            columns.append(Column.of_labels(code.name, (code.known or code.levels)[:1]))
    return columns


def explanations(model: TrainedModel, columns: Sequence[Column]) -> dict[str, Array]:
    """Returns the columns of `predict --explain`, by name, for rows that are as in training.

    Of two classes, they explain the second one's probability; of more, the predicted one's.
    """
    encoding = model.encoding
    if len(columns) > _MOST_COLUMNS:
        raise InputError(
            f"up to {_MOST_COLUMNS:,} columns can be explained, and the model has {len(columns):,}"
        )
    inputs = encoding.inputs(columns)
    typical = encoding.inputs(typical_row(model))
    contributions = _shapley_values(model, inputs, typical)
    baselines = np.repeat(model.numbers(typical), len(inputs), axis=0)
    if model.classes:
        rows = np.arange(len(inputs))
        is_binary = len(model.classes) == 2
        classes = np.ones_like(rows) if is_binary else model.predictions(model.average(inputs))
        contributions = contributions[rows, :, classes, None]
        baselines = baselines[rows, classes, None]

    explained = {}
    for index, suffix in enumerate(model.suffixes):
        explained[f"baseline{suffix}"] = baselines[:, index]
        for position, code in enumerate(encoding.columns):
            explained[f"contribution{suffix}_{code.name}"] = contributions[:, position, index]
    return explained


def _shapley_values(model: TrainedModel, inputs: Array, typical: Array) -> Array:
    """Returns the contributions (rows, columns, classes or targets)."""
    widths = [code.width for code in model.encoding.columns]
    subsets, sums = _subsets_and_sums(len(widths))
    is_own = np.repeat(subsets, widths, axis=1)
    step = max(1, _CELLS_AT_ONCE // is_own.size)
    contributions = []
    for first in range(0, len(inputs), step):
        mixed = np.where(is_own, inputs[first : first + step, None], typical)
        values = model.numbers(mixed.reshape(-1, inputs.shape[1]))
        values = values.reshape(len(mixed), len(subsets), -1)
        shares = sums @ values
        is_rounding = np.abs(shares) < 1e-12 * np.abs(values).max(axis=1, keepdims=True)
        contributions.append(np.where(is_rounding, 0, shares))
    return np.concatenate(contributions)


def _subsets_and_sums(columns: int) -> tuple[Array, Array]:
    """Returns subsets (subsets, columns), and their factors in the contributions, transposed."""
    if columns <= _MOST_COLUMNS_FOR_ALL_ORDERS:
        subsets = np.array(list(itertools.product([False, True], repeat=columns)))
        # The share of the orders in which a column follows just so many given others.
        shares = np.array([1 / (columns * math.comb(columns - 1, size)) for size in range(columns)])
        others = subsets.sum(axis=1) - subsets.T
        return subsets, np.where(subsets.T, 1, -1) * shares[others]

    # An order and its reverse are together exact for effects of single columns and of pairs.
    rng = np.random.default_rng(0)
    pairs = max(_LEAST_PAIRS_OF_ORDERS, _EVALUATIONS_OF_A_ROW // (2 * columns))
    ranks = np.array([rng.permutation(columns) for _ in range(pairs)])
    ranks = np.vstack([ranks, columns - 1 - ranks])
    sizes = np.arange(columns + 1)[:, None]
    subsets = np.vstack([rank < sizes for rank in ranks])
    sums = np.vstack([(rank + 1 == sizes).astype(float) - (rank == sizes) for rank in ranks])
    return subsets, sums.T / len(ranks)
