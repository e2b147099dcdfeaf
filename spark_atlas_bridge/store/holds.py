"""Changes held back until it is known what becomes of a staging table or a rename."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from spark_atlas_bridge import codec
from spark_atlas_bridge.events import Describe, Rename, Write, subject
from spark_atlas_bridge.routing import Route
from spark_atlas_bridge.store.database import Database, now


@dataclass(frozen=True, slots=True)
class Held:
    position: int
    until: int
    change: Write | Describe | Rename
    refilled: bool = False  # of a rename: another table has taken the old name since


class Holds:
    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, application: str) -> list[Held]:
        rows = self._db.rows(
            "SELECT entry FROM held WHERE application = ? ORDER BY position", application
        )
        return [codec.decode(Held, text) for (text,) in rows]

    def about(self, name: str) -> list[Held]:
        rows = self._db.rows("SELECT entry FROM held WHERE dataset = ?", name)
        return [codec.decode(Held, text) for (text,) in rows]

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM held"))

    def update(
        self, application: str, route: Route, before: Sequence[Held], after: Sequence[Held]
    ) -> None:
        """Store the difference between what an application held and what it holds now."""
        if not after:
            self._db.rows("DELETE FROM holders WHERE application = ?", application)
            return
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

    def leave(self, application: str) -> None:
        """What it holds stays held, until it is due, although this process ends."""
        self._db.rows("UPDATE holders SET host = '' WHERE application = ?", application)

    def abandoned(self) -> list[tuple[str, Route]]:
        """Applications whose worker died, or overstayed, while it held something."""
        rows = self._db.rows(
            "SELECT application, host, pid, route, max(until)"
            " FROM holders JOIN held USING (application) GROUP BY application"
        )
        return [
            (application, codec.decode(Route, route))
            for application, host, pid, route, until in rows
            if until < now() or (host == os.uname().nodename and not _is_running(pid))
        ]


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:  # gone, or reused by another user
        return False
    return True
