"""The multilayer perceptron, with evaluators in C, NumPy and PyTorch."""

import evomlp
from evomlp_mlp.kernel import INSTRUCTION_SETS
from evomlp_mlp.model import MLP
from evomlp_mlp.network import Network

__all__ = ["INSTRUCTION_SETS", "MLP", "Network"]

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_models() -> dict[str, type[evomlp.Model]]:
    """Returns this plugin's models by the names that specs use."""
    return {"mlp": MLP}
