"""The content of a report, before it becomes HTML, LaTeX, CSV or terminal output.

Every string is plain text. The module that writes a format does the escaping.
"""

import math
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import matplotlib.figure

MOST_NAMES = 100
"""More optimizers than this are a crowd."""
_NAMES_OF_A_CROWD = 10


@dataclass(frozen=True)
class Number:
    """A number in a table, with the way to show it.

    Attributes:
        value: The number. NaN is shown as a dash.
        emphasis: Marks the best or the second best of several numbers.
        digits: About how many significant digits to show.
        decimals: A fixed number of decimals to show instead of `digits`.
        deviation: A standard deviation to show after "±", or NaN for none.

    Example:
        >>> str(Number(0.95556, deviation=0.0123))
        '0.9556 ± 0.012'
    """

    value: float
    emphasis: Literal["first", "second"] | None = None
    digits: int = 4
    decimals: int | None = None
    deviation: float = math.nan

    def __str__(self) -> str:
        if math.isfinite(self.deviation):
            return f"{number(self.value, self.digits)} ± {number(self.deviation, 2)}"
        if self.decimals is not None and math.isfinite(self.value):
            return f"{self.value:z.{self.decimals}f}"
        return number(self.value, self.digits)


Cell = str | Number


@dataclass(frozen=True)
class ReportTable:
    """A table of text and numbers.

    Attributes:
        name: The stem of its .tex and .csv files.
        caption: What it shows, without a full stop.
        header: The title of each column.
        rows: The cells, with one for each column in every row.
        is_folded: Whether it is so long that it stays hidden until the reader asks for it.
    """

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    is_folded: bool = False

    def is_numeric(self, column: int) -> bool:
        """Returns whether any cell in the column at this index is a number."""
        return any(isinstance(row[column], Number) for row in self.rows)


@dataclass(frozen=True)
class Figure:
    """A figure that is drawn only when the report is written.

    Attributes:
        name: The stem of its .png and .pdf files.
        caption: What it shows, without a full stop.
        draw: Draws it on an empty Matplotlib figure.
    """

    name: str
    caption: str
    draw: Callable[["matplotlib.figure.Figure"], None]


@dataclass(frozen=True)
class Listing:
    """Preformatted text, folded under its title."""

    title: str
    text: str


Block = str | list[str] | ReportTable | Figure | Listing
"""A part of a section. A string is a paragraph, and a list of strings is a bulleted list."""


@dataclass(frozen=True)
class Section:
    """A heading and the blocks under it."""

    title: str
    blocks: list[Block] = field(default_factory=list)


def number(value: float, digits: int = 4) -> str:
    """Formats a number for a reader.

    Args:
        value: The number.
        digits: About how many significant digits to show. With 0 it is rounded to a whole number.

    Returns:
        The number, in scientific notation if it is very small or large, or a dash if it is not
        finite.

    Example:
        >>> number(0.95556), number(51234.6), number(8.9e-19)
        ('0.9556', '51235', '8.90e-19')
    """
    if not math.isfinite(value):
        return "–"
    if value == 0 or digits == 0:
        return str(round(value))
    smallest_plain = 1e-3 if digits > 2 else 1e-4
    if not smallest_plain <= abs(value) < 1e7:
        return f"{value:.{min(digits - 1, 2)}e}"
    if digits == 4 and abs(value) < 10:  # So that shares and small losses line up in a column.
        return f"{value:.4f}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:.{decimals}f}"


def rounded(value: float) -> float:
    """Rounds to 12 significant digits, so that values tie if only rounding errors part them."""
    return float(f"{value:.12g}")


def mark_best(values: Sequence[float], higher_is_better: bool, digits: int = 4) -> list[Number]:
    """Turns values into table cells, with the best and the second best marked.

    Values that tie share a mark. If several are best then none is second, and if all tie then none
    is marked.

    Args:
        values: The values to compare. Those that are not finite are never marked.
        higher_is_better: Whether the highest value is the best.
        digits: About how many significant digits to show.

    Returns:
        One cell for each value, in the same order.
    """
    keys = [rounded(value) for value in values]
    best_first = sorted({key for key in keys if math.isfinite(key)}, reverse=higher_is_better)
    emphasis: dict[float, Literal["first", "second"]] = {}
    if len(best_first) > 1:
        emphasis[best_first[0]] = "first"
        if keys.count(best_first[0]) == 1:
            emphasis[best_first[1]] = "second"
    return [
        Number(value, emphasis.get(key), digits) for value, key in zip(values, keys, strict=True)
    ]


def is_a_crowd(names: Sized) -> bool:
    """Returns whether there are too many to draw them all, or to list every pair."""
    return len(names) > MOST_NAMES


def listed(names: Sequence[str]) -> str:
    """Joins one or more names as in "a, b and c". Of a crowd, it gives the first few."""
    if is_a_crowd(names):
        names = [*names[:_NAMES_OF_A_CROWD], f"{len(names) - _NAMES_OF_A_CROWD:,} others"]
    if len(names) == 1:
        return names[0]
    return f"{', '.join(names[:-1])} and {names[-1]}"


def counted(count: int, noun: str) -> str:
    """Returns a count with its noun, as in "1 run" or "1,200 runs"."""
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {noun}s"


def labels_by_text(by_dataset: dict[str, str]) -> dict[str, list[str]]:
    """Groups the data sets of which the same thing is said.

    Args:
        by_dataset: A text for each data set's label.

    Returns:
        For each distinct text, the labels of the data sets that have it.
    """
    labels: dict[str, list[str]] = {}
    for label, text in by_dataset.items():
        labels.setdefault(text, []).append(label)
    return labels
