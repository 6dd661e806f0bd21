"""Notices an optimizer that counts its own iterations, and whose budget ran out long before the last of them.

Code that is ported from a paper often sets `T = budget // N` and steers by `t / T`. If it also spends extra
evaluations, it never reaches its final phase, and nothing else would show that.
"""

import ast
import inspect
import textwrap
import traceback
from collections.abc import Iterator
from functools import cache
from numbers import Integral
from types import CodeType, FrameType, TracebackType

_ENOUGH = 0.9
_PLAIN = (ast.Name, ast.Attribute, ast.Constant, ast.BinOp, ast.operator, ast.Load)
Loop = ast.For | ast.While


def cut_short(stack: TracebackType | None) -> tuple[int, int] | None:
    """The iteration reached and the number planned, from the stack at which the budget ended a run."""
    for frame, line in traceback.walk_tb(stack):
        for loop in _outer_loops(frame.f_code):
            if loop.lineno <= line <= (loop.end_lineno or line):
                for counter, total in _schedules(loop):
                    reached, planned = frame.f_locals.get(counter), _value(total, frame)
                    if isinstance(reached, Integral) and isinstance(planned, Integral):
                        is_cut = int(reached) + 1 < _ENOUGH * int(planned)
                        return (int(reached), int(planned)) if is_cut else None
                return None
    return None


@cache
def _outer_loops(code: CodeType) -> list[Loop]:
    """A function's loops, each before those inside it. There are none if its source cannot be had."""
    try:
        lines, first = inspect.getsourcelines(code)
        tree = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1)
    except (OSError, SyntaxError, TypeError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, Loop)]


def _schedules(loop: Loop) -> Iterator[tuple[str, ast.expr]]:
    """The loop's counters, each with what it is divided by, or else with where the loop would end."""
    counters = {ast.unparse(node.target) for node in loop.body if isinstance(node, ast.AugAssign)}
    if isinstance(loop, ast.For):
        counters.add(ast.unparse(loop.target))
    changing = _names(loop, ast.Store)
    for node in ast.walk(loop):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            divisors = _names(node.right, ast.Load)
            if divisors and not divisors & changing:
                yield from ((name, node.right) for name in sorted(counters & _names(node.left, ast.Load)))
    # A count that steers nothing is only a limit, and falling short of it does no harm.
    steering = {name for statement in loop.body for name in counters & _names(statement, ast.Load)}
    match loop:
        case ast.For(ast.Name(counter), ast.Call(ast.Name("range"), [end] | [_, end])) if counter in steering:
            yield counter, end
        case ast.While(ast.Compare(ast.Name(counter), [ast.Lt() | ast.LtE()], [end])) if counter in steering:
            yield counter, end


def _names(tree: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def _value(expression: ast.expr, frame: FrameType) -> object:
    """Only names and arithmetic are worked out, so that none of the optimizer's functions is called again."""
    if not all(isinstance(node, _PLAIN) for node in ast.walk(expression)):
        return None
    try:
        return eval(ast.unparse(expression), frame.f_globals, frame.f_locals)
    except Exception:
        return None
