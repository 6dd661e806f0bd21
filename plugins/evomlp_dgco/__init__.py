"""The dynamic group-based cooperative optimizer."""

import evomlp
from evomlp_dgco.dgco import DGCO, GreedyDGCO

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_optimizers() -> dict[str, type[evomlp.Optimizer]]:
    """Returns this plugin's optimizers by the names that specs use."""
    return {"dgco": DGCO, "dgco-greedy": GreedyDGCO}
