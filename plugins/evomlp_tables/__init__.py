"""The reader for users' tables: a file goes in, and a table and a record of how it was read come out.

It takes the reading under which the table is consistent: rows of one width, a header that matches
them, columns of one kind, dates in order. Where two readings fit and give different data, it
refuses, and names the option that settles it.
"""

import evomlp
from evomlp_tables.options import ReadError, ReadOptions
from evomlp_tables.schema import ColumnSchema, TableSchema
from evomlp_tables.table_file import LoadedTable, TableFile

__all__ = ["ColumnSchema", "LoadedTable", "ReadError", "ReadOptions", "TableFile", "TableSchema"]

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_datasets() -> dict[str, type[evomlp.Dataset]]:
    return {"table": TableFile}
