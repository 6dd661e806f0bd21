"""Runs promises against a component, from a function, from pytest or from `evomlp check`."""

import inspect
import warnings
from dataclasses import dataclass
from typing import Any, cast

from evomlp import scripts
from evomlp.components import Component, Dataset, Fitness, Model, Optimizer
from evomlp.errors import InputError
from evomlp.references import as_options, resolve, short_name
from evomlp.registry import KINDS, installed
from evomlp.testing import optimizers, others
from evomlp.testing.promise import Broken, Inapplicable, Promise, on_case
from evomlp.testing.trials import Case, Stuck, watch

_PROMISES: dict[type[Component], list[Promise]] = {
    Optimizer: optimizers.PROMISES,
    Model: others.MODEL_PROMISES,
    Fitness: others.FITNESS_PROMISES,
    Dataset: others.DATASET_PROMISES,
}


class CheckFailure(AssertionError):
    """Names the promise, what was seen, the smallest failing case and the likely fix."""

    is_fatal = False
    """Not even a plain run works, so the other checks would only repeat that."""


class CheckWarning(UserWarning):
    """The same for a piece of advice."""


@dataclass(frozen=True)
class Check:
    """One promise of one component."""

    component: Component
    promise: Promise

    @property
    def name(self) -> str:
        return self.promise.test.__name__

    def __call__(self) -> str | None:
        """Raises CheckFailure, or returns why the check does not apply, or None for a pass."""
        if reason := getattr(self.component, "exempt", {}).get(self.name):
            return f"declared exempt: {reason}"
        try:
            on_case(None, lambda _: self.promise.test(self.component))
        except Stuck as stuck:
            failure = self._failure(*stuck.args, fix="Call search.evaluate in every pass of the loop.")
            failure.is_fatal = True
            raise failure from None
        except Broken as broken:
            if isinstance(broken.__cause__, Inapplicable):
                return str(broken.__cause__)
            failure = self._failure(str(broken), broken.case, fix=self.promise.fix)
            if self.promise.is_advice:
                warnings.warn(str(failure), CheckWarning, stacklevel=2)
                return None
            failure.is_fatal = self.promise is optimizers.PROMISES[0] and not self._can_run_at_all()
            raise failure from broken.__cause__
        return None

    def _can_run_at_all(self) -> bool:
        try:
            watch(cast(Optimizer, self.component), Case(evaluations=2000))
        except (Exception, Stuck):
            return False
        return True

    def _failure(self, seen: str, case: object, *, fix: str) -> CheckFailure:
        lines = [f"{self.name}: {self.promise.test.__doc__}", f"  seen: {seen}"]
        lines += [f"  smallest case: {case}"] * (case is not None)
        return CheckFailure("\n".join([*lines, f"  likely fix: {fix}"]))


def checks_for(reference: object, kind: type[Component] | None = None) -> list[Check]:
    """The checks of a component, given as an instance, a class, a name or "file.py:Class"."""
    kind = kind or _kind_of(as_options(reference).get("name"))
    component = resolve(kind, reference)
    component.load_libraries()
    return [Check(component, promise) for promise in _PROMISES[kind]]


def parametrize_with_checks(*references: object) -> Any:
    """A pytest decorator that calls the test once for each check, as its `check` argument."""
    import pytest

    checks = [check for reference in references for check in checks_for(reference)]
    return pytest.mark.parametrize(
        "check", checks, ids=[f"{short_name(each.component)}-{each.name}" for each in checks]
    )


def check_optimizer(optimizer: object) -> None:
    """Raises CheckFailure with every broken promise."""
    _run(checks_for(optimizer, Optimizer))


def check_model(model: object) -> None:
    _run(checks_for(model, Model))


def check_fitness(fitness: object) -> None:
    _run(checks_for(fitness, Fitness))


def check_dataset(dataset: object) -> None:
    _run(checks_for(dataset, Dataset))


def _run(checks: list[Check]) -> None:
    failures = []
    for check in checks:
        try:
            check()
        except CheckFailure as failure:
            failures.append(str(failure))
            if failure.is_fatal:
                break
    if failures:
        raise CheckFailure("\n\n".join(failures))


def _kind_of(name: object) -> type[Component]:
    if isinstance(name, str) and not scripts.names_script(name):
        return next((kind for kind in KINDS if name in installed().tables[kind]), Optimizer)
    definition = scripts.load(name) if isinstance(name, str) else name
    for kind in KINDS:
        if inspect.isclass(definition) and issubclass(definition, kind):
            return kind
    raise InputError(f"{name!r:.80} is not a subclass of evomlp.Optimizer, Model, Fitness or Dataset")
