"""The findings in sentences."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from evomlp import Results
from evomlp.privacy import without_folders
from evomlp.reads import CHANGED
from evomlp_report.analysis import Analysis, Contest, DatasetAnalysis, Ranking
from evomlp_report.document import counted, labels_by_text, listed, number
from evomlp_report.statistics import smallest_p


def headline(analysis: Analysis) -> list[str]:
    """What holds for the study as a whole."""
    lines = [*caveats(analysis.results), *repeated_data(analysis)]
    if analysis.by_score:
        lines.append(_overall(analysis.by_score, analysis.score_title))
        if unranked := [name for name in analysis.optimizers if name not in analysis.by_score.mean_ranks]:
            lines.append(f"Not ranked, for want of a score on some data set: {listed(unranked)}.")
    if analysis.by_fitness:
        lines.append(_overall(analysis.by_fitness, "training loss", brief=True))
    return [*lines, *early_stops(analysis), *cut_schedules(analysis)]


def repeated_data(analysis: Analysis) -> list[str]:
    labels = labels_by_text({dataset.label: dataset.source for dataset in analysis.datasets})
    return [
        f"The data sets {listed(own)} hold the same rows, or mostly so, and count as one."
        for own in labels.values()
        if len(own) > 1
    ]


def cut_schedules(analysis: Analysis) -> list[str]:
    lines = []
    for name in analysis.optimizers:
        runs = [each for dataset in analysis.datasets for each in dataset.details(name)]
        if cuts := sorted((each["iteration_reached"], each["iterations_planned"]) for each in runs if _is_cut(each)):
            reached, planned = cuts[len(cuts) // 2]
            share = "every run" if len(cuts) == len(runs) else f"{len(cuts):,} of {len(runs):,} runs"
            lines.append(
                f"The budget ended the schedule of {name} early in {share}, "
                f"typically at iteration {reached:,} of {planned:,}, so its last phase did not run."
            )
    return lines


def _is_cut(details: dict[str, Any]) -> bool:
    return "iteration_reached" in details


def early_stops(analysis: Analysis) -> list[str]:
    spent = defaultdict[str, list[float]](list)
    for dataset in analysis.datasets:
        for name, mean in dataset.stopped_early.items():
            spent[name].append(mean)
    ranges = {name: " to ".join(dict.fromkeys(f"{end(own):,.0f}" for end in (min, max))) for name, own in spent.items()}
    early = [f"{name} after {text}" for name, text in ranges.items()]
    return [f"Some stopped before the budget was spent: on average, {listed(early)} evaluations."] if early else []


def caveats(results: Results) -> list[str]:
    lines = []
    if results.pending:
        lines.append(
            f"This study is unfinished: {results.ended:,} of {results.ended + results.pending:,} runs have ended."
        )
    if results.failures:
        failed = Counter(optimizer for _, optimizer, _, _ in results.failures)
        names = listed([f"{name} ({count:,})" for name, count in failed.items()])
        lines.append(f"{counted(len(results.failures), 'run')} failed: {names}. Figures count finished runs only.")
    if results.damaged:
        lines.append(f"The store is damaged, and the figures leave out {results.damaged}.")
    return lines + mixed_reads(results)


def mixed_reads(results: Results) -> list[str]:
    """Names the optimizers whose runs did not all meet the same files, modules and variables."""
    versions = defaultdict[tuple[str, str], set[str]](set)
    for (_, optimizer), runs in results.outcomes.items():
        for read, digest in (item for each in runs.values() if not each.error for item in each.reads.items()):
            versions[optimizer, read].add(digest)
    mixed = defaultdict[str, list[str]](list)
    for (optimizer, read), digests in versions.items():
        if (len(digests) > 1 or CHANGED in digests) and (name := read.partition(" ")[2]):
            mixed[optimizer].append(without_folders(name))
    return [
        f"The runs of {optimizer} did not all read the same {listed(names[:3])}, which changed during the study."
        for optimizer, names in mixed.items()
    ]


def on_dataset(dataset: DatasetAnalysis) -> list[str]:
    score = dataset.score
    if not score.means:
        return [f"No run has a {dataset.score_title} yet." if dataset.fitness.means else "No run has finished."]
    lines = [_standing(score, dataset.score_title)]
    lines += _doubts(dataset)
    if len(dataset.baseline) and score.sign * (next(iter(score.means.values())) - dataset.baseline.mean()) <= 1e-12:
        lines.append(
            f"No optimizer beats the {dataset.baseline_title}, which scores {number(dataset.baseline.mean())}."
        )
    if dataset.constant_runs:
        runs = [
            f"{name} ({count} of {len(dataset.fitness.finished(name))})"
            for name, count in dataset.constant_runs.items()
        ]
        lines.append(f"Some runs predict the same for every row, like the {dataset.baseline_title}: {listed(runs)}.")
    if not dataset.record.test_rows:
        lines.append("No rows are held out, so these are not test scores.")
    elif not dataset.is_resplit:
        lines.append("The split is fixed, so the runs measure only the optimizers' own noise, not the choice of rows.")
    return lines


def _doubts(dataset: DatasetAnalysis) -> Iterator[str]:
    """Where the optimizers did not compete on equal terms."""
    counts = {name: len(dataset.score.finished(name)) for name in dataset.score.means}
    most = max(counts.values())
    for leader in dataset.score.leaders:
        if counts[leader] < 0.9 * most:
            yield f"The mean of {leader} is of {counted(counts[leader], 'run')}, where others have up to {most}."
    broken, advice = dataset.contest("not_numbers", higher_is_better=True).means, "try `evomlp check`"
    if names := [name for name, mean in broken.items() if mean > 0.01 * dataset.record.evaluations]:
        yield f"Many of the points of {listed(names)} held NaN; {advice}."
    if names := [name for name, curves in dataset.curves.items() if len(curves) > 2 and (curves == curves[0]).all()]:
        yield f"Every run of {listed(names)} was the same, so they are no independent evidence; {advice}."


def on_training(dataset: DatasetAnalysis) -> list[str]:
    return [_standing(dataset.fitness, dataset.fitness_title)] if dataset.fitness.means else []


def _standing(contest: Contest, title: str) -> str:
    leaders, means = contest.leaders, contest.means
    best, rest = number(means[leaders[0]]), [name for name in means if name not in leaders]
    if len(means) == 1:
        return f"{leaders[0]} has a mean {title} of {best}; there is no other optimizer to compare it with."
    if not rest:
        return f"All tie, with a mean {title} of {best}."
    gap = number(abs(means[leaders[0]] - means[rest[0]]), 2)
    claim = f"{_holders(leaders)} the best mean {title}, {best}, {gap} ahead of {rest[0]}."
    if contest.is_too_small:
        return f"{claim} There are too few runs for a difference in {title} to be significant."
    if split := _split_verdict(leaders, list(means), contest.beats):
        return f"{claim} {split}"
    if steadier := [name for name in rest if contest.beats(name, leaders[0])]:
        return f"{claim} That mean rests on a few runs: run by run, it is significantly worse than {listed(steadier)}."
    beaten = [name for name in rest if contest.beats(leaders[0], name)]
    if len(beaten) == len(rest):
        return f"{claim} The lead over {'it' if len(rest) == 1 else 'each of the others'} is significant."
    if not beaten:
        return f"{claim} The evidence is not enough to name a winner: no lead is significant."
    unbeaten = [name for name in rest if name not in beaten]
    return f"{claim} The lead is significant over {listed(beaten)}, but not over {listed(unbeaten)}."


def _split_verdict(leaders: list[str], everyone: list[str], beats: Callable[[str, str], bool]) -> str:
    """Where the tests treat tied leaders differently, what they say of each. Otherwise one verdict holds for all."""
    verdicts = []
    for leader in leaders:
        beaten = [name for name in everyone if beats(leader, name)]
        better = [name for name in everyone if beats(name, leader)]
        verdict = f"significantly ahead of {listed(beaten) if beaten else 'none'}"
        verdicts.append(f"{verdict}, and behind {listed(better)}" if better else verdict)
    if len(set(verdicts)) == 1:
        return ""
    return "; ".join(f"{leader} is {verdict}" for leader, verdict in zip(leaders, verdicts, strict=True)) + "."


def _holders(leaders: list[str]) -> str:
    return f"{listed(leaders)} {'has' if len(leaders) == 1 else 'share'}"


def _overall(ranking: Ranking, title: str, brief: bool = False) -> str:
    leaders, ranks = ranking.leaders, ranking.mean_ranks
    rest = [name for name in ranks if name not in leaders]
    if not rest:
        return f"On {title}, all have the same mean rank over the {ranking.datasets} data sets."
    claim = (
        f"On {title}, {_holders(leaders)} the best mean rank over {ranking.datasets} data sets: "
        f"{ranks[leaders[0]]:.2f} of {len(ranks)}, against {ranks[rest[0]]:.2f} for {rest[0]}."
    )
    if ranking.pairwise.is_too_small:
        least, pairs = number(smallest_p(ranking.datasets), 3), counted(len(ranking.pairwise.differences), "pair")
        reason = f"the smallest possible p is {least}, before correcting for {pairs}"
        return claim if brief else f"{claim} The study is too small to name an overall winner: {reason}."
    if split := _split_verdict(leaders, list(ranks), ranking.beats):
        return f"{claim} {split}"
    if beaten := [name for name in rest if ranking.beats(leaders[0], name)]:
        whom = "all the others" if beaten == rest and len(rest) > 1 else listed(beaten)
        return f"{claim} The lead is significant over {whom}."
    return f"{claim} The evidence is not enough to name an overall winner."
