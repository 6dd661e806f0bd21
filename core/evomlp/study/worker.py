"""The worker's side of a study: unpack a task, run it within its limits, and turn any failure into a record."""

import json
import pickle
import platform
import sys
import threading
import time
import traceback
from collections import OrderedDict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.metadata import version

from threadpoolctl import ThreadpoolController

from evomlp import fingerprint, reads
from evomlp.components import Optimizer
from evomlp.data import Table
from evomlp.errors import InputError, cause_of
from evomlp.registry import forget_outdated_code, installed
from evomlp.study import code
from evomlp.study.run import Outcome, Problem, scored, search_once
from evomlp.watchdog import TimeIsUp, time_limit

_CELLS_KEPT = 1 << 27  # About 1 GB of tables.
_tables: OrderedDict[str, Table] = OrderedDict()
_tables_lock, _code_lock = threading.Lock(), threading.RLock()
_plans_met: set[str] = set()
_packages_checked: set[tuple[object, ...]] = set()


@dataclass(frozen=True)
class Parcel:
    """All that a worker needs of a cell besides its table."""

    plan: str
    """The plan's token."""
    packages: tuple[str, ...]
    digests: tuple[tuple[str, str], ...]
    pickled: bytes
    """The problem and the optimizer."""


Question = tuple[Parcel, reads.Reads]
"""Asks which of a stored run's reads are outdated."""


@dataclass(frozen=True)
class Task:
    parcel: Parcel
    checksum: str
    run: int
    threads: int = 1
    time_limit: float | None = None
    evaluations: int | None = None
    """Replaces the budget, for a timing trial."""
    found: Outcome | None = None
    """A stored search, which only needs scoring."""


def perform(task: Task, table: Table | None) -> Outcome | None:
    """None asks for the task again with its table, which this process then keeps."""
    if (table := _remember(task.checksum, table)) is None:
        return None
    with _observing(task.parcel) as collect:
        outcome = _outcome(task, table)
        outcome.reads = collect(task.found.reads if task.found else {})
    if reads.CHANGED in outcome.reads.values():  # The next runs start afresh, so that what they read is known.
        _plans_met.discard(task.parcel.plan)
    outcome.environment = outcome.environment or _environment()
    return outcome


def past_limit(task: Task) -> str:
    return f"passed the time limit of {task.time_limit:g} s"


def complaints(parcels: list[Parcel]) -> list[str]:
    """Why this process could not run these cells. Also loads what they need, before any clock starts."""
    found = []
    for parcel in parcels:
        try:
            with _observing(parcel):
                _unpack(parcel)
        except Exception as error:
            found.append(str(error))
    _environment()
    return list(dict.fromkeys(found))


def outdated(questions: list[Question]) -> list[list[str]]:
    """For each stored run, the reads that would be different here and now."""
    complaints(list({parcel for parcel, _ in questions}))  # Loading the code decides where its modules are found.
    return [reads.outdated(stored, parcel.packages) for parcel, stored in questions]


def _outcome(task: Task, table: Table) -> Outcome:
    began = time.perf_counter()
    try:
        problem, optimizer = _unpack(task.parcel)
        problem = replace(problem, evaluations=task.evaluations or problem.evaluations)
        # BLAS threads would oversubscribe the cores, and their number would change the last digits.
        with _blas(len(sys.modules)).limit(limits=1), time_limit(task.time_limit):
            found = task.found or search_once(problem, optimizer, table, task.run, task.threads)
            return scored(found, problem, table, task.run)
    except TimeIsUp:
        return Outcome(past_limit(task), seconds=time.perf_counter() - began)
    except (Exception, SystemExit) as error:
        details = {"traceback": "".join(traceback.format_exception(error))[-4000:]}
        return Outcome(cause_of(error), seconds=time.perf_counter() - began, details=details)


def _observing(parcel: Parcel) -> AbstractContextManager[Callable[[reads.Reads], reads.Reads]]:
    """A worker may outlive a study, so each new plan first makes it drop the code whose reads have changed."""
    with _code_lock:
        if parcel.plan not in _plans_met:
            forget_outdated_code()
            _plans_met.add(parcel.plan)
    return reads.observing(parcel.packages)


def _unpack(parcel: Parcel) -> tuple[Problem, Optimizer]:
    """Each run gets components of its own, so that one which changes its options cannot reach the next."""
    try:
        problem, optimizer = pickle.loads(parcel.pickled)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a plugin is missing: {error}") from error
    components = [optimizer, *problem.components]
    for component in components:
        component.load_libraries()
    if (parcel.plan, parcel.digests) not in _packages_checked and code.has_source(components):
        found = code.digests_of(components, cache(fingerprint.of_package))
        if differing := {name: None for name, digest in parcel.digests if (name, digest) not in found}:
            raise InputError(
                f"its code for {', '.join(differing)} differs from the planner's; "
                "after an edit or an upgrade, restart that worker, or Python"
            )
        _packages_checked.add((parcel.plan, parcel.digests))
    return problem, optimizer


def _remember(checksum: str, table: Table | None) -> Table | None:
    with _tables_lock:
        if checksum not in _tables:
            if table is None:
                return None
            _tables[checksum] = table
            while len(_tables) > 1 and sum(len(kept) * len(kept.columns) for kept in _tables.values()) > _CELLS_KEPT:
                _tables.popitem(last=False)
        _tables.move_to_end(checksum)
        return _tables[checksum]


@lru_cache(maxsize=1)
def _blas(modules_loaded: int) -> ThreadpoolController:
    """Looked up again only after an import, which may have brought another BLAS."""
    return ThreadpoolController()


@cache
def _environment() -> str:
    plugins = {entry.distribution: entry.version for table in installed().tables.values() for entry in table.values()}
    libraries = {name: version(name) for name in ("numpy", "scipy")}
    return json.dumps({"python": platform.python_version(), "platform": platform.platform(), **libraries, **plugins})
