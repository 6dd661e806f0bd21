"""The work of `evomlp forecast`: predicts a series from its past, validated only forward in time.

The last part of the series is tested in blocks, each by a model that was chosen and fitted on the
values before it. Those errors set the band and are compared with the naive forecasts'.
"""

from dataclasses import dataclass

import numpy as np

from evomlp import Array, InputError, Optimizer
from evomlp.references import resolve
from evomlp.system.parallel import map_in_order
from evomlp_learn.backtest import (
    actual_values,
    is_clearly_positive,
    naive_forecasts,
    origins_between,
)
from evomlp_learn.bands import band_widths, leaning_upward
from evomlp_learn.forecaster import MIN_WINDOWS, Forecaster, fit_forecaster
from evomlp_learn.recipes import Choices
from evomlp_learn.training import Progress

MAX_LAGS = 1000
MAX_HORIZON = 1000
MIN_VALUES = 12
TEST_BLOCKS = 3
TESTED_SHARE = 0.3

_DEFAULT_LAGS = 12
_MAX_DEFAULT_LAGS = 168


@dataclass(frozen=True)
class Forecast:
    """A forecast with its band and its past errors. Arrays have one value for each step ahead.

    Attributes:
        values: The forecast.
        low: The lower end of a band that should hold the true value 8 times in 10.
        high: The upper end of that band.
        errors: The past mean absolute errors of "model", "naive" and perhaps "seasonal naive",
            with NaN for a step that could not be tested.
        rival: The name of the better naive forecast.
        is_clearly_better: Whether the model beat that rival by Student's test.
        origins: How many past forecasts the errors come from.
        won: The chosen model, in words.
        lags: How many past values the network sees.
    """

    values: Array
    low: Array
    high: Array
    errors: dict[str, Array]
    rival: str
    is_clearly_better: bool
    origins: int
    won: str
    lags: int

    def mean_error(self, name: str) -> float:
        """Returns the mean of `errors[name]` over the steps that were tested."""
        return float(np.nanmean(self.errors[name]))


def forecast(
    values: Array,
    lags: int | None,
    horizon: int,
    choices: Choices,
    season: int = 1,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Forecast:
    """Forecasts the next values of a series.

    Args:
        values: The series, oldest first, with NaN for gaps.
        lags: How many past values the network sees. None is 12, or a whole season.
        horizon: How many steps to forecast.
        choices: What the user has fixed about the network.
        season: The steps in a season, or 1 for none.
        jobs: How many cores to use. None is all of them.
        progress: Called after each model.

    Returns:
        The forecast with its band and its past errors.

    Raises:
        InputError: If the series is too short, or an argument is out of range or unknown.
    """
    if lags is None:
        lags = season if _DEFAULT_LAGS < season <= _MAX_DEFAULT_LAGS else _DEFAULT_LAGS
    _check_arguments(values, lags, horizon, season, choices)
    ends = _block_ends(values, horizon)
    if len(values) - lags < MIN_WINDOWS:
        jobs = 1  # Smoothing alone takes less time than starting a worker.
    calls = [(values[:end], lags, horizon, season, choices) for end in ends]
    models = []
    for model in map_in_order(fit_forecaster, calls, jobs):
        models.append(model)
        if progress:
            progress(len(models), 0, len(calls))

    origins = origins_between(ends[0], len(values))
    actual = actual_values(values, origins, horizon)
    past_forecasts, past_variances = _backtest(models, ends, values, origins, horizon)
    contestants = {"model": past_forecasts} | naive_forecasts(values, origins, horizon, season)
    errors = {name: np.abs(actual - predicted) for name, predicted in contestants.items()}
    mean_errors = {name: _mean_by_step(errors[name]) for name in errors}
    rival = min(errors.keys() - {"model"}, key=lambda name: (np.nanmean(mean_errors[name]), name))

    final = models[-1]
    (future,), (variance,) = final.ahead(values, np.array([len(values)]), horizon)
    below, above = band_widths(
        np.sqrt(variance), actual - past_forecasts, np.sqrt(past_variances), len(values) - ends[0]
    )
    if final.least == 0:
        below, above = leaning_upward(future, below, above)
    return Forecast(
        values=future,
        low=np.maximum(future - below, final.least),
        high=future + above,
        errors=mean_errors,
        rival=rival,
        is_clearly_better=is_clearly_positive(errors[rival] - errors["model"]),
        origins=len(origins),
        won=str(final),
        lags=lags,
    )


def _check_arguments(values: Array, lags: int, horizon: int, season: int, choices: Choices) -> None:
    if choices.optimizer != "auto":
        # A wrong name is an error even if no network comes to be trained.
        resolve(Optimizer, choices.optimizer)
    if not (1 <= lags <= MAX_LAGS and 1 <= horizon <= MAX_HORIZON):
        raise InputError(f"lags and horizon must each be from 1 to {MAX_LAGS:,}")
    known = np.count_nonzero(np.isfinite(values))
    needed = max(MIN_VALUES, horizon)
    if known < needed:
        raise InputError(
            f"{known} values are too few for a horizon of {horizon}; it takes {needed}"
        )
    if len(values) <= season:
        raise InputError(f"{len(values)} values are too few for a season of {season}")


def _block_ends(values: Array, horizon: int) -> Array:
    """Returns where the values end that each model is fitted on. The last model has them all."""
    known = np.flatnonzero(np.isfinite(values))
    # The tested part grows to hold the whole horizon, but leaves half of the values to learn from.
    untested = min(round((1 - TESTED_SHARE) * len(known)), len(known) - horizon - 2)
    untested = max(untested, len(known) // 2)
    return np.linspace(known[untested], len(values), TEST_BLOCKS + 1).round().astype(int)


def _backtest(
    models: list[Forecaster], ends: Array, values: Array, origins: Array, horizon: int
) -> tuple[Array, Array]:
    """Returns forecasts and variances (origins, horizon), each by the model of its block."""
    block_of_origin = np.searchsorted(ends, origins, side="right") - 1
    forecasts = []
    variances = []
    for block in np.unique(block_of_origin):
        block_origins = origins[block_of_origin == block]
        block_forecasts, block_variances = models[block].ahead(values, block_origins, horizon)
        forecasts.append(block_forecasts)
        variances.append(block_variances)
    return np.vstack(forecasts), np.vstack(variances)


def _mean_by_step(errors: Array) -> Array:
    """Averages over the origins as `nanmean` does, but without a warning for an untested step."""
    counts = np.isfinite(errors).sum(axis=0)
    return np.where(counts > 0, np.nansum(errors, axis=0) / np.maximum(counts, 1), np.nan)
