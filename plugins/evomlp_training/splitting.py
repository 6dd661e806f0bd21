"""Which rows train and which test. Studies and `train` take all their splits from here.

Every split keeps a group's rows together, and tests a sequence only on later rows. It is plain
NumPy, so that a seed names the same rows under any scikit-learn.
"""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from evomlp import Array, InputError, Options, Table

Size = Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)]
SplitKind = Literal["stratified", "order", "group", "kfold", "own", "none"]
RowPair = tuple[Array, Array]
"""The indices of the rows to train on, and of those that are held out."""

_USUAL_TEST_SHARE = 0.3
_USUAL_FOLDS = 10
_MOST_ROWS_HELD_OUT = 20_000
_BLOCKS_IN_TIME = 4
_SHARE_TESTED_IN_TIME = 0.4


class Split(Options):
    """How a data set is divided. A size is a share below 1 or a number of rows."""

    kind: Literal["auto", SplitKind] = "auto"
    """With "auto": by group or time if need be, else the data set's own, else stratified."""
    test: Size | None = None
    """By default 0.3, or the rows that `train` leaves."""
    train: Size | None = None
    """By default, all the other rows."""
    validation: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """A share of the training rows, set aside to pick among the search's successive bests."""
    folds: Annotated[int, Field(ge=2, le=100_000)] = _USUAL_FOLDS
    """Of the kind "kfold", which giving this selects. Each fold is one run."""
    repeats: Annotated[int, Field(ge=1, le=100_000)] = 1
    """How many times the kind "kfold" deals the rows into new folds."""

    @model_validator(mode="before")
    @classmethod
    def _folds_mean_kfold(cls, given: Any) -> Any:
        if isinstance(given, dict) and "kind" not in given and given.keys() & {"folds", "repeats"}:
            return given | {"kind": "kfold"}
        return given

    @model_validator(mode="after")
    def _has_only_keys_of_its_kind(self) -> Self:
        if self.kind == "kfold" and (self.test or self.train):
            raise ValueError('the sizes of a "kfold" split follow from its "folds"; give no others')
        if self.kind != "kfold" and (self.folds, self.repeats) != (_USUAL_FOLDS, 1):
            raise ValueError(
                '"folds" and "repeats" are for the kind "kfold", '
                "which is stratified and keeps any groups whole"
            )
        return self

    def kind_for(self, table: Table) -> SplitKind:
        """Returns the kind of split that this table gets, or raises InputError."""
        if self.kind == "group" and table.groups is None:
            raise InputError(
                'a split by group needs a data set with groups: give its "group" column'
            )
        if self.kind == "own" and table.test_rows is None:
            raise InputError('this data set has no split of its own: use "stratified"')
        if self.kind == "kfold":
            self._require_foldable(table)
        if self.kind != "auto":
            return self.kind
        if table.groups is not None:
            return "group"
        if table.in_time_order:
            return "order"
        if table.test_rows is not None and self.test is None and self.train is None:
            return "own" if len(table.test_rows) else "none"
        return "stratified"

    def divide(
        self, table: Table, rng: np.random.Generator, fold: int = 0
    ) -> tuple[Array, Array, Array]:
        """Returns the indices of the training, validation and test rows, each in file order.

        Args:
            table: The rows.
            rng: Draws the split. All folds of one cross-validation need it in the same state.
            fold: Which fold to test on, if the kind is "kfold".
        """
        kind = self.kind_for(table)
        if kind == "kfold":
            train, test = _rows_of_fold(_deal(table, self.folds, rng), fold)
            kind = "stratified" if table.groups is None else "group"
        else:
            train, test = self._in_two(kind, table, rng)
        if not self.validation:
            return train, train[:0], test
        inner_kind = kind if kind in ("group", "order") else "stratified"
        fit, validation = Split(test=self.validation)._in_two(inner_kind, table.take(train), rng)
        return train[fit], train[validation], test

    def _require_foldable(self, table: Table) -> None:
        if table.in_time_order:
            raise InputError(
                "these rows are a sequence, and folds would train on rows that come after the "
                'tested ones. Leave the folds out, or set "independent" if the order means nothing'
            )
        noun = "rows" if table.groups is None else "groups"
        units = len(table) if table.groups is None else len(np.unique(table.groups))
        if units < self.folds:
            raise InputError(f"{units:,} {noun} cannot fill {self.folds:,} folds; give fewer")

    def _in_two(self, kind: SplitKind, table: Table, rng: np.random.Generator) -> RowPair:
        rows = np.arange(len(table))
        if kind == "none":
            return rows, rows[:0]
        if kind == "own" and table.test_rows is not None:
            return np.setdiff1d(rows, table.test_rows), np.sort(table.test_rows)
        train_size, test_size = self._sizes(len(table))
        if kind == "order":
            return rows[:train_size], rows[-test_size:]
        units = _units(table, by_group=kind == "group")
        positions = _stratified_positions(_strata(table, units), rng)[units]
        order = np.argsort(positions, kind="stable")
        if kind == "group":
            test_size = _nearest_end_of_a_group(positions[order], test_size)
            if self.train is None:
                train_size = len(table)
        return np.sort(order[test_size : test_size + train_size]), np.sort(order[:test_size])

    def _sizes(self, rows: int) -> tuple[int, int]:
        """Returns how many rows train and how many test."""
        if self.train is None:
            test = _count(self.test or _USUAL_TEST_SHARE, rows)
            train = rows - test
        else:
            train = _count(self.train, rows)
            test = rows - train if self.test is None else _count(self.test, rows)
        if min(train, test) < 1 or train + test > rows:
            raise InputError(
                f"{rows} rows cannot be split into {train} to train and {test} to test"
            )
        return train, test


