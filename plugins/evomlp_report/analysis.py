"""Who is ahead on each data set and over all of them, and whether the evidence says so."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from evomlp import Array, Results
from evomlp.study.record import DatasetRecord
from evomlp_report import statistics
from evomlp_report.document import rounded
from evomlp_report.statistics import ALPHA, Difference

_SPELT = {"r2": "R²", "f1": "F1", **{name: name.upper() for name in ("mse", "rmse", "mae", "sae", "auc", "mcc")}}


def measure_title(name: str) -> str:
    return _SPELT.get(name, name.replace("_", " "))


@dataclass(frozen=True)
class Contest:
    """Optimizers' paired scores, with NaN for a missing one. All pairs are tested, as no leader was named ahead."""

    scores: dict[str, Array]
    higher_is_better: bool
    test: Callable[[Array], Difference]
    source: str = ""
    """Contests of one source were held on the same rows, and count as one across data sets."""

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def finished(self, optimizer: str) -> Array:
        return self.scores[optimizer][np.isfinite(self.scores[optimizer])]

    @cached_property
    def means(self) -> dict[str, float]:
        """Of those that have a score, best first. Ties go by name, so that the spec's order changes nothing."""
        means = {name: float(values.mean()) for name in self.scores if len(values := self.finished(name))}
        return dict(sorted(means.items(), key=lambda item: (-self.sign * rounded(item[1]), item[0])))

    @property
    def leaders(self) -> list[str]:
        best = next(iter(self.means.values()), 0.0)
        return [name for name, mean in self.means.items() if rounded(mean) == rounded(best)]

    @cached_property
    def differences(self) -> dict[tuple[str, str], Difference]:
        """By (better mean, worse mean), with Holm's adjusted p."""
        pairs = list(itertools.combinations(self.means, 2))
        found = [self.test(self._gaps(*pair)) for pair in pairs]
        adjusted = statistics.holm([each.p for each in found])
        return {pair: replace(each, p=float(p)) for pair, each, p in zip(pairs, found, adjusted, strict=True)}

    def _gaps(self, first: str, second: str) -> Array:
        own, other = self.scores[first], self.scores[second]
        gaps = np.where(np.isclose(own, other, rtol=1e-12, atol=0), 0.0, self.sign * (own - other))
        return gaps[np.isfinite(gaps)]

    def beats(self, first: str, second: str) -> bool:
        is_ahead = (first, second) in self.differences
        found = self.differences.get((first, second) if is_ahead else (second, first))
        return found is not None and found.p < ALPHA and found.leans_positive == is_ahead

    @property
    def is_too_small(self) -> bool:
        """Whether no outcome at all could have been significant."""
        pairs = max((each.pairs for each in self.differences.values()), default=0)
        by_ranks = self.test in (statistics.signed_ranks, statistics.signs)
        return pairs < 2 or (by_ranks and statistics.smallest_p(pairs) * len(self.differences) >= ALPHA)


@dataclass(frozen=True)
class DatasetAnalysis:
    results: Results
    record: DatasetRecord
    optimizers: Sequence[str]

    @property
    def label(self) -> str:
        return self.record.label

    @cached_property
    def source(self) -> str:
        """The label of the study's first data set with these rows."""
        first = next(each for each in self.results.record.datasets if each.checksum == self.record.checksum)
        return first.same_rows_as or first.label

    @property
    def is_resplit(self) -> bool:
        return self.record.split in ("stratified", "group")

    @property
    def score_title(self) -> str:
        return f"{'test' if self.record.test_rows else 'training'} {measure_title(self.record.metrics[0].name)}"

    @property
    def fitness_title(self) -> str:
        is_scaled = self.record.task == "regression" and self.record.settings["scaling"]["target"] != "none"
        on_scale = is_scaled and self.record.fitness.name in ("mse", "rmse", "mae", "sae")
        return f"training {measure_title(self.record.fitness.name)}{' (scaled)' if on_scale else ''}"

    @property
    def baseline_title(self) -> str:
        return "mean predictor" if self.record.task == "regression" else "majority class"

    def column(self, name: str) -> dict[str, Array]:
        if name not in self.results.columns:
            return {optimizer: np.full(self.results.record.runs, np.nan) for optimizer in self.optimizers}
        return {optimizer: self.results.values(self.label, optimizer, name) for optimizer in self.optimizers}

    def as_fitness(self, losses: Array) -> Array:
        """Losses the right way up."""
        return self.record.fitness.ideal - losses if self.record.fitness.higher_is_better else losses

    def contest(self, column: str, higher_is_better: bool) -> Contest:
        test: Callable[[Array], Difference] = statistics.signed_ranks
        if self.is_resplit and column.startswith("test_"):
            test = partial(statistics.corrected_t, test_over_train=self.record.test_rows / self.record.train_rows)
        return Contest(self.column(column), higher_is_better, test, self.source)

    @cached_property
    def score(self) -> Contest:
        return self.contest(self.record.score, self.record.metrics[0].higher_is_better)

    @cached_property
    def fitness(self) -> Contest:
        scores = {name: self.as_fitness(losses) for name, losses in self.column("train_loss").items()}
        return Contest(scores, self.record.fitness.higher_is_better, statistics.signed_ranks, self.source)

    @cached_property
    def baseline(self) -> Array:
        """The constant predictor's score on each run's split."""
        values = np.fmax.reduce(list(self.column(f"baseline_{self.record.score}").values()))
        return values[np.isfinite(values)]

    @cached_property
    def constant_runs(self) -> dict[str, int]:
        counts = {name: int(np.nansum(flags)) for name, flags in self.column("constant").items()}
        return {name: count for name, count in counts.items() if count}

    @cached_property
    def stopped_early(self) -> dict[str, float]:
        """The mean evaluations of those that left over a twentieth of the budget unspent."""
        spent = self.contest("evaluations", higher_is_better=False).means
        return {name: mean for name, mean in spent.items() if mean < 0.95 * self.record.evaluations}

    def details(self, optimizer: str) -> list[dict[str, Any]]:
        """What each finished run recorded of its own conduct."""
        return [each.details for each in self.results.outcomes[self.label, optimizer].values() if not each.error]

    @cached_property
    def curves(self) -> dict[str, Array]:
        """(runs, 2, checkpoints) for those that have any."""
        found = {name: self.results.arrays(self.label, name, "curve") for name in self.optimizers}
        return {name: np.array(curves) for name, curves in found.items() if curves}


