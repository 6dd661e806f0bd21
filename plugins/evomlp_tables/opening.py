"""Opens a file's table as a `Sheet`: whole to learn from, or block by block to predict."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from evomlp import InputError
from evomlp_tables.cells import Grid
from evomlp_tables.files import read_grids
from evomlp_tables.options import ReadOptions
from evomlp_tables.schema import TableSchema
from evomlp_tables.sheet import Sheet


@contextmanager
def open_sheet(
    path: Path,
    options: ReadOptions,
    expected: Collection[str] = (),
    trained: TableSchema | None = None,
) -> Iterator[Sheet]:
    """Opens the table in a file. An `InputError` in the block is prefixed with the file's name.

    Args:
        path: The file.
        options: What the user has said about it.
        expected: Names that the caller believes the header to hold.
        trained: How an earlier file of the same series was read.

    Yields:
        The table, with its columns still unread.
    """
    with _blaming(path):
        (grid,) = read_grids(path, options, expected, trained, is_to_predict=False)
        yield Sheet(grid, options, trained)


@contextmanager
def open_blocks(
    path: Path, options: ReadOptions, expected: Collection[str], trained: TableSchema
) -> Iterator[Iterator[Sheet]]:
    """Does what `open_sheet` does for rows that a model is to predict, in bounded memory.

    No row is dropped as a subtotal. `trained` is how the model's training table was read.

    Yields:
        An iterator over blocks of rows. The notes of each describe the file up to its end.
    """
    with _blaming(path):
        yield _sheets(
            read_grids(path, options, expected, trained, is_to_predict=True), options, trained
        )


def _sheets(grids: Iterator[Grid], options: ReadOptions, trained: TableSchema) -> Iterator[Sheet]:
    sheet = None
    for grid in grids:
        sheet = Sheet(grid, options, trained) if sheet is None else sheet.followed_by(grid)
        yield sheet


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    except MemoryError:
        raise InputError(
            f"{path.name}: it does not fit in the memory here; give it fewer rows or columns"
        ) from None
