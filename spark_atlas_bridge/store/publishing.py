"""Turns entries into the changes that make a destination show what the store shows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage import folders, rule
from spark_atlas_bridge.lineage.events import (
    Change,
    Describe,
    Drop,
    Rename,
    RenameColumn,
    Skip,
    Truncate,
    Withdraw,
    Write,
)
from spark_atlas_bridge.lineage.facts import (
    ADDS_COLUMNS,
    END,
    ONLY_READ,
    Entry,
    Fact,
    Flow,
    Step,
    What,
    after,
    before,
    on_arriving,
)
from spark_atlas_bridge.lineage.model import (
    Dataset,
    DatasetId,
    Lineage,
    Operation,
    System,
    TableType,
)
from spark_atlas_bridge.lineage.passages import Passage, is_refilled, passage_at
from spark_atlas_bridge.lineage.replay import read_by
from spark_atlas_bridge.store.entries import FOREVER
from spark_atlas_bridge.store.graph import Graph
from spark_atlas_bridge.store.outbox import Outbox

BRIDGED = "a staging table, dropped by the same job: its readers show its sources"


class Publisher:
    """`describe` gives what is known of a dataset."""

    def __init__(
        self, graph: Graph, outbox: Outbox, describe: Callable[[DatasetId], Dataset | None]
    ) -> None:
        self._graph = graph
        self._outbox = outbox
        self._describe = describe

    def changes(self, dataset: DatasetId, entry: Entry) -> Iterator[Change | Skip]:
        """A write that no catalog needs to hear of is a `Skip`."""
        graph, run, step = self._graph, entry.run, entry.step
        if run.imported or (entry.flow and entry.flow.run.imported):
            return
        is_ending = step in (Step.DROPPED, Step.LEFT, Step.MOVED)
        passage = passage_at(graph, dataset, before(run.at) if is_ending else after(run.at))
        # A table is not held if the store knows a later one of its name.
        if (
            passage
            and passage.hides(dataset)
            and not (is_ending and self._was_told(dataset, run.at))
        ):
            if step is Step.WRITTEN and passage.is_staged and passage.is_dropped:
                yield from self._unless_carried(dataset, entry)
            elif step in (Step.CREATED, Step.DESCRIBED) and not passage.is_dropped:
                yield from self._descriptions(dataset, entry, passage.names[-1])
            return
        # Rows that were removed may have come back since, by way of a staging table.
        is_final = entry.cutoffs.rows == run.at and not graph.entries.is_undone(dataset, run.at)
        if entry.cutoffs.rows == run.at and not is_final:
            graph.disturbed.add(dataset)  # not all of its flows need have come back
        match step:
            case Step.WRITTEN if entry.flow:
                if not graph.entries.is_shown_otherwise(dataset, entry.flow, run.at):
                    yield self.write(entry.flow, run.at, is_final)
                elif is_final:
                    yield from self._removal(Write(run, entry.flow.lineage))
            case Step.WITHDRAWN if entry.flow:
                yield from self.withdrawal(entry.flow._replace(run=run))
            case Step.CREATED | Step.DESCRIBED:
                yield from self._descriptions(dataset, entry, dataset, is_final)
            case Step.EMPTIED if is_final:
                yield Truncate(run, dataset)
                if entry.cutoffs.definition == run.at:  # a folder went with its managed table
                    flows = (each.lineage for each in graph.flows(dataset, run.at))
                    over = (each for each in flows if each.operation is Operation.LOCATION)
                    yield from (Withdraw(run, dataset, each.key) for each in over)
            case Step.DROPPED if is_final:
                yield Drop(run, dataset)
            case Step.DROPPED:
                yield from self._dislocation(dataset, entry)
            case Step.LEFT:
                yield from self._departure(dataset, entry, is_final)
            case Step.ARRIVED if is_final:
                old = self._fact(dataset, entry, What.ARRIVE)[0].other or dataset
                # For a table that the catalog has under its old name, the `Rename` does this.
                earlier = passage_at(graph, old, before(run.at))
                if earlier and earlier.is_staged and earlier.hides(old):
                    yield Describe(run, self._as_of(Dataset(dataset), run.at), created=True)
            case Step.COLUMN_RENAMED:
                for fact in self._fact(dataset, entry, What.RENAME_COLUMN):
                    yield RenameColumn(run, dataset, *fact.detail)

    def withdrawal(self, flow: Flow) -> Iterator[Withdraw]:
        """For what the flow showed and no current one does."""
        if flow.run.imported:
            return
        old = flow.lineage
        same = [e.lineage for e in self._graph.flows(old.output) if e.lineage.key == old.key]
        shown = {column.key for lineage in same for column in lineage.columns}
        if not same:
            yield Withdraw(flow.run, old.output, old.key)
        elif gone := tuple(each.key for each in old.columns if each.key not in shown):
            yield Withdraw(flow.run, old.output, old.key, gone)

    def _unless_carried(self, dataset: DatasetId, entry: Entry) -> Iterator[Skip]:
        """Each statement counts once, also if its table had several staging names."""
        if entry.flow and entry.flow.run.at == entry.run.at:
            facts = self._graph.between(dataset, before(entry.run.at), after(entry.run.at))
            if any(fact.lineage for fact in facts):
                yield Skip(entry.run, BRIDGED, dataset)

    def _was_told(self, dataset: DatasetId, at: int) -> bool:
        """Whether a write of the rows that it held until then has been queued."""
        flows = self._graph.flows(dataset, at)
        return any(self._outbox.last_queued(dataset, e.lineage.key) == e.run.at for e in flows)

    def _removal(self, write: Write) -> Iterator[Change]:
        """A write that is shown under other names still removed the rows before it."""
        run, dataset, cutoffs = write.run, write.lineage.output, rule.cutoffs_of(write)
        if not cutoffs.definition:
            yield from [Truncate(run, dataset)] if cutoffs.rows else ()
        elif cutoffs.definition == self._graph.cutoffs(dataset).definition:
            yield Describe(run, self._as_of(Dataset(dataset), run.at), created=True)
        elif write.lineage.operation is Operation.REPLACE_TABLE_AS:  # else the name was free
            yield Truncate(run, dataset)

    def _as_of(self, table: Dataset, at: int, is_read: bool = False) -> Dataset:
        """With the location of that time, as the one that we know may be another table's."""
        graph = self._graph
        if table.id.system is not System.TABLE or not (last := graph.previous(table.id, END)):
            return table
        # A catalog may never hear that a name which it knows only as a source has left its folder.
        if is_read and (
            last.run.at > at or (last.what is What.ARRIVE and passage_at(graph, table.id, END))
        ):
            return replace(table, location="")
        if then := graph.located(table.id, after(at)):
            return replace(table, location=then.location, type=then.type)
        return replace(table, location="")

    def _named_at(self, flow: Flow, shown_at: int) -> int:
        """When it read its inputs, or when a rename last gave one of them its name."""
        if (read_at := read_by(flow)) == shown_at:
            return 0
        at = max([read_at, *(self._arrived_at(each, shown_at) for each in flow.lineage.inputs)])
        return at if at != flow.run.at else 0

    def _arrived_at(self, name: DatasetId, at: int) -> int:
        """When a rename gave this name to the table that had it at that time, or 0."""
        fact = self._graph.previous(name, after(at))
        while fact and fact.what is What.KEEP:
            fact = self._graph.previous(name, fact.position)
        return fact.run.at if fact and fact.what is What.ARRIVE else 0

    def write(self, flow: Flow, shown_at: int, is_final: bool) -> Write:
        lineage, graph = flow.lineage, self._graph
        # A table over a folder shows what the folder holds now, and a job what it held then.
        at = (
            flow.run.at + 1
            if lineage.operation is Operation.LOCATION
            else flow.read_at or flow.run.at
        )
        if not rule.happened(flow.run):  # a script's time says nothing of what it reads
            at = FOREVER

        def writers(folder: DatasetId) -> list[Lineage]:
            return [each.lineage for each in graph.flows(folder, at) if not each.run.imported]

        through = folders.traced_through(lineage, writers)
        behind = (source.dataset for column in through for source in column.sources)
        named = dict.fromkeys((*lineage.inputs, lineage.output, *behind))
        known = filter(None, map(self._describe, named))
        described = tuple(
            self._as_of(each, flow.run.at, each.id != lineage.output) for each in known
        )
        lineage = replace(
            lineage, datasets=described, replaces_all=lineage.replaces_all and is_final
        )
        named_at = self._named_at(flow, shown_at)
        return Write(flow.run, lineage, flow.rows, "", through, named_at, flow.read_at)

    def _descriptions(
        self, dataset: DatasetId, entry: Entry, name: DatasetId, is_final: bool = False
    ) -> Iterator[Describe]:
        created = entry.step is Step.CREATED
        for fact in self._fact(dataset, entry, What.CREATE if created else What.DESCRIBE):
            if fact.description and not fact.lineage and ONLY_READ not in fact.detail:
                described, adds = replace(fact.description, id=name), ADDS_COLUMNS in fact.detail
                # A comment goes alone, as the others that we know may have changed since.
                is_comment = all(column.comment for column in described.columns)
                known = self._describe(name)
                if known and known.columns and adds and not is_comment:
                    described, adds = known, False
                elif known:
                    described = replace(described, created_at=known.created_at)
                if name != dataset:  # it lies elsewhere under its last name
                    described = replace(described, location="")
                yield Describe(entry.run, described, created and is_final, adds)

    def _departure(self, old: DatasetId, entry: Entry, is_final: bool) -> Iterator[Change]:
        graph, at = self._graph, entry.run.at
        left = self._fact(old, entry, What.LEAVE)[0]
        passage = passage_at(graph, left.other or old, on_arriving(at))
        refilled = is_refilled(graph, left)
        if passage and self._is_emptied_on_its_way(left, passage):
            yield Truncate(replace(entry.run, at=at - 1), old)
        if passage and not passage.leaves_no_name:
            own = (flow for flow in graph.flows(old, at) if not flow.run.imported)
            carried = tuple(dict.fromkeys(flow.lineage.key for flow in own))
            arrived = passage.arrived.run
            left_at = at if at != arrived.at else 0
            yield Rename(arrived, old, passage.names[-1], carried, refilled, left_at)
        if is_final and rule.happened(entry.run):
            # What fills the name again may be a staging table, of which no catalog will hear.
            anew = Describe(entry.run, Dataset(old), created=True)
            yield anew if refilled else Drop(entry.run, old)
        elif not is_final:
            yield from self._dislocation(old, entry)

    def _dislocation(self, table: DatasetId, entry: Entry) -> Iterator[Drop]:
        """Its rows have come back to the name, but in a table that lies elsewhere."""
        graph, at = self._graph, entry.run.at
        was = graph.located(table, before(at))
        if was and was.type is TableType.EXTERNAL and graph.cutoffs(table).definition >= at:
            now = graph.located(table, END)
            if not now or now.location != was.location:
                yield Drop(entry.run, table, keeps_rows=True)

    def _is_emptied_on_its_way(self, left: Fact, passage: Passage) -> bool:
        """Under one of the names that no catalog hears of."""
        graph, fact = self._graph, left
        while (name := fact.other) and fact.run.at <= passage.arrived.run.at:
            since, end = fact.run.at, graph.next(name, on_arriving(fact.run.at))
            if end is None or (since == passage.arrived.run.at and not passage.is_dropped):
                break
            if graph.cutoffs(name, end.run.at).rows > since:
                return True
            if end.what is not What.LEAVE or end.run.at == since:
                break
            fact = end
        return False

    def _fact(self, dataset: DatasetId, entry: Entry, what: What) -> list[Fact]:
        return self._graph.between(dataset, (entry.run.at, what), (entry.run.at, what + 1))
