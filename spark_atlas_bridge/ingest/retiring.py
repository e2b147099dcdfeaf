"""Decides, when an application ends, where a catalog may delete the flows that it has replaced."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from spark_atlas_bridge.lineage.events import Event, Rename, Retire, Write, subject
from spark_atlas_bridge.lineage.facts import What, after, before
from spark_atlas_bridge.lineage.model import DatasetId, Operation
from spark_atlas_bridge.lineage.passages import passage_at
from spark_atlas_bridge.store.graph import Graph


def touched(events: Iterable[Event]) -> dict[DatasetId, int]:
    """The datasets that jobs named for certain have filled, each with the earliest time."""
    filling = (e for e in events if isinstance(e, Write | Rename) and e.run.job_is_certain)
    return {subject(e): e.run.at for e in sorted(filling, key=lambda e: e.run.at, reverse=True)}


def retirements(
    graph: Graph, application: str, datasets: Mapping[DatasetId, int]
) -> Iterator[Retire]:
    """`datasets` is all that `touched` gave for the application."""
    began = min(datasets.values(), default=0)
    for dataset in datasets:
        emptied_at = graph.cutoffs(dataset).rows
        if emptied_at < began or _was_read(graph, dataset, began, emptied_at):
            continue
        flows = [flow for flow in graph.flows(dataset) if flow.run.at >= began]
        own = (fact.run for fact in graph.between(dataset, before(began)))
        runs = {run.job: run for run in own if run.application == application}
        if flows and not any(flow.lineage.gaps for flow in flows):
            certain = (run for run in runs.values() if run.job_is_certain)
            yield from (Retire(replace(run, at=began), dataset) for run in certain)


def _was_read(graph: Graph, dataset: DatasetId, start: int, end: int) -> bool:
    """Rows that were read before being overwritten may live on downstream, with their tags."""
    span = before(start), after(end)
    for fact in graph.between(dataset, *span):
        if fact.what is What.LEAVE and fact.other and graph.readers(fact.other):
            return True
        if fact.what is What.ARRIVE and fact.other:
            passage = passage_at(graph, fact.other, before(fact.run.at))
            is_new = passage and passage.is_staged
            if not is_new and _was_read(graph, fact.other, start, fact.run.at - 1):
                return True
    return any(
        fact.lineage
        and dataset in fact.lineage.inputs
        and fact.lineage.operation is not Operation.CREATE_TABLE_LIKE  # a template gives no rows
        for reader in graph.readers(dataset)
        for fact in graph.between(reader, *span)
    )
