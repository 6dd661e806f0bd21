"""Any optimizer followed by any other, on one budget."""

from pydantic import Field

import evomlp


class Hybrid(evomlp.Optimizer):
    """One optimizer, then another from its best point; by default greedy DGCO, then L-BFGS.

    Example:
        >>> def sphere(points):
        ...     return (points**2).sum(axis=1)
        >>> hybrid = Hybrid(first="pso", second="cma-es", share=0.25)
        >>> evomlp.minimize(sphere, [-5] * 3, 5, hybrid, 1000).evaluations
        1000
    """

    first: evomlp.OptimizerRef = Field("dgco-greedy", validate_default=True)
    """The optimizer that runs first."""
    second: evomlp.OptimizerRef = Field("lbfgs", validate_default=True)
    """The optimizer that continues from the best point of the first."""
    share: float = Field(0.5, gt=0, lt=1)
    """The first optimizer's share of the budget. The second gets all that is left."""

    def run(self, search: evomlp.Search) -> None:
        """Runs the two optimizers in turn."""
        search.phase(self.first, self.share)
        search.phase(self.second, 1.0)

    def memory(self, dimension: int) -> int:
        """Returns roughly the bytes that the larger of the two optimizers holds."""
        return max(self.first.memory(dimension), self.second.memory(dimension))
