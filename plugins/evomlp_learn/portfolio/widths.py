"""Learns a width for each input, by the marginal likelihood of a Gaussian process.

The process has Matérn's covariance of smoothness 3/2. Blocks of nearby rows are taken to be
independent, which makes the cost linear in the rows, and loses little of what sets the widths.
"""

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from evomlp import Array
from evomlp_learn.portfolio.rows import Rows
from evomlp_learn.stack import distances

_BLOCK_ROWS = {"linear": 256, "sigmoid": 128, "softmax": 128}
_PULL_TOGETHER = {"linear": 0.3, "sigmoid": 1.0, "softmax": 1.0}
"""The precision of the prior on each scale's logarithm, about their mean. Classes say less."""
_PULL_IF_ALIKE = 30.0
_PULL_TO_START = 0.5
"""The precision of the prior on that mean, about the start."""


def likeliest_scales(
    rows: Rows, most_rows: int, evaluations: int, are_alike: bool, rng: np.random.Generator
) -> tuple[Array, float]:
    """Returns one over each input's width, and the noise's variance as a share of the signal's.

    Args:
        rows: The training rows. Classes are taken as numbers that are 0 or 1.
        most_rows: About so many are used.
        evaluations: The most gradients of the likelihood to compute.
        are_alike: Whether the prior holds the widths close together.
        rng: Draws the blocks.
    """
    inputs = rows.inputs.astype(np.float64)
    targets = rows.targets - np.average(rows.targets, axis=0, weights=rows.weights).astype(float)
    start_scale = np.log(3 / max(inputs.var(axis=0).sum(), 1e-3)) / 2
    start = np.append(np.full(inputs.shape[1], start_scale), -2.0)
    block_rows = _BLOCK_ROWS[rows.link]
    pull_together = _PULL_IF_ALIKE if are_alike else _PULL_TOGETHER[rows.link]
    blocks = _nearby_rows(inputs, np.arange(len(rows)), -(-len(rows) // block_rows), rng)
    chosen = [blocks[index] for index in rng.permutation(len(blocks))[: most_rows // block_rows]]
    data = [(inputs[block], targets[block], rows.weights[block]) for block in chosen]
    # L-BFGS-B's first step is as long as the gradient, which grows with the rows.
    size = np.sqrt(sum(map(len, chosen)) * targets.shape[1])

    def loss_and_gradient(logarithms: Array) -> tuple[float, Array]:
        loss, gradient = negative_log_likelihood(logarithms, data)
        moved = (logarithms - start)[:-1]
        pull = pull_together * (moved - moved.mean()) + _PULL_TO_START * moved.mean() / len(moved)
        gradient[:-1] += pull
        return (loss + pull @ moved / 2) / size, gradient / size

    bounds = [*[(-9, 3.5)] * inputs.shape[1], (-14, 3)]
    options = {"maxfun": evaluations, "maxiter": evaluations, "ftol": 1e-4}
    found = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return np.exp(found.x[:-1]), float(np.exp(found.x[-1]))


def negative_log_likelihood(
    logarithms: Array, blocks: list[tuple[Array, Array, Array]]
) -> tuple[float, Array]:
    """Returns the loss, less a constant, and its gradient. The signal's variance is profiled out.

    Args:
        logarithms: Of the inputs' scales, and then of the noise.
        blocks: The inputs, centred targets and weights of each block. A weight divides the noise.
    """
    scales, noise = np.exp(logarithms[:-1]), np.exp(logarithms[-1])
    loss, squares, count = 0.0, 1e-12, 0
    solved = []
    for inputs, targets, weights in blocks:
        scaled = inputs * scales
        # The matrices are reused, and only their lower triangles count.
        distance = distances(scaled, scaled).T
        falloff = np.negative(distance)
        np.exp(falloff, out=falloff)
        covariance = np.multiply(np.add(distance, 1, out=distance), falloff, out=distance)
        np.fill_diagonal(covariance, 1 + 1e-8 + noise / weights.astype(np.float64))
        factor, _ = lapack.dpotrf(covariance, lower=True, overwrite_a=True)
        loss += targets.shape[1] * np.log(factor.diagonal()).sum()
        coefficients, _ = lapack.dpotrs(factor, targets, lower=True)
        inverse, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
        squares += np.vdot(coefficients, targets)
        count += targets.size
        solved.append((scaled, falloff, inverse, coefficients, weights))

    gradient = np.zeros(len(logarithms))
    for scaled, falloff, inverse, coefficients, weights in solved:
        # This is minus twice the loss's derivative with respect to the covariance matrix.
        outputs = coefficients.shape[1]
        pull = blas.dsyrk(count / squares, coefficients, -outputs, inverse, lower=1, overwrite_c=1)
        gradient[-1] -= noise * np.sum(pull.diagonal() / weights) / 2
        pull *= falloff
        # This is the sum over pairs of rows of their pull times their squared difference.
        gradient[:-1] += (pull.sum(axis=0) + pull.sum(axis=1)) @ np.square(scaled)
        gradient[:-1] -= 2 * np.sum(pull @ scaled * scaled, axis=0)
    return loss + count / 2 * np.log(squares / count), gradient


def _nearby_rows(inputs: Array, rows: Array, count: int, rng: np.random.Generator) -> list[Array]:
    """Cuts rows into so many equal blocks, each time across the line through two random ones."""
    if count == 1:
        return [rows]
    first, second = inputs[rng.choice(rows, 2, replace=False)]
    along = rows[np.argsort(inputs[rows] @ (first - second), kind="stable")]
    half = count // 2
    cut = len(rows) * half // count
    return [
        *_nearby_rows(inputs, along[:cut], half, rng),
        *_nearby_rows(inputs, along[cut:], count - half, rng),
    ]
