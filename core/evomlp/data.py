"""Data before encoding (`Column`, `Table`) and after it (`Targets`, `Samples`)."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from evomlp.errors import InputError, suggest

Array = NDArray[Any]
"""A NumPy array. Each docstring gives the shapes."""
Task = Literal["binary", "multiclass", "regression"]
"""What kind of target a model predicts."""
ColumnKind = Literal["number", "date", "category"]
"""What a column holds."""


def label_key(text: str) -> str:
    """Returns what two spellings of one name or label have in common.

    Example:
        >>> label_key(" New  York.") == label_key("new york"), label_key("1.0") == label_key("1")
        (True, True)
    """
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    whole_number = re.fullmatch(r"(-?\d+)[.,]0{0,2}", text)
    if whole_number:
        return whole_number[1]
    return text.removesuffix(".") or text


@dataclass(frozen=True, eq=False)
class Column:
    """One named column of a table.

    Attributes:
        name: Its header.
        values: One for each row. Numbers, and dates as days from 1970, are floats with NaN for an
            empty cell. A category has indices into `levels`, with -1 for an empty cell.
        kind: "number", "date" or "category".
        levels: The labels of a category.
    """

    name: str
    values: Array
    kind: ColumnKind = "number"
    levels: tuple[str, ...] = ()

    @classmethod
    def of_numbers(cls, name: str, values: ArrayLike) -> Self:
        """Returns a column of numbers (rows,)."""
        return cls(name, np.asarray(values, dtype=np.float64))

    @classmethod
    def of_labels(cls, name: str, labels: ArrayLike) -> Self:
        """Returns a category whose levels are the distinct labels (rows,), sorted."""
        levels, indices = np.unique(np.asarray(labels), return_inverse=True)
        return cls(name, indices.astype(np.int32), "category", tuple(map(str, levels)))

    @property
    def missing(self) -> Array:
        """Whether each cell is empty, as (rows,)."""
        return self.values < 0 if self.kind == "category" else np.isnan(self.values)

    def take(self, rows: Array | slice) -> Self:
        """Returns the column with only these rows."""
        return replace(self, values=self.values[rows])

    def with_positive_class(self, positive: str) -> Self:
        """Returns a target of two classes with the named one second, so that F1 is about it."""
        if len(self.levels) != 2:
            raise InputError(
                f"a positive class needs a target with two classes, and this has {len(self.levels)}"
            )
        matches = [level for level in self.levels if label_key(level) == label_key(positive)]
        if not matches:
            hint = suggest(positive, self.levels)
            raise InputError(f"the target has no class {positive!r}. {hint}")
        chosen = positive if positive in matches else matches[0]
        if chosen == self.levels[1]:
            return self
        return replace(self, values=1 - self.values, levels=self.levels[::-1])


@dataclass(frozen=True, eq=False)
class Table:
    """What a data set loads: input columns and a target, or several.

    Attributes:
        columns: The inputs.
        target: What to predict. Of two classes, the second is the positive one.
        groups: The number of each row's subject, as (rows,). A split keeps a subject on one side.
        test_rows: The indices of the data set's own test rows. Empty means that none are held out.
        notes: Sentences that tell the user how the source was understood.
        credit: Who made the data, for the report.
        in_time_order: Whether the rows are a sequence, of which only later ones may be tested.
        reading: JSON on how a file was read, kept for the models that are taken out of a study.
        source_rows: Each row's position among those of its source, as (rows,), if some of those
            were left out or they were reordered.
        further_targets: More to predict, beside `target`. All of several targets are numbers.
        weights: How much each row counts in `train` and the estimators, as (rows,). None is alike.

    Example:
        >>> table = Table.from_arrays([[0, 1], [1, 1]], Column.of_labels("y", ["no", "yes"]))
        >>> len(table), table.task, [column.name for column in table.columns]
        (2, 'binary', ['x1', 'x2'])
    """

    columns: Sequence[Column]
    target: Column
    groups: Array | None = None
    test_rows: Array | None = None
    notes: Sequence[str] = ()
    credit: str = ""
    in_time_order: bool = False
    reading: dict[str, Any] | None = None
    source_rows: Array | None = None
    further_targets: Sequence[Column] = ()
    weights: Array | None = None

    def __post_init__(self) -> None:
        if not self.columns:
            raise InputError(f"no column is left to predict {self.target.name!r} from")
        for column in (*self.columns, *self.further_targets):
            if len(column.values) != len(self):
                raise InputError(
                    f"column {column.name!r} has {len(column.values)} rows, the target {len(self)}"
                )
        for target in self.targets:
            if target.missing.any():
                raise InputError(f"the target {target.name!r} has empty cells")
            if self.further_targets and target.levels:
                raise InputError(f"several targets must all be numbers, and {target.name!r} is not")
        if len({target.name for target in self.targets}) < len(self.targets):
            raise InputError("two targets have the same name")
        _check_weights(self.weights, len(self))

    @classmethod
    def from_arrays(
        cls, inputs: ArrayLike, target: Column, names: Sequence[str] = (), **details: Any
    ) -> Self:
        """Returns a table of numbers (rows, columns). `details` are the other attributes."""
        if not isinstance(target, Column):
            raise InputError(
                'give the target as Column.of_labels("y", values) or Column.of_numbers("y", values)'
            )
        matrix = np.asarray(inputs, dtype=np.float64)
        names = list(names) or [f"x{index + 1}" for index in range(matrix.shape[1])]
        columns = [Column(str(name), values) for name, values in zip(names, matrix.T, strict=True)]
        return cls(columns, target, **details)

    def __len__(self) -> int:
        return len(self.target.values)

    @property
    def targets(self) -> list[Column]:
        """The target, and then any further ones."""
        return [self.target, *self.further_targets]

    @property
    def target_values(self) -> Array:
        """The values of one target as (rows,), or of several as (rows, targets)."""
        if not self.further_targets:
            return self.target.values
        return np.column_stack([target.values for target in self.targets])

    @property
    def task(self) -> Task:
        """What kind of target it has."""
        return _task_of(self.target.levels)

    def take(self, rows: Array | slice) -> Self:
        """Returns the table with only these rows, and without its own split."""
        groups = None if self.groups is None else self.groups[rows]
        columns = [column.take(rows) for column in self.columns]
        target = self.target.take(rows)
        source_rows = None if self.source_rows is None else self.source_rows[rows]
        return replace(
            self,
            columns=columns,
            target=target,
            groups=groups,
            test_rows=None,
            source_rows=source_rows,
            further_targets=[column.take(rows) for column in self.further_targets],
            weights=None if self.weights is None else self.weights[rows],
        )

    @cached_property
    def checksum(self) -> str:
        """A sha256 of the content as it was understood, whatever file it came from."""
        digest = hashlib.sha256()
        for column in (*self.columns, *self.targets):
            digest.update(json.dumps([column.name, column.kind, column.levels]).encode())
            digest.update(column.values.astype("<f8").tobytes())
        for rows in (self.groups, self.test_rows):
            digest.update(b"none" if rows is None else b"rows" + np.asarray(rows, "<i8").tobytes())
        digest.update(b"+" * len(self.further_targets))  # Otherwise they might pass for inputs.
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Targets:
    """What a model should output for some rows. The arrays are read-only.

    Attributes:
        values: The wanted outputs (rows, outputs). Two classes have one output, for the second.
            In regression each target has one.
        labels: Each row's class as an index into `classes`, as (rows,). Zeros in regression.
        classes: The names of the classes. Empty in regression.
        threshold: A single output at or above it means the second class.
        scale: In regression, `values * scale + offset` is in the user's units. With several
            targets, both are (outputs,).
        offset: See `scale`.
    """

    values: Array
    labels: Array
    classes: tuple[str, ...] = ()
    threshold: float = 0.5
    scale: float | Array = 1.0
    offset: float | Array = 0.0

    def __post_init__(self) -> None:
        _make_read_only(self, "values", "labels")

    def __len__(self) -> int:
        return len(self.values)

    @property
    def task(self) -> Task:
        """What kind of target this is."""
        return _task_of(self.classes)

    @cached_property
    def count(self) -> int:
        """How many targets these are. Classes are one, however many outputs they take."""
        return 1 if self.classes else self.values.shape[1]

    @cached_property
    def each(self) -> "list[Targets]":
        """Each of several targets alone, with one output; or else only these."""
        if self.count == 1:
            return [self]
        scales, offsets, _ = np.broadcast_arrays(self.scale, self.offset, np.empty(self.count))
        return [
            replace(self, values=values[:, None].copy(), scale=float(scale), offset=float(offset))
            for values, scale, offset in zip(self.values.T, scales, offsets, strict=True)
        ]

    def decide(self, outputs: Array) -> Array:
        """Maps outputs (..., rows, outputs) to the classes (..., rows) that they predict."""
        return decide(outputs, self.threshold)

    def one_hot(self, labels: Array) -> Array:
        """Maps classes (rows,) to whether each output stands for them, as (rows, outputs)."""
        class_of_output = np.arange(len(self.classes))[-self.values.shape[1] :]
        return labels[:, None] == class_of_output

    def of_probabilities(self, probabilities: Array) -> Array:
        """Maps the probabilities of the classes (rows, classes) to outputs (rows, outputs)."""
        half_range = np.abs(self.values - self.threshold).max()  # From "no" or "yes" to the middle.
        return self.threshold + half_range * (2 * probabilities[:, -self.values.shape[1] :] - 1)

    def restore(self, outputs: Array) -> Array:
        """Returns outputs (..., outputs) in the user's units."""
        if self.classes:
            return outputs
        return outputs.astype(np.float64) * self.scale + self.offset

    @cached_property
    def restored(self) -> "Targets":
        """These targets in the user's units."""
        return replace(self, values=self.restore(self.values), scale=1.0, offset=0.0)

    def take(self, rows: Array | slice) -> Self:
        """Returns the targets of only these rows."""
        return replace(self, values=self.values[rows], labels=self.labels[rows])

    def made_up(self, rows: int) -> Self:
        """Returns targets of this form for so many rows, which tell nothing of any real ones."""
        if self.classes:
            labels = np.arange(rows) % len(self.classes)
            return replace(self, values=self.one_hot(labels).astype(np.float64), labels=labels)
        values = np.zeros((rows, self.values.shape[1]))
        return replace(self, values=values, labels=np.zeros(rows, np.intp))


