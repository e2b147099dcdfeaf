"""The lineages that have read datasets and columns at any time, be they stated or only shown."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from spark_atlas_bridge.lineage.facts import Step
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.processes import Scope

_EACH = "json_each(?1) n CROSS JOIN"
_FLOWS = """flows f CROSS JOIN timelines t ON t.id = f.timeline CROSS JOIN jobs j ON j.id = f.job
    WHERE f.lineage = l.id AND cluster = coalesce(?3, cluster)"""
# A flow may have run before its first entry, if earlier rows of its output have expired.
_FIRST_RUN = """CASE WHEN NOT ran OR EXISTS (SELECT 1 FROM entries
        WHERE timeline = t.id AND at < kept_since AND rows_cutoff) THEN 0
    ELSE (SELECT min(at) FROM entries WHERE flow = f.id AND at <= ?2) END"""


class Readings:
    """Datasets and lineages are given by their rows."""

    def __init__(self, database: Database, scope: Scope) -> None:
        self._db = database
        self._scope = scope

    def of_datasets(self, datasets: Iterable[int]) -> list[tuple[int, int]]:
        """Pairs of a dataset and a lineage."""
        query = f"SELECT dataset, lineage FROM {_EACH} inputs ON dataset = n.value"
        return self._db.rows(query, json.dumps(list(datasets)))

    def reshown(self, datasets: Iterable[int]) -> list[int]:
        """The stated lineages that may read the datasets, and have no edges in the store."""
        rows = self._db.rows(
            f"SELECT DISTINCT lineage FROM {_EACH} timelines t ON dataset = n.value"
            " CROSS JOIN reads ON source = t.id CROSS JOIN reshown ON timeline = reader"
            " WHERE cluster = coalesce(?2, cluster) AND lineage NOT IN (SELECT id FROM lineages)",
            json.dumps(list(datasets)),
            self._scope.cluster,
        )
        return [row for (row,) in rows]

    def outlines(self, lineages: Iterable[int]) -> list[Any]:
        """For each: its row, output, operation, gaps, whether its columns were traced, the earliest
        time at which it may have run (None if it has not), and whether a flow of it has no history.

        A merge that only deletes writes no column.
        """
        return self._db.rows(
            "SELECT l.id, output, operation, gaps, has_columns OR (operation = 'MERGE'"
            "  AND EXISTS (SELECT 1 FROM indirect WHERE lineage = l.id)),"
            f" (SELECT min({_FIRST_RUN}) FROM {_FLOWS}), (SELECT NOT min(ran) FROM {_FLOWS})"
            f" FROM {_EACH} lineages l ON l.id = n.value",
            json.dumps(list(lineages)),
            *self._scope,
        )

    def of_columns(self, columns: Iterable[tuple[int, str]]) -> list[Any]:
        """Rows of a dataset, its column, a lineage, a target and the strands.

        The target is empty where the column only chooses or arranges rows.
        """
        wanted = "(dataset, name) = (json_extract(n.value, '$[0]'), json_extract(n.value, '$[1]'))"
        return self._db.rows(
            f"SELECT dataset, name, lineage, target, strands FROM {_EACH} edges ON {wanted}"
            f" UNION ALL SELECT dataset, name, lineage, '', '' FROM {_EACH} indirect ON {wanted}",
            json.dumps(list(columns)),
        )

    def columns_read(self, dataset: int) -> list[str]:
        rows = self._db.rows(
            "SELECT name FROM edges WHERE dataset = ?1"
            " UNION SELECT name FROM indirect WHERE dataset = ?1",
            dataset,
        )
        return [name for (name,) in rows]

    def columns_written(self, dataset: int) -> set[str]:
        query = "SELECT target FROM lineages JOIN edges ON lineage = id WHERE output = ?"
        return {name for (name,) in self._db.rows(query, dataset)}

    def without_history(self, lineage: int) -> list[Any]:
        """Its flows that were loaded, linked or imported. Each row has the timeline, when
        it was last stated, and when the same kind of source has said that it ended, if so.
        """
        return self._db.rows(
            "SELECT timeline, stated, (SELECT min(at) FROM entries e"
            "  WHERE e.timeline = s.timeline AND at >= stated AND ("
            f"  (flow = s.id AND step != {Step.WRITTEN:d}) OR (rows_cutoff > stated"
            "   AND rows_cutoff = at AND NOT (SELECT ran FROM jobs WHERE id = e.job)"
            "   AND (SELECT operation FROM lineages WHERE id = ?1) != 'LINK')))"
            " FROM (SELECT f.id, timeline, (SELECT max(at) FROM entries"
            f"   WHERE flow = f.id AND step = {Step.WRITTEN:d}) AS stated"
            "  FROM flows f JOIN jobs j ON j.id = job WHERE lineage = ?1 AND NOT ran) s"
            " WHERE stated IS NOT NULL",
            lineage,
        )

    def last_run(self, lineage: int) -> tuple[str, int, str] | None:
        """The job, the time and the cluster."""
        rows = self._db.rows(
            "SELECT j.name, (SELECT coalesce(max(at) FILTER (WHERE at <= ?2), min(at))"
            " FROM entries WHERE flow = f.id), cluster FROM (SELECT ?1 AS id) l"
            f" CROSS JOIN {_FLOWS} ORDER BY 2 DESC LIMIT 1",
            lineage,
            *self._scope,
        )
        return rows[0] if rows else None

    def forgotten(self, datasets: Iterable[int]) -> list[tuple[int, int]]:
        """Pairs of a dataset and one that was written from it, by a lineage that has expired."""
        return self._db.rows(
            f"SELECT DISTINCT s.dataset, r.dataset FROM {_EACH} timelines s ON s.dataset = n.value"
            " CROSS JOIN reads ON source = s.id CROSS JOIN timelines r ON r.id = reader"
            " WHERE r.kept_since AND r.cluster = coalesce(?2, r.cluster)"
            " AND NOT EXISTS (SELECT 1 FROM lineages l JOIN inputs i ON i.lineage = l.id"
            "  WHERE output = r.dataset AND i.dataset = s.dataset)",
            json.dumps(list(datasets)),
            self._scope.cluster,
        )

    def with_statement_gaps(self) -> list[tuple[int, str]]:
        """The lineages with a gap that is of no one column, each with its output's name."""
        return self._db.rows(
            "SELECT l.id, name FROM lineages l JOIN datasets d ON d.id = output WHERE gaps != ?1"
            " AND EXISTS (SELECT 1 FROM json_each(gaps) WHERE json_extract(value, '$[1]') = '')"
            f" AND EXISTS (SELECT 1 FROM {_FLOWS}"
            "  AND (SELECT min(at) FROM entries WHERE flow = f.id) <= ?2)",
            "[]",
            *self._scope,
        )
