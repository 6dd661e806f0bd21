"""Tells a listener what Python code opens, lists, imports and looks up.

Most of this comes from Python's audit events. The functions that raise none are wrapped, but only
while there is a listener.
"""

import builtins
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from pathlib import Path
from types import FrameType
from typing import Any

Listener = Callable[[FrameType, str, tuple[Any, ...]], None]
"""A function that takes the caller's frame, the kind of event, and the arguments of the call."""

_KIND_OF_AUDIT_EVENT = {
    "open": "file",
    "sqlite3.connect": "database",
    "ctypes.dlopen": "binary",
    "os.listdir": "folder",
    "os.scandir": "folder",
    "os.mkdir": "output",
    "os.remove": "output",
    # What these bring in cannot be observed.
    "builtins.input": "outside",
    "os.chdir": "outside",
    "os.fork": "outside",
    "os.system": "outside",
    "socket.connect": "outside",
    "subprocess.Popen": "outside",
}
# The functions that raise no audit event, as (kind of event, owner, names).
_WRAPPED: list[tuple[str, Any, tuple[str, ...]]] = [
    ("module", builtins, ("__import__",)),
    ("module", importlib, ("import_module",)),
    ("variable", type(os.environ), ("__getitem__", "__iter__")),
    ("path", os.path, ("exists", "lexists", "isfile", "isdir")),
    ("path", os, ("access",)),
    ("status", os.path, ("getsize", "getmtime", "getctime")),
    ("status", os, ("stat",)),
    ("status", Path, ("stat",)),
    ("path", Path, ("exists", "is_file", "is_dir")),
    ("directory", os, ("getcwd",)),
]
_listeners: list[Listener] = []
_unwrapping = ExitStack()
_lock = threading.Lock()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Calls the listener for the events of every thread, until the block ends.

    Blocks may nest and overlap, but all must give the same listener. It hears each event once.
    """
    with _lock:
        _add_audit_hook()
        if not _listeners:
            _wrap_functions()
        _listeners.append(listener)
    try:
        yield
    finally:
        with _lock:
            _listeners.pop()
            if not _listeners:
                _unwrapping.close()


@cache  # An audit hook cannot be removed, so it is added only once.
def _add_audit_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _KIND_OF_AUDIT_EVENT:
            for listener in _listeners[:1]:  # A slice is safe while another thread pops.
                caller = sys._getframe().f_back or sys._getframe()
                listener(caller, _KIND_OF_AUDIT_EVENT[event], arguments)

    sys.addaudithook(hook)


def _wrap_functions() -> None:
    from multiprocessing.process import BaseProcess  # Late, so that `import evomlp` is light.

    for kind, owner, names in [*_WRAPPED, ("outside", BaseProcess, ("start",))]:
        for name in names:
            original = getattr(owner, name)
            _unwrapping.callback(setattr, owner, name, original)
            setattr(owner, name, _wrapped(original, kind))


def _wrapped(function: Callable[..., Any], kind: str) -> Callable[..., Any]:
    @wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        for listener in _listeners[:1]:
            caller = sys._getframe().f_back or sys._getframe()
            listener(caller, kind, (*arguments, *keywords.values()))
        return function(*arguments, **keywords)

    return wrapper
