"""Changes held back until it is known what becomes of a staging table or a rename."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.errors import StoreError
from spark_atlas_bridge.lineage.events import Describe, Rename, Write, subject
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store.database import Database, now
from spark_atlas_bridge.store.liveness import ProcessId, is_running

_LOCK_WAIT = 1.0  # another program has the lock only for the moment that it takes to test it
_ENTRY = "CAST(entry AS BLOB)"


@dataclass(frozen=True, slots=True)
class Held:
    position: int
    until: int
    change: Write | Describe | Rename
    refilled: bool = False  # of a rename: another table has taken the old name since


class Waiting(NamedTuple):
    """A held change, as `flush` reports it."""

    application: str
    job: str | None  # None if this release cannot read the change
    dataset: str
    until: int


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

    def of(self, application: str) -> list[Held]:
        query = f"SELECT {_ENTRY} FROM held WHERE application = ? ORDER BY position"
        return _readable(text for (text,) in self._db.rows(query, application))

    def about(self, name: str) -> list[Held]:
        rows = self._db.rows(f"SELECT {_ENTRY} FROM held WHERE dataset = ?", name)
        return _readable(text for (text,) in rows)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM held"))

    def waiting(self) -> list[Waiting]:
        rows = self._db.rows(f"SELECT application, dataset, until, {_ENTRY} FROM held")
        return [
            Waiting(application, next((e.change.run.job for e in _readable([text])), None), *rest)
            for application, *rest, text in rows
        ]

    def claim(self, application: str) -> None:
        """Show to other users of the store that this process looks after what it holds."""
        if application not in self._locks:
            with ExitStack() as stack:
                if stack.enter_context(self._db.lock(_lock_name(application), _LOCK_WAIT)):
                    self._locks[application] = stack.pop_all()

    def update(
        self, application: str, route: Route, before: Sequence[Held], after: Sequence[Held]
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
        stored = {each.position: each for each in before}
        changed = [each for each in after if stored.pop(each.position, None) is not each]
        self._db.each(
            "DELETE FROM held WHERE application = ? AND position = ?",
            [(application, position) for position in stored],
        )
        self._db.each(
            "INSERT OR REPLACE INTO held VALUES (?, ?, ?, ?, ?)",
            [
                (application, e.position, str(subject(e.change)), e.until, codec.encode(e))
                for e in changed
            ],
        )
        if not after:
            self._db.rows(
                "DELETE FROM holders WHERE application = ?1"
                " AND NOT EXISTS (SELECT 1 FROM held WHERE application = ?1)",
                application,
            )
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
            " FROM holders JOIN held USING (application) GROUP BY application"
        ):
            if until < (due or now()) or self._has_died(application, ProcessId(host, pid)):
                with suppress(codec.Undecodable):  # it stays held, and `flush` names it
                    found.append((application, codec.decode(Route, route)))
        return found

    def _has_died(self, application: str, holder: ProcessId) -> bool:
        name = _lock_name(application)
        if self._db.lock_file(name).exists():
            with self._db.lock(name) as taken:
                return taken
        if holder.machine == os.uname().nodename:  # a worker of release 0.1.0 takes no lock
            return not is_running(holder.pid)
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


def _readable(texts: Iterable[bytes]) -> list[Held]:
    """The others stay in the store, for a release that can read them."""
    entries = []
    for text in texts:
        with suppress(codec.Undecodable):
            entries.append(codec.decode(Held, text))
    return entries
