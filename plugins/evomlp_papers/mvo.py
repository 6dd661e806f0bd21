"""Compares the MVO paper's figures and claims with a rerun."""

import math
from collections.abc import Iterator, Sequence

import matplotlib.figure
import numpy as np

from evomlp_papers import published
from evomlp_papers.verdicts import (
    Claim,
    comparison_table,
    has_rivals,
    judge,
    ranks_first,
    support_from,
    tally,
)
from evomlp_report import statistics
from evomlp_report.analysis import ProblemAnalysis
from evomlp_report.contests import Contest, rank
from evomlp_report.document import Block, ReportTable, listed
from evomlp_report.figures import Looks, box_panels
from evomlp_report.gallery import paged
from evomlp_report.tables import means
from evomlp_training.description import measure_title

OPTIMIZERS = published.MVO_OPTIMIZERS
DATASETS = tuple(published.MVO_MSE)
PROPOSED = "MVO"
CITATION = """@article{shoeb2019mvofnn,
  author = {Shoeb, A. M. and Hassanin, M. F.},
  title = {Efficiency of multilayer perceptron neural networks powered by multi-verse optimizer},
  journal = {International Journal of Computer Applications}, volume = {178}, number = {42}, \
year = {2019}
}"""
ASSUMPTIONS = [
    "The number of runs is not given: we assume 30. The tables are read as training MSE, summed "
    "over outputs.",
    "What the paper leaves out follows Mirjalili's GWO-MLP code, on which it builds: weights "
    "start anywhere in [-10, 10]; Iris is scaled to [-1, 1]; the cancer data train on their first "
    "599 rows, with empty cells as 0.",
    "That code trains on cancer labels of 1/9 and 3/9, which is why that MSE is so small. The "
    "midpoint decides.",
    "It counts a row as right only within 0.05 of its label (0.1 for cancer), and scores Heart on "
    "its training rows. We give ordinary accuracy, with that strict rate beside it.",
    "XOR, Balloon and Iris have no held-out rows under the paper's protocol, so their scores are "
    "training scores.",
    "The functions' test error is the sum of absolute errors, in the function's own units. The "
    "grids have 31 and 38, and 126 and 252 points, where the paper says 30 and 30, and 120 and "
    "240. Their output layers and scalings are our inference.",
    "The paper draws MVO's white hole at random. Ours is the best universe, as in the code of "
    "MVO's author.",
    "ACO and ES follow Simon's package; that ACO cannot learn which value belongs to which "
    "weight, and that ES's step grows until it samples the box's corners. SSO's distances are "
    "scaled by the box and the dimension.",
    "The paper's PSO figures match a port with two defects, which we do not copy.",
    "SSO's printed deviations on the five classification sets are at the level of rounding, as "
    "from identical runs.",
]
# The optimizers that the paper says classify every row correctly.
_CLAIMED_PERFECT = {"xor": ("MVO", "SSO", "GWO", "GA"), "balloon": OPTIMIZERS}
# The measure by which the paper says that MVO is first.
_CLAIMED_FIRST = {"iris": "accuracy", "heart": "accuracy", "cosine": "sae", "sine": "sae"}


def comparisons(datasets: dict[str, ProblemAnalysis]) -> tuple[str, list[Block]]:
    """Sets the paper's Tables 2 to 8 and Figures 3 to 9 beside our results.

    Args:
        datasets: The paper's data sets that have results, by label.

    Returns:
        A sentence that counts the verdicts, and the tables and figures.
    """
    tables = [_mse_table(dataset) for dataset in datasets.values()]
    caption = (
        "Our counterparts of Figures 3 to 9: mean accuracy, with the strict rate as the darker "
        "bar, and mean test error"
    )
    bar_charts = paged("paper-figures-3-to-9", caption, _draw_bars, list(datasets.values()))
    return tally(tables, "training MSE"), [*tables, *bar_charts]


def claims(datasets: dict[str, ProblemAnalysis]) -> Iterator[Claim]:
    """Tests the paper's claims.

    Args:
        datasets: The paper's data sets on which MVO has a rival, by label.

    Yields:
        Each claim that these data sets bear on.
    """
    yield from _overall_claims([dataset.fitness for dataset in datasets.values()])
    for label, optimizers in _CLAIMED_PERFECT.items():
        if label in datasets:
            yield _perfect_accuracy_claim(datasets[label], optimizers)
    if "breast-cancer" in datasets:
        accuracy = _contest(datasets["breast-cancer"], "accuracy")
        if PROPOSED in accuracy.means:
            yield _cancer_claim(accuracy)
    for label, measure in _CLAIMED_FIRST.items():
        if label in datasets:
            contest = _contest(datasets[label], measure)
            if has_rivals(contest, PROPOSED):
                yield _first_claim(datasets[label], contest, measure)


def _mse_table(dataset: ProblemAnalysis) -> ReportTable:
    table_number = DATASETS.index(dataset.label) + 2
    return comparison_table(
        f"paper-table-{table_number}",
        f"The paper's Table {table_number}, {dataset.label}: training MSE",
        dataset.fitness,
        OPTIMIZERS,
        published.MVO_MSE[dataset.label],
    )


