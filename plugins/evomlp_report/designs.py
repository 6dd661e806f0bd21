"""The tables of problems with constraints: how often runs were feasible, and the best designs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evomlp import Array
from evomlp.study.single_run import BEST, CONSTRAINTS
from evomlp_report.analysis import ProblemAnalysis
from evomlp_report.document import ALL_DIGITS, Cell, Number, ReportTable

_MOST_ROWS = 100


@dataclass(frozen=True)
class Design:
    """A point, with its score and the values of its constraints."""

    point: Sequence[float] | Array
    score: float
    constraints: Sequence[float] | Array


def is_a_design(problem: ProblemAnalysis) -> bool:
    """Returns whether a problem has constraints, or a best known point to compare with."""
    return problem.record.is_constrained or "best_known" in problem.record.facts


def best_design(problem: ProblemAnalysis, optimizer: str) -> Design | None:
    """Returns the best feasible design of an optimizer's runs, if it found any."""
    contest = problem.score
    if optimizer not in contest.means:
        return None
    run = int(np.nanargmax(contest.sign * contest.scores[optimizer]))
    ((_, arrays),) = problem.results.arrays_by_run(problem.label, optimizer, run)
    return Design(arrays[BEST], contest.scores[optimizer][run], arrays.get(CONSTRAINTS, ()))


def best_scores(problem: ProblemAnalysis) -> dict[str, float]:
    """Returns the best score of each optimizer that found a feasible design, best first."""
    sign = problem.score.sign
    bests = {name: max(sign * problem.score.finished(name)) for name in problem.score.means}
    return {name: sign * bests[name] for name in sorted(bests, key=lambda name: -bests[name])}


def feasible_share(problem: ProblemAnalysis, optimizer: str) -> float:
    """Returns the share of an optimizer's finished runs that ended feasible, or NaN for none."""
    runs = problem.column("feasible")[optimizer]
    finished = runs[~np.isnan(runs)]
    return float(finished.mean()) if len(finished) else np.nan


def summary(problems: Sequence[ProblemAnalysis]) -> ReportTable:
    """Returns each problem's best known score beside the best that was found."""
    proposed = problems[0].proposed
    rows: list[list[Cell]] = []
    for problem in problems:
        bests, digits = best_scores(problem), problem.score.digits
        finder = next(iter(bests), "")
        known = problem.record.facts.get("optimum", np.nan)
        row: list[Cell] = [problem.label, Number(known, digits=digits)]
        row += [Number(bests.get(finder, np.nan), digits=digits), finder]
        if proposed:
            row.append(Number(bests.get(proposed, np.nan), digits=digits))
        rows.append(row)
    header = ["problem", "best known", "best found", "by"]
    if proposed:
        header.append(f"best of {proposed}")
    return ReportTable("designs", "The best feasible design of any run", header, rows)


def feasibility(problems: Sequence[ProblemAnalysis]) -> ReportTable:
    """Returns each optimizer's share of feasible runs on each problem."""
    optimizers = problems[0].optimizers
    rows: list[list[Cell]] = []
    for problem in problems:
        shares = [100 * feasible_share(problem, name) for name in optimizers]
        # Rounding down keeps 100 for those that were always feasible.
        rows.append([problem.label, *(Number(np.floor(s + 1e-9), digits=0) for s in shares)])
    caption = "The percentage of runs that found a feasible design"
    return ReportTable("feasible-runs", caption, ["problem", *optimizers], rows)


def comparison(problem: ProblemAnalysis, name: str) -> ReportTable | None:
    """Returns the best design that was found beside the best known, with all their values."""
    facts, designs = problem.record.facts, {}
    for optimizer in dict.fromkeys([*list(best_scores(problem))[:1], problem.proposed]):
        design = best_design(problem, optimizer) if optimizer else None
        if design:
            designs[f"best of {optimizer}"] = design
    if not designs or problem.record.dimension > _MOST_ROWS:
        return None
    if "best_known" in facts:
        known = facts["best_known"], facts.get("optimum", np.nan), facts["best_known_constraints"]
        designs["best known"] = Design(*known)

    first = next(iter(designs.values()))
    variables = facts.get("variables") or [f"x{n + 1}" for n in range(len(first.point))]
    rows: list[list[Cell]] = []
    for index, variable in enumerate(variables):
        values = [design.point[index] for design in designs.values()]
        rows.append([variable, *(Number(value, digits=ALL_DIGITS) for value in values)])
    for index in range(min(len(first.constraints), _MOST_ROWS)):
        values = [design.constraints[index] for design in designs.values()]
        rows.append([f"constraint g{index + 1}", *map(Number, values)])
    scores = [Number(design.score, digits=ALL_DIGITS) for design in designs.values()]
    rows.append([problem.score_title, *scores])
    caption = f"{problem.label}: the best design{_on_constraints(problem)}"
    return ReportTable(name, caption, ["quantity", *designs], rows, footer_rows=1)


def _on_constraints(problem: ProblemAnalysis) -> str:
    if not problem.record.is_constrained:
        return ""
    remark = (
        ". A constraint holds if it is at most 0. One that is near 0 may need more digits of "
        "the variables, and the table's CSV file has them all"
    )
    if max(problem.record.facts.get("best_known_constraints") or [0]) > 0:
        remark += ". The best known design breaks a constraint"
    return remark
