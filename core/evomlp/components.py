"""The four kinds of component. Each is a frozen pydantic model whose fields are its options."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from evomlp import sums
from evomlp.data import Array, Samples, Table, Targets, Task
from evomlp.errors import InputError, suggest

if TYPE_CHECKING:
    from evomlp.search import Search


def as_plain(value: Any) -> Any:
    """Returns NumPy's numbers as Python's, also within a list or a tuple, as a grid search hands them over."""
    if isinstance(value, np.generic):
        return value.item()
    return type(value)(map(as_plain, value)) if type(value) in (list, tuple) else value


class Options(BaseModel):
    """Frozen, and refuses an unknown key with a suggestion. NumPy's numbers count as numbers."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), known)}")
        return {key: as_plain(value) for key, value in given.items()}


class Component(Options):
    """What every plugin class may declare."""

    citation: ClassVar[str] = ""
    """A BibTeX entry for the report."""

    libraries: ClassVar[tuple[str, ...]] = ()
    """Modules that it imports late. They are loaded before a run's clock starts, and their versions key the run."""

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise InputError(
                f"self.{name} cannot be set: declare an option in the class, as `{name}: int = 1`, "
                "and keep a run's state in local variables"
            )
        super().__setattr__(name, value)

    def parts(self) -> Iterator["Component"]:
        """This component, and those among its options."""
        yield self
        for _, option in self:
            if isinstance(option, Component):
                yield from option.parts()

    def load_libraries(self) -> None:
        for part in self.parts():
            for module in part.libraries:
                try:
                    importlib.import_module(module)
                except ImportError as error:
                    raise InputError(f"{type(part).__name__} needs {module}, which does not import: {error}") from error


class Optimizer(Component):
    """Owns the loop. The state of a run lives in the local variables of `run`."""

    needs_gradient: ClassVar[bool] = False
    stops_early: ClassVar[bool] = False
    """Whether `run` may return before the budget is spent."""

    elitist: ClassVar[bool] = False
    """Whether every batch that it evaluates holds its best point so far."""

    exempt: ClassVar[Mapping[str, str]] = {}
    """Conformance checks that it cannot meet, each with the reason."""

    @abstractmethod
    def run(self, search: "Search") -> None:
        """Call `search.evaluate` until that ends the run."""

    def memory(self, dimension: int) -> int:
        """Roughly the bytes that a run holds, so that a study can refuse one that cannot fit."""
        return 64 * int(getattr(self, "population", 1) or 1) * dimension

    def stages(self) -> list["Optimizer"]:
        return [part for part in self.parts() if isinstance(part, Optimizer)]

    @property
    def uses_gradient(self) -> bool:
        return any(stage.needs_gradient for stage in self.stages())

    @property
    def may_stop_early(self) -> bool:
        return self.stops_early or any(stage.may_stop_early for stage in self.stages()[1:])


class Evaluator(ABC):
    """A model bound to samples. Its methods may be called from several threads at once."""

    dimension: int
    name: str = "python"
    """Which implementation this is, for the study's record."""

    @abstractmethod
    def outputs(self, points: Array) -> Array:
        """The outputs (n, rows, outputs) of the networks `points` (n, dimension). Large tables get small batches."""

    def backward(self, point: Array, output_gradient: Array) -> Array:
        """Optional: carry a derivative with respect to the outputs (rows, outputs) back to the weights."""
        raise NotImplementedError

    def reduce(self, points: Array, kind: sums.Sum) -> Array | None:
        """Optional: what `evomlp.sums.add_up` would give, without storing outputs. None declines."""
        return None

    def reduce_gradient(self, point: Array, kind: sums.Sum) -> tuple[float, Array] | None:
        """Optional: one network's sum and its gradient in one pass. None declines."""
        return None

    @property
    def has_gradient(self) -> bool:
        return type(self).backward is not Evaluator.backward


class Model(Component):
    """Turns flat vectors into predictions."""

    @abstractmethod
    def bind(self, samples: Samples) -> Evaluator:
        """An evaluator on these rows, computing in their precision."""


class Fitness(Component):
    """A measure. Define `score`, or else `kind` and `from_sum`, which lets a model fuse it."""

    higher_is_better: ClassVar[bool] = False
    ideal: ClassVar[float] = 0.0
    """Where higher is better, optimizers minimise `ideal - score`."""

    tasks: ClassVar[tuple[Task, ...]] = ("binary", "multiclass", "regression")
    kind: ClassVar[sums.Sum | None] = None

    def score(self, outputs: Array, targets: Targets) -> Array:
        """One score for each network, from outputs (n, rows, outputs)."""
        if self.kind is None:
            raise NotImplementedError(f"{type(self).__name__} must define score, or kind and from_sum")
        return self.from_sum(sums.add_up(self.kind, outputs, targets), targets)

    def from_sum(self, totals: Array, targets: Targets) -> Array:
        raise NotImplementedError(f"{type(self).__name__} declares a kind of sum, so it must define from_sum")

    def slope(self, total: float, targets: Targets) -> float:
        """Optional, with a `kind`: the derivative of `from_sum`."""
        raise NotImplementedError

    def derivative(self, outputs: Array, targets: Targets) -> Array:
        """Optional: the derivative of one network's score with respect to its outputs (rows, outputs)."""
        if self.kind is None:
            raise NotImplementedError
        total = float(sums.add_up(self.kind, outputs[None], targets)[0])
        return self.slope(total, targets) * sums.derivative(self.kind, outputs, targets)

    @property
    def has_derivative(self) -> bool:
        return type(self).derivative is not Fitness.derivative or type(self).slope is not Fitness.slope

    def loss(self, scores: Array) -> Array:
        """Scores turned so that lower is better."""
        return self.ideal - scores if self.higher_is_better else scores


class Dataset(Component):
    """A source of rows."""

    @abstractmethod
    def load(self) -> Table:
        """Named, typed columns and the target."""
