"""A process is named after its ends, so it gets a new name when one of them is renamed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import graph, journal, mappings, permitted, processes
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.processes import KEY, PLAIN, Ends
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Entity, Name, Stored
from spark_atlas_bridge.lineage.model import Lineage, Operation


def realign(client: Client, site: Site, candidates: Sequence[Stored]) -> bool:
    """Give processes the names that their renamed ends call for. Returns whether any needed it."""
    moves = {
        Name(PLAIN, name): (process, ends)
        for process in candidates
        if (ends := Ends.of(process))
        and (name := ends.process_name(site)) != process.name.qualified
    }
    found, hidden = permitted.lookup(client, moves, "ignoreRelationships")
    moves = {name: move for name, move in moves.items() if name not in found and name not in hidden}
    children = graph.children(client, site, [process for process, _ in moves.values()])
    for (_, name), (process, ends) in moves.items():
        # Column lineages with a deleted end have no name to go by, but must stay with the process.
        entities = [
            _moved(child, own.column_name(name, site), own, site)
            if (own := Ends.of(child))
            else _kept(child, process, name, site)
            for child in children[process.guid]
        ]
        client.save_together([*entities, _moved(process, name, ends, site)])
    return bool(moves)


def realign_columns(client: Client, site: Site, candidates: Sequence[Stored]) -> None:
    """The same for column lineage, whose process keeps its name."""
    moves = {
        Name(PLAIN, name): (child, ends)
        for child in candidates
        if (ends := Ends.of(child))
        and (name := ends.column_name(processes.parent_name(child, site), site))
        != child.name.qualified
    }
    found, hidden = permitted.lookup(client, moves, "ignoreRelationships")
    free = (name for name in moves if name not in found and name not in hidden)
    client.save([_moved(moves[name][0], name.qualified, moves[name][1], site) for name in free])


def remap(client: Client, found: Sequence[Stored], rewrite: Callable[[Lineage], Lineage]) -> None:
    """Brings mappings and journals up to date with a rename, in Atlas and in `found`."""
    changed = []
    for process in found:
        old, before = mappings.read(process.facts), process.facts
        if old and (new := old.rewritten(rewrite)) != old:
            key = Lineage(Operation.INSERT, new.output, new.inputs).key
            process.facts = (mappings.written(process.facts, new) or process.facts) | {KEY: key}
        if (flows := journal.read(before)) and flows.rewritten(rewrite) != flows:
            process.facts = journal.written(process.facts, flows.rewritten(rewrite))
        if process.facts != before:
            changed.append(processes.restated(process, process.facts))
    client.save(changed)


def _moved(process: Stored, name: str, ends: Ends, site: Site) -> Entity:
    entity = processes.process_entity(Name(process.name.type, name), ends, process.facts, site)
    return replace(entity, guid=process.guid)


def _kept(child: Stored, parent: Stored, new_parent: str, site: Site) -> Entity:
    own = child.name.qualified.removeprefix(parent.name.qualified.removesuffix(site.suffix))
    name = Name(child.name.type, new_parent.removesuffix(site.suffix) + own)
    return Entity(name, {"name": child.attributes["name"]}, guid=child.guid)
