"""What scripts and logs tell, on its way into the store.

It is of the past, or has never run, so it only adds: nothing is retired, and no table that the
store or a destination holds is renamed.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from spark_atlas_bridge.ingest.staging import Staging
from spark_atlas_bridge.ingest.stated import deferring_to_known
from spark_atlas_bridge.lineage import rewriting
from spark_atlas_bridge.lineage.events import Describe, Drop, Rename, Run, Skip, Write
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.sql import Commented, Defined, Dropped, Renamed, Unreadable
from spark_atlas_bridge.sql.outcomes import Outcome
from spark_atlas_bridge.store import Store

_BATCH = 500  # changes in a transaction, during which running jobs wait for the store
_MOST_PROBLEMS = 1000


@dataclass(slots=True)
class Report:
    scripts: int = 0
    logs: int = 0
    writes: int = 0
    partial: int = 0  # writes with gaps
    new_processes: int = 0
    failed: int = 0  # writes that failed in Spark, and so made no lineage
    without_text: int = 0  # statements in logs, as from DataFrames and `spark.sql`
    unfinished_logs: int = 0  # cut short, or of an application that still runs
    unreadable: int = 0
    # With `send`, whether the destinations took all that waited for them, and what is left if not.
    delivered: bool | None = None
    pending: int | None = None
    refused: int | None = None
    problems: list[Unreadable] = field(default_factory=list)  # the first of those

    def add_delivery(self, pending: int, refused: int) -> None:
        self.delivered, self.pending, self.refused = not (pending or refused), pending, refused

    def add_problem(self, problem: Unreadable) -> None:
        self.unreadable += 1
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(problem)


class Backfill:
    """Takes one script or application after another, with `end` after each."""

    def __init__(self, store: Store, route: Route, settings: Settings) -> None:
        self.report = Report()
        self.tables: dict[DatasetId, Dataset | None] = {}  # as defined last; None if unknown
        self._store = store
        self._route = route
        self._hold = int(settings.scratch_hold * 1000)
        self._staging = Staging(settings.scratch)
        self._ready: list[Write | Describe | Skip] = []
        self._unit_start = 0  # where the current script's or application's changes begin

    def lookup(self, dataset: DatasetId) -> Dataset | None:
        if dataset not in self.tables:
            self.tables[dataset] = self._store.datasets.get(dataset)
        return self.tables[dataset]

    def add(self, outcomes: Iterable[Outcome | Unreadable], run: Run) -> None:
        until = run.at + self._hold
        for outcome in outcomes:
            match outcome:
                case Lineage():
                    self.report.writes += 1
                    self.report.partial += bool(outcome.gaps)
                    self._staging.add(Write(run, outcome), until)
                case Defined(dataset, created):
                    self._staging.add(Describe(run, dataset, created), until)
                case Commented(dataset):
                    described = Describe(run, dataset, adds_columns=bool(dataset.columns))
                    self._staging.add(described, until)
                case Renamed(old, new):
                    self._staging.add(Rename(run, old, new), until)
                case Dropped(dataset):
                    self._staging.add(Drop(run, dataset), until)
                case Unreadable():
                    self.add_problem(outcome, run)

    def add_problem(self, problem: Unreadable, run: Run) -> None:
        """What could not be read may have written any table, so `status` and `why` name it."""
        self.report.add_problem(problem)
        self.skip(Skip(run, str(problem), unread=True))

    def skip(self, skip: Skip) -> None:
        self.report.failed += skip.failed
        self._ready.append(skip)

    def pass_time(self, at: float) -> None:
        """Let go of the staging tables that were held for long enough by then."""
        self._staging.release(at)
        for change in self._staging.released:
            if isinstance(change, Rename):
                self._fold(change)
            else:
                self._ready.append(change)
        self._staging.released.clear()
        if len(self._ready) >= _BATCH:
            self.save()

    def end(self) -> None:
        self.pass_time(math.inf)
        self._unit_start = len(self._ready)

    def _fold(self, rename: Rename) -> None:
        """What was just written under the old name goes in under the new one."""
        for index in range(self._unit_start, len(self._ready)):
            if not isinstance(change := self._ready[index], Skip):
                renamed = rewriting.renamed(change, rename.old, rename.new)
                assert not isinstance(renamed, Rename)
                self._ready[index] = renamed

    def save(self) -> None:
        store, database = self._store, self._store.database
        with database.transaction():
            processes = database.value("SELECT coalesce(max(id), 0) FROM processes")
            entries = database.value("SELECT coalesce(max(id), 0) FROM history")
            store.commit(map(self._deferring, self._ready), self._route)
            new = database.value("SELECT count(*) FROM processes WHERE id > ?", processes)
            # Counted from the history, which takes each run once however often it is loaded.
            outcomes = database.rows(
                "SELECT replace(outcome, 'written', 'captured') FROM history WHERE id > ?1"
                " UNION ALL SELECT 'partial' FROM history"
                "  WHERE id > ?1 AND outcome = 'written' AND detail != ''",
                entries,
            )
            store.history.count("", [outcome for (outcome,) in outcomes])
        self.report.new_processes += new
        self._ready, self._unit_start = [], 0

    def _deferring(self, change: Write | Describe | Skip) -> Write | Describe | Skip:
        if isinstance(change, Write) and not change.run.application:  # it has never run
            return deferring_to_known(self._store, change)
        return change
