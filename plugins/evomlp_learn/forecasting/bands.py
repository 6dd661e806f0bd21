"""Sets the width of a forecast's 80% band.

The band starts from the errors that the smoother expects, and is corrected by those that were
really made. A short series holds few independent errors, so their quantiles alone would make a
band far too narrow, and often one-sided. The more errors there are, the more they count.
"""

import numpy as np
from pydantic import Field

from evomlp import Array, Options

_NORMAL_QUANTILE = 1.2816
"""The standard normal distribution's quantile at 90%."""
_MAX_LEAN = 0.2
_ERRORS_FOR_HALF_TRUST_IN_WIDTH = 10
_ERRORS_FOR_HALF_TRUST_IN_SKEW = 40


class Band(Options):
    """How far the band reaches at each step, in standard deviations that the smoother expects."""

    below: tuple[float, ...] = Field(min_length=1)
    above: tuple[float, ...] = Field(min_length=1)

    def around(self, forecasts: Array, variances: Array, least: float) -> tuple[Array, Array]:
        """Returns its ends for forecasts (..., steps). Further steps are like the last known."""
        below, above = (
            np.sqrt(variances) * np.take(factors, range(forecasts.shape[-1]), mode="clip")
            for factors in (self.below, self.above)
        )
        if least == 0:
            below, above = _leaning_upward(forecasts, below, above)
        return np.maximum(forecasts - below, least), forecasts + above


def fit_band(past_errors: Array, past_deviations: Array, tested: int) -> Band:
    """Returns the band that past forecasts call for.

    Args:
        past_errors: Their errors, of shape (origins, steps), with NaN where the actual value is
            unknown.
        past_deviations: The standard deviation that the smoother expected of each past error.
        tested: How many of the series' last values those forecasts cover.
    """
    horizon = past_errors.shape[1]
    past_deviations = np.where(past_deviations > 0, past_deviations, np.nan)
    ratios = past_errors / (_NORMAL_QUANTILE * past_deviations)
    if np.isnan(ratios).all():  # The series was constant.
        return Band(below=(_NORMAL_QUANTILE,) * horizon, above=(_NORMAL_QUANTILE,) * horizon)
    steps = np.flatnonzero(np.isfinite(ratios).any(axis=0))
    ratios = ratios[:, steps]

    # Forecasts from neighbouring origins share their errors, and more so the further they look.
    independent_errors = np.minimum(tested - steps, 2 * (tested - steps) / (steps + 1))
    # Each step's band should have been wider by these factors to hold 80% of its errors.
    log_factors = np.log(np.maximum(np.nanquantile(np.abs(ratios), 0.8, axis=0), 1e-9))
    shrunk = _shrink(log_factors, independent_errors)
    factors = np.exp(np.interp(np.arange(horizon), steps, shrunk))
    widths = _NORMAL_QUANTILE * factors

    low, high = np.nanquantile(ratios / np.exp(log_factors), [0.1, 0.9])
    trust = _trust(independent_errors.mean(), _ERRORS_FOR_HALF_TRUST_IN_SKEW)
    below = widths * (1 + trust * (max(-low, 0.1) - 1))
    above = widths * (1 + trust * (max(high, 0.1) - 1))
    return Band(below=below.tolist(), above=above.tolist())


def _leaning_upward(forecast: Array, below: Array, above: Array) -> tuple[Array, Array]:
    """Returns the widths for a quantity that is never negative, so can rise further than fall.

    This is the first-order effect of errors that are symmetric in the logarithm.
    """
    lean = np.minimum((below + above) / (4 * np.maximum(forecast, 1e-150)), _MAX_LEAN)
    return below * (1 - lean), above * (1 + lean)


def _shrink(log_factors: Array, independent_errors: Array) -> Array:
    """Shrinks each step's factor towards the mean of all steps, and that mean towards none."""
    mean = np.average(log_factors, weights=independent_errors)
    overall = _trust(independent_errors.max(), _ERRORS_FOR_HALF_TRUST_IN_WIDTH) * mean
    trust = _trust(independent_errors, _ERRORS_FOR_HALF_TRUST_IN_WIDTH)
    return overall + trust * (log_factors - overall)


def _trust(count: Array, count_for_half: int) -> Array:
    return count / (count + count_for_half)
