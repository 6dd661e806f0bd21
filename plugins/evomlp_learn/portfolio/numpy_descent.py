"""Trains a perceptron in NumPy. This defines what the kernel does, and can stand in for it."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from evomlp import Array
from evomlp_learn.portfolio.perceptron import Perceptron
from evomlp_learn.portfolio.rows import Rows
from evomlp_networks.layers import activate

# These must agree with _kernel_descent.h and _kernel.c.
_FIRST_MEMORY, _SECOND_MEMORY = 0.9, 0.99
_MOST_LAYERS = 34


@dataclass(frozen=True, eq=False)
class Adam:
    """A run of AdamW, whose arrays are all float32.

    Attributes:
        state: The point, the running means of the gradient and of its square, and the running mean
            of the point, as (4, dimension). The steps change it.
        rates: For each weight, a factor of the learning rate, as (dimension,).
        decays: For each weight, the share that it loses in a step, over its learning rate.
        masks: Random factors of the hidden units' values, for dropout. Empty means none.
        averaging: The least share of the newest point in the running mean.
    """

    state: Array
    rates: Array
    decays: Array
    masks: Array
    averaging: float


class NumPyDescent:
    """A perceptron bound to some rows."""

    def __init__(self, network: Perceptron, rows: Rows) -> None:
        self.network = network
        self.rows = rows

    def outputs(self, point: Array) -> Array:
        """Returns the outputs (rows, outputs) of the network at a point."""
        return self.network.stack(point).outputs(self.rows.inputs)

    def lbfgs(self, point: Array, decays: Array, evaluations: int) -> float:
        """Moves a point downhill, and returns the rows' summed loss plus the decay there.

        Args:
            point: Where to start, as (dimension,).
            decays: Each weight adds its square times half its decay. A negative decay holds it.
            evaluations: The most gradients to compute.
        """
        is_free = decays >= 0

        def decayed(trial: Array) -> tuple[float, Array]:
            loss, gradient = self.gradient(trial, self.rows)
            pull = is_free * decays * trial
            return loss + float(pull @ trial) / 2, is_free * (gradient + pull)

        options = {"maxfun": evaluations, "ftol": 1e-7}
        found = minimize(decayed, point, jac=True, method="L-BFGS-B", options=options)
        point[:] = found.x
        return float(found.fun)

    def adam(self, run: Adam, batches: Array, schedule: Array, taken: int) -> None:
        """Takes a step for each batch of row indices (steps, batch) and learning rate (steps,).

        `taken` is the number of steps that the run has made so far.
        """
        point, means, squares, average = run.state
        for step, (batch, rate) in enumerate(zip(batches, schedule, strict=True), start=taken + 1):
            seed = (step - 1) * len(batch)
            gradient = self.gradient(point, self.rows.take(batch), run.masks, seed)[1] / len(batch)
            means += (1 - _FIRST_MEMORY) * (gradient - means)
            squares += (1 - _SECOND_MEMORY) * (np.square(gradient) - squares)
            unbiased = (1 - _SECOND_MEMORY**step) ** 0.5 / (1 - _FIRST_MEMORY**step)
            direction = unbiased * means / (np.sqrt(squares) + 1e-8)
            point -= rate * run.rates * (direction + run.decays * point)
            average += max(run.averaging, 1 / step) * (point - average)

    def gradient(
        self, point: Array, rows: Rows, masks: Array | None = None, seed: int = 0
    ) -> tuple[float, Array]:
        """Returns the weighted sum of the rows' losses, and its gradient (dimension,)."""
        network, features = self.network, self.network.features
        matrices = network.matrices(point)
        ungated = features.ramps(rows.inputs) * features.factors.astype(point.dtype)
        values = [ungated * network.gates(point)[features.gates]]
        slopes = []
        for depth, matrix in enumerate(matrices[:-1], start=1):
            value, slope = _value_and_slope(
                network.activation, values[-1] @ matrix[:-1] + matrix[-1]
            )
            if masks is not None and len(masks):
                kept = _dropout_mask(masks, seed, depth, value.shape)
                value, slope = value * kept, slope * kept
            values.append(value)
            slopes.append(slope)
        logits = values[-1] @ matrices[-1][:-1] + matrices[-1][-1]

        gradient = np.zeros_like(point)
        deltas = (activate(rows.link, logits) - rows.targets) * rows.weights[:, None]
        for depth, own in reversed(list(enumerate(network.matrices(gradient)))):
            own[:-1], own[-1] = values[depth].T @ deltas, deltas.sum(axis=0)
            deltas = deltas @ matrices[depth][:-1].T
            if depth:
                deltas *= slopes[depth - 1]
        by_feature = (deltas * ungated).sum(axis=0)
        network.gates(gradient)[:] = np.bincount(features.gates, by_feature, len(features))
        return float(rows.weights @ _losses(logits, rows)), gradient


def _value_and_slope(activation: str, sums: Array) -> tuple[Array, Array]:
    value = activate(activation, sums)
    if activation == "relu":
        return value, sums > 0
    if activation == "tanh":
        return value, 1 - np.square(value)
    if activation == "sigmoid":
        return value, value * (1 - value)
    sigmoid = activate("sigmoid", sums)
    return value, sigmoid + value * (1 - sigmoid)


def _dropout_mask(masks: Array, seed: int, depth: int, shape: tuple[int, ...]) -> Array:
    """Each row takes a stretch of the masks, from a place that a multiplicative hash gives."""
    keys = (seed + np.arange(shape[0], dtype=np.uint64)) * _MOST_LAYERS + depth
    starts = (keys * 2654435761 % 2**32) * (len(masks) // 2) >> 32
    return masks[starts.astype(np.intp)[:, None] + np.arange(shape[1])]


def _losses(logits: Array, rows: Rows) -> Array:
    """Returns each row's log loss, or half its squared error."""
    if rows.link == "linear":
        return np.square(logits - rows.targets).sum(axis=1) / 2
    if rows.link == "sigmoid":
        return (np.logaddexp(0, logits) - rows.targets * logits).sum(axis=1)
    return np.logaddexp.reduce(logits, axis=1) - np.vecdot(rows.targets, logits)
