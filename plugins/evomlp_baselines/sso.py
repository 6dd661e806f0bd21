"""Social spider optimization (Cuevas et al. 2013, doi:10.1016/j.eswa.2013.05.041).

In every array of spiders, the females come first and the males after them.
"""

import math

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp.operators import merit
from evomlp.steps import inherit, jitter, pull

FAR = np.float32(1e9)  # No vibration carries this far.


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
        females = math.floor((0.9 - 0.25 * search.rng.random()) * self.population)
        width = float(np.mean(search.upper - search.lower)) or 1.0
        while True:
            weights = merit(losses)
            distances = pairwise_distances(spiders)
            moved = spiders.copy()
            self.move_females(
                search, moved[:females], spiders, weights, distances[:females] / width
            )
            move_males(
                search, moved[females:], spiders, weights, distances[females:, :females] / width
            )
            spiders = search.amend(moved, out=moved)
            losses = search.evaluate(spiders)

            children = mate(search, spiders, merit(losses), females)
            worst = losses.argmax()
            child_losses = search.evaluate(children)
            for child, loss in enumerate(child_losses.tolist()):
                if loss < losses[worst]:
                    spiders[worst], losses[worst] = children[child], loss
                    worst = losses.argmax()

    def memory(self, dimension: int) -> int:
        """Returns roughly the bytes that a run holds, with the distances between all pairs."""
        return super().memory(dimension) + 40 * self.population**2

    def move_females(
        self,
        search: evomlp.Search,
        females: Array,
        spiders: Array,
        weights: Array,
        distances: Array,
    ) -> None:
        """Moves each female by the vibrations of the nearest heavier spider and of the heaviest.

        Args:
            search: The run, which supplies the random draws.
            females: A copy of the females, which is changed in place.
            spiders: All spiders, of shape (population, dimension).
            weights: The weight of every spider.
            distances: The distances from females to all spiders, of shape (females, population).
        """
        count = len(females)
        is_no_heavier = weights <= weights[:count, None]
        to_heavier = distances + is_no_heavier * FAR
        nearest = to_heavier.argmin(axis=1)
        heaviest = weights.argmax()

        # The heaviest spider has no heavier neighbour, and so feels nothing from that far.
        from_nearest = vibration(weights[nearest], to_heavier[np.arange(count), nearest])
        from_heaviest = vibration(weights[heaviest], distances[:, heaviest])
        sign = np.where(search.rng.random(count) < self.pf, 1, -1)

        before = spiders[:count]
        pull(
            search,
            females,
            before,
            spiders.take(nearest, axis=0),
            each(search, sign * from_nearest),
        )
        pull(search, females, before, spiders[heaviest], each(search, sign * from_heaviest))
        jitter(search, females, 1.0, (0, 1), (-0.5, 0.5))


def move_males(
    search: evomlp.Search, males: Array, spiders: Array, weights: Array, distances: Array
) -> None:
    """Moves dominant males towards the nearest female, and the rest towards the males' centre.

    Args:
        search: The run, which supplies the random draws.
        males: A copy of the males, which is changed in place.
        spiders: All spiders, of shape (population, dimension).
        weights: The weight of every spider.
        distances: The distances from males to females, of shape (males, females).
    """
    male_weights = weights[-len(males) :]
    dominant = is_dominant(male_weights)
    nearest = distances.argmin(axis=1)
    from_female = vibration(weights[nearest], distances[np.arange(len(males)), nearest])

    targets = spiders.take(nearest, axis=0)
    targets[~dominant] = weighted_centre(males, male_weights)
    pull(search, males, males, targets, each(search, np.where(dominant, from_female, 1)))
    jitter(search, males, each(search, dominant), (0, 1), (-0.5, 0.5))


def mate(search: evomlp.Search, spiders: Array, weights: Array, female_count: int) -> Array:
    """Returns one child of each dominant male that has females within the mating radius.

    Each coordinate of a child comes from the male or from one of those females, drawn by weight.
    """
    extents = spiders.max(axis=0) - spiders.min(axis=0)
    radius = extents.sum() / len(extents) / 2
    fathers = female_count + is_dominant(weights[female_count:]).nonzero()[0]
    is_parent = pairwise_distances(spiders, fathers) <= radius
    is_parent[:, female_count:] = False
    has_a_mate = is_parent.any(axis=1)
    is_parent[np.arange(len(fathers)), fathers] = True
    return inherit(search, spiders, is_parent[has_a_mate] * weights)


def pairwise_distances(spiders: Array, rows: Array | slice = slice(None)) -> Array:
    """Returns the Euclidean distances from some spiders to all, over the root of the dimension."""
    centred = spiders - spiders[0]  # Or a close-knit colony's distances would be lost to rounding.
    lengths = np.vecdot(centred, centred)
    squared = centred[rows] @ centred.T
    squared *= -2
    squared += lengths
    squared += lengths[rows, None]
    squared /= spiders.shape[1]
    return np.sqrt(np.abs(squared, out=squared), out=squared)  # Rounding may leave one below 0.


def vibration(weight: Array, distance: Array) -> Array:
    """Returns how strongly a spider of this weight is felt at this distance."""
    return weight * np.exp(-(distance**2))


def is_dominant(male_weights: Array) -> Array:
    """Returns which males are heavier than the median male."""
    lower_median = np.sort(male_weights)[(len(male_weights) - 1) // 2]  # None is between the two.
    return male_weights > lower_median


def weighted_centre(males: Array, male_weights: Array) -> Array:
    """Returns the males' mean position by weight, or the plain mean if none has any."""
    total = male_weights.sum()
    if total > 0:
        return (male_weights / total).astype(males.dtype) @ males
    return males.mean(axis=0)


def each(search: evomlp.Search, values: Array) -> Array:
    """Returns one number for each spider as a column (n, 1), which is how a step takes them."""
    return values.astype(search.dtype)[:, None]
