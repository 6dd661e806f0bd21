"""Exponential smoothing of a level, a trend and a season, which is hard to beat on a short series.

Four kinds of trend are averaged: none; half the overall slope, as in the Theta method; all of it; and one that is
learnt and damped. Each runs on the values as they are and, if all are positive, on their logarithms too.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from evomlp import Array
from evomlp_learn.lagged import carried_forward

_ALPHAS = (0.02, 0.05, 0.1, 0.15, 0.22, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 1.0)
_BETAS, _PHIS = (0.0, 0.02, 0.06, 0.15, 0.35), (0.85, 0.93, 0.98)
_GAMMAS = (0.0, 0.1, 0.3)
_MOST_VALUES, _MOST_SEASONS = 1500, 6
"""Only so many of the latest values are fitted to."""
_TRUST_IN_A_TREND, _TRUST_IN_A_SCALE = 0.2, 0.1
"""Powers of the likelihood. What fitted the past best is seldom that much better on the future."""


@dataclass(frozen=True)
class _Filter:
    """Holt and Winters' recursion for many settings at once. Each array has one entry for each setting."""

    is_logarithmic: bool
    start: int
    count: int
    """How many values it was fitted to, from `start` on."""
    level: float
    season: Array
    """What each step of the season adds at first, counted from the beginning of the series."""
    settings: Array
    """Rows of alpha, beta, phi, gamma, the first trend and a steady drift."""

    def states(self, values: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Yields after each value from `start` on: its error, the level, the trend and the season."""
        alpha, beta, phi, gamma, trend, drift = self.settings
        level, season = self.level - trend - drift, np.tile(self.season[:, None], len(alpha))
        for time, value in enumerate(self.transform(values[self.start :]).tolist(), self.start):
            step, trend = time % len(season), phi * trend
            level = level + trend + drift
            error = value - level - season[step] if math.isfinite(value) else np.zeros(len(alpha))
            level, trend = level + alpha * error, trend + alpha * beta * error
            season[step] += gamma * (1 - alpha) * error
            yield error, level, trend, season

    def growth_of_variance(self, horizon: int) -> Array:
        """Returns the variance of the error (steps, settings), as a multiple of that one step ahead."""
        alpha, beta, phi, gamma, _, _ = self.settings
        steps = np.arange(1, horizon)[:, None]
        # How much of one error is still in the forecast so many steps later.
        echoes = alpha * (1 + beta * np.cumsum(phi**steps, axis=0)) + gamma * (1 - alpha) * (
            steps % len(self.season) == 0
        )
        growth = np.vstack([np.ones(len(alpha)), 1 + np.cumsum(echoes**2, axis=0)])
        # The slope was only estimated, and its error adds up step by step.
        return growth * (1 + np.arange(1, horizon + 1)[:, None] / self.count)

    def transform(self, values: Array) -> Array:
        # A later value may break the rule that the earlier ones kept; it then counts as a gap.
        return np.log(np.where(values > 0, values, np.nan)) if self.is_logarithmic else values


@dataclass(frozen=True)
class Smoother:
    """A weighted average of exponential smoothers."""

    members: list[tuple[_Filter, Array, float]]
    """Each filter, the weights of its settings, and the variance of its errors one step ahead."""

    @classmethod
    def fit(cls, values: Array, season: int) -> Self:
        """`values` may have NaN for gaps. A season of 1 is none, as is one that does not occur twice."""
        start = max(0, len(values) - max(_MOST_VALUES, _MOST_SEASONS * season))
        scales = [False, True] if np.nanmin(values) > 0 else [False]
        fits = [_fit_filter(values, start, season, is_logarithmic) for is_logarithmic in scales]
        shares = _weights(np.array([deviance for _, _, _, deviance in fits]), _TRUST_IN_A_SCALE)
        return cls(
            [(own, share * weights, variance) for (own, weights, variance, _), share in zip(fits, shares, strict=True)]
        )

    def ahead(self, values: Array, origins: Array, horizon: int) -> tuple[Array, Array]:
        """Returns forecasts (origins, horizon), each from the values before its origin, and their errors' variances.

        The variance is what each smoother expects of its own error, plus their disagreement. Origins must rise.
        """
        steps, rows = np.arange(1, horizon + 1), {origin: row for row, origin in enumerate(origins.tolist())}
        # The moments are taken about the last value, so that a high level costs no precision.
        anchors = carried_forward(values)[origins - 1, None]
        means, squares = np.zeros((2, len(origins), horizon))
        for own, weights, variance in self.members:
            _, _, phi, _, _, drift = own.settings
            reach, growth = np.cumsum(phi ** steps[:, None], axis=0), variance * own.growth_of_variance(horizon)
            for origin, (_, level, trend, season) in enumerate(own.states(values[: origins[-1]]), own.start + 1):
                if origin not in rows:
                    continue
                paths = level + reach * trend + steps[:, None] * drift + season[(origin - 1 + steps) % len(season)]
                noise, row = growth, rows[origin]
                if own.is_logarithmic:
                    paths = np.exp(paths.clip(max=300))
                    noise = growth * paths**2
                means[row] += (paths - anchors[row]) @ weights
                squares[row] += ((paths - anchors[row]) ** 2 + noise) @ weights
        return anchors + means, np.maximum(squares - means**2, 0)


def _fit_filter(values: Array, start: int, season: int, is_logarithmic: bool) -> tuple[_Filter, Array, float, float]:
    """The filter's best settings, their weights, their error's variance, and a deviance that compares scales."""
    series = np.log(values[start:]) if is_logarithmic else values[start:]
    times = np.arange(start, len(values))
    is_known = np.isfinite(series)
    whole = np.interp(times, times[is_known], series[is_known])
    indices, free = _seasonal_indices(whole, times, season)
    adjusted = whole - indices[times % len(indices)]
    slope = float(np.polyfit(times - start, adjusted, 1)[0])
    gammas = _GAMMAS if len(indices) > 1 else (0.0,)
    families: list[list[tuple[float, ...]]] = [
        [(alpha, 0, 1, gamma, 0, 0) for alpha, gamma in product(_ALPHAS, gammas)],
        [(alpha, 0, 1, gamma, 0, slope / 2) for alpha, gamma in product(_ALPHAS, gammas)],
        [(*own, slope, 0) for own in product(_ALPHAS, _BETAS, _PHIS, gammas)],
        [(alpha, 0, 1, gamma, 0, slope) for alpha, gamma in product(_ALPHAS, gammas)],
    ]
    first = adjusted[:4]
    level = float(first.mean() - slope * (len(first) - 1) / 2)
    settings = np.array([setting for family in families for setting in family], np.float64).T
    count, squares = int(is_known.sum()), np.zeros(settings.shape[1])
    for error, *_ in _Filter(is_logarithmic, start, count, level, indices, settings).states(values):
        squares += error**2
    deviances = count * np.log(np.maximum(squares / count, 1e-24 * np.mean(whole**2) + 1e-300))
    parts = np.split(deviances, np.cumsum([len(family) for family in families])[:-1])
    shares = _weights(np.array([own.min() for own in parts]), _TRUST_IN_A_TREND)
    weights = np.concatenate([share * _weights(own) for share, own in zip(shares, parts, strict=True)])
    kept = weights > 1e-3 * weights.max()
    weights = weights[kept] / weights[kept].sum()
    variance = float(squares[kept] @ weights) / max(count - 2 - free, count / 2)
    jacobian = 2 * float(series[is_known].sum()) if is_logarithmic else 0.0
    own = _Filter(is_logarithmic, start, count, level, indices, settings[:, kept])
    return own, weights, variance, float(deviances.min()) + jacobian


def _weights(deviances: Array, trust: float = 1.0) -> Array:
    likelihoods = np.exp(trust * (deviances.min() - deviances) / 2)
    return likelihoods / likelihoods.sum()


def _seasonal_indices(series: Array, times: Array, season: int) -> tuple[Array, float]:
    """What each step of the season adds, shrunk by as much as chance explains, and how many parameters that took."""
    if season < 2 or len(series) < 2 * season:
        return np.zeros(1), 0.0
    window = np.ones(season) if season % 2 else np.convolve(np.ones(season), [0.5, 0.5])
    half = len(window) // 2
    deviations = series[half:-half] - np.convolve(series, window / season, "valid")
    steps = times[half:-half] % season
    counts = np.maximum(np.bincount(steps, minlength=season), 1)
    indices = np.bincount(steps, deviations, season) / counts
    indices -= indices.mean()
    noise = np.square(deviations - deviations.mean() - indices[steps]).sum() / max(1, len(deviations) - season)
    share = max(0.0, 1 - noise * np.mean(1 / counts) / max(indices.var(ddof=1), 1e-300))
    if not share:
        return np.zeros(1), 0.0
    return share * indices, share * (season - 1)
