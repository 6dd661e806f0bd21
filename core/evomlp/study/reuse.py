"""Which stored runs a plan may use: those under its keys whose reads are all unchanged."""

import logging
from collections import defaultdict
from collections.abc import Callable

from evomlp.study.plan import Plan
from evomlp.study.record import CellRecord, StudyRecord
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
    _say_why(record, store, causes)
    return record


def _say_why(record: StudyRecord, store: Store, outdated_reads: dict[str, str]) -> None:
    """Warns of the cells that lose a finished run. `outdated_reads` has causes by cells' keys."""
    last = store.record()
    if last is None:
        return
    last_cells = {(cell.problem, cell.optimizer): cell for cell in last.cells}
    reusable = store.searches(record)
    finished = {(stored.search, stored.run) for stored in store.runs if not stored.outcome.error}
    last_finished = {
        key: {run for run, outcome in runs.items() if not outcome.error}
        for key, runs in store.outcomes(last).items()
    }
    cells_by_cause = defaultdict[str, list[CellRecord]](list)
    for cell in record.cells:
        to_compute = set(range(record.runs)) - reusable[cell.key].keys()
        before = last_cells.get((cell.problem, cell.optimizer))
        if cell.key in outdated_reads and any((cell.search, run) in finished for run in to_compute):
            cells_by_cause[outdated_reads[cell.key]].append(cell)
        elif before and to_compute & last_finished[before.key]:
            cells_by_cause[_what_differs(last, before, record, cell)].append(cell)
    cells_by_cause.pop("", None)
    for cause, cells in cells_by_cause.items():
        log.warning("Stored runs%s are not reused: %s.", _which_runs(cells, record), cause)


def _what_differs(last: StudyRecord, before: CellRecord, now: StudyRecord, cell: CellRecord) -> str:
    """Returns a cause, or "" if only settings differ, which the user has just changed."""
    if before.search == cell.search:
        return ""
    if not last.token:  # Format 1 had none, and took its digests in another way.
        return "they are from an earlier evomlp"
    edited = [name for name, digest in cell.code.items() if before.code.get(name, digest) != digest]
    if edited:
        return f"the code of {edited[0]} has changed"
    has_other_data = last.problem(cell.problem).checksum != now.problem(cell.problem).checksum
    return "the data have changed" if has_other_data else ""


def _which_runs(cells: list[CellRecord], record: StudyRecord) -> str:
    """Returns words such as " of pso on iris". What is true of all goes unsaid."""
    optimizers = list(dict.fromkeys(cell.optimizer for cell in cells))
    problems = list(dict.fromkeys(cell.problem for cell in cells))
    words = ""
    if len(optimizers) < len(record.optimizers):
        words += f" of {', '.join(optimizers)}"
    if len(problems) < len(record.datasets):
        words += f" on {', '.join(problems)}"
    return words


def _cause(read: str, digest: str) -> str:
    kind, _, name = read.partition(" ")
    if kind == "outside":
        return (
            "they ran another program, used the network or changed directory, "
            "so what they read cannot be known"
        )
    subjects = {
        "location": "the place of their code",
        "directory": "the working directory",
        "variable": f"the environment variable {name}" if name else "the environment",
        "module": f"the module {name}",
    }
    subject = subjects.get(kind, name)
    if digest == UNKNOWN:
        return f"what they took from {subject} cannot be known"
    if digest == CHANGED:
        return f"{subject} changed while they ran"
    return f"{subject} has changed"
