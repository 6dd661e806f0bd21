"""Training a model on a table, as a problem: splits, encoding, the objective and the scores."""

import evomlp
from evomlp_training.problem import Training

__all__ = ["Training"]

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_problems() -> dict[str, type[evomlp.Problem]]:
    """Returns the problem that a data set in a spec is short for."""
    return {"training": Training}
