"""Classes and functions named as `path/to/file.py:Name`, and how they reach a worker."""

import inspect
import io
import linecache
import sys
import threading
import tokenize
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from evomlp import fingerprint, reads
from evomlp.errors import InputError, cause_of, suggest

_one_at_a_time = threading.RLock()  # Or one thread of a worker could get the half-run module of another.


@dataclass(frozen=True)
class Script:
    """A file's text as it was when first read, so that a later edit cannot reach a study under way."""

    path: str
    source: str

    def get(self, name: str) -> Any:
        members = vars(self._module())
        if name not in members:
            own = [key for key, member in members.items() if script_of(member) == self]
            raise InputError(f"{self.path} defines no {name!r}. {suggest(name, own)}")
        return members[name]

    def _module(self) -> ModuleType:
        name = fingerprint.SCRIPT_PREFIX + fingerprint.digest([self.path, self.source])
        with _one_at_a_time, reads.observing([name]):
            return sys.modules.get(name) or self._execute(name)

    def _execute(self, name: str) -> ModuleType:
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(__file__=self.path, __script__=self)
        # Tracebacks and option docstrings read the source, which a remote worker has no file for.
        linecache.cache[self.path] = (len(self.source), None, self.source.splitlines(keepends=True), self.path)
        if (folder := str(Path(self.path).parent)) not in sys.path:
            sys.path.append(folder)
        try:
            exec(compile(self.source, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            cause = cause_of(error)
            if getattr(error, "code", None) == "model-field-missing-annotation":
                cause = f"{str(error).partition('. All')[0]}. An option needs a type, as in `step: float = 0.3`."
            raise InputError(f"{self.path} does not import: {cause}") from error
        return module


def names_script(reference: str) -> bool:
    return reference.endswith(".py") or ".py:" in reference


def load(reference: str, folder: Path = Path()) -> Any:
    """The object that `file.py:Name` names, with the path taken from `folder`."""
    if reference.endswith(".py"):
        raise InputError(f"say what to take from the file, as in {reference}:Name")
    file, _, name = reference.rpartition(":")
    path = (folder / Path(file).expanduser()).resolve()
    try:
        with tokenize.open(path) as stream:
            source = stream.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    return Script(str(path), source).get(name)


def script_of(member: object) -> Script | None:
    if not (inspect.isclass(member) or inspect.isfunction(member)):
        return None
    return getattr(sys.modules.get(member.__module__), "__script__", None)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, member: Any) -> Any:
        if (script := script_of(member)) and member.__qualname__.isidentifier():
            return script.get, (member.__qualname__,)
        return super().reducer_override(member)


def pack(message: object) -> bytes:
    """Pickle for a worker: installed classes by name, a file's with its source, a notebook's by value."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump(message)
    return buffer.getvalue()
