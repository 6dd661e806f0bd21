"""Designed experiments, for which the quadratic surface is kept unless it clearly lacks fit.

A design has too few runs for held-out errors to choose among learners. Its symmetry even lets a
network predict a held-out run from the opposite one, and still be wrong everywhere between them.
"""

import numpy as np
from scipy.special import fdtrc

from evomlp import Array
from evomlp_learn.portfolio.quadratic import MOST_INPUTS, second_order_terms
from evomlp_learn.portfolio.rows import Rows

FEW_ROWS = 100
_MOST_LEVELS = 5
"""A central composite design has five."""
_SIGNIFICANCE = 0.01
_ROUNDING = 1e-6


def determine_a_quadratic(rows: Rows) -> bool:
    """Tells whether the rows are few, and yet more than a quadratic surface could fit exactly."""
    inputs = rows.inputs.shape[1]
    if rows.link != "linear" or len(rows) > FEW_ROWS or inputs > MOST_INPUTS:
        return False
    return len(rows) > np.linalg.matrix_rank(_terms(rows), rtol=_ROUNDING)


def _terms(rows: Rows) -> Array:
    inputs = rows.inputs.astype(np.float64)
    return np.column_stack([second_order_terms(inputs)(inputs), np.ones(len(rows))])


def are_a_design(rows: Rows) -> bool:
    """Tells whether the rows determine a quadratic, and set each input to only a few levels."""
    if not determine_a_quadratic(rows):
        return False
    return all(len(np.unique(values)) <= _MOST_LEVELS for values in rows.inputs.T)


def quadratic_lacks_fit(rows: Rows, held_out_error: float, held_out_rows: int) -> bool:
    """Tests the residuals of a least-squares quadratic against another model's held-out error.

    This is the F test for lack of fit. That mean squared error stands in for the replicates' pure
    error: like it, it is at least the noise, and it needs no replicates.
    """
    roots = np.sqrt(rows.weights)[:, None]
    terms = _terms(rows) * roots
    targets = rows.targets * roots
    coefficients, _, rank, _ = np.linalg.lstsq(terms, targets, rcond=_ROUNDING)
    freedom = max(1, len(rows) - rank)
    variance = np.square(targets - terms @ coefficients).sum() / freedom
    return bool(fdtrc(freedom, held_out_rows, variance / (held_out_error + 1e-12)) < _SIGNIFICANCE)
