"""The problem of training a model on a data set, and its options."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

import evomlp
from evomlp import Description, Fitness, InputError, Instance, Run, Table, toolkit
from evomlp_training import digests, trial
from evomlp_training.assessment import Assessor, by_column
from evomlp_training.description import TrainingFacts, describe_training, facts_of
from evomlp_training.encoding import Fill, Interval, Scaling
from evomlp_training.objective import Objective
from evomlp_training.parts import Parts, split_and_encode
from evomlp_training.splitting import Split

_DEFAULT_METRICS = {
    "binary": ("accuracy", "f1", "auc"),
    "multiclass": ("accuracy", "f1"),
    "regression": ("r2", "rmse", "mae"),
}
_KEYS_OF_ANY_ENTRY = ("label", "budget", "iterations", "population")


def _kind_is_a_split(given: Any) -> Any:
    if isinstance(given, int | float):
        raise ValueError(f'say what the number is, as in {{"test": {given}}}')
    return {"kind": given} if isinstance(given, str) else given


class TrainingOnTable(evomlp.Problem):
    """Training as the workers get it: the settings alone, with the table in `run.data`."""

    scoring_options = ("metrics",)

    split: Annotated[
        Split, BeforeValidator(_kind_is_a_split, json_schema_input_type=str | Split)
    ] = Split()
    """A kind of split, or an object with its kind and sizes."""
    model: evomlp.ModelRef = Field("mlp", validate_default=True)
    fitness: evomlp.FitnessRef = Field("mse", validate_default=True)
    """The measure that the optimizers minimise, or maximise."""
    metrics: tuple[evomlp.FitnessRef, ...] = ()
    """Those that suit the data set are reported, and the first ranks. By default accuracy or R²."""
    scaling: Scaling = Scaling()
    fill: Fill = "median"
    """What an empty cell becomes: the training rows' median or mean, or a number."""
    box: Interval = (-10.0, 10.0)
    """The range of every weight."""
    start: Interval = (-1.0, 1.0)
    """The range of the starting weights."""
    precision: Literal["float32", "float64"] = "float32"
    """Of the search. Reported figures are always recomputed in float64."""
    cutoffs: bool = True
    """Whether optimizers' cutoffs apply. Without them, every network is scored in full."""

    def instance(self, run: Run) -> Instance:
        """Returns the fitness on the run's training rows, whose best is scored on its test rows."""
        parts = self.parts_of(run)
        samples = parts.train.astype(self.precision)
        objective = Objective(self.model, self.fitness, samples, run.threads)
        assessor = Assessor(objective, self.measures, parts, run.data)
        return replace(
            objective.instance(self.box, self.start, _seed_of(run)),
            cutoffs=self.cutoffs,
            assess=assessor.assess,
            on_improvement=assessor.validate if parts.validation else None,
        )

    def parts_of(self, run: Run) -> Parts:
        """Returns the run's training, validation and test rows, encoded."""
        # The runs of one cross-validation draw the same folds, and each tests on another.
        draw, fold = divmod(run.number, self.split.folds if self.split.kind == "kfold" else 1)
        seed = _seed_of(replace(run, number=draw))
        return split_and_encode(run.data, self.split, self.scaling, self.fill, seed, fold)

    @property
    def measures(self) -> dict[str, Fitness]:
        """The metrics and then the fitness, by their names in runs.csv."""
        return by_column([*self.metrics, self.fitness])


class _TableInMemory(evomlp.Dataset):
    table: Annotated[Any, Field(exclude=True)]

    def load(self) -> Table:
        return self.table


