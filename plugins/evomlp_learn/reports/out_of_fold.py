"""Writes the prediction for each tested row, by the model that never saw that row."""

import csv
from typing import TextIO

import numpy as np

from evomlp import Array
from evomlp_learn.prediction import csv_header, csv_rows
from evomlp_learn.tested import MODEL
from evomlp_learn.training import Training
from evomlp_tables import LoadedTable


def write_out_of_fold(training: Training, loaded: LoadedTable, stream: TextIO) -> None:
    """Writes a CSV in the order of the table's file, with each row's line in that file."""
    assert training.table.source_rows is not None
    rows = training.table.source_rows[training.tested_rows]
    columns = [("line", loaded.lines[rows])]
    for name, cells in loaded.identifiers.items():
        columns.append((name, np.array(cells.texts(), object)[rows]))
    columns += [("fold", training.tested.splits + 1), *_answers(training).items()]
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(csv_header([name for name, _ in columns]))
    order = np.argsort(rows, kind="stable")
    writer.writerows(csv_rows(values[order] for _, values in columns))


def _answers(training: Training) -> dict[str, Array]:
    model, actual, answers = training.model, training.tested.actual, training.tested.answers[MODEL]
    if model.classes:
        values = answers.values
        probabilities = np.hstack([1 - values, values]) if values.shape[1] == 1 else values
        labels = {"actual": np.array(model.classes, object)[actual.labels]}
        return labels | model.columns_of_classes(answers.decided, probabilities)
    true_values = {
        f"actual{suffix}": actual.values[:, i] for i, suffix in enumerate(model.suffixes)
    }
    return true_values | model.columns_of_numbers(answers.values, answers.margins)
