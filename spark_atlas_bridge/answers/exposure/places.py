"""The datasets that a question meets, and the other names that their rows have had."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cache, cached_property

from spark_atlas_bridge.answers.nesting import FolderTree
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.journal import Journal, Timeline
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import Scope

_LOGGED = frozenset({"delta", "hudi", "iceberg", "paimon"})


class Places:
    """Datasets are given by their rows, and must be `load`ed first."""

    def __init__(self, store: Store, scope: Scope) -> None:
        self.journal = Journal(store.database, scope)
        self.timelines: dict[int, list[Timeline]] = {}  # none if it is only in another cluster
        self.folders: dict[int, set[int]] = defaultdict(set)  # in which a table has lain
        self.tables: dict[int, set[int]] = defaultdict(set)  # which have lain in a folder
        self.later_names: dict[int, set[int]] = defaultdict(set)
        self.former_names: dict[int, set[int]] = defaultdict(set)
        self.later_columns: dict[int, set[tuple[str, ...]]] = defaultdict(set)  # old and new
        self.descriptions = cache(self.journal.descriptions)
        self.newest = cache(self._newest)
        self.row = cache(store.datasets.row)
        self.identity = cache(Names(store.database).identity)
        self.columns = cache(self._columns)
        self.types_now = cache(self._types_now)
        self.types = cache(self._types)
        self.seeing = cache(self._seeing)
        self._seen_by: dict[int, list[int]] = defaultdict(list)
        self._store = store
        for dataset, new in self.journal.renames():
            if not isinstance(new, DatasetId):
                self.later_columns[dataset].add(new)
            elif row := self.row(new):
                self.later_names[dataset].add(row)
                self.former_names[row].add(dataset)

    def load(self, datasets: Iterable[int]) -> None:
        wanted = {each for each in datasets if each not in self.timelines}
        while wanted:
            self.timelines.update((each, []) for each in wanted)
            for timeline in self.journal.timelines(wanted):
                self.timelines[timeline.dataset].append(timeline)
            pairs = self.journal.located(wanted)
            for table, folder in pairs:
                self.folders[table].add(folder)
                self.tables[folder].add(table)
            wanted = {each for pair in pairs for each in pair if each not in self.timelines}

    def timeline(self, dataset: int | None, cluster: str) -> Timeline | None:
        if dataset is None:
            return None
        self.load([dataset])
        return next((each for each in self.timelines[dataset] if each.cluster == cluster), None)

    def name(self, dataset: int) -> str:
        known = self.timelines.get(dataset)
        return known[0].name if known else str(self.identity(dataset))

    def system(self, dataset: int) -> str:
        known = self.timelines.get(dataset)
        return known[0].system if known else self.identity(dataset).system.value

    def is_schemaless(self, dataset: int) -> bool:
        return self.system(dataset) in (System.PATH, System.KAFKA)

    def are_twins(self, one: int, other: int) -> bool:
        return other in self.folders.get(one, ()) or other in self.tables.get(one, ())

    def nested_with(self, read: Timeline, among: Container[int]) -> list[Timeline]:
        """The other folders whose files a read of this one may meet."""
        rows = self._seen_by.get(read.dataset, ())
        return [each for row in rows if row in among for each in self.timelines[row]]

    def _seeing(self, dataset: int) -> list[int]:
        """The other folders whose readers may meet its files."""
        if self.system(dataset) != System.PATH:
            return []
        found = sorted(set(self._folders_read.seeing(self.name(dataset))) - {dataset})
        self.load(found)
        for row in found:
            self._seen_by[row].append(dataset)
        return found

    @cached_property
    def _folders_read(self) -> FolderTree:
        return FolderTree(self.journal.folders_read())

    def _types(self, dataset: int, column: str) -> set[str]:
        """All that a column has had. Plain files are never altered, so their fields keep names."""
        described = [*self.descriptions(dataset), self.newest(dataset)]
        if self.is_schemaless(dataset) and not any(each.provider in _LOGGED for each in described):
            return set()
        return {c.type for each in described for c in each.columns if c.name.lower() == column}

    def _types_now(self, dataset: int) -> dict[str, str]:
        return {each.name.lower(): each.type for each in self.newest(dataset).columns}

    def _columns(self, dataset: int) -> list[str]:
        """As last described, or else as far as any lineage names them."""
        described = [each.name.lower() for each in self.newest(dataset).columns]
        return described or self.named_columns(dataset)

    def named_columns(self, dataset: int) -> list[str]:
        return sorted(Names(self._store.database).columns(dataset))

    def _newest(self, dataset: int) -> Dataset:
        name = self.identity(dataset)
        return self._store.datasets.get(name) or Dataset(name)
