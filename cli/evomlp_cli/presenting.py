"""Prints a study's results, and writes its report and runs.csv."""

import gc
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from evomlp import Results
from evomlp.study.folder import REPORT_FILE, RUNS_FILE
from evomlp.study.products import Products
from evomlp_cli import terminal

if TYPE_CHECKING:
    from evomlp_papers.reproduction import Reproduction
    from evomlp_report.analysis import Analysis


class LibraryLoader:
    """Imports what `present` needs in a thread, while a study's workers are busy."""

    def __init__(self) -> None:
        self._thread = Thread(target=_load_libraries)
        self._stored_before: int | None = None

    def start_if_due(self, ended: int, size: int) -> None:
        """Takes the study's progress, and starts once new runs have ended and more are to come."""
        if self._stored_before is None:
            self._stored_before = ended
        if self._stored_before < ended < size and not self._thread.ident:
            self._thread.start()

    def wait(self) -> None:
        """Returns when the thread, if it was started, has ended."""
        if self._thread.ident:
            self._thread.join()


def _load_libraries() -> None:
    with suppress(Exception):  # `present` will meet the same error, and report it.
        import_module("evomlp_papers.reproduction")
        import_module("matplotlib.backends.backend_pdf")


def present(results: Results, as_json: bool, jobs: int | None = None) -> bool:
    """Prints the results and writes the files. Returns whether all of those could be written."""
    from evomlp_report.analysis import Analysis

    analysis = Analysis(results)
    products = Products(results.folder)
    runs_file = products.write_or_shelve(RUNS_FILE, results.to_csv())
    if not as_json:
        _show_results(analysis)

    # This brings Matplotlib, which the reader of the results above need not wait for.
    from evomlp_papers.reproduction import reproduction

    paper = reproduction(results)
    if paper and not as_json:
        _show_claims(paper)
    unwritten = [*products.unwritten, *_write_report(analysis, paper, jobs)]
    report = results.folder / REPORT_FILE
    if as_json:
        terminal.say_json(_as_json(analysis, paper, None if report in unwritten else report))
    else:
        terminal.say()
        for title, path in (("Report", report), ("Each run", runs_file)):
            if path not in unwritten:
                terminal.say(f"{title}: {path}")
    return not unwritten


def _show_results(analysis: "Analysis") -> None:
    from evomlp_report import answer, tables

    results = analysis.results
    if results.pending:
        advice = f"unless it is still running, resume it with: evomlp run {results.folder}"
        terminal.say(f"Unfinished; {advice}", "yellow")
    for problem in analysis.problems:
        terminal.show(tables.score_summary(problem, ""))
        terminal.say("\n" + " ".join([*answer.on_score(problem), *answer.on_search(problem)]))
    if results.failures:
        terminal.show(tables.failures(results, analysis.noun))
    for line in answer.headline(analysis):
        terminal.say(f"\n{line}")


def _show_claims(paper: "Reproduction") -> None:
    terminal.say("\nThe paper's claims", "bold")
    terminal.say_indented(
        f"{claim.support.capitalize()}: {claim.text}. {claim.finding}" for claim in paper.claims
    )
    terminal.say(paper.summary)


def _write_report(
    analysis: "Analysis", paper: "Reproduction | None", jobs: int | None
) -> list[Path]:
    """Returns the files that could not be written."""
    from evomlp_report.render import NotAllWritten
    from evomlp_report.report import write_report

    gc.freeze()  # Searching those libraries' objects for garbage would delay the exit by 0.3 s.
    sections, citation = (paper.sections, paper.citation) if paper else ([], "")
    try:
        write_report(analysis, sections, citation, jobs)
    except NotAllWritten as error:
        return error.paths
    return []


def _as_json(
    analysis: "Analysis", paper: "Reproduction | None", report: Path | None
) -> dict[str, Any]:
    from evomlp_report import answer, tables

    results = analysis.results
    counts = {"ended": results.ended, "failed": len(results.failures), "pending": results.pending}
    problems = {
        problem.label: {
            "score": problem.first_score.column,
            "answer": answer.on_score(problem),
            "summary": tables.score_figures(problem),
        }
        for problem in analysis.problems
    }
    summary: dict[str, Any] = {
        "folder": str(results.folder),
        "runs": counts,
        "answer": answer.headline(analysis),
        "datasets": problems,
    }
    if paper:
        summary["claims"] = [asdict(claim) for claim in paper.claims]
    return summary | {"report": str(report) if report else None}
