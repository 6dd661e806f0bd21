"""Tells codes and lists that are written in digits from quantities."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise

import numpy as np

CODE_NAME = re.compile(r"(?i:(^|(?<!of)[\s_.-])(id|code|zip|zipcode|postcode|plz)$)|[a-z]I[Dd]$")
"""Finds the name of a column of codes, such as "shop_id" but not "lines of code"."""
_LIST = re.compile(r"[1-9]\d?(, ?[1-9]\d?)*")
_CODE = re.compile(r"\d{2,15}(\.\d{1,3})?")


def are_lists(cells: Collection[str], decimal_marks: Collection[str]) -> bool:
    """Returns whether cells like "2,4" list ticked options, and are not decimals like 2.4.

    Args:
        cells: The distinct cells of a column, without the empty ones.
        decimal_marks: The decimal marks that the other columns show.
    """
    if not all(map(_LIST.fullmatch, cells)):
        return False
    answers = [list(map(int, cell.split(","))) for cell in cells]
    lists = [options for options in answers if len(options) > 1]
    if not lists or any(len(set(options)) < len(options) for options in lists):
        return False
    if max(map(len, lists)) > 2 or set(decimal_marks) == {"."}:
        return True
    if "," in decimal_marks or not all(first < second for first, second in lists):
        return False
    # An option that comes second in one answer comes first in another.
    firsts = {options[0] for options in answers}
    seconds = {options[1] for options in lists}
    return len(seconds & firsts) >= max(2, len(seconds) / 2)


def are_padded_codes(counts: Counter[str]) -> bool:
    """Returns whether repeated values with leading zeros, like 041.9 or 02134, are codes.

    Args:
        counts: How often each cell of a column occurs, without the empty ones.
    """
    if 3 * len(counts) > counts.total() or not all(map(_CODE.fullmatch, counts)):
        return False
    wholes, _, decimals = zip(*(cell.partition(".") for cell in counts), strict=True)
    padded = sum(count for cell, count in counts.items() if cell.startswith("0"))
    if padded < 2 or len(set(map(len, wholes))) > 1 or len(counts) < 3:
        return False
    # A padded quantity has a fixed number of decimals, and values that lie close together.
    if len(set(map(len, decimals))) > 1:
        return True
    values = sorted(int(cell.replace(".", "")) for cell in counts)
    steps = [later - earlier for earlier, later in pairwise(values)]
    return bool(np.median(steps) > 5 * np.gcd.reduce(steps))
