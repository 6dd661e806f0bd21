"""The `mlp` component: its options, and the choice of an evaluator."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt

import evomlp
from evomlp import InputError
from evomlp_mlp.kernel import INSTRUCTION_SETS, KernelEvaluator
from evomlp_mlp.network import Activation, Network, Output
from evomlp_mlp.numpy_evaluator import NumPyEvaluator

MAX_LAYERS = 32
MAX_UNITS = 10**6
_DEFAULT_OUTPUTS: dict[str, Output] = {
    "binary": "sigmoid",
    "multiclass": "softmax",
    "regression": "linear",
}


def _check_hidden(given: Any) -> Any:
    """Returns the `hidden` option as a rule's name or as a sequence of layer sizes."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if given in ("eq12", "2n"):
        return given
    layers = [given] if isinstance(given, int) else given
    if not isinstance(layers, list | tuple) or not all(map(_is_layer_size, layers)):
        raise ValueError(
            "give layer sizes from 1 to a million, such as [8] or [8, 4], "
            f'or "eq12" or "2n", not {given!r}'
        )
    if len(layers) > MAX_LAYERS:
        raise ValueError(f"{len(layers)} hidden layers are past the limit of {MAX_LAYERS}")
    return layers


def _is_layer_size(size: Any) -> bool:
    return type(size) is int and 0 < size <= MAX_UNITS  # isinstance would let True pass.


class MLP(evomlp.Model):
    """A multilayer perceptron whose weights and biases are one flat vector.

    Example:
        >>> targets = evomlp.Targets(np.array([[0.0], [1.0]]), np.array([0, 1]), ("no", "yes"))
        >>> evaluator = MLP(hidden=[3]).bind(evomlp.Samples(np.eye(2), targets))
        >>> evaluator.dimension
        13
        >>> evaluator.outputs(np.zeros((1, 13))).tolist()
        [[[0.5], [0.5]]]
    """

    is_default = True

    hidden: Annotated[
        Literal["eq12", "2n"] | tuple[PositiveInt, ...],
        BeforeValidator(
            _check_hidden,
            json_schema_input_type=Literal["eq12", "2n"] | int | tuple[PositiveInt, ...],
        ),
    ] = "eq12"
    """The hidden layers' sizes, or a rule for one layer: "eq12" gives it (inputs + outputs) / 2
    units, rounded up, and "2n" twice as many units as inputs."""
    activation: Activation = "sigmoid"
    """The activation function of the hidden units."""
    slant: Annotated[float, Field(gt=0)] = 1.0
    """The steepness of every sigmoid unit: the a of 1 / (1 + exp(-a u))."""
    output: Literal["auto"] | Output = "auto"
    """The activation function of the output units. "auto" is a sigmoid for two classes, softmax
    for more, and linear for regression."""
    evaluator: Literal["auto", "kernel", "numpy", "torch"] = "auto"
    """What scores the networks. "auto" is the C kernel if it was built, else NumPy. float64 always
    uses NumPy."""
    device: str | None = None
    """A PyTorch device, such as "cuda". Giving one selects the PyTorch evaluator."""

    def network(self, inputs: int, targets: evomlp.Targets) -> Network:
        """Returns the shape that these options give a network on some data.

        Args:
            inputs: The number of encoded input columns.
            targets: The encoded targets, which decide the number and activation of the outputs.

        Raises:
            InputError: The output is softmax, and the task is not multiclass.
        """
        outputs = targets.values.shape[1]
        output = _DEFAULT_OUTPUTS[targets.task] if self.output == "auto" else self.output
        if output == "softmax" and targets.task != "multiclass":
            raise InputError("a softmax output needs three or more classes")
        return Network(
            sizes=(inputs, *self._hidden_sizes(inputs, outputs), outputs),
            activation=self.activation,
            output=output,
            slant=self.slant,
        )

    def bind(self, samples: evomlp.Samples) -> NumPyEvaluator:
        """Returns an evaluator on these rows, chosen by their precision and by the options."""
        network = self.network(samples.inputs.shape[1], samples.targets)
        if samples.inputs.dtype == np.float64:
            return NumPyEvaluator(network, samples)
        if self._uses_torch:
            from evomlp_mlp.torch_evaluator import TorchEvaluator

            return TorchEvaluator(network, samples, self.device or "cpu")
        if self.evaluator == "kernel" and not INSTRUCTION_SETS:
            raise InputError(
                "the C kernel was not built: install GCC or Clang and reinstall, "
                'or use "evaluator": "auto"'
            )
        if self.evaluator == "numpy" or not INSTRUCTION_SETS:
            return NumPyEvaluator(network, samples)
        return KernelEvaluator(network, samples)

    def load_libraries(self) -> None:
        """Imports PyTorch and checks its device, if the options ask for that evaluator."""
        if not self._uses_torch:
            return
        try:
            from evomlp_mlp.torch_evaluator import open_device
        except ImportError as error:
            raise InputError(
                'this evaluator needs PyTorch: pip install ".[torch]" in the evomlp folder'
            ) from error
        open_device(self.device or "cpu")

    def _hidden_sizes(self, inputs: int, outputs: int) -> tuple[int, ...]:
        if self.hidden == "eq12":
            return (math.ceil((inputs + outputs) / 2),)  # Eq 12 of the DGCO paper
        if self.hidden == "2n":
            return (2 * inputs,)
        return self.hidden

    @property
    def _uses_torch(self) -> bool:
        return self.evaluator == "torch" or self.device is not None
