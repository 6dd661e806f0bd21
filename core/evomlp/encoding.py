"""From typed columns to network inputs and targets, by rules fitted on training rows only."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import DTypeLike
from pydantic import AfterValidator, Field

from evomlp.components import Options
from evomlp.data import Array, Column, Samples, Table, Targets, Task, task_of
from evomlp.errors import InputError, suggest

MAX_INPUTS_PER_CATEGORY = 64
MAX_ENCODED_CELLS = 1_000_000_000
_LONGEST_TAIL = 5.0
_LEAST_RANGE = 1e-290  # Dividing by less could overflow.
_FAR_OUT = 1e15  # Keeps a wild cell within float32 all the way through a network.


def _ascending(interval: tuple[float, float]) -> tuple[float, float]:
    if not -_FAR_OUT < interval[0] < interval[1] < _FAR_OUT:
        raise ValueError(f"a range is [low, high] with low below high, both within ±1e15, not {list(interval)}")
    return interval


Interval = Annotated[tuple[float, float], AfterValidator(_ascending)]


class Scaling(Options):
    """How inputs and targets are brought to the network's scale."""

    inputs: Literal["minmax", "standard", "robust", "none"] = "minmax"
    """"robust" standardises after compressing long tails, bounds outliers, and flags often-empty cells."""
    input_range: Interval = (0.0, 1.0)
    """Where "minmax" puts the inputs, and the two values of a category's input."""
    target: Literal["minmax", "standard", "none"] = "standard"
    """For regression."""
    target_range: Interval = (0.0, 1.0)
    """Where "minmax" puts the target. For classes, the outputs that mean no and yes; the midpoint decides."""


Fill = Literal["median", "mean"] | float


def fold(text: str) -> str:
    """What two spellings of one name or label share: case, spacing, a final full stop and "1.0" for "1" aside."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if whole := re.fullmatch(r"(-?\d+)[.,]0{0,2}", text):
        return whole[1]
    return text.removesuffix(".") or text


def with_positive_class(target: Column, positive: str) -> Column:
    """The target with the named class second, which makes it the one that F1 and AUC are about."""
    if len(target.levels) != 2:
        raise InputError(f"a positive class needs a target with two classes, and this has {len(target.levels)}")
    matches = [level for level in target.levels if fold(level) == fold(positive)]
    if not matches:
        raise InputError(f"the target has no class {positive!r}. {suggest(positive, target.levels)}")
    if (positive if positive in matches else matches[0]) == target.levels[1]:
        return target
    return replace(target, values=1 - target.values, levels=target.levels[::-1])


class NumberCode(Options):
    """One input, `clip(squash(x or fill) * scale + offset)`, and perhaps one more that flags an empty cell."""

    name: str
    kind: Literal["number", "date"]
    fill: float
    scale: float
    offset: float
    squash: tuple[float, float] | None = None
    """Centre and width of asinh((x - centre) / width)."""
    clip: tuple[float, float] = (-_FAR_OUT, _FAR_OUT)
    flags_empty: bool = False
    seen: tuple[float, float] | None = None
    """The range of the training rows, rounded outward."""
    saw_empty: bool = True

    @property
    def width(self) -> int:
        return 1 + self.flags_empty

    def write(self, column: Column, out: Array) -> None:
        empty = np.isnan(column.values)
        values = np.where(empty, self.fill, column.values)
        if self.squash:
            values = np.arcsinh((values - self.squash[0]) / self.squash[1])
        out[:, 0] = (values * self.scale + self.offset).clip(*self.clip)
        if self.flags_empty:
            out[:, 1] = empty


class CategoryCode(Options):
    """One input for each of `levels`, where "" is an empty cell. Any other value switches all of them off."""

    name: str
    kind: Literal["category"] = "category"
    levels: tuple[str, ...]
    known: tuple[str, ...] = ()
    """The common level of a two-level column, which needs no input."""
    off: float = 0.0
    on: float = 1.0

    @property
    def width(self) -> int:
        return len(self.levels)

    def write(self, column: Column, out: Array) -> None:
        known = {level: place for place, level in enumerate(self.levels)}
        # An empty cell's code, -1, indexes the "" at the end.
        places = np.array([known.get(level, -1) for level in (*column.levels, "")])
        out[:] = np.where(places[column.values, None] == np.arange(self.width), self.on, self.off)


class TargetCode(Options):
    """Classes become outputs `off` and `on`; a number y becomes `(y - offset) / scale`."""

    name: str
    classes: tuple[str, ...] = ()
    off: float = 0.0
    on: float = 1.0
    scale: float = 1.0
    offset: float = 0.0

    @property
    def task(self) -> Task:
        return task_of(self.classes)

    @property
    def width(self) -> int:
        return len(self.classes) if self.task == "multiclass" else 1

    def encode(self, target: Array) -> Targets:
        if not self.classes:
            values = ((target - self.offset) / self.scale)[:, None]
            return Targets(values, np.zeros(len(target), np.intp), scale=self.scale, offset=self.offset)
        labels = target.astype(np.intp)
        is_on = labels[:, None] == np.arange(len(self.classes))[-self.width :]
        return Targets(np.where(is_on, self.on, self.off), labels, self.classes, (self.off + self.on) / 2)


class Encoding(Options):
    columns: tuple[Annotated[NumberCode | CategoryCode, Field(discriminator="kind")], ...]
    target: TargetCode

    @classmethod
    def fit(cls, table: Table, scaling: Scaling, fill: Fill = "median") -> Self:
        codes = [
            _fit_category(column, scaling) if column.kind == "category" else _fit_number(column, scaling, fill)
            for column in table.columns
        ]
        return cls(columns=tuple(codes), target=_fit_target(table.target, scaling))

    @property
    def width(self) -> int:
        return sum(code.width for code in self.columns)

    def spans(self) -> list[slice]:
        """Which inputs each column becomes."""
        ends = np.cumsum([code.width for code in self.columns])
        return [slice(end - code.width, end) for code, end in zip(self.columns, ends, strict=True)]

    def inputs(self, columns: Sequence[Column], dtype: DTypeLike = np.float64) -> Array:
        rows = len(columns[0].values)
        if rows * self.width > MAX_ENCODED_CELLS:
            raise InputError(
                f"{rows:,} rows of {self.width:,} inputs are past the limit of {MAX_ENCODED_CELLS:,} values"
            )
        matrix = np.empty((rows, self.width), dtype, order="F")
        for code, column, span in zip(self.columns, columns, self.spans(), strict=True):
            code.write(column, matrix[:, span])
        return matrix

    def samples(self, table: Table) -> Samples:
        return Samples(self.inputs(table.columns), self.target.encode(table.target.values))


def _fit_number(column: Column, scaling: Scaling, fill: Fill) -> NumberCode:
    seen = column.values[~column.missing]
    empty = len(column.values) - len(seen)
    seen = seen if len(seen) else np.zeros(1)
    filler = float(np.median(seen) if fill == "median" else seen.mean() if fill == "mean" else fill)
    code: dict[str, object] = {"name": column.name, "kind": column.kind, "fill": filler}
    code |= {"seen": _rounded_outward(float(seen.min()), float(seen.max())), "saw_empty": empty > 0}
    if scaling.inputs != "robust":
        scale, offset = _line(seen, scaling.inputs, scaling.input_range)
        return NumberCode.model_validate(code | {"scale": scale, "offset": offset})
    if squash := _tail_squash(seen):
        # Unbounded, one wild cell would still flatten all the others.
        seen = np.arcsinh((seen - squash[0]) / squash[1])
        reach = max(_LONGEST_TAIL, float(np.quantile(np.abs(seen), 0.98, method="lower")))
        seen = seen.clip(-reach, reach)
    scale, offset = _line(seen, "standard", scaling.input_range)
    # Rounded outward, so that the bounds give away no training row.
    low, high = np.floor(seen.min() * scale + offset) - 2, np.ceil(seen.max() * scale + offset) + 2
    flags_empty = empty >= max(5, 0.02 * len(column.values))
    robust = {"scale": scale, "offset": offset, "squash": squash, "clip": (low, high), "flags_empty": flags_empty}
    return NumberCode.model_validate(code | robust)


def _rounded_outward(low: float, high: float) -> tuple[float, float]:
    """To the second digit of the range, which tells no row's exact value."""
    if high - low <= _LEAST_RANGE:
        return low, high
    step = 10.0 ** (np.floor(np.log10(high - low)) - 1)
    return float(f"{np.floor(low / step) * step:.15g}"), float(f"{np.ceil(high / step) * step:.15g}")


