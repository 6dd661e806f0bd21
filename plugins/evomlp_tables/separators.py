"""Finds the separator of a text. CleverCSV decides, from a sample that is chosen here."""

import re
from collections import defaultdict

from evomlp_tables.layout import is_rule
from evomlp_tables.numerals import looks_like_number

_SEPARATORS = ",;\t|"
_SEPARATOR_OUTSIDE_PROSE = re.compile(r"[,;](?! )|[\t|]")
_SAMPLE_LINES = 40
_SAMPLE_CHARACTERS = 100_000


def find_separator(head: list[str]) -> str:
    """Returns the separator of the table among a file's first lines, or a comma if none shows."""
    import clevercsv

    lines = _sample_of_the_table(head)
    sample = "\n".join(lines)[:_SAMPLE_CHARACTERS]
    # Spaces stand within cells too, so they separate only where nothing else does, or where they
    # stand between numbers.
    candidates = [
        separator
        for separator in _SEPARATORS
        if separator in sample and not _spaces_separate_numbers(lines, separator)
    ]
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates or [" "])
    if dialect and dialect.delimiter:
        return dialect.delimiter
    return ","


def _sample_of_the_table(head: list[str]) -> list[str]:
    """Groups lines by the separators in them, and samples the group that is least like prose."""
    groups = defaultdict[str, list[str]](list)
    weights = defaultdict[str, float](float)
    for line in head:
        line = re.sub(" +", " ", line.strip(" \r\n"))
        if not line.strip() or is_rule([line.strip()]):
            continue
        separators = "".join(separator for separator in _SEPARATORS if separator in line)
        groups[separators].append(line)
        weights[separators] += _weight(line)
    if not groups:
        return []
    lines = groups[max(weights, key=lambda separators: weights[separators])]
    start = max(0, (len(lines) - _SAMPLE_LINES) // 2)
    return lines[start : start + _SAMPLE_LINES]


def _weight(line: str) -> float:
    """Returns a weight that grows with how dense the line is in digits and separators."""
    digits = sum(map(line.count, "0123456789"))
    separators = len(_SEPARATOR_OUTSIDE_PROSE.findall(line))
    return 0.1 + (digits + 3 * separators) ** 2 / len(line)


def _spaces_separate_numbers(lines: list[str], separator: str) -> bool:
    """Returns whether the lines begin with numbers that `separator` would leave in one cell."""
    for line in lines[-3:]:
        if not all(map(looks_like_number, line.split()[:2])):
            return False
        if not any(_is_several_numbers(cell.strip()) for cell in line.split(separator)):
            return False
    return True


def _is_several_numbers(cell: str) -> bool:
    return " " in cell and not looks_like_number(cell) and all(map(looks_like_number, cell.split()))
