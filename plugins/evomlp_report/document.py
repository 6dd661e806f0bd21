"""A report's content, before it becomes HTML, LaTeX, CSV or terminal output. Every string is plain text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True)
class Number:
    value: float
    emphasis: Literal["first", "second"] | None = None
    digits: int = 4
    decimals: int | None = None
    """Replaces `digits`."""
    deviation: float = math.nan

    def __str__(self) -> str:
        if math.isfinite(self.deviation):
            return f"{number(self.value, self.digits)} ± {number(self.deviation, 2)}"
        if self.decimals is not None and math.isfinite(self.value):
            return f"{self.value:z.{self.decimals}f}"
        return number(self.value, self.digits)


Cell = str | Number


@dataclass(frozen=True)
class Table:
    name: str
    """For its files."""
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    is_folded: bool = False
    """Too long to show unasked."""

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Number) for row in self.rows)


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    draw: Callable[["matplotlib.figure.Figure"], None]


@dataclass(frozen=True)
class Listing:
    title: str
    text: str


Block = str | list[str] | Table | Figure | Listing
"""A string is a paragraph, and a list a bulleted one."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)


def number(value: float, digits: int = 4) -> str:
    """About `digits` significant digits, or a whole number for 0; a dash for what could not be computed."""
    if not math.isfinite(value):
        return "–"
    if value == 0 or digits == 0:
        return str(round(value))
    if not (1e-3 if digits > 2 else 1e-4) <= abs(value) < 1e7:
        return f"{value:.{min(digits - 1, 2)}e}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    # Shares and small losses line up in a column.
    return f"{value:.{4 if digits == 4 and abs(value) < 10 else max(0, decimals)}f}"


def rounded(value: float) -> float:
    """So that figures which differ only by floating-point error tie."""
    return float(f"{value:.12g}")


def ranked(values: Sequence[float], higher_is_better: bool, digits: int = 4) -> list[Number]:
    """With the first and second places marked. Ties share a place, and when all tie nothing is marked."""
    keys = list(map(rounded, values))
    order = sorted({value for value in keys if math.isfinite(value)}, reverse=higher_is_better)
    places: dict[float, Literal["first", "second"]] = {order[0]: "first"} if order[1:] else {}
    if order[1:] and keys.count(order[0]) == 1:
        places[order[1]] = "second"
    return [Number(value, places.get(key), digits) for value, key in zip(values, keys, strict=True)]


def listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def labels_by_text(by_dataset: dict[str, str]) -> dict[str, list[str]]:
    """Each distinct text, with the data sets that it holds for."""
    labels: dict[str, list[str]] = {}
    for label, text in by_dataset.items():
        labels.setdefault(text, []).append(label)
    return labels
