"""Which learners are tried on a table. benchmarks/portfolio.py measures what each is worth."""

from dataclasses import replace

import numpy as np

from evomlp import InputError, Targets
from evomlp_learn.portfolio.bayesian import BayesianNetwork
from evomlp_learn.portfolio.full_batch import FullBatch
from evomlp_learn.portfolio.learner import Learner
from evomlp_learn.portfolio.mini_batch import MiniBatch
from evomlp_learn.portfolio.quadratic import MOST_INPUTS, Quadratic
from evomlp_learn.portfolio.radial import RadialNetwork
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.portfolio.transformed import Transformed, encoded_zero, is_skewed
from evomlp_learn.recipes import Choices, smooth_recipes
from evomlp_learn.splits import LARGE_TABLE
from evomlp_mlp import MLP

LINEAR_MODELS: list[Learner] = [
    FullBatch((), "relu", decay, evaluations=100) for decay in (10.0, 0.3)
]

_SMALL_TABLE = 1500
_BAYESIAN_WEIGHTS = 200
_MOST_WEIGHTS = 10_000_000


def candidates_for(choices: Choices, rows: Rows, form: Targets) -> list[Learner]:
    """Returns the learners to try for one target.

    Args:
        choices: What the user has fixed.
        rows: All the rows to learn from.
        form: The form of that target.
    """
    if choices.optimizer != "auto":
        return [*smooth_recipes(choices, form)]
    learners = perceptrons_for(choices, rows, form)
    if not choices.allow_any_learner:
        return learners

    hidden = (64, 64) if len(rows) < _SMALL_TABLE else (128, 64)
    on_ramps = MiniBatch(hidden, is_sparse=False, most_epochs=choices.evaluations)
    is_large = len(rows) > LARGE_TABLE
    radial = RadialNetwork(units=500, rows_for_widths=3072) if is_large else RadialNetwork()
    radial = replace(radial, evaluations=_within(radial.evaluations, choices.evaluations))
    learners += [on_ramps, radial]
    if form.classes or is_large:
        learners.append(replace(on_ramps, is_sparse=True))
    if not form.classes:
        return learners + _only_for_numbers(choices, rows, form, radial)
    if not is_large:
        like_widths = replace(
            radial, has_like_widths=True, evaluations=_within(10, choices.evaluations)
        )
        learners += [replace(on_ramps, mixes_rows=True), like_widths]
    return learners


def _only_for_numbers(
    choices: Choices, rows: Rows, form: Targets, radial: Learner
) -> list[Learner]:
    inputs = rows.inputs.shape[1]
    bayesian: list[Learner] = []
    if inputs + 2 <= _BAYESIAN_WEIGHTS:
        network = BayesianNetwork(int(np.clip(_BAYESIAN_WEIGHTS // (inputs + 2), 2, 8)))
        bayesian.append(replace(network, steps=_within(network.steps, choices.evaluations)))
    learners = [*bayesian, Quadratic()] if inputs <= MOST_INPUTS else [*bayesian]
    if is_skewed(rows.targets[:, 0]):
        learners += [Transformed(learner, encoded_zero(form)) for learner in (radial, *bayesian)]
    return learners


def _within(usual: int, budget: int | None) -> int:
    return min(usual, budget or usual)


def perceptrons_for(choices: Choices, rows: Rows, form: Targets) -> list[Learner]:
    """Returns the linear models and the perceptrons by L-BFGS, in any shape that the user fixed."""
    # More rows support a wider network, and need more steps to fit it.
    is_small = len(rows) < _SMALL_TABLE
    evaluations = choices.evaluations or (300 if is_small else 500)

    def perceptron(model: MLP, decay: float, gate_decay: float | None) -> FullBatch:
        hidden = hidden_sizes(model, rows.inputs.shape[1], form)
        return FullBatch(hidden, model.activation, decay, gate_decay, evaluations)

    relu = choices.perceptron((32,), "relu")
    learners: list[Learner] = [*LINEAR_MODELS] if choices.hidden is None else []
    learners += [
        perceptron(choices.perceptron((32, 32), "relu"), decay=0.3, gate_decay=3),
        perceptron(choices.perceptron((16,), "tanh"), decay=1, gate_decay=1),
    ]
    if not form.classes:  # So weak a decay suits only a target with little noise.
        learners.append(perceptron(relu, decay=0.03, gate_decay=None))
    if not choices.allow_any_learner:
        learners += [perceptron(relu, decay=10, gate_decay=None), perceptron(relu, 2, gate_decay=3)]
    return learners


def hidden_sizes(model: MLP, inputs: int, form: Targets) -> tuple[int, ...]:
    """Returns a perceptron's hidden sizes, or raises InputError if it is too large."""
    network = model.network(inputs, form)
    if network.dimension > _MOST_WEIGHTS:
        raise InputError(
            f"such a network has {network.dimension:,} weights, and the limit is "
            f"{_MOST_WEIGHTS:,}; give smaller hidden layers"
        )
    return network.sizes[1:-1]
