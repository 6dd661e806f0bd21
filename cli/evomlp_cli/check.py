"""Defines `evomlp check`, which runs the conformance checks of any kind of plugin."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from evomlp_cli import options

if TYPE_CHECKING:
    from evomlp.testing import Check

_STYLES = {"pass": "", "skip": "dim", "warn": "yellow", "fail": "red"}


@dataclass(frozen=True)
class _Verdict:
    check: str
    status: str
    detail: str | None
    is_fatal: bool = False

    def __str__(self) -> str:
        line = f"{'FAIL' if self.status == 'fail' else self.status}  {self.check}"
        return f"{line}: {self.detail}" if self.detail else line


def command(
    component: Annotated[
        str,
        typer.Argument(
            help="An optimizer, problem, model, measure or data set: a name or my.py:Class.",
            show_default=False,
        ),
    ],
    json: options.Json = False,
) -> None:
    """Run the conformance checks on a plugin."""
    from evomlp.testing import checks_for
    from evomlp_cli import terminal

    terminal.warn_of_plugins()
    verdicts = []
    for check in checks_for(component):
        verdict = _verdict_of(check)
        verdicts.append(verdict)
        if not json:
            terminal.say(str(verdict), _STYLES[verdict.status])
        if verdict.is_fatal:
            terminal.note("The other checks rest on this one, so mend it first.")
            break
    failures = sum(verdict.status == "fail" for verdict in verdicts)
    if json:
        terminal.say_json(
            [
                {"check": verdict.check, "status": verdict.status, "detail": verdict.detail}
                for verdict in verdicts
            ]
        )
    elif failures:
        terminal.say(f"\n{component} breaks {failures} of its promises.", "red")
    else:
        terminal.say(f"\n{component} keeps its promises.", "green")
    raise typer.Exit(1 if failures else 0)


def _verdict_of(check: "Check") -> _Verdict:
    from evomlp.testing import CheckFailure, CheckWarning

    prefix = f"{check.name}: "
    try:
        with warnings.catch_warnings(action="error", category=CheckWarning):
            reason_to_skip = check()
    except CheckFailure as failure:
        return _Verdict(check.name, "fail", str(failure).removeprefix(prefix), failure.is_fatal)
    except CheckWarning as warning:
        return _Verdict(check.name, "warn", str(warning).removeprefix(prefix))
    return _Verdict(check.name, "skip" if reason_to_skip else "pass", reason_to_skip)
