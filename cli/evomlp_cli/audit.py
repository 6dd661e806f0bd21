"""Defines `evomlp audit`, a study of one optimizer on the classic functions, plain and shifted."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evomlp_cli import options

if TYPE_CHECKING:
    from evomlp_functions.audit import Audit

QUICK = {"runs": 2, "evaluations": 10_000}


def command(
    optimizer: Annotated[str, typer.Argument(help="A name or my.py:Class.", show_default=False)],
    quick: Annotated[
        bool, typer.Option("--quick", help="2 runs of 10,000 evaluations, not 20 of 50,000.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(help="Keep the study here, to resume it or report on it.", metavar="DIR"),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Measure an optimizer's centre bias, margin over random search, and time."""
    from dataclasses import asdict
    from tempfile import TemporaryDirectory

    from evomlp import Optimizer, run_study
    from evomlp.references import resolve
    from evomlp_cli import terminal
    from evomlp_functions.audit import audit_of, audit_spec

    terminal.warn_of_plugins()
    resolve(Optimizer, optimizer)  # A mistake is then named without its place in a spec.
    spec = audit_spec(optimizer, **QUICK) if quick else audit_spec(optimizer)
    with TemporaryDirectory() as scratch, terminal.progress("runs") as progress:
        results = run_study(spec, out or scratch, jobs=jobs, scheduler=scheduler, progress=progress)
    audit = audit_of(results)
    if json:
        verdicts = {
            "centre_bias": audit.centre_bias,
            "is_biased": audit.is_biased,
            "margin": audit.margin,
            "wins": audit.wins,
            "is_cleared": not (quick or audit.is_biased),
        }
        terminal.say_json(verdicts | asdict(audit))
        return
    _show_errors(optimizer, audit)
    _show_verdicts(audit, quick)
    if out:
        terminal.say(f"For its tests and figures: evomlp report {out}")


def _show_errors(optimizer: str, audit: "Audit") -> None:
    from evomlp_cli import terminal
    from evomlp_functions.audit import DIMENSION
    from evomlp_report.document import Cell, Number, ReportTable

    rows: list[list[Cell]] = []
    for errors in audit.functions:
        figures = errors.unshifted, errors.shifted, errors.shifted / errors.unshifted, errors.random
        rows.append([errors.name, *(Number(figure, digits=3) for figure in figures)])
    caption = (
        f"{optimizer}: mean error of {audit.runs} runs of {audit.evaluations:,} evaluations "
        f"in {DIMENSION} dimensions"
    )
    header = ["function", "as it is", "shifted", "ratio", "random search"]
    terminal.show(ReportTable("", caption, header, rows))


def _show_verdicts(audit: "Audit", is_quick: bool) -> None:
    from evomlp_cli import terminal
    from evomlp_functions.audit import BIASED_ABOVE
    from evomlp_report.document import number

    if audit.is_biased:
        verdict = "flagged: it does far worse when the optimum is off centre"
    elif is_quick:  # A pull to the centre shows more as a run converges.
        verdict = "not flagged, though only the full audit can clear it"
    else:
        verdict = "clear"
    bias = number(audit.centre_bias, 3)
    style = "red" if audit.is_biased else ""
    terminal.say(f"\nCentre bias: {bias}, {verdict} (the limit is {BIASED_ABOVE:g}).", style)
    terminal.say(
        f"Against random search: its error is {number(audit.margin, 3)} times lower as a "
        f"geometric mean, and lower on {audit.wins} of {len(audit.functions)} shifted functions."
    )
    microseconds = number(audit.seconds_per_evaluation * 1e6, 2)
    terminal.say(f"Own time: {microseconds} microseconds per evaluation.")
