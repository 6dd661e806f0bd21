"""What other columns, such as the temperature, add to a series at the same time.

Their effect is taken out of the series before it is smoothed, and put back into the forecast. It is
found by regression on changes that the series' own past does not foretell. A plain regression would
credit a column with every trend and season that it happens to share with the series.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from evomlp import Array, Column, Table
from evomlp_learn.model import Decision, Member, TrainedModel
from evomlp_learn.selection import SCALING
from evomlp_learn.stack import Ramps, Stack
from evomlp_networks.layers import Dense
from evomlp_training.encoding import Encoding, TargetCode

_FILTERS = ((0, 0), (0.5, 0), (0.8, 0), (1, 0), (1, 0.5), (1, 0.8), (1, 0.95))
"""Each is (rho, theta) of the errors x[t] - rho x[t-1] + theta error[t-1]: from noise about a line,
through a random walk, to a level that drifts in noise."""
_BENDS = ((), (0.25, 0.5, 0.75), (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97))
"""The quantiles at which a number's effect may bend: it is a line, or one of two curves."""
_PRICE_OF_A_TERM = 3.0
"""In deviance. A column, or a bend in its effect, is used only if it earns that."""
_SEASON_REMOVED = 0.95
"""The rest lets a column that repeats with the season, like a working day, still get its effect."""
_RIDGE = 1e-6
_MOST_VALUES = 10_000
_MOST_LOGARITHM = 30


@dataclass(frozen=True)
class Effect:
    """The sum of a line or a curve in each number, and of an amount for each category's level.

    Attributes:
        model: Gives that sum for the other columns. It is 0 on average.
        is_a_factor: Whether the sum is the logarithm of a factor on the series.
        used: The names of the columns that have any effect.
    """

    model: TrainedModel
    is_a_factor: bool
    used: tuple[str, ...]

    @classmethod
    def fit(cls, values: Array, others: Sequence[Column], season: int) -> Self:
        """Fits it to a series with NaN for gaps, and to columns that are at least as long."""
        times = np.flatnonzero(np.isfinite(values))[-_MOST_VALUES:]
        table = Table([column.take(times) for column in others], Column("series", values[times]))
        encoding = Encoding.fit(table, SCALING)
        encoding = encoding.model_copy(update={"target": TargetCode(name="effect")})
        inputs = encoding.inputs(table.columns)
        ramps, shapes = _shapes(encoding, inputs)
        terms = ramps(inputs)

        scales = [(values[times], 0.0)]
        if values[times].min() > 0:
            # The logarithm's Jacobian makes its likelihood one of the original values.
            scales.append((np.log(values[times]), 2 * np.log(values[times][1:]).sum()))
        stacked = np.column_stack([terms, *(series for series, _ in scales)])
        fits = []
        for rho, theta in _FILTERS:
            errors = _surprises(stacked, times, season, rho, theta)
            for index, (_, jacobian) in enumerate(scales):
                fit = _best_shapes(
                    errors[:, : terms.shape[1]], errors[:, index - len(scales)], shapes
                )
                fits.append((fit.cost + jacobian, index, fit))
        _, index, best = min(fits, key=lambda each: each[0])

        total = Dense(best.slopes[None], -(terms @ best.slopes).mean(keepdims=True))
        model = TrainedModel(encoding, [Member(Stack([ramps, total]))], Decision())
        used = [column.name for column, own in zip(others, best.shapes, strict=True) if own]
        return cls(model, is_a_factor=index == 1, used=tuple(used))

    def factors_and_terms(self, others: Sequence[Column]) -> tuple[Array, Array]:
        """Returns what multiplies the series without the effect at each time, and what is added."""
        sums = self.model.outputs(others)[:, 0]
        if self.is_a_factor:
            return np.exp(sums.clip(-_MOST_LOGARITHM, _MOST_LOGARITHM)), np.zeros(len(sums))
        return np.ones(len(sums)), sums

    def removed(self, values: Array, others: Sequence[Column]) -> Array:
        """Returns a series as it would have been without the effect."""
        factors, terms = self.factors_and_terms(others)
        return (values - terms[: len(values)]) / factors[: len(values)]


class _Fit(NamedTuple):
    cost: float
    slopes: Array
    shapes: list[list[int]]


def _shapes(encoding: Encoding, inputs: Array) -> tuple[Ramps, list[list[list[int]]]]:
    """Returns ramps, and the sets of them that each column may use, of which one is empty."""
    ramps: list[tuple[int, float, float]] = []

    def added(source: int, knots: Sequence[float]) -> list[int]:
        ramps.extend((source, low, high) for low, high in pairwise(knots))
        return list(range(len(ramps) - len(knots) + 1, len(ramps)))

    shapes = []
    for code, span in zip(encoding.columns, encoding.spans(), strict=True):
        if code.kind == "category":
            levels = [added(source, (0, 1))[0] for source in range(span.start, span.stop)]
            shapes.append([[], levels])
            continue
        values, (low, high) = inputs[:, span.start], code.clip
        options: list[list[int]] = [[]]
        for shares in _BENDS:
            bends = np.unique(np.quantile(values, shares).round(2))
            bends = bends[(values.min() + 0.01 < bends) & (bends < values.max() - 0.01)]
            options.append(added(span.start, (low, *bends, high)))
        shapes.append(options)
    sources, lows, highs = np.array(ramps, np.float64).T
    return Ramps(sources.astype(np.intp), lows, highs), shapes


def _surprises(columns: Array, times: Array, season: int, rho: float, theta: float) -> Array:
    """Returns what a filter, a trend and the season leave of each column, less the first row."""
    columns = columns - columns[0]
    errors = columns[1:] - rho * columns[:-1]
    if theta:
        for row in range(1, len(errors)):
            errors[row] += theta * errors[row - 1]
    trend = np.vander(times[1:] - times.mean(), 1 if rho == 1 else 2)
    errors -= trend @ np.linalg.lstsq(trend, errors)[0]
    if 1 < season <= len(errors) / 2:
        phases = times[1:] % season
        sums = np.zeros((season, errors.shape[1]))
        np.add.at(sums, phases, errors)
        errors -= _SEASON_REMOVED * sums[phases] / np.bincount(phases)[phases, None]
    return errors


def _best_shapes(terms: Array, series: Array, shapes: list[list[list[int]]]) -> _Fit:
    """Gives each column in turn its best shape beside those of the others, twice over."""
    rows = len(series)
    gram, products, squares = terms.T @ terms, terms.T @ series, series @ series

    def fitted(chosen: list[list[int]]) -> _Fit:
        used = [index for shape in chosen for index in shape]
        slopes = np.zeros(len(products))
        if 3 * len(used) > rows:
            return _Fit(np.inf, slopes, chosen)
        matrix = gram[np.ix_(used, used)] + _RIDGE * rows * np.eye(len(used))
        slopes[used] = np.linalg.solve(matrix, products[used])
        left = max(squares - slopes @ products, 1e-12 * squares, 1e-300)
        # As in the corrected AIC, a term costs more where the rows are few.
        price = _PRICE_OF_A_TERM * len(used) * rows / max(1, rows - len(used) - 2)
        return _Fit(rows * np.log(left) + price, slopes, chosen)

    best = fitted([[] for _ in shapes])
    for index, options in [*enumerate(shapes)] * 2:
        trials = [[*best.shapes[:index], shape, *best.shapes[index + 1 :]] for shape in options]
        best = min(map(fitted, trials), key=lambda fit: fit.cost)
    return best
