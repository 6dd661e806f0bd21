"""Where the data begin, and which of the rows above them hold the names and the units."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from evomlp.encoding import fold
from evomlp_tables.body import Body, filled, is_value

_MOST_ROWS_UNDER_HEADER = 4


@dataclass(frozen=True)
class Layout:
    """Rows are counted among those that have any content."""

    body: Body
    first_data: int
    width: int
    header: list[str] = field(default_factory=list)
    header_rows: tuple[int, ...] = ()
    units: dict[int, str] = field(default_factory=dict)


def name_key(name: str) -> str:
    """What two spellings of one column's name share."""
    return fold(name.replace("_", " "))


def is_rule(row: list[str]) -> bool:
    """Whether the row is a line drawn across the table, as databases and Markdown print."""
    return any("---" in cell for cell in row) and not "".join(row).strip("-+|=: ")


def find_layout(rows: list[list[str]], has_header: bool | None, expected: Collection[str], *, is_text: bool) -> Layout:
    """Works from a file's first rows. `expected` are names that the caller believes the header to hold."""
    body = Body.of(rows, is_text)
    start = _start_of_data(rows, body)
    width = body.width if is_text else max(map(filled_length, rows[start:]))
    # A small whole number may be a column's position, which any data cell could equal.
    keys = {name_key(name) for name in expected if not (name.lstrip("-").isdecimal() and abs(int(name[:9])) <= width)}
    header = None if has_header is False else _header_row(rows, body, start, keys, bool(has_header))
    if header is None:
        return Layout(body, start, width)

    end = header + 1
    while end < min(len(rows) - 1, header + 1 + _MOST_ROWS_UNDER_HEADER) and _is_caption(rows[end:], body):
        end += 1
    header_rows, names = _joined_header(rows[:end], header, keys)
    if not is_text:
        names = names[: filled_length(names)]
    if is_text and len(names) == width - 1 and _are_row_names([row[0] for row in rows[end:] if len(row) == width]):
        names = ["", *names]
    captions = [row for row in rows[header_rows[-1] + 1 : end] if body.has_width(row)]
    return Layout(body, end, width, names, header_rows, dict(enumerate(captions[0])) if captions else {})


def _start_of_data(rows: list[list[str]], body: Body) -> int:
    """The first full row that agrees with the body, and the sparse ones that lead up to it."""

    def begins(index: int) -> bool:
        below = body.verdicts(rows[index + 1]) if index + 1 < len(rows) else []
        is_over_names = below.count(False) > 1 and True not in below
        return body.agrees(rows[index]) and body.is_full(rows[index]) and not is_over_names

    full = [index for index, row in enumerate(rows) if body.is_full(row)]
    start = next(filter(begins, full), full[0] if full else 0)
    while start and _is_sparse_or_ragged_data(rows[start - 1], body):
        start -= 1
    return start


def _is_sparse_or_ragged_data(row: list[str], body: Body) -> bool:
    """A first row that lacks a cell must not pass for a title."""
    return set(body.verdicts(row)) - {None} == {True} and (body.has_width(row) or abs(len(row) - body.width) == 1)


def _header_row(rows: list[list[str]], body: Body, start: int, keys: set[str], must_exist: bool) -> int | None:
    def likeness(index: int) -> tuple[bool, bool, int]:
        """How well the row would name the columns that the data fill."""
        row = rows[index]
        names = {cell for cell in row[: body.width] if is_value(cell) is False}
        return _spans(row, body), body.has_width(row), len(names)

    # Rows of settings may pass for the start of the data, so the names are looked for further down too.
    matches = [
        len(keys & set(map(name_key, set(row)))) if keys and (index <= start or not body.has_values(row)) else 0
        for index, row in enumerate(rows)
    ]
    nearest = range(max(0, start - 1 - _MOST_ROWS_UNDER_HEADER), start)
    if any(matches):
        return max(range(len(matches)), key=lambda index: (matches[index], _spans(rows[index], body), index in nearest))
    above = [index for index in nearest if body.is_full(rows[index])]
    # Whatever stands over a row with values in it, such as the key to a site's details, is no header of the data.
    after_values = [index for index in above if not any(map(body.agrees, rows[index + 1 : start]))]
    candidates = [index for index in after_values if _spans(rows[index], body) or not _has_numbers(rows[index])]
    if candidates:
        return max(candidates, key=likeness)
    if must_exist or False in body.verdicts(rows[start]) or _is_unlike_the_rest(rows[start:], body.value_columns):
        return start
    return None


