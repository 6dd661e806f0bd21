"""Where the benchmarked optimizer stands, wins and loses. Every count is of significant results."""

from collections.abc import Iterator

import numpy as np

from evomlp_benchmark.evidence import TITLES, Evidence, Tally, tallies_by_rival
from evomlp_report import rivals
from evomlp_report.analysis import Analysis
from evomlp_report.document import SIGNS, Cell, Number, ReportTable, Verdict, counted, listed


def verdict(evidence: Evidence) -> str:
    """Returns its place in each comparison, and its wins and losses in all of them."""
    places = [
        f"{_place(analysis)} on {TITLES[name]}" for name, analysis in evidence.comparisons.items()
    ]
    counts = rivals.tally(
        problem.score for analysis in evidence.comparisons.values() for problem in analysis.problems
    )
    return (
        f"By mean rank, {evidence.label} has {listed(places)}. "
        f"In {counted(counts.total() - counts[None], 'comparison')} with one rival on one problem, "
        f"it is significantly better in {counts['better']:,} and worse in {counts['worse']:,}."
    )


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
    return lines or [
        "Nowhere: it beats no rival significantly more often than that rival beats it."
    ]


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
    return lines or ["No rival beats it significantly more often than it beats that rival."]


def score_line(tally: Tally) -> str:
    """Returns words such as "3 wins and 1 loss"."""
    return f"{counted(tally['better'], 'win')} and {rivals.losses(tally['worse'])}"


def _against_rivals(name: str, analysis: Analysis, more: Verdict, fewer: Verdict) -> Iterator[str]:
    tallies = tallies_by_rival(analysis)
    names = [rival for rival, tally in tallies.items() if tally[more] > tally[fewer]]
    names.sort(key=lambda rival: tallies[rival][fewer] - tallies[rival][more])
    if names:
        scores = [f"{rival} ({score_line(tallies[rival])})" for rival in names]
        relation = "ahead of" if more == "better" else "behind"
        problems = counted(len(analysis.problems), analysis.noun)
        yield f"On {TITLES[name]} ({problems}) it is {relation} {listed(scores)}."


def _place(analysis: Analysis) -> str:
    ranking = analysis.by_score
    if ranking is None or analysis.proposed not in ranking.mean_ranks:
        return "no rank"
    return rivals.place_in(ranking)
