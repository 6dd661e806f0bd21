"""What a report holds, in order: the answer first."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from evomlp import Results
from evomlp.system.privacy import without_folders
from evomlp_report import answer, figures, methods, tables
from evomlp_report.analysis import Analysis, ProblemAnalysis
from evomlp_report.contests import Contest
from evomlp_report.document import Block, Figure, Listing, Section, is_a_crowd, listed
from evomlp_report.render import render
from evomlp_report.style import COLOURS, PANELS_PER_FIGURE, looks_for


def write_report(
    analysis: Analysis, extra: Sequence[Section] = (), source: str = "", jobs: int | None = 1
) -> Path:
    """Writes report.html and the manuscript's files into the study's folder.

    Args:
        analysis: Of the study's results.
        extra: Sections that follow the answer.
        source: The BibTeX of a paper that the study is modelled on.
        jobs: How many cores may draw the figures, or None for all.

    Returns:
        The path of report.html.
    """
    results = analysis.results
    paragraph = methods.paragraph(analysis, source)
    bibliography = methods.bibliography(results, paragraph, source)
    findings = [
        f"{problem.label}: {' '.join(answer.on_score(problem))}" for problem in analysis.problems
    ]
    sections = [
        Section("The answer", [*answer.headline(analysis), findings]),
        *extra,
        Section(f"Across {analysis.noun}s", list(_across(analysis))),
        Section("Figures", list(_figures(analysis))),
    ]
    for problem, stem in zip(analysis.problems, _file_stems(analysis), strict=True):
        sections.append(Section(problem.label, list(_on_a_problem(problem, stem))))
    if results.failures:
        sections.append(Section("Failed runs", [tables.failures(results, analysis.noun)]))
    sections.append(Section("Methods", _methods(analysis, paragraph, bibliography)))
    sections = [section for section in sections if section.blocks]
    title, description = results.record.name, results.record.spec.get("description", "")
    return render(results.folder, title, description, sections, paragraph, bibliography, jobs)


def paged(
    name: str,
    caption: str,
    draw: Callable[..., None],
    problems: Sequence[ProblemAnalysis],
    **options: Any,
) -> Iterator[Figure]:
    """Yields a figure with a panel for each problem that has results, and more if there are many.

    Args:
        name: The stem of the first figure's files.
        caption: Of each.
        draw: Takes a Matplotlib figure, some problems, the optimizers' looks, and the options.
        problems: To draw.
        **options: For `draw`.
    """
    problems = [problem for problem in problems if problem.fitness.means]
    for page, first in enumerate(range(0, len(problems), PANELS_PER_FIGURE), start=1):
        shown = problems[first : first + PANELS_PER_FIGURE]
        everyone = shown[0].results.record.optimizers
        looks = looks_for(shown[0].optimizers if is_a_crowd(everyone) else everyone)
        stem = f"{name}-{page}" if page > 1 else name
        yield Figure(stem, caption, partial(draw, problems=shown, looks=looks, **options))


def _across(analysis: Analysis) -> Iterator[Block]:
    problems, noun = analysis.problems, analysis.noun
    scores = {problem.label: problem.score for problem in problems}
    losses = {problem.label: problem.fitness for problem in problems}
    has_results = any(contest.means for contest in losses.values())
    if len(problems) > 1 and len(analysis.optimizers) > 1 and has_results:
        titles = {problem.label: problem.score_title for problem in problems}
        yield tables.overview(scores, "overview", methods.varying(titles))
        if analysis.has_own_fitness:
            titles = {problem.label: problem.fitness_title for problem in problems}
            yield tables.overview(losses, "overview-loss", methods.varying(titles))

    by_title = {
        analysis.score_title: analysis.by_score,
        analysis.fitness_title: analysis.by_fitness,
    }
    rankings = {title: ranking for title, ranking in by_title.items() if ranking}
    if rankings:
        yield tables.mean_ranks(rankings, noun)
    if is_a_crowd(analysis.optimizers):
        if analysis.by_score:
            subject = f"Across {noun}s, the leader on {analysis.score_title}"
            yield tables.tests(analysis.by_score, "tests-across", subject, noun)
    elif rankings:
        yield from _all_pairs_across(analysis)


def _all_pairs_across(analysis: Analysis) -> Iterator[Block]:
    noun = analysis.noun
    scores = [problem.score for problem in analysis.problems]
    yield tables.wins(scores, "wins", analysis.score_title, noun)
    if analysis.by_fitness:
        losses = [problem.fitness for problem in analysis.problems]
        yield tables.wins(losses, "wins-loss", analysis.fitness_title, noun)
    if analysis.by_score:
        ranking = analysis.by_score
        caption = (
            f"Critical-difference diagram of {analysis.score_title}. "
            "A bar joins those that no test tells apart"
        )
        looks = looks_for(analysis.optimizers)
        draw = partial(figures.critical_difference, ranking=ranking, looks=looks)
        yield Figure("critical-difference", caption, draw)
        subject = f"Across {noun}s, on {analysis.score_title}"
        all_pairs = not ranking.pairwise.is_too_small
        yield tables.tests(ranking, "tests-across", subject, noun, all_pairs=all_pairs)


def _best_of_a_crowd(analysis: Analysis) -> list[str]:
    """Returns as many optimizers as there are colours, by mean rank if there is one."""
    if analysis.by_score:
        best_first = list(analysis.by_score.mean_ranks)
    else:
        best_first = max((list(problem.score.standings) for problem in analysis.problems), key=len)
    return (best_first or list(analysis.optimizers))[: len(COLOURS)]


def _figures(analysis: Analysis) -> Iterator[Block]:
    if is_a_crowd(analysis.optimizers):
        drawn = _best_of_a_crowd(analysis)
        yield (
            f"Of the {len(analysis.optimizers):,} optimizers, the figures show the {len(drawn)} "
            f"best on {analysis.score_title}. The tables of all pairs are left out."
        )
        analysis = Analysis(analysis.results, drawn)
    problems = analysis.problems
    caption = (
        "Convergence of the best result so far: "
        "the median of the runs, in a band from quartile to quartile"
    )
    if any(problem.stopped_early for problem in problems):
        caption += ". A dot marks an early stop"
    if any(problem.count_runs("feasible", False) for problem in problems):
        caption += ". A curve starts once most of its runs are feasible"
    yield from paged("convergence", caption, figures.convergence, problems)

    caption = "Scores of the runs"
    baselines = sorted({problem.record.baseline for problem in problems} - {""})
    if baselines:
        caption += f". The dotted line, where it is near, is the {' or the '.join(baselines)}"
    yield from paged("scores", caption, figures.score_boxes, problems)

    caption = "Training against test score: a small mark for each run, a large one for the medians"
    tested = [problem for problem in problems if problem.is_tested]
    yield from paged("training-against-test", caption, figures.training_against_test, tested)

    caption = "The network of each optimizer's median run, over the data (grey)"
    trained = [problem for problem in problems if problem.is_training]
    curves = [problem for problem in trained if problem.record.facts.get("points")]
    yield from paged("fitted", caption, figures.fitted_curves, curves)


def _file_stems(analysis: Analysis) -> list[str]:
    """They follow the labels, so that a manuscript's own files survive a change of order."""
    labels = [problem.label for problem in analysis.problems]
    plain = ["-".join(re.findall(r"[a-z0-9]+", label.lower()))[:40] for label in labels]
    counts = Counter(plain)
    stems = []
    for stem, label in zip(plain, labels, strict=True):
        if stem and counts[stem] == 1:
            stems.append(stem)
        else:
            stems.append(f"{stem}-{zlib.crc32(label.encode()):08x}".lstrip("-"))
    return stems


