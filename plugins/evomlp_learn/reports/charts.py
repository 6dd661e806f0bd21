"""Small charts as SVG. A browser draws their text, so it stays text, in any script."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import jinja2
import numpy as np

from evomlp import Array
from evomlp_report.document import Html

_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 16, 8, 40
_LEFT_OF_NAMES = 130
_LONGEST_TICK = 18
_MOST_DOTS = 2000

Ticks = Sequence[tuple[float, str]]
"""Places on an axis, with their labels."""


@dataclass(frozen=True)
class Marks:
    """Points that are drawn in one way.

    Attributes:
        kind: A "guide" is a dashed line to compare with, and a "band" is a filled outline.
        x: Of each point.
        y: Of each point. NaN breaks a line.
        label: For the legend, or "" to be left out of it.
        colour: The index of its colour.
    """

    kind: Literal["line", "guide", "dots", "band"]
    x: Array
    y: Array
    label: str = ""
    colour: int = 0


@dataclass(frozen=True)
class Chart:
    """Marks on two axes, which by default span them and have round numbers as their ticks."""

    caption: str
    x_title: str
    y_title: str
    marks: Sequence[Marks]
    x_ticks: Ticks = ()
    y_ticks: Ticks = ()
    y_span: Sequence[float] = ()
    """Further values that the vertical axis must reach, so that several charts share a scale."""
    size: tuple[int, int] = (440, 320)


def templates() -> jinja2.Environment:
    """Returns this package's templates, which escape all text."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader("evomlp_learn.reports", ""),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )


def side_by_side(charts: Sequence[Chart]) -> Html:
    """Returns charts in rows of as many as fit."""
    template = templates().get_template("charts.html.jinja")
    return Html(template.render(charts=[_laid_out(chart) for chart in charts]))


def round_ticks(low: float, high: float) -> Ticks:
    """Returns up to six round numbers within a range.

    Example:
        >>> [label for _, label in round_ticks(-3, 47)]
        ['0', '10', '20', '30', '40']
    """
    power = 10.0 ** math.floor(math.log10((high - low) / 5.5))
    step = next(
        factor * power for factor in (1, 2, 5, 10) if (high - low) / (factor * power) <= 5.5
    )
    values = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1) + 0.0
    return [(value, f"{value:.7g}") for value in values.tolist()]


def _span(arrays: Sequence[Any]) -> tuple[float, float]:
    values = np.concatenate([np.asarray(array, float) for array in arrays])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    room = max(0.04 * (high - low), 1e-9 * abs(high)) or 1.0
    return float(low - room), float(high + room)


def _laid_out(chart: Chart) -> dict[str, Any]:
    """Returns what the template needs, in pixels from the top left corner."""
    width, height = chart.size
    left, right = _LEFT_OF_NAMES if chart.y_ticks else _LEFT, width - _RIGHT
    bottom = height - _BOTTOM
    x_span = _span([marks.x for marks in chart.marks])
    y_span = _span([chart.y_span, *(marks.y for marks in chart.marks)])

    def across(x: Any) -> Any:
        return np.interp(x, x_span, (left, right)).round(1)

    def down(y: Any) -> Any:
        return np.interp(y, y_span, (bottom, _TOP)).round(1)

    return {
        "chart": chart,
        "box": {"left": left, "right": right, "top": _TOP, "bottom": bottom},
        "x_ticks": [(across(x), _short(text)) for x, text in chart.x_ticks or round_ticks(*x_span)],
        "y_ticks": [(down(y), _short(text)) for y, text in chart.y_ticks or round_ticks(*y_span)],
        "paths": [(own, _paths(own.kind, across(own.x), down(own.y))) for own in chart.marks],
    }


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TICK else f"{text[: _LONGEST_TICK - 1]}…"


def _paths(kind: str, x: Array, y: Array) -> list[str]:
    """Each dot is a path of its own, so that many on one spot are darker."""
    if kind == "dots":
        rows = range(0, len(x), 1 + len(x) // (_MOST_DOTS + 1))
        return [f"M{x[row]} {y[row]}h0" for row in rows if np.isfinite(x[row] + y[row])]
    path, is_down = "", False
    for across, down in zip(x.tolist(), y.tolist(), strict=True):
        if math.isfinite(across + down):
            path += f"L{across} {down}" if is_down else f"M{across} {down}h0"
        is_down = math.isfinite(across + down)
    return [path]
