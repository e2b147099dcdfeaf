"""Renames a table or column in place where it can, so that it keeps its guid, tags and lineage."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from spark_atlas_bridge.destinations.atlas import (
    catalog,
    endings,
    graph,
    hive,
    locations,
    moves,
    namesakes,
    processes,
    realigning,
    recall,
    schemas,
    strays,
    times,
    tracing,
)
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.departures import Notes
from spark_atlas_bridge.destinations.atlas.endings import Deliver
from spark_atlas_bridge.destinations.atlas.inflows import Inflow
from spark_atlas_bridge.destinations.atlas.layout import column_name, layout, name_of
from spark_atlas_bridge.destinations.atlas.moves import Departure
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Entity, Link, Stored, is_ours, named
from spark_atlas_bridge.lineage import folders, rewriting, rule
from spark_atlas_bridge.lineage.events import (
    Change,
    Describe,
    Rename,
    RenameColumn,
    Withdraw,
    subject,
)
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, Operation, TableType
from spark_atlas_bridge.lineage.rule import Cutoffs

_RENAMED = "renamedAt"
_FOREVER = 2**62
_CHILDREN = ("columns", "partitionKeys", "sd", "indexes", "foreign_keys")
_REQUIRED_OF_CHILDREN = ("name", "type", "compressed")
_SIDES = ("outputFromProcesses", "inputToProcesses")


def rename(client: Client, site: Site, change: Rename, deliver: Deliver) -> None:
    """In place or not, the flows whose rows moved count as run under the new name on arrival.

    `deliver` takes those. Each step can be repeated, so an attempt that broke off is finished.
    """
    site = catalog.site_for(client, site, [change.old, change.new])
    notes, left = Notes(client, site), change.left_at or change.run.at
    notes.load([change.old, change.new])
    known = notes.at(change.old, left)
    if not (known and (known.to, known.arrived) == (change.new, change.run.at)):
        _move(client, site, notes, change, deliver)
    strays.take_back(client, site, notes, change.old, Cutoffs(left, left), deliver, has_left=True)


def _move(client: Client, site: Site, notes: Notes, change: Rename, deliver: Deliver) -> None:
    old_name, new_name = name_of(change.old, site), name_of(change.new, site)
    found = client.lookup([old_name, new_name], detail="")
    old, new = found.get(old_name), found.get(new_name)
    at, left = change.run.at, change.left_at or change.run.at
    is_done = new is not None and times.read(new.facts, _RENAMED) == at
    if (table := new if is_done else old) is None:
        _await_writes(client, site, notes, change, new, deliver)
        return
    into, readers = _processes_at(client, site, table)
    inflow = Inflow(table)
    inflow.add(into)
    departure = notes.departure(change, inflow.history)
    described = recall.table(change.new, table, found.values())
    used_at = max(
        endings.last_seen(table, inflow, readers),
        0 if is_done else max(*inflow.cutoffs, times.read(table.facts, _RENAMED)),
    )
    is_overtaken = used_at > left or notes.after(change.old, left) or notes.after(change.new, at)
    in_place = is_done or not (new or change.refilled or is_overtaken)
    if in_place:
        if table is old:
            client.save_together(_renamed(client, site, change, table, found.values()))
        into, readers = _follow(client, site, change, [*into, *readers], table, departure)
    held = recall.writes_held(client, site, into, left)
    follow: list[Change] = [
        moves.carried(each, departure)
        for each in held
        if in_place or each.lineage.key not in change.carried
    ]
    read_at = [e.run.at for e in held if change.new in e.lineage.inputs and not in_place]
    if read_at and new:  # it was built from the name's old rows, which live on
        earlier = Inflow(new)
        earlier.add(_processes_at(client, site, new)[0])
        back = Rename(change.run, change.new, change.new, left_at=min(read_at))
        returned = notes.departure(back, earlier.history)
        revived = recall.writes_held(
            client,
            site,
            list(filter(None, (e.stored for e in earlier.drafts.values()))),
            returned.left,
        )
        follow += [moves.returned(each, returned) for each in revived]
        notes.add(change.new, change.run, returned)
    # The columns under the old name are another table's if that name has been filled again.
    arrived = Dataset(change.new)
    if in_place or used_at <= left:
        lies = folders.after_rename(replace(described, id=change.old), change.new) or arrived
        place = described if in_place and described.type is not TableType.MANAGED else lies
        columns = () if in_place else described.columns
        arrived = Dataset(change.new, columns, place.type, location=place.location)
    deliver([*follow, Describe(change.run, arrived, any(rule.on_arrival(at, bool(read_at))))])
    released = []
    if described.type is TableType.MANAGED or not in_place:
        deliver(
            released := list(locations.released(replace(change.run, at=left), described, readers))
        )
    readers = [each for each in readers if each not in into and not _is_location(each)]
    if in_place:
        staying = [each for each in readers if not moves.has_followed(each.facts, departure)]
        moved = recall.writes_held(client, site, staying, _FOREVER)
        deliver([moves.left_behind(each, change.old, departure) for each in moved])
        deliver([Withdraw(change.run, each.lineage.output, each.lineage.key) for each in moved])
    else:
        runs = {e.facts[processes.KEY]: moves.following(e.facts, departure) for e in readers}
        going = [each for each in readers if runs[each.facts[processes.KEY]]]
        if used_at > left or notes.after(change.old, left):  # a view reads the later table
            going = [e for e in going if processes.operation(e.facts) not in moves.VIEWS]
        moved = [
            moves.earlier_run(each, runs.get(each.lineage.key), departure)
            for each in recall.writes_held(client, site, going, left)
        ]
        deliver([moves.followed(each, change.old, departure) for each in moved])
        deliver([moves.withdrawal(each, departure) for each in moved])
    notes.add(change.old, change.run, departure)
    if released and described.type is not TableType.MANAGED:
        deliver(tracing.readers(client, site, map(subject, released)))


def _await_writes(
    client: Client, site: Site, notes: Notes, change: Rename, new: Stored | None, deliver: Deliver
) -> None:
    """Atlas does not have the old name, so whatever filled it may still be on its way."""
    if new:  # the Hive hook may have been first
        into, readers = _processes_at(client, site, new)
        _follow(client, site, change, [*into, *readers], new)
    if rule.happened(change.run):
        deliver([Describe(change.run, Dataset(change.new), created=new is None)])
        notes.add(change.old, change.run, notes.departure(change))


def _is_location(process: Stored) -> bool:
    return processes.operation(process.facts) is Operation.LOCATION


def rename_column(client: Client, site: Site, change: RenameColumn) -> None:
    """A column of somebody else's is theirs to rename, but the lineage of a dropped one ends."""
    placed = catalog.find_permitted(client, site, [change.dataset], in_full=True)
    site, table = placed.site, placed.stored.get(placed.names[change.dataset])
    if table is None or not rule.happened(change.run):
        return
    by_guid = {each.guid: each for each in placed.stored.values()}
    by_name = {e.attributes["name"].lower(): e for e in schemas.columns_of(table, by_guid)}
    old, new, at = by_name.get(change.old), by_name.get(change.new), change.run.at
    if old and times.read(old.facts, _RENAMED) > at:
        return  # a repeat, and a column has taken the old name since
    into, readers = _processes_at(client, site, table)
    is_used_later = bool(old) and _is_filled_after(client, site, old, into, at)
    name = column_name(ColumnId(change.dataset, change.new), site)
    if old and not is_used_later:
        if change.new and not new and name and (is_ours(old) or is_ours(table)):
            entity = schemas.restated(old, table, old.facts | {_RENAMED: times.timestamp(at)})
            entity.name, entity.guid = entity.name._replace(qualified=name.qualified), old.guid
            entity.required["name"] = change.new
            client.save([entity])
            new, old = old, None
        else:
            client.save(list(schemas.dropped_column(old, table, at)))
    if new and not old:
        rewrite = partial(
            rewriting.with_column_renamed, dataset=change.dataset, old=change.old, new=change.new
        )
        realigning.remap(client, [*into, *readers], rewrite)
        ends = _processes_at(client, site, new)
        realigning.realign_columns(client, site, [*ends[0], *ends[1]])
    elif old and not change.new:
        keys = {each.name.qualified: each.facts[processes.KEY] for each in into}
        ended = [
            Withdraw(change.run, change.dataset, keys[parent], (child.facts[processes.KEY],))
            for child in _processes_at(client, site, old)[0]
            if (parent := processes.parent_name(child, site)) in keys
        ]
        endings.withdraw(client, site, ended)


