"""Finds the data sets of a study that hold the same rows, and so are one piece of evidence and not several."""

import hashlib
from collections import Counter
from collections.abc import Collection, Hashable

import numpy as np

from evomlp.data import Table

_MOST_ROWS_COMPARED = 20_000


class Sources:
    """Two tables count as one if most columns of the narrower, or most rows of the shorter, are also the other's.

    So it does not matter what they are called, which column is the target, or in what order the rows stand.
    """

    def __init__(self) -> None:
        self._columns, self._rows = _Owners(), _Owners()
        self._first: dict[str, str] = {}

    def first_with_rows_of(self, table: Table, label: str) -> str | None:
        """The label of the first table met so far that has these rows, if there is one."""
        contents = (each.values.astype("<f8").tobytes() for each in (*table.columns, table.target))
        columns = {hashlib.sha256(content).digest() for content in contents}
        by_columns = self._columns.add(label, columns, len(columns))
        by_rows = self._rows.add(label, _row_digests(table), min(len(table), _MOST_ROWS_COMPARED))
        match = by_columns or by_rows
        self._first[label] = self._first[match] if match else label
        return self._first[match] if match else None


class _Owners:
    """Remembers the first table in which each column, or each row, was met."""

    def __init__(self) -> None:
        self._owners: dict[Hashable, str] = {}
        self._sizes: dict[str, int] = {}

    def add(self, label: str, digests: Collection[Hashable], size: int) -> str | None:
        shared = Counter(self._owners[digest] for digest in digests if digest in self._owners)
        self._sizes[label] = size
        for digest in digests:
            self._owners.setdefault(digest, label)
        return next((other for other, count in shared.most_common() if 2 * count > min(size, self._sizes[other])), None)


def _row_digests(table: Table) -> list[int]:
    """One for each distinct row of inputs. Of a long table the smallest are kept, which is a fair sample."""
    digests = np.zeros(len(table), np.uint64)
    for column in table.columns:
        digests = (digests + column.values.astype("<f8").view(np.uint64) + 1) * 0x9E3779B97F4A7C15
        digests ^= digests >> 32
    return np.unique(digests)[:_MOST_ROWS_COMPARED].tolist()
