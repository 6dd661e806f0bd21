"""Finds rows among the data that add up other rows.

The numbers must show it. A label alone proves nothing, since "Total loss" can be a category.
"""

import re

import numpy as np

from evomlp import Array
from evomlp_tables.cells import Cells
from evomlp_tables.numerals import Numerals

_WORDS = ("total", "summe", "gesamt", "ergebnis")
_LABEL = re.compile("|".join(_WORDS), re.I)
_MAX_CLOSING_ROWS = 4
_NO_ROWS = np.zeros(0, int)


def subtotal_rows(columns: list[Cells]) -> Array:
    """Returns the indices of the rows that sum up others, in rising order."""
    return np.union1d(_labelled_totals(columns), _closing_totals(columns))


def _closing_totals(columns: list[Cells]) -> Array:
    """Returns the last few rows if they have no label and hold only sums or means of the rest."""
    labels = columns[0].texts()
    end = len(labels)
    while end and not labels[end - 1]:
        end -= 1
    closing_rows = len(labels) - end
    if not 0 < closing_rows <= _MAX_CLOSING_ROWS or end < 5 or "" in labels[:end]:
        return _NO_ROWS

    number_counts = np.zeros(closing_rows)
    total_counts = np.zeros(closing_rows)
    for numerals in map(Numerals, columns[1:]):
        data, closing = np.split(numerals.values(), [end])
        if numerals.is_mostly_numbers and np.isfinite(data).any():
            tolerance = 0.02 * np.nanstd(data)
            is_sum = np.abs(closing - np.nansum(data)) <= tolerance
            is_mean = np.abs(closing - np.nanmean(data)) <= tolerance
            total_counts += is_sum | is_mean
            number_counts += np.isfinite(closing)
    return end + np.flatnonzero((total_counts == number_counts) & (number_counts > 0))


def _labelled_totals(columns: list[Cells]) -> Array:
    """Returns the rows labelled as totals that hold mostly sums, if nearly all such rows do."""
    rows = _rows_with_a_label(columns)
    if not len(rows):
        return _NO_ROWS

    number_counts = np.zeros(len(rows))
    sum_counts = np.zeros(len(rows))
    for numerals in map(Numerals, columns):
        if numerals.is_mostly_numbers:
            values = numerals.values()
            sum_counts += _hold_sums(values, rows)
            number_counts += np.abs(values[rows]) > 0
    is_total = (sum_counts > 0) & (2 * sum_counts >= number_counts)
    return rows[is_total] if is_total.mean() >= 0.8 else _NO_ROWS


def _rows_with_a_label(columns: list[Cells]) -> Array:
    """Returns the rows with a word for a total, unless they are over a third of the table."""
    rows: set[int] = set()
    row_count = 0
    for cells in columns:
        text = cells.text.lower()
        if any(word in text for word in _WORDS):
            texts = cells.texts()
            rows.update(row for row, cell in enumerate(texts) if _LABEL.search(cell))
            row_count = len(texts)
    if 3 * len(rows) > row_count:
        return _NO_ROWS
    return np.array(sorted(rows), int)


def _hold_sums(values: Array, rows: Array) -> Array:
    """Returns whether each of the `rows` holds a sum of two or more of the other values."""
    stated = values[rows]
    terms = np.nan_to_num(values)
    terms[rows] = 0
    is_close = np.abs(_possible_sums(terms, rows) - stated) < 2e-3 * np.abs(stated)
    has_several_terms = _possible_sums(terms != 0, rows) > 1
    return (is_close & has_several_terms).any(axis=0)


def _possible_sums(terms: Array, rows: Array) -> Array:
    """Returns three sums for each of the `rows`, in an array of shape (3, rows).

    They are of the terms since the previous such row, of those up to the next, and of all.
    """
    between = np.diff([0, *terms.cumsum()[rows], terms.sum()])
    return np.array([between[:-1], between[1:], np.full(len(rows), terms.sum())])
