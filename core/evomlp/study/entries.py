"""The entries of a spec's lists: a problem or an optimizer, with its label and its settings."""

import itertools
import math
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from evomlp.components import Component, Optimizer, Options
from evomlp.models import Dataset
from evomlp.problems import Problem
from evomlp.references import (
    as_options,
    build,
    definition_of,
    describe,
    short_name,
    spell,
    spell_value,
)
from evomlp.registry import installed

DEFAULT_EVALUATIONS = 20_000
DATASET_OPTION = "dataset"
"""The option of the default problem which takes the data set that an entry names."""

Count = Annotated[int, Field(ge=1, le=10**12, strict=True)]


class Budget(Options):
    """A ceiling on each run. Give one of the two."""

    evaluations: Count | None = None
    iterations: Count | None = None
    """Times the population."""

    @model_validator(mode="after")
    def _is_given_one_way(self) -> Self:
        if (self.evaluations is None) == (self.iterations is None):
            raise ValueError('give either "evaluations" or "iterations"')
        return self


class SearchSettings(Options):
    """What all optimizers get alike. A study sets them, and a problem's entry may replace them."""

    budget: Budget = Budget(evaluations=DEFAULT_EVALUATIONS)
    """Beside it, "iterations": n is short for "budget": {"iterations": n}."""
    population: Count | None = None
    """Inherited by every optimizer that has that option and does not set it."""

    @field_validator("budget", mode="before")
    @classmethod
    def _refuse_a_bare_number(cls, given: Any) -> Any:
        if isinstance(given, int | float):
            raise ValueError(f'say what the number is, as in {{"evaluations": {given}}}')
        return given

    @field_validator("population", mode="before")
    @classmethod
    def _refuse_a_list(cls, given: Any) -> Any:
        if isinstance(given, list):
            sweep = f'"sweep": {{"population": {given}}}'
            raise ValueError(f"give one number; to try several, give an optimizer {sweep}")
        return given

    @model_validator(mode="before")
    @classmethod
    def _take_iterations_as_a_budget(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and "iterations" in given):
            return given
        if "budget" in given:
            raise ValueError('give either "budget" or "iterations"')
        rest = dict(given)
        rest["budget"] = {"iterations": rest.pop("iterations")}
        return rest


SEARCH_KEYS = (*SearchSettings.model_fields, "iterations")


@dataclass(frozen=True)
class ProblemDraft:
    """An entry whose class is known, but whose options still lack the study's own."""

    definition: type[Problem]
    options: dict[str, Any]
    label: str | None
    settings: SearchSettings
    is_dataset: bool
    """Whether the entry names a data set, which is short for the default problem on it."""


@dataclass(frozen=True)
class ProblemEntry:
    """A problem of a study.

    Attributes:
        problem: With its own options and those that it inherits.
        label: What results call it.
        settings: Those that the entry gives in place of the study's.
        inherited: The names of the options that it took from the study.
        location: Where it stands in the spec, such as "datasets[0]".
        as_json: The entry as it is saved.
    """

    problem: Problem
    label: str
    settings: SearchSettings
    inherited: frozenset[str]
    location: str
    as_json: dict[str, Any]


@dataclass(frozen=True)
class OptimizerEntry:
    """An optimizer of a study, with the label that the spec gives it, if it gives one."""

    optimizer: Optimizer
    label: str | None

    @property
    def as_json(self) -> dict[str, Any]:
        """The entry as it is saved."""
        return describe(self.optimizer, defaults=False) | _labelled(self.label)


