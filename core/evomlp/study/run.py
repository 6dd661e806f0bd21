"""One run: a pure function of its settings, its data and its number."""

import time
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from evomlp.components import Component, Fitness, Model, Optimizer
from evomlp.data import Array, Samples, Table, Targets
from evomlp.draws import global_generators_seeded
from evomlp.encoding import Encoding, Fill, Scaling
from evomlp.errors import SearchError
from evomlp.objective import Objective
from evomlp.splitting import Split

FITTED_POINTS = 200


@dataclass(frozen=True)
class Problem:
    """What all optimizers meet on one data set."""

    seed: int
    evaluations: int
    split: Split
    scaling: Scaling
    fill: Fill
    model: Model
    fitness: Fitness
    metrics: dict[str, Fitness]
    box: tuple[float, float]
    start: tuple[float, float]
    precision: str

    @property
    def components(self) -> list[Component]:
        return [self.model, self.fitness, *self.metrics.values()]

    def seeds(self, table: Table, run: int) -> list[int]:
        # The table's shape stands for the data set: unlike a checksum, it survives a last-digit difference.
        return [self.seed, run, len(table), len(table.columns)]


@dataclass
class Outcome:
    """A finished or failed run. `scores` has train_loss, train_<metric>, test_<metric> and baseline_ ones."""

    error: str | None = None
    evaluations: int = 0
    seconds: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    encoding: str | None = None
    environment: str | None = None
    reads: dict[str, str] = field(default_factory=dict)
    """What it read of the user's, with a digest of each; see `evomlp.reads`."""
    row: int = 0
    """Its number in the store, once it has been read from there."""


@dataclass(frozen=True)
class Parts:
    encoding: Encoding
    train: Samples
    validation: Samples | None
    test: Samples | None


def prepare(problem: Problem, table: Table, run: int) -> Parts:
    return _prepare(table, problem.split, problem.scaling, problem.fill, tuple(problem.seeds(table, run)))


@lru_cache(maxsize=1)  # Runs are ordered so that the next one usually has the same split.
def _prepare(table: Table, split: Split, scaling: Scaling, fill: Fill, seeds: tuple[int, ...]) -> Parts:
    train_rows, *held_out = split.divide(table, np.random.default_rng(seeds))
    train = table.take(train_rows)
    encoding = Encoding.fit(train, scaling, fill)
    validation, test = (encoding.samples(table.take(rows)) if len(rows) else None for rows in held_out)
    return Parts(encoding, encoding.samples(train), validation, test)


def search_once(problem: Problem, optimizer: Optimizer, table: Table, run: int, threads: int = 1) -> Outcome:
    """An outcome that is not yet scored."""
    parts, seeds = prepare(problem, table, run), problem.seeds(table, run)
    objective = Objective(problem.model, problem.fitness, parts.train.astype(problem.precision), threads)
    picker = _Picker(Objective(problem.model, problem.fitness, parts.validation)) if parts.validation else None
    search = objective.search(problem.box, problem.start, problem.evaluations, seeds, picker)
    with global_generators_seeded(int(np.random.SeedSequence(seeds).generate_state(1)[0])):
        began = time.perf_counter()
        result = search.run(optimizer)
        seconds = time.perf_counter() - began
    details = {"evaluator": objective.evaluator.name, "dimension": search.dimension}
    details |= {"clipped": result.clipped, "not_numbers": result.not_numbers}
    details["shared_start"] = result.shared_start
    details["start_low"], details["start_high"] = result.start_range
    if result.cut_schedule:
        details["iteration_reached"], details["iterations_planned"] = result.cut_schedule
    arrays = {"weights": picker.best if picker and picker.best is not None else result.best, "curve": result.curve}
    return Outcome(None, result.evaluations, seconds, details=details, arrays=arrays)


def scored(found: Outcome, problem: Problem, table: Table, run: int) -> Outcome:
    parts, weights, details = prepare(problem, table, run), found.arrays["weights"], dict(found.details)
    scores = {"train_loss": float(Objective(problem.model, problem.fitness, parts.train)(weights[None])[0])}
    if not np.isfinite(scores["train_loss"]):
        raise SearchError("the best network's loss is not finite in float64")
    for name, samples in (("train", parts.train), ("test", parts.test)):
        if samples:
            outputs = problem.model.bind(samples).outputs(weights[None])
            scores |= _scores(problem, name, outputs, samples.targets, parts.train.targets)
            details |= {f"{name}_rows": len(samples), "constant": _is_constant(outputs[0], samples.targets)}
    for name, metric in problem.metrics.items():
        if metric == problem.fitness and parts.train.targets.classes and not metric.higher_is_better:
            scores[f"train_{name}"] = scores["train_loss"]  # Fused, so it is accurate however small.
    arrays = found.arrays | _fitted_curve(problem.model, weights, table, parts.encoding)
    return replace(found, scores=scores, details=details, arrays=arrays, encoding=parts.encoding.model_dump_json())


def constant_outputs(train: Targets, scored: Targets) -> Array:
    """The mean of the training targets for every scored row, which decides for the majority class.

    Of classes that tie in the training rows, it decides for the one that is commonest in the scored rows. A baseline
    that took the rare one would flatter every optimizer.
    """
    mean = train.values.mean(axis=0)
    if train.classes:
        counts, scored_counts = (np.bincount(each.labels, minlength=len(train.classes)) for each in (train, scored))
        tied = np.flatnonzero(counts == counts.max())
        chosen = tied[scored_counts[tied].argmax()]
        if len(tied) > 1 and train.task == "binary":
            mean[0] = train.threshold if chosen else np.nextafter(train.threshold, -np.inf)
        elif len(tied) > 1:
            mean[chosen] = np.nextafter(mean.max(), np.inf)
    return np.broadcast_to(mean, (1, len(scored), len(mean)))


def _scores(problem: Problem, part: str, outputs: Array, targets: Targets, train: Targets) -> dict[str, float]:
    both = targets.restore(np.concatenate([outputs, constant_outputs(train, targets)]))
    scores: dict[str, float] = {}
    for name, metric in problem.metrics.items():
        own, baseline = metric.score(both.copy(), targets.restored)
        scores |= {f"{part}_{name}": float(own), f"baseline_{part}_{name}": float(baseline)}
    return scores


def _is_constant(outputs: Array, targets: Targets) -> bool:
    if targets.classes:
        return bool(np.ptp(targets.decide(outputs)) == 0)
    return bool(np.ptp(outputs) <= 1e-6 * np.ptp(targets.values))


def _fitted_curve(model: Model, weights: Array, table: Table, encoding: Encoding) -> dict[str, Array]:
    if not is_curve(table):
        return {}
    column = table.columns[0]
    grid = np.linspace(np.nanmin(column.values), np.nanmax(column.values), FITTED_POINTS)
    samples = Samples(encoding.inputs([replace(column, values=grid)]), encoding.target.encode(grid))
    return {"fitted": np.array([grid, samples.targets.restore(model.bind(samples).outputs(weights[None]))[0, :, 0]])}


def is_curve(table: Table) -> bool:
    return table.task == "regression" and len(table.columns) == 1 and table.columns[0].kind != "category"


class _Picker:
    """Keeps, of a search's successive bests, the one that does best on the validation rows."""

    def __init__(self, objective: Objective) -> None:
        self.objective, self.loss = objective, np.inf
        self.best: Array | None = None

    def __call__(self, point: Array) -> None:
        point = point.astype(np.float64)
        if (loss := self.objective(point[None])[0]) <= self.loss:
            self.best, self.loss = point, loss