@dataclass(frozen=True, eq=False)
class Samples:
    """Encoded rows, as a model gets them.

    Attributes:
        inputs: Read-only numbers (rows, inputs), whose float type is the precision to compute in.
        targets: What the model should output for them.
    """

    inputs: Array
    targets: Targets

    def __post_init__(self) -> None:
        _make_read_only(self, "inputs")

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Array | slice) -> "Samples":
        """Returns only these rows."""
        return Samples(self.inputs[rows], self.targets.take(rows))

    def astype(self, dtype: DTypeLike) -> "Samples":
        """Returns the rows in another precision."""
        targets = replace(self.targets, values=self.targets.values.astype(dtype, copy=False))
        return Samples(self.inputs.astype(dtype, copy=False), targets)


def decide(outputs: Array, threshold: float) -> Array:
    """Maps outputs (..., outputs) to classes. A single output is held against `threshold`."""
    if outputs.shape[-1] == 1:
        return (outputs[..., 0] >= threshold).astype(np.intp)
    return outputs.argmax(axis=-1)


def _check_weights(weights: Array | None, rows: int) -> None:
    if weights is None:
        return
    if weights.shape != (rows,):
        raise InputError(f"the weights have the shape {weights.shape}, and there are {rows} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("a weight must be a number of 0 or more")


def _task_of(classes: Sequence[str]) -> Task:
    if not classes:
        return "regression"
    return "binary" if len(classes) == 2 else "multiclass"


def _make_read_only(owner: object, *names: str) -> None:
    """Runs share these arrays, so a plugin that edited one would change the runs after it."""
    for name in names:
        view = np.asarray(getattr(owner, name)).view()
        view.flags.writeable = False
        object.__setattr__(owner, name, view)
