"""SciPy's L-BFGS-B and Polak-Ribière conjugate gradients.

Every gradient that their line searches take is charged to the budget.
"""

import contextlib
import warnings
from abc import abstractmethod

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array

_UNLIMITED = 2**31 - 1


class _SciPyDescent(evomlp.Optimizer):
    needs_gradient = True
    stops_early = True
    libraries = ("scipy.optimize",)

    restarts: int = Field(0, ge=0)
    """How many times to begin again from a new starting point after converging."""

    @abstractmethod
    def descend(self, search: evomlp.Search, start: Array) -> None:
        """Calls `scipy.optimize.minimize` once, from this starting point."""

    def run(self, search: evomlp.Search) -> None:
        """Descends once, and once more for each restart."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"scipy\.|numpy\.")
            for _ in range(1 + self.restarts):
                with contextlib.suppress(_Diverged):
                    self.descend(search, search.sample(1)[0].astype(np.float64))


class _Diverged(Exception):
    """The line search reached a point that is not finite. The best point so far stands."""


def _loss_and_gradient(point: Array, search: evomlp.Search) -> tuple[float, Array]:
    """Returns the loss and gradient at a point, made finite for SciPy."""
    if not np.isfinite(point).all():
        raise _Diverged
    loss, gradient = search.gradient(search.amend(point))
    return min(loss, 1e300), np.where(np.isfinite(gradient), gradient, 0.0)


class LBFGS(_SciPyDescent):
    """Limited-memory BFGS within the box; stops when it has converged."""

    citation = """@article{byrd1995lbfgsb,
  author = {Byrd, R. H. and Lu, P. and Nocedal, J. and Zhu, C.},
  title = {A limited memory algorithm for bound constrained optimization},
  journal = {SIAM Journal on Scientific Computing}, volume = {16}, number = {5}, \
pages = {1190--1208}, year = {1995}
}"""

    history: int = Field(10, ge=1, le=200)
    """The number of curvature pairs kept."""

    def descend(self, search: evomlp.Search, start: Array) -> None:
        """Runs L-BFGS-B from a starting point, with the box as its bounds."""
        from scipy.optimize import Bounds, minimize

        options = {
            "maxcor": self.history,
            "maxiter": _UNLIMITED,
            "maxfun": _UNLIMITED,
            "ftol": 0,
            "gtol": 1e-12,
        }
        box = Bounds(search.lower.astype(np.float64), search.upper.astype(np.float64))
        minimize(
            _loss_and_gradient,
            start,
            args=(search,),
            method="L-BFGS-B",
            jac=True,
            bounds=box,
            options=options,
        )


class ConjugateGradient(_SciPyDescent):
    """Nonlinear conjugate gradients; stops when it has converged.

    The method takes no bounds. So it moves a free variable u, which maps into the box as
    middle + radius * sin(u / radius).
    """

    citation = """@book{nocedal2006numerical,
  author = {Nocedal, J. and Wright, S. J.}, title = {Numerical Optimization},
  publisher = {Springer}, edition = {2}, year = {2006}
}"""

    def descend(self, search: evomlp.Search, start: Array) -> None:
        """Runs conjugate gradients on u, from the u that maps to the starting point."""
        from scipy.optimize import minimize

        middle = (search.upper + search.lower) / 2
        radius = np.maximum((search.upper - search.lower) / 2, 1e-30)

        def loss_and_gradient(u: Array) -> tuple[float, Array]:
            loss, gradient = _loss_and_gradient(middle + radius * np.sin(u / radius), search)
            return loss, gradient * np.cos(u / radius)

        # On a wall the sine is flat, so a start exactly there could never leave it.
        start_u = radius * np.arcsin(((start - middle) / radius).clip(-0.9999, 0.9999))
        options = {"maxiter": _UNLIMITED, "gtol": 1e-12}
        minimize(loss_and_gradient, start_u, method="CG", jac=True, options=options)
