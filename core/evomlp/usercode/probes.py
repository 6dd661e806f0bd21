"""Looks up what a read by the user's code would find now, with a probe for each kind of read."""

import os
from collections.abc import Callable
from pathlib import Path

from evomlp.usercode import fingerprint


def _file_content(name: str) -> str | None:
    path = Path(name)
    return fingerprint.of_bytes(path) if path.is_file() else None


def _database_content(name: str) -> list[str | None]:
    """Covers SQLite's write-ahead log too. An empty file counts as a missing one."""
    contents = []
    for file in (name, f"{name}-wal"):
        size, _ = _size_and_date(file)
        if size:
            contents.append(_file_content(file))
    return contents


def _library_content(name: str) -> str | None:
    path = Path(name)
    return fingerprint.of_loaded(path) if path.is_file() else None


def _folder_entries(name: str) -> list[Path] | None:
    path = Path(name)
    return sorted(path.iterdir()) if path.is_dir() else None


def _existence(name: str) -> tuple[bool, bool]:
    path = Path(name)
    return path.is_file(), path.is_dir()


def _size_and_date(name: str) -> tuple[int, int]:
    path = Path(name)
    if not path.is_file():
        return 0, 0
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _environment(name: str) -> str | list[str] | None:
    """Returns a variable's value, or for "" the names of all the variables."""
    return os.environ.get(name) if name else sorted(os.environ)


def _module_code(name: str) -> str:
    return fingerprint.of_package(name, fingerprint.SOURCES + fingerprint.COMPILED)


PROBES: dict[str, Callable[[str], object]] = {
    "file": _file_content,
    "appended": _file_content,  # A file that was opened both to read and to append.
    "database": _database_content,
    "binary": _library_content,
    "folder": _folder_entries,
    "path": _existence,
    "sought": _existence,  # A path that a library looked at on behalf of the user's code.
    "status": _size_and_date,
    "variable": _environment,
    "module": _module_code,
    "directory": lambda _: Path.cwd(),
}
"""For each kind of read, a function from the name of what was read to its present state."""
