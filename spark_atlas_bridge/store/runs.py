"""When flows ran and when their rows were removed, up to the moment that a question is about."""

from __future__ import annotations

from typing import NamedTuple

from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.facts import Flow, Step
from spark_atlas_bridge.lineage.model import DatasetId, Lineage
from spark_atlas_bridge.lineage.rule import Cutoffs
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets
from spark_atlas_bridge.store.processes import FlowState
from spark_atlas_bridge.store.values import Values

_WRITTEN = f"step = {Step.WRITTEN:d}"
_RUNS = f"""SELECT at, coalesce(read_at, ran_at, at) FROM entries INDEXED BY entries_by_flow
    WHERE flow = ? AND {_WRITTEN} AND at BETWEEN ? AND ?"""


class FlowRun(NamedTuple):
    at: int  # when its rows reached the output
    read_at: int  # earlier, if they went through a staging table or a rename


class Runs:
    def __init__(self, database: Database, until: int) -> None:
        self._db = database
        self._until = until

    def first(self, flow: FlowState, since: int = 0) -> FlowRun | None:
        rows = self._db.rows(f"{_RUNS} ORDER BY at LIMIT 1", flow.id, since, self._until)
        return FlowRun(*rows[0]) if rows else None

    def held_since(self, flow: FlowState, since: int = 0) -> int | None:
        """From when the output may have had the rows of the first run from `since` on.

        A flow that followed a rename stands for every run since its output was last emptied.
        """
        rows = self._db.rows(
            "SELECT CASE WHEN ran_at IS NULL THEN at ELSE rows_cutoff END FROM entries"
            f" INDEXED BY entries_by_flow WHERE flow = ? AND {_WRITTEN} AND at BETWEEN ? AND ?"
            " ORDER BY at LIMIT 1",
            flow.id,
            since,
            self._until,
        )
        return int(rows[0][0]) if rows else None

    def last(self, flow: FlowState, until: int) -> FlowRun | None:
        query = f"{_RUNS} ORDER BY at DESC LIMIT 1"
        rows = self._db.rows(query, flow.id, 0, min(until, self._until))
        return FlowRun(*rows[0]) if rows else None

    def removal(self, flow: FlowState, written_at: int) -> int | None:
        """When the output lost what the flow wrote at that time, if it has."""
        at = written_at
        while rows := self._db.rows(
            "SELECT at, rows_cutoff, definition_cutoff FROM entries WHERE timeline = ?1"
            " AND at > ?2 AND at <= ?3 AND rows_cutoff > ?2 ORDER BY at, sequence DESC LIMIT 1",
            flow.timeline,
            at,
            self._until,
        ):
            at, *cutoffs = rows[0]
            if not rule.is_current(flow.operation, written_at, Cutoffs(*cutoffs)):
                return int(at)
        return None

    def is_written_since(self, flow: FlowState, at: int) -> bool:
        """Whether any job has run a write into the flow's output from that time on."""
        return bool(
            self._db.value(
                "SELECT 1 FROM entries CROSS JOIN jobs j ON j.id = job"
                f" WHERE timeline = ? AND at BETWEEN ? AND ? AND {_WRITTEN}"
                " AND (ran OR imported AND is_certain) LIMIT 1",
                flow.timeline,
                at,
                self._until,
            )
        )

    def extent(self, cluster: str | None) -> tuple[int, int]:
        """How many jobs have written anything, and when the last of them did."""
        ((jobs, last),) = self._db.rows(
            "SELECT count(DISTINCT name), max(at) FROM (SELECT j.name,"
            "  (SELECT max(at) FROM entries WHERE flow = f.id AND at <= ?) AS at"
            "  FROM flows f CROSS JOIN timelines t ON t.id = timeline"
            "  CROSS JOIN jobs j ON j.id = job"
            "  WHERE cluster = coalesce(?, cluster) LIMIT -1) WHERE at IS NOT NULL",
            self._until,
            cluster,
        )
        return jobs, last or 0

    def dropped_at(self, dataset: int, cluster: str | None) -> int | None:
        """When the dataset was dropped or renamed, unless it exists in one of the clusters."""
        rows = self._db.rows(
            f"SELECT (SELECT at * (step IN ({Step.DROPPED:d}, {Step.LEFT:d})) FROM entries"
            "  WHERE timeline = t.id AND at <= ? ORDER BY at DESC, sequence DESC LIMIT 1)"
            " FROM timelines t WHERE dataset = ? AND cluster = coalesce(?, cluster)",
            self._until,
            dataset,
            cluster,
        )
        times = [at for (at,) in rows]
        return max(times) if times and all(times) else None


def shown_writes(database: Database, dataset: DatasetId, cluster: str) -> list[tuple[int, Flow]]:
    """Each time that a flow was written into the dataset, as the graph shows it: bridged."""
    values = Values(database, Datasets(database), cluster)
    rows = database.rows(
        "SELECT at, lineage, f.job, coalesce(ran_at, at), rows FROM entries e"
        f" JOIN flows f ON f.id = flow WHERE e.timeline = ? AND {_WRITTEN} ORDER BY at, sequence",
        values.find_timeline(dataset),
    )
    return [
        (at, Flow(values.value(Lineage, lineage), values.run(job, ran_at, ""), written))
        for at, lineage, job, ran_at, written in rows
    ]
