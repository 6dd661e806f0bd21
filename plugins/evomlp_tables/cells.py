"""The forms that every kind of file is brought to: rows of cells, and then columns of cells."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from evomlp import Array

Row = tuple[int, list[str]]
"""A line number and the cells in that line."""


class StoredNumber(str):
    """A cell that its file holds as a number.

    Its text serves only to find the header and to write messages. The number is kept in `value`.
    """

    value: float
    is_percentage: bool
    """Whether the file shows the number as a percentage."""

    def __new__(cls, value: float, is_percentage: bool = False) -> Self:
        """Makes a cell whose text spells the value."""
        cell = super().__new__(cls, _spell_number(value))
        cell.value = value
        cell.is_percentage = is_percentage
        return cell


def _spell_number(value: float) -> str:
    return repr(value).removesuffix(".0")


@dataclass
class Source:
    """An open file, whose rows can be iterated once."""

    rows: Iterator[Row]
    description: str
    """The words for the file's format in the notes, such as "utf-8, separated by commas"."""
    separator: str = ""
    """The separator of a text. It is empty for a workbook, whose rows need not be of one length."""
    estimated_rows: int = 0
    """Roughly how many rows there are, or 0 if that cannot be known in advance."""
    estimated_characters: int = 0
    hidden_lines: Sequence[int] = ()
    lost_formulas: dict[int, list[int]] = field(default_factory=dict)
    """For each column, the lines whose formulas were saved without their values."""


@dataclass(frozen=True)
class Cells:
    """The cells of one column."""

    text: str
    """One line for each cell. That takes a fifth of the memory of a list of strings."""
    stored: Array | None = None
    """The numbers that the file holds as such, whose lines in `text` are empty; NaN elsewhere."""
    percentages: int = 0
    """How many of the stored numbers the file shows as percentages."""
    is_category: bool = False
    """Whether the file declares the column to be a category."""
    lost_formulas: int = 0
    """How many cells are empty because their formulas were saved without values."""

    @classmethod
    def of_texts(cls, cells: Iterable[str], *, is_category: bool = False) -> Self:
        """Returns a column of text."""
        return cls(as_lines(cells), is_category=is_category)

    @classmethod
    def of_numbers(cls, values: Array) -> Self:
        """Returns a column of stored numbers, in which NaN is an empty cell."""
        return cls("\n" * (len(values) - 1), values)

    def texts(self, step: int = 1) -> list[str]:
        """Returns every cell as text, or only every `step`th."""
        cells = self.text.split("\n")[::step]
        if self.stored is not None:
            numbers = self.stored[::step]
            for row in np.flatnonzero(~np.isnan(numbers)).tolist():
                cells[row] = _spell_number(float(numbers[row]))
        return cells


def as_lines(cells: Iterable[str]) -> str:
    """Joins cells by line breaks, after turning the line breaks within them into spaces."""
    text = "\0".join(map(str.strip, cells))
    return text.replace("\r\n", " ").replace("\n", " ").replace("\0", "\n")


@dataclass(frozen=True)
class Grid:
    """A file's data as named columns, without its titles, header, totals and remarks."""

    names: list[str]
    """A distinct name for each column."""
    columns: list[Cells]
    lines: Array
    """The line of the file that each row came from."""
    header: Sequence[str] = ()
    """The names as they were written. It is empty if the file has no header."""
    units: dict[int, str] = field(default_factory=dict)
    """For each column, its cell in a row of units under the header."""
    separator: str = ""
    code_page: str = ""
    """The encoding of a text that is not Unicode."""
    notes: Sequence[str] = ()
    empty_lines: Sequence[int] = ()
    """The lines among the data whose cells are all empty."""
