"""What scripts and logs tell, on its way into the store.

A log's statements ran, and are facts like a job's. A script's never did, so it only adds flows.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from spark_atlas_bridge.ingest.recording import Recording, counts_of
from spark_atlas_bridge.ingest.scripts import NetEffects
from spark_atlas_bridge.lineage import concealers
from spark_atlas_bridge.lineage.events import Describe, Event, Run, Skip, Truncate, Write
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage, Operation
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.sql import Unreadable
from spark_atlas_bridge.sql.result import Outcome
from spark_atlas_bridge.store import Store

_BATCH = 500  # changes in a transaction, during which running jobs wait for the store
_FROM_LOG = " from its event log"  # as its worker may be on the same store
_MOST_PROBLEMS = 1000


@dataclass(slots=True)
class Report:
    files: int = 0  # that were read, alone or as part of a script
    passed_over: Counter[str] = field(default_factory=Counter)  # files, by the reason
    scripts: int = 0
    statements: int = 0  # of those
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
    problems: list[Unreadable] = field(default_factory=list)  # the first of the unreadable
    notes: list[str] = field(default_factory=list)  # on what was passed over and seems to write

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
        self._settings = settings
        self._net_effects = NetEffects(settings.scratch)
        self._stated: list[Write | Describe | Skip] = []
        self._events: list[Event] = []  # of the current script or application
        self._recording: Recording | None = None
        self._processes = store.processes.count()

    def lookup(self, dataset: DatasetId) -> Dataset | None:
        if dataset not in self.tables:
            self.tables[dataset] = self._store.datasets.get(dataset)
        return self.tables[dataset]

    def add(self, outcomes: Iterable[Outcome | Unreadable], run: Run) -> None:
        for outcome in outcomes:
            match outcome:
                case Lineage(operation=Operation.DELETE, replaces_all=True) if run.application:
                    self._events.append(Truncate(run, outcome.output))
                case Lineage():
                    self.report.writes += 1
                    self.report.partial += bool(outcome.gaps)
                    self._events.append(Write(run, outcome))
                case Unreadable():
                    self.add_problem(outcome, run)
                case _:
                    self._events.append(replace(outcome, run=run))
        if run.application and len(self._events) >= _BATCH:
            self._record(run.application)

    def add_problem(self, problem: Unreadable, run: Run) -> None:
        """What could not be read may have written any table, so `status` and `why` name it."""
        self.report.add_problem(problem)
        self.skip(Skip(run, str(problem), unread=True))

    def skip(self, skip: Skip) -> None:
        self.report.failed += skip.failed
        self._stated.append(skip)

    def end(self) -> None:
        if application := next((event.run.application for event in self._events), ""):
            self._record(application)
        if self._recording:
            self._recording.end(complete=False)  # a log lacks the statements that have no text
            self._store.history.forget_counts(self._recording.application)
        self._stated += self._net_effects.of(self._events)
        self._events, self._recording = [], None
        if len(self._stated) >= _BATCH:
            self._save_stated()

    def save(self) -> None:
        self._save_stated()
        self.report.new_processes = self._store.processes.count() - self._processes

    def _record(self, application: str) -> None:
        if self._recording is None:
            key = application + _FROM_LOG
            self._recording = Recording(self._store, self._route, self._settings, key)
        self._recording.accept(self._events)
        self._events = []

    def _save_stated(self) -> None:
        names = self._settings.concealers
        with self._store.intake(self._route) as intake:
            fresh = intake.take(concealers.in_event(each, names) for each in self._stated)
            self._store.history.count("", (name for each in fresh for name in counts_of(each)))
            intake.publish()
        self._stated = []