def _is_filled_after(
    client: Client, site: Site, column: Stored | None, into: list[Stored], at: int
) -> bool:
    """Then the name stands for another column by now."""
    later = {each.name.qualified for each in into if times.last_run(each.facts) > at}
    return bool(later and column) and any(
        processes.parent_name(child, site) in later
        and (times.OWN_RUN not in child.facts or times.read(child.facts, times.OWN_RUN) > at)
        for child in graph.readable(client, site, processes.attached(filter(None, [column])))[0]
    )


def _processes_at(client: Client, site: Site, dataset: Stored) -> tuple[list[Stored], list[Stored]]:
    """Our processes that write it, and those that read it."""
    into, out_of = (processes.attached([dataset], side) for side in _SIDES)
    found = {each.guid: each for each in graph.readable(client, site, [*into, *out_of])[0]}
    return [found[g] for g in into if g in found], [found[g] for g in out_of if g in found]


def _follow(
    client: Client,
    site: Site,
    change: Rename,
    attached: list[Stored],
    table: Stored,
    departure: Departure | None = None,
) -> tuple[list[Stored], list[Stored]]:
    """Renames the processes at a table that was renamed in place, and returns them as they are."""
    realigning.remap(client, attached, partial(rewriting.renamed, old=change.old, new=change.new))
    into, readers = _processes_at(client, site, table)
    for process in {each.guid: each for each in (*readers, *into)}.values() if departure else ():
        assert departure
        stamp = moves.with_move if process in into else moves.with_name
        process.facts = stamp(process.facts, departure)
    if realigning.realign(client, site, [*into, *readers]):
        return _processes_at(client, site, table)
    return into, readers


