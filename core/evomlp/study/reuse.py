"""Which stored runs a plan may use: those under its keys whose reads are all unchanged."""

import logging
from collections import defaultdict
from collections.abc import Callable

from evomlp.reads import CHANGED, UNKNOWN, Reads
from evomlp.study.plan import Plan
from evomlp.study.record import StudyRecord
from evomlp.study.store import Store, digest_of
from evomlp.study.worker import Question

log = logging.getLogger("evomlp")


def with_unchanged_reads(plan: Plan, store: Store, ask: Callable[[list[Question]], list[list[str]]]) -> StudyRecord:
    """The plan's record, with each cell told which of its stored runs still hold. Says why any no longer does.

    `ask` gives the outdated reads for each question. It asks the workers, whose files and variables are what counts.
    """
    stored = defaultdict[str, dict[str, Reads]](dict)
    for each in store.runs:
        if each.outcome.reads:
            stored[each.search][digest_of(each.outcome.reads)] = each.outcome.reads
    asked = [(cell, digest, reads) for cell in plan.cells for digest, reads in stored[cell.record.search].items()]
    answers = ask([(cell.parcel, reads) for cell, _, reads in asked]) if asked else []
    unchanged, causes = defaultdict[str, set[str]](set), {}
    for (cell, digest, reads), outdated in zip(asked, answers, strict=True):
        if outdated:
            causes[cell.record.key] = _cause(outdated[0], reads[outdated[0]])
        else:
            unchanged[cell.record.key].add(digest)
    cells = [cell.model_copy(update={"unchanged_reads": sorted(unchanged[cell.key])}) for cell in plan.record.cells]
    record = plan.record.model_copy(update={"cells": cells})
    if causes:
        _say_why(record, store, causes)
    return record


def _say_why(record: StudyRecord, store: Store, causes: dict[str, str]) -> None:
    reusable = store.searches(record)
    finished = {(each.search, each.run) for each in store.runs if not each.outcome.error}
    lines = {
        f"Stored runs of {cell.optimizer} are not reused: {causes[cell.key]}.": None
        for cell in record.cells
        if cell.key in causes
        and any((cell.search, run) in finished and run not in reusable[cell.key] for run in range(record.runs))
    }
    for line in lines:
        log.warning("%s", line)


def _cause(read: str, digest: str) -> str:
    kind, _, name = read.partition(" ")
    subjects = {
        "location": "the place of its code",
        "directory": "the working directory",
        "variable": f"the environment variable {name}" if name else "the environment",
        "module": f"the module {name}",
    }
    subject = subjects.get(kind, name)
    if kind == "outside":
        return "it ran another program, used the network or changed directory, so what it read cannot be known"
    if digest == UNKNOWN:
        return f"what it took from {subject} cannot be known"
    if digest == CHANGED:
        return f"{subject} changed while they ran"
    return f"{subject} has changed"
