"""Computes digests of code, to tell whether a stored run was made by the same code.

Comments and docstrings are left out, so that only a real edit makes stored runs stale.
"""

import ast
import hashlib
import importlib.util
import re
import sys
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

_CORE_OF_A_RUN = (
    "_batches.c",
    "_steps.c",
    "_steps_body.h",
    "batches.py",
    "components.py",
    "data.py",
    "draws.py",
    "functions.py",
    "models.py",
    "operators.py",
    "problems.py",
    "search.py",
    "steps.py",
    "sums.py",
    "study/single_run.py",
    "usercode/generators.py",
)
SCRIPT_PREFIX = "evomlp_script_"
LEFT_OUT = {*sys.stdlib_module_names, "numpy", "pydantic"}
"""Imports that get no digest. A run records Python's and NumPy's versions, and outlasts both."""
SOURCES = (".py", ".pyx", ".c", ".h", ".cpp")
COMPILED = (".so", ".pyd", ".dll", ".dylib")
_MOST_BYTES_TO_PARSE = 500_000  # A larger package is taken byte for byte, which is much quicker.
# Matches a comment or a token, and captures only the token.
_C_TOKEN = re.compile(
    rb"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|[-+&|<>=]+|\S)""", re.DOTALL
)
parsed: dict[str, str] = {}
"""The digest of each Python source's code, by that of its exact text. A planner lends these to its
workers, which then need not parse the files that are the same as its own."""


def digest(value: object) -> str:
    """Returns a digest of a value's `repr`, as 20 hexadecimal digits."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]


def of_bytes(path: Path) -> str:
    """Returns the digest of a file's exact content."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:20]


of_loaded = cache(of_bytes)
"""Returns the first digest seen of a file that a process can load only once, such as a library."""


def of_package(package: str, suffixes: tuple[str, ...] = SOURCES) -> str:
    """Returns the digest of a package's code.

    A package of the user's is read on every call, and an installed one only once.

    Args:
        package: The name of a top-level module or package.
        suffixes: The kinds of file to include.

    Returns:
        The digest, or "absent" if there is no such package.
    """
    script = getattr(sys.modules.get(package), "__script__", None)
    if script:
        return _of_python(script.source)
    if is_user_package(package):
        return _of_files(package, suffixes)
    return _of_files_once(package, suffixes)


def location(package: str) -> Path | None:
    """Returns the file or folder that a top-level name is imported from, or would be, if any."""
    try:
        spec = importlib.util.find_spec(package)
        if spec is None:
            return None
        path = next(iter(spec.submodule_search_locations or ()), spec.origin)
    except ValueError:  # A script is loaded without a spec.
        path = getattr(sys.modules.get(package), "__file__", None)
    return Path(path) if path else None


def is_user_package(package: str) -> bool:
    """Returns whether a package is the user's: neither part of evomlp nor installed."""
    return package not in built_in() and not is_installed(str(location(package)))


def is_installed(path: str) -> bool:
    """Returns whether a path lies in a folder that packages are installed into."""
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


@cache
def built_in() -> set[str]:
    """Returns the names of the core's package and of the component plugins that come with it."""
    packages = {"evomlp"}
    for entry_point in entry_points(group="evomlp"):
        if entry_point.dist and entry_point.dist.name == "evomlp":
            packages.add(entry_point.module.partition(".")[0])
    return packages


def _of_files(package: str, suffixes: tuple[str, ...]) -> str:
    root = location(package)
    if root is None:
        return "absent"
    for parent in root.parents:
        if parent.is_file():  # The package is inside an archive.
            return of_bytes(parent)
    if package == "evomlp":
        paths = [root / name for name in _CORE_OF_A_RUN]
    else:
        paths = [root, *sorted(root.rglob("*"))]
    files = [path for path in paths if path.suffix in suffixes and path.is_file()]
    python_bytes = sum(file.stat().st_size for file in files if file.suffix == ".py")
    of_file = of_bytes if python_bytes > _MOST_BYTES_TO_PARSE else _of_code
    return digest([(file.relative_to(root).as_posix(), of_file(file)) for file in files])


_of_files_once = cache(_of_files)


def _of_code(file: Path) -> str:
    if file.suffix in (".c", ".h", ".cpp"):
        return digest([token for token in _C_TOKEN.findall(file.read_bytes()) if token])
    if file.suffix in COMPILED:
        return of_loaded(file)
    return _of_python(file.read_bytes())


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


def _of_python(source: str | bytes) -> str:
    exact = digest(source)
    if exact not in parsed:
        try:
            parsed[exact] = digest(ast.unparse(_WithoutDocstrings().visit(ast.parse(source))))
        except (SyntaxError, ValueError, RecursionError):
            parsed[exact] = exact
    return parsed[exact]
