"""A study as JSON: what to run, on what, and under which protocol."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Sequence, Sized
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from evomlp.components import Dataset, Optimizer, Options, as_plain
from evomlp.data import Table
from evomlp.encoding import Fill, Interval, Scaling, with_positive_class
from evomlp.errors import InputError, as_valid_text, explain, suggest
from evomlp.privacy import with_fewest_folders
from evomlp.references import (
    MAX_NESTING,
    FitnessRef,
    ModelRef,
    as_options,
    build,
    definition_of,
    describe,
    folder_of,
    short_name,
    spell,
)
from evomlp.registry import forget_outdated_code
from evomlp.splitting import Split

SPEC_VERSION = 1
MAX_SPEC_BYTES = 1 << 20
MAX_RUNS = 1_000_000
MAX_ENTRIES = 1000
DEFAULT_EVALUATIONS = 20_000

Count = Annotated[int, Field(ge=1, le=10**12, strict=True)]


class Budget(Options):
    """A ceiling on each run. Give one of the two."""

    evaluations: Count | None = None
    iterations: Count | None = None
    """Times the population."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.evaluations is None) == (self.iterations is None):
            raise ValueError('give either "evaluations" or "iterations"')
        return self


class Settings(Options):
    """The protocol. A study sets it, and a data set's entry may replace any key."""

    budget: Budget = Budget(evaluations=DEFAULT_EVALUATIONS)
    """"iterations": n beside it is short for "budget": {"iterations": n}."""
    population: Count | None = None
    """Inherited by every optimizer that has that option and does not set it."""
    split: Annotated[Split, BeforeValidator(lambda given: {"kind": given} if isinstance(given, str) else given)] = (
        Split()
    )
    model: ModelRef = Field("mlp", validate_default=True)
    fitness: FitnessRef = Field("mse", validate_default=True)
    metrics: tuple[FitnessRef, ...] = ()
    """Those that suit a data set are reported, and the first ranks the optimizers. By default accuracy, or R²."""
    scaling: Scaling = Scaling()
    fill: Fill = "median"
    """What an empty cell becomes: the training rows' median or mean, or a number."""
    box: Interval = (-10.0, 10.0)
    """The range of every weight."""
    start: Interval = (-1.0, 1.0)
    """The range of the starting weights."""
    precision: Literal["float32", "float64"] = "float32"
    """Of the search. Reported figures are always recomputed in float64."""

    @field_validator("budget", "split", "population", mode="before")
    @classmethod
    def _show_the_form(cls, given: Any, info: ValidationInfo) -> Any:
        if info.field_name == "population" and isinstance(given, list):
            raise ValueError(f'give one number; to try several, give an optimizer "sweep": {{"population": {given}}}')
        if info.field_name != "population" and isinstance(given, int | float):
            key = "evaluations" if info.field_name == "budget" else "test"
            raise ValueError(f'say what the number is, as in {{"{key}": {given}}}')
        return given

    @model_validator(mode="before")
    @classmethod
    def _iterations_are_a_budget(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and "iterations" in given):
            return given
        if "budget" in given:
            raise ValueError('give either "budget" or "iterations"')
        rest = {key: value for key, value in given.items() if key != "iterations"}
        return rest | {"budget": {"iterations": given["iterations"]}}


class GivenTable(Dataset):
    """A table that is already in memory."""

    table: Annotated[Any, Field(exclude=True)]

    def load(self) -> Table:
        return self.table


class DatasetEntry(Options):
    dataset: Dataset
    label: str | None
    overrides: Settings
    positive: str | None = None
    """The class that F1 and AUC are about, for a data set that has no such option of its own."""

    def load(self) -> Table:
        table = self.dataset.load()
        if self.positive is None:
            return table
        return replace(table, target=with_positive_class(table.target, self.positive))

    @property
    def default_label(self) -> str:
        options = describe(self.dataset, defaults=False)
        return Path(options["path"]).stem if "path" in options else spell(options)


class OptimizerEntry(Options):
    optimizer: Optimizer
    label: str | None


def _label(options: dict[str, Any]) -> str | None:
    label = options.pop("label", None)
    if label is not None and not (
        isinstance(label, str) and label.strip() and label.isprintable() and len(label) <= 200
    ):
        raise ValueError("a label is one line of text, of 1 to 200 characters")
    return label


