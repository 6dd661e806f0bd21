"""Keeps lists in notes and messages short."""

from collections.abc import Sequence


def list_briefly(items: list[str], most: int) -> str:
    """Lists the first `most` items, and counts the others.

    Example:
        >>> list_briefly(["a", "b", "c", "d"], 2)
        'a, b and 2 more'
    """
    text = ", ".join(items[:most])
    if len(items) > most:
        text += f" and {len(items) - most:,} more"
    return text


def format_lines(lines: Sequence[int]) -> str:
    """Lists line numbers briefly, as at most five ranges.

    Example:
        >>> format_lines([1, 2, 3, 4, 7, 8])
        '1-4, 7, 8'
    """
    ranges: list[list[int]] = []
    for line in sorted(lines):
        if ranges and line == ranges[-1][-1] + 1:
            ranges[-1].append(line)
        else:
            ranges.append([line])
    parts = []
    for consecutive in ranges[:5]:
        if len(consecutive) > 2:
            parts.append(f"{consecutive[0]}-{consecutive[-1]}")
        else:
            parts.extend(map(str, consecutive))
    text = ", ".join(parts)
    if len(ranges) > 5:
        text += f" and {sum(map(len, ranges[5:])):,} more"
    return text
