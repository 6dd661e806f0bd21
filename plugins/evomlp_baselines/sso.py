"""Social spider optimization (Cuevas et al. 2013, doi:10.1016/j.eswa.2013.05.041).

In every array of spiders, the females come first and the males after them.
"""

import math

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import merit, roulette


class SSO(evomlp.Optimizer):
    """Social spider optimization.

    Spiders move by the vibrations of others, which grow with a spider's weight (1 for the best,
    0 for the worst) and fade with distance. Dominant males mate with the females near them, and a
    child replaces the worst spider if it is better.

    This follows ports of the authors' MATLAB, with one departure: distances are divided by the
    box's width and by the root of the dimension. Unscaled, or scaled by the width alone as in the
    MATLAB, vibrations all but vanish on a network, and no spider mates.
    """

    citation = """@article{cuevas2013sso,
  author = {Cuevas, E. and Cienfuegos, M. and Zald{\\'i}var, D. and P{\\'e}rez-Cisneros, M.},
  title = {A swarm optimization algorithm inspired in the behavior of the social-spider},
  journal = {Expert Systems with Applications}, volume = {40}, number = {16}, \
pages = {6374--6384}, year = {2013}
}"""

    population: int = Field(50, ge=4)
    """The number of spiders, of which 65% to 90% are female."""
    pf: float = Field(0.7, ge=0, le=1)
    """The probability that a female is attracted rather than repelled."""

    def run(self, search: evomlp.Search) -> None:
        """Moves and mates the spiders until the budget is spent."""
        spiders = search.sample(self.population)
        losses = search.evaluate(spiders)
        female_count = math.floor((0.9 - 0.25 * search.rng.random()) * self.population)
        width = float(np.mean(search.upper - search.lower)) or 1.0
        while True:
            weights = merit(losses)
            distances = pairwise_distances(spiders) / width
            females = self.move_females(search, spiders, weights, distances[:female_count])
            males = move_males(search, spiders, weights, distances[female_count:, :female_count])
            spiders = search.amend(np.concatenate([females, males]))
            losses = search.evaluate(spiders)

            children = mate(search.rng, spiders, merit(losses), female_count)
            for child, loss in zip(children, search.evaluate(children), strict=True):
                worst = losses.argmax()
                if loss < losses[worst]:
                    spiders[worst], losses[worst] = child, loss

    def memory(self, dimension: int) -> int:
        """Returns roughly the bytes that a run holds, with the distances between all pairs."""
        return super().memory(dimension) + 40 * self.population**2

    def move_females(
        self, search: evomlp.Search, spiders: Array, weights: Array, distances: Array
    ) -> Array:
        """Moves each female by the vibrations of the nearest heavier spider and of the heaviest.

        Args:
            search: The run, which supplies the random draws.
            spiders: All spiders, of shape (population, dimension).
            weights: The weight of every spider.
            distances: The distances from females to all spiders, of shape (females, population).

        Returns:
            The females' new positions.
        """
        rows = np.arange(len(distances))
        females = spiders[rows]
        is_heavier = weights > weights[rows, None]
        nearest = np.where(is_heavier, distances, np.inf).argmin(axis=1)
        heaviest = weights.argmax()

        sign = np.where(search.rng.random(len(females)) < self.pf, 1, -1)
        from_nearest = sign * vibration(weights[nearest], distances[rows, nearest])
        from_nearest *= is_heavier.any(axis=1)  # The heaviest spider has no such neighbour.
        from_heaviest = sign * vibration(weights[heaviest], distances[:, heaviest])

        pulls = pull(search, females, spiders[nearest], from_nearest)
        pulls += pull(search, females, spiders[heaviest], from_heaviest)
        return females + pulls + jitter(search, females.shape)


def move_males(search: evomlp.Search, spiders: Array, weights: Array, distances: Array) -> Array:
    """Moves dominant males towards the nearest female, and the rest towards the males' centre.

    Args:
        search: The run, which supplies the random draws.
        spiders: All spiders, of shape (population, dimension).
        weights: The weight of every spider.
        distances: The distances from males to females, of shape (males, females).

    Returns:
        The males' new positions.
    """
    males = spiders[-len(distances) :]
    male_weights = weights[-len(distances) :]

    nearest = distances.argmin(axis=1)
    from_female = vibration(weights[nearest], distances.min(axis=1))
    courting = pull(search, males, spiders[nearest], from_female) + jitter(search, males.shape)

    centre = np.average(males, axis=0, weights=male_weights if male_weights.any() else None)
    gathering = search.uniform(males.shape) * (centre.astype(search.dtype) - males)
    return males + np.where(is_dominant(male_weights)[:, None], courting, gathering)


def mate(rng: np.random.Generator, spiders: Array, weights: Array, female_count: int) -> Array:
    """Returns one child of each dominant male that has females within the mating radius.

    Each coordinate of a child comes from the male or from one of those females, drawn by weight.
    """
    dimension = spiders.shape[1]
    radius = np.ptp(spiders, axis=0).mean() / 2
    distances = pairwise_distances(spiders)
    coordinates = np.arange(dimension)
    children = []
    for male in female_count + np.flatnonzero(is_dominant(weights[female_count:])):
        parents = np.append(np.flatnonzero(distances[male, :female_count] <= radius), male)
        if len(parents) > 1:
            donors = parents[roulette(rng, weights[parents], dimension)]
            children.append(spiders[donors, coordinates])
    return np.reshape(children, (-1, dimension))


def pairwise_distances(spiders: Array) -> Array:
    """Returns the Euclidean distances between all pairs, over the root of the dimension."""
    centred = spiders - spiders.mean(axis=0)
    gram = centred @ centred.T
    squared = np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0)
    return np.sqrt(squared / spiders.shape[1])


def vibration(weight: Array, distance: Array) -> Array:
    """Returns how strongly a spider of this weight is felt at this distance."""
    return weight * np.exp(-(distance**2))


def is_dominant(male_weights: Array) -> Array:
    """Returns which males are heavier than the median male."""
    return male_weights > np.median(male_weights)


def pull(search: evomlp.Search, spiders: Array, towards: Array, strength: Array) -> Array:
    """Returns random steps towards other points, scaled by one strength for each spider."""
    scale = strength.astype(search.dtype)[:, None]
    return search.uniform(spiders.shape) * scale * (towards - spiders)


def jitter(search: evomlp.Search, shape: tuple[int, ...]) -> Array:
    """Returns the random term of a move, which is at most 0.5 along each coordinate."""
    return search.uniform(shape) * search.uniform(shape, -0.5, 0.5)
