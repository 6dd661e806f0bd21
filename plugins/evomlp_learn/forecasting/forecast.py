"""The work of `evomlp forecast`: predicts a series from its past, validated only forward in time.

The last part of the series is tested in blocks, each by a model that was chosen and fitted on the
values before it. Those errors set the band and are compared with the naive forecasts'.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evomlp import Array, Column, InputError, Optimizer
from evomlp.references import resolve
from evomlp.system.parallel import map_in_order
from evomlp_learn.forecasting.backtest import (
    actual_values,
    is_clearly_positive,
    means_of_stretches,
    naive_forecasts,
    origins_between,
)
from evomlp_learn.forecasting.bands import Band, fit_band
from evomlp_learn.forecasting.forecaster import MIN_WINDOWS, Forecaster, fit_forecaster
from evomlp_learn.forecasting.smoothing import Smoother
from evomlp_learn.recipes import Choices
from evomlp_learn.training import Progress
from evomlp_report.document import rounded

MAX_LAGS = 1000
MAX_HORIZON = 1000
MIN_VALUES = 12
TEST_BLOCKS = 3
TESTED_SHARE = 0.3

_DEFAULT_LAGS = 12
_MAX_DEFAULT_LAGS = 168


WITHOUT_OTHERS = "smoothing alone"


@dataclass(frozen=True)
class Steps:
    """A forecast with its band. Arrays have one value for each step ahead.

    Attributes:
        values: The forecast.
        low: The lower end of a band that should hold the true value 8 times in 10.
        high: The upper end of that band.
        times: Each step's time as text, if that is known.
        remarks: Sentences for the user on future values that are unlike the past ones.
    """

    values: Array
    low: Array
    high: Array
    times: list[str] | None
    remarks: list[str]

    def records(self) -> list[dict[str, Any]]:
        """Returns one record for each step, as the CSV and the JSON hold it."""
        records = []
        for index in range(len(self.values)):
            record: dict[str, Any] = {"step": index + 1}
            if self.times:
                record["time"] = self.times[index]
            for name, own in (("forecast", self.values), ("low", self.low), ("high", self.high)):
                record[name] = rounded(own[index])
            records.append(record)
        return records


@dataclass(frozen=True)
class Forecast(Steps):
    """A forecast, its model, and the errors that such models made in the past.

    Attributes:
        errors: The past mean absolute errors of each step, with NaN for one that could not be
            tested. They are of "model", "naive", and perhaps "seasonal naive" and
            "smoothing alone".
        relative_error: The standard error of the model's mean error, as a share of that.
        rival: The name of the better naive forecast.
        is_clearly_better: Whether the model beat that rival by Student's test.
        origins: Those of the past forecasts that the errors come from.
        past_forecasts: The model's, of shape (origins, horizon).
        forecaster: The model that was fitted to all values.
        band: The width of its band.
        lags: How many past values the network sees.
    """

    errors: dict[str, Array]
    relative_error: float
    rival: str
    is_clearly_better: bool
    origins: Array
    past_forecasts: Array
    forecaster: Forecaster
    band: Band
    lags: int

    @property
    def won(self) -> str:
        """The chosen model, in words."""
        return str(self.forecaster)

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
    others: Sequence[Column] = (),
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
        others: Other columns, from the series' first step to the end of the horizon.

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
    calls = [(values[:end], others, lags, horizon, season, choices) for end in ends]
    models = []
    for model in map_in_order(fit_forecaster, calls, jobs):
        models.append(model)
        if progress:
            progress(len(models), 0, len(calls))

    origins = origins_between(ends[0], len(values))
    actual = actual_values(values, origins, horizon)
    past_forecasts, past_variances = _backtest(models, ends, values, others, origins, horizon)
    naive = naive_forecasts(values, origins, horizon, season)
    contestants = {"model": past_forecasts} | naive
    if others:
        plain = [
            Forecaster(Smoother.fit(values[:end], season), models[0].least) for end in ends[:-1]
        ]
        contestants[WITHOUT_OTHERS], _ = _backtest(plain, ends, values, (), origins, horizon)
    errors = {name: np.abs(actual - predicted) for name, predicted in contestants.items()}
    mean_errors = {name: _mean_by_step(errors[name]) for name in errors}
    rival = min(naive, key=lambda name: (np.nanmean(mean_errors[name]), name))

    band = fit_band(actual - past_forecasts, np.sqrt(past_variances), len(values) - ends[0])
    return Forecast(
        **vars(steps_ahead(models[-1], band, values, others, horizon, times=None)),
        errors=mean_errors,
        relative_error=_relative_error(means_of_stretches(errors["model"])),
        rival=rival,
        is_clearly_better=is_clearly_positive(errors[rival] - errors["model"]),
        origins=origins,
        past_forecasts=past_forecasts,
        forecaster=models[-1],
        band=band,
        lags=lags,
    )


def steps_ahead(
    forecaster: Forecaster,
    band: Band,
    values: Array,
    others: Sequence[Column],
    horizon: int,
    times: list[str] | None,
) -> Steps:
    """Returns the forecast of the steps after the values."""
    (future,), (variances,) = forecaster.ahead(values, others, np.array([len(values)]), horizon)
    remarks = []
    if forecaster.effect:
        ahead = [column.take(slice(len(values), None)) for column in others]
        reasons = forecaster.effect.model.outside(ahead)
        steps = [step for step, reason in enumerate(reasons) if reason]
        if steps:
            remarks.append(
                f"The other columns are unlike their past at {len(steps):,} of the steps, where "
                f"the band may be too narrow. At step {steps[0] + 1}, {reasons[steps[0]]}."
            )
    return Steps(future, *band.around(future, variances, forecaster.least), times, remarks)


def _relative_error(means: Array) -> float:
    if len(means) < 2 or not means.mean():
        return np.nan
    return float(means.std(ddof=1) / np.sqrt(len(means)) / means.mean())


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
    models: list[Forecaster],
    ends: Array,
    values: Array,
    others: Sequence[Column],
    origins: Array,
    horizon: int,
) -> tuple[Array, Array]:
    """Returns forecasts and variances (origins, horizon), each by the model of its block."""
    block_of_origin = np.searchsorted(ends, origins, side="right") - 1
    forecasts = []
    variances = []
    for block in np.unique(block_of_origin):
        block_origins = origins[block_of_origin == block]
        block_forecasts, block_variances = models[block].ahead(
            values, others, block_origins, horizon
        )
        forecasts.append(block_forecasts)
        variances.append(block_variances)
    return np.vstack(forecasts), np.vstack(variances)


def _mean_by_step(errors: Array) -> Array:
    """Averages over the origins as `nanmean` does, but without a warning for an untested step."""
    counts = np.isfinite(errors).sum(axis=0)
    return np.where(counts > 0, np.nansum(errors, axis=0) / np.maximum(counts, 1), np.nan)
