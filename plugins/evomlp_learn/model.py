"""A trained model: an encoding, predictors whose outputs are averaged, and a decision rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from evomlp import Array, Column, ColumnKind, InputError, Options, Predictor
from evomlp.data import decide
from evomlp_learn.intervals import Margin
from evomlp_learn.outside import Ellipsoid, why_outside
from evomlp_learn.region import Region
from evomlp_learn.stack import Stack
from evomlp_tables import TableSchema
from evomlp_tables.labels import Spellings
from evomlp_tables.layout import name_key
from evomlp_training.encoding import Encoding

MIN_PROBABILITY = 1e-30
"""Probabilities are clipped to this, so that their sum is never zero."""

_ROWS_AT_ONCE = 4096


class Decision(Options):
    """The rule that turns a model's outputs into a prediction."""

    least: float | tuple[float | None, ...] | None = None
    """A number is never predicted below this. Several targets have one each."""
    threshold: float = 0.5
    """Of two classes, the second is predicted if the output is at least this."""
    payoff: tuple[tuple[float, ...], ...] | None = None
    """Of more classes, the largest of `outputs @ payoff` is predicted, or else of the outputs."""

    def __call__(self, outputs: Array) -> Array:
        """Returns the index of the decided class for each row of `outputs` (..., outputs)."""
        if self.payoff is not None:
            outputs = outputs @ np.array(self.payoff)
        return decide(outputs, self.threshold)

    @property
    def floors(self) -> Array:
        """The least value of each target, or of all, with minus infinity for none."""
        least = self.least if isinstance(self.least, tuple) else (self.least,)
        return np.array([-np.inf if value is None else value for value in least])

    def bounded(self, values: Array) -> Array:
        """Returns predicted numbers (..., targets), with those below `least` raised to it."""
        return np.maximum(values, self.floors)


