"""Adam (arXiv:1412.6980)."""

import numpy as np
from pydantic import Field

import evomlp

EPSILON = 1e-8
MAX_GRADIENT = 1e150  # Its square is still finite.


class Adam(evomlp.Optimizer):
    """Adam on the full batch.

    Unlike the paper, it takes every gradient over all rows and clips every step to the box.
    """

    needs_gradient = True
    citation = """@inproceedings{kingma2015adam,
  author = {Kingma, D. P. and Ba, J.}, title = {Adam: A method for stochastic optimization},
  booktitle = {International Conference on Learning Representations}, year = {2015}
}"""

    rate: float = Field(0.03, gt=0)
    """The step size."""
    beta1: float = Field(0.9, ge=0, lt=1)
    """The decay rate of the gradient's moving average."""
    beta2: float = Field(0.999, ge=0, lt=1)
    """The decay rate of the squared gradient's moving average."""

    def run(self, search: evomlp.Search) -> None:
        """Descends from one starting point until the budget is spent."""
        point = search.sample(1)[0]
        first_moment = np.zeros(search.dimension)
        second_moment = np.zeros(search.dimension)
        step = 0
        while True:
            _, gradient = search.gradient(point)
            gradient = np.where(np.abs(gradient) < MAX_GRADIENT, gradient, 0)
            step += 1
            first_moment += (1 - self.beta1) * (gradient - first_moment)
            second_moment += (1 - self.beta2) * (gradient**2 - second_moment)
            unbiased_first = first_moment / (1 - self.beta1**step)
            unbiased_second = second_moment / (1 - self.beta2**step)
            direction = unbiased_first / (np.sqrt(unbiased_second) + EPSILON)
            point = search.amend(point - self.rate * direction)
