"""Column lineage through folders and topics, from the mappings that other drivers left in Atlas."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import (
    graph,
    mappings,
    moves,
    permitted,
    processes,
    recall,
    times,
)
from spark_atlas_bridge.destinations.atlas.catalog import Placed, find
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.departures import Notes
from spark_atlas_bridge.destinations.atlas.inflows import Draft, Inflows
from spark_atlas_bridge.destinations.atlas.mappings import Span
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Name, Stored
from spark_atlas_bridge.lineage import folders, rewriting
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.folders import WITHOUT_COLUMN_TYPES
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage, Operation, System


def folders_read(writes: Iterable[Write], placed: Placed) -> list[Stored]:
    """The entities of the folders and topics whose writers `trace` will ask for first."""
    names = (
        placed.names[source]
        for write in writes
        if write.lineage.output.system not in WITHOUT_COLUMN_TYPES
        for source in write.lineage.inputs
        if source.system in WITHOUT_COLUMN_TYPES
    )
    return [placed.stored[name] for name in dict.fromkeys(names) if name in placed.stored]


def trace(client: Client, placed: Placed, inflows: Inflows) -> None:
    """Adds to each counted write the table columns that Atlas knows behind its folders."""
    notes = Notes(client, placed.site)

    def into(folder: DatasetId) -> list[Draft]:
        if folder not in placed.names:  # a folder behind a folder
            further = find(client, placed.site, [Dataset(folder)])
            placed.names[folder] = further.names[folder]
            placed.stored.update(further.stored)
        inflows.load_into([placed.names[folder]])
        return list(inflows[placed.names[folder]].drafts.values())

    def has_lain(location: Draft, at: int) -> bool:
        """Whether a table had put rows into its folder by then, and is still known by that name."""
        assert location.mapping
        table, facts = location.mapping.inputs[0], location.facts
        if (left_at := times.read(facts, times.WITHDRAWN)) >= times.last_run(facts):
            departure = notes.at(table, left_at)
            if departure and departure.to.system is System.TABLE and departure.to != table:
                return not any(
                    e is not location and e.mapping and e.mapping.inputs == (departure.to,)
                    for e in into(location.mapping.output)
                )
        if times.read(facts, times.FIRST_RUN) < at:
            return True
        return _created_at(into(table)) < at

    def traced(write: Write) -> Write:
        # A table over a folder shows what the folder holds now, and a job what it held then.
        at = write.run.at + (write.lineage.operation is Operation.LOCATION)
        found = folders.traced_through(
            write.lineage, lambda folder: _held(into(folder), at, has_lain)
        )
        if not found:
            return write
        both = rewriting.merged_columns((*write.through_folders, *found))
        return replace(write, through_folders=both)

    for draft in list(inflows.drafts()):
        draft.writes = [each._replace(write=traced(each.write)) for each in draft.writes]


def _created_at(into: list[Draft]) -> int:
    """When a table was made, if its first process shows that; else 0."""
    first = min((times.read(each.facts, times.FIRST_RUN) for each in into), default=0)
    is_shown = any(times.cutoffs(each.facts).definition == first for each in into)
    return first if is_shown and all(moves.is_native(each.facts) for each in into) else 0


def _held(
    writers: list[Draft], at: int, has_lain: Callable[[Draft, int], bool]
) -> Iterator[Lineage]:
    """The flows whose rows were in a folder just before `at`."""
    for draft in writers:
        withdrawn = times.read(draft.facts, times.WITHDRAWN)
        if draft.mapping and not times.last_run(draft.facts) <= withdrawn < at:
            operation = processes.operation(draft.facts)
            is_location = operation is Operation.LOCATION
            if is_location and not has_lain(draft, at):
                continue

            # The flow from a table to its folder is made only once somebody needs it.
            def is_held(span: Span, always: bool = is_location) -> bool:
                return (always or span.first < at) and not 0 < span.ended < at

            yield draft.mapping.lineage(operation, is_held)


def readers(client: Client, site: Site, folders_: Iterable[DatasetId]) -> list[Write]:
    """The last runs of those who read these folders, to be traced anew."""
    placed = find(client, site, list(map(Dataset, folders_)))
    entities = filter(None, map(placed.stored.get, placed.names.values()))
    found, _ = graph.readable(client, site, processes.attached(entities, "inputToProcesses"))
    writes = (recall.last_write(each) for each in found if times.SUPERSEDED not in each.facts)
    return [e for e in writes if e and e.lineage.output.system not in WITHOUT_COLUMN_TYPES]


def outdated_readers(client: Client, placed: Placed, inflows: Inflows) -> list[Write]:
    """The last runs of those who read a folder after something that we learn only now."""
    since = {name: at for name, each in inflows.items() if (at := _news(each.drafts.values()))}
    level = [(placed.stored[name], at) for name, at in since.items() if name in placed.stored]
    done = {draft.stored.guid for draft in inflows.drafts() if draft.stored and draft.writes}
    again: list[Write] = []
    while level:
        due = {g: at for e, at in level for g in processes.attached([e], "inputToProcesses")}
        readers, _ = graph.readable(client, placed.site, due.keys() - done)
        done |= due.keys()
        onward: dict[Name, int] = {}
        for reader in readers:
            write = recall.last_write(reader)
            if write and write.lineage.output.system in WITHOUT_COLUMN_TYPES:
                onward |= dict.fromkeys(reader.ends("outputs"), due[reader.guid])
            elif (
                write and write.run.at >= due[reader.guid] and times.SUPERSEDED not in reader.facts
            ):
                again.append(write)
        found, _ = permitted.lookup(client, onward)
        level = [(found[name], at) for name, at in onward.items() if name in found]
    return again


def _news(drafts: Iterable[Draft]) -> int:
    """The earliest time from which a folder held other rows than was thought, or 0."""
    moments = []
    for draft in drafts:
        if draft.mapping and draft.mapping.output.system in WITHOUT_COLUMN_TYPES:
            stored = mappings.read(draft.stored.facts) if draft.stored else None
            before = stored.columns if stored else {}
            is_location = processes.operation(draft.facts) is Operation.LOCATION
            for column, span in draft.mapping.columns.items():
                old = before.get(column)
                if old is None or old.first != span.first:
                    moments.append(1 if is_location else span.first)
                elif old.ended != span.ended:
                    moments.append(min(filter(None, (old.ended, span.ended))))
    return min(moments, default=0)