def holdout(table: Table, share: float, rng: np.random.Generator) -> RowPair:
    """Holds out a share of the rows, though at most 20,000, by the split that suits the table."""
    size = max(1, min(round(share * len(table)), _MOST_ROWS_HELD_OUT))
    train, _, held_out = Split(test=size).divide(table, rng)
    return train, held_out


def folds(table: Table, count: int, rng: np.random.Generator) -> list[RowPair]:
    """Returns the folds of a stratified cross-validation. Few groups give fewer than `count`."""
    fold_of_row = _deal(table, count, rng)
    return [_rows_of_fold(fold_of_row, fold) for fold in range(fold_of_row.max() + 1)]


def _rows_of_fold(fold_of_row: Array, fold: int) -> RowPair:
    return np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)


def _deal(table: Table, count: int, rng: np.random.Generator) -> Array:
    """Returns each row's fold."""
    units = _units(table, by_group=table.groups is not None)
    sizes = np.bincount(units)
    count = min(count, len(sizes))
    if count < 2:
        raise InputError("cross-validation needs at least two rows or groups")
    # Dealing units of like class and size in turn balances both.
    dealt = np.lexsort((rng.random(len(sizes)), sizes, _strata(table, units)))
    fold_of_unit = np.empty(len(sizes), np.intp)
    fold_of_unit[dealt] = np.arange(len(sizes)) % count
    return fold_of_unit[units]


def blocks_in_time(rows: int) -> list[RowPair]:
    """Holds out the last 40% of a sequence in four blocks, each after all the rows before it."""
    first = (1 - _SHARE_TESTED_IN_TIME) * rows
    ends = np.linspace(first, rows, _BLOCKS_IN_TIME + 1).round().astype(int)
    return [(np.arange(start), np.arange(start, end)) for start, end in pairwise(ends)]


def _count(size: float, rows: int) -> int:
    return int(size) if size >= 1 else max(1, round(size * rows))


def _nearest_end_of_a_group(sorted_positions: Array, wanted: int) -> int:
    ends = np.flatnonzero(np.diff(sorted_positions)) + 1
    if not len(ends):
        raise InputError("a split by group needs at least two groups")
    return int(ends[np.abs(ends - wanted).argmin()])


def _units(table: Table, by_group: bool) -> Array:
    """Returns for each row the number of the unit that must stay whole: its group, or itself."""
    if by_group and table.groups is not None:
        return np.unique(table.groups, return_inverse=True)[1]
    return np.arange(len(table))


def _strata(table: Table, units: Array) -> Array:
    """Returns each unit's mean class, rounded, or in regression its band of the target."""
    means = np.bincount(units, table.target.values) / np.bincount(units)
    if table.target.levels:
        return np.rint(means).astype(np.intp)
    bands = min(10, max(1, len(means) // 20))
    return np.argsort(np.argsort(means, kind="stable")) * bands // len(means)


def _stratified_positions(strata: Array, rng: np.random.Generator) -> Array:
    """Gives each unit a random position in (0, 1), such that any stretch is stratified."""
    order = np.lexsort((rng.random(len(strata)), strata))
    sizes = np.bincount(strata)
    first_of_stratum = np.cumsum(sizes) - sizes
    rank = np.empty(len(strata))
    rank[order] = np.arange(len(strata)) - first_of_stratum[strata[order]]
    positions = (rank + rng.random(len(sizes))[strata]) / sizes[strata]
    # A stratum's last unit goes last of all, so a class of two rows is never missing from training.
    is_last = rank == sizes[strata] - 1
    return np.where(is_last, np.maximum(positions, 0.99 + positions / 100), positions)
