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
from evomlp_learn.measures import as_judged, judges_decisions, score, title_of
from evomlp_learn.model import Decision, TrainedModel
from evomlp_learn.portfolio.learner import Learner
from evomlp_learn.portfolio.quadratic import Quadratic
from evomlp_learn.recipes import Choices
from evomlp_learn.selection import SCALING, build_model, rows_of
from evomlp_learn.simple import simplified
from evomlp_learn.splits import Splits
from evomlp_learn.weights import repeated_by_weight, weights_of
from evomlp_training.encoding import Encoding

BLEND, QUADRATIC, LINEAR = "full blend", "quadratic surface", "linear model"
"""The rivals."""

_LEARNERS_OF_RIVALS: dict[str, list[Learner]] = {QUADRATIC: [Quadratic()], LINEAR: LINEAR_MODELS}
_STRETCHES_IN_TIME = 12
"""Rows in time order are resampled in this many stretches, because neighbours share errors."""
_BOOTSTRAP_SAMPLES = 200


@dataclass(frozen=True)
class Estimate:
    """A score on rows that took no part in building the model.

    Attributes:
        score: The user's measure on the tested rows.
        standard_error: The score's standard error, by resampling those rows, their groups, or
            stretches of their time.
    """

    score: float
    standard_error: float


@dataclass(frozen=True)
class SplitResult:
    """What the models that were built on one outer split gave on its test rows.

    Attributes:
        judged: The outputs of "model" and its rivals, in the form that `as_judged` returns.
        predicted: The model's prediction for each test row.
        importance: The model's `permutation_importance`, of shape (columns, 1 + targets, 2).
    """

    judged: dict[str, Array]
    predicted: Array
    importance: Array

    def of_target(self, index: int) -> "SplitResult":
        """Returns it with the outputs and predictions of only one of several targets."""
        judged = {name: outputs[:, [index]] for name, outputs in self.judged.items()}
        return SplitResult(judged, self.predicted[:, index], self.importance)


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
    targets = model.encoding.targets(test)
    outputs = model.outputs(test.columns)
    judged = {"model": as_judged(measure, outputs, targets, model.decision)}
    for name in rivals:
        rival = blend if name == BLEND else _rival(name, train, measure, seeds)
        judged[name] = as_judged(measure, rival.outputs(test.columns), targets, rival.decision)
    importance = permutation_importance(model, test, measure, seeds)
    return SplitResult(judged, model.predictions(outputs), importance)


def _rival(name: str, train: Table, measure: Fitness, seeds: list[int]) -> TrainedModel:
    learners = _LEARNERS_OF_RIVALS[name]
    return build_model(train, Choices(), measure, seeds, candidates=lambda *_: learners)


def estimates_of(
    results: Sequence[SplitResult], splits: Splits, table: Table, targets: Targets, measure: Fitness
) -> tuple[dict[str, Estimate], float]:
    """Pools the results of the outer splits into one estimate for each contestant.

    Args:
        results: What `evaluate_split` returned for each split.
        splits: The outer splits.
        table: The whole table.
        targets: Its encoded target.
        measure: The user's measure.

    Returns:
        The estimates by contestant, and the standard error of the model's lead over the constant.
    """
    rows = np.concatenate([test_rows for _, test_rows in splits])
    split_of_row = np.repeat(np.arange(len(splits)), [len(test_rows) for _, test_rows in splits])
    judged = {
        name: np.concatenate([result.judged[name] for result in results])
        for name in results[0].judged
    }
    judged["constant"] = _constant_outputs(splits, table, targets, measure)
    units = _resampling_units(table, rows)

    repeats = repeated_by_weight(weights_of(table)[rows])
    rows, split_of_row, units = rows[repeats], split_of_row[repeats], units[repeats]
    judged = {name: outputs[repeats] for name, outputs in judged.items()}
    actual = targets.restored.take(rows)
    if table.in_time_order and title_of(measure) == "r2":
        # Each block's model has seen the level of the block before. Pooled over the blocks, R²
        # would count that as skill.
        blocks = [actual.values[split_of_row == block] for block in range(len(splits))]
        levels = np.concatenate([np.tile(b.mean(axis=0), (len(b), 1)) for b in blocks if len(b)])
        actual = replace(actual, values=actual.values - levels)
        judged = {name: outputs - levels for name, outputs in judged.items()}

    estimates = {}
    resampled = {}
    for name, outputs in judged.items():
        pooled = _pooled_score(measure, outputs, actual, split_of_row, np.arange(len(rows)))
        if title_of(measure) == "r2":
            pooled = round(pooled, 12) + 0.0  # Otherwise the mean would score -4e-17.
        resampled[name] = _bootstrap_scores(measure, outputs, actual, split_of_row, units)
        estimates[name] = Estimate(pooled, _standard_error(resampled[name]))
    return estimates, _standard_error(resampled["model"] - resampled["constant"])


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


def _bootstrap_scores(
    measure: Fitness, judged: Array, actual: Targets, split_of_row: Array, units: Array
) -> Array:
    """Returns the score on each bootstrap sample of the units.

    Every call draws the same samples, so the scores of two contestants can be subtracted.
    """
    rng = np.random.default_rng(0)
    _, unit_of_row = np.unique(units, return_inverse=True)
    unit_count = unit_of_row.max() + 1
    scores = []
    for _ in range(_BOOTSTRAP_SAMPLES):
        times_drawn = np.bincount(rng.integers(unit_count, size=unit_count), minlength=unit_count)
        rows = np.repeat(np.arange(len(actual)), times_drawn[unit_of_row])
        scores.append(_pooled_score(measure, judged, actual, split_of_row, rows))
    return np.array(scores)


def _pooled_score(
    measure: Fitness, judged: Array, actual: Targets, split_of_row: Array, rows: Array
) -> float:
    """Returns the score on the given rows, or NaN if it cannot be computed."""
    parts = [rows]
    if actual.classes and measure.kind is None and not judges_decisions(measure, actual):
        # The splits' models rank on different scales, so a measure such as AUC is averaged.
        splits = split_of_row[rows]
        parts = [rows[splits == split] for split in np.unique(splits)]
    scores = np.array([measure.score(judged[None, part], actual.take(part))[0] for part in parts])
    finite = scores[np.isfinite(scores)]
    return float(finite.mean()) if len(finite) else np.nan


def _standard_error(bootstrap_scores: Array) -> float:
    """Returns half the middle 68%, because on few rows one sample's R² can be hugely negative."""
    finite = bootstrap_scores[np.isfinite(bootstrap_scores)]
    return float(np.ptp(np.quantile(finite, [0.1587, 0.8413])) / 2) if len(finite) else np.nan
