"""Measures of a confusion matrix.

The `totals` of every measure here are counts of shape (n, actual, predicted): one confusion matrix
for each of n networks. A `limit` is the most mistakes that a network with such a loss can have
made, which is when they are all of the kind that the measure minds least.
"""

from functools import lru_cache

import numpy as np
from pydantic import NonNegativeFloat

import evomlp
from evomlp import Array, InputError, Targets, label_key
from evomlp.toolkit import suggest


class _ConfusionMeasure(evomlp.Fitness):
    higher_is_better = True
    ideal = 1.0
    kind = "confusion"
    tasks = ("binary", "multiclass")


class Accuracy(_ConfusionMeasure):
    """The share of rows classified correctly."""

    def from_sum(self, totals: Array, targets: Targets) -> Array:
        """Returns the trace of each confusion matrix over the number of rows."""
        return np.einsum("nii->n", totals) / len(targets)

    def limit(self, losses: Array, targets: Targets) -> Array:
        """Returns the numbers of mistakes that give these error rates."""
        return losses * len(targets)


class BalancedAccuracy(_ConfusionMeasure):
    """The mean recall of the classes that occur."""

    def from_sum(self, totals: Array, targets: Targets) -> Array:
        """Returns the mean over the classes of TP / (TP + FN), for each network."""
        return _mean_ratio(_true_positives(totals), totals.sum(axis=2))

    def limit(self, losses: Array, targets: Targets) -> Array:
        """Returns the mistakes that give these losses if all are in the largest class."""
        sizes = _class_sizes(targets)
        return losses * (np.count_nonzero(sizes) * sizes.max())


class F1(_ConfusionMeasure):
    """F1 of the positive class; with more than two classes, the mean over them."""

    def from_sum(self, totals: Array, targets: Targets) -> Array:
        """Returns 2 TP / (2 TP + FP + FN) for each network."""
        if targets.task == "binary":
            numerator = 2 * totals[:, 1, 1]
            return numerator / np.maximum(numerator + totals[:, 0, 1] + totals[:, 1, 0], 1)
        return _mean_ratio(2 * _true_positives(totals), totals.sum(axis=1) + totals.sum(axis=2))

    def limit(self, losses: Array, targets: Targets) -> Array:
        """Returns the most mistakes that these losses allow."""
        sizes = _class_sizes(targets)
        if targets.task == "binary":
            # With P positive rows and m mistakes, F1 is at most 2 P / (2 P + m).
            return losses * (2.0 * max(sizes[1], 1)) / np.maximum(1 - losses, 1e-30)
        # A class's 1 - F1 is at least half the share of its rows that were missed.
        return losses * (2 * len(sizes) * sizes.max())


class Sensitivity(_ConfusionMeasure):
    """The share of positive rows that are found; with more classes, the mean over them."""

    loophole = "of two classes, a model that calls every row positive scores 1"

    def from_sum(self, totals: Array, targets: Targets) -> Array:
        """Returns TP / (TP + FN) for each network, or NaN if no row is positive."""
        if targets.task == "binary" and not _class_sizes(targets)[1]:
            return np.full(len(totals), np.nan)
        return _rate(_true_positives(totals), totals.sum(axis=2), totals)


class Specificity(_ConfusionMeasure):
    """The share of negative rows that are cleared; with more classes, the mean over them."""

    loophole = "of two classes, a model that calls every row negative scores 1"

    def from_sum(self, totals: Array, targets: Targets) -> Array:
        """Returns TN / (TN + FP) for each network, or NaN if no row is negative."""
        if targets.task == "binary" and not _class_sizes(targets)[0]:
            return np.full(len(totals), np.nan)
        negatives = len(targets) - totals.sum(axis=2)
        false_positives = totals.sum(axis=1) - _true_positives(totals)
        return _rate(negatives - false_positives, negatives, totals)


class Precision(_ConfusionMeasure):
    """The share of positive predictions that are right; with more classes, the mean over them."""

    loophole = "of two classes, a model that finds a single positive row scores 1"

    def from_sum(self, totals: Array, targets: Targets) -> Array:
        """Returns TP / (TP + FP) for each network, or 0 if it predicts no row as positive."""
        return _rate(_true_positives(totals), totals.sum(axis=1), totals)


class GMean(_ConfusionMeasure):
    """The geometric mean of the classes' recalls: with two, of sensitivity and specificity."""

    def from_sum(self, totals: Array, targets: Targets) -> Array:
        """Returns each network's mean over the classes that occur, or NaN if only one does."""
        sizes = _class_sizes(targets)
        if np.count_nonzero(sizes) < 2:
            return np.full(len(totals), np.nan)
        recalls = _true_positives(totals)[:, sizes > 0] / sizes[sizes > 0]
        return (recalls ** (1 / recalls.shape[1])).prod(axis=1)


