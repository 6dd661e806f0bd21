"""Digests of code without its comments and docstrings, so that only a real edit makes stored runs stale."""

import ast
import hashlib
import importlib.util
import re
import sys
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

_CORE_OF_A_RUN = (
    *("_draws.c", "components.py", "data.py", "draws.py", "encoding.py", "objective.py", "operators.py"),
    *("search.py", "splitting.py", "sums.py", "study/run.py"),
)
SCRIPT_PREFIX = "evomlp_script_"
LEFT_OUT = {*sys.stdlib_module_names, "numpy", "pydantic"}
"""Each run records the versions of Python and NumPy, and another version does not make it stale."""
SOURCES, COMPILED = (".py", ".pyx", ".c", ".h", ".cpp"), (".so", ".pyd", ".dll", ".dylib")
_MOST_BYTES_TO_PARSE = 500_000  # A larger package is taken byte for byte, which is much quicker.
_C_TOKEN = re.compile(rb"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|[-+&|<>=]+|\S)""", re.DOTALL)


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]


def of_bytes(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:20]


of_loaded = cache(of_bytes)  # For a file that a process loads once and cannot load again.


def of_package(package: str, suffixes: tuple[str, ...] = SOURCES) -> str:
    """The digest of a top-level module or package. The user's own is read anew; an installed one, once."""
    if script := getattr(sys.modules.get(package), "__script__", None):
        return _of_python(script.source)
    return (_of_files if is_users(package) else _of_files_once)(package, suffixes)


def location(package: str) -> Path | None:
    """The file or folder that a top-level name is, or would be, imported from."""
    try:
        spec = importlib.util.find_spec(package)
        found = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    except ValueError:  # A script is loaded without a spec.
        found = getattr(sys.modules.get(package), "__file__", None)
    return Path(found) if found else None


def is_users(package: str) -> bool:
    return package not in built_in() and not is_installed(str(location(package)))


def is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


@cache
def built_in() -> set[str]:
    points = entry_points(group="evomlp")
    return {"evomlp", *(each.module.partition(".")[0] for each in points if each.dist and each.dist.name == "evomlp")}


def _of_files(package: str, suffixes: tuple[str, ...]) -> str:
    if (root := location(package)) is None:
        return "absent"
    if archive := next((parent for parent in root.parents if parent.is_file()), None):
        return of_bytes(archive)
    found = [root / name for name in _CORE_OF_A_RUN] if package == "evomlp" else [root, *sorted(root.rglob("*"))]
    files = [file for file in found if file.suffix in suffixes and file.is_file()]
    is_large = sum(file.stat().st_size for file in files if file.suffix == ".py") > _MOST_BYTES_TO_PARSE
    return digest([(file.relative_to(root).as_posix(), (of_bytes if is_large else _of_code)(file)) for file in files])


_of_files_once = cache(_of_files)


def _of_code(file: Path) -> str:
    if file.suffix in (".c", ".h", ".cpp"):
        return digest([token for token in _C_TOKEN.findall(file.read_bytes()) if token])
    return of_loaded(file) if file.suffix in COMPILED else _of_python(file.read_bytes())


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


@cache
def _of_python(source: str | bytes) -> str:
    try:
        return digest(ast.unparse(_WithoutDocstrings().visit(ast.parse(source))))
    except (SyntaxError, ValueError, RecursionError):
        return digest(source)
