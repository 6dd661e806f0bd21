"""What kind each column is: the one that all its cells agree with."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evomlp import Column
from evomlp.data import Kind
from evomlp_tables.dates import is_no_date, looks_like_date
from evomlp_tables.gaps import find_gap_codes, plausible_range, row_of_likely_typo
from evomlp_tables.labels import has_close_spellings
from evomlp_tables.numerals import looks_like_number
from evomlp_tables.schema import ColumnSchema
from evomlp_tables.sheet import Sheet

CODE_NAME = re.compile(r"(?i:(^|(?<!of)[\s_.-])(id|code|zip|zipcode|postcode|plz)$)|[a-z]I[Dd]$")
_LIST = re.compile(r"[1-9]\d?(, ?[1-9]\d?)*")
_MOST_SHIFTS = 10
_LONG_BEFORE = 2_000_000  # Days.


@dataclass(frozen=True)
class ReadColumn:
    """A column, and the record of how it was read."""

    column: Column
    schema: ColumnSchema


def read_column(sheet: Sheet, index: int, asked: Kind | None = None) -> ReadColumn:
    """Reads a column as the kind that was asked for, or else as what it holds.

    A few odd cells among numbers or dates are an error, and never a reason for labels.
    """
    name = shlex.quote(sheet.names[index])
    if asked == "number":
        schema = ColumnSchema(unit=sheet.unit(index), is_lenient=True, gap_codes=sheet.missing_numbers)
        return ReadColumn(sheet.numbers(index, None), schema)
    if asked == "category" or holds_codes(sheet, index):
        return _as_category(sheet.labels(index, is_exact=True))
    if holds_dates(sheet, index):
        dates = sheet.dates(index, f"Correct it, or give --missing TEXT, --category {name} or --drop {name}.")
        schema = ColumnSchema(date_order=dates.order, first_year=dates.first_year)
        return ReadColumn(Column(sheet.names[index], dates.days, "date"), schema)
    if not sheet.numerals(index).is_mostly_numbers or _has_regular_words(sheet, index):
        return _as_category(sheet.labels(index))
    options = f"--number {name} to count such cells as empty, --category {name} or --drop {name}"
    column = sheet.numbers(index, f"Correct it, or give {options}.")
    if _are_labels_in_digits(sheet, index, column):
        return _as_category(sheet.labels(index))
    return ReadColumn(column, ColumnSchema(unit=sheet.unit(index), gap_codes=sheet.missing_numbers))


def _as_category(column: Column) -> ReadColumn:
    return ReadColumn(column, ColumnSchema(is_exact=has_close_spellings(column.levels)))


def holds_dates(sheet: Sheet, index: int) -> bool:
    numerals = sheet.numerals(index)
    if numerals.time_form:
        return False
    cells = sheet.cells(index).texts(1 + len(sheet) // 200)
    if not numerals.is_mostly_numbers:
        sample = [cell for cell in cells if not is_no_date(cell)]
        return 2 * sum(map(looks_like_date, sample)) > len(sample)
    if not re.search(r"(?m)^(\d\d\.)?(19|20)\d\d", "\n".join(cells)):  # Most columns of numbers are ruled out at once.
        return False
    sample = [cell for cell in cells if not is_no_date(cell)]
    dates = sum(map(looks_like_date, sample))
    # 20240131 and 01.2024 are numbers too, so only a whole column of them shows dates.
    may_be_decimals = all(re.fullmatch(r"1\d\.\d+", cell) for cell in sample)
    return len(set(sample)) >= 5 and dates >= 0.9 * len(sample) and not may_be_decimals


def holds_codes(sheet: Sheet, index: int) -> bool:
    """Whether the column is declared a category, or has digits that no quantity is written in."""
    cells = sheet.cells(index)
    if cells.is_category:
        return True
    start = cells.text[:100_000]
    if not re.search(r"(?m)^0\d|\d,", start) or re.search(r"(?m)^-\d", start):
        return False
    counts = Counter(cell for cell in sheet.texts(index) if looks_like_number(cell) is not None)
    return _are_lists(counts, sheet.decimals_shown(but=index)) or (
        _are_padded_codes(counts) and not holds_dates(sheet, index)
    )


def _are_lists(cells: Collection[str], decimals: Collection[str]) -> bool:
    """Whether "2,4" is two ticked options and not 2.4. `decimals` are the marks that the other columns show."""
    if not all(map(_LIST.fullmatch, cells)):
        return False
    every = [[int(part) for part in cell.split(",")] for cell in cells]
    several = [parts for parts in every if len(parts) > 1]
    if not several or any(len(set(parts)) < len(parts) for parts in several):
        return False
    if max(map(len, several)) > 2 or set(decimals) == {"."}:
        return True
    # Options are listed in order, and one that comes second in one answer comes first in another.
    seconds, firsts = {parts[1] for parts in several}, {parts[0] for parts in every}
    are_in_order = all(first < second for first, second in several)
    return "," not in decimals and are_in_order and len(seconds & firsts) >= max(2, len(seconds) / 2)


def _are_padded_codes(counts: Counter[str]) -> bool:
    """Whether repeated values like 041.9 or 02134 are codes.

    A quantity that is padded with zeros has a fixed number of decimals, and values that lie close together.
    """
    if 3 * len(counts) > counts.total() or not all(re.fullmatch(r"\d{2,15}(\.\d{1,3})?", cell) for cell in counts):
        return False
    wholes, _, decimals = zip(*(cell.partition(".") for cell in counts), strict=True)
    padded = sum(count for cell, count in counts.items() if cell.startswith("0"))
    if padded < 2 or len(set(map(len, wholes))) > 1 or len(counts) < 3:
        return False
    if len(set(map(len, decimals))) > 1:
        return True
    steps = [later - earlier for earlier, later in pairwise(sorted(int(cell.replace(".", "")) for cell in counts))]
    return bool(np.median(steps) > 5 * np.gcd.reduce(steps))


def _has_regular_words(sheet: Sheet, index: int) -> bool:
    """Whether the words among the numbers are too regular to be typos: 2, 3, 4, "5more", or ticket codes."""
    numerals = sheet.numerals(index)
    words = numerals.filled - numerals.count
    if words < max(5, 0.05 * numerals.filled):
        return False
    counts = Counter(sheet.texts(index))
    # <0.42 is a reading below some limit, and no code.
    distinct_words = sum(looks_like_number(cell.lstrip("<>≤≥= ")) is False for cell in counts)
    return len(counts) <= 15 or (words > 0.2 * numerals.filled and 2 * distinct_words > words)


def _are_labels_in_digits(sheet: Sheet, index: int, column: Column) -> bool:
    """A few times of day are shifts, and repeated whole numbers that are named as codes are codes."""
    is_time = bool(sheet.numerals(index).time_form)
    if not (is_time or CODE_NAME.search(column.name)):
        return False
    values = column.values[~column.missing]
    distinct = len(np.unique(values))
    return 3 * distinct <= len(values) and (distinct <= _MOST_SHIFTS if is_time else not (values % 1).any())


def gap_codes_of_the_file(columns: Iterable[Column]) -> set[float]:
    """A logger writes the same code in every column, so one that is clear in any column is suspect in all."""
    return {code for column in columns if column.kind == "number" for code in find_gap_codes(column.values)}


def without_gap_codes(sheet: Sheet, index: int, read: ReadColumn, known: Collection[float] = ()) -> ReadColumn:
    """Returns a column with its codes for "no reading" made empty, and notes them and any likely typo."""
    if read.column.kind == "category" or read.schema.is_lenient:
        return read
    if read.column.kind == "date":  # Counted from long before 1970, no date is zero, negative or in nines.
        codes = tuple(code - _LONG_BEFORE for code in find_gap_codes(np.floor(read.column.values) + _LONG_BEFORE))
        spellings = tuple(str(np.datetime64(int(code), "D")) for code in codes)
    else:
        codes = find_gap_codes(read.column.values, known)
        spellings = tuple(f"{code:g}" for code in codes)
    schema = read.schema.model_copy(update={"gap_codes": (*read.schema.gap_codes, *codes)})
    column = schema.without_gap_codes(read.column)
    if column is not read.column:
        sheet.gap_codes.setdefault(spellings, []).append(column.name)
    row = row_of_likely_typo(column.values)
    if row is not None:
        sheet.notes.append(f"{sheet.cite(index, row)} is very far from the rest; a typo, or a code for --missing?")
    plausible = plausible_range(column.values) if column.kind == "number" else None
    return ReadColumn(column, schema.model_copy(update={"plausible": plausible}))
