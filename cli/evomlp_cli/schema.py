"""Defines `evomlp schema`, which prints the JSON Schema of specs or of model files."""

from collections.abc import Callable
from typing import Annotated

import typer


def command(
    kind: Annotated[
        str, typer.Argument(help="spec, or model for the JSON inside a model file.")
    ] = "spec",
) -> None:
    """Print the JSON Schema of specs, with the installed plugins' options."""
    from evomlp import InputError
    from evomlp.errors import suggest
    from evomlp.study.schema import spec_schema
    from evomlp_cli import terminal
    from evomlp_learn.model_file import Manifest

    schemas: dict[str, Callable[[], object]] = {
        "spec": spec_schema,
        "model": Manifest.model_json_schema,
    }
    if kind not in schemas:
        raise InputError(f"there is no schema {kind!r}. {suggest(kind, schemas)}")
    with terminal.json_alone():
        terminal.say_json(schemas[kind]())
