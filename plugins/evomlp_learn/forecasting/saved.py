"""The model of a series as a file holds it, ready to go on from newer values."""

import warnings
import zipfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from evomlp import Array, InputError, Options, __version__
from evomlp_learn.forecasting.bands import Band
from evomlp_learn.forecasting.effects import Effect
from evomlp_learn.forecasting.forecast import MAX_HORIZON, Forecast, Steps, steps_ahead
from evomlp_learn.forecasting.forecaster import Forecaster
from evomlp_learn.forecasting.future_values import with_future
from evomlp_learn.forecasting.lagged import LaggedNetwork
from evomlp_learn.forecasting.later_rows import (
    Ending,
    LaterRows,
    Marks,
    SeriesForm,
    read_later_rows,
)
from evomlp_learn.forecasting.series import Series
from evomlp_learn.forecasting.smoothing import Filter, FittedFilter, Smoother
from evomlp_learn.forecasting.timeline import Timeline
from evomlp_learn.frames import advice_for_frames, as_frame, sheet_of_frame
from evomlp_learn.model import TrainedModel
from evomlp_learn.model_file import Manifest, read_array, read_model, stored_form, write_model_file
from evomlp_learn.promises import Figure
from evomlp_tables import ReadOptions
from evomlp_tables.opening import open_sheet

_ARRAYS_OF_A_FILTER = [field.name for field in fields(Filter) if field.type is Array]


class PastErrors(Options):
    """What `forecast` measured on the series' own past."""

    by_step: tuple[Figure, ...] = Field(min_length=1)
    """The mean absolute error, with null for a step that could not be tested."""
    relative_error: Figure
    """The standard error of their mean, as a share of it."""
    tested: int = Field(ge=1)
    """How many values the past forecasts covered."""


@dataclass(frozen=True)
class SavedForecaster:
    """A model of a series, which has learnt up to some time.

    Attributes:
        forecaster: That of the series which follows that time.
        band: The width of its band at each step.
        form: How the series' file was read.
        ending: Where the series ended.
        errors: Its past errors.
    """

    forecaster: Forecaster
    band: Band
    form: SeriesForm
    ending: Ending
    errors: PastErrors

    @classmethod
    def of(cls, series: Series, result: Forecast) -> Self:
        """Returns the model behind the forecast of a file's series."""
        assert series.form
        errors = PastErrors(
            by_step=result.errors["model"].tolist(),
            relative_error=result.relative_error,
            tested=len(series.values) - int(result.origins[0]),
        )
        forecaster = result.forecaster.after(series.values, series.others)
        return cls(forecaster, result.band, series.form, series.ending, errors)

    def predict(self, frame: Any, future: Any = None, horizon: int | None = None) -> Any:
        """Forecasts the steps after a DataFrame's last value, as `evomlp predict` does for a file.

        Args:
            frame: The newer rows, with the columns of the series' file. Older ones do no harm.
            future: The other columns' future values, unless they are the frame's last rows.
            horizon: How many steps. By default as many as have future values, or as in training.

        Returns:
            A DataFrame with `step`, perhaps `time`, `forecast`, `low` and `high`.
        """
        form = self.form
        with advice_for_frames():
            sheet = sheet_of_frame(frame, form.reading)
            newer = read_later_rows(sheet, form, self.ending, has_values=True)
            ahead = None
            if future is not None:
                sheet = sheet_of_frame(future, form.reading)
                ahead = read_later_rows(sheet, form, newer.ending, has_values=False)
        steps = self.continued(newer, ahead, horizon)
        for remark in (*newer.remarks, *(ahead.remarks if ahead else ()), *steps.remarks):
            warnings.warn(remark, stacklevel=2)
        return as_frame(steps.records())

    def read_newer(self, path: Path, options: ReadOptions) -> LaterRows:
        """Reads what a file has of the series after the model's own data."""
        form = self.form
        with open_sheet(path, options, [form.target, *form.others], form.reading) as sheet:
            return read_later_rows(sheet, form, self.ending, has_values=True)

    def continued(self, newer: LaterRows, future: LaterRows | None, horizon: int | None) -> Steps:
        """Returns the forecast after newer values, given any future values of other columns."""
        if horizon is not None and horizon not in range(1, MAX_HORIZON + 1):
            raise InputError(f"the horizon must be a whole number from 1 to {MAX_HORIZON:,}")
        others, horizon = with_future(
            newer.others, len(newer.values), newer.ending, future, horizon, len(self.band.below)
        )
        timeline = newer.ending.timeline
        times = timeline.next_times(horizon) if timeline else None
        return steps_ahead(self.forecaster, self.band, newer.values, others, horizon, times)


class _FilterEntry(Options):
    """One smoother. Of smoother i, the array X is in smoother-i-X.npy."""

    is_logarithmic: bool
    count: int = Field(ge=1)
    variance: float = Field(ge=0)
    deviance: float


