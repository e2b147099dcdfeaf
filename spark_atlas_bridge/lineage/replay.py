"""What each fact does to the flows that one dataset holds. The graph is this, over all facts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage import folders, rewriting, rule
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.facts import (
    ONLY_READ,
    Entry,
    Fact,
    Flow,
    Past,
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
from spark_atlas_bridge.lineage.passages import created_at, is_refilled, passage_at
from spark_atlas_bridge.lineage.rule import Cutoffs

_VIEWS = frozenset({Operation.CREATE_VIEW, Operation.ALTER_VIEW})


class Replay:
    """Takes in order the facts of a dataset, of its table or folder, and its inputs' renames."""

    def __init__(self, past: Past, dataset: DatasetId, cutoffs: Cutoffs) -> None:
        self._past = past
        self._dataset = dataset
        self._cutoffs = cutoffs

    def entries(self, fact: Fact) -> Iterator[Entry]:
        if fact.dataset == self._dataset:
            yield from self._own(fact)
            return
        if self._dataset.system is System.PATH and fact.dataset.system is System.TABLE:
            yield from self._as_folder_of(fact)
        elif fact.dataset.system is System.PATH and fact.lineage:
            yield from self._as_table_over(fact, fact.lineage)
        elif fact.lineage and fact.lineage.operation is not Operation.LOCATION:
            yield from self._as_table_beside(fact, fact.lineage)
        if fact.what in (What.LEAVE, What.RENAME_COLUMN):
            yield from self._follow_input(fact)

    def _own(self, fact: Fact) -> Iterator[Entry]:
        at = fact.run.at
        match fact.what:
            case What.CREATE | What.WRITE if fact.lineage:
                yield from self._write(fact, fact.lineage)
            case What.CREATE:
                yield self._entry(Step.CREATED, fact, Cutoffs(at, at))
            case What.DESCRIBE if ONLY_READ in fact.detail and fact.description:
                yield from self._found_over_folder(fact, fact.description)
            case What.DESCRIBE:
                yield self._entry(Step.DESCRIBED, fact)
            case What.TRUNCATE:
                yield self._entry(Step.EMPTIED, fact, Cutoffs(at))
            case What.DROP:
                yield self._entry(Step.DROPPED, fact, Cutoffs(at, at))
            case What.LEAVE:
                yield from (self._entry(Step.MOVED, fact, flow=each) for each in self._held(fact))
                yield self._entry(Step.LEFT, fact, Cutoffs(at, at))
            case What.ARRIVE if fact.other:
                yield from self._arrive(fact, fact.other)
            case What.RENAME_COLUMN:
                yield self._entry(Step.COLUMN_RENAMED, fact)
                yield from self._follow_input(fact)

    def _write(self, fact: Fact, ran: Lineage) -> Iterator[Entry]:
        flow = Flow(ran, fact.run, fact.rows)
        if ran.operation is Operation.LOCATION:
            flow = flow._replace(lineage=self._with_columns(ran, fact))
        elif (
            ran.operation not in _VIEWS
        ):  # a view holds no rows, so it shows its tables as they are
            flow = self._bridged(flow)
        cutoffs = rule.cutoffs_of(Write(fact.run, ran))
        if self._dataset in flow.lineage.inputs and flow.read_at:
            yield from self._restore(fact, flow.read_at)
            flow, cutoffs = _appending(flow), Cutoffs()
        yield self._entry(Step.WRITTEN, fact, cutoffs, flow)

    def _bridged(self, flow: Flow) -> Flow:
        """The flow without the names that its rows only passed through."""
        at = flow.run.at
        for name in flow.lineage.inputs:
            passage = passage_at(self._past, name, before(at))
            if passage is None or not passage.leaves_no_name:
                continue
            if passage.is_staged:
                content = [self._as_read(each, at) for each in self._past.flows(name, at)]
                content = [each for each in content if not _is_template(each)]
                filled = [Lineage(Operation.INSERT, name, ()), *(each.lineage for each in content)]
                lineage = rewriting.bridged(flow.lineage, rewriting.combined(filled))
                times = [each.read_at or each.run.at for each in content]
            else:
                lineage = rewriting.renamed(flow.lineage, name, passage.names[0])
                times = [passage.start.run.at]
            flow = flow._replace(lineage=lineage, read_at=min([flow.read_at or at, *times]))
        return flow

    def _as_read(self, flow: Flow, at: int) -> Flow:
        if flow.lineage.operation not in _VIEWS:
            return flow
        return self._bridged(flow._replace(run=replace(flow.run, at=at)))

    def _restore(self, fact: Fact, read_at: int, is_same_table: bool = False) -> Iterator[Entry]:
        """The dataset gets back rows that it held then, so the flows that wrote them go on."""
        then = self._past.cutoffs(self._dataset, read_at)
        self._cutoffs = then if is_same_table else self._cutoffs._replace(rows=then.rows)
        held = {_identity(flow) for flow in self._held(fact)}
        for flow in self._past.flows(self._dataset, read_at):
            if _identity(flow) in held:
                continue
            if flow.lineage.operation is Operation.LOCATION and not is_same_table:
                # It has the folder's rows, but no longer lies there.
                flow = flow._replace(lineage=replace(flow.lineage, operation=Operation.INSERT))
            yield self._entry(Step.WRITTEN, fact, flow=flow)

    def _arrive(self, fact: Fact, old: DatasetId) -> Iterator[Entry]:
        at, dataset = fact.run.at, self._dataset
        passage = passage_at(self._past, old, before(at))
        flows = [flow for flow in self._past.flows(old, at) if not _is_template(flow)]
        read_at = [flow.read_at or flow.run.at for flow in flows if dataset in flow.lineage.inputs]
        if passage and not passage.is_staged and passage.names[0] == dataset and passage.hides(old):
            read_at.append(passage.start.run.at)
            yield from self._restore(fact, min(read_at), is_same_table=True)
        elif read_at:
            yield from self._restore(fact, min(read_at))
        yield self._entry(Step.ARRIVED, fact, rule.on_arrival(at, bool(read_at)))
        yield from self._carry(fact, flows, old)

    def _carry(self, fact: Fact, flows: list[Flow], old: DatasetId) -> Iterator[Entry]:
        """The rows reach this name now, so no earlier overwrite of it has removed them."""
        for flow in flows:
            moved = Flow(
                rewriting.renamed(flow.lineage, old, self._dataset),
                replace(flow.run, at=fact.run.at),
                flow.rows,
                flow.read_at or flow.run.at,
            )
            yield self._entry(Step.WRITTEN, fact, flow=_appending(moved))

    def _follow_input(self, fact: Fact) -> Iterator[Entry]:
        """A renamed table or column keeps its readers, and a column its writers too."""
        if fact.what is What.LEAVE and not self._readers_follow(fact):
            return
        made_at = created_at(self._past, fact) if fact.other else 0
        for flow in self._held(fact):
            if fact.other and (flow.lineage.operation in _VIEWS or _read_by(flow) < made_at):
                continue  # a view reads whatever has the name, and this flow read an earlier table
            if fact.other:
                lineage = rewriting.renamed(flow.lineage, fact.dataset, fact.other)
            else:
                lineage = rewriting.with_column_renamed(flow.lineage, fact.dataset, *fact.detail)
            if lineage != flow.lineage:
                yield self._entry(
                    Step.WRITTEN, fact, flow=_appending(flow._replace(lineage=lineage))
                )
                yield self._entry(Step.WITHDRAWN, fact, flow=flow)

    def _readers_follow(self, left: Fact) -> bool:
        """After a swap they stay with the name, which is what their jobs go on reading."""
        earlier = passage_at(self._past, left.dataset, before(left.run.at))
        if earlier and earlier.hides(left.dataset):
            return True
        later = passage_at(self._past, left.other or left.dataset, on_arriving(left.run.at))
        return not (is_refilled(self._past, left) or (later and later.leaves_no_name))

    def _with_columns(self, location: Lineage, fact: Fact) -> Lineage:
        table = self._past.located(self._dataset, after(fact.run.at)) or fact.description
        if location.columns or not table or len(location.inputs) != 1:
            return location
        written = self._past.flows(location.inputs[0], fact.run.at)
        folder = rewriting.as_written(location.inputs[0], [flow.lineage for flow in written])
        return replace(location, columns=folders.into_table(folder, table).columns)

    def _found_over_folder(self, fact: Fact, table: Dataset) -> Iterator[Entry]:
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
        is_shown = filled and self._is_shared(table, at)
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
                yield self._entry(Step.EMPTIED, fact, Cutoffs(at, at))
        elif not new_name:
            yield from self._carry(fact, self._rows(table, at), table.id)
        for flow in self._held(fact):
            if flow.lineage.operation is Operation.LOCATION and table.id in flow.lineage.inputs:
                if new_name:
                    lineage = rewriting.renamed(flow.lineage, table.id, new_name)
                    yield self._entry(Step.WRITTEN, fact, flow=flow._replace(lineage=lineage))
                yield self._entry(Step.WITHDRAWN, fact, flow=flow)

    def _rows(self, table: Dataset, at: int) -> list[Flow]:
        """The flows that have put rows into a table by its name."""
        flows = self._past.flows(table.id, at)
        return [
            f
            for f in flows
            if f.lineage.operation is not Operation.LOCATION and not _is_template(f)
        ]

    def _mirror(self, fact: Fact, lineage: Lineage | None, cutoffs: Cutoffs) -> Iterator[Entry]:
        if lineage:
            yield self._entry(Step.WRITTEN, fact, flow=Flow(lineage, fact.run))
        if cutoffs.rows:
            yield self._entry(Step.EMPTIED, fact, Cutoffs(cutoffs.rows))

    def _held(self, fact: Fact) -> list[Flow]:
        return self._past.flows(self._dataset, fact.run.at + 1)

    def _entry(
        self, step: Step, fact: Fact, cutoffs: Cutoffs | None = None, flow: Flow | None = None
    ) -> Entry:
        if cutoffs:
            self._cutoffs = rule.latest((self._cutoffs, cutoffs))
        return Entry(step, fact.run, self._cutoffs, flow)


def _appending(flow: Flow) -> Flow:
    """A flow that is shown again must not remove rows a second time."""
    lineage = flow.lineage
    return flow._replace(lineage=replace(lineage, replaces_all=False))


def _read_by(flow: Flow) -> int:
    """A time by which it had read all of its inputs. `read_at` is that of the first."""
    return (len(flow.lineage.inputs) == 1 and flow.read_at) or flow.run.at


def _is_template(flow: Flow) -> bool:
    return flow.lineage.operation is Operation.CREATE_TABLE_LIKE  # which gives no rows


def _identity(flow: Flow) -> tuple[Lineage, str]:
    return flow.lineage, flow.run.job
