"""Measures how much a model relies on each column, by shuffling the column."""

import numpy as np

from evomlp import Array, Fitness, Table, Targets
from evomlp_learn.measures import as_judged
from evomlp_learn.model import TrainedModel
from evomlp_learn.weights import repeated_by_weight, weights_of

_MAX_ROWS = 2000
_MAX_REPEATS = 5
_CELLS_TO_SHUFFLE = 10_000
"""A table with fewer cells is repeated, so that one lucky shuffle counts for less."""


def permutation_importance(
    model: TrainedModel, table: Table, measure: Fitness, seeds: list[int]
) -> Array:
    """Returns how much worse the model does on the table when each column is shuffled.

    Returns:
        An array of shape (columns, 1 + targets, 2): for all targets and then for each, the rise in
        the measure's loss and in the squared error.
    """
    rng = np.random.default_rng(seeds)
    rows = rng.permutation(repeated_by_weight(weights_of(table), repeats=3))[:_MAX_ROWS]
    samples = model.encoding.samples(table.take(rows))
    cells = len(samples) * len(table.columns)
    repeats = max(1, min(_MAX_REPEATS, _CELLS_TO_SHUFFLE // cells))
    inputs = np.tile(samples.inputs, (repeats, 1))
    targets = samples.targets.take(np.tile(np.arange(len(samples)), repeats))

    unshuffled_losses = _losses(model, inputs, targets, measure)
    shuffled_losses = []
    for span in model.encoding.spans():
        original = inputs[:, span].copy()
        inputs[:, span] = rng.permutation(original)
        shuffled_losses.append(_losses(model, inputs, targets, measure))
        inputs[:, span] = original
    return np.array(shuffled_losses) - unshuffled_losses


def _losses(model: TrainedModel, inputs: Array, targets: Targets, measure: Fitness) -> Array:
    """Returns the measure's loss and the mean squared error, of all targets and then of each."""
    outputs = model.average(inputs)
    judged = as_judged(measure, outputs, targets, model.decision)[None]
    scores = [*measure.score(judged, targets.restored)] * 2
    if targets.count > 1:
        scores[1:] = measure.score_each(judged, targets.restored)[:, 0]
    errors = [each.mean() for each in np.hsplit(np.square(outputs - targets.values), targets.count)]
    return np.column_stack([measure.loss(np.array(scores)), [np.mean(errors), *errors]])
