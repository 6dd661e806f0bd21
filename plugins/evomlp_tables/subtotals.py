"""Rows among the data that add up other rows. The word alone proves nothing: "Total loss" can be a category."""

import re

import numpy as np

from evomlp import Array
from evomlp_tables.cells import Cells
from evomlp_tables.numerals import Numerals

_WORDS = ("total", "summe", "gesamt", "ergebnis")
_MOST_CLOSING_ROWS = 4
_LABEL = re.compile("|".join(_WORDS), re.I)


def subtotal_rows(columns: list[Cells]) -> Array:
    """Returns the rows that sum up others."""
    return np.union1d(_labelled_totals(columns), _closing_totals(columns)).astype(int)


def _closing_totals(columns: list[Cells]) -> list[int]:
    """The last few rows, if they have no label, and all their numbers are the sums or means of the rows above."""
    labels = columns[0].texts()
    end = len(labels)
    while end and not labels[end - 1]:
        end -= 1
    if not 0 < len(labels) - end <= _MOST_CLOSING_ROWS or end < 5 or "" in labels[:end]:
        return []
    matches, numbers = np.zeros((2, len(labels) - end))
    for numerals in map(Numerals, columns[1:]):
        values = numerals.values()
        if numerals.is_mostly_numbers and np.isfinite(values[:end]).any():
            totals = np.array([[np.nansum(values[:end])], [np.nanmean(values[:end])]])
            matches += (np.abs(values[end:] - totals) <= 0.02 * np.nanstd(values[:end])).any(axis=0)
            numbers += np.isfinite(values[end:])
    return (end + np.flatnonzero((matches == numbers) & (numbers > 0))).tolist()


def _labelled_totals(columns: list[Cells]) -> Array:
    """Of the rows labelled as totals, those with sums in most of their numbers, if nearly all of them have."""
    labelled = [cells.texts() for cells in columns if any(map(cells.text.lower().__contains__, _WORDS))]
    rows = np.unique([row for cells in labelled for row, cell in enumerate(cells) if _LABEL.search(cell)]).astype(int)
    if not len(rows) or 3 * len(rows) > len(labelled[0]):
        return rows[:0]
    sums, numbers = np.zeros((2, len(rows)))
    for numerals in map(Numerals, columns):
        if numerals.is_mostly_numbers:
            values = numerals.values()
            sums += _add_up(values, rows)
            numbers += np.abs(values[rows]) > 0
    is_total = (sums > 0) & (2 * sums >= numbers)
    return rows[is_total] if is_total.mean() >= 0.8 else rows[:0]


def _add_up(values: Array, rows: Array) -> Array:
    """Whether each row holds the sum of two or more values: since the last such row, up to the next, or of all."""

    def by_stretch(terms: Array) -> Array:
        stretches = np.diff([0, *terms.cumsum()[rows], terms.sum()])
        return np.array([stretches[:-1], stretches[1:], np.full(len(rows), terms.sum())])

    stated, plain = values[rows], np.nan_to_num(values)
    plain[rows] = 0
    return ((np.abs(by_stretch(plain) - stated) < 2e-3 * np.abs(stated)) & (by_stretch(plain != 0) > 1)).any(axis=0)