@dataclass(frozen=True)
class Ranking:
    """Over several data sets: one mean score for each optimizer and data set."""

    mean_ranks: dict[str, float]
    friedman: float
    pairwise: Contest
    datasets: int
    on_ranks: bool
    """The data sets' scores are not on one scale, so a pair is compared by who wins each."""

    @property
    def leaders(self) -> list[str]:
        return [name for name, rank in self.mean_ranks.items() if rank - min(self.mean_ranks.values()) < 1e-9]

    def beats(self, first: str, second: str) -> bool:
        """A pair counts only if Friedman's test, where there is one, found any difference."""
        return not self.friedman >= ALPHA and self.pairwise.beats(first, second)

    def differ(self, first: str, second: str) -> bool:
        return self.beats(first, second) or self.beats(second, first)


def by_source(contests: Sequence[Contest]) -> list[list[Contest]]:
    """The contests that have results, with those on the same rows together."""
    groups = defaultdict[str | int, list[Contest]](list)
    for index, contest in enumerate(contests):
        if contest.means:
            groups[contest.source or index].append(contest)
    return list(groups.values())


def rank(contests: Sequence[Contest], on_ranks: bool) -> Ranking | None:
    """Ranks the optimizers that have a score on every data set. Data sets of the same rows are averaged into one."""
    groups = by_source(contests)
    if len(groups) < 2:
        return None
    names = [name for name in contests[0].scores if all(name in each.means for group in groups for each in group)]
    if len(names) < 2:
        return None

    def merit(contest: Contest) -> Array:
        means = np.array([contest.sign * contest.means[name] for name in names])
        return -statistics.ranks(means) if on_ranks else means

    table = np.array([np.mean([merit(each) for each in group], axis=0) for group in groups])
    ranks = statistics.ranks(table)
    scores, test = (-ranks, statistics.signs) if on_ranks else (table, statistics.signed_ranks)
    pairwise = Contest(dict(zip(names, scores.T, strict=True)), True, test)
    mean_ranks = {name: mean for mean, name in sorted(zip(ranks.mean(axis=0).tolist(), names, strict=True))}
    return Ranking(mean_ranks, statistics.friedman(ranks), pairwise, len(groups), on_ranks)


class Analysis:
    def __init__(self, results: Results, optimizers: Sequence[str] | None = None) -> None:
        self.results, self.optimizers = results, results.record.optimizers if optimizers is None else optimizers
        self.datasets = [DatasetAnalysis(results, record, self.optimizers) for record in results.record.datasets]

    @cached_property
    def by_score(self) -> Ranking | None:
        measures = [each.record.metrics[0] for each in self.datasets]
        on_one_scale = all(measure == measures[0] and measure.ideal == 1 for measure in measures)
        return rank([each.score for each in self.datasets], on_ranks=not on_one_scale)

    @cached_property
    def by_fitness(self) -> Ranking | None:
        return rank([each.fitness for each in self.datasets], on_ranks=True)

    @property
    def score_title(self) -> str:
        titles = {each.score_title for each in self.datasets}
        if len(titles) == 1:
            return titles.pop()
        return (
            "test score" if all(each.record.test_rows for each in self.datasets) else "score (test, or else training)"
        )
