"""Where runs are performed: on local processes, or on any Executor. See `cluster` for Dask."""

from concurrent.futures import Executor, Future
from contextlib import suppress

from evomlp.errors import InputError
from evomlp.study import worker
from evomlp.study.single_run import Outcome
from evomlp.study.transit import Assignment, Payload, SharedData
from evomlp.system import memory
from evomlp.system.parallel import cores, start_pool, stop_pool
from evomlp.usercode.fingerprint import parsed

Pending = Future[Outcome | None]
_TRIES = 3


class Backend:
    """Performs runs on an Executor that the caller owns.

    Attributes:
        threads: How many one run may use.
        can_stop_a_run: Whether `abandon` really ends it.
        outlives_a_worker: Whether further runs can be submitted after a worker has died.
    """

    threads = 1
    can_stop_a_run = False
    outlives_a_worker = False

    def __init__(self, executor: Executor, slots: int | None = None) -> None:
        self.executor = executor
        self._slots = slots or getattr(executor, "_max_workers", None) or cores()

    @property
    def slots(self) -> int:
        """How many runs may be under way at once."""
        return self._slots

    def start(self, payloads: list[Payload]) -> None:
        """Has the workers load the code of these cells, and raises InputError if they cannot."""
        errors = self.executor.submit(worker.load, payloads).result()
        if errors:
            raise InputError(f"a worker cannot run this study: {'; '.join(errors)}")

    def outdated(self, questions: list[worker.Question]) -> list[list[str]]:
        """Returns for each stored run the reads that have changed for the workers."""
        return self.executor.submit(worker.outdated, questions).result()

    def submit(
        self, assignment: Assignment, data: SharedData | None, *, with_data: bool, alone: bool
    ) -> Pending:
        """Starts a run, and returns the future of what `worker.perform` gives.

        Args:
            assignment: The run.
            data: Of its problem.
            with_data: Whether the data must be sent along.
            alone: Keeps other runs off its worker, since it may be what killed the last one.
        """
        return self.executor.submit(worker.perform, assignment, data if with_data else None)

    def look_after_workers(self) -> None:
        """Is called several times a second while runs are under way."""

    def abandon(self, future: Pending) -> None:
        """Gives up a run."""
        future.cancel()

    def explain(self, future: Pending, error: BaseException) -> str:
        """Returns the cause to record for a future that raised. A run's own error never does."""
        return f"its worker failed: {type(error).__name__}: {error!s:.300}"

    def close(self) -> None:
        """Stops whatever this backend has started."""


class LocalWorkers(Backend):
    """Each worker is a pool of one process, as a death in a shared pool would fail every run."""

    can_stop_a_run = True
    outlives_a_worker = True

    def __init__(self, workers: int, threads: int) -> None:
        self._slots = workers
        self.threads = threads
        self._pools: dict[Executor, Pending | None] = {}
        self._payloads: list[Payload] = []

    def start(self, payloads: list[Payload]) -> None:
        """Starts the workers, and has them load the code of these cells."""
        self._payloads = payloads
        self._replenish()

    def outdated(self, questions: list[worker.Question]) -> list[list[str]]:
        """Asks the first worker, and another if that one is killed."""
        for _ in range(_TRIES - 1):
            pool = next(iter(self._pools))
            with suppress(RuntimeError):
                return pool.submit(worker.outdated, questions).result()
            self._stop(pool)
            self._replenish()
        return next(iter(self._pools)).submit(worker.outdated, questions).result()

    def submit(
        self, assignment: Assignment, data: SharedData | None, *, with_data: bool, alone: bool
    ) -> Pending:
        """Starts a run on an idle worker."""
        self._replenish()
        pool = next(pool for pool, last_run in self._pools.items() if _is_idle(last_run))
        try:
            future = pool.submit(worker.perform, assignment, data if with_data else None)
        except RuntimeError:  # It died while it was idle.
            self._stop(pool)
            return self.submit(assignment, data, with_data=with_data, alone=alone)
        self._pools[pool] = future
        return future

    def abandon(self, future: Pending) -> None:
        """Kills the run's worker."""
        for pool, last_run in list(self._pools.items()):
            if last_run is future:
                self._stop(pool)

    def explain(self, future: Pending, error: BaseException) -> str:
        """Returns the cause with the worker's exit code, and drops that worker."""
        self.abandon(future)
        _, has_died, rest = str(error).partition("exit codes of the workers are {")
        if not has_died:
            return super().explain(future, error)
        code = rest.partition("}")[0] or "no exit code"
        return f"its worker process died ({code}): a crash, a kill, or too little memory"

    def close(self) -> None:
        """Kills all workers."""
        for pool in list(self._pools):
            self._stop(pool)

    def _replenish(self) -> None:
        """Starts workers until every slot has one."""
        error = None
        for _ in range(_TRIES):
            fresh = [start_pool(1) for _ in range(self.slots - len(self._pools))]
            self._pools |= dict.fromkeys(fresh)
            loading = {
                pool: pool.submit(worker.load, self._payloads, dict(parsed)) for pool in fresh
            }
            for pool, future in loading.items():
                if future.exception():
                    error = future.exception()
                    self._stop(pool)
            if len(self._pools) == self.slots:
                return
        raise InputError(f"worker processes die as they start: {error}") from error

    def _stop(self, pool: Executor) -> None:
        del self._pools[pool]
        stop_pool(pool)


def _is_idle(last_run: Pending | None) -> bool:
    return last_run is None or (last_run.done() and last_run.exception() is None)


def local_workers(jobs: int | None, runs: int, memory_of_a_run: int) -> LocalWorkers:
    """Returns as many workers as cores, runs and memory allow. Spare cores become threads."""
    workers = max(1, min(cores(jobs), runs, memory.available() // max(1, memory_of_a_run)))
    return LocalWorkers(workers, threads=cores(jobs) // workers)
