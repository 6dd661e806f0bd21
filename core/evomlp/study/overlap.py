"""Finds the data sets of a study that hold the same rows, and so are one piece of evidence and not several."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable

import numpy as np

from evomlp.data import Array, Table

_MOST_ROWS_COMPARED = 20_000
_VALUES_BEYOND_CHANCE = 20


class Sources:
    """Two tables count as one if most columns of the narrower, or most rows of the shorter, are also the other's.

    So do two regressions whose targets agree row for row; classes may by design. It does not matter what the tables are
    called, how their columns are scaled, which of them is the target, or in what order the rows stand.
    """

    def __init__(self) -> None:
        self._owners = defaultdict[str, _Owners](_Owners)
        self._first: dict[str, str] = {}

    def first_with_rows_of(self, table: Table, label: str) -> str | None:
        """The label of the first table met so far that has these rows, if there is one."""
        inputs, target = [column.values for column in table.columns], table.target.values
        ranks, rows = [_ranks(values) for values in inputs], min(len(table), _MOST_ROWS_COMPARED)
        columns = {_digest(values) for values in (*ranks, _ranks(target))}
        is_telling = (
            not table.target.levels and len(np.unique(target)) >= _VALUES_BEYOND_CHANCE and not _is_sorted(target)
        )
        matches = [
            self._owners["columns"].add(label, columns, len(columns)),
            self._owners["target"].add(label, [_digest(target)] if is_telling else [], 1),
            self._owners["rows"].add(label, _row_digests(inputs), rows),
            self._owners["rows of ranks"].add(label, _row_digests([*ranks, target]), rows),
        ]
        match = next(filter(None, matches), None)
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


def _ranks(values: Array) -> Array:
    """What no change of scale alters. A sorted column, such as a grid, stays as it is, since all such rank alike."""
    return values if _is_sorted(values) else np.unique(values, return_inverse=True)[1]


def _is_sorted(values: Array) -> bool:
    return bool((np.diff(values) >= 0).all() or (np.diff(values) <= 0).all())


def _digest(values: Array) -> bytes:
    return hashlib.sha256(values.astype("<f8").tobytes()).digest()


def _row_digests(columns: list[Array]) -> list[int]:
    """One for each distinct row. Of a long table the smallest are kept, which is a fair sample."""
    digests = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        digests = (digests + values.astype("<f8").view(np.uint64) + 1) * 0x9E3779B97F4A7C15
        digests ^= digests >> 32
    return np.unique(digests)[:_MOST_ROWS_COMPARED].tolist()
