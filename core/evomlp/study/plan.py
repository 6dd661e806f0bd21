"""From a spec to its runs. Everything that can be refused is refused here, before any run starts."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from pydantic import ValidationError

from evomlp import fingerprint, reads, scripts
from evomlp.components import Component, Fitness, Optimizer
from evomlp.data import Table
from evomlp.errors import InputError, cause_of, explain
from evomlp.objective import Objective
from evomlp.privacy import without_folders
from evomlp.references import as_options, describe, resolve, short_name, spell
from evomlp.spec import Settings, Spec
from evomlp.study import code, overlap
from evomlp.study.record import CellRecord, DatasetRecord, MeasureRecord, StudyRecord
from evomlp.study.run import Parts, Problem, constant_outputs, is_curve, prepare
from evomlp.study.worker import Parcel

MAX_RUN_BYTES = 1 << 40
DEFAULT_METRICS = {
    "binary": ("accuracy", "f1", "auc"),
    "multiclass": ("accuracy", "f1"),
    "regression": ("r2", "rmse", "mae"),
}


@dataclass(frozen=True, eq=False)
class Cell:
    """One optimizer on one data set."""

    record: CellRecord
    problem: Problem
    optimizer: Optimizer
    table: Table
    memory: int
    parcel: Parcel


@dataclass(frozen=True)
class Plan:
    spec: Spec
    cells: list[Cell]
    record: StudyRecord

    @property
    def size(self) -> int:
        return self.spec.runs * len(self.cells)


def make_plan(spec: Spec) -> Plan:
    datasets, cells, keys, sources = [], [], _Keys(), overlap.Sources()
    optimizer_labels = spec.optimizer_labels
    for place, (entry, label) in enumerate(zip(spec.datasets, spec.dataset_labels, strict=True)):
        with _blamed_on(f"datasets[{place}] ({label})"):
            table, settings = entry.load(), spec.settings_for(entry)
            optimizers = [_inherit(each.optimizer, settings.population) for each in spec.optimizers]
            problem = _problem(spec.seed, settings, table, optimizers)
            parts = prepare(problem, table, 0)
            with reads.observing(code.packages_of(problem.components)):  # This process may be a worker too.
                objective = _try_out(problem, parts)
            datasets.append(_dataset_record(label, table, problem, parts, objective.evaluator.dimension))
            if len(spec.datasets) > 1:
                datasets[-1].same_rows_as = sources.first_with_rows_of(table, label)
            for optimizer, name in zip(optimizers, optimizer_labels, strict=True):
                with _blamed_on(name):
                    cells.append(_cell(datasets[-1], name, problem, optimizer, table, objective, keys))
    tasks = {each.task for each in datasets}
    if spec.metrics and not any(tasks & set(metric.tasks) for metric in spec.metrics):
        names = ", ".join(map(short_name, spec.metrics))
        raise InputError(f"metrics: {names} cannot be used on {' or '.join(sorted(tasks))} tasks; see `evomlp list`")
    citations = {
        label: list(dict.fromkeys(part.citation for part in entry.optimizer.parts() if part.citation))
        for label, entry in zip(optimizer_labels, spec.optimizers, strict=True)
    }
    record = StudyRecord(
        name=spec.name,
        seed=spec.seed,
        runs=spec.runs,
        spec=spec.to_json(),
        datasets=datasets,
        optimizers=optimizer_labels,
        cells=[cell.record for cell in cells],
        citations=citations,
        token=keys.token,
    )
    return Plan(spec, cells, record)


@contextmanager
def _blamed_on(place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise explain(error, place) from None
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _inherit(optimizer: Optimizer, population: int | None) -> Optimizer:
    if population is None:
        return optimizer
    options = as_options(optimizer)
    options |= {key: _inherit(stage, population) for key, stage in optimizer if isinstance(stage, Optimizer)}
    if "population" in type(optimizer).model_fields:
        options.setdefault("population", population)
    with _blamed_on(f"{short_name(optimizer)} with the study's population"):
        return resolve(Optimizer, options)


def _problem(seed: int, settings: Settings, table: Table, optimizers: list[Optimizer]) -> Problem:
    fitness = settings.fitness
    if table.task not in fitness.tasks:
        raise InputError(f"the fitness {short_name(fitness)} does not suit a {table.task} task; mse suits all")
    if len(table.target.levels) == 1:
        raise InputError(f"the target has only one class, {table.target.levels[0]!r}")
    if not (settings.start[0] < settings.box[1] and settings.box[0] < settings.start[1]):
        raise InputError(f'"start" {list(settings.start)} lies outside "box" {list(settings.box)}')
    metrics = [metric for metric in settings.metrics if table.task in metric.tasks]
    metrics = metrics or [resolve(Fitness, name) for name in DEFAULT_METRICS[table.task]]
    return Problem(
        seed=seed,
        evaluations=_evaluations(settings, optimizers),
        split=settings.split.model_copy(update={"kind": settings.split.kind_for(table)}),
        scaling=settings.scaling,
        fill=settings.fill,
        model=settings.model,
        fitness=fitness,
        metrics=_by_column([*metrics, fitness]),
        box=settings.box,
        start=(max(settings.start[0], settings.box[0]), min(settings.start[1], settings.box[1])),
        precision=settings.precision,
    )


def _by_column(measures: list[Fitness]) -> dict[str, Fitness]:
    columns: dict[str, Fitness] = {}
    for measure in measures:
        if measure not in columns.values():
            name = short_name(measure).replace("-", "_")
            columns[spell(without_folders(describe(measure))) if name in {*columns, "loss", "rows"} else name] = measure
    return columns


def _evaluations(settings: Settings, optimizers: list[Optimizer]) -> int:
    if settings.budget.iterations is None:
        return settings.budget.evaluations or 0
    own = {getattr(stage, "population", None) for optimizer in optimizers for stage in optimizer.stages()} - {None}
    populations = {settings.population} if settings.population else own
    if len(populations) != 1:
        raise InputError('a budget in iterations needs one "population" for the study, so that all get the same budget')
    return settings.budget.iterations * (populations.pop() or 0)


def _try_out(problem: Problem, parts: Parts) -> Objective:
    """Bind the model and score a constant, so that their complaints come now and not from every run."""
    for component in problem.components:
        component.load_libraries()
    targets = parts.train.targets
    for name, metric in problem.metrics.items():
        try:
            metric.score(targets.restore(constant_outputs(targets, targets)).copy(), targets.restored)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the measure {name} fails: {cause_of(error)}") from error
    return Objective(problem.model, problem.fitness, parts.train.take(slice(64)).astype(problem.precision))


def _cell(
    dataset: DatasetRecord,
    label: str,
    problem: Problem,
    optimizer: Optimizer,
    table: Table,
    objective: Objective,
    keys: "_Keys",
) -> Cell:
    optimizer.load_libraries()
    if optimizer.uses_gradient and not objective.has_gradient:
        lacking = problem.model if problem.fitness.has_derivative else problem.fitness
        raise InputError(
            f"it needs a gradient, and {short_name(lacking)} has none; leave it out, or train on mse or cross-entropy"
        )
    # The table, its split, and the encoded rows in both precisions and packed for the evaluator.
    memory = optimizer.memory(dataset.dimension) + 40 * len(table) * (objective.samples.inputs.shape[1] + 2)
    if memory > MAX_RUN_BYTES:
        raise InputError(memory_complaint(memory, MAX_RUN_BYTES, "the limit is"))
    options, components = describe(optimizer), [optimizer, *problem.components]
    settings = _nameless(dataset.settings)
    metrics, searchers = settings.pop("metrics"), [optimizer, problem.model, problem.fitness]
    search = keys.make([dataset.checksum, problem.seed, settings, _nameless(options)], searchers)
    key = keys.make([search, metrics], list(problem.metrics.values()))
    digests = code.digests_of(components, keys.of_package)
    record = CellRecord(
        key=key, search=search, dataset=dataset.label, optimizer=label, options=options, code=dict(digests)
    )
    parcel = Parcel(keys.token, tuple(code.packages_of(components)), tuple(digests), scripts.pack((problem, optimizer)))
    return Cell(record, problem, optimizer, table, memory, parcel)


class _Keys:
    """Makes one plan's keys, under which its runs are stored. They hold no paths, so a project can be moved."""

    def __init__(self) -> None:
        self.token = uuid.uuid4().hex
        self.of_package = cache(fingerprint.of_package)
        self._location = cache(fingerprint.location)
        self._first_locations: dict[str, list[str]] = {}

    def make(self, settings: list[Any], components: list[Component]) -> str:
        identity = [settings, [digest for _, digest in code.digests_of(components, self.of_package)]]
        identity.append([type(part).__qualname__ for component in components for part in component.parts()])
        if state := code.hidden_state(components):
            identity.append([hashlib.sha256(scripts.pack(state)).hexdigest()])
        if not code.has_source(components):
            identity.append([uuid.uuid4().hex])
        key = _key(identity)
        # Two copies of one file may read different files beside them, so they must not share their runs.
        locations = [str(self._location(package)) for package in code.packages_of(components)]
        return key if self._first_locations.setdefault(key, locations) == locations else _key([key, locations])


