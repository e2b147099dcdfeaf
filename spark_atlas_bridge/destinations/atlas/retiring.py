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
from spark_atlas_bridge.destinations.atlas.entities import Entity, Name, Stored, fact, is_ours
from spark_atlas_bridge.destinations.atlas.layout import name_of
from spark_atlas_bridge.destinations.atlas.processes import (
    APPLICATION,
    COLUMNS,
    KEY,
    LAST_RUN,
    PLAIN,
    SOLE_JOB,
    SUPERSEDED,
)
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage.events import Remove, Run, Settle, Write, mentions
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System


def settle(client: Client, site: Site, changes: Sequence[Settle]) -> None:
    """Raises `Forbidden` only once it has done all that the login may."""
    placed = _find(client, site, [change.output for change in changes])
    outputs = filter(None, map(placed.stored.get, placed.names.values()))
    into, refusal = _processes_into(client, site, outputs)
    old_flows: list[tuple[Settle, Stored]] = []
    still_run: list[tuple[Settle, Stored, tuple[str, ...]]] = []
    for change in changes:
        flows = {flow.key: flow.column_keys for flow in change.flows}
        for process in into[placed.names[change.output]]:
            facts = process.facts
            if SOLE_JOB not in facts or not processes.is_by(facts, change.run.job):
                continue
            if facts[KEY] not in flows:
                if facts.get(LAST_RUN, "") < processes.timestamp(change.run.at):
                    old_flows.append((change, process))
            elif facts.get(APPLICATION, "") == fact(change.run.application) and _has_more(process):
                still_run.append((change, process, flows[facts[KEY]]))

    parents = [each for _, each in old_flows] + [each for _, each, _ in still_run]
    children = graph.children(client, site, parents)
    displaced = [
        (change, child)
        for change, process, keys in still_run
        for child in _except(children[process.guid], set(keys))
    ]
    for change, process in old_flows:
        displaced += [(change, each) for each in (*children[process.guid], process)]
    retired = {each.guid: each for change, each in displaced if change.replaced_all}
    try:
        client.delete(retired.values())
    except Forbidden as error:  # they are marked instead, so that they do not pass for current
        retired, refusal = {}, error
    client.save(
        [
            _superseded(each, change.run)
            for change, each in displaced
            if each.guid not in retired and SUPERSEDED not in each.facts
        ]
    )
    if refusal:
        raise refusal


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


def _has_more(process: Stored) -> bool:
    """Whether it may have column lineage besides that of its last run."""
    count = len(process.related("columnLineages"))
    return count > processes.signed_count(process.facts) or not process.has_link("columnLineages")


def _except(children: list[Stored], keys: set[str]) -> list[Stored]:
    return [child for child in children if child.facts[KEY] not in keys]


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
