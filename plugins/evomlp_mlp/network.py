"""A network's shape, the layout of its flat vector, and the forward pass in NumPy.

Equation numbers are those of the DGCO paper.
"""

import math
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt

from evomlp import Array, Options
from evomlp.sums import Sum

Activation = Literal["sigmoid", "tanh", "relu"]
"""The activation functions that hidden units can have."""
Output = Literal["sigmoid", "linear", "softmax"]
"""The activation functions that output units can have."""


class Network(Options):
    """The shape of a multilayer perceptron, without its weights.

    The weights are a flat vector that holds the layers in order. A layer is the incoming weights
    of its first unit, then those of the next, and so on, and then the biases of all its units.

    Example:
        >>> network = Network(sizes=(2, 1), output="linear")
        >>> point = np.array([1.0, 2.0, 0.5])  # Two weights and a bias.
        >>> network.forward(point, np.array([[3.0, 4.0]]))[-1].tolist()
        [[11.5]]
    """

    sizes: Annotated[tuple[PositiveInt, ...], Field(min_length=2)]
    """The number of inputs, of units in each hidden layer, and of outputs."""
    activation: Activation = "sigmoid"
    """The activation function of the hidden units."""
    output: Output = "sigmoid"
    """The activation function of the output units."""
    slant: Annotated[float, Field(gt=0)] = 1.0
    """The steepness of every sigmoid unit: the a of 1 / (1 + exp(-a u))."""

    @cached_property
    def dimension(self) -> int:
        """The number of weights and biases; for sizes (n, h, 1), Eq 10's n h + 2 h + 1."""
        return sum(units * (fan_in + 1) for fan_in, units in pairwise(self.sizes))

    def layers(self, points: Array) -> list[tuple[Array, Array]]:
        """Splits flat vectors into layers, without copying them.

        Args:
            points: One vector or a batch of them, of shape (..., dimension).

        Returns:
            For each layer, views of its weights (..., units, fan_in) and biases (..., units, 1).
        """
        batch_shape = points.shape[:-1]
        layers = []
        start = 0
        for fan_in, units in pairwise(self.sizes):
            bias_start = start + units * fan_in
            weights = points[..., start:bias_start].reshape(*batch_shape, units, fan_in)
            biases = points[..., bias_start : bias_start + units, None]
            layers.append((weights, biases))
            start = bias_start + units
        return layers

    def forward(self, points: Array, inputs: Array) -> list[Array]:
        """Runs the forward pass as far as the logits.

        Args:
            points: One vector or a batch of them, of shape (..., dimension).
            inputs: The encoded rows, of shape (rows, inputs).

        Returns:
            The values (..., units, rows) of every layer: the transposed inputs first, and last the
            logits, which `activate` turns into outputs.
        """
        values = [inputs.T]
        for weights, biases in self.layers(points):
            sums = weights @ values[-1]  # Eq 1
            sums += biases
            values.append(sums)
            is_hidden = len(values) < len(self.sizes)
            if is_hidden:
                self.activate(self.activation, sums)
        return values

    def activate(self, function: Activation | Output, sums: Array) -> Array:
        """Applies an activation function in place.

        Args:
            function: The function's name; usually `self.activation` or `self.output`.
            sums: The weighted sums of a layer, of shape (..., units, rows).

        Returns:
            The array `sums`, overwritten with the activations.
        """
        if function == "sigmoid":  # Eq 2
            # The bound keeps denormals, which are slow, out of the next product.
            max_exponent = 0.9 * math.log(np.finfo(sums.dtype).max)
            sums *= -self.slant
            np.minimum(sums, max_exponent, out=sums)
            np.exp(sums, out=sums)
            sums += 1
            np.reciprocal(sums, out=sums)
        elif function == "tanh":
            np.tanh(sums, out=sums)
        elif function == "relu":
            np.maximum(sums, 0, out=sums)
        elif function == "softmax":
            sums -= sums.max(axis=-2, keepdims=True)
            np.exp(sums, out=sums)
            sums /= sums.sum(axis=-2, keepdims=True)
        return sums

    def can_fuse(self, kind: Sum) -> bool:
        """Returns whether a kind of sum can be computed straight from the logits."""
        if kind != "log_loss":
            return True
        # A log loss needs outputs that are a probability distribution.
        return self.output == "softmax" or (self.output == "sigmoid" and self.sizes[-1] == 1)

    def logit_of(self, output: float) -> float:
        """Returns the logit at which a network with one output unit gives this output."""
        if self.output != "sigmoid":
            return output
        if not 0 < output < 1:
            return math.copysign(math.inf, output - 0.5)
        return math.log(output / (1 - output)) / self.slant
