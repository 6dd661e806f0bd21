"""What travels from the planning process to a worker. Only here is anything pickled."""

import pickle
from dataclasses import dataclass, field
from typing import Any

from evomlp.problems import Score
from evomlp.study.single_run import Outcome


@dataclass(frozen=True)
class Payload:
    """All that a worker needs of a cell, besides its data.

    Attributes:
        plan: The plan's token.
        packages: The top-level modules of its components, whose reads the worker observes.
        digests: The name and digest of each, which the worker's own code must match.
        pickled: The problem and the optimizer.
    """

    plan: str
    packages: tuple[str, ...]
    digests: tuple[tuple[str, str], ...]
    pickled: bytes


@dataclass(frozen=True)
class Assignment:
    """One run for a worker to perform.

    Attributes:
        payload: Its cell.
        checksum: Names its data, or is empty if there are none.
        number: Of the run.
        seed: Of the study.
        evaluations: The budget.
        loss_column: The score that holds the loss.
        ranking: The score that ranks the optimizers.
        threads: How many the run may use.
        time_limit: In seconds.
        stored: A stored search, which needs only to be assessed.
    """

    payload: Payload
    checksum: str
    number: int
    seed: int
    evaluations: int
    loss_column: str
    ranking: Score
    threads: int = 1
    time_limit: float | None = None
    stored: Outcome | None = None


@dataclass(frozen=True, eq=False)
class SharedData:
    """A problem's data. They travel as bytes, so that only a worker needs their classes.

    Attributes:
        pickled: What the problem loaded.
        checksum: Names them, to the workers and in the keys of stored runs.
    """

    pickled: bytes = field(repr=False)
    checksum: str

    def copy(self) -> Any:
        """Returns the data for one run, so that a run which edits them cannot reach the next."""
        return pickle.loads(self.pickled)
