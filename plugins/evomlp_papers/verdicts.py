"""Judges a paper's figures and claims against a rerun, by the same rules for every paper."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evomlp import Array
from evomlp_papers.published import RUNS
from evomlp_report.contests import Contest
from evomlp_report.document import Cell, Number, ReportTable, listed, number, rounded
from evomlp_report.tables import STATISTICS, summarise

RULE = (
    f"The interval is where the figure would fall in 95% of {RUNS}-run studies like ours. It comes "
    "from a double bootstrap of our runs, which counts our own uncertainty too; for the best and "
    "worst run, from a normal model. A published figure inside it, give or take its rounding, is "
    "consistent. Otherwise ours is better or worse; a smaller deviation counts as better. Where "
    "the deviation of our errors exceeds their mean, one rare bad run could explain a worse "
    "published average or deviation, so ours is called unclear and not better. By chance alone "
    "about one figure in twenty would be called better or worse, and up to three where rare runs "
    "are far worse than the rest."
)
_SIMULATED_STUDIES = 2000
_MOST_RUNS_RESAMPLED = 500
_FEWEST_RUNS = 10

Support = Literal["supported", "partly supported", "not supported", "not tested"]


@dataclass(frozen=True)
class Claim:
    """A claim that a paper makes, and how it fares in the rerun.

    Attributes:
        text: What the paper claims.
        support: How far the rerun supports it.
        finding: The evidence, in whole sentences.
    """

    text: str
    support: Support
    finding: str


@dataclass(frozen=True)
class Verdict:
    """How one published figure compares with the rerun.

    Attributes:
        published: The paper's figure.
        ours: The same statistic of our runs.
        low: The lower end of the interval that `RULE` describes, or NaN with too few runs.
        high: The upper end of that interval.
        word: "consistent", "better", "worse", "unclear" or "too few runs".
    """

    published: float
    ours: float
    low: float
    high: float
    word: str

    @property
    def interval(self) -> str:
        """The interval as text, or a dash if there is none."""
        if not np.isfinite(self.low):
            return "–"
        return f"{number(self.low, 3)} to {number(self.high, 3)}"


def judge(
    values: Array, statistic: str, published: float, higher_is_better: bool, decimals: int = 2
) -> Verdict:
    """Compares one published figure with our runs, as `RULE` describes.

    Args:
        values: The score of each of our runs, of shape (runs,).
        statistic: What the figure is: "average", "deviation", "best", "worst" or "median".
        published: The paper's figure.
        higher_is_better: Whether a higher score is better. Such scores must lie within [0, 1].
        decimals: The fewest decimals that the figure can have been printed with.

    Returns:
        The verdict on the figure.
    """
    ours = summarise(values, higher_is_better)[STATISTICS.index(statistic)]
    if len(values) < _FEWEST_RUNS:
        return Verdict(published, ours, np.nan, np.nan, "too few runs")

    simulated = _simulate(values[:_MOST_RUNS_RESAMPLED], statistic, higher_is_better)
    low, high = np.quantile(simulated, [0.025, 0.975])
    # The normal model can miss an extreme of skewed runs.
    low = min(low, ours)
    high = max(high, ours)
    if statistic == "deviation" and low < 1e-12 * high:
        low = 0.0  # It is the rounding error of a study whose runs are all equal.

    tolerance = _rounding_tolerance(published, decimals, higher_is_better)
    if low - tolerance <= published <= high + tolerance:
        return Verdict(published, ours, low, high, "consistent")
    ours_is_higher = published < low
    wants_higher = higher_is_better and statistic != "deviation"
    if ours_is_higher != wants_higher:
        return Verdict(published, ours, low, high, "worse")
    errors = 1 - values if higher_is_better else values
    if statistic in ("average", "deviation") and errors.std() > errors.mean():
        return Verdict(published, ours, low, high, "unclear")
    return Verdict(published, ours, low, high, "better")


def _rounding_tolerance(published: float, decimals: int, higher_is_better: bool) -> float:
    """Returns how far a printed figure may be from the value that it stands for."""
    half_last_digit = 0.5 * 10.0 ** -max(decimals, _decimals_of(published))
    tolerance = min(half_last_digit, 0.01 * published)
    if higher_is_better:
        tolerance += 1e-5  # Some accuracies are cut off at five decimals instead of rounded.
    return tolerance


def _decimals_of(figure: float) -> int:
    return len(np.format_float_positional(figure).partition(".")[2])


def _simulate(values: Array, statistic: str, higher_is_better: bool) -> Array:
    """Returns the statistic in each of many simulated studies like ours, of shape (studies,)."""
    if statistic in ("best", "worst"):
        # A bootstrap could never pass the extremes that it has seen.
        studies = _normal_studies(values).clip(0, 1 if higher_is_better else None)
        if (statistic == "best") == higher_is_better:
            return studies.max(axis=1)
        return studies.min(axis=1)
    studies = _bootstrap_studies(values)
    if statistic == "deviation":
        return studies.std(axis=1, ddof=1)
    if statistic == "average":
        return studies.mean(axis=1)
    return np.median(studies, axis=1)


def _normal_studies(values: Array) -> Array:
    """Draws (studies, RUNS) scores from normal models whose mean and deviation are uncertain."""
    rng = np.random.default_rng(0)
    freedom = len(values) - 1
    chi_squared = rng.chisquare(freedom, (_SIMULATED_STUDIES, 1))
    deviations = values.std(ddof=1) * np.sqrt(freedom / chi_squared)
    means = rng.normal(values.mean(), deviations / np.sqrt(len(values)))
    return rng.normal(means, deviations, (_SIMULATED_STUDIES, RUNS))


def _bootstrap_studies(values: Array) -> Array:
    """Draws (studies, RUNS) scores by resampling resamples of our runs."""
    rng = np.random.default_rng(0)
    resamples = rng.choice(values, (_SIMULATED_STUDIES, len(values)))
    indices = rng.integers(len(values), size=(_SIMULATED_STUDIES, RUNS))
    return np.take_along_axis(resamples, indices, axis=1)


def comparison_table(
    name: str,
    caption: str,
    contest: Contest,
    optimizers: Sequence[str],
    figures: Mapping[str, Sequence[float]],
) -> ReportTable:
    """Sets a table of a paper beside our results.

    Args:
        name: The stem of the table's files.
        caption: The table's caption.
        contest: Our runs' scores.
        optimizers: The paper's optimizers.
        figures: For each statistic, the published figure of each of these optimizers.

    Returns:
        A table with a row for each statistic and each optimizer that we have scores for. A row
        starts with the statistic and ends with the verdict's word.
    """
    rows: list[list[Cell]] = []
    for statistic, printed_row in figures.items():
        # A row's figures share their precision, but a float forgets its trailing zeros.
        decimals = max(map(_decimals_of, printed_row)) if contest.higher_is_better else 2
        for optimizer, published in zip(optimizers, printed_row, strict=True):
            if optimizer not in contest.means:
                continue
            scores = contest.finished(optimizer)
            verdict = judge(scores, statistic, published, contest.higher_is_better, decimals)
            numbers = [Number(published), Number(verdict.ours)]
            rows.append([statistic, optimizer, *numbers, verdict.interval, verdict.word])
    header = ["figure", "optimizer", "published", "ours", "interval", "ours is"]
    return ReportTable(name, caption, header, rows)


def tally(tables: Sequence[ReportTable], subject: str) -> str:
    """Returns a sentence that counts the verdicts on the published averages.

    Args:
        tables: Tables from `comparison_table`.
        subject: What was averaged, such as "test accuracy".
    """
    words: list[Cell] = []
    for table in tables:
        words += [row[-1] for row in table.rows if row[0] == "average"]
    if not words:
        return f"The study has no {subject} to hold against the published figures."
    if set(words) == {"too few runs"}:
        return f"Judging the published figures takes at least {_FEWEST_RUNS} runs."
    counts = [f"{words.count(word)} {word}" for word in ("consistent", "better", "worse")]
    if "unclear" in words:
        counts.append(f"{words.count('unclear')} unclear")
    sentence = f"Of the {len(words)} published averages of {subject}, ours are {listed(counts)}"
    if "too few runs" in words:
        sentence += f"; {words.count('too few runs')} have too few runs to judge"
    return f"{sentence}."


def has_rivals(contest: Contest, optimizer: str) -> bool:
    """Returns whether the optimizer and at least one other have scores in the contest."""
    return optimizer in contest.means and len(contest.means) > 1


def ranks_first(contest: Contest, optimizer: str, title: str) -> tuple[Support, str]:
    """Tests the claim that an optimizer is the best in a contest.

    The claim is supported if the optimizer leads all others significantly, and partly supported if
    it only has the best mean.

    Args:
        contest: The scores of the optimizer and of at least one other.
        optimizer: Its label.
        title: What the scores are, such as "accuracy".

    Returns:
        The support, and the evidence as a sentence without its full stop.
    """
    rivals = [name for name in contest.means if name != optimizer]
    best_rival = rivals[0]
    mean = contest.means[optimizer]
    rival_mean = contest.means[best_rival]
    evidence = f"a mean {title} of {number(mean)} against {number(rival_mean)} for {best_rival}"
    if optimizer not in contest.leaders:
        rank = 1 + sum(
            contest.sign * (rounded(other) - rounded(mean)) > 0 for other in contest.means.values()
        )
        standing = f"is in place {rank} of {len(contest.means)}"
        gap = "significant" if contest.beats(best_rival, optimizer) else "not significant"
        return "not supported", f"{optimizer} {standing}, with {evidence}; the gap is {gap}"
    if all(contest.beats(optimizer, rival) for rival in rivals):
        return "supported", f"{optimizer} is significantly first, with {evidence}"
    standing = "shares first place" if len(contest.leaders) > 1 else "is first"
    finding = f"{optimizer} {standing}, with {evidence}, but not significantly ahead of all"
    return "partly supported", finding


def first_everywhere(
    contests: Iterable[Contest], optimizer: str, needed: int | None = None
) -> Support:
    """Tests the claim that an optimizer is the best in several contests.

    Args:
        contests: The contests, in each of which the optimizer has a rival.
        optimizer: Its label.
        needed: How many contests it must lead significantly. By default it is all of them.

    Returns:
        "supported" with enough significant leads, and "partly supported" with any best mean.
    """
    supports = [ranks_first(contest, optimizer, "")[0] for contest in contests]
    if not supports:
        return "not tested"
    if supports.count("supported") >= (needed or len(supports)):
        return "supported"
    if set(supports) == {"not supported"}:
        return "not supported"
    return "partly supported"


def support_from(holds: Sequence[bool]) -> Support:
    """Returns the support for a claim of several parts, given whether each part holds."""
    if not holds:
        return "not tested"
    if all(holds):
        return "supported"
    if any(holds):
        return "partly supported"
    return "not supported"
