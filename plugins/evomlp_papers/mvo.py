"""The MVO paper's figures and claims beside a rerun."""

import math
from collections.abc import Iterator, Sequence

import matplotlib.figure
import numpy as np

from evomlp_papers import published
from evomlp_papers.verdicts import Claim, beside, first_place, judge, support_from, tally
from evomlp_report import statistics
from evomlp_report.analysis import Contest, DatasetAnalysis, measure_title, rank
from evomlp_report.document import Block, listed
from evomlp_report.figures import Looks, box_panels
from evomlp_report.report import paged
from evomlp_report.tables import means

OPTIMIZERS, DATASETS, HERO = published.MVO_OPTIMIZERS, tuple(published.MVO_MSE), "MVO"
CITATION = """@article{shoeb2019mvofnn,
  author = {Shoeb, A. M. and Hassanin, M. F.},
  title = {Efficiency of multilayer perceptron neural networks powered by multi-verse optimizer},
  journal = {International Journal of Computer Applications}, volume = {178}, number = {42}, year = {2019}
}"""
ASSUMPTIONS = [
    "The number of runs is not given: we assume 30. The tables are read as training MSE, summed over outputs.",
    "What the paper leaves out follows Mirjalili's GWO-MLP code, on which it builds: weights start anywhere in "
    "[-10, 10]; Iris is scaled to [-1, 1]; the cancer data train on their first 599 rows, with empty cells as 0.",
    "That code trains on cancer labels of 1/9 and 3/9, which is why that MSE is so small. The midpoint decides.",
    "It counts a row as right only within 0.05 of its label (0.1 for cancer), and scores Heart on its training rows. "
    "We give ordinary accuracy, with that strict rate beside it.",
    "XOR, Balloon and Iris have no held-out rows under the paper's protocol, so their scores are training scores.",
    "The functions' test error is the sum of absolute errors, in the function's own units. The grids have 31 and 38, "
    "and 126 and 252 points, where the paper says 30 and 30, and 120 and 240. "
    "Their output layers and scalings are our inference.",
    "The paper draws MVO's white hole at random. Ours is the best universe, as in the code of MVO's author.",
    "ACO and ES follow Simon's package; that ACO cannot learn which value belongs to which weight, and that ES's "
    "step grows until it samples the box's corners. "
    "SSO's distances are scaled by the box and the dimension.",
    "The paper's PSO figures match a port with two defects, which we do not copy.",
    "SSO's printed deviations on the five classification sets are at the level of rounding, as from identical runs.",
]


def comparisons(datasets: dict[str, DatasetAnalysis]) -> tuple[str, list[Block]]:
    tables = []
    for name, dataset in datasets.items():
        table = DATASETS.index(name) + 2
        caption = f"The paper's Table {table}, {name}: training MSE"
        tables.append(beside(f"paper-table-{table}", caption, dataset.fitness, OPTIMIZERS, published.MVO_MSE[name]))
    caption = (
        "Our counterparts of Figures 3 to 9: mean accuracy, with the strict rate as the darker bar, and mean test error"
    )
    return tally(tables, "training MSE"), [
        *tables,
        *paged("paper-figures-3-to-9", caption, _bars, list(datasets.values())),
    ]


def claims(datasets: dict[str, DatasetAnalysis]) -> Iterator[Claim]:
    if ranking := rank([each.fitness for each in datasets.values()], on_ranks=True):
        firsts = sum(HERO in each.fitness.leaders for each in datasets.values())
        yield _overall("MVO is ahead overall", ranking.mean_ranks, "training MSE", firsts, len(datasets))
        spreads = np.array(
            [[each.fitness.finished(name).std() for name in ranking.mean_ranks] for each in datasets.values()]
        )
        ranks = dict(zip(ranking.mean_ranks, statistics.ranks(-spreads).T, strict=True))
        firsts = int((ranks[HERO] == 1).sum())
        yield _overall(
            "MVO is the most stable", {n: r.mean() for n, r in ranks.items()}, "deviation", firsts, len(datasets)
        )

    for name, claimed in (("xor", ("MVO", "SSO", "GWO", "GA")), ("balloon", OPTIMIZERS)):
        if dataset := datasets.get(name):
            accuracy = _on(dataset, "accuracy")
            perfect = {each: accuracy.finished(each) == 1 for each in claimed if each in accuracy.means}
            counts = listed([f"{each} {runs.sum()} of {len(runs)}" for each, runs in perfect.items()] or ["none ran"])
            support = support_from([runs.mean() > 0.5 for runs in perfect.values()])
            yield Claim(
                f"{listed(claimed)} reach 100% on {name}",
                support,
                f"It holds for one if most of its runs do: {counts}.",
            )

    if (dataset := datasets.get("breast-cancer")) and HERO in (accuracy := _on(dataset, "accuracy")).means:
        verdicts = {
            each: judge(accuracy.finished(each), "average", figure, higher_is_better=True)
            for each, figure in published.MVO_CANCER_ACCURACY.items()
            if each in accuracy.means
        }
        finding = "; ".join(f"{each} has {found.ours:.1%} ({found.word})" for each, found in verdicts.items())
        support = support_from([each.word != "worse" for each in verdicts.values() if each.word != "too few runs"])
        yield Claim("On breast-cancer MVO reaches 99.7%, and GA and SSO 98%", support, f"{finding}.")

    for name, measure in {"iris": "accuracy", "heart": "accuracy", "cosine": "sae", "sine": "sae"}.items():
        if (dataset := datasets.get(name)) and HERO in (contest := _on(dataset, measure)).means and contest.differences:
            title = f"{'test' if dataset.record.test_rows else 'training'} {measure_title(measure)}"
            support, finding = first_place(contest, HERO, title)
            if name == "heart" and HERO in (strict := dataset.contest("train_strict_accuracy", True)).means:
                finding += f". Scored as that code does, {first_place(strict, HERO, 'strict training rate')[1]}"
            yield Claim(f"MVO is first in {measure.replace('sae', 'test error')} on {name}", support, f"{finding}.")


def _on(dataset: DatasetAnalysis, measure: str) -> Contest:
    """On the paper's measure, whichever an edited spec ranks by."""
    return dataset.contest(f"{'test' if dataset.record.test_rows else 'train'}_{measure}", measure == "accuracy")


def _overall(text: str, ranks: dict[str, float], title: str, firsts: int, datasets: int) -> Claim:
    rival = min((name for name in ranks if name != HERO), key=ranks.__getitem__)
    finding = (
        f"By {title} its mean rank is {ranks[HERO]:.2f}, against {ranks[rival]:.2f} for {rival}, and it is first on "
        f"{firsts} of {datasets} problems."
    )
    if statistics.smallest_p(datasets) * math.comb(len(ranks), 2) >= statistics.ALPHA:
        finding += " So few problems cannot make a lead over all the others significant."
    return Claim(text, "partly supported" if ranks[HERO] <= ranks[rival] else "not supported", finding)


def _bars(figure: matplotlib.figure.Figure, datasets: Sequence[DatasetAnalysis], looks: Looks) -> None:
    for axes, dataset in zip(box_panels(figure, datasets), datasets, strict=True):
        places, colours = range(len(dataset.optimizers)), [looks[name].colour for name in dataset.optimizers]
        is_accuracy = dataset.record.metrics[0].name == "accuracy"
        bars = axes.barh(places, means(dataset, dataset.record.score), color=colours, alpha=0.4 if is_accuracy else 1)
        axes.bar_label(bars, fmt="{:.1%}" if is_accuracy else "{:.3g}", padding=2, fontsize=7)
        if is_accuracy:
            axes.barh(places, means(dataset, dataset.record.score.replace("_", "_strict_")), 0.4, color=colours)
            axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
        axes.set_yticks(places, dataset.optimizers)
        axes.margins(x=0.17)
        axes.set(ylim=(len(places) - 0.4, -0.6), xlabel=dataset.score_title)
