"""How a model file holds a stack: each layer's kind and options as JSON, and its arrays apart."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Literal, Self

import numpy as np
from pydantic import Field

from evomlp import Array, Options
from evomlp_learn.stack import Matern, Products, Ramps, Stack, StackLayer, Untransform
from evomlp_networks.layers import Dense

Kind = Literal["dense", "ramps", "products", "matern", "untransform"]

_CLASSES: dict[Kind, type[StackLayer]] = {
    "dense": Dense,
    "ramps": Ramps,
    "products": Products,
    "matern": Matern,
    "untransform": Untransform,
}


class LayerEntry(Options):
    """One layer. Of layer j of member i, the array NAME is in layer-i-j-NAME.npy."""

    kind: Kind
    options: dict[str, float | str] = {}
    """What it has besides its arrays, such as an activation."""


class StackEntry(Options):
    """One network that `train` made, as its layers in order."""

    layers: tuple[LayerEntry, ...] = Field(min_length=1)
    share: float = Field(gt=0, le=1)
    """Of the average."""

    @classmethod
    def of(cls, stack: Stack, share: float) -> Self:
        """Returns the entry of a stack."""
        kinds = {layer_class: kind for kind, layer_class in _CLASSES.items()}
        layers = []
        for layer in stack.layers:
            options = {name: x for name, x in vars(layer).items() if not isinstance(x, np.ndarray)}
            layers.append(LayerEntry(kind=kinds[type(layer)], options=options))
        return cls(layers=tuple(layers), share=share)

    def read(self, member: int, read_array: Callable[[str], Array], widths: Sequence[int]) -> Stack:
        """Returns the stack, or raises ValueError or TypeError if its layers do not fit together.

        Args:
            member: Its index among the members.
            read_array: Returns the array in a file of the archive.
            widths: The numbers of inputs and of outputs that it must have.
        """
        layers = []
        width, outputs = widths
        for depth, entry in enumerate(self.layers):
            layer_class = _CLASSES[entry.kind]
            names = [field.name for field in fields(layer_class) if field.type is Array]
            arrays = {name: read_array(_file_name(member, depth, name)) for name in names}
            layers.append(layer_class(**arrays, **entry.options))  # type: ignore[arg-type]
            width = layers[-1].width_after(width)
        if width != outputs:
            raise ValueError(f"member {member} has {width} outputs")
        return Stack(layers)


def arrays_of(stack: Stack, member: int) -> dict[str, Array]:
    """Returns the arrays of the member with this index, by the names of their files."""
    return {
        _file_name(member, depth, name): np.ascontiguousarray(value)
        for depth, layer in enumerate(stack.layers)
        for name, value in vars(layer).items()
        if isinstance(value, np.ndarray)
    }


def _file_name(member: int, depth: int, name: str) -> str:
    return f"layer-{member}-{depth}-{name}.npy"
