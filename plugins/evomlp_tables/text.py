"""Reads a text file, which may be compressed, as rows of cells."""

import bz2
import codecs
import csv
import gzip
import io
import itertools
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from evomlp import InputError
from evomlp_tables.cells import Row, Source
from evomlp_tables.limits import MAX_LINE_LENGTH, require_size
from evomlp_tables.options import ReadOptions
from evomlp_tables.separators import find_separator

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_CODE_PAGES = (
    *("cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)
"""What Windows saves as "ANSI". With cp1250 or cp874 among them, £ and ñ would be misread."""
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SAMPLE_BYTES = 100_000
_HEAD_LINES = 1000


@contextmanager
def open_lines(
    path: Path, encoding: str | None, code_page: str = ""
) -> Iterator[tuple[Iterator[str], str]]:
    """Opens a text file, and unpacks it if its suffix says that it is compressed.

    Args:
        path: The file.
        encoding: Its encoding, or None to find that out.
        code_page: Its encoding unless it is Unicode, if that is known.

    Yields:
        An iterator over its lines, and the name of its encoding.
    """
    open_file = _OPENERS.get(path.suffix.lower(), open)
    try:
        with open_file(path, "rb") as stream:
            encoding = encoding or _find_encoding(stream, code_page)
            stream.seek(0)
            try:
                text = io.TextIOWrapper(stream, encoding, newline="")
            except LookupError:
                raise InputError(f"there is no encoding {encoding!r}") from None
            yield _checked_lines(text), encoding.lower()
    except UnicodeError as error:
        raise InputError(
            f"it cannot be read as {encoding} ({error}); if it is text, give --encoding"
        ) from error
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"it cannot be unpacked ({error}); is it damaged?") from error


def _find_encoding(stream: IO[bytes], code_page: str) -> str:
    import chardet

    # Lines of plain ASCII say nothing about the encoding, and would drown those that do.
    sample = b""
    while len(sample) < _SAMPLE_BYTES:
        chunk = stream.read(_SAMPLE_BYTES) + stream.readline(MAX_LINE_LENGTH)
        if not chunk:
            break
        require_size(stream.tell())
        if not _is_plain_ascii(chunk):
            lines = chunk.splitlines(keepends=True)
            sample += b"".join(line for line in lines if not _is_plain_ascii(line))
    guess = chardet.detect(
        sample or b" ",
        max_bytes=len(sample) + 1,
        include_encodings=_UNICODE if code_page else _UNICODE + _CODE_PAGES,
        no_match_encoding=None if code_page else "cp1252",
    )
    return guess["encoding"] or code_page or "utf-8"


def code_page_of(encoding: str) -> str:
    """Returns the usual name of an encoding, or "" if it is one of Unicode."""
    name = codecs.lookup(encoding).name
    return "" if name in _UNICODE else name


def _is_plain_ascii(content: bytes) -> bool:
    # Zero bytes among ASCII are a sign of UTF-16.
    return content.isascii() and b"\0" not in content


def _checked_lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE_LENGTH):
        if len(line) >= MAX_LINE_LENGTH:
            raise InputError(f"it has a line past the limit of {MAX_LINE_LENGTH:,} characters")
        yield line.replace("\0", "").lstrip("\ufeff")


def read_head(lines: Iterator[str]) -> list[str]:
    """Takes enough of the first lines to get past a long preamble."""
    head = []
    characters = 0
    for line in lines:
        head.append(line)
        characters += len(line)
        if len(head) == _HEAD_LINES or characters > 5 * MAX_LINE_LENGTH:
            break
    return head


def text_source(
    path: Path, head: list[str], rest: Iterator[str], encoding: str, options: ReadOptions
) -> Source:
    """Returns the rows of an open text file.

    Args:
        path: The file, whose size tells roughly how many rows it has.
        head: Its first lines, from `read_head`.
        rest: Its other lines.
        encoding: The name of its encoding.
        options: What the user has said about it.
    """
    separator = options.separator or find_separator(head)
    separator_name = _SEPARATOR_NAMES.get(separator, repr(separator))
    bytes_per_character = 2 if "16" in encoding else 1
    characters = path.stat().st_size // bytes_per_character
    return Source(
        rows=_split_lines(itertools.chain(head, rest), separator),
        description=f"{encoding}, separated by {separator_name}",
        separator=separator,
        estimated_rows=_estimate_rows(head, characters),
        estimated_characters=characters,
    )


def _estimate_rows(head: list[str], characters: int) -> int:
    if len(head) != _HEAD_LINES:
        return 0
    sample = head[len(head) // 2 :]
    rows = characters * len(sample) // max(1, sum(map(len, sample)))
    # Later lines may be longer than the sample, so the estimate errs on the low side.
    return rows * 3 // 4


def _split_lines(lines: Iterator[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line_number = 1
    width = 0
    try:
        for cells in reader:
            if reader.line_num > line_number and _swallows_rows(cells, width, separator):
                raise InputError(
                    f"a quote in line {line_number} is not closed, so it takes in the rows below it"
                )
            yield line_number, cells
            line_number = reader.line_num + 1
            width = len(cells) or width
    except csv.Error as error:
        raise InputError(f"line {line_number}: {error}; is a quote left open there?") from error


def _swallows_rows(cells: list[str], width: int, separator: str) -> bool:
    """Returns whether each line of a record that spans several would be a whole row by itself."""
    if separator == " ":
        return True
    lines = [line for line in separator.join(cells).splitlines() if line]
    min_lines = 2 if width > 2 else 3
    if width == 0 or len(lines) < min_lines:
        return False
    return all(line.count(separator) >= width - 1 for line in lines)