class _EffectEntry(Options):
    """The effect of the other columns. The names of its model's files begin with effect-."""

    model: Manifest
    is_a_factor: bool
    used: tuple[str, ...]


class _NetworkEntry(Options):
    """The network. The names of its model's files begin with network-."""

    model: Manifest
    on_changes: bool
    share: float = Field(gt=0, le=1)
    earlier: tuple[float, ...] = Field(min_length=1)
    """Its lags at the series' end."""


class ForecasterManifest(Options):
    """The content of model.json in the file of a series' model."""

    format: Literal["evomlp-model"] = "evomlp-model"
    version: Literal[2] = 2
    written_by: str = Field(default_factory=lambda: f"evomlp {__version__}")
    series: SeriesForm
    timeline: dict[str, Any] | None
    marks: Marks
    is_never_negative: bool
    smoothers: tuple[_FilterEntry, ...] = Field(min_length=1)
    effect: _EffectEntry | None
    network: _NetworkEntry | None
    band: Band
    errors: PastErrors


def save_forecaster(saved: SavedForecaster, path: Path) -> None:
    """Writes the model file of a series."""
    forecaster, timeline = saved.forecaster, saved.ending.timeline
    arrays: dict[str, Array] = {}

    def nested(model: TrainedModel, prefix: str) -> Manifest:
        manifest, own = stored_form(model)
        arrays.update({prefix + name: array for name, array in own.items()})
        return manifest

    smoothers = []
    for index, member in enumerate(forecaster.smoother.members):
        own = member.filter
        arrays[f"smoother-{index}-weights.npy"] = member.weights
        arrays |= {f"smoother-{index}-{x}.npy": getattr(own, x) for x in _ARRAYS_OF_A_FILTER}
        figures = {"count": own.count, "variance": member.variance, "deviance": member.deviance}
        smoothers.append({"is_logarithmic": own.is_logarithmic} | figures)
    effect = network = None
    if forecaster.effect:
        effect = vars(forecaster.effect) | {"model": nested(forecaster.effect.model, "effect-")}
    if forecaster.network:
        network = {
            "model": nested(forecaster.network.model, "network-"),
            "on_changes": forecaster.network.on_changes,
            "share": forecaster.network_share,
            "earlier": forecaster.earlier.tolist(),
        }
    stored = {
        "series": saved.form,
        "timeline": timeline and vars(timeline) | {"ticks": timeline.ticks.tolist()},
        "marks": saved.ending.marks,
        "is_never_negative": forecaster.least == 0,
        "smoothers": smoothers,
        "effect": effect,
        "network": network,
        "band": saved.band,
        "errors": saved.errors,
    }
    write_model_file(path, ForecasterManifest.model_validate(stored), arrays)


def read_forecaster(
    stored: dict[str, Any], archive: zipfile.ZipFile, path: str | Path
) -> SavedForecaster:
    """Returns the model in an open file, or raises ValueError if its parts do not fit together."""
    manifest = ForecasterManifest.model_validate(stored)
    effect = network = None
    earlier = np.array(manifest.network.earlier if manifest.network else ())
    if manifest.effect:
        model = read_model(manifest.effect.model, archive, path, prefix="effect-")
        effect = Effect(model, manifest.effect.is_a_factor, manifest.effect.used)
    if manifest.network:
        model = read_model(manifest.network.model, archive, path, prefix="network-")
        network = LaggedNetwork(model, len(earlier), manifest.network.on_changes)
    members = [
        _read_smoother(archive, index, entry, len(earlier))
        for index, entry in enumerate(manifest.smoothers)
    ]
    forecaster = Forecaster(
        Smoother(members),
        least=0.0 if manifest.is_never_negative else -np.inf,
        effect=effect,
        network=network,
        network_share=manifest.network.share if manifest.network else 0.0,
        earlier=earlier,
    )
    timeline = None
    if manifest.timeline:
        timeline = Timeline(ticks=np.array(manifest.timeline.pop("ticks")), **manifest.timeline)
        timeline.next_times(1)  # This fails now if it is damaged.
    ending = Ending(timeline, manifest.marks)
    return SavedForecaster(forecaster, manifest.band, manifest.series, ending, manifest.errors)


def _read_smoother(
    archive: zipfile.ZipFile, index: int, entry: _FilterEntry, start: int
) -> FittedFilter:
    arrays = {x: read_array(archive, f"smoother-{index}-{x}.npy") for x in _ARRAYS_OF_A_FILTER}
    weights = read_array(archive, f"smoother-{index}-weights.npy")
    own = Filter(entry.is_logarithmic, start, entry.count, **arrays)
    own.require_settings(len(weights))
    return FittedFilter(own, weights, entry.variance, entry.deviance)
