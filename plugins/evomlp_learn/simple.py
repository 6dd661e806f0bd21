"""Teaches one small network to answer as a blend does, for where a blend is too large to go.

The blend can be asked about any row. So the small network learns from far more rows than the table
has, and from answers without noise.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evomlp import Array, Table
from evomlp_learn.candidates import hidden_sizes
from evomlp_learn.intervals import NORMAL_QUANTILE, Margin
from evomlp_learn.model import Member, TrainedModel
from evomlp_learn.portfolio.full_batch import FullBatch
from evomlp_learn.portfolio.learner import in_words
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.portfolio.transformed import Transform, encoded_zero, spans_decades
from evomlp_learn.recipes import Choices
from evomlp_learn.selection import rows_of
from evomlp_learn.stack import Stack, distances
from evomlp_training.encoding import Encoding, NumberCode

_MOST_REAL_ROWS = 12_000
_MADE_UP_ROWS = 8000
_ROWS_FOR_NEIGHBOURS = 2000
_NEIGHBOURS = 10
_EVALUATIONS = 1200


def simplified(
    blend: TrainedModel, table: Table, choices: Choices, seeds: Sequence[int]
) -> TrainedModel:
    """Returns the model with one small network in place of its members.

    Args:
        blend: The model to imitate. Its encoding and decision rule are kept.
        table: The rows that it learnt from.
        choices: The user's layers, activation and budget, if any, are the small network's.
        seeds: The integers that determine the random draws.
    """
    is_shape_open = choices.hidden is None and choices.activation is None
    if len(blend.members) == 1 and is_shape_open:  # A quadratic or a plane is simpler still.
        return replace(blend, about=blend.about | {"simple": blend.about["won"][0]["recipe"]})

    rng = np.random.default_rng([*seeds, 1])
    encoding, form = blend.encoding, blend.encoding.form
    real = rows_of(table, encoding).at_most(_MOST_REAL_ROWS, rng)
    asked = real.followed_by(_rows_in_between(real, encoding, rng))
    lessons = replace(asked, targets=blend.average(asked.inputs))

    undoing = []
    if not form.classes and form.count == 1 and spans_decades(table.target.values):
        transform = Transform.fit(real.targets[:, 0].astype(float), encoded_zero(form))
        lessons, undoing = transform.applied(lessons), list(transform.undoing(0).layers)

    model = choices.perceptron((16, 16), "tanh")
    hidden = hidden_sizes(model, encoding.width, form)
    pupil = FullBatch(hidden, model.activation, 0.03, None, choices.evaluations or _EVALUATIONS)
    network, point = pupil.trained(lessons, rng)
    stack = network.stack(point).then(*undoing)
    about = {"simple": f"{in_words(hidden, model.activation)}, with {network.weights:,} weights"}
    margins = _margins_of_a_pupil(stack, blend, asked, rng)
    return replace(blend, members=[Member(stack)], about=blend.about | about, margins=margins)


def _margins_of_a_pupil(
    pupil: Stack, blend: TrainedModel, asked: Rows, rng: np.random.Generator
) -> list[Margin]:
    """It misses what the blend says, and the blend misses the truth as its own margins tell."""
    if not blend.margins:
        return []
    outputs = pupil.outputs(asked.inputs)
    taught, margins = blend.average_and_margins(asked.inputs)
    deviations = margins / blend.encoding.form.scale / NORMAL_QUANTILE
    errors = taught - outputs + deviations * rng.standard_normal(outputs.shape)
    return [
        Margin.fit(asked.inputs, output, np.zeros(len(output)), own, asked.weights)
        for output, own in zip(outputs.T, errors.T, strict=True)
    ]


def _rows_in_between(real: Rows, encoding: Encoding, rng: np.random.Generator) -> Rows:
    """Returns rows that each mix a real one with one of its neighbours, column by column."""
    sample = real.at_most(_ROWS_FOR_NEIGHBOURS, rng)
    inputs = sample.inputs.astype(np.float64)
    neighbours = np.argsort(distances(inputs, inputs), axis=1)[:, : _NEIGHBOURS + 1]
    firsts = rng.integers(len(sample), size=_MADE_UP_ROWS)
    seconds = neighbours[firsts, rng.integers(neighbours.shape[1], size=_MADE_UP_ROWS)]

    made_up = sample.take(firsts)
    for code, span in zip(encoding.columns, encoding.spans(), strict=True):
        shares: Array = rng.random((_MADE_UP_ROWS, 1))
        if not isinstance(code, NumberCode) or code.flags_empty:
            shares = shares.round()  # There is nothing between two categories.
        made_up.inputs[:, span] += shares * (inputs[seconds, span] - inputs[firsts, span])
    return made_up
