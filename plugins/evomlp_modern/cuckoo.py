"""Cuckoo search (doi:10.1109/NABIC.2009.5393690)."""

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import keep_better


class Cuckoo(evomlp.Optimizer):
    """Cuckoo search with Lévy flights.

    This follows Yang's MATLAB, in which an iteration has two greedy phases. Every nest first takes
    a Lévy flight, and then moves some of its coordinates along the difference of two random nests.
    """

    citation = """@inproceedings{yang2009cuckoo,
  author = {Yang, X. S. and Deb, S.}, title = {Cuckoo search via {L}{\\'e}vy flights},
  booktitle = {World Congress on Nature and Biologically Inspired Computing}, pages = {210--214}, \
year = {2009}
}"""

    population: int = Field(50, ge=2)
    """The number of nests."""
    step: float = Field(0.01, gt=0)
    """The scale of a flight, relative to the nest's distance from the best point."""
    change: float = Field(0.75, ge=0, le=1)
    """The probability that a coordinate moves in the second phase."""

    def run(self, search: evomlp.Search) -> None:
        """Alternates the two phases until the budget is spent."""
        nests = search.sample(self.population)
        losses = search.evaluate(nests)
        while True:
            u, v, noise = search.normal((3, *nests.shape))
            flown = search.amend(nests + self.step * levy(u, v) * (nests - search.best) * noise)
            keep_better(nests, losses, flown, search)

            differences = search.rng.permutation(nests) - search.rng.permutation(nests)
            scale = search.rng.random()
            changed = search.chance(nests.shape, self.change)
            rebuilt = search.amend(nests + scale * differences * changed)
            keep_better(nests, losses, rebuilt, search)


def levy(u: Array, v: Array) -> Array:
    """Returns Lévy steps of index 1.5 by Mantegna's method, from two standard normal draws."""
    return 0.6966 * u / np.cbrt(v * v + 1e-30)
