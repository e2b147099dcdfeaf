"""What a fact from a catalog's own lineage does to the flows that a dataset holds."""

from __future__ import annotations

from collections.abc import Iterator

from spark_atlas_bridge.lineage.facts import REDEFINED, Entry, Fact, Flow, Step, What
from spark_atlas_bridge.lineage.rule import Cutoffs, latest
from spark_atlas_bridge.lineage.timeline import Timeline


def entries(timeline: Timeline, fact: Fact) -> Iterator[Entry]:
    """Several processes tell of one emptying, and only the first gives an entry."""
    if fact.dataset != timeline.dataset:
        return
    at = fact.run.at
    if fact.what is What.WRITE and fact.lineage:
        written = Flow(fact.lineage, fact.run, fact.rows, fact.read_at)
        yield timeline.entry(Step.WRITTEN, fact, flow=written)
    elif fact.what is What.END:
        for flow in timeline.held(fact):
            if flow.run.imported and (flow.lineage, flow.run.job) == (fact.lineage, fact.run.job):
                yield timeline.entry(Step.WITHDRAWN, fact, flow=flow)
    elif fact.what is What.DROP:
        yield timeline.entry(Step.DROPPED, fact, Cutoffs(at, at))
    elif fact.what is What.TRUNCATE:
        cutoffs = Cutoffs(at, at if REDEFINED in fact.detail else 0)
        if latest([cutoffs, timeline.cutoffs]) != timeline.cutoffs:
            yield timeline.entry(Step.EMPTIED, fact, cutoffs)
