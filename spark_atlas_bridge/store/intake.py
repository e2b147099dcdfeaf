"""One transaction's way from events to facts, and from the entries that follow to the outbox."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import (
    Change,
    Describe,
    Drop,
    Remove,
    Rename,
    RenameColumn,
    Retire,
    Run,
    Skip,
    Withdraw,
    Write,
    mentions,
)
from spark_atlas_bridge.lineage.facts import Entry, Fact, Step, What, facts_of
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store.corrections import Corrections
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets
from spark_atlas_bridge.store.graph import Graph
from spark_atlas_bridge.store.history import History
from spark_atlas_bridge.store.outbox import Outbox
from spark_atlas_bridge.store.publishing import Publisher
from spark_atlas_bridge.store.usage_intake import UsageIntake

_DESCRIBED_WHOLE_BY_SPARK = frozenset({System.TABLE, System.PATH})

IsScratch = Callable[[DatasetId, Run], bool]
IsHeld = Callable[[DatasetId, Entry], bool]


class Intake:
    def __init__(
        self,
        database: Database,
        datasets: Datasets,
        history: History,
        outbox: Outbox,
        route: Route,
        owner: str,
    ) -> None:
        self.graph = Graph(database, datasets, route.cluster, owner)
        self.usage = UsageIntake(database, datasets, self.graph.values)
        self._datasets = datasets
        self._history = history
        self._outbox = outbox
        self._route = route
        self._described: dict[DatasetId, Dataset] = {}  # by this transaction's events
        self._publisher = Publisher(self.graph, outbox, self._describe)
        self._corrections = Corrections(self.graph, outbox, self._publisher)
        self._left_out: list[Skip] = []
        self._passed_on: list[Change] = []
        self._derived_elsewhere: list[Write | Rename] = []

    def take(
        self,
        items: Iterable[Change | Skip],
        is_scratch: IsScratch = lambda *_: False,
    ) -> list[Change | Skip]:
        """Stores their facts, and brings the graph up to date. Returns the items that were new."""
        fresh = [item for item in items if self._take(item, is_scratch)]
        self.graph.update()
        return fresh

    def publish(self, is_held: IsHeld | None = None, since: int = 0) -> list[Change | Skip]:
        """Queues the owner's entries from that time on, unless they are held.

        Returns the changes, and a `Skip` for each write that needs no delivery.
        """
        graph = self.graph
        unsent = graph.entries.unsent(graph.owner, since)
        due = [each for each in unsent if not (is_held and is_held(each[0], each[2]))]
        published: list[Change | Skip] = [*self._left_out]
        withdrawn = (each for flow in graph.vanished for each in self._publisher.withdrawal(flow))
        # A catalog that had no such table yet kept nothing of a drop that overtook its write.
        first = {dataset: entry.run.at for dataset, _, entry in reversed(due) if entry.flow}
        endings = [each for late in first.items() for each in graph.entries.sent_ending(*late)]
        for change in [*self._changes(due + endings), *withdrawn, *self._passed_on]:
            if isinstance(change, Skip | Write):
                self._history.add(change)
            if not isinstance(change, Skip):
                if self._is_needless(change):
                    continue
                self._queue(change)
            published.append(change)
        graph.entries.mark_sent(due)
        for dataset in sorted(graph.disturbed):
            for change in self._corrections.of(dataset):
                if not isinstance(admitted := self._route.admit(change), Skip):
                    self._queue(admitted)
        graph.disturbed.clear()
        self._left_out, self._passed_on, graph.vanished = [], [], []
        return published

    def _queue(self, change: Change) -> None:
        for each in (change, *self._corrections.comeback(change)):
            self._corrections.note(each)
            self._outbox.add(each, self._route.targets)

    def _is_needless(self, change: Change) -> bool:
        """No catalog has heard of a process that was shown otherwise before it was ever sent."""
        if not isinstance(change, Withdraw) or change in self._passed_on:
            return False
        return self._outbox.last_queued(change.dataset, change.process_key) is None

    def unsent(self) -> list[Change]:
        """What `publish` would queue if nothing were held."""
        changes = self._changes(self.graph.entries.unsent(self.graph.owner))
        return [change for change in changes if not isinstance(change, Skip)]

    def _changes(self, entries: list[tuple[DatasetId, int, Entry]]) -> Iterator[Change | Skip]:
        # Rows that arrive in the instant of an emptying go first, so that they are never marked.
        for dataset, _, entry in sorted(entries, key=_sending_order):
            for change in map(self._completed, self._publisher.changes(dataset, entry)):
                admitted = change if isinstance(change, Skip) else self._route.admit(change)
                if not isinstance(admitted, Skip) or isinstance(change, Write | Skip):
                    yield admitted

    def _completed(self, change: Change | Skip) -> Change | Skip:
        """With what the store that spooled it knew from facts that this one lacks."""
        for told in self._derived_elsewhere:
            if isinstance(change, Rename) and isinstance(told, Rename) and change.old == told.old:
                return replace(told, carried=tuple(dict.fromkeys(told.carried + change.carried)))
            if (
                isinstance(change, Write)
                and isinstance(told, Write)
                and (change.run, change.lineage.key) == (told.run, told.lineage.key)
            ):
                lineage = replace(change.lineage, datasets=told.lineage.datasets)
                return replace(told, lineage=lineage)
        return change

    def _take(self, item: Change | Skip, is_scratch: IsScratch) -> bool:
        if isinstance(item, Skip):
            if item.failed and item.dataset and not self._route.rule_against(item.dataset):
                self.graph.add(Fact(What.FAILURE, item.dataset, item.run, detail=(item.reason,)))
            return self._history.add(item)
        if isinstance(item, Drop) and item.is_database:
            drops = [Drop(item.run, table) for table in self._datasets.tables_in(item.dataset)]
            return sum(self._take(drop, is_scratch) for drop in drops) > 0
        if isinstance(item, Withdraw | Retire | Remove):
            self._pass_on(item)
            return True
        names = (*mentions(item), *([item.old] if isinstance(item, Rename) else ()))
        scratch = {name for name in names if is_scratch(name, item.run)}
        # A staging table that is left out must still lead its readers to its sources.
        admitted = self._route.admit(item, but=scratch)
        if isinstance(admitted, Skip):
            is_new = isinstance(item, Write) and self._history.add(admitted)
            self._left_out += [admitted] if is_new else []
            return is_new
        assert not isinstance(admitted, Withdraw | Retire | Remove)
        self._note_descriptions(admitted)
        if (isinstance(admitted, Write) and admitted.through_folders) or (
            isinstance(admitted, Rename) and (admitted.carried or admitted.left_at)
        ):
            self._derived_elsewhere.append(admitted)
        if isinstance(admitted, Write) and admitted.disagreement:
            self._history.add(admitted)  # as no fact keeps it
        if isinstance(admitted, Drop):
            self._history.add(Skip(admitted.run, "DROP makes no lineage", admitted.dataset))
        return sum(map(self.graph.add, facts_of(admitted, scratch))) > 0

    def _pass_on(self, change: Withdraw | Retire | Remove) -> None:
        if isinstance(change, Remove) and change.process_key:
            self.graph.purge(change.dataset, change.process_key, change.run.at)
        elif isinstance(change, Remove):
            self.graph.forget(change.dataset)
        if isinstance(change, Remove) or not self._route.rule_against(change.dataset):
            self._passed_on.append(change)

    def _note_descriptions(self, change: Change) -> None:
        datasets, at = self._datasets, change.run.at
        match change:
            case Write():
                for dataset in change.lineage.datasets:
                    if dataset.id.system in _DESCRIBED_WHOLE_BY_SPARK:
                        datasets.describe(dataset, at)
                    else:
                        datasets.add_seen_columns(dataset)
                    is_read = dataset.id != change.lineage.output and rule.happened(change.run)
                    self._note(dataset, change.run if is_read else None)
            case Describe(adds_columns=True):
                datasets.add_columns(change.dataset, at)
                self._described.pop(change.dataset.id, None)
            case Describe():
                datasets.describe(change.dataset, at)
                self._note(change.dataset)
            case RenameColumn():
                datasets.rename_column(change.dataset, change.old, change.new, at)
                self._described.pop(change.dataset, None)
            case Rename() if described := datasets.own(change.old):
                datasets.describe(replace(described, id=change.new, location=""), at)
                self._described.pop(change.new, None)

    def _note(self, dataset: Dataset, read_by: Run | None = None) -> None:
        if dataset.columns:
            self._described[dataset.id] = dataset
        self.graph.locate(dataset, read_by)

    def _describe(self, dataset: DatasetId) -> Dataset | None:
        return self._described.get(dataset) or self._datasets.own(dataset)


def _sending_order(unsent: tuple[DatasetId, int, Entry]) -> tuple[int, int]:
    entry = unsent[2]
    is_last = entry.step in (Step.EMPTIED, Step.ARRIVED, Step.WITHDRAWN)
    is_first = entry.step in (Step.DROPPED, Step.LEFT, Step.CREATED, Step.COLUMN_RENAMED)
    return entry.run.at, is_last - is_first
