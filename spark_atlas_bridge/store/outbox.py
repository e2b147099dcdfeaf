"""Changes that wait for a destination, in order."""

from __future__ import annotations

import hashlib
import json
import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import (
    Change,
    Describe,
    Remove,
    Rename,
    RenameColumn,
    Run,
    Target,
    Withdraw,
    Write,
    subject,
)
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import identity
from spark_atlas_bridge.times import now

log = logging.getLogger("spark_atlas_bridge")

_PAGE = 200
_TARGET = "SELECT id FROM targets WHERE (kind, address, cluster) = (?, ?, ?)"
_LARGEST_BATCH_BYTES = 8_000_000
_CHANGE = "CAST(change AS BLOB)"  # as text, a row that is not UTF-8 would fail the whole query


class State(str, Enum):
    PENDING = "pending"
    REFUSED = "refused"  # set aside until a `flush`
    DOUBTFUL = "doubtful"  # set aside after server errors that may not be its fault
    UNREADABLE = "unreadable"  # set aside until a release that can read it comes by


_SET_ASIDE = tuple(each.value for each in State if each is not State.PENDING)


class Queued(NamedTuple):
    id: int
    change: Change


class Backlog(NamedTuple):
    """The state of delivery to one target."""

    target: Target
    pending: int
    set_aside: int
    oldest_pending: int | None
    last_success: int | None
    last_error: str


class SetAside(NamedTuple):
    target: Target
    dataset: str
    reason: str


