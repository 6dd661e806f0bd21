"""L-SHADE (doi:10.1109/CEC.2014.6900380): differential evolution that learns F and CR, on a shrinking population.

The paper starts from 18 D points, which on a network would spend the budget in a few generations. Here that is
capped by `max_population`. It is not called `population`, so a study's population does not replace it.
"""

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import keep_better, merit, others
from evomlp_modern.de import binomial_crossover

FINAL_POPULATION = 4


class LSHADE(evomlp.Optimizer):
    """Success-history adaptive differential evolution with a shrinking population."""

    citation = """@inproceedings{tanabe2014lshade,
  author = {Tanabe, R. and Fukunaga, A. S.},
  title = {Improving the search performance of {SHADE} using linear population size reduction},
  booktitle = {IEEE Congress on Evolutionary Computation}, pages = {1658--1665}, year = {2014}
}"""

    max_population: int = Field(100, ge=FINAL_POPULATION)
    """The first population is 18 times the dimension, or this if smaller."""
    p_best: float = Field(0.11, gt=0, le=1)
    """The top share that guides are drawn from."""
    archive_rate: float = Field(2.6, ge=0)
    memories: int = Field(6, ge=1, le=1000)

    def run(self, search: evomlp.Search) -> None:
        rng, first_size = search.rng, min(18 * search.dimension, self.max_population)
        points = search.sample(first_size)
        losses, archive = search.evaluate(points), points[:0]
        memory_f, memory_cr = np.full((2, self.memories), 0.5)
        updates = 0
        while True:
            size = round(first_size + (FINAL_POPULATION - first_size) * search.progress)
            ranked = np.argsort(losses, kind="stable")[:size]
            points, losses = points[ranked], losses[ranked]
            archive = archive[rng.permutation(len(archive))[: round(self.archive_rate * size)]]

            slots = rng.integers(self.memories, size=size)
            f, cr = draw_f(rng, memory_f[slots]), rng.normal(memory_cr[slots], 0.1).clip(0, 1)
            mutants = self.current_to_pbest(search, points, archive, f.astype(search.dtype)[:, None])
            trials = binomial_crossover(search, points, mutants, cr[:, None])
            inside = search.amend(trials)
            trials = np.where(inside == trials, trials, (inside + points) / 2)  # Halfway to the wall that was crossed.
            trial_losses = search.evaluate(trials)

            if (won := trial_losses < losses).any():
                before, after = np.split(merit(np.concatenate([losses[won], trial_losses[won]])), 2)
                gains = after - before + 1e-12
                slot, updates = updates % self.memories, updates + 1
                memory_f[slot], memory_cr[slot] = lehmer_mean(f[won], gains), lehmer_mean(cr[won], gains)
                archive = np.concatenate([archive, points[won]])
            keep_better(points, losses, trials, trial_losses)

    def memory(self, dimension: int) -> int:
        return 100 * min(18 * dimension, self.max_population) * dimension

    def current_to_pbest(self, search: evomlp.Search, ranked: Array, archive: Array, f: Array) -> Array:
        size = len(ranked)
        guides = ranked[search.rng.integers(max(2, round(self.p_best * size)), size=size)]
        plus, minus = others(search.rng, size, 2)
        archived = search.rng.integers(size - 2 + len(archive), size=size) - (size - 2)
        minus = np.where(archived >= 0, size + archived, minus)
        return ranked + f * (guides - ranked + ranked[plus] - np.concatenate([ranked, archive])[minus])


def draw_f(rng: np.random.Generator, centres: Array) -> Array:
    """Cauchy draws of scale 0.1, conditioned on being positive, and cut at 1."""
    return np.minimum(centres + 0.1 * np.tan(rng.uniform(np.arctan(-centres / 0.1), np.pi / 2)), 1)


def lehmer_mean(values: Array, weights: Array) -> float:
    total = weights @ values
    return float(weights @ values**2 / total) if total > 0 else 0.0
