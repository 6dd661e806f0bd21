"""`evomlp forecast`: predict a series from its own past, validated only forward in time.

Exponential smoothing makes the forecast, and a network takes over half or all of it where that is clearly better.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evomlp import Array, InputError, Optimizer
from evomlp.parallel import map_in_order
from evomlp.references import resolve
from evomlp_learn.bands import band_widths, leaning_upward
from evomlp_learn.lagged import LaggedNetwork, carried_forward
from evomlp_learn.recipes import Choices
from evomlp_learn.smoothing import Smoother

MAX_LAGS = MAX_HORIZON = 1000
FEWEST_VALUES = 12
TEST_BLOCKS, TESTED_SHARE = 3, 0.3
_DEFAULT_LAGS, _MOST_DEFAULT_LAGS = 12, 168
_FEWEST_WINDOWS = 40
"""With fewer examples, a network does not learn enough to be tried."""
_MOST_ORIGINS, _STRETCHES = 500, 10


@dataclass(frozen=True)
class Forecast:
    """Arrays have one value for each step ahead. Each value should fall between `low` and `high` 8 times in 10."""

    values: Array
    low: Array
    high: Array
    errors: dict[str, Array]
    """Mean absolute errors of "model", "naive" (the last value) and perhaps "seasonal naive"; NaN if untested."""
    rival: str
    """The better of the naive ones."""
    is_clearly_better: bool
    origins: int
    won: str
    lags: int

    def mean_error(self, name: str) -> float:
        return float(np.nanmean(self.errors[name]))


def forecast(
    values: Array,
    lags: int | None,
    horizon: int,
    choices: Choices,
    season: int = 1,
    jobs: int | None = None,
    progress: Callable[[int, int, int], None] | None = None,
) -> Forecast:
    """Forecasts a series that may have NaN for gaps. Without `lags`, the network sees 12 values or a whole season."""
    if lags is None:
        lags = season if _DEFAULT_LAGS < season <= _MOST_DEFAULT_LAGS else _DEFAULT_LAGS
    if choices.optimizer != "auto":  # A wrong name is an error even if no network comes to be trained.
        resolve(Optimizer, choices.optimizer)
    ends = _block_ends(values, lags, horizon, season)
    if ends[-1] - lags < _FEWEST_WINDOWS:  # Smoothing alone takes less time than starting a worker.
        jobs = 1
    models = []
    for model in map_in_order(_fit, [(values[:end], lags, horizon, season, choices) for end in ends], jobs):
        models.append(model)
        if progress:
            progress(len(models), 0, len(ends))

    # An origin is the first step to predict. Its model was fitted on the values before its block.
    origins = _origins(ends[0], len(values))
    blocks = np.searchsorted(ends, origins, side="right") - 1
    past = [models[block].ahead(values, origins[blocks == block], horizon) for block in np.unique(blocks)]
    forecasts, variances = map(np.vstack, zip(*past, strict=True))
    actual, filled = _following(values, origins, horizon), carried_forward(values)
    predicted = {"model": forecasts, "naive": filled[origins - 1, None]}
    if 1 < season <= origins[0]:
        predicted["seasonal naive"] = filled[origins[:, None] - season + np.arange(horizon) % season]
    misses = {name: np.abs(actual - each) for name, each in predicted.items()}
    errors = {name: _column_means(each) for name, each in misses.items()}
    rival = min(errors.keys() - {"model"}, key=lambda name: (np.nanmean(errors[name]), name))

    final = models[-1]
    (future,), (variance,) = final.ahead(values, np.array([len(values)]), horizon)
    below, above = band_widths(np.sqrt(variance), actual - forecasts, np.sqrt(variances), len(values) - ends[0])
    is_clear = _is_clearly_positive(misses[rival] - misses["model"])
    if final.least == 0:
        below, above = leaning_upward(future, below, above)
    low = np.maximum(future - below, final.least)
    return Forecast(future, low, future + above, errors, rival, is_clear, len(origins), str(final), lags)


def _block_ends(values: Array, lags: int, horizon: int, season: int) -> Array:
    """Where the values end that each model is fitted on. The last model has them all."""
    if not (1 <= lags <= MAX_LAGS and 1 <= horizon <= MAX_HORIZON):
        raise InputError(f"lags and horizon must each be from 1 to {MAX_LAGS:,}")
    known = np.flatnonzero(np.isfinite(values))
    needed = max(FEWEST_VALUES, horizon)
    if len(known) < needed:
        raise InputError(f"{len(known)} values are too few for a horizon of {horizon}; it takes {needed}")
    if len(values) <= season:
        raise InputError(f"{len(values)} values are too few for a season of {season}")
    # The tested part is long enough for the whole horizon, as far as that leaves half of the values to learn from.
    first = max(len(known) // 2, min(round((1 - TESTED_SHARE) * len(known)), len(known) - horizon - 2))
    return np.linspace(known[first], len(values), TEST_BLOCKS + 1).round().astype(int)


def _origins(first: int, end: int) -> Array:
    return np.arange(first, end)[:: 1 + (end - first) // _MOST_ORIGINS]


def _following(values: Array, origins: Array, horizon: int) -> Array:
    return sliding_window_view(np.append(values, np.full(horizon, np.nan)), horizon)[origins]


def _column_means(matrix: Array) -> Array:
    counts = np.isfinite(matrix).sum(axis=0)
    return np.where(counts > 0, np.nansum(matrix, axis=0) / np.maximum(counts, 1), np.nan)


def _is_clearly_positive(gains: Array) -> bool:
    """By Student's test on stretches of the origins, since neighbouring forecasts share their errors."""
    from scipy.special import stdtrit

    origins, horizon = gains.shape
    stretches = np.array_split(gains, min(_STRETCHES, origins, max(3, origins // horizon)))
    means = np.array([np.nanmean(each) for each in stretches if np.isfinite(each).any()])
    freedom = len(means) - 1
    return bool(freedom and means.mean() > stdtrit(freedom, 0.975) * means.std() / np.sqrt(freedom))


@dataclass(frozen=True)
class _Model:
    smoother: Smoother
    least: float
    """0 for a series that has never been negative."""
    network: LaggedNetwork | None = None
    share: float = 0.0
    """Of the network."""
    reason: str = ""

    def __str__(self) -> str:
        if self.network is None:
            return f"exponential smoothing; {self.reason}"
        return str(self.network) if self.share == 1 else f"the mean of exponential smoothing and {self.network}"

    def ahead(self, values: Array, origins: Array, horizon: int) -> tuple[Array, Array]:
        """Returns the forecasts, and the variances that the smoother expects."""
        forecasts, variances = self.smoother.ahead(values, origins, horizon)
        if self.network:
            forecasts += self.share * (self.network.ahead(values, origins, horizon) - forecasts)
        return np.maximum(forecasts, self.least), variances


def _fit(values: Array, lags: int, horizon: int, season: int, choices: Choices) -> _Model:
    """Chooses on the last quarter of these values, and then fits the choice on them all."""
    smoother, least = Smoother.fit(values, season), 0.0 if np.nanmin(values) >= 0 else -np.inf
    cut = len(values) * 3 // 4
    if np.isfinite(values[lags:cut]).sum() < _FEWEST_WINDOWS:
        return _Model(smoother, least, reason=f"the series is too short for a network on the last {lags} values")
    origins = _origins(cut, len(values))
    actual = _following(values, origins, horizon)
    smoothed, _ = Smoother.fit(values[:cut], season).ahead(values, origins, horizon)
    misses = {}
    for on_changes in (True, False):
        own = LaggedNetwork.fit(values[:cut], lags, on_changes, choices).ahead(values, origins, horizon)
        for share in (0.5, 1.0):
            misses[on_changes, share] = np.abs(actual - smoothed - share * (own - smoothed))
    on_changes, share = min(misses, key=lambda choice: np.nansum(misses[choice]))
    if not _is_clearly_positive(np.abs(actual - smoothed) - misses[on_changes, share]):
        return _Model(smoother, least, reason=f"a network on the last {lags} values did not clearly improve on it")
    # With few independent tests, even a clear lead may be luck.
    if share == 1 and not _is_clearly_positive(misses[on_changes, 0.5] - misses[on_changes, 1.0]):
        share = 0.5
    return _Model(smoother, least, LaggedNetwork.fit(values, lags, on_changes, choices), share)