class Training(TrainingOnTable):
    """Train a model on a data set, and score it on rows that it has not seen.

    Example:
        >>> problem = Training(dataset="iris", model="mlp[hidden=4]")
        >>> table = problem.load()
        >>> instance = problem.settle(table).instance(evomlp.Run(data=table))
        >>> result = evomlp.solve(instance, "lbfgs", 300)
        >>> instance.assess(result.best, result.loss).scores["test_accuracy"] > 0.9
        True
    """

    is_default = True

    dataset: evomlp.DatasetRef
    positive: Annotated[str | None, Field(coerce_numbers_to_str=True)] = None
    """With two classes, the one that F1 and AUC are about."""

    @model_validator(mode="before")
    @classmethod
    def _build_the_dataset(cls, given: Any, info: ValidationInfo) -> Any:
        """Takes a table in memory too, and passes `positive` to a data set with that option."""
        if not (isinstance(given, dict) and "dataset" in given):
            return given
        settings = dict(given)
        options = toolkit.as_options(settings["dataset"])
        name = options.pop("name", None)
        if isinstance(name, Table):
            name, options = _TableInMemory, options | {"table": name}
        definition = toolkit.definition_of(name, toolkit.folder_of(info), evomlp.Dataset)
        if "positive" in definition.model_fields and "positive" in settings:
            options.setdefault("positive", settings.pop("positive"))
        for key in options.keys() - definition.model_fields.keys():
            known = [*definition.model_fields, *TrainingOnTable.model_fields, *_KEYS_OF_ANY_ENTRY]
            raise ValueError(f"unknown key {key!r}. {toolkit.suggest(key, known)}")
        return settings | {"dataset": definition.model_validate(options, context=info.context)}

    @model_validator(mode="after")
    def _starts_in_the_box(self) -> Self:
        if not (self.start[0] < self.box[1] and self.box[0] < self.start[1]):
            raise ValueError(f'"start" {list(self.start)} lies outside "box" {list(self.box)}')
        return self

    def default_label(self) -> str:
        """Returns the name of the data set, or of its file."""
        if isinstance(self.dataset, _TableInMemory):
            return self.dataset.table.target.name
        options = toolkit.describe(self.dataset, defaults=False)
        return Path(options["path"]).stem if "path" in options else toolkit.spell(options)

    def load(self) -> Table:
        """Returns the data set's table, with the positive class second."""
        table = self.dataset.load()
        if self.positive is None:
            return table
        return replace(table, target=table.target.with_positive_class(self.positive))

    def settle(self, data: Table) -> TrainingOnTable:
        """Returns the settings with the kind of split and the metrics that suit the table."""
        if data.task not in self.fitness.tasks:
            name = toolkit.short_name(self.fitness)
            raise InputError(f"the fitness {name} does not suit a {data.task} task; mse suits all")
        if len(data.target.levels) == 1:
            raise InputError(f"the target has only one class, {data.target.levels[0]!r}")
        settings = {key: getattr(self, key) for key in TrainingOnTable.model_fields}
        settings["split"] = self.split.model_copy(update={"kind": self.split.kind_for(data)})
        settings["metrics"] = self._suitable_metrics(data) or _DEFAULT_METRICS[data.task]
        settings["start"] = max(self.start[0], self.box[0]), min(self.start[1], self.box[1])
        return TrainingOnTable(**settings)

    def describe(self, run: Run) -> Description:
        """Tries the model and the measures, so that a fault stops the plan, and describes all."""
        table, settled = run.data, self.settle(run.data)
        parts = settled.parts_of(run)
        trial.try_measures(settled.measures, parts.encoding.target.encode(table.target.values))
        mixes_rows = trial.try_model(settled.model, parts.train, settled.start)
        facts = facts_of(table, parts, settled.split, settled.measures, settled.fitness, mixes_rows)
        ignored = {}
        if self.metrics and not self._suitable_metrics(table):
            names = ", ".join(map(toolkit.short_name, self.metrics))
            ignored["metrics"] = f"{names} cannot be used on {table.task} tasks; see `evomlp list`"
        dimension = settled.model.bind(parts.train.take(slice(trial.ROWS))).dimension
        for_the_plan = {
            "checksum": table.checksum,
            "credit": table.credit,
            "notes": tuple(table.notes),
            # The table, its split, and the encoded rows in both precisions, packed and reordered.
            "memory": 48 * len(table) * (parts.encoding.width + 2),
            "work": float(dimension * len(parts.train)),
            "no_gradient": _why_no_gradient(settled),
            "ignored": ignored,
            "runs_per_round": _runs_per_round(settled.split),
        }
        description = describe_training(facts, settled.model_dump(mode="json"))
        caveats = (*description.caveats, *_on_a_loophole(self.fitness))
        return description.model_copy(update=for_the_plan | {"caveats": caveats})

    def data_digests(self, data: Table) -> dict[str, list[Any]]:
        """Returns digests of the table's columns and rows."""
        return digests.of_table(data)

    @staticmethod
    def describe_format_1(entry: dict[str, Any]) -> Description:
        """Returns the description of a data set that a study store of format 1 recorded."""
        description = describe_training(TrainingFacts.model_validate(entry), entry["settings"])
        source = {"checksum": entry["checksum"], "credit": entry["credit"]}
        return description.model_copy(update=source | {"notes": tuple(entry["notes"])})

    def _suitable_metrics(self, table: Table) -> tuple[Fitness, ...]:
        return tuple(metric for metric in self.metrics if table.task in metric.tasks)


def _on_a_loophole(fitness: Fitness) -> list[str]:
    if not fitness.loophole:
        return []
    return [f"The fitness, {toolkit.short_name(fitness)}, can mislead: {fitness.loophole}."]


def _runs_per_round(split: Split) -> int | None:
    return split.folds * split.repeats if split.kind == "kfold" else None


def _why_no_gradient(problem: TrainingOnTable) -> str:
    if problem.fitness.has_derivative:
        model = toolkit.short_name(problem.model)
        return f"{model} has none; leave it out, or give the model's evaluator a `backward`"
    fitness = toolkit.short_name(problem.fitness)
    return f"{fitness} has none; leave it out, or train on mse or cross-entropy"


def _seed_of(run: Run) -> tuple[int, ...]:
    # The table's shape stands for the data set: unlike a checksum, it survives a last digit.
    return run.seed, run.number, len(run.data), len(run.data.columns)
