"""Data before encoding (`Column`, `Table`) and after it (`Targets`, `Samples`)."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from evomlp.errors import InputError

Array = NDArray[Any]
Task = Literal["binary", "multiclass", "regression"]
Kind = Literal["number", "date", "category"]


@dataclass(frozen=True, eq=False)
class Column:
    """Floats with NaN for an empty cell (a date counts days from 1970), or indices into `levels` with -1."""

    name: str
    values: Array
    kind: Kind = "number"
    levels: tuple[str, ...] = ()

    @classmethod
    def of_numbers(cls, name: str, values: ArrayLike) -> Self:
        return cls(name, np.asarray(values, dtype=np.float64))

    @classmethod
    def of_labels(cls, name: str, labels: ArrayLike) -> Self:
        levels, codes = np.unique(np.asarray(labels), return_inverse=True)
        return cls(name, codes.astype(np.int32), "category", tuple(map(str, levels)))

    @property
    def missing(self) -> Array:
        return self.values < 0 if self.kind == "category" else np.isnan(self.values)

    def take(self, rows: Array | slice) -> Self:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Table:
    """What a data set loads. With two classes, the target's second level is the positive one.

    `groups` numbers the subject of each row. `test_rows` is the data set's own split; empty means no held-out rows.
    `notes` tell the user how the source was understood. Of rows `in_time_order`, the later ones are tested on.
    `reading` is JSON on how a file was read; a study keeps it for the models that are taken out of it.
    """

    columns: Sequence[Column]
    target: Column
    groups: Array | None = None
    test_rows: Array | None = None
    notes: Sequence[str] = ()
    credit: str = ""
    in_time_order: bool = False
    reading: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if not self.columns:
            raise InputError(f"no column is left to predict {self.target.name!r} from")
        for column in self.columns:
            if len(column.values) != len(self):
                raise InputError(f"column {column.name!r} has {len(column.values)} rows, the target {len(self)}")
        if self.target.missing.any():
            raise InputError(f"the target {self.target.name!r} has empty cells")

    @classmethod
    def from_arrays(cls, inputs: ArrayLike, target: Column, names: Sequence[str] = (), **details: Any) -> Self:
        if not isinstance(target, Column):
            raise InputError('give the target as Column.of_labels("y", values) or Column.of_numbers("y", values)')
        matrix = np.asarray(inputs, dtype=np.float64)
        names = list(names) or [f"x{number + 1}" for number in range(matrix.shape[1])]
        return cls([Column(str(name), values) for name, values in zip(names, matrix.T, strict=True)], target, **details)

    def __len__(self) -> int:
        return len(self.target.values)

    @property
    def task(self) -> Task:
        return task_of(self.target.levels)

    def take(self, rows: Array | slice) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, target=self.target.take(rows), groups=groups, test_rows=None)

    @cached_property
    def checksum(self) -> str:
        """A sha256 of the content as it was understood, whatever file it came from."""
        digest = hashlib.sha256()
        for column in (*self.columns, self.target):
            digest.update(json.dumps([column.name, column.kind, column.levels]).encode())
            digest.update(column.values.astype("<f8").tobytes())
        for rows in (self.groups, self.test_rows):
            digest.update(b"none" if rows is None else b"rows" + np.asarray(rows, "<i8").tobytes())
        return digest.hexdigest()


def task_of(classes: Sequence[str]) -> Task:
    return "regression" if not classes else "binary" if len(classes) == 2 else "multiclass"


@dataclass(frozen=True, eq=False)
class Targets:
    """What a network should output, as `values` of shape (rows, outputs).

    Classification also has each row's class in `labels`, as an index into `classes`; one output at or above
    `threshold` means the second class. In regression, `values * scale + offset` is in the user's units.
    """

    values: Array
    labels: Array
    classes: tuple[str, ...] = ()
    threshold: float = 0.5
    scale: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        _make_read_only(self, "values", "labels")

    def __len__(self) -> int:
        return len(self.values)

    @property
    def task(self) -> Task:
        return task_of(self.classes)

    def decide(self, outputs: Array) -> Array:
        """The class that outputs of shape (..., rows, outputs) predict for each row."""
        if outputs.shape[-1] == 1:
            return (outputs[..., 0] >= self.threshold).astype(np.intp)
        return outputs.argmax(axis=-1)

    def restore(self, outputs: Array) -> Array:
        """Outputs in the user's units."""
        return outputs if self.classes else outputs.astype(np.float64) * self.scale + self.offset

    @cached_property
    def restored(self) -> "Targets":
        return replace(self, values=self.restore(self.values), scale=1.0, offset=0.0)

    def take(self, rows: Array | slice) -> Self:
        return replace(self, values=self.values[rows], labels=self.labels[rows])


@dataclass(frozen=True, eq=False)
class Samples:
    """Encoded rows. The float type of `inputs` (rows, inputs) is the precision to compute in."""

    inputs: Array
    targets: Targets

    def __post_init__(self) -> None:
        _make_read_only(self, "inputs")

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Array | slice) -> "Samples":
        return Samples(self.inputs[rows], self.targets.take(rows))

    def astype(self, dtype: DTypeLike) -> "Samples":
        targets = replace(self.targets, values=self.targets.values.astype(dtype, copy=False))
        return Samples(self.inputs.astype(dtype, copy=False), targets)


def _make_read_only(owner: object, *names: str) -> None:
    """Runs share these arrays, so a plugin that changed one in place would change the runs after it."""
    for name in names:
        view = np.asarray(getattr(owner, name)).view()
        view.flags.writeable = False
        object.__setattr__(owner, name, view)
