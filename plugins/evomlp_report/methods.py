"""The methods paragraph and the bibliography, written from the study's record."""

import re
from collections import defaultdict
from collections.abc import Callable

from evomlp import Results
from evomlp.privacy import without_folders
from evomlp.references import spell
from evomlp.study.record import DatasetRecord
from evomlp_report.analysis import Analysis, measure_title
from evomlp_report.answer import cut_schedules, early_stops, mixed_reads, repeated_data
from evomlp_report.document import Cell, Number, Table, counted, labels_by_text, listed
from evomlp_report.statistics import is_permuted

_SPLITS = {
    "stratified": "stratified, new for each run",
    "group": "by group, new for each run",
    "order": "file order",
    "own": "the data set's own",
    "none": "none held out",
}
_SCALINGS = {
    "minmax": "min-max scaled to {}",
    "standard": "standardised",
    "robust": "robustly scaled",
    "none": "left unscaled",
}
_USUAL_OUTPUTS = {"binary": "sigmoid", "multiclass": "softmax", "regression": "linear"}
_TESTS = (
    """@article{nadeau2003inference,
  author = {Nadeau, C. and Bengio, Y.}, title = {Inference for the generalization error},
  journal = {Machine Learning}, volume = {52}, pages = {239--281}, year = {2003}
}""",
    """@article{holm1979,
  author = {Holm, S.}, title = {A simple sequentially rejective multiple test procedure},
  journal = {Scandinavian Journal of Statistics}, volume = {6}, number = {2}, pages = {65--70}, year = {1979}
}""",
    """@article{benavoli2016,
  author = {Benavoli, A. and Corani, G. and Mangili, F.},
  title = {Should we really use post-hoc tests based on mean-ranks?},
  journal = {Journal of Machine Learning Research}, volume = {17}, number = {5}, pages = {1--10}, year = {2016}
}""",
)
_EVOMLP = """@misc{evomlp,
  author = {{The evomlp developers}}, year = {2026}, note = {Software},
  title = {{evomlp}: training multilayer perceptrons with metaheuristics, and comparing them fairly}
}"""

Piece = str | tuple[str, ...]
"""Text, or the keys of a citation."""


def paragraph(analysis: Analysis, source: str) -> list[Piece]:
    record, datasets = analysis.results.record, analysis.results.record.datasets
    pieces: list[Piece] = ["The study is modelled on a published one", (_key(source),), ". "] if source else []
    pieces.append("We trained with ")
    for place, name in enumerate(record.optimizers):
        joint = "" if not place else " and " if place == len(record.optimizers) - 1 else ", "
        pieces += [joint + name, tuple(map(_key, record.citations[name]))]
    versions = listed(sorted({each.get("evomlp", "") for each in analysis.results.environments}) or [""])

    def for_each(describe: Callable[[DatasetRecord], str]) -> str:
        return varying({dataset.label: describe(dataset) for dataset in datasets})

    labels = listed([dataset.label for dataset in datasets])
    pieces += [f" on {labels}, {_runs(analysis.results)}, using evomlp {versions}", (_key(_EVOMLP),)]
    sentences = [
        f" with seed {record.seed}.",
        *repeated_data(analysis),
        f"The model was {for_each(_model)}.",
        f"The fitness was the training {for_each(lambda dataset: measure_title(dataset.fitness.name))}, "
        f"with a budget of {for_each(lambda dataset: f'{dataset.evaluations:,} evaluations')}; "
        "a gradient counted as three.",
        *early_stops(analysis),
        *cut_schedules(analysis),
        *mixed_reads(analysis.results),
        f"Weights were kept in {for_each(lambda dataset: _interval(dataset.settings['box']))}.",
        *_starts(analysis),
        f"The split was {for_each(_split)}.",
        f"Inputs were {for_each(_scaling)}, fitted on training rows only.",
        f"Targets were {for_each(_target_scaling)}.",
        *_positive_classes(datasets),
        "Within a run, all optimizers met the same split.",
        "Reported figures were recomputed in double precision.",
    ]
    pieces.append(
        " ".join([*sentences, f"The optimizers' settings were {'; '.join(optimizer_settings(analysis.results))}."])
    )
    if len(record.optimizers) > 1 and record.runs > 1:
        if any(each.is_resplit for each in analysis.datasets):
            pieces += [
                " Test scores on redrawn splits were compared by the corrected paired t-test",
                (_key(_TESTS[0]),),
                ".",
            ]
        pieces += [" Training losses, and scores on a fixed split, were compared by Wilcoxon's signed ranks."]
        pieces += [
            " Within a data set, p-values were adjusted over all pairs by Holm's method",
            (_key(_TESTS[1]),),
            ".",
        ]
    if analysis.by_score:
        optimizers, gate = len(analysis.by_score.mean_ranks), ""
        if optimizers > 2:
            kind = "by permutation" if is_permuted(analysis.by_score.datasets, optimizers) else "by chi-squared"
            gate = f"Friedman's test, with p {kind}, and then, with Holm's method, pairwise "
        test = "sign tests" if analysis.by_score.on_ranks else "signed ranks"
        pieces += [f" Across data sets we used {gate}{test} of the mean scores", (_key(_TESTS[2]),)]
        pieces += ["." if analysis.by_score.on_ranks else "; for the mean training losses, sign tests."]
    return pieces


