"""A model as one C99 file that needs only math.h and allocates nothing."""

import re
import textwrap
from collections.abc import Iterable
from importlib.resources import files
from typing import get_args

import jinja2

from evomlp.encoding import CategoryCode, NumberCode
from evomlp_learn.model import LEAST_SHARE, TrainedModel
from evomlp_mlp.network import Activation, Output
from evomlp_tables.gaps import LEAST_IN_NINES, NINES
from evomlp_tables.labels import Spellings

_FUNCTIONS = list(dict.fromkeys([*get_args(Activation), *get_args(Output)]))


def c_source(model: TrainedModel, name: str) -> str:
    """Its public symbols begin with `name`, made into an identifier."""
    prefix = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_").lower()
    environment = jinja2.Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"text": _literal, "floats": _floats}
    template = environment.from_string(files("evomlp_learn").joinpath("model.c.jinja").read_text("utf-8"))
    columns = list(zip(model.encoding.columns, model.encoding.spans(), strict=True))
    spellings = {
        code.name: _spellings(code, model.spellings[code.name]) for code, _ in columns if isinstance(code, CategoryCode)
    }
    texts = [text for own in spellings.values() for text, _, _ in own]
    return template.render(
        prefix=prefix if prefix[:1].isalpha() else f"model_{prefix}".rstrip("_"),
        model=model,
        target=model.encoding.target,
        numbers=[(code, span.start) for code, span in columns if isinstance(code, NumberCode)],
        categories=[(code, span.start) for code, span in columns if isinstance(code, CategoryCode)],
        spellings=spellings,
        capitals=_capitals(texts),
        key_size=max((len(text.encode()) for text in texts), default=0) + 8,
        nines=NINES,
        least_in_nines=LEAST_IN_NINES,
        widest=max(max(member.network.sizes[1:]) for member in model.members),
        functions=_FUNCTIONS,
        least_share=LEAST_SHARE,
    )


def _spellings(code: CategoryCode, spellings: Spellings) -> list[tuple[str, int, int]]:
    """Each text that switches an input on, whether it must be matched exactly, and which input that is."""
    inputs = {level: index for index, level in enumerate(code.levels)}
    tables = ((spellings.exact, 1), (spellings.forms(), 0))
    return [
        (text, is_exact, inputs[level])
        for table, is_exact in tables
        for text, level in table.items()
        if level in inputs
    ]


def _capitals(texts: list[str]) -> dict[str, str]:
    """C knows only ASCII's case, so it is told the other letters that occur, and the spaces that do not break."""
    letters = sorted(set("".join(texts)))
    pairs = {letter.upper(): letter.upper().lower() for letter in letters if not letter.upper().isascii()}
    return {capital: small for capital, small in pairs.items() if capital != small} | dict.fromkeys("\u00a0\u202f", " ")


def _literal(text: str) -> str:
    """A string literal, with all but plain letters in octal, so that no text can end it or form a trigraph."""
    escaped = re.sub(rb"[^\w .,:()+-]", lambda match: b"\\%03o" % match[0][0], text.encode())
    return f'"{escaped.decode()}"'


def _floats(values: Iterable[float]) -> str:
    # Below the least float, a compiler warns that the constant became zero.
    literals = ", ".join(f"{value if abs(value) > 1e-37 else 0:.8e}f" for value in values)
    return textwrap.fill(literals, 116, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)
