"""The facts in the store: taking them in, and reading them back for a replay."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from spark_atlas_bridge.lineage import folders
from spark_atlas_bridge.lineage.facts import END, Fact, Position, What, before
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage, System
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets
from spark_atlas_bridge.store.values import Values

_COLUMNS = "timeline, at, what, content, job, application, rows, description, is_scratch, read_at"
# Spelled as in the partial indexes, or SQLite would not use those.
_OF_A_LIFE = f"what <= {What.KEEP:d}"
_RENAMES = f"what IN ({What.LEAVE:d}, {What.RENAME_COLUMN:d})"
_KEEPS = f"what = {What.KEEP:d}"
_LAST_LOCATING = f"""(location OR what <= {What.CREATE:d}) AND (at, what) < (?, ?)
    AND NOT (SELECT imported FROM jobs WHERE id = job) ORDER BY at DESC, what DESC LIMIT 1"""
_WHATS = {each.value: each for each in What}


class Facts:
    """Of one cluster, within one transaction."""

    def __init__(self, database: Database, datasets: Datasets, values: Values) -> None:
        self._db = database
        self._datasets = datasets
        self._values = values

    def add(self, fact: Fact) -> bool:
        """Returns whether it is new."""
        values, described = self._values, fact.description
        content = fact.lineage or fact.other or fact.detail or None
        # What changes at each creation would make a nightly table's description a new one.
        lasting = described and replace(described, created_at=None)
        return self._db.changed(
            "INSERT OR IGNORE INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            values.timeline(fact.dataset, fact.run.at),
            fact.run.at,
            fact.what.value,
            values.text_id(content) if content else 0,
            values.job_id(fact.run),
            fact.run.application,
            fact.rows,
            lasting and values.text_id(lasting),
            fact.is_scratch,
            values.text_id(described.location) if described and described.location else None,
            fact.read_at or None,
            fact.reads_since and fact.run.at - fact.reads_since,
        )

    def previous(self, dataset: DatasetId, position: Position) -> Fact | None:
        where = f"{_OF_A_LIFE} AND (at, what) < (?, ?) ORDER BY at DESC, what DESC LIMIT 1"
        return next(iter(self._select(dataset, where, *position, index="facts_of_lives")), None)

    def next(self, dataset: DatasetId, position: Position) -> Fact | None:
        where = f"{_OF_A_LIFE} AND (at, what) > (?, ?) ORDER BY at, what LIMIT 1"
        return next(iter(self._select(dataset, where, *position, index="facts_of_lives")), None)

    def kept(self, dataset: DatasetId, application: str) -> list[Fact]:
        where = f"{_KEEPS} AND application = ?"
        return self._select(dataset, where, application, index="facts_of_keeping")

    def between(self, dataset: DatasetId, start: Position, end: Position = END) -> list[Fact]:
        where = "(at, what) >= (?, ?) AND (at, what) < (?, ?) ORDER BY at, what"
        return self._select(dataset, where, *start, *end)

    def latest_time(self, dataset: DatasetId) -> int:
        query = "SELECT coalesce(max(at), 0) FROM facts WHERE timeline = ?"
        return int(self._db.value(query, self._values.find_timeline(dataset)))

    def located(self, table: DatasetId, position: Position) -> Dataset | None:
        if (fact := next(iter(self._select(table, _LAST_LOCATING, *position)), None)) is None:
            return None
        if fact.what is What.ARRIVE and fact.other:
            old = self.located(fact.other, before(fact.run.at))
            return folders.after_rename(old, table) if old else None
        found = fact.description
        if found is None or not found.location:
            return None
        known = found if found.columns else self._datasets.own(table)
        return replace(known or found, location=found.location)

    def is_located(self, table: Dataset, position: Position) -> bool:
        """Whether a fact gives this very location, without the cost of reading it."""
        query = f"SELECT location FROM facts WHERE timeline = ? AND {_LAST_LOCATING}"
        location = self._db.value(query, self._values.find_timeline(table.id), *position)
        return bool(location and location == self._values.text_id(table.location))

    def is_read_by_others(self, folder: DatasetId, table: DatasetId) -> bool:
        find = self._values.find_timeline
        query = (
            "SELECT 1 FROM reads WHERE source = ? AND reader NOT IN (?1, ?) AND is_stated LIMIT 1"
        )
        return bool(self._db.value(query, find(folder), find(table) or 0))

    def note_reads(self, lineage: Lineage, is_stated: bool) -> list[DatasetId]:
        """Returns the inputs that no such write into its output had read before."""
        add = (
            "INSERT INTO reads VALUES (?, ?, ?) ON CONFLICT (source, reader)"
            " DO UPDATE SET is_stated = 1 WHERE excluded.is_stated AND NOT is_stated"
        )
        timeline = self._values.timeline
        reader = timeline(lineage.output)
        return [e for e in lineage.inputs if self._db.changed(add, timeline(e), reader, is_stated)]

    def note_reshown(self, lineage: Lineage) -> None:
        row = self._values.timeline(lineage.output), self._values.text_id(lineage)
        self._db.rows("INSERT OR IGNORE INTO reshown VALUES (?, ?)", *row)

    def readers(self, dataset: DatasetId) -> list[DatasetId]:
        """Every dataset that was ever written from this one."""
        return self._datasets_of("SELECT reader FROM reads WHERE source = ?", dataset)

    def sources(self, dataset: DatasetId) -> list[DatasetId]:
        return self._datasets_of("SELECT source FROM reads WHERE reader = ?", dataset)

    def is_anything_renamed(self, since: int) -> bool:
        renames = f"FROM facts INDEXED BY facts_of_renames WHERE {_RENAMES} AND at >= ?"
        return bool(self._db.value(f"SELECT 1 {renames} LIMIT 1", since))

    def renames(self, datasets: Iterable[DatasetId], since: int) -> list[Fact]:
        """Of the datasets to other names, and of their columns."""
        where = f"{_RENAMES} AND at >= ?"
        return [fact for each in datasets for fact in self._select(each, where, since)]

    def note_location(self, table: DatasetId, folder: str) -> bool:
        """Returns whether it was not known that the table has ever lain there."""
        add = "INSERT OR IGNORE INTO locations VALUES (?, ?)"
        return self._db.changed(add, self._values.timeline(table), folder)

    def other_names(self, dataset: DatasetId) -> list[DatasetId]:
        """A table's folders that are datasets in their own right, or a folder's tables."""
        if dataset.system is System.TABLE:
            query = (
                "SELECT t.id FROM locations JOIN datasets d ON d.name = folder"
                " JOIN timelines t ON (t.dataset, t.cluster) = (d.id, ?2) WHERE timeline = ?1"
            )
            return self._datasets_of(query, dataset, self._values.cluster)
        query = (
            "SELECT id FROM locations JOIN timelines ON id = timeline"
            " WHERE (folder, cluster) = (?, ?)"
        )
        rows = self._db.rows(query, str(dataset), self._values.cluster)
        return [self._values.dataset(row) for (row,) in rows]

    def purge(self, dataset: DatasetId, process_key: str, at: int) -> None:
        self._db.rows(
            "INSERT INTO purges VALUES (?, ?, ?) ON CONFLICT (timeline, process_key)"
            " DO UPDATE SET at = max(at, excluded.at)",
            self._values.timeline(dataset),
            process_key,
            at,
        )

    def purges(self, dataset: DatasetId) -> dict[str, int]:
        """When each process into the dataset was last purged."""
        query = "SELECT process_key, at FROM purges WHERE timeline = ?"
        return dict(self._db.rows(query, self._values.find_timeline(dataset)))

    def _datasets_of(self, query: str, dataset: DatasetId, *more: object) -> list[DatasetId]:
        rows = self._db.rows(query, self._values.find_timeline(dataset), *more)
        return [self._values.dataset(row) for (row,) in rows]

    def _select(
        self, dataset: DatasetId, where: str, *parameters: object, index: str = ""
    ) -> list[Fact]:
        source = f"facts INDEXED BY {index}" if index else "facts"
        query = f"SELECT {_COLUMNS} FROM {source} WHERE timeline = ? AND {where}"
        rows = self._db.rows(query, self._values.find_timeline(dataset), *parameters)
        return [self._fact(dataset, row) for row in rows]

    def _fact(self, dataset: DatasetId, row: Any) -> Fact:
        _, at, number, content, job, application, rows, description, is_scratch, read_at = row
        values, what = self._values, _WHATS[number]
        lineage, other, detail = None, None, tuple[str, ...]()
        if content and what in (What.WRITE, What.CREATE, What.END):
            lineage = values.value(Lineage, content)
        elif content and what in (What.LEAVE, What.ARRIVE):
            other = values.value(DatasetId, content)
        elif content:
            detail = values.value(tuple[str, ...], content)
        described = values.value(Dataset, description) if description else None
        run = values.run(job, at, application)
        return Fact(
            what,
            dataset,
            run,
            lineage,
            rows,
            described,
            other,
            detail,
            bool(is_scratch),
            read_at or 0,
        )


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    """The same order however they were stored, also among those of one millisecond."""
    return sorted(facts, key=_order)


def _order(fact: Fact) -> tuple[object, ...]:
    key = fact.lineage.key if fact.lineage else ""
    return (*fact.position, fact.dataset, key, fact.detail, fact.run.job)
