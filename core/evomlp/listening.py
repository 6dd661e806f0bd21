"""Tells a listener what Python code opens, lists, imports and looks up, and changes nothing while none listens."""

import builtins
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from multiprocessing.process import BaseProcess
from pathlib import Path
from types import FrameType
from typing import Any

Listener = Callable[[FrameType, str, tuple[Any, ...]], None]
"""Called with the caller's frame, the kind of event, and the arguments of the call."""

_AUDIT_EVENTS = {
    "file": ("open",),
    "database": ("sqlite3.connect",),
    "binary": ("ctypes.dlopen",),
    "folder": ("os.listdir", "os.scandir"),
    "output": ("os.mkdir", "os.remove"),
    "outside": ("builtins.input", "os.chdir", "os.fork", "os.system", "socket.connect", "subprocess.Popen"),
}
_KINDS = {event: kind for kind, events in _AUDIT_EVENTS.items() for event in events}
# Python raises no audit event for these functions, so they are wrapped.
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
    ("outside", BaseProcess, ("start",)),
]
_listeners: list[Listener] = []
_unwrapping, _lock = ExitStack(), threading.Lock()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """The listener hears every thread. Blocks may nest and overlap, and all must give the same listener."""
    with _lock:
        _add_audit_hook()
        if not _listeners:
            for kind, owner, names in _WRAPPED:
                for name in names:
                    _unwrapping.callback(setattr, owner, name, getattr(owner, name))
                    setattr(owner, name, _wrapped(getattr(owner, name), kind))
        _listeners.append(listener)
    try:
        yield
    finally:
        with _lock:
            _listeners.pop()
            if not _listeners:
                _unwrapping.close()


@cache
def _add_audit_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _KINDS:
            for listener in _listeners[:1]:
                listener(sys._getframe().f_back or sys._getframe(), _KINDS[event], arguments)

    sys.addaudithook(hook)


def _wrapped(function: Callable[..., Any], kind: str) -> Callable[..., Any]:
    @wraps(function)
    def wrapper(*arguments: Any, **named: Any) -> Any:
        for listener in _listeners[:1]:
            listener(sys._getframe().f_back or sys._getframe(), kind, (*arguments, *named.values()))
        return function(*arguments, **named)

    return wrapper
