"""Random search: the baseline that every optimizer should beat."""

from pydantic import Field

import evomlp


class RandomSearch(evomlp.Optimizer):
    """Uniform draws from the whole box.

    It ignores the starting range, even for its first batch.
    """

    exempt = {
        "beats_random_search": "it is random search",
        "heeds_its_options": "its population is only the size of a batch",
    }

    population: int = Field(50, ge=1)
    """The number of points in a batch."""

    def run(self, search: evomlp.Search) -> None:
        """Evaluates random points until the budget is spent."""
        while True:
            search.evaluate(search.anywhere(self.population), cutoffs=search.best_loss)
