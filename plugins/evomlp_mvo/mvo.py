"""The multi-verse optimizer (doi:10.1007/s00521-015-1870-7)."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import finite, roulette
from evomlp.steps import exchange


class MVO(evomlp.Optimizer):
    """Multi-verse optimizer.

    Each point is a universe. The higher its loss, the more of its coordinates it takes from a
    white hole. Wormholes then send some coordinates near those of the best point so far.

    This follows its author's MATLAB, as used in Section 3 of the 2019 MVO-FNN paper. It equals the
    original for a symmetric box and non-negative losses, except that each universe keeps its own
    inflation rate (the original sorts the rates and not the universes). Beyond that:

    - A wormhole's offset is a point of the box measured from its middle, so a box far from 0 works.
    - Negative losses are shifted up to 0, where the original would switch the exchange off.
    - The original's roulette wheel, spun on negated losses, always stops at the best universe.
      That is the default `donor`; the 2019 paper has it picked at random, which "rank" offers.

    Example:
        >>> def sphere(points):
        ...     return (points**2).sum(axis=1)
        >>> evomlp.minimize(sphere, [-5] * 3, 5, MVO(population=20), 2000).loss < 0.01
        True
    """

    elitist = True
    citation = """@article{mirjalili2016mvo,
  author = {Mirjalili, S. and Mirjalili, S. M. and Hatamlou, A.},
  title = {Multi-verse optimizer: A nature-inspired algorithm for global optimization},
  journal = {Neural Computing and Applications}, volume = {27}, number = {2}, pages = {495--513}, \
year = {2016}
}"""

    population: int = Field(50, ge=2)
    """The number of universes."""
    wep_min: float = Field(0.2, ge=0, le=1)
    """The wormhole existence probability at first."""
    wep_max: float = Field(1.0, ge=0, le=1)
    """The wormhole existence probability at the end."""
    p: float = Field(6.0, gt=0)
    """The larger this is, the sooner a wormhole's travelling distance shrinks."""
    donor: Literal["best", "rank"] = "best"
    """The white hole: the best universe, or one drawn for each coordinate with weight by rank."""

    def run(self, search: evomlp.Search) -> None:
        """Moves coordinates through white holes and wormholes until the budget is spent."""
        universes = search.sample(self.population)
        half_width = (search.upper - search.lower) / 2
        while True:
            losses = search.evaluate(universes)
            wep = wormhole_existence_probability(search.progress, self.wep_min, self.wep_max)
            tdr = travelling_distance_rate(search.progress, self.p)

            best = losses.argmin()
            best_universe = universes[best].copy()
            donors = best_universe if self.donor == "best" else by_rank(search, universes, losses)
            rates = inflation_rates(losses).astype(search.dtype)[:, None]
            exchange(search, universes, donors, probability=rates)

            # The offset is symmetric about 0, so the original's coin for its sign is not needed.
            exchange(search, universes, search.best, probability=wep, reach=tdr * half_width)

            universes[best] = best_universe
            search.amend(universes, out=universes)


def by_rank(search: evomlp.Search, universes: Array, losses: Array) -> Array:
    """Returns for every coordinate that of a universe drawn by rank; the best is likeliest."""
    ranks = roulette(search.rng, np.arange(len(universes), 0, -1), universes.shape)
    return np.take_along_axis(universes, np.argsort(losses)[ranks], axis=0)


def inflation_rates(losses: Array) -> Array:
    """Returns the losses, shifted up to 0 if any is negative, over their Euclidean norm."""
    losses = finite(losses)
    losses -= min(losses[losses.argmin()], 0)
    worst = losses[losses.argmax()]
    if worst == 0:
        return losses
    losses /= worst  # The squares of tiny losses would otherwise vanish.
    return losses / math.sqrt(losses.dot(losses))


def wormhole_existence_probability(progress: float, start: float, end: float) -> float:
    """Returns WEP, which goes linearly from `start` to `end` as the budget is spent."""
    return start + progress * (end - start)


def travelling_distance_rate(progress: float, p: float) -> float:
    """Returns TDR, which falls from 1 to 0 as the budget is spent."""
    return 1 - progress ** (1 / p)
