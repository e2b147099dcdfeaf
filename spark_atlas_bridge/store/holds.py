"""What running applications keep in the store: the tables that they hold, and those they wrote."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.errors import StoreError
from spark_atlas_bridge.lineage.facts import Step
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import identity
from spark_atlas_bridge.store.liveness import ProcessId
from spark_atlas_bridge.times import now

_CRASHED_AFTER = 30 * 24 * 3600 * 1000
_LOCK_WAIT = 1.0  # another program has the lock only for the moment that it takes to test it


class Hold(NamedTuple):
    since: int  # by the application's events
    until: int  # by the clock


class Waiting(NamedTuple):
    """A held change, as `flush` reports it."""

    application: str
    job: str
    dataset: str
    until: int
    at: int = 0
    is_write: bool = False


class Holds:
    """Whoever holds changes also holds a lock, by which others know that it still lives.

    `update` and `leave` must be called within a transaction.
    """

    def __init__(self, database: Database) -> None:
        self._db = database
        self._locks: dict[str, ExitStack] = {}

    def close(self) -> None:
        while self._locks:
            self._locks.popitem()[1].close()

    def of(self, application: str) -> dict[DatasetId, Hold]:
        query = "SELECT identity, since, until FROM holds WHERE application = ?"
        return {identity(name): Hold(*times) for name, *times in self._db.rows(query, application)}

    def is_any(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM holders LIMIT 1"))

    def waiting(self) -> list[Waiting]:
        """The statements that are in the graph, and not yet queued for any destination."""
        rows = self._db.rows(
            "SELECT e.owner, j.name, d.name, coalesce(until, 0), at, max(step = ?)"
            " FROM entries e INDEXED BY entries_unsent JOIN jobs j ON j.id = job"
            " JOIN timelines t ON t.id = timeline JOIN datasets d ON d.id = dataset"
            " LEFT JOIN (SELECT application AS holder, max(until) AS until FROM holds GROUP BY 1)"
            "  ON holder = e.owner WHERE e.owner IS NOT NULL AND step NOT IN (?, ?, ?)"
            " GROUP BY e.owner, timeline, at ORDER BY at",
            *map(int, (Step.WRITTEN, Step.MOVED, Step.WITHDRAWN, Step.LEFT)),
        )
        return [Waiting(*row) for row in rows]

    def touch(self, application: str, datasets: Mapping[DatasetId, int]) -> None:
        """Notes what an application wrote, and since when, for a worker that may take its place."""
        if datasets:
            self._db.each(
                "INSERT OR IGNORE INTO touched VALUES (?, ?, ?, ?)",
                [(application, codec.encode(name), at, now()) for name, at in datasets.items()],
            )

    def untouch(self, application: str) -> dict[DatasetId, int]:
        """Returns and forgets those notes, and forgets those of applications long dead."""
        rows = self._db.rows(
            "SELECT identity, since FROM touched WHERE application = ?", application
        )
        self._db.rows(
            "DELETE FROM touched WHERE application = ? OR noted_at < ?",
            application,
            now() - _CRASHED_AFTER,
        )
        return {identity(name): at for name, at in rows}

    def claim(self, application: str) -> None:
        """Show to other users of the store that this process looks after what it holds."""
        if application not in self._locks:
            with ExitStack() as stack:
                if stack.enter_context(self._db.lock(_lock_name(application), _LOCK_WAIT)):
                    self._locks[application] = stack.pop_all()

    def update(
        self,
        application: str,
        route: Route,
        before: Mapping[DatasetId, Hold],
        after: Mapping[DatasetId, Hold],
    ) -> None:
        """Store the difference between what an application held and what it holds now."""
        if after:
            self.claim(application)
            self._db.rows(
                "INSERT INTO holders VALUES (?, ?, ?, ?) ON CONFLICT (application)"
                " DO UPDATE SET host = excluded.host, pid = excluded.pid",
                application,
                os.uname().nodename,
                os.getpid(),
                codec.encode(route),
            )
        self._db.each(
            "DELETE FROM holds WHERE application = ? AND identity = ?",
            [(application, codec.encode(name)) for name in before.keys() - after.keys()],
        )
        self._db.each(
            "INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?)",
            [
                (application, codec.encode(n), *hold)
                for n, hold in after.items()
                if before.get(n) != hold
            ],
        )
        if not after:
            self._db.rows("DELETE FROM holders WHERE application = ?", application)
            self._db.after_commit(lambda: self._unclaim(application))

    def leave(self, application: str, driver: ProcessId) -> None:
        """What it holds stays held after this process, until it is due or `driver` has ended."""
        self._db.rows(
            "UPDATE holders SET (host, pid) = (?, ?) WHERE application = ?", *driver, application
        )
        self._db.after_commit(lambda: self._unclaim(application))

    def abandoned(self, due: float | None = None) -> list[tuple[str, Route]]:
        """Applications that died while they held something, or hold it past `due`, or now."""
        found = []
        for application, host, pid, route, until in self._db.rows(
            "SELECT application, host, pid, CAST(route AS BLOB), max(until)"
            " FROM holders JOIN holds USING (application) GROUP BY application"
        ):
            if until < (due or now()) or self._has_died(application, ProcessId(host, pid)):
                with suppress(codec.Undecodable):  # it stays held, and `flush` names it
                    found.append((application, codec.decode(Route, route)))
        return found

    def overdue(self) -> list[tuple[str, Route]]:
        """Applications that hold at least one table past its time."""
        found = []
        for application, route in self._db.rows(
            "SELECT application, CAST(route AS BLOB) FROM holders WHERE application IN"
            " (SELECT application FROM holds WHERE until <= ?)",
            now(),
        ):
            with suppress(codec.Undecodable):
                found.append((application, codec.decode(Route, route)))
        return found

    def make_due(self, application: str) -> None:
        self._db.rows("UPDATE holds SET until = 0 WHERE application = ?", application)

    def _has_died(self, application: str, holder: ProcessId) -> bool:
        name = _lock_name(application)
        if self._db.lock_file(name).exists():
            with self._db.lock(name) as taken:
                return taken
        return holder.has_ended()

    def _unclaim(self, application: str) -> None:
        """Deletes the lock's file, unless another process has the lock."""
        name = _lock_name(application)
        self._locks.pop(application, ExitStack()).close()
        # The transaction is committed, so a failure here must not pass for one of storing.
        with suppress(OSError, StoreError), self._db.lock(name) as taken:
            if taken:
                self._db.lock_file(name).unlink()


def _lock_name(application: str) -> str:
    return f"holder{hashlib.sha256(application.encode(errors='replace')).hexdigest()[:16]}"
