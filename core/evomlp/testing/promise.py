"""What a check is, and how hypothesis looks for the smallest case that breaks one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.strategies import SearchStrategy

from evomlp.data import Array
from evomlp.errors import cause_of

Case = TypeVar("Case")
Test = Callable[[Any], None]


class Broken(Exception):
    """A promise does not hold. The message says what was seen, and `case` where."""

    case: object = None


class Inapplicable(Exception):
    """The component makes no such promise. The message says why."""


@dataclass(frozen=True)
class Promise:
    """Something that every component of a kind must do.

    Attributes:
        test: Takes the component. It is named for the promise, and its docstring states it.
        fix: What most likely mends a component that breaks it.
        is_advice: Whether breaking it is allowed, though seldom meant, so that it only warns.
        is_foundation: Whether the later promises rest on it, and would fail for the same cause.
    """

    test: Test
    fix: str
    is_advice: bool = False
    is_foundation: bool = False


class Promises(list[Promise]):
    """The promises of one kind of component, in the order in which they are checked."""

    def add(
        self, fix: str, *, is_advice: bool = False, is_foundation: bool = False
    ) -> Callable[[Test], Test]:
        """Returns a decorator that adds its function as a promise."""

        def register(test: Test) -> Test:
            self.append(Promise(test, fix, is_advice, is_foundation))
            return test

        return register


def require(holds: object, seen: str) -> None:
    """Raises Broken with what was seen, unless the condition holds."""
    if not holds:
        raise Broken(seen)


def require_true_gradient(
    gradient: Array, function: Callable[[Array], float], at: Array, direction: Array
) -> None:
    """Raises Broken unless a gradient agrees with central differences along one direction."""
    measured = (function(at + 1e-7 * direction) - function(at - 1e-7 * direction)) / 2e-7
    claimed = float((gradient * direction).sum())
    agrees = np.isclose(claimed, measured, rtol=1e-3, atol=1e-5)
    require(agrees, f"it gives {claimed:.6g}, and finite differences {measured:.6g}")


def for_all(
    cases: SearchStrategy[Case], test: Callable[[Case], object], examples: int = 12
) -> None:
    """Raises Broken with the smallest failing case. The cases are the same on every call."""
    failures: list[Broken] = []

    @settings(
        max_examples=examples,
        deadline=None,
        derandomize=True,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        phases=(Phase.generate, Phase.shrink),
    )
    @given(cases)
    def attempt(case: Case) -> None:
        try:
            on_case(case, test)
        except Broken as failure:
            failures.append(failure)
            raise

    try:
        attempt()
    except Exception:  # This may be hypothesis's own, for a failure that does not repeat.
        if not failures:
            raise
        raise failures[-1] from failures[-1].__cause__


def on_case(case: Case, test: Callable[[Case], object]) -> None:
    """Tests one case, and raises any error in that as Broken, with the case."""
    try:
        test(case)
    except Broken as failure:
        failure.case = failure.case or case
        raise
    except (Exception, SystemExit) as error:
        crash = Broken(cause_of(error))
        crash.case = case
        raise crash from error
