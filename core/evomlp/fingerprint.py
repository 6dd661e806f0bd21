"""A digest of the code behind a component, so that an edited plugin is never served its old results."""

import ast
import hashlib
import importlib.util
import inspect
import io
import re
import sys
import sysconfig
import tokenize
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from evomlp import scripts
from evomlp.components import SOURCES_AS_IMPORTED, Component
from evomlp.errors import InputError

_SOURCE_SUFFIXES = (".py", ".c", ".h", ".pyx", ".cpp")
_CORE = Path(__file__).parents[1]
_CORE_OF_A_RUN = (
    *("components.py", "data.py", "draws.py", "encoding.py", "objective.py", "operators.py"),
    *("search.py", "splitting.py", "sums.py", "study/run.py"),
)

_SETTINGS_NAME = re.compile(r"""["']([\w ./-]{1,200}\.(?:json|ya?ml|toml|ini|cfg|np[yz]))["']""")
_WRITES = re.compile(r"""[\w.]*open\(.*["'][wax][bt+]*["']|.*\.write_(text|bytes)\(|\.(save\w*|to_json)\([^,]*""")


@dataclass(frozen=True)
class _Code:
    digest: str
    imports: list[str]
    """The user's own packages among them."""
    settings: list[Path]
    """Files of settings that it names."""


Reader = Callable[[str], _Code]
"""From a package's name."""


def _read_package(package: str, remembered: Mapping[str, str]) -> _Code:
    sources = {file: remembered.get(str(file)) or file.read_text("utf-8", "replace") for file in _files(package)}
    modules = {file: source for file, source in sources.items() if file.suffix == ".py"}
    return _Code(
        _digest(sources.values()),
        [name for source in modules.values() for name in _own_imports(source)],
        [path for file, source in modules.items() for path in _named_settings(file, source)],
    )


@cache
def as_first_read(package: str) -> _Code:
    """For a worker, which keeps running the code that it first imported."""
    return _read_package(package, SOURCES_AS_IMPORTED)


def as_on_disk() -> Reader:
    """For one plan, whose workers will import the files as they are now."""

    @cache
    def read(package: str) -> _Code:
        as_first_read(package)  # In case this process turns out to be a worker too.
        return _read_package(package, {})

    return read


def of_components(components: Iterable[Component], read: Reader) -> dict[str, str]:
    """By class name. Covers each class's package, the user's own modules that it imports, and its `libraries`."""
    digests = {"evomlp": {_of_core()}}
    for part in (part for component in components for part in component.parts()):
        versions = [getattr(sys.modules.get(name.partition(".")[0]), "__version__", "") for name in part.libraries]
        own = _digest([*versions, *(code.digest for code in _code_behind(part, read))])
        digests.setdefault(type(part).__qualname__, set()).add(own)
    return {name: "+".join(sorted(each)) for name, each in digests.items()}


def of_settings(components: Iterable[Component], read: Reader) -> list[str]:
    """The content of the files of settings that their code names. Workers, who may lack those, do not check it."""
    parts = (part for component in components for part in component.parts())
    paths = {path for part in parts for code in _code_behind(part, read) for path in code.settings}
    return sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in paths)


def has_source(component: Component) -> bool:
    """False for a class from a notebook or a function, whose behaviour may rest on state that no file holds."""
    return all(_is_in_a_file(type(part)) for part in component.parts())


def _is_in_a_file(member: Callable[..., object]) -> bool:
    module = sys.modules.get(member.__module__)
    return member.__module__ != "__main__" and "<locals>" not in member.__qualname__ and hasattr(module, "__file__")


@cache
def _of_core() -> str:
    return _digest((_CORE / name).read_text("utf-8") for name in _CORE_OF_A_RUN)


def _code_behind(part: Component, read: Reader) -> Iterator[_Code]:
    ancestors = [base for base in type(part).__mro__ if issubclass(base, Component)]
    members: list[Callable[..., object]] = [*ancestors, *(option for _, option in part if inspect.isfunction(option))]
    for member in members:
        if not _is_in_a_file(member):
            yield _Code("" if inspect.isclass(member) else uuid.uuid4().hex, [], [])
            continue
        own = _Code("", [member.__module__.partition(".")[0]], [])
        if script := scripts.script_of(member):
            named = _named_settings(Path(script.path), script.source)
            own = _Code(_without_comments(script.source), list(_own_imports(script.source)), named)
        found, waiting = {"evomlp": own}, list(own.imports)
        while waiting:
            if (package := waiting.pop()) not in found:
                found[package] = read(package)
                waiting += found[package].imports
                if script:
                    _refuse_if_shadowed(Path(script.path), package)
        yield from (found[package] for package in sorted(found))


def _refuse_if_shadowed(script: Path, package: str) -> None:
    """Python keeps one module of each name, so two folders' helper.py would silently be the same one."""
    beside, files = [script.with_name(f"{package}.py"), script.parent / package / "__init__.py"], _files(package)
    if files and (own := [path for path in beside if path.is_file()]) and not any(map(own[0].samefile, files)):
        raise InputError(
            f"it imports {package}, and would get {files[0]} in place of {own[0]}; give one of them another name"
        )


@cache
def _without_comments(source: str) -> str:
    lines: list[str | None] = [*source.split("\n"), ""]
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        row, column = token.start
        if token.type in (tokenize.COMMENT, tokenize.NL):
            lines[row - 1] = (lines[row - 1] or "")[:column].rstrip() or None
    return "\n".join(line for line in lines if line is not None).rstrip()


def _named_settings(file: Path, source: str) -> list[Path]:
    """Without those that it seems to write, such as a log of its progress."""
    lines, names = source.splitlines() if _SETTINGS_NAME.search(source) else [], []
    writing = "\n".join(found[0] for found in map(_WRITES.search, lines) if found)
    for line in lines:
        constant = re.match(r"\s*(\w+)[^=(]*=(?!=)", line)
        is_written = constant and re.search(rf"\b{constant[1]}\b", writing)
        names += [name for name in _SETTINGS_NAME.findall(line) if not (is_written or name in writing)]
    return [path for name in names for folder in (file.parent, Path.cwd()) if (path := folder / name).is_file()]


def _files(package: str) -> list[Path]:
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return []
    if spec and spec.submodule_search_locations:
        files = (file for folder in spec.submodule_search_locations for file in Path(folder).rglob("*"))
        return sorted(file for file in files if file.suffix in _SOURCE_SUFFIXES and file.is_file())
    return [Path(spec.origin)] if spec and spec.origin and spec.origin.endswith(".py") else []


@cache
def _own_imports(source: str) -> tuple[str, ...]:
    """The top-level modules that a source imports and that are neither Python's nor an installed library."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return ()
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level}
    packages = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
    return tuple(sorted(package for package in packages if package.startswith("evomlp_") or _is_own(package)))


def _is_own(package: str) -> bool:
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return False
    place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), "")) if spec else None
    if place is None or place.is_relative_to(sysconfig.get_path("purelib")):
        return False
    return not {"site-packages", "dist-packages"} & set(place.parts)


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:20]
