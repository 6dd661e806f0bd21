"""How a model file holds a stack: each layer's kind and options as JSON, and its arrays apart."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Literal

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
    """One layer, whose arrays have files of their own."""

    kind: Kind
    options: dict[str, float | str] = {}
    """What it has besides its arrays, such as an activation."""


class _Layers(Options):
    layers: tuple[LayerEntry, ...] = Field(min_length=1)

    def stack(self, owner: str, read_array: Callable[[str], Array], widths: Sequence[int]) -> Stack:
        """Returns the stack, or raises ValueError or TypeError if its layers do not fit together.

        Args:
            owner: How the names of its files begin.
            read_array: Returns the array in a file of the archive.
            widths: The numbers of inputs and of outputs that it must have.
        """
        layers = []
        width, outputs = widths
        for depth, entry in enumerate(self.layers):
            layer_class = _CLASSES[entry.kind]
            names = [field.name for field in fields(layer_class) if field.type is Array]
            arrays = {name: read_array(_file_name(owner, depth, name)) for name in names}
            layers.append(layer_class(**arrays, **entry.options))  # type: ignore[arg-type]
            width = layers[-1].width_after(width)
        if width != outputs:
            raise ValueError(f"{owner} has {width} outputs")
        return Stack(layers)


class StackEntry(_Layers):
    """One network that `train` made. Of member i, layer j has its array X in layer-i-j-X.npy."""

    share: float = Field(gt=0, le=1)
    """Of the average."""


class MarginEntry(_Layers):
    """One target's interval. Of target i, layer j of the noise has its X in margin-i-j-X.npy."""

    per_disagreement: float = Field(ge=0, allow_inf_nan=False)


def entries_of(stack: Stack) -> tuple[LayerEntry, ...]:
    """Returns what a stack's layers have besides their arrays."""
    kinds = {layer_class: kind for kind, layer_class in _CLASSES.items()}
    entries = []
    for layer in stack.layers:
        options = {name: x for name, x in vars(layer).items() if not isinstance(x, np.ndarray)}
        entries.append(LayerEntry(kind=kinds[type(layer)], options=options))
    return tuple(entries)


def arrays_of(stack: Stack, owner: str) -> dict[str, Array]:
    """Returns a stack's arrays by the names of their files, which begin with `owner`."""
    return {
        _file_name(owner, depth, name): np.ascontiguousarray(value)
        for depth, layer in enumerate(stack.layers)
        for name, value in vars(layer).items()
        if isinstance(value, np.ndarray)
    }


def _file_name(owner: str, depth: int, name: str) -> str:
    return f"{owner}-{depth}-{name}.npy"
