"""Chooses and fits the model of one series.

The effect of other columns is taken out first. Exponential smoothing forecasts what is left, and a
network takes over half or all of that where it is clearly better.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evomlp import Array, Column
from evomlp_learn.forecasting.backtest import (
    actual_values,
    carried_forward,
    is_clearly_positive,
    origins_between,
    times_ahead,
)
from evomlp_learn.forecasting.effects import Effect
from evomlp_learn.forecasting.lagged import LaggedNetwork
from evomlp_learn.forecasting.smoothing import Smoother
from evomlp_learn.recipes import Choices

MIN_WINDOWS = 40
"""With fewer examples, a network does not learn enough to be tried."""


@dataclass(frozen=True)
class Forecaster:
    """A smoother, and perhaps a network that takes a share of its forecast.

    Attributes:
        smoother: The exponential smoother.
        least: The lowest forecast: 0 for a series that has never been negative, or else -inf.
        effect: That of the other columns, if there are any.
        network: The network, if it clearly improved on the smoother.
        network_share: The network's weight in the forecast.
        why_no_network: The reason for the user, if there is no network.
        earlier: The values, without the effect, that precede any series it is given.
    """

    smoother: Smoother
    least: float
    effect: Effect | None = None
    network: LaggedNetwork | None = None
    network_share: float = 0.0
    why_no_network: str = ""
    earlier: Array = field(default_factory=lambda: np.empty(0))

    def __str__(self) -> str:
        if self.network is None:
            text = f"exponential smoothing; {self.why_no_network}"
        elif self.network_share == 1:
            text = str(self.network)
        else:
            text = f"the mean of exponential smoothing and {self.network}"
        if self.effect and self.effect.used:
            return f"the effect of {', '.join(self.effect.used)}, with {text}"
        return text

    def ahead(
        self, values: Array, others: Sequence[Column], origins: Array, horizon: int
    ) -> tuple[Array, Array]:
        """Returns forecasts (origins, horizon), and the variances that the smoother expects.

        Args:
            values: The series. A forecast uses only those before its origin.
            others: The other columns, from the same first time on. They may go on for longer.
            origins: The index of each forecast's first value, in rising order.
            horizon: How many steps to forecast.
        """
        rest = self._without_effect(values, others)
        shifted = origins + len(self.earlier)
        forecasts, variances = self.smoother.ahead(rest, shifted, horizon)
        times = times_ahead(origins, horizon, others)
        if self.network:
            network_forecasts = self.network.ahead(rest, shifted, others, times)
            forecasts += self.network_share * (network_forecasts - forecasts)
        if self.effect:
            factors, terms = self.effect.factors_and_terms(others)
            forecasts = forecasts * factors[times] + terms[times]
            variances = variances * factors[times] ** 2
        return np.maximum(forecasts, self.least), variances

    def after(self, values: Array, others: Sequence[Column]) -> "Forecaster":
        """Returns the forecaster of the series that follows these values."""
        rest = self._without_effect(values, others)
        earlier = carried_forward(rest)[-self.network.lags :] if self.network else np.empty(0)
        return replace(self, smoother=self.smoother.after(rest, len(earlier)), earlier=earlier)

    def _without_effect(self, values: Array, others: Sequence[Column]) -> Array:
        return np.append(
            self.earlier, self.effect.removed(values, others) if self.effect else values
        )


def fit_forecaster(
    values: Array, others: Sequence[Column], lags: int, horizon: int, season: int, choices: Choices
) -> Forecaster:
    """Chooses a model on the last quarter of the values, and then fits it on them all."""
    least = 0.0 if np.nanmin(values) >= 0 else -np.inf
    effect = Effect.fit(values, others, season) if others else None
    if effect:
        values = effect.removed(values, others)
    forecaster = Forecaster(Smoother.fit(values, season), least, effect)
    cut = len(values) * 3 // 4
    if np.isfinite(values[lags:cut]).sum() < MIN_WINDOWS:
        reason = f"the series is too short for a network on the last {lags} values"
        return replace(forecaster, why_no_network=reason)

    choice = _choose_network(values, others, cut, lags, horizon, season, choices)
    if choice is None:
        reason = f"a network on the last {lags} values did not clearly improve on it"
        return replace(forecaster, why_no_network=reason)
    on_changes, share = choice
    network = LaggedNetwork.fit(values, others, lags, on_changes, choices)
    return replace(forecaster, network=network, network_share=share)


def _choose_network(
    values: Array,
    others: Sequence[Column],
    cut: int,
    lags: int,
    horizon: int,
    season: int,
    choices: Choices,
) -> tuple[bool, float] | None:
    """Fits on the values before `cut`, and compares the forecasts of those after it.

    Returns:
        Whether the network should work on changes, and its share of the forecast. None if no
        network is clearly better than the smoother alone.
    """
    origins = origins_between(cut, len(values))
    actual = actual_values(values, origins, horizon)
    times = times_ahead(origins, horizon, others)
    smoothed, _ = Smoother.fit(values[:cut], season).ahead(values, origins, horizon)
    errors = {}
    for on_changes in (True, False):
        network = LaggedNetwork.fit(values[:cut], others, lags, on_changes, choices)
        correction = network.ahead(values, origins, others, times) - smoothed
        for share in (0.5, 1.0):
            errors[on_changes, share] = np.abs(actual - smoothed - share * correction)

    on_changes, share = min(errors, key=lambda choice: np.nansum(errors[choice]))
    if not is_clearly_positive(np.abs(actual - smoothed) - errors[on_changes, share]):
        return None
    # With few independent tests even a clear lead may be luck, so the whole must also beat half.
    if share == 1 and not is_clearly_positive(errors[on_changes, 0.5] - errors[on_changes, 1.0]):
        share = 0.5
    return on_changes, share
