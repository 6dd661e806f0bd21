"""Defines `evomlp validate`, which plans a study and stops there."""

from pathlib import Path
from typing import Annotated

import typer


def command(spec: Annotated[Path, typer.Argument(help="A JSON spec.", show_default=False)]) -> None:
    """Check a spec and its data, without running it."""
    from evomlp.study.engine import refuse_if_too_large
    from evomlp_cli import studies, terminal
    from evomlp_report.document import counted

    plan = studies.planned(studies.read(spec))
    refuse_if_too_large(plan)
    terminal.say(f"{spec} is valid: {counted(plan.size, 'run')}.")
