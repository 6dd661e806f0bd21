"""A trained model: an encoding, networks whose outputs are averaged, and a rule that decides the class."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from evomlp import Array, Column, InputError, Options
from evomlp.encoding import Encoding
from evomlp_learn.outside import Ellipsoid, why_outside
from evomlp_mlp import Network
from evomlp_tables import TableSchema
from evomlp_tables.labels import Spellings
from evomlp_tables.layout import name_key

_ROWS_AT_ONCE = 4096


class Decision(Options):
    """Two classes: the second at or above `threshold`. More: the largest of `outputs @ payoff`, or of the outputs.

    A number is never predicted below `least`.
    """

    least: float | None = None
    threshold: float = 0.5
    payoff: tuple[tuple[float, ...], ...] | None = None

    def __call__(self, outputs: Array) -> Array:
        if outputs.shape[-1] == 1:
            return (outputs[..., 0] >= self.threshold).astype(np.intp)
        return (outputs if self.payoff is None else outputs @ np.array(self.payoff)).argmax(axis=-1)

    def bounded(self, values: Array) -> Array:
        return values if self.least is None else np.maximum(values, self.least)


@dataclass(frozen=True, eq=False)
class Member:
    network: Network
    weights: Array
    share: float = 1.0

    def outputs(self, inputs: Array) -> Array:
        return self.network.activate(self.network.output, self.network.forward(self.weights, inputs)[-1]).T


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """`about` is free-form JSON on how it was made, and `reading` is how its training table was read."""

    encoding: Encoding
    members: Sequence[Member]
    decision: Decision
    about: dict[str, Any] = field(default_factory=dict)
    reading: TableSchema = field(default_factory=TableSchema)
    ellipsoid: Ellipsoid | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.encoding.target.classes

    @cached_property
    def spellings(self) -> dict[str, Spellings]:
        """By category column, the texts that stand for each of its known values."""
        return {
            code.name: Spellings.of(
                (*code.levels, *code.known), self.reading.missing, is_exact=self.reading.of(code.name).is_exact
            )
            for code in self.encoding.columns
            if code.kind == "category"
        }

    def as_trained(self, columns: Sequence[Column]) -> list[Column]:
        """Returns the model's columns in its order, in its spellings, and with its gap codes as empty cells."""
        prepared = []
        for code, column in zip(self.encoding.columns, self._in_order(columns), strict=True):
            if (code.kind == "category") != (column.kind == "category"):
                raise InputError(f"the model takes {code.name!r} as a {code.kind}, and it was given as a {column.kind}")
            if code.kind == "category":
                prepared.append(self.spellings[code.name].respell(column))
            else:
                prepared.append(self.reading.of(code.name).without_gap_codes(column))
        return prepared

    def _in_order(self, columns: Sequence[Column]) -> Sequence[Column]:
        """By name; or as they stand, if no name says that a column belongs elsewhere."""
        wanted, given = [code.name for code in self.encoding.columns], [column.name for column in columns]
        if given == wanted:
            return columns
        by_name = {name_key(column.name): column for column in columns} | dict(zip(given, columns, strict=True))
        found = [by_name.get(name) or by_name.get(name_key(name)) for name in wanted]
        if all(found):
            return list(filter(None, found))
        if len(given) == len(wanted) and all(own in (None, column) for own, column in zip(found, columns, strict=True)):
            return columns
        lacking = ", ".join(repr(name) for name, own in zip(wanted, found, strict=True) if own is None)
        raise InputError(f"the columns lack {lacking}, which the model needs")

    def outside(self, columns: Sequence[Column]) -> list[str]:
        """Returns for each row why it is unlike the training data, or "" if it is not."""
        return why_outside(self.encoding, self.ellipsoid, self.as_trained(columns))

    def outputs(self, columns: Sequence[Column]) -> Array:
        """Returns the networks' average (rows, outputs) in float64. The columns are matched by name."""
        chunks, columns = [], self.as_trained(columns)
        for first in range(0, len(columns[0].values), _ROWS_AT_ONCE):
            inputs = self.encoding.inputs([column.take(slice(first, first + _ROWS_AT_ONCE)) for column in columns])
            chunks.append(self.average(inputs))
        return np.concatenate(chunks)

    def average(self, inputs: Array) -> Array:
        return np.sum([member.share * member.outputs(inputs) for member in self.members], axis=0)

    def predictions(self, outputs: Array) -> Array:
        """Indices into `classes`, or values in the target's units."""
        target = self.encoding.target
        if target.classes:
            return self.decision(outputs)
        return self.decision.bounded(outputs[:, 0] * target.scale + target.offset)

    def probabilities(self, outputs: Array) -> Array:
        """(rows, classes)."""
        target = self.encoding.target
        shares = ((outputs - target.off) / (target.on - target.off)).clip(LEAST_SHARE, 1)
        return np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares / shares.sum(axis=1, keepdims=True)


LEAST_SHARE = 1e-30