def _read_dataset(given: Any, info: ValidationInfo) -> DatasetEntry:
    options = as_options(given)
    if isinstance(table := options.get("name"), Table):
        options |= {"name": GivenTable, "table": table, "label": options.get("label", table.target.name)}
    label = _label(options)
    overrides = {key: options.pop(key) for key in [*Settings.model_fields, "iterations"] if key in options}
    name = options.pop("name", "table" if "path" in options else None)
    definition = definition_of(Dataset, name, folder_of(info))
    positive = None if "positive" in definition.model_fields else options.pop("positive", None)
    try:
        dataset = build(Dataset, options | {"name": definition}, folder_of(info))
    except ValidationError as error:
        # The key may be a misspelt setting rather than a misspelt option of the data set.
        for key in options:
            if f"unknown key {key!r}" in str(error) and (hint := suggest(key, Settings.model_fields)).startswith("Did"):
                raise ValueError(f"unknown key {key!r}. {hint}") from None
        raise
    settings = Settings.model_validate(overrides, context=info.context)
    positive = None if positive is None else str(positive)
    return DatasetEntry(dataset=dataset, label=label, overrides=settings, positive=positive)


def _write_dataset(entry: DatasetEntry, info: SerializationInfo) -> dict[str, Any]:
    overrides = entry.overrides.model_dump(mode="json", exclude_unset=True)
    if entry.positive is not None:
        overrides["positive"] = entry.positive
    return describe(entry.dataset, defaults=not info.exclude_unset) | _labelled(entry.label) | overrides


def _read_optimizer(given: Any, info: ValidationInfo) -> list[OptimizerEntry]:
    """One entry, or one for each combination of a sweep."""
    options = as_options(given)
    label, sweep = _label(options), options.pop("sweep", {})
    if isinstance(sweep, dict):  # From Python, the values may be NumPy's.
        sweep = {key: _as_list(values) for key, values in sweep.items()}
    if not (isinstance(sweep, dict) and all(isinstance(values, list) and values for values in sweep.values())):
        raise ValueError('"sweep" maps options to lists of values, as in {"population": [20, 50]}')
    if isinstance(given, str) and len(options) > 1:
        label = label or spell(options)
    entries = []
    for values in itertools.product(*sweep.values()):
        swept = dict(zip(sweep, values, strict=True))
        optimizer = build(Optimizer, options | swept, folder_of(info))
        own = (label or short_name(optimizer)) + spell(swept | {"name": ""}) if swept else label
        entries.append(OptimizerEntry(optimizer=optimizer, label=own))
    return entries


