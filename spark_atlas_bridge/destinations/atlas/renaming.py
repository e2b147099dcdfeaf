"""Renames a table in place, so that it keeps its guid, tags and lineage."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import (
    catalog,
    graph,
    hive,
    namesakes,
    permitted,
    processes,
)
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.entities import Entity, Link, Name, Stored, named
from spark_atlas_bridge.destinations.atlas.layout import layout, name_of
from spark_atlas_bridge.destinations.atlas.processes import KEY, PLAIN, Edge
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.lineage import rewriting
from spark_atlas_bridge.lineage.events import Change, Rename, Write, mentions
from spark_atlas_bridge.lineage.model import Column, Dataset

_RENAMED = "renamedAt"
_CHILDREN = ("columns", "partitionKeys", "sd", "indexes", "foreign_keys")
_REQUIRED_OF_CHILDREN = ("name", "type", "compressed")


def rename(client: Client, site: Site, change: Rename) -> list[Write]:
    """Where the new name is taken, returns the flow that leads the old one's lineage on to it."""
    site = catalog.site_for(client, site, [change.old, change.new])
    old_name, new_name = name_of(change.old, site), name_of(change.new, site)
    found = client.lookup([old_name, new_name], detail="")
    table = found.get(new_name) or found.get(old_name)
    if table is None:
        return []
    last_renamed, now = table.facts.get(_RENAMED, ""), processes.timestamp(change.run.at)
    if new_name not in found and last_renamed <= now:
        client.save_together(_renamed(client, site, change, table, found.values()))
    # Also where the Hive hook has renamed it first.
    guids = processes.attached([table]) + processes.attached([table], "inputToProcesses")
    realign(client, site, graph.readable(client, site, guids)[0])
    old = found.get(old_name)
    if old is None or old is table or last_renamed == now:
        return []
    # Another driver may have built the table, and then this one's store knows nothing of that.
    into_old = graph.ours(client, site, processes.attached([old]))
    if all(process.facts[KEY] in change.carried for process in into_old):
        return []
    return [rewriting.as_copy(change, _columns(old, found.values()))]


def _columns(table: Stored, owned: Iterable[Stored]) -> tuple[Column, ...]:
    by_guid = {each.guid: each.attributes for each in owned}
    return tuple(
        Column(by_guid[end["guid"]]["name"], by_guid[end["guid"]].get("type", ""), partition)
        for attribute, partition in (("columns", False), ("partitionKeys", True))
        for end in table.related(attribute)
    )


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
    facts = table.facts | {_RENAMED: processes.timestamp(change.run.at)}
    if namesakes.SPELLING in facts:
        facts |= namesakes.facts(change.new)
    renamed = replace(plan.entity, facts=facts, guid=table.guid)
    if table.name.type == "hive_table":
        aliases = [*(table.attributes.get("aliases") or []), change.old.parts[-1]]
        renamed.optional = {"aliases": list(dict.fromkeys(aliases))}
    return [*catalog.missing(client, plan.above), *children, renamed]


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
    # Atlas resolves references before it changes anything, so the old name is the right one.
    parent = Link(relationship, table.name._replace(type=table.json["typeName"]))
    return Entity(name, required, links={"table": parent}, guid=child.guid)


def realign(client: Client, site: Site, candidates: Sequence[Stored]) -> bool:
    """Give processes the names that their renamed ends call for. Returns whether any needed it."""
    moves = {
        Name(PLAIN, name): (process, edge)
        for process in candidates
        if (edge := Edge.of(process))
        and (name := edge.process_name(site)) != process.name.qualified
    }
    found, hidden = permitted.lookup(client, moves, "ignoreRelationships")
    moves = {name: move for name, move in moves.items() if name not in found and name not in hidden}
    children = graph.children(client, site, [process for process, _ in moves.values()])
    for (_, name), (process, edge) in moves.items():
        # Column lineages with a deleted end have no name to go by, but must stay with the process.
        entities = [
            _moved(child, ends.column_name(name, site), ends, site)
            if (ends := Edge.of(child))
            else _kept(child, process, name, site)
            for child in children[process.guid]
        ]
        client.save_together([*entities, _moved(process, name, edge, site)])
    return bool(moves)


def _moved(process: Stored, name: str, edge: Edge, site: Site) -> Entity:
    entity = processes.process_entity(Name(process.name.type, name), edge, process.facts, site)
    return replace(entity, guid=process.guid)


def _kept(child: Stored, parent: Stored, new_parent: str, site: Site) -> Entity:
    own = child.name.qualified.removeprefix(parent.name.qualified.removesuffix(site.suffix))
    name = Name(child.name.type, new_parent.removesuffix(site.suffix) + own)
    return Entity(name, {"name": child.attributes["name"]}, guid=child.guid)


def without_repeats(client: Client, site: Site, changes: Sequence[Change]) -> list[Change]:
    """Leave out what came before a rename that is done: it would revive the old name."""
    renames = [(at, each) for at, each in enumerate(changes[1:], 1) if isinstance(each, Rename)]
    site = catalog.site_for(client, site, (each.new for _, each in renames))
    names = (name_of(each.new, site) for _, each in renames)
    found, _ = permitted.lookup(client, names, "ignoreRelationships")
    repeats = {
        earlier
        for at, done in renames
        if (table := found.get(name_of(done.new, site)))
        and table.facts.get(_RENAMED) == processes.timestamp(done.run.at)
        for earlier, change in enumerate(changes[:at])
        if change.run.application == done.run.application and done.old in mentions(change)
    }
    return [change for at, change in enumerate(changes) if at not in repeats]
