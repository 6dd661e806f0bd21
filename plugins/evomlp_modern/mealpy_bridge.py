"""Runs any of mealpy's optimizers under evomlp's budget, seeds and starting points."""

import importlib
import inspect
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

import evomlp
from evomlp import Array, InputError, SearchError
from evomlp.toolkit import global_generators_seeded, suggest

MAX_EPOCHS = 100_000  # mealpy's limit.
MAX_IDLE_EPOCHS = 1000
HISTORY_KEPT = 10
WORST_LOSS = 1e100  # mealpy's roulette wheels cannot take an infinity.
_ARGUMENTS_SET_BY_BRIDGE = {"epoch", "pop_size", "kwargs"}


class Mealpy(evomlp.Optimizer):
    """Any optimizer of mealpy, if that is installed.

    mealpy counts epochs, and its algorithms spend different numbers of evaluations on one. This
    bridge runs epochs until the budget ends the run. It numbers each epoch by the share of the
    budget spent, so that an algorithm's schedules end with the budget. An algorithm that evaluates
    each agent once per epoch sees 1, 2, 3... as it would in mealpy.
    """

    libraries = ("mealpy",)
    citation = """@article{thieu2023mealpy,
  author = {Van Thieu, N. and Mirjalili, S.},
  title = {{MEALPY}: An open-source library for latest meta-heuristic algorithms in {P}ython},
  journal = {Journal of Systems Architecture}, volume = {139}, pages = {102871}, year = {2023}
}"""

    algorithm: str = "GWO.OriginalGWO"
    """The name of mealpy's optimizer, as Module.Class."""
    population: int = Field(50, ge=2)
    """The number of agents, mealpy's pop_size."""
    options: dict[str, JsonValue] = {}
    """Further arguments of that class."""

    @model_validator(mode="after")
    def _refuse_what_mealpy_would(self) -> Self:
        self.build(epochs=100)
        return self

    def build(self, epochs: int) -> Any:
        """Returns a new instance of mealpy's optimizer, planned for this many epochs.

        Raises:
            InputError: The algorithm or an option is unknown, or mealpy refuses a value.
        """
        classes = algorithms()
        if self.algorithm not in classes:
            raise InputError(
                f"mealpy has no {self.algorithm!r}. {suggest(self.algorithm, classes)}"
            )
        definition = classes[self.algorithm]
        accepted = inspect.signature(definition).parameters.keys() - _ARGUMENTS_SET_BY_BRIDGE
        for option in self.options:
            if option not in accepted:
                suggestion = suggest(option, sorted(accepted))
                raise InputError(f"{self.algorithm} has no option {option!r}. {suggestion}")
        try:
            with _silence():
                return definition(epoch=epochs, pop_size=self.population, **self.options)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{self.algorithm} refuses population {self.population} or an option: {error}"
            ) from error

    def run(self, search: evomlp.Search) -> None:
        """Runs the algorithm's epochs until the budget is spent."""
        # Some algorithms size an option by the number of epochs, and refuse a small number.
        epochs = min(max(100, search.budget // self.population - 1), MAX_EPOCHS)
        algorithm = self.build(epochs)
        seed = int(search.rng.integers(2**32))
        problem = _make_problem(search)
        # A few algorithms draw from the global generators.
        with _silence(), global_generators_seeded(seed):
            _initialize(algorithm, problem, seed)
            first_progress = search.progress
            idle_epochs = 0
            while idle_epochs < MAX_IDLE_EPOCHS:
                progress = search.progress
                share_done = (progress - first_progress) / (1 - first_progress)
                _run_epoch(algorithm, min(epochs, 1 + int(share_done * epochs + 1e-6)))
                idle_epochs = idle_epochs + 1 if search.progress == progress else 0
        raise SearchError(f"{self.algorithm} evaluated nothing for {MAX_IDLE_EPOCHS} epochs")


@cache
def algorithms() -> dict[str, Any]:
    """Returns mealpy's optimizer classes by their names, as Module.Class.

    Raises:
        InputError: mealpy does not import.
    """
    try:
        mealpy = importlib.import_module("mealpy")
    except ImportError as error:
        # Its pin on an old NumPy would break evomlp, and it runs well without it.
        raise InputError(
            f"mealpy does not import ({error}): pip install --no-deps mealpy; pip install pandas"
        ) from error
    classes = mealpy.get_all_optimizers(verbose=False).values()
    return {
        f"{definition.__module__.rpartition('.')[2]}.{definition.__name__}": definition
        for definition in classes
    }


def _make_problem(search: evomlp.Search) -> Any:
    """Returns a mealpy problem whose losses and random points come from the search."""
    from mealpy import FloatVar, Problem

    class SearchProblem(Problem):  # type: ignore[misc]
        is_starting = True
        n_objs = 1

        def obj_func(self, x: Array) -> float:
            loss = float(search.evaluate(search.amend(x)[None])[0])
            return WORST_LOSS if loss == np.inf else loss

        def correct_solution(self, x: Array) -> Array:
            return np.clip(x, self.lb, self.ub)

        def generate_solution(self, encoded: bool = True) -> Array:
            points = search.sample(1) if self.is_starting else search.anywhere(1)
            return points[0].astype(np.float64)

    box = FloatVar(lb=search.lower.tolist(), ub=search.upper.tolist())
    return SearchProblem(box, minmax="min", log_to=None, obj_weights=[1.0])


def _initialize(algorithm: Any, problem: Any, seed: int) -> None:
    """Does what mealpy's `solve` does before its first epoch."""
    algorithm.check_problem(problem, seed)
    algorithm.check_mode_and_workers("single", None)
    algorithm.initialize_variables()
    algorithm.before_initialization(None)
    algorithm.initialization()
    algorithm.after_initialization()
    algorithm.before_main_loop()
    problem.is_starting = False


def _run_epoch(algorithm: Any, epoch: int) -> None:
    """Does one pass of the loop in mealpy's `solve`, and trims the history that it keeps."""
    algorithm.evolve(epoch)
    ranked, algorithm.g_best = algorithm.update_global_best_agent(algorithm.pop)
    if algorithm.sort_flag:
        algorithm.pop = ranked
    algorithm.track_optimize_step(algorithm.pop, epoch, 0.0)
    for record in vars(algorithm.history).values():
        if isinstance(record, list):
            del record[:-HISTORY_KEPT]


@contextmanager
def _silence() -> Iterator[None]:
    """Turns off logging, warnings and NumPy's floating-point errors."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    finally:
        logging.disable(level)
