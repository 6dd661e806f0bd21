"""Keeps a study going when a standard stream is closed, or its reader has left."""

import io
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def fill_closed_descriptors() -> None:
    """Opens the null device for each standard stream that is closed.

    Otherwise the next file to be opened could get the descriptor of standard output, and with it
    all that is printed.
    """
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for name, number, mode in (("stdin", 0, "r"), ("stdout", 1, "w"), ("stderr", 2, "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(number, mode, closefd=False))


def forgiving_stderr() -> io.TextIOWrapper:
    """Returns a stream to standard error that drops whatever it cannot write."""
    raw = _ForgivingFile(2, "w", closefd=False)
    return io.TextIOWrapper(raw, errors="backslashreplace", line_buffering=True)


class _ForgivingFile(io.FileIO):
    def write(self, content: "ReadableBuffer", /) -> int:
        with suppress(OSError):
            return super().write(content)
        return memoryview(content).nbytes
