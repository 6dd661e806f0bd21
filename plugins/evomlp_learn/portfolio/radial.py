"""Radial networks with a learnt width for each input.

The output weights have the prior that makes the network a sparse Gaussian process. No centre is a
training row, because a model file holds none.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from evomlp import Array
from evomlp_learn.portfolio.descent import bind
from evomlp_learn.portfolio.full_batch import HELD
from evomlp_learn.portfolio.learner import Fit, Learner
from evomlp_learn.portfolio.perceptron import Features, Perceptron
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.portfolio.widths import likeliest_scales
from evomlp_learn.stack import Matern, Stack, distances, matern
from evomlp_networks.layers import Dense, activate

_NEIGHBOURS = 10
"""A centre starts as the mean of so many distinct rows."""
_JITTER = 0.5
"""It is then moved at random, by this many of each input's standard deviations. On a grid, a mean
of neighbours would be a row again. The units overlap so widely that this seldom costs accuracy."""
_ROWS_FOR_CENTRES = 3000
_MOST_ROWS = 16_000
_NOISE_FACTORS = (1, 4, 16)
_LOGIT_VARIANCES = (3, 15, 75, 400, 2000)
_EVALUATIONS_FOR_CLASSES = 30


@dataclass(frozen=True)
class RadialNetwork(Learner):
    """A layer of Matérn units, with outputs by ridge or logistic regression.

    Attributes:
        units: The most units. There are never more than distinct rows.
        rows_for_widths: The most rows on which the widths are learnt.
        evaluations: The most gradients of the widths' likelihood to compute.
        has_like_widths: Whether all inputs get nearly the same width, as suits few noisy rows.
    """

    units: int = 300
    rows_for_widths: int = 1024
    evaluations: int = 24
    has_like_widths: bool = False

    def __str__(self) -> str:
        if self.has_like_widths:
            return "radial units, with nearly one width for all inputs"
        return "radial units, with a learnt width for each input"

    def fit(self, training: Rows, held_out: Rows, rng: np.random.Generator) -> Fit:
        """Learns the widths, and then the outputs. A setting is a strength of their decay."""
        training = training.at_most(_MOST_ROWS, rng)
        scales, noise = likeliest_scales(
            training, self.rows_for_widths, self.evaluations, self.has_like_widths, rng
        )
        layer, biases = self._fitted(training, scales, noise, None, rng)
        sums = Stack([layer]).outputs(held_out.inputs) + biases
        by_setting = sums.reshape(len(held_out), -1, held_out.targets.shape[1]).swapaxes(0, 1)

        def finish(setting: int, rows: Rows) -> Stack:
            layer, biases = self._fitted(rows.at_most(_MOST_ROWS, rng), scales, noise, setting, rng)
            return Stack([layer, Dense(np.eye(len(biases)), biases, rows.link)])

        return Fit(activate(training.link, by_setting), finish)

    def _fitted(
        self, rows: Rows, scales: Array, noise: float, setting: int | None, rng: np.random.Generator
    ) -> tuple[Matern, Array]:
        """Returns the units with the sums of one setting, or of all in turn, and their biases."""
        centres = blurred_centres(rows.inputs, scales, self.units, rng)
        # In these coordinates of the units' values, the prior is a plain weight decay.
        covariance = matern(distances(centres.astype(np.float64), centres))
        factor = cholesky(covariance + 1e-8 * np.eye(len(centres)), lower=True)
        values = matern(distances(rows.inputs * scales, centres))
        values = solve_triangular(factor, values.T, lower=True, overwrite_b=True).T
        means = np.average(values, axis=0, weights=rows.weights)
        values -= means

        if rows.link == "linear":
            readouts = _ridge(values, rows, noise * np.array(_NOISE_FACTORS), setting)
        else:
            readouts = _logistic(values, rows, setting)
        weights, biases = readouts[:-1], readouts[-1]
        unit_weights = solve_triangular(factor, weights, lower=True, trans="T")
        return Matern(scales, centres, unit_weights.T), biases - means @ weights


def blurred_centres(inputs: Array, scales: Array, count: int, rng: np.random.Generator) -> Array:
    """Returns centres among the rows, in scaled inputs: means of neighbours, moved at random."""
    distinct = np.unique(inputs[rng.permutation(len(inputs))[:_ROWS_FOR_CENTRES]], axis=0) * scales
    distance = distances(distinct[rng.permutation(len(distinct))[:count]], distinct)
    neighbours = min(_NEIGHBOURS, len(distinct))
    nearest = np.argpartition(distance, neighbours - 1, axis=1)[:, :neighbours]
    centres = distinct[nearest].mean(axis=1)
    return (centres + _JITTER * scales * rng.normal(size=centres.shape)).astype(np.float32)


def _ridge(values: Array, rows: Rows, decays: Array, setting: int | None) -> Array:
    """Returns the weights and then a row of biases, with the settings' outputs side by side."""
    mean = np.average(rows.targets.astype(np.float64), axis=0, weights=rows.weights)
    roots = np.sqrt(rows.weights, dtype=np.float64)[:, None]
    values *= roots
    gram, right = values.T @ values, values.T @ (roots * (rows.targets - mean))
    readouts = []
    for decay in decays if setting is None else [decays[setting]]:
        weights = cho_solve(cho_factor(gram + decay * np.eye(len(gram))), right)
        readouts.append(np.vstack([weights, mean]))
    return np.hstack(readouts)


def _logistic(values: Array, rows: Rows, setting: int | None) -> Array:
    """Returns what `_ridge` does, for classes. Each setting starts from the one before."""
    features = Features.plain(values.shape[1])
    network = Perceptron(features, (), "relu", rows.targets.shape[1], rows.link)
    descent = bind(network, replace(rows, inputs=values))
    point = network.filled(0, 0, gates=1)
    readouts = []
    for variance in _LOGIT_VARIANCES[: None if setting is None else setting + 1]:
        descent.lbfgs(point, network.filled(1 / variance, 0, HELD), _EVALUATIONS_FOR_CLASSES)
        readouts.append(network.matrices(point)[0].astype(np.float64))
    return np.hstack(readouts) if setting is None else readouts[-1]
