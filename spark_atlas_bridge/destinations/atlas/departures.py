"""Where the rows of a table went when it was renamed, or dropped with its files left behind.

A write that arrives after that belongs there. The note is a `hive_table_ddl`, which can be found by
the old name when the table no longer has it.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import mappings, permitted, recall
from spark_atlas_bridge.destinations.atlas.catalog import Addition
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.layout import layout
from spark_atlas_bridge.destinations.atlas.site import DDL, Site
from spark_atlas_bridge.destinations.entities import (
    MADE_BY_US,
    Entity,
    Link,
    Name,
    Stored,
    fact,
    is_ours,
)
from spark_atlas_bridge.lineage import rewriting
from spark_atlas_bridge.lineage.events import Run, Write, subject
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Operation, System

_PREFIX = "bridgeLeft"  # and the time
_KEPT = 10
_HAD_RENAMES = "bridgeRenames"  # on a database that we made; without it, no note is looked for


class Departure(NamedTuple):
    left: int
    since: int  # the rows were written from then on
    arrived: int
    to: DatasetId


Departures = dict[DatasetId, list[Departure]]


def may_have_any(database: Stored | None) -> bool:
    return database is not None and (_HAD_RENAMES in database.facts or not is_ours(database))


def read(client: Client, site: Site, tables: Iterable[DatasetId]) -> Departures:
    """The earliest comes first."""
    names = {_name(each, site): each for each in tables if each.system is System.TABLE}
    found, _ = permitted.lookup(client, names if site.has(DDL) else (), "ignoreRelationships")
    return {names[name]: _departures(each) for name, each in found.items() if name in names}


def note(
    client: Client, site: Site, old: DatasetId, table: Name, run: Run, departure: Departure
) -> None:
    """`table` is the entity that had the name. A login that may not write the note does without."""
    text = json.dumps(departure[1:])
    if old.system is not System.TABLE or not site.has(DDL) or fact(text) != text:
        return
    name, (database,) = _name(old, site), layout(Dataset(old), site).above
    found, _ = permitted.lookup(client, [name, database.name, table], "ignoreRelationships")
    if name not in found and table not in found:
        return
    earlier = _departures(found[name]) if name in found else []
    latest = sorted(({each.left: each for each in [departure, *earlier]}).values())[-_KEPT:]
    facts = {f"{_PREFIX}{each.left}": json.dumps(each[1:]) for each in latest}
    is_drop = departure.to.system is System.PATH
    required = {
        "queryText": f"DROP TABLE {old}"
        if is_drop
        else f"ALTER TABLE {old} RENAME TO {departure.to}",
        "execTime": departure.left,
        "userName": run.user,
        "serviceType": "spark",
    }
    owner = table
    if name in found:  # it stays with the table that it was made for
        (whole,) = client.fetch([found[name].guid])
        (parent,) = client.fetch([whole.related("table")[0]["guid"]], "ignoreRelationships")
        required, owner = {key: whole.attributes[key] for key in required}, parent.name
    links = {"table": Link("hive_table_ddl_queries", owner)}
    entities = [Entity(name, required, links=links, facts=MADE_BY_US | facts)]
    if (stored := found.get(database.name)) and not may_have_any(stored):
        entities.insert(0, replace(database, facts=stored.facts | {_HAD_RENAMES: "true"}))
    if latest != earlier:
        permitted.save(client, entities, {owner}, {})


def redirected(changes: Sequence[Addition], vacated: Departures) -> list[Addition]:
    """The changes without the names that were renamed in place after them."""
    kept: list[Addition] = []
    for change in changes:
        if isinstance(change, Write):
            is_location = change.lineage.operation is Operation.LOCATION
            if is_location and any(_next(vacated, e, change.run.at) for e in change.lineage.inputs):
                continue  # the table has left that folder, or lies there under its new name
            for name in set(change.lineage.inputs) - {change.lineage.output}:
                if later := _next(vacated, name, change.run.at):
                    change = replace(
                        change, lineage=rewriting.renamed(change.lineage, name, later.to)
                    )
        if _next(vacated, subject(change), change.run.at) is None:
            kept.append(change)
        elif isinstance(change, Write):
            kept += followed([change], vacated)
    return kept


def followed(late: Sequence[Write], departures: Departures) -> list[Write]:
    """Those whose rows were in their table when it left, as writes to where it went."""
    return [
        recall.carried(write, later.to, later.arrived)
        for write in late
        if (later := _next(departures, write.lineage.output, write.run.at))
        and write.run.at >= later.since
        and not (later.to.system is System.PATH and write.lineage.operation is Operation.LOCATION)
    ]


def _next(departures: Departures, name: DatasetId, at: int) -> Departure | None:
    return next((each for each in departures.get(name, ()) if each.left >= at), None)


def _name(table: DatasetId, site: Site) -> Name:
    return site.name(DDL, f"spark:{'.'.join(site.parts(table))}:left")


def _departures(stored: Stored) -> list[Departure]:
    try:
        return sorted(
            Departure(int(key.removeprefix(_PREFIX)), since, at, mappings.dataset_from_json(to))
            for key, text in stored.facts.items()
            if key.startswith(_PREFIX)
            for since, at, to in [json.loads(text)]
        )
    except (ValueError, TypeError):  # a steward has edited it
        return []