def _spans(row: list[str], body: Body) -> bool:
    """Whether a row has a name for each column, give or take an index at its start or a target at its end."""
    return body.is_full(row) and (body.has_width(row) or abs(filled_length(row) - body.width) <= 1)


def filled_length(row: list[str]) -> int:
    """Up to its last filled cell."""
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _has_numbers(row: list[str]) -> bool:
    return True in map(is_value, row)


def _are_row_names(cells: list[str]) -> bool:
    """R writes no name over its row names, which are distinct words or row numbers."""
    are_numbers = all(cell.isdecimal() and len(cell) < 8 for cell in cells)
    return len(set(cells)) == len(cells) and (are_numbers or not any(map(is_value, cells)))


def _is_caption(rows: list[list[str]], body: Body) -> bool:
    """Whether the first of these rows has units or descriptions, and no values, over the columns of values."""
    row, verdicts = rows[0], body.verdicts(rows[0])
    if True in verdicts or not verdicts:
        return False
    if set(row) - {""} == {"-"}:  # None of the columns has a unit.
        return True
    words = [(index, cell) for index, cell in enumerate(row) if is_value(cell) is False]
    comes_again = any(later[index : index + 1] == [cell] for index, cell in words for later in rows[1:60])
    # With just one column of values, a bare word in it could be a typo.
    is_marked = all(re.search(r"[(\[%°/]", cell) for _, cell in words)
    return False in verdicts and not comes_again and (len(body.value_columns) > 1 or is_marked)


def _joined_header(rows: list[list[str]], header: int, keys: set[str]) -> tuple[tuple[int, ...], list[str]]:
    """A header with gaps or repeats is completed by the row under or over it, if that makes its names distinct."""
    own = rows[header]
    for top in (header, header - 1):
        if top < 0 or top + 1 >= len(rows) or filled(rows[top]) < 2:
            continue
        other = rows[header + 1 if top == header else top]
        has_gap = any(word and not name for name, word in zip(own[1:], other[1:], strict=False))
        if (has_gap or _has_repeats(own)) and (top == header or not _has_numbers(other)):
            names = _names_of_two_rows(rows[top], rows[top + 1], keys, leads_below=top < header)
            if not _has_repeats(names):
                return (top, top + 1), names
    return (header,), own


def _names_of_two_rows(upper: list[str], lower: list[str], keys: set[str], *, leads_below: bool) -> list[str]:
    """A name in the upper row reaches over the gaps to its right, as a merged cell does."""
    pairs: list[tuple[str, str]] = []
    for over, under in zip_longest(upper, lower, fillvalue=""):
        pairs.append((over or (pairs[-1][0] if pairs and under else ""), under))
    overs, unders = Counter(over for over, _ in pairs), Counter(lower)
    names = []
    for over, under in pairs:
        # Each part that would do alone: one that the caller expects, or else that of the leading row.
        alone = [part for part, counts in ((over, overs), (under, unders)) if part and counts[part] == 1]
        if under and unders[under] > 1 and name_key(over) not in keys:
            alone = []
        alone = sorted(alone[:: -1 if leads_below else 1], key=lambda part: name_key(part) not in keys)
        names.append(alone[0] if alone else " ".join(dict.fromkeys(filter(None, (over, under)))))
    return names


def _has_repeats(names: list[str]) -> bool:
    return len(set(names) - {""}) < filled(names)


def _is_unlike_the_rest(rows: list[list[str]], value_columns: list[int]) -> bool:
    """Names do not come again in their own columns, and those that are numbers, like wavelengths, rise evenly."""
    first, rest = rows[0], rows[1:]
    if first == [str(index) for index in range(len(first))]:  # What pandas calls columns that have no names.
        return len(first) > 3 or not any(cell.isdecimal() for row in rest for cell in row[:1])
    worded = sorted(set(range(len(first))) - set(value_columns))
    repeated = sum(any(row[index : index + 1] == [first[index]] for row in rest) for index in worded)
    if not value_columns:
        return 2 * repeated < len(first)
    names = [first[index] for index in value_columns if index < len(first)]
    if repeated or not worded or len(names) < 3 or not all(name.isdecimal() and len(name) < 10 for name in names):
        return False
    steps = {later - earlier for earlier, later in pairwise(map(int, names))}
    return len(steps) == 1 and min(steps) > 0
