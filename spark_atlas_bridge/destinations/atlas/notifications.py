"""Changes as messages for the ATLAS_HOOK topic, where nothing can be looked up first."""

from __future__ import annotations

import base64
import gzip
import json
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import journal, mappings, processes
from spark_atlas_bridge.destinations.atlas.layout import layout, name_of
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.datasets import is_foreign, mentioned
from spark_atlas_bridge.destinations.entities import Entity, Name, bulk_body
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.lineage.events import Change, Describe, Write

_LONGEST_RECORD = 990_000  # bytes; brokers take a million by default


def notifications(changes: Sequence[Change], site: Site) -> Iterator[Json]:
    """One for each change that adds something. Renaming and deleting unseen would not be safe."""
    sent: set[Name] = set()
    for change in changes:
        if not isinstance(change, Write | Describe):
            continue
        entities = [each for each in _datasets(change, site) if each.name not in sent]
        sent.update(each.name for each in entities)
        if isinstance(change, Write):
            entities += _processes(change, site)
        if entities:
            user = change.run.user or "spark-atlas-bridge"
            message = {"type": "ENTITY_CREATE_V2", "user": user, "entities": bulk_body(entities)[0]}
            yield _envelope(message, msgCreatedBy=user, msgCreationTime=change.run.at)


def _datasets(change: Write | Describe, site: Site) -> list[Entity]:
    """Only mandatory attributes, as whatever is sent replaces what a hook or a steward wrote.

    What has a mandatory attribute that we do not know is left out: a table's storage, and a column
    of unknown type, for which Atlas then keeps a shell.
    """
    plans = [layout(each, site) for each in mentioned(change) if not is_foreign(each.id)]
    entities = [each for plan in plans for each in (*plan.above, plan.entity, *plan.children)]
    entities += [each for plan in plans for each in plan.constraints]
    return [replace(each, optional={}) for each in entities if all(each.required.values())]


def _processes(write: Write, site: Site) -> list[Entity]:
    lineage = write.lineage
    names = {each: name_of(each, site) for each in (*lineage.inputs, lineage.output)}
    ends = processes.table_ends(write, names)
    facts = processes.facts_after(write, ends, {})
    facts.pop(processes.SOLE_JOB, None)  # another job may have written it too
    if mappings.is_needed(lineage):  # for readers that deliver by REST
        facts = mappings.written(facts, mappings.after_write(None, lineage, write.run.at)) or facts
    facts = journal.written(facts, journal.Journal().after_writes([write]))
    name = Name(processes.TABLE_LEVEL, ends.process_name(site))
    process = processes.process_entity(name, ends, facts, site)
    process.optional = processes.statement(write, name.type, is_new=True)
    process.links = ends.links()
    return [process, *processes.column_entities(write, name, site)]


def records(notification: Json) -> list[bytes]:
    """A long notification is compressed, envelope and all, and if need be split."""
    plain = json.dumps(notification).encode()
    if len(plain) <= _LONGEST_RECORD:
        return [plain]
    packed = base64.b64encode(gzip.compress(plain)).decode()
    starts = range(0, len(packed), _LONGEST_RECORD)
    shared = {
        "msgId": str(uuid.uuid4()),
        "msgCompressionKind": "GZIP",
        "msgSplitCount": len(starts),
    }
    parts = (packed[start : start + _LONGEST_RECORD] for start in starts)
    return [
        json.dumps(_envelope(part, **shared, msgSplitIdx=index)).encode()
        for index, part in enumerate(parts)
    ]


def _envelope(message: Json | str, **headers: object) -> Json:
    whole = {"msgCompressionKind": "NONE", "msgSplitIdx": 1, "msgSplitCount": 1}
    return {"version": {"version": "1.0.0"}, **whole, **headers, "message": message}
