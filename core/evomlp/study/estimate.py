"""Says how long the rest of a study would take, and writes nothing."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from evomlp.study.backends import local_workers
from evomlp.study.database import Damaged
from evomlp.study.engine import Workers, jobs_left, record_with_reusable_runs, refuse_if_too_large
from evomlp.study.plan import Cell, Plan
from evomlp.study.scheduler import Job, schedule
from evomlp.study.store import STORE_FILE, OutcomesByKey, Store

_WORK_OF_A_TRIAL = 2e10  # Arithmetic operations: a fraction of a second.
_FEWEST_EVALUATIONS, _MOST_EVALUATIONS = 100, 3000
_SECONDS_FOR_A_TRIAL = 20


@dataclass(frozen=True)
class Estimate:
    """The runs of a study, those that are left, their seconds, the workers, and a run's bytes."""

    runs: int
    runs_left: int
    seconds: float
    workers: int
    memory: int


def estimate(plan: Plan, folder: Path, jobs: int | None = None) -> Estimate:
    """Times a cell by its stored runs in the folder, or else by a short trial on `jobs` cores."""
    refuse_if_too_large(plan)
    finished: OutcomesByKey = {cell.record.key: {} for cell in plan.cells}
    if (folder / STORE_FILE).exists():
        with suppress(Damaged), Store(folder) as store:
            finished = store.searches(record_with_reusable_runs(plan, store, Workers(jobs)))
    todo = jobs_left(plan, finished)
    seconds = {
        key: fmean(outcome.seconds for outcome in runs.values())
        for key, runs in finished.items()
        if runs
    }
    untimed = dict.fromkeys(job.cell for job in todo if job.cell.record.key not in seconds)
    if untimed:
        seconds |= _timed_by_trials(untimed, plan.record.seed, jobs)
    memory = max(cell.memory for cell in plan.cells)
    workers = local_workers(jobs, len(todo), memory).slots
    total = sum(seconds[job.cell.record.key] for job in todo)
    return Estimate(plan.size, len(todo), total / workers, workers, memory)


def _timed_by_trials(cells: Collection[Cell], seed: int, jobs: int | None) -> dict[str, float]:
    """Returns the seconds of a whole run, by the cell's key."""
    trials = [Job(cell, 0, _trial_budget(cell)) for cell in cells]
    seconds = {}
    with Workers(jobs).started(cells, len(trials)) as backend:
        for batch in schedule(trials, backend, seed, _SECONDS_FOR_A_TRIAL):
            for job, outcome in batch:
                budget = _trial_budget(job.cell)
                has_stopped_early = not outcome.error and outcome.evaluations < budget
                factor = 1 if has_stopped_early else job.cell.problem.evaluations / budget
                seconds[job.cell.record.key] = factor * outcome.seconds
    return seconds


def _trial_budget(cell: Cell) -> int:
    affordable = max(_FEWEST_EVALUATIONS, int(_WORK_OF_A_TRIAL / max(1, cell.problem.work)))
    return min(cell.problem.evaluations, _MOST_EVALUATIONS, affordable)
