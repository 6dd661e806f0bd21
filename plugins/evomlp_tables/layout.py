"""Finds where the data begin, and which of the rows above them hold the names and the units."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from evomlp import label_key
from evomlp_tables.body import Body, count_filled, is_value

_MAX_ROWS_UNDER_HEADER = 4


@dataclass(frozen=True)
class Layout:
    """Where the parts of a table stand. Rows are indexed among those that have any content."""

    body: Body
    first_data: int
    """The index of the first row of data."""
    width: int
    header: list[str] = field(default_factory=list)
    """The names of the columns as they were written. It is empty if there is no header."""
    header_rows: tuple[int, ...] = ()
    """The indices of the one or two rows that hold the names."""
    units: dict[int, str] = field(default_factory=dict)
    """For each column, its cell in a row of units under the header."""


def name_key(name: str) -> str:
    """Returns a key that all spellings of one column's name share.

    Example:
        >>> name_key("Flow_Rate") == name_key("flow  rate")
        True
    """
    return label_key(name.replace("_", " "))


def is_rule(row: list[str]) -> bool:
    """Returns whether the row is a line drawn across the table, as databases and Markdown print."""
    return any("---" in cell for cell in row) and not "".join(row).strip("-+|=: ")


def filled_length(row: list[str]) -> int:
    """Returns the length of a row up to its last filled cell."""
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def find_layout(
    rows: list[list[str]], has_header: bool | None, expected: Collection[str], *, is_text: bool
) -> Layout:
    """Finds the header, the units and the first row of data.

    Args:
        rows: The first rows of a file that have any content.
        has_header: Whether there is a header, or None to find that out.
        expected: Names that the caller believes the header to hold.
        is_text: Whether the file is text, and not a workbook.
    """
    body = Body.of(rows, is_text)
    start = _start_of_data(rows, body)
    width = body.width if is_text else max(map(filled_length, rows[start:]))
    if has_header is False:
        return Layout(body, start, width)
    # A column may be asked for by its position, which any cell of data could equal.
    expected_keys = {name_key(name) for name in expected if not _is_position(name, width)}
    header = _find_header(rows, body, start, expected_keys, must_exist=bool(has_header))
    if header is None:
        return Layout(body, start, width)

    first_data = _end_of_captions(rows, body, header)
    header_rows, names = _complete_header(rows[:first_data], header, expected_keys)
    if not is_text:
        names = names[: filled_length(names)]
    elif len(names) == width - 1 and _begin_with_row_names(rows[first_data:], width):
        names = ["", *names]
    captions = [row for row in rows[header_rows[-1] + 1 : first_data] if body.has_width(row)]
    units = dict(enumerate(captions[0])) if captions else {}
    return Layout(body, first_data, width, names, header_rows, units)


def _is_position(name: str, width: int) -> bool:
    return name.removeprefix("-").isdecimal() and abs(int(name[:9])) <= width


def _start_of_data(rows: list[list[str]], body: Body) -> int:
    """Returns the first full row that agrees with the body, or sparse data that lead up to it."""
    full_rows = [index for index, row in enumerate(rows) if body.is_full(row)]
    start = full_rows[0] if full_rows else 0
    for index in full_rows:
        if body.agrees(rows[index]) and not _stands_over_names(rows, index, body):
            start = index
            break
    while start and _is_sparse_or_ragged_data(rows[start - 1], body):
        start -= 1
    return start


def _stands_over_names(rows: list[list[str]], index: int, body: Body) -> bool:
    if index + 1 == len(rows):
        return False
    are_values = body.check_values(rows[index + 1])
    return are_values.count(False) > 1 and True not in are_values


def _is_sparse_or_ragged_data(row: list[str], body: Body) -> bool:
    """Returns whether a row is data that lack a cell, which must not pass for a title."""
    are_values = body.check_values(row)
    if False in are_values or True not in are_values:
        return False
    return body.has_width(row) or abs(len(row) - body.width) == 1


def _find_header(
    rows: list[list[str]], body: Body, start: int, expected_keys: set[str], *, must_exist: bool
) -> int | None:
    """Returns the index of the row of names, given that the data seem to begin at `start`."""
    just_above = range(max(0, start - 1 - _MAX_ROWS_UNDER_HEADER), start)

    matches = _count_expected_names(rows, body, start, expected_keys)
    if any(matches):
        return max(
            range(len(rows)),
            key=lambda index: (matches[index], _spans(rows[index], body), index in just_above),
        )

    candidates = [index for index in just_above if _could_be_header(rows[index:start], body)]
    if candidates:
        return max(candidates, key=lambda index: _merit_as_header(rows[index], body))

    has_word_over_values = False in body.check_values(rows[start])
    if must_exist or has_word_over_values or _is_unlike_the_rest(rows[start:], body.value_columns):
        return start
    return None


def _count_expected_names(
    rows: list[list[str]], body: Body, start: int, expected_keys: set[str]
) -> list[int]:
    """Returns how many of the expected names each row holds."""
    counts = [0] * len(rows)
    if not expected_keys:
        return counts
    for index, row in enumerate(rows):
        # Rows of settings may pass for the start of the data, so look further down too.
        if index <= start or not body.has_values(row):
            counts[index] = len(expected_keys & set(map(name_key, set(row))))
    return counts


def _could_be_header(rows: list[list[str]], body: Body) -> bool:
    """Returns whether the first of these rows, which end just above the data, could name them."""
    row, *rows_between = rows
    # Whatever stands over another row of values, such as a site's details, names that row.
    if not body.is_full(row) or any(map(body.agrees, rows_between)):
        return False
    return _spans(row, body) or not _has_any_value(row)


def _merit_as_header(row: list[str], body: Body) -> tuple[bool, bool, int]:
    """Returns a sort key for how well the row would name the columns that the data fill."""
    words = {cell for cell in row[: body.width] if is_value(cell) is False}
    return _spans(row, body), body.has_width(row), len(words)


def _spans(row: list[str], body: Body) -> bool:
    """Returns whether a row has a name for each column, give or take an index or a target."""
    return body.is_full(row) and (body.has_width(row) or abs(filled_length(row) - body.width) <= 1)


def _has_any_value(row: list[str]) -> bool:
    return True in map(is_value, row)


def _is_unlike_the_rest(rows: list[list[str]], value_columns: list[int]) -> bool:
    """Returns whether the first row holds names, although it looks like data."""
    first, *rest = rows
    # This is what pandas calls columns that have no names.
    if first == [str(index) for index in range(len(first))]:
        return len(first) > 3 or not any(row and row[0].isdecimal() for row in rest)

    # A name does not come again in the column under it.
    word_columns = set(range(len(first))) - set(value_columns)
    repeated = sum(_occurs_in_column(first[index], index, rest) for index in word_columns)
    if not value_columns:
        return 2 * repeated < len(first)
    if repeated or not word_columns:
        return False
    return _rise_evenly([first[index] for index in value_columns if index < len(first)])


def _occurs_in_column(cell: str, index: int, rows: list[list[str]]) -> bool:
    return any(index < len(row) and row[index] == cell for row in rows)


def _rise_evenly(cells: list[str]) -> bool:
    """Returns whether the cells are whole numbers in equal steps, as wavelengths would be."""
    if len(cells) < 3 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    steps = {later - earlier for earlier, later in pairwise(map(int, cells))}
    return len(steps) == 1 and min(steps) > 0


def _begin_with_row_names(rows: list[list[str]], width: int) -> bool:
    """Returns whether the first cells are distinct words or row numbers, which R leaves unnamed."""
    cells = [row[0] for row in rows if len(row) == width]
    are_row_numbers = all(cell.isdecimal() and len(cell) < 8 for cell in cells)
    return len(set(cells)) == len(cells) and (are_row_numbers or not _has_any_value(cells))


def _end_of_captions(rows: list[list[str]], body: Body, header: int) -> int:
    """Returns the index of the first row after the header and its rows of units or descriptions."""
    end = header + 1
    limit = min(len(rows) - 1, end + _MAX_ROWS_UNDER_HEADER)
    while end < limit and _is_caption(rows[end], rows[end + 1 : end + 60], body):
        end += 1
    return end


def _is_caption(row: list[str], rows_below: list[list[str]], body: Body) -> bool:
    """Returns whether a row has units or descriptions, and no values, in the columns of values."""
    are_values = body.check_values(row)
    if True in are_values or not are_values:
        return False
    if set(row) - {""} == {"-"}:  # None of the columns has a unit.
        return True
    if False not in are_values:
        return False
    words = {index: cell for index, cell in enumerate(row) if is_value(cell) is False}
    if any(_occurs_in_column(word, index, rows_below) for index, word in words.items()):
        return False
    # With just one column of values, a bare word in it could be a typo.
    look_like_units = all(re.search(r"[(\[%°/]", word) for word in words.values())
    return len(body.value_columns) > 1 or look_like_units


def _complete_header(
    rows: list[list[str]], header: int, expected_keys: set[str]
) -> tuple[tuple[int, ...], list[str]]:
    """Joins a header that has gaps or repeats with the row under or over it.

    Args:
        rows: The rows above the data.
        header: The index of the row of names.
        expected_keys: The `name_key` of each name that the caller expects.

    Returns:
        The indices of the rows that were used, and the names. The header stands alone unless
        another row makes its names distinct.
    """
    for other in (header + 1, header - 1):
        if not 0 <= other < len(rows) or not _is_incomplete(rows[header], rows[other]):
            continue
        upper, lower = sorted((header, other))
        is_above = other < header
        if count_filled(rows[upper]) < 2 or (is_above and _has_any_value(rows[other])):
            continue
        names = _join_names(rows[upper], rows[lower], expected_keys, prefer_lower=is_above)
        if not _has_repeats(names):
            return (upper, lower), names
    return (header,), rows[header]


def _is_incomplete(names: list[str], other_row: list[str]) -> bool:
    """Returns whether the names have repeats, or a gap that the other row would fill."""
    pairs = zip(names[1:], other_row[1:], strict=False)
    return any(cell and not name for name, cell in pairs) or _has_repeats(names)


def _has_repeats(names: list[str]) -> bool:
    return len(set(names) - {""}) < count_filled(names)


def _join_names(
    upper: list[str], lower: list[str], expected_keys: set[str], *, prefer_lower: bool
) -> list[str]:
    """Names each column by its cell in one row if that is distinct, and otherwise by both."""
    pairs = _pair_names(upper, lower)
    upper_counts = Counter(over for over, _ in pairs)
    lower_counts = Counter(lower)
    names = []
    for over, under in pairs:
        # Over a repeated name stands the name of a group, unless the caller asks for it.
        needs_both = under and lower_counts[under] > 1 and name_key(over) not in expected_keys
        sufficient = []
        if over and upper_counts[over] == 1 and not needs_both:
            sufficient.append(over)
        if under and lower_counts[under] == 1:
            sufficient.append(under)
        if prefer_lower:
            sufficient.reverse()
        sufficient.sort(key=lambda part: name_key(part) not in expected_keys)
        if sufficient:
            names.append(sufficient[0])
        elif over and under and over != under:
            names.append(f"{over} {under}")
        else:
            names.append(over or under)
    return names


def _pair_names(upper: list[str], lower: list[str]) -> list[tuple[str, str]]:
    """Pairs the two rows' cells. An upper name covers the gaps to its right, like a merged cell."""
    pairs = []
    previous = ""
    for over, under in zip_longest(upper, lower, fillvalue=""):
        if under and not over:
            over = previous
        pairs.append((over, under))
        previous = over
    return pairs
