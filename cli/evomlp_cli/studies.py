"""What `compare`, `run`, `reproduce` and `report` share: run a spec, print the result, write the report."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from evomlp import Results
from evomlp.references import as_options, resolve
from evomlp.spec import Settings, Spec
from evomlp.study.database import StoreError
from evomlp.study.folder import REPORT_FILE, RUNS_FILE, default_folder
from evomlp.study.plan import Plan, make_plan
from evomlp.study.products import Products
from evomlp.study.running import Workers, estimate, run_plan
from evomlp_cli import terminal
from evomlp_papers import require_paper
from evomlp_report.document import Table, counted

if TYPE_CHECKING:
    from evomlp_report.analysis import Analysis


def planned(spec: Spec) -> Plan:
    terminal.warn_of_plugins()
    if spec.reference is not None:
        require_paper(spec.reference)
    plan = make_plan(spec)
    for dataset in plan.record.datasets:
        if dataset.notes:
            terminal.note(f"{dataset.label} was read as:")
            terminal.say_indented(dataset.notes, stderr=True)
    return plan


def conduct(spec: Spec, options: dict[str, Any], spec_file: Path | None = None) -> None:
    """`options` are the command's own: out, jobs, scheduler, device, dry_run and json."""
    plan = planned(_on_device(spec, options["device"]) if options["device"] else spec)
    folder = Path(options["out"] or default_folder(spec.name))
    if options["dry_run"]:
        _print_estimate(plan, folder, options["jobs"], options["json"])
        return
    shape = f"{counted(len(spec.optimizers), 'optimizer')} on {counted(len(spec.datasets), 'data set')}"
    terminal.note(f"{shape}, {counted(spec.runs, 'run')} each, in {folder}")
    counts: list[int] = []
    try:
        with terminal.progress("runs") as update:

            def progress(ended: int, failed: int, size: int) -> None:
                if not counts and ended:
                    terminal.note(f"{ended:,} of {size:,} runs are already stored.")
                counts[:] = [ended - failed]
                update(ended, failed, size)

            workers = Workers(options["jobs"], scheduler=options["scheduler"])
            results = run_plan(plan, folder, spec_file, workers, progress)
        is_all_written = present(results, options["json"])
    except KeyboardInterrupt:
        stored = f" {counts[0]:,} of {plan.size:,} runs are stored." if counts else ""
        terminal.note(f"Interrupted.{stored} Run the same command again to resume.")
        raise typer.Exit(130) from None
    except OSError as error:
        if not (options["scheduler"] and counts) or isinstance(error, StoreError):
            raise
        terminal.note(
            f"Error: the scheduler was lost ({error}). {counts[0]:,} of {plan.size:,} runs are stored.", "red"
        )
        terminal.note("Run the same command again to resume.")
        raise typer.Exit(1) from None
    if results.failures:
        terminal.note("Run the same command again to retry the failed runs.")
    if results.failures or not is_all_written:
        raise typer.Exit(1)


def present(results: Results, as_json: bool) -> bool:
    """Prints the results and writes the files. Tells whether all of those could be written."""
    from evomlp_report import answer, tables
    from evomlp_report.analysis import Analysis

    analysis, products = Analysis(results), Products(results.folder)
    table = products.write_in_place(RUNS_FILE, results.to_csv())
    if not as_json:
        if results.pending:
            terminal.say(
                f"Unfinished; unless it is still running, resume it with: evomlp run {results.folder}", "yellow"
            )
        for dataset in analysis.datasets:
            terminal.show(tables.summary(dataset, dataset.score, "", dataset.score_title, with_context=True))
            terminal.say("\n" + " ".join([*answer.on_dataset(dataset), *answer.on_training(dataset)]))
        if results.failures:
            terminal.show(tables.failures(results))
        for line in answer.headline(analysis):
            terminal.say(f"\n{line}")

    from evomlp_papers.reproduction import reproduction
    from evomlp_report.render import NotAllWritten
    from evomlp_report.report import write_report

    paper = reproduction(results)
    if paper and not as_json:
        terminal.say("\nThe paper's claims", "bold")
        terminal.say_indented(f"{claim.support.capitalize()}: {claim.text}. {claim.finding}" for claim in paper.claims)
        terminal.say(paper.summary)
    unwritten, report = list(products.unwritten), results.folder / REPORT_FILE
    try:
        write_report(analysis, paper.sections if paper else (), paper.citation if paper else "")
    except NotAllWritten as error:
        unwritten += error.paths
    if as_json:
        claims = {"claims": [asdict(claim) for claim in paper.claims]} if paper else {}
        terminal.say_json(_as_json(analysis) | claims | {"report": None if report in unwritten else str(report)})
    else:
        terminal.say()
        for title, path in (("Report", report), ("Each run", table)):
            if path not in unwritten:
                terminal.say(f"{title}: {path}")
    return not unwritten


def _as_json(analysis: "Analysis") -> dict[str, Any]:
    from evomlp_report import answer, tables

    def by_optimizer(table: Table) -> dict[str, Any]:
        return {
            str(row[0]): {
                name: getattr(cell, "value", None) for name, cell in zip(table.header[1:], row[1:], strict=True)
            }
            for row in table.rows
        }

    datasets = {
        each.label: {
            "score": each.record.score,
            "answer": answer.on_dataset(each),
            "summary": by_optimizer(tables.summary(each, each.score, "", each.score_title, with_context=True)),
        }
        for each in analysis.datasets
    }
    results = analysis.results
    counts = {"ended": results.ended, "failed": len(results.failures), "pending": results.pending}
    return {"folder": str(results.folder), "runs": counts, "answer": answer.headline(analysis), "datasets": datasets}


def _print_estimate(plan: Plan, folder: Path, jobs: int | None, as_json: bool) -> None:
    found = estimate(plan, folder, jobs)
    if as_json:
        terminal.say_json(asdict(found))
        return
    terminal.say(
        f"{found.runs_left:,} of {found.runs:,} runs are left: about {terminal.duration(found.seconds)} on "
        f"{counted(found.workers, 'worker')} here, and {max(1, found.memory // 10**6):,} MB for the largest run."
    )


def _on_device(spec: Spec, device: str) -> Spec:
    from evomlp import Model

    def moved(settings: Settings) -> Any:
        return settings.model_copy(update={"model": resolve(Model, as_options(settings.model) | {"device": device})})

    entries = [
        entry.model_copy(update={"overrides": moved(entry.overrides)})
        if "model" in entry.overrides.model_fields_set
        else entry
        for entry in spec.datasets
    ]
    return moved(spec).model_copy(update={"datasets": entries})
