"""What a store remembers of a plan: plain JSON, which a report reads without the plugins or the data."""

import json
from typing import Any

from pydantic import BaseModel

from evomlp.data import Task


class MeasureRecord(BaseModel):
    name: str
    higher_is_better: bool
    ideal: float


class DatasetRecord(BaseModel):
    label: str
    checksum: str
    credit: str
    notes: list[str]
    task: Task
    rows: int
    columns: int
    target: str
    classes: list[str]
    split: str
    """The kind of split that "auto" came to."""
    train_rows: int
    test_rows: int
    dimension: int
    evaluations: int
    fitness: MeasureRecord
    metrics: list[MeasureRecord]
    settings: dict[str, Any]
    points: list[tuple[float, float]]
    """Some rows of a one-input regression, to draw."""
    reading: dict[str, Any] | None = None
    """How its file was read, if it came from one."""
    same_rows_as: str | None = None
    """The label of the first data set in the study that has these rows, if that is another."""

    @property
    def score(self) -> str:
        """The column that ranks the optimizers."""
        return f"{'test' if self.test_rows else 'train'}_{self.metrics[0].name}"


class CellRecord(BaseModel):
    """One optimizer on one data set. Its runs are stored under `key`."""

    key: str
    search: str = ""
    """Cells that share it differ only in what they measure, so one's weights serve the other."""
    dataset: str
    optimizer: str
    options: dict[str, Any]
    code: dict[str, str]
    unchanged_reads: list[str] = []
    """Digests of what stored runs had read, for those that the plan found it could reuse."""


class StudyRecord(BaseModel):
    name: str
    seed: int
    runs: int
    spec: dict[str, Any]
    datasets: list[DatasetRecord]
    optimizers: list[str]
    cells: list[CellRecord]
    citations: dict[str, list[str]]
    """BibTeX entries by optimizer."""
    token: str = ""
    """Drawn anew for each plan, and stored with the runs that the plan computes."""

    def to_text(self) -> str:
        return json.dumps(self.model_dump(mode="json"))  # Unlike pydantic's own, it takes any file's name.
