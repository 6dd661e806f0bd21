"""Records what the user's code reads, so that a stored run is reused only while all of that is unchanged.

Each watched package has a ledger of reads, such as "file params.json", with a digest of what was found. A ledger
lasts as long as its package stays imported, because what one run has read, the next may find in a variable.
"""

import importlib
import os
import sys
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import FrameType
from typing import Any

from evomlp import fingerprint
from evomlp.errors import InputError
from evomlp.listening import listening

Reads = dict[str, str]
UNKNOWN, CHANGED = "unknown", "changed"
"""In place of a digest: it could not be observed, or two reads of it differed. Neither ever counts as unchanged."""

_LOG = "log"
_OPEN_FILES_IN_C = {"cffi", "cv2", "duckdb", "h5py", "netCDF4", "polars", "pyarrow", "tables"}
_READ_FOR_THEMSELVES = ("evomlp.", "pydantic.", "importlib.metadata.", "inspect.", "traceback.", "warnings.")
_ON_DISK = ("file", "appended", "database", "binary", "folder", "path", "sought", "status")
_PROBES: dict[str, Callable[[str], object]] = {
    "file": lambda name: fingerprint.of_bytes(Path(name)) if Path(name).is_file() else None,
    "appended": lambda name: _PROBES["file"](name),
    "database": lambda name: [_PROBES["file"](each) for each in (name, f"{name}-wal") if _status(each)[0]],
    "binary": lambda name: fingerprint.of_loaded(Path(name)) if Path(name).is_file() else None,
    "folder": lambda name: sorted(Path(name).iterdir()) if Path(name).is_dir() else None,
    "path": lambda name: (Path(name).is_file(), Path(name).is_dir()),
    "sought": lambda name: _PROBES["path"](name),
    "status": lambda name: _status(name),
    "variable": lambda name: os.environ.get(name) if name else sorted(os.environ),
    "module": lambda name: fingerprint.of_package(name, fingerprint.SOURCES + fingerprint.COMPILED),
    "directory": lambda _: Path.cwd(),
}
_ledgers: dict[str, Reads] = {}
_outputs: set[Path] = set()


@contextmanager
def observing(packages: Iterable[str]) -> Iterator[Callable[[Reads], Reads]]:
    """Watches these packages, and the user's own that they import.

    Yields a function that gives all they have read, together with the earlier reads that it is given.
    """
    ledgers = {name: _watch(name) for name in packages if name not in fingerprint.built_in()}
    modules_before = len(sys.modules)

    def collect(earlier: Reads) -> Reads:
        for name, ledger in list(_ledgers.items()):
            if len(sys.modules) != modules_before and f"module {name}" in ledger:
                _note(ledger, "module", name)  # A submodule may have been edited before its late import.
            for read, digest in list(ledger.items()):
                if read.startswith("appended ") and digest != _LOG and digest != _probe(read):
                    ledger[read] = _LOG
        unseen = {f"module {name}": UNKNOWN for name in ledgers if _ledgers.get(name) is not ledgers[name]}
        return _with_location(_gather(ledgers, earlier) | unseen, ledgers)

    with listening(_hear) if ledgers else nullcontext():
        yield collect


def outdated(reads: Reads, packages: Collection[str]) -> list[str]:
    """Those of a run's reads that would not give the same now. `packages` hold the run's components."""
    now = _with_location({read: _probe(read) for read in reads}, packages)
    return [read for read, found in reads.items() if found == UNKNOWN or found != now.get(read)]


def forget_outdated() -> bool:
    """Unloads the watched packages whose reads have changed, so that they are imported anew. True if it did."""
    importlib.invalidate_caches()
    stale = {name for name in list(_ledgers) if outdated(_with_location(_gather([name], {}), [name]), [name])}
    for name in stale:
        _ledgers.pop(name, None)
    for name in [name for name in list(sys.modules) if name.partition(".")[0] in stale]:
        sys.modules.pop(name, None)
    return bool(stale)


def _watch(package: str) -> Reads:
    if package in sys.modules:  # Without a ledger, it was imported unobserved.
        return _ledgers.get(package, {})
    is_script = package.startswith(fingerprint.SCRIPT_PREFIX)
    return _ledgers.setdefault(package, {} if is_script else {f"module {package}": _probe(f"module {package}")})


def _gather(packages: Iterable[str], earlier: Reads) -> Reads:
    """The ledgers of these packages and of those that they import, without what turned out to be output."""
    found, waiting = dict(earlier), list(packages)
    for package in waiting:
        for read, digest in list(_ledgers.get(package, {}).items()):
            kind, _, name = read.partition(" ")
            if kind == "module" and name not in waiting:
                waiting.append(name)
            if digest != _LOG and not (kind in ("path", "sought", "status") and Path(name).absolute() in _outputs):
                found[read] = digest if found.get(read, digest) == digest else CHANGED
    return found


