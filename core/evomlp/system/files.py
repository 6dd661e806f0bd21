"""Writes files so that a crash leaves no half of one, and a spreadsheet runs nothing in them."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_DRAFT = ".evomlp-draft-"
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Replaces a file in one step, keeping its permissions. After an error the old file stays.

    Args:
        path: The file to write, which need not exist.

    Yields:
        The path of a draft to write. It replaces the file when the block ends.
    """
    if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
        yield path
        return
    path = path.resolve()
    try:
        with draft_of(path) as draft:
            if path.exists():
                draft.touch(0o600)  # Nobody else may read it before it has the old file's mode.
            yield draft
            with draft.open("rb+") as stream:
                os.fsync(stream.fileno())
            if path.exists():
                _copy_permissions(path, draft)
            draft.replace(path)
    except OSError as error:
        if error.errno is None:
            raise
        # The message should name the file and not its draft.
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yields a path for a temporary file beside this one, and removes that file afterwards."""
    draft = path.with_name(f"{_DRAFT}{os.getpid()}-{path.name[-50:]}")
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_dead_drafts(folder: Path) -> None:
    """Removes the drafts that killed processes have left in a folder."""
    for draft in folder.glob(f"{_DRAFT}*"):
        with suppress(OSError, ValueError):
            pid = int(draft.name.removeprefix(_DRAFT).partition("-")[0])
            if not psutil.pid_exists(pid):
                draft.unlink()


def as_csv_text(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would take for a formula.

    Example:
        >>> as_csv_text("=1+1"), as_csv_text("-5")
        ("'=1+1", '-5')
    """
    if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text.strip()):
        return f"'{text}"
    return text


def _copy_permissions(source: Path, target: Path) -> None:
    if hasattr(os, "chown"):
        # Only root may give a file away, but anyone may keep its group, which -1 tries alone.
        for owner in (-1, source.stat().st_uid):
            with suppress(OSError):
                os.chown(target, owner, source.stat().st_gid)
    with suppress(PermissionError):  # Some disks have no modes.
        shutil.copymode(source, target)
