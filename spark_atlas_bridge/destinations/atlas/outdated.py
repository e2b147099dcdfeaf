"""Finds the processes that stand for one of today's under a name that is no longer used."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile

from spark_atlas_bridge.destinations.atlas import graph, layout, permitted, processes, times, titles
from spark_atlas_bridge.destinations.atlas.catalog import Placed
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.inflows import Inflows
from spark_atlas_bridge.destinations.atlas.processes import KEY, PLAIN, Ends
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.datasets import is_foreign
from spark_atlas_bridge.destinations.entities import Name, Stored
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Write, mentions
from spark_atlas_bridge.lineage.model import DatasetId, System

_CRITERIA_A_SEARCH = 50


def misplaced(
    client: Client, site: Site, placed: Placed, writes: Sequence[Write]
) -> Iterator[tuple[Stored, int]]:
    """Release 0.1.0 and the Kafka route attach a write to its dataset's namesake.

    Such a process may also stand for a write of that namesake, whose next run then unmarks it.
    """
    marked = {each for each in placed.site.marked if isinstance(each, DatasetId)}
    # Namesakes among Spark's tables can share a key, which then cannot tell whose process it is.
    marked = {each for each in marked if each.system is not System.TABLE}
    suspects = {}
    for write in (each for each in writes if marked and not marked.isdisjoint(mentions(each))):
        usual = placed.names | {each: layout.name_of(each, site) for each in marked}
        suspects[Name(PLAIN, processes.table_ends(write, usual).process_name(site))] = write
    found, _ = permitted.lookup(client, suspects)
    for name, write in suspects.items():
        process = found.get(name)
        if process and process.facts.get(KEY) == write.lineage.key and _is_unmarked(process):
            yield process, write.run.at


def dated(client: Client, placed: Placed, inflows: Inflows) -> Iterator[tuple[Stored, int]]:
    """Release 0.1.0 made a process for each dated folder, where a new one stands for them all."""
    site = placed.site
    new = {
        draft.ends.digest(): (draft.ends, draft.writes[0].write)
        for draft in inflows.drafts()
        if draft.ends and not draft.stored and not draft.refusal
        if any(map(_is_folder, mentions(draft.writes[0].write)))
    }
    guids, prefixes = [], set()
    for ends, write in new.values():
        lineage = write.lineage
        steady = [placed.names[each] for each in lineage.inputs if not _is_folder(each)]
        stem = processes.label(ends.output, site).partition("*")[0].rstrip("/")
        guids += processes.attached(filter(None, [placed.stored.get(ends.output)]))
        if _is_folder(lineage.output) and not steady:
            prefixes.add(f"spark:{stem}")
        elif _is_folder(lineage.output) and steady[0] in placed.stored:
            source = [placed.stored[steady[0]]]
            guids += processes.attached(
                source, "inputToProcesses", _naming(stem.rpartition("://")[2])
            )
    in_order = sorted(prefixes)
    own = {each.name.qualified for each in inflows.drafts()}
    guids += [
        hit.guid
        for start in range(0, len(in_order), _CRITERIA_A_SEARCH)
        for hit in client.search(PLAIN, "startsWith", *in_order[start : start + _CRITERIA_A_SEARCH])
        if hit and hit.qualified.endswith(site.suffix) and hit.qualified not in own
    ]
    known = {each.guid: each for each in inflows.stored()}
    found, _ = graph.readable(client, site, (each for each in guids if each not in known))
    rerun = {each.name for each in inflows.drafts() if each.writes}
    cut = {_cut_at_glob(write, site).digest(): (ends, write) for ends, write in new.values()}
    for old in (*found, *filter(None, map(known.get, dict.fromkeys(guids)))):
        ends_now = Ends.of(old)
        if ends_now and times.FIRST_RUN not in old.facts and _is_unmarked(old):
            match = new.get(_folded(ends_now, placed).digest()) or cut.get(ends_now.digest())
            if match and old.name not in rerun and match[0] != ends_now:
                yield old, match[1].run.at


def _naming(stem: str) -> processes.TitleTest:
    return lambda title: stem in title and not titles.is_marked(title)


def _folded(ends: Ends, placed: Placed) -> Ends:
    def name(old: Name) -> Name:
        dataset = layout.identify(old, placed.site)
        if not _is_folder(dataset):
            return old
        folded = naming.path(str(dataset))
        spelt = layout.spellings(folded, placed.site)
        return next((each for each in spelt if each in placed.guids), spelt[0])

    return Ends(sorted(set(map(name, ends.inputs))), name(ends.output))


def _cut_at_glob(write: Write, site: Site) -> Ends:
    """Release 0.1.0 took `lake/*/orders` for `lake`."""

    def name(dataset: DatasetId) -> Name:
        parts = takewhile(lambda part: "*" not in part or not _is_folder(dataset), dataset.parts)
        return layout.name_of(dataset._replace(parts=tuple(parts)), site)

    return Ends(sorted(set(map(name, write.lineage.inputs))), name(write.lineage.output))


def _is_folder(dataset: DatasetId) -> bool:
    return dataset.system is System.PATH and not is_foreign(dataset)


def _is_unmarked(process: Stored) -> bool:
    return times.SUPERSEDED not in process.facts
