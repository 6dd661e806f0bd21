"""Any optimizer on any function."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from evomlp.components import Optimizer
from evomlp.data import Array
from evomlp.errors import InputError, SearchError
from evomlp.references import resolve, short_name
from evomlp.search import Result, Search

_ADVICE = "It must take a batch of points, one in each row. If it takes one point, pass vectorized=False."


def minimize(
    function: Callable[[Array], ArrayLike],
    lower: ArrayLike,
    upper: ArrayLike,
    optimizer: object = "dgco",
    evaluations: int = 50_000,
    seed: int = 0,
    gradient: Callable[[Array], tuple[float, Array]] | None = None,
    *,
    vectorized: bool = True,
) -> Result:
    """Minimise `function`, which maps points (n, d) to losses (n,), in float64, starting anywhere in the box.

    With `vectorized=False` it maps one point (d,) to its loss.
    `gradient` maps one point to its loss and gradient, for the optimizers that need it.
    """
    chosen = resolve(Optimizer, optimizer)
    chosen.load_libraries()
    if chosen.uses_gradient and gradient is None:
        raise InputError(f"{short_name(chosen)} needs a gradient: pass gradient=, or choose another optimizer")

    def point_by_point(points: Array) -> Array:
        return np.array([function(point) for point in points])

    losses = _CheckedOnce(function) if vectorized else point_by_point
    return Search(losses, lower, upper, evaluations, seed, gradient=gradient).run(chosen)


class _CheckedOnce:
    """Makes sure, at the first batch, that a function is not one of a single point."""

    def __init__(self, function: Callable[[Array], ArrayLike]) -> None:
        self.function, self.is_checked = function, False

    def __call__(self, points: Array) -> ArrayLike:
        if self.is_checked:
            return self.function(points)
        self.is_checked = True
        # Given a square batch, a function of one point would sum the wrong way and still give the right shape.
        parts = [points[:-1], points[-1:]] if len(points) == points.shape[1] > 1 else [points]
        return np.concatenate([self._checked(part) for part in parts])

    def _checked(self, points: Array) -> Array:
        try:
            losses = np.asarray(self.function(points))
        except Exception as error:
            error.add_note(f"The function was given an array of shape {points.shape}. {_ADVICE}")
            raise
        if losses.shape != (len(points),):
            raise SearchError(
                f"the function must give one loss for each of {len(points)} points, not {losses.shape}. {_ADVICE}"
            )
        return losses
