"""Comparisons of optimizers: a contest on one problem, and a ranking over several."""

import itertools
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from evomlp import Array
from evomlp_report import statistics
from evomlp_report.document import Verdict, is_a_crowd, rounded
from evomlp_report.statistics import ALPHA, Difference

FEASIBLE_POINT = "feasible point"
LEADERS_OF_A_CROWD = 5
"""In a crowded contest, the report tests only this many leaders against all the others."""


def verdict_of(test: Difference | None, *, adjusted: bool = True) -> Verdict | None:
    """Returns what a test says of its first sample, or None if it could not be made."""
    if test is None or np.isnan(test.p):
        return None
    if (test.p if adjusted else test.unadjusted_p) >= ALPHA:
        return "same"
    return "better" if test.leans_positive else "worse"


@dataclass(frozen=True)
class Contest:
    """Optimizers' paired scores. All pairs are tested, unless a control was named in advance.

    Attributes:
        scores: For each optimizer, its score in each run, with NaN for a missing one.
        higher_is_better: The direction of the scores.
        test: Tests the differences between two optimizers' scores.
        source: Contests of one source were held on the same data, and count as one in a ranking.
        unscored: For each optimizer that has such runs, which of them ended without a score, as
            booleans (runs,). They lose to any run that has one.
        aim: What those runs did not find, such as "feasible point".
        control: The optimizer whose pairs alone are tested and corrected for, if there is one.
        digits: About how many significant digits of a score to show.
    """

    scores: dict[str, Array]
    higher_is_better: bool
    test: Callable[[Array], Difference]
    source: str = ""
    unscored: dict[str, Array] = field(default_factory=dict)
    aim: str = FEASIBLE_POINT
    control: str | None = None
    digits: int = 4

    @property
    def sign(self) -> int:
        """The factor that makes a better score a larger one."""
        return 1 if self.higher_is_better else -1

    def finished(self, optimizer: str) -> Array:
        """Returns an optimizer's scores without the missing ones."""
        return self.scores[optimizer][np.isfinite(self.scores[optimizer])]

    def scored_share(self, optimizer: str) -> float:
        """Returns the share of an optimizer's ended runs that found what they aimed for."""
        if optimizer not in self.unscored:
            return 1.0
        scored = len(self.finished(optimizer))
        return scored / (scored + int(self.unscored[optimizer].sum()))

    @cached_property
    def standings(self) -> dict[str, tuple[float, float]]:
        """What orders those that have finished a run, best first. Ties go by name.

        It is the share of runs with a score, and then the mean times `sign`. Otherwise one lucky
        run among many without a score would win.
        """
        standings = {}
        for name in sorted(self.scores):
            scores = self.finished(name)
            if len(scores):
                standings[name] = self.scored_share(name), self.sign * rounded(scores.mean())
            elif name in self.unscored:
                standings[name] = 0.0, 0.0
        return dict(sorted(standings.items(), key=lambda item: item[1], reverse=True))

    @cached_property
    def means(self) -> dict[str, float]:
        """The mean of each that has a score, best first."""
        finished = {name: self.finished(name) for name in self.standings}
        return {name: float(scores.mean()) for name, scores in finished.items() if len(scores)}

    @property
    def leaders(self) -> list[str]:
        """The optimizers that share the best standing."""
        best = max(self.standings.values(), default=None)
        return [name for name in self.means if self.standings[name] == best]

    @property
    def most_often_scored(self) -> list[str]:
        """The optimizers with the highest share of scored runs. Only their means compete."""
        highest = max((share for share, _ in self.standings.values()), default=1.0)
        return [name for name, (share, _) in self.standings.items() if share == highest]

    @property
    def pair_count(self) -> int:
        """The number of pairs for which every p is adjusted."""
        if self.control is not None:
            return len(self.standings) - 1
        return math.comb(len(self.standings), 2)

    @property
    def is_crowded(self) -> bool:
        """Whether there are too many pairs to test them all.

        Holm's method needs every pair's p. Bonferroni's is a little stricter and does not, so a
        crowd's pairs are tested as they are asked for.
        """
        return self.control is None and is_a_crowd(self.standings)

    @cached_property
    def differences(self) -> dict[tuple[str, str], Difference]:
        """The test of each pair, by (better standing, worse standing), with its adjusted p.

        In a crowd, it is only of the pairs that hold one of the first leaders.
        """
        names = list(self.standings)
        if self.is_crowded:
            firsts = enumerate(names[: min(max(1, len(self.leaders)), LEADERS_OF_A_CROWD)], start=1)
            pairs = [(first, second) for after, first in firsts for second in names[after:]]
            return {pair: self._by_bonferroni(*pair) for pair in pairs}
        pairs = list(itertools.combinations(names, 2))
        if self.control is not None:
            pairs = [pair for pair in pairs if self.control in pair]
        tests = statistics.adjusted_by_holm([self.test(self._leads(*pair)) for pair in pairs])
        return dict(zip(pairs, tests, strict=True))

    def test_of(self, first: str, second: str) -> Difference | None:
        """Returns a pair's test, if it was made, turned so that positive favours the first."""
        if (first, second) in self.differences:
            return self.differences[first, second]
        if (second, first) in self.differences:
            test = self.differences[second, first]
            turned = replace(test, effect=-test.effect, low=-test.high, high=-test.low)
            return replace(turned, leans_positive=not test.leans_positive)
        if self.is_crowded and {first, second} <= self.standings.keys():
            return self._by_bonferroni(first, second)
        return None

    def beats(self, first: str, second: str) -> bool:
        """Returns whether the first is significantly better than the second."""
        return verdict_of(self.test_of(first, second)) == "better"

    def share_won(self, first: str, second: str) -> float:
        """Returns the share of runs that the first wins, less the share that it loses."""
        leads = self._leads(first, second)
        return float(np.sign(leads).mean()) if len(leads) else np.nan

    @property
    def is_too_small(self) -> bool:
        """Whether no outcome at all could have been significant."""
        pairs = max((test.pairs for test in self.differences.values()), default=0)
        if pairs < 2:
            return True
        is_by_ranks = self.test in (statistics.signed_ranks, statistics.signs)
        return is_by_ranks and statistics.smallest_p(pairs) * self.pair_count >= ALPHA

    def _by_bonferroni(self, first: str, second: str) -> Difference:
        test = self.test(self._leads(first, second))
        return replace(test, p=float(np.minimum(test.p * self.pair_count, 1)))

    def _leads(self, first: str, second: str) -> Array:
        """Returns how much better the first is in each run that both have finished."""
        merits, rivals = self._merits[first], self._merits[second]
        leads = np.subtract(merits, rivals, out=np.zeros(len(merits)), where=merits != rivals)
        leads[np.isfinite(rivals) & (abs(leads) <= 1e-12 * abs(rivals))] = 0  # Rounding is no lead.
        return leads[~np.isnan(leads)]

    @cached_property
    def _merits(self) -> dict[str, Array]:
        """Scores of which more is better, with minus infinity for an unscored run."""
        merits = {}
        for name, scores in self.scores.items():
            signed = np.where(np.isfinite(scores), self.sign * scores, np.nan)
            merits[name] = np.where(self.unscored.get(name, False), -np.inf, signed)
        return merits


