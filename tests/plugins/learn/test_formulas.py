"""Aims and conditions are parsed, and never executed."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evomlp import InputError
from evomlp_learn.optimizing.formulas import Vocabulary, parse_condition, parse_formula

VALUES = {"a": 2, "a b": 3, "Water (kg/m3)": 5, "w/c": 7, "max": 11, "2": 13, "kind": 1, "温度": 17}
NAMES = Vocabulary({name: name for name in VALUES}, {"kind": ["x", "R and D", "y-1"].index})
ROW = {name: np.array([float(value)]) for name, value in VALUES.items()}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a + a b * 2", 8),
        ("A_B - a", 1),
        ("water (kg/m3) / a", 2.5),
        ("w/c-a", 5),
        ("-a^2 + a**3", 4),
        ("max(max, 1e2) + min(a, 1, 5)", 101),
        ("`2` * 2", 26),
        ("2", 13),
        ("sqrt(abs(-8 × a)) + log(exp(.5))", 4.5),
        ("1970-01-11 + 温度", 27),
    ],
)
def test_a_formula_has_the_value_worked_out_by_hand(text, value):
    assert parse_formula(text, NAMES)(ROW) == pytest.approx(value)


def holds(text):
    def violation(comparison):
        difference = comparison.difference(ROW)[0]
        sign = "<" if difference < 0 else ">" if difference > 0 else "="
        return (
            np.array(
                [(sign != "=") if comparison.operator == "!=" else sign in comparison.operator]
            )
            ^ True
        )

    return not parse_condition(text, NAMES).violation(violation)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 <= a < 3", True),
        ("1 <= a < 2", False),
        ("a = 2 AND a b ≥ 3", True),
        ("a > 5 or (a b == 3 and a <> 1)", True),
        ("kind == 'R and D'", True),
        ("kind != y-1 and a > 2", False),
        ("(kind = x or a < 3)", True),
    ],
)
def test_a_condition_holds_as_it_reads(text, expected):
    assert holds(text) is expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').system('touch x') > 1", "'__import__' is unknown"),
        ("a.real > 1", "unknown"),
        ("a if a else a > 1", "unknown"),
        ("watter (kg/m3) > 1", "unknown"),
        ("a + 1", "compares two sides"),
        ("a > 0,5", "decimal point"),
        ("a >", "no whole formula"),
        ("2(a) > 1", "is a . missing"),
        ("kind > 1", "holds labels"),
        ("a > 2024-13-01", "no day"),
        ("(" * 300 + "a" + ")" * 300 + "> 1", "up to 400"),
        ("a" * 6000, "up to 5,000"),
    ],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_condition(text, NAMES)


def test_huge_and_long_formulas_are_computed_at_once():
    assert parse_formula("9^9^9^9 + a", NAMES)(ROW) == np.inf
    assert parse_formula("-" * 398 + "a", NAMES)(ROW) == 2


@given(
    st.lists(st.sampled_from([*"a()+-*/^<>=,.`'2 ", "max", "abs", " or ", "_0", "**"]), max_size=9)
)
def test_any_text_gives_numbers_or_a_message(pieces):
    with contextlib.suppress(InputError):
        for comparison in parse_condition("".join(pieces) + " >= a", NAMES).comparisons():
            assert comparison.difference(ROW).shape == (1,)
