"""The embedded store: the lineage graph, the outbox and the history, in one SQLite file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.events import Change, Skip, Target, Write
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store.database import Database, locate
from spark_atlas_bridge.store.datasets import Datasets
from spark_atlas_bridge.store.graph import Graph
from spark_atlas_bridge.store.history import History
from spark_atlas_bridge.store.holds import Holds
from spark_atlas_bridge.store.ledger import Ledger
from spark_atlas_bridge.store.outbox import Outbox
from spark_atlas_bridge.store.processes import Processes


@dataclass(frozen=True, slots=True)
class Parcel:
    """A change on its way from one store to another, as one line of the spool."""

    change: Change
    route: Route
    held_until: int = 0  # while its application lives, it keeps putting this off


class Store:
    """For one thread at a time; any number of them may have the same file open."""

    def __init__(self, path: Path) -> None:
        self.database = Database(path)
        self.datasets = Datasets(self.database)
        self.processes = Processes(self.database)
        self.outbox = Outbox(self.database)
        self.history = History(self.database)
        self.holds = Holds(self.database)
        self.ledger = Ledger(self.database)
        self._graph = Graph(self.database, self.datasets, self.processes)

    @staticmethod
    def open(settings: Settings, create: bool = True) -> Store:
        """Without `create`, a store that was named but is absent is taken for a typing mistake."""
        path = locate(settings.store)
        if settings.store and not create and not path.exists():
            raise UsageError(f"There is no store at {path}. Check --store, or run a job first.")
        return Store(path)

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.holds.close()
        self.database.close()

    def commit(self, items: Iterable[Change | Skip], route: Route) -> list[Change | Skip]:
        """Apply to the graph and queue for the route's targets. Returns what was recorded."""
        recorded: list[Change | Skip] = []
        with self.database.transaction():
            for item in items:
                admitted = item if isinstance(item, Skip) else route.admit(item)
                if isinstance(admitted, Skip):
                    if isinstance(item, Write | Skip):
                        self.history.add(admitted)
                        recorded.append(admitted)
                    continue
                # The graph adds what it knows from earlier, under whatever filters applied then.
                for change in map(route.admit, self._graph.apply(admitted)):
                    if isinstance(change, Skip):
                        continue
                    self.outbox.add(change, route.targets)
                    if isinstance(change, Write):
                        self.history.add(change)
                    recorded.append(change)
        return recorded

    def commit_imported(self, changes: Iterable[Change], route: Route) -> int:
        """Like `commit`, for only what changed since the last import. Returns how many did."""
        changed = 0
        with self.database.transaction():
            for change in changes:
                if targets := self.outbox.news_to(change, route.targets):
                    changed += bool(self.commit([change], route.to(targets)))
        return changed

    def adopt(self, parcels: Iterable[Parcel]) -> None:
        """Take spooled changes in. One that waits here already keeps its place in the order."""
        with self.database.transaction():
            for parcel in parcels:
                if not self.outbox.has(parcel.change, parcel.route.targets):
                    self.commit([parcel.change], parcel.route)

    def readdress(self, source: Target, route: Route) -> None:
        """Send what was captured with no destination along `route`."""
        for batch in self.outbox.batches(source):
            with self.database.transaction():
                self.outbox.remove(batch)
                for queued in batch:
                    if not isinstance(admitted := route.admit(queued.change), Skip):
                        self.outbox.add(admitted, route.targets)
                    elif isinstance(queued.change, Write):
                        self.history.add(admitted)
