"""Reading flows and processes back from the store, as they are now or were at some time."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage import rewriting, rule
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.lineage.facts import Step
from spark_atlas_bridge.lineage.model import DatasetId, Gap, Lineage
from spark_atlas_bridge.lineage.rule import Cutoffs
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.entries import FOREVER

_PAGE = 200
_LAST_OF_FLOW = """(e.timeline, e.at, e.sequence) = (
    SELECT timeline, at, sequence FROM entries INDEXED BY entries_by_flow
    WHERE flow = f.id AND at <= ?2 ORDER BY at DESC, timeline DESC, sequence DESC LIMIT 1)"""
_LAST_OF_DATASET = """(c.timeline, c.at, c.sequence) = (
    SELECT timeline, at, sequence FROM entries
    WHERE timeline = f.timeline AND at <= ?2 ORDER BY at DESC, sequence DESC LIMIT 1)"""
_STATES = f"""SELECT f.lineage, cluster, j.name, user, is_certain, ran,
    coalesce(e.ran_at, e.at), e.rows, (SELECT min(at) FROM entries WHERE flow = f.id),
    c.step = {Step.DROPPED:d}, operation, e.at, c.rows_cutoff, c.definition_cutoff
    FROM json_each(?1) n CROSS JOIN flows f ON f.lineage = n.value
    CROSS JOIN lineages l ON l.id = f.lineage CROSS JOIN timelines t ON t.id = f.timeline
    CROSS JOIN jobs j ON j.id = f.job
    CROSS JOIN entries e ON {_LAST_OF_FLOW} CROSS JOIN entries c ON {_LAST_OF_DATASET}
    WHERE e.step = {Step.WRITTEN:d} AND cluster = coalesce(?3, cluster)"""


class Scope(NamedTuple):
    """The moment and the cluster that a question is about."""

    at: int = FOREVER
    cluster: str | None = None  # None for all of them


class State(NamedTuple):
    """One job's flow with one lineage. A flow that has moved to other names has none."""

    lineage: int  # its row
    cluster: str
    job: str
    user: str
    job_is_certain: bool
    ran: bool  # not so if it was only loaded from a script, linked or imported
    last_run: int
    rows: int | None
    first_run: int
    output_is_dropped: bool
    is_current: bool


class Process(NamedTuple):
    """An output and its inputs in one cluster. A column appears once for each lineage that it has."""

    lineage: Lineage
    run: Run  # the last, where a real one outranks a loaded script; without its application
    rows: int | None
    jobs: tuple[str, ...]
    superseded: bool  # all of its flows have ended
    first_run: int
    cluster: str


def stored_gaps(text: str) -> tuple[Gap, ...]:
    """The value of a row's `gaps` column."""
    return codec.decode(tuple[Gap, ...], text)


class Processes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def states(self, lineages: Iterable[int], scope: Scope) -> list[State]:
        """Of the flows that have these lineages."""
        rows = self._db.rows(_STATES, json.dumps(list(lineages)), *scope)
        return [State(*row[:10], rule.is_current(*row[10:12], Cutoffs(*row[12:]))) for row in rows]  # type: ignore[call-arg]

    def all(self, scope: Scope | None = None, ended: bool = False) -> Iterator[Process]:
        """In the order first seen; with `ended`, also the flows whose rows are gone.

        Read in pages, so that a slow consumer does not keep writers waiting.
        """
        groups = self._lineages("1")
        for start in range(0, len(groups), _PAGE):
            with self._db.snapshot():
                page = list(self._processes(groups[start : start + _PAGE], scope, ended))
            yield from page

    def count(self) -> int:
        return int(self._db.value("SELECT count(DISTINCT process_key) FROM lineages"))

    def writing(
        self, dataset: DatasetId, scope: Scope | None = None, ended: bool = False
    ) -> list[Process]:
        groups = self._lineages("output = (SELECT id FROM datasets WHERE name = ?)", str(dataset))
        return list(self._processes(groups, scope, ended))

    def _lineages(self, condition: str, *parameters: object) -> list[list[int]]:
        rows = self._db.rows(
            f"SELECT json_group_array(id) FROM lineages WHERE {condition}"
            " GROUP BY process_key ORDER BY min(id)",
            *parameters,
        )
        return [json.loads(text) for (text,) in rows]

    def _processes(
        self, groups: Sequence[list[int]], scope: Scope | None, ended: bool
    ) -> Iterator[Process]:
        position = {lineage: at for at, group in enumerate(groups) for lineage in group}
        found = defaultdict(list)
        for state in self.states(position, scope or Scope()):
            if ended or state.is_current:
                found[position[state.lineage], state.cluster].append(state)
        for key in sorted(found):
            yield self._process(sorted(found[key], key=lambda s: (s.ran, s.last_run, s.job)))

    def _process(self, states: list[State]) -> Process:
        query = "SELECT CAST(text AS BLOB) FROM texts WHERE id = ?"
        rows = reversed(dict.fromkeys(state.lineage for state in reversed(states)))
        lineages = [codec.decode(Lineage, self._db.value(query, r), lenient=True) for r in rows]
        lineage, last = lineages[-1], states[-1]
        if len(lineages) > 1:
            columns = {(c.key, c.kind): c for each in lineages for c in each.columns}
            merged = rewriting.combined(lineages)
            sql = next((each.sql for each in reversed(lineages) if each.sql), "")
            lineage = replace(merged, columns=tuple(columns.values()), sql=sql)
        return Process(
            lineage,
            Run(last.job, last.last_run, bool(last.job_is_certain), last.user),
            last.rows,
            tuple(sorted({state.job for state in states})),
            not any(state.is_current for state in states),
            min(state.first_run for state in states),
            last.cluster,
        )
