"""Defines `evomlp extract`, which saves the model of one run of a study."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    folder: Annotated[Path, Argument(help="A study's folder.", metavar="DIR", show_default=False)],
    out: Annotated[
        Path, Option(help="The model file to write.", metavar="MODEL", show_default=False)
    ],
    dataset: Annotated[
        str | None, Option(help="Needed if there are several.", metavar="LABEL")
    ] = None,
    optimizer: Annotated[
        str | None, Option(help="Needed if there are several.", metavar="LABEL")
    ] = None,
    run: Annotated[
        int | None, Option(help="From 0. By default the lowest training loss.", metavar="N")
    ] = None,
) -> None:
    """Take one run's model out of a study, as a model file."""
    from evomlp import load_results
    from evomlp.study.store import Store
    from evomlp_cli import outputs, terminal
    from evomlp_learn.from_study import choose_run, save_run

    results = load_results(folder)
    dataset, optimizer, run = choose_run(results, dataset, optimizer, run)
    with Store(folder) as store:
        outputs.check_writable(out, store.path)
    with outputs.writing(out) as draft:
        save_run(results, dataset, optimizer, run, draft)
    terminal.say(f"Run {run} of {optimizer} on {dataset}: {out}")
