"""Parses formulas such as `water / cement >= 0.35`. Nothing in them is ever executed.

The text is first cut into known names, numbers and operators. Python's parser then gives those a
tree, of which only the arithmetic and the comparisons listed here have any meaning.
"""

import ast
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from evomlp import Array, InputError
from evomlp.toolkit import suggest

MAX_LENGTH = 5000
_MOST_TOKENS = 400
"""More could nest deeper than Python allows."""

Values = Mapping[str, Array]
"""The inputs and the answers of some rows, by name. A category has the index of its level."""
Operator = Literal["<", "<=", ">", ">=", "==", "!="]

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS_OF_ONE = {"abs": np.abs, "sqrt": np.sqrt, "log": np.log, "exp": np.exp}
_FUNCTIONS_OF_SEVERAL = {"min": np.minimum, "max": np.maximum}
_OPERATORS: dict[type, Operator] = {
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.Eq: "==", ast.NotEq: "!="},
}
_SPELLINGS = {"=": "==", "<>": "!=", "^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "×": "*", "−": "-"}
_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_FUNCTION = re.compile(rf"(?i)({'|'.join(_FUNCTIONS_OF_ONE | _FUNCTIONS_OF_SEVERAL)})(?=\s*\()")
_TOKEN = re.compile(
    rf"(?P<date>\d{{4}}-\d\d-\d\d)|(?P<number>{_NUMBER})"
    r"|(?P<sign><=|>=|==|!=|<>|\*\*|[-+*/^(),<>=≤≥≠×−]|(?i:and|or)\b)",
    re.ASCII,
)
_LEVEL = re.compile(rf"\s*(==|=|!=|<>|≠)\s*({_QUOTED}|.*?(?=\s+(?i:and|or)\s|\)|$))")


@dataclass(frozen=True)
class Vocabulary:
    """The names that a formula may use.

    Attributes:
        keys: The key in `Values` of each name.
        categories: For the key of each category, what gives the index of a level's text.
    """

    keys: Mapping[str, str]
    categories: Mapping[str, Callable[[str], float]]

    def key_of(self, name: str) -> str | None:
        """Returns the key of a name, in any case and with underscores for spaces, or None."""
        if name in self.keys:
            return self.keys[name]
        return next((key for own, key in self.keys.items() if _plain(own) == _plain(name)), None)

    def longest_at(self, text: str) -> str:
        """Returns the longest known name that the text begins with, as it is written there."""
        for length in sorted({len(name) for name in self.keys}, reverse=True):
            name = text[:length]
            is_cut = re.fullmatch(r"\w\w", text[length - 1 : length + 1])
            if not is_cut and not re.fullmatch(_NUMBER, name) and self.key_of(name):
                return name
        return ""


def _plain(name: str) -> str:
    return name.casefold().replace(" ", "_")


@dataclass(frozen=True, eq=False)
class Formula:
    """Arithmetic on named values.

    Attributes:
        compute: Gives its value for each row.
        keys: Those of the values that it uses.
    """

    compute: Callable[[Values], Any]
    keys: frozenset[str] = frozenset()

    def __call__(self, values: Values) -> Array:
        """Returns its value for each row, with NaN or infinity where it has none."""
        with np.errstate(all="ignore"):
            return np.broadcast_to(self.compute(values), next(iter(values.values())).shape)

    @classmethod
    def of_key(cls, key: str) -> "Formula":
        """Returns the formula that is only one value."""
        return cls(lambda values: values[key], frozenset([key]))

    @classmethod
    def of_number(cls, number: float) -> "Formula":
        """Returns the formula that is a constant."""
        return cls(lambda _: number)

    @classmethod
    def applying(cls, function: Callable[..., Any], *parts: "Formula") -> "Formula":
        """Returns the formula that is a function of others."""
        keys = frozenset().union(*(part.keys for part in parts))

        def compute(values: Values) -> Any:
            arguments = []
            for part in parts:  # A comprehension would double the depth of a long sum's recursion.
                arguments.append(part.compute(values))
            return function(*arguments)

        return cls(compute, keys)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two formulas and how they must compare. An equation may be off by its `tolerance`."""

    left: Formula
    operator: Operator
    right: Formula
    tolerance: float = 0.0

    @property
    def keys(self) -> frozenset[str]:
        """Those of the values that it uses."""
        return self.left.keys | self.right.keys

    def difference(self, values: Values) -> Array:
        """Returns the left side less the right."""
        with np.errstate(all="ignore"):
            return self.left(values) - self.right(values)


@dataclass(frozen=True, eq=False)
class Condition:
    """Comparisons or further conditions, of which all must hold, or any one.

    Attributes:
        text: As the user wrote it.
        parts: Those comparisons and conditions.
        needs_all: Whether all of them must hold.
    """

    text: str
    parts: "list[Comparison | Condition]"
    needs_all: bool = True

    @property
    def keys(self) -> frozenset[str]:
        """Those of the values that it uses."""
        return frozenset().union(*(part.keys for part in self.parts))

    def comparisons(self, *, only_required: bool = False) -> Iterator[Comparison]:
        """Yields its comparisons at any depth, or only those that have no alternative."""
        if only_required and not self.needs_all:
            return
        for part in self.parts:
            if isinstance(part, Comparison):
                yield part
            else:
                yield from part.comparisons(only_required=only_required)

    def violation(self, of_a_comparison: Callable[[Comparison], Array]) -> Array:
        """Returns how far each row is from meeting it, given the same for each comparison."""
        violations = [
            of_a_comparison(part)
            if isinstance(part, Comparison)
            else part.violation(of_a_comparison)
            for part in self.parts
        ]
        return np.sum(violations, axis=0) if self.needs_all else np.min(violations, axis=0)


def parse_formula(text: str, vocabulary: Vocabulary) -> Formula:
    """Returns the formula that a text spells, or raises InputError."""
    key = vocabulary.key_of(text.strip())
    if key and key not in vocabulary.categories:
        return Formula.of_key(key)
    return _parsed(text, vocabulary, _Parser.formula)


def parse_condition(text: str, vocabulary: Vocabulary) -> Condition:
    """Returns the condition that a text spells, or raises InputError.

    Example:
        >>> names = Vocabulary({"Fly ash": "ash", "water": "water"}, {})
        >>> (comparison,) = parse_condition("fly ash / water >= 2^-1", names).comparisons()
        >>> comparison.difference({"ash": np.array([3.0]), "water": np.array([2.0])})
        array([1.])
    """
    return _parsed(text, vocabulary, _Parser.condition)


def _parsed(text: str, vocabulary: Vocabulary, build: Callable[["_Parser", ast.expr], Any]) -> Any:
    if len(text) > MAX_LENGTH:
        raise InputError(f"a formula may have up to {MAX_LENGTH:,} characters")
    parser = _Parser(text.strip(), vocabulary)
    try:
        return build(parser, parser.tree())
    except InputError as error:
        raise InputError(f"in {text!r:.200}: {error}") from None
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(
            f"{text!r} is no whole formula; check its operators and brackets"
        ) from None


class _Parser:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self._text = text
        self._vocabulary = vocabulary
        self._leaves: list[Formula] = []
        """The names and numbers, which Python's parser sees only as _0, _1 and so on."""

    def tree(self) -> ast.expr:
        tokens = []
        rest = self._text
        while rest := rest.lstrip():
            token, length = self._next_token(rest)
            tokens.append(token)
            rest = rest[length:]
        if len(tokens) > _MOST_TOKENS:
            raise InputError(f"it may have up to {_MOST_TOKENS} names, numbers and operators")
        return ast.parse(" ".join(tokens), mode="eval").body

    def _next_token(self, rest: str) -> tuple[str, int]:
        """Returns what Python's parser gets for the start of the text, and that start's length."""
        function, quoted, token = _FUNCTION.match(rest), re.match(_QUOTED, rest), _TOKEN.match(rest)
        name = self._vocabulary.longest_at(rest)
        if function and len(name) <= function.end():
            return function[1].lower(), function.end()
        if name and not (token and token.end() > len(name)):
            return self._named(name, rest, len(name))
        if quoted:
            return self._named(quoted[0][1:-1], rest, quoted.end())
        if rest[0] in "%:":
            raise InputError("write plain numbers: 45 for 45%, and 90 for the time 1:30")
        if not token:
            return self._named(re.split(r"(?<=.)[-+*/^(),<>=!]", rest)[0].strip(), rest, 0)
        if token["sign"]:
            return _SPELLINGS.get(token[0], token[0].lower()), token.end()
        try:
            value = float(token["number"] or np.datetime64(token["date"], "D").astype(int))
        except ValueError:
            raise InputError(f"there is no day {token[0]}") from None
        return self._leaf(Formula.of_number(value)), token.end()

    def _named(self, name: str, rest: str, length: int) -> tuple[str, int]:
        key = self._vocabulary.key_of(name)
        if key is None or not length:
            raise InputError(f"{name!r:.60} is unknown. {suggest(name, self._vocabulary.keys)}")
        leaf = self._leaf(Formula.of_key(key))
        if key not in self._vocabulary.categories:
            return leaf, length
        level = _LEVEL.match(rest, length)
        if not level:
            raise InputError(f"{name} holds labels, so it can only be == or != to one of them")
        text = level[2][1:-1] if re.fullmatch(_QUOTED, level[2]) else level[2]
        index = self._leaf(Formula.of_number(self._vocabulary.categories[key](text)))
        return f"({leaf} {_SPELLINGS.get(level[1], level[1])} {index})", level.end()

    def _leaf(self, formula: Formula) -> str:
        self._leaves.append(formula)
        return f"_{len(self._leaves) - 1}"

    def condition(self, node: ast.expr) -> Condition:
        if isinstance(node, ast.BoolOp):
            parts = [self.condition(each) for each in node.values]
            return Condition(self._text, [*parts], needs_all=isinstance(node.op, ast.And))
        if isinstance(node, ast.Tuple):
            raise InputError("write a decimal point, and join conditions by `and`, not by a comma")
        if not isinstance(node, ast.Compare):
            raise InputError("a condition compares two sides by <=, >=, <, >, == or !=")
        sides = [self.formula(side) for side in (node.left, *node.comparators)]
        pairs = zip(sides, node.ops, sides[1:], strict=False)
        return Condition(self._text, [Comparison(a, _OPERATORS[type(op)], b) for a, op, b in pairs])

    def formula(self, node: ast.expr) -> Formula:
        if isinstance(node, ast.Name) and node.id.startswith("_"):
            return self._leaves[int(node.id[1:])]
        if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
            left, right = self.formula(node.left), self.formula(node.right)
            return Formula.applying(_ARITHMETIC[type(node.op)], left, right)
        if isinstance(node, ast.UnaryOp) and type(node.op) in _ARITHMETIC:
            return Formula.applying(_ARITHMETIC[type(node.op)], self.formula(node.operand))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.keywords:
            return self._call(node.func.id, [self.formula(each) for each in node.args])
        raise InputError(
            f"a number is wanted, from + - * / ^ and {', '.join(_FUNCTIONS_OF_ONE)}, min or max"
        )

    def _call(self, name: str, arguments: list[Formula]) -> Formula:
        if name in _FUNCTIONS_OF_ONE and len(arguments) == 1:
            return Formula.applying(_FUNCTIONS_OF_ONE[name], *arguments)
        if name in _FUNCTIONS_OF_SEVERAL and len(arguments) > 1:
            function = _FUNCTIONS_OF_SEVERAL[name]
            return Formula.applying(lambda *all_: functools.reduce(function, all_), *arguments)
        raise InputError("min and max take two or more values, the others one; is a * missing?")
