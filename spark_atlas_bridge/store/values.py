"""What many facts share, stored once and named by its row: texts, jobs and timelines."""

from __future__ import annotations

import hashlib
from functools import cached_property
from typing import Any, TypeVar

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets, identity

_T = TypeVar("_T")
_JOB = "name, user, is_certain, ran, imported"


def earliest_kept(database: Database) -> int:
    """Before this time, the store may no longer know what was true."""
    return int(database.value("SELECT value FROM about WHERE name = 'expired'") or 0)


class Values:
    """It lasts one transaction, as a rollback or another process may reuse the rows it knows.

    A timeline is one dataset in one cluster.
    """

    def __init__(self, database: Database, datasets: Datasets, cluster: str) -> None:
        self.cluster = cluster
        self.new_timelines: list[DatasetId] = []
        self._db = database
        self._datasets = datasets
        self._by_row: dict[int, Any] = {}
        self._rows: dict[int, tuple[int, object]] = {}  # by `id`, as hashing a lineage is slow
        self._job_rows: dict[tuple[object, ...], int] = {}
        self._jobs: dict[int, Any] = {}
        self._timelines: dict[DatasetId, int] = {}
        self._names: dict[int, DatasetId] = {}

    def text_id(self, value: object) -> int:
        if id(value) not in self._rows:
            text = codec.encode(value)
            digest = hashlib.sha256(text.encode()).digest()[:16]
            row = self._db.value("SELECT id FROM texts WHERE digest = ?", digest)
            row = row or self._db.insert("INSERT INTO texts VALUES (NULL, ?, ?)", digest, text)
            self._by_row.setdefault(row, value)
            self._rows[id(value)] = row, value
        return self._rows[id(value)][0]

    def value(self, kind: type[_T], row: int) -> _T:
        if row not in self._by_row:
            text = self._db.value("SELECT CAST(text AS BLOB) FROM texts WHERE id = ?", row)
            self._by_row[row] = value = codec.decode(kind, text, lenient=True)
            self._rows[id(value)] = row, value
        found: _T = self._by_row[row]
        return found

    def job_id(self, run: Run) -> int:
        ran = bool(run.application) and not run.imported
        job = (run.job, run.user, run.job_is_certain, ran, run.imported)
        if job not in self._job_rows:
            find = f"SELECT id FROM jobs WHERE ({_JOB}) = (?, ?, ?, ?, ?)"
            add = "INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, ?)"
            self._job_rows[job] = self._db.value(find, *job) or self._db.insert(add, *job)
        return self._job_rows[job]

    def run(self, job: int, at: int, application: str) -> Run:
        """A job that was only stated has no application, whichever is given."""
        if job not in self._jobs:
            query = f"SELECT {_JOB} FROM jobs WHERE id = ?"
            (self._jobs[job],) = self._db.rows(query, job)
        name, user, is_certain, ran, imported = self._jobs[job]
        return Run(name, at, bool(is_certain), user, application if ran else "", bool(imported))

    def find_timeline(self, dataset: DatasetId) -> int | None:
        if dataset not in self._timelines:
            row = self._db.value(
                "SELECT t.id FROM datasets d JOIN timelines t ON (dataset, cluster) = (d.id, ?)"
                " WHERE name = ?",
                self.cluster,
                str(dataset),
            )
            if row is None:
                return None
            self._timelines[dataset], self._names[row] = row, dataset
        return self._timelines[dataset]

    def timeline(self, dataset: DatasetId, at: int | None = None) -> int:
        """Made if missing. `at` is the time of a fact that is about to be added to it."""
        if (row := self.find_timeline(dataset)) is None:
            add = "INSERT INTO timelines (dataset, cluster) VALUES (?, ?)"
            row = self._db.insert(add, self._datasets.add(dataset), self.cluster)
            self._timelines[dataset], self._names[row] = row, dataset
            self.new_timelines.append(dataset)
        if at is not None:
            older = "UPDATE timelines SET oldest = ?1 WHERE id = ?2 AND coalesce(oldest > ?1, 1)"
            self._db.rows(older, at, row)
        return row

    def kept_since(self, dataset: DatasetId) -> int:
        """The dataset's earlier facts have expired, so its entries until then can never change."""
        query = "SELECT kept_since FROM timelines WHERE id = ?"
        return self._db.value(query, self.find_timeline(dataset)) or 0 if self.expired else 0

    @cached_property
    def expired(self) -> int:
        """The latest time before which any facts have expired."""
        return earliest_kept(self._db)

    def forget_timeline(self, dataset: DatasetId) -> None:
        self._db.rows("DELETE FROM timelines WHERE id = ?", self.find_timeline(dataset))
        self._names.pop(self._timelines.pop(dataset, 0), None)
        self._datasets.forget_if_unused(dataset)

    def dataset(self, timeline: int) -> DatasetId:
        if timeline not in self._names:
            query = (
                "SELECT identity FROM timelines t JOIN datasets d ON d.id = dataset WHERE t.id = ?"
            )
            self._names[timeline] = identity(self._db.value(query, timeline))
        return self._names[timeline]
