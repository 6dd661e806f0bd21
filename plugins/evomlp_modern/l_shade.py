"""L-SHADE (doi:10.1109/CEC.2014.6900380)."""

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import keep_better, merit, others
from evomlp_modern.de import binomial_crossover

FINAL_POPULATION = 4


class LSHADE(evomlp.Optimizer):
    """Success-history adaptive differential evolution with a shrinking population.

    Each trial draws its F and CR around remembered means of the values that succeeded before.

    The paper starts from 18 D points, which on a network would spend the budget in a few
    generations. Here that is capped by `max_population`, which is not called `population` so that
    a study's population does not replace it. CR has no terminal value.
    """

    citation = """@inproceedings{tanabe2014lshade,
  author = {Tanabe, R. and Fukunaga, A. S.},
  title = {Improving the search performance of {SHADE} using linear population size reduction},
  booktitle = {IEEE Congress on Evolutionary Computation}, pages = {1658--1665}, year = {2014}
}"""

    max_population: int = Field(100, ge=FINAL_POPULATION)
    """The first population is 18 times the dimension, or this if that is smaller."""
    p_best: float = Field(0.11, gt=0, le=1)
    """The top share of the population from which a mutant's guide is drawn."""
    archive_rate: float = Field(2.6, ge=0)
    """The size of the archive of replaced points, as a multiple of the population."""
    memories: int = Field(6, ge=1, le=1000)
    """The number of past generations whose successful F and CR are remembered."""

    def run(self, search: evomlp.Search) -> None:
        """Evolves the population while shrinking it, until the budget is spent."""
        rng = search.rng
        first_size = self._first_population(search.dimension)
        points = search.sample(first_size)
        losses = search.evaluate(points)
        archive = points[:0]
        memory_f = np.full(self.memories, 0.5)
        memory_cr = np.full(self.memories, 0.5)
        next_slot = 0
        while True:
            size = round(first_size + (FINAL_POPULATION - first_size) * search.progress)
            survivors = np.argsort(losses, kind="stable")[:size]
            points, losses = points[survivors], losses[survivors]
            archive = archive[rng.permutation(len(archive))[: round(self.archive_rate * size)]]

            slots = rng.integers(self.memories, size=size)
            f = draw_f(rng, memory_f[slots])
            cr = rng.normal(memory_cr[slots], 0.1).clip(0, 1)
            mutants = self.current_to_pbest(search, points, archive, f)
            trials = binomial_crossover(search, points, mutants, cr[:, None])
            trials = halfway_to_walls(search, points, trials)
            trial_losses = search.evaluate(trials, cutoffs=losses)

            improved = trial_losses < losses
            if improved.any():
                weights = improvement_weights(losses[improved], trial_losses[improved])
                memory_f[next_slot] = lehmer_mean(f[improved], weights)
                memory_cr[next_slot] = lehmer_mean(cr[improved], weights)
                next_slot = (next_slot + 1) % self.memories
                archive = np.concatenate([archive, points[improved]])
            keep_better(points, losses, trials, trial_losses)

    def memory(self, dimension: int) -> int:
        """Returns roughly the bytes that the first population and its archive take."""
        return 100 * self._first_population(dimension) * dimension

    def current_to_pbest(
        self, search: evomlp.Search, points: Array, archive: Array, f: Array
    ) -> Array:
        """Mutates each point towards one of the best, and along the difference of two others.

        Args:
            search: The run, which supplies the random draws.
            points: The population, of shape (size, dimension), sorted from the best down.
            archive: Replaced points, any of which may be the subtracted one of a difference.
            f: The scale factor of each point.

        Returns:
            One mutant for each point.
        """
        size = len(points)
        guides = points[search.rng.integers(max(2, round(self.p_best * size)), size=size)]
        plus, minus = others(search.rng, size, 2)
        # An archived point is as likely to be subtracted as each of the size - 2 eligible others.
        archive_index = search.rng.integers(size - 2 + len(archive), size=size) - (size - 2)
        minus = np.where(archive_index >= 0, size + archive_index, minus)
        directions = guides - points + points[plus] - np.concatenate([points, archive])[minus]
        return points + f.astype(search.dtype)[:, None] * directions

    def _first_population(self, dimension: int) -> int:
        return min(18 * dimension, self.max_population)


def draw_f(rng: np.random.Generator, centres: Array) -> Array:
    """Returns Cauchy draws of scale 0.1, conditioned on being positive, and capped at 1."""
    angles = rng.uniform(np.arctan(-centres / 0.1), np.pi / 2)
    return np.minimum(centres + 0.1 * np.tan(angles), 1)


def halfway_to_walls(search: evomlp.Search, points: Array, trials: Array) -> Array:
    """Returns the trials, with any coordinate outside the box halfway from point to wall."""
    clipped = search.amend(trials)
    return np.where(clipped == trials, trials, (clipped + points) / 2)


def improvement_weights(old_losses: Array, new_losses: Array) -> Array:
    """Returns positive weights in proportion to how far each loss fell, even from infinity."""
    before, after = np.split(merit(np.concatenate([old_losses, new_losses])), 2)
    return after - before + 1e-12


def lehmer_mean(values: Array, weights: Array) -> float:
    """Returns the weighted sum of squares over the weighted sum, or 0 if all values are 0."""
    total = weights @ values
    return float(weights @ values**2 / total) if total > 0 else 0.0
