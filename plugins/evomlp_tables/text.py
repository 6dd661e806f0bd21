"""A text file as rows of cells. One library call finds the encoding and one the separator; we choose their samples."""

import bz2
import csv
import gzip
import io
import itertools
import lzma
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from evomlp import InputError
from evomlp_tables.cells import Row, Source
from evomlp_tables.layout import is_rule
from evomlp_tables.limits import MAX_LINE_LENGTH, require_size
from evomlp_tables.numerals import looks_like_number
from evomlp_tables.options import ReadOptions

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CODE_PAGES = (1250, 1251, 1252, 1253, 1254, 1255, 1256, 874, 932, 949)
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5"),
    *(f"cp{page}" for page in _CODE_PAGES),
)
"""Unicode, and what Windows saves as "ANSI" around the world."""
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SAMPLE_BYTES, _HEAD_LINES, _SAMPLE_LINES = 100_000, 1000, 40


@contextmanager
def open_lines(path: Path, encoding: str | None) -> Iterator[tuple[Iterator[str], str]]:
    """Yields the lines of a file, which may be compressed, and the name of its encoding."""
    try:
        with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            encoding = encoding or _encoding_of(stream)
            stream.seek(0)
            try:
                text = io.TextIOWrapper(stream, encoding, newline="")
            except LookupError:
                raise InputError(f"there is no encoding {encoding!r}") from None
            yield _checked_lines(text), encoding.lower()
    except UnicodeError as error:
        raise InputError(f"it cannot be read as {encoding} ({error}); if it is text, give --encoding") from error
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"it cannot be unpacked ({error}); is it damaged?") from error


def _encoding_of(stream: IO[bytes]) -> str:
    """Lines of plain ASCII say nothing of it and drown those that do, so the library sees only the others."""
    import chardet

    sample = b""
    while len(sample) < _SAMPLE_BYTES and (chunk := stream.read(_SAMPLE_BYTES) + stream.readline(MAX_LINE_LENGTH)):
        require_size(stream.tell())
        if not _is_plain(chunk):
            sample += b"".join(line for line in chunk.splitlines(keepends=True) if not _is_plain(line))
    return (
        chardet.detect(sample or b" ", max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    )


def _is_plain(content: bytes) -> bool:
    return content.isascii() and b"\0" not in content


def _checked_lines(text: IO[str]) -> Iterator[str]:
    for line in iter(lambda: text.readline(MAX_LINE_LENGTH), ""):
        if len(line) >= MAX_LINE_LENGTH:
            raise InputError(f"it has a line past the limit of {MAX_LINE_LENGTH:,} characters")
        yield line.replace("\0", "").lstrip("\ufeff")


def head_of(lines: Iterator[str]) -> list[str]:
    """Takes enough of the first lines to get past a long preamble."""
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) == _HEAD_LINES or size > 5 * MAX_LINE_LENGTH:
            break
    return head


def text_source(path: Path, head: list[str], rest: Iterator[str], encoding: str, options: ReadOptions) -> Source:
    """Returns the rows of a text whose first lines have been read."""
    separator = options.separator or _separator_of(_lines_of_the_table(head))
    size = path.stat().st_size // (2 if "16" in encoding else 1)
    last_lines = head[len(head) // 2 :]
    rows = size * len(last_lines) // max(1, sum(map(len, last_lines))) if len(head) == _HEAD_LINES else 0
    description = f"{encoding}, separated by {_SEPARATORS.get(separator, repr(separator))}"
    # The first lines are only a sample, so the estimate errs on the low side.
    return Source(_rows(itertools.chain(head, rest), separator), description, separator, (rows * 3 // 4, size))


def _lines_of_the_table(head: list[str]) -> list[str]:
    """Of lines that use the same separators, the set that is densest in digits and separators, and so no prose."""
    alike, weights = defaultdict[str, list[str]](list), defaultdict[str, float](float)
    for line in head:
        line = re.sub(" +", " ", line.strip(" \r\n"))
        if line.strip() and not is_rule([line.strip()]):
            marks = "".join(mark for mark in ",;\t|" if mark in line)
            alike[marks].append(line)
            tabular = sum(map(line.count, "0123456789")) + 3 * len(re.findall(r"[,;](?! )|[\t|]", line))
            weights[marks] += 0.1 + tabular**2 / len(line)
    lines = alike[max(weights, key=weights.__getitem__)] if weights else []
    return lines[max(0, (len(lines) - _SAMPLE_LINES) // 2) :][:_SAMPLE_LINES]


def _separator_of(lines: list[str]) -> str:
    import clevercsv

    sample = "\n".join(lines)[:_SAMPLE_BYTES]
    # Spaces stand within cells too, so they separate only where nothing else does, or where they part numbers.
    candidates = [mark for mark in ",;\t|" if mark in sample and not _spaces_part_numbers(lines, mark)]
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates or [" "])
    return (dialect and dialect.delimiter) or ","


def _spaces_part_numbers(lines: list[str], separator: str) -> bool:
    """Whether the lines begin with numbers apart by spaces, which that separator would leave in one cell."""

    def are_numbers(cell: str) -> bool:
        return " " in cell and not looks_like_number(cell) and all(map(looks_like_number, cell.split()))

    return all(
        all(map(looks_like_number, line.split()[:2]))
        and any(are_numbers(cell.strip()) for cell in line.split(separator))
        for line in lines[-3:]
    )


def _rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line, width = 1, 0
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, width, separator):
                raise InputError(f"a quote in line {line} is not closed, so it takes in the rows below it")
            yield line, cells
            line, width = reader.line_num + 1, len(cells) or width
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; is a quote left open there?") from error


def _swallows_rows(cells: list[str], width: int, separator: str) -> bool:
    """Whether each line of a record that spans several would be a whole row by itself."""
    lines = [line for line in separator.join(cells).splitlines() if line]
    are_rows = all(line.count(separator) >= width - 1 for line in lines)
    return separator == " " or (are_rows and width > 0 and len(lines) > (1 if width > 2 else 2))
