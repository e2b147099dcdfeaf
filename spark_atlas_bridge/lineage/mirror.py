"""What happens to a table happens to its folder too, and to the other tables that lie there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage import folders, rewriting, rule
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.facts import Entry, Fact, Flow, Step, What, after, before
from spark_atlas_bridge.lineage.model import Dataset, Lineage, Operation, System, TableType
from spark_atlas_bridge.lineage.rule import Cutoffs
from spark_atlas_bridge.lineage.timeline import Timeline, is_template


class Mirror:
    """The part of a replay that takes the facts of a dataset's other names."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._past = timeline.past
        self._dataset = timeline.dataset

    def entries(self, fact: Fact) -> Iterator[Entry]:
        if self._dataset.system is System.PATH and fact.dataset.system is System.TABLE:
            yield from self._as_folder_of(fact)
        elif fact.dataset.system is System.PATH and fact.lineage:
            yield from self._as_table_over(fact, fact.lineage)
        elif fact.lineage and fact.lineage.operation is not Operation.LOCATION:
            yield from self._as_table_beside(fact, fact.lineage)

    def with_columns(self, location: Lineage, fact: Fact) -> Lineage:
        table = self._past.located(self._dataset, after(fact.run.at)) or fact.description
        if location.columns or not table or len(location.inputs) != 1:
            return location
        written = self._past.flows(location.inputs[0], fact.run.at)
        folder = rewriting.as_written(location.inputs[0], [flow.lineage for flow in written])
        return replace(location, columns=folders.into_table(folder, table).columns)

    def found_over_folder(self, fact: Fact, table: Dataset) -> Iterator[Entry]:
        """A table that we did not see created lies in a folder that we did see written."""
        known = self._past.located(table.id, before(fact.run.at))
        if known and known.location == table.location:
            return
        folder = folders.folder_of(table.location)
        flows = self._past.flows(folder, fact.run.at)
        if written := [f.lineage for f in flows if f.lineage.operation is not Operation.LOCATION]:
            lineage = folders.into_table(rewriting.as_written(folder, written), table)
            yield from self._mirror(fact, lineage, Cutoffs())

    def _as_table_over(self, fact: Fact, written: Lineage) -> Iterator[Entry]:
        """Somebody wrote to a folder by its path."""
        table = self._past.located(self._dataset, fact.position)
        if table and folders.folder_of(table.location) == fact.dataset:
            lineage = folders.into_table(fact.description or Dataset(fact.dataset), table)
            yield from self._mirror(fact, lineage, rule.cutoffs_of(Write(fact.run, written)))

    def _as_table_beside(self, fact: Fact, written: Lineage) -> Iterator[Entry]:
        """Somebody wrote to another table, which may lie in the same folder."""
        table = self._past.located(self._dataset, fact.position)
        other = self._past.located(fact.dataset, after(fact.run.at))
        if table and other and table.location == other.location:
            folder = replace(other, id=folders.folder_of(other.location))
            cutoffs = rule.cutoffs_of(Write(fact.run, written))
            yield from self._mirror(fact, folders.into_table(folder, table), cutoffs)

    def _as_folder_of(self, fact: Fact) -> Iterator[Entry]:
        """Something happened to a table that lies, or has lain, in this folder."""
        at, past = fact.run.at, self._past
        was, table = (self._if_here(past.located(fact.dataset, p)) for p in (before(at), after(at)))
        if was and not table:
            yield from self._lose_table(fact, was)
        if not table:
            return
        wrote = fact.lineage is not None and fact.lineage.operation is not Operation.LOCATION
        cutoffs = Cutoffs(at) if fact.what is What.TRUNCATE else Cutoffs()
        if fact.lineage and wrote:
            cutoffs = rule.cutoffs_of(Write(fact.run, fact.lineage))
        # Only the table can have filled a managed folder, also where we did not see it.
        is_managed = table.type is TableType.MANAGED
        filled = wrote or (not was and (is_managed or self._rows(table, at + 1)))
        reads_folder = wrote and fact.lineage and self._dataset in fact.lineage.inputs
        is_shown = reads_folder or (filled and self._is_shared(table, at))
        lineage = folders.into_folder(table, self._dataset) if is_shown else None
        yield from self._mirror(fact, lineage, cutoffs if self._is_all_of(table) else Cutoffs())

    def _is_shared(self, table: Dataset, at: int) -> bool:
        """Whether the folder is read by its path, or through another table."""
        past, folder = self._past, self._dataset
        others = (each for each in past.other_names(folder) if each != table.id)
        return past.is_read_by_others(folder, table.id) or any(
            self._if_here(past.located(each, after(at))) for each in others
        )

    def _if_here(self, table: Dataset | None) -> Dataset | None:
        return table if table and folders.folder_of(table.location) == self._dataset else None

    def _is_all_of(self, table: Dataset) -> bool:
        """Whether the table fills this folder, and not just one dated part of it."""
        return table.location == str(self._dataset)

    def _lose_table(self, fact: Fact, table: Dataset) -> Iterator[Entry]:
        at, is_managed = fact.run.at, table.type is TableType.MANAGED
        new_name = None if is_managed else fact.other
        if is_managed and fact.what in (What.DROP, What.LEAVE):  # its files went with it
            if self._is_all_of(table):
                yield self._timeline.entry(Step.EMPTIED, fact, Cutoffs(at, at))
        elif not new_name:
            yield from self._timeline.carry(fact, self._rows(table, at), table.id)
        for flow in self._timeline.held(fact):
            if flow.lineage.operation is Operation.LOCATION and table.id in flow.lineage.inputs:
                if new_name:
                    lineage = rewriting.renamed(flow.lineage, table.id, new_name)
                    yield self._timeline.entry(
                        Step.WRITTEN, fact, flow=flow._replace(lineage=lineage)
                    )
                yield self._timeline.entry(Step.WITHDRAWN, fact, flow=flow)

    def _rows(self, table: Dataset, at: int) -> list[Flow]:
        """The flows that have put rows into a table by its name."""
        flows = self._past.flows(table.id, at)
        return [
            f for f in flows if f.lineage.operation is not Operation.LOCATION and not is_template(f)
        ]

    def _mirror(self, fact: Fact, lineage: Lineage | None, cutoffs: Cutoffs) -> Iterator[Entry]:
        if lineage:
            yield self._timeline.entry(Step.WRITTEN, fact, flow=Flow(lineage, fact.run))
        if cutoffs.rows:
            yield self._timeline.entry(Step.EMPTIED, fact, Cutoffs(cutoffs.rows))
