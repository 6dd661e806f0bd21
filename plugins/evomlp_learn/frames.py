"""A DataFrame's columns as evomlp's. Cells of no fixed type go through the reader, as a file's would."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from evomlp import Column, InputError
from evomlp.data import Kind
from evomlp_tables import ColumnSchema, ReadError, ReadOptions, TableSchema
from evomlp_tables.declared import grid_of_frame
from evomlp_tables.kinds import read_column
from evomlp_tables.new_rows import read_as_trained
from evomlp_tables.sheet import Sheet


def read_frame(frame: Any) -> tuple[list[Column], TableSchema]:
    """Returns the columns of a DataFrame to train on, and the record of how its text was read."""
    series = _series_of(frame)
    columns = {index: _typed(own, None) for index, own in enumerate(series)}
    untyped = [index for index, column in columns.items() if column is None]
    if not untyped:
        return list(filter(None, columns.values())), TableSchema()
    sheet = Sheet(grid_of_frame([series[index] for index in untyped]), ReadOptions())
    schemas = dict[str, ColumnSchema]()
    with _without_options():
        for position, index in enumerate(untyped):
            read = read_column(sheet, position)
            columns[index], schemas[read.column.name] = read.column, read.schema
    return list(filter(None, columns.values())), sheet.schema(schemas)


def read_new_frame(frame: Any, trained: Sequence[tuple[str, Kind]], schema: TableSchema) -> list[Column]:
    """Returns the columns of a DataFrame to predict, which stand in the order of the `trained` names and kinds."""
    series = _series_of(frame)
    columns = {index: _typed(own, kind) for index, (own, (_, kind)) in enumerate(zip(series, trained, strict=True))}
    untyped = [index for index, column in columns.items() if column is None]
    if untyped:
        sheet = Sheet(grid_of_frame([series[index] for index in untyped]), ReadOptions(), schema)
        with _without_options():
            for position, index in enumerate(untyped):
                columns[index] = read_as_trained(sheet, position, *trained[index], schema)
    return list(filter(None, columns.values()))


def _series_of(frame: Any) -> list[Any]:
    return [frame.iloc[:, index].infer_objects() for index in range(frame.shape[1])]


def _typed(series: Any, kind: Kind | None) -> Column | None:
    """The column, if pandas already holds it as dates or numbers and that suits its kind in training."""
    import pandas

    name = str(series.name)
    if series.dtype.kind == "M" and kind in (None, "date"):
        days = (pandas.to_datetime(series, utc=True) - pandas.Timestamp(0, tz="UTC")) / pandas.Timedelta(days=1)
        return Column(name, days.to_numpy(np.float64, na_value=np.nan), "date")
    if (series.dtype.kind in "fium" and kind is None) or (series.dtype.kind in "fiumb" and kind == "number"):
        numbers = series.dt.total_seconds() if series.dtype.kind == "m" else series
        values = numbers.to_numpy(np.float64, na_value=np.nan)
        if np.isinf(values).any():
            raise InputError(f"column {name!r} contains infinity")
        return Column(name, values)
    return None


@contextmanager
def _without_options() -> Iterator[None]:
    """The command line's options are no help to someone with a DataFrame."""
    try:
        yield
    except ReadError as error:
        raise InputError(f"{error.cause} Correct it, or convert the column with pandas first.") from None