def _key(identity: list[Any]) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]


def memory_complaint(needed: int, limit: int, phrase: str) -> str:
    return (
        f"one run would need about {needed / 1e9:,.1f} GB, and {phrase} {limit / 1e9:,.1f} GB; "
        "use fewer hidden units or a smaller population"
    )


def _nameless(description: Any) -> Any:
    """Without the paths of files, so that moving a study's folder keeps its runs."""
    if isinstance(description, list):
        return [_nameless(item) for item in description]
    if not isinstance(description, dict):
        return description
    return {
        key: str(item).rpartition(":")[2] if key == "name" else _nameless(item) for key, item in description.items()
    }


def _dataset_record(label: str, table: Table, problem: Problem, parts: Parts, dimension: int) -> DatasetRecord:
    measures = {
        name: MeasureRecord(name=name, higher_is_better=metric.higher_is_better, ideal=metric.ideal)
        for name, metric in problem.metrics.items()
    }
    settings = {
        "evaluations": problem.evaluations,
        "split": problem.split.model_dump(mode="json"),
        "scaling": problem.scaling.model_dump(mode="json"),
        "fill": problem.fill,
        "model": describe(problem.model),
        "fitness": describe(problem.fitness),
        "metrics": {name: describe(metric) for name, metric in problem.metrics.items()},
        "box": problem.box,
        "start": problem.start,
        "precision": problem.precision,
    }
    drawn = np.flatnonzero(~table.columns[0].missing & is_curve(table))[:: 1 + len(table) // 500]
    return DatasetRecord(
        label=label,
        checksum=table.checksum,
        credit=table.credit,
        notes=list(table.notes),
        reading=table.reading,
        task=table.task,
        rows=len(table),
        columns=len(table.columns),
        target=table.target.name,
        classes=list(table.target.levels),
        split=problem.split.kind,
        train_rows=len(parts.train),
        test_rows=len(parts.test or ()),
        dimension=dimension,
        evaluations=problem.evaluations,
        fitness=next(measures[name] for name, metric in problem.metrics.items() if metric == problem.fitness),
        metrics=list(measures.values()),
        settings=settings,
        points=[(table.columns[0].values[row], table.target.values[row]) for row in drawn],
    )
