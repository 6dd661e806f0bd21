"""Gives all figures one style, and each optimizer the same colour in all of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

# Okabe and Ito's palette, then Paul Tol's muted one.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000"),
    *("#56B4E9", "#882255", "#999933", "#332288", "#888888", "#44AA99"),
)
# Dashes and markers tell optimizers apart without colour too.
_DASHES = ((), (4, 1.5), (1, 1), (5, 1, 1, 1), (2, 2))
_MARKERS = "os^Dv<>PX*h"
WIDTH = 7.0  # Inches.
PANELS_PER_FIGURE = 8

SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # Otherwise each drawing measures the axes to find room for the title.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "text.parse_math": False,  # A label with dollars stays text.
    "text.usetex": False,
    "pdf.fonttype": 42,
    "figure.dpi": 200,
}


@dataclass(frozen=True)
class Look:
    """The colour, dash pattern and marker with which one optimizer is drawn."""

    colour: str
    dashes: tuple[float, ...]
    marker: str

    @property
    def line(self) -> dict[str, Any]:
        """Matplotlib's keyword arguments for a line of this look."""
        return {"color": self.colour, "linestyle": (0, self.dashes), "linewidth": 1.3}


def looks_for(optimizers: Sequence[str]) -> dict[str, Look]:
    """Returns a look for each optimizer's label, chosen by its position among the labels."""
    return {
        label: Look(
            COLOURS[index % len(COLOURS)],
            _DASHES[index % len(_DASHES)],
            _MARKERS[index % len(_MARKERS)],
        )
        for index, label in enumerate(optimizers)
    }


def shorten(label: str, most: int = 34) -> str:
    """Shortens a label to about `most` characters, by putting an ellipsis in its middle."""
    if len(label) <= most:
        return label
    start = label[: most // 2 - 3]
    end = label[-most // 2 - 2 :]
    return f"{start}…{end}"


def panels(figure: Figure, titles: Sequence[str], height: float = 2.2) -> list[Axes]:
    """Sizes a figure and fills it with panels, two in a row.

    Args:
        figure: An empty figure.
        titles: The title of each panel.
        height: The height of a row in inches. A lone panel is wider, so it is made taller too.

    Returns:
        The panels, in the order of their titles.
    """
    columns = min(2, len(titles))
    rows = math.ceil(len(titles) / columns)
    if columns == 1:
        height *= 1.4
    figure.set_size_inches(WIDTH, rows * height)
    return [
        figure.add_subplot(rows, columns, position, title=shorten(title))
        for position, title in enumerate(titles, start=1)
    ]


def legend(figure: Figure, looks: dict[str, Look], *, markers: bool = False) -> None:
    """Adds a legend below the panels, and makes the figure taller to hold it.

    Args:
        figure: A figure with panels.
        looks: The look of each optimizer's label.
        markers: Whether to show the optimizers' markers instead of their lines.
    """
    if markers:
        handles = [
            Line2D([], [], color=look.colour, marker=look.marker, linestyle="", markersize=4)
            for look in looks.values()
        ]
    else:
        handles = [Line2D([], [], **look.line) for look in looks.values()]
    labels = [shorten(label) for label in looks]
    # A row holds about 105 characters, and a handle is as wide as 8.
    columns = max(2, min(6, 105 // (max(map(len, labels)) + 8)))
    rows = math.ceil(len(labels) / columns)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.17 * rows)
    figure.legend(
        handles, labels, loc="outside lower center", ncols=columns, frameon=False, handlelength=3
    )


def spans_decades(low: float, high: float) -> bool:
    """Returns whether a range is positive and wide enough to need a log scale."""
    return low > 0 and high > 15 * low


def label_plainly(axis: Axis) -> None:
    """Labels a log axis in plain text, since SETTINGS switches off Matplotlib's mathematics."""
    axis.set_major_locator(LogLocator(numticks=6))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
