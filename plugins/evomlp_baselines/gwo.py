"""The grey wolf optimizer (doi:10.1016/j.advengsoft.2013.12.007)."""

import numpy as np
from pydantic import Field

import evomlp
from evomlp.operators import fittest
from evomlp.steps import encircle


class GWO(evomlp.Optimizer):
    """Grey wolf optimizer.

    Each wolf moves to the mean of three random points, one around each leader, whether that is
    better or not. The leaders are the three best points so far, as the article says; its author's
    MATLAB drops a displaced leader instead of demoting it.

    Example:
        >>> def sphere(points):
        ...     return (points**2).sum(axis=1)
        >>> evomlp.minimize(sphere, [-5] * 3, 5, GWO(population=20), 2000).loss < 0.01
        True
    """

    citation = """@article{mirjalili2014gwo,
  author = {Mirjalili, S. and Mirjalili, S. M. and Lewis, A.}, title = {Grey wolf optimizer},
  journal = {Advances in Engineering Software}, volume = {69}, pages = {46--61}, year = {2014},
  doi = {10.1016/j.advengsoft.2013.12.007}
}"""

    population: int = Field(50, ge=3)
    """The number of wolves."""
    a_start: float = Field(2.0, gt=0)
    """The first value of a, which scales the steps and falls linearly to 0."""

    def run(self, search: evomlp.Search) -> None:
        """Moves the wolves around their leaders until the budget is spent."""
        wolves = search.sample(self.population)
        leaders, leader_losses = wolves[:0], np.empty(0)
        while True:
            leaders, leader_losses = fittest(3, leaders, leader_losses, wolves, search)
            a = self.a_start * (1 - search.progress)
            # The new position is the mean over the leaders of leader - A |C leader - wolf|.
            moved = np.zeros(wolves.shape, search.dtype)
            for leader in leaders:
                encircle(search, moved, wolves, leader, a, weight=1 / 3)
            wolves = search.amend(moved, out=moved)
