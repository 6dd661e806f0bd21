"""A trained network as a stack of layers: the form in which `train` keeps, saves and exports it.

Every layer maps values (rows, width) to other values, and has a method `width_after`, which takes
the width before it and raises ValueError if the layer's arrays do not fit that or one another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evomlp import Array
from evomlp_networks.layers import Dense, require_shapes

_ROWS_AT_ONCE = 256
"""So many rows keep a wide layer's values in the cache."""


@dataclass(frozen=True, eq=False)
class Ramps:
    """Inputs, each clipped to a range and measured from its middle. All arrays are (ramps,).

    A weighted sum of the ramps over adjoining ranges of one input is any piecewise linear function
    of it.
    """

    sources: Array
    lows: Array
    highs: Array

    def __call__(self, inputs: Array) -> Array:
        """Maps inputs (rows, inputs) to the ramps' values (rows, ramps)."""
        values = inputs.take(self.sources, axis=1)
        np.maximum(values, self.lows, out=values)
        np.minimum(values, self.highs, out=values)
        values -= (self.lows + self.highs) / 2
        return values

    def width_after(self, width: int) -> int:
        """Returns the number of ramps."""
        require_shapes((len(self.sources),), self.sources, self.lows, self.highs)
        _require_indices(self.sources, width)
        return len(self.sources)


@dataclass(frozen=True, eq=False)
class Products:
    """The inputs, followed by the products of some pairs of them. Both arrays are (pairs,)."""

    firsts: Array
    seconds: Array

    def __call__(self, inputs: Array) -> Array:
        """Maps inputs (rows, inputs) to the terms of a quadratic (rows, inputs + pairs)."""
        return np.hstack([inputs, inputs[:, self.firsts] * inputs[:, self.seconds]])

    def width_after(self, width: int) -> int:
        """Returns the number of terms."""
        require_shapes((len(self.firsts),), self.firsts, self.seconds)
        _require_indices(np.append(self.firsts, self.seconds), width)
        return width + len(self.firsts)


@dataclass(frozen=True, eq=False)
class Matern:
    """Weighted sums of radial units, each (1 + r) exp(-r) at a distance r from its centre.

    The weights are large and cancel, so the units and their sums are one layer, in float64.

    Attributes:
        scales: Each input is multiplied by its own, which is one over its width, as (inputs,).
        centres: In those scaled inputs, as (units, inputs).
        weights: Of shape (sums, units).
    """

    scales: Array
    centres: Array
    weights: Array

    def __call__(self, inputs: Array) -> Array:
        """Maps inputs (rows, inputs) to the sums (rows, sums)."""
        return matern(distances(inputs * self.scales, self.centres)) @ self.weights.T

    def width_after(self, width: int) -> int:
        """Returns the number of sums."""
        require_shapes((width,), self.scales)
        require_shapes((len(self.centres), width), self.centres)
        require_shapes((len(self.weights), len(self.centres)), self.weights)
        return len(self.weights)


@dataclass(frozen=True, eq=False)
class Untransform:
    """Undoes a target's logarithm or square root. A value is first clipped to [low, high]."""

    function: Literal["exp", "square"]
    low: float
    high: float

    def __call__(self, values: Array) -> Array:
        """Returns the function of each value."""
        clipped = values.clip(self.low, self.high)
        return np.exp(clipped) if self.function == "exp" else np.square(clipped)

    def width_after(self, width: int) -> int:
        """Returns the same width."""
        if self.function not in ("exp", "square") or not float(self.low) <= float(self.high):
            raise ValueError("a layer has an unknown function, or an empty range")
        return width


StackLayer = Dense | Ramps | Products | Matern | Untransform


@dataclass(frozen=True, eq=False)
class Stack:
    """Layers, each of which takes the values of the one before."""

    layers: Sequence[StackLayer]

    def outputs(self, inputs: Array) -> Array:
        """Maps encoded inputs (rows, inputs) to outputs (rows, outputs), in float64."""
        chunks = []
        for first in range(0, max(1, len(inputs)), _ROWS_AT_ONCE):
            values = np.ascontiguousarray(inputs[first : first + _ROWS_AT_ONCE], np.float64)
            for layer in self.layers:
                values = layer(values)
            chunks.append(values)
        return np.concatenate(chunks)

    def then(self, *layers: StackLayer) -> "Stack":
        """Returns this stack with more layers on top."""
        return Stack([*self.layers, *layers])


def distances(points: Array, centres: Array) -> Array:
    """Maps points (n, inputs) and centres (units, inputs) to their distances (n, units)."""
    centres = centres.astype(np.float64, copy=False)
    squares = points @ (-2 * centres.T)
    squares += np.vecdot(points, points)[:, None]
    squares += np.vecdot(centres, centres)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def matern(distance: Array) -> Array:
    """Returns Matérn's function of smoothness 3/2. It overwrites the distances."""
    values = np.negative(distance)
    np.exp(values, out=values)
    distance += 1
    values *= distance
    return values


def _require_indices(indices: Array, width: int) -> None:
    if indices.dtype.kind != "i" or np.any((indices < 0) | (indices >= width)):
        raise ValueError("a layer refers to an input that does not exist")
