"""The multi-verse optimizer."""

import evomlp
from evomlp_mvo.mvo import MVO

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_optimizers() -> dict[str, type[evomlp.Optimizer]]:
    """Returns this plugin's optimizers by the names that specs use."""
    return {"mvo": MVO}
