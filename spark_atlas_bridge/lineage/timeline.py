"""One dataset in the course of a replay: its cutoffs so far, and the entries that are added."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage import rewriting, rule
from spark_atlas_bridge.lineage.facts import Entry, Fact, Flow, Past, Step
from spark_atlas_bridge.lineage.model import DatasetId, Operation
from spark_atlas_bridge.lineage.rule import Cutoffs


class Timeline:
    """Each entry is stored before the next is asked for, so `held` sees those made so far."""

    def __init__(self, past: Past, dataset: DatasetId, cutoffs: Cutoffs) -> None:
        self.past = past
        self.dataset = dataset
        self.cutoffs = cutoffs

    def held(self, fact: Fact) -> list[Flow]:
        return self.past.flows(self.dataset, fact.run.at + 1)

    def entry(
        self, step: Step, fact: Fact, cutoffs: Cutoffs | None = None, flow: Flow | None = None
    ) -> Entry:
        if cutoffs:
            self.cutoffs = rule.latest((self.cutoffs, cutoffs))
        return Entry(step, fact.run, self.cutoffs, flow)

    def carry(self, fact: Fact, flows: list[Flow], old: DatasetId) -> Iterator[Entry]:
        """The rows reach this name now, so no earlier overwrite of it has removed them."""
        for flow in flows:
            moved = Flow(
                rewriting.renamed(flow.lineage, old, self.dataset),
                replace(flow.run, at=fact.run.at),
                flow.rows,
                flow.read_at or flow.run.at,
            )
            yield self.entry(Step.WRITTEN, fact, flow=appending(moved))


def appending(flow: Flow) -> Flow:
    """A flow that is shown again must not remove rows a second time."""
    return flow._replace(lineage=flow.lineage.as_append())


def is_template(flow: Flow) -> bool:
    return flow.lineage.operation is Operation.CREATE_TABLE_LIKE  # which gives no rows
