"""Builds an ONNX graph node by node."""

from typing import Any

import numpy as np


class Graph:
    """An ONNX graph under construction. Tensors are referred to by their names."""

    def __init__(self, onnx: Any, input_names: list[str]) -> None:
        self.onnx = onnx
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        # Inner names begin with more underscores than any input's, so they cannot collide.
        underscores = max(len(name) - len(name.lstrip("_")) for name in input_names)
        self._prefix = "_" * (underscores + 1)

    def __call__(self, operation: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        """Adds a node and returns its result. An operand is a tensor's name, or a constant."""
        operand_names = [
            operand if isinstance(operand, str) else self._constant(operand) for operand in operands
        ]
        name = name or f"{self._prefix}{operation}{len(self.nodes)}"
        node = self.onnx.helper.make_node(operation, operand_names, [name], **attributes)
        self.nodes.append(node)
        return name

    def cast(self, tensor: str, element_type: str) -> str:
        """Returns the tensor with elements of a type such as "DOUBLE"."""
        return self("Cast", tensor, to=getattr(self.onnx.TensorProto, element_type))

    def declare_input(self, name: str, element_type: str) -> None:
        """Adds an input with one value for each row."""
        self.inputs.append(self._value_info(name, element_type, ["rows"]))

    def declare_output(self, name: str, element_type: str, shape: list[str | int]) -> None:
        """Makes a tensor one of the graph's outputs."""
        self.outputs.append(self._value_info(name, element_type, shape))

    def _value_info(self, name: str, element_type: str, shape: list[str | int]) -> Any:
        type_code = getattr(self.onnx.TensorProto, element_type)
        return self.onnx.helper.make_tensor_value_info(name, type_code, shape)

    def _constant(self, value: Any) -> str:
        name = f"{self._prefix}constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name
