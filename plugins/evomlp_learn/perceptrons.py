"""A model's members as plain networks, which is what the exports can write."""

from dataclasses import dataclass

from evomlp import Array, InputError
from evomlp.references import short_name
from evomlp_learn.model import TrainedModel
from evomlp_mlp import MLP, Network


@dataclass(frozen=True, eq=False)
class Perceptron:
    """A network's shape, its weights (network.dimension,), and its share of the average."""

    network: Network
    weights: Array
    share: float


def perceptrons_of(model: TrainedModel) -> list[Perceptron]:
    """Returns the model's members, or raises InputError if one is no multilayer perceptron."""
    perceptrons = []
    for member in model.members:
        predictor = member.predictor
        if type(predictor.model) is not MLP:  # A subclass may compute something else.
            raise InputError(
                f"only an mlp can be exported, and this model is {short_name(predictor.model)}; "
                "`evomlp predict` can use it"
            )
        network = predictor.model.network(model.encoding.width, predictor.targets)
        perceptrons.append(Perceptron(network, predictor.point, member.share))
    return perceptrons
