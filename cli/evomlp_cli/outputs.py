"""Checks and writes the file that a command's --out names."""

import filecmp
import io
import itertools
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from evomlp import InputError
from evomlp.system.files import replacing
from evomlp_cli import terminal


def check_writable(path: Path, *inputs: Path, is_a_workbook: bool = False) -> None:
    """Checks an output path and makes its folder. Call it first, so that no work is lost.

    Args:
        path: The file to be written.
        *inputs: The files that the command reads, which it must not overwrite.
        is_a_workbook: Whether that is what will be written.

    Raises:
        InputError: The path cannot or must not be written.
    """
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"--out {path} is also an input; choose another name")
    if path.suffix.lower() in (".xlsx", ".xls") and not is_a_workbook:
        raise InputError(
            f"--out {path}: only `evomlp export` writes a workbook; spreadsheets open a .csv"
        )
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


@contextmanager
def writing_text(path: Path | None) -> Iterator[TextIO]:
    """Does what `writing` does for UTF-8 text. Without a path, it yields standard output."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # Labels are data, whatever the locale.
        yield sys.stdout
        return
    # A file's name, which a report shows, may not be valid text.
    with (
        writing(path) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="") as stream,
    ):
        yield stream


def beside(model: Path, ending: str, *inputs: Path) -> Path | None:
    """Returns the checked path of a file that goes with a model, such as its report.

    It is None if the model goes to a device or a pipe, or its folder takes no new file.
    """
    if (model.exists() and not model.is_file()) or not os.access(model.parent, os.W_OK):
        return None
    path = model.with_name((model.stem if model.suffix[1:].isalpha() else model.name) + ending)
    if path == model or (path.exists() and any(path.samefile(file) for file in inputs)):
        path = model.with_name(model.name + ending)
    check_writable(path, *inputs)
    return path
