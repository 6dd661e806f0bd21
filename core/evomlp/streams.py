"""Standard streams that are closed, or whose reader has left, must not end a study."""

import io
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def fill_closed_descriptors() -> None:
    """Otherwise the next file to be opened would get the number of standard output, and all that is printed."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for name, number, mode in (("stdin", 0, "r"), ("stdout", 1, "w"), ("stderr", 2, "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(number, mode, closefd=False))


def forgiving_stderr() -> io.TextIOWrapper:
    """Standard error, which drops whatever it cannot write."""
    raw = _ForgivingFile(2, "w", closefd=False)
    return io.TextIOWrapper(raw, errors="backslashreplace", line_buffering=True)


class _ForgivingFile(io.FileIO):
    def write(self, content: "ReadableBuffer", /) -> int:
        with suppress(OSError):
            return super().write(content)
        return memoryview(content).nbytes
