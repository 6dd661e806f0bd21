"""Differential evolution (doi:10.1023/A:1008202821328)."""

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import blend, keep_better, others


class DE(evomlp.Optimizer):
    """Differential evolution, rand/1/bin.

    A mutant is a random point plus the weighted difference of two others. Each point is crossed
    with one mutant, and the result replaces it if it is no worse.
    """

    citation = """@article{storn1997de,
  author = {Storn, R. and Price, K.},
  title = {Differential evolution: A simple and efficient heuristic for global optimization over \
continuous spaces},
  journal = {Journal of Global Optimization}, volume = {11}, pages = {341--359}, year = {1997}
}"""

    population: int = Field(50, ge=4)
    """The number of points."""
    f: float = Field(0.5, gt=0, le=2)
    """The weight of the difference in a mutant."""
    cr: float = Field(0.9, ge=0, le=1)
    """The probability that a coordinate comes from the mutant."""

    def run(self, search: evomlp.Search) -> None:
        """Mutates, crosses and selects until the budget is spent."""
        points = search.sample(self.population)
        losses = search.evaluate(points)
        while True:
            base, plus, minus = points[others(search.rng, self.population, 3)]
            mutants = base + self.f * (plus - minus)
            trials = search.amend(binomial_crossover(search, points, mutants, self.cr))
            keep_better(points, losses, trials, search)


def binomial_crossover(
    search: evomlp.Search, points: Array, mutants: Array, rate: float | Array
) -> Array:
    """Returns trials that take each coordinate from the mutant at this rate, and at least one."""
    from_mutant = search.chance(points.shape, rate)
    forced = search.rng.integers(search.dimension, size=len(points))
    from_mutant[np.arange(len(points)), forced] = True
    return blend(from_mutant, mutants, points)
