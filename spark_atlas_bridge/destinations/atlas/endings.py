"""Drops and withdrawals, which mark what has ended and never create or delete anything."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import (
    catalog,
    graph,
    locations,
    moves,
    processes,
    recall,
    saving,
    strays,
    times,
)
from spark_atlas_bridge.destinations.atlas.catalog import Placed
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.departures import Notes
from spark_atlas_bridge.destinations.atlas.inflows import Inflow, Inflows
from spark_atlas_bridge.destinations.atlas.leaving import Leaving
from spark_atlas_bridge.destinations.atlas.processes import KEY
from spark_atlas_bridge.destinations.atlas.schemas import PLACED
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.atlas.times import DROPPED, WITHDRAWN
from spark_atlas_bridge.destinations.entities import Stored, is_ours
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Change, Drop, Truncate, Withdraw
from spark_atlas_bridge.lineage.model import Dataset

Deliver = Callable[[Sequence[Change]], object]


def withdraw(client: Client, site: Site, changes: Sequence[Withdraw]) -> None:
    placed = catalog.find_permitted(client, site, [each.dataset for each in changes])
    inflows = Inflows(client, placed)
    inflows.load_into(placed.names.values())
    for change in changes:
        for draft in inflows[placed.names[change.dataset]].drafts.values():
            if draft.facts[KEY] != change.process_key:
                continue
            for key in change.column_keys:
                draft.withdrawn[key] = max(change.run.at, draft.withdrawn.get(key, 0))
            if not change.column_keys and not moves.outranks(draft.facts, change.run.at):
                draft.facts = times.raised(draft.facts, WITHDRAWN, change.run.at)
    finish(client, placed, inflows)


def withdraw_found(client: Client, placed: Placed, found: Sequence[tuple[Stored, int]]) -> None:
    """The same for processes that are at hand, each with its time."""
    inflows, moments = Inflows(client, placed), {process.guid: at for process, at in found}
    inflows.load(moments)  # again, as the batch may have updated them
    for draft in inflows.drafts():
        if draft.stored:
            at = moments[draft.stored.guid]
            draft.facts = times.raised(draft.facts, WITHDRAWN, max(at, draft.seen.last_run))
    finish(client, placed, inflows)


def drop(client: Client, site: Site, changes: Sequence[Drop], deliver: Deliver) -> None:
    """`deliver` takes what follows for the tables' folders."""
    changes = [each for each in changes if rule.happened(each.run)]
    placed = catalog.find_permitted(client, site, [e.dataset for e in changes], in_full=True)
    inflows, notes = Inflows(client, placed), Notes(client, site)
    inflows.load_into(placed.names.values())
    tables, dropped, late = {}, [], []
    unkept: list[Drop | Truncate] = []
    for change in changes:
        name, at = placed.names[change.dataset], change.run.at
        entity, inflow = placed.stored.get(name), inflows[name]
        if not (inflow.drafts or (entity and is_ours(entity))):
            unkept.append(change)
        elif entity and not inflow.drafts and inflow.cutoffs.rows > inflow.cutoffs.definition:
            # The drop's time takes the place of this one, which the table's folder may need.
            unkept.append(Truncate(replace(change.run, at=inflow.cutoffs.rows), change.dataset))
        if not change.keeps_rows and (entity is None or at < inflow.cutoffs.rows):
            late.append(change)
        if entity is None:
            continue
        readers, _ = graph.readable(client, site, processes.attached([entity], "inputToProcesses"))
        dropped.append((change, inflow, readers))
        facts = entity.facts
        is_gone = rule.is_dropped(at + 1, last_seen(entity, inflow, readers))
        if is_gone and not change.keeps_rows:
            facts = times.raised(facts, DROPPED, at)
        inflow.cut(rule.cutoffs_of(change))
        facts = times.with_cutoffs(facts, inflow.cutoffs)
        if is_ours(entity) and facts != entity.facts:
            tables[entity.name] = catalog.restated(Dataset(change.dataset), placed, facts)
            entity.facts = facts
    finish(client, placed, inflows)
    client.save(list(tables.values()))
    notes.load(each.dataset for each in (*unkept, *late))
    notes.add_endings(unkept)
    left = []
    for change, inflow, readers in dropped:
        entity = placed.stored[placed.names[change.dataset]]
        table = recall.table(change.dataset, entity, placed.stored.values())
        placed_at = times.read(entity.facts, PLACED)
        if Leaving(client, site, change, table, placed_at, inflow).leave_rows(notes, deliver):
            left.append(change)
        deliver(list(locations.released(change.run, table, readers)))
    for change in late:
        cutoffs, has_left = rule.cutoffs_of(change), change in left
        strays.take_back(client, site, notes, change.dataset, cutoffs, deliver, has_left)


def last_seen(entity: Stored, inflow: Inflow, readers: Sequence[Stored]) -> int:
    """The latest time at which Atlas shows a dataset as created, written or read."""
    runs = [each.facts for each in inflow.drafts.values()] + [each.facts for each in readers]
    happened = (facts for facts in runs if rule.happened(processes.run_of(facts)))
    return max(
        entity.attributes.get("createTime") or 0,
        0 if DROPPED in entity.facts else max(inflow.cutoffs),
        *(min(times.read(facts, times.LAST_RUN), times.last_observed(facts)) for facts in happened),
    )


def finish(client: Client, placed: Placed, inflows: Inflows) -> None:
    """Raises `Forbidden` only once it has done all that the login may."""
    for _, inflow in inflows.items():
        inflow.judge()
    saving.save(client, placed, inflows)
    if reason := next(filter(None, (each.refusal or each.gap for each in inflows.drafts())), ""):
        raise Forbidden(reason)
    if inflows.refusal:
        raise inflows.refusal
