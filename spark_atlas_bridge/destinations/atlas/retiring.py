"""The only code that deletes, and only what we made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from spark_atlas_bridge.destinations.atlas import (
    catalog,
    graph,
    namesakes,
    permitted,
    processes,
    titles,
)
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.entities import Entity, Name, Stored, is_ours
from spark_atlas_bridge.destinations.atlas.layout import name_of
from spark_atlas_bridge.destinations.atlas.processes import (
    COLUMNS,
    KEY,
    PLAIN,
    SUPERSEDED,
)
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage.events import Remove, Run, Write, mentions
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System


def mark_misplaced(
    client: Client, site: Site, placed: catalog.Placed, writes: Sequence[Write]
) -> None:
    """Release 0.1.0 and the Kafka route attach a write to its dataset's namesake.

    Such a process may also stand for a write of that namesake, whose next run then unmarks it.
    """
    marked = {each for each in placed.site.marked if isinstance(each, DatasetId)}
    # Namesakes among Spark's tables can share a key, which then cannot tell whose process it is.
    marked = {each for each in marked if each.system is not System.TABLE}
    suspects = {}
    for write in (each for each in writes if marked and not marked.isdisjoint(mentions(each))):
        usual = placed.names | {each: name_of(each, site) for each in marked}
        suspects[Name(PLAIN, processes.table_edge(write, usual).process_name(site))] = write
    found, _ = permitted.lookup(client, suspects)
    for name, write in suspects.items():
        process = found.get(name)
        if (
            process
            and process.facts.get(KEY) == write.lineage.key
            and SUPERSEDED not in process.facts
        ):
            entities = (*graph.children(client, site, [process])[process.guid], process)
            client.save([_superseded(each, write.run) for each in entities])


def _find(client: Client, site: Site, datasets: Sequence[DatasetId]) -> catalog.Placed:
    placed = catalog.find(client, site, list(map(Dataset, datasets)))
    if reason := next(filter(None, map(placed.barred, placed.names.values())), ""):
        raise Forbidden(reason)
    return placed


def _processes_into(
    client: Client, site: Site, outputs: Iterable[Stored]
) -> tuple[dict[Name, list[Stored]], Forbidden | None]:
    """By output, and the refusal of one that may be ours but cannot be read."""
    into = defaultdict(list)
    found, refusal = graph.readable(client, site, processes.attached(outputs))
    for process in found:
        for output in process.ends("outputs"):
            into[output].append(process)
    return into, refusal


def _superseded(process: Stored, run: Run) -> Entity:
    facts = process.facts | {SUPERSEDED: processes.timestamp(run.at)}
    facts.pop(COLUMNS, None)  # so that its children are unmarked if it runs again
    name = titles.marked(process.attributes["name"], superseded=True)
    return Entity(process.name, {"name": name}, facts=facts)


def remove(client: Client, site: Site, changes: Sequence[Remove]) -> None:
    placed = _find(client, site, [change.dataset for change in changes])
    outputs = (each for each in placed.stored.values() if not each.is_brief)
    into, unreadable = _processes_into(client, site, outputs)
    doomed, datasets = [], []
    for change in changes:
        name = placed.names[change.dataset]
        if change.process_key:
            # `purge` knows a dataset only by its name in Atlas, which a namesake's would be too.
            names = {name, *namesakes.candidates(Dataset(change.dataset), site)}
            found = [process for each in names for process in into[each]]
            if not found and name not in placed.stored:
                found, _ = graph.search(client, site, processes.name_prefix(name, site))
            found = [each for each in found if each.facts[KEY] == change.process_key]
            if unreadable and not found:
                raise unreadable
            doomed += found
        elif (dataset := placed.stored.get(name)) and is_ours(dataset):
            datasets.append(dataset)
    # Deleting a process leaves its column lineage, which is then out of our reach.
    children = graph.children(client, site, doomed)
    client.delete([*(child for each in children.values() for child in each), *doomed, *datasets])
