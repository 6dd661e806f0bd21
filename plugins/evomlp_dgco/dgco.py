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
from evomlp.operators import mutate_one_coordinate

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
        recent_bests = deque([losses.min()], maxlen=STALL_ITERATIONS)
        while True:
            # Shuffling the agents makes any slice of them a random group. The leader goes last.
            order = search.rng.permutation(np.delete(np.arange(self.population), losses.argmin()))
            order = np.append(order, losses.argmin())
            agents, losses = agents[order], losses[order]

            moved = self.move(search, agents, self.explorer_share(search.progress, recent_bests))
            moved_losses = search.evaluate(search.amend(moved, out=moved))
            if self.greedy:
                worse = moved_losses > losses
                moved[worse], moved_losses[worse] = agents[worse], losses[worse]
            agents, losses = moved, moved_losses
            recent_bests.append(losses.min())

    def move(self, search: evomlp.Search, agents: Array, explorer_share: float) -> Array:
        """Moves every agent but the leader by one of the four moves.

        Args:
            search: The run, which supplies the box and the random draws.
            agents: The shuffled agents, of shape (population, dimension), with the leader last.
            explorer_share: The share of the other agents that explore.

        Returns:
            The new positions, in the same order and not yet clipped to the box.
        """
        moved = agents.copy()
        leader = agents[-1]
        explorer_count = round(explorer_share * (len(agents) - 1))
        explorers, exploiters = moved[:explorer_count], moved[explorer_count:-1]
        # A fair coin picks one of its group's two moves for each agent. As the agents are
        # shuffled, counting the heads is enough.
        heads = search.rng.binomial([len(explorers), len(exploiters)], 0.5)
        mutating, wandering = explorers[: heads[0]], explorers[heads[0] :]
        following, circling = exploiters[: heads[1]], exploiters[heads[1] :]

        mutate_one_coordinate(search, mutating, np.arange(len(mutating)))

        r1 = search.uniform(wandering.shape, 0, 2)
        r2 = search.uniform(wandering.shape)
        wandering += step_around_self(wandering, r1, r2)

        r3 = search.uniform(following.shape, 0, 2)
        following += step_towards_leader(following, leader, r3)

        lowest_r = -1 if self.r_range == "signed" else 0
        r4, r5 = search.uniform((2, *circling.shape), lowest_r, 1)
        if self.centre == "leader":
            circling[:] = leader
        circling += step_around_leader(leader, self.k(search.progress), r4, r5)
        return moved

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


def step_around_self(agents: Array, r1: Array, r2: Array) -> Array:
    """Returns the steps of explorers that search around their own positions."""
    distance = r1 * (agents - 1)  # Eq 3
    return distance * (2 * r2 - 1)  # Eq 4


def step_towards_leader(agents: Array, leader: Array, r3: Array) -> Array:
    """Returns the steps of exploiters that move towards the leader."""
    return r3 * (leader - agents)  # Eq 5, 6


def step_around_leader(leader: Array, k: float, r4: Array, r5: Array) -> Array:
    """Returns the steps of exploiters that search around the leader."""
    distance = leader * (k - r4)  # Eq 7
    return distance * (2 * r5 - 1)  # Eq 8
