"""Defines `evomlp run`, which runs a spec or resumes a study."""

from pathlib import Path
from typing import Annotated

import typer

from evomlp_cli import options


def command(
    context: typer.Context,
    spec: Annotated[
        Path, typer.Argument(help="A JSON spec, or a study's folder.", show_default=False)
    ],
    out: options.Folder = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Run a study from its spec, or resume it."""
    from evomlp.study.folder import SPEC_FILE, folder_of_spec
    from evomlp_cli import studies

    spec = spec / SPEC_FILE if spec.is_dir() else spec
    plan = studies.planned(studies.read(spec, device))
    studies.conduct(plan, context.params | {"out": out or folder_of_spec(spec)}, spec)
