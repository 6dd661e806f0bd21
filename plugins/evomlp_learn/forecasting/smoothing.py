"""Exponential smoothing of a level, a trend and a season, which is hard to beat on a short series.

Four kinds of trend are averaged: none; half the overall trend, as in the Theta method; all of it;
and one that is learnt and damped. Each runs on the values as they are and, if all are positive, on
their logarithms too.

The symbols are Holt and Winters'. Alpha, beta and gamma are the rates at which the level, the
trend and the season learn from an error, and phi damps the trend.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from evomlp import Array
from evomlp_networks.layers import require_shapes

_ALPHAS = (0.02, 0.05, 0.1, 0.15, 0.22, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 1.0)
_BETAS = (0.0, 0.02, 0.06, 0.15, 0.35)
_PHIS = (0.85, 0.93, 0.98)
_GAMMAS = (0.0, 0.1, 0.3)

# Only the latest values are fitted to: this many, or this many seasons if that is more.
_FITTED_VALUES = 1500
_FITTED_SEASONS = 6

# These are powers of the likelihood, because what fitted the past best is seldom that much better
# on the future.
_TRUST_IN_A_TREND = 0.2
_TRUST_IN_A_SCALE = 0.1


@dataclass(frozen=True)
class Filter:
    """Holt and Winters' recursion for many settings at once.

    Attributes:
        is_logarithmic: Whether it runs on the logarithms of the values.
        start: The index of the first value that it reads.
        count: How many known values it was fitted to.
        level: The level just before `start`, as (settings,).
        trend: The trend then.
        season: What each step of the season adds then, counted from the series' beginning, as
            (steps, settings).
        settings: An array of shape (5, settings). Its rows are alpha, beta, phi, gamma, and a
            steady drift.
    """

    is_logarithmic: bool
    start: int
    count: int
    level: Array
    trend: Array
    season: Array
    settings: Array

    def states(self, values: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Yields after each value from `start` on its error, the level, the trend and the season.

        The last axis of each array runs over the settings.
        """
        alpha, beta, phi, gamma, drift = self.settings
        level, trend, season = self.level, self.trend, self.season.copy()
        for time, value in enumerate(self._transform(values[self.start :]).tolist(), self.start):
            phase = time % len(season)
            trend = phi * trend
            level = level + trend + drift
            error = value - level - season[phase] if math.isfinite(value) else np.zeros(len(alpha))
            level = level + alpha * error
            trend = trend + alpha * beta * error
            season[phase] += gamma * (1 - alpha) * error
            yield error, level, trend, season

    def paths(self, values: Array, origins: Array, horizon: int) -> Iterator[Array]:
        """Yields for each origin the forecasts (steps, settings), on the filter's scale."""
        _, _, phi, _, drift = self.settings
        steps = np.arange(1, horizon + 1)
        damped_steps = np.cumsum(phi ** steps[:, None], axis=0)
        wanted = set(origins.tolist())
        for origin, (level, trend, season) in enumerate(
            self._before_each(values[: origins[-1]]), self.start
        ):
            if origin in wanted:
                phases = (origin - 1 + steps) % len(season)
                yield level + damped_steps * trend + steps[:, None] * drift + season[phases]

    def after(self, values: Array, start: int) -> Self:
        """Returns the filter that has read these values, and reads on at another index."""
        ((level, trend, season),) = deque(self._before_each(values), maxlen=1)
        season = np.roll(season, start - len(values), axis=0)
        return replace(self, start=start, level=level, trend=trend, season=season)

    def only(self, is_kept: Array) -> Self:
        """Returns the filter with only some of its settings."""
        level, trend, season, settings = (
            array[..., is_kept] for array in (self.level, self.trend, self.season, self.settings)
        )
        return replace(self, level=level, trend=trend, season=season, settings=settings)

    def require_settings(self, count: int) -> None:
        """Raises ValueError unless its arrays hold finite numbers for so many settings."""
        require_shapes((count,), self.level, self.trend)
        require_shapes((max(1, len(self.season)), count), self.season)
        require_shapes((5, count), self.settings)

    def _before_each(self, values: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Yields the level, the trend and the season before each value, and after the last."""
        yield self.level, self.trend, self.season
        for _, level, trend, season in self.states(values):
            yield level, trend, season

    def growth_of_variance(self, horizon: int) -> Array:
        """Returns the error's variance (steps, settings), as a multiple of that one step ahead."""
        alpha, beta, phi, gamma, _ = self.settings
        steps = np.arange(1, horizon)[:, None]
        # This much of one error is still in the forecast so many steps later.
        through_level = alpha * (1 + beta * np.cumsum(phi**steps, axis=0))
        through_season = gamma * (1 - alpha) * (steps % len(self.season) == 0)
        impulse_response = through_level + through_season
        growth = np.vstack([np.ones(len(alpha)), 1 + np.cumsum(impulse_response**2, axis=0)])
        # The overall trend was only estimated, and its error adds up step by step.
        return growth * (1 + np.arange(1, horizon + 1)[:, None] / self.count)

    def _transform(self, values: Array) -> Array:
        if not self.is_logarithmic:
            return values
        # A value that comes after the fit may not be positive. It then counts as a gap.
        return np.log(np.where(values > 0, values, np.nan))


@dataclass(frozen=True)
class FittedFilter:
    """A filter with only its good settings.

    Attributes:
        filter: The filter.
        weights: The weight of each of its settings.
        variance: The variance of its errors one step ahead.
        deviance: Minus twice the best log-likelihood, which is comparable between scales.
    """

    filter: Filter
    weights: Array
    variance: float
    deviance: float


@dataclass(frozen=True)
class Smoother:
    """A weighted average of exponential smoothers.

    Attributes:
        members: One filter for each scale. The weights of all their settings sum to 1.
    """

    members: list[FittedFilter]

    @classmethod
    def fit(cls, values: Array, season: int) -> Self:
        """Fits the smoothers to a series.

        Args:
            values: The series, with NaN for gaps.
            season: The steps in a season. 1 is none, as is a season that does not occur twice.
        """
        start = max(0, len(values) - max(_FITTED_VALUES, _FITTED_SEASONS * season))
        fits = [_fit_filter(values, start, season, is_logarithmic=False)]
        if np.nanmin(values) > 0:
            fits.append(_fit_filter(values, start, season, is_logarithmic=True))
        shares = _likelihood_weights(np.array([fit.deviance for fit in fits]), _TRUST_IN_A_SCALE)
        members = [
            replace(fit, weights=share * fit.weights)
            for fit, share in zip(fits, shares, strict=True)
        ]
        return cls(members)

    def ahead(self, values: Array, origins: Array, horizon: int) -> tuple[Array, Array]:
        """Forecasts from each origin, using only the values before it.

        Args:
            values: The series, which may go on past the values that were fitted.
            origins: The index of each forecast's first value, in rising order. None may lie
                before the end of the fitted values.
            horizon: How many steps to forecast.

        Returns:
            The forecasts and the variances of their errors, both of shape (origins, horizon). The
            variance is what each smoother expects of its error, plus their disagreement.
        """
        # The moments are taken about one of the forecasts, so that a high level costs no precision.
        anchors = np.zeros((len(origins), 1))
        means = np.zeros((len(origins), horizon))
        squares = np.zeros((len(origins), horizon))
        for member in self.members:
            variances = member.variance * member.filter.growth_of_variance(horizon)
            for row, paths in enumerate(member.filter.paths(values, origins, horizon)):
                noise = variances
                if member.filter.is_logarithmic:
                    paths = np.exp(paths.clip(max=300))
                    noise = variances * paths**2
                if member is self.members[0]:
                    anchors[row] = paths[0, 0]
                offsets = paths - anchors[row]
                means[row] += offsets @ member.weights
                squares[row] += (offsets**2 + noise) @ member.weights
        return anchors + means, np.maximum(squares - means**2, 0)

    def after(self, values: Array, start: int) -> "Smoother":
        """Returns the smoother that has read these values, and reads on at the index `start`."""
        return Smoother(
            [replace(own, filter=own.filter.after(values, start)) for own in self.members]
        )


def _fit_filter(values: Array, start: int, season: int, is_logarithmic: bool) -> FittedFilter:
    """Runs every setting over the values from `start` on, and keeps those that fit well."""
    series = np.log(values[start:]) if is_logarithmic else values[start:]
    times = np.arange(start, len(values))
    is_known = np.isfinite(series)
    count = int(is_known.sum())
    filled = np.interp(times, times[is_known], series[is_known])
    effects, seasonal_parameters = _seasonal_effects(filled, times, season)
    level, trend = _first_level_and_trend(filled - effects[times % len(effects)])

    families = _families_of_settings(trend, has_season=len(effects) > 1)
    *rates, first_trend, drift = np.vstack(families).T
    settings = np.array([*rates, drift])
    seasons = np.tile(effects[:, None], len(drift))
    level_before = level - first_trend - drift
    full_filter = Filter(is_logarithmic, start, count, level_before, first_trend, seasons, settings)
    squared_errors = np.zeros(settings.shape[1])
    for error, *_ in full_filter.states(values):
        squared_errors += error**2
    least_variance = 1e-24 * np.mean(filled**2) + 1e-300
    deviances = count * np.log(np.maximum(squared_errors / count, least_variance))

    weights = _weights_of_settings(deviances, [len(family) for family in families])
    is_kept = weights > 1e-3 * weights.max()
    weights = weights[is_kept] / weights[is_kept].sum()
    degrees_of_freedom = max(count - 2 - seasonal_parameters, count / 2)
    # The logarithm's Jacobian makes its likelihood one of the original values.
    jacobian = 2 * float(series[is_known].sum()) if is_logarithmic else 0.0
    return FittedFilter(
        filter=full_filter.only(is_kept),
        weights=weights,
        variance=float(squared_errors[is_kept] @ weights) / degrees_of_freedom,
        deviance=float(deviances.min()) + jacobian,
    )


def _first_level_and_trend(adjusted: Array) -> tuple[float, float]:
    """Returns the level at the start and the overall trend of a series without its season."""
    trend = float(np.polyfit(np.arange(len(adjusted)), adjusted, 1)[0])
    first = adjusted[:4]
    return float(first.mean() - trend * (len(first) - 1) / 2), trend


def _families_of_settings(trend: float, has_season: bool) -> list[Array]:
    """Returns for each kind of trend its rows of alpha, beta, phi, gamma, first trend and drift."""
    gammas = _GAMMAS if has_season else (0.0,)

    def with_drift(drift: float) -> Array:
        rows = [(alpha, 0, 1, gamma, 0, drift) for alpha, gamma in product(_ALPHAS, gammas)]
        return np.array(rows, np.float64)

    damped = np.array([(*rates, trend, 0) for rates in product(_ALPHAS, _BETAS, _PHIS, gammas)])
    return [with_drift(0), with_drift(trend / 2), damped, with_drift(trend)]


def _weights_of_settings(deviances: Array, family_sizes: list[int]) -> Array:
    """Weighs each family by its best setting, and the settings within it by their likelihoods."""
    families = np.split(deviances, np.cumsum(family_sizes)[:-1])
    shares = _likelihood_weights(np.array([family.min() for family in families]), _TRUST_IN_A_TREND)
    weights = [
        share * _likelihood_weights(family) for share, family in zip(shares, families, strict=True)
    ]
    return np.concatenate(weights)


def _likelihood_weights(deviances: Array, trust: float = 1.0) -> Array:
    """Returns weights that sum to 1, in proportion to the likelihoods to the power of `trust`."""
    likelihoods = np.exp(trust * (deviances.min() - deviances) / 2)
    return likelihoods / likelihoods.sum()


def _seasonal_effects(series: Array, times: Array, season: int) -> tuple[Array, float]:
    """Returns what each step of the season adds, and how many parameters that takes.

    The effects are shrunk by as much as chance explains. Without a season, there is one zero.
    """
    if season < 2 or len(series) < 2 * season:
        return np.zeros(1), 0.0
    # A centred moving average over one season leaves the trend.
    window = np.ones(season) if season % 2 else np.convolve(np.ones(season), [0.5, 0.5])
    half = len(window) // 2
    detrended = series[half:-half] - np.convolve(series, window / season, "valid")
    phases = times[half:-half] % season
    counts = np.maximum(np.bincount(phases, minlength=season), 1)
    effects = np.bincount(phases, detrended, season) / counts
    effects -= effects.mean()

    residuals = detrended - detrended.mean() - effects[phases]
    noise = np.square(residuals).sum() / max(1, len(detrended) - season)
    share = max(0.0, 1 - noise * np.mean(1 / counts) / max(effects.var(ddof=1), 1e-300))
    if not share:
        return np.zeros(1), 0.0
    return share * effects, share * (season - 1)
