"""Ant colony optimization for continuous domains (doi:10.1016/j.ejor.2006.06.046)."""

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import fittest, roulette


class ACOR(evomlp.Optimizer):
    """Continuous ant colony optimization, ACO_R.

    An archive holds the best points so far. Each ant draws one member by rank as its guide, and
    samples a Gaussian around it. The paper's rotation of the axes is left out.
    """

    citation = """@article{socha2008acor,
  author = {Socha, K. and Dorigo, M.}, title = {Ant colony optimization for continuous domains},
  journal = {European Journal of Operational Research}, volume = {185}, number = {3}, \
pages = {1155--1173},
  year = {2008}
}"""

    archive: int = Field(50, ge=2)
    """The number of points in the archive, the paper's k."""
    ants: int = Field(2, ge=1)
    """The number of new points in an iteration."""
    q: float = Field(1e-4, gt=0)
    """The smaller this is, the more often the best member of the archive is the guide."""
    xi: float = Field(0.85, gt=0)
    """A sample's standard deviation, as a multiple of its guide's mean distance to the others."""

    def run(self, search: evomlp.Search) -> None:
        """Samples around the archive and updates it until the budget is spent."""
        points = search.sample(self.archive)
        members, member_losses = points[:0], np.empty(0)
        rank_weights = np.exp(-(np.arange(self.archive) ** 2) / (2 * self.q**2 * self.archive**2))
        while True:
            members, member_losses = fittest(self.archive, members, member_losses, points, search)
            guides = roulette(search.rng, rank_weights, self.ants)
            # Ants often share a guide, so each guide's deviations are computed once.
            by_guide = {guide: self.xi * mean_distance(members, guide) for guide in set(guides)}
            deviations = np.array([by_guide[guide] for guide in guides])
            noise = search.normal((self.ants, search.dimension))
            points = search.amend(members[guides] + deviations * noise)

    def memory(self, dimension: int) -> int:
        """Returns roughly the bytes that the archive and the ants take."""
        return 64 * (self.archive + self.ants) * dimension


def mean_distance(members: Array, guide: int) -> Array:
    """Returns the mean distance from one member to the others, along each coordinate."""
    return np.abs(members - members[guide]).sum(axis=0) / (len(members) - 1)
