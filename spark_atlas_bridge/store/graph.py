"""Keeps the entries equal to a replay of all facts, by replaying only what a new fact can reach."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Run, Write
from spark_atlas_bridge.lineage.facts import (
    END,
    ONLY_READ,
    Entry,
    Fact,
    Flow,
    Step,
    What,
    before,
    on_arriving,
)
from spark_atlas_bridge.lineage.folders import folder_of
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System, TableType
from spark_atlas_bridge.lineage.passages import first_affected
from spark_atlas_bridge.lineage.replay import Replay
from spark_atlas_bridge.lineage.rule import Cutoffs
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets
from spark_atlas_bridge.store.entries import FOREVER, Entries, Row, Unsent
from spark_atlas_bridge.store.facts import Facts, in_order
from spark_atlas_bridge.store.values import Values

_RENAMING = frozenset({What.LEAVE, What.ARRIVE, What.RENAME_COLUMN, What.KEEP})


class Graph(Facts):
    """One cluster's facts and entries, within one transaction. It is the `Past` of each replay.

    New entries belong to `owner`, who is to queue them for the destinations.
    """

    def __init__(self, database: Database, datasets: Datasets, cluster: str, owner: str) -> None:
        self.values = values = Values(database, datasets, cluster)
        super().__init__(database, datasets, values)
        self.owner = owner
        self.entries = Entries(database, datasets, values)
        self.vanished: list[Flow] = []  # flows that late facts have shown to be others
        self.disturbed: set[DatasetId] = set()  # a late fact has changed what was told of these
        self.replayed_since = FOREVER
        self._stale: dict[DatasetId, int] = {}
        self._spread: set[tuple[DatasetId, int]] = set()

    def flows(self, dataset: DatasetId, at: int = FOREVER) -> list[Flow]:
        return self.entries.flows(dataset, at)

    def cutoffs(self, dataset: DatasetId, at: int = FOREVER) -> Cutoffs:
        return self.entries.cutoffs(dataset, at)

    def add(self, fact: Fact) -> bool:
        """Returns whether it is new. A known one is sent again, as the route may be another."""
        if fact.run.at < (kept_since := self._values.kept_since(fact.dataset)):
            return self._add_expired(fact, kept_since)
        if not super().add(fact):
            self.replayed_since = min(fact.run.at, self.replayed_since)
            self.entries.send_again(fact.dataset, fact.run.at, self._unsent(fact))
            return False
        if fact.what is not What.FAILURE:
            self._outdate(fact.dataset, fact.run.at)
        for source in self.note_reads(fact.lineage, True) if fact.lineage else ():
            if source.system is System.PATH:  # its table may now have to be shown
                self._outdate(source, self._values.expired, if_named_twice=True)
        return True

    def _add_expired(self, fact: Fact, kept_since: int) -> bool:
        """It is too old to be replayed in its place, but rows that it wrote may still be there."""
        lineage, cutoffs = fact.lineage, self.cutoffs(fact.dataset, kept_since)
        if not (lineage and rule.is_current(lineage.operation, fact.run.at, cutoffs)):
            return False
        run, appended = replace(fact.run, at=kept_since), lineage.as_append()
        return self.add(Fact(What.WRITE, fact.dataset, run, appended, fact.rows))

    def locate(self, table: Dataset, read_by: Run | None = None) -> None:
        """Notes where a described table lies. Of one that is only read, nothing else would tell."""
        if table.id.system is not System.TABLE or not table.location:
            return
        if read_by and not self.is_located(table, before(read_by.at)):
            self.add(Fact(What.DESCRIBE, table.id, read_by, description=table, detail=(ONLY_READ,)))
        if self.note_location(table.id, str(folder := folder_of(table.location))):
            if table.type is not TableType.MANAGED:  # its rows will outlive it there
                self._values.timeline(folder)
            self._outdate(table.id, self._values.expired, if_named_twice=True)

    def purge(self, dataset: DatasetId, process_key: str, at: int) -> None:
        super().purge(dataset, process_key, at)
        self._db.rows("DELETE FROM reshown WHERE timeline = ?", self._values.timeline(dataset))
        self.entries.remove_before(dataset, process_key, min(at, self._values.kept_since(dataset)))
        self._outdate(dataset, 0)

    def forget(self, dataset: DatasetId) -> None:
        """Removes all trace of a dataset, unless a flow or a query still refers to it."""
        self.update()
        timeline = self._values.find_timeline(dataset)
        if not self._db.value(
            "SELECT EXISTS (SELECT 1 FROM flows WHERE timeline = ?1) OR EXISTS (SELECT 1"
            " FROM inputs WHERE dataset = (SELECT dataset FROM timelines WHERE id = ?1))"
            " OR EXISTS (SELECT 1 FROM usage_shapes WHERE timeline = ?1)",
            timeline,
        ):
            for table in ("facts", "entries", "locations", "purges", "withdrawals", "reshown"):
                self._db.rows(f"DELETE FROM {table} WHERE timeline = ?", timeline)
            self._db.rows("DELETE FROM reads WHERE source = ?1 OR reader = ?1", timeline)
            self._values.forget_timeline(dataset)

    def update(self) -> None:
        """Replays all that the facts added so far have outdated, earliest first."""
        for dataset in self._values.new_timelines:
            if dataset.system is System.PATH:
                self._outdate(dataset, self._values.expired, if_named_twice=True)
        self._values.new_timelines.clear()
        while self._stale:
            for dataset, _ in sorted(self._stale.items(), key=lambda item: item[1]):
                since = self._stale.pop(dataset)
                if self._replay(dataset, since) or (dataset, since) not in self._spread:
                    self._spread.add((dataset, since))
                    for dependent, at in self._dependents(dataset, since):
                        if (dependent, at) != (dataset, since):
                            self._outdate(dependent, at)
        self._spread.clear()

    def _outdate(self, dataset: DatasetId, since: int, if_named_twice: bool = False) -> None:
        if not if_named_twice or self.other_names(dataset):
            since = max(since, self._values.kept_since(dataset))
            self._stale[dataset] = min(since, self._stale.get(dataset, since))

    def _dependents(self, dataset: DatasetId, since: int) -> Iterator[tuple[DatasetId, int]]:
        yield from ((each, since) for each in self.other_names(dataset))
        if dataset.system is System.PATH:
            return
        later = self.between(dataset, before(since), END)
        for fact in later:
            if fact.what is What.LEAVE and fact.other:
                yield fact.other, fact.run.at
                moved = self.located(fact.other, on_arriving(fact.run.at))
                for folder in [str(folder_of(moved.location))] if moved else ():
                    if self.note_location(fact.other, folder):
                        yield from ((each, fact.run.at) for each in self.other_names(fact.other))
        # Readers depend on a table only where it is renamed, or may be staging.
        lives = [each for each in later if each.what <= What.KEEP or each.what in _RENAMING]
        if lives and (previous := self.previous(dataset, before(since))):
            lives.append(previous)
        if any(each.is_scratch or each.what in _RENAMING for each in lives):
            affected = first_affected(self, dataset, since)
            for kept in (each for each in later if each.what is What.KEEP):
                affected.append((dataset, self.first_by(dataset, kept)))
            for name, at in affected:
                yield from ((reader, at) for reader in self.readers(name))

    def first_by(self, dataset: DatasetId, fact: Fact) -> int:
        """When the fact's application began its unbroken run of creating and dropping the table."""
        while (earlier := self.previous(dataset, fact.position)) and (
            earlier.run.application == fact.run.application
        ):
            fact = earlier
        return fact.run.at

    def _replay(self, dataset: DatasetId, since: int) -> bool:
        """Returns whether any entry has changed."""
        entries, self.replayed_since = self.entries, min(since, self.replayed_since)
        old = entries.rewind(dataset, since)
        sent = {(row.at, row.step, row.flow): unsent for row, unsent in old}
        replay = Replay(self, dataset, entries.cutoffs(dataset, since))
        purges, rows, sequence = self.purges(dataset), list[Row](), 0
        twins = self.other_names(dataset)
        beside = twins if dataset.system is System.TABLE else ()  # tables in the same folders
        names = {dataset, *twins, *(each for folder in beside for each in self.other_names(folder))}
        own = (fact for name in names for fact in self.between(name, before(since), END))
        # Nearly always nothing was renamed since, and then the sources need not be listed.
        sources = self.sources(dataset) if self.is_anything_renamed(since) else []
        waiting = deque(in_order([*own, *self.renames(set(sources) - set(names), since)]))
        while waiting:
            fact = waiting.popleft()
            for entry in replay.entries(fact):
                if (shown := _unless_purged(entry, purges)) is None:
                    continue
                row = entries.row(dataset, shown)
                sequence = sequence + 1 if rows and rows[-1].at == row.at else 0
                unsent = sent.get((row.at, row.step, row.flow)) or self._unsent(fact)
                entries.append(dataset, sequence, row, unsent)
                rows.append(row)
                if shown.flow and shown.flow.lineage is not fact.lineage:
                    if fact.lineage and fact.dataset == dataset:
                        self.note_reshown(fact.lineage)
                    # It may read a name that is new to this dataset, whose renames then count too.
                    fresh = [
                        e for e in self.note_reads(shown.flow.lineage, False) if e not in names
                    ]
                    if renames := self.renames(fresh, row.at + 1):
                        waiting = deque(in_order([*waiting, *renames]))
        if rows and len(names) > 1:  # a folder's entries must expire, also with no fact of its own
            self._values.timeline(dataset, rows[0].at)
        for at, step, flow_id in sent.keys() - {(row.at, row.step, row.flow) for row in rows}:
            if flow_id and step != Step.WRITTEN and not sent[at, step, flow_id].owner:
                entries.send_flow_again(flow_id, self.owner)  # its withdrawal was a mistake
                self.replayed_since = 0
        told = [row for row, unsent in old if not unsent.owner]
        if told and {*told} != {row for row in rows if row.at <= told[-1].at}:
            self.disturbed.add(dataset)
        latest = {row.flow: row.at for row, _ in old if row.flow}
        for flow in entries.forget_unused(latest.keys() - {row.flow for row in rows}):
            if flow.lineage.key not in purges:
                self.vanished.append(flow._replace(run=replace(flow.run, at=max(latest.values()))))
        return rows != [row for row, _ in old]

    def _unsent(self, fact: Fact) -> Unsent:
        return Unsent(self.owner, fact.run.application)


def _unless_purged(entry: Entry, purges: dict[str, int]) -> Entry | None:
    """A purged overwrite still removed the rows before it."""
    if not (purges and entry.flow and entry.run.at <= purges.get(entry.flow.lineage.key, -1)):
        return entry
    removed = entry.step is Step.WRITTEN and rule.cutoffs_of(Write(entry.run, entry.flow.lineage))
    return Entry(Step.EMPTIED, entry.run, entry.cutoffs) if removed and removed.rows else None
