"""Manages a study's folder, which has one writer at a time and never loses results in silence.

When a study changes, the files of the last one move to a shelf: a numbered folder in earlier/.
"""

import errno
import json
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from evomlp.errors import InputError
from evomlp.study.database import no_locks
from evomlp.study.products import LIST_FILE, Products, new_shelf
from evomlp.study.record import StudyRecord
from evomlp.study.store import RECORD_FILE, STORE_FILE, Store, open_to_write
from evomlp.system.streams import fill_closed_descriptors

SPEC_FILE = "spec.json"
RUNS_FILE = "runs.csv"
REPORT_FILE = "report.html"
MANUSCRIPT = "manuscript"
_PRODUCTS = (RUNS_FILE, REPORT_FILE, MANUSCRIPT)
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)

log = logging.getLogger("evomlp")


def default_folder(name: str) -> Path:
    """Returns results/NAME for a study's name, with hyphens for characters that suit no path."""
    return Path("results", re.sub(r"[^\w.+-]+", "-", name).strip(".-") or "study")


def folder_of_spec(spec: Path) -> Path | None:
    """Returns the folder of the study that saved this spec file, or None if no study did.

    The spec may be the study's current one, or one on a shelf.
    """
    folder = spec.parent
    if folder.parent.name == "earlier":
        folder = folder.parent.parent
    if spec.name == SPEC_FILE and any((folder / name).exists() for name in (STORE_FILE, LIST_FILE)):
        return folder
    return None


def offer_spec(folder: Path, spec: dict[str, Any]) -> bool:
    """Writes a spec for a study that is still to run, unless the user has edited the one there.

    Returns:
        Whether the folder's spec is now this one.
    """
    text = _spec_text(_with_paths(spec, lambda path: _relative_to_study(path, folder)))
    products = Products(folder)
    if products.is_in_the_way(SPEC_FILE, text):
        return False
    products.write(SPEC_FILE, text)
    if products.unwritten:
        raise InputError(f"cannot write {folder / SPEC_FILE}; use another folder")
    return True


@contextmanager
def open_study(folder: Path, spec_file: Path | None) -> Iterator[Store]:
    """Locks a study's folder and opens its store for writing, making both if need be.

    Args:
        folder: The study's folder.
        spec_file: The user's spec file, if there is one. It is never written.

    Yields:
        The store.

    Raises:
        InputError: The folder is in use, or holds other files that a study would overwrite.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; a study needs a folder")
    if not (folder / STORE_FILE).exists() and not (folder / LIST_FILE).exists():
        _refuse_to_overwrite(folder, spec_file)
    folder.mkdir(parents=True, exist_ok=True)
    fill_closed_descriptors()
    with _locked(folder), open_to_write(folder) as store:
        yield store


def make_current(store: Store, folder: Path, record: StudyRecord, spec_file: Path | None) -> None:
    """Stores a plan as the folder's latest. If it lacks a result of the last, that one is shelved.

    Args:
        store: The store from `open_study`.
        folder: The study's folder.
        record: The plan's record.
        spec_file: The user's spec file, if there is one. It is never written.
    """
    spec = _with_paths(record.spec, lambda path: _relative_to_study(path, folder))
    record = record.model_copy(update={"spec": spec})
    last = store.record()
    products = Products(folder)
    if spec_file:
        _warn_if_shelved_study_differs(store, record, spec_file)
    if last and not _includes_results(store, record, last):
        _shelve_study(products, last)
    elif not last and (folder / RUNS_FILE).exists():
        # The store was lost, and these files may be all that is left.
        log.warning("The last results here are now in %s.", _shelve_results(products))
    if not _is_folders_spec(folder, spec_file):
        products.write_or_shelve(SPEC_FILE, _spec_text(record.spec))
    store.add_record(record)


def _refuse_to_overwrite(folder: Path, spec_file: Path | None) -> None:
    """Raises InputError if a folder without a study has a file that a study would write."""
    names = _PRODUCTS if _is_folders_spec(folder, spec_file) else (SPEC_FILE, *_PRODUCTS)
    for name in names:
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} is not from a study there and would be overwritten; "
                "use another folder"
            )


def _warn_if_shelved_study_differs(store: Store, record: StudyRecord, spec_file: Path) -> None:
    """Warns if the spec is from a shelf, and running it again will not give the same results."""
    if not folder_of_spec(spec_file) or not spec_file.with_name(RECORD_FILE).is_file():
        return
    with Store(spec_file.parent) as shelf_store:
        shelved = shelf_store.record()
    if shelved and not _includes_results(store, record, shelved):
        log.warning(
            "Its code or data have changed since. For its results as they were: evomlp report %s",
            spec_file.parent,
        )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another process is running the study in {folder}; wait for it, or use another folder"
        ) from None
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
            raise
        raise no_locks(folder) from error
    try:
        yield
    finally:
        lock.release()


def _is_folders_spec(folder: Path, spec_file: Path | None) -> bool:
    return spec_file is not None and spec_file.resolve() == (folder / SPEC_FILE).resolve()


def _includes_results(store: Store, record: StudyRecord, earlier: StudyRecord) -> bool:
    """Returns whether a plan's results include every successful run of an earlier plan."""
    outcomes = store.outcomes(record)
    earlier_outcomes = store.outcomes(earlier)
    if record.runs < earlier.runs or not earlier_outcomes.keys() <= outcomes.keys():
        return False
    for cell, runs in earlier_outcomes.items():
        for run, outcome in runs.items():
            if not outcome.error and outcomes[cell].get(run) is not outcome:
                return False
    return True


