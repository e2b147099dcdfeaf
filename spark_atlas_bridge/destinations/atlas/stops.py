"""`tagsStopAt`: closes to tags the edges from inputs that a process only conceals or counts.

Atlas makes every edge open, whatever it is asked. So a new process gets its output only once its
edges are closed, and no tag passes in between.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from spark_atlas_bridge.destinations.atlas import journal, permitted, pieces, times, uses
from spark_atlas_bridge.destinations.atlas.catalog import Placed
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.columns import Child
from spark_atlas_bridge.destinations.atlas.inflows import Draft
from spark_atlas_bridge.destinations.atlas.processes import COLUMNS, STOP_AT
from spark_atlas_bridge.destinations.atlas.times import Facts
from spark_atlas_bridge.destinations.entities import Entity, Name, Stored
from spark_atlas_bridge.destinations.texts import Json, digest
from spark_atlas_bridge.errors import Forbidden

log = logging.getLogger("spark_atlas_bridge")

_STOPS = "bridgeStops"  # a digest of the inputs whose edges are closed
_UNSETTLED = "?"
_OPEN, _CLOSED = "TWO_TO_ONE", "NONE"
_WAITS = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0)  # from 2.2 on, Atlas changes an edge in the background


class Gate(NamedTuple):
    """A process or column lineage whose edges are not yet as they should be."""

    draft: Draft
    is_new: bool
    closed: frozenset[str]  # the guids of inputs


def note_uses(draft: Draft, children: Sequence[Child], planned: Iterable[Entity]) -> None:
    """Adds what the writes do to what each child has done before."""
    by_name: dict[str, list[Entity]] = {}
    for each in planned:
        by_name.setdefault(each.name.qualified, []).append(each)
    for child in children:
        if entity := child.planned:
            inputs = entity.links["inputs"].names
            told = [each.facts for each in by_name[entity.name.qualified]]
            if (old := child.stored) and not _is_only_reread(draft, old.facts, told):
                told.append(old.facts)
            facts = uses.written(child.facts, uses.joined(uses.read(each, inputs) for each in told))
            setting = {key: text for key, text in entity.facts.items() if key == STOP_AT}
            child.facts = times.without(facts, STOP_AT) | setting


def plan(draft: Draft, children: Sequence[Child], placed: Placed) -> dict[Name, Gate]:
    """Notes in their facts which edges are to be closed, and returns those where that is news."""
    gates = {}

    def settled(name: Name, facts: Facts, stored: Stored | None, inputs: Sequence[Name]) -> Facts:
        kinds = placed.site.settings.tags_stop_at
        guids = (stored.end_guids("inputs") if stored else {}) | {
            each: placed.guids[each] for each in inputs if each in placed.guids
        }
        used = uses.read(facts, guids) if kinds else {}
        closed = frozenset(
            guid
            for each, guid in guids.items()
            if kinds and all(use.stops(kinds) for use in used[uses.key(each)])
        )
        mark = {_STOPS: digest(sorted(closed))} if closed else {}
        if mark.get(_STOPS) != facts.get(_STOPS):
            gates[name] = Gate(draft, stored is None, closed)
        return times.without(facts, _STOPS) | mark

    if draft.ends:
        _note_table_uses(draft, draft.ends.inputs, placed)
        draft.facts = settled(draft.name, draft.facts, draft.stored, draft.ends.inputs)
    for child in children if draft.ends else ():
        inputs = child.planned.links["inputs"].names if child.planned else []
        child.facts = settled(child.entity().name, child.facts, child.stored, inputs)
    return gates


def apply(
    client: Client, placed: Placed, gates: Mapping[Name, Gate], entities: Sequence[Entity]
) -> dict[Draft, str]:
    """Sets the edges before `entities` are saved. Returns why it may not, for each such process."""
    final = {each.name: each for each in entities}
    gates = {name: gate for name, gate in gates.items() if name in final}
    if not gates or client.rehearsal is not None:
        return {}
    parents = [g.draft.name for g in gates.values() if not g.draft.stored]
    first = [
        _unfinished(final[name], gates.get(name)) for name in dict.fromkeys([*parents, *gates])
    ]
    existing = placed.guids.keys() | {g.draft.name for g in gates.values() if g.draft.stored}
    permitted.save(client, first, existing, {})
    waiting, reasons = [], {}
    for name, entity in permitted.lookup(client, gates)[0].items():
        try:
            waiting += _set_edges(client, entity, gates[name]) if name in gates else []
        except Forbidden as error:
            reasons[gates[name].draft] = (
                f"Tags still pass where tagsStopAt would stop them. {error}"
            )
            for each in entities:  # so that it is tried again
                if each.name == name:
                    each.facts = each.facts | {_STOPS: _UNSETTLED}
                if each.name == gates[name].draft.name:
                    each.facts = times.without(each.facts, COLUMNS)
    _await_closed(client, waiting)
    return reasons


def relationship(client: Client, guid: str) -> Json:
    return dict(client.call("GET", f"v2/relationship/guid/{quote(guid, safe='')}")["relationship"])


def _note_table_uses(draft: Draft, inputs: Sequence[Name], placed: Placed) -> None:
    lineages = [each.write.lineage for each in draft.writes]
    told = [uses.of_table(each, placed.names) for each in lineages]
    if old := draft.stored:
        statement = old.attributes.get("queryText")
        is_same = statement and all(each.sql == statement for each in lineages)
        if pieces.has(old.facts, journal.PREFIX) or not is_same:
            told.append(uses.read(old.facts, inputs))
    draft.facts = uses.written(draft.facts, uses.joined(told))


def _is_only_reread(draft: Draft, old: Facts, told: Sequence[Facts]) -> bool:
    """Whether release 0.1.0 wrote it for the same expression, of which more is known now."""
    is_old = draft.stored and not pieces.has(draft.stored.facts, journal.PREFIX)
    return bool(is_old and "expression" in old) and all(
        each.get("expression") == old["expression"] for each in told
    )


def _unfinished(entity: Entity, gate: Gate | None) -> Entity:
    facts = times.without(entity.facts, COLUMNS) | ({_STOPS: _UNSETTLED} if gate else {})
    links = {key: link for key, link in entity.links.items() if not (gate and key == "outputs")}
    return replace(entity, facts=facts, links=links, after=())


def _set_edges(client: Client, entity: Stored, gate: Gate) -> list[str]:
    """Returns the edges that Atlas has yet to close."""
    waiting = []
    for end in entity.related("inputs"):
        guid, wanted = end["relationshipGuid"], _CLOSED if end["guid"] in gate.closed else _OPEN
        if wanted != (_OPEN if gate.is_new else relationship(client, guid)["propagateTags"]):
            change = {"guid": guid, "typeName": "dataset_process_inputs", "propagateTags": wanted}
            now = client.call("PUT", "v2/relationship", change)["propagateTags"]
            waiting += [guid] if wanted == _CLOSED != now else []
    return waiting


def _await_closed(client: Client, edges: list[str]) -> None:
    """Lineage is not held up for long, as a tag that goes too far is the lesser harm."""
    for wait in _WAITS if edges else ():
        time.sleep(wait)
        while edges and relationship(client, edges[-1])["propagateTags"] == _CLOSED:
            edges.pop()
        if not edges:
            return
    if edges:
        log.warning("Atlas is slow to apply tagsStopAt, so tags may pass %d new edges.", len(edges))
