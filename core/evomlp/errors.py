"""The failures that a user is meant to read, and help in wording them."""

import difflib
import re
import traceback
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

_UNION_MEMBER = re.compile(r"constrained-|literal\[|function-|float$")
"""Pydantic puts the members of a union into an error's location, where they only confuse."""
_NOT_A_PLUGIN = {"evomlp", "numpy", "scipy", "pydantic", "contextlib"}


class InputError(ValueError):
    """A spec, name, option or file cannot be used. The message is complete without a traceback."""


class SearchError(RuntimeError):
    """An optimizer or a loss broke its contract, or a search found no finite loss."""


def nearest(word: str, known: Iterable[str]) -> list[str]:
    """Returns the known words that are most like this one, if any is like it at all."""
    by_lower_case = {name.casefold(): name for name in known}
    likeness = {
        by_lower_case[name]: difflib.SequenceMatcher(None, name, word.casefold()).ratio()
        for name in difflib.get_close_matches(word.casefold(), by_lower_case)
    }
    return sorted(name for name in likeness if likeness[name] == max(likeness.values()))


def suggest(word: str, known: Iterable[str]) -> str:
    """Returns one sentence that offers the known words nearest to this one, or else lists them.

    Example:
        >>> suggest("psso", ["pso", "gwo"])
        "Did you mean 'pso'?"
    """
    names = list(dict.fromkeys(known))
    offered = nearest(word, names)
    if offered:
        return f"Did you mean {' or '.join(map(repr, offered))}?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else '.'}"


def explain(error: ValidationError, source: str = "", within: str = "") -> InputError:
    """Returns pydantic's findings as lines of "source: location: cause".

    Args:
        error: What pydantic raised.
        source: What was being read, such as a file's name.
        within: The location of the validated value in the source, such as "datasets[0]".
    """
    lines = []
    for finding in error.errors(include_url=False)[:10]:
        path = [part for part in finding["loc"] if not _UNION_MEMBER.match(str(part))]
        steps = [f"[{part}]" if isinstance(part, int) else f".{part}" for part in path]
        location = "".join([within, *steps]).lstrip(".")
        cause = finding["msg"].removeprefix("Value error, ")
        if finding["type"] == "missing":
            cause = "this is required"
        elif finding["type"] != "value_error":
            cause += f", not {finding['input']!r:.60}"
        lines.append(": ".join(filter(None, [source, location, cause])))
    return InputError("\n".join(lines))


def cause_of(error: BaseException) -> str:
    """Returns an error in one line, with the last line of a plugin's code that it passed."""
    location = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        if module in ("evomlp.functions", "evomlp.constraints"):
            location = ""  # From here on, it is not the optimizer that errs.
        elif module.partition(".")[0] not in _NOT_A_PLUGIN:
            location = f" ({Path(frame.f_code.co_filename).name}, line {line})"
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, ValidationError):
        message = str(explain(error, error.title))
    return " ".join([" ".join(message.split())[:500] + location, *getattr(error, "__notes__", ())])


def as_valid_text(text: str) -> str:
    """Spells as escapes any bytes that were not UTF-8, as in a file's name or an error's text."""
    return text.encode(errors="backslashreplace").decode()
