"""Finds linear equations that all rows obey, as the parts of a mixture add up to 100."""

from collections.abc import Sequence

import numpy as np

from evomlp import Array, Options

_MOST_UNEXPLAINED = 5e-3
"""A column may follow from others if they leave under this share of its variance."""
_LEAST_SPARE_ROWS = 3
_MOST_DIGITS = 2
"""An equation that people made has round factors."""
_PRECISION = 1e-6
_MOST_RELATIONS = 8


class Relation(Options):
    """In every training row, the sum of some columns times their factors is about the total."""

    factors: dict[str, float]
    """By the column's name."""
    total: float
    tolerance: float
    """No row was further from the total."""

    def __str__(self) -> str:
        text = ""
        for name, factor in self.factors.items():
            term = name if abs(factor) == 1 else f"{abs(factor):g} * {name}"
            text += f" {'-' if factor < 0 else '+'} {term}"
        return f"{text.strip().removeprefix('+ ')} = {self.total:g}"


def find_relations(names: Sequence[str], values: Array) -> list[Relation]:
    """Returns the relations among the columns of distinct, complete rows (rows, columns)."""
    if len(values) < len(names) + _LEAST_SPARE_ROWS:
        return []
    relations = []
    independent: list[int] = []
    for index in np.flatnonzero(np.ptp(values, axis=0) > 0).tolist():
        if _follows(values[:, index], values[:, independent]):
            used = _fewest(values[:, index], values, independent)
            relation = _relation([names[i] for i in (*used, index)], values[:, [*used, index]])
            if relation:
                relations.append(relation)
        else:
            independent.append(index)
    # So many can only be a smooth curve that was measured at many points.
    return relations if len(relations) <= _MOST_RELATIONS else []


def _regress(column: Array, others: Array) -> tuple[Array, Array]:
    """Returns the slopes of least squares with an intercept, and the residuals."""
    deviations = others.std(axis=0)
    standard = (others - others.mean(axis=0)) / deviations
    centred = column - column.mean()
    slopes = np.linalg.lstsq(standard.T @ standard, standard.T @ centred)[0]
    return slopes / deviations, centred - standard @ slopes


def _follows(column: Array, others: Array) -> bool:
    if not others.shape[1]:
        return False
    _, residuals = _regress(column, others)
    variance = residuals @ residuals / (len(column) - others.shape[1] - 1)
    return bool(variance < _MOST_UNEXPLAINED * column.var())


def _fewest(column: Array, values: Array, indices: list[int]) -> list[int]:
    """Returns the columns at `indices` without those that add less than the residuals do."""
    slopes, residuals = _regress(column, values[:, indices])
    effects = np.abs(slopes) * values[:, indices].std(axis=0)
    least = max(residuals.std(), 1e-9 * column.std())
    kept = [index for index, effect in zip(indices, effects, strict=True) if effect > least]
    return kept if _follows(column, values[:, kept]) else indices


def _relation(names: list[str], values: Array) -> Relation | None:
    """Takes the roundest numbers that fit nearly as well as any, so that 100 is not 99.998.

    It is None unless the rounding of the cells explains all that is left. Two columns that are
    merely alike may differ in just what matters.
    """
    slopes, residuals = _regress(values[:, -1], values[:, :-1])
    allowed = 1.5 * np.sqrt(np.mean(residuals**2)) + 1e-9 * values[:, -1].std()
    for digits in range(1, _MOST_DIGITS + 1):
        factors = np.array([float(f"{-slope:.{digits}g}") for slope in slopes] + [1.0])
        sums = values @ factors
        if sums.std() <= allowed:
            break
    else:
        return None
    totals = [0.0, *(float(f"{sums.mean():.{digits}g}") for digits in range(1, 16))]
    total = next((each for each in totals if abs(each - sums.mean()) <= allowed), totals[-1])
    if np.abs(sums - total).max() > np.abs(factors) @ [_rounding(own) for own in values.T]:
        return None
    return Relation(
        factors=dict(zip(names, factors.tolist(), strict=True)),
        total=total,
        tolerance=float(f"{1.1 * np.abs(sums - total).max():.2g}"),
    )


def _rounding(values: Array) -> float:
    """Returns how far a cell may be from the true value, by the decimals that the column has."""
    least = _PRECISION * np.abs(values).max()
    for decimals in range(12):
        if np.abs(values.round(decimals) - values).max() <= 1e-6 * least:
            return 0.5 * 10.0**-decimals + least
    return least
