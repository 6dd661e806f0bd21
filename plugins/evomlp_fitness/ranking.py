"""Measures of how the outputs order the rows."""

import numpy as np

import evomlp
from evomlp import Array, Targets


class AUC(evomlp.Fitness):
    """The area under the ROC curve; with more than two classes, the one-against-rest mean."""

    higher_is_better = True
    ideal = 1.0
    tasks = ("binary", "multiclass")

    def score(self, outputs: Array, targets: Targets) -> Array:
        """Returns each network's area, or NaN if all rows are of one class."""
        # A single output stands for the second of two classes.
        output_classes = np.arange(len(targets.classes))[-outputs.shape[2] :]
        areas = []
        for output, label in enumerate(output_classes):
            is_member = targets.labels == label
            if 0 < is_member.sum() < len(targets):
                areas.append(_area(outputs[:, :, output], is_member))
        if not areas:
            return np.full(len(outputs), np.nan)
        return np.mean(areas, axis=0)


def _area(scores: Array, is_positive: Array) -> Array:
    """Returns the share of (positive, negative) pairs that scores (n, rows) order rightly."""
    positives = np.sort(scores[:, is_positive])
    negatives = np.sort(scores[:, ~is_positive])
    # Both searches count a win and only one counts a tie, so a tie is worth half.
    doubled_wins = [
        negative.searchsorted(positive, "left").sum()
        + negative.searchsorted(positive, "right").sum()
        for positive, negative in zip(positives, negatives, strict=True)
    ]
    areas = np.array(doubled_wins) / (2 * positives.shape[1] * negatives.shape[1])
    return np.where(np.isnan(scores).any(axis=1), np.nan, areas)
