"""A study's plans and runs, as they are stored."""

import itertools
import json
import logging
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from evomlp import fingerprint
from evomlp.errors import InputError, as_valid_text
from evomlp.reads import Reads
from evomlp.study import database
from evomlp.study.database import Damaged, Database, Row
from evomlp.study.record import CellRecord, StudyRecord
from evomlp.study.run import Outcome

STORE_FILE, RECORD_FILE = "study.sqlite", "record.json"
ARRAYS = {"curve": (2, -1), "fitted": (2, -1), "weights": (-1,)}
"""The arrays that a run may have, with their shapes."""
_MOST_NAMED = 10

log = logging.getLogger("evomlp")


@dataclass(frozen=True)
class StoredRun:
    """One row of the store. Its outcome lacks the arrays and the encoding, which `Store.whole` fetches."""

    cell: str
    search: str
    run: int
    plan: str
    outcome: Outcome


class Store:
    """Reads a store of any released format. One that is to be added to comes from `open_to_write`."""

    def __init__(self, folder: Path) -> None:
        """`folder` may also be one in earlier/, where a replaced study was set aside."""
        is_earlier = (folder / RECORD_FILE).is_file() and not (folder / STORE_FILE).exists()
        self._earlier = folder / RECORD_FILE if is_earlier else None
        self.path = (folder.resolve().parent.parent if self._earlier else folder) / STORE_FILE
        if not self.path.is_file():
            raise InputError(f"{folder} holds no study: it has no {STORE_FILE}")
        self._database = Database(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def record(self) -> StudyRecord | None:
        """The latest plan, or the one that was set aside here."""
        if self._earlier:
            text = self._earlier.read_bytes()
        elif latest := self._database.count("plans"):
            text = self._database.row("plans", latest)["record"]
        else:
            return None
        try:
            return StudyRecord.model_validate(json.loads(text))
        except ValueError as error:
            raise Damaged(f"{self._earlier or self.path} is damaged (its plan cannot be read)") from error

    def add_record(self, record: StudyRecord) -> None:
        created = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")
        self._database.add("plans", [{"created": created, "record": record.to_text()}])

    def add(self, record: StudyRecord, ended: Iterable[tuple[CellRecord, int, Outcome]]) -> None:
        self._database.add("runs", (_as_row(record, cell, run, outcome) for cell, run, outcome in ended))

    @cached_property
    def runs(self) -> list[StoredRun]:
        """Every sound run, oldest first, as the store stood when this was first asked for."""
        shared: dict[str, Reads] = {}
        rows = self._database.sound_rows("runs", self._database.count("runs"))
        try:
            return [StoredRun(row["cell"], row["search"], row["run"], row["plan"], _brief(row, shared)) for row in rows]
        except (json.JSONDecodeError, TypeError) as error:  # Format 1 has no checksums to catch this sooner.
            raise Damaged(f"{self.path} is damaged ({error})") from error

    def damaged_runs(self, record: StudyRecord | None) -> str:
        """Names the runs that `runs` had to leave out, or is empty."""
        cells = {cell.key: cell for cell in record.cells} if record else {}
        cells |= {cell.search: cell for cell in cells.values()}
        _, names = self.runs, []
        for row in self._database.faults["runs"][:_MOST_NAMED]:
            if cell := cells.get(row.get("cell", "")) or cells.get(row.get("search", "")):
                names.append(f"run {row['run']!r:.12} of {cell.optimizer} on {cell.dataset}")
        if others := len(self._database.faults["runs"]) - len(names):
            names.append(f"{others:,} {'more ' if names else ''}of its runs")
        return ", ".join(names)

    def outcomes(self, record: StudyRecord) -> dict[str, dict[int, Outcome]]:
        """A plan's runs, by cell's key and number: for each, the first that finished, or else the last that failed."""
        cells = {cell.key: cell for cell in record.cells}
        found: dict[str, dict[int, Outcome]] = {key: {} for key in cells}
        for each in self.runs:
            if each.cell in cells and each.run < record.runs and _belongs(each, record, cells[each.cell]):
                earlier = found[each.cell].get(each.run)
                if earlier is None or earlier.error:
                    found[each.cell][each.run] = each.outcome
        return {key: dict(sorted(runs.items())) for key, runs in found.items()}

    def searches(self, record: StudyRecord) -> dict[str, dict[int, Outcome]]:
        """As `outcomes`, but only the finished runs, and with those that were scored by other measures."""
        by_search = defaultdict[str, list[StoredRun]](list)
        for each in self.runs:
            if not each.outcome.error:
                by_search[each.search].append(each)
        return {
            cell.key: {each.run: each.outcome for each in by_search[cell.search] if _belongs(each, record, cell)}
            for cell in record.cells
        }

    def whole(self, outcome: Outcome) -> Outcome:
        """A stored outcome with its arrays and its encoding."""
        row = self._database.row("runs", outcome.row)
        if row["seconds"] != outcome.seconds:
            raise InputError(f"{self.path} has been rebuilt since these results were loaded; load them again")
        arrays = {name: np.frombuffer(row[name], "<f8").reshape(shape) for name, shape in ARRAYS.items() if row[name]}
        return replace(outcome, arrays=arrays, encoding=row["encoding"])

    def check_everything(self) -> None:
        """Raises Damaged, naming the runs if it is they that are."""
        if names := self.damaged_runs(self.record()):
            raise Damaged(f"{self.path} is damaged ({names} cannot be trusted)")
        self._database.check_pages()


def open_to_write(folder: Path) -> Store:
    """The store, once it is created, migrated from format 1, or rebuilt from its sound rows. Needs the lock."""
    path = folder / STORE_FILE
    if not path.exists():
        with database.creating(path):
            pass
    is_format_1 = database.stated_version(path) == 1
    try:
        with ExitStack() as closer:
            store = closer.enter_context(Store(folder))
            store.check_everything()
            if not is_format_1:
                closer.pop_all()
                return store
    except Damaged as damage:
        if is_format_1:
            raise InputError(
                f"{damage}. Its format has no checksums to tell the sound runs by, so it was left as it is: "
                "restore it from a copy, or start again in another folder."
            ) from damage
        _rebuild(path, damage)
    else:
        _migrate(path)
    return Store(folder)


def _migrate(path: Path) -> None:
    with database.creating(path) as new, closing(Database(path)) as old:
        for table in ("plans", "runs"):
            new.add(table, old.sound_rows(table, old.count(table)))


def _rebuild(path: Path, damage: Damaged) -> None:
    names = (path.with_name(f"damaged-{number}.sqlite") for number in itertools.count(1))
    kept = shutil.copy2(path, next(name for name in names if not name.exists()))
    with database.creating(path) as new:
        database.salvage(path, new)
        sound = new.count("runs")
    fate = f"Every sound run is kept ({sound:,}), and the others are" if sound else "No run could be saved, so all are"
    log.warning("%s. %s computed again. The damaged file is now %s.", damage, fate, kept)


def _belongs(stored: StoredRun, record: StudyRecord, cell: CellRecord) -> bool:
    """Whether the plan computed the run itself, or found that all the run had read was unchanged."""
    reads = stored.outcome.reads
    return not reads or stored.plan == record.token or digest_of(reads) in cell.unchanged_reads


def digest_of(reads: Reads) -> str:
    return fingerprint.digest(sorted(reads.items()))


def _as_row(record: StudyRecord, cell: CellRecord, run: int, outcome: Outcome) -> Row:
    row: Row = {"cell": cell.key, "run": run, "search": cell.search, "plan": record.token}
    row |= {"error": outcome.error and as_valid_text(outcome.error), "evaluations": int(outcome.evaluations)}
    row |= {"seconds": float(outcome.seconds), "encoding": outcome.encoding, "environment": outcome.environment}
    row |= {"reads": json.dumps(outcome.reads), "scores": json.dumps(outcome.scores)}
    row["details"] = json.dumps(outcome.details)
    for name in ARRAYS:
        row[name] = outcome.arrays[name].astype("<f8").tobytes() if name in outcome.arrays else None
    return row


def _brief(row: Row, shared: dict[str, Reads]) -> Outcome:
    """Most runs have the same reads and environment, which are therefore held once."""
    if row["reads"] not in shared:
        shared[row["reads"]] = json.loads(row["reads"])
    return Outcome(
        *(row["error"], row["evaluations"], row["seconds"], json.loads(row["scores"]), json.loads(row["details"])),
        environment=row["environment"] and sys.intern(row["environment"]),
        reads=shared[row["reads"]],
        row=row["id"],
    )
