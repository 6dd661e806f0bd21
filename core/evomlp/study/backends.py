"""Where runs execute: local processes, or any Executor."""

from concurrent.futures import Executor, Future
from contextlib import suppress

from evomlp import memory
from evomlp.data import Table
from evomlp.errors import InputError
from evomlp.parallel import cores, start_pool, stop_pool
from evomlp.study import worker
from evomlp.study.run import Outcome

Pending = Future[Outcome | None]


class Backend:
    """Runs tasks on an Executor that the caller owns. At most `slots` are submitted at a time."""

    threads = 1
    can_stop_a_run = False
    outlives_a_worker = False

    def __init__(self, executor: Executor, slots: int | None = None) -> None:
        self.executor = executor
        self._slots = slots or getattr(executor, "_max_workers", None) or cores()

    @property
    def slots(self) -> int:
        return self._slots

    def start(self, parcels: list[worker.Parcel]) -> None:
        """Refuse now if the workers cannot run these cells."""
        if found := self.executor.submit(worker.complaints, parcels).result():
            raise InputError(f"a worker cannot run this study: {'; '.join(found)}")

    def outdated(self, questions: list[worker.Question]) -> list[list[str]]:
        """For each stored run, the reads that have changed for the workers."""
        return self.executor.submit(worker.outdated, questions).result()

    def submit(self, task: worker.Task, table: Table, *, with_table: bool, alone: bool) -> Pending:
        """`alone` keeps other runs off its worker, since it may be what killed the last one."""
        return self.executor.submit(worker.perform, task, table if with_table else None)

    def look_after_workers(self) -> None:
        """Called several times a second while runs are under way."""

    def abandon(self, future: Pending) -> None:
        future.cancel()

    def explain(self, future: Pending, error: BaseException) -> str:
        """The cause to record for a future that raised, which a run's own exception never does."""
        return f"its worker failed: {type(error).__name__}: {error!s:.300}"

    def close(self) -> None:
        pass


class LocalWorkers(Backend):
    """One single-process pool for each worker, since a death in a shared pool would fail everyone's tasks."""

    can_stop_a_run = True
    outlives_a_worker = True

    def __init__(self, workers: int, threads: int) -> None:
        self._slots, self.threads = workers, threads
        self._pools: dict[Executor, Pending | None] = {}
        self._parcels: list[worker.Parcel] = []

    def start(self, parcels: list[worker.Parcel]) -> None:
        self._parcels = parcels
        self._replenish()

    def outdated(self, questions: list[worker.Question]) -> list[list[str]]:
        for _ in range(2):
            pool = next(iter(self._pools))
            with suppress(RuntimeError):  # The worker was killed.
                return pool.submit(worker.outdated, questions).result()
            self._stop(pool)
            self._replenish()
        return next(iter(self._pools)).submit(worker.outdated, questions).result()

    def submit(self, task: worker.Task, table: Table, *, with_table: bool, alone: bool) -> Pending:
        self._replenish()
        pool = next(pool for pool, future in self._pools.items() if future is None or _succeeded(future))
        try:
            future = self._pools[pool] = pool.submit(worker.perform, task, table if with_table else None)
        except RuntimeError:  # It died while idle.
            self._stop(pool)
            return self.submit(task, table, with_table=with_table, alone=alone)
        return future

    def abandon(self, future: Pending) -> None:
        for pool in [pool for pool, running in self._pools.items() if running is future]:
            self._stop(pool)

    def explain(self, future: Pending, error: BaseException) -> str:
        self.abandon(future)
        _, found, rest = str(error).partition("exit codes of the workers are {")
        if not found:
            return super().explain(future, error)
        code = rest.partition("}")[0] or "no exit code"
        return f"its worker process died ({code}): a crash, a kill, or too little memory"

    def close(self) -> None:
        for pool in list(self._pools):
            self._stop(pool)

    def _replenish(self) -> None:
        for attempts_left in (2, 1, 0):
            fresh = [start_pool(1) for _ in range(self.slots - len(self._pools))]
            self._pools |= dict.fromkeys(fresh)
            for pool, ready in [(pool, pool.submit(worker.complaints, self._parcels)) for pool in fresh]:
                if error := ready.exception():
                    self._stop(pool)
                    if not attempts_left:
                        raise InputError(f"worker processes die as they start: {error}") from error
            if len(self._pools) == self.slots:
                return

    def _stop(self, pool: Executor) -> None:
        del self._pools[pool]
        stop_pool(pool)


def _succeeded(future: Pending) -> bool:
    return future.done() and future.exception() is None


def local_workers(jobs: int | None, runs: int, memory_of_a_run: int) -> LocalWorkers:
    """As many workers as cores, runs and memory allow. Cores left over become threads within a run."""
    workers = max(1, min(cores(jobs), runs, memory.available() // max(1, memory_of_a_run)))
    return LocalWorkers(workers, cores(jobs) // workers)
