"""With `tagsStopAt` set, keeps the tags of a column's other fields from those who read one field.

The edge must stay open, for a tag on the column itself and for those of the field that is read.
Atlas can block only a tag that is there already, so each run of the reader looks again.
"""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Sequence

from spark_atlas_bridge.destinations.atlas import permitted, pieces, processes, stops, uses
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.columns import Child
from spark_atlas_bridge.destinations.atlas.inflows import Draft
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Name, Stored
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import Operation

log = logging.getLogger("spark_atlas_bridge")

Tag = tuple[str, str]  # its type, and the guid of the entity that it was put on

_BLOCKED = "bridgeBlocked"
# These show what their inputs hold at any time, and never run again to look.
_STANDING = frozenset(
    {Operation.CREATE_VIEW, Operation.ALTER_VIEW, Operation.LOCATION, Operation.LINK}
)
_MOST_STEPS = 200


def block(
    client: Client, site: Site, children: dict[Draft, list[Child]], drafts: Iterable[Draft]
) -> None:
    """For saved processes. `children` has those of which any may have changed."""
    kinds = site.settings.tags_stop_at
    readers = [
        entity.name
        for draft in (drafts if kinds else ())
        for counted in draft.writes
        for entity in processes.column_entities(counted.write, draft.name, site)
        if counted.write.lineage.operation not in _STANDING
        and any(map(_reads_fields, uses.read(entity.facts, entity.links["inputs"].names).values()))
    ]
    changed = [child for each in children.values() for child in each]
    readers += [each.entity().name for each in changed if pieces.has(each.facts, _BLOCKED)]
    if client.rehearsal is not None or not (readers or (kinds and changed)):
        return
    filled = [n for e in changed if e.planned and kinds for n in e.planned.links["outputs"].names]
    try:
        found = [*permitted.lookup(client, readers)[0].values(), *_blocking_after(client, filled)]
        tags = _Tags(client, site)
        tags.get(end["guid"] for each in found for end in each.related("inputs"))
        for reader in {each.guid: each for each in found}.values():
            _set_blocks(client, reader, tags.foreign_to(reader) if kinds else set())
    except Forbidden as error:
        log.warning("Tags may reach the other fields of a tagged column. %s", error)


def _reads_fields(used: Collection[uses.Use]) -> bool:
    return any(use.path for use in used)


def _blocking_after(client: Client, columns: Sequence[Name]) -> list[Stored]:
    """A write that arrives after its readers may have put a tagged value into their fields."""
    level, seen, found = list(permitted.lookup(client, columns)[0].values()), set[str](), []
    while level and len(seen) < _MOST_STEPS * 10:
        guids = set(processes.attached(filter(_tags_on, level), "inputToProcesses")) - seen
        seen |= guids
        readers, _ = permitted.fetch(client, guids)
        found += [each for each in readers if pieces.has(each.facts, _BLOCKED)]
        level, _ = permitted.fetch(
            client, (e["guid"] for r in readers for e in r.related("outputs"))
        )
    return found


def _tags_on(entity: Stored) -> set[Tag]:
    found = entity.json.get("classifications") or []
    return {(each["typeName"], each.get("entityGuid", entity.guid)) for each in found}


def _own_tags(entity: Stored) -> set[Tag]:
    return {tag for tag in _tags_on(entity) if tag[1] == entity.guid}


