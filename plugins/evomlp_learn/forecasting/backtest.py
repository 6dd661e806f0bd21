"""Tools to judge forecasts on a series' own past.

An origin is the index of the first value that a forecast predicts, from the values before it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evomlp import Array, Column

_MAX_ORIGINS = 500
_MAX_STRETCHES = 10


def carried_forward(values: Array) -> Array:
    """Returns the series with each gap filled by the last value before it."""
    known_indices = np.where(np.isfinite(values), np.arange(len(values)), 0)
    return values[np.maximum.accumulate(known_indices)]


def origins_between(start: int, end: int) -> Array:
    """Returns the origins from `start` to before `end`, thinned evenly to at most 500."""
    return np.arange(start, end)[:: 1 + (end - start) // _MAX_ORIGINS]


def actual_values(values: Array, origins: Array, horizon: int) -> Array:
    """Returns the values (origins, horizon) from each origin on, with NaN past the series' end."""
    padded = np.append(values, np.full(horizon, np.nan))
    return sliding_window_view(padded, horizon)[origins]


def times_ahead(origins: Array, horizon: int, others: Sequence[Column]) -> Array:
    """Returns the row of the other columns for each step (origins, horizon), or else their last."""
    times = origins[:, None] + np.arange(horizon)
    return np.minimum(times, len(others[0].values) - 1) if others else times


def naive_forecasts(values: Array, origins: Array, horizon: int, season: int) -> dict[str, Array]:
    """Returns the forecasts that a model must beat, which broadcast to (origins, horizon).

    "naive" repeats the last value. "seasonal naive" repeats the last season, and is there only if
    a whole season precedes the first origin.
    """
    filled = carried_forward(values)
    forecasts = {"naive": filled[origins - 1, None]}
    if 1 < season <= origins[0]:
        a_season_before = origins[:, None] - season + np.arange(horizon) % season
        forecasts["seasonal naive"] = filled[a_season_before]
    return forecasts


def is_clearly_positive(gains: Array) -> bool:
    """Tells whether the mean of the gains (origins, horizon) is above zero by Student's test.

    The test is on stretches of origins, because neighbouring forecasts share their errors.
    """
    from scipy.special import stdtrit

    means = means_of_stretches(gains)
    degrees_of_freedom = len(means) - 1
    if degrees_of_freedom < 1:
        return False
    margin = stdtrit(degrees_of_freedom, 0.975) * means.std() / np.sqrt(degrees_of_freedom)
    return bool(means.mean() > margin)


def means_of_stretches(values: Array) -> Array:
    """Returns the means of values (origins, horizon) over a few stretches of origins."""
    origins, horizon = values.shape
    stretches = np.array_split(values, min(_MAX_STRETCHES, origins, max(3, origins // horizon)))
    return np.array([np.nanmean(stretch) for stretch in stretches if np.isfinite(stretch).any()])
