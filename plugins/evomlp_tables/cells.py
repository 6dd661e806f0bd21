"""What every kind of file is brought to: rows of cells, and then columns of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from evomlp import Array

Row = tuple[int, list[str]]
"""A line number and its cells."""


class StoredNumber(str):
    """A cell that its file holds as a number. Its text is only for finding the header and for messages."""

    value: float
    is_percentage: bool

    def __new__(cls, value: float, is_percentage: bool = False) -> Self:
        cell = super().__new__(cls, spell_number(value))
        cell.value, cell.is_percentage = value, is_percentage
        return cell


def spell_number(value: float) -> str:
    return repr(value).removesuffix(".0")


@dataclass
class Source:
    """An open file. Its rows can be gone through once."""

    rows: Iterator[Row]
    description: str
    separator: str = ""
    """Empty for a workbook, whose rows need not be of one length."""
    size: tuple[int, int] = (0, 0)
    """Roughly how many rows and characters there are, where that can be told in advance."""
    hidden_lines: Sequence[int] = ()
    formulas: dict[int, list[int]] = field(default_factory=dict)
    """By column, the lines whose formulas were saved without their values."""


@dataclass(frozen=True)
class Cells:
    """One column. As one text with a cell on each line, it takes a fifth of the memory of a list."""

    text: str
    stored: Array | None = None
    """The numbers that the file holds as such, with NaN in the other rows. Their lines in `text` are empty."""
    percentages: int = 0
    """How many of those the file shows as percentages."""
    is_category: bool = False
    """Whether the file declares it to be one."""
    lost_formulas: int = 0
    """How many cells are empty because their formulas were saved without values."""

    @classmethod
    def of_texts(cls, cells: Iterable[str], *, is_category: bool = False) -> Self:
        return cls(as_lines(cells), is_category=is_category)

    @classmethod
    def of_numbers(cls, values: Array) -> Self:
        return cls("\n" * (len(values) - 1), values)

    def texts(self, step: int = 1) -> list[str]:
        """Returns every cell as text, or only each `step`th."""
        cells = self.text.split("\n")[::step]
        if self.stored is not None:
            numbers = self.stored[::step]
            for row in np.flatnonzero(~np.isnan(numbers)).tolist():
                cells[row] = spell_number(float(numbers[row]))
        return cells


def as_lines(cells: Iterable[str]) -> str:
    """Joins cells by line breaks, after turning their own into spaces."""
    return "\0".join(map(str.strip, cells)).replace("\r\n", " ").replace("\n", " ").replace("\0", "\n")


@dataclass(frozen=True)
class Grid:
    """A file's data as named columns, without its titles, header, totals and remarks."""

    names: list[str]
    columns: list[Cells]
    lines: Array
    """Which line of the file each row came from."""
    header: Sequence[str] = ()
    """As it was written, where `names` are made unique."""
    units: dict[int, str] = field(default_factory=dict)
    """From a row under the header."""
    separator: str = ""
    notes: Sequence[str] = ()
    empty_lines: Sequence[int] = ()
    """Rows among the data whose cells are all empty."""
