"""A network that predicts a series' next value from its last ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evomlp import Array, Column, Table
from evomlp_learn.candidates import perceptrons_for
from evomlp_learn.forecasting.backtest import carried_forward
from evomlp_learn.model import TrainedModel
from evomlp_learn.recipes import Choices
from evomlp_learn.selection import build_model
from evomlp_learn.training import resolve_choices


@dataclass(frozen=True)
class LaggedNetwork:
    """A model of the next value, which is fed its own predictions for later steps.

    Attributes:
        model: The model, whose columns are the last values and the other columns at the next time.
        lags: How many past values it sees.
        on_changes: Whether it works on differences from the last value instead of on levels. Only
            then can it follow a trend.
    """

    model: TrainedModel
    lags: int
    on_changes: bool

    @classmethod
    def fit(
        cls, values: Array, others: Sequence[Column], lags: int, on_changes: bool, choices: Choices
    ) -> Self:
        """Trains on every window of a series that a known value follows. Gaps are NaN."""
        is_known = np.isfinite(values[lags:])
        windows = sliding_window_view(carried_forward(values), lags)[:-1][is_known]
        columns, base = _as_inputs(windows, on_changes)
        columns += _at(others, lags + np.flatnonzero(is_known))
        table = Table(columns, Column("next", values[lags:][is_known] - base), in_time_order=True)
        measure, _ = resolve_choices(table, choices)
        candidates = perceptrons_for if choices.optimizer == "auto" else None
        model = build_model(table, choices, measure, [choices.seed], candidates=candidates)
        return cls(model, lags, on_changes)

    def __str__(self) -> str:
        form = "changes" if self.on_changes else "levels"
        recipe = self.model.about["won"][0]["recipe"]
        return f"a network on the {form} of the last {self.lags} values ({recipe})"

    def ahead(self, values: Array, origins: Array, others: Sequence[Column], times: Array) -> Array:
        """Returns forecasts (origins, horizon), each from the values before its origin.

        `times` has the same shape, and gives the row of the other columns for each of them.
        """
        windows = sliding_window_view(carried_forward(values), self.lags)[origins - self.lags]
        forecasts = []
        for rows in times.T:
            columns, base = _as_inputs(windows, self.on_changes)
            columns += _at(others, rows)
            predicted = base + self.model.predictions(self.model.outputs(columns))
            forecasts.append(predicted)
            windows = np.column_stack([windows[:, 1:], predicted])
        return np.column_stack(forecasts)


def _as_inputs(windows: Array, on_changes: bool) -> tuple[list[Column], Array]:
    """Returns windows (rows, lags) as columns, and the base that was subtracted from each row."""
    lags = windows.shape[1]
    base = windows[:, -1] if on_changes else np.zeros(len(windows))
    columns = [Column(f"lag {lags - index}", windows[:, index] - base) for index in range(lags)]
    return columns, base


def _at(others: Sequence[Column], rows: Array) -> list[Column]:
    """Returns those rows, under names that no lag has."""
    return [replace(column.take(rows), name=f"next {column.name}") for column in others]