@dataclass(frozen=True, eq=False)
class Member:
    """One network of a model, and its share of the average. Those of `train` are stacks."""

    predictor: Predictor | Stack
    share: float = 1.0


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A model that predicts from a table's columns, as a model file holds it.

    Attributes:
        encoding: How columns become the predictors' inputs, and the target their outputs.
        members: The predictors whose outputs are averaged.
        decision: The rule that turns the average into a prediction.
        about: Free-form JSON on how the model was made.
        reading: How the training table was read, so that new files are read alike.
        ellipsoid: Beyond it a row is unlike the training rows, if that is known.
        margins: Of each target's interval. There are none for classes, or if they are not known.
        region: Where the training rows lie, if that is known.

    Example:
        >>> import numpy as np
        >>> from evomlp import Column
        >>> from evomlp_learn import EvoMLPClassifier
        >>> x = np.linspace(-1, 1, 40)
        >>> labels = np.where(x > 0, "up", "down")
        >>> model = EvoMLPClassifier("lbfgs", evaluations=50).fit(x[:, None], labels).model_
        >>> outputs = model.outputs([Column("x1", np.array([-0.8, 0.8]))])
        >>> [model.classes[index] for index in model.predictions(outputs)]
        ['down', 'up']
    """

    encoding: Encoding
    members: Sequence[Member]
    decision: Decision
    about: dict[str, Any] = field(default_factory=dict)
    reading: TableSchema = field(default_factory=TableSchema)
    ellipsoid: Ellipsoid | None = None
    margins: Sequence[Margin] = ()
    region: Region | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes, or an empty tuple if the target is a number."""
        return self.encoding.target.classes

    @property
    def targets(self) -> list[str]:
        """The names of the columns that it predicts."""
        return [code.name for code in self.encoding.target_codes]

    @property
    def kinds(self) -> dict[str, ColumnKind]:
        """The kind of each column that it predicts from, by the column's name."""
        return {code.name: code.kind for code in self.encoding.columns}

    @property
    def suffixes(self) -> list[str]:
        """What follows "prediction", "low" and "high": nothing, or "_<target>" for several."""
        return [f"_{name}" for name in self.targets] if len(self.targets) > 1 else [""]

    @property
    def prediction_names(self) -> list[str]:
        """What its predictions are called: "prediction", or "prediction_<target>" for several."""
        return [f"prediction{suffix}" for suffix in self.suffixes]

    def predict(self, frame: Any, explain: bool = False) -> Any:
        """Predicts each row of a pandas DataFrame, as `evomlp predict` does those of a file.

        Args:
            frame: A DataFrame with the model's columns in any order, or what makes one, such as a
                dict of lists. An array has them in the order of training.
            explain: Whether to add each input's contribution.

        Returns:
            A DataFrame with the same index. It has `prediction`; `low` and `high`, or a
            `probability_<class>` for each class; and `outside`.

        Raises:
            InputError: If a column is absent, or cannot be read as it was in training.
        """
        from evomlp_learn.frames import predict_frame

        return predict_frame(self, frame, explain)

    @cached_property
    def spellings(self) -> dict[str, Spellings]:
        """The texts that stand for each known value of a category, by the column's name."""
        return {
            code.name: Spellings.of(
                code.all_levels,
                self.reading.missing,
                is_exact=self.reading.of(code.name).is_exact,
            )
            for code in self.encoding.columns
            if code.kind == "category"
        }

    def as_trained(self, columns: Sequence[Column]) -> list[Column]:
        """Returns the model's columns in its order and spellings, with gap codes as empty cells.

        Raises:
            InputError: If a column is absent, or is of another kind than in training.
        """
        if not all(isinstance(column, Column) for column in columns):
            raise InputError(
                'a model takes a list of columns, such as evomlp.Column.of_numbers("age", ages)'
            )
        prepared = []
        for code, column in zip(self.encoding.columns, self._in_order(columns), strict=True):
            if (code.kind == "category") != (column.kind == "category"):
                raise InputError(
                    f"the model takes {code.name!r} as a {code.kind}, "
                    f"and it was given as a {column.kind}"
                )
            if code.kind == "category":
                prepared.append(self.spellings[code.name].to_known_levels(column))
            else:
                prepared.append(self.reading.of(code.name).without_gap_codes(column))
        return prepared

    def _in_order(self, columns: Sequence[Column]) -> Sequence[Column]:
        """Matches columns by name, or by position if no name says that one belongs elsewhere."""
        names = [code.name for code in self.encoding.columns]
        if [column.name for column in columns] == names:
            return columns

        by_name = {name_key(column.name): column for column in columns}
        by_name |= {column.name: column for column in columns}
        matches = [by_name.get(name) or by_name.get(name_key(name)) for name in names]
        absent = [name for name, match in zip(names, matches, strict=True) if match is None]
        if not absent:
            return [match for match in matches if match is not None]
        if len(columns) == len(names) and all(
            match in (None, column) for match, column in zip(matches, columns, strict=True)
        ):
            return columns
        raise InputError(f"the columns lack {', '.join(map(repr, absent))}, which the model needs")

    def outside(self, columns: Sequence[Column]) -> list[str]:
        """Returns for each row why it is unlike the training data, or "" if it is not."""
        return why_outside(self.encoding, self.ellipsoid, self.as_trained(columns))

    def outputs(self, columns: Sequence[Column]) -> Array:
        """Runs the predictors on a table's columns.

        Args:
            columns: The model's columns, which are matched by name. Others are ignored.

        Returns:
            Their average in float64, of shape (rows, outputs), to give to `predictions` or
            `probabilities`. Two classes have one output; more classes, and numbers, have one each.
        """
        columns = self.as_trained(columns)
        chunks = []
        for start in range(0, len(columns[0].values), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            inputs = self.encoding.inputs([column.take(rows) for column in columns])
            chunks.append(self.average(inputs))
        return np.concatenate(chunks)

    def average(self, inputs: Array) -> Array:
        """Returns the predictors' average (rows, outputs) for encoded inputs (rows, inputs)."""
        weighted = [member.share * member.predictor.outputs(inputs) for member in self.members]
        return np.sum(weighted, axis=0)

    def average_and_margins(self, inputs: Array) -> tuple[Array, Array]:
        """Returns `average`, and how far each target's interval reaches on each side of it.

        Those margins (rows, targets) are in the targets' units, and NaN if the model has none.
        """
        if not self.margins:
            return self.average(inputs), np.full((len(inputs), len(self.targets)), np.nan)
        each = np.array([member.predictor.outputs(inputs) for member in self.members])
        weighted = np.array([member.share for member in self.members])[:, None, None] * each
        average = weighted.sum(axis=0)
        # In this form of the variance, members that give 0 for another's target add nothing.
        disagreement = np.sqrt(np.maximum((weighted * each).sum(axis=0) - average**2, 0))
        margins = [
            margin(inputs, average[:, index], disagreement[:, index])
            for index, margin in enumerate(self.margins)
        ]
        return average, np.column_stack(margins) * self.encoding.form.scale

    def predicted_columns(self, inputs: Array) -> dict[str, Array]:
        """Maps encoded inputs (rows, inputs) to predictions and intervals or probabilities."""
        outputs, margins = self.average_and_margins(inputs)
        predicted = self.predictions(outputs)
        if self.classes:
            return self.columns_of_classes(predicted, self.probabilities(outputs))
        return self.columns_of_numbers(predicted.reshape(margins.shape), margins)

    def columns_of_classes(self, decided: Array, probabilities: Array) -> dict[str, Array]:
        """Returns the labels of class indices (rows,), and probabilities, under their names."""
        columns = {"prediction": np.array(self.classes, object)[decided]}
        for name, values in zip(self.classes, probabilities.T, strict=True):
            columns[f"probability_{name}"] = values.round(9)
        return columns

    def columns_of_numbers(self, predicted: Array, margins: Array) -> dict[str, Array]:
        """Returns predictions (rows, targets) and the ends of their intervals, by name."""
        low, high = self.decision.bounded(predicted - margins), predicted + margins
        columns = dict(zip(self.prediction_names, predicted.T, strict=True))
        for index, suffix in enumerate(self.suffixes):
            columns |= {f"low{suffix}": low[:, index], f"high{suffix}": high[:, index]}
        return columns

    def numbers(self, inputs: Array) -> Array:
        """Maps encoded inputs to a column for each class's probability or each target's value."""
        outputs = self.average(inputs)
        if self.classes:
            return self.probabilities(outputs)
        return self.predictions(outputs).reshape(len(inputs), -1)

    def predictions(self, outputs: Array) -> Array:
        """Turns outputs into predictions.

        Args:
            outputs: What the method `outputs` returned, of shape (rows, outputs).

        Returns:
            Indices into `classes`, or values in the target's units, of shape (rows,). With
            several targets it is (rows, targets).
        """
        if self.classes:
            return self.decision(outputs)
        values = self.decision.bounded(self.encoding.form.restore(outputs))
        return values if self.encoding.further_targets else values[:, 0]

    def probabilities(self, outputs: Array) -> Array:
        """Turns outputs into the probabilities of the classes.

        Args:
            outputs: What the method `outputs` returned, of shape (rows, outputs).

        Returns:
            An array of shape (rows, classes), whose rows sum to 1.
        """
        target = self.encoding.target
        scaled = ((outputs - target.off) / (target.on - target.off)).clip(MIN_PROBABILITY, 1)
        if scaled.shape[1] == 1:
            return np.hstack([1 - scaled, scaled])
        return scaled / scaled.sum(axis=1, keepdims=True)
