"""The width of a forecast's 80% band: what the smoother expects, corrected by the errors that were really made.

A short series holds few independent errors, so their quantiles alone make a band far too narrow, and often one-sided.
The more errors there are, the more they count.
"""

import numpy as np

from evomlp import Array

_NORMAL_QUANTILE = 1.2816
"""Of 90%."""
_MOST_LEAN = 0.2
_ERRORS_FOR_HALF_TRUST, _ERRORS_FOR_HALF_TRUST_IN_A_SIDE = 10, 40


def band_widths(expected: Array, errors: Array, expected_then: Array, tested: int) -> tuple[Array, Array]:
    """Returns how far the band reaches below and above the forecast at each step.

    `expected` is the standard deviation of each step's error by the smoother. `errors` (origins, steps) were made over
    the last `tested` values, with NaN where there is none, and `expected_then` is what was expected of each.
    """
    ratios = errors / (_NORMAL_QUANTILE * np.where(expected_then > 0, expected_then, np.nan))
    if np.isnan(ratios).all():  # The series was constant.
        return _NORMAL_QUANTILE * expected, _NORMAL_QUANTILE * expected
    steps = np.flatnonzero(np.isfinite(ratios).any(axis=0))
    # Forecasts from neighbouring origins share their errors, and more so the further they look.
    independent = np.minimum(tested - steps, 2 * (tested - steps) / (steps + 1))
    sizes = np.log(np.maximum(np.nanquantile(np.abs(ratios[:, steps]), 0.8, axis=0), 1e-9))
    overall = _trust(independent.max(), _ERRORS_FOR_HALF_TRUST) * np.average(sizes, weights=independent)
    own = overall + _trust(independent, _ERRORS_FOR_HALF_TRUST) * (sizes - overall)
    widths = expected * _NORMAL_QUANTILE * np.exp(np.interp(np.arange(len(expected)), steps, own))

    low, high = np.nanquantile(ratios[:, steps] / np.exp(sizes), [0.1, 0.9])
    trust = _trust(independent.mean(), _ERRORS_FOR_HALF_TRUST_IN_A_SIDE)
    return widths * (1 + trust * (max(-low, 0.1) - 1)), widths * (1 + trust * (max(high, 0.1) - 1))


def leaning_upward(forecast: Array, below: Array, above: Array) -> tuple[Array, Array]:
    """Returns the widths for a quantity that cannot be negative, and so can rise further than it can fall.

    This is the first-order effect of errors that are symmetric in the logarithm.
    """
    lean = np.minimum((below + above) / (4 * np.maximum(forecast, 1e-150)), _MOST_LEAN)
    return below * (1 - lean), above * (1 + lean)


def _trust(count: Array, count_for_half: int) -> Array:
    return count / (count + count_for_half)
