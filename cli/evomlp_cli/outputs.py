"""Checks and writes the file that a command's --out names."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evomlp import InputError
from evomlp.system.files import replacing
from evomlp_cli import terminal


def check_writable(path: Path, *inputs: Path) -> None:
    """Checks an output path and makes its folder. Call it first, so that no work is lost.

    Args:
        path: The file to be written.
        *inputs: The files that the command reads, which it must not overwrite.

    Raises:
        InputError: The path cannot or must not be written.
    """
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"--out {path} is also an input; choose another name")
    if path.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(f"--out {path}: evomlp does not write workbooks; spreadsheets open a .csv")
    if path.is_dir():
        raise InputError(f"--out {path} is a folder; give a file's name")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Replaces a file in one step. An older one with other content is kept as NAME.1.bak.

    Args:
        path: The file to write.

    Yields:
        The path of a draft to write. It replaces the file when the block ends.
    """
    with replacing(path) as draft:
        yield draft
        if path.is_file() and path.stat().st_size and not filecmp.cmp(path, draft, shallow=False):
            names = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
            backup = shutil.copy2(path, next(name for name in names if not name.exists()))
            terminal.note(f"The earlier {path.name} is now {backup}.", "yellow")