def _on_a_problem(problem: ProblemAnalysis, stem: str) -> Iterator[Block]:
    yield " ".join([*answer.on_score(problem), *answer.on_search(problem)])
    if not problem.fitness.means:
        return
    summary = tables.score_summary(problem, f"{stem}-score")
    if problem.users_of_cutoffs:  # The table may go into a manuscript without the answer's note.
        users = listed(problem.users_of_cutoffs)
        summary = replace(
            summary, caption=f"{summary.caption}. Seconds are with cutoffs for {users}"
        )
    yield summary
    yield from _tests(problem, problem.score, f"{stem}-score", problem.score_title)
    if problem.has_own_fitness:
        name = f"{stem}-training" if problem.is_training else f"{stem}-loss"
        yield tables.fitness_summary(problem, name)
        yield from _tests(problem, problem.fitness, name, problem.fitness_title)
    yield tables.other_scores(problem, f"{stem}-measures")


def _tests(problem: ProblemAnalysis, contest: Contest, stem: str, title: str) -> Iterator[Block]:
    if not any(test.pairs > 1 for test in contest.differences.values()):
        return
    yield tables.tests(contest, f"{stem}-tests", f"{problem.label}: the leader on {title}", "run")
    if len(contest.standings) > 2 and not is_a_crowd(problem.optimizers):
        subject = f"{problem.label}: every pair on {title}"
        yield tables.tests(contest, f"{stem}-pairs", subject, "run", all_pairs=True)


def _methods(analysis: Analysis, paragraph: list[methods.Piece], bibliography: str) -> list[Block]:
    record = analysis.results.record
    sources = [
        f"{problem.label}: {problem.credit or '; '.join(problem.notes)}"
        for problem in record.datasets
        if problem.credit or problem.notes
    ]
    return [
        "".join(piece for piece in paragraph if isinstance(piece, str)),
        "In the tables, first is bold and second is underlined. "
        "The manuscript folder has them as LaTeX and CSV.",
        *tables.problem_tables(analysis),
        without_folders(sources),
        Listing("The spec", _as_text(without_folders(record.spec))),
        Listing("Versions, checksums and seeds", _as_text(_provenance(analysis.results))),
        Listing("BibTeX", bibliography),
    ]


def _provenance(results: Results) -> dict[str, object]:
    record = results.record
    checksums = {problem.label: problem.checksum for problem in record.datasets if problem.checksum}
    seeds = {problem.label: problem.seed_formula for problem in record.datasets}
    provenance: dict[str, object] = {
        "environments": results.environments,
        "evaluators": results.evaluators,
        "data checksums (sha256 of the content)": checksums,
        "code digests": {
            name: digest for cell in record.cells for name, digest in cell.code.items()
        },
        "read by the user's code": _reads(results),
        "the seed of run r": methods.varying(seeds),
    }
    return {title: entry for title, entry in provenance.items() if entry}


def _reads(results: Results) -> list[str]:
    reads = set[str]()
    for runs in results.outcomes.values():
        for outcome in runs.values():
            reads.update(outcome.reads)
    parts = [read.partition(" ") for read in reads]
    return sorted({f"{kind} {without_folders(name)}" for kind, _, name in parts if name})


def _as_text(content: object) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False)
