"""Notices an optimizer that counts its own iterations, and whose budget ran out long before the last of them.

Code that is ported from a paper often sets `T = budget // N` and steers by `t / T`. If it also spends extra
evaluations, it never reaches its final phase, and nothing else would show that.
"""

import ast
import inspect
import textwrap
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import CodeType, FrameType, TracebackType
from typing import Any

_ENOUGH = 0.9
_HARMLESS_CALLS = {"range", "arange", "linspace", "int", "len", "min", "max", "round", "ceil", "floor"}
Loop = ast.For | ast.While


def cut_short(stack: TracebackType | None) -> tuple[int, int] | None:
    """The iteration reached and the number planned, from the stack at which the budget ended a run."""
    for frame, line in traceback.walk_tb(stack):
        for loop in _loops(frame.f_code):
            if loop.lineno <= line <= (loop.end_lineno or line):
                with suppress(Exception):  # The loop counts nothing, or in a way that cannot be followed.
                    reached, planned = next(_counts(loop, frame))
                    return (reached, planned) if 0 <= reached + 1 < _ENOUGH * planned else None
                return None
    return None


@cache
def _loops(code: CodeType) -> list[Loop]:
    """A function's loops, each before those inside it. There are none if its source cannot be had."""
    try:
        lines, first = inspect.getsourcelines(code)
        tree = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1)
    except (OSError, SyntaxError, TypeError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, Loop)]


def _counts(loop: Loop, frame: FrameType) -> Iterator[tuple[int, int]]:
    """How far the loop has come and how far it meant to go: by what divides a counter, or else by where it ends."""
    body = ast.Module(loop.body, [])
    # A count that steers nothing is only a limit, and falling short of it does no harm.
    counters, changing = _counters(loop) & _names(body, ast.Load), _names(loop, ast.Store)
    for node in ast.walk(body):
        match node:
            case ast.BinOp(count, ast.Div(), total) | ast.BinOp(count, ast.Mult(), ast.BinOp(_, ast.Div(), total)):
                if _names(total, ast.Load) and not _names(total, ast.Load) & changing:
                    for name in sorted(counters & _names(count, ast.Load)):
                        yield int(frame.f_locals[name]), int(_value(total, frame))
    if isinstance(loop, ast.For):
        target = loop.target.elts[-1] if isinstance(loop.target, ast.Tuple) else loop.target  # As under enumerate.
        if counters & _names(loop.target, ast.Store):
            steps, current = _value(_unwrapped(loop.iter), frame), _value(target, frame)
            yield (steps if isinstance(steps, range) else list(steps)).index(current) + 1, len(steps)
        return
    for node in ast.walk(loop.test):
        match node:
            case ast.Compare(ast.Name(name), [ast.Lt() | ast.LtE()], [end]) if name in counters:
                match end:
                    case ast.BinOp(last, ast.Add(), ast.Constant(1)):
                        end = last
                yield int(frame.f_locals[name]), int(_value(end, frame))


def _counters(loop: Loop) -> set[str]:
    """The loop's own variables, and those that every pass raises."""
    counters = _names(loop.target, ast.Store) if isinstance(loop, ast.For) else set()
    for statement in loop.body:
        match statement:
            case ast.AugAssign(ast.Name(name), ast.Add()):
                counters.add(name)
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same), ast.Add())) if name == same:
                counters.add(name)
    return counters


def _names(tree: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def _unwrapped(steps: ast.expr) -> ast.expr:
    """What a loop runs over, without a progress bar or `enumerate` around it."""
    while isinstance(steps, ast.Call) and _called(steps) not in _HARMLESS_CALLS:
        if _called(steps) == "trange":
            return ast.Call(ast.Name("range", ast.Load()), steps.args, [])
        steps = steps.args[0]
    return steps


def _called(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _value(expression: ast.expr, frame: FrameType) -> Any:
    """Raises ValueError rather than call one of the optimizer's own functions again."""
    if any(isinstance(node, ast.Call) and _called(node) not in _HARMLESS_CALLS for node in ast.walk(expression)):
        raise ValueError
    return eval(ast.unparse(expression), frame.f_globals, frame.f_locals)
