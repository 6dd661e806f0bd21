"""Exports a model as an ONNX graph, its encoding included.

There is one input of shape [rows] for each column, under the column's name. It holds strings, or
doubles with NaN for empty; a date is given as days from 1970. The outputs are "prediction" and,
for classes, "probabilities"; or for each of several targets, "prediction_<target>".
"""

import json
import math
import re

import numpy as np

from evomlp import InputError
from evomlp_learn.exportable import members_as_layers
from evomlp_learn.exports.onnx_graph import Graph
from evomlp_learn.exports.onnx_layers import run_member
from evomlp_learn.model import MIN_PROBABILITY, TrainedModel
from evomlp_tables import ColumnSchema
from evomlp_tables.gaps import LEAST_IN_NINES, NINES
from evomlp_tables.labels import Spellings
from evomlp_training.encoding import CategoryCode, NumberCode

_SPACE = r"[\s\p{Z}]"


def onnx_bytes(model: TrainedModel) -> bytes:
    """Returns the content of an .onnx file that predicts as the model does.

    Raises:
        InputError: If the onnx package is not installed.
    """
    try:
        import onnx
    except ImportError as error:
        raise InputError(
            'ONNX export needs the onnx package: pip install ".[onnx]" in the evomlp folder'
        ) from error

    input_names = [_input_name(code.name, model) for code in model.encoding.columns]
    graph = Graph(onnx, input_names)
    inputs = _encode_columns(graph, input_names, model)
    weighted_outputs = [run_member(graph, inputs, *member) for member in members_as_layers(model)]
    outputs = graph.cast(graph("Sum", *weighted_outputs), "DOUBLE")
    if model.classes:
        _predict_class(graph, outputs, model)
    else:
        _predict_number(graph, outputs, model)
    return _serialise(graph, model)


def _input_name(column_name: str, model: TrainedModel) -> str:
    if column_name in (*model.prediction_names, "probabilities"):
        return f"{column_name} (input)"
    return column_name


def _serialise(graph: Graph, model: TrainedModel) -> bytes:
    helper = graph.onnx.helper
    matches_text = bool(model.spellings)  # RegexFullMatch needs the later versions.
    exported = helper.make_model(
        helper.make_graph(graph.nodes, "evomlp", graph.inputs, graph.outputs, graph.constants),
        producer_name="evomlp",
        ir_version=9 if matches_text else 8,
        opset_imports=[helper.make_opsetid("", 20 if matches_text else 17)],
    )
    helper.set_model_props(exported, {"classes": json.dumps(model.classes)})
    graph.onnx.checker.check_model(exported)
    return exported.SerializeToString()


def _encode_columns(graph: Graph, input_names: list[str], model: TrainedModel) -> str:
    """Declares the graph's inputs, and returns the networks' inputs (rows, inputs)."""
    encoded = []
    for name, code in zip(input_names, model.encoding.columns, strict=True):
        column = graph("Unsqueeze", name, [1])
        if isinstance(code, CategoryCode):
            graph.declare_input(name, "STRING")
            encoded.append(_encode_category(graph, column, code, model.spellings[code.name]))
        else:
            graph.declare_input(name, "DOUBLE")
            encoded += _encode_number(graph, column, code, model.reading.of(code.name))
    return graph.cast(graph("Concat", *encoded, axis=1), "FLOAT")


def _encode_number(graph: Graph, column: str, code: NumberCode, schema: ColumnSchema) -> list[str]:
    """Returns the scaled value, and the flag for an empty cell if the code has one."""
    is_empty = _is_empty(graph, column, schema)
    x = graph("Where", is_empty, code.fill, column)
    if code.squash:
        centre, width = code.squash
        x = _asinh(graph, graph("Div", graph("Sub", x, centre), width))
    x = graph("Clip", graph("Add", graph("Mul", x, code.scale), code.offset), *code.clip)
    if code.flags_empty:
        return [x, graph.cast(is_empty, "DOUBLE")]
    return [x]


def _asinh(graph: Graph, x: str) -> str:
    """Spells out asinh, which runtimes have only for float32."""
    root = graph("Sqrt", graph("Add", graph("Mul", x, x), 1.0))
    return graph("Mul", graph("Sign", x), graph("Log", graph("Add", graph("Abs", x), root)))


