"""Backpropagation: gradient descent on all rows at once, until the budget is spent.

The DGCO paper gives no rate, and no fixed one learns on all of its data sets. So the rate adapts in the usual way:
it grows after a step that helps, and a step that raises the loss by more than 4% is taken back and the rate cut.
"""

import itertools

import numpy as np
from pydantic import Field

import evomlp

MAX_RATE = 1e12  # On a plateau every step helps a little, and the rate would overflow.


class Backpropagation(evomlp.Optimizer):
    """Gradient descent with momentum and an adaptive rate."""

    needs_gradient = True
    citation = """@article{rumelhart1986bp,
  author = {Rumelhart, D. E. and Hinton, G. E. and Williams, R. J.},
  title = {Learning representations by back-propagating errors},
  journal = {Nature}, volume = {323}, pages = {533--536}, year = {1986}
}"""

    epochs: int | None = Field(None, ge=1)
    """Stop after this many, as the DGCO paper does after 350. By default it spends the budget."""
    rate: float = Field(0.01, gt=0)
    """At first."""
    growth: float = Field(1.05, ge=1)
    """Of the rate, after a step that lowers the loss; 1 keeps it from growing."""
    momentum: float = Field(0.9, ge=0, lt=1)

    @property
    def may_stop_early(self) -> bool:
        return self.epochs is not None

    def run(self, search: evomlp.Search) -> None:
        point = search.sample(1)[0]
        loss, gradient = search.gradient(point)
        rate, velocity = self.rate, np.zeros(search.dimension)
        for _ in itertools.count() if self.epochs is None else range(self.epochs - 1):
            velocity = self.momentum * velocity - rate * np.nan_to_num(gradient, posinf=0, neginf=0)
            trial = search.amend(point + velocity)
            trial_loss, trial_gradient = search.gradient(trial)
            if trial_loss > loss + 0.04 * abs(loss):
                rate, velocity = 0.7 * rate, np.zeros(search.dimension)
            else:
                if trial_loss < loss:
                    rate = min(rate * self.growth, MAX_RATE)
                point, loss, gradient = trial, trial_loss, trial_gradient
