"""Small tanh networks by Levenberg-Marquardt, with MacKay's Bayesian regularisation.

Each input's weights have a decay of their own, as have the hidden biases and the output weights.
The evidence sets these, so an input that does not help is shut out. The optimizer `lm` has one
decay for all, since it sees only a flat vector.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from evomlp import Array
from evomlp_learn.portfolio.learner import Fit, Learner, in_words
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.stack import Stack
from evomlp_networks.layers import Dense

_MOST_ROWS = 8000
_FIRST_DECAY = 0.1
_STEPS_TO_FINISH = 6
_MOST_DAMPING = 1e8
_PRIOR_VARIANCE = 0.01
"""The evidence counts half a weight more in each group, of this variance. That keeps it finite."""


@dataclass(frozen=True)
class BayesianNetwork(Learner):
    """One hidden layer, for one target that is a number.

    A point has the first input's weights, those of the next and so on, the hidden biases, the
    output weights, and the output's bias.

    Attributes:
        units: In the hidden layer.
        steps: The most Jacobians to compute.
    """

    units: int
    steps: int = 36

    def __str__(self) -> str:
        return f"{in_words((self.units,), 'tanh')} by Levenberg-Marquardt, Bayesian decay"

    def fit(self, training: Rows, held_out: Rows, rng: np.random.Generator) -> Fit:
        """Descends from a random point, and sets the decays anew at every second step."""
        inputs = training.inputs.shape[1]
        groups = np.append(np.repeat(np.arange(inputs + 2), self.units), inputs + 2)
        start = rng.normal(0, 0.5, len(groups))
        start[groups < inputs] /= np.sqrt(inputs)
        decays = np.full(len(groups), _FIRST_DECAY)
        sample = training.at_most(_MOST_ROWS, rng)
        point, decays = self._descend(sample, start, decays, self.steps, groups)

        def finish(setting: int, rows: Rows) -> Stack:
            sample = rows.at_most(4 * _MOST_ROWS, rng)
            return self.stack(self._descend(sample, point, decays, _STEPS_TO_FINISH, None)[0])

        return Fit(self.stack(point).outputs(held_out.inputs)[None], finish)

    def stack(self, point: Array) -> Stack:
        """Returns the network of a point."""
        first = point[: -self.units - 1].reshape(-1, self.units)
        hidden = Dense(first[:-1].T, first[-1], "tanh")
        return Stack([hidden, Dense(point[None, -self.units - 1 : -1], point[-1:])])

    def linearised(self, point: Array, rows: Rows) -> tuple[Array, Array]:
        """Returns JᵀJ and Jᵀe for the weighted errors e of the rows, and their Jacobian J."""
        hidden, errors = self._forward(point, rows)
        roots = np.sqrt(rows.weights)
        slopes = (1 - np.square(hidden)) * point[-self.units - 1 : -1, None] * roots
        transposed = np.empty((len(point), len(rows)))
        by_input = transposed[: -2 * self.units - 1].reshape(-1, self.units, len(rows))
        np.multiply(rows.inputs.T.astype(np.float64, order="C")[:, None], slopes, out=by_input)
        transposed[-2 * self.units - 1 :] = np.vstack([slopes, hidden * roots, roots])
        return transposed @ transposed.T, transposed @ (errors * roots)

    def _forward(self, point: Array, rows: Rows) -> tuple[Array, Array]:
        """Returns the hidden units' values (units, rows) and the errors (rows,)."""
        first = point[: -self.units - 1].reshape(-1, self.units)
        hidden = np.tanh(first[:-1].T @ rows.inputs.T + first[-1, :, None])
        return hidden, point[-self.units - 1 : -1] @ hidden + point[-1] - rows.targets[:, 0]

    def _squared_error(self, point: Array, rows: Rows) -> float:
        return float(rows.weights @ np.square(self._forward(point, rows)[1]))

    def _descend(
        self, rows: Rows, point: Array, decays: Array, steps: int, groups: Array | None
    ) -> tuple[Array, Array]:
        """Returns the last point and each weight's decay. Without groups the decays stay."""
        damping = 1.0
        squares = self._squared_error(point, rows)
        for step in range(steps):
            matrix, gradient = self.linearised(point, rows)
            if groups is not None and step >= 2 and step % 2:
                decays = likeliest_decays(matrix, point, decays, groups, squares, len(rows))
            to_beat = squares + decays @ np.square(point)
            while True:
                damped = matrix + np.diag(decays + damping)
                _, move, failure = lapack.dposv(damped.T, gradient + decays * point)
                trial = point - move
                trial_squares = np.inf if failure else self._squared_error(trial, rows)
                if trial_squares + decays @ np.square(trial) < to_beat:
                    break
                damping *= 5
                if damping > _MOST_DAMPING:
                    return point, decays
            point, squares, damping = trial, trial_squares, max(damping / 3, 1e-9)
        return point, decays


def likeliest_decays(
    matrix: Array, point: Array, decays: Array, groups: Array, squares: float, rows: int
) -> Array:
    """Returns MacKay's next estimate of each weight's decay, which is that of its group.

    Args:
        matrix: JᵀJ at the point.
        point: The weights.
        decays: Their decays so far. One at most doubles, or what is not yet fitted would pass for
            noise.
        groups: Each weight's group.
        squares: The summed squared error at the point.
        rows: How many errors that sums.
    """
    factor, failure = lapack.dpotrf(matrix + np.diag(decays), lower=True)
    if failure:
        return decays
    inverse, _ = lapack.dpotri(factor, lower=True)
    determined = np.bincount(groups, 1 - decays * inverse.diagonal()).clip(0)  # MacKay's gamma
    noise = squares / max(rows - determined.sum(), 1)
    sizes = np.bincount(groups, np.square(point) + _PRIOR_VARIANCE / 2)
    estimates = ((determined + 0.5) * noise / sizes)[groups]
    return estimates.clip(decays / 3, decays * 2).clip(1e-7, 1e4)
