"""Drops and withdrawals, which mark what has ended and never create or delete anything."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import (
    catalog,
    graph,
    layout,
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
from spark_atlas_bridge.destinations.atlas.moves import Departure
from spark_atlas_bridge.destinations.atlas.processes import KEY
from spark_atlas_bridge.destinations.atlas.schemas import PLACED
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.atlas.times import DROPPED, WITHDRAWN
from spark_atlas_bridge.destinations.entities import Stored, is_ours
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Change, Drop, Rename, Truncate, Withdraw
from spark_atlas_bridge.lineage.model import Dataset, Operation, System, TableType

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
    left = [each[0] for each in dropped if _leave_folder(client, placed, notes, *each, deliver)]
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


def _leave_folder(
    client: Client,
    placed: Placed,
    notes: Notes,
    change: Drop,
    inflow: Inflow,
    readers: Sequence[Stored],
    deliver: Deliver,
) -> bool:
    """The files of an external table stay, so its flows are carried to its folder.

    Returns whether that is news.
    """
    site, at, entity = placed.site, change.run.at, placed.stored[placed.names[change.dataset]]
    table = recall.table(change.dataset, entity, placed.stored.values())
    into = [each.stored.with_facts(each.facts) for each in inflow.drafts.values() if each.stored]
    over = [each for each in into if processes.operation(each.facts) is Operation.LOCATION]
    placed_at = times.read(entity.facts, PLACED)
    lay_in = [
        layout.identify(name, site)
        for each in over
        # An earlier table of that name may have had the same process, by reading the folder.
        if times.was_current(each.facts, at) and min(times.last_run(each.facts), placed_at) <= at
        for name in each.ends("inputs")
    ]
    own = [layout.exact_path(table.location)] if table.location else []
    is_this_table = max(inflow.cutoffs.definition, placed_at) <= at
    if table.type is TableType.MANAGED:
        is_another = change.keeps_rows or not is_this_table  # and it is that which is managed
        lay_in = [each for each in lay_in if each not in own and is_another]
    elif is_this_table and (lay_in or (table.type is TableType.EXTERNAL and not over)):
        lay_in = own + lay_in
    known = notes.at(change.dataset, at) if lay_in else None
    has_rows = change.keeps_rows and inflow.cutoffs.rows < at
    if has_rows:
        back = Departure(at, 0, 0, at, True, change.dataset)
        deliver([moves.returned(e, back) for e in recall.writes_held(client, site, over, at)])
    if is_left := bool(
        lay_in and (known is None or known.to.system is System.PATH)
    ):  # else it was renamed
        move = Rename(change.run, change.dataset, lay_in[0], refilled=has_rows)
        departure = notes.departure(move, inflow.history)
        began = (times.read(each.facts, times.FIRST_RUN) for each in over)
        if (
            departure.since > max([departure.born, *began])
            and is_this_table
            and departure.to in own
        ):
            deliver([Truncate(replace(change.run, at=departure.since), departure.to)])
        # A table that is created after it was last seen there is another.
        seen = [
            min(times.last_observed(e.facts), at) for e in over if times.was_current(e.facts, at)
        ]
        departure = departure._replace(born=max([departure.born, *(seen or [placed_at])]))
        held = recall.writes_held(client, site, [e for e in into if e not in over], at)
        deliver([moves.carried(each, departure) for each in held])
        notes.add(change.dataset, change.run, departure)
    deliver(list(locations.released(change.run, table, readers)))
    return is_left and known is None
