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
            squares = squared_distances(spiders, spiders, unit=width)
            moved = spiders.copy()
            self.move_females(search, moved[:females], spiders, weights, squares[:females])
            move_males(search, moved[females:], spiders, weights, squares[females:, :females])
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
        squares: Array,
    ) -> None:
        """Moves each female by the vibrations of the nearest heavier spider and of the heaviest.

        Args:
            search: The run, which supplies the random draws.
            females: A copy of the females, which is changed in place.
            spiders: All spiders, of shape (population, dimension).
            weights: The weight of every spider.
            squares: The squared distances from females to all spiders, as (females, population).
        """
        count = len(females)
        is_no_heavier = weights <= weights[:count, None]
        to_heavier = squares + is_no_heavier * FAR
        nearest = to_heavier.argmin(axis=1)
        heaviest = weights.argmax()

        # The heaviest spider has no heavier neighbour, and so feels nothing from that far.
        from_nearest = vibration(weights[nearest], to_heavier[np.arange(count), nearest])
        from_heaviest = vibration(weights[heaviest], squares[:, heaviest])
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
    search: evomlp.Search, males: Array, spiders: Array, weights: Array, squares: Array
) -> None:
    """Moves dominant males towards the nearest female, and the rest towards the males' centre.

    Args:
        search: The run, which supplies the random draws.
        males: A copy of the males, which is changed in place.
        spiders: All spiders, of shape (population, dimension).
        weights: The weight of every spider.
        squares: The squared distances from males to females, of shape (males, females).
    """
    male_weights = weights[-len(males) :]
    dominant = is_dominant(male_weights)
    nearest = squares.argmin(axis=1)
    from_female = vibration(weights[nearest], squares[np.arange(len(males)), nearest])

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
    is_near = squared_distances(spiders[fathers], spiders[:female_count], unit=1) <= radius**2
    has_a_mate = is_near.any(axis=1)
    fathers = fathers[has_a_mate]
    shares = np.zeros((len(fathers), len(spiders)), search.dtype)
    shares[:, :female_count] = is_near[has_a_mate] * weights[:female_count]
    shares[np.arange(len(fathers)), fathers] = weights[fathers]
    return inherit(search, spiders, shares)


def squared_distances(spiders: Array, others: Array, unit: float) -> Array:
    """Returns the mean over the coordinates of the squared gap, as (spiders, others)."""
    # Measured from a far origin, a close-knit colony's distances would be lost to rounding.
    second = others - others[0]
    first = second if spiders is others else spiders - others[0]
    squares = first @ second.T
    squares *= -2
    squares += np.vecdot(second, second)
    squares += np.vecdot(first, first)[:, None]
    squares *= 1 / (spiders.shape[1] * unit**2)
    return squares


def vibration(weight: Array, squared_distance: Array) -> Array:
    """Returns how strongly a spider of this weight is felt at this distance."""
    return weight * np.exp(-squared_distance)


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
