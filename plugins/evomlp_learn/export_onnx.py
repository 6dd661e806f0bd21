"""A model as an ONNX graph, encoding included.

There is one input of shape [rows] for each column, under its name: doubles with NaN for empty (a date as days from
1970), or strings. The outputs are "prediction" and, for classes, "probabilities".
"""

import json
import math
import re
from typing import Any

import numpy as np

from evomlp import InputError
from evomlp.encoding import CategoryCode, NumberCode
from evomlp_learn.model import LEAST_SHARE, Member, TrainedModel
from evomlp_tables import ColumnSchema
from evomlp_tables.gaps import LEAST_IN_NINES, NINES
from evomlp_tables.labels import Spellings

_SPACE = r"[\s\p{Z}]"
_OUTPUTS = ("prediction", "probabilities")


class _Graph:
    """Calling it adds a node. An operand is a tensor's name, or a constant."""

    def __init__(self, onnx: Any, taken: list[str]) -> None:
        self.onnx, self.nodes, self.constants = onnx, list[Any](), list[Any]()
        self._prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in taken))

    def __call__(self, operation: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        name = name or f"{self._prefix}{operation}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operation, names, [name], **attributes))
        return name

    def cast(self, tensor: str, to: str) -> str:
        return self("Cast", tensor, to=getattr(self.onnx.TensorProto, to))

    def _constant(self, value: Any) -> str:
        name = f"{self._prefix}constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name


def onnx_bytes(model: TrainedModel) -> bytes:
    try:
        import onnx
    except ImportError as error:
        raise InputError('ONNX export needs the onnx package: pip install ".[onnx]" in the evomlp folder') from error
    helper, types, target = onnx.helper, onnx.TensorProto, model.encoding.target
    names = [code.name + " (input)" * (code.name in _OUTPUTS) for code in model.encoding.columns]
    graph, inputs, encoded = _Graph(onnx, names), [], []
    for name, code in zip(names, model.encoding.columns, strict=True):
        inputs.append(
            helper.make_tensor_value_info(name, types.STRING if code.kind == "category" else types.DOUBLE, ["rows"])
        )
        column = graph("Unsqueeze", name, [1])
        if isinstance(code, CategoryCode):
            encoded.append(_category(graph, column, code, model.spellings[code.name]))
        else:
            encoded += _number(graph, column, code, model.reading.of(code.name))
    features = graph.cast(graph("Concat", *encoded, axis=1), "FLOAT")
    total = graph.cast(graph("Sum", *(_network(graph, features, member) for member in model.members)), "DOUBLE")

    outputs = [helper.make_tensor_value_info("prediction", types.STRING if target.classes else types.DOUBLE, ["rows"])]
    if target.classes:
        _decide(graph, total, model)
        outputs.append(helper.make_tensor_value_info("probabilities", types.DOUBLE, ["rows", len(target.classes)]))
    else:
        value, least = graph("Add", graph("Mul", total, target.scale), target.offset), model.decision.least
        graph("Squeeze", value if least is None else graph("Max", value, least), [1], name="prediction")
    exported = helper.make_model(
        helper.make_graph(graph.nodes, "evomlp", inputs, outputs, graph.constants),
        producer_name="evomlp",
        ir_version=9 if model.spellings else 8,
        opset_imports=[helper.make_opsetid("", 20 if model.spellings else 17)],  # Matching text takes the later one.
    )
    helper.set_model_props(exported, {"classes": json.dumps(target.classes)})
    onnx.checker.check_model(exported)
    return exported.SerializeToString()


def _number(graph: _Graph, column: str, code: NumberCode, schema: ColumnSchema) -> list[str]:
    is_empty = graph("Not", graph("Equal", column, column))
    for gap_code in schema.gap_codes:
        is_empty = graph("Or", is_empty, graph("Equal", column, float(gap_code)))
    if schema.plausible:
        low, high = schema.plausible
        is_outside = graph("Or", graph("Less", column, low), graph("Greater", column, high))
        is_empty = graph("Or", is_empty, graph("And", is_outside, _is_written_in_nines(graph, column)))
    x = graph("Where", is_empty, code.fill, column)
    if code.squash:  # asinh, which runtimes have only for float32.
        x = graph("Div", graph("Sub", x, code.squash[0]), code.squash[1])
        root = graph("Sqrt", graph("Add", graph("Mul", x, x), 1.0))
        x = graph("Mul", graph("Sign", x), graph("Log", graph("Add", graph("Abs", x), root)))
    x = graph("Clip", graph("Add", graph("Mul", x, code.scale), code.offset), *code.clip)
    return [x, graph.cast(is_empty, "DOUBLE")] if code.flags_empty else [x]


def _is_written_in_nines(graph: _Graph, column: str) -> str:
    size = graph("Abs", column)
    logarithm = graph("Div", graph("Log", size), math.log(10))
    fraction = graph("Sub", logarithm, graph("Floor", logarithm))
    ranges = [graph("And", graph("Greater", fraction, low), graph("Less", fraction, high)) for low, high in NINES]
    return graph("And", graph("GreaterOrEqual", size, LEAST_IN_NINES), graph("Or", *ranges))


def _category(graph: _Graph, column: str, code: CategoryCode, spellings: Spellings) -> str:
    matches = [graph("RegexFullMatch", column, pattern=_pattern(level, spellings)) for level in code.levels]
    return graph("Where", graph("Concat", *matches, axis=1), code.on, code.off)


def _pattern(level: str, spellings: Spellings) -> str:
    """An RE2 expression for the texts that stand for the level. It undoes what `fold` does."""

    def literal(text: str) -> str:
        return "".join(letter if letter.isalnum() else f"\\x{{{ord(letter):x}}}" for letter in text)

    choices = [literal(text) for text, own in spellings.exact.items() if own == level]
    for form, own in spellings.forms().items():
        if own == level:
            ending = "(?:[.,]0{0,2})?" if re.fullmatch(r"-?\d+", form) else r"\.?" if form else ""
            choices.append(f"(?i:{f'{_SPACE}+'.join(map(literal, form.split(' ')))}{ending})")
    return f"{_SPACE}*(?:{'|'.join(choices)}){_SPACE}*"


def _network(graph: _Graph, x: str, member: Member) -> str:
    network = member.network
    layers = network.layers(member.weights.astype(np.float32))
    for depth, (weights, biases) in enumerate(layers, start=1):
        x = graph("Gemm", x, weights, biases[:, 0], transB=1)
        function = network.output if depth == len(layers) else network.activation
        if function == "sigmoid":
            x = graph("Mul", x, np.float32(network.slant))
        x = graph("Identity" if function == "linear" else function.title(), x)
    return graph("Mul", x, np.float32(member.share))


def _decide(graph: _Graph, total: str, model: TrainedModel) -> None:
    target, decision = model.encoding.target, model.decision
    shares = graph("Clip", graph("Div", graph("Sub", total, target.off), target.on - target.off), LEAST_SHARE, 1.0)
    if target.width == 1:
        graph("Concat", graph("Sub", 1.0, shares), shares, axis=1, name="probabilities")
        choice = graph("Squeeze", graph.cast(graph("GreaterOrEqual", total, decision.threshold), "INT64"), [1])
    else:
        graph("Div", shares, graph("ReduceSum", shares, [1]), name="probabilities")
        choice = graph(
            "ArgMax", graph("MatMul", total, decision.payoff) if decision.payoff else total, axis=1, keepdims=0
        )
    graph("Gather", np.array(target.classes, dtype=object), choice, name="prediction")
