"""The report's tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evomlp import Array, Results
from evomlp.privacy import without_folders
from evomlp_report.analysis import Contest, DatasetAnalysis, Ranking, by_source, measure_title
from evomlp_report.document import Cell, Number, Table, number, ranked
from evomlp_report.statistics import signed_ranks, signs

STATISTICS = ("average", "deviation", "best", "worst", "median")
_MOST_PAIRS_SHOWN = 6
_METHODS: dict[object, str] = {
    signed_ranks: "Wilcoxon's signed ranks and the Hodges-Lehmann lead, both without pairs that tie",
    signs: "Sign test; the lead is the share won minus the share lost, of data sets that do not tie",
}


def summarise(values: Array, higher_is_better: bool) -> list[float]:
    """In the order of STATISTICS."""
    if not len(values):
        return [np.nan] * len(STATISTICS)
    ends = [values.max(), values.min()][:: 1 if higher_is_better else -1]
    deviation = (values.std(ddof=1) if np.ptp(values) else 0.0) if len(values) > 1 else np.nan
    return [float(each) for each in (values.mean(), deviation, *ends, np.median(values))]


def means(dataset: DatasetAnalysis, column: str) -> list[float]:
    found = dataset.contest(column, higher_is_better=True).means
    return [found.get(optimizer, np.nan) for optimizer in dataset.optimizers]


def summary(dataset: DatasetAnalysis, contest: Contest, name: str, title: str, *, with_context: bool) -> Table:
    """`with_context` adds the time and the constant predictor."""
    figures = np.array([summarise(contest.finished(each), contest.higher_is_better) for each in dataset.optimizers])
    columns: list[list[Number]] = [
        ranked(values.tolist(), contest.higher_is_better and statistic != "deviation")
        for statistic, values in zip(STATISTICS, figures.T, strict=True)
    ]
    header = ["optimizer", *STATISTICS]
    if with_context:
        header.append("seconds")
        columns.append(ranked(means(dataset, "seconds"), higher_is_better=False, digits=2))
    runs = [len(contest.finished(each)) for each in dataset.optimizers]
    if set(runs) != {dataset.results.record.runs}:
        header.append("runs")
        columns.append([Number(count, digits=0) for count in runs])
    rows: list[list[Cell]] = [[each, *cells] for each, *cells in zip(dataset.optimizers, *columns, strict=True)]
    if with_context and len(dataset.baseline):
        is_r2 = dataset.record.metrics[0].name == "r2"  # The mean's is 0, but for digits that say nothing.
        baseline = [
            Number(x, decimals=4 if is_r2 else None) for x in summarise(dataset.baseline, contest.higher_is_better)
        ]
        rows.append([dataset.baseline_title, *baseline, *[""] * (len(header) - 1 - len(STATISTICS))])
    about_class = dataset.record.task == "binary" and title.split()[-1] in ("F1", "AUC")
    suffix = f" of class {dataset.record.classes[1]}" if about_class else ""
    return Table(name, f"{dataset.label}: {title}{suffix}", header, rows)


def other_measures(dataset: DatasetAnalysis, name: str) -> Table:
    parts = {"test": "test", "train": "training"} if dataset.record.test_rows else {"train": "training"}
    columns = {
        f"{title} {measure_title(metric.name)}": ranked(
            means(dataset, f"{part}_{metric.name}"), metric.higher_is_better
        )
        for part, title in parts.items()
        for metric in dataset.record.metrics
    }
    columns["evaluations"] = [Number(spent, digits=0) for spent in means(dataset, "evaluations")]
    positive = f" (the positive class is {dataset.record.classes[1]})" if dataset.record.task == "binary" else ""
    rows: list[list[Cell]] = [list(row) for row in zip(dataset.optimizers, *columns.values(), strict=True)]
    return Table(name, f"{dataset.label}: the mean of every measure{positive}", ["optimizer", *columns], rows)


def tests(judge: Contest | Ranking, name: str, subject: str, *, all_pairs: bool = False) -> Table:
    contest = judge.pairwise if isinstance(judge, Ranking) else judge
    rows: list[list[Cell]] = []
    for (first, second), found in contest.differences.items():
        if all_pairs or first in contest.leaders:
            interval = f"{number(found.low, 2)} to {number(found.high, 2)}" if np.isfinite(found.low) else "–"
            verdict = "yes" if judge.beats(first, second) else "the other way" if judge.beats(second, first) else "no"
            figures = Number(found.pairs, digits=0), Number(found.effect, digits=2), interval, Number(found.p, digits=2)
            rows.append([first, second, *figures, verdict])
    method = _METHODS.get(contest.test, "Nadeau-Bengio corrected t-test, mean lead")
    caption = f"{subject}. {method}; p is Holm-adjusted over all {len(contest.differences)} pairs, the interval is not"
    header = ["optimizer", "against", "n", "lead", "95% interval", "p", "significant at 5%"]
    return Table(name, caption, header, rows, is_folded=all_pairs and len(rows) > _MOST_PAIRS_SHOWN)


def overview(contests: dict[str, Contest], name: str, title: str) -> Table:
    """`contests` are by data set."""
    optimizers, columns = list(next(iter(contests.values())).scores), []
    for contest in contests.values():
        averages, deviations = np.array([summarise(contest.finished(each), True)[:2] for each in optimizers]).T
        marked = ranked(averages.tolist(), contest.higher_is_better)
        columns.append([replace(cell, deviation=each) for cell, each in zip(marked, deviations, strict=True)])
    rows: list[list[Cell]] = [list(row) for row in zip(optimizers, *columns, strict=True)]
    return Table(name, f"Mean ± deviation of {title}", ["optimizer", *contests], rows)


def wins(contests: Sequence[Contest], name: str, title: str) -> Table:
    """Of several data sets with the same rows, most must agree for one win."""
    groups = by_source(contests)

    def tally(own: str, other: str) -> str:
        met = [group for group in groups if any({own, other} <= each.means.keys() for each in group)]
        won, lost = (
            sum(2 * sum(each.beats(*pair) for each in group) > len(group) for group in met)
            for pair in ((own, other), (other, own))
        )
        return "" if own == other else f"{won}/{len(met) - won - lost}/{lost}"

    optimizers = list(contests[0].scores)
    rows: list[list[Cell]] = [[own, *(tally(own, other) for other in optimizers)] for own in optimizers]
    caption = f"On how many data sets the row is significantly better / not apart / worse than the column, in {title}"
    return Table(name, caption, ["optimizer", *optimizers], rows)


def mean_ranks(rankings: dict[str, Ranking]) -> Table:
    names = list(next(iter(rankings.values())).mean_ranks)
    columns = [ranked([each.mean_ranks.get(name, np.nan) for name in names], False, 3) for each in rankings.values()]
    rows: list[list[Cell]] = [list(row) for row in zip(names, *columns, strict=True)]
    rows.append(["Friedman's p", *(Number(each.friedman, digits=2) for each in rankings.values())])
    return Table("ranks", "Mean rank over the data sets; 1 is best", ["optimizer", *rankings], rows)


def failures(results: Results) -> Table:
    counts = Counter((dataset, optimizer, without_folders(cause)) for dataset, optimizer, _, cause in results.failures)
    rows: list[list[Cell]] = [[*key[:2], Number(count, digits=0), key[2]] for key, count in counts.most_common(50)]
    return Table("failures", "Failed runs; runs.csv has each of them", ["data set", "optimizer", "runs", "cause"], rows)
