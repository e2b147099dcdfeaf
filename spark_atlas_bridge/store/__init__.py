"""The embedded store: the facts, the graph that they add up to, and the outbox, in one SQLite file.

No other package holds any SQL.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.events import Change, Skip
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store.database import Database, locate
from spark_atlas_bridge.store.datasets import Datasets
from spark_atlas_bridge.store.history import History
from spark_atlas_bridge.store.holds import Holds
from spark_atlas_bridge.store.intake import Intake
from spark_atlas_bridge.store.outbox import Outbox
from spark_atlas_bridge.store.processes import Processes
from spark_atlas_bridge.store.senders import Senders
from spark_atlas_bridge.store.tags import Tags


@dataclass(frozen=True, slots=True)
class Parcel:
    """A change on its way from one store to another, as one line of the spool."""

    change: Change
    route: Route
    held_until: int = 0  # while its application lives, it keeps putting this off
    store: str = ""  # the `Store.id` of the store that has its facts


class Store:
    """For one thread at a time; any number of them may have the same file open."""

    def __init__(self, path: Path | None) -> None:
        """With no path it lives in memory."""
        self.database = Database(path)
        self.datasets = Datasets(self.database)
        self.processes = Processes(self.database)
        self.outbox = Outbox(self.database)
        self.history = History(self.database)
        self.holds = Holds(self.database)
        self.senders = Senders(self.database)
        self.tags = Tags(self.database)

    @staticmethod
    def open(settings: Settings, create: bool = True) -> Store:
        """Without `create`, a store that was named but is absent is taken for a typing mistake.

        One of an earlier format is upgraded first, so that no answer rests on a part of it.
        """
        path = locate(settings.store)
        if settings.store and not create and not path.exists():
            raise UsageError(f"There is no store at {path}. Check --store, or run a job first.")
        store = Store(path)
        if store.database.old_tables():
            from spark_atlas_bridge.store.migration import Migration  # seldom needed

            Migration(store).finish()
        return store

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.holds.close()
        self.database.close()

    def copy(self) -> Store:
        """In memory, for a dry run that is too long to be one transaction."""
        store = Store(None)
        self.database.copy_to(store.database)
        return store

    @property
    def id(self) -> str:
        return str(self.database.value("SELECT value FROM about WHERE name = 'id'"))

    @contextmanager
    def intake(self, route: Route, owner: str = "", keep: bool = True) -> Iterator[Intake]:
        """One transaction, in which `owner` takes facts in and queues changes along the route."""
        with self.database.transaction(keep):
            yield Intake(self.database, self.datasets, self.history, self.outbox, route, owner)

    def commit(self, items: Iterable[Change | Skip], route: Route) -> list[Change | Skip]:
        """Take them in, and queue what follows for the route's targets. Returns what was queued."""
        with self.intake(route) as intake:
            intake.take(items)
            return intake.publish()

    def adopt(self, parcels: Iterable[Parcel]) -> None:
        """Take spooled changes in. What came from this very store is in its outbox already."""
        own = self.id
        with self.database.transaction():
            for parcel in parcels:
                if parcel.store != own and not self.outbox.has(parcel.change, parcel.route.targets):
                    self.commit([parcel.change], parcel.route)
