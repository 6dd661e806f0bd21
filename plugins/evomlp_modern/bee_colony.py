"""The artificial bee colony (doi:10.1007/s10898-007-9149-x)."""

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import finite, roulette


class BeeColony(evomlp.Optimizer):
    """Artificial bee colony.

    Employed bees try a neighbour of every food source, and onlookers try more neighbours of the
    better sources. A scout replaces a source that has not improved for too long.

    Unlike in the paper, the bees of one phase fly at once. When several onlookers visit one
    source, their best trial is the one that counts.
    """

    citation = """@article{karaboga2007abc,
  author = {Karaboga, D. and Basturk, B.},
  title = {A powerful and efficient algorithm for numerical function optimization:
    Artificial bee colony ({ABC}) algorithm},
  journal = {Journal of Global Optimization}, volume = {39}, pages = {459--471}, year = {2007}
}"""

    population: int = Field(50, ge=4)
    """The number of bees; there are half as many food sources."""

    def run(self, search: evomlp.Search) -> None:
        """Sends out employed bees, onlookers and a scout in turn until the budget is spent."""
        source_count = self.population // 2
        sources = search.sample(source_count)
        losses = search.evaluate(sources)
        failures = np.zeros(source_count, np.intp)
        while True:
            employed = np.arange(source_count)
            visit(search, sources, losses, failures, employed)

            onlookers = roulette(search.rng, nectar(losses), self.population - source_count)
            visit(search, sources, losses, failures, onlookers)

            exhausted = failures.argmax()
            if failures[exhausted] > source_count * search.dimension:
                sources[exhausted] = search.anywhere(1)[0]
                failures[exhausted] = 0
                losses[exhausted] = search.evaluate(sources[[exhausted]])[0]


def visit(
    search: evomlp.Search, sources: Array, losses: Array, failures: Array, visited: Array
) -> None:
    """Tries a neighbour of each visited source, and keeps it if it is no worse.

    A neighbour differs in one coordinate, by up to the source's distance from another source.

    Args:
        search: The run, which evaluates the trials.
        sources: The food sources, of shape (sources, dimension); updated in place.
        losses: The loss of each source; updated in place.
        failures: The number of trials since each source last improved; updated in place.
        visited: For each bee, the index of the source that it visits.
    """
    bees = np.arange(len(visited))
    trials = sources[visited]
    partners = (visited + search.rng.integers(1, len(sources), len(bees))) % len(sources)
    coordinates = search.rng.integers(search.dimension, size=len(bees))
    differences = trials[bees, coordinates] - sources[partners, coordinates]
    trials[bees, coordinates] += search.uniform(len(bees), -1, 1) * differences
    trial_losses = search.evaluate(search.amend(trials, out=trials), cutoffs=losses[visited])

    failures += np.bincount(visited, minlength=len(sources))
    failures[visited[trial_losses < losses[visited]]] = 0

    # In order of loss, the first bee at each source is the one with its best trial.
    by_loss = np.argsort(trial_losses, kind="stable")
    _, first_at_source = np.unique(visited[by_loss], return_index=True)
    best = by_loss[first_at_source]
    accepted = best[trial_losses[best] <= losses[visited[best]]]
    sources[visited[accepted]] = trials[accepted]
    losses[visited[accepted]] = trial_losses[accepted]


def nectar(losses: Array) -> Array:
    """Returns the weights by which onlookers choose a source; a lower loss weighs more."""
    losses = finite(losses)
    return np.where(losses >= 0, 1 / (1 + np.abs(losses)), 1 + np.abs(losses))
