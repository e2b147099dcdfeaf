"""Holds back from the catalogs the tables whose fate an application has yet to show.

The store has their facts at once. Only delivery waits, so that a catalog gets the net effect.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.lineage.facts import END, Entry, Fact, What, after, before, on_arriving
from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.lineage.passages import Passage, passage_at, processes_of
from spark_atlas_bridge.store.graph import Graph
from spark_atlas_bridge.store.holds import Hold

_MOST_HELD = 1000
# Real tables have these words in their names too: work_orders, temp_readings, staging.orders.
_EVERYDAY_WORDS = re.compile(r"temp|work|stag(e|ing)|swap", re.IGNORECASE)
_NEW_WITH_EACH_RUN = re.compile(r"\d{4}|[0-9a-f]{16}")
_DBT_NODES = ("model.", "seed.", "snapshot.")

Holds = dict[DatasetId, Hold]


class Staging:
    """`holds` are those of the graph's owner, which this keeps up to date."""

    def __init__(self, graph: Graph, scratch: str, holds: Holds) -> None:
        self.holds = dict(holds)
        self._graph = graph
        self._scratch = scratch

    def review(self, names: Iterable[DatasetId], until: int) -> None:
        """Holds or frees the tables that were just created, renamed or dropped."""
        for name in names:
            since = self._undecided_since(name)
            if since is None:
                self.holds.pop(name, None)
            elif name not in self.holds:
                self.holds[name] = Hold(min(since, self._first_made(name)), until)
        oldest_first = sorted(self.holds, key=lambda name: self.holds[name].since)
        self.release(oldest_first[:-_MOST_HELD])

    def due(self, by: float) -> list[DatasetId]:
        return [name for name, hold in self.holds.items() if hold.until <= by]

    def doubtful(self) -> list[DatasetId]:
        """Those that may well be real tables, and so wait only while the application is busy."""
        return [
            name
            for name in self.holds
            if not (self._passage(name) and _is_surely_scratch(self._scratch, name))
        ]

    def release(self, names: Iterable[DatasetId]) -> None:
        """A table that still exists is a real one from now on."""
        graph = self._graph
        for name in list(names):
            del self.holds[name]
            passage = self._passage(name)
            # Another application may have made a table of this name since, and decides its fate.
            if passage and graph.owner.startswith(passage.start.run.application):
                run = replace(passage.start.run, at=graph.latest_time(name))
                graph.add(Fact(What.KEEP, name, run, detail=processes_of(graph, passage)))
        graph.update()

    def is_held(self, dataset: DatasetId, entry: Entry) -> bool:
        """Whether it is about a held table, under any of its names, or was written from one."""
        graph, at = self._graph, entry.run.at
        lineages = [fact.lineage for fact in graph.between(dataset, before(at), after(at))]
        lineages += [entry.flow.lineage] if entry.flow else []
        inputs = (name for lineage in lineages if lineage for name in lineage.inputs)
        if any(self._holds(name, at) for name in (dataset, *inputs, *graph.other_names(dataset))):
            return True
        # Rows that were copied to a staging table may come back, so their removal waits too.
        readers = graph.readers(dataset) if entry.cutoffs.rows == at else ()
        return any(
            self._holds(each, at) and self._passage(each) for each in readers if each in self.holds
        )

    def _holds(self, name: DatasetId, at: int) -> bool:
        names = [name]
        if name not in self.holds:  # it may be the old name of one that is
            since = min(hold.since for hold in self.holds.values())
            for fact in self._graph.between(name, before(since)):
                if fact.what is What.LEAVE and fact.other:
                    passage = passage_at(self._graph, fact.other, on_arriving(fact.run.at))
                    names += passage.names[-1:] if passage else ()
        return any(each in self.holds and self.holds[each].since <= at for each in names)

    def _first_made(self, name: DatasetId) -> int:
        """One batch of events may create and drop a table several times."""
        graph = self._graph
        last = graph.previous(name, END)
        return graph.first_by(name, last) if last else 0

    def _passage(self, name: DatasetId) -> Passage | None:
        return passage_at(self._graph, name, END)

    def _undecided_since(self, name: DatasetId) -> int | None:
        graph = self._graph
        last = graph.previous(name, END)
        if last is None:
            return None
        if last.what is What.DROP:  # a refresh would create it again, unless its name is a date's
            dropped = passage_at(graph, name, before(last.run.at))
            may_return = (
                dropped and dropped.is_staged and not _NEW_WITH_EACH_RUN.search(name.parts[-1])
            )
            return dropped.start.run.at if dropped and may_return and dropped.is_dropped else None
        return passage.start.run.at if (passage := self._passage(name)) else None


def is_scratch(pattern: str, table: DatasetId, run: Run) -> bool:
    if run.job.startswith(_DBT_NODES):  # its stg_ models are real tables
        return "__dbt_" in table.parts[-1]
    return table.system is System.TABLE and _matches(pattern, str(table))


def _is_surely_scratch(pattern: str, table: DatasetId) -> bool:
    return _matches(pattern, _EVERYDAY_WORDS.sub("x", str(table)))


@lru_cache(maxsize=4 * _MOST_HELD)
def _matches(pattern: str, name: str) -> bool:
    return bool(re.search(pattern, name, re.IGNORECASE))
