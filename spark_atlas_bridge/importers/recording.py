"""Commits what an import found to the store: only what changed, and removals on request."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from spark_atlas_bridge.errors import BridgeError, StoreError
from spark_atlas_bridge.importers.catalog import Catalog, Problem, Unreadable
from spark_atlas_bridge.importers.source import Selection
from spark_atlas_bridge.lineage.events import (
    Describe,
    Remove,
    Retire,
    Run,
    Skip,
    Target,
    Write,
    subject,
)
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage, TableType
from spark_atlas_bridge.lineage.privacy.events import masked
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.times import now

# The store is locked for one batch at a time, and never while the source is being asked.
_BATCH = 500


@dataclass(slots=True)
class Report:
    read: set[DatasetId] = field(default_factory=set)
    traced: set[DatasetId] = field(default_factory=set)  # those with lineage into them
    changed: set[DatasetId] = field(default_factory=set)
    removed: set[DatasetId] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)


class Import:
    """One pass over a catalog. A dry run reports the same, and leaves the store as it was."""

    def __init__(
        self, catalog: Catalog, selection: Selection, store: Store, dry_run: bool = False
    ) -> None:
        self._catalog = catalog
        self._selection = selection
        self._route = selection.route
        self._store = store
        self._keep = not dry_run
        self._run = Run(f"import {catalog.origin}", now(), job_is_certain=True)
        self._report = Report()

    def run(self, remove_missing: bool, progress: Callable[[int], None]) -> Report:
        """`progress` is told now and then how many datasets have been read."""
        batch: list[Describe | Write] = []
        try:
            for change in self._changes():
                batch.append(change)
                if len(batch) == _BATCH:
                    self._commit(batch)
                    batch = []
                    progress(len(self._report.read))
            if remove_missing:
                self._remove(list(self._gone()))
        except StoreError:
            raise
        except BridgeError as error:
            self._problem(self._catalog.origin, f"The import stopped early. {error}")
        self._commit(batch)
        if not (self._report.read or self._report.removed or self._report.problems):
            self._problem(
                self._catalog.origin,
                "Nothing was found to import. Check the user's grants, --include and --exclude.",
            )
        return self._report

    def _changes(self) -> Iterator[Describe | Write]:
        for finding in map(masked, self._catalog.read()):
            match finding:
                case Problem():
                    self._report.problems.append(finding)
                case Dataset():
                    self._report.read.add(finding.id)
                    yield Describe(self._run, self._without_hidden_keys(finding))
                case Lineage():
                    self._report.traced.add(finding.output)
                    yield self._selection.without_hidden_inputs(Write(self._run, finding))

    def _without_hidden_keys(self, table: Dataset) -> Dataset:
        hides = self._selection.hides
        keys = tuple(key for key in table.foreign_keys if not hides(key.references[0].dataset))
        return table if keys == table.foreign_keys else replace(table, foreign_keys=keys)

    def _commit(self, batch: Iterable[Describe | Write]) -> None:
        with self._store.database.transaction(self._keep):
            news = self._commit_changed(batch)
            # A view has one definition, so its new lineage retires what earlier imports found.
            retirements = [
                Retire(self._run, each.lineage.output)
                for each in news
                if isinstance(each, Write) and not each.lineage.gaps
            ]
            self._store.commit(retirements, self._route)
            for each in news:
                # A plain table may have taken the name of a view.
                is_plain = isinstance(each, Describe) and each.dataset.type is TableType.MANAGED
                if is_plain and self._remove_lineage(subject(each)):
                    self._commit_changed([each])  # a removal forgets it
        self._report.changed.update(map(subject, news))

    def _commit_changed(self, batch: Iterable[Describe | Write]) -> list[Describe | Write]:
        """Commits what has changed since the last import, together, and returns that."""
        by_targets: dict[tuple[Target, ...], list[Describe | Write]] = defaultdict(list)
        for change in batch:
            if targets := self._store.outbox.mark_imported(change, self._route.targets):
                by_targets[tuple(targets)].append(change)
        queued = {
            (type(change), subject(change))
            for untold, changes in by_targets.items()
            for change in self._store.commit(changes, self._route.to(untold))
            if not isinstance(change, Skip)
        }
        changed = (change for changes in by_targets.values() for change in changes)
        return [change for change in changed if (type(change), subject(change)) in queued]

    def _gone(self) -> Iterator[DatasetId]:
        listed = {*map(str, self._report.read), *(each.subject for each in self._report.problems)}
        for dataset in self._store.outbox.imported_by(self._run.job, self._route.targets):
            if str(dataset) not in listed and self._selection.takes(dataset):
                try:
                    if self._catalog.is_gone(dataset):
                        yield dataset
                except Unreadable as error:
                    self._problem(str(dataset), f"It is not listed, but was kept. {error}")

    def _remove(self, datasets: list[DatasetId]) -> None:
        with self._store.database.transaction(self._keep):
            for dataset in datasets:
                self._remove_lineage(dataset)
            self._store.commit((Remove(self._run, dataset) for dataset in datasets), self._route)
        self._report.removed.update(datasets)

    def _remove_lineage(self, dataset: DatasetId) -> bool:
        """Removes the lineage that imports found into it, and returns whether there was any."""
        scope = Scope(cluster=self._route.cluster)
        removals = [
            Remove(self._run, dataset, process.lineage.key)
            for process in self._store.processes.writing(dataset, scope, ended=True)
            if process.jobs == (self._run.job,)
        ]
        return bool(removals and self._store.commit(removals, self._route))

    def _problem(self, about: str, message: str) -> None:
        self._report.problems.append(Problem(about, message))
