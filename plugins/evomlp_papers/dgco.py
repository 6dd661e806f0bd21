"""The DGCO paper's figures and claims beside a rerun."""

from collections.abc import Iterator, Sequence

import matplotlib.figure
import numpy as np
from scipy import stats

from evomlp import Array
from evomlp_papers import published
from evomlp_papers.verdicts import Claim, beside, first_everywhere, first_place, tally
from evomlp_report import figures
from evomlp_report.analysis import Contest, DatasetAnalysis
from evomlp_report.document import Block, Cell, Number, Table, listed, number
from evomlp_report.report import paged
from evomlp_report.statistics import ALPHA, signed_ranks

OPTIMIZERS, DATASETS, HERO = published.DGCO_OPTIMIZERS, tuple(published.DGCO_ACCURACY), "DGCO"
CITATION = """@article{alhajj2024dgcomlp,
  author = {Al-Hajj, R. and Fouad, M. M. and Zeki, M.},
  title = {Evolutionary optimization framework to train multilayer perceptrons for engineering applications},
  journal = {Mathematical Biosciences and Engineering}, year = {2024}
}"""
ASSUMPTIONS = [
    "No code of DGCO is public. We follow the equations as printed; a mutation redraws one coordinate, and the "
    "explorers fall from 70% to 30%, returning to 70% during a stall.",
    "The text says 70/30 and Table 1 says 2:1. Table 4's accuracies are whole counts of 67, 120, 53 and 106 test rows, "
    "and fit file order on Parkinson's, Ionosphere and Hepatitis, so the paper's protocol is rerun that way. "
    "Ionosphere's last rows are 91% one class.",
    "Vertebral is sorted by class, so it is split by stratified draws. Water's 1,529 and 764 rows are an unknown "
    "subset of 3,276; we draw them anew for each run.",
    "The paper's 10 Hepatitis features are unknown: we use all 19, so our network is 19-10-1 where the paper's is "
    "10-6-1. Empty cells get the training median.",
    "Table 3's [-1, 1] is taken as every optimizer's starting range, inside a box of [-10, 10].",
    "PSO's inertia falls from 0.9 to 0.6, with velocities capped at 6. GA's mutation rate is per individual.",
    "The paper gives no learning rate: BP has momentum 0.9 and a rate that adapts from 0.01.",
    "The paper mentions a validation set and defines none, so none is used.",
    "Outside Parkinson's, DGCO's printed best and worst accuracies are not whole counts of these test sizes.",
]
_EARLY_ITERATIONS = 30


def comparisons(datasets: dict[str, DatasetAnalysis]) -> tuple[str, list[Block]]:
    accuracy, seconds = [], []
    for name, dataset in datasets.items():
        caption = f"The paper's Table 4, {name}: test accuracy"
        accuracy.append(
            beside(
                f"paper-table-4-{name}",
                caption,
                dataset.contest("test_accuracy", True),
                OPTIMIZERS,
                published.DGCO_ACCURACY[name],
            )
        )
        timed = beside("", "", dataset.contest("seconds", False), OPTIMIZERS, {"average": published.DGCO_SECONDS[name]})
        seconds += [[name, *row[1:]] for row in timed.rows]
    caption = "The paper's Table 5: mean seconds of a run. Its times are from other code on a 2.2 GHz Core i7-2720QM"
    header = ["data set", "optimizer", "published", "ours", "interval", "ours is"]
    swarms = list(datasets.values())
    blocks: list[Block] = [*accuracy, Table("paper-table-5", caption, header, seconds), _t_tests(datasets)]
    caption = "Our counterpart of Figure 5: the first 30 iterations, as the median and quartiles of all runs"
    blocks += paged("paper-figure-5", caption, figures.convergence, swarms, span=_early_span)
    blocks += paged("paper-figure-6", "Our counterpart of Figure 6: the MSE after 30 iterations", _early_boxes, swarms)
    return tally(accuracy, "test accuracy"), blocks


def claims(datasets: dict[str, DatasetAnalysis]) -> Iterator[Claim]:
    accuracy = {name: dataset.contest("test_accuracy", True) for name, dataset in datasets.items()}
    accuracy = {name: contest for name, contest in accuracy.items() if HERO in contest.means and len(contest.means) > 1}
    for name, claimed in published.DGCO_MARGINS.items():
        if contest := accuracy.get(name):
            support, finding = first_place(contest, HERO, "accuracy")
            margin = contest.means[HERO] / max(mean for other, mean in contest.means.items() if other != HERO) - 1
            support = "partly supported" if support == "supported" and margin < claimed / 2 else support
            yield Claim(
                f"DGCO is first on {name}, by {claimed:.2%}", support, f"{finding}. Its margin is {margin:+.2%}."
            )

    if small := [name for name in accuracy if datasets[name].record.train_rows < 135]:
        leaders = listed([f"{listed(accuracy[name].leaders)} on {name}" for name in small])
        support = first_everywhere([accuracy[name] for name in small], HERO)
        yield Claim("DGCO is first wherever there are under 135 training rows", support, f"First is {leaders}.")

    times = _among_swarms({name: dataset.column("seconds") for name, dataset in datasets.items()})
    finding = f"{_won(times)} This says more about an implementation than about an algorithm."
    yield Claim("DGCO is the fastest metaheuristic", first_everywhere(times.values(), HERO), finding)

    early = _among_swarms({name: _early_losses(dataset) for name, dataset in datasets.items()})
    first, last = _early_span(next(iter(datasets.values())))
    finding = f"By mean MSE after {last // first:g} iterations: {_won(early)}"
    yield Claim("DGCO converges fastest at first on two data sets", first_everywhere(early.values(), HERO, 2), finding)


def _among_swarms(costs: dict[str, dict[str, Array]]) -> dict[str, Contest]:
    """For each data set on which DGCO has a rival other than BP."""
    contests = {
        name: Contest({each: values for each, values in own.items() if each != "BP"}, False, signed_ranks)
        for name, own in costs.items()
    }
    return {name: contest for name, contest in contests.items() if len(contest.means) > 1}


def _won(contests: dict[str, Contest]) -> str:
    if not contests:
        return "DGCO has no other metaheuristic to be compared with."
    lost = [f"{listed(each.leaders)} on {name}" for name, each in contests.items() if HERO not in each.leaders]
    others = f"; otherwise {listed(lost)}" if lost else ""
    return f"DGCO is first on {len(contests) - len(lost)} of {len(contests)} data sets{others}."


def _early_span(dataset: DatasetAnalysis) -> tuple[float, float]:
    """The evaluations after the first iteration and after the thirtieth."""
    cells = (
        cell for cell in dataset.results.record.cells if cell.dataset == dataset.label and cell.optimizer in OPTIMIZERS
    )
    population = max((cell.options.get("population", 1) for cell in cells), default=1)
    return population, min(_EARLY_ITERATIONS * population, dataset.record.evaluations)


def _early_losses(dataset: DatasetAnalysis) -> dict[str, Array]:
    """By run, with NaN for one that has not finished."""
    moment, losses = _early_span(dataset)[1], dataset.column("train_loss")
    for name, curves in dataset.curves.items():
        losses[name][np.isfinite(losses[name])] = curves[:, 1, np.abs(curves[0, 0] - moment).argmin()]
    return losses


def _early_boxes(figure: matplotlib.figure.Figure, datasets: Sequence[DatasetAnalysis], looks: figures.Looks) -> None:
    for axes, dataset in zip(figures.box_panels(figure, datasets), datasets, strict=True):
        figures.boxes(axes, _early_losses(dataset), looks, dataset.fitness_title)


def _t_tests(datasets: dict[str, DatasetAnalysis]) -> Table:
    rows: list[list[Cell]] = []
    for name, (rival, means, variances, printed) in published.DGCO_T_TESTS.items():
        contest = datasets[name].contest("test_accuracy", True) if name in datasets else None
        samples = [contest.finished(each) for each in (HERO, rival) if contest and each in contest.means]
        if len(samples) < 2 or min(map(len, samples)) < 2 or not any(map(np.ptp, samples)):
            continue
        own, other = ((float(each.mean()), float(each.std(ddof=1)), len(each)) for each in samples)
        theirs = [(mean, variance**0.5, published.RUNS) for mean, variance in zip(means, variances, strict=True)]
        ours, recomputed = stats.ttest_ind_from_stats(*own, *other), stats.ttest_ind_from_stats(*theirs[1], *theirs[0])
        lead, freedom = own[0] - other[0], own[2] + other[2] - 2
        pooled = ((own[2] - 1) * own[1] ** 2 + (other[2] - 1) * other[1] ** 2) / freedom
        reach = stats.t.isf(ALPHA / 2, freedom) * np.sqrt(pooled * (1 / own[2] + 1 / other[2]))
        claimed = means[1] - means[0]
        word = "consistent" if abs(lead - claimed) <= np.sqrt(2) * reach else "better" if lead > claimed else "worse"
        pairs = {
            "lead of DGCO": (claimed, lead),
            f"variance of {rival}": (variances[0], other[1] ** 2),
            "variance of DGCO": (variances[1], own[1] ** 2),
            "one-tailed p": (printed[0], stats.t.sf(ours.statistic, freedom)),
            "two-tailed p": (printed[1], ours.pvalue),
        }
        for figure, values in pairs.items():
            remarks = {
                "lead of DGCO": f"{word}; 95% interval {number(lead - reach, 2)} to {number(lead + reach, 2)}",
                "two-tailed p": f"the paper's own means and variances give {number(recomputed.pvalue, 2)}",
            }
            rows.append(
                [name, rival, figure, *(Number(float(value), digits=3) for value in values), remarks.get(figure, "")]
            )
    caption = (
        "The paper's Table 6: Student's t-test of DGCO's accuracy against its runner-up. "
        "The lead is consistent if it is "
        "within √2 times our interval's half-width of the published one"
    )
    return Table("paper-table-6", caption, ["data set", "against", "figure", "published", "ours", "remark"], rows)
