"""Mends what a catalog was told before a late fact changed the past.

A catalog's times only ever rise, so nothing can be taken back. It is outranked instead.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Change, Drop, Rename, Run, Withdraw, Write, subject
from spark_atlas_bridge.lineage.model import DatasetId, Operation, System
from spark_atlas_bridge.lineage.rule import Cutoffs
from spark_atlas_bridge.store.graph import Graph
from spark_atlas_bridge.store.outbox import Outbox
from spark_atlas_bridge.store.publishing import Publisher

_LEFT = "left"  # what was written before a rename goes with the table


class Corrections:
    """The cutoffs that were told are kept beside the withdrawals, under their fields' names."""

    def __init__(self, graph: Graph, outbox: Outbox, publisher: Publisher) -> None:
        self._graph = graph
        self._outbox = outbox
        self._publisher = publisher

    def note(self, change: Change) -> None:
        """It has been queued."""
        dataset, ended = subject(change), rule.cutoffs_of(change)._asdict()
        if isinstance(change, Withdraw):
            ended = {change.process_key: change.run.at}
        elif isinstance(change, Rename):
            dataset, ended = change.old, {_LEFT: change.left_at or change.run.at}
        elif isinstance(change, Drop) and change.keeps_rows:
            ended[_LEFT] = change.run.at
        elif isinstance(change, Write) and change.lineage.operation is Operation.LOCATION:
            # A catalog takes the emptying of a folder for that of its table too.
            emptied = (self._graph.cutoffs(each).rows for each in change.lineage.inputs)
            if dataset.system is System.TABLE and change.run.at in emptied:
                ended["rows"] = change.run.at
        for key, at in ended.items():
            if at or isinstance(change, Withdraw):
                self._graph.entries.note_withdrawal(dataset, key, at)

    def comeback(self, change: Change) -> Iterator[Write]:
        """A current flow that a catalog takes for ended needs a time that outranks that."""
        if isinstance(change, Write):
            lineage = change.lineage
            at = self._earliest_current(lineage.output, lineage.key, lineage.operation)
            at = max(at, self._graph.entries.withdrawn_at(lineage.output, _LEFT))
            flows = self._graph.flows(lineage.output) if at > change.run.at else ()
            if any((e.lineage.key, e.run.at) == (lineage.key, change.run.at) for e in flows):
                yield replace(
                    change,
                    run=replace(change.run, at=at),
                    lineage=lineage.as_append(),
                    named_at=change.named_at or change.run.at,
                )

    def of(self, dataset: DatasetId) -> Iterator[Write | Withdraw]:
        """For each process into the dataset that a catalog shows otherwise than the store."""
        graph = self._graph
        flows = sorted(graph.flows(dataset), key=lambda flow: not flow.run.imported)
        current = {flow.lineage.key: flow for flow in flows}
        for key, operation, last in graph.entries.processes(dataset):
            if (told := self._outbox.last_queued(dataset, key)) is None:
                continue
            if flow := current.get(key):
                is_ended = told < self._earliest_current(dataset, key, flow.lineage.operation)
                if is_ended and not flow.run.imported:
                    yield self._publisher.write(flow, graph.latest_time(dataset), is_final=False)
            elif told >= self._earliest_current(dataset, key, operation):
                yield Withdraw(Run("", max(told, last or 0), job_is_certain=True), dataset, key)

    def _earliest_current(self, dataset: DatasetId, key: str, operation: str) -> int:
        """A run before this time has ended, by what the catalogs were told."""
        ended_at = self._graph.entries.withdrawn_at
        rows, definition = (ended_at(dataset, each) for each in Cutoffs._fields)
        cutoff = {Operation.LINK.value: 0, Operation.LOCATION.value: definition}.get(
            operation, rows
        )
        return max(cutoff, ended_at(dataset, key) + 1)
