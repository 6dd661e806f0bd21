"""A study's results, read from its folder."""

import csv
import io
import json
import logging
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from evomlp.data import Array
from evomlp.errors import InputError, suggest
from evomlp.files import as_csv_text
from evomlp.study.database import Damaged
from evomlp.study.record import StudyRecord
from evomlp.study.run import Outcome
from evomlp.study.store import ARRAYS, Store

log = logging.getLogger("evomlp")


@dataclass(frozen=True, repr=False)
class Results:
    """The runs of the latest plan that have ended, by (data set, optimizer) and then by run number."""

    folder: Path
    record: StudyRecord
    outcomes: dict[tuple[str, str], dict[int, Outcome]]
    damaged: str = ""
    """Names the stored runs that fail their checksums. They are left out, as if they had not ended."""

    def __repr__(self) -> str:
        return f"<Results of {self.record.name!r}: {self.ended} runs, {len(self.failures)} failed, in {self.folder}>"

    @property
    def ended(self) -> int:
        return sum(map(len, self.outcomes.values()))

    @property
    def pending(self) -> int:
        return self.record.runs * len(self.record.cells) - self.ended

    @cached_property
    def failures(self) -> list[tuple[str, str, int, str]]:
        """Data set, optimizer, run and cause."""
        return [
            (*cell, run, each.error) for cell, runs in self.outcomes.items() for run, each in runs.items() if each.error
        ]

    @property
    def environments(self) -> list[dict[str, str]]:
        texts = {each.environment for runs in self.outcomes.values() for each in runs.values() if each.environment}
        return [json.loads(text) for text in sorted(texts)]

    @property
    def evaluators(self) -> list[str]:
        runs = (each for runs in self.outcomes.values() for each in runs.values())
        return sorted({each.details["evaluator"] for each in runs if not each.error})

    def values(self, dataset: str, optimizer: str, column: str) -> Array:
        """One value for each planned run, NaN where it failed or has not ended. Runs of one number are paired."""
        if (dataset, optimizer) not in self.outcomes:
            self.check_labels(dataset, optimizer)
        if self.columns and column not in self.columns:
            raise InputError(f"this study has no column {column!r}. {suggest(column, self.columns)}")
        values = np.full(self.record.runs, np.nan)
        for run, each in self.outcomes[dataset, optimizer].items():
            if not each.error:
                own = {"seconds": each.seconds, "evaluations": each.evaluations}
                values[run] = each.scores.get(column, each.details.get(column, own.get(column, np.nan)))
        return values

    @cached_property
    def columns(self) -> list[str]:
        """What `values` can give; nothing until a run has finished."""
        finished = (each for runs in self.outcomes.values() for each in runs.values() if not each.error)
        names = (name for each in finished for name in ("seconds", "evaluations", *each.scores, *each.details))
        return [name for name in dict.fromkeys(names) if name != "evaluator"]

    def arrays(self, dataset: str, optimizer: str, name: str, run: int | None = None) -> list[Array]:
        """The "curve", "fitted" or "weights" of one finished run, or of all."""
        if name not in ARRAYS:
            raise InputError(f"a run has no array {name!r}. {suggest(name, ARRAYS)}")
        self.check_labels(dataset, optimizer)
        outcomes = [each for number, each in self.outcomes[dataset, optimizer].items() if run in (None, number)]
        with Store(self.folder) as store:
            return [each.arrays[name] for each in map(store.whole, outcomes) if name in each.arrays]

    def check_labels(self, dataset: str, optimizer: str) -> None:
        """Raises InputError, with a suggestion, for a label that this study does not have."""
        labels = {"data set": [each.label for each in self.record.datasets], "optimizer": self.record.optimizers}
        for (kind, known), label in zip(labels.items(), (dataset, optimizer), strict=True):
            if label not in known:
                raise InputError(f"this study has no {kind} {label!r}. {suggest(label, known)}")

    def rows(self) -> list[dict[str, Any]]:
        """One dict for each run: the rows of runs.csv."""
        return [
            {"dataset": dataset, "optimizer": optimizer, "run": run, "status": "failed" if each.error else "ok"}
            | {"evaluations": each.evaluations, "seconds": each.seconds}
            | {column: score for column, score in each.scores.items() if not column.startswith("baseline_")}
            | {"evaluator": each.details.get("evaluator"), "clipped": each.details.get("clipped"), "error": each.error}
            for (dataset, optimizer), runs in self.outcomes.items()
            for run, each in runs.items()
        ]

    def to_dataframe(self) -> Any:
        """`rows` as a pandas DataFrame."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_dataframe needs pandas: pip install pandas. rows() works without it.") from error
        return pandas.DataFrame(self.rows(), columns=self._csv_columns())

    def to_csv(self) -> str:
        """The text of runs.csv."""
        columns, text = self._csv_columns(), io.StringIO()
        writer = csv.writer(text)
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in self.rows())
        return text.getvalue()

    def _csv_columns(self) -> list[str]:
        names = dict.fromkeys(metric.name for dataset in self.record.datasets for metric in dataset.metrics)
        scores = [f"{part}_{name}" for part in ("test", "train") for name in names]
        first = ["dataset", "optimizer", "run", "status", "evaluations", "seconds", "train_loss"]
        return [*first, *scores, "evaluator", "clipped", "error"]


def load_results(folder: str | Path) -> Results:
    """Works on a study that is still running, and needs neither its plugins nor its data."""
    advice = "Running the study again keeps the sound runs and computes the others."
    try:
        with Store(Path(folder)) as store:
            if (record := store.record()) is None:
                raise InputError(f"the study in {folder} has not started")
            by_key, damaged = store.outcomes(record), store.damaged_runs(record)
    except Damaged as damage:
        raise InputError(f"{damage}. {advice}") from damage
    if damaged:
        log.warning("%s is damaged: these results leave out %s. %s", store.path, damaged, advice)
    outcomes = {(cell.dataset, cell.optimizer): by_key[cell.key] for cell in record.cells}
    return Results(Path(folder), record, outcomes, damaged)


def _cell(value: object) -> object:
    if isinstance(value, float) and math.isnan(value):
        return None
    return as_csv_text(value) if isinstance(value, str) else value
