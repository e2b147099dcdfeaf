"""Reads the edges into a dataset, changes them, and writes back those that differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from spark_atlas_bridge.destinations import guests
from spark_atlas_bridge.destinations.claims import Claim
from spark_atlas_bridge.destinations.openmetadata import places
from spark_atlas_bridge.destinations.openmetadata.catalog import Catalog
from spark_atlas_bridge.destinations.openmetadata.columns import Fqns
from spark_atlas_bridge.destinations.openmetadata.edge import Edge, Flow
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage.events import Run, Write
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Kind, Lineage


class _Upstream(NamedTuple):
    source: Json  # a reference
    details: Json


def record(catalog: Catalog, write: Write) -> None:
    """Raises `Forbidden` only once it has saved every edge that the login may."""
    refusals: list[Forbidden] = []
    _record(catalog, write, refusals)
    if refusals:
        raise refusals[0]


def _end(catalog: Catalog, dataset: Dataset, run: Run, refusals: list[Forbidden]) -> Json | None:
    """A table to which no column may be added can still have edges."""
    try:
        return catalog.dataset(dataset, run)
    except Forbidden as error:
        refusals.append(error)
    with suppress(Forbidden):
        return catalog.live(dataset.id)
    return None


def _record(catalog: Catalog, write: Write, refusals: list[Forbidden]) -> None:
    lineage = write.lineage
    entities = {each.id: _end(catalog, each, write.run, refusals) for each in guests.ends(write)}
    target = entities[lineage.output]
    sources = {each: entity for each in lineage.inputs if (entity := entities[each])}
    if target is None or not sources:
        return
    pipeline = catalog.pipeline(write.run)
    stored = {each.source["id"]: each.details for each in _upstream(catalog, target)}
    flows = _flows(lineage, {each: Fqns(entity) for each, entity in sources.items()}, Fqns(target))
    for dataset, source in sources.items():
        if source["id"] == target["id"] and not flows[dataset]:
            continue  # that a MERGE keeps some of a table's own rows says nothing
        edge = Edge(stored.get(source["id"]))
        before = edge.details()
        is_latest = edge.latest is None or edge.latest.yields_to(write.run)
        edge.add(write, flows[dataset])
        if edge.pipeline is None or (is_latest and _has_our_pipeline(catalog, edge)):
            edge.pipeline = pipeline
        if edge.details() != before:
            try:
                _save(catalog, source, target, edge)
            except Forbidden as error:
                refusals.append(error)


def retire(catalog: Catalog, output: DatasetId, left_of: Callable[[Claim], Claim | None]) -> None:
    if (target := catalog.live(output)) is None:
        return
    for reference, details in _upstream(catalog, target):
        edge = Edge(details)
        before, latest = edge.details(), edge.latest
        edge.retire(left_of)
        if edge.details() == before:
            continue
        if _has_our_pipeline(catalog, edge) and (left := edge.latest) != latest:
            edge.pipeline = (
                catalog.find(places.of_job(left.job, catalog.settings)) if left else None
            )
        if edge.is_empty and edge.pipeline is None:
            ends = "/".join(each[key] for each in (reference, target) for key in ("type", "id"))
            catalog.client.write("DELETE", f"lineage/{ends}")
        elif source := catalog.named(reference["type"], reference["fullyQualifiedName"]):
            _save(catalog, source, target, edge)


def _upstream(catalog: Catalog, target: Json) -> Iterator[_Upstream]:
    """The server lists the edges from soft-deleted entities too, but lets nobody change them."""
    graph = catalog.graph(target)
    nodes = {node["id"]: node for node in graph.get("nodes") or []}
    for edge in graph.get("upstreamEdges") or []:
        if (source := nodes.get(edge["fromEntity"])) and not source.get("deleted"):
            yield _Upstream(source, edge.get("lineageDetails") or {})


def _flows(
    lineage: Lineage, sources: dict[DatasetId, Fqns], targets: Fqns
) -> dict[DatasetId, list[Flow]]:
    """A column that is computed from two tables is split over their edges."""
    flows = defaultdict(list)
    for column in lineage.columns:
        if not (target := targets.get(column.target.name)):
            continue
        by_dataset = defaultdict(list)
        for dataset, name in column.sources:
            if dataset in sources and (fqn := sources[dataset].get(name)) and fqn != target:
                by_dataset[dataset].append(fqn)
        function = "" if column.kind is Kind.COPY else column.expression or column.kind.value
        for dataset, fqns in by_dataset.items():
            flows[dataset].append(Flow(fqns, target, function))
    return flows


def _has_our_pipeline(catalog: Catalog, edge: Edge) -> bool:
    service = places.of_job("", catalog.settings).service
    fqn: str = (edge.pipeline or {}).get("fullyQualifiedName", "")
    return fqn.startswith(f"{service.fqn}.")


def _save(catalog: Catalog, source: Json, target: Json, edge: Edge) -> None:
    edge.keep_within(Fqns(source), Fqns(target))
    if edge.pipeline and (fqn := edge.pipeline.get("fullyQualifiedName")):
        # The server refuses a record whose pipeline has been deleted since.
        pipeline = catalog.named(edge.pipeline["type"], fqn)
        edge.pipeline = None if pipeline is None or pipeline.get("deleted") else pipeline
    ends = {
        side: {"id": entity["id"], "type": entity["type"]}
        for side, entity in (("fromEntity", source), ("toEntity", target))
    }
    catalog.client.write("PUT", "lineage", {"edge": ends | {"lineageDetails": edge.details()}})
