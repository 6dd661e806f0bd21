"""A model's members as sequences of layers, which is what the exports can write."""

from collections.abc import Sequence

from evomlp import Array, InputError, Predictor
from evomlp.references import short_name
from evomlp_learn.model import TrainedModel
from evomlp_learn.stack import Stack, StackLayer
from evomlp_mlp import MLP
from evomlp_mlp.network import Network
from evomlp_networks import ANFIS, ELM, RBF
from evomlp_networks.layers import Dense, Layer

ONLY_BUILT_INS = "only an mlp, elm, rbf or anfis can be exported"

AnyLayer = Layer | StackLayer


def members_as_layers(model: TrainedModel) -> list[tuple[Sequence[AnyLayer], float]]:
    """Returns each member's layers and its share of the average, or raises InputError."""
    inputs = model.encoding.width
    return [(_layers_of(member.predictor, inputs), member.share) for member in model.members]


def _layers_of(predictor: Predictor | Stack, inputs: int) -> Sequence[AnyLayer]:
    if isinstance(predictor, Stack):
        return predictor.layers
    model = predictor.model  # Its exact type is asked for, since a subclass may compute otherwise.
    if type(model) is ELM or type(model) is RBF or type(model) is ANFIS:
        return model.layers(predictor)
    if type(model) is not MLP:
        raise InputError(
            f"{ONLY_BUILT_INS}, and this model is {short_name(model)}; `evomlp predict` can use it"
        )
    return dense_layers(model.network(inputs, predictor.targets), predictor.point)


def dense_layers(network: Network, point: Array) -> list[Dense]:
    """Returns the layers of a perceptron with these weights (dimension,)."""
    arrays = network.layers(point)
    activations = [*[network.activation] * (len(arrays) - 1), network.output]
    return [
        Dense(weights, biases[:, 0], activation, network.slant)
        for (weights, biases), activation in zip(arrays, activations, strict=True)
    ]
