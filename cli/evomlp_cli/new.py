"""Defines `evomlp new`, which writes a plugin package to start from."""

import keyword
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

_TEMPLATE_OF_FILE = {
    "pyproject.toml": "new_pyproject.jinja",
    "{module}.py": "new_module.jinja",
    "test_{module}.py": "new_test.jinja",
}


def command(
    name: Annotated[str, typer.Argument(help="Such as my-optimizer.", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(help="The new folder. By default NAME.", metavar="DIR")
    ] = None,
) -> None:
    """Start an optimizer plugin: an installable package with a passing test."""
    folder = out or Path(name)
    module = name.replace("-", "_")
    _check(name, module, folder)
    _write_package(name, module, folder)
    _print_next_steps(name, module, folder)


def _check(name: str, module: str, folder: Path) -> None:
    import importlib.util

    from evomlp import InputError, Optimizer
    from evomlp.registry import installed

    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise InputError(
            f"a name is lower-case letters, digits and hyphens, such as my-optimizer; not {name!r}"
        )
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; choose another name or --out")
    spec = importlib.util.find_spec(module)
    is_module = spec and spec.origin  # A plain folder of that name has a spec, but no origin.
    is_keyword = keyword.iskeyword(module) or keyword.iskeyword(module.title())
    if name in installed().tables[Optimizer] or is_module or is_keyword:
        raise InputError(
            f"{name!r} is taken by an optimizer, a module or Python itself; choose another name"
        )


def _write_package(name: str, module: str, folder: Path) -> None:
    from importlib.resources import files

    import jinja2

    folder.mkdir(parents=True, exist_ok=True)
    values = {"name": name, "module": module, "title": module.title().replace("_", "")}
    for file, template in _TEMPLATE_OF_FILE.items():
        source = files("evomlp_cli").joinpath(template).read_text("utf-8")
        text = jinja2.Template(source, keep_trailing_newline=True).render(values)
        (folder / file.format(**values)).write_text(text, "utf-8")


def _print_next_steps(name: str, module: str, folder: Path) -> None:
    from evomlp_cli import terminal

    # Without "./", pip would look the name up on PyPI.
    path = str(folder) if folder.is_absolute() else f"./{folder}"
    terminal.say(f"Your optimizer is in {folder / module}.py. Next:\n")
    terminal.say(f"  pip install -e {shlex.quote(path)}")
    terminal.say(f"  evomlp check {name}")
    terminal.say(f"  evomlp audit {name} --quick")
    terminal.say(f"  evomlp compare --optimizers {name},dgco,cma-es,lbfgs")
