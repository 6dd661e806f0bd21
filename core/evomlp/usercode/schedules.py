"""Notices an optimizer whose budget ran out long before the last iteration that it planned.

Code that is ported from a paper often sets `T = budget // N` and steers by `t / T`. If it also
spends extra evaluations, it never reaches its final phase, and nothing else would show that. This
module finds the loop in the optimizer's source, and reads its counter from the stopped frame.
"""

import ast
import inspect
import textwrap
import traceback
from collections.abc import Iterator
from functools import cache
from types import CodeType, FrameType, TracebackType
from typing import Any

_ENOUGH = 0.9  # A schedule counts as finished after this share of its iterations.
# These may be called again to work out a count, since they have no side effects.
_HARMLESS_CALLS = {
    "range",
    "arange",
    "linspace",
    "int",
    "len",
    "min",
    "max",
    "round",
    "ceil",
    "floor",
}
Loop = ast.For | ast.While
Count = tuple[int, int]
"""The iteration that a loop has reached, and the number that it planned."""


def cut_short(stack: TracebackType | None) -> Count | None:
    """Finds out whether a run ended well before its outermost loop meant to.

    Args:
        stack: The traceback of the exception with which the budget ended the run.

    Returns:
        The iteration reached and the number planned, or None if the loop nearly finished or
        follows no schedule that can be recognised.
    """
    for frame, line in traceback.walk_tb(stack):
        for loop in _loops(frame.f_code):
            if loop.lineno <= line <= (loop.end_lineno or line):
                return _shortfall(loop, frame)
    return None


def _shortfall(loop: Loop, frame: FrameType) -> Count | None:
    try:
        reached, planned = next(_counts(loop, frame))
        return (reached, planned) if 0 <= reached + 1 < _ENOUGH * planned else None
    except Exception:  # The loop counts nothing, or in a way that cannot be followed.
        return None


@cache
def _loops(code: CodeType) -> list[Loop]:
    """Returns a function's loops, each before those inside it, or none if it has no source."""
    try:
        lines, first_line = inspect.getsourcelines(code)
        tree = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first_line - 1)
    except (OSError, SyntaxError, TypeError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, Loop)]


def _counts(loop: Loop, frame: FrameType) -> Iterator[Count]:
    """Yields the ways to read a loop's progress, the most telling first."""
    body = ast.Module(loop.body, [])
    counters = _counters(loop)
    if not counters:
        return
    # A counter that the body never reads is only a limit, and falling short of it does no harm.
    counters &= _names(body, ast.Load)
    yield from _counts_from_ratios(body, counters, _names(loop, ast.Store), frame)
    if isinstance(loop, ast.While):
        yield from _counts_from_condition(loop, counters, frame)
    elif counters & _names(loop.target, ast.Store):
        yield _count_from_sequence(loop, frame)


def _counts_from_ratios(
    body: ast.AST, counters: set[str], assigned: set[str], frame: FrameType
) -> Iterator[Count]:
    """Reads `t / T` and `t * (c / T)`, where T has variables and none of them is `assigned`."""
    for node in ast.walk(body):
        match node:
            case ast.BinOp(count, ast.Div(), total) | ast.BinOp(
                count, ast.Mult(), ast.BinOp(_, ast.Div(), total)
            ):
                variables = _names(total, ast.Load)
                if variables and not variables & assigned:
                    for name in sorted(counters & _names(count, ast.Load)):
                        yield int(frame.f_locals[name]), int(_value(total, frame))


def _counts_from_condition(
    loop: ast.While, counters: set[str], frame: FrameType
) -> Iterator[Count]:
    """Reads `while t < T`, `while t <= T` and `while t < T + 1`."""
    for node in ast.walk(loop.test):
        match node:
            case ast.Compare(ast.Name(name), [ast.Lt() | ast.LtE()], [end]) if name in counters:
                match end:
                    case ast.BinOp(last, ast.Add(), ast.Constant(1)):
                        end = last
                yield int(frame.f_locals[name]), int(_value(end, frame))


def _count_from_sequence(loop: ast.For, frame: FrameType) -> Count:
    """Reads `for t in steps`, by where the present t stands among the steps."""
    target = loop.target
    if isinstance(target, ast.Tuple):  # As under enumerate.
        target = target.elts[-1]
    steps = _value(_unwrapped(loop.iter), frame)
    current = _value(target, frame)
    searchable = steps if isinstance(steps, range) else list(steps)
    return searchable.index(current) + 1, len(steps)


def _counters(loop: Loop) -> set[str]:
    """Returns the variables of a `for` statement, and those that every pass adds to."""
    counters = _names(loop.target, ast.Store) if isinstance(loop, ast.For) else set()
    for statement in loop.body:
        match statement:
            case ast.AugAssign(ast.Name(name), ast.Add()):
                counters.add(name)
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same), ast.Add())) if name == same:
                counters.add(name)
    return counters


def _names(tree: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {
        node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and isinstance(node.ctx, use)
    }


def _unwrapped(steps: ast.expr) -> ast.expr:
    """Returns what a loop runs over, without a progress bar or `enumerate` around it."""
    while isinstance(steps, ast.Call) and _function_name(steps) not in _HARMLESS_CALLS:
        if _function_name(steps) == "trange":
            return ast.Call(ast.Name("range", ast.Load()), steps.args, [])
        steps = steps.args[0]
    return steps


def _function_name(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _value(expression: ast.expr, frame: FrameType) -> Any:
    """Evaluates an expression in a frame, or raises ValueError if it could have side effects."""
    for node in ast.walk(expression):
        if isinstance(node, ast.Call) and _function_name(node) not in _HARMLESS_CALLS:
            raise ValueError
    return eval(ast.unparse(expression), frame.f_globals, frame.f_locals)
