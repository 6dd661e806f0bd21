"""The ant lion optimizer (doi:10.1016/j.advengsoft.2015.01.010)."""

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import finite, fittest, roulette

WALKS = 1024
MAX_STEPS = 1024


class ALO(evomlp.Optimizer):
    """Ant lion optimizer.

    The ant lions are the best points so far. Each ant goes to the mean of two random walks, one
    around a lion drawn by roulette and one around the best lion. The walks' range shrinks.

    For every ant, coordinate and iteration, the original draws a whole walk of T steps and reads
    one of them, which costs N D T^2. Here one bank of walks is drawn at the start, and each use
    picks one of them at random, which gives the position the same distribution.

    As in its author's MATLAB, each end of a walk's range takes a random sign. That range is the
    box measured from its middle, which equals the original for a symmetric box.
    """

    citation = """@article{mirjalili2015alo,
  author = {Mirjalili, S.}, title = {The ant lion optimizer},
  journal = {Advances in Engineering Software}, volume = {83}, pages = {80--98}, year = {2015}
}"""

    population: int = Field(50, ge=2)
    """The number of ants, and of ant lions."""

    def run(self, search: evomlp.Search) -> None:
        """Walks the ants around the lions until the budget is spent."""
        ants = search.sample(self.population)
        lions, losses = ants[:0], np.empty(0)
        steps = min(max(2, search.budget // self.population), MAX_STEPS)
        walks = normalised_walks(search.rng, steps).astype(search.dtype)
        while True:
            lions, losses = fittest(self.population, lions, losses, ants, search)
            radius = (search.upper - search.lower) / 2 / shrinkage(search.progress)
            positions = walks[round(search.progress * steps)]
            hunters = lions[roulette(search.rng, trap_weights(losses), self.population)]
            around_hunter = hunters + radius * walk_offsets(search, positions, ants.shape)
            around_elite = lions[0] + radius * walk_offsets(search, positions, ants.shape)
            ants = search.amend((around_hunter + around_elite) / 2)


def normalised_walks(rng: np.random.Generator, steps: int) -> Array:
    """Returns the positions (steps + 1, WALKS) of random walks, each stretched to span [0, 1]."""
    moves = 2 * rng.integers(2, size=(steps, WALKS), dtype=np.int16) - 1
    walks = np.vstack([np.zeros(WALKS, np.int16), moves]).cumsum(axis=0, dtype=np.int16)
    return (walks - walks.min(axis=0)) / np.ptp(walks, axis=0)


def walk_offsets(search: evomlp.Search, positions: Array, shape: tuple[int, ...]) -> Array:
    """Returns offsets in [-1, 1] of shape (ants, dimension), drawn from the walks' positions."""
    low, high = np.where(search.rng.random((2, shape[0], 1)) < 0.5, -1, 1).astype(search.dtype)
    return low + (high - low) * positions[search.rng.integers(WALKS, size=shape, dtype=np.int16)]


def shrinkage(progress: float) -> float:
    """Returns the paper's ratio I, which divides a walk's range, given the budget's spent share."""
    stage = sum(progress > threshold for threshold in (0.1, 0.5, 0.75, 0.9, 0.95))
    if stage == 0:
        return 1.0
    return 1 + 10.0 ** (stage + 1) * progress


def trap_weights(losses: Array) -> Array:
    """Returns the lions' roulette weights: 1 / loss, with the losses shifted to be positive."""
    losses = finite(losses)
    return 1 / np.maximum(losses - 2 * min(losses.min(), 0), 1e-100)
