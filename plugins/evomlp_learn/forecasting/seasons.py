"""Finds a series' season from its values."""

import numpy as np

from evomlp import Array
from evomlp_learn.forecasting.backtest import (
    actual_values,
    carried_forward,
    is_clearly_positive,
    origins_between,
)
from evomlp_learn.forecasting.smoothing import Smoother

_LONGEST_SEASON = 400
_STEPS_TO_COMPARE = 6
_MIN_CORRELATION = 0.3
"""A season's autocorrelation must be above this, and this far above an earlier trough."""


def season_of(values: Array) -> int:
    """Returns the lag at which the series' changes clearly repeat, or 1 if there is none."""
    first_known = np.argmax(np.isfinite(values))
    changes = np.diff(carried_forward(values[first_known:]))[-10 * _LONGEST_SEASON :]
    lags = np.arange(1, min(_LONGEST_SEASON, len(changes) // 3) + 2)
    if len(lags) < 3 or not np.ptp(changes) > 1e-9 * np.abs(changes).max():
        return 1
    changes = changes - changes.mean()
    peak = _peak_of_autocorrelation(changes, lags)
    if peak is None:
        return 1
    # A smooth season has a broad peak, and only several seasons on end tell its exact length.
    levels = changes.cumsum()
    nearby_lags = range(peak - peak // 8, peak + peak // 8 + 1)
    return min(nearby_lags, key=lambda lag: _mismatch(levels, lag))


def likeliest_season(values: Array, usual: int, rivals: list[int]) -> int:
    """Returns the usual season, unless a rival forecasts the last quarter clearly better."""
    cut = len(values) * 3 // 4
    rivals = [season for season in rivals if season not in (1, usual) and 2 * season <= cut]
    if not rivals or np.isfinite(values[:cut]).sum() < cut / 2:
        return usual
    origins = origins_between(cut, len(values))
    actual = actual_values(values, origins, _STEPS_TO_COMPARE)
    errors = {}
    for season in (usual, *rivals):
        forecasts, _ = Smoother.fit(values[:cut], season).ahead(values, origins, _STEPS_TO_COMPARE)
        errors[season] = np.abs(actual - forecasts)
    best = min(rivals, key=lambda season: np.nansum(errors[season]))
    return best if is_clearly_positive(errors[usual] - errors[best]) else usual


def _peak_of_autocorrelation(changes: Array, lags: Array) -> int | None:
    """Returns the lag of the highest peak, or None if chance could explain it."""
    correlations = np.array([changes[lag:] @ changes[:-lag] for lag in lags]) / (changes @ changes)
    inner = correlations[1:-1]
    # Smooth changes resemble their neighbours too, so a season's peak must come after a trough.
    has_risen = inner - np.minimum.accumulate(correlations[:-2]) > _MIN_CORRELATION
    peaks = np.where(has_risen & (inner >= correlations[2:]), inner, 0)
    if peaks.max() <= max(_MIN_CORRELATION, 3 / np.sqrt(len(changes))):
        return None
    return int(lags[1 + peaks.argmax()])


def _mismatch(levels: Array, lag: int) -> float:
    """Returns how much the series differs from itself when shifted by up to five times the lag."""
    shifts = range(lag, min(5 * lag, 2 * len(levels) // 3) + 1, lag)
    return float(np.mean([np.var(levels[shift:] - levels[:-shift]) for shift in shifts]))