def _is_empty(graph: Graph, column: str, schema: ColumnSchema) -> str:
    """Marks NaN, the column's gap codes, and numbers like -9999 far outside its range."""
    is_empty = graph("Not", graph("Equal", column, column))
    for gap_code in schema.gap_codes:
        is_empty = graph("Or", is_empty, graph("Equal", column, float(gap_code)))
    if schema.plausible:
        low, high = schema.plausible
        is_outside = graph("Or", graph("Less", column, low), graph("Greater", column, high))
        is_gap_code = graph("And", is_outside, _is_written_in_nines(graph, column))
        is_empty = graph("Or", is_empty, is_gap_code)
    return is_empty


def _is_written_in_nines(graph: Graph, column: str) -> str:
    size = graph("Abs", column)
    logarithm = graph("Div", graph("Log", size), math.log(10))
    fraction = graph("Sub", logarithm, graph("Floor", logarithm))
    is_in_range = [
        graph("And", graph("Greater", fraction, low), graph("Less", fraction, high))
        for low, high in NINES
    ]
    return graph("And", graph("GreaterOrEqual", size, LEAST_IN_NINES), graph("Or", *is_in_range))


def _encode_category(graph: Graph, column: str, code: CategoryCode, spellings: Spellings) -> str:
    matches = [
        graph("RegexFullMatch", column, pattern=_level_pattern(level, spellings))
        for level in code.levels
    ]
    return graph("Where", graph("Concat", *matches, axis=1), code.on, code.off)


def _level_pattern(level: str, spellings: Spellings) -> str:
    """Returns an RE2 expression for all texts that stand for the level."""
    exact = [_escape(text) for text, meaning in spellings.exact.items() if meaning == level]
    loose = [_form_pattern(form) for form, meaning in spellings.forms().items() if meaning == level]
    return f"{_SPACE}*(?:{'|'.join(exact + loose)}){_SPACE}*"


def _form_pattern(form: str) -> str:
    """Returns an RE2 expression for the texts that `label_key` turns into the form."""
    if re.fullmatch(r"-?\d+", form):
        ending = "(?:[.,]0{0,2})?"
    elif form:
        ending = r"\.?"
    else:
        ending = ""
    words = f"{_SPACE}+".join(_escape(word) for word in form.split(" "))
    return f"(?i:{words}{ending})"


def _escape(text: str) -> str:
    return "".join(letter if letter.isalnum() else f"\\x{{{ord(letter):x}}}" for letter in text)


def _predict_number(graph: Graph, outputs: str, model: TrainedModel) -> None:
    form = model.encoding.form
    values = graph("Add", graph("Mul", outputs, form.scale), form.offset)
    values = graph("Max", values, model.decision.floors)
    for index, name in enumerate(model.prediction_names):
        graph("Gather", values, index, axis=1, name=name)
        graph.declare_output(name, "DOUBLE", ["rows"])


def _predict_class(graph: Graph, outputs: str, model: TrainedModel) -> None:
    target = model.encoding.target
    decision = model.decision
    scaled = graph("Div", graph("Sub", outputs, target.off), target.on - target.off)
    scaled = graph("Clip", scaled, MIN_PROBABILITY, 1.0)
    if target.width == 1:
        graph("Concat", graph("Sub", 1.0, scaled), scaled, axis=1, name="probabilities")
        is_second = graph("GreaterOrEqual", outputs, decision.threshold)
        class_index = graph("Squeeze", graph.cast(is_second, "INT64"), [1])
    else:
        graph("Div", scaled, graph("ReduceSum", scaled, [1]), name="probabilities")
        payoffs = graph("MatMul", outputs, decision.payoff) if decision.payoff else outputs
        class_index = graph("ArgMax", payoffs, axis=1, keepdims=0)
    graph("Gather", np.array(target.classes, dtype=object), class_index, name="prediction")
    graph.declare_output("prediction", "STRING", ["rows"])
    graph.declare_output("probabilities", "DOUBLE", ["rows", len(target.classes)])
