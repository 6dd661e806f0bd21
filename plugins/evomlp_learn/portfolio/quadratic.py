"""The quadratic surface of a designed experiment: the inputs, their squares and their products."""

from dataclasses import dataclass

import numpy as np

from evomlp import Array
from evomlp_learn.portfolio.learner import Fit, Learner
from evomlp_learn.portfolio.rows import Rows, between_extremes
from evomlp_learn.stack import Products, Stack
from evomlp_networks.layers import Dense

MOST_INPUTS = 16
"""More would have too many terms."""

_MOST_ROWS = 20_000
_DECAYS = np.logspace(-8, 3, 45)
_SECOND_ORDER_SCALES = (1.0, 0.3, 0.1, 0.01)
"""The size to expect of a second-order coefficient, as a share of a linear one's."""


def second_order_terms(inputs: Array) -> Products:
    """Returns all pairs of inputs, less the squares of those that have only two values."""
    has_curvature = np.count_nonzero(between_extremes(inputs), axis=0) > 0
    firsts, seconds = np.triu_indices(inputs.shape[1])
    is_kept = (firsts != seconds) | has_curvature[firsts]
    return Products(firsts[is_kept].astype(np.int32), seconds[is_kept].astype(np.int32))


@dataclass(frozen=True)
class Quadratic(Learner):
    """Ridge regression on those terms, for one target that is a number.

    The evidence sets the decay. So where the noise is small this is least squares, and where the
    rows are too few for all terms, or show no curvature, it leans towards a plane.
    """

    def __str__(self) -> str:
        return "a quadratic surface"

    @property
    def is_convex(self) -> bool:
        """It is."""
        return True

    def fit(self, training: Rows, held_out: Rows, rng: np.random.Generator) -> Fit:
        """Solves for the coefficients."""

        def finish(setting: int, rows: Rows) -> Stack:
            return _surface(rows.at_most(_MOST_ROWS, rng))

        return Fit(finish(0, training).outputs(held_out.inputs)[None], finish)


def _surface(rows: Rows) -> Stack:
    products = second_order_terms(rows.inputs)
    terms = products(rows.inputs.astype(np.float64))
    weights, target = rows.weights.astype(np.float64), rows.targets[:, 0].astype(np.float64)
    means, level = np.average(terms, axis=0, weights=weights), np.average(target, weights=weights)
    roots = np.sqrt(weights)
    terms, target = (terms - means) * roots[:, None], (target - level) * roots
    gram, right, squares = terms.T @ terms, target @ terms, float(target @ target)

    is_linear = np.arange(len(gram)) < rows.inputs.shape[1]
    solutions = []
    for second_order_scale in _SECOND_ORDER_SCALES:
        scales = np.where(is_linear, 1, second_order_scale)
        evidence, coefficients = _likeliest_ridge(
            gram * np.outer(scales, scales), right * scales, squares, len(rows) - 1
        )
        solutions.append((evidence, coefficients * scales))
    _, coefficients = max(solutions, key=lambda solution: solution[0])
    return Stack([products, Dense(coefficients[None], np.array([level - means @ coefficients]))])


def _likeliest_ridge(gram: Array, right: Array, squares: float, count: int) -> tuple[float, Array]:
    """Returns twice the highest log evidence of any decay, and that decay's coefficients.

    Args:
        gram: XᵀX of the centred terms.
        right: Xᵀy.
        squares: yᵀy.
        count: The degrees of freedom of the centred rows.
    """
    curvatures, directions = np.linalg.eigh(gram)
    curvatures, along = curvatures.clip(0), right @ directions
    shrunk = along / (curvatures + _DECAYS[:, None])
    unexplained = np.maximum(squares - shrunk @ along, 1e-12 * squares + 1e-300)
    evidence = -count * np.log(unexplained) - np.log1p(curvatures / _DECAYS[:, None]).sum(axis=1)
    best = evidence.argmax()
    return float(evidence[best]), directions @ shrunk[best]
