"""Chooses and fits the model of one series.

Exponential smoothing makes the forecast, and a network takes over half or all of it where that is
clearly better.
"""

from dataclasses import dataclass

import numpy as np

from evomlp import Array
from evomlp_learn.backtest import actual_values, is_clearly_positive, origins_between
from evomlp_learn.lagged import LaggedNetwork
from evomlp_learn.recipes import Choices
from evomlp_learn.smoothing import Smoother

MIN_WINDOWS = 40
"""With fewer examples, a network does not learn enough to be tried."""


@dataclass(frozen=True)
class Forecaster:
    """A smoother, and perhaps a network that takes a share of its forecast.

    Attributes:
        smoother: The exponential smoother.
        least: The lowest forecast: 0 for a series that has never been negative, or else -inf.
        network: The network, if it clearly improved on the smoother.
        network_share: The network's weight in the forecast.
        why_no_network: The reason for the user, if there is no network.
    """

    smoother: Smoother
    least: float
    network: LaggedNetwork | None = None
    network_share: float = 0.0
    why_no_network: str = ""

    def __str__(self) -> str:
        if self.network is None:
            return f"exponential smoothing; {self.why_no_network}"
        if self.network_share == 1:
            return str(self.network)
        return f"the mean of exponential smoothing and {self.network}"

    def ahead(self, values: Array, origins: Array, horizon: int) -> tuple[Array, Array]:
        """Returns forecasts (origins, horizon), and the variances that the smoother expects."""
        forecasts, variances = self.smoother.ahead(values, origins, horizon)
        if self.network:
            network_forecasts = self.network.ahead(values, origins, horizon)
            forecasts += self.network_share * (network_forecasts - forecasts)
        return np.maximum(forecasts, self.least), variances


def fit_forecaster(
    values: Array, lags: int, horizon: int, season: int, choices: Choices
) -> Forecaster:
    """Chooses a model on the last quarter of the values, and then fits it on them all."""
    smoother = Smoother.fit(values, season)
    least = 0.0 if np.nanmin(values) >= 0 else -np.inf
    cut = len(values) * 3 // 4
    if np.isfinite(values[lags:cut]).sum() < MIN_WINDOWS:
        reason = f"the series is too short for a network on the last {lags} values"
        return Forecaster(smoother, least, why_no_network=reason)

    choice = _choose_network(values, cut, lags, horizon, season, choices)
    if choice is None:
        reason = f"a network on the last {lags} values did not clearly improve on it"
        return Forecaster(smoother, least, why_no_network=reason)
    on_changes, share = choice
    return Forecaster(smoother, least, LaggedNetwork.fit(values, lags, on_changes, choices), share)


def _choose_network(
    values: Array, cut: int, lags: int, horizon: int, season: int, choices: Choices
) -> tuple[bool, float] | None:
    """Fits on the values before `cut`, and compares the forecasts of those after it.

    Returns:
        Whether the network should work on changes, and its share of the forecast. None if no
        network is clearly better than the smoother alone.
    """
    origins = origins_between(cut, len(values))
    actual = actual_values(values, origins, horizon)
    smoothed, _ = Smoother.fit(values[:cut], season).ahead(values, origins, horizon)
    errors = {}
    for on_changes in (True, False):
        network = LaggedNetwork.fit(values[:cut], lags, on_changes, choices)
        correction = network.ahead(values, origins, horizon) - smoothed
        for share in (0.5, 1.0):
            errors[on_changes, share] = np.abs(actual - smoothed - share * correction)

    on_changes, share = min(errors, key=lambda choice: np.nansum(errors[choice]))
    if not is_clearly_positive(np.abs(actual - smoothed) - errors[on_changes, share]):
        return None
    # With few independent tests even a clear lead may be luck, so the whole must also beat half.
    if share == 1 and not is_clearly_positive(errors[on_changes, 0.5] - errors[on_changes, 1.0]):
        share = 0.5
    return on_changes, share
