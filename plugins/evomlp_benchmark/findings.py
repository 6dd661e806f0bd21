"""Where the benchmarked optimizer stands, wins and loses. Every count is of significant results."""

from collections.abc import Iterator, Mapping

import numpy as np

from evomlp import toolkit
from evomlp_benchmark.evidence import TITLES, Evidence, Tally, tallies_by_rival
from evomlp_report import rivals
from evomlp_report.analysis import Analysis
from evomlp_report.document import (
    SIGNS,
    Cell,
    Number,
    ReportTable,
    Verdict,
    counted,
    labels_by_text,
    listed,
)


def verdict(evidence: Evidence) -> str:
    """Returns its place in each comparison, and its wins and losses in all of them."""
    places = [
        f"{_place(analysis)} on {TITLES[name]}" for name, analysis in evidence.comparisons.items()
    ]
    counts = rivals.tally(
        problem.score for analysis in evidence.comparisons.values() for problem in analysis.problems
    )
    summary = (
        f"By mean rank, {evidence.label} has {listed(places)}. "
        f"In {counted(counts.total() - counts[None], 'comparison')} with one rival on one problem, "
        f"it is significantly better in {counts['better']:,} and worse in {counts['worse']:,}."
    )
    return " ".join([summary, *_too_few_runs(evidence), *_other_options(evidence)])


def _too_few_runs(evidence: Evidence) -> Iterator[str]:
    names = [
        TITLES[name]
        for name, analysis in evidence.analyses.items()
        if all(problem.score.is_too_small for problem in analysis.problems)
    ]
    if names:
        yield f"In {listed(names)} the runs are too few for any difference to be significant."


def _other_options(evidence: Evidence) -> Iterator[str]:
    """Names the studies in which an edited spec gives the optimizer other options."""
    usual = toolkit.describe(evidence.optimizer)
    for name, results in evidence.results.items():
        subject = results.record.proposed or results.record.optimizers[0]
        changes = {
            toolkit.spell({"name": "", key: value}).strip("[]")
            for cell in results.record.cells
            if cell.optimizer == subject
            for key, value in toolkit.without_folders(cell.options).items()
            if key != "name" and cell.options[key] != usual.get(key)
        }
        if changes:
            yield f"In {name} it ran with other options: {listed(sorted(changes))}."


def standings(evidence: Evidence) -> ReportTable:
    """Returns a row for each comparison, with its place, the leader, and the tests' totals."""
    rows: list[list[Cell]] = []
    for name, analysis in evidence.comparisons.items():
        ranking = analysis.by_score
        rank = ranking.mean_ranks.get(str(analysis.proposed), np.nan) if ranking else np.nan
        counts = rivals.tally(problem.score for problem in analysis.problems)
        rows.append(
            [
                TITLES[name].removeprefix("the "),
                Number(len(analysis.problems), digits=0),
                Number(analysis.results.record.runs, digits=0),
                _place(analysis).replace(" place of", " of"),
                Number(rank, digits=3),
                listed(ranking.leaders) if ranking else "",
                *(Number(counts[each], digits=0) for each in SIGNS),
            ]
        )
    header = ["study", "problems", "runs", "place", "mean rank", "leader"]
    caption = (
        f"{evidence.label} among its rivals, and how often it is significantly better or worse "
        "than one of them on one problem. On the networks, that is by the corrected test"
    )
    return ReportTable("standings", caption, [*header, "better", "not apart", "worse"], rows)


def wins(evidence: Evidence) -> list[str]:
    """Names the rivals that it beats more often than they beat it, and the problems it leads."""
    lines: list[str] = []
    for name, analysis in evidence.comparisons.items():
        lines += _against_rivals(name, analysis, "better", "worse")
        led = [
            problem.label
            for problem in analysis.problems
            if set(rivals.verdicts(problem.score).values()) == {"better"}
        ]
        if led:
            lines.append(f"On {listed(led)} it is significantly better than every rival.")
    return lines or ["Nowhere: it is significantly better than no rival on any problem."]


def losses(evidence: Evidence) -> list[str]:
    """Names the rivals that beat it more often than it beats them, and its worst problems."""
    lines: list[str] = []
    for name, analysis in evidence.comparisons.items():
        lines += _against_rivals(name, analysis, "worse", "better")
        worst = []
        for problem in analysis.problems:
            verdicts = list(rivals.verdicts(problem.score).values())
            if 2 * verdicts.count("worse") > len(verdicts):
                worst.append(problem.label)
        if worst:
            lines.append(f"On {listed(worst)} most of the rivals are significantly better.")
    return lines or ["No rival is significantly better than it on any problem."]


def with_scores(tallies: Mapping[str, Tally]) -> str:
    """Lists rivals with the wins and losses against them. Those with the same share a bracket."""
    scores = {rival: rivals.wins_and_losses(tally) for rival, tally in tallies.items()}
    *others, last = (
        f"{listed(names)} ({'each ' if len(names) > 1 else ''}{score})"
        for score, names in labels_by_text(scores).items()
    )
    return f"{', '.join(others)}, and {last}" if others else last


def _against_rivals(name: str, analysis: Analysis, more: Verdict, fewer: Verdict) -> Iterator[str]:
    """Says against whom it has more of one verdict than of the other, and where else it has it."""
    tallies = tallies_by_rival(analysis)
    names = [rival for rival, tally in tallies.items() if tally[more] > tally[fewer]]
    names.sort(key=lambda rival: tallies[rival][fewer] - tallies[rival][more])
    if names:
        relation = "ahead of" if more == "better" else "behind"
        problems = counted(len(analysis.problems), analysis.noun)
        scores = with_scores({rival: tallies[rival] for rival in names})
        yield f"On {TITLES[name]} ({problems}) it is {relation} {scores}."
    cases = []
    for rival in tallies:
        labels = [p.label for p in analysis.problems if rivals.verdicts(p.score)[rival] == more]
        if labels and rival not in names:
            cases.append(f"{rival} on {listed(labels)}")
    if cases:
        opening = "Of the others, it" if names else f"On {TITLES[name]} it"
        yield f"{opening} is significantly {more} than {'; '.join(cases)}."


def _place(analysis: Analysis) -> str:
    ranking = analysis.by_score
    if ranking is None or analysis.proposed not in ranking.mean_ranks:
        return "no rank"
    return rivals.place_in(ranking)
