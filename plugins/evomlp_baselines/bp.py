"""Backpropagation: gradient descent on all rows at once."""

import itertools
import math

import numpy as np
from pydantic import Field

import evomlp

MAX_RATE = 1e12  # On a plateau every step helps a little, and the rate would overflow.
MAX_RISE = 0.04
RATE_CUT = 0.7


class Backpropagation(evomlp.Optimizer):
    """Gradient descent with momentum and an adaptive rate.

    The DGCO paper gives no learning rate, and no fixed one learns on all of its data sets. So the
    rate adapts in the usual way. It grows after a step that lowers the loss. A step that raises
    the loss by more than 4% is taken back, and the rate is cut.
    """

    needs_gradient = True
    citation = """@article{rumelhart1986bp,
  author = {Rumelhart, D. E. and Hinton, G. E. and Williams, R. J.},
  title = {Learning representations by back-propagating errors},
  journal = {Nature}, volume = {323}, pages = {533--536}, year = {1986}
}"""

    epochs: int | None = Field(None, ge=1)
    """Stop after this many epochs; the DGCO paper uses 350. By default it spends the budget."""
    rate: float = Field(0.01, gt=0)
    """The learning rate at first."""
    growth: float = Field(1.05, ge=1)
    """The factor on the rate after a step that lowers the loss; 1 keeps it from growing."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """The share of each step that is carried into the next."""

    @property
    def may_stop_early(self) -> bool:
        """Whether a number of epochs was given, which can end the run before the budget does."""
        return self.epochs is not None

    def run(self, search: evomlp.Search) -> None:
        """Descends from one starting point until the epochs or the budget are spent."""
        point = search.sample(1)[0]
        loss, gradient = search.gradient(point)
        rate = self.rate
        velocity = np.zeros(search.dimension)
        later_epochs = itertools.count() if self.epochs is None else range(self.epochs - 1)
        for _ in later_epochs:
            if not math.isfinite(gradient.dot(gradient)):
                gradient = np.nan_to_num(gradient, posinf=0, neginf=0)
            velocity *= self.momentum
            velocity -= rate * gradient
            trial = search.amend(point + velocity)
            trial_loss, trial_gradient = search.gradient(trial)
            if trial_loss > loss + MAX_RISE * abs(loss):
                rate *= RATE_CUT
                velocity = np.zeros(search.dimension)
            else:
                if trial_loss < loss:
                    rate = min(rate * self.growth, MAX_RATE)
                point, loss, gradient = trial, trial_loss, trial_gradient