def _tail_squash(values: Array) -> tuple[float, float] | None:
    """For a column whose extremes lie far beyond its bulk, the centre and width of the bulk."""
    low, centre, high = np.quantile(values, [0.1, 0.5, 0.9])
    bulk = high - low
    reach = max(values.max() - centre, centre - values.min())
    return (float(centre), float(bulk / 2)) if bulk > 0 and reach > 3 * bulk else None


def _line(values: Array, method: str, interval: tuple[float, float]) -> tuple[float, float]:
    """Scale and offset. A constant column is scaled by zero: the network has learnt nothing about its changes."""
    if method == "none":
        return 1.0, 0.0
    low, high = float(values.min()), float(values.max())
    varies = high - low > _LEAST_RANGE
    if method == "minmax":  # Eq 13 of the DGCO paper
        scale = (interval[1] - interval[0]) / (high - low) if varies else 0.0
        return scale, interval[0] - low * scale
    size = max(abs(low), abs(high))
    scale = 1 / (float((values / size).std()) * size) if varies else 0.0
    return scale, -float(values.mean()) * scale


def _fit_category(column: Column, scaling: Scaling) -> CategoryCode:
    names = ("", *column.levels)
    counts = np.bincount(column.values + 1, minlength=len(names))
    by_count = sorted(np.flatnonzero(counts), key=lambda level: (-counts[level], fold(names[level])))
    off, on = scaling.input_range
    if len(by_count) == 2:
        common, rare = (names[level] for level in by_count)
        return CategoryCode(name=column.name, levels=(rare,), known=(common,), off=off, on=on)
    # A level with one row could only be memorised.
    kept = [level for level in by_count[:MAX_INPUTS_PER_CATEGORY] if counts[level] > 1] or by_count[:1]
    return CategoryCode(name=column.name, levels=tuple(names[level] for level in kept), off=off, on=on)


def _fit_target(target: Column, scaling: Scaling) -> TargetCode:
    if target.levels:
        off, on = scaling.target_range
        return TargetCode(name=target.name, classes=target.levels, off=off, on=on)
    scale, offset = _line(target.values, scaling.target, scaling.target_range)
    if not scale:
        return TargetCode(name=target.name, offset=float(target.values[0]))
    return TargetCode(name=target.name, scale=1 / scale, offset=-offset / scale)
