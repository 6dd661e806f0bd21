"""All terminal output. Results go to standard output, and everything else to standard error."""

import json
import logging
import math
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout
from datetime import timedelta
from typing import IO, TextIO

import rich.box
import rich.progress
import rich.table
from pydantic import ValidationError
from rich.console import Console
from rich.text import Text

from evomlp import InputError, SearchError
from evomlp.errors import as_valid_text, explain
from evomlp.registry import installed
from evomlp.study.database import StoreError
from evomlp_report.document import Cell, Number, Table

_SECONDS_BETWEEN_LINES = 10
_STYLES = {"first": "bold", "second": "underline", None: ""}
_json_streams: list[TextIO] = []


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has seen enough, such as `head`, must not stop the files from being written."""
        _discard_from_now_on(self.file)


def _discard_from_now_on(stream: IO[str]) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _console(stderr: bool) -> Console:
    """Lines are wrapped for a terminal, and left whole for a file."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=None if is_terminal else 10_000)


def _text(text: str, style: str = "") -> Text:
    """Users' text may hold markup or escape codes, and is shown as it is."""
    shown = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: f"\\x{ord(match[0]):02x}", as_valid_text(text))
    return Text(shown, style)


def say(text: str = "", style: str = "") -> None:
    _console(False).print(_text(text, style))


def note(text: str, style: str = "") -> None:
    _console(True).print(_text(text, style))


def say_indented(lines: Iterable[str], *, stderr: bool = False) -> None:
    grid = rich.table.Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for line in lines:
        grid.add_row(" -", _text(line))
    _print_trimmed(grid, stderr)


@contextmanager
def json_alone() -> Iterator[None]:
    """Whatever is printed in the block, by a plugin or by a program that it starts, goes to standard error.

    Only `say_json` still reaches standard output.
    """
    with ExitStack() as undo:
        results = sys.stdout
        if results is sys.__stdout__:
            results = undo.enter_context(os.fdopen(os.dup(1), "w"))
            undo.callback(os.dup2, results.fileno(), 1)
            os.dup2(2, 1)
        _json_streams.append(results)
        undo.callback(_json_streams.pop)
        with redirect_stdout(sys.stderr):
            yield


def say_json(result: object) -> None:
    def finite(value: object) -> object:
        if isinstance(value, dict):
            return {key: finite(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [finite(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    stream = _json_streams[-1] if _json_streams else sys.stdout
    try:
        print(json.dumps(finite(result), indent=2), file=stream, flush=True)
    except BrokenPipeError:
        _discard_from_now_on(stream)


def show(table: Table) -> None:
    def cell(value: Cell) -> Text:
        text = _text(str(value))
        text.stylize(_STYLES[value.emphasis] if isinstance(value, Number) else "")  # The number, not its padding.
        return text

    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, name in enumerate(table.header):
        is_numeric = table.is_numeric(place)
        shown.add_column(_text(name), justify="right" if is_numeric else "left", no_wrap=is_numeric, overflow="fold")
    for row in table.rows:
        shown.add_row(*map(cell, row))
    say()
    say(table.caption, "bold")
    _print_trimmed(shown, stderr=False)


def _print_trimmed(table: rich.table.Table, stderr: bool) -> None:
    console = _console(stderr)
    for segments in console.render_lines(table, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else str(timedelta(seconds=round(seconds)))


@contextmanager
def progress(unit: str) -> Iterator[Callable[[int, int, int], None]]:
    """A callback for (ended, failed, planned): a live bar on a terminal, and a line now and then in a file."""
    console, first, last_line = _console(True), list[tuple[float, int]](), time.monotonic()
    columns = rich.progress.BarColumn(30), rich.progress.TextColumn("{task.description}", markup=False)
    bar = rich.progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    )
    task = bar.add_task("starting", total=None)

    def update(ended: int, failed: int, planned: int) -> None:
        nonlocal last_line
        now, status = time.monotonic(), f"{ended:,} of {planned:,} {unit}" + f", {failed:,} failed" * bool(failed)
        if not first or (len(first) == 1 and ended > first[0][1]):  # The pace is taken after the workers have started.
            first.append((now, ended))
        if ended > first[-1][1]:
            status += f", about {duration((now - first[-1][0]) / (ended - first[-1][1]) * (planned - ended))} left"
        bar.update(task, completed=ended, total=planned, description=status)
        if bar.disable and now - last_line > _SECONDS_BETWEEN_LINES:
            last_line = now
            note(status)

    if not bar.disable:
        bar.start()
    try:
        yield update
    finally:
        if not bar.disable:
            bar.stop()


def warn_of_plugins() -> None:
    for problem in installed().problems:
        note(f"Warning: {problem}", "yellow")


def exit_status_of(error: Exception) -> int:
    """Print the one plain message. An error that is no fault of the input is raised again, with its traceback."""
    if isinstance(error, ValidationError):
        error = explain(error)
    if isinstance(error, OSError) and error.strerror and error.filename:
        message = f"{error.filename}: {error.strerror}"
    elif isinstance(error, InputError | SearchError | StoreError | BrokenExecutor | OSError | MemoryError):
        message = str(error) or type(error).__name__
    else:
        raise error
    note(f"Error: {message}", "red")
    return 2 if isinstance(error, InputError | OSError) and not isinstance(error, StoreError) else 1


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage(), "yellow")


logging.getLogger("evomlp").addHandler(_Notes())
