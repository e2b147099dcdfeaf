"""The facts as they were stated, with no bridging and no renaming, read back from the newest."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.facts import Step, What
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage
from spark_atlas_bridge.lineage.rule import Cutoffs
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.entries import LAST_OF_FLOW
from spark_atlas_bridge.store.processes import Scope

_FIRST_PAGE = 3  # a table that is overwritten each night needs only its last fact
_GROWTH = 6
_PAGE = f"""SELECT at, what, content, job,
    CASE WHEN (SELECT ran FROM jobs WHERE id = job) THEN application ELSE '' END,
    description, location, read_for FROM facts
    WHERE timeline = ? AND (at, what, content, job) < (?, ?, ?, ?) AND what <= {What.WRITE:d}
    ORDER BY at DESC, what DESC, content DESC, job DESC LIMIT ?"""
_EACH = "json_each(?1) n CROSS JOIN"


@dataclass(slots=True, eq=False)
class Noted:
    """A fact, with its texts and its job as rows."""

    at: int
    what: int
    content: int
    job: int
    application: str = ""  # empty unless it ran under the listener
    description: int | None = None
    location: int | None = None
    read_for: int | None = None  # how long before `at` a write may have read its inputs
    is_expired: bool = False  # it is the last run of a flow, which has outlived the facts


class Timeline(NamedTuple):
    """One dataset in one cluster."""

    id: int
    dataset: int
    cluster: str
    kept_since: int
    name: str
    system: str


class Manner(NamedTuple):
    operation: str
    leaves_no_older_rows: bool
    reads_a_checkpoint: bool


class Journal:
    def __init__(self, database: Database, scope: Scope) -> None:
        self._db = database
        self._scope = scope
        self.manner = cache(self._manner)
        self.job = cache(self._job)
        self.description = cache(self._description)
        self.lineage = cache(self._lineage)

    def timelines(self, datasets: Iterable[int]) -> list[Timeline]:
        rows = self._db.rows(
            "SELECT t.id, d.id, cluster, kept_since, name, json_extract(identity, '$[0]')"
            f" FROM {_EACH} datasets d ON d.id = n.value CROSS JOIN timelines t ON dataset = d.id"
            " WHERE cluster = coalesce(?2, cluster)",
            json.dumps(list(datasets)),
            self._scope.cluster,
        )
        return [Timeline(*row) for row in rows]

    def facts(self, timeline: int) -> Iterator[Noted]:
        position, most = (self._scope.at + 1, 0, 0, 0), _FIRST_PAGE
        while True:
            rows = self._db.rows(_PAGE, timeline, *position, most)
            for row in rows:
                yield Noted(*row)
            if len(rows) < most:
                return
            position, most = rows[-1][:4], most * _GROWTH

    def outliving(self, timeline: Timeline) -> list[Noted]:
        """What is left of the expired facts: a drop, or the flows that were current."""
        last = self._db.rows(
            "SELECT at, step, job, rows_cutoff, definition_cutoff FROM entries"
            " WHERE timeline = ? AND at < ? ORDER BY at DESC, sequence DESC LIMIT 1",
            timeline.id,
            timeline.kept_since,
        )
        if not last:
            return []
        ((at, step, job, *cutoffs),) = last
        if step in (Step.DROPPED, Step.LEFT):
            return [Noted(at, What.DROP, 0, job)]
        rows = self._db.rows(
            "SELECT operation, e.at, f.lineage, f.job FROM flows f JOIN jobs j ON j.id = f.job"
            f" JOIN lineages l ON l.id = f.lineage JOIN entries e ON {LAST_OF_FLOW}"
            f" WHERE f.timeline = ?1 AND step = {Step.WRITTEN:d} AND ran",
            timeline.id,
            timeline.kept_since - 1,
        )
        return [
            Noted(at, What.WRITE, lineage, job, is_expired=True)
            for operation, at, lineage, job in rows
            if rule.is_current(operation, at, Cutoffs(*cutoffs))
        ]

    def renames(self) -> list[tuple[int, DatasetId | tuple[str, ...]]]:
        """Each dataset with a name that it has moved to, or a column's old and new name."""
        rows = self._db.rows(
            "SELECT dataset, what, content FROM (SELECT DISTINCT timeline, what, content"
            "  FROM facts INDEXED BY facts_of_renames"
            f"  WHERE what IN ({What.LEAVE:d}, {What.RENAME_COLUMN:d}) AND at <= ?)"
            " JOIN timelines ON id = timeline WHERE cluster = coalesce(?, cluster)",
            *self._scope,
        )
        return [
            (dataset, self.other_name(text) if what == What.LEAVE else self.column_names(text))
            for dataset, what, text in rows
        ]

    def located(self, datasets: Iterable[int]) -> list[tuple[int, int]]:
        """Pairs of a table and a folder in which it has lain, if either is one of these."""
        return self._db.rows(
            f"SELECT t.dataset, d.id FROM {_EACH} timelines t ON dataset = n.value"
            "  CROSS JOIN locations ON timeline = t.id CROSS JOIN datasets d ON name = folder"
            f" UNION SELECT t.dataset, d.id FROM {_EACH} datasets d ON d.id = n.value"
            "  CROSS JOIN locations ON folder = name CROSS JOIN timelines t ON t.id = timeline",
            json.dumps(list(datasets)),
        )

    def folders_read(self) -> list[tuple[int, str]]:
        """The row and name of each folder that any write has read."""
        return self._db.rows(
            "SELECT DISTINCT d.id, name FROM datasets d JOIN timelines t ON dataset = d.id"
            " WHERE identity LIKE '[\"path\"%'"
            " AND t.id IN (SELECT source FROM reads WHERE is_stated)"
        )

    def descriptions(self, dataset: int) -> list[Dataset]:
        """All that its facts have."""
        rows = self._db.rows(
            "SELECT DISTINCT description FROM timelines JOIN facts ON timeline = id"
            " WHERE dataset = ? AND description",
            dataset,
        )
        return [self.description(row) for (row,) in rows]

    def is_written(self, timeline: int) -> bool:
        writes = f"what IN ({What.ARRIVE:d}, {What.CREATE:d}, {What.WRITE:d})"
        query = f"SELECT 1 FROM facts WHERE timeline = ? AND {writes} AND at <= ? LIMIT 1"
        return bool(self._db.value(query, timeline, self._scope.at))

    def other_name(self, text: int) -> DatasetId:
        return codec.decode(DatasetId, self._text(text), lenient=True)

    def column_names(self, text: int) -> tuple[str, ...]:
        return codec.decode(tuple[str, ...], self._text(text))

    def _description(self, text: int) -> Dataset:
        return codec.decode(Dataset, self._text(text), lenient=True)

    def _lineage(self, text: int) -> Lineage:
        return codec.decode(Lineage, self._text(text), lenient=True)

    def _manner(self, lineage: int) -> Manner:
        """Without the cost of decoding its columns."""
        query = (
            "SELECT json_extract(text, '$.operation', '$.replaces_all', '$.rewrites_all',"
            " '$.reads_a_checkpoint') FROM texts WHERE id = ?"
        )
        operation, replaces, rewrites, is_late = json.loads(self._db.value(query, lineage))
        return Manner(operation, bool(replaces or rewrites), bool(is_late))

    def _job(self, job: int) -> str:
        return str(self._db.value("SELECT name FROM jobs WHERE id = ?", job))

    def _text(self, text: int) -> bytes:
        found: bytes = self._db.value("SELECT CAST(text AS BLOB) FROM texts WHERE id = ?", text)
        return found
