"""The drivers that sent records with no worker: what each has sent, and when it was last heard."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.times import now

_T = TypeVar("_T")
_ALL_KEPT_FOR = 8 * 24 * 3600 * 1000  # so that a weekend is among a job's usual pauses
_RUNS_KEPT = 20
_FORGOTTEN_AT_ONCE = 500


class Sender(NamedTuple):
    owner: str
    application: str
    job: str
    cluster: str
    jar: str


class Seen(NamedTuple):
    """A job's last run, and sums over all of its runs that are kept."""

    job: str
    cluster: str
    application: str
    jar: str
    last_run: int
    last_heard: int
    has_ended: bool
    is_awaited: bool
    gaps: int  # of the last run
    runs: int
    longest_pause: int | None  # from the start of one run to that of the next
    losses: int
    refusals: int
    refusal: str


class Senders:
    """What changes the store must be called within a transaction."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def find(self, sender: Sender) -> tuple[int, int | None, bool]:
        """Its row, made if missing, the `end` that it has told, and whether that took effect."""
        query = "SELECT id, ending, is_closed FROM senders WHERE owner = ?"
        for row, ending, is_closed in self._db.rows(query, sender.owner):
            return row, ending, bool(is_closed)
        row = self._db.insert(
            "INSERT INTO senders (owner, application, job, cluster, jar, began, last_run, heard)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0, ?6)",
            *sender,
            now(),
        )
        return row, None, False

    def new_among(self, row: int, records: Sequence[_T], number: Callable[[_T], int]) -> list[_T]:
        """Those that were not taken before, which from now on are."""
        return [each for each in records if self._note(row, number(each))]

    def _note(self, row: int, number: int) -> bool:
        db = self._db
        around = db.rows(
            "SELECT first, last FROM sent_records WHERE sender = ? AND first <= ?"
            " ORDER BY first DESC LIMIT 2",
            row,
            number + 1,
        )
        if any(first <= number <= last for first, last in around):
            return False
        start = next((first for first, last in around if last == number - 1), number)
        end = next((last for first, last in around if first == number + 1), number)
        if end != number:
            db.rows("DELETE FROM sent_records WHERE (sender, first) = (?, ?)", row, number + 1)
        db.rows("INSERT OR REPLACE INTO sent_records VALUES (?, ?, ?)", row, start, end)
        return True

    def hear(self, row: int, times: Sequence[int], lost: int, unreadable: int) -> None:
        """`times` are those of its new events."""
        self._db.rows(
            "UPDATE senders SET heard = ?, began = min(began, ?), last_run = max(last_run, ?),"
            " lost = max(lost, ?), unreadable = unreadable + ? WHERE id = ?",
            now(),
            min(times, default=now()),
            max(times, default=0),
            lost,
            unreadable,
            row,
        )

    def tally(self, row: int, made: int) -> tuple[int, int]:
        """How many records it has sent, and how many more it must have made."""
        ((taken, highest),) = self._db.rows(
            "SELECT total(last - first + 1), max(last) FROM sent_records WHERE sender = ?", row
        )
        return int(taken), max(max(made, highest or 0) - int(taken), 0)

    def settle(
        self, row: int, ending: int | None, missing: int, due: int | None, is_closed: bool
    ) -> None:
        self._db.rows(
            "UPDATE senders SET (ending, missing, due, is_closed) = (?, ?, ?, ?) WHERE id = ?",
            ending,
            missing,
            due,
            is_closed,
            row,
        )

    def refuse(self, sender: Sender, times: int, reason: str) -> None:
        self._db.rows(
            "UPDATE senders SET refusals = refusals + ?, refusal = ? WHERE id = ?",
            times,
            reason,
            self.find(sender)[0],
        )

    def excuse(self) -> None:
        """While no collector ran, no driver could be heard. Each gets its whole time again."""
        self._db.rows("UPDATE senders SET due = ? + due - heard WHERE due IS NOT NULL", now())

    def give_up_on_silent(self) -> list[str]:
        """Returns the owners that are awaited no longer."""
        moment = now()
        owners = self._db.rows("SELECT owner FROM senders WHERE due < ?", moment)
        self._db.rows("UPDATE senders SET due = NULL WHERE due < ?", moment)
        return [owner for (owner,) in owners]

    def forget_old(self, keep: int) -> bool:
        """Keeps each job's latest runs, for `keep` milliseconds. Returns whether more is to do."""
        old = self._db.rows(
            "SELECT owner FROM senders s WHERE heard < ?1 AND (heard < ?2 OR EXISTS (SELECT 1"
            " FROM senders WHERE (job, cluster) = (s.job, s.cluster) AND began > s.began"
            " LIMIT 1 OFFSET ?3)) LIMIT ?4",
            now() - _ALL_KEPT_FOR,
            now() - keep,
            _RUNS_KEPT - 1,
            _FORGOTTEN_AT_ONCE,
        )
        if old:
            self._db.each("DELETE FROM counts WHERE application = ?", old)
            self._db.each("DELETE FROM senders WHERE owner = ?", old)
        return len(old) == _FORGOTTEN_AT_ONCE

    def clusters(self) -> list[str]:
        return [name for (name,) in self._db.rows("SELECT DISTINCT cluster FROM senders")]

    def jobs(self, cluster: str | None) -> list[Seen]:
        # With max(), SQLite takes the plain columns from the row that has the greatest value.
        rows = self._db.rows(
            "WITH runs AS (SELECT senders.*, coalesce(set_aside, 0) AS set_aside, reason,"
            "  began - lag(began) OVER (PARTITION BY job, cluster ORDER BY began) AS pause"
            "  FROM senders LEFT JOIN (SELECT application, count(*) AS set_aside, reason"
            "   FROM targets t CROSS JOIN outbox ON target = t.id"
            "   AND state IN ('refused', 'doubtful', 'unreadable') GROUP BY 1) USING (application)"
            "  WHERE cluster = coalesce(?, cluster)),"
            " latest AS (SELECT *, max(began) FROM senders GROUP BY job, cluster),"
            " sums AS (SELECT job, cluster, count(*) AS runs, max(pause) AS pause,"
            "  max(max(last_run, began)) AS last_run, max(heard) AS heard,"
            "  sum(lost + missing * (due IS NULL)) AS losses,"
            "  sum(refusals + unreadable + set_aside) AS refusals FROM runs GROUP BY 1, 2),"
            " reasons AS (SELECT job, cluster, coalesce(reason, refusal) AS reason, max(heard)"
            "  FROM runs WHERE set_aside OR refusals GROUP BY 1, 2)"
            " SELECT job, cluster, application, jar, sums.last_run, sums.heard, ending IS NOT NULL,"
            " due IS NOT NULL, (SELECT CAST(total(value) AS INTEGER) FROM counts"
            "  WHERE application = owner AND name IN ('partial', 'unread')),"
            " runs, pause, losses, sums.refusals, coalesce(reason, '')"
            " FROM sums JOIN latest USING (job, cluster) LEFT JOIN reasons USING (job, cluster)"
            " ORDER BY job, cluster",
            cluster,
        )
        return [Seen(*row) for row in rows]
