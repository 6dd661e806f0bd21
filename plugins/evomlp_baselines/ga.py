"""A real-coded genetic algorithm."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

import evomlp
from evomlp import Array
from evomlp.operators import blend, merit, mutate_one_coordinate, redraw, roulette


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
        child_count = self.population - self.elites
        pairs = (child_count + 1) // 2
        while True:
            losses = search.evaluate(genomes)
            elites = genomes[np.argsort(losses, kind="stable")[: self.elites]]
            parents = genomes[roulette(search.rng, merit(losses), (2, pairs))]
            cuts = search.rng.integers(1, max(2, search.dimension), pairs)
            # A cut past the last gene swaps nothing.
            cuts[search.rng.random(pairs) >= self.crossover] = search.dimension
            children = swap_tails(parents, cuts)[:child_count]
            self.mutate(search, children)
            genomes = np.concatenate([elites, children])

    def mutate(self, search: evomlp.Search, children: Array) -> None:
        """Redraws some genes of the children, in place."""
        if self.mutation_per == "individual":
            mutants = np.flatnonzero(search.rng.random(len(children)) < self.mutation)
            mutate_one_coordinate(search, children, mutants)
        else:
            cells = np.flatnonzero(search.chance(children.shape, self.mutation))
            mutants, genes = np.divmod(cells, search.dimension)
            redraw(search, children, mutants, genes)


def swap_tails(parents: Array, cuts: Array) -> Array:
    """Does a one-point crossover of each pair of parents.

    Args:
        parents: The pairs, of shape (2, pairs, genes).
        cuts: For each pair, the first gene to swap.

    Returns:
        The children, of shape (2 * pairs, genes).
    """
    in_tail = np.arange(parents.shape[2], dtype=np.int32) >= cuts.astype(np.int32)[:, None]
    return blend(in_tail, parents[::-1], parents).reshape(-1, parents.shape[2])
