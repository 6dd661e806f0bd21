"""Writes a network's layers as rows of a spreadsheet: their numbers, then their formulas."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from openpyxl.utils import get_column_letter

from evomlp import Array, InputError
from evomlp_learn.exportable import AnyLayer
from evomlp_learn.stack import Matern, Products, Ramps, Untransform
from evomlp_networks.layers import Dense, Radial

_MOST_COLUMNS = 16_383
_NEEDS_ESCAPING = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ACTIVATIONS = {
    "linear": "{x}",
    "sigmoid": "(1+TANH({slant}*({x})/2))/2",
    "silu": "({x})*(1+TANH(({x})/2))/2",
    "tanh": "TANH({x})",
    "relu": "MAX({x},0)",
}


def write_text(cell: Any, text: str) -> None:
    """Writes text that stays text, even if it looks like a formula or an error."""
    cell.value = _NEEDS_ESCAPING.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    cell.data_type = "s"
    cell.quotePrefix = not text[:1].isalnum()  # It then stays text after it is edited, too.


def literal(number: float) -> str:
    """Returns a number as it stands in a formula."""
    return f"({float(number)!r})".upper()


def clipped(formula: str, low: float, high: float) -> str:
    """Returns a formula that keeps another within a range."""
    return f"MIN(MAX({formula},{literal(low)}),{literal(high)})"


@dataclass(frozen=True)
class Row:
    """Cells side by side, from column B on. As text it is their range, and it lists each cell."""

    number: int
    length: int

    def __str__(self) -> str:
        return f"{self[0]}:{self[self.length - 1]}"

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> str:
        return f"${get_column_letter(index + 2)}${self.number}"

    def __iter__(self) -> Iterator[str]:
        return (self[index] for index in range(self.length))


class Calculation:
    """A sheet that grows by one titled row at a time."""

    def __init__(self, sheet: Any) -> None:
        self._sheet = sheet
        self._rows = 0
        sheet.column_dimensions["A"].width = 30

    def from_elsewhere(self, cells: str) -> str:
        """Returns how another sheet refers to one of its cells or ranges."""
        return f"{self._sheet.title}!{cells}"

    def formulas(self, title: str, formulas: Sequence[str]) -> Row:
        """Adds a row of formulas, which are given without their equals sign."""
        return self._add(title, [f"={formula}" for formula in formulas])

    def numbers(self, title: str, numbers: Iterable[float]) -> Row:
        """Adds a row of numbers."""
        return self._add(title, list(map(float, numbers)))

    def texts(self, title: str, texts: Sequence[str]) -> Row:
        """Adds a row of text."""
        row = self._add(title, [None] * len(texts))
        for column, text in enumerate(texts, start=2):
            write_text(self._sheet.cell(row.number, column), text)
        return row

    def _add(self, title: str, values: Sequence[object]) -> Row:
        if len(values) > _MOST_COLUMNS:
            raise InputError(
                f"a layer of {len(values):,} values is too wide for a workbook; "
                "train a small model with `evomlp train --simple`, on fewer columns if need be"
            )
        self._rows += 1
        write_text(self._sheet.cell(self._rows, 1), title)
        for column, value in enumerate(values, start=2):
            self._sheet.cell(self._rows, column, value)
        return Row(self._rows, len(values))


def cell_count(layers: Iterable[object]) -> int:
    """Returns how many numbers the layers hold."""
    parts = [part for layer in layers for part in vars(layer).values()]
    own = sum(part.size for part in parts if isinstance(part, np.ndarray))
    return own + sum(cell_count([part]) for part in parts if isinstance(part, Dense | Radial))


def run_layers(sheet: Calculation, layers: Sequence[AnyLayer], inputs: Row, name: str) -> Row:
    """Writes a network, and returns the row of its outputs."""
    for depth, layer in enumerate(layers, start=1):
        inputs = sheet.formulas(f"{name}, layer {depth}", _formulas_of(sheet, layer, inputs))
    return inputs


def _formulas_of(sheet: Calculation, layer: AnyLayer, x: Row) -> list[str]:
    if isinstance(layer, Dense):
        return _dense(sheet, layer, x)
    if isinstance(layer, Ramps | Products | Untransform):
        return _without_weights(layer, x)
    if isinstance(layer, Matern):
        scaled = [f"{own}*{literal(scale)}" for own, scale in zip(x, layer.scales, strict=True)]
        x = sheet.formulas("scaled", scaled)
        roots = [f"SQRT(SUMXMY2({x},{sheet.numbers('centre', own)}))" for own in layer.centres]
        distances = sheet.formulas("distances", roots)
        units = sheet.formulas("units", [f"(1+{own})*EXP(-{own})" for own in distances])
        return _weighted_sums(sheet, layer.weights, units)
    if isinstance(layer, Radial):
        return [f"EXP(MAX({exponent},-700))" for exponent in _exponents(sheet, layer, x)]
    strengths = sheet.formulas("strengths", _softmax(sheet, _exponents(sheet, layer.premises, x)))
    values = _dense(sheet, layer.consequents, x)
    rules = len(strengths)
    by_output = [
        sheet.formulas("rules", values[i : i + rules]) for i in range(0, len(values), rules)
    ]
    return [f"SUMPRODUCT({strengths},{own})" for own in by_output]


def _without_weights(layer: Ramps | Products | Untransform, x: Row) -> list[str]:
    if isinstance(layer, Ramps):
        middles = (layer.lows + layer.highs) / 2
        return [
            f"{clipped(x[source], low, high)}-{literal(middle)}"
            for source, low, high, middle in zip(
                layer.sources, layer.lows, layer.highs, middles, strict=True
            )
        ]
    if isinstance(layer, Products):
        return [*x, *(f"{x[i]}*{x[j]}" for i, j in zip(layer.firsts, layer.seconds, strict=True))]
    form = "EXP({})" if layer.function == "exp" else "{}^2"
    return [form.format(clipped(own, layer.low, layer.high)) for own in x]


def _weighted_sums(sheet: Calculation, weights: Array, x: Row) -> list[str]:
    return [f"SUMPRODUCT({sheet.numbers('weights', own)},{x})" for own in weights]


def _dense(sheet: Calculation, layer: Dense, x: Row) -> list[str]:
    products = _weighted_sums(sheet, layer.weights, x)
    sums = [f"{own}+{literal(bias)}" for own, bias in zip(products, layer.biases, strict=True)]
    if layer.activation == "softmax":
        return _softmax(sheet, sums)
    return [_ACTIVATIONS[layer.activation].format(x=own, slant=layer.slant) for own in sums]


def _softmax(sheet: Calculation, formulas: list[str]) -> list[str]:
    sums = sheet.formulas("sums", formulas)
    powers = sheet.formulas("powers", [f"EXP(MAX({own}-MAX({sums}),-700))" for own in sums])
    return [f"{own}/SUM({powers})" for own in powers]


def _exponents(sheet: Calculation, layer: Radial, x: Row) -> list[str]:
    return [
        f"-SUMPRODUCT((({x}-{sheet.numbers('centre', centre)})/{sheet.numbers('widths', own)})^2)/2"
        for centre, own in zip(layer.centres, layer.widths, strict=True)
    ]
