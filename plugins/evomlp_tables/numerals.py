"""Numbers as people write them. A column is one text with a cell on each line, so that most work runs in C."""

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
from evomlp_tables.times import as_counts

_EMPTY = EMPTY_LABELS | {"none", "missing", "unknown", "nil", "-", "--", "---", "—", ".", "..", "n.a.", "-nan", "nat"}
_TO_SHAPE = str.maketrans("123456789", "0" * 9)
_TO_PLAIN = str.maketrans("−–’", "--'")
_MAGNITUDES = frozenset({"k", "K", "M", "B", "bn", "mn", "Mio", "Mrd", "Tsd"})
_CURRENCY = "$€£¥₹"
_SHAPE = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?)(?P<currency>[{_CURRENCY}] ?(?P<inner>-?))?(?P<digits>[.,]?0(?:[0.,' ]*0)?\.?)"
    rf"(?P<exponent>[eE][-+]?0+)?(?P<minus>-?)"
    rf"(?: ?(?P<unit>[{_CURRENCY}%]|°?[^\W\d_]{{1,5}}(?:/[^\W\d_]{{1,3}})?|°))?(?(open)\))"
)
_WITH_POINT = re.compile(r"(0*|0{1,3}((,000)+|('000)+|( 000)+)|00?(,00)+,000)(\.0*)?")
_WITH_COMMA = re.compile(r"(0*|0{1,3}((\.000)+|('000)+|( 000)+))(,0+)?")


@dataclass(frozen=True)
class _Shape:
    marks: str
    """The decimal marks under which it is a number."""
    unit: str = ""
    undecided: str = ""
    """The mark of a number like 1,234, which reads both ways."""
    is_decorated: bool = False


@lru_cache(maxsize=4096)
def _understand(shape: str) -> _Shape | None:
    """None for an empty cell."""
    if shape.casefold() in _EMPTY:
        return None
    match = _SHAPE.fullmatch(shape) if len(shape) < 400 else None
    if not match or sum(map(bool, match.group("open", "sign", "inner", "minus"))) > 1:
        return _Shape("")
    digits, unit = match["digits"], match["unit"] or (match["currency"] or "")[:1]
    marks = "".join(mark for mark, form in ((".", _WITH_POINT), (",", _WITH_COMMA)) if form.fullmatch(digits))
    undecided = digits.strip("0' ")[:1] if marks == ".," else ""
    return _Shape(marks, unit, undecided, bool(unit or match["open"] or match["minus"]))


def looks_like_number(cell: str) -> bool | None:
    """None for an empty cell."""
    shape = _understand(_plain(cell).translate(_TO_SHAPE))
    return None if shape is None else bool(shape.marks)


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_TO_PLAIN)


class Numerals:
    """One column, surveyed by the shapes of its cells: 12.5 and 40.1 are both 00.0."""

    def __init__(self, cells: Cells) -> None:
        self._text, self.time_form = as_counts(_plain(cells.text))
        self._stored = cells.stored
        self.stored = 0 if cells.stored is None else int((~np.isnan(cells.stored)).sum())
        """How many cells the file holds as numbers."""
        counts = Counter(self._text.translate(_TO_SHAPE).split("\n"))
        self._shapes = {shape: _understand(shape) for shape in counts}
        filled = [(meaning, counts[shape]) for shape, meaning in self._shapes.items() if meaning]
        self.filled = self.stored + sum(count for _, count in filled)
        units, votes = Counter[str](), Counter[str]()
        for meaning, count in filled:
            if meaning.marks:
                units[meaning.unit] += count
                votes[meaning.marks] += count
        bare = units.pop("", 0) + self.stored
        unit, with_unit = units.most_common(1)[0] if units else ("", 0)
        # A letter after a few numbers is a typo, not a unit.
        self.unit = (
            unit if with_unit > bare or (unit and unit in _CURRENCY) or (unit == "%" and cells.percentages) else ""
        )
        self.count = bare + (with_unit if self.unit else 0)
        """Of cells that are numbers under either mark."""
        if _MAGNITUDES & units.keys() and bare + len(units) > 1:  # 850 beside 1.2k: numbers, but not readable ones.
            self.unit, self.count = "", bare + units.total()
        self.undecided = {meaning.undecided for meaning, _ in filled} - {""}
        for mark in self.undecided:  # No group of thousands follows a lone 0.
            votes[mark] += bool(re.search(rf"(?<![\d.,])0\{mark}\d", self._text))
        self.decimal: DecimalMark | None = None
        """The decimal mark, if the column itself shows it."""
        if votes["."] or votes[","]:
            self.decimal = "." if votes["."] >= votes[","] else ","

    @property
    def is_mostly_numbers(self) -> bool:
        return 2 * self.count > self.filled

    def values(self) -> Array:
        """Returns the values by the column's own decimal mark, with NaN for any cell that is no number."""
        return self.read(self.decimal or ".")[0]

    def read(self, decimal: str, *, as_percentages: bool = False) -> tuple[Array, Array]:
        """Returns the values, with NaN for empty and unreadable cells, and the rows of the unreadable ones.

        With `as_percentages`, a stored 0.07 is read as the 7 that its file shows.
        """
        if self._stored is not None and self.stored == self.filled:
            values, unreadable = np.full(len(self._stored), np.nan), np.zeros(len(self._stored), bool)
        else:
            values, unreadable = self._read_text(decimal)
        if self._stored is not None:
            is_stored = ~np.isnan(self._stored)
            stored = self._stored[is_stored]
            values[is_stored] = [float(f"{100 * value:.15g}") for value in stored] if as_percentages else stored
            if self.time_form:
                unreadable |= is_stored
        unreadable |= np.abs(values) > 1e100
        values[unreadable] = np.nan
        return values, np.flatnonzero(unreadable)

    def _read_text(self, decimal: str) -> tuple[Array, Array]:
        readable = {
            shape
            for shape, meaning in self._shapes.items()
            if meaning and decimal in meaning.marks and meaning.unit in ("", self.unit)
        }
        text = self._text
        if any(meaning and meaning.is_decorated for shape, meaning in self._shapes.items() if shape in readable):
            text = re.sub(rf"(?m) ?{re.escape(self.unit)}(?=\)?$)|[{_CURRENCY}]", "", text)
            text = re.sub(r"(?m)^\((.*)\)$|^(.*)-$", r"-\1\2", text)
        for mark in {".", ",", "'", " "} - {decimal}:
            text = text.replace(mark, "")
        cells = text.replace(",", ".").split("\n")
        unreadable = np.zeros(len(cells), bool)
        if len(readable) < len(self._shapes):
            for row, shape in enumerate(self._text.translate(_TO_SHAPE).split("\n")):
                if shape not in readable:
                    cells[row], unreadable[row] = "nan", self._shapes[shape] is not None
        return np.fromiter(map(float, cells), np.float64, len(cells)), unreadable