def bibliography(results: Results, pieces: list[Piece], source: str) -> str:
    cited = {key for piece in pieces if isinstance(piece, tuple) for key in piece}
    entries = [source, *(entry for entries in results.record.citations.values() for entry in entries)]
    entries += [_EVOMLP, *_TESTS]
    return "\n\n".join({_key(entry): entry for entry in entries if entry and _key(entry) in cited}.values()) + "\n"


def datasets_table(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [each.label, each.task, _SPLITS[each.split]]
        + [
            Number(count, digits=0)
            for count in (each.columns, each.train_rows, each.test_rows, each.dimension, each.evaluations)
        ]
        for each in results.record.datasets
    ]
    header = ["data set", "task", "split", "columns", "training rows", "test rows", "weights", "budget"]
    return Table("datasets", "The data sets, with the sizes of their first run", header, rows)


def optimizer_settings(results: Results) -> list[str]:
    variants: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for cell in results.record.cells:
        given = spell({key: value for key, value in without_folders(cell.options).items() if value is not None})
        variants[cell.optimizer][given.partition("[")[2][:-1].replace(",", ", ") or "no options"].append(cell.dataset)
    return [
        f"{name} ({settings})" + (f" on {listed(datasets)}" if len(own) > 1 else "")
        for name, own in variants.items()
        for settings, datasets in own.items()
    ]


def _key(entry: str) -> str:
    match = re.search(r"@\w+\s*\{\s*([\w:./+-]+)", entry)
    return match[1] if match else ""


def varying(by_dataset: dict[str, str]) -> str:
    """One text, or each with the data sets that it holds for."""
    labels = labels_by_text(by_dataset)
    return "; ".join(text + f" for {listed(own)}" * (len(labels) > 1) for text, own in labels.items())


def _runs(results: Results) -> str:
    each, finished = f"{counted(results.record.runs, 'run')} each", results.ended - len(results.failures)
    planned = results.ended + results.pending
    return each if finished == planned else f"{each} ({finished:,} of {planned:,} finished)"


def _model(dataset: DatasetRecord) -> str:
    options = dataset.settings["model"]
    if options["name"] != "mlp":
        return spell(without_folders(options))
    rules = {"eq12": "one layer of (inputs + outputs) / 2, rounded up,", "2n": "one layer of twice as many as inputs"}
    hidden = options["hidden"]
    size = rules[hidden] if isinstance(hidden, str) else f"layers of {hidden}"
    output = _USUAL_OUTPUTS[dataset.task] if options["output"] == "auto" else options["output"]
    slant = f" of slant {options['slant']:g}" * (options["slant"] != 1)
    return f"a perceptron with {options['activation']} hidden units{slant} in {size} and {output} outputs"


def _starts(analysis: Analysis) -> list[str]:
    """How the runs began, from what they recorded."""
    offered = varying({each.label: _interval(each.record.settings["start"]) for each in analysis.datasets})
    runs = {name: [run for each in analysis.datasets for run in each.details(name)] for name in analysis.optimizers}
    if not all("shared_start" in run for own in runs.values() for run in own) or not any(runs.values()):
        return [f"All optimizers were offered the same sequence of starting points, uniform in {offered}."]
    sharing = [name for name, own in runs.items() if own and all(run["shared_start"] for run in own)]
    sentences = []
    if sharing:
        subject = "all optimizers" if len(sharing) == len(runs) > 1 else listed(sharing)
        sequence = "the same sequence of points" if len(sharing) > 1 else "points"
        sentences.append(f"Within a run, {subject} started from {sequence}, uniform in {offered}.")
    for name, own in runs.items():
        if own and name not in sharing:
            low, high = min(run["start_low"] for run in own), max(run["start_high"] for run in own)
            sentences.append(
                f"The first points of {name} were not the shared ones, and lay in [{low:.3g}, {high:.3g}]."
            )
    return sentences


def _positive_classes(datasets: list[DatasetRecord]) -> list[str]:
    labels = labels_by_text({each.label: each.classes[1] for each in datasets if each.task == "binary"})
    classes = [f"{name} for {listed(own)}" for name, own in labels.items()]
    return [f"The positive class was {'; '.join(classes)}."] if classes else []


def _split(dataset: DatasetRecord) -> str:
    sizes = f" ({dataset.train_rows:,} rows to train, {dataset.test_rows:,} to test)" if dataset.test_rows else ""
    share = dataset.settings["split"]["validation"]
    return (
        _SPLITS[dataset.split]
        + sizes
        + (f", with {share:.0%} of the training rows set aside to pick the network" * bool(share))
    )


def _scaling(dataset: DatasetRecord) -> str:
    scaling, fill = dataset.settings["scaling"], dataset.settings["fill"]
    filler = f"the {fill}" if isinstance(fill, str) else f"{fill:g}"
    return f"{_SCALINGS[scaling['inputs']].format(_interval(scaling['input_range']))} with {filler} for empty cells"


def _target_scaling(dataset: DatasetRecord) -> str:
    scaling = dataset.settings["scaling"]
    if dataset.classes:
        return "coded as {:g} and {:g}".format(*scaling["target_range"])
    return _SCALINGS[scaling["target"]].format(_interval(scaling["target_range"]))


def _interval(ends: list[float]) -> str:
    return f"[{ends[0]:g}, {ends[1]:g}]"
