"""Estimates how a way of building models scores on rows that it never saw.

The "model", its rivals and a "constant" are scored on the same rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evomlp import Array, Fitness, Table, Targets
from evomlp_learn.candidates import LINEAR_MODELS
from evomlp_learn.designs import FEW_ROWS, determine_a_quadratic
from evomlp_learn.importance import permutation_importance
from evomlp_learn.measures import judges_decisions, score
from evomlp_learn.model import Decision, TrainedModel
from evomlp_learn.portfolio.learner import Learner
from evomlp_learn.portfolio.quadratic import Quadratic
from evomlp_learn.recipes import Choices
from evomlp_learn.selection import SCALING, build_model, rows_of
from evomlp_learn.simple import simplified
from evomlp_learn.splits import Splits
from evomlp_learn.tested import CONSTANT, MODEL, Answers, Estimate, Tested, standard_error
from evomlp_learn.weights import repeated_by_weight, weights_of
from evomlp_training.encoding import Encoding

BLEND, QUADRATIC, LINEAR = "full blend", "quadratic surface", "linear model"
"""The rivals."""

_LEARNERS_OF_RIVALS: dict[str, list[Learner]] = {QUADRATIC: [Quadratic()], LINEAR: LINEAR_MODELS}
_STRETCHES_IN_TIME = 12
"""Rows in time order are resampled in this many stretches, because neighbours share errors."""


@dataclass(frozen=True)
class SplitResult:
    """What the models that were built on one outer split gave on its test rows.

    Attributes:
        answers: Those of "model" and its rivals.
        importance: The model's `permutation_importance`, of shape (columns, 1 + targets, 2).
    """

    answers: dict[str, Answers]
    importance: Array


def rivals_for(table: Table, choices: Choices) -> list[str]:
    """Returns the names of what a model of this table is compared with, besides a constant."""
    rivals = [BLEND] if choices.simple else []
    if len(table) <= FEW_ROWS and determine_a_quadratic(
        rows_of(table, Encoding.fit(table, SCALING))
    ):
        rivals.append(QUADRATIC)
    return [*rivals, LINEAR]


def evaluate_split(
    train: Table,
    test: Table,
    choices: Choices,
    measure: Fitness,
    rivals: list[str],
    seeds: list[int],
) -> SplitResult:
    """Builds a model and its rivals on `train`, and applies them to `test`."""
    blend = build_model(train, choices, measure, seeds)
    model = simplified(blend, train, choices, seeds) if choices.simple else blend
    inputs = model.encoding.inputs(test.columns)  # The rivals have the same encoding.
    answers = {MODEL: Answers.of(model, inputs)}
    for name in rivals:
        rival = blend if name == BLEND else _rival(name, train, measure, seeds)
        answers[name] = Answers.of(rival, inputs)
    return SplitResult(answers, permutation_importance(model, test, measure, seeds))


def _rival(name: str, train: Table, measure: Fitness, seeds: list[int]) -> TrainedModel:
    learners = _LEARNERS_OF_RIVALS[name]
    return build_model(train, Choices(), measure, seeds, candidates=lambda *_: learners)


def pooled(
    results: Sequence[SplitResult], splits: Splits, table: Table, targets: Targets, measure: Fitness
) -> Tested:
    """Joins the results of the outer splits, and adds the answers of the best constant.

    Args:
        results: What `evaluate_split` returned for each split.
        splits: The outer splits.
        table: The whole table.
        targets: Its encoded target.
        measure: The user's measure.
    """
    rows = np.concatenate([test_rows for _, test_rows in splits])
    answers = {
        name: Answers.joined([result.answers[name] for result in results])
        for name in results[0].answers
    }
    constant = _constant_outputs(splits, table, targets, measure)
    no_margins = np.full((len(rows), targets.count), np.nan)
    answers[CONSTANT] = Answers(constant, targets.decide(constant), no_margins)
    actual = targets.restored.take(rows)
    if not actual.classes:  # The table's own values have no rounding errors from the encoding.
        actual = replace(actual, values=table.target_values[rows].reshape(len(rows), -1))
    return Tested(
        actual=actual,
        answers=answers,
        weights=weights_of(table)[rows],
        splits=np.repeat(np.arange(len(splits)), [len(test_rows) for _, test_rows in splits]),
        units=_resampling_units(table, rows),
        in_time_order=table.in_time_order,
    )


def estimates_of(tested: Tested, measure: Fitness) -> tuple[dict[str, Estimate], float]:
    """Returns each contestant's estimate, and the standard error of the lead over the constant."""
    resampled = {name: tested.bootstrap_scores(measure, name) for name in tested.answers}
    estimates = {
        name: Estimate(tested.score(measure, name), standard_error(scores))
        for name, scores in resampled.items()
    }
    return estimates, standard_error(resampled[MODEL] - resampled[CONSTANT])


def _constant_outputs(splits: Splits, table: Table, targets: Targets, measure: Fitness) -> Array:
    """Returns the best constant answer for every tested row, in the user's units."""
    outputs = []
    weights = weights_of(table)
    for train_rows, test_rows in splits:
        # Outside a sequence, one constant serves all folds. One fitted to a fold would lean
        # against the rows that the fold left out.
        rows = train_rows if table.in_time_order else np.arange(len(table))
        known = targets.take(rows[repeated_by_weight(weights[rows])])
        outputs.append(np.tile(_best_constant(measure, known), (len(test_rows), 1)))
    return targets.restore(np.concatenate(outputs))


def _best_constant(measure: Fitness, targets: Targets) -> Array:
    """Returns the row of outputs that scores best: one of the classes, the mean or the median."""
    if judges_decisions(measure, targets):
        candidates = list(targets.one_hot(np.arange(len(targets.classes))).astype(float))
    else:
        candidates = [targets.values.mean(axis=0), np.median(targets.values, axis=0)]
    scores = [
        score(measure, np.tile(candidate, (len(targets), 1)), targets, Decision())
        for candidate in candidates
    ]
    losses = np.nan_to_num(measure.loss(np.array(scores)), nan=np.inf)
    return candidates[int(losses.argmin())]


def _resampling_units(table: Table, rows: Array) -> Array:
    """Returns a label for each tested row. Rows with the same label are resampled together."""
    if table.in_time_order:
        return np.arange(len(rows)) * _STRETCHES_IN_TIME // len(rows)
    if table.groups is not None:
        return table.groups[rows]
    return rows
