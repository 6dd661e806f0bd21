"""Converts a pandas DataFrame to evomlp's columns, and a model's answers back.

Columns that pandas holds as numbers or dates are taken as they are. The others go through the
table reader, as the cells of a file would.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from evomlp import Column, ColumnKind, InputError
from evomlp_learn.explanation import typical_row
from evomlp_learn.model import TrainedModel
from evomlp_learn.prediction import NO_INTERVALS, answers
from evomlp_tables import ColumnSchema, ReadError, ReadOptions, TableSchema
from evomlp_tables.cells import Grid
from evomlp_tables.columns import unique_names
from evomlp_tables.declared import grid_of_frame
from evomlp_tables.kinds import read_column
from evomlp_tables.new_rows import find_columns, read_as_trained
from evomlp_tables.sheet import Sheet


def read_frame(frame: Any) -> tuple[list[Column], TableSchema]:
    """Returns the columns of a DataFrame to train on, and the record of how its text was read."""
    series = _series_of(frame)
    columns = [_typed_column(values, None) for values in series]
    untyped = [index for index, column in enumerate(columns) if column is None]
    table_schema = TableSchema()
    if untyped:
        sheet = Sheet(grid_of_frame([series[index] for index in untyped]), ReadOptions())
        schemas: dict[str, ColumnSchema] = {}
        with advice_for_frames():
            for sheet_index, frame_index in enumerate(untyped):
                read = read_column(sheet, sheet_index)
                columns[frame_index] = read.column
                schemas[read.column.name] = read.schema
        table_schema = sheet.schema(schemas)
    return [column for column in columns if column is not None], table_schema


def read_new_frame(
    frame: Any, trained: Sequence[tuple[str, ColumnKind]], schema: TableSchema
) -> list[Column]:
    """Returns the columns of a DataFrame to predict.

    Args:
        frame: The DataFrame, with its columns in the order of training.
        trained: The name and kind that each column had in training.
        schema: How the training table was read.
    """
    series = _series_of(frame)
    columns = [
        _typed_column(values, kind) for values, (_, kind) in zip(series, trained, strict=True)
    ]
    untyped = [index for index, column in enumerate(columns) if column is None]
    if untyped:
        sheet = _like_the_training_file([series[index] for index in untyped], ReadOptions(), schema)
        with advice_for_frames():
            for sheet_index, frame_index in enumerate(untyped):
                name, kind = trained[frame_index]
                columns[frame_index] = read_as_trained(sheet, sheet_index, name, kind, schema)
    return [column for column in columns if column is not None]


def predict_frame(model: TrainedModel, rows: Any, explain: bool) -> Any:
    """Does the work of `TrainedModel.predict`."""
    frame = as_frame(rows)
    import pandas

    kinds = model.kinds
    inputs = frame.iloc[:, _positions_of_inputs(model, frame)]
    if len(frame):
        columns = read_new_frame(inputs, list(kinds.items()), model.reading)
        columns = [replace(column, name=name) for column, name in zip(columns, kinds, strict=True)]
    else:
        columns = typical_row(model)  # Its answer has the right columns.
    if not model.classes and not model.margins:
        warnings.warn(NO_INTERVALS, stacklevel=3)
    parts = [pandas.DataFrame(part) for part in answers(model, model.as_trained(columns), explain)]
    return pandas.concat(parts).iloc[: len(frame)].set_axis(frame.index)


def as_frame(rows: Any) -> Any:
    """Returns a DataFrame of anything that makes one, or of one row as a dict or a Series."""
    try:
        import pandas
    except ImportError as error:
        raise InputError(
            'this needs the pandas package: pip install ".[pandas]" in the evomlp folder'
        ) from error
    is_one_row = isinstance(rows, dict) and all(np.ndim(cell) == 0 for cell in rows.values())
    try:
        return pandas.DataFrame([rows] if is_one_row or isinstance(rows, pandas.Series) else rows)
    except (TypeError, ValueError) as error:
        raise InputError(f"give the rows as a pandas DataFrame ({error})") from error


def sheet_of_frame(rows: Any, schema: TableSchema) -> Sheet:
    """Returns a DataFrame, with its index if that has a name, to be read as a file would be."""
    frame = as_frame(rows.to_frame() if hasattr(rows, "to_frame") else rows)
    if not len(frame):
        raise InputError("the frame has no rows")
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    return _like_the_training_file(_series_of(frame), ReadOptions(decimal="."), schema)


def _like_the_training_file(series: list[Any], options: ReadOptions, schema: TableSchema) -> Sheet:
    """Text in a frame was most likely read from such a file, which so settles 03/04/2024."""
    return Sheet(replace(grid_of_frame(series), separator=schema.separator), options, schema)


def _positions_of_inputs(model: TrainedModel, frame: Any) -> list[int]:
    """Finds them as in a file. A frame whose columns are only numbered has no header."""
    width = frame.shape[1]
    header = [] if list(frame.columns) == list(range(width)) else list(map(str, frame.columns))
    if not header and width == len(model.kinds):
        return list(range(width))
    sheet = Sheet(Grid(unique_names(header, width), [], np.arange(0), header), ReadOptions())
    try:
        return find_columns(sheet, model.kinds, model.targets, model.reading)
    except InputError as error:
        raise InputError(f"the frame: {error}") from None


def _series_of(frame: Any) -> list[Any]:
    return [frame.iloc[:, index].infer_objects() for index in range(frame.shape[1])]


def _typed_column(series: Any, trained_kind: ColumnKind | None) -> Column | None:
    """Returns the column if pandas holds it as dates or numbers and training did too, or None."""
    # NumPy's letters: M date, m duration, f float, i and u integer, b boolean.
    dtype_kind = series.dtype.kind
    if dtype_kind == "M" and trained_kind in (None, "date"):
        return _date_column(series)
    if dtype_kind in "fium" and trained_kind in (None, "number"):
        return _number_column(series)
    if dtype_kind == "b" and trained_kind == "number":
        return _number_column(series)
    return None


def _date_column(series: Any) -> Column:
    import pandas

    since_1970 = pandas.to_datetime(series, utc=True) - pandas.Timestamp(0, tz="UTC")
    days = since_1970 / pandas.Timedelta(days=1)
    return Column(str(series.name), days.to_numpy(np.float64, na_value=np.nan), "date")


def _number_column(series: Any) -> Column:
    name = str(series.name)
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    values = series.to_numpy(np.float64, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f"column {name!r} contains infinity")
    return Column(name, values)


@contextmanager
def advice_for_frames() -> Iterator[None]:
    """Replaces the advice in the reader's errors, which names options of the command line."""
    try:
        yield
    except ReadError as error:
        raise InputError(
            f"{error.cause} Correct it, or convert the column with pandas first."
        ) from None
