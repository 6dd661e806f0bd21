"""Which columns are no use as inputs."""

import re
import shlex

import numpy as np

from evomlp import Column, InputError
from evomlp_tables.kinds import CODE_NAME
from evomlp_tables.sheet import LOST_FORMULAS, Sheet

MAX_CATEGORIES = 10_000
_NUMBERED = "serial|row|record|sample|case|order|invoice|ticket|part|item|customer|patient|subject|account|code"
_ID_NAME = re.compile(
    rf"(?i:^(index|number|row|key|serial|#|unnamed.*)$|^id[\s_](?![(\[])|(^|[\s_.-])(id|no|nr)\.?$|({_NUMBERED})[\s_-]?(number|index))"
    r"|[a-z]I[Dd]$"
)


def why_useless(sheet: Sheet, index: int, column: Column) -> str | None:
    """Returns the reason to leave a column out, if there is one."""
    values = column.values[~column.missing]
    distinct = len(np.unique(values))
    if not distinct:
        return LOST_FORMULAS if sheet.cells(index).lost_formulas else "empty"
    if distinct == 1 and (len(values) == len(column.values) or column.kind != "category"):
        return "constant"
    if column.kind == "category":
        return _why_useless_as_labels(column.name, distinct, len(values))
    if column.kind == "date" or sheet.numerals(index).time_form or (values % 1).any():
        return None
    counts_rows = len(values) >= 10 and distinct == len(values) and np.ptp(values) == distinct - 1
    are_years = values.min() >= 1800 and values.max() <= 2100
    is_named_so = is_named_like_an_id(column.name) or (column.name == "column1" and values.min() >= 10_000)
    # As pandas and R write it, perhaps after rows were picked or tables joined.
    is_an_index = index == 0 and sheet.has_header and sheet.is_unnamed(index)
    is_an_index &= distinct == len(values) or 2 * np.sum(np.diff(values) == 1) > len(values)
    if ((counts_rows or is_an_index) and not are_years) or (is_named_so and distinct > 0.8 * len(values)):
        return "an ID"
    return None


def _why_useless_as_labels(name: str, distinct: int, filled: int) -> str | None:
    if CODE_NAME.search(name) and distinct > MAX_CATEGORIES:
        return "an ID"
    if 2 * distinct > filled and (distinct >= 20 or distinct == filled > 5):
        return "an ID or free text"
    if distinct > MAX_CATEGORIES:
        raise InputError(
            f"{name!r} has {distinct:,} categories; the limit is {MAX_CATEGORIES:,}. Give --drop {shlex.quote(name)}."
        )
    return None


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))
