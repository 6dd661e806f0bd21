"""Keeps the workers busy, and hands finished runs to the caller as they end."""

import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, wait
from dataclasses import dataclass, replace

from evomlp.study import worker
from evomlp.study.backends import Backend, Pending
from evomlp.study.plan import Cell
from evomlp.study.single_run import Outcome
from evomlp.study.transit import Assignment

_SECONDS_PER_BATCH = 0.1
"""A commit costs more than a tiny run, so runs that end this close together share one."""
_GRACE_SECONDS = 2.0
"""A run ends itself at its time limit. This much later it must be stuck outside Python."""


@dataclass(frozen=True)
class Job:
    """A run that is still to be done.

    Attributes:
        cell: Its problem and optimizer.
        run: Its number.
        evaluations: Replaces the budget, for a timing trial.
        stored: A stored search, which needs only to be assessed.
        with_data: Whether a worker has asked for its data.
        has_killed_a_worker: Whether a worker died on its first try.
    """

    cell: Cell
    run: int
    evaluations: int | None = None
    stored: Outcome | None = None
    with_data: bool = False
    has_killed_a_worker: bool = False


Batch = list[tuple[Job, Outcome]]


def schedule(
    jobs: Iterable[Job], backend: Backend, seed: int, time_limit: float | None
) -> Generator[Batch, None, None]:
    """Yields the runs that ended together. The next are under way, so storing these is free."""
    scheduler = _Scheduler(jobs, backend, seed, time_limit)
    last_batch = 0.0
    try:
        while True:
            scheduler.fill_slots()
            is_due = time.monotonic() - last_batch > _SECONDS_PER_BATCH
            if scheduler.ended and (is_due or not scheduler.running):
                last_batch = time.monotonic()
                yield scheduler.ended
                scheduler.ended = []
            if not scheduler.running:
                return
            scheduler.collect()
    except (Exception, KeyboardInterrupt):
        yield scheduler.ended  # What had finished is stored before the error goes on.
        raise
    finally:
        for future in scheduler.running:
            backend.abandon(future)


@dataclass(frozen=True)
class _Started:
    job: Job
    assignment: Assignment
    began: float


class _Scheduler:
    def __init__(
        self, jobs: Iterable[Job], backend: Backend, seed: int, time_limit: float | None
    ) -> None:
        self.running: dict[Pending, _Started] = {}
        self.ended: Batch = []
        self._backend = backend
        self._seed = seed
        self._time_limit = time_limit
        self._fresh = iter(jobs)
        self._retries = deque[Job]()

    def fill_slots(self) -> None:
        while len(self.running) < self._backend.slots:
            job = self._retries.popleft() if self._retries else next(self._fresh, None)
            if job is None:
                return
            self._submit(job)

    def collect(self) -> None:
        """Waits a moment, and takes in each run that has ended or has overrun its time."""
        wait(self.running, timeout=_SECONDS_PER_BATCH, return_when=FIRST_COMPLETED)
        self._backend.look_after_workers()
        for future, started in list(self.running.items()):
            seconds = time.monotonic() - started.began
            if future.done():
                del self.running[future]
                self._take_in(future, started.job)
            elif self._is_stuck(seconds):
                self._backend.abandon(future)
                del self.running[future]
                cause = worker.past_time_limit(started.assignment)
                self.ended.append((started.job, Outcome(cause, seconds=seconds)))

    def _submit(self, job: Job) -> None:
        cell = job.cell
        assignment = Assignment(
            payload=cell.payload,
            checksum=cell.data.checksum if cell.data else "",
            number=job.run,
            seed=self._seed,
            evaluations=job.evaluations or cell.problem.evaluations,
            loss_column=cell.problem.loss.column,
            ranking=cell.problem.scores[0],
            threads=self._backend.threads,
            time_limit=self._time_limit,
            stored=job.stored,
        )
        future = self._backend.submit(
            assignment, cell.data, with_data=job.with_data, alone=job.has_killed_a_worker
        )
        # The clock starts only now, since submitting may have had to start a worker.
        self.running[future] = _Started(job, assignment, time.monotonic())

    def _is_stuck(self, seconds: float) -> bool:
        if not (self._time_limit and self._backend.can_stop_a_run):
            return False
        return seconds > self._time_limit + _GRACE_SECONDS

    def _take_in(self, future: Pending, job: Job) -> None:
        error = CancelledError() if future.cancelled() else future.exception()
        if error is None:
            outcome = future.result()
            if outcome is None:
                self._retries.append(replace(job, with_data=True))
            else:
                self.ended.append((job, outcome))
            return
        cause = self._backend.explain(future, error)
        worker_died = isinstance(error, BrokenExecutor) and self._backend.outlives_a_worker
        if worker_died and not job.has_killed_a_worker:
            # The machine may have had its own reasons, so the run gets one more try.
            self._retries.append(replace(job, has_killed_a_worker=True))
        else:
            self.ended.append((job, Outcome(cause)))
