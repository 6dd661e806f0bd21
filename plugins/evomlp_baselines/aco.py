"""The ant colony of the MVO paper, from Simon's package (doi:10.1109/TEVC.2008.919004)."""

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import finite, roulette

ELITES = 2


class ACO(evomlp.Optimizer):
    """Ant colony of the MVO paper; historical, and cannot learn.

    Each coordinate takes one of a few levels across the box, and one pheromone vector serves every
    coordinate. The colony therefore cannot learn which value belongs to which weight. It is here
    as the paper's baseline; `aco-r` is the real continuous method.

    The paper also gives a beta. Simon's code never uses it, so it is not an option.
    """

    elitist = True
    exempt = {
        "beats_random_search": (
            "one pheromone vector serves all coordinates, so it cannot tell them apart"
        ),
        "heeds_its_options": "alpha has no effect at the paper's q0 = 1",
    }
    citation = """@article{simon2008bbo,
  author = {Simon, D.}, title = {Biogeography-based optimization},
  journal = {IEEE Transactions on Evolutionary Computation}, volume = {12}, number = {6}, \
pages = {702--713},
  year = {2008}
}"""

    population: int = Field(50, ge=3)
    """The number of ants."""
    levels: int = Field(21, ge=2, le=10_000)
    """The number of values that a coordinate can take; 21 gives the integers of [-10, 10]."""
    tau0: float = Field(1e-6, gt=0)
    """The pheromone of every level at first."""
    deposit: float = Field(20.0, gt=0)
    """The paper's Q: an ant adds Q / loss of pheromone to the level of each of its coordinates."""
    q0: float = Field(1.0, ge=0, le=1)
    """The probability of taking the strongest level rather than drawing one."""
    global_decay: float = Field(0.9, ge=0, le=1)
    """The share of all pheromone that evaporates in an iteration."""
    local_decay: float = Field(0.5, ge=0, le=1)
    """The share of a level's pheromone above tau0 that one pick of it removes."""
    alpha: float = Field(1.0, ge=0)
    """A level is drawn with weight pheromone ** alpha."""

    def run(self, search: evomlp.Search) -> None:
        """Lays pheromone and rebuilds all ants but the elites until the budget is spent."""
        spacing = (search.upper - search.lower) / (self.levels - 1)
        steps = (search.sample(self.population) - search.lower) / np.where(spacing > 0, spacing, 1)
        ants = np.rint(steps).astype(np.int16)  # An ant is a level for each coordinate.
        pheromone = np.full(self.levels, self.tau0)
        while True:
            points = ants.astype(search.dtype)
            points *= spacing
            points += search.lower
            losses = search.evaluate(search.amend(points, out=points))
            pheromone *= 1 - self.global_decay
            pheromone += deposits(ants, losses, self.deposit, self.levels)
            ants[:ELITES] = ants[np.argsort(losses, kind="stable")[:ELITES]]
            picks = self.pick(search.rng, pheromone, ants[ELITES:].size)
            ants[ELITES:] = picks.reshape(-1, search.dimension)

    def pick(self, rng: np.random.Generator, pheromone: Array, count: int) -> Array:
        """Returns `count` levels picked in turn; each pick decays its pheromone, in place."""
        if self.q0 == 1 and 0 < self.local_decay < 1:
            return self._pick_strongest(pheromone, count)
        decay = self.local_decay
        picks = np.empty(count, np.int16)
        for index, is_greedy in enumerate(rng.random(count) < self.q0):
            if is_greedy:
                level = pheromone.argmax()
            else:
                level = roulette(rng, (pheromone / pheromone.max()) ** self.alpha, 1)[0]
            picks[index] = level
            pheromone[level] = (1 - decay) * pheromone[level] + decay * self.tau0
        return picks

    def _pick_strongest(self, pheromone: Array, count: int) -> Array:
        """Does what `pick` does when every pick is greedy, without a loop.

        A level's excess over tau0 falls geometrically as it is picked, whatever happens to the
        others. So the picks are all of those terms, of all levels, sorted from the largest down.
        """
        excess = pheromone - self.tau0
        ratio = 1 - self.local_decay
        negligible = np.spacing(self.tau0)
        picks_to_exhaust = np.log(negligible / max(excess.max(), negligible)) / np.log(ratio)
        terms_per_level = min(count, 1 + int(picks_to_exhaust))
        terms = (excess[:, None] * ratio ** np.arange(terms_per_level)).ravel()

        (telling,) = (terms > negligible).nonzero()
        sorted_picks = telling[(-terms[telling]).argsort(kind="stable")[:count]] // terms_per_level
        times_picked = np.bincount(sorted_picks, minlength=self.levels)
        pheromone[:] = self.tau0 + excess * ratio**times_picked

        # Once no excess is left the levels tie, and the first of them wins every further pick.
        first_strongest = np.argmax(pheromone >= pheromone.max() - 2 * negligible)
        picks = np.full(count, first_strongest, np.int16)
        picks[: len(sorted_picks)] = sorted_picks
        return picks


def deposits(ants: Array, losses: Array, q: float, levels: int) -> Array:
    """Returns the new pheromone of each level: Q / loss for every coordinate of an ant at it."""
    losses = finite(losses)
    positive_losses = np.maximum(losses - min(losses.min(), 0), 1e-30)
    amounts, dimension = q / positive_losses, ants.shape[1]
    # Most ants have one level throughout, and counting their coordinates would take most of a run.
    is_mixed = (ants != ants[:, :1]).any(axis=1)
    of_the_mixed = np.bincount(ants[is_mixed].ravel(), amounts[is_mixed].repeat(dimension), levels)
    return of_the_mixed + np.bincount(ants[:, 0], ~is_mixed * amounts * dimension, levels)
