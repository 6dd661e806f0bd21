"""A real-coded genetic algorithm."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

import evomlp
from evomlp import Array
from evomlp.operators import merit, mutate_one_coordinate, roulette
from evomlp.steps import exchange, swap_tails


class GA(evomlp.Optimizer):
    """Genetic algorithm, real-coded, with elites, a roulette wheel and one-point crossover.

    The wheel's weights are the worst loss minus each loss, and a mutation redraws a gene in the
    box. The DGCO paper's mutation rate is read as in EvoloPy: it picks individuals, each of which
    has one gene redrawn. The MVO paper's rate is per gene (see `mutation_per`).
    """

    elitist = True
    citation = """@book{holland1992ga,
  author = {Holland, J. H.}, title = {Adaptation in Natural and Artificial Systems},
  publisher = {MIT Press}, year = {1992}, doi = {10.7551/mitpress/1090.001.0001}
}"""

    population: int = Field(50, ge=4)
    """The number of individuals."""
    elites: int = Field(2, ge=1)
    """The number of best individuals that pass unchanged to the next generation."""
    crossover: float = Field(0.9, ge=0, le=1)
    """The probability that a pair of parents swaps tails."""
    mutation: float = Field(0.1, ge=0, le=1)
    """The probability of a mutation."""
    mutation_per: Literal["individual", "gene"] = "individual"
    """Whether `mutation` is the probability for each individual or for each gene."""

    @model_validator(mode="after")
    def _leave_room_for_children(self) -> Self:
        if self.elites >= self.population:
            raise ValueError(
                f"with {self.elites} elites the population must be at least {self.elites + 1}"
            )
        return self

    def run(self, search: evomlp.Search) -> None:
        """Breeds one generation after another until the budget is spent."""
        genomes = search.sample(self.population)
        pairs = (self.population - self.elites + 1) // 2
        while True:
            losses = search.evaluate(genomes)
            elites = losses.argsort(kind="stable")[: self.elites]
            parents = roulette(search.rng, merit(losses), 2 * pairs)
            genomes = genomes.take(np.concatenate([elites, parents]), axis=0)
            children = genomes[self.elites :]
            swap_tails(children[:pairs], children[pairs:], self.cuts(search, pairs))
            self.mutate(search, children)
            genomes = genomes[: self.population]  # The last pair may give one child too many.

    def cuts(self, search: evomlp.Search, pairs: int) -> Array:
        """Returns for each pair the first gene to swap. A cut past the last gene swaps nothing."""
        position, coin = search.rng.random((2, pairs))
        cuts = (1 + position * (search.dimension - 1)).astype(np.int64)
        cuts[coin >= self.crossover] = search.dimension
        return cuts

    def mutate(self, search: evomlp.Search, children: Array) -> None:
        """Redraws some genes of the children in the box, in place."""
        if self.mutation_per == "individual":
            (mutants,) = (search.rng.random(len(children)) < self.mutation).nonzero()
            mutate_one_coordinate(search, children, mutants)
        else:
            half_width = (search.upper - search.lower) / 2
            exchange(search, children, search.lower + half_width, self.mutation, reach=half_width)
            search.amend(children, out=children)
