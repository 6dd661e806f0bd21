"""Any run's network as a model."""

import json

from evomlp import InputError, Results
from evomlp.encoding import Encoding
from evomlp.study.store import Store
from evomlp_learn.migration import encoding_from_format_1, habits_of_entry
from evomlp_learn.model import Decision, Member, TrainedModel
from evomlp_mlp import MLP
from evomlp_tables import TableSchema


def model_of_run(results: Results, dataset: str | None, optimizer: str | None, run: int | None) -> TrainedModel:
    """By default the run with the lowest training loss: choosing by test score would spoil that score."""
    dataset = dataset or _only([each.label for each in results.record.datasets], "--dataset")
    optimizer = optimizer or _only(results.record.optimizers, "--optimizer")
    results.check_labels(dataset, optimizer)
    finished = {number: each for number, each in results.outcomes[dataset, optimizer].items() if not each.error}
    if not finished or (run is not None and run not in finished):
        wanted = "run" if run is None else f"run {run}"
        raise InputError(
            f"{optimizer} has no finished {wanted} on {dataset}; runs are numbered from 0 to {results.record.runs - 1}"
        )
    run = min(finished, key=lambda number: finished[number].scores["train_loss"]) if run is None else run
    place = [each.label for each in results.record.datasets].index(dataset)
    options, entry = dict(results.record.datasets[place].settings["model"]), results.record.spec["datasets"][place]
    if (name := options.pop("name")) != "mlp":
        raise InputError(f"a model file holds an mlp, and this study trained {name}")
    with Store(results.folder) as store:
        stored = store.whole(finished[run])
    codes, reading = json.loads(stored.encoding or ""), results.record.datasets[place].reading
    if reading is None:
        names = {code["name"] for code in (*codes["columns"], codes["target"])}
        codes, reading = encoding_from_format_1(codes, habits_of_entry(entry, names))
    encoding, weights = Encoding.model_validate(codes), stored.arrays["weights"]
    targets = encoding.target.encode(weights[:0])
    member = Member(MLP(**options).network(encoding.width, targets), weights)
    about = {
        "study": results.record.name,
        "dataset": dataset,
        "optimizer": optimizer,
        "run": run,
        "scores": finished[run].scores,
    }
    return TrainedModel(encoding, [member], Decision(threshold=targets.threshold), about, TableSchema(**reading))


def _only(labels: list[str], option: str) -> str:
    if len(labels) > 1:
        raise InputError(f"give {option}, one of: {', '.join(labels)}")
    return labels[0]
