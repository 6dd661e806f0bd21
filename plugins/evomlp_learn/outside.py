"""Tells why a row is unlike those that a model was trained on, so that its prediction deserves less trust."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from evomlp import Array, Column, Options
from evomlp.encoding import CategoryCode, Encoding, NumberCode

_MARGIN = 0.1
"""As a share of a column's range. Ordinary new rows often pass the old extremes by a little."""
_MOST_COLUMNS, _ROWS_FOR_A_COLUMN, _MOST_ROWS = 100, 5, 50_000
_MOST_REASONS = 3


class Ellipsoid(Options):
    """Where the training rows lie in their numbers together: within a Mahalanobis distance of their mean."""

    columns: tuple[int, ...]
    """Indices into the encoding's columns."""
    mean: tuple[float, ...]
    precision: tuple[tuple[float, ...], ...]
    """The inverse of the covariance, scaled so that a row within the ellipsoid has a squared distance below 1."""

    @classmethod
    def fit(cls, encoding: Encoding, columns: Sequence[Column]) -> Self | None:
        """Returns None where there are too few rows, or too few or too many numbers, to tell."""
        chosen = tuple(index for index, code in enumerate(encoding.columns) if code.kind == "number" and code.scale)
        if not 2 <= len(chosen) <= _MOST_COLUMNS:
            return None
        rows = slice(None, None, 1 + len(columns[0].values) // _MOST_ROWS)
        inputs = _encoded(encoding, [column.take(rows) for column in columns], chosen)
        inputs = inputs[np.isfinite(inputs).all(axis=1)]
        if len(inputs) < max(30, _ROWS_FOR_A_COLUMN * len(chosen)):
            return None
        centred = inputs - inputs.mean(axis=0)
        precision = np.linalg.inv(np.cov(centred.T) + 0.003 * np.eye(len(chosen)))
        squares = ((centred @ precision) * centred).sum(axis=1)
        limit = max(1.5**2 * np.quantile(squares, 0.99), 1.1 * squares.max(), len(chosen))
        return cls(columns=chosen, mean=inputs.mean(axis=0).tolist(), precision=(precision / limit).tolist())

    def fits(self, encoding: Encoding) -> bool:
        numbers = {index for index, code in enumerate(encoding.columns) if code.kind == "number"}
        size = len(self.columns)
        return set(self.columns) <= numbers and np.shape(self.precision) == (size, size) and len(self.mean) == size > 1

    def reasons(self, encoding: Encoding, columns: Sequence[Column]) -> Iterator[tuple[int, str]]:
        """Yields each complete row that lies outside, with the two columns that add most to its distance."""
        centred = _encoded(encoding, columns, self.columns) - self.mean
        terms = (centred @ np.array(self.precision)) * centred
        for row in np.flatnonzero(terms.sum(axis=1) > 1).tolist():
            first, second = (encoding.columns[self.columns[index]].name for index in np.argsort(-terms[row])[:2])
            yield row, f"its numbers do not occur together in training, {first} and {second} least of all"


def why_outside(encoding: Encoding, ellipsoid: Ellipsoid | None, columns: Sequence[Column]) -> list[str]:
    """Returns for each row why it is unlike the training data, or "". The columns are in the model's spellings."""
    reasons = defaultdict[int, list[str]](list)
    for code, column in zip(encoding.columns, columns, strict=True):
        found = _unknown_values(code, column) if isinstance(code, CategoryCode) else _far_values(code, column)
        for row, reason in found:
            reasons[row].append(reason)
    for row, reason in ellipsoid.reasons(encoding, columns) if ellipsoid else ():
        reasons.setdefault(row, [reason])
    texts = [""] * len(columns[0].values)
    for row, own in reasons.items():
        texts[row] = "; ".join(own[:_MOST_REASONS])
        if len(own) > _MOST_REASONS:
            texts[row] += f"; and {len(own) - _MOST_REASONS} more"
    return texts


def _unknown_values(code: CategoryCode, column: Column) -> Iterator[tuple[int, str]]:
    levels, known = (*column.levels, ""), {*code.levels, *code.known}
    is_unknown = np.array([level not in known for level in levels])
    for row in np.flatnonzero(is_unknown[column.values]).tolist():
        level = levels[column.values[row]]
        yield row, f"{code.name} is {repr(level[:40]) if level else 'empty'}, which is new or rare"


def _far_values(code: NumberCode, column: Column) -> Iterator[tuple[int, str]]:
    def spell(value: float) -> str:
        return str(np.datetime64(round(value), "D")) if code.kind == "date" else f"{value:.7g}"

    if not code.saw_empty:
        for row in np.flatnonzero(column.missing).tolist():
            yield row, f"{code.name} is empty, which it never was in training"
    if code.seen is None:  # The model knows only the bounds that it holds its inputs within.
        scaled = _scaled(code, column)
        is_far, bounds = (scaled <= code.clip[0]) | (scaled >= code.clip[1]), "the training range"
    else:
        low, high = code.seen
        margin = _MARGIN * (high - low)
        is_far = (column.values < low - margin) | (column.values > high + margin)
        bounds = f"the training range of {spell(low)} to {spell(high)}"
    for row in np.flatnonzero(is_far).tolist():
        yield row, f"{code.name} is {spell(column.values[row])}, outside {bounds}"


def _encoded(encoding: Encoding, columns: Sequence[Column], chosen: Sequence[int]) -> Array:
    """The chosen columns as the networks get them, but with NaN for an empty cell."""
    matrix = np.empty((len(columns[0].values), len(chosen)))
    for position, index in enumerate(chosen):
        code, column = encoding.columns[index], columns[index]
        matrix[:, position] = np.where(column.missing, np.nan, _scaled(code, column))
    return matrix


def _scaled(code: NumberCode | CategoryCode, column: Column) -> Array:
    """The first of a column's inputs, which for a number is its scaled value."""
    inputs = np.empty((len(column.values), code.width))
    code.write(column, inputs)
    return inputs[:, 0]
