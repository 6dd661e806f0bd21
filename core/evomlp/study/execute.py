"""Keeps the workers busy, and hands each finished run to the caller at once."""

import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, wait
from dataclasses import dataclass, replace

from evomlp.study import worker
from evomlp.study.backends import Backend, Pending
from evomlp.study.plan import Cell
from evomlp.study.run import Outcome

_SECONDS_PER_BATCH = 0.1  # A commit costs more than a tiny run, so those that end this close together share one.
_GRACE_SECONDS = 2.0  # A run ends itself at its time limit, unless it is stuck outside Python.


@dataclass(frozen=True)
class Job:
    cell: Cell
    run: int
    evaluations: int | None = None
    found: Outcome | None = None
    with_table: bool = False
    deaths: int = 0


def execute(
    jobs: Iterable[Job], backend: Backend, time_limit: float | None
) -> Generator[list[tuple[Job, Outcome]], None, None]:
    """Yields the runs that ended together. The next ones are already under way, so storing these costs no time."""
    fresh, again = iter(jobs), deque[Job]()
    running: dict[Pending, tuple[Job, worker.Task, float]] = {}
    ended: list[tuple[Job, Outcome]] = []
    patience = time_limit + _GRACE_SECONDS if time_limit and backend.can_stop_a_run else float("inf")
    handed_over = 0.0
    try:
        while True:
            while len(running) < backend.slots and (job := again.popleft() if again else next(fresh, None)):
                cell = job.cell
                task = worker.Task(
                    cell.parcel, cell.table.checksum, job.run, backend.threads, time_limit, job.evaluations, job.found
                )
                # Submitting may have to start a worker, which is no part of the run's time.
                future = backend.submit(task, cell.table, with_table=job.with_table, alone=job.deaths > 0)
                running[future] = job, task, time.monotonic()
            if ended and (not running or time.monotonic() - handed_over > _SECONDS_PER_BATCH):
                handed_over = time.monotonic()
                yield ended
                ended = []
            if not running:
                return
            wait(running, timeout=_SECONDS_PER_BATCH, return_when=FIRST_COMPLETED)
            backend.look_after_workers()
            for future, (job, task, began) in list(running.items()):
                if not future.done():
                    if (seconds := time.monotonic() - began) > patience:
                        backend.abandon(future)
                        ended.append((running.pop(future)[0], Outcome(worker.past_limit(task), seconds=seconds)))
                    continue
                del running[future]
                if error := CancelledError() if future.cancelled() else future.exception():
                    cause = backend.explain(future, error)
                    # A worker may be killed for reasons of the machine's, so a run gets one more try.
                    if isinstance(error, BrokenExecutor) and backend.outlives_a_worker and not job.deaths:
                        again.append(replace(job, deaths=1))
                    else:
                        ended.append((job, Outcome(cause)))
                elif outcome := future.result():
                    ended.append((job, outcome))
                else:
                    again.append(replace(job, with_table=True))
    except (Exception, KeyboardInterrupt):
        yield ended  # What had finished is stored before the error goes on.
        raise
    finally:
        for future in running:
            backend.abandon(future)
