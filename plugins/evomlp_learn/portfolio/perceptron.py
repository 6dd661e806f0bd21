"""A perceptron in training: its shape, and the layout of its weights in one vector, its *point*.

Its first layer sees *features*: the inputs as they are, and perhaps ramps over parts of their
ranges. Each feature is also multiplied by a *gate*, which is learnt. Decay on both gates and
weights shuts out the features that do not help, as a group lasso would.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from evomlp import Array
from evomlp_learn.portfolio.rows import Link, between_extremes
from evomlp_learn.stack import Ramps, Stack, StackLayer
from evomlp_networks.layers import Dense

Activation = Literal["sigmoid", "tanh", "relu", "silu"]

PADDING = 16
"""The kernel wants each row of a matrix padded with zeros to a multiple of this."""

_UNCLIPPED = 1e6
_MOST_RAMPS = 320
_ROWS_FOR_KNOTS = 10_000


def padded(count: int) -> int:
    """Returns the count rounded up to a multiple of `PADDING`."""
    return -(-count // PADDING) * PADDING


@dataclass(frozen=True, eq=False)
class Features:
    """What a perceptron's first layer sees. The first features are the inputs themselves.

    Attributes:
        inputs: How many inputs there are.
        ramps: Each feature's input and range.
        factors: Each feature is multiplied by its own, as (features,).
        gates: The index of each feature's gate, as (features,).
    """

    inputs: int
    ramps: Ramps
    factors: Array
    gates: Array

    def __len__(self) -> int:
        return len(self.factors)

    @classmethod
    def plain(cls, inputs: int) -> Self:
        """Returns the inputs as they are, each with a gate."""
        bounds = np.full(inputs, _UNCLIPPED, np.float32)
        indices = np.arange(inputs, dtype=np.int32)
        return cls(inputs, Ramps(indices, -bounds, bounds), np.ones(inputs), indices)

    @classmethod
    def embedding(cls, inputs: Array, pieces: int, height: float, shares_gates: bool) -> Self:
        """Returns the inputs, and ramps between the quantiles of those that have over two values.

        Args:
            inputs: The training rows, as (rows, inputs).
            pieces: The most ramps for one input. A wide table gets fewer.
            height: The length of the vector of all the rises of one input's ramps.
            shares_gates: Whether an input's ramps share its gate, or each has its own.
        """
        plain = cls.plain(inputs.shape[1])
        sample = inputs[:: 1 + len(inputs) // _ROWS_FOR_KNOTS]
        is_inner = between_extremes(sample)
        numeric = np.flatnonzero(is_inner.any(axis=0))
        pieces = min(pieces, _MOST_RAMPS // max(1, len(numeric)))
        if pieces < 2:
            return plain
        sources, factors = [plain.ramps.sources], [plain.factors]
        lows, highs = [plain.ramps.lows], [plain.ramps.highs]
        for source in numeric:
            knots = _knots(sample[:, source], is_inner[:, source], pieces)
            sources.append(np.full(len(knots) - 1, source, np.int32))
            lows.append(knots[:-1])
            highs.append(knots[1:])
            factors.append(height / np.diff(knots) / np.sqrt(max(1, len(knots) - 1)))
        ramps = Ramps(np.concatenate(sources), np.concatenate(lows), np.concatenate(highs))
        gates = ramps.sources if shares_gates else np.arange(len(ramps.sources), dtype=np.int32)
        return cls(plain.inputs, ramps, np.concatenate(factors), gates)


def _knots(values: Array, is_inner: Array, pieces: int) -> Array:
    """Returns distinct quantiles. They are rounded, so that they give away no row's exact value."""
    knots = np.quantile(values, np.linspace(0, 1, pieces + 1), method="nearest")
    if len(np.unique(knots)) < 3:  # Nearly all values are alike.
        knots = np.append(knots, np.median(values[is_inner]))
    return np.unique(knots.round(2))


@dataclass(frozen=True, eq=False)
class Perceptron:
    """The shape of a perceptron.

    A point holds a matrix for each layer, with a row of weights for each value before it and then
    a row of biases. The gates come last.
    """

    features: Features
    hidden: tuple[int, ...]
    activation: Activation
    outputs: int
    link: Link

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of features, of units in each hidden layer, and of outputs."""
        return len(self.features), *self.hidden, self.outputs

    @property
    def weights(self) -> int:
        """The number of weights and biases."""
        return sum((fan_in + 1) * units for fan_in, units in pairwise(self.sizes))

    @cached_property
    def dimension(self) -> int:
        """The length of a point, with its padding."""
        layers = sum((fan_in + 1) * padded(units) for fan_in, units in pairwise(self.sizes))
        return layers + padded(len(self.features))

    def matrices(self, point: Array) -> list[Array]:
        """Returns a view (fan_in + 1, units) of each layer."""
        matrices = []
        start = 0
        for fan_in, units in pairwise(self.sizes):
            end = start + (fan_in + 1) * padded(units)
            matrices.append(point[start:end].reshape(fan_in + 1, -1)[:, :units])
            start = end
        return matrices

    def gates(self, point: Array) -> Array:
        """Returns a view of the gates, of which there is room for one for each feature."""
        return point[-padded(len(self.features)) :][: len(self.features)]

    def filled(self, weights: float, biases: float, gates: float) -> Array:
        """Returns a vector like a point, with one value in all the places of each kind."""
        point = np.zeros(self.dimension, np.float32)
        for matrix in self.matrices(point):
            matrix[:-1], matrix[-1] = weights, biases
        self.gates(point)[: self.features.gates.max() + 1] = gates
        return point

    def start(self, rng: np.random.Generator) -> Array:
        """Returns a point with open gates and random weights. A linear model starts from 0."""
        point = self.filled(0, 0, gates=1)
        for matrix in self.matrices(point) if self.hidden else []:
            bound = min(1, 1.5 / np.sqrt(len(matrix) - 1))
            matrix[:] = rng.uniform(-bound, bound, matrix.shape)
        return point

    def stack(self, point: Array) -> Stack:
        """Returns the network of a point, with the factors and gates moved into its weights."""
        features = self.features
        matrices = [matrix.copy() for matrix in self.matrices(point)]
        matrices[0][:-1] *= (features.factors * self.gates(point)[features.gates])[:, None]
        layers: list[StackLayer] = [features.ramps] if len(features) > features.inputs else []
        activations = [*[self.activation] * len(self.hidden), self.link]
        for matrix, activation in zip(matrices, activations, strict=True):
            layers.append(Dense(matrix[:-1].T, matrix[-1], activation))
        return Stack(layers)
