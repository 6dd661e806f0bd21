"""What a report holds, in order: the answer first."""

import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from evomlp import Results
from evomlp.privacy import without_folders
from evomlp_report import answer, figures, methods, tables
from evomlp_report.analysis import Analysis, DatasetAnalysis
from evomlp_report.document import Block, Figure, Listing, Section
from evomlp_report.render import render
from evomlp_report.style import PANELS_PER_FIGURE, looks_for


def write_report(analysis: Analysis, extra: Sequence[Section] = (), source: str = "") -> Path:
    """Write report.html and the manuscript's files into the study's folder.

    `extra` sections follow the answer. `source` is the BibTeX of a paper that the study is modelled on.
    """
    results = analysis.results
    paragraph = methods.paragraph(analysis, source)
    bibliography = methods.bibliography(results, paragraph, source)
    findings = [f"{each.label}: {' '.join(answer.on_dataset(each))}" for each in analysis.datasets]
    sections = [
        Section("The answer", [*answer.headline(analysis), findings]),
        *extra,
        Section("Across data sets", list(_across(analysis))),
        Section("Figures", list(_figures(analysis))),
        *(
            Section(each.label, list(_on_dataset(each, stem)))
            for each, stem in zip(analysis.datasets, _stems(analysis), strict=True)
        ),
        Section("Failed runs", [tables.failures(results)] if results.failures else []),
        Section("Methods", _methods(analysis, paragraph, bibliography)),
    ]
    sections = [section for section in sections if section.blocks]
    description = results.record.spec.get("description", "")
    return render(results.folder, results.record.name, description, sections, paragraph, bibliography)


def paged(
    name: str, caption: str, draw: Callable[..., None], datasets: Sequence[DatasetAnalysis], **options: Any
) -> Iterator[Figure]:
    """A figure with a panel for each data set that has results, continued in further ones if there are many."""
    datasets = [each for each in datasets if each.fitness.means]
    for page, first in enumerate(range(0, len(datasets), PANELS_PER_FIGURE), start=1):
        shown, looks = datasets[first : first + PANELS_PER_FIGURE], looks_for(datasets[0].results.record.optimizers)
        yield Figure(
            f"{name}-{page}" if first else name, caption, partial(draw, datasets=shown, looks=looks, **options)
        )


def _across(analysis: Analysis) -> Iterator[Block]:
    named = {analysis.score_title: analysis.by_score, "training loss": analysis.by_fitness}
    rankings = {title: ranking for title, ranking in named.items() if ranking}
    scores = {each.label: each.score for each in analysis.datasets}
    losses = {each.label: each.fitness for each in analysis.datasets}
    if len(analysis.datasets) > 1 and len(analysis.optimizers) > 1 and any(each.means for each in losses.values()):
        titles = {each.label: each.score_title for each in analysis.datasets}
        yield tables.overview(scores, "overview", methods.varying(titles))
        titles = {each.label: each.fitness_title for each in analysis.datasets}
        yield tables.overview(losses, "overview-loss", methods.varying(titles))
    if rankings:
        yield tables.mean_ranks(rankings)
        yield tables.wins(list(scores.values()), "wins", analysis.score_title)
        yield tables.wins(list(losses.values()), "wins-loss", "training loss")
    if ranking := analysis.by_score:
        caption = f"Critical-difference diagram of {analysis.score_title}. A bar joins those that no test tells apart"
        draw = partial(figures.critical_difference, ranking=ranking, looks=looks_for(analysis.optimizers))
        yield Figure("critical-difference", caption, draw)
        subject = f"Across data sets, on {analysis.score_title}"
        yield tables.tests(ranking, "tests-across", subject, all_pairs=not ranking.pairwise.is_too_small)


def _figures(analysis: Analysis) -> Iterator[Figure]:
    datasets = analysis.datasets
    caption = "Convergence of the best network so far: the median of the runs, in a band from quartile to quartile"
    caption += ". A dot marks an early stop" * any(each.stopped_early for each in datasets)
    yield from paged("convergence", caption, figures.convergence, datasets)
    caption = "Scores of the runs. The dotted line, where it is near, is the majority class or the mean predictor"
    yield from paged("scores", caption, figures.score_boxes, datasets)
    caption = "Training against test score: a small mark for each run, a large one for the medians"
    tested = [each for each in datasets if each.record.test_rows]
    yield from paged("training-against-test", caption, figures.training_against_test, tested)
    caption = "The network of each optimizer's median run, over the data (grey)"
    yield from paged("fitted", caption, figures.fitted_curves, [each for each in datasets if each.record.points])


def _stems(analysis: Analysis) -> list[str]:
    """File names follow the label, so that a manuscript's \\input survives a change of order."""
    labels = [each.label for each in analysis.datasets]
    plain = ["-".join(re.findall(r"[a-z0-9]+", label.lower()))[:40] for label in labels]
    return [
        stem if stem and plain.count(stem) == 1 else f"{stem}-{zlib.crc32(label.encode()):08x}".lstrip("-")
        for stem, label in zip(plain, labels, strict=True)
    ]


def _on_dataset(dataset: DatasetAnalysis, stem: str) -> Iterator[Block]:
    yield " ".join([*answer.on_dataset(dataset), *answer.on_training(dataset)])
    if not dataset.fitness.means:
        return
    contests = {"score": (dataset.score, dataset.score_title), "training": (dataset.fitness, dataset.fitness_title)}
    for name, (contest, title) in contests.items():
        yield tables.summary(dataset, contest, f"{stem}-{name}", title, with_context=name == "score")
        if any(each.pairs > 1 for each in contest.differences.values()):
            yield tables.tests(contest, f"{stem}-{name}-tests", f"{dataset.label}: the leader on {title}")
            if len(contest.means) > 2:
                yield tables.tests(
                    contest, f"{stem}-{name}-pairs", f"{dataset.label}: every pair on {title}", all_pairs=True
                )
    yield tables.other_measures(dataset, f"{stem}-measures")


def _methods(analysis: Analysis, paragraph: list[methods.Piece], bibliography: str) -> list[Block]:
    results, record = analysis.results, analysis.results.record
    provenance = {
        "environments": results.environments,
        "evaluators": results.evaluators,
        "data checksums (sha256 of the content)": {each.label: each.checksum for each in record.datasets},
        "code digests": {name: digest for cell in record.cells for name, digest in cell.code.items()},
        "read by the user's code": _reads(results),
        "seeds": f"run r of a data set uses the sequence [{record.seed}, r, rows, columns]",
    }
    sources = [
        f"{each.label}: {each.credit or '; '.join(each.notes)}" for each in record.datasets if each.credit or each.notes
    ]
    return [
        "".join(piece for piece in paragraph if isinstance(piece, str)),
        "In the tables, first is bold and second is underlined. The manuscript folder has them as LaTeX and CSV.",
        methods.datasets_table(results),
        without_folders(sources),
        Listing("The spec", json.dumps(without_folders(record.spec), indent=2, ensure_ascii=False)),
        Listing("Versions, checksums and seeds", json.dumps(provenance, indent=2, ensure_ascii=False)),
        Listing("BibTeX", bibliography),
    ]


def _reads(results: Results) -> list[str]:
    parts = {read.partition(" ") for runs in results.outcomes.values() for each in runs.values() for read in each.reads}
    return sorted({f"{kind} {without_folders(name)}" for kind, _, name in parts if name})
