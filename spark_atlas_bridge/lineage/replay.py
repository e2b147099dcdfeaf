"""What each fact does to the flows that one dataset holds. The graph is this, over all facts."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage import imported, rewriting, rule
from spark_atlas_bridge.lineage.events import Run, Write
from spark_atlas_bridge.lineage.facts import (
    ONLY_READ,
    Entry,
    Fact,
    Flow,
    Past,
    Step,
    What,
    before,
    on_arriving,
)
from spark_atlas_bridge.lineage.mirror import Mirror
from spark_atlas_bridge.lineage.model import DatasetId, Gap, Lineage, Operation
from spark_atlas_bridge.lineage.passages import (
    created_at,
    is_refilled,
    last_written_at,
    passage_at,
    was_emptied_since,
)
from spark_atlas_bridge.lineage.privacy.columns import is_mask
from spark_atlas_bridge.lineage.rule import Cutoffs
from spark_atlas_bridge.lineage.timeline import Timeline, appending, is_template

_VIEWS = frozenset({Operation.CREATE_VIEW, Operation.ALTER_VIEW})
_UNMATCHED = "a source's name is masked, and it is not known which of the written columns it is"


class Replay:
    """Takes in order the facts of a dataset, of its table or folder, and its inputs' renames."""

    def __init__(self, past: Past, dataset: DatasetId, cutoffs: Cutoffs) -> None:
        self._past = past
        self._dataset = dataset
        self._timeline = Timeline(past, dataset, cutoffs)
        self._mirror = Mirror(self._timeline)

    def entries(self, fact: Fact) -> Iterator[Entry]:
        if fact.run.imported:  # the catalog has already bridged it, and shown it under both names
            yield from imported.entries(self._timeline, fact)
            return
        if fact.dataset == self._dataset:
            yield from self._own(fact)
            return
        yield from self._mirror.entries(fact)
        if fact.what in (What.LEAVE, What.RENAME_COLUMN):
            yield from self._follow_input(fact)

    def _own(self, fact: Fact) -> Iterator[Entry]:
        at = fact.run.at
        match fact.what:
            case What.CREATE | What.WRITE if fact.lineage:
                yield from self._write(fact, fact.lineage)
            case What.CREATE:
                yield self._timeline.entry(Step.CREATED, fact, Cutoffs(at, at))
            case What.DESCRIBE if ONLY_READ in fact.detail and fact.description:
                yield from self._mirror.found_over_folder(fact, fact.description)
            case What.DESCRIBE:
                yield self._timeline.entry(Step.DESCRIBED, fact)
            case What.TRUNCATE:
                yield self._timeline.entry(Step.EMPTIED, fact, Cutoffs(at))
            case What.DROP:
                yield self._timeline.entry(Step.DROPPED, fact, Cutoffs(at, at))
            case What.LEAVE:
                yield from (
                    self._timeline.entry(Step.MOVED, fact, flow=each)
                    for each in self._timeline.held(fact)
                )
                yield self._timeline.entry(Step.LEFT, fact, Cutoffs(at, at))
            case What.ARRIVE if fact.other:
                yield from self._arrive(fact, fact.other)
            case What.RENAME_COLUMN:
                yield self._timeline.entry(Step.COLUMN_RENAMED, fact)
                yield from self._follow_input(fact)

    def _write(self, fact: Fact, ran: Lineage) -> Iterator[Entry]:
        flow = Flow(_with_unmatched_masks(self._past, ran, fact.run), fact.run, fact.rows)
        if ran.operation is Operation.LOCATION:
            flow = flow._replace(lineage=self._mirror.with_columns(ran, fact))
        elif (
            ran.operation not in _VIEWS
        ):  # a view holds no rows, so it shows its tables as they are
            flow = self._bridged(flow)
        cutoffs = rule.cutoffs_of(Write(fact.run, ran))
        if not (self._dataset in flow.lineage.inputs and flow.read_at):
            yield self._timeline.entry(Step.WRITTEN, fact, cutoffs, flow)
            return
        staying = [] if cutoffs.rows else self._timeline.held(fact)
        yield from self._restore(fact, flow.read_at)
        yield self._timeline.entry(Step.WRITTEN, fact, flow=appending(flow))
        yield from self._withdraw_later(fact, self._copied_until(ran, fact.run.at), staying)

    def _copied_until(self, ran: Lineage, at: int) -> int:
        """A time after which no rows of this dataset can have joined those that a write reads."""
        flows = [flow for name in ran.inputs for flow in self._past.flows(name, at)]
        if self._dataset in ran.inputs or any(each.lineage.operation in _VIEWS for each in flows):
            return at
        return max((each.run.at for each in flows), default=at)

    def _bridged(self, flow: Flow) -> Flow:
        """The flow without the names that its rows only passed through."""
        at = flow.run.at
        for name in flow.lineage.inputs:
            passage = passage_at(self._past, name, before(at))
            if passage is None or not passage.leaves_no_name:
                continue
            if passage.is_staged:
                content = [self._as_read(each, at) for each in self._past.flows(name, at)]
                content = [each for each in content if not is_template(each)]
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
        self._timeline.cutoffs = (
            then if is_same_table else self._timeline.cutoffs._replace(rows=then.rows)
        )
        held = {_identity(flow) for flow in self._timeline.held(fact)}
        for flow in self._past.flows(self._dataset, read_at):
            if _identity(flow) in held:
                continue
            if flow.lineage.operation is Operation.LOCATION and not is_same_table:
                # It has the folder's rows, but no longer lies there.
                flow = flow._replace(lineage=replace(flow.lineage, operation=Operation.INSERT))
            yield self._timeline.entry(Step.WRITTEN, fact, flow=flow)

    def _withdraw_later(
        self, fact: Fact, copied_until: int, staying: list[Flow]
    ) -> Iterator[Entry]:
        """Rows that were written after the copy was taken have not come back with it."""
        copied = self._past.flows(self._dataset, copied_until + 1)
        kept = {_identity(flow) for flow in (*copied, *staying)}
        for flow in self._timeline.held(fact):
            is_later = copied_until < flow.run.at < fact.run.at and _identity(flow) not in kept
            if is_later and flow.lineage.operation not in (Operation.LOCATION, Operation.LINK):
                yield self._timeline.entry(Step.WITHDRAWN, fact, flow=flow)

    def _arrive(self, fact: Fact, old: DatasetId) -> Iterator[Entry]:
        at, dataset = fact.run.at, self._dataset
        passage = passage_at(self._past, old, before(at))
        flows = [flow for flow in self._past.flows(old, at) if not is_template(flow)]
        read_at = [flow.read_at or flow.run.at for flow in flows if dataset in flow.lineage.inputs]
        if (
            passage
            and not passage.is_staged
            and passage.names[0] == dataset
            and passage.hides(old)
            and not was_emptied_since(self._past, fact, passage.start.run.at)
        ):
            read_at.append(passage.start.run.at)
            yield from self._restore(fact, min(read_at), is_same_table=True)
        elif read_at:
            yield from self._restore(fact, min(read_at))
        yield self._timeline.entry(Step.ARRIVED, fact, rule.on_arrival(at, bool(read_at)))
        yield from self._timeline.carry(fact, flows, old)
        if read_at:
            copied_until = max(*read_at, last_written_at(self._past, fact, min(read_at)))
            yield from self._withdraw_later(fact, copied_until, [])

    def _follow_input(self, fact: Fact) -> Iterator[Entry]:
        """A renamed table or column keeps its readers, and a column its writers too."""
        if fact.what is What.LEAVE and not self._readers_follow(fact):
            return
        for flow in self._timeline.held(fact):
            if fact.other and fact.dataset in flow.lineage.inputs and self._stays(flow, fact):
                continue
            if fact.other:
                lineage = rewriting.renamed(flow.lineage, fact.dataset, fact.other)
            else:
                lineage = rewriting.with_column_renamed(flow.lineage, fact.dataset, *fact.detail)
            if lineage != flow.lineage:
                yield self._timeline.entry(
                    Step.WRITTEN, fact, flow=appending(flow._replace(lineage=lineage))
                )
                yield self._timeline.entry(Step.WITHDRAWN, fact, flow=flow)

    def _stays(self, flow: Flow, left: Fact) -> bool:
        """Whether it reads another table of that name: an earlier one, or as a view a later one."""
        if flow.lineage.operation not in _VIEWS:
            return read_by(flow) < created_at(self._past, left)
        following = self._past.next(left.dataset, left.position)
        return following is not None and following.what in (What.CREATE, What.ARRIVE)

    def _readers_follow(self, left: Fact) -> bool:
        """After a swap they stay with the name, which is what their jobs go on reading."""
        earlier = passage_at(self._past, left.dataset, before(left.run.at))
        if earlier and earlier.hides(left.dataset):
            return True
        later = passage_at(self._past, left.other or left.dataset, on_arriving(left.run.at))
        return not (is_refilled(self._past, left) or (later and later.leaves_no_name))


def _with_unmatched_masks(past: Past, lineage: Lineage, run: Run) -> Lineage:
    """A reader that names only some of a folder's masked columns numbers them otherwise."""
    read = [(s, c) for c in lineage.columns for s in c.sources if is_mask(s.name)]
    at = run.at if rule.happened(run) else sys.maxsize
    written = {
        dataset: {
            column.target.name
            for flow in past.flows(dataset, at)
            for column in flow.lineage.columns
            if is_mask(column.target.name)
        }
        for dataset in {source.dataset for source, _ in read}
    }
    gaps = [
        Gap(_UNMATCHED, column.target.name)
        for (dataset, name), column in read
        if written[dataset] and name not in written[dataset]
    ]
    return replace(lineage, gaps=tuple(dict.fromkeys([*lineage.gaps, *gaps]))) if gaps else lineage


def read_by(flow: Flow) -> int:
    """A time by which it had read all of its inputs. `read_at` is that of the first."""
    return (len(flow.lineage.inputs) == 1 and flow.read_at) or flow.run.at


def _identity(flow: Flow) -> tuple[Lineage, str]:
    return flow.lineage, flow.run.job
