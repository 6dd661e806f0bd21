"""Scores what some contestants answered for rows that they never saw."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evomlp import Array, Fitness, Targets
from evomlp.references import resolve
from evomlp.sums import count_confusion
from evomlp_learn.measures import judges_decisions, title_of
from evomlp_learn.model import TrainedModel
from evomlp_learn.weights import repeated_by_weight

MODEL, CONSTANT = "model", "constant"

_USUAL_FOR_NUMBERS = {"RMSE": "rmse", "MAE": "mae"}
_USUAL_FOR_CLASSES = {"recall": "sensitivity", "precision": "precision", "AUC": "auc"}
_BOOTSTRAP_SAMPLES = 200


def usual_measures(targets: Targets) -> dict[str, Fitness]:
    """Returns the measures that are shown beside the user's own, by their titles."""
    names = _USUAL_FOR_CLASSES if targets.classes else _USUAL_FOR_NUMBERS
    return {title: resolve(Fitness, name) for title, name in names.items()}


@dataclass(frozen=True)
class Estimate:
    """A score on rows that took no part in building the model.

    Attributes:
        score: A measure on the tested rows.
        standard_error: The score's standard error, by resampling those rows, their groups, or
            stretches of their time.
    """

    score: float
    standard_error: float


@dataclass(frozen=True)
class Answers:
    """What one contestant said of some rows.

    Attributes:
        values: Numbers in the targets' units, or probabilities, as (rows, outputs). Two classes
            have one output, for the second.
        decided: The index of each row's predicted class, or 0 for numbers, as (rows,).
        margins: How far a number's interval reaches, or NaN, as (rows, targets).
    """

    values: Array
    decided: Array
    margins: Array

    @classmethod
    def of(cls, model: TrainedModel, inputs: Array) -> Self:
        """Returns a model's answers for encoded inputs (rows, inputs)."""
        outputs, margins = model.average_and_margins(inputs)
        predicted = model.predictions(outputs)
        if model.classes:
            return cls(model.probabilities(outputs)[:, -outputs.shape[1] :], predicted, margins)
        return cls(predicted.reshape(outputs.shape), np.zeros(len(outputs), np.intp), margins)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Returns the answers for the rows of all parts, one after another."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Tested:
    """Rows with their true targets, and what each contestant answered.

    Attributes:
        actual: The targets, in the user's units.
        answers: By contestant, of which the first is "model".
        weights: How much each row counts.
        splits: The number of the split that tested each row.
        units: A label for each row. Rows with the same label are resampled together.
        in_time_order: Whether the splits are blocks of a sequence.
    """

    __test__ = False  # It is no test, whatever pytest makes of its name.

    actual: Targets
    answers: dict[str, Answers]
    weights: Array
    splits: Array
    units: Array
    in_time_order: bool = False

    def of_target(self, index: int) -> Self:
        """Returns it with only one of its targets."""
        if self.actual.count == 1:
            return self
        answers = {
            name: Answers(own.values[:, [index]], own.decided, own.margins[:, [index]])
            for name, own in self.answers.items()
        }
        return replace(self, actual=self.actual.each[index], answers=answers)

    @property
    def errors_in_margins(self) -> Array:
        """The size of the model's errors on its one target, as multiples of their margins."""
        model = self.answers[MODEL]
        return np.abs(self.actual.values - model.values)[:, 0] / model.margins[:, 0]

    @property
    def coverage(self) -> float:
        """The share of the values of its one target that the model's intervals hold, or NaN."""
        ratios = self.errors_in_margins
        if np.isnan(ratios).any():
            return np.nan
        return float(np.average(ratios <= 1, weights=self.weights))

    @property
    def confusion(self) -> Array:
        """The counts of rows, with actual classes as rows and the model's as columns."""
        decided = self.answers[MODEL].decided[None]
        return count_confusion(decided, self.actual.labels, len(self.actual.classes))[0].astype(int)

    def score(self, measure: Fitness, contestant: str = MODEL) -> float:
        """Returns a contestant's score, or NaN if it cannot be computed."""
        pooled = self._pooled(measure, *self._judged(measure, contestant), self._repeated_rows)
        # Otherwise the mean would have an R² of -4e-17.
        return round(pooled, 12) + 0.0 if title_of(measure) == "r2" else pooled

    def estimate(self, measure: Fitness, contestant: str = MODEL) -> Estimate:
        """Returns the score with its standard error."""
        resampled = self.bootstrap_scores(measure, contestant)
        return Estimate(self.score(measure, contestant), standard_error(resampled))

    def bootstrap_scores(self, measure: Fitness, contestant: str) -> Array:
        """Returns the score on each bootstrap sample of the units.

        Every call draws the same samples, so the scores of two contestants can be subtracted.
        """
        rng = np.random.default_rng(0)
        judged, actual = self._judged(measure, contestant)
        _, unit_of_row = np.unique(self.units[self._repeated_rows], return_inverse=True)
        units = unit_of_row.max() + 1
        scores = []
        for _ in range(_BOOTSTRAP_SAMPLES):
            times_drawn = np.bincount(rng.integers(units, size=units), minlength=units)
            rows = np.repeat(self._repeated_rows, times_drawn[unit_of_row])
            scores.append(self._pooled(measure, judged, actual, rows))
        return np.array(scores)

    @cached_property
    def _repeated_rows(self) -> Array:
        return repeated_by_weight(self.weights)

    def _judged(self, measure: Fitness, contestant: str) -> tuple[Array, Targets]:
        """Returns the outputs and the targets in the form that the measure is applied to."""
        answers, actual = self.answers[contestant], self.actual
        if judges_decisions(measure, actual):
            return actual.one_hot(answers.decided).astype(float), actual
        if not (self.in_time_order and title_of(measure) == "r2"):
            return answers.values, actual
        # Each block's model has seen the level of the block before. Pooled over the blocks, R²
        # would count that as skill.
        levels = np.zeros(actual.values.shape)
        for block in np.unique(self.splits[self._repeated_rows]):
            rows = self._repeated_rows[self.splits[self._repeated_rows] == block]
            levels[self.splits == block] = actual.values[rows].mean(axis=0)
        return answers.values - levels, replace(actual, values=actual.values - levels)

    def _pooled(self, measure: Fitness, judged: Array, actual: Targets, rows: Array) -> float:
        parts = [rows]
        if actual.classes and measure.kind is None and not judges_decisions(measure, actual):
            # The splits' models rank on different scales, so a measure such as AUC is averaged.
            splits = self.splits[rows]
            parts = [rows[splits == split] for split in np.unique(splits)]
        scores = np.array([measure.score(judged[None, own], actual.take(own))[0] for own in parts])
        finite = scores[np.isfinite(scores)]
        return float(finite.mean()) if len(finite) else np.nan


def standard_error(bootstrap_scores: Array) -> float:
    """Returns half the middle 68%, because on few rows one sample's R² can be hugely negative."""
    finite = bootstrap_scores[np.isfinite(bootstrap_scores)]
    return float(np.ptp(np.quantile(finite, [0.1587, 0.8413])) / 2) if len(finite) else np.nan
