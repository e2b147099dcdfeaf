"""Forgets the facts and usage that are older than `keep`. What is still current outlives them."""

from __future__ import annotations

import time
from collections.abc import Iterator

from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.lineage.facts import END, ONLY_READ, Fact, What, before
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets, identity
from spark_atlas_bridge.store.facts import Facts
from spark_atlas_bridge.store.graph import Graph
from spark_atlas_bridge.times import DAY, MINUTE

_SECONDS = 0.1  # a job waits for this at its exit, and the next one goes on
_SLACK = 0.05  # of `keep`, so that a dataset is not tidied every night


def expire(database: Database, datasets: Datasets, latest: int, keep: int) -> None:
    """`latest` is the time that counts as now. Both it and `keep` are in milliseconds."""
    horizon, deadline = latest - keep, time.monotonic() + _SECONDS
    _expire_usage(database, datasets, horizon // DAY, deadline)
    due = (
        "SELECT t.id, cluster, identity FROM timelines t JOIN datasets d ON d.id = dataset"
        " WHERE oldest < ? LIMIT 1"
    )
    while database.rows(due, horizon - keep * _SLACK) and time.monotonic() < deadline:
        with database.transaction():
            while time.monotonic() < deadline and (
                rows := database.rows(due, horizon - keep * _SLACK)
            ):
                timeline, cluster, name = rows[0]
                graph = Graph(database, datasets, cluster, "")
                _compact(database, graph, timeline, identity(name), horizon)
            database.rows(
                "INSERT INTO about VALUES ('expired', ?)"
                " ON CONFLICT (name) DO UPDATE SET value = max(value, excluded.value)",
                horizon,
            )


def _expire_usage(db: Database, datasets: Datasets, before_day: int, deadline: float) -> None:
    """A day at a time, the oldest first."""
    oldest = (
        "SELECT min(day) FROM (SELECT min(day) AS day FROM usage UNION SELECT min(day) FROM watches"
        f" UNION SELECT min(minute) / {DAY // MINUTE} FROM usage_marks) WHERE day < ?"
    )
    while (day := db.value(oldest, before_day)) is not None and time.monotonic() < deadline:
        with db.transaction():
            shapes = db.rows("SELECT DISTINCT shape FROM usage WHERE day = ?", day)
            for table in ("usage", "watches"):
                db.rows(f"DELETE FROM {table} WHERE day = ?", day)
            db.rows("DELETE FROM usage_marks WHERE minute < ?", (day + 1) * DAY // MINUTE)
            for (shape,) in shapes:
                if not db.value("SELECT 1 FROM usage WHERE shape = ? LIMIT 1", shape):
                    _forget_shape(db, datasets, shape)


def _forget_shape(db: Database, datasets: Datasets, shape: int) -> None:
    """With its dataset, if only queries have ever named that."""
    only_queried = db.rows(
        "SELECT cluster, identity FROM usage_shapes s JOIN timelines t ON t.id = s.timeline"
        " JOIN datasets d ON d.id = dataset WHERE s.id = ?"
        " AND NOT EXISTS (SELECT 1 FROM facts WHERE timeline = t.id)"
        " AND NOT EXISTS (SELECT 1 FROM entries WHERE timeline = t.id)"
        " AND NOT EXISTS (SELECT 1 FROM locations WHERE folder = d.name)"
        " AND NOT EXISTS (SELECT 1 FROM catalog_entities WHERE describes = d.identity)",
        shape,
    )
    db.rows("DELETE FROM usage_shapes WHERE id = ?", shape)
    for cluster, name in only_queried:
        Graph(db, datasets, cluster, "").forget(identity(name))


def _compact(db: Database, graph: Graph, timeline: int, dataset: DatasetId, horizon: int) -> None:
    """Of the old facts, only where the table lies is kept, and of the entries only the current."""
    old = "WHERE timeline = ?1 AND at < ?2"
    locations = list(_locations(graph, dataset, horizon))
    last = graph.previous(dataset, END)
    is_gone = last and last.what in (What.DROP, What.LEAVE) and graph.latest_time(dataset) < horizon
    texts = db.rows(
        f"SELECT content FROM facts {old} AND what IN ({What.CREATE:d}, {What.WRITE:d})"
        f" UNION SELECT description FROM facts {old}"
        " UNION SELECT lineage FROM flows WHERE timeline = ?1",
        timeline,
        horizon,
    )
    flows = db.rows(f"SELECT DISTINCT flow FROM entries {old} AND flow", timeline, horizon)
    db.rows(f"DELETE FROM facts {old}", timeline, horizon)
    db.rows(f"DELETE FROM purges {old}", timeline, horizon)
    db.rows(
        "DELETE FROM reshown WHERE timeline = ?1"
        " AND lineage NOT IN (SELECT content FROM facts WHERE timeline = ?1)",
        timeline,
    )
    for fact in locations:
        Facts.add(graph, fact)  # with no replay, as it changes nothing
    graph.entries.keep_only_current(dataset, horizon)
    graph.entries.forget_unused(flow for (flow,) in flows)
    db.each(
        "DELETE FROM texts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM lineages WHERE id = ?1)"
        " AND NOT EXISTS (SELECT 1 FROM facts WHERE ?1 IN (content, description) AND timeline IN"
        "  (SELECT a.id FROM timelines a JOIN timelines b USING (dataset) WHERE b.id = ?2))",
        [(text, timeline) for (text,) in texts],
    )
    db.rows(
        "UPDATE timelines SET kept_since = ?2, oldest = (SELECT min(at) FROM ("
        " SELECT min(at) AS at FROM facts WHERE timeline = ?1 AND at > ?2"
        " UNION SELECT min(at) FROM entries WHERE timeline = ?1 AND at > ?2))"
        " WHERE id = ?1",
        timeline,
        horizon,
    )
    if is_gone:
        graph.forget(dataset)


def _locations(graph: Graph, dataset: DatasetId, horizon: int) -> Iterator[Fact]:
    """A renamed table finds its location under its old name, so it gets such a fact too."""
    old = graph.between(dataset, before(0), before(horizon))
    new_names = [(f.other, f.run.at + 1) for f in old if f.what is What.LEAVE and f.other]
    for name, at in [(dataset, horizon), *new_names]:
        if table := graph.located(name, before(at)):
            yield Fact(What.DESCRIBE, name, Run("", at), description=table, detail=(ONLY_READ,))
