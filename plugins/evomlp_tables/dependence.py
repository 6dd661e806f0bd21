"""Describes rows that would leak into one another across a random split.

Such rows belong to one subject, are neighbours in time, or are copies.
"""

from dataclasses import dataclass
from typing import Literal

from evomlp import Table


@dataclass(frozen=True)
class Dependence:
    """A structure among the rows that every split must respect."""

    kind: Literal["subjects", "sequence", "copies"]
    table: Table
    """The table with its groups, or in its order in time."""
    note: str
    """The sentence that tells the user about the structure."""
    careful: str
    """What a score holds for when the structure is respected, such as "for a new speaker"."""
    random: str = ""
    """What a score holds for under a random split.

    It is empty if the user has chosen the split, or if the split makes no difference.
    """
    gain: float = 0.0
    """How much better a quick model scores under a random split; see `probe.Optimism`."""
    subject: str | None = None
    """The column that names the subjects, if it is no use as an input for new ones."""
    option: str = ""
    """The command line's options that ask for this split, if there are any."""
