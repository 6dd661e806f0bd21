"""Reads numbers as people write them, with their separators, units and currencies.

A column is one text with a cell on each line, so that most of the work runs in C. It is surveyed
by the *shapes* of its cells, in which every digit is 0: both 12.5 and 40.1 have the shape 00.0. A
column has few shapes, and only those are matched against patterns.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from evomlp import Array
from evomlp_tables.cells import Cells
from evomlp_tables.labels import EMPTY_LABELS
from evomlp_tables.options import DecimalMark
from evomlp_tables.times import Times, read_times

_EMPTY_AMONG_NUMBERS = (
    EMPTY_LABELS
    | {"none", "missing", "unknown", "nil", "n.a.", "-nan", "nat"}
    | {"-", "--", "---", "—", ".", ".."}
)
_TO_SHAPE = str.maketrans("123456789", "0" * 9)
_TO_ASCII_SIGNS = str.maketrans("−–’", "--'")
_MAGNITUDES = frozenset({"k", "K", "M", "B", "bn", "mn", "Mio", "Mrd", "Tsd"})
_CURRENCIES = "$€£¥₹"
_NUMBER_SHAPE = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?)(?P<currency>[{_CURRENCIES}] ?(?P<inner>-?))?"
    r"(?P<digits>[.,]?0(?:[0.,' ]*0)?\.?)(?P<exponent>[eE][-+]?0+)?(?P<minus>-?)"
    rf"(?: ?(?P<unit>[{_CURRENCIES}%]|°?[^\W\d_]{{1,5}}(?:/[^\W\d_]{{1,3}})?|°))?"
    r"(?(open)\))"
)
_DIGITS_BY_DECIMAL_MARK = {
    ".": re.compile(r"(0*|0{1,3}((,000)+|('000)+|( 000)+)|00?(,00)+,000)(\.0*)?"),
    ",": re.compile(r"(0*|0{1,3}((\.000)+|('000)+|( 000)+))(,0+)?"),
}
_MAX_MAGNITUDE = 1e100


@dataclass(frozen=True)
class _Format:
    """How the cells of one shape are written."""

    decimal_marks: str
    """The decimal marks under which they are numbers. There are none for a word."""
    unit: str = ""
    ambiguous_mark: str = ""
    """The mark in a number like 1,234, which may be decimal or separate thousands."""
    is_decorated: bool = False
    """Whether they have a unit, brackets or a trailing minus, which `float` would not take."""


@lru_cache(maxsize=4096)
def _format_of(shape: str) -> _Format | None:
    """Returns how the cells of a shape are written, or None if they are empty."""
    if shape.casefold() in _EMPTY_AMONG_NUMBERS:
        return None
    match = _NUMBER_SHAPE.fullmatch(shape) if len(shape) < 400 else None
    if not match:
        return _Format("")
    signs = [sign for sign in match.group("open", "sign", "inner", "minus") if sign]
    if len(signs) > 1:
        return _Format("")
    digits = match["digits"]
    unit = match["unit"] or (match["currency"] or "")[:1]
    marks = "".join(
        mark for mark, pattern in _DIGITS_BY_DECIMAL_MARK.items() if pattern.fullmatch(digits)
    )
    ambiguous_mark = digits.strip("0' ")[:1] if marks == ".," else ""
    is_decorated = bool(unit or match["open"] or match["minus"])
    return _Format(marks, unit, ambiguous_mark, is_decorated)


def looks_like_number(cell: str) -> bool | None:
    """Returns whether a cell is a number under either decimal mark, or None if it is empty.

    Example:
        >>> [looks_like_number(cell) for cell in ["1.234,5 kg", "12o5", "n/a"]]
        [True, False, None]
    """
    cell_format = _format_of(_normalize(cell).translate(_TO_SHAPE))
    if cell_format is None:
        return None
    return bool(cell_format.decimal_marks)


def _normalize(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).translate(_TO_ASCII_SIGNS)


class Numerals:
    """A survey of the numbers or times in one column, which can then read them.

    Args:
        cells: The column.

    Attributes:
        filled: How many cells are not empty.
        numbers: How many cells are numbers under either decimal mark, or times.
        stored: How many cells the file holds as numbers and not as text.
        unit: The unit or currency beside the numbers, or "".
        time_form: "h:mm" or "h:mm:ss" for a column of times, and otherwise "".
        decimal: The decimal mark, if the column itself shows it.
        ambiguous_marks: The marks in numbers like 1,234, which read both ways.
    """

    def __init__(self, cells: Cells) -> None:
        self._text = _normalize(cells.text)
        self._stored_values = cells.stored
        self._times = read_times(self._text)
        self._formats: dict[str, _Format | None] = {}

        self.stored = 0 if cells.stored is None else int((~np.isnan(cells.stored)).sum())
        self.filled = self.stored
        self.numbers = self.stored
        self.unit = ""
        self.time_form = ""
        self.decimal: DecimalMark | None = None
        self.ambiguous_marks: set[str] = set()
        if self._times:
            self._survey_times(self._times)
        else:
            self._survey_numbers(has_stored_percentages=cells.percentages > 0)

    @property
    def is_mostly_numbers(self) -> bool:
        """Whether more than half of the filled cells are numbers or times."""
        return 2 * self.numbers > self.filled

    def values(self) -> Array:
        """Returns the values by the decimal mark that the column shows, with NaN for any other."""
        values, _ = self.read(self.decimal or ".")
        return values

    def read(self, decimal: str, *, as_percentages: bool = False) -> tuple[Array, Array]:
        """Reads the column's numbers or times.

        Args:
            decimal: The decimal mark.
            as_percentages: Whether to read a stored 0.07 as the 7 that its file shows.

        Returns:
            The value of each row, with NaN for an empty or unreadable cell, and the indices of
            the rows with an unreadable cell.
        """
        values, is_unreadable = self._read_text(decimal)
        if self._stored_values is not None:
            is_stored = ~np.isnan(self._stored_values)
            stored = self._stored_values[is_stored]
            values[is_stored] = _as_percentages(stored) if as_percentages else stored
            if self.time_form:
                is_unreadable |= is_stored
        is_unreadable |= np.abs(values) > _MAX_MAGNITUDE
        values[is_unreadable] = np.nan
        return values, np.flatnonzero(is_unreadable)

    def _survey_times(self, times: Times) -> None:
        self.time_form = times.form
        self.numbers += len(times.counts) - len(times.other_cells)
        self.filled = self.numbers + len(_unreadable_rows(times))

    def _survey_numbers(self, *, has_stored_percentages: bool) -> None:
        unit_counts = Counter[str]()
        mark_counts = Counter[str]()
        for shape, count in Counter(self._shapes_by_row()).items():
            cell_format = _format_of(shape)
            self._formats[shape] = cell_format
            if cell_format is None:
                continue
            self.filled += count
            if cell_format.decimal_marks:
                unit_counts[cell_format.unit] += count
                mark_counts[cell_format.decimal_marks] += count
            if cell_format.ambiguous_mark:
                self.ambiguous_marks.add(cell_format.ambiguous_mark)
        self.numbers += unit_counts.pop("", 0)
        if unit_counts:
            self._choose_unit(unit_counts, has_stored_percentages)
        self.decimal = self._vote_on_decimal(mark_counts)

    def _choose_unit(self, unit_counts: Counter[str], has_stored_percentages: bool) -> None:
        """Sets `unit`, and adds the cells that have it to `numbers`."""
        bare_numbers = self.numbers
        # Cells like 850 and 1.2k are numbers, though they will be refused as unreadable.
        if _MAGNITUDES & unit_counts.keys() and bare_numbers + len(unit_counts) > 1:
            self.numbers += unit_counts.total()
            return
        # A letter after a few of the numbers is a typo, and not a unit.
        unit, count = unit_counts.most_common(1)[0]
        if count > bare_numbers or unit in _CURRENCIES or (unit == "%" and has_stored_percentages):
            self.unit = unit
            self.numbers += count

    def _vote_on_decimal(self, votes: Counter[str]) -> DecimalMark | None:
        """Takes, for each set of decimal marks, how many cells are numbers under just those."""
        for mark in self.ambiguous_marks:
            # No group of thousands follows a lone 0.
            if re.search(rf"(?<![\d.,])0\{mark}\d", self._text):
                votes[mark] += 1
        if not votes["."] and not votes[","]:
            return None
        return "." if votes["."] >= votes[","] else ","

    def _shapes_by_row(self) -> list[str]:
        return self._text.translate(_TO_SHAPE).split("\n")

    def _read_text(self, decimal: str) -> tuple[Array, Array]:
        """Returns the values of the cells that are text, and a mask of the unreadable ones."""
        if self._times:
            is_unreadable = np.zeros(len(self._times.counts), bool)
            is_unreadable[_unreadable_rows(self._times)] = True
            return self._times.counts.copy(), is_unreadable
        if self._stored_values is not None and self.stored == self.filled:
            rows = len(self._stored_values)
            return np.full(rows, np.nan), np.zeros(rows, bool)
        return self._parse_numbers(decimal)

    def _readable_formats(self, decimal: str) -> dict[str, _Format]:
        """Returns the format of each shape that fits this decimal mark and the column's unit."""
        readable = {}
        for shape, cell_format in self._formats.items():
            if cell_format is None or decimal not in cell_format.decimal_marks:
                continue
            if cell_format.unit in ("", self.unit):
                readable[shape] = cell_format
        return readable

    def _parse_numbers(self, decimal: str) -> tuple[Array, Array]:
        readable = self._readable_formats(decimal)
        text = self._text
        if any(cell_format.is_decorated for cell_format in readable.values()):
            text = _without_decoration(text, self.unit)
        for thousands_mark in {".", ",", "'", " "} - {decimal}:
            text = text.replace(thousands_mark, "")
        cells = text.replace(",", ".").split("\n")

        is_unreadable = np.zeros(len(cells), bool)
        if len(readable) < len(self._formats):
            for row, shape in enumerate(self._shapes_by_row()):
                if shape not in readable:
                    cells[row] = "nan"
                    is_unreadable[row] = self._formats[shape] is not None
        return np.fromiter(map(float, cells), np.float64, len(cells)), is_unreadable


def _unreadable_rows(times: Times) -> list[int]:
    """Returns the rows that are neither times nor empty. Any figure among them is unreadable."""
    unreadable = {
        cell
        for cell in set(times.other_cells.values())
        if re.search(r"\d", cell) or cell.casefold() not in _EMPTY_AMONG_NUMBERS
    }
    return [row for row, cell in times.other_cells.items() if cell in unreadable]


def _without_decoration(text: str, unit: str) -> str:
    """Removes the unit and any currency from each line, and writes (5) and 5- as -5."""
    text = re.sub(rf"(?m) ?{re.escape(unit)}(?=\)?$)|[{_CURRENCIES}]", "", text)
    return re.sub(r"(?m)^\((.*)\)$|^(.*)-$", r"-\1\2", text)


def _as_percentages(fractions: Array) -> list[float]:
    # Rounding to the 15 digits that a spreadsheet shows makes 0.07 exactly 7.
    return [float(f"{100 * fraction:.15g}") for fraction in fractions]