@dataclass(frozen=True)
class Ranking:
    """A comparison over several problems, by each optimizer's mean score on each.

    Attributes:
        mean_ranks: By optimizer, best first.
        friedman: The p of Friedman's test, or NaN for two optimizers.
        pairwise: The contest in which each problem is one run.
        problems: How many problems count.
        on_ranks: Whether their scores share no scale, so a pair is compared by who wins each.
    """

    mean_ranks: dict[str, float]
    friedman: float
    pairwise: Contest
    problems: int
    on_ranks: bool

    @property
    def leaders(self) -> list[str]:
        """The optimizers that share the best mean rank."""
        best = min(self.mean_ranks.values())
        return [name for name, rank in self.mean_ranks.items() if rank - best < 1e-9]

    def beats(self, first: str, second: str) -> bool:
        """Returns whether the first is significantly better, if Friedman's test lets any be."""
        return not self.friedman >= ALPHA and self.pairwise.beats(first, second)

    def differ(self, first: str, second: str) -> bool:
        """Returns whether either is significantly better than the other."""
        return self.beats(first, second) or self.beats(second, first)

    @cached_property
    def against_the_control(self) -> dict[str, Difference]:
        """By rival, Holm's test of the control's lead in mean rank. It needs three optimizers."""
        control, ranks = self.pairwise.control, self.mean_ranks
        if control is None or control not in ranks or len(ranks) < 3:
            return {}
        rivals = [name for name in ranks if name != control]
        tests = [
            statistics.mean_rank_test(ranks[name] - ranks[control], len(ranks), self.problems)
            for name in rivals
        ]
        return dict(zip(rivals, statistics.adjusted_by_holm(tests), strict=True))

    def verdict(self, test: Difference | None) -> Verdict | None:
        """Returns what one of its pairs' tests says, if Friedman's test lets any pair be apart."""
        return "same" if self.friedman >= ALPHA else verdict_of(test)


def by_source(contests: Sequence[Contest]) -> list[list[Contest]]:
    """Returns the contests that have results, with those on the same data in one group."""
    groups = defaultdict[str | int, list[Contest]](list)
    for index, contest in enumerate(contests):
        if contest.means:
            groups[contest.source or index].append(contest)
    return list(groups.values())


def rank(contests: Sequence[Contest], on_ranks: bool) -> Ranking | None:
    """Ranks the optimizers that have finished a run in every contest.

    Args:
        contests: One for each problem. Those on the same data are averaged into one.
        on_ranks: Whether their scores share no scale.

    Returns:
        The ranking, or None without two optimizers and two sources.
    """
    groups = by_source(contests)
    if len(groups) < 2:
        return None
    held = [contest for group in groups for contest in group]
    names = [name for name in held[0].scores if all(name in each.standings for each in held)]
    on_ranks = on_ranks or any(contest.unscored for contest in held)
    if len(names) < 2:
        return None

    def merits(contest: Contest) -> Array:
        if not on_ranks:
            return np.array([contest.sign * contest.means[name] for name in names])
        worst_first = sorted(set(contest.standings.values()))
        positions = [bisect_left(worst_first, contest.standings[name]) for name in names]
        return -statistics.ranks(np.array(positions))

    table = np.array([np.mean([merits(contest) for contest in group], axis=0) for group in groups])
    ranks = statistics.ranks(table)
    if on_ranks:
        pairwise = Contest(dict(zip(names, -ranks.T, strict=True)), True, statistics.signs)
    else:
        pairwise = Contest(dict(zip(names, table.T, strict=True)), True, statistics.signed_ranks)
    pairwise = replace(pairwise, control=held[0].control)
    best_first = sorted(zip(ranks.mean(axis=0).tolist(), names, strict=True))
    mean_ranks = {name: mean for mean, name in best_first}
    return Ranking(mean_ranks, statistics.friedman(ranks), pairwise, len(groups), on_ranks)
