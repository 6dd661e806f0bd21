"""The optimizers that the DGCO and MVO papers compare with, and random search."""

import evomlp
from evomlp_baselines.aco import ACO
from evomlp_baselines.bp import Backpropagation
from evomlp_baselines.es import ES
from evomlp_baselines.ga import GA
from evomlp_baselines.gwo import GWO
from evomlp_baselines.pso import PSO
from evomlp_baselines.random_search import RandomSearch
from evomlp_baselines.sso import SSO

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_optimizers() -> dict[str, type[evomlp.Optimizer]]:
    """Returns this plugin's optimizers by the names that specs use."""
    return {
        "gwo": GWO,
        "pso": PSO,
        "ga": GA,
        "es": ES,
        "aco": ACO,
        "sso": SSO,
        "bp": Backpropagation,
        "random": RandomSearch,
    }
