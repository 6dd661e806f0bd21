"""The effect of each input on the prediction, as a chart.

A number's curve adds up local effects (Apley and Zhu's ALE). Each short stretch of its range is
crossed only by rows that lie near it, so the model is not asked about rows that cannot exist.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evomlp import Array, Column, Table
from evomlp_learn.model import TrainedModel
from evomlp_learn.reports.charts import Chart, Marks
from evomlp_tables.dates import SECONDS_IN_A_DAY
from evomlp_training.encoding import CategoryCode

_MOST_ROWS = 600
_STRETCHES = 20
_ROWS_OF_A_STRETCH = 30
_ROWS_OF_A_LEVEL = 60
_MOST_LEVELS = 10
_MOST_CLASSES = 8
_SIZE = (300, 220)


@dataclass(frozen=True)
class Curve:
    """How the answers change with one column.

    Attributes:
        column: That column, with the values at which the curve is known.
        answers: The targets' values or the classes' probabilities, as (values, those).
    """

    column: Column
    answers: Array


def curves_of(model: TrainedModel, table: Table, names: Sequence[str]) -> list[Curve]:
    """Returns the curve of each named column of the training table."""
    sample = table.take(np.random.default_rng(0).permutation(len(table))[:_MOST_ROWS])
    inputs = model.encoding.inputs(sample.columns)
    mean = model.numbers(inputs).mean(axis=0)
    curves = []
    for name in names:
        index = list(model.kinds).index(name)
        code, column = model.encoding.columns[index], sample.columns[index]
        if isinstance(code, CategoryCode):
            labels = (*code.known, *code.levels)[:_MOST_LEVELS]
            levels = Column(name, np.arange(len(labels)), "category", labels)
            rows = inputs[:_ROWS_OF_A_LEVEL]
            at_levels = _answers_at(model, np.repeat(rows[None], len(labels), 0), index, levels)
            curves.append(Curve(levels, at_levels - model.numbers(rows).mean(axis=0) + mean))
        elif len(np.unique(column.values[~column.missing])) > 1:
            curves.append(_accumulated(model, inputs[~column.missing], index, column, mean))
    return curves


def _accumulated(
    model: TrainedModel, inputs: Array, index: int, column: Column, mean: Array
) -> Curve:
    values = column.values[~column.missing]
    # Half of the edges follow the rows, and the others leave no long stretch straight.
    shares = np.linspace(0, 1, _STRETCHES // 2 + 1)
    ends = np.quantile(values, [0.005, 0.995], method="nearest")
    low, high = ends if np.ptp(ends) else (values.min(), values.max())
    edges = np.unique([*np.quantile(values, shares).clip(low, high), *low + (high - low) * shares])
    if set(values.tolist()) == {0, 1}:
        edges = np.array([0.0, 1.0])
    middles = (edges[1:] + edges[:-1]) / 2
    nearest = np.argsort(np.abs(values - middles[:, None]), axis=1, kind="stable")
    rows = inputs[nearest[:, :_ROWS_OF_A_STRETCH]]
    before, after = (
        _answers_at(model, rows, index, Column(column.name, own)) for own in (edges[:-1], edges[1:])
    )
    answers = np.vstack([np.zeros(len(mean)), np.cumsum(after - before, axis=0)])
    level = [np.interp(values, edges, own).mean() for own in answers.T]
    return Curve(Column(column.name, edges, column.kind), answers - level + mean)


def _answers_at(model: TrainedModel, rows: Array, index: int, values: Column) -> Array:
    """Gives each set of rows (values, rows, inputs) one of the values, and averages its answers."""
    code, span = model.encoding.columns[index], model.encoding.spans()[index]
    encoded = np.empty((len(values.values), code.width))
    code.write(values, encoded)
    changed = rows.copy()
    changed[:, :, span] = encoded[:, None]
    answers = model.numbers(changed.reshape(-1, rows.shape[2]))
    return answers.reshape(*rows.shape[:2], -1).mean(axis=1)


def charts_of(curves: Sequence[Curve], shown: dict[int, str], title: str) -> list[Chart]:
    """Returns a chart for each curve, all on one scale.

    Args:
        curves: The curves.
        shown: The index of each answer to draw, with its label for the legend.
        title: What the answers are.
    """
    shown = dict(list(shown.items())[:_MOST_CLASSES])
    answers = np.concatenate([curve.answers[:, list(shown)].ravel() for curve in curves])
    span = np.array([answers.min(), answers.max()])
    charts = []
    for curve in curves:
        column = curve.column
        series = [
            (curve.answers[:, index], label, colour)
            for colour, (index, label) in enumerate(shown.items())
        ]
        if column.kind == "category":
            heights = -column.values
            marks = [Marks("dots", own, heights, label, colour) for own, label, colour in series]
            marks.append(Marks("line", span, np.full(2, np.nan)))  # It only sets the scale.
            names = [(-row, level or "(empty)") for row, level in enumerate(column.levels)]
            room = (0.5, 0.5 - len(heights))
            charts.append(Chart("", title, column.name, marks, (), names, room, _SIZE))
            continue
        marks = [Marks("line", column.values, own, label, colour) for own, label, colour in series]
        ticks = date_ticks(column.values) if column.kind == "date" else ()
        charts.append(Chart("", column.name, title, marks, ticks, (), span.tolist(), _SIZE))
    return charts


def date_ticks(days: Array, count: int = 2) -> list[tuple[float, str]]:
    """Returns a few ticks for an axis of days from 1970."""
    places = np.linspace(days.min(), days.max(), 2 * count + 1)[1::2]
    if len(days) > 2 * count:  # Monthly values then get the firsts of months.
        places = days[np.abs(days - places[:, None]).argmin(axis=1)]
    if np.ptp(days) > 2 * count:
        return [(day, str(np.datetime64(int(day), "D"))) for day in np.floor(places)]
    seconds = (places * SECONDS_IN_A_DAY).round().astype(np.int64).astype("datetime64[s]")
    return [
        (day, str(time)[5:].replace("T", " ")) for day, time in zip(places, seconds, strict=True)
    ]