def _shelve_study(products: Products, record: StudyRecord) -> None:
    """Moves a study's reports to a new shelf, and writes its spec and record beside them."""
    shelf = _shelve_results(products)
    shelved = Products(shelf)
    spec = _with_paths(record.spec, lambda path: Path("../..") / path)
    for name, text in ((SPEC_FILE, _spec_text(spec)), (RECORD_FILE, record.to_text())):
        shelved.write(name, text, like=products.folder / SPEC_FILE)
    if shelved.unwritten:
        raise InputError(
            f"the last study in {products.folder} could not be set aside; use another folder"
        )
    log.warning(
        "This differs from the last study here, which is now %s; `evomlp report` still reads it.",
        shelf,
    )


def _shelve_results(products: Products) -> Path:
    """Moves the reports to a new shelf and returns it. The user's files in manuscript/ stay."""
    shelf = new_shelf(products.folder)
    manuscript = Products(products.folder / MANUSCRIPT)
    for name in (RUNS_FILE, REPORT_FILE):
        if (products.folder / name).exists():
            products.move(name, shelf)
    if has_lost_its_list(manuscript.folder):
        shutil.move(manuscript.folder, shelf)
    for name in filter(manuscript.is_ours, manuscript.names()):
        manuscript.move(name, shelf / MANUSCRIPT)
    return shelf


def has_lost_its_list(manuscript: Path) -> bool:
    """Returns whether evomlp wrote this manuscript folder, but cannot tell what has been edited."""
    methods = manuscript / "methods.tex"
    return (
        not (manuscript / LIST_FILE).exists()
        and methods.is_file()
        and b"using evomlp" in methods.read_bytes()
    )


def _spec_text(spec: dict[str, Any]) -> str:
    return json.dumps(spec, indent=2, ensure_ascii=False) + "\n"


def _relative_to_study(path: Path, folder: Path) -> Path:
    """Makes a path relative to the study's folder, if both lie within the working folder.

    That lets a project be moved, and a report be shared.
    """
    folder = folder.resolve()
    if path.is_relative_to(Path.cwd()) and folder.is_relative_to(Path.cwd()):
        return Path(os.path.relpath(path, folder))
    return path


def _with_paths(node: Any, change: Callable[[Path], Path], key: str = "") -> Any:
    """Returns a copy of a spec's JSON with `change` applied to each data file and script."""
    if isinstance(node, dict):
        return {name: _with_paths(value, change, name) for name, value in node.items()}
    if isinstance(node, list):
        return [_with_paths(item, change) for item in node]
    if key == "name" and ".py:" in str(node):
        file, _, name = node.rpartition(":")
        return f"{change(Path(file)).as_posix()}:{name}"
    if key == "path" and isinstance(node, str):
        return change(Path(node)).as_posix()
    return node
