"""Runs on a Dask cluster.

Each run is given to one worker by name. Left to itself, Dask would blame a worker's death on every task queued
there, and would send a run that kills its worker to one worker after another.
"""

import asyncio
import logging
import pickle
import time
import warnings
from collections import deque
from concurrent.futures import BrokenExecutor, Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from evomlp.data import Table
from evomlp.errors import InputError
from evomlp.study import worker
from evomlp.study.backends import Backend, Pending

_RUNS_PER_THREAD = 2  # One waits behind the other, so that no worker idles while its result travels.
_SECONDS_BETWEEN_LOOKS = 0.5

log = logging.getLogger("evomlp")


@dataclass
class _Run:
    task: worker.Task
    alone: bool
    future: Pending = field(default_factory=Future)
    submitted: Any = None
    """Dask's own future."""


@dataclass
class _Worker:
    threads: int
    runs: list[_Run] = field(default_factory=list)

    def has_room_for(self, run: _Run) -> bool:
        self.runs = [each for each in self.runs if not each.future.done()]
        if run.alone or any(each.alone for each in self.runs):
            return not self.runs
        return len(self.runs) < _RUNS_PER_THREAD * self.threads


class DaskCluster(Backend):
    """Each table goes to the scheduler once, and workers fetch it from there or from one another."""

    outlives_a_worker = True

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError('a scheduler needs Dask: pip install ".[dask]" in the evomlp folder') from error
        try:
            self.client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
        self._address = address
        self._tables: dict[str, Any] = {}
        self._parcels: list[worker.Parcel] = []
        self._workers: dict[str, _Worker] = {}
        self._waiting = deque[_Run]()
        self._last_look, self._has_said_it_waits = 0.0, False

    @property
    def slots(self) -> int:
        return max(1, _RUNS_PER_THREAD * sum(each.threads for each in self._workers.values()))

    def start(self, parcels: list[worker.Parcel]) -> None:
        self._parcels = parcels
        self._count_workers()
        while not self._workers:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            self._count_workers()

    def outdated(self, questions: list[worker.Question]) -> list[list[str]]:
        """A read is outdated if it is so on any worker, as any of them might have been given the run."""
        answers = self.client.run(worker.outdated, questions, workers=list(self._workers)).values()
        return [[read for reads in each for read in reads] for each in zip(*answers, strict=True)]

    def submit(self, task: worker.Task, table: Table, *, with_table: bool, alone: bool) -> Pending:
        if task.checksum not in self._tables:
            # As a task, unlike scattered data, it can be made again when the workers that hold it die.
            with warnings.catch_warnings(action="ignore"):  # Dask warns of any large argument.
                self._tables[task.checksum] = self.client.submit(_unchanged, table, key=f"table-{task.checksum}")
        run = _Run(task, alone)
        self._waiting.append(run)
        self._hand_out()
        return run.future

    def look_after_workers(self) -> None:
        if time.monotonic() - self._last_look > _SECONDS_BETWEEN_LOOKS:
            self._count_workers()
        self._hand_out()

    def explain(self, future: Pending, error: BaseException) -> str:
        if isinstance(error, BrokenExecutor):
            return "its worker process died: a crash, a kill, or too little memory"
        return super().explain(future, error)

    def close(self) -> None:
        self.client.close(timeout=1)

    def _hand_out(self) -> None:
        """Runs go out in order, so one that must be alone holds back the rest until a worker is free."""
        while self._waiting:
            run = self._waiting[0]
            free = {name: each for name, each in self._workers.items() if each.has_room_for(run)}
            if not free:
                return
            address = min(free, key=lambda name: len(free[name].runs) / free[name].threads)
            free[address].runs.append(self._waiting.popleft())
            # Without pure=False, Dask would merge a retry with the failed call.
            table, where = self._tables[run.task.checksum], {"workers": [address], "allow_other_workers": False}
            run.submitted = self.client.submit(worker.perform, run.task, table, pure=False, **where)
            asyncio.run_coroutine_threadsafe(_follow(run), self.client.loop.asyncio_loop)

    def _count_workers(self) -> None:
        threads = self.client.nthreads()
        for address in self._workers.keys() - threads.keys():
            for run in self._workers.pop(address).runs:
                with suppress(InvalidStateError):
                    run.future.set_exception(BrokenExecutor())
                    run.submitted.cancel()
        if new := sorted(threads.keys() - self._workers.keys()):
            parcels = pickle.dumps(self._parcels)
            answers = self.client.run(_complaints_anywhere(), parcels, workers=new, on_error="ignore")
            for address, found in answers.items():
                if found:
                    raise InputError(f"the worker at {address} cannot run this study: {'; '.join(found)}")
                self._workers[address] = _Worker(threads[address])
        if not self._workers and not self._has_said_it_waits:
            log.warning("The scheduler at %s has no worker. Waiting for one; Ctrl-C stops the study.", self._address)
        self._last_look, self._has_said_it_waits = time.monotonic(), not self._workers


async def _follow(run: _Run) -> None:
    """Passes on what comes of a run, unless its worker has been given up for lost by then."""
    from distributed import KilledWorker

    with suppress(InvalidStateError):
        try:
            run.future.set_result(await run.submitted)
        except KilledWorker:
            run.future.set_exception(BrokenExecutor())
        except (Exception, asyncio.CancelledError) as error:
            run.future.set_exception(error)


def _unchanged(table: Table) -> Table:
    return table


def _complaints_anywhere() -> Any:
    def complaints(parcels: bytes) -> list[str]:  # Local, so that it travels by value to a worker without evomlp.
        try:
            from evomlp.study.worker import complaints

            return complaints(pickle.loads(parcels))
        except (ImportError, AttributeError) as error:
            return [f"this version of evomlp does not import there: {error}"]

    return complaints
