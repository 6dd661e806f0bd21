"""The `mlp` component: options, and the choice of evaluator."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt

import evomlp
from evomlp import InputError
from evomlp_mlp.kernel import INSTRUCTION_SETS, KernelEvaluator
from evomlp_mlp.network import Activation, Network, Output
from evomlp_mlp.portable import PortableEvaluator

MAX_LAYERS = 32
_NATURAL_OUTPUT: dict[str, Output] = {"binary": "sigmoid", "multiclass": "softmax", "regression": "linear"}


def _layers_or_rule(given: Any) -> Any:
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if given in ("eq12", "2n"):
        return given
    layers = [given] if isinstance(given, int) else given
    if not isinstance(layers, list | tuple) or not all(type(size) is int and 0 < size <= 10**6 for size in layers):
        raise ValueError(
            f'give layer sizes from 1 to a million, such as [8] or [8, 4], or "eq12" or "2n", not {given!r}'
        )
    if len(layers) > MAX_LAYERS:
        raise ValueError(f"{len(layers)} hidden layers are past the limit of {MAX_LAYERS}")
    return layers


class MLP(evomlp.Model):
    """A multilayer perceptron, one flat vector per network."""

    hidden: Annotated[
        Literal["eq12", "2n"] | tuple[PositiveInt, ...],
        BeforeValidator(_layers_or_rule, json_schema_input_type=Literal["eq12", "2n"] | int | tuple[PositiveInt, ...]),
    ] = "eq12"
    """Layer sizes; "eq12" is one layer of (inputs + outputs) / 2 rounded up, "2n" of twice the inputs."""
    activation: Activation = "sigmoid"
    """Of the hidden units."""
    slant: Annotated[float, Field(gt=0)] = 1.0
    """The a of 1 / (1 + exp(-a u)), in every sigmoid unit."""
    output: Literal["auto"] | Output = "auto"
    """"auto" is a sigmoid for two classes, softmax for more, and linear for regression."""
    evaluator: Literal["auto", "kernel", "numpy", "torch"] = "auto"
    """"auto" is the C kernel if it was built, else NumPy. float64 always uses NumPy."""
    device: str | None = None
    """A PyTorch device such as "cuda"; implies that evaluator."""

    def network(self, inputs: int, targets: evomlp.Targets) -> Network:
        outputs = targets.values.shape[1]
        rules = {"eq12": (math.ceil((inputs + outputs) / 2),), "2n": (2 * inputs,)}
        hidden = rules[self.hidden] if isinstance(self.hidden, str) else self.hidden
        output = _NATURAL_OUTPUT[targets.task] if self.output == "auto" else self.output
        if output == "softmax" and targets.task != "multiclass":
            raise InputError("a softmax output needs three or more classes")
        return Network(sizes=(inputs, *hidden, outputs), activation=self.activation, output=output, slant=self.slant)

    def bind(self, samples: evomlp.Samples) -> PortableEvaluator:
        network = self.network(samples.inputs.shape[1], samples.targets)
        if samples.inputs.dtype == np.float64:
            return PortableEvaluator(network, samples)
        if self._on_torch:
            from evomlp_mlp.on_torch import TorchEvaluator

            return TorchEvaluator(network, samples, self.device or "cpu")
        if self.evaluator == "kernel" and not INSTRUCTION_SETS:
            raise InputError(
                'the C kernel was not built: install GCC or Clang and reinstall, or use "evaluator": "auto"'
            )
        use_kernel = INSTRUCTION_SETS and self.evaluator != "numpy"
        return KernelEvaluator(network, samples) if use_kernel else PortableEvaluator(network, samples)

    def load_libraries(self) -> None:
        if self._on_torch:
            try:
                from evomlp_mlp.on_torch import open_device
            except ImportError as error:
                raise InputError('this evaluator needs PyTorch: pip install ".[torch]" in the evomlp folder') from error
            open_device(self.device or "cpu")

    @property
    def _on_torch(self) -> bool:
        return self.evaluator == "torch" or self.device is not None
