"""Sends what Atlas does not have yet of some processes, as far as the login may."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import (
    columns,
    gaps,
    graph,
    journaling,
    permitted,
    processes,
    relinking,
    siblings,
    stops,
    times,
)
from spark_atlas_bridge.destinations.atlas.catalog import Placed
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.columns import Child
from spark_atlas_bridge.destinations.atlas.inflows import Draft, Inflows
from spark_atlas_bridge.destinations.atlas.processes import COLUMNS
from spark_atlas_bridge.destinations.entities import Entity, Name, Stored


def save(client: Client, placed: Placed, inflows: Inflows) -> None:
    """Saves judged processes and their column lineage, and notes in each what was forbidden."""
    journaling.update(placed, inflows)
    children = _children(client, placed, inflows)
    drafts = list(inflows.drafts())
    # What is current goes first, so that a dataset never seems to have no source in between.
    drafts.sort(key=lambda draft: times.SUPERSEDED in draft.facts)
    gates = {n: g for d in drafts for n, g in stops.plan(d, children.get(d, []), placed).items()}
    entities = [each for d in drafts for each in _entities(d, children.get(d, []), placed)]
    existing = placed.guids.keys() | {each.name for each in drafts if each.stored}
    unstopped = stops.apply(client, placed, gates, entities)
    _, refusals = permitted.save(client, entities, existing, {})
    for draft, reason in unstopped.items():
        draft.refusal = reason
    siblings.block(client, placed.site, children, drafts)
    if not refusals:
        return
    unfinished = []
    for draft in drafts:
        names = (child.entity().name for child in children.get(draft, []))
        if reason := next(filter(None, map(refusals.get, names)), ""):
            draft.gap = reason
            if draft.name not in refusals:
                unfinished += _difference(_entity(draft, placed), draft.stored, placed)
    _, refusals = permitted.save(client, unfinished, existing, refusals)
    for draft in drafts:
        draft.refusal = refusals.get(draft.name, draft.refusal)


def _children(client: Client, placed: Placed, inflows: Inflows) -> dict[Draft, list[Child]]:
    """Of each process whose children may change."""
    site, changing = placed.site, []
    for _, inflow in inflows.items():
        for draft in inflow.drafts.values():
            planned = [processes.column_entities(e.write, draft.name, site) for e in draft.writes]
            signatures = [processes.signature(each, placed.guids) for each in planned]
            if columns.may_change(draft, inflow, signatures):
                changing.append((draft, inflow, planned))
            for counted, signature in zip(draft.writes, signatures, strict=True):
                if not counted.is_late:
                    draft.facts = draft.facts | {COLUMNS: signature}
    gone = _place_sources(client, placed, [e for *_, p in changing for each in p for e in each])
    parents = [draft.stored for draft, *_ in changing if draft.stored]
    found, refusals = graph.readable_children(client, site, parents)
    children = {}
    for draft, inflow, planned in changing:
        if gone:
            planned = [
                processes.column_entities(each.write, draft.name, site, gone)
                for each in draft.writes
            ]
        if draft.stored and draft.stored.guid in refusals:
            draft.gap = str(refusals[draft.stored.guid])
            continue
        stored = found[draft.stored.guid] if draft.stored else []
        ran = list(zip(draft.writes, planned, strict=True))
        children[draft] = columns.plan(draft, inflow, stored, ran)
        stops.note_uses(draft, children[draft], (e for each in planned for e in each))
    return children


def _place_sources(client: Client, placed: Placed, planned: list[Entity]) -> frozenset[Name]:
    """Looks up the columns that were traced in Atlas alone. Returns those that are gone."""
    sources = (name for each in planned for name in each.links["inputs"].names)
    unknown = [name for name in sources if name not in placed.guids and not placed.barred(name)]
    found, hidden = permitted.lookup(client, unknown, "ignoreRelationships")
    placed.guids.update((name, each.guid) for name, each in found.items())
    placed.refusals.update(hidden)
    return frozenset(unknown) - found.keys() - hidden.keys()


def _entities(draft: Draft, children: list[Child], placed: Placed) -> list[Entity]:
    changed = []
    for child in children:
        entity = child.entity()
        if child.planned:
            entity, gap = gaps.linkable(entity, child.stored, placed)
            draft.gap = draft.gap or gap
            if not entity.links["outputs"].to:
                continue
        entity.after = [] if draft.stored else [draft.name]
        changed += _difference(entity, child.stored, placed)
    entity = _entity(draft, placed)
    # The signature goes last, so that it never vouches for columns that did not arrive.
    first = [] if draft.stored else [replace(entity, facts=times.without(entity.facts, COLUMNS))]
    entity.after = [draft.name, *(each.name for each in changed)]
    return [*first, *changed, *_difference(entity, draft.stored, placed)]


def _entity(draft: Draft, placed: Placed) -> Entity:
    if draft.ends is None:
        assert draft.stored
        return processes.restated(draft.stored, draft.facts)
    entity = processes.process_entity(draft.name, draft.ends, draft.facts, placed.site)
    entity.links = draft.ends.links()
    for write, is_late, _ in draft.writes:
        if not is_late:
            statement = processes.statement(write, draft.name.type, draft.stored is None)
            entity.optional |= {key: text for key, text in statement.items() if text}
    entity, gap = gaps.linkable(entity, draft.stored, placed)
    draft.gap = gap or draft.gap
    if draft.gap:
        entity.facts = gaps.noted(times.without(entity.facts, COLUMNS), True)
    return entity


def _difference(entity: Entity, stored: Stored | None, placed: Placed) -> list[Entity]:
    """The entity if Atlas has it otherwise, with only those links that need to go again."""
    if stored is None:
        return [entity]
    guids: Mapping[Name, str] = ChainMap(placed.guids, gaps.linked(stored))
    if entity.links and (moved := relinking.relinked(entity, stored, guids)):
        return [moved]
    same = entity.facts == stored.facts and entity.attributes.items() <= stored.attributes.items()
    parent = {key: link for key, link in entity.links.items() if key == "process"}
    if same and all(map(stored.related, parent)):
        return []
    return [replace(entity, links=parent)]
