"""Writing files safely."""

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
    """A draft to write, which then takes the path's place and its mode in one step. On an error the old file stays."""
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
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A name for a passing file beside this one."""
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
            if not psutil.pid_exists(int(draft.name.removeprefix(_DRAFT).partition("-")[0])):
                draft.unlink()


def as_csv_text(text: str) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe. A signed number does not."""
    if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text.strip()):
        return f"'{text}"
    return text


def _copy_permissions(source: Path, target: Path) -> None:
    if hasattr(os, "chown"):
        for owner in (-1, source.stat().st_uid):  # Only root may give a file away, but anyone may keep its group.
            with suppress(OSError):
                os.chown(target, owner, source.stat().st_gid)
    with suppress(PermissionError):  # Some disks have no modes.
        shutil.copymode(source, target)