def _with_location(reads: Reads, packages: Iterable[str]) -> Reads:
    """A full path may have been made from `__file__` or the working directory, so these must then stay the same."""
    parts = [read.partition(" ")[::2] for read in reads]
    if not any(kind in _ON_DISK and Path(name).is_absolute() for kind, name in parts):
        return {read: digest for read, digest in reads.items() if read != "directory "}
    modules = {*packages, *(name for kind, name in parts if kind == "module")} - fingerprint.built_in()
    return reads | {"location ": fingerprint.digest(sorted(str(fingerprint.location(name)) for name in modules))}


def _probe(read: str) -> str:
    kind, _, name = read.partition(" ")
    try:
        return fingerprint.digest(_PROBES[kind](name))
    except (KeyError, OSError, ValueError):
        return UNKNOWN


def _status(name: str) -> tuple[int, int]:
    """A file's size and date, or zeros."""
    return (Path(name).stat().st_size, Path(name).stat().st_mtime_ns) if Path(name).is_file() else (0, 0)


def _note(ledger: Reads, kind: str, name: str) -> None:
    found = _probe(f"{kind} {name}")
    if ledger.setdefault(f"{kind} {name}", found) != found:
        ledger[f"{kind} {name}"] = CHANGED


def _hear(caller: FrameType, kind: str, arguments: tuple[Any, ...]) -> None:
    if kind == "file" and caller.f_code.co_name == "get_data" and "__pycache__" in str(arguments[0]):
        if not fingerprint.is_installed(str(arguments[0])):
            raise FileNotFoundError  # Python would trust bytecode whose source has kept its size and date.
    elif (ledger := _ledger_of(caller)) is None:
        return
    elif kind == "module":
        is_relative = len(arguments) == 5 and arguments[4]
        if not is_relative:
            name = arguments[1] if arguments[0].startswith(".") else arguments[0]
            _note_import(ledger, name.partition(".")[0], caller.f_globals.get("__script__"))
    elif kind == "variable":
        _note(ledger, kind, os.fsdecode(arguments[1]) if arguments[1:] else "")
    elif kind in ("directory", "outside"):
        _note(ledger, kind, "")
    elif not isinstance(arguments[0], int):  # A descriptor was heard when it was opened.
        name, flags = os.fsdecode(arguments[0] or "."), arguments[2] if kind == "file" else 0
        if kind in ("path", "status") and str(caller.f_globals.get("__name__")).partition(".")[0] not in _ledgers:
            kind = "sought"  # A library that looks at a file wants to know whether it is there.
        _note_path(ledger, kind, name.removeprefix("file:").partition("?")[0] if kind == "database" else name, flags)


def _ledger_of(caller: FrameType) -> Reads | None:
    """The ledger of the nearest watched code on the stack. What a library reads as it is imported is its own affair."""
    for frame, _ in traceback.walk_stack(caller):
        module = str(frame.f_globals.get("__name__"))
        if f"{module}.".startswith(_READ_FOR_THEMSELVES):
            return None
        if (ledger := _ledgers.get(module.partition(".")[0])) is not None:
            return ledger
    return None


def _note_import(ledger: Reads, package: str, script: Any) -> None:
    if f"module {package}" in ledger or package in fingerprint.LEFT_OUT or package == "evomlp":
        return
    if package in _OPEN_FILES_IN_C:
        ledger[f"module {package}"] = UNKNOWN
    elif fingerprint.is_users(package) or package in _ledgers:
        if script:
            _refuse_if_shadowed(Path(script.path).parent, package)
        ledger[f"module {package}"] = _watch(package).get(f"module {package}", UNKNOWN)
    else:
        _note(ledger, "module", package)


def _refuse_if_shadowed(folder: Path, package: str) -> None:
    """Python keeps one module of each name, so two folders' helper.py would silently be the same one."""
    found = fingerprint.location(package)
    for own in (folder / f"{package}.py", folder / package / "__init__.py"):
        if found and own.is_file() and found.resolve() not in (own.resolve(), own.parent.resolve()):
            raise InputError(f"it imports {package}, and would get {found} in place of {own}; rename one of them")


def _note_path(ledger: Reads, kind: str, name: str, flags: int) -> None:
    if kind == "output" or flags & os.O_APPEND:  # Asking whether a log or its folder exists is part of writing it.
        _outputs.update([Path(name).absolute(), *Path(name).absolute().parents])
    if kind == "output" or flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL) or name.startswith(("/proc/", "/sys/")):
        ledger.pop(f"sought {name}", None)  # So is a library's look at a file that it then writes.
    elif flags & os.O_APPEND:  # Opened with "a+", it is a log if it grows.
        if f"appended {name}" not in ledger:
            _note(ledger, "appended", name)
    elif kind == "file" and Path(name).exists() and not (Path(name).is_file() or Path(name).is_dir()):
        ledger[f"file {name}"] = UNKNOWN  # A pipe or a device.
    else:
        _note(ledger, kind, name)
