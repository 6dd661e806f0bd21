"""Interrupts Python code that runs too long, in any thread and on any platform."""

import ctypes
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class TimeIsUp(BaseException):
    """A block has passed its time limit.

    It is not an Exception, so that a plugin's `except Exception` lets it pass.
    """


@contextmanager
def time_limit(seconds: float | None, since: Callable[[], float] | None = None) -> Iterator[None]:
    """Raises TimeIsUp in the block if it runs too long.

    A call that blocks outside Python sees the exception only when it returns.

    Args:
        seconds: The limit, or None for no limit.
        since: Returns the `time.monotonic()` to count from, which may move on while the block
            runs. By default the count is from the block's start.
    """
    if seconds is None:
        yield
        return
    thread = ctypes.c_ulong(threading.get_ident())
    began = time.monotonic()
    done = threading.Event()

    def seconds_left() -> float:
        start = since() if since else began
        return start + seconds - time.monotonic()

    def guard() -> None:
        while (left := seconds_left()) > 0:
            if done.wait(left):
                return
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(TimeIsUp))

    watcher = threading.Thread(target=guard, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