class MCC(_ConfusionMeasure):
    """Matthews' correlation coefficient."""

    def from_sum(self, totals: Array, targets: Targets) -> Array:
        """Returns the correlation of actual and predicted classes, or 0 if either is constant."""
        rows = float(len(targets))
        actual = totals.sum(axis=2)
        predicted = totals.sum(axis=1)
        covariance = _true_positives(totals).sum(axis=1) * rows - (actual * predicted).sum(axis=1)
        actual_variance = rows**2 - (actual**2).sum(axis=1)
        predicted_variance = rows**2 - (predicted**2).sum(axis=1)
        return covariance / np.maximum(np.sqrt(actual_variance * predicted_variance), 1)

    def limit(self, losses: Array, targets: Targets) -> Array | None:
        """Returns the most mistakes that these losses allow, or None with over two classes."""
        if targets.task != "binary":
            return None
        # MCC² is informedness times markedness, and informedness is at most 1 - m / largest class.
        largest_class = float(_class_sizes(targets).max())
        return np.where(losses < 1, largest_class * losses * (2 - losses), np.inf)


class Cost(_ConfusionMeasure):
    """The mean cost of a row's prediction, by a cost matrix."""

    higher_is_better = False
    ideal = 0.0

    costs: dict[str, dict[str, NonNegativeFloat]] = {}
    """The costs, as {actual: {predicted: cost}}. Any other mistake costs 1, and any other right
    answer 0."""

    def from_sum(self, totals: Array, targets: Targets) -> Array:
        """Returns the total cost of each network's predictions over the number of rows."""
        return (totals * self.matrix(targets.classes)).sum(axis=(1, 2)) / len(targets)

    def limit(self, losses: Array, targets: Targets) -> Array | None:
        """Returns how many of the cheapest mistakes cost this much, or None if one is free."""
        matrix = self.matrix(targets.classes)
        cheapest = matrix[~np.eye(len(matrix), dtype=bool)].min()
        return losses * (len(targets) / cheapest) if cheapest > 0 else None

    def matrix(self, classes: tuple[str, ...]) -> Array:
        """Builds the full cost matrix.

        Args:
            classes: The target's classes, in the order that the rows and columns should have.

        Returns:
            The costs, of shape (actual, predicted).

        Raises:
            InputError: The costs name a class that is not among `classes`.

        Example:
            >>> Cost(costs={"failed": {"ok": 10}}).matrix(("ok", "failed")).tolist()
            [[0.0, 1.0], [10.0, 0.0]]
        """
        matrix = 1 - np.eye(len(classes))
        for actual, row in self.costs.items():
            for predicted, cost in row.items():
                matrix[_class_index(actual, classes), _class_index(predicted, classes)] = cost
        return matrix


@lru_cache(maxsize=1024)
def _class_index(label: str, classes: tuple[str, ...]) -> int:
    """Returns the index of the class that a label names, ignoring case and spacing."""
    keys = [label_key(name) for name in classes]
    if label_key(label) not in keys:
        raise InputError(
            f"the costs name a class {label!r} that the target lacks. {suggest(label, classes)}"
        )
    return keys.index(label_key(label))


@lru_cache(maxsize=2)  # Every batch of a search asks for them.
def _class_sizes(targets: Targets) -> Array:
    return np.bincount(targets.labels, minlength=len(targets.classes))


def _true_positives(counts: Array) -> Array:
    return counts.diagonal(axis1=1, axis2=2)


def _rate(numerators: Array, denominators: Array, counts: Array) -> Array:
    """Returns the positive class's ratio of two, from arrays (n, classes).

    Of more classes, it is the mean over those that occur or are predicted, as in scikit-learn.
    """
    ratios = numerators / np.maximum(denominators, 1)
    if counts.shape[1] == 2:
        return ratios[:, 1]
    is_present = counts.sum(axis=1) + counts.sum(axis=2) > 0
    return (ratios * is_present).sum(axis=1) / is_present.sum(axis=1)


def _mean_ratio(numerators: Array, denominators: Array) -> Array:
    """Returns the mean of ratios (n, classes) over the classes whose denominator is not zero."""
    ratios = numerators / np.maximum(denominators, 1)
    return ratios.sum(axis=1) / np.maximum((denominators > 0).sum(axis=1), 1)
