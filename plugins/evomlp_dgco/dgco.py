"""The dynamic group-based cooperative optimizer (doi:10.1109/ACCESS.2020.3015892).

Equation numbers are those of the 2024 DGCO-MLP paper.
"""

from collections import deque
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import keep_better, mutate_one_coordinate
from evomlp.steps import jitter, pull

STALL_ITERATIONS = 3


class DGCO(evomlp.Optimizer):
    """Dynamic group-based cooperative optimizer, as printed.

    The best agent leads and stays where it is. Each of the others either explores, by a mutation
    or a step around itself, or exploits, by a step towards or around the leader.

    This follows Section 4 and Algorithm 1 of the 2024 DGCO-MLP paper. No code by its authors is
    public. Where the paper is silent or says two things, this class reads it so:

    - r1 to r5 are drawn for each coordinate.
    - Eq 8 is centred on the agent, as printed, though the prose says the leader (see `centre`).
    - k is quadratic, as in Eq 9, though the pseudo-code is linear (see `k_schedule`).
    - A mutation redraws one coordinate in the box.
    - The explorers fall from 70% to 30%. After three equal best losses they return to 70%, until
      the best improves.

    Example:
        >>> def sphere(points):
        ...     return (points**2).sum(axis=1)
        >>> evomlp.minimize(sphere, [-5] * 3, 5, DGCO(population=20), 2000).loss < 0.01
        True
    """

    elitist = True
    citation = """@article{fouad2020dgco,
  author = {Fouad, M. M. and El-Desouky, A. I. and Al-Hajj, R. and El-Kenawy, E. S. M.},
  title = {Dynamic group-based cooperative optimization algorithm},
  journal = {IEEE Access}, volume = {8}, pages = {148378--148403}, year = {2020}, \
doi = {10.1109/ACCESS.2020.3015892}
}"""

    population: int = Field(50, ge=2)
    """The number of agents."""
    explorers_start: float = Field(0.7, ge=0, le=1)
    """The share of agents that explore at first, and during a stall."""
    explorers_end: float = Field(0.3, ge=0, le=1)
    """The share of agents that explore at the end."""
    stall_tolerance: float = Field(0.0, ge=0)
    """A relative gain over three iterations that is smaller than this still counts as a stall."""
    r_range: Literal["signed", "unit"] = "signed"
    """The range of r4 and r5. "signed" is [-1, 1], as printed, which makes the mean step -k times
    the leader; "unit" is [0, 1]."""
    centre: Literal["agent", "leader"] = "agent"
    """The point from which the step of Eq 8 starts."""
    k_schedule: Literal["quadratic", "linear"] = "quadratic"
    """How the k of Eq 7 falls from 2 to 0."""
    greedy: bool = False
    """Whether an agent keeps a move only if it is no worse."""

    def run(self, search: evomlp.Search) -> None:
        """Regroups and moves the agents until the budget is spent."""
        agents = search.sample(self.population)
        losses = search.evaluate(agents)
        leader = losses.argmin()
        recent_bests = deque([losses[leader]], maxlen=STALL_ITERATIONS)
        while True:
            # Shuffling the agents makes any slice of them a random group. The leader goes last.
            order = np.arange(self.population)
            order[leader], order[-1] = order[-1], leader
            search.rng.shuffle(order[:-1])
            moved = agents.take(order, axis=0)
            self.move(search, moved, self.explorer_share(search.progress, recent_bests))

            if self.greedy:
                agents, losses = agents.take(order, axis=0), losses[order]
                keep_better(agents, losses, moved, search)
            else:
                # The losses serve only to choose the next leader.
                agents, losses = moved, search.evaluate(moved, cutoffs=losses[leader])
            leader = losses.argmin()
            recent_bests.append(losses[leader])

    def move(self, search: evomlp.Search, agents: Array, explorer_share: float) -> None:
        """Moves every agent but the leader by one of the four moves, and amends them.

        Args:
            search: The run, which supplies the box and the random draws.
            agents: The shuffled agents, of shape (population, dimension), with the leader last.
                They are changed in place.
            explorer_share: The share of the other agents that explore.
        """
        leader = agents[-1]
        explorer_count = round(explorer_share * (len(agents) - 1))
        mutating, wandering = by_a_fair_coin(search, agents[:explorer_count])
        following, circling = by_a_fair_coin(search, agents[explorer_count:-1])

        mutate_one_coordinate(search, mutating, np.arange(len(mutating)))

        # Eq 3, 4: S + r1 (S - 1) (2 r2 - 1), with r1 in [0, 2] and r2 in [0, 1].
        jitter(search, wandering, wandering - 1, (0, 2), (-1, 1))

        # Eq 5, 6: S + r3 (L - S), with r3 in [0, 2].
        pull(search, following, following, leader, strength=2.0)

        # Eq 7, 8: S + L (k - r4) (2 r5 - 1), with r4 and r5 from `lowest` to 1.
        k = self.k(search.progress)
        lowest = -1 if self.r_range == "signed" else 0
        if self.centre == "leader":
            circling[:] = leader
        jitter(search, circling, leader, (k - lowest, k - 1), (2 * lowest - 1, 1))

        search.amend(agents, out=agents)

    def k(self, progress: float) -> float:
        """Returns the k of Eq 7, given the share of the budget spent."""
        if self.k_schedule == "linear":
            return 2 - 2 * progress
        return 2 - 2 * progress**2  # Eq 9

    def explorer_share(self, progress: float, recent_bests: Sequence[float]) -> float:
        """Returns the share of agents that explore in the next iteration.

        Args:
            progress: The share of the budget spent.
            recent_bests: The best loss of each of the last three iterations, oldest first.
        """
        if self._is_stalled(recent_bests):
            return self.explorers_start
        return self.explorers_start + (self.explorers_end - self.explorers_start) * progress

    def _is_stalled(self, recent_bests: Sequence[float]) -> bool:
        if len(recent_bests) != STALL_ITERATIONS:
            return False
        oldest, newest = float(recent_bests[0]), float(recent_bests[-1])
        return oldest == newest or oldest - newest < self.stall_tolerance * abs(oldest)


class GreedyDGCO(DGCO):
    """DGCO with greedy acceptance and r4, r5 in [0, 1].

    Both are departures from the paper. In all else it is `DGCO`.
    """

    r_range: Literal["signed", "unit"] = "unit"
    """The range of r4 and r5. "signed" is [-1, 1], as printed; "unit" is [0, 1]."""
    greedy: bool = True
    """Whether an agent keeps a move only if it is no worse."""


def by_a_fair_coin(search: evomlp.Search, agents: Array) -> tuple[Array, Array]:
    """Deals a group to its two moves. As the agents are shuffled, counting the heads is enough."""
    heads = search.rng.binomial(len(agents), 0.5)
    return agents[:heads], agents[heads:]