def _contest(dataset: ProblemAnalysis, measure: str) -> Contest:
    """Returns the contest on the paper's measure, whichever one an edited spec ranks by."""
    part = "test" if dataset.is_tested else "train"
    return dataset.contest(f"{part}_{measure}", higher_is_better=measure == "accuracy")


def _overall_claims(contests: list[Contest]) -> Iterator[Claim]:
    """Tests that MVO has the lowest MSE and the lowest deviation across the data sets."""
    ranking = rank(contests, on_ranks=True)
    if ranking is None:
        return
    wins = sum(PROPOSED in contest.leaders for contest in contests)
    yield _mean_rank_claim(
        "MVO is ahead overall", ranking.mean_ranks, "training MSE", wins, len(contests)
    )

    optimizers = list(ranking.mean_ranks)
    deviations = np.array(
        [[contest.finished(name).std() for name in optimizers] for contest in contests]
    )
    ranks = dict(zip(optimizers, statistics.ranks(-deviations).T, strict=True))
    mean_ranks = {name: ranks[name].mean() for name in optimizers}
    wins = int((ranks[PROPOSED] == 1).sum())
    yield _mean_rank_claim("MVO is the most stable", mean_ranks, "deviation", wins, len(contests))


def _mean_rank_claim(
    text: str, mean_ranks: dict[str, float], title: str, wins: int, datasets: int
) -> Claim:
    rival = min((name for name in mean_ranks if name != PROPOSED), key=mean_ranks.__getitem__)
    finding = (
        f"By {title} its mean rank is {mean_ranks[PROPOSED]:.2f}, against {mean_ranks[rival]:.2f} "
        f"for {rival}, and it is first on {wins} of {datasets} problems."
    )
    pairs = math.comb(len(mean_ranks), 2)
    if statistics.smallest_p(datasets) * pairs >= statistics.ALPHA:
        finding += " So few problems cannot make a lead over all the others significant."
    if mean_ranks[PROPOSED] <= mean_ranks[rival]:
        return Claim(text, "partly supported", finding)
    return Claim(text, "not supported", finding)


def _perfect_accuracy_claim(dataset: ProblemAnalysis, optimizers: Sequence[str]) -> Claim:
    accuracy = _contest(dataset, "accuracy")
    counts = []
    holds = []
    for name in optimizers:
        if name in accuracy.means:
            is_perfect = accuracy.finished(name) == 1
            counts.append(f"{name} {is_perfect.sum()} of {len(is_perfect)}")
            holds.append(is_perfect.mean() > 0.5)
    return Claim(
        f"{listed(optimizers)} reach 100% on {dataset.label}",
        support_from(holds),
        f"It holds for one if most of its runs do: {listed(counts or ['none ran'])}.",
    )


def _cancer_claim(accuracy: Contest) -> Claim:
    findings = []
    holds = []
    for name, figure in published.MVO_CANCER_ACCURACY.items():
        if name not in accuracy.means:
            continue
        verdict = judge(accuracy.finished(name), "average", figure, higher_is_better=True)
        findings.append(f"{name} has {verdict.ours:.1%} ({verdict.word})")
        if verdict.word != "too few runs":
            holds.append(verdict.word != "worse")
    text = "On breast-cancer MVO reaches 99.7%, and GA and SSO 98%"
    return Claim(text, support_from(holds), "; ".join(findings) + ".")


def _first_claim(dataset: ProblemAnalysis, contest: Contest, measure: str) -> Claim:
    part = "test" if dataset.is_tested else "training"
    title = f"{part} {measure_title(measure)}"
    support, finding = ranks_first(contest, PROPOSED, title)
    if dataset.label == "heart":
        strict = dataset.contest("train_strict_accuracy", higher_is_better=True)
        if PROPOSED in strict.means:
            _, strict_finding = ranks_first(strict, PROPOSED, "strict training rate")
            finding += f". Scored as that code does, {strict_finding}"
    subject = "test error" if measure == "sae" else measure
    return Claim(f"MVO is first in {subject} on {dataset.label}", support, f"{finding}.")


def _draw_bars(
    figure: matplotlib.figure.Figure, problems: Sequence[ProblemAnalysis], looks: Looks
) -> None:
    for axes, dataset in zip(box_panels(figure, problems), problems, strict=True):
        positions = range(len(dataset.optimizers))
        colours = [looks[name].colour for name in dataset.optimizers]
        scores = means(dataset, dataset.first_score.column)
        if dataset.first_score.measure == "accuracy":
            bars = axes.barh(positions, scores, color=colours, alpha=0.4)
            axes.bar_label(bars, fmt="{:.1%}", padding=2, fontsize=7)
            strict_scores = means(dataset, dataset.first_score.column.replace("_", "_strict_"))
            axes.barh(positions, strict_scores, height=0.4, color=colours)
            axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
        else:
            bars = axes.barh(positions, scores, color=colours, alpha=1)
            axes.bar_label(bars, fmt="{:.3g}", padding=2, fontsize=7)
        axes.set_yticks(positions, dataset.optimizers)
        axes.margins(x=0.17)
        axes.set(ylim=(len(positions) - 0.4, -0.6), xlabel=dataset.score_title)
