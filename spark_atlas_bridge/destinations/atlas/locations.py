"""A table and its folder are two names for the same rows, which different drivers may each use.

A store that knows both says all this itself. Here it is worked out from what Atlas has.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import (
    catalog,
    graph,
    hive,
    layout,
    mappings,
    namesakes,
    permitted,
    processes,
    recall,
    schemas,
    times,
    titles,
)
from spark_atlas_bridge.destinations.atlas.catalog import Addition, Placed
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.departures import Notes
from spark_atlas_bridge.destinations.atlas.inflows import Draft, Inflow, Inflows
from spark_atlas_bridge.destinations.atlas.processes import Inferred
from spark_atlas_bridge.destinations.datasets import is_foreign
from spark_atlas_bridge.destinations.entities import Name, Stored, is_ours
from spark_atlas_bridge.lineage import folders, rewriting, rule
from spark_atlas_bridge.lineage.events import (
    Change,
    Describe,
    Drop,
    Run,
    Truncate,
    Withdraw,
    Write,
    subject,
)
from spark_atlas_bridge.lineage.model import (
    Dataset,
    DatasetId,
    Lineage,
    Operation,
    System,
    TableType,
)

Pair = tuple[DatasetId, DatasetId]  # a table and its folder

_CRITERIA_A_SEARCH = 50


def mirrored(
    client: Client, placed: Placed, inflows: Inflows, changes: Sequence[Addition]
) -> list[Addition]:
    """What the changes did under the other name of each table or folder."""
    pairs = {
        *_joined(client, placed, inflows, changes),
        *_newly_used(client, placed, inflows),
        *_newly_located(client, placed),
    }
    datasets = [Dataset(each) for each in sorted({each for pair in pairs for each in pair})]
    both = catalog.find(client, placed.site, datasets, in_full=True)
    known = Inflows(client, both)
    known.load_into(both.names.values())
    return [change for pair in sorted(pairs) for change in _mirror(pair, both, known)]


def displaced(placed: Placed, changes: Sequence[Addition], notes: Notes) -> list[Drop]:
    """The external tables whose name another table takes with no drop: by `REPLACE`, or a swap."""
    found: dict[DatasetId, Drop] = {}
    for change in changes:
        table, at = subject(change), change.run.at
        if isinstance(change, Write) and rule.creates(change.lineage):
            described = change.lineage.datasets
        elif isinstance(change, Describe) and change.created:
            described = (change.dataset,)
        else:
            continue
        entity = placed.stored.get(placed.names[table])
        if not entity or times.DROPPED in entity.facts or not rule.happened(change.run):
            continue
        storage = placed.stored.get(hive.storage_name(entity.name))
        now = {each.location for each in described if each.id == table}
        has_moved = storage and storage.attributes.get("location") not in now
        is_external = entity.attributes.get("tableType") == hive.TABLE_TYPES[TableType.EXTERNAL]
        if not (has_moved and 0 < times.read(entity.facts, schemas.PLACED) < at):
            continue
        if isinstance(change, Write) or (is_external and not notes.at(table, at)):
            found.setdefault(table, Drop(replace(change.run, at=at - 1), table))
    return list(found.values())


def released(run: Run, table: Dataset, readers: Iterable[Stored]) -> Iterator[Change]:
    """A table leaves its folder. The files of a managed one go with it."""
    for reader in readers:
        mapping = mappings.read(reader.facts)
        if mapping and _is_location(reader.facts) and times.was_current(reader.facts, run.at):
            if table.type is TableType.MANAGED and _lies_in(table, mapping.output):
                yield Truncate(run, mapping.output)
            yield Withdraw(run, mapping.output, reader.facts[processes.KEY])


def _joined(
    client: Client, placed: Placed, inflows: Inflows, changes: Sequence[Addition]
) -> Iterator[Pair]:
    """The pairs that a LOCATION process joins, unless the store has seen to both names."""
    changed = {subject(each) for each in changes}
    cut = {subject(each) for each in changes if rule.cutoffs_of(each).rows}
    known = {d.stored.guid: d.stored for d in inflows.drafts() if d.stored}
    guids: list[str] = []
    for dataset in changed:
        name = placed.names[dataset]
        fresh = [each for each in inflows[name].drafts.values() if _has_news(each)]
        yield from (
            p for d in fresh if d.mapping and _is_location(d.facts) for p in _pair(d.mapping)
        )
        if entity := placed.stored.get(name):
            guids += processes.attached([entity], "inputToProcesses", _is_titled_location)
            if dataset in cut or fresh:
                guids += processes.attached([entity], titled=_is_titled_location)
    found, _ = graph.readable(client, placed.site, (each for each in guids if each not in known))
    for process in (*found, *filter(None, map(known.get, guids))):
        if _is_location(process.facts) and (ends := processes.Ends.of(process)):
            mapping = mappings.read(process.facts) or mappings.Mapping(
                layout.identify(ends.output, placed.site),
                tuple(layout.identify(each, placed.site) for each in ends.inputs),
                {},
            )
            for pair in _pair(mapping):
                drafts = (
                    d
                    for e in pair
                    if e in changed
                    for d in inflows[placed.names[e]].drafts.values()
                )
                if not changed.issuperset(pair) or any(map(_has_news, drafts)):
                    yield pair


def _newly_used(client: Client, placed: Placed, inflows: Inflows) -> Iterator[Pair]:
    """The tables that lie in the folders which a new process reads or writes."""
    used = {
        str(source): source
        for draft in inflows.drafts()
        if draft.stored is None and draft.mapping and not _is_location(draft.facts)
        for source in (*draft.mapping.inputs, draft.mapping.output)
        if source.system is System.PATH and "*" not in str(source) and not is_foreign(source)
    }
    # The Hive hook keeps `s3://` as it was written.
    used |= {str(f._replace(scheme="s3")): f for f in used.values() if f.scheme == "s3a"}
    uris, site = sorted(used), placed.site
    guids = [
        hit.guid
        for start in range(0, len(uris), _CRITERIA_A_SEARCH)
        for hit in client.search(
            "hive_storagedesc", "eq", *uris[start : start + _CRITERIA_A_SEARCH], by="location"
        )
        if hit and hit.qualified.endswith(f"{site.suffix}_storage")
    ]
    for storage in permitted.fetch(client, guids)[0]:
        if folder := used.get(storage.attributes.get("location", "")):
            for table in permitted.fetch(client, [e["guid"] for e in storage.related("table")])[0]:
                if table.name.type == "hive_table":
                    yield namesakes.identify_entity(table, site), folder


def _newly_located(client: Client, placed: Placed) -> Iterator[Pair]:
    """The tables whose location is new to Atlas, which has that folder already."""
    pairs = {
        name: (table.id, folder)
        for table in placed.located
        for folder in [layout.exact_path(table.location)]
        for name in layout.spellings(folder, placed.site)
        if folder not in placed.names or name in placed.stored
    }
    found, _ = permitted.lookup(client, pairs, "ignoreRelationships")
    return (pair for name, pair in pairs.items() if name in found)


def _mirror(pair: Pair, placed: Placed, inflows: Inflows) -> Iterator[Addition]:
    """This goes by the state of both, so it does not matter which heard of what first."""
    table_id, folder_id = pair
    entity, folder_entity = (placed.stored.get(placed.names[each]) for each in pair)
    if not entity or not folder_entity or times.DROPPED in entity.facts:
        return
    table = recall.table(table_id, entity, placed.stored.values())
    into_table, into_folder = (inflows[placed.names[each]] for each in pair)
    # Somebody else's table has no mark, so a drop shows only in that nothing has run since.
    defined, runs = into_table.cutoffs.definition, [each.last_run for each in into_table.seen]
    if defined > max(runs, default=0) and (runs or not is_ours(entity)):
        return
    over = _location(into_table, folder_entity.name)
    # Its storage may still have the location of an earlier table of that name.
    has_left = _location(into_table, folder_entity.name, current=False)
    if not over and (
        not _lies_in(table, folder_id) or (has_left and table.type is not TableType.MANAGED)
    ):
        return
    # A job that reads the folder into the table has the same process as its location.
    same = (d for d in into_table.drafts.values() if _reads_only(d, folder_entity.name))
    ran_at = max((e.seen.last_run for e in same if not _is_location(e.facts)), default=0)
    if ran_at == defined > 0:  # it came with the folder's rows, and lies elsewhere
        return
    of_table, of_folder = into_table.cutoffs, into_folder.cutoffs
    by_name, by_path = _last_writer(into_table), _last_writer(into_folder)
    back = _location(into_folder, entity.name)

    def emptied(dataset: DatasetId, at: int) -> Truncate:
        return Truncate(Run("", at, job_is_certain=True), dataset)

    if over or by_path:
        last = recall.last_write(by_path.stored) if by_path and by_path.stored else None
        folder = rewriting.as_written(folder_id, [last.lineage] if last else [])
        since = Run("", of_table.definition)
        inferred = _unless_known(folders.into_table(folder, table), over, by_path, since)
        yield from (each for each in inferred if each.run.at >= ran_at)
    others = set(processes.attached([folder_entity], "inputToProcesses"))
    others -= {
        d.stored.guid for d in into_table.drafts.values() if d.stored and _is_location(d.facts)
    }
    others -= {each.stored.guid for each in into_folder.drafts.values() if each.stored}
    is_filled = by_name or (table.type is TableType.MANAGED and not of_table.rows)
    if others and is_filled:
        yield from _unless_known(folders.into_folder(table, folder_id), back, by_name, Run("", 1))
    # Creating a table over a folder, or renaming one that lies there, removes no files.
    facts = over.facts if over else {}
    began = max(of_table.definition, times.read(facts, times.FIRST_RUN))
    has_arrived = of_table.rows <= began or of_table.rows == times.read(facts, times.LAST_RUN)
    # A table in a dated folder holds only a part of the dataset that the folder is folded into.
    is_whole = not table.location or _lies_in(table, folder_id)
    if max(of_table.rows, of_folder.rows) < times.read(entity.facts, schemas.PLACED):
        return  # the name may have been another table's then
    if of_table.rows > of_folder.rows and is_whole and not has_arrived:
        yield emptied(folder_id, of_table.rows)
    elif of_folder.rows > of_table.rows and not _has_refilled(into_table, entity, of_folder.rows):
        yield emptied(table_id, of_folder.rows)


def _has_refilled(into_table: Inflow, table: Stored, at: int) -> bool:
    """Whether the folder was overwritten then with the table's own rows, by way of a copy."""
    return any(
        each.stored
        and table.name in each.stored.ends("inputs")
        and at in (times.read(each.facts, times.FIRST_RUN), each.seen.last_run)
        for each in into_table.drafts.values()
    )


