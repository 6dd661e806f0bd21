"""Writes each kind of layer into an ONNX graph. Values pass between layers in float32."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from evomlp_learn.exportable import AnyLayer
from evomlp_learn.exports.onnx_graph import Graph
from evomlp_learn.stack import Matern, Products, Ramps, Untransform
from evomlp_networks.layers import Dense, Radial, Rules


def run_member(graph: Graph, inputs: str, layers: Sequence[AnyLayer], share: float) -> str:
    """Returns one network's outputs, multiplied by its share."""
    x = inputs
    for layer in layers:
        x = _WRITERS[type(layer)](graph, x, layer)
    return graph("Mul", x, np.float32(share))


def _radial(graph: Graph, x: str, layer: Radial) -> str:
    return graph.cast(graph("Exp", _exponents(graph, x, layer)), "FLOAT")


def _rules(graph: Graph, x: str, layer: Rules) -> str:
    rules = len(layer.premises.centres)
    strengths = graph.cast(graph("Softmax", _exponents(graph, x, layer.premises)), "FLOAT")
    outputs = len(layer.consequents.biases) // rules
    values = graph("Reshape", _dense(graph, x, layer.consequents), [-1, outputs, rules])
    weighted = graph("Mul", values, graph("Unsqueeze", strengths, [1]))
    return graph("ReduceSum", weighted, [2], keepdims=0)


def _ramps(graph: Graph, x: str, layer: Ramps) -> str:
    lows, highs = layer.lows.astype(np.float32), layer.highs.astype(np.float32)
    clipped = graph("Min", graph("Max", graph("Gather", x, layer.sources, axis=1), lows), highs)
    return graph("Sub", clipped, (lows + highs) / 2)


def _products(graph: Graph, x: str, layer: Products) -> str:
    if not len(layer.firsts):
        return x
    firsts, seconds = (graph("Gather", x, each, axis=1) for each in (layer.firsts, layer.seconds))
    return graph("Concat", x, graph("Mul", firsts, seconds), axis=1)


def _matern(graph: Graph, x: str, layer: Matern) -> str:
    centres = graph.cast(graph("Identity", layer.centres.T), "DOUBLE")
    scaled = graph("Mul", graph.cast(x, "DOUBLE"), layer.scales.astype(np.float64))
    lengths = graph("ReduceSum", graph("Mul", scaled, scaled), [1])
    lengths = graph("Add", lengths, np.square(layer.centres, dtype=np.float64).sum(axis=1))
    squares = graph("Sub", lengths, graph("Mul", graph("MatMul", scaled, centres), 2.0))
    distance = graph("Sqrt", graph("Max", squares, 0.0))
    values = graph("Mul", graph("Add", distance, 1.0), graph("Exp", graph("Neg", distance)))
    return graph.cast(graph("MatMul", values, layer.weights.T.astype(np.float64)), "FLOAT")


def _untransform(graph: Graph, x: str, layer: Untransform) -> str:
    x = graph("Clip", x, np.float32(layer.low), np.float32(layer.high))
    return graph("Exp", x) if layer.function == "exp" else graph("Mul", x, x)


def _dense(graph: Graph, x: str, layer: Dense) -> str:
    weights, biases = layer.weights.astype(np.float32), layer.biases.astype(np.float32)
    x = graph("Gemm", x, weights, biases, transB=1)
    if layer.activation == "silu":
        return graph("Mul", x, graph("Sigmoid", x))
    if layer.activation == "sigmoid":
        x = graph("Mul", x, np.float32(layer.slant))
    return graph("Identity" if layer.activation == "linear" else layer.activation.title(), x)


def _exponents(graph: Graph, x: str, layer: Radial) -> str:
    """Returns the logarithms of Gaussian units. Their terms cancel, so they need doubles."""
    origin, by_square, by_input, constants = layer.as_polynomial()
    moved = graph("Sub", graph.cast(x, "DOUBLE"), origin)
    squares = graph("MatMul", graph("Mul", moved, moved), by_square)
    return graph("Add", graph("Add", squares, graph("MatMul", moved, by_input)), constants)


_WRITERS: dict[type, Callable[[Graph, str, Any], str]] = {
    Dense: _dense,
    Radial: _radial,
    Rules: _rules,
    Ramps: _ramps,
    Products: _products,
    Matern: _matern,
    Untransform: _untransform,
}
