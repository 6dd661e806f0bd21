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
_MOST_ITEMS = 256  # A ticket is one byte.


def map_by_forking(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None
) -> list[Result]:
    """Returns the function's result for each item.

    Args:
        function: It must change nothing, and give results that can be pickled.
        items: Each process takes the next as it becomes free. What a copy fails to do, this process
            does again, so an error is raised as it would be without forking.
        jobs: The most cores to use, or None for all.
    """
    processes = min(cores(jobs), len(items), _MOST_PROCESSES)
    results: dict[int, Result] = {}
    if processes > 1 and sys.platform == "linux" and threading.active_count() == 1:
        results = _shared_out(function, items[:_MOST_ITEMS], processes)
    return [
        results[index] if index in results else function(item) for index, item in enumerate(items)
    ]


def _shared_out(
    function: Callable[[Item], Result], items: Sequence[Item], processes: int
) -> dict[int, Result]:
    tickets, dispenser = os.pipe()
    os.write(dispenser, bytes(range(len(items))))
    os.close(dispenser)

    def work() -> dict[int, Result]:
        taken = iter(lambda: os.read(tickets, 1), b"")
        return {index: function(items[index]) for (index,) in taken}

    with ExitStack() as cleanup:
        cleanup.callback(os.close, tickets)
        pipes = [_fork(work, cleanup) for _ in range(processes - 1)]
        results = work()
        for pipe in pipes:
            with suppress(EOFError, pickle.UnpicklingError):
                results |= pickle.load(pipe)
    return results


def _fork(work: Callable[[], object], cleanup: ExitStack) -> BinaryIO:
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
                    other_end.write(pickle.dumps(work()))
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
