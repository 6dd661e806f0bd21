"""The reader for users' tables.

A file goes in, and out come a table and a record of how it was read. The reader takes the reading
under which the table is consistent: rows of one width, a header that matches them, columns of one
kind, and dates in order. Where two readings fit and give different data, it refuses the file and
names the option that settles the question.

Start with `TableFile`. Its `read` method goes through every step:

1. Open. Libraries turn a file into rows of cells (`opening`, `files`, `text`, `separators`,
   `workbooks`, `declared`).
2. Find the table. The rows of data set the pattern, and rows above and below that disagree with it
   are names, units or remarks (`body`, `layout`, `grid`, `columns`).
3. Read the columns. Each gets the kind that its cells agree with (`sheet`, `kinds`, `targets`; and
   for cells `numerals`, `dates`, `date_orders`, `times`, `labels`, `codes`, `gaps`).
4. Find dependence. A quick model (`probe`) tells which structure a split must respect (`subjects`,
   `sequences`, `copies`, `candidates`, `clocks`, `clock_parts`, `drift`).
5. Record. A `TableSchema` goes into studies and model files, and new rows are read by it (`schema`,
   `new_rows`).
"""

import evomlp
from evomlp_tables.options import ReadError, ReadOptions
from evomlp_tables.schema import ColumnSchema, TableSchema
from evomlp_tables.table_file import LoadedTable, TableFile

__all__ = ["ColumnSchema", "LoadedTable", "ReadError", "ReadOptions", "TableFile", "TableSchema"]

EVOMLP_API = 1


@evomlp.hookimpl
def evomlp_datasets() -> dict[str, type[evomlp.Dataset]]:
    """Registers `TableFile` as the data set called "table"."""
    return {"table": TableFile}
