"""Gives all figures one style, and each optimizer the same colour in all of them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from evomlp_report.layout import lines_of

# Okabe and Ito's palette, then Paul Tol's muted one.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000"),
    *("#56B4E9", "#882255", "#999933", "#332288", "#888888", "#44AA99"),
)
# Dashes and markers tell optimizers apart without colour too.
_DASHES = ((), (4, 1.5), (1, 1), (5, 1, 1, 1), (2, 2))
_MARKERS = "os^Dv<>PX*h"
_MILLIMETRES_PER_INCH = 25.4
_HEIGHT_OF_A_PAGE = 8.0  # Inches, with room left for a legend and a caption.
_LEAST_WIDTH_OF_A_PANEL = 2.2
_HEIGHT_OF_A_PANEL = 1.85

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
}


@dataclass(frozen=True)
class Page:
    """The size at which a journal prints figures, so that their text is 8 points there.

    Attributes:
        width: In millimetres. The default spans two columns; one column has about 84.
        dpi: The resolution of a PNG file. A PDF file is drawn in vectors.
    """

    width: float = 174.0
    dpi: int = 300

    @property
    def inches(self) -> float:
        """The width in inches."""
        return self.width / _MILLIMETRES_PER_INCH

    def panels(self, height: float = _HEIGHT_OF_A_PANEL, most_columns: int = 3) -> int:
        """Returns how many panels of a height in inches make a figure that fills a page."""
        return _columns(self.inches, most_columns) * max(1, int(_HEIGHT_OF_A_PAGE / height))


def _columns(inches: float, most: int) -> int:
    return max(1, min(most, int(inches / _LEAST_WIDTH_OF_A_PANEL)))


@dataclass(frozen=True)
class Look:
    """The colour, dash pattern and marker with which one optimizer is drawn."""

    colour: str
    dashes: tuple[float, ...]
    marker: str
    is_prominent: bool = False

    @property
    def line(self) -> dict[str, Any]:
        """Matplotlib's keyword arguments for a line of this look."""
        width, layer = (1.9, 2.5) if self.is_prominent else (1.3, 2)
        style = (0, self.dashes)
        return {"color": self.colour, "linestyle": style, "linewidth": width, "zorder": layer}


def looks_for(optimizers: Sequence[str], proposed: str | None = None) -> dict[str, Look]:
    """Returns a look for each optimizer's label, chosen by its position among the labels."""
    return {
        label: Look(
            COLOURS[index % len(COLOURS)],
            _DASHES[index % len(_DASHES)],
            _MARKERS[index % len(_MARKERS)],
            is_prominent=label == proposed,
        )
        for index, label in enumerate(optimizers)
    }


def shorten(label: str, most: int = 34) -> str:
    """Shortens a label to about `most` characters, and keeps its options' values if it can.

    Example:
        >>> shorten("Mine[jump_rate=0.01,opposition=false,levy=true]")
        'Mine[0.01, −opposition, +levy]'
    """
    if len(label) > most:
        label = re.sub(r"(?<=[\[,])(\w+)=true\b", r"+\1", label)
        label = re.sub(r"(?<=[\[,])(\w+)=false\b", r"−\1", label)
        label = re.sub(r",(?=[+−]|\w+=)", ", ", label)
        label = re.sub(r"(?<=\[)\w+=|(?<=, )\w+=", "", label)
    if len(label) > most:
        label = re.sub(r"([+−]\w{3})\w+", r"\1", label)
    if len(label) <= most:
        return label
    start = label[: most // 2 - 3]
    end = label[-most // 2 - 2 :]
    return f"{start}…{end}"


def panels(
    figure: Figure,
    titles: Sequence[str],
    height: float = _HEIGHT_OF_A_PANEL,
    most_columns: int = 3,
    letters_beside: int = 0,
) -> list[Axes]:
    """Fills a figure with panels, and gives it the height that they need.

    Args:
        figure: An empty figure of the right width.
        titles: The title of each panel.
        height: The height of a row in inches. Wider panels are made taller too.
        most_columns: The most panels in a row.
        letters_beside: The length of any long labels beside each panel, which leave a title less.

    Returns:
        The panels, in the order of their titles.
    """
    width = figure.get_figwidth()
    fitting = _columns(width, most_columns)
    rows = math.ceil(len(titles) / fitting)
    columns = math.ceil(len(titles) / rows)
    if columns < fitting:
        height = max(height, min(1.6 * _HEIGHT_OF_A_PANEL, 0.65 * width / columns))
    figure.set_figheight(rows * height)
    most_letters = max(14, int(11 * width / columns - 0.7 * letters_beside))
    return [
        figure.add_subplot(rows, columns, position, title=wrapped(title, most_letters))
        for position, title in enumerate(titles, start=1)
    ]


def wrapped(title: str, letters: int) -> str:
    """Breaks a title into lines of so many letters, and shortens one that would need many."""
    return "\n".join(lines_of(shorten(title, 2 * letters), letters))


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
    labels = [shorten(label, int(14 * figure.get_figwidth()) - 8) for label in looks]
    # An inch holds about 15 characters, and a handle is as wide as 8.
    fitting = max(1, int(15 * figure.get_figwidth()) // (max(map(len, labels)) + 8))
    rows = math.ceil(len(labels) / fitting)
    columns = math.ceil(len(labels) / rows)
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
    axis.set_major_formatter(FuncFormatter(lambda value, _: _briefly(value)))
    axis.set_minor_formatter(NullFormatter())


def _briefly(value: float) -> str:
    if 0.001 <= value < 10_000:
        return f"{value:g}"
    mantissa, exponent = f"{value:.0e}".split("e")
    return f"{mantissa}e{int(exponent)}"
