"""Turns the processes of format 1 into facts, so that the store shows what it showed before."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Change, Event, Run, Target, Withdraw, Write
from spark_atlas_bridge.lineage.facts import Fact, What, before
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    ColumnLineage,
    DatasetId,
    Gap,
    Kind,
    Lineage,
    Operation,
)
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import format1
from spark_atlas_bridge.store.datasets import identity
from spark_atlas_bridge.store.graph import Graph
from spark_atlas_bridge.store.publishing import Publisher
from spark_atlas_bridge.times import now

if TYPE_CHECKING:
    from spark_atlas_bridge.store import Store

log = logging.getLogger("spark_atlas_bridge")

OWNER = "the upgrade"
_UNKNOWN_JOB = "another job"  # of a process that two jobs ran, once the history has lost its name
_ALL_OF_JOB = "all of job "  # in place of the key of a purged process
_AT_ONCE = 50


class _Process(NamedTuple):
    old: Lineage  # under the names that the catalogs have
    lineage: Lineage
    runs: list[tuple[Run, int | None]]  # with their rows, the last run last
    delivered: list[Target]
    targets: list[Target]  # also those for which it waits


def is_retired(store: Store, cluster: str, late: Change | Event) -> bool:
    """Whether format 1 knew that the job has overwritten this write.

    It must not be sent, as a catalog that 0.1.0 filled has no cutoff that would end it.
    """
    if not isinstance(late, Write):
        return False
    with store.intake(Route((), cluster)) as intake:
        purges = intake.graph.purges(late.lineage.output)
    return late.run.at < purges.get(_ALL_OF_JOB + late.run.job, 0)


class OldGraph:
    """Call it within a transaction."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.database

    def usual_cluster(self) -> str:
        """For what was never queued. Format 1 kept a cluster only with each target."""
        clusters = self._db.rows("SELECT DISTINCT cluster FROM targets")
        return str(clusters[0][0]) if len(clusters) == 1 else Settings().cluster

    def move(self, output: int) -> bool:
        """Moves the oldest processes into one dataset. Returns whether none is left."""
        db = self._db
        rows = db.rows(
            "SELECT id, operation, sql, gaps, job, last_run, job_is_certain, user, application,"
            " rows_written, first_run, shared FROM old_processes"
            " WHERE output = ? ORDER BY last_run, id LIMIT ?",
            output,
            _AT_ONCE,
        )
        name = db.value("SELECT identity FROM datasets WHERE id = ?", output)
        by_cluster = defaultdict(list)
        for row in rows:
            try:
                process = self._process(identity(name), row)
            except (KeyError, ValueError):
                log.warning("A process of the job %s is left out, as it is damaged.", row[4])
                continue
            for cluster in {each.cluster for each in process.targets} or {self.usual_cluster()}:
                by_cluster[cluster].append(process)
        for cluster, processes in (by_cluster or {self.usual_cluster(): []}).items():
            self._add(cluster, output, processes)
        db.each("DELETE FROM old_processes WHERE id = ?", [row[:1] for row in rows])
        db.rows("DELETE FROM old_overwrites WHERE output = ?", output)
        return len(rows) < _AT_ONCE

    def _add(self, cluster: str, output: int, processes: list[_Process]) -> None:
        targets = {each for p in processes for each in p.targets if each.cluster == cluster}
        with self._store.intake(Route(tuple(sorted(targets)), cluster), OWNER) as intake:
            graph, times = intake.graph, set[tuple[DatasetId, int]]()
            for fact in chain(self._overwrites(graph, output), self._facts(graph, processes)):
                graph.add(fact)
                times.add((fact.dataset, fact.run.at))
            graph.update()
            unsent = graph.entries.unsent(OWNER)
            known = [each for each in unsent if (each[0], each[2].run.at) in times]
            for process in processes:
                if process.lineage is not process.old:
                    self._send_folded(graph, process, cluster, known)
            graph.entries.mark_sent(known)
            if len(known) < len(unsent):  # facts taken in since, such as a rename, act on them
                intake.publish()

    def _facts(self, graph: Graph, processes: list[_Process]) -> Iterator[Fact]:
        """None of the writes ends a flow, since format 1 does not say which were overwrites."""
        for process in processes:
            lineage = process.lineage
            for run, rows in process.runs:
                if rule.creates(lineage) and any(
                    fact.lineage and fact.lineage.key != lineage.key
                    for fact in graph.between(lineage.output, before(0), before(run.at))
                ):
                    run = replace(run, application="", job_is_certain=False)
                yield Fact(What.WRITE, lineage.output, run, lineage, rows)

    def _overwrites(self, graph: Graph, output: int) -> Iterator[Fact]:
        """Each ends what arrives late from before it, but no flow that format 1 showed."""
        for name, job, at, oldest in self._db.rows(
            "SELECT identity, job, at, (SELECT min(last_run) FROM old_processes WHERE output = ?1"
            "  AND NOT superseded AND operation NOT IN (?2, ?3))"
            " FROM old_overwrites JOIN datasets ON id = output WHERE output = ?1",
            output,
            Operation.LOCATION.value,
            Operation.LINK.value,
        ):
            if format1.folded(dataset := identity(name)) == dataset:
                yield Fact(What.TRUNCATE, dataset, Run(job, min(at, oldest or at), True))
                graph.purge(dataset, _ALL_OF_JOB + job, at)

    def _send_folded(self, graph: Graph, process: _Process, cluster: str, known: list[Any]) -> None:
        """The catalogs that have the process under dated names get it under the folded ones."""
        outbox, old, last = self._store.outbox, process.old, process.runs[-1][0]
        targets = [each for each in process.delivered if each.cluster == cluster]
        publisher = Publisher(graph, self._store.outbox, self._store.datasets.get)
        for dataset, _, entry in known if targets else ():
            if entry.flow and entry.flow.lineage == process.lineage:
                for change in publisher.changes(dataset, entry):
                    if isinstance(change, Write):
                        outbox.add(change, targets)
        outbox.add(Withdraw(Run(last.job, max(now(), last.at + 1)), old.output, old.key), targets)

    def _process(self, output: DatasetId, row: Any) -> _Process:
        old = self._lineage(output, *row[:4])
        job, at, is_certain, user, application, rows, first_run, is_shared = row[4:]
        last = Run(job, at, bool(is_certain), user, application)
        earlier = self._other_jobs(old, last, first_run) if is_shared else []
        if first_run < min(run.at for run in (*earlier, last)):
            earlier.insert(0, replace(last, at=first_run))
        lineage = format1.with_folded_names(old)
        if lineage.key == old.key:
            lineage = old
        else:
            self._fold(old, lineage)
        query = "SELECT DISTINCT kind, address, cluster FROM targets t JOIN {} ON target = t.id"
        delivered = self._db.rows(f"{query.format('receipts')} WHERE process_key = ?", old.key)
        waiting = self._db.rows(
            f"{query.format('outbox')} WHERE dataset IN (?, ?) AND process_key IN (?, ?)",
            *map(str, (old.output, lineage.output, old.key, lineage.key)),
        )
        return _Process(
            old,
            lineage,
            [*((run, None) for run in earlier), (last, rows)],
            [Target(*each) for each in delivered],
            [Target(*each) for each in (*delivered, *waiting)],
        )

    def _other_jobs(self, lineage: Lineage, last: Run, first_run: int) -> list[Run]:
        found = self._db.rows(
            "SELECT job, max(at), application FROM history"
            " WHERE (dataset, process_key) = (?, ?) AND job != ? AND at <= ? GROUP BY job",
            str(lineage.output),
            lineage.key,
            last.job,
            last.at,
        )
        unknown = [(_UNKNOWN_JOB, min(first_run, last.at - 1), last.application)]
        return [Run(job, at, application=application) for job, at, application in found or unknown]

    def _fold(self, old: Lineage, new: Lineage) -> None:
        """Gives the folded names what was known under the dated ones."""
        datasets = self._store.datasets
        for dated in (old.output, *old.inputs):
            if (name := format1.folded(dated)) != dated and (known := datasets.get(dated)):
                at = self._db.value("SELECT described_at FROM datasets WHERE name = ?", str(dated))
                datasets.describe(replace(known, id=name), at)
        self._db.rows(
            "UPDATE OR REPLACE history SET process_key = ? WHERE (dataset, process_key) = (?, ?)",
            new.key,
            str(old.output),
            old.key,
        )

    def _lineage(self, output: DatasetId, row: int, operation: str, sql: str, gaps: str) -> Lineage:
        def rows(columns: str, table: str, order: str = "1") -> list[Any]:
            query = f"SELECT {columns} FROM {table} WHERE process = ? ORDER BY {order}"
            return self._db.rows(query, row)

        inputs = rows("id, identity, star", "old_inputs JOIN datasets ON id = dataset")
        names = {dataset: identity(text) for dataset, text, _ in inputs}
        sources = defaultdict(list)
        for flow, dataset, name in rows("flow, dataset, name", "old_sources"):
            sources[flow].append(ColumnId(names[dataset], name))
        flows = rows("key, target, kind, expression", "old_flows", "position, last_run")
        indirect = rows("dataset, name", "old_indirect")
        return Lineage(
            Operation(operation),
            output,
            tuple(sorted(names.values())),
            tuple(
                ColumnLineage(ColumnId(output, name), tuple(sorted(sources[key])), Kind(kind), text)
                for key, name, kind, text in flows
            ),
            tuple(sorted(ColumnId(names[dataset], name) for dataset, name in indirect)),
            codec.decode(tuple[Gap, ...], gaps),
            star_inputs=tuple(sorted(names[dataset] for dataset, _, star in inputs if star)),
            sql=sql,
        )
