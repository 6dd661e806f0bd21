"""Moves rows onto equations among their inputs, and rounds them without leaving those.

A search would never hit a sum of exactly 100 by chance. So each row that it tries is first moved
to the nearest one that does, by Newton's method.
"""

from collections.abc import Sequence

import numpy as np

from evomlp import Array
from evomlp_learn.optimizing.formulas import Comparison
from evomlp_learn.optimizing.variables import Number

_ROUNDED_IN_TURN = 6
"""Only about so many last numbers are made up for one by one. All others are rounded at once."""
_MOST_STEPS = 10
_NUDGE = 1e-6
_NO_MOVE = 1e-10


class Equations:
    """Equations, and the numbers that may be changed to meet them.

    Args:
        names: Those of the rows' columns.
        numbers: The inputs that are numbers.
        tolerances: For each equation, by how much it may be off.
    """

    def __init__(
        self, names: Sequence[str], numbers: Sequence[Number], tolerances: dict[Comparison, float]
    ) -> None:
        self._names = names
        self._tolerances = tolerances
        used = {key for equation in tolerances for key in equation.keys}
        involved = [number for number in numbers if number.is_free and number.code.name in used]
        # The coarse ones are rounded first, while the fine ones can still make up for that.
        self._involved = sorted(involved, key=lambda own: (not own.is_stepped, -own.step))
        self._others = [number for number in numbers if number not in involved]
        self._columns = [number.index for number in self._involved]
        self._low = np.array([number.low for number in self._involved])
        self._high = np.array([number.high for number in self._involved])

    def rounded(self, rows: Array) -> Array:
        """Returns rounded rows (n, columns), which meet the equations if that could be done."""
        rows = rows.copy()
        for number in self._others:
            rows[:, number.index] = number.rounded(rows[:, number.index])
        if not self._involved:
            return rows
        may_move = np.ones(len(self._involved), bool)
        rows = self._solved(rows, may_move)
        for position, number in enumerate(self._involved):
            may_move[position] = False
            if may_move.sum() >= _ROUNDED_IN_TURN + len(self._tolerances):
                rows[:, number.index] = number.rounded(rows[:, number.index])
                continue
            trial = rows.copy()
            trial[:, number.index] = number.rounded(rows[:, number.index])
            trial = self._solved(trial, may_move)
            is_kept = number.is_stepped | (np.abs(self._residuals(trial)) <= 1).all(axis=1)
            rows[is_kept] = trial[is_kept]
        return rows

    def _residuals(self, rows: Array) -> Array:
        """Returns by how many of its tolerances each equation is off, as (..., equations)."""
        values = dict(zip(self._names, np.moveaxis(rows, -1, 0), strict=True))
        residuals = [own.difference(values) / limit for own, limit in self._tolerances.items()]
        return np.nan_to_num(np.stack(residuals, axis=-1), posinf=0, neginf=0)

    def _solved(self, rows: Array, may_move: Array) -> Array:
        """A number that reaches an end of its range stays there, and the others move further."""
        lengths = self._high - self._low
        nudges = np.zeros((1 + len(lengths), rows.shape[1]))
        nudges[1 + np.arange(len(lengths)), self._columns] = _NUDGE * lengths
        is_loose = np.tile(may_move, (len(rows), 1))
        for _ in range(_MOST_STEPS if may_move.any() else 0):
            residuals = self._residuals(rows[:, None] + nudges)
            slopes = (residuals[:, 1:] - residuals[:, :1]) / _NUDGE * is_loose[:, :, None]
            moves = -(residuals[:, :1] @ np.linalg.pinv(slopes, rtol=1e-9))[:, 0] * is_loose
            moved = rows[:, self._columns] + moves * lengths
            rows[:, self._columns] = moved.clip(self._low, self._high)
            is_loose &= moved == rows[:, self._columns]
            if np.abs(moves).max() < _NO_MOVE:
                break
        return rows
