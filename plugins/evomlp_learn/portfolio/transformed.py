"""Learns the logarithm or the square root of a skewed target, and predicts in its own units."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from evomlp import Array, Targets
from evomlp_learn.portfolio.learner import Fit, Learner
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.stack import Stack, Untransform
from evomlp_networks.layers import Dense

_LEAST_SKEWNESS = 0.5
_LEAST_RATIO_OF_DECADES = 100
_ROWS_FOR_THE_CORRECTION = 1000
_REACH = 0.5
"""A prediction stays within so many standard deviations of the transformed training values."""


def is_skewed(values: Array) -> bool:
    """Tells whether a target's values (rows,) have a long tail on one side."""
    return abs(_skewness(values)) > _LEAST_SKEWNESS and len(np.unique(values)) > 2


def spans_decades(amounts: Array) -> bool:
    """Tells whether a target is positive, and its top twentieth far above its lowest."""
    low, high = np.quantile(amounts, [0.05, 0.95])
    return bool(amounts.min() > 0 and high > _LEAST_RATIO_OF_DECADES * low)


def encoded_zero(form: Targets) -> float:
    """Returns what a target of 0 is encoded as."""
    return float(-form.offset / form.scale)


def _skewness(values: Array) -> float:
    centred = values - values.mean(dtype=np.float64)
    variance = np.mean(centred**2)
    return float(np.mean(centred**3) / variance**1.5) if variance > 1e-24 else 0.0


@dataclass(frozen=True)
class Transform:
    """The standardised logarithm or root of an *amount*: a target's distance from an origin.

    Attributes:
        inverse: The layer that gives the amount back.
        direction: 1 if the long tail is of high values, and -1 if of low ones.
        origin: An encoded value beyond the short end.
        mean: Of the logarithms or roots.
        deviation: Of the same.
    """

    inverse: Untransform
    direction: int
    origin: float
    mean: float
    deviation: float

    @classmethod
    def fit(cls, values: Array, zero: float) -> Self:
        """Returns the transform that leaves encoded values (rows,) least skewed.

        `zero` is the encoded value of 0. It is the origin of a target that is always above it.
        """
        direction = 1 if _skewness(values) >= 0 else -1
        origin = zero
        if direction < 0 or values.min() <= zero:
            edge = values.min() if direction > 0 else values.max()
            gaps = np.abs(values - edge)
            origin = edge - direction * (np.quantile(gaps[gaps > 0], 0.1) if gaps.any() else 1)
        amounts = direction * (values - origin)
        function: Literal["exp", "square"] = "square"
        transformed = np.sqrt(amounts)
        if spans_decades(amounts) or abs(_skewness(np.log(amounts))) < abs(_skewness(transformed)):
            function, transformed = "exp", np.log(amounts)
        deviation = float(transformed.std()) or 1.0
        low, high = transformed.min() - _REACH * deviation, transformed.max() + _REACH * deviation
        inverse = Untransform(
            function, float(low if function == "exp" else max(low, 0)), float(high)
        )
        return cls(inverse, direction, float(origin), float(transformed.mean()), deviation)

    def applied(self, rows: Rows) -> Rows:
        """Returns the rows with their target transformed. One beyond the origin is clipped."""
        least = self.inverse(np.array(self.inverse.low))
        amounts = np.maximum(
            self.direction * (rows.targets.astype(np.float64) - self.origin), least
        )
        transformed = np.log(amounts) if self.inverse.function == "exp" else np.sqrt(amounts)
        return replace(rows, targets=(transformed - self.mean) / self.deviation)

    def undoing(self, squared_error: float) -> Stack:
        """Returns the layers that lead back to the encoded target.

        The inverse of a mean is less than the mean of the inverses. The layers make up for that,
        given the mean squared error of the transformed predictions.
        """
        variance = min(squared_error, 1) * self.deviation**2
        factor, shift = (
            (np.exp(variance / 2), 0) if self.inverse.function == "exp" else (1, variance)
        )
        return Stack(
            [
                _line(self.deviation, self.mean),
                self.inverse,
                _line(self.direction * factor, self.direction * shift + self.origin),
            ]
        )


def _line(slope: float, intercept: float) -> Dense:
    return Dense(np.array([[slope]], np.float64), np.array([intercept], np.float64))


@dataclass(frozen=True)
class Transformed(Learner):
    """Another learner, on one transformed target. Each fold fits the transform to its own rows.

    Attributes:
        learner: The other one, which must not stop by its held-out rows.
        zero: The encoded value of a target of 0.
    """

    learner: Learner
    zero: float

    def __str__(self) -> str:
        return f"{self.learner}, on the target's root or logarithm"

    def fit(self, training: Rows, held_out: Rows, rng: np.random.Generator) -> Fit:
        """Fits the other learner, whose settings this one keeps."""
        transform = Transform.fit(training.targets[:, 0].astype(np.float64), self.zero)
        # The correction needs errors, so the learner is asked about some training rows too.
        known = training.at_most(_ROWS_FOR_THE_CORRECTION, rng)
        asked = transform.applied(held_out.followed_by(known))
        fit = self.learner.fit(transform.applied(training), asked, rng)
        outputs, fitted = np.split(fit.outputs, [len(held_out)], axis=1)
        undoing = transform.undoing(transform.applied(known).loss(fitted[0]))

        def finish(setting: int, rows: Rows) -> Stack:
            return fit.finish(setting, transform.applied(rows)).then(*undoing.layers)

        return Fit(undoing.outputs(outputs.reshape(-1, 1)).reshape(outputs.shape), finish)