def _unless_known(
    lineage: Lineage, known: Draft | None, writer: Draft | None, since: Run
) -> Iterator[Write]:
    """The flow between the two names runs whenever the first of them is written."""
    runs = [processes.run_of(each.facts) for each in (known, writer) if each] or [since]
    run = max(runs, key=lambda each: each.at)
    run = replace(run, at=max(run.at, since.at))
    mapped = {each.key for each in known.mapping.columns} if known and known.mapping else set()
    if (
        not known
        or times.last_run(known.facts) < run.at
        or {c.key for c in lineage.columns} - mapped
    ):
        is_into_table = lineage.output.system is System.TABLE
        yield Inferred(run, lineage, located_at=since.at) if is_into_table else Write(run, lineage)


def _lies_in(table: Dataset, folder: DatasetId) -> bool:
    return bool(table.location) and layout.exact_path(table.location) == folder


def _location(inflow: Inflow, source: Name, current: bool = True) -> Draft | None:
    for draft in inflow.drafts.values():
        is_wanted = _is_location(draft.facts) and current != (times.SUPERSEDED in draft.facts)
        if is_wanted and _reads_only(draft, source):
            return draft
    return None


def _reads_only(draft: Draft, source: Name) -> bool:
    return draft.stored is not None and draft.stored.ends("inputs") == [source]


def _last_writer(inflow: Inflow) -> Draft | None:
    current = (each for each in inflow.drafts.values() if times.SUPERSEDED not in each.facts)
    writers = (each for each in current if not _is_location(each.facts))
    return max(writers, key=lambda each: each.seen.last_run, default=None)


def _has_news(draft: Draft) -> bool:
    return bool(draft.writes) and (not draft.stored or times.SUPERSEDED in draft.stored.facts)


def _pair(mapping: mappings.Mapping) -> Iterator[Pair]:
    for source in mapping.inputs:
        for table, folder in (source, mapping.output), (mapping.output, source):
            if table.system is System.TABLE and folder.system is System.PATH:
                yield table, folder


def _is_location(facts: times.Facts) -> bool:
    return processes.operation(facts) is Operation.LOCATION


def _is_titled_location(title: str) -> bool:
    return f"{Operation.LOCATION.value} " in title and not titles.is_marked(title)