def draft_problem(given: object, folder: Path, *, datasets_first: bool) -> ProblemDraft:
    """Finds out which problem an entry means.

    Args:
        given: A reference to a problem or to a data set, with a label and settings if it has any.
        folder: What paths are relative to.
        datasets_first: Whether a name that both kinds have means the data set.
    """
    options = as_options(given)
    name = options.get("name")
    definition: type[Component] = Dataset  # Without a name, or as data in memory, it is one.
    if isinstance(name, str | type):
        kinds = (Dataset, Problem) if datasets_first else (Problem, Dataset)
        definition = options["name"] = definition_of(name, folder, *kinds)
    for key in ("label", *SEARCH_KEYS):
        if key in options and key in definition.model_fields:
            raise ValueError(
                f"{key!r} is a key of the study, and so cannot set the option of that name in "
                f"{definition.__name__}; rename the option"
            )
    label = _pop_label(options)
    settings = {key: options.pop(key) for key in SEARCH_KEYS if key in options}
    if issubclass(definition, Problem):
        del options["name"]
        return ProblemDraft(definition, options, label, SearchSettings(**settings), False)
    default = installed().default(Problem)
    assert issubclass(default, Problem)
    of_the_problem = {key: options.pop(key) for key in inheritable(default) if key in options}
    of_the_problem[DATASET_OPTION] = options
    return ProblemDraft(default, of_the_problem, label, SearchSettings(**settings), True)


def inheritable(definition: type[Component]) -> list[str]:
    """Returns the options of a problem that a study may set for all its problems."""
    return [key for key in definition.model_fields if key != DATASET_OPTION]


def finish_problem(
    draft: ProblemDraft, study_options: Mapping[str, Any], folder: Path, location: str
) -> ProblemEntry:
    """Builds a draft's problem, with each of the study's options that it has and does not set."""
    inherited = study_options.keys() & inheritable(draft.definition) - draft.options.keys()
    options = {key: study_options[key] for key in inherited} | draft.options
    problem = build(Problem, {"name": draft.definition, **options}, folder)
    described = describe(problem, defaults=False)
    saved = {key: value for key, value in described.items() if key not in inherited}
    label = draft.label or problem.default_label() or spell(saved)
    if draft.is_dataset:
        del saved["name"]
        saved = saved.pop(DATASET_OPTION) | saved
    settings = draft.settings.model_dump(mode="json", exclude_unset=True)
    as_json = saved | _labelled(draft.label) | settings
    return ProblemEntry(problem, label, draft.settings, frozenset(inherited), location, as_json)


def read_optimizers(given: object, folder: Path) -> list[OptimizerEntry]:
    """Returns one entry, or one for each combination of its "sweep"."""
    options = as_options(given)
    label = _pop_label(options)
    sweep = _checked_sweep(options.pop("sweep", {}))
    if isinstance(given, str) and len(options) > 1:
        label = label or spell(options)
    if not sweep:
        return [OptimizerEntry(build(Optimizer, options, folder), label)]
    entries = []
    for values in itertools.product(*sweep.values()):
        swept = dict(zip(sweep, values, strict=True))
        optimizer = build(Optimizer, options | swept, folder)
        suffix = ",".join(f"{key}={spell_value(value)}" for key, value in swept.items())
        entries.append(OptimizerEntry(optimizer, f"{label or short_name(optimizer)}[{suffix}]"))
    return entries


def count_combinations(given: object) -> int:
    """Returns how many entries a sweep would become, without making them. Others count 0."""
    sweep = given.get("sweep") if isinstance(given, dict) else None
    if not isinstance(sweep, dict):
        return 0
    return math.prod(len(values) for values in sweep.values() if isinstance(values, Sized))


def _checked_sweep(sweep: object) -> dict[str, list[Any]]:
    if isinstance(sweep, dict):
        lists = {key: _as_json(values) for key, values in sweep.items()}
        if all(isinstance(values, list) and values for values in lists.values()):
            return lists
    raise ValueError('"sweep" maps options to lists of values, as in {"population": [20, 50]}')


def _as_json(values: Any) -> Any:
    """From Python, a sweep's values may be NumPy's, or a tuple or a range."""
    if isinstance(values, np.ndarray | np.generic):
        return values.tolist()
    if isinstance(values, list | tuple | range):
        return [_as_json(value) for value in values]
    return values


def _pop_label(options: dict[str, Any]) -> str | None:
    label = options.pop("label", None)
    if label is None:
        return None
    if not (isinstance(label, str) and label.strip() and label.isprintable() and len(label) <= 200):
        raise ValueError("a label is one line of text, of 1 to 200 characters")
    return label


def _labelled(label: str | None) -> dict[str, str]:
    return {"label": label} if label else {}
