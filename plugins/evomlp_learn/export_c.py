"""Exports a model as one C99 file that needs only math.h and allocates nothing."""

import re
import textwrap
from collections.abc import Iterable
from importlib.resources import files
from typing import get_args

import jinja2

from evomlp_learn.model import MIN_PROBABILITY, TrainedModel
from evomlp_learn.perceptrons import perceptrons_of
from evomlp_mlp.network import Activation, Output
from evomlp_tables.gaps import LEAST_IN_NINES, NINES
from evomlp_tables.labels import Spellings
from evomlp_training.encoding import CategoryCode, NumberCode

_ACTIVATIONS = list(dict.fromkeys([*get_args(Activation), *get_args(Output)]))
_NON_BREAKING_SPACES = "\u00a0\u202f"


def c_source(model: TrainedModel, name: str) -> str:
    """Returns the C source of a model, its encoding included.

    Args:
        model: The model to export.
        name: The prefix of the file's public symbols. It is made into a C identifier.
    """
    members = perceptrons_of(model)
    numbers = []
    categories = []
    spellings = {}
    texts: list[str] = []
    for code, span in zip(model.encoding.columns, model.encoding.spans(), strict=True):
        if isinstance(code, NumberCode):
            numbers.append((code, span.start))
        else:
            categories.append((code, span.start))
            spellings[code.name] = _spelling_table(code, model.spellings[code.name])
            texts += [text for text, _, _ in spellings[code.name]]
    return _template().render(
        prefix=_identifier(name),
        model=model,
        members=members,
        target=model.encoding.target,
        numbers=numbers,
        categories=categories,
        spellings=spellings,
        capitals=_case_table(texts),
        key_size=max((len(text.encode()) for text in texts), default=0) + 8,
        nines=NINES,
        least_in_nines=LEAST_IN_NINES,
        widest=max(max(member.network.sizes[1:]) for member in members),
        functions=_ACTIVATIONS,
        min_probability=MIN_PROBABILITY,
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"text": _string_literal, "floats": _float_literals}
    source = files("evomlp_learn").joinpath("model.c.jinja").read_text("utf-8")
    return environment.from_string(source)


def _identifier(name: str) -> str:
    identifier = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_").lower()
    if identifier[:1].isalpha():
        return identifier
    return f"model_{identifier}".rstrip("_")


def _spelling_table(code: CategoryCode, spellings: Spellings) -> list[tuple[str, int, int]]:
    """Returns each text that switches an input on, 1 if it must match exactly, and the input."""
    input_of_level = {level: index for index, level in enumerate(code.levels)}
    rows = []
    for level_of_text, is_exact in ((spellings.exact, 1), (spellings.forms(), 0)):
        for text, level in level_of_text.items():
            if level in input_of_level:
                rows.append((text, is_exact, input_of_level[level]))
    return rows


def _case_table(texts: list[str]) -> dict[str, str]:
    """Returns the replacements that C needs to match the texts, as it knows only ASCII's case.

    They are the other capitals that may occur, and the spaces that do not break.
    """
    replacements = {}
    for letter in sorted(set("".join(texts))):
        capital = letter.upper()
        if not capital.isascii() and capital != capital.lower():
            replacements[capital] = capital.lower()
    return replacements | dict.fromkeys(_NON_BREAKING_SPACES, " ")


def _string_literal(text: str) -> str:
    """Quotes a text. Unusual bytes are in octal, so none can end the string or form a trigraph."""
    escaped = re.sub(rb"[^\w .,:()+-]", lambda match: b"\\%03o" % match[0][0], text.encode())
    return f'"{escaped.decode()}"'


def _float_literals(values: Iterable[float]) -> str:
    # Below the least float, a compiler warns that the constant became zero.
    flushed = [value if abs(value) > 1e-37 else 0 for value in values]
    literals = ", ".join(f"{value:.8e}f" for value in flushed)
    return textwrap.fill(
        literals, 116, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )
