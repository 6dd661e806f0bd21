"""Brings the plans and runs of a format 1 store to today's form."""

from typing import Any

import numpy as np

from evomlp.problems import Problem
from evomlp.registry import installed
from evomlp.study.arrays import pack_arrays
from evomlp.study.single_run import BEST, CURVE

_ARRAYS = {"weights": (BEST, -1), "curve": (CURVE, (2, -1)), "fitted": ("fitted", (2, -1))}
"""By column of format 1, the array's name today and its shape."""


def record_from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    """Returns a plan's JSON in the form of `StudyRecord`."""
    # Format 1 could run only the default problem, so that is who can read its entries.
    default_problem: Any = installed().default(Problem)
    problems = []
    for entry in record["datasets"]:
        description = default_problem.describe_format_1(entry).model_dump(mode="json")
        planned = {key: entry[key] for key in ("label", "dimension", "evaluations", "settings")}
        problems.append(description | planned)
    cells = [cell | {"problem": cell["dataset"]} for cell in record["cells"]]
    return record | {"datasets": problems, "cells": cells}


def run_from_format_1(row: dict[str, Any]) -> dict[str, Any]:
    """Returns a row of the runs table with today's columns. Its texts are already looked up."""
    arrays = {
        name: np.frombuffer(row[column], "<f8").reshape(shape)
        for column, (name, shape) in _ARRAYS.items()
        if row[column]
    }
    kept = {column: value for column, value in row.items() if column not in _ARRAYS}
    return kept | {"search": "", "plan": "", "reads": "{}", "arrays": pack_arrays(arrays)}
