"""The outcome of each check as a value, for the commands that show them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from evomlp.testing.suite import Check, CheckFailure, CheckWarning, checks_for


@dataclass(frozen=True)
class CheckVerdict:
    """How one check ended.

    Attributes:
        check: Its name.
        status: How it ended.
        detail: What was seen, or why it does not apply.
        is_fatal: Whether not even a plain run works.
    """

    check: str
    status: Literal["pass", "skip", "warn", "fail"]
    detail: str | None
    is_fatal: bool = False

    def __str__(self) -> str:
        line = f"{'FAIL' if self.status == 'fail' else self.status}  {self.check}"
        return f"{line}: {self.detail}" if self.detail else line


def verdicts_on(component: object) -> Iterator[CheckVerdict]:
    """Runs the checks of a component, which may be given in any form, until one fails fatally."""
    for check in checks_for(component):
        verdict = _verdict_of(check)
        yield verdict
        if verdict.is_fatal:
            return


def _verdict_of(check: Check) -> CheckVerdict:
    prefix = f"{check.name}: "
    try:
        with warnings.catch_warnings(action="error", category=CheckWarning):
            reason_to_skip = check()
    except CheckFailure as failure:
        return CheckVerdict(check.name, "fail", str(failure).removeprefix(prefix), failure.is_fatal)
    except CheckWarning as warning:
        return CheckVerdict(check.name, "warn", str(warning).removeprefix(prefix))
    return CheckVerdict(check.name, "skip" if reason_to_skip else "pass", reason_to_skip)
