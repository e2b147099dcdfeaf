"""The cached result of replaying the facts: each dataset's entries, and its flows' edges."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.facts import Entry, Flow, Step
from spark_atlas_bridge.lineage.model import DatasetId, Lineage
from spark_atlas_bridge.lineage.rule import Cutoffs
from spark_atlas_bridge.store import strands
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets
from spark_atlas_bridge.store.values import Values

FOREVER = 2**62
# Joins to the flow `f` its last entry `e` up to the time ?2.
LAST_OF_FLOW = """(e.timeline, e.at, e.sequence) = (
    SELECT timeline, at, sequence FROM entries INDEXED BY entries_by_flow
    WHERE flow = f.id AND at <= ?2 ORDER BY at DESC, timeline DESC, sequence DESC LIMIT 1)"""
_SOME = "?"  # in place of an application, which an entry no longer names once it is queued
_STEPS = {each.value: each for each in Step}
_COLUMNS = "at, step, flow, job, ran_at, read_at, rows, rows_cutoff, definition_cutoff"


class Row(NamedTuple):
    """An entry as stored, without its place among those of the same millisecond."""

    at: int
    step: int
    flow: int | None
    job: int
    ran_at: int | None  # None if it is `at`
    read_at: int | None
    rows: int | None
    rows_cutoff: int
    definition_cutoff: int


class Unsent(NamedTuple):
    """Who is to queue an entry for the destinations, and the application of its fact."""

    owner: str | None = None
    application: str | None = None


class Entries:
    """Of one cluster, within one transaction."""

    def __init__(self, database: Database, datasets: Datasets, values: Values) -> None:
        self._db = database
        self._datasets = datasets
        self._values = values
        self._flows: dict[tuple[int, int, int], int] = {}

    def cutoffs(self, dataset: DatasetId, at: int = FOREVER) -> Cutoffs:
        rows = self._db.rows(
            "SELECT rows_cutoff, definition_cutoff FROM entries WHERE timeline = ? AND at < ?"
            " ORDER BY at DESC, sequence DESC LIMIT 1",
            self._values.find_timeline(dataset),
            at,
        )
        return Cutoffs(*rows[0]) if rows else Cutoffs()

    def is_undone(self, dataset: DatasetId, at: int) -> bool:
        """Whether rows that were removed at that time have come back since."""
        query = "SELECT 1 FROM entries WHERE timeline = ?1 AND at > ?2 AND rows_cutoff < ?2 LIMIT 1"
        return bool(self._db.value(query, self._values.find_timeline(dataset), at))

    def flows(self, dataset: DatasetId, at: int = FOREVER) -> list[Flow]:
        """Those that were current just before that time, in the order of their last entries."""
        cutoffs = self.cutoffs(dataset, at)
        rows = self._db.rows(
            "SELECT operation, f.lineage, f.job, e.at, ran_at, rows, read_at FROM flows f"
            f" JOIN lineages l ON l.id = f.lineage JOIN entries e ON {LAST_OF_FLOW}"
            f" WHERE f.timeline = ?1 AND step = {Step.WRITTEN:d} ORDER BY e.at, e.sequence",
            self._values.find_timeline(dataset),
            at - 1,
        )
        return [
            self._flow(lineage, job, ran_at or written_at, counted, read_at, _SOME)
            for operation, lineage, job, written_at, ran_at, counted, read_at in rows
            if rule.is_current(operation, written_at, cutoffs)
        ]

    def rewind(self, dataset: DatasetId, since: int) -> list[tuple[Row, Unsent]]:
        """Removes the entries from that time on, and returns them."""
        where = "FROM entries WHERE timeline = ? AND at >= ?"
        timeline = self._values.find_timeline(dataset)
        query = f"SELECT {_COLUMNS}, owner, application {where} ORDER BY at, sequence"
        if rows := self._db.rows(query, timeline, since):
            self._db.rows(f"DELETE {where}", timeline, since)
        return [(Row(*row[:-2]), Unsent(*row[-2:])) for row in rows]

    def row(self, dataset: DatasetId, entry: Entry) -> Row:
        at, flow = entry.run.at, entry.flow
        job = self._values.job_id(entry.run)
        if flow is None:
            return Row(at, entry.step.value, None, job, None, None, None, *entry.cutoffs)
        ran_at = None if flow.run.at == at else flow.run.at
        flow_id = self._flow_id(dataset, flow)
        rest = (ran_at, flow.read_at or None, flow.rows, *entry.cutoffs)
        return Row(at, entry.step.value, flow_id, job, *rest)

    def append(self, dataset: DatasetId, sequence: int, row: Row, unsent: Unsent) -> None:
        self._db.rows(
            f"INSERT INTO entries (timeline, sequence, {_COLUMNS}, owner, application)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            self._values.timeline(dataset),
            sequence,
            *row,
            *unsent,
        )

    def forget_unused(self, flows: Iterable[int]) -> list[Flow]:
        """Removes those of the flows that have no entry left, and returns them."""
        gone = []
        for flow in flows:
            if not self._db.value("SELECT 1 FROM entries WHERE flow = ? LIMIT 1", flow):
                ((lineage, job),) = self._db.rows(
                    "SELECT lineage, job FROM flows WHERE id = ?", flow
                )
                gone.append(self._flow(lineage, job, 0, None, None, _SOME))
                self._db.rows("DELETE FROM flows WHERE id = ?", flow)
                self._db.rows(
                    "DELETE FROM lineages WHERE id = ?1"
                    " AND NOT EXISTS (SELECT 1 FROM flows WHERE lineage = ?1)",
                    lineage,
                )
                self._flows.clear()
        return gone

    def keep_only_current(self, dataset: DatasetId, at: int) -> None:
        """Of the entries before that time, keeps the last, and the last of each current flow."""
        current = json.dumps([self._flow_id(dataset, flow) for flow in self.flows(dataset, at)])
        self._db.rows(
            "DELETE FROM entries AS e WHERE timeline = ?1"
            " AND at < (SELECT max(at) FROM entries WHERE timeline = ?1 AND at < ?2)"
            " AND NOT (coalesce(flow, 0) IN (SELECT value FROM json_each(?3))"
            "  AND at = (SELECT max(at) FROM entries WHERE flow = e.flow AND at < ?2))",
            self._values.find_timeline(dataset),
            at,
            current,
        )

    def remove_before(
        self, dataset: DatasetId, process_key: str, at: int, only_imported: bool = False
    ) -> None:
        """Purges a process from the entries whose facts have expired. Their cutoffs stay."""
        flows = self._db.rows(
            "SELECT f.id FROM flows f JOIN lineages l ON l.id = lineage"
            " JOIN jobs j ON j.id = job WHERE timeline = ? AND process_key = ? AND imported >= ?",
            self._values.find_timeline(dataset),
            process_key,
            only_imported,
        )
        self._db.each(
            f"UPDATE entries SET flow = NULL, step = {Step.DESCRIBED:d} WHERE flow = ? AND at < ?",
            [(flow, at) for (flow,) in flows],
        )
        self.forget_unused(flow for (flow,) in flows)

    def send_again(self, dataset: DatasetId, at: int, unsent: Unsent) -> None:
        self._db.rows(
            "UPDATE entries SET owner = ?, application = ?"
            " WHERE timeline = ? AND at = ? AND owner IS NULL",
            *unsent,
            self._values.find_timeline(dataset),
            at,
        )

    def send_flow_again(self, flow: int, owner: str) -> None:
        self._db.rows(
            "UPDATE entries SET owner = ?2, application = ?3 WHERE owner IS NULL AND flow = ?1"
            " AND at = (SELECT max(at) FROM entries WHERE flow = ?1)",
            flow,
            owner,
            _SOME,
        )

    def unsent(self, owner: str, since: int = 0) -> list[tuple[DatasetId, int, Entry]]:
        """In order of time, each with its dataset and its `sequence`."""
        rows = self._db.rows(
            f"SELECT {_COLUMNS}, e.timeline, sequence, application, f.lineage, f.job_of_flow"
            " FROM entries e INDEXED BY entries_unsent JOIN timelines t ON t.id = e.timeline"
            " LEFT JOIN (SELECT id, lineage, job AS job_of_flow FROM flows) f ON f.id = flow"
            " WHERE owner = ? AND at >= ? AND cluster = ? ORDER BY at, e.timeline, sequence",
            owner,
            since,
            self._values.cluster,
        )
        return [self._unsent(Row(*row[:-5]), *row[-5:]) for row in rows]

    def sent_ending(self, dataset: DatasetId, after: int) -> list[tuple[DatasetId, int, Entry]]:
        """Its last emptying or drop after that time that has been queued already, if any."""
        rows = self._db.rows(
            f"SELECT {_COLUMNS}, timeline, sequence FROM entries WHERE timeline = ? AND at > ?"
            f" AND step IN ({Step.EMPTIED:d}, {Step.DROPPED:d}) AND owner IS NULL"
            " ORDER BY at DESC, sequence DESC LIMIT 1",
            self._values.find_timeline(dataset),
            after,
        )
        return [self._unsent(Row(*row[:-2]), row[-2], row[-1], _SOME) for row in rows]

    def mark_sent(self, sent: Iterable[tuple[DatasetId, int, Entry]]) -> None:
        self._db.each(
            "UPDATE entries SET owner = NULL, application = NULL"
            " WHERE (timeline, at, sequence) = (?, ?, ?)",
            [(self._values.timeline(dataset), e.run.at, sequence) for dataset, sequence, e in sent],
        )

    def is_shown_otherwise(self, dataset: DatasetId, flow: Flow, after: int) -> bool:
        """Whether a written flow was later moved or withdrawn."""
        later = self._db.rows(
            "SELECT step FROM entries INDEXED BY entries_by_flow WHERE flow = ? AND at > ?"
            f" AND step != {Step.WRITTEN:d} LIMIT 1",
            self._flow_id(dataset, flow),
            after,
        )
        return bool(later)

    def processes(self, dataset: DatasetId) -> list[tuple[str, str, int]]:
        """Of every flow into the dataset, ended or not: its key, operation and last time."""
        return self._db.rows(
            "SELECT process_key, operation, (SELECT max(at) FROM entries WHERE flow = f.id)"
            " FROM flows f JOIN lineages l ON l.id = lineage WHERE timeline = ? ORDER BY 3 DESC, 1",
            self._values.find_timeline(dataset),
        )

    def note_withdrawal(self, dataset: DatasetId, process_key: str, at: int) -> None:
        self._db.rows(
            "INSERT INTO withdrawals VALUES (?, ?, ?)"
            " ON CONFLICT (timeline, process_key) DO UPDATE SET at = max(at, excluded.at)",
            self._values.timeline(dataset),
            process_key,
            at,
        )

    def withdrawn_at(self, dataset: DatasetId, process_key: str) -> int:
        """The time of the last `Withdraw` that was queued for the process, or -1."""
        query = "SELECT at FROM withdrawals WHERE (timeline, process_key) = (?, ?)"
        at = self._db.value(query, self._values.find_timeline(dataset), process_key)
        return -1 if at is None else int(at)

    def _unsent(
        self, row: Row, timeline: int, sequence: int, application: str, *flow: Any
    ) -> tuple[DatasetId, int, Entry]:
        written = None
        if row.flow:
            lineage, job = flow
            written = self._flow(
                lineage, job, row.ran_at or row.at, row.rows, row.read_at, application
            )
        run = self._values.run(row.job, row.at, application)
        entry = Entry(_STEPS[row.step], run, Cutoffs(*row[-2:]), written)
        return self._values.dataset(timeline), sequence, entry

    def _flow(
        self,
        lineage: int,
        job: int,
        at: int,
        rows: int | None,
        read_at: int | None,
        application: str,
    ) -> Flow:
        run = self._values.run(job, at, application)
        return Flow(self._values.value(Lineage, lineage), run, rows, read_at or 0)

    def _flow_id(self, dataset: DatasetId, flow: Flow) -> int:
        values = self._values
        key = (values.text_id(flow.lineage), values.timeline(dataset), values.job_id(flow.run))
        if key not in self._flows:
            find = "SELECT id FROM flows WHERE (lineage, timeline, job) = (?, ?, ?)"
            if (row := self._db.value(find, *key)) is None:
                self._index(key[0], flow.lineage)
                row = self._db.insert("INSERT INTO flows VALUES (NULL, ?, ?, ?)", *key)
            self._flows[key] = row
        return self._flows[key]

    def _index(self, row: int, lineage: Lineage) -> None:
        """Stores a lineage's edges as rows, for the walks."""
        if not self._db.changed(
            "INSERT OR IGNORE INTO lineages VALUES (?, ?, ?, ?, ?, ?)",
            row,
            lineage.key,
            self._datasets.add(lineage.output),
            lineage.operation.value,
            codec.encode(lineage.gaps),
            bool(lineage.columns),
        ):
            return
        inputs = {dataset: self._datasets.add(dataset) for dataset in lineage.inputs}
        self._db.each(
            "INSERT INTO inputs VALUES (?, ?, ?)",
            [(row, each, dataset in lineage.star_inputs) for dataset, each in inputs.items()],
        )
        self._db.each(
            "INSERT OR IGNORE INTO indirect VALUES (?, ?, ?)",
            [(row, inputs[column.dataset], column.name) for column in lineage.indirect],
        )
        self._db.each(
            "INSERT OR IGNORE INTO edges VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (row, target, inputs[source.dataset], source.name, *rest)
                for target, source, *rest in strands.edges_of(lineage)
            ],
        )
