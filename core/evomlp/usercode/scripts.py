"""Loads classes and functions named as `path/to/file.py:Name`, and packs them for workers."""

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

from evomlp.errors import InputError, cause_of, suggest
from evomlp.usercode import fingerprint, reads

# Without it, one thread of a worker could get a module that another has only half run.
_loading = threading.RLock()


@dataclass(frozen=True)
class Script:
    """A user's Python file as it was when read, so that no later edit reaches a study under way.

    Attributes:
        path: The file's full path.
        source: Its text.
    """

    path: str
    source: str

    def get(self, name: str) -> Any:
        """Returns what the script defines under a name, and runs the script first if need be.

        Raises:
            InputError: The script fails, or defines no such name.
        """
        members = vars(self._module())
        if name not in members:
            defined = [key for key, member in members.items() if script_of(member) == self]
            raise InputError(f"{self.path} defines no {name!r}. {suggest(name, defined)}")
        return members[name]

    def _module(self) -> ModuleType:
        name = fingerprint.SCRIPT_PREFIX + fingerprint.digest([self.path, self.source])
        with _loading, reads.observing([name]):
            return sys.modules.get(name) or self._execute(name)

    def _execute(self, name: str) -> ModuleType:
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(__file__=self.path, __script__=self)
        # Tracebacks and options' docstrings need the source, and a remote worker has no such file.
        lines = self.source.splitlines(keepends=True)
        linecache.cache[self.path] = (len(self.source), None, lines, self.path)
        folder = str(Path(self.path).parent)
        if folder not in sys.path:
            sys.path.append(folder)
        try:
            exec(compile(self.source, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise InputError(f"{self.path} does not import: {_import_failure(error)}") from error
        return module


def _import_failure(error: Exception | SystemExit) -> str:
    if getattr(error, "code", None) == "model-field-missing-annotation":  # It is from pydantic.
        first_sentence = str(error).partition(". All")[0]
        return f"{first_sentence}. An option needs a type, as in `step: float = 0.3`."
    return cause_of(error)


def names_script(reference: str) -> bool:
    """Returns whether a reference points to a Python file, and not to an installed component."""
    return reference.endswith(".py") or ".py:" in reference


def load(reference: str, folder: Path = Path()) -> Any:
    """Loads an object from a user's Python file.

    Args:
        reference: The file and the object, as `file.py:Name`.
        folder: The folder that a relative path starts from.

    Returns:
        The object.

    Raises:
        InputError: The file cannot be read or run, or does not define the name.
    """
    if reference.endswith(".py"):
        raise InputError(f"say what to take from the file, as in {reference}:Name")
    file, _, name = reference.rpartition(":")
    path = (folder / Path(file).expanduser()).resolve()
    try:
        with tokenize.open(path) as stream:
            source = stream.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {cause}") from error
    return Script(str(path), source).get(name)


def script_of(member: object) -> Script | None:
    """Returns the script that defines a class or function, or None for any other object."""
    if not (inspect.isclass(member) or inspect.isfunction(member)):
        return None
    return getattr(sys.modules.get(member.__module__), "__script__", None)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, member: Any) -> Any:
        script = script_of(member)
        if script and member.__qualname__.isidentifier():  # It is defined at the top level.
            return script.get, (member.__qualname__,)
        return super().reducer_override(member)


def pack(message: object) -> bytes:
    """Pickles a message for a worker.

    An installed class goes by name, a script's class with the script's source, and a notebook's
    class by value.
    """
    buffer = io.BytesIO()
    _Pickler(buffer).dump(message)
    return buffer.getvalue()
