"""The few tables that a paper on a study would print."""

from collections.abc import Iterator
from dataclasses import replace

from evomlp_report import designs, methods, rivals, tables
from evomlp_report.analysis import Analysis
from evomlp_report.document import ReportTable, is_a_crowd, stems_for


def main_tables(analysis: Analysis) -> Iterator[ReportTable]:
    """Yields the scores with their tests or ranks, and a summary of any designs."""
    problems = [problem for problem in analysis.problems if problem.fitness.standings]
    if not problems:
        return
    if analysis.proposed:
        yield from rivals.main_tables(analysis)
    else:
        yield from overview(analysis)
    of_designs = [problem for problem in problems if designs.is_a_design(problem)]
    if of_designs:
        yield designs.summary(of_designs)
    constrained = [problem for problem in problems if problem.record.is_constrained]
    if constrained:
        yield designs.feasibility(constrained)


def design_tables(analysis: Analysis) -> Iterator[ReportTable]:
    """Yields for each design problem the best design that was found, beside the best known."""
    stems = stems_for([problem.label for problem in analysis.problems])
    for problem, stem in zip(analysis.problems, stems, strict=True):
        table = designs.is_a_design(problem) and designs.comparison(problem, f"{stem}-design")
        if table:
            yield table


def overview(analysis: Analysis) -> Iterator[ReportTable]:
    """Yields every mean score, and the mean ranks if there are several problems."""
    titles = {problem.label: problem.score_title for problem in analysis.problems}
    scores = {problem.label: problem.score for problem in analysis.problems}
    is_long = is_a_crowd(analysis.optimizers)
    yield replace(tables.overview(scores, "overview", methods.varying(titles)), is_folded=is_long)
    by_title = {
        analysis.score_title: analysis.by_score,
        analysis.fitness_title: analysis.by_fitness,
    }
    rankings = {title: ranking for title, ranking in by_title.items() if ranking}
    if rankings:
        yield replace(tables.mean_ranks(rankings, analysis.noun), is_folded=is_long)
