"""Links a table and its folder in a catalog that keeps claims, when no one store has seen both.

Neither catalog can be asked which table lies in a folder. So a new process that uses a folder looks
among the folder's readers, and at the table whose folder has that name by default.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from spark_atlas_bridge.destinations import claims, locations
from spark_atlas_bridge.destinations.claims import OUTPUT, Claim
from spark_atlas_bridge.lineage import folders, rule
from spark_atlas_bridge.lineage.events import Run, Write, mentions
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Operation, System

if TYPE_CHECKING:
    from spark_atlas_bridge.destinations.batch import Graph

Sighting = tuple[Dataset, DatasetId, int]  # a table, its folder, and when it lay there


def links(graph: Graph, new: Sequence[Write]) -> Iterator[Write]:
    """The flows between the two names that these new processes call for."""
    new = [e for e in new if rule.happened(e.run) and e.lineage.operation is not Operation.LOCATION]
    used = {name for each in new for name in mentions(each) if name.system is System.PATH}
    seen: dict[DatasetId, Sighting] = {
        table.id: (table, folders.folder_of(table.location), each.run.at)
        for each in sorted(new, key=lambda each: each.run.at)
        for table in each.lineage.datasets
        if table.id.system is System.TABLE and table.location
    }
    every = used | {folder for _, folder, _ in seen.values()}
    readers = graph.claims_from(every)
    writers = graph.revise([(each, claims.ending()) for each in sorted(every)])
    read = {name for claim in readers for name in claim.inputs}
    suspects = {e.table for e in locations.current(readers)} | set(map(locations.managed_in, used))
    suspects |= {name for name, (_, home, _) in seen.items() if writers.get(home) or home in read}
    into = graph.revise([(each, claims.ending()) for each in sorted(suspects)])
    for name in sorted(suspects):
        own = into.get(name, ())
        table, folder, at = seen.get(name) or (Dataset(name), locations.home(own), 0)
        if at < claims.cutoffs_in(own).latest.definition or not at:
            table, folder, at = Dataset(name), locations.home(own), max([0, *(e.at for e in own)])
        if folder in every:
            assert folder
            yield from _between(graph, (table, folder, at), own, writers.get(folder, ()), readers)


def _between(
    graph: Graph,
    sighting: Sighting,
    into_table: Sequence[Claim],
    into_folder: Sequence[Claim],
    readers: Sequence[Claim],
) -> Iterator[Write]:
    table, folder, at = sighting
    is_read = any(
        folder in e.inputs and e.names.get(OUTPUT) not in (table.id, folder) for e in readers
    )
    needs_way_in = any(map(locations.is_written, into_folder)) and not any(
        locations.is_location(each) and folder in each.inputs for each in into_table
    )
    filled = [each.at for each in into_table if locations.is_written(each)]
    needs_way_out = (is_read and filled) and not any(
        locations.is_location(each) and table.id in each.inputs for each in into_folder
    )
    if (needs_way_in or needs_way_out) and not table.columns:
        table = Dataset(table.id, graph.columns(table.id))
    if needs_way_in:
        yield Write(Run("", at, job_is_certain=True), folders.into_table(Dataset(folder), table))
    if needs_way_out:
        yield Write(Run("", max(filled), job_is_certain=True), folders.into_folder(table, folder))
