"""The evolution strategy of the MVO paper, from Simon's package (doi:10.1109/TEVC.2008.919004)."""

import numpy as np
from pydantic import Field

import evomlp
from evomlp.steps import exchange

ELITES = 2
MAX_SIGMA = 1e30


class ES(evomlp.Optimizer):
    """Evolution strategy of the MVO paper.

    Unlike a textbook (mu + lambda) strategy it mutates the parents too, and its one-fifth rule
    counts every mutation since the start. A child has no loss before it mutates, so the rule
    counts only the parents' mutations. As nearly all points survive, the parents stay poor enough
    for over a fifth of those to succeed, and sigma grows without bound.
    """

    elitist = True
    exempt = {
        "beats_random_search": (
            "with so little selection, sigma grows until it samples the box's corners"
        )
    }
    citation = """@article{simon2008bbo,
  author = {Simon, D.}, title = {Biogeography-based optimization},
  journal = {IEEE Transactions on Evolutionary Computation}, volume = {12}, number = {6}, \
pages = {702--713},
  year = {2008}, doi = {10.1109/TEVC.2008.919004}
}"""

    population: int = Field(50, ge=3)
    """The number of parents, mu."""
    children: int = Field(10, ge=1)
    """The number of children in a generation, lambda."""
    sigma: float = Field(1.0, gt=0)
    """The standard deviation of a mutation at first."""

    def run(self, search: evomlp.Search) -> None:
        """Selects, recombines and mutates until the budget is spent."""
        pool = search.sample(self.population)
        losses = search.evaluate(pool)
        sigma = self.sigma
        mutations = improvements = 0
        while True:
            survivors = losses.argsort(kind="stable")[: self.population]
            parent_losses = losses[survivors]
            mothers, fathers = survivors[
                search.rng.integers(self.population, size=(2, self.children))
            ]

            # The parents come first. A child starts as its mother, and takes half from its father.
            donors = pool.take(fathers, axis=0)
            pool = pool.take(np.concatenate([survivors, mothers]), axis=0)
            exchange(search, pool[self.population :], donors, probability=0.5)

            noise = search.normal(pool[ELITES:].shape)
            noise *= sigma
            pool[ELITES:] += noise
            losses = search.evaluate(search.amend(pool, out=pool))

            mutations += self.population - ELITES
            has_improved = losses[ELITES : self.population] < parent_losses[ELITES:]
            improvements += int(np.count_nonzero(has_improved))
            sigma = min(one_fifth_rule(sigma, improvements / mutations), MAX_SIGMA)


def one_fifth_rule(sigma: float, success_rate: float) -> float:
    """Returns a smaller sigma if under a fifth of the mutations succeeded, else a larger one."""
    return sigma / 1.22 if success_rate < 0.2 else sigma * 1.22
