"""Records what the user's code reads, so that a stored run is reused only while that is unchanged.

A read is named by its kind and its subject, as in "file params.json"; `probes` has the kinds. Each
watched package has a ledger, which maps its reads to digests of what they found. A ledger lasts as
long as its package stays imported, because what one run has read, the next may find in a variable.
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

from evomlp.errors import InputError
from evomlp.usercode import fingerprint
from evomlp.usercode.listening import listening
from evomlp.usercode.probes import PROBES

Reads = dict[str, str]
"""Maps each read to the digest of what it found."""
UNKNOWN = "unknown"
"""Stands for the digest of a read that could not be observed. It never counts as unchanged."""
CHANGED = "changed"
"""Stands for the digest of a read that found two different things. It never counts as unchanged."""
_LOG = "log"
"""Stands for the digest of a file that grew after it was opened to append, and so is output."""

# These packages open files in C, where no listener hears it.
_OPEN_FILES_IN_C = {"cffi", "cv2", "duckdb", "h5py", "netCDF4", "polars", "pyarrow", "tables"}
# What these modules read serves their own work, even if the user's code called them.
_IGNORED_READERS = (
    "evomlp.",
    "pydantic.",
    "importlib.metadata.",
    "inspect.",
    "traceback.",
    "warnings.",
)
_METADATA_KINDS = ("path", "sought", "status")
_DISK_KINDS = ("file", "appended", "database", "binary", "folder", *_METADATA_KINDS)

_ledgers: dict[str, Reads] = {}
_outputs: set[Path] = set()


@contextmanager
def observing(packages: Iterable[str]) -> Iterator[Callable[[Reads], Reads]]:
    """Records what some packages read during the block.

    Args:
        packages: Top-level names. The user's packages that these import are watched too, and the
            built-in ones never are.

    Yields:
        A function that takes earlier reads, and returns them merged with all that the packages
        have read.
    """
    ledgers = {name: _watch(name) for name in packages if name not in fingerprint.built_in()}
    modules_before = len(sys.modules)

    def collect(earlier: Reads) -> Reads:
        for package, ledger in list(_ledgers.items()):
            if len(sys.modules) != modules_before and f"module {package}" in ledger:
                # A submodule may have been edited before its late import.
                _record(ledger, "module", package)
            _mark_logs(ledger)
        reads = _gather(ledgers, earlier)
        for package, ledger in ledgers.items():
            if _ledgers.get(package) is not ledger:  # Its reads went unobserved.
                reads[f"module {package}"] = UNKNOWN
        return _with_location(reads, ledgers)

    with listening(_on_event) if ledgers else nullcontext():
        yield collect


def outdated(reads: Reads, packages: Collection[str]) -> list[str]:
    """Returns those of a run's reads that would not find the same now.

    Args:
        reads: What the run read.
        packages: The top-level packages that hold the run's components.
    """
    now = _with_location({read: _probe(read) for read in reads}, packages)
    return [read for read, digest in reads.items() if digest == UNKNOWN or digest != now.get(read)]


def forget_outdated() -> bool:
    """Unloads the watched packages whose reads have changed, so that they are imported anew.

    Returns:
        Whether any package was unloaded.
    """
    importlib.invalidate_caches()
    stale = set()
    for package in list(_ledgers):
        reads = _with_location(_gather([package], {}), [package])
        if outdated(reads, [package]):
            stale.add(package)
    for package in stale:
        _ledgers.pop(package, None)
    for module in list(sys.modules):
        if _top_level(module) in stale:
            sys.modules.pop(module, None)
    return bool(stale)


def _top_level(module: str) -> str:
    return module.partition(".")[0]


def _watch(package: str) -> Reads:
    """Returns a package's ledger, and starts one if the package is yet to be imported."""
    if package in sys.modules:  # Without a ledger, it was imported unobserved.
        return _ledgers.get(package, {})
    if package.startswith(fingerprint.SCRIPT_PREFIX):  # Its name is already a digest of its code.
        return _ledgers.setdefault(package, {})
    read = f"module {package}"
    return _ledgers.setdefault(package, {read: _probe(read)})


def _mark_logs(ledger: Reads) -> None:
    for read, digest in list(ledger.items()):
        if read.startswith("appended ") and digest != _LOG and digest != _probe(read):
            ledger[read] = _LOG


def _gather(packages: Iterable[str], earlier: Reads) -> Reads:
    """Merges earlier reads with the ledgers of these packages and of all that they import."""
    reads = dict(earlier)
    queue = list(packages)
    for package in queue:  # It grows as imports are found.
        for read, digest in list(_ledgers.get(package, {}).items()):
            kind, _, name = read.partition(" ")
            if kind == "module" and name not in queue:
                queue.append(name)
            if digest == _LOG or (kind in _METADATA_KINDS and Path(name).absolute() in _outputs):
                continue  # It turned out to be output.
            _merge(reads, read, digest)
    return reads


def _with_location(reads: Reads, packages: Iterable[str]) -> Reads:
    """Makes reads depend on where the code is and runs, if and only if they include a full path.

    Such a path may have been made from `__file__` or from the working directory.
    """
    modules = set(packages)
    has_full_path = False
    for read in reads:
        kind, _, name = read.partition(" ")
        if kind == "module":
            modules.add(name)
        elif kind in _DISK_KINDS and Path(name).is_absolute():
            has_full_path = True
    if not has_full_path:
        return {read: digest for read, digest in reads.items() if read != "directory "}
    locations = [str(fingerprint.location(name)) for name in modules - fingerprint.built_in()]
    return reads | {"location ": fingerprint.digest(sorted(locations))}


