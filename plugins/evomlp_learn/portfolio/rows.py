"""The rows that a learner is fitted to."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from evomlp import Array, Targets

Link = Literal["linear", "sigmoid", "softmax"]
"""What turns a network's last sums, its *logits*, into outputs. It also decides the loss."""

_LINKS: dict[str, Link] = {"regression": "linear", "binary": "sigmoid", "multiclass": "softmax"}
_LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded rows with their weights, all in float32.

    Attributes:
        inputs: Of shape (rows, inputs).
        targets: Of shape (rows, outputs): standardised numbers, or the classes' probabilities.
        weights: Of shape (rows,), with a mean near 1.
        link: "linear" for numbers, "sigmoid" for two classes, and "softmax" for more.
    """

    inputs: Array
    targets: Array
    weights: Array
    link: Link

    def __post_init__(self) -> None:
        for name in ("inputs", "targets", "weights"):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), np.float32))

    @classmethod
    def of(cls, inputs: Array, targets: Targets, weights: Array) -> Self:
        """Returns the rows with these encoded inputs, targets and weights."""
        return cls(inputs, targets.values, weights, _LINKS[targets.task])

    def as_targets(self, form: Targets) -> Targets:
        """Returns their targets in a form that has the names of the classes, or the scale."""
        labels = form.decide(self.targets) if form.classes else np.zeros(len(self), np.intp)
        return replace(form, values=self.targets, labels=labels)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Array | slice) -> "Rows":
        """Returns only these rows."""
        return Rows(self.inputs[rows], self.targets[rows], self.weights[rows], self.link)

    def followed_by(self, others: "Rows") -> "Rows":
        """Returns these rows and then the others."""
        inputs = np.vstack([self.inputs, others.inputs])
        targets = np.vstack([self.targets, others.targets])
        return Rows(inputs, targets, np.append(self.weights, others.weights), self.link)

    def at_most(self, count: int, rng: np.random.Generator) -> "Rows":
        """Returns all rows, or a random sample if they are more than so many."""
        return self if len(self) <= count else self.take(rng.permutation(len(self))[:count])

    def loss(self, outputs: Array) -> float:
        """Returns the weighted mean of the squared error, or of the log loss, of these outputs."""
        return float(np.average(self.losses(outputs), weights=self.weights))

    def losses(self, outputs: Array, rows: Array | slice = slice(None)) -> Array:
        """Maps the outputs (rows, outputs) for some rows to their squared errors or log losses."""
        outputs, targets = outputs.astype(np.float64, copy=False), self.targets[rows]
        if self.link == "linear":
            return np.square(outputs - targets).sum(axis=1)
        losses = -np.vecdot(targets, np.log(outputs.clip(_LEAST_PROBABILITY)))
        if self.link == "sigmoid":
            losses -= np.vecdot(1 - targets, np.log((1 - outputs).clip(_LEAST_PROBABILITY)))
        return losses


def between_extremes(inputs: Array) -> Array:
    """Marks the cells of inputs (rows, inputs) that are neither their column's least nor its most.

    An input without any has at most two values, so it can show no curve or kink.
    """
    return (inputs > inputs.min(axis=0)) & (inputs < inputs.max(axis=0))
