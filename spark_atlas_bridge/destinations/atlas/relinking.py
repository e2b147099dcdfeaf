"""When the Hive hook drops and recreates a table, the new entity has none of our lineage."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from spark_atlas_bridge.delivery.permissions import isolate
from spark_atlas_bridge.destinations.atlas import graph, processes
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.processes import RELINKED, SIDES, Ends
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Entity, Name, Stored
from spark_atlas_bridge.destinations.texts import digest

log = logging.getLogger("spark_atlas_bridge")


def relinked(entity: Entity, stored: Stored, guids: Mapping[Name, str]) -> Entity | None:
    """The process with its links, if one of its ends is another entity by now."""
    wanted = processes.end_guids(entity, guids)
    if set(wanted) == {end["guid"] for side in SIDES for end in stored.related(side)}:
        return None
    # Atlas 2.1 compares links by name, and would skip the entity if nothing else differed.
    return replace(entity, facts=entity.facts | {RELINKED: digest(wanted)})


def adopt_readers(client: Client, site: Site, predecessors: Iterable[str]) -> None:
    """Move what read these deleted tables to their namesakes, as a view never runs again."""
    readers, _ = graph.readable(client, site, client.readers_of_deleted(predecessors))
    # A reader that is forbidden must not hold up the write that found it.
    for reader, error in isolate(readers, lambda share: _adopt(client, site, share)):
        log.warning("%s still reads a deleted table: %s", reader.name.qualified, error)


def _adopt(client: Client, site: Site, readers: Sequence[Stored]) -> None:
    children = graph.children(client, site, readers)
    broken = [
        (each, ends)
        for reader in readers
        for each in (*children[reader.guid], reader)
        if not Ends.of(each) and (ends := Ends.of(each, deleted=True))
    ]
    names = (name for _, ends in broken for name in (*ends.inputs, ends.output))
    guids = {name: end.guid for name, end in client.lookup(names, "ignoreRelationships").items()}
    mended = (
        relinked(_with_links(stored, ends), stored, guids)
        for stored, ends in broken
        if all(name in guids for name in (*ends.inputs, ends.output))
    )
    client.save([entity for entity in mended if entity])


def _with_links(process: Stored, ends: Ends) -> Entity:
    required = {"name": process.attributes["name"]}
    return Entity(process.name, required, links=ends.links(), facts=process.facts)
