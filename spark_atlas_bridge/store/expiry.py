"""Forgets the facts that are older than `keep`. What is still current outlives them."""

from __future__ import annotations

import time
from dataclasses import replace

from spark_atlas_bridge.lineage.facts import Fact, What, before
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets, identity
from spark_atlas_bridge.store.facts import Facts
from spark_atlas_bridge.store.graph import Graph

_SECONDS = 0.1  # a job waits for this at its exit, and the next one goes on
_SLACK = 0.05  # of `keep`, so that a dataset is not tidied every night


def expire(database: Database, datasets: Datasets, latest: int, keep: int) -> None:
    """`latest` is the time that counts as now. Both it and `keep` are in milliseconds."""
    horizon, deadline = latest - keep, time.monotonic() + _SECONDS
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


def earliest_kept(database: Database) -> int:
    """Before this time, the store may no longer know what was true."""
    return int(database.value("SELECT value FROM about WHERE name = 'expired'") or 0)


def _compact(db: Database, graph: Graph, timeline: int, dataset: DatasetId, horizon: int) -> None:
    """Puts in place of the old facts a few that come to the same."""
    old = "WHERE timeline = ?1 AND at < ?2"
    summary = _summary(graph, dataset, horizon)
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
    for fact in summary:
        Facts.add(graph, fact)
    graph.entries.keep_only_current(dataset, horizon)
    graph.entries.forget_unused(flow for (flow,) in flows)
    db.each(
        "DELETE FROM texts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM lineages WHERE id = ?1)"
        " AND NOT EXISTS (SELECT 1 FROM facts WHERE ?1 IN (content, description) AND timeline IN"
        "  (SELECT id FROM timelines WHERE dataset = (SELECT dataset FROM timelines WHERE id = ?2)))",
        [(text, timeline) for (text,) in texts],
    )
    db.rows(
        "UPDATE timelines SET oldest = (SELECT min(at) FROM facts WHERE timeline = ?1 AND at >= ?2)"
        " WHERE id = ?1",
        timeline,
        horizon,
    )
    if all(fact.what is What.DROP for fact in graph.between(dataset, before(0))):
        graph.forget(dataset)


def _summary(graph: Graph, dataset: DatasetId, horizon: int) -> list[Fact]:
    olds = graph.between(dataset, before(0), before(horizon))
    if not olds:
        return []
    run, cutoffs, last = olds[-1].run, graph.cutoffs(dataset, horizon), olds[-1]
    facts = []
    for flow in graph.flows(dataset, horizon):
        at, application = max(flow.run.at, cutoffs.rows), flow.run.application and run.application
        appended = replace(flow.lineage, replaces_all=False)
        ran = replace(flow.run, at=at, application=application)
        facts.append(Fact(What.WRITE, dataset, ran, appended, flow.rows))
    if last.what in (What.DROP, What.LEAVE):
        return [*facts, Fact(What.DROP, dataset, run)]
    if cutoffs.rows:
        facts.append(Fact(What.TRUNCATE, dataset, replace(run, at=cutoffs.rows)))
    if located := graph.located(dataset, before(horizon)):
        facts.append(Fact(What.DESCRIBE, dataset, run, description=located))
    return facts
