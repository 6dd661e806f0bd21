"""CMA-ES and its diagonal form, on Hansen's `cma` package."""

import warnings
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

import evomlp
from evomlp_modern.gaussian import initial_gaussian

MAX_DOUBLINGS = 4
_IGNORED_STOPS = ["tolstagnation", "maxiter", "tolfunrel", "tolxstagnation"]


class CMAES(evomlp.Optimizer):
    """Covariance matrix adaptation evolution strategy; slow past a few hundred weights.

    When it converges or stalls, it restarts with twice the population (IPOP). The `cma` package
    draws from the run's generator and searches without bounds. A sample outside the box is
    evaluated clipped, and ranked with a penalty on its distance from the box.

    Example:
        >>> def sphere(points):
        ...     return (points**2).sum(axis=1)
        >>> evomlp.minimize(sphere, [-5] * 3, 5, CMAES(), 1000).loss < 1e-6
        True
    """

    libraries = ("cma", "scipy.stats")
    diagonal: ClassVar[bool] = False
    """Whether the covariance matrix is kept diagonal."""
    citation = """@article{hansen2001cmaes,
  author = {Hansen, N. and Ostermeier, A.}, \
title = {Completely derandomized self-adaptation in evolution strategies},
  journal = {Evolutionary Computation}, volume = {9}, number = {2}, pages = {159--195}, \
year = {2001}
}"""

    first_population: int | None = Field(None, ge=4)
    """The population before any restart; by default 4 + 3 ln D, as its authors advise. A study's
    population does not replace it."""

    def run(self, search: evomlp.Search) -> None:
        """Restarts the strategy with ever larger populations until the budget is spent."""
        population = self.first_population or _default_population(search.dimension)
        largest = population * 2**MAX_DOUBLINGS
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="cma")
            while True:
                self.descend(search, population)
                population = min(2 * population, largest)

    def descend(self, search: evomlp.Search, population: int) -> None:
        """Runs the strategy from a new starting point until it converges or stalls."""
        from scipy.stats import rankdata

        mean, deviations = initial_gaussian(search)
        strategy = self._new_strategy(search, population)
        patience = 120 + 30 * search.dimension // population
        best_loss = np.inf
        stalled_generations = 0
        while stalled_generations < patience:
            steps = strategy.ask()
            unbounded = mean + deviations * np.array(steps)[:, : search.dimension]
            losses = search.evaluate(search.amend(unbounded))
            overshoot = (unbounded - unbounded.clip(search.lower, search.upper)) / deviations
            penalties = np.square(overshoot).mean(axis=1) / strategy.sigma**2
            strategy.tell(steps, (rankdata(losses) / (population - 1) + penalties).tolist())
            if losses.min() < best_loss:
                best_loss = losses.min()
                stalled_generations = 0
            else:
                stalled_generations += 1
            if strategy.stop(ignore_list=_IGNORED_STOPS):
                return

    def memory(self, dimension: int) -> int:
        """Returns roughly the bytes that the largest population and the covariance take."""
        largest_population = (self.first_population or 64) * 2**MAX_DOUBLINGS
        covariance_bytes = 0 if self.diagonal else 48 * dimension**2
        return 64 * dimension * largest_population + covariance_bytes

    def _new_strategy(self, search: evomlp.Search, population: int) -> Any:
        """Returns a silent strategy of the `cma` package that starts as a standard Gaussian."""
        import cma

        options: dict[str, Any] = {
            "popsize": population,
            "CMA_diagonal": self.diagonal,
            "randn": lambda *shape: search.rng.standard_normal(shape),
            "seed": np.nan,  # This leaves NumPy's global generator alone.
            "CMA_mirrors": 0,
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "verbose": -9,
            "signals_filename": "",
            # It is given ranks, and networks reach losses far below any absolute tolerance.
            "tolfun": 0,
            "tolfunhist": 0,
        }
        # The package does not support one dimension, so it gets an idle second one.
        return cma.CMAEvolutionStrategy(np.zeros(max(2, search.dimension)), 1.0, options)


class SepCMAES(CMAES):
    """CMA-ES with a diagonal covariance, with restarts; linear in the number of weights."""

    diagonal = True
    citation = """@inproceedings{ros2008sepcmaes,
  author = {Ros, R. and Hansen, N.},
  title = {A simple modification in {CMA-ES} achieving linear time and space complexity},
  booktitle = {Parallel Problem Solving from Nature X}, pages = {296--305}, year = {2008}
}"""


def _default_population(dimension: int) -> int:
    """Returns 4 + 3 ln D, where one dimension counts as the two that the package is given."""
    return 4 + int(3 * np.log(max(2, dimension)))
