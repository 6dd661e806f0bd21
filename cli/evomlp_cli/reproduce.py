"""Defines `evomlp reproduce`, which runs the spec of a paper's study."""

from typing import Annotated

import typer

from evomlp_cli import options


def command(
    context: typer.Context,
    paper: Annotated[str, typer.Argument(help="dgco-2024 or mvo-2019.", show_default=False)],
    runs: options.Runs = None,
    fair: Annotated[
        bool, typer.Option("--fair", help="A sound protocol, with strong baselines.")
    ] = False,
    print_spec: Annotated[
        bool, typer.Option("--print-spec", help="Only print the spec, to edit and run.")
    ] = False,
    out: options.Folder = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Rerun a paper's study, and test its figures and claims."""
    from json import loads

    from evomlp_cli import studies, terminal
    from evomlp_papers import spec_text

    text = spec_text(paper, fair)
    spec = loads(text)
    if runs is not None:
        spec["runs"] = runs
    if not print_spec:
        studies.conduct(studies.planned(studies.read(spec, device)), context.params)
    elif runs is None:
        print(text, end="")
    else:
        terminal.say_json(spec)
