"""Which stored runs a plan may use: those under its keys whose reads are all unchanged."""

import logging
from collections import defaultdict
from collections.abc import Callable

from evomlp.study.plan import Plan
from evomlp.study.record import StudyRecord
from evomlp.study.store import Store, digest_of
from evomlp.study.worker import Question
from evomlp.usercode.reads import CHANGED, UNKNOWN, Reads

log = logging.getLogger("evomlp")


def with_unchanged_reads(
    plan: Plan, store: Store, ask: Callable[[list[Question]], list[list[str]]]
) -> StudyRecord:
    """Tells each cell which of its stored runs still hold, and the user why any no longer does.

    Args:
        plan: The new plan.
        store: With the runs so far.
        ask: Gives the outdated reads for each question. It asks the workers, since it is their
            files and variables that count.

    Returns:
        The plan's record, with the `unchanged_reads` of its cells.
    """
    reads_by_search = defaultdict[str, dict[str, Reads]](dict)
    for stored in store.runs:
        if stored.outcome.reads:
            reads_by_search[stored.search][digest_of(stored.outcome.reads)] = stored.outcome.reads
    asked = [
        (cell, reads)
        for cell in plan.cells
        for reads in reads_by_search[cell.record.search].values()
    ]
    answers = ask([(cell.payload, reads) for cell, reads in asked]) if asked else []

    unchanged = defaultdict[str, set[str]](set)
    causes = {}
    for (cell, reads), outdated in zip(asked, answers, strict=True):
        if outdated:
            causes[cell.record.key] = _cause(outdated[0], reads[outdated[0]])
        else:
            unchanged[cell.record.key].add(digest_of(reads))
    cells = [
        cell.model_copy(update={"unchanged_reads": sorted(unchanged[cell.key])})
        for cell in plan.record.cells
    ]
    record = plan.record.model_copy(update={"cells": cells})
    if causes:
        _say_why(record, store, causes)
    return record


def _say_why(record: StudyRecord, store: Store, causes: dict[str, str]) -> None:
    """Warns of the cells that lose a finished run. `causes` are by their keys."""
    reusable = store.searches(record)
    finished = {(stored.search, stored.run) for stored in store.runs if not stored.outcome.error}
    warnings = []
    for cell in record.cells:
        to_compute = set(range(record.runs)) - reusable[cell.key].keys()
        if cell.key in causes and any((cell.search, run) in finished for run in to_compute):
            warnings.append(f"Stored runs of {cell.optimizer} are not reused: {causes[cell.key]}.")
    for warning in dict.fromkeys(warnings):
        log.warning("%s", warning)


def _cause(read: str, digest: str) -> str:
    kind, _, name = read.partition(" ")
    if kind == "outside":
        return (
            "it ran another program, used the network or changed directory, "
            "so what it read cannot be known"
        )
    subjects = {
        "location": "the place of its code",
        "directory": "the working directory",
        "variable": f"the environment variable {name}" if name else "the environment",
        "module": f"the module {name}",
    }
    subject = subjects.get(kind, name)
    if digest == UNKNOWN:
        return f"what it took from {subject} cannot be known"
    if digest == CHANGED:
        return f"{subject} changed while they ran"
    return f"{subject} has changed"
