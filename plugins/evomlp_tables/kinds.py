"""Reads each column as the kind that its cells agree with: numbers, dates or a category."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from evomlp import Array, Column, ColumnKind
from evomlp_tables.codes import CODE_NAME, are_lists, are_padded_codes
from evomlp_tables.dates import is_empty_date, looks_like_date
from evomlp_tables.gaps import find_gap_codes, plausible_range, row_of_likely_typo
from evomlp_tables.labels import has_close_spellings
from evomlp_tables.numerals import looks_like_number
from evomlp_tables.schema import ColumnSchema
from evomlp_tables.sheet import Sheet

_MAX_SHIFTS = 10
"""Up to this many repeated times of day are a category, like the shifts in a factory."""
_DAYS_BEFORE_ANY_DATE = 2_000_000


@dataclass(frozen=True)
class ReadColumn:
    """A column, and the record of how it was read."""

    column: Column
    schema: ColumnSchema


def read_column(sheet: Sheet, index: int, asked: ColumnKind | None = None) -> ReadColumn:
    """Reads a column as the kind that was asked for, or else as what it holds.

    Args:
        sheet: The table.
        index: The index of the column.
        asked: "number" or "category", if the user has said which it is.

    Returns:
        The column, with any gap codes still in it, and the record of how it was read.

    Raises:
        ReadError: A few cells among numbers or dates are something else. That is never taken as
            a reason to read the column as a category.
    """
    if asked == "number":
        unit = sheet.unit(index)
        schema = ColumnSchema(unit=unit, is_lenient=True, gap_codes=sheet.missing_numbers)
        return ReadColumn(sheet.numbers(index, advice=None), schema)
    if asked == "category" or holds_codes(sheet, index):
        return _as_category(sheet.labels(index, is_exact=True))
    if holds_dates(sheet, index):
        return _read_as_dates(sheet, index)
    if sheet.numerals(index).is_mostly_numbers and not _has_regular_words(sheet, index):
        numbers = _read_as_numbers(sheet, index)
        if not _are_labels_in_digits(sheet, index, numbers.column):
            return numbers
    return _as_category(sheet.labels(index))


def _as_category(column: Column) -> ReadColumn:
    return ReadColumn(column, ColumnSchema(is_exact=has_close_spellings(column.levels)))


def _read_as_dates(sheet: Sheet, index: int) -> ReadColumn:
    name = shlex.quote(sheet.names[index])
    advice = f"Correct it, or give --missing TEXT, --category {name} or --drop {name}."
    dates = sheet.dates(index, advice)
    schema = ColumnSchema(date_order=dates.order, first_year=dates.first_year)
    return ReadColumn(Column(sheet.names[index], dates.days, "date"), schema)


def _read_as_numbers(sheet: Sheet, index: int) -> ReadColumn:
    name = shlex.quote(sheet.names[index])
    advice = (
        f"Correct it, or give --number {name} to count such cells as empty, "
        f"--category {name} or --drop {name}."
    )
    column = sheet.numbers(index, advice)
    return ReadColumn(column, ColumnSchema(unit=sheet.unit(index), gap_codes=sheet.missing_numbers))


def holds_dates(sheet: Sheet, index: int) -> bool:
    """Returns whether the column at `index` holds dates, judging by about 200 of its cells."""
    numerals = sheet.numerals(index)
    if numerals.time_form:
        return False
    cells = sheet.cells(index).texts(step=1 + len(sheet) // 200)
    if numerals.is_mostly_numbers:
        return _are_dates_in_digits(cells)
    sample = [cell for cell in cells if not is_empty_date(cell)]
    return 2 * sum(map(looks_like_date, sample)) > len(sample)


def _are_dates_in_digits(cells: list[str]) -> bool:
    """Returns whether nearly all of these numbers are dates, as 20240131 and 01.2024 are."""
    # This rules out most columns of numbers at once.
    if not re.search(r"(?m)^(\d\d\.)?(19|20)\d\d", "\n".join(cells)):
        return False
    sample = [cell for cell in cells if not is_empty_date(cell)]
    dates = sum(map(looks_like_date, sample))
    may_be_decimals = all(re.fullmatch(r"1\d\.\d+", cell) for cell in sample)
    return len(set(sample)) >= 5 and dates >= 0.9 * len(sample) and not may_be_decimals


def holds_codes(sheet: Sheet, index: int) -> bool:
    """Returns whether a column is declared a category, or has digits that are no quantity."""
    cells = sheet.cells(index)
    if cells.is_category:
        return True
    # Codes and lists show by a leading zero or a comma, and are never negative.
    start = cells.text[:100_000]
    if not re.search(r"(?m)^0\d|\d,", start) or re.search(r"(?m)^-\d", start):
        return False
    counts = Counter(cell for cell in sheet.texts(index) if looks_like_number(cell) is not None)
    if are_lists(counts, sheet.decimal_marks(ignoring=index)):
        return True
    return are_padded_codes(counts) and not holds_dates(sheet, index)


def _has_regular_words(sheet: Sheet, index: int) -> bool:
    """Returns whether the words among a column's numbers are too regular to be typos.

    Examples are the levels 2, 3, 4 and "5more", and ticket numbers of which some have letters.
    """
    numerals = sheet.numerals(index)
    words = numerals.filled - numerals.numbers
    if words < max(5, 0.05 * numerals.filled):
        return False
    distinct = set(sheet.texts(index))
    if len(distinct) <= 15:
        return True
    # <0.42 is a reading below some limit, and no code.
    distinct_words = sum(looks_like_number(cell.lstrip("<>≤≥= ")) is False for cell in distinct)
    return words > 0.2 * numerals.filled and 2 * distinct_words > words


def _are_labels_in_digits(sheet: Sheet, index: int, column: Column) -> bool:
    """Returns whether numbers are a few repeated times, or repeated integers named as codes."""
    is_time = bool(sheet.numerals(index).time_form)
    if not (is_time or CODE_NAME.search(column.name)):
        return False
    values = column.values[~column.missing]
    distinct = len(np.unique(values))
    if 3 * distinct > len(values):
        return False
    if is_time:
        return distinct <= _MAX_SHIFTS
    return not (values % 1).any()


def gap_codes_of_the_file(columns: Iterable[Column]) -> set[float]:
    """Returns the gap codes that are clear in any column.

    A logger writes the same code in every column, so these are suspect in all of them.
    """
    codes: set[float] = set()
    for column in columns:
        if column.kind == "number":
            codes.update(find_gap_codes(column.values))
    return codes


def without_gap_codes(
    sheet: Sheet, index: int, original: ReadColumn, known: Collection[float] = ()
) -> ReadColumn:
    """Empties the cells that hold gap codes, and notes the codes and any likely typo in `sheet`.

    Args:
        sheet: The table.
        index: The index of the column.
        original: The column as it was read.
        known: The gap codes of the other columns.

    Returns:
        The column, and a schema that holds its gap codes and its plausible range.
    """
    if original.column.kind == "category" or original.schema.is_lenient:
        return original
    if original.column.kind == "date":
        codes = _gap_codes_among_dates(original.column.values)
        spellings = tuple(str(np.datetime64(int(code), "D")) for code in codes)
    else:
        codes = find_gap_codes(original.column.values, known)
        spellings = tuple(f"{code:g}" for code in codes)
    schema = original.schema.model_copy(update={"gap_codes": (*original.schema.gap_codes, *codes)})
    column = schema.without_gap_codes(original.column)
    if column is not original.column:
        sheet.gap_codes.setdefault(spellings, []).append(column.name)

    row = row_of_likely_typo(column.values)
    if row is not None:
        sheet.notes.append(
            f"{sheet.cite(index, row)} is very far from the rest; a typo, or a code for --missing?"
        )
    plausible = plausible_range(column.values) if column.kind == "number" else None
    return ReadColumn(column, schema.model_copy(update={"plausible": plausible}))


def _gap_codes_among_dates(days: Array) -> tuple[float, ...]:
    # Counted from long before 1970, no date is zero, negative or in nines.
    codes = find_gap_codes(np.floor(days) + _DAYS_BEFORE_ANY_DATE)
    return tuple(code - _DAYS_BEFORE_ANY_DATE for code in codes)
