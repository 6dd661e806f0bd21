"""Performs runs on a Dask cluster.

Each run is given to one worker by name. Left to itself, Dask would blame a worker's death on every
task queued there, and would send a run that kills its worker to one worker after another.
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

from evomlp.errors import InputError
from evomlp.study import worker
from evomlp.study.backends import Backend, Pending
from evomlp.study.transit import Assignment, Payload, SharedData

_RUNS_PER_THREAD = 2  # One waits behind the other, so no worker idles while its result travels.
_SECONDS_BETWEEN_COUNTS = 0.5

log = logging.getLogger("evomlp")


@dataclass
class _QueuedRun:
    assignment: Assignment
    alone: bool
    future: Pending = field(default_factory=Future)
    dask_future: Any = None


@dataclass
class _Worker:
    threads: int
    runs: list[_QueuedRun] = field(default_factory=list)

    def has_room_for(self, run: _QueuedRun) -> bool:
        self.runs = [queued for queued in self.runs if not queued.future.done()]
        if run.alone or any(queued.alone for queued in self.runs):
            return not self.runs
        return len(self.runs) < _RUNS_PER_THREAD * self.threads


class DaskCluster(Backend):
    """A problem's data go to the scheduler once, and the workers fetch them from there."""

    outlives_a_worker = True

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            message = 'a scheduler needs Dask: pip install ".[dask]" in the evomlp folder'
            raise InputError(message) from error
        try:
            self.client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
        self._address = address
        self._data: dict[str, Any] = {}
        self._payloads: list[Payload] = []
        self._workers: dict[str, _Worker] = {}
        self._waiting = deque[_QueuedRun]()
        self._last_count = 0.0
        self._has_said_it_waits = False

    @property
    def slots(self) -> int:
        """How many runs the present workers can hold."""
        return max(1, _RUNS_PER_THREAD * sum(node.threads for node in self._workers.values()))

    def start(self, payloads: list[Payload]) -> None:
        """Waits until there is a worker that can run these cells."""
        self._payloads = payloads
        self._count_workers()
        while not self._workers:
            time.sleep(_SECONDS_BETWEEN_COUNTS)
            self._count_workers()

    def outdated(self, questions: list[worker.Question]) -> list[list[str]]:
        """Returns the reads that have changed on any worker, as any might have had the run."""
        by_worker = self.client.run(worker.outdated, questions, workers=list(self._workers))
        by_question = zip(*by_worker.values(), strict=True)
        return [[read for reads in answers for read in reads] for answers in by_question]

    def submit(
        self, assignment: Assignment, data: SharedData | None, *, with_data: bool, alone: bool
    ) -> Pending:
        """Queues a run for the next worker that has room."""
        if data and data.checksum not in self._data:
            # Unlike scattered data, a task can be made again when the workers that hold it die.
            with warnings.catch_warnings(action="ignore"):  # Dask warns of any large argument.
                key = f"data-{data.checksum}"
                self._data[data.checksum] = self.client.submit(_unchanged, data, key=key)
        run = _QueuedRun(assignment, alone)
        self._waiting.append(run)
        self._hand_out()
        return run.future

    def look_after_workers(self) -> None:
        """Notices workers that have come or gone, and hands out the waiting runs."""
        if time.monotonic() - self._last_count > _SECONDS_BETWEEN_COUNTS:
            self._count_workers()
        self._hand_out()

    def explain(self, future: Pending, error: BaseException) -> str:
        """Returns the cause to record for a future that raised."""
        if isinstance(error, BrokenExecutor):
            return "its worker process died: a crash, a kill, or too little memory"
        return super().explain(future, error)

    def close(self) -> None:
        """Disconnects from the scheduler."""
        self.client.close(timeout=1)

    def _hand_out(self) -> None:
        """Runs go out in order, so one that must be alone holds back the rest until it can be."""
        while self._waiting:
            run = self._waiting[0]
            loads = {
                address: len(node.runs) / node.threads
                for address, node in self._workers.items()
                if node.has_room_for(run)
            }
            if not loads:
                return
            address = min(loads, key=loads.__getitem__)
            self._workers[address].runs.append(self._waiting.popleft())
            run.dask_future = self.client.submit(
                worker.perform,
                run.assignment,
                self._data.get(run.assignment.checksum),
                pure=False,  # Otherwise Dask would merge a retry with the failed call.
                workers=[address],
                allow_other_workers=False,
            )
            asyncio.run_coroutine_threadsafe(_follow(run), self.client.loop.asyncio_loop)

    def _count_workers(self) -> None:
        threads = self.client.nthreads()
        for address in self._workers.keys() - threads.keys():
            for run in self._workers.pop(address).runs:
                with suppress(InvalidStateError):
                    run.future.set_exception(BrokenExecutor())
                    run.dask_future.cancel()
        newcomers = sorted(threads.keys() - self._workers.keys())
        if newcomers:
            self._admit(newcomers, threads)
        if not self._workers and not self._has_said_it_waits:
            message = "The scheduler at %s has no worker. Waiting for one; Ctrl-C stops the study."
            log.warning(message, self._address)
        self._has_said_it_waits = not self._workers
        self._last_count = time.monotonic()

    def _admit(self, addresses: list[str], threads: dict[str, int]) -> None:
        payloads = pickle.dumps(self._payloads)
        answers = self.client.run(_loader(), payloads, workers=addresses, on_error="ignore")
        for address, errors in answers.items():
            if errors:
                cause = "; ".join(errors)
                raise InputError(f"the worker at {address} cannot run this study: {cause}")
            self._workers[address] = _Worker(threads[address])


async def _follow(run: _QueuedRun) -> None:
    """Passes on what comes of a run, unless its worker has been given up for lost by then."""
    from distributed import KilledWorker

    with suppress(InvalidStateError):
        try:
            run.future.set_result(await run.dask_future)
        except KilledWorker:
            run.future.set_exception(BrokenExecutor())
        except (Exception, asyncio.CancelledError) as error:
            run.future.set_exception(error)


def _unchanged(data: SharedData) -> SharedData:
    return data


def _loader() -> Any:
    """Returns `worker.load` in a local function, which travels even to a worker without evomlp."""

    def load(payloads: bytes) -> list[str]:
        try:
            from evomlp.study.worker import load

            return load(pickle.loads(payloads))
        except (ImportError, AttributeError) as error:
            return [f"this version of evomlp does not import there: {error}"]

    return load