def _renamed(
    client: Client, site: Site, change: Rename, table: Stored, owned: Iterable[Stored]
) -> list[Entity]:
    """The table comes last, so that an attempt that broke off is finished by the next."""
    plan = layout(Dataset(change.new), site)
    by_guid = {each.guid: each for each in owned}
    children = [
        _renamed_child(client, site, change, by_guid[end["guid"]], end["relationshipType"], table)
        for attribute in _CHILDREN
        for end in table.related(attribute)
    ]
    facts = times.without(table.facts, times.DROPPED) | {_RENAMED: times.timestamp(change.run.at)}
    if namesakes.SPELLING in facts:
        facts |= namesakes.facts(change.new)
    renamed = replace(plan.entity, facts=facts, guid=table.guid)
    if table.name.type == "hive_table":
        aliases = [*(table.attributes.get("aliases") or []), change.old.parts[-1]]
        renamed.optional = {"aliases": list(dict.fromkeys(aliases))}
    return [*catalog.missing(client, plan.above), *children, renamed]


def _moves_files(table: Stored) -> bool:
    is_managed = table.attributes.get("tableType") == hive.TABLE_TYPES[TableType.MANAGED]
    return is_managed and is_ours(table)


def _moved_location(location: str, change: Rename) -> str:
    """Spark moves a managed table's folder with it. Where another database lies is not known."""
    above, _, own = location.rpartition("/")
    if own != change.old.parts[-1]:
        return location
    return (
        f"{above}/{change.new.parts[-1]}" if change.old.parts[:-1] == change.new.parts[:-1] else ""
    )


def _renamed_child(
    client: Client, site: Site, change: Rename, child: Stored, relationship: str, table: Stored
) -> Entity:
    name = child.name
    old, new = (".".join(site.parts(each)) + "." for each in (change.old, change.new))
    if name.type == "hive_storagedesc":
        name = hive.storage_name(name_of(change.new, site))
    elif name.qualified.startswith(old):  # else the hook, or an earlier attempt, got this far
        name = named(name.type, new + name.qualified.removeprefix(old))
    # It goes as its own type, since a subtype may have a relationship of its own to the table.
    name = name._replace(type=child.json["typeName"])
    keys = (*_REQUIRED_OF_CHILDREN, *client.subtypes.mandatory(name.type))
    required = {key: value for key in keys if (value := child.attributes.get(key)) is not None}
    if child.name.type == "hive_storagedesc" and _moves_files(table):
        required["location"] = _moved_location(child.attributes.get("location") or "", change)
    # Atlas resolves references before it changes anything, so the old name is the right one.
    parent = Link(relationship, table.name._replace(type=table.json["typeName"]))
    return Entity(name, required, links={"table": parent}, guid=child.guid)