def _as_list(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        return values.tolist()
    return list(map(_as_list, values)) if isinstance(values, list | tuple | range) else as_plain(values)


def _write_optimizers(entries: Sequence[OptimizerEntry], info: SerializationInfo) -> list[dict[str, Any]]:
    return [describe(entry.optimizer, defaults=not info.exclude_unset) | _labelled(entry.label) for entry in entries]


def _labelled(label: str | None) -> dict[str, str]:
    return {"label": label} if label else {}


def _count_sweeps_first(entries: Any) -> Any:
    count = 0
    for entry in entries if isinstance(entries, list | tuple) else ():
        if isinstance(entry, dict) and isinstance(sweep := entry.get("sweep"), dict):
            count += math.prod(len(values) for values in sweep.values() if isinstance(values, Sized))
    if count > MAX_ENTRIES:
        raise ValueError(f"the sweeps have {count:,} combinations; the limit is {MAX_ENTRIES:,}")
    return entries


_Entries = Field(min_length=1, max_length=MAX_ENTRIES)
_DatasetEntries = Annotated[
    list[
        Annotated[
            DatasetEntry,
            PlainValidator(_read_dataset),
            PlainSerializer(_write_dataset),
            WithJsonSchema({"x-component": "Dataset"}),
        ]
    ],
    _Entries,
]
_OptimizerEntries = Annotated[
    list[Annotated[OptimizerEntry, PlainValidator(_read_optimizer), WithJsonSchema({"x-component": "OptimizerEntry"})]],
    _Entries,
    BeforeValidator(_count_sweeps_first),
    AfterValidator(lambda sweeps: [entry for sweep in sweeps for entry in sweep]),
    PlainSerializer(_write_optimizers),
]


class Spec(Settings):
    """A study: every optimizer on every data set, `runs` times."""

    json_schema: str | None = Field(None, alias="$schema", exclude=True)
    version: int = SPEC_VERSION
    """Of this format."""
    name: Annotated[str, Field(min_length=1, max_length=100)] = "study"
    description: str = ""
    seed: Annotated[int, Field(ge=0, strict=True)] = 0
    runs: Count = 12
    datasets: _DatasetEntries
    optimizers: _OptimizerEntries
    time_limit: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """Seconds for one run; a longer one is recorded as failed."""
    reference: str | None = None
    """The name of published figures for the report to compare with."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_newer(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("version", SPEC_VERSION) != SPEC_VERSION:
            raise ValueError(f"this evomlp reads specs of version {SPEC_VERSION}, not {given['version']!r}; upgrade it")
        return given

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if (runs := self.runs * len(self.datasets) * len(self.optimizers)) > MAX_RUNS:
            raise ValueError(f"this study has {runs:,} runs; the limit is {MAX_RUNS:,}")
        for key, labels in (("datasets", self.dataset_labels), ("optimizers", self.optimizer_labels)):
            label, count = Counter(labels).most_common(1)[0]
            if count > 1:
                raise ValueError(f'{key}: {label!r} appears {count} times; remove one, or give each a "label"')
        return self

    @property
    def dataset_labels(self) -> list[str]:
        return with_fewest_folders([as_valid_text(entry.label or entry.default_label) for entry in self.datasets])

    @property
    def optimizer_labels(self) -> list[str]:
        """By default the name, with the options where two entries share it."""
        names = [entry.label or short_name(entry.optimizer) for entry in self.optimizers]
        labels = [
            name if entry.label or names.count(name) == 1 else spell(describe(entry.optimizer, defaults=False))
            for name, entry in zip(names, self.optimizers, strict=True)
        ]
        return with_fewest_folders([as_valid_text(label) for label in labels])

    def settings_for(self, entry: DatasetEntry) -> Settings:
        chosen = {
            key: entry.overrides if key in entry.overrides.model_fields_set else self for key in Settings.model_fields
        }
        return Settings.model_validate({key: getattr(source, key) for key, source in chosen.items()})

    def to_json(self) -> dict[str, Any]:
        """What was given, with absolute paths. Reading it back gives the same study."""
        given = self.model_dump(mode="json", exclude_unset=True)
        return {"version": SPEC_VERSION} | {key: given[key] for key in ("name", "description") if key in given} | given


def load_spec(source: Spec | dict[str, Any] | str | Path) -> Spec:
    """A spec from a dict or a JSON file. Paths in a file are relative to it, and its name is the study's default."""
    if isinstance(source, Spec):
        return source
    forget_outdated_code()
    given, folder, place = source, Path(), ""
    if not isinstance(source, dict):
        given, folder, place = (
            {"name": as_valid_text(Path(source).stem)[:100]} | _read_json(Path(source)),
            Path(source).parent,
            str(source),
        )
    if _depth_exceeds(given, MAX_NESTING):
        raise InputError(f"{place or 'the spec'} is nested more than {MAX_NESTING} deep, which is the limit")
    try:
        return Spec.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        raise explain(error, place) from None


def _read_json(path: Path) -> dict[str, Any]:
    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise InputError(f"the key {key!r} is given twice in one object")
        return dict(pairs)

    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_SPEC_BYTES + 1)
        if len(content) > MAX_SPEC_BYTES:
            raise InputError(f"it has {path.stat().st_size:,} bytes; the limit for a spec is {MAX_SPEC_BYTES:,}")
        given = json.loads(content, object_pairs_hook=refuse_repeats)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except json.JSONDecodeError as error:
        advice = "JSON takes straight double quotes, no comments and no comma before a closing bracket"
        raise InputError(f"{path}, line {error.lineno}, column {error.colno}: {error.msg}. {advice}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested more than {MAX_NESTING} deep, which is the limit") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(given, dict):
        raise InputError(f'{path}: a spec is a JSON object, such as {{"datasets": ["iris"], "optimizers": ["gwo"]}}')
    return given


def _depth_exceeds(value: object, limit: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return limit == 0 or any(_depth_exceeds(child, limit - 1) for child in children)
