"""Tunes the rule that turns probabilities into a class, so that it serves the user's measure."""

import numpy as np

from evomlp import Array, Fitness, Targets
from evomlp.sums import count_confusion
from evomlp_fitness.counts import Accuracy, Cost
from evomlp_learn.measures import judges_decisions, score
from evomlp_learn.model import Decision

_THRESHOLDS = np.linspace(0.01, 0.99, 99)
_CASES_FOR_HALF_TRUST = 100
"""With this many rows or groups of the rarest class, observed and expected counts weigh alike."""


def tune_decision(
    measure: Fitness, probabilities: Array, targets: Targets, groups: Array | None = None
) -> Decision:
    """Returns the decision rule that does best by the measure.

    Args:
        measure: The user's measure.
        probabilities: Outputs (rows, outputs) of networks that did not see these rows.
        targets: The targets of those rows.
        groups: The group of each row, if rows of one group depend on one another.
    """
    # For accuracy the likeliest class is already best, and tuning would add only noise.
    if not judges_decisions(measure, targets) or isinstance(measure, Accuracy):
        return Decision()
    is_binary = targets.task == "binary"
    if is_binary:
        candidates = _threshold_rules(probabilities[:, 0])
    elif isinstance(measure, Cost):
        return Decision(payoff=(-measure.matrix(targets.classes)).tolist())
    else:
        candidates = _class_weight_rules(targets)

    trust = _trust_in_observed_counts(targets, groups)
    scores = [_shrunk_score(measure, rule, probabilities, targets, trust) for rule in candidates]
    losses = np.nan_to_num(measure.loss(np.array(scores)), nan=np.inf)
    best = np.flatnonzero(losses == losses.min())
    # A tie goes to the middle threshold, or to the mildest class weights.
    index = best[len(best) // 2] if is_binary else best[0]
    return candidates[index]


def _threshold_rules(probabilities: Array) -> list[Decision]:
    """Returns rules for two classes, with rising thresholds."""
    # A very rare class needs thresholds below 0.01, which the quantiles supply.
    quantiles = np.quantile(probabilities, _THRESHOLDS[4::10]).clip(1e-4, 1 - 1e-4)
    thresholds = np.union1d(_THRESHOLDS.round(2), quantiles.round(4))
    return [Decision(threshold=float(threshold)) for threshold in thresholds]


def _class_weight_rules(targets: Targets) -> list[Decision]:
    """Returns rules for several classes, which favour the rare ones more and more."""
    shares = np.maximum(targets.values.mean(axis=0), 1 / len(targets))
    return [Decision(payoff=np.diag(shares**-power).tolist()) for power in np.linspace(0, 1, 9)]


def _trust_in_observed_counts(targets: Targets, groups: Array | None) -> float:
    """Returns a weight from 0 to 1. With few cases, the rule that did best mostly had luck."""
    units = np.arange(len(targets)) if groups is None else groups
    cases = [len(np.unique(units[targets.labels == label])) for label in np.unique(targets.labels)]
    return min(cases) / (min(cases) + _CASES_FOR_HALF_TRUST)


def _shrunk_score(
    measure: Fitness, decision: Decision, probabilities: Array, targets: Targets, trust: float
) -> float:
    """Scores the observed confusion matrix, shrunk towards the one that the probabilities imply."""
    if measure.fused_kind != "confusion":
        return score(measure, probabilities, targets, decision)
    predicted = decision(probabilities)
    class_count = len(targets.classes)
    if class_count == 2:
        probabilities = np.hstack([1 - probabilities, probabilities])
    expected = probabilities.T @ np.eye(class_count)[predicted]
    observed = count_confusion(predicted[None], targets.labels, class_count)
    return float(measure.from_sum(trust * observed + (1 - trust) * expected, targets)[0])
