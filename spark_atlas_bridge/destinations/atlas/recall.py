"""Reads writes and tables back from Atlas, for a driver whose own store never saw them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import (
    graph,
    hive,
    journal,
    mappings,
    moves,
    namesakes,
    permitted,
    processes,
    times,
)
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.processes import GAPS, KEY, SIDES
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Name, Stored
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    ColumnLineage,
    Dataset,
    DatasetId,
    Gap,
    Kind,
    Lineage,
    Operation,
    Storage,
    TableType,
)

_KINDS = {kind.value: kind for kind in Kind}


def last_write(process: Stored) -> Write | None:
    """The last run of a process that has a mapping, unless one of its ends has gone or moved."""
    mapping, at = mappings.read(process.facts), times.read(process.facts, times.LAST_RUN)
    if not mapping or not processes.Ends.of(process):
        return None
    write = _write(
        process, mapping.lineage(processes.operation(process.facts), lambda s: s.last == at)
    )
    write = journal.restored(write, process.facts, lambda flow: at in flow.runs)[-1]
    if write.lineage.operation is Operation.LOCATION:
        write = processes.Inferred(write.run, write.lineage)
    return write if write.lineage.key == process.facts[KEY] else None


def writes_held(client: Client, site: Site, into: Sequence[Stored], at: int) -> list[Write]:
    """Of the processes `into` a dataset, those whose rows it held just before `at`."""
    held = [
        each
        for each in into
        if times.was_current(each.facts, at)
        and processes.Ends.of(each)
        and processes.operation(each.facts) not in (Operation.CREATE_TABLE_LIKE, Operation.LINK)
    ]
    children = {
        guid: [child for child in found if times.was_current(child.facts, at)]
        for guid, found in graph.readable_children(client, site, held)[0].items()
    }
    columns = {
        name: _split(name, next(e for e in child.related(side) if e["guid"] == guid))
        for found in children.values()
        for child in found
        for side in SIDES
        for name, guid in child.end_guids(side).items()
    }
    names = {name for each in held for side in SIDES for name in each.ends(side)}
    names |= {table for table, _ in columns.values()}
    found, _ = permitted.lookup(client, sorted(names), "ignoreRelationships")
    ids = {name: namesakes.identify_entity(each, site) for name, each in found.items()}
    known = {n: ColumnId(ids[table], own) for n, (table, own) in columns.items() if table in ids}
    return [
        write
        for each in held
        if all(name in ids for side in SIDES for name in each.ends(side))
        for whole in [_write(each, _lineage(each, children[each.guid], ids, known, at))]
        for write in journal.restored(whole, each.facts, journal.held_before(at))
    ]


def table(identity: DatasetId, entity: Stored, owned: Iterable[Stored]) -> Dataset:
    """A table as Atlas has it. `owned` holds its children, in full."""
    by_guid = {each.guid: each for each in owned if times.DROPPED not in each.facts}

    def children(attribute: str) -> list[Stored]:
        found = (by_guid[e["guid"]] for e in entity.related(attribute) if e["guid"] in by_guid)
        return sorted(found, key=lambda each: each.attributes.get("position") or 0)

    columns = tuple(
        Column(each.attributes["name"], each.attributes.get("type") or "", partition)
        for attribute, partition in (("columns", False), ("partitionKeys", True))
        for each in children(attribute)
    )
    storage = next((each.attributes for each in children("sd")), {})
    serde = ((storage.get("serdeInfo") or {}).get("attributes") or {}).get("serializationLib")
    types = {text: kind for kind, text in hive.TABLE_TYPES.items()}
    return Dataset(
        identity,
        columns,
        types.get(entity.attributes.get("tableType", ""), TableType.UNKNOWN),
        provider=(entity.attributes.get("parameters") or {}).get(hive.PROVIDER, "").lower(),
        location=storage.get("location") or "",
        storage=Storage(serde=serde) if serde else None,
    )


def _write(process: Stored, lineage: Lineage) -> Write:
    facts, rows = process.facts, process.facts.get(processes.ROWS, "")
    gaps = (Gap(facts[GAPS]),) if GAPS in facts else ()
    lineage = replace(lineage, gaps=gaps, sql=process.attributes.get("queryText") or "")
    write = Write(processes.run_of(facts), lineage, int(rows) if rows.isdecimal() else None)
    return moves.recalled(write, facts)


def _lineage(
    process: Stored,
    children: list[Stored],
    datasets: dict[Name, DatasetId],
    columns: dict[Name, ColumnId],
    at: int,
) -> Lineage:
    """A column keeps both its sources in folders and the tables that were behind those."""
    inputs, (output,) = ([datasets[name] for name in process.ends(side)] for side in SIDES)
    mapping = mappings.read(process.facts)
    mapped = {
        column.key: column._replace(target=ColumnId(output, column.target.name))
        for column, span in (mapping.columns.items() if mapping else ())
        if span.first <= at and not 0 < span.ended < at
    }
    found, shown = [], set()
    for child in children:
        sources, targets = ({columns[n] for n in child.ends(s) if n in columns} for s in SIDES)
        if own := mapped.get(child.facts[KEY]):
            shown.add(own.key)
            sources |= {each for each in own.sources if each.dataset in inputs}
        kind = _KINDS.get(child.facts.get("kind", ""), Kind.TRANSFORM)
        expression = child.facts.get("expression", "")
        found += [ColumnLineage(t, tuple(sorted(sources)), kind, expression) for t in targets]
    found += [column for key, column in mapped.items() if key not in shown]
    return Lineage(processes.operation(process.facts), output, tuple(sorted(inputs)), tuple(found))


def _split(column: Name, end: dict[str, str]) -> tuple[Name, str]:
    """The name of a column's table, and its own, which may hold dots."""
    own = (end.get("displayText") or "").lower()
    table = re.sub(rf"\.{re.escape(own)}(~[0-9a-f]{{8}})?(?=@)", "", column.qualified, count=1)
    return Name(column.type.replace("_column", "_table"), table), own
