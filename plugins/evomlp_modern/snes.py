"""The separable natural evolution strategy (doi:10.1145/2001576.2001692)."""

import math

import numpy as np
from pydantic import Field

import evomlp
from evomlp import Array
from evomlp_modern.gaussian import initial_gaussian


class SNES(evomlp.Optimizer):
    """Separable natural evolution strategy.

    It moves the mean and the deviations of a Gaussian along their natural gradient. Unlike in the
    paper, samples and the mean are clipped to the box, and no deviation exceeds the box's width.
    """

    citation = """@inproceedings{schaul2011snes,
  author = {Schaul, T. and Glasmachers, T. and Schmidhuber, J.},
  title = {High dimensions and heavy tails for natural evolution strategies},
  booktitle = {Proceedings of GECCO}, pages = {845--852}, year = {2011}
}"""

    population: int = Field(50, ge=2)
    """The number of samples in an iteration."""

    def run(self, search: evomlp.Search) -> None:
        """Samples the Gaussian and updates it until the budget is spent."""
        mean, sigma = initial_gaussian(search)
        mean, sigma = mean.astype(search.dtype), sigma.astype(search.dtype)
        rank_weights = utilities(self.population).astype(search.dtype)
        eta = (3 + math.log(search.dimension)) / (5 * math.sqrt(search.dimension))
        widths = search.upper - search.lower
        while True:
            z = search.normal((self.population, search.dimension))
            losses = search.evaluate(search.amend(mean + sigma * z))
            z = z[np.argsort(losses, kind="stable")]
            mean_gradient = rank_weights @ z
            sigma_gradient = rank_weights @ (z * z - 1)
            mean = search.amend(mean + sigma * mean_gradient)
            sigma = np.minimum(sigma * np.exp(eta / 2 * sigma_gradient), widths)


def utilities(population: int) -> Array:
    """Returns the weight of each rank, from the best down. The weights sum to 0."""
    shares = np.maximum(0, math.log(population / 2 + 1) - np.log(np.arange(1, population + 1)))
    return shares / shares.sum() - 1 / population