def _probe(read: str) -> str:
    """Returns the digest of what a read would find now. A kind without a probe is unknown."""
    kind, _, name = read.partition(" ")
    try:
        return fingerprint.digest(PROBES[kind](name))
    except (KeyError, OSError, ValueError):
        return UNKNOWN


def _merge(reads: Reads, read: str, digest: str) -> None:
    if reads.setdefault(read, digest) != digest:
        reads[read] = CHANGED


def _record(ledger: Reads, kind: str, name: str) -> None:
    read = f"{kind} {name}"
    _merge(ledger, read, _probe(read))


def _on_event(caller: FrameType, kind: str, arguments: tuple[Any, ...]) -> None:
    """Enters an event from `listening` in the ledger of the package that caused it."""
    if kind == "file" and _is_loading_bytecode(caller, arguments[0]):
        if not fingerprint.is_installed(str(arguments[0])):
            # Python would trust the bytecode of an edited source that has kept its size and date.
            raise FileNotFoundError
        return
    ledger = _ledger_of(caller)
    if ledger is None:
        return
    if kind == "module":
        _on_import(ledger, caller, arguments)
    elif kind == "variable":
        is_lookup = len(arguments) > 1  # Otherwise the whole environment is being listed.
        _record(ledger, kind, os.fsdecode(arguments[1]) if is_lookup else "")
    elif kind in ("directory", "outside"):
        _record(ledger, kind, "")
    else:
        _on_disk_access(ledger, caller, kind, arguments)


def _is_loading_bytecode(caller: FrameType, path: object) -> bool:
    return caller.f_code.co_name == "get_data" and "__pycache__" in str(path)


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _ledger_of(caller: FrameType) -> Reads | None:
    """Returns the ledger of the nearest watched code on the stack, or None to ignore the event.

    What a library reads while it is being imported is ignored too, because the wrapper that
    `listening` puts around the import is then nearer than the user's code.
    """
    for frame, _ in traceback.walk_stack(caller):
        module = _module_of(frame)
        if f"{module}.".startswith(_IGNORED_READERS):
            return None
        ledger = _ledgers.get(_top_level(module))
        if ledger is not None:
            return ledger
    return None


def _on_import(ledger: Reads, caller: FrameType, arguments: tuple[Any, ...]) -> None:
    """Records a call of `__import__` or of `importlib.import_module`."""
    is_relative_statement = len(arguments) == 5 and arguments[4]  # The fifth is the level.
    if is_relative_statement:
        return
    # For a relative name, the second argument of import_module is the package.
    package = _top_level(arguments[1] if arguments[0].startswith(".") else arguments[0])
    if package == _top_level(_module_of(caller)):  # A library loads a part of itself late.
        return
    read = f"module {package}"
    if read in ledger or package in fingerprint.LEFT_OUT or package == "evomlp":
        return
    if package in _OPEN_FILES_IN_C:
        ledger[read] = UNKNOWN
    elif fingerprint.is_user_package(package) or package in _ledgers:
        script = caller.f_globals.get("__script__")
        if script:
            _refuse_if_shadowed(Path(script.path).parent, package)
        ledger[read] = _watch(package).get(read, UNKNOWN)
    else:
        _record(ledger, "module", package)


def _refuse_if_shadowed(folder: Path, package: str) -> None:
    """Raises InputError if an import would not get the module of that name in a script's folder.

    Python keeps one module of each name, so two folders' helper.py would silently be the same one.
    """
    imported = fingerprint.location(package)
    if imported is None:
        return
    for local in (folder / f"{package}.py", folder / package / "__init__.py"):
        if local.is_file() and imported.resolve() not in (local.resolve(), local.parent.resolve()):
            raise InputError(
                f"it imports {package}, and would get {imported} in place of {local}; "
                "rename one of them"
            )


def _on_disk_access(
    ledger: Reads, caller: FrameType, kind: str, arguments: tuple[Any, ...]
) -> None:
    """Records a call whose first argument is a path."""
    if isinstance(arguments[0], int):  # A descriptor was recorded when it was opened.
        return
    name = os.fsdecode(arguments[0] or ".")
    flags = arguments[2] if kind == "file" else 0
    if kind == "database":
        name = name.removeprefix("file:").partition("?")[0]
    elif kind in ("path", "status") and _top_level(_module_of(caller)) not in _ledgers:
        kind = "sought"  # A library that looks at a file only wants to know whether it is there.
    _record_path(ledger, kind, name, flags)


def _record_path(ledger: Reads, kind: str, name: str, flags: int) -> None:
    """Records an access to a path unless it is output. `flags` are those of `os.open`, or 0."""
    path = Path(name)
    is_appended = flags & os.O_APPEND
    is_written = flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
    if kind == "output" or is_appended:
        # Asking whether a log or its folder exists is part of writing it.
        _outputs.update([path.absolute(), *path.absolute().parents])
    if kind == "output" or is_written or name.startswith(("/proc/", "/sys/")):
        # A library's look at a file that it then writes is no read either.
        ledger.pop(f"sought {name}", None)
    elif is_appended:  # It was opened with "a+", and is a log if it grows.
        if f"appended {name}" not in ledger:
            _record(ledger, "appended", name)
    elif kind == "file" and path.exists() and not (path.is_file() or path.is_dir()):
        ledger[f"file {name}"] = UNKNOWN  # It is a pipe or a device.
    else:
        _record(ledger, kind, name)
