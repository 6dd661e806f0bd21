"""Worker processes that leave Ctrl-C to the parent, use one BLAS thread each, and never outlive it."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import psutil
from loky import ProcessPoolExecutor, cpu_count
from loky.backend.context import LokyContext
from threadpoolctl import threadpool_limits

from evomlp import scripts, streams

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Answer = TypeVar("Answer")


def cores(jobs: int | None = None) -> int:
    return jobs or cpu_count()


def start_pool(workers: int) -> Executor:
    streams.fill_closed_descriptors()
    # By name it would be joblib's copy once scikit-learn is loaded, and each worker would import that too.
    pool = ProcessPoolExecutor(
        workers, context=LokyContext(), initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    if hasattr(signal, "pthread_sigmask"):
        resource_tracker.ensure_running()  # Starting it would lift the mask.
        # The first task spawns the workers. They inherit the mask, so a Ctrl-C while they import prints nothing.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            pool.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return pool


def stop_pool(pool: Any) -> None:
    pool.shutdown(kill_workers=True)


def map_in_order(
    function: Callable[..., Answer], calls: Sequence[tuple[Any, ...]], jobs: int | None
) -> Iterator[Answer]:
    """`function(*call)` for each call; in this process if there is one core or one call."""
    if (workers := min(cores(jobs), len(calls))) <= 1:
        with threadpool_limits(limits=1):
            yield from (function(*call) for call in calls)
        return
    pool = start_pool(workers)
    try:
        for future in [pool.submit(_call, scripts.pack((function, call))) for call in calls]:
            yield future.result()
    finally:
        stop_pool(pool)


def _call(parcel: bytes) -> Any:
    function, arguments = pickle.loads(parcel)
    return function(*arguments)


def _follow(parent: int) -> None:
    def exit_with_parent() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # What a plugin prints must not mix with the results.
    sys.stdout = sys.stderr = streams.forgiving_stderr()
    threading.Thread(target=exit_with_parent, daemon=True).start()
