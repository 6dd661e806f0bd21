"""Trained networks as sequences of layers, which predict in NumPy and which the exports write."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

import evomlp
from evomlp import Array, Predictor

ACTIVATIONS = ("linear", "sigmoid", "tanh", "relu", "silu", "softmax")
_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Dense:
    """A layer of weighted sums.

    Attributes:
        weights: Of shape (units, inputs).
        biases: Of shape (units,).
        activation: One of `ACTIVATIONS`.
        slant: The steepness of a sigmoid.
    """

    weights: Array
    biases: Array
    activation: str = "linear"
    slant: float = 1.0

    def __call__(self, inputs: Array) -> Array:
        """Maps inputs (rows, inputs) to the units' values (rows, units)."""
        sums = inputs @ self.weights.T + self.biases
        return activate(
            self.activation, self.slant * sums if self.activation == "sigmoid" else sums
        )

    def width_after(self, width: int) -> int:
        """Returns the number of units, or raises ValueError if it cannot take so many inputs."""
        require_shapes((len(self.biases),), self.biases)
        require_shapes((len(self.biases), width), self.weights)
        if self.activation not in ACTIVATIONS or not self.slant > 0:
            raise ValueError("a layer has an unknown activation")
        return len(self.biases)


@dataclass(frozen=True, eq=False)
class Radial:
    """A layer of Gaussian units, whose `centres` and `widths` are both (units, inputs)."""

    centres: Array
    widths: Array

    def __call__(self, inputs: Array) -> Array:
        """Maps inputs (rows, inputs) to the units' values (rows, units)."""
        return np.exp(self.exponents(inputs))

    def exponents(self, inputs: Array) -> Array:
        """Returns -Σ ((x - centre) / width)² / 2, as (rows, units)."""
        origin, by_square, by_input, constants = self.as_polynomial()
        moved = inputs - origin
        return np.minimum(np.square(moved) @ by_square + moved @ by_input + constants, 0)

    def as_polynomial(self) -> tuple[Array, Array, Array, Array]:
        """Returns an origin, and the exponents' factors of (x - origin)², of x - origin and of 1.

        Matrix products are far quicker than differences. An origin among the centres keeps them
        accurate.
        """
        origin = self.centres.mean(axis=0)
        centres, factors = self.centres - origin, -0.5 / np.square(self.widths)
        return origin, factors.T, (-2 * factors * centres).T, (factors * centres**2).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Rules:
    """A first-order Sugeno system: linear functions, averaged by how strongly their rules fire.

    Attributes:
        premises: Each rule's product of Gaussian memberships.
        consequents: The linear functions: those of all rules for the first output, and so on.
    """

    premises: Radial
    consequents: Dense

    def __call__(self, inputs: Array) -> Array:
        """Maps inputs (rows, inputs) to outputs (rows, outputs)."""
        strengths = activate("softmax", self.premises.exponents(inputs))
        values = self.consequents(inputs).reshape(len(inputs), -1, strengths.shape[1])
        return np.vecdot(values, strengths[:, None])


Layer = Dense | Radial | Rules


def require_shapes(shape: tuple[int, ...], *arrays: Array) -> None:
    """Raises ValueError unless the arrays of a layer have this shape, and hold finite numbers."""
    for array in arrays:
        if array.shape != shape or array.dtype.kind not in "if" or not np.isfinite(array).all():
            raise ValueError("the arrays of a layer do not fit it")


def activate(function: str, sums: Array) -> Array:
    """Returns an activation function of sums (..., units)."""
    if function == "sigmoid":
        return (1 + np.tanh(sums / 2)) / 2  # This form cannot overflow.
    if function == "silu":
        return sums * activate("sigmoid", sums)
    if function == "tanh":
        return np.tanh(sums)
    if function == "relu":
        return np.maximum(sums, 0)
    if function == "softmax":
        powers = np.exp(sums - sums.max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)
    return sums


class LayeredModel(evomlp.Model):
    """A model that, once trained, is a sequence of layers."""

    @abstractmethod
    def layers(self, predictor: Predictor) -> list[Layer]:
        """Returns the layers of a trained network, in the units of its encoded inputs."""

    def predict_outputs(self, predictor: Predictor, inputs: Array) -> Array:
        """Maps inputs (rows, inputs) to outputs (rows, outputs), a few rows at a time."""
        layers = self.layers(predictor)
        outputs = np.empty((len(inputs), predictor.targets.values.shape[1]))
        step = max(1, _VALUES_AT_ONCE * inputs.shape[1] // max(len(predictor.point), 1 << 10))
        for first in range(0, len(inputs), step):
            values = inputs[first : first + step]
            for layer in layers:
                values = layer(values)
            outputs[first : first + step] = values
        return outputs


def mean_and_deviation(inputs: Array) -> tuple[Array, Array]:
    """Returns those of each input, in float64. The deviation of a constant is exactly 0."""
    deviation = inputs.std(axis=0, dtype=np.float64)
    return inputs.mean(axis=0, dtype=np.float64), np.where(np.ptp(inputs, axis=0), deviation, 0)
