"""Reads the edges into a dataset, changes them, and writes back those that differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from spark_atlas_bridge.destinations import claims, fields, guests
from spark_atlas_bridge.destinations.claims import Claim, Revision, mark
from spark_atlas_bridge.destinations.openmetadata import columns, places
from spark_atlas_bridge.destinations.openmetadata.catalog import Catalog
from spark_atlas_bridge.destinations.openmetadata.columns import Fqns
from spark_atlas_bridge.destinations.openmetadata.edge import Edge, Links
from spark_atlas_bridge.destinations.renames import Link, Recorded
from spark_atlas_bridge.destinations.texts import Json, cut
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Run, Write
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Kind, Lineage

_LONGEST_FIELDS = 500


def record(catalog: Catalog, write: Write) -> list[Claim]:
    """Returns the claims into its output. Raises `Forbidden` only after saving all that it may."""
    refusals: list[Forbidden] = []
    claimed = _record(catalog, write, refusals)
    if refusals:
        raise refusals[0]
    return claimed


def _end(catalog: Catalog, dataset: Dataset, run: Run, refusals: list[Forbidden]) -> Json | None:
    """A table to which no column may be added can still have edges."""
    try:
        return catalog.dataset(dataset, run)
    except Forbidden as error:
        refusals.append(error)
    with suppress(Forbidden):
        return catalog.live(dataset.id)
    return None


def _record(catalog: Catalog, write: Write, refusals: list[Forbidden]) -> list[Claim]:
    lineage = write.lineage
    entities = {each.id: _end(catalog, each, write.run, refusals) for each in guests.ends(write)}
    if (target := entities[lineage.output]) is None:
        return []
    edges = _upstream(catalog, target)
    if claims.was_retired(write, _claims(edges.values())):
        return _claims(edges.values())
    sources = {each: entity for each in lineage.inputs if (entity := entities[each])}
    links = _links(lineage, {each: Fqns(entity) for each, entity in sources.items()}, Fqns(target))
    for dataset, source in sources.items():
        if source["id"] == target["id"] and not links[dataset]:
            continue  # that a MERGE keeps some of a table's own rows says nothing
        pipeline = catalog.pipeline(write.run)
        edge = edges.setdefault(source["id"], Edge(source, None))
        is_latest = edge.latest is None or edge.latest.yields_to(write.run)
        edge.add(write, dataset, links[dataset])
        if edge.pipeline is None or (is_latest and _has_our_pipeline(catalog, edge)):
            edge.pipeline = pipeline
    _revise(catalog, list(edges.values()), claims.ending(rule.cutoffs_of(write)))
    for edge in edges.values():
        try:
            _save(catalog, edge, target)
        except Forbidden as error:
            refusals.append(error)
    return _claims(edges.values())


def revise(catalog: Catalog, output: DatasetId, revision: Revision) -> list[Claim]:
    """Returns the claims that are left."""
    if (target := catalog.live(output)) is None:
        return []
    edges = list(_upstream(catalog, target).values())
    _revise(catalog, edges, revision)
    # Deletions go last, as an edge that goes may hold the only copy of the cutoffs.
    for edge in sorted(edges, key=lambda each: each.is_empty):
        _save(catalog, edge, target)
    return _claims(edges)


def _revise(catalog: Catalog, edges: list[Edge], revision: Revision) -> None:
    revised = iter(revision(_claims(edges)))
    for edge in edges:
        latest = edge.latest
        edge.revise([next(revised) for _ in edge.sections])
        left = edge.latest
        if (left and left.job) != (latest and latest.job) and _has_our_pipeline(catalog, edge):
            job = places.of_job(left.job, catalog.settings) if left else None
            edge.pipeline = catalog.find(job) if job else None


def recorded(catalog: Catalog, target: Json) -> Iterator[Recorded]:
    """Yields the processes into an entity, each put together from the edges that it has."""
    found: dict[str, Recorded] = {}
    for edge in _upstream(catalog, target).values():
        if not edge.sections:
            continue
        source = catalog.named(edge.source["type"], edge.source["fullyQualifiedName"]) or {}
        ends = (*columns.of_entity(source), *columns.of_entity(target))
        names = {each.get("fullyQualifiedName"): each["name"] for each in ends}
        links = {
            mark(start, end): Link(edge.label, names[start], names[end], function)
            for start, end, function in edge.links()
            if start in names and end in names
        }
        for key, (claim, sql) in edge.sections.items():
            other = found.get(key) or Recorded(claim, {})
            joined = replace(
                claim,
                runs={**other.claim.runs, **claim.runs},
                names={**other.claim.names, **claim.names},
                cutoffs=claims.cutoffs_in([claim, other.claim]),
            )
            found[key] = Recorded(joined, {**other.links, **links}, sql or other.sql)
    yield from found.values()


def readers(catalog: Catalog, source: Json) -> Iterator[Recorded]:
    for edge, node in downstream(catalog, source):
        if edge.sections and (target := catalog.named(node["type"], node["fullyQualifiedName"])):
            yield from (p for p in recorded(catalog, target) if p.claim.process in edge.sections)


def downstream(catalog: Catalog, source: Json) -> Iterator[tuple[Edge, Json]]:
    """Yields each edge out of an entity, with a reference to its live end."""
    graph = catalog.graph(source, downstream=True)
    nodes = {node["id"]: node for node in (*(graph.get("nodes") or []), source)}
    for edge in graph.get("downstreamEdges") or []:
        if (target := nodes.get(edge["toEntity"])) and not target.get("deleted"):
            yield Edge(source, edge.get("lineageDetails") or {}), target


def _claims(edges: Iterable[Edge]) -> list[Claim]:
    return [section.claim for edge in edges for section in edge.sections.values()]


def _upstream(catalog: Catalog, target: Json) -> dict[str, Edge]:
    """Returns the edges by their source's id.

    The server lists the edges from soft-deleted entities too, but lets nobody change them.
    """
    graph = catalog.graph(target)
    nodes = {node["id"]: node for node in (*(graph.get("nodes") or []), target)}
    return {
        source["id"]: Edge(source, edge.get("lineageDetails") or {})
        for edge in graph.get("upstreamEdges") or []
        if (source := nodes.get(edge["fromEntity"])) and not source.get("deleted")
    }


def _links(
    lineage: Lineage, sources: dict[DatasetId, Fqns], targets: Fqns
) -> dict[DatasetId, list[Links]]:
    """A column that is computed from two tables is split over their edges."""
    links = defaultdict(list)
    for column in lineage.columns:
        if not (target := targets.get(column.target.name)):
            continue
        by_dataset = defaultdict(list)
        for dataset, name in column.sources:
            if dataset in sources and (fqn := sources[dataset].get(name)) and fqn != target:
                by_dataset[dataset].append(fqn)
        function = "" if column.kind is Kind.COPY else column.expression or column.kind.value
        if shown := fields.described(column):
            function = f"{function} -- {cut(shown, _LONGEST_FIELDS)}".lstrip()
        for dataset, fqns in by_dataset.items():
            links[dataset].append(Links(fqns, target, function, column.key))
    return links


def _has_our_pipeline(catalog: Catalog, edge: Edge) -> bool:
    service = places.of_job("", catalog.settings).service
    fqn: str = (edge.pipeline or {}).get("fullyQualifiedName", "")
    return fqn.startswith(f"{service.fqn}.")


def _save(catalog: Catalog, edge: Edge, target: Json) -> None:
    if not edge.is_changed:
        return
    if edge.is_empty and edge.pipeline is None:
        ends = "/".join(each[key] for each in (edge.source, target) for key in ("type", "id"))
        catalog.client.write("DELETE", f"lineage/{ends}")
    elif source := catalog.named(edge.source["type"], edge.source["fullyQualifiedName"]):
        _put(catalog, source, target, edge)


def _put(catalog: Catalog, source: Json, target: Json, edge: Edge) -> None:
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
