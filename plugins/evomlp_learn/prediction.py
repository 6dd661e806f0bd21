"""`evomlp predict`: read a table as a model expects it, and write one row for each of its rows."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from evomlp import Array, Column
from evomlp.encoding import CategoryCode, NumberCode
from evomlp.files import as_csv_text
from evomlp_learn.model import TrainedModel
from evomlp_tables import ReadOptions
from evomlp_tables.new_rows import find_columns, read_as_trained
from evomlp_tables.notes import some
from evomlp_tables.sheet import open_sheet
from evomlp_tables.useless import is_named_like_an_id

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Predictions:
    model: TrainedModel
    outputs: Array
    outside: list[str]
    """For each row, why it is unlike the training data, or ""."""
    identifiers: dict[str, list[str]]
    """The file's ID columns, carried along."""
    empty_rows_above: Array
    """For each row, how many rows without any content stand directly above it in the file."""
    notes: list[str]

    def write_csv(self, stream: TextIO) -> None:
        """An empty row gets no prediction but keeps its line, so that the output lines up with the file."""
        writer = csv.writer(stream, lineterminator="\n")
        probabilities = (f"probability_{name}" for name in self.model.classes)
        header = [*map(as_csv_text, self.identifiers), "prediction", *probabilities, "outside"]
        writer.writerow(header)
        empty_row = [""] * (len(header) - 1) + ["the row is empty"]
        for row, above in zip(self._rows(), self.empty_rows_above.tolist(), strict=True):
            if above:
                writer.writerows([empty_row] * above)
            writer.writerow(row)

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        model = self.model
        labels = np.array([as_csv_text(name) for name in model.classes], dtype=object)
        for first in range(0, len(self.outputs), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            columns = [[as_csv_text(cell) for cell in cells[rows]] for cells in self.identifiers.values()]
            predicted = model.predictions(self.outputs[rows])
            if model.classes:
                columns += [labels[predicted].tolist(), *model.probabilities(self.outputs[rows]).T.round(9).tolist()]
            else:
                columns.append([f"{value:.12g}" for value in predicted])
            yield from zip(*columns, map(as_csv_text, self.outside[rows]), strict=True)


def predict_file(model: TrainedModel, path: Path, options: ReadOptions) -> Predictions:
    """Predicts each row of a file, whose columns may stand in any order."""
    kinds = {code.name: code.kind for code in model.encoding.columns}
    with open_sheet(path, options, kinds, model.reading) as sheet:
        indices = find_columns(sheet, kinds, model.encoding.target.name, model.reading)
        read = [
            read_as_trained(sheet, index, name, kind, model.reading)
            for index, (name, kind) in zip(indices, kinds.items(), strict=True)
        ]
        identifiers = {
            name: sheet.texts(index)
            for index, name in enumerate(sheet.names)
            if index not in indices and is_named_like_an_id(name)
        }
    columns, outside = model.as_trained(read), model.outside(read)
    notes = list(sheet.notes)
    for code, written, column in zip(model.encoding.columns, read, columns, strict=True):
        notes += _remarks(code, written, column)
    if any(outside):
        notes.append(
            f"rows that are unlike the training data: {sum(map(bool, outside)):,}; the column outside says why"
        )
    empty_rows_above = np.bincount(np.searchsorted(sheet.lines, sheet.empty_lines), minlength=len(sheet))
    return Predictions(model, model.outputs(read), outside, identifiers, empty_rows_above, notes)


def _remarks(code: NumberCode | CategoryCode, written: Column, column: Column) -> Iterator[str]:
    if column.missing.any():
        yield f"{code.name}: {column.missing.sum():,} empty"
    if isinstance(code, NumberCode):
        codes = [f"{value:g}" for value in np.unique(written.values[column.missing & ~written.missing])]
        if codes:
            yield f"{code.name}: {some(codes, 5)} is taken to mean empty"
        return
    unseen = [level for level in column.levels if level and level not in (*code.levels, *code.known)]
    if unseen:
        taken = repr(code.known[0]) if code.known else "none of the known ones"
        yield f"{code.name}: new or rare values count as {taken}: {some(unseen, 5)}"
