"""Run a study to its end, or say how long that would take."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from threadpoolctl import threadpool_limits

from evomlp import memory
from evomlp.errors import InputError
from evomlp.spec import Spec, load_spec
from evomlp.study.backends import Backend, local_workers
from evomlp.study.cluster import DaskCluster
from evomlp.study.database import Damaged
from evomlp.study.execute import Job, execute
from evomlp.study.folder import RUNS_FILE, default_folder, make_current, open_study
from evomlp.study.plan import Cell, Plan, make_plan, memory_complaint
from evomlp.study.products import Products
from evomlp.study.record import StudyRecord
from evomlp.study.results import Results, load_results
from evomlp.study.reuse import with_unchanged_reads
from evomlp.study.run import Outcome
from evomlp.study.store import STORE_FILE, Store
from evomlp.study.worker import Question

Progress = Callable[[int, int, int], None]
"""Called with the runs ended, failed and planned; first with those that were already stored."""

_TRIAL_WORK = 2e10  # Weights times rows times evaluations: a fraction of a second.


@dataclass(frozen=True)
class Workers:
    """Where runs go: to local processes on `jobs` cores, or to an executor, or to a Dask scheduler."""

    jobs: int | None = None
    executor: Executor | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1, not {self.jobs}")
        if self.executor and self.scheduler:
            raise InputError("give an executor or a scheduler, not both")

    @contextmanager
    def started(self, cells: Collection[Cell], runs: int) -> Iterator[Backend]:
        """Workers that have loaded the code of these cells, no more of them than there are `runs`."""
        if self.scheduler:
            backend: Backend = DaskCluster(self.scheduler)
        elif self.executor:
            backend = Backend(self.executor, self.jobs)
        else:
            backend = local_workers(self.jobs, runs, max(cell.memory for cell in cells))
        # Held here too, or threads of this process would restore the limit under one another.
        with closing(backend), threadpool_limits(limits=1):
            backend.start([cell.parcel for cell in cells])
            yield backend


def run_study(
    spec: Spec | dict[str, Any] | str | Path,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Results:
    """Run what the folder `out` (by default results/<name>) still lacks, and return all of the study's results.

    Runs go to local processes on `jobs` cores (by default all), or to `executor`, or to the Dask `scheduler`.
    """
    spec_file = Path(spec) if isinstance(spec, str | Path) else None
    plan = make_plan(load_spec(spec))
    results = run_plan(plan, out, spec_file, Workers(jobs, executor, scheduler), progress)
    Products(results.folder).write_in_place(RUNS_FILE, results.to_csv())
    return results


def run_plan(
    plan: Plan, out: str | Path | None, spec_file: Path | None, workers: Workers, progress: Progress | None
) -> Results:
    folder = Path(out) if out else default_folder(plan.spec.name)
    if workers.executor is None and workers.scheduler is None:
        refuse_if_too_large(plan)
    with open_study(folder, spec_file) as store:
        record = _with_reusable_runs(plan, store, workers)
        make_current(store, folder, record, spec_file)
        todo = _jobs_left(plan, store.outcomes(record))
        ended, failed = plan.size - len(todo), 0
        report = progress or (lambda *counts: None)
        report(ended, failed, plan.size)
        if todo:
            with (
                workers.started(dict.fromkeys(job.cell for job in todo), len(todo)) as backend,
                closing(execute(_with_stored_searches(todo, store, record), backend, plan.spec.time_limit)) as batches,
            ):
                for batch in batches:
                    store.add(record, [(job.cell.record, job.run, outcome) for job, outcome in batch])
                    ended, failed = ended + len(batch), failed + sum(bool(outcome.error) for _, outcome in batch)
                    report(ended, failed, plan.size)
        return load_results(folder)


@dataclass(frozen=True)
class Estimate:
    runs: int
    runs_left: int
    seconds: float
    workers: int
    memory: int
    """Bytes for the largest run."""


def estimate(plan: Plan, out: str | Path | None, jobs: int | None = None) -> Estimate:
    """Times come from stored runs where there are some, and otherwise from a short trial. Writes nothing."""
    refuse_if_too_large(plan)
    folder = Path(out) if out else default_folder(plan.spec.name)
    finished: dict[str, dict[int, Outcome]] = {cell.record.key: {} for cell in plan.cells}
    if (folder / STORE_FILE).exists():
        with suppress(Damaged), Store(folder) as store:
            finished = store.searches(_with_reusable_runs(plan, store, Workers(jobs)))
    todo = _jobs_left(plan, finished)
    seconds = {key: fmean(each.seconds for each in runs.values()) for key, runs in finished.items() if runs}
    untimed = dict.fromkeys(job.cell for job in todo if job.cell.record.key not in seconds)
    if trials := [Job(cell, 0, _trial_budget(plan, cell)) for cell in untimed]:
        with Workers(jobs).started(untimed, len(trials)) as backend:
            for job, outcome in (each for batch in execute(trials, backend, time_limit=20) for each in batch):
                budget = job.evaluations or 1
                stopped_early = not outcome.error and outcome.evaluations < budget
                seconds[job.cell.record.key] = outcome.seconds * (
                    1 if stopped_early else job.cell.problem.evaluations / budget
                )
    largest = max(cell.memory for cell in plan.cells)
    workers = local_workers(jobs, len(todo), largest).slots
    return Estimate(plan.size, len(todo), sum(seconds[job.cell.record.key] for job in todo) / workers, workers, largest)


def refuse_if_too_large(plan: Plan) -> None:
    largest, (limit, cause) = max(plan.cells, key=lambda cell: cell.memory), memory.limit_of_a_run()
    if largest.memory > limit:
        complaint = memory_complaint(largest.memory, limit, cause)
        raise InputError(f"{largest.record.optimizer} on {largest.record.dataset}: {complaint}")


def _with_reusable_runs(plan: Plan, store: Store, workers: Workers) -> StudyRecord:
    def ask(questions: list[Question]) -> list[list[str]]:
        parcels = {parcel for parcel, _ in questions}
        with workers.started([cell for cell in plan.cells if cell.parcel in parcels], runs=1) as backend:
            return backend.outdated(questions)

    return with_unchanged_reads(plan, store, ask)


def _jobs_left(plan: Plan, stored: dict[str, dict[int, Outcome]]) -> list[Job]:
    """Run by run, so that a study in progress is balanced and its pace is even. Twin cells run once."""
    cells = {cell.record.key: cell for cell in plan.cells}
    finished = {(key, run) for key, runs in stored.items() for run, each in runs.items() if not each.error}
    return [
        Job(cell, run) for run in range(plan.spec.runs) for key, cell in cells.items() if (key, run) not in finished
    ]


def _with_stored_searches(todo: list[Job], store: Store, record: StudyRecord) -> Iterator[Job]:
    searches = store.searches(record)
    for job in todo:
        found = searches[job.cell.record.key].get(job.run)
        yield replace(job, found=store.whole(found)) if found else job


def _trial_budget(plan: Plan, cell: Cell) -> int:
    dataset = next(each for each in plan.record.datasets if each.label == cell.record.dataset)
    return min(cell.problem.evaluations, 3000, max(100, int(_TRIAL_WORK / (dataset.dimension * dataset.train_rows))))
