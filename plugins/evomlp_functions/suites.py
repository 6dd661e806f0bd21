"""Suites: one name that stands for several problems. These two need no other package."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

import evomlp
from evomlp import InputError, Instance, Problem, Run
from evomlp_functions.designs import DESIGNS
from evomlp_functions.fixed import FIXED
from evomlp_functions.scalable import SCALABLE

CLASSIC = {**SCALABLE, **FIXED}
"""In the order of Yao, Liu and Lin, from F1 to F23."""


def _require_numbers(given: Any) -> Any:
    numbers = given if isinstance(given, list | tuple) else [given]
    if given is not None and not (numbers and all(type(number) is int for number in numbers)):
        raise ValueError(
            f"give a number or a list, as in function=5 or function=[1,3], not {given!r}"
        )
    return given


Numbers = Annotated[int | tuple[int, ...] | None, BeforeValidator(_require_numbers)]
"""The type of an option that picks functions from a suite."""


def chosen_numbers(given: Numbers, usual: Iterable[int], count: int) -> list[int]:
    """Returns the numbers that an option picks from a suite of `count`, or raises ValueError."""
    numbers = [given] if isinstance(given, int) else list(given or usual)
    for number in numbers:
        if not 1 <= number <= count:
            raise ValueError(f"the functions are numbered from 1 to {count}; there is no {number}")
    return numbers


def not_one_problem(suite: Problem) -> InputError:
    """Returns the error for a suite that is asked for an instance."""
    name = evomlp.toolkit.short_name(suite)
    return InputError(f"{name} is a suite of problems; take one of its members()")


class ClassicSuite(Problem):
    """The 23 classic test functions of Yao, Liu and Lin.

    Example:
        >>> list(ClassicSuite(function=(1, 23), shifted=True).members())
        ['F1 shifted sphere', 'F23 shifted Shekel 10']
    """

    function: Numbers = None
    """The number of one function, or a list of numbers. By default all."""
    dimension: int = Field(30, ge=1, le=1_000_000)
    """Of F1 to F13. The others have their own."""
    shifted: bool = False
    """Moves each optimum by a tenth of the box."""
    stop_at: float | None = None
    """A run ends as soon as it is this near the optimum, and is scored as being just that near."""
    numerical_gradient: bool = False
    """Gives gradient methods central differences, at only the usual price of a gradient."""

    def members(self) -> dict[str, Problem]:
        """Returns the chosen functions, each with those of the suite's options that it has."""
        definitions = list(CLASSIC.values())
        members: dict[str, Problem] = {}
        for number in chosen_numbers(self.function, range(1, len(CLASSIC) + 1), len(CLASSIC)):
            definition = definitions[number - 1]
            keys = [key for key in definition.model_fields if key in self.model_fields_set]
            title = f"shifted {definition.title}" if self.shifted else definition.title
            members[f"F{number} {title}"] = definition(**{key: getattr(self, key) for key in keys})
        return members

    def instance(self, run: Run) -> Instance:
        """Raises InputError, since only the members can be searched."""
        raise not_one_problem(self)


class DesignSuite(Problem):
    """The seven engineering designs."""

    def members(self) -> dict[str, Problem]:
        """Returns each design by its name."""
        return {name: definition() for name, definition in DESIGNS.items()}

    def instance(self, run: Run) -> Instance:
        """Raises InputError, since only the members can be searched."""
        raise not_one_problem(self)
