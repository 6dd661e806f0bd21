"""Shares a few seconds of work among copies of this process.

A fresh worker would spend as long on its imports as on such work, and would need its arguments
pickled. A fork has both already. It is safe only on Linux and without other threads, so elsewhere
this process does all the work.
"""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, TypeVar

from evomlp.system.parallel import cores

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_PROCESSES = 8


def map_by_forking(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None
) -> list[Result]:
    """Returns the function's result for each item.

    Args:
        function: It must change nothing, and give results that can be pickled.
        items: They are dealt out in turn. If a copy fails, this process does that share again, so
            an error is raised as it would be without forking.
        jobs: The most cores to use, or None for all.
    """
    processes = min(cores(jobs), len(items), _MOST_PROCESSES)
    if processes < 2 or sys.platform != "linux" or threading.active_count() > 1:
        return [function(item) for item in items]

    def results_of(share: int) -> list[Result]:
        return [function(item) for item in items[share::processes]]

    with ExitStack() as cleanup:
        pipes = [_fork(results_of, share, cleanup) for share in range(1, processes)]
        shares = [results_of(0)]
        for share, pipe in enumerate(pipes, start=1):
            try:
                shares.append(pickle.load(pipe))
            except (EOFError, pickle.UnpicklingError):
                shares.append(results_of(share))
    return [shares[index % processes][index // processes] for index in range(len(items))]


def _fork(work: Callable[[int], object], share: int, cleanup: ExitStack) -> BinaryIO:
    """Returns the pipe through which a copy sends its results. It is empty if the copy fails."""
    reading, writing = os.pipe()
    pipe = cleanup.enter_context(os.fdopen(reading, "rb"))
    # Ctrl-C must not land in the copy, which would then go on as if it were the command.
    usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    with os.fdopen(writing, "wb") as other_end, suppress(OSError):
        try:
            child = os.fork()
            if child == 0:
                try:
                    pipe.close()  # So that writing fails if the parent is killed.
                    other_end.write(pickle.dumps(work(share)))
                    other_end.flush()
                finally:
                    os._exit(0)
            cleanup.callback(_end, child)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)
    return pipe


def _end(child: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
