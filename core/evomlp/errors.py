"""The failures that a user is meant to read."""

import difflib
import re
import traceback
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

_UNION_MEMBER = re.compile(r"constrained-|literal\[|function-|float$")  # Pydantic names these in a place too.


class InputError(ValueError):
    """A spec, name, option or file that cannot be used. The message is complete without a traceback."""


class SearchError(RuntimeError):
    """An optimizer broke its contract, or found no finite loss."""


class EndedEarly(SearchError):
    """An optimizer returned with budget left, and had not declared that it may."""


def suggest(word: str, known: Iterable[str]) -> str:
    """One sentence that offers the nearest known word, or else lists them."""
    by_folded = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(word.casefold(), by_folded)
    likeness = [difflib.SequenceMatcher(None, name, word.casefold()).ratio() for name in near]
    if nearest := sorted(by_folded[name] for name, each in zip(near, likeness, strict=True) if each == likeness[0]):
        return f"Did you mean {' or '.join(map(repr, nearest))}?"
    names = list(by_folded.values())
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else '.'}"


def explain(error: ValidationError, source: str = "") -> InputError:
    """Pydantic's findings as lines of `place: cause`."""
    lines = []
    for finding in error.errors(include_url=False)[:10]:
        path = [part for part in finding["loc"] if not _UNION_MEMBER.match(str(part))]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
        cause = finding["msg"].removeprefix("Value error, ")
        if finding["type"] == "missing":
            cause = "this is required"
        elif finding["type"] != "value_error":
            cause += f", not {finding['input']!r:.60}"
        lines.append(": ".join(part for part in (source, place, cause) if part))
    return InputError("\n".join(lines))


def cause_of(error: BaseException) -> str:
    """One line: the error, and the last place in a plugin's code that it passed."""
    libraries = {"evomlp", "numpy", "scipy", "pydantic", "contextlib"}
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in libraries
    ]
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}{places[-1] if places else ''}"


def as_valid_text(text: str) -> str:
    """Bytes that were not UTF-8, as in a file's name or an error's text, are spelt as escapes."""
    return text.encode(errors="backslashreplace").decode()
