"""Defines `evomlp benchmark`, which runs a new optimizer's whole experimental section."""

from pathlib import Path
from typing import Annotated

import typer

from evomlp_cli import options


def command(
    optimizer: Annotated[str, typer.Argument(help="A name or my.py:Class.", show_default=False)],
    quick: Annotated[
        bool, typer.Option("--quick", help="10 short runs, not 30 long ones, for a first look.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The folder of its studies. By default results/benchmark-NAME.",
            metavar="DIR",
            show_default=False,
        ),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    width: options.FigureWidth = 174,
    dpi: options.FigureDpi = 300,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only write the specs, and say how long they take.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Check and audit an optimizer, and compare it on functions, designs and networks."""
    from evomlp import Optimizer
    from evomlp.references import resolve
    from evomlp.study.engine import Workers
    from evomlp_cli import benchmarking, terminal

    terminal.warn_of_plugins()
    benchmark = benchmarking.Benchmark(resolve(Optimizer, optimizer), quick, out)
    checks = benchmark.check()
    plans = benchmark.plan()
    if dry_run or not scheduler:
        benchmark.say_how_long(plans, jobs, as_result=dry_run, as_json=json)
    if dry_run:
        return
    try:
        evidence = benchmark.run(plans, checks, Workers(jobs, scheduler=scheduler))
        is_all_written = benchmark.present(evidence, json, jobs, width=width, dpi=dpi)
    except KeyboardInterrupt:
        terminal.note("Interrupted. Finished runs are stored; run the same command to resume.")
        raise typer.Exit(130) from None
    has_failed = any(results.failures for results in evidence.results.values())
    if has_failed or not is_all_written or any(check.status == "fail" for check in checks):
        raise typer.Exit(1)
