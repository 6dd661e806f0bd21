"""A study's folder: one writer at a time, and nothing in it is silently replaced."""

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
from evomlp.streams import fill_closed_descriptors
from evomlp.study.database import no_locks
from evomlp.study.products import LIST_FILE, Products, new_shelf
from evomlp.study.record import StudyRecord
from evomlp.study.store import RECORD_FILE, STORE_FILE, Store, open_to_write

SPEC_FILE, RUNS_FILE, REPORT_FILE, MANUSCRIPT = "spec.json", "runs.csv", "report.html", "manuscript"
_PRODUCTS = (RUNS_FILE, REPORT_FILE, MANUSCRIPT)
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)

log = logging.getLogger("evomlp")


def default_folder(name: str) -> Path:
    return Path("results", re.sub(r"[^\w.+-]+", "-", name).strip(".-") or "study")


def folder_of_spec(spec: Path) -> Path | None:
    """The study that saved this spec, as its current one or among its earlier ones."""
    folder = spec.parent.parent.parent if spec.parent.parent.name == "earlier" else spec.parent
    return folder if spec.name == SPEC_FILE and (folder / STORE_FILE).exists() else None


@contextmanager
def open_study(folder: Path, spec_file: Path | None) -> Iterator[Store]:
    """The folder's store, locked and ready to be added to. `spec_file` is the user's own, and is never written."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; a study needs a folder")
    if not (folder / STORE_FILE).exists() and not (folder / LIST_FILE).exists():
        for name in _PRODUCTS if _is_in(folder, spec_file) else (SPEC_FILE, *_PRODUCTS):
            if (folder / name).exists():
                raise InputError(
                    f"{folder / name} is not from a study there and would be overwritten; use another folder"
                )
    folder.mkdir(parents=True, exist_ok=True)
    fill_closed_descriptors()
    with _locked(folder), open_to_write(folder) as store:
        yield store


def make_current(store: Store, folder: Path, record: StudyRecord, spec_file: Path | None) -> None:
    """Stores the plan as the folder's latest. If it lacks any result of the last one, that one is set aside."""
    record = record.model_copy(update={"spec": _with_paths(record.spec, lambda path: _from_folder(path, folder))})
    earlier, products = store.record(), Products(folder)
    if spec_file and folder_of_spec(spec_file) and spec_file.with_name(RECORD_FILE).is_file():
        with Store(spec_file.parent) as shelved:
            then = shelved.record()
        if then and not _keeps(store, record, then):
            message = "Its code or data have changed since. For its results as they were: evomlp report %s"
            log.warning(message, spec_file.parent)
    if earlier and not _keeps(store, record, earlier):
        _set_aside(products, earlier)
    elif not earlier and (folder / RUNS_FILE).exists():  # The store was lost, and these may be all that is left.
        log.warning("The last results here are now in %s.", _shelve_results(products))
    if not _is_in(folder, spec_file):
        products.write_in_place(SPEC_FILE, _spec_text(record.spec))
    store.add_record(record)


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


def _is_in(folder: Path, spec_file: Path | None) -> bool:
    return spec_file is not None and spec_file.resolve() == (folder / SPEC_FILE).resolve()


def _keeps(store: Store, record: StudyRecord, earlier: StudyRecord) -> bool:
    """Whether a plan's results include all of an earlier plan's."""
    now, then = store.outcomes(record), store.outcomes(earlier)
    if record.runs < earlier.runs or not then.keys() <= now.keys():
        return False
    return all(now[key].get(run) is each for key, runs in then.items() for run, each in runs.items() if not each.error)


def _set_aside(products: Products, earlier: StudyRecord) -> None:
    shelf = _shelve_results(products)
    shelved, spec = Products(shelf), _with_paths(earlier.spec, lambda path: Path("../..") / path)
    for name, text in ((SPEC_FILE, _spec_text(spec)), (RECORD_FILE, earlier.to_text())):
        shelved.write(name, text, like=products.folder / SPEC_FILE)
    if shelved.unwritten:
        raise InputError(f"the last study in {products.folder} could not be set aside; use another folder")
    log.warning("This differs from the last study here, which is now %s; `evomlp report` still reads it.", shelf)


def _shelve_results(products: Products) -> Path:
    """Moves the reports to a new folder in earlier/. Files that the user has added or edited stay in manuscript/."""
    shelf, manuscript = new_shelf(products.folder), Products(products.folder / MANUSCRIPT)
    for name in (RUNS_FILE, REPORT_FILE):
        if (products.folder / name).exists():
            products.move(name, shelf)
    if has_lost_its_list(manuscript.folder):
        shutil.move(manuscript.folder, shelf)
    for name in filter(manuscript.is_ours, manuscript.names()):
        manuscript.move(name, shelf / MANUSCRIPT)
    return shelf


def has_lost_its_list(manuscript: Path) -> bool:
    """Whether evomlp wrote this manuscript, but cannot tell which of its files have been edited since."""
    methods = manuscript / "methods.tex"
    return not (manuscript / LIST_FILE).exists() and methods.is_file() and b"using evomlp" in methods.read_bytes()


def _spec_text(spec: dict[str, Any]) -> str:
    return json.dumps(spec, indent=2, ensure_ascii=False) + "\n"


def _from_folder(path: Path, folder: Path) -> Path:
    """Within the working folder a path is made relative, so that a project can be moved, and a report shared."""
    if all(each.is_relative_to(Path.cwd()) for each in (path, folder.resolve())):
        return Path(os.path.relpath(path, folder.resolve()))
    return path


def _with_paths(node: Any, change: Callable[[Path], Path], key: str = "") -> Any:
    if isinstance(node, dict):
        return {name: _with_paths(value, change, name) for name, value in node.items()}
    if isinstance(node, list):
        return [_with_paths(item, change) for item in node]
    if key == "name" and ".py:" in str(node):
        file, _, name = node.rpartition(":")
        return f"{change(Path(file)).as_posix()}:{name}"
    return change(Path(node)).as_posix() if key == "path" and isinstance(node, str) else node
