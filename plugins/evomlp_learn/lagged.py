"""A network that predicts a series' next value from its last ones, and is fed its own predictions for later steps."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evomlp import Array, Column, Table
from evomlp_learn.model import TrainedModel
from evomlp_learn.recipes import Choices
from evomlp_learn.selection import build_model
from evomlp_learn.training import prepare


@dataclass(frozen=True)
class LaggedNetwork:
    model: TrainedModel
    lags: int
    on_changes: bool
    """Whether it works on differences from the last value, which alone can follow a trend, or on levels."""

    @classmethod
    def fit(cls, values: Array, lags: int, on_changes: bool, choices: Choices) -> Self:
        """`values` may have NaN for gaps."""
        is_known = np.isfinite(values[lags:])
        windows = sliding_window_view(carried_forward(values), lags)[:-1][is_known]
        columns, base = _as_inputs(windows, on_changes)
        table = Table(columns, Column("next", values[lags:][is_known] - base), in_time_order=True)
        measure, recipes, _ = prepare(table, choices)
        return cls(build_model(table, recipes, measure, [choices.seed]), lags, on_changes)

    def __str__(self) -> str:
        form = "changes" if self.on_changes else "levels"
        return f"a network on the {form} of the last {self.lags} values ({self.model.about['won'][0]['recipe']})"

    def ahead(self, values: Array, origins: Array, horizon: int) -> Array:
        """Returns forecasts (origins, horizon), each from the values before its origin."""
        windows, steps = sliding_window_view(carried_forward(values), self.lags)[origins - self.lags], []
        for _ in range(horizon):
            columns, base = _as_inputs(windows, self.on_changes)
            steps.append(base + self.model.predictions(self.model.outputs(columns)))
            windows = np.column_stack([windows[:, 1:], steps[-1]])
        return np.column_stack(steps)


def carried_forward(values: Array) -> Array:
    """Returns the series with each gap filled by the value before it."""
    return values[np.maximum.accumulate(np.where(np.isfinite(values), np.arange(len(values)), 0))]


def _as_inputs(windows: Array, on_changes: bool) -> tuple[list[Column], Array]:
    base = windows[:, -1] if on_changes else np.zeros(len(windows))
    return [Column(f"lag {windows.shape[1] - index}", values - base) for index, values in enumerate(windows.T)], base
