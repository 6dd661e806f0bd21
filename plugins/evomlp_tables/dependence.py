"""Rows that would give one another away across a random split: one subject's, neighbours in time, and copies."""

from dataclasses import dataclass
from typing import Literal

from evomlp import Table


@dataclass(frozen=True)
class Dependence:
    """A structure among the rows that every split must respect."""

    kind: Literal["subjects", "sequence", "copies"]
    table: Table
    """The table with its groups, or in its order."""
    note: str
    careful: str
    """What a score is for when the structure is respected, such as "for a new speaker"."""
    random: str = ""
    """What it is for under a random split. It is empty if the user has chosen, or if it makes no difference."""
    gain: float = 0.0
    """How much a random split flatters a quick model."""
    subject: str | None = None
    """The column that names the subjects, if it is no use as an input for new ones."""
    option: str = ""
    """How a user asks for this split."""
