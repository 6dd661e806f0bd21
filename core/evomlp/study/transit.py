"""What travels from the planning process to a worker. Only here is anything pickled."""

import hashlib
import pickle
import threading
from dataclasses import dataclass
from typing import Any

from evomlp.study.single_run import Outcome
from evomlp.usercode import scripts

_opening = threading.Lock()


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
    threads: int = 1
    time_limit: float | None = None
    stored: Outcome | None = None


class SharedData:
    """A problem's data. They travel as bytes, so that only a worker needs their classes.

    Attributes:
        checksum: Names them, to the workers and in the keys of stored runs.
        size: Their bytes in transit, which is 0 if they have not travelled.
    """

    def __init__(self, data: Any, checksum: str = "") -> None:
        self._data = data
        self._packed: bytes | None = None
        self.checksum = checksum or hashlib.sha256(scripts.pack(data)).hexdigest()
        self.size = 0

    def open(self) -> Any:
        """Returns the data, which are unpickled at the first call."""
        with _opening:
            if self._packed is not None:
                self._data = pickle.loads(self._packed)
                self._packed = None
        return self._data

    def __getstate__(self) -> dict[str, Any]:
        packed = self._packed or scripts.pack(self._data)
        return {"_data": None, "_packed": packed, "checksum": self.checksum, "size": len(packed)}