class Outbox:
    def __init__(self, database: Database) -> None:
        self._db = database

    def row(self, target: Target) -> int:
        """The target's row, made if missing."""
        if (row := self._db.value(_TARGET, *target)) is None:
            self._db.rows(
                "INSERT OR IGNORE INTO targets (kind, address, cluster) VALUES (?, ?, ?)", *target
            )
            row = self._db.value(_TARGET, *target)
        return int(row)

    def add(self, change: Change, targets: Collection[Target]) -> None:
        """Queue a change in place of an older one that says the same, which bounds the outbox."""
        topic, text, run = _topic(change), codec.encode(change), change.run
        for row in map(self.row, targets):
            earlier = self._db.rows(
                "SELECT at, queued_at, writes * (application = ?) FROM outbox"
                " WHERE target = ? AND topic = ?",
                run.application,
                row,
                topic,
            )
            earlier_at, queued_at, writes = earlier[0] if earlier else (0, now(), 0)
            if earlier_at > run.at:
                continue
            self._db.rows(
                "INSERT OR REPLACE INTO outbox (target, topic, type, dataset, process_key,"
                " application, at, queued_at, writes, change) VALUES (?,?,?,?,?,?,?,?,?,?)",
                row,
                topic,
                type(change).__name__,
                str(subject(change)),
                change.lineage.key if isinstance(change, Write) else "",
                run.application,
                run.at,
                queued_at,
                writes + isinstance(change, Write),
                text,
            )
        if isinstance(change, Remove):
            self._db.rows("DELETE FROM imported WHERE dataset = ?", str(change.dataset))
            self._db.rows(
                "DELETE FROM outbox WHERE dataset = ? AND process_key = ? AND type = 'Write'"
                " AND +target IN (SELECT id FROM targets WHERE cluster IN (SELECT value FROM"
                "  json_each(?)) OR (kind = '' AND cluster = ?))",
                str(change.dataset),
                change.process_key,
                json.dumps([each.cluster for each in targets]),
                Settings().cluster,  # a `flush` would send these on to any cluster
            )

    def has(self, change: Change, targets: Iterable[Target]) -> bool:
        """Whether this very change waits for each of the targets."""
        find = f"SELECT 1 FROM outbox WHERE target = ({_TARGET}) AND topic = ? AND at = ?"
        topic = _topic(change)
        return all(self._db.value(find, *each, topic, change.run.at) for each in targets)

    def last_queued(self, dataset: DatasetId, process_key: str) -> int | None:
        """The latest time of a write of this process that has ever been queued."""
        at: int | None = self._db.value(
            "SELECT max(at) FROM (SELECT at FROM receipts WHERE process_key = ?2"
            " UNION ALL SELECT at FROM outbox WHERE dataset = ?1 AND process_key = ?2)",
            str(dataset),
            process_key,
        )
        return at

    def mark_imported(self, change: Change, targets: Iterable[Target]) -> list[Target]:
        """Returns the targets to which no import has sent this change, and notes it as sent."""
        digest = _digest(codec.encode(replace(change, run=Run("", 0))))
        fresh = []
        for target in targets:
            key = (self.row(target), str(subject(change)), type(change).__name__)
            known = "SELECT digest FROM imported WHERE (target, dataset, type) = (?, ?, ?)"
            if self._db.value(known, *key) != digest:
                fresh.append(target)
            self._db.rows(
                "INSERT OR REPLACE INTO imported VALUES (?, ?, ?, ?, ?)",
                *key,
                digest,
                change.run.job,
            )
        return fresh

    def imported_by(self, job: str, targets: Iterable[Target]) -> list[DatasetId]:
        """The datasets that this import was the last to tell any of the targets about."""
        rows = set(map(self.row, targets))
        found = self._db.rows(
            "SELECT target, identity FROM imported JOIN datasets ON name = dataset WHERE job = ?",
            job,
        )
        return sorted({identity(text) for target, text in found if target in rows})

    def batch(
        self, target: Target, size: int, after: int = 0, state: State = State.PENDING
    ) -> list[Queued]:
        """The oldest changes in that state."""
        batch: list[Queued] = []
        total = 0
        while not batch and (
            rows := self._db.rows(
                f"SELECT id, dataset, {_CHANGE} FROM outbox"
                f" WHERE target = ({_TARGET}) AND state = ? AND id > ? ORDER BY id LIMIT ?",
                *target,
                state.value,
                after,
                size,
            )
        ):
            for row, dataset, text in rows:
                try:
                    change = codec.decode_change(text)
                except codec.Undecodable as error:
                    self._set_state(row, State.UNREADABLE, str(error))
                    log.warning("A change to %s is set aside. %s", dataset, error)
                    continue
                total += len(text)
                if batch and total > _LARGEST_BATCH_BYTES:
                    break
                batch.append(Queued(row, change))
        return batch

    def batches(
        self, target: Target, state: State = State.PENDING, size: int = _PAGE
    ) -> Iterator[list[Queued]]:
        last = 0
        while batch := self.batch(target, size, last, state):
            yield batch
            last = batch[-1].id

    def has_more(self, target: Target, than: int) -> bool:
        """Whether more changes are pending than that."""
        pending = f"SELECT 1 FROM outbox WHERE target = ({_TARGET}) AND state = 'pending'"
        return bool(self._db.value(f"{pending} LIMIT 1 OFFSET ?", *target, than))

    def readdress(self, targets: Collection[Target], batch: Sequence[Queued]) -> None:
        """Queues the changes for these targets instead. The senders apply the filters."""
        if batch:
            with self._db.transaction():
                self.remove(batch)
                for queued in batch:
                    self.add(queued.change, targets)

    def delivered(self, target: Target, batch: Sequence[Queued]) -> None:
        with self._db.transaction():
            row = self.row(target)
            self.remove(batch)
            self._db.each(
                "INSERT INTO receipts VALUES (?, ?, ?)"
                " ON CONFLICT (process_key, target) DO UPDATE SET at = max(at, excluded.at)",
                [(c.lineage.key, row, c.run.at) for _, c in batch if isinstance(c, Write)],
            )
            self._db.rows(
                "UPDATE targets SET last_success = ?, last_error = '' WHERE id = ?", now(), row
            )

    def remove(self, batch: Sequence[Queued]) -> None:
        self._db.each("DELETE FROM outbox WHERE id = ?", [(each.id,) for each in batch])

    def set_aside(self, queued: Queued, state: State, reason: str) -> None:
        self._set_state(queued.id, state, reason)

    def _set_state(self, row: int, state: State, reason: str) -> None:
        self._db.rows(
            "UPDATE outbox SET state = ?, reason = ? WHERE id = ?", state.value, reason, row
        )

    def revive(self, target: Target, state: State) -> None:
        """Queue again what was set aside.

        What another release could not read is queued again too, if this one can.
        """
        revived = []
        for row, text in self._db.rows(
            f"SELECT id, {_CHANGE} FROM outbox WHERE target = ? AND state IN (?, ?)",
            self.row(target),
            state.value,
            State.UNREADABLE.value,
        ):
            with suppress(codec.Undecodable):
                codec.decode_change(text)
                revived.append((row,))
        if revived:
            self._db.each("UPDATE outbox SET state = 'pending' WHERE id = ?", revived)

    def note_error(self, target: Target, message: str) -> None:
        self._db.rows("UPDATE targets SET last_error = ? WHERE id = ?", message, self.row(target))

    def newest(self) -> int:
        return int(self._db.value("SELECT coalesce(max(id), 0) FROM outbox"))

    def oldest_pending(self, target: Target) -> int | None:
        oldest: int | None = self._db.value(
            "SELECT min(id) FROM outbox WHERE target = ? AND state = 'pending'", self.row(target)
        )
        return oldest

    def pending_targets(self) -> list[Target]:
        rows = self._db.rows(
            "SELECT kind, address, cluster FROM targets t WHERE EXISTS"
            " (SELECT 1 FROM outbox WHERE target = t.id AND state = 'pending') ORDER BY id"
        )
        return [Target(*row) for row in rows]

    def backlogs(self) -> list[Backlog]:
        """Counts the waiting writes. A dataset for which only other changes wait counts as one."""
        rows = self._db.rows(
            "SELECT kind, address, cluster, coalesce(sum(size * pending), 0),"
            " coalesce(sum(size * NOT pending), 0), min(CASE WHEN pending THEN oldest END),"
            " last_success, last_error FROM targets t LEFT JOIN ("
            "  SELECT target, state = 'pending' AS pending, min(queued_at) AS oldest,"
            "  max(sum(type = 'Write'), 1) AS size FROM outbox GROUP BY dataset, target, state"
            " ) ON target = t.id GROUP BY t.id HAVING count(size) OR last_success"
        )
        return [Backlog(Target(*row[:3]), *row[3:]) for row in rows]

    def refusals(self, application: str | None = None) -> list[SetAside]:
        rows = self._db.rows(
            "SELECT kind, address, cluster, dataset, reason FROM targets t CROSS JOIN outbox o"
            f" ON t.id = target AND state IN {_SET_ASIDE}"
            " WHERE application = coalesce(?, application) ORDER BY o.id",
            application,
        )
        return [SetAside(Target(*row[:3]), *row[3:]) for row in rows]

    def outstanding_writes(self, application: str) -> tuple[int, int]:
        """How many of an application's writes are pending and set aside, at the worst target."""
        rows = self._db.rows(
            "SELECT sum(writes * (state = 'pending')), sum(writes * (state != 'pending'))"
            " FROM outbox WHERE application = ? GROUP BY target ORDER BY sum(writes) DESC",
            application,
        )
        return rows[0] if rows else (0, 0)

    def waiting(self, targets: Collection[Target]) -> tuple[int, int]:
        """How many changes are pending and set aside for these targets, as `backlogs` counts."""
        ours = [each for each in self.backlogs() if each.target in targets]
        return sum(each.pending for each in ours), sum(each.set_aside for each in ours)

    def states_of(self, dataset: str, process_key: str, at: int) -> list[Any]:
        """For each target, what is queued or was delivered of the process's runs from `at` on.

        A row is the target's three parts, the state, its reason, and the target's last error.
        """
        return self._db.rows(
            "SELECT kind, address, cluster, state, reason, last_error FROM targets t JOIN ("
            "  SELECT target, state, reason, at FROM outbox"
            "   WHERE dataset = ?1 AND process_key = ?2 AND type = 'Write'"
            "  UNION ALL SELECT target, 'delivered', '', at FROM receipts WHERE process_key = ?2"
            " ) ON target = t.id WHERE at >= ?3 ORDER BY t.id, at, state = 'delivered'",
            dataset,
            process_key,
            at,
        )

    def undelivered(self, application: str, first: int) -> dict[int, int]:
        """An application's rows from the id `first` on, in order, and when each was queued."""
        rows = self._db.rows(
            "SELECT id, queued_at FROM outbox WHERE id >= ? AND application = ? ORDER BY id",
            first,
            application,
        )
        return dict(rows)

    def read(self, row: int) -> tuple[Target, Change] | None:
        """None if the row is gone, or cannot be read."""
        for *target, text in self._db.rows(
            f"SELECT kind, address, cluster, {_CHANGE} FROM outbox o"
            " JOIN targets t ON t.id = target WHERE o.id = ?",
            row,
        ):
            with suppress(codec.Undecodable):
                return Target(*target), codec.decode_change(text)
        return None


def _topic(change: Change) -> str:
    match change:
        case Write():
            columns = (column.key for column in change.lineage.columns)
            # An append must not displace an overwrite, which also ends the flows before it.
            removes = str(rule.cutoffs_of(change).rows > 0)
            parts = [change.lineage.key, change.run.job, removes, *columns]
        case Describe():
            # One that says less, such as a comment alone, must not displace one that says more.
            columns_said = change.dataset.columns if change.adds_columns else ()
            said = (f"{c.name} {bool(c.type)} {bool(c.comment)}" for c in columns_said)
            shape = (
                f"{change.created} {bool(change.dataset.columns)} {bool(change.dataset.comment)}"
            )
            parts = [change.run.job, shape, *said]
        case Rename():
            parts = [str(change.old), str(change.run.at)]
        case RenameColumn():
            parts = [change.old, change.new, str(change.run.at)]
        case Withdraw():
            parts = [change.process_key, *change.column_keys]
        case Remove():
            parts = [change.process_key]
        case _:
            parts = [change.run.job]
    return _digest(codec.encode([type(change).__name__, str(subject(change)), *parts]))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