class _Tags:
    """Works out which of a column's tags belong to some of its fields."""

    def __init__(self, client: Client, site: Site) -> None:
        self._client = client
        self._site = site
        self._entities: dict[str, Stored] = {}

    def get(self, guids: Iterable[str]) -> list[Stored]:
        """Without those that the login may not read."""
        wanted = list(guids)
        found, _ = permitted.fetch(self._client, set(wanted) - self._entities.keys())
        self._entities.update((each.guid, each) for each in found)
        return [self._entities[guid] for guid in wanted if guid in self._entities]

    def foreign_to(self, reader: Stored) -> set[tuple[str, Tag]]:
        """For each input's guid, the tags that lie only in fields which are not read."""
        kinds, inputs = self._site.settings.tags_stop_at, reader.end_guids("inputs")
        used, found = uses.read(reader.facts, inputs), set[tuple[str, Tag]]()
        for name, guid in inputs.items():
            read = [use.path for use in used[uses.key(name)] if not use.stops(kinds)]
            for column in self.get([guid]) if read and all(read) else ():
                spread = _tags_on(column) - _own_tags(column)
                if spread and (within := self._within(guid, read)) is not None:
                    found.update((guid, tag) for tag in spread - within)
        return found

    def _within(self, start: str, read: Sequence[paths.Path]) -> set[Tag] | None:
        """The tags that may lie in these fields of a column. None if that cannot be told."""
        found: set[Tag] = set()
        waiting = list(seen := {(start, path) for path in read})
        while waiting:
            guid, path = waiting.pop()
            if not (columns := self.get([guid])) or len(seen) > _MOST_STEPS:
                return None
            (column,) = columns
            if not path or column.related("meanings") or not _tags_on(column):
                found |= _tags_on(column)
                continue
            guids = [end["guid"] for end in column.related("outputFromProcesses")]
            if len(writers := self.get(guids)) < len(guids):
                return None
            found |= _tags_on(column).difference(*map(_tags_on, writers)) | _own_tags(column)
            for writer in writers:
                if not processes.is_ours(writer, self._site) or writer.related("meanings"):
                    found |= _tags_on(writer)
                    continue
                found |= _own_tags(writer)
                waiting += (fresh := self._sources(writer, path) - seen)
                seen |= fresh
        return found

    def _sources(self, writer: Stored, path: paths.Path) -> set[tuple[str, paths.Path]]:
        kinds, inputs = self._site.settings.tags_stop_at, writer.end_guids("inputs")
        used = uses.read(writer.facts, inputs)
        return {
            (guid, use.path + (path[len(use.target) :] if use.effect is Effect.INTACT else ()))
            for name, guid in inputs.items()
            for use in used[uses.key(name)]
            if paths.overlap(use.target, path) and not use.stops(kinds)
        }


def _set_blocks(client: Client, reader: Stored, wanted: set[tuple[str, Tag]]) -> None:
    """Those that a steward has set stay."""
    noted = pieces.read(reader.facts, _BLOCKED) or []
    ours = {(guid, (name, bearer)) for guid, (name, bearer) in noted}
    # A tag that was removed and put on again is a new one to Atlas.
    due = (wanted ^ ours) | {each for each in wanted if each[1] in _tags_on(reader)}
    if not due or not _note(client, reader, ours | wanted):
        return
    for end in reader.related("inputs"):
        if any(guid == end["guid"] for guid, _ in due):
            edge = stops.relationship(client, end["relationshipGuid"])
            listed = edge.get("blockedPropagatedClassifications") or []
            before = {(end["guid"], (each["typeName"], each["entityGuid"])) for each in listed}
            after = (before - ours) | {each for each in wanted if each[0] == end["guid"]}
            blocked = [{"typeName": name, "entityGuid": guid} for _, (name, guid) in sorted(after)]
            if after != before:
                change = {key: edge[key] for key in ("guid", "typeName", "propagateTags")}
                change["blockedPropagatedClassifications"] = blocked
                client.call("PUT", "v2/relationship", change)
    _note(client, reader, wanted)


def _note(client: Client, reader: Stored, blocks: set[tuple[str, Tag]]) -> bool:
    """A block that cannot be noted could never be lifted, so it must not be set."""
    bare = pieces.without(reader.facts, _BLOCKED)
    facts = pieces.written(bare, _BLOCKED, sorted(blocks)) if blocks else bare
    if facts and facts != reader.facts:
        client.save([processes.restated(reader, facts)])
        reader.facts = facts
    return bool(facts)
