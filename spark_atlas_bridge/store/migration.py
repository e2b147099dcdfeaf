"""Moves what a store of format 1 holds, which `schema` has renamed to `old_*`, into facts.

The work is a list in the store, done in shares of one transaction each. So it survives a kill, and
any number of programs may help. As the order of facts does not matter, jobs go on meanwhile.
"""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import IntEnum
from typing import TYPE_CHECKING

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import (
    Change,
    Event,
    Remove,
    Rename,
    Target,
    Write,
    subject,
)
from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import format1
from spark_atlas_bridge.store.datasets import identity
from spark_atlas_bridge.store.holds import Hold
from spark_atlas_bridge.store.liveness import ProcessId, this_machine
from spark_atlas_bridge.store.migration_graph import OWNER, OldGraph

if TYPE_CHECKING:
    from spark_atlas_bridge.store import Store

log = logging.getLogger("spark_atlas_bridge")

_SHARE_SECONDS = 0.2
_PAUSE_SECONDS = 0.03  # in which a job that waits for the store gets its turn
_IS_FOLDER = f"""identity LIKE '["{System.PATH.value}"%'"""


class _Task(IntEnum):
    """In the order of the work. Folders come before tables, whose lineage looks through them."""

    QUEUED = 1
    FOLDER = 2
    TABLE = 3
    HELD = 4
    NAME = 5


_PLAN = (
    "CREATE INDEX old_processes_by_output ON old_processes (output, last_run)",
    "CREATE TABLE old_work (task INTEGER, item, PRIMARY KEY (task, item)) WITHOUT ROWID",
    f"INSERT INTO old_work SELECT {_Task.QUEUED:d}, id FROM outbox",
    f"INSERT INTO old_work SELECT CASE WHEN {_IS_FOLDER} THEN {_Task.FOLDER:d}"
    f" ELSE {_Task.TABLE:d} END, id FROM datasets"
    " WHERE id IN (SELECT output FROM old_processes UNION SELECT output FROM old_overwrites)",
    f"INSERT INTO old_work SELECT {_Task.HELD:d}, application FROM old_holders",
    f"INSERT INTO old_work SELECT {_Task.NAME:d}, id FROM datasets WHERE {_IS_FOLDER}",
)


class Migration:
    """Make one before writing to the store, as it tells the old changes in the outbox from new."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.database
        self._graph = OldGraph(store)
        self.is_done = self.is_outbox_ready = not self._db.old_tables()
        with self._transaction() as is_needed:
            if is_needed and "old_work" not in self._db.old_tables():
                for statement in _PLAN:
                    self._db.rows(statement)

    def finish(self) -> None:
        if not self.advance():
            log.warning("Upgrading the store %s. This is done once.", self._db.path)
            while not self.advance():
                time.sleep(_PAUSE_SECONDS)

    def finish_outbox(self, deadline: float) -> bool:
        """Returns whether senders may start. `deadline` is by `time.monotonic`."""
        while not self.is_outbox_ready and time.monotonic() + _SHARE_SECONDS < deadline:
            self.advance()
            time.sleep(_PAUSE_SECONDS)
        return self.is_outbox_ready

    def advance(self) -> bool:
        """Does one share of the work, and returns whether all is done."""
        with self._transaction() as is_needed:
            deadline = time.monotonic() + _SHARE_SECONDS
            while is_needed and (task := self._next()):
                if self._do(*task):
                    self._db.rows("DELETE FROM old_work WHERE (task, item) = (?, ?)", *task)
                if time.monotonic() >= deadline:
                    break
            task = self._next() if is_needed else None
            if is_needed and not task:
                self._db.drop_old_tables()
        self.is_done = not task
        self.is_outbox_ready = not task or task[0] is not _Task.QUEUED
        return self.is_done

    def prepare_for(self, events: Iterable[Event]) -> None:
        """Moves first the flows that the catalogs must hear of together with these events."""
        needed: set[DatasetId] = set()
        for event in () if self.is_done else events:
            if isinstance(event, Rename):
                needed.add(event.old)
            elif isinstance(event, Write):
                needed.update(e for e in event.lineage.inputs if e.system is not System.TABLE)
        if needed:
            with self._transaction() as is_needed:
                for row in filter(None, map(self._store.datasets.row, needed if is_needed else ())):
                    self._graph.move(row)

    @contextmanager
    def _transaction(self) -> Iterator[bool]:
        """Gives whether work is left, as another program may have finished it."""
        if self.is_done:
            yield False
        else:
            with self._db.transaction():
                yield bool(self._db.old_tables())

    def _next(self) -> tuple[_Task, int | str] | None:
        rows = self._db.rows("SELECT task, item FROM old_work ORDER BY task, item LIMIT 1")
        return (_Task(rows[0][0]), rows[0][1]) if rows else None

    def _do(self, task: _Task, item: int | str) -> bool:
        """Returns whether nothing is left of the task."""
        match task:
            case _Task.QUEUED:
                self._queue_again(int(item))
            case _Task.FOLDER | _Task.TABLE:
                return self._graph.move(int(item))
            case _Task.HELD:
                self._hold_again(str(item))
            case _Task.NAME:
                self._fold_name(int(item))
        return True

    def _queue_again(self, row: int) -> None:
        """Replaces a row of the outbox with what it means today, in the same state."""
        db, outbox = self._db, self._store.outbox
        for kind, address, cluster, text, *state in db.rows(
            "SELECT kind, address, cluster, CAST(change AS BLOB), state, reason, queued_at, writes"
            " FROM outbox o JOIN targets t ON t.id = target WHERE o.id = ?",
            row,
        ):
            try:
                changes = format1.changes(text)
            except codec.Undecodable:
                return  # a sender sets it aside, and names it
            if changes and isinstance(changes[0], Remove):  # it stays as it is
                with self._store.intake(Route((), cluster), OWNER) as intake:
                    if changes[0].process_key:
                        intake.take(changes)
                return
            db.rows("DELETE FROM outbox WHERE id = ?", row)
            for change in changes:
                newest = outbox.newest()
                carried = format1.as_carried(change, self._queued_renames(subject(change)))
                outbox.add(carried, [Target(kind, address, cluster)])
                db.rows(
                    "UPDATE outbox SET state = ?, reason = ?, queued_at = min(queued_at, ?),"
                    " writes = max(writes, ?) WHERE id > ?",
                    *state,
                    newest,
                )

    def _queued_renames(self, new: DatasetId) -> Iterator[Rename]:
        query = "SELECT id FROM outbox WHERE dataset = ? AND type = 'Rename'"
        for (row,) in self._db.rows(query, str(new)):
            if (found := self._store.outbox.read(row)) and isinstance(found[1], Rename):
                yield found[1]

    def _hold_again(self, application: str) -> None:
        """Its job may run on, and leave in the spool what becomes of these tables."""
        db, store = self._db, self._store
        query = "SELECT host, pid, CAST(route AS BLOB) FROM old_holders WHERE application = ?"
        ((host, pid, text),) = db.rows(query, application)
        try:
            route = codec.decode(Route, text)
        except codec.Undecodable:
            route = Route((Target.nowhere(cluster := self._graph.usual_cluster()),), cluster)
        held = list(self._held(application))
        holds: dict[DatasetId, Hold] = {}
        for change, until in held:
            if isinstance(change, Rename) or rule.cutoffs_of(change).definition:
                holds.setdefault(subject(change), Hold(change.run.at, until))
        created = {subject(change) for change, _ in held if rule.cutoffs_of(change).definition}
        with store.intake(route, application) as intake:
            intake.take((change for change, _ in held), lambda name, _: name in created)
            if not holds:
                intake.publish()
        store.holds.update(application, route, {}, holds)
        machine = this_machine() if host == os.uname().nodename else ""
        store.holds.leave(application, ProcessId(machine, pid))

    def _held(self, application: str) -> Iterator[tuple[Change, int]]:
        for name, until, text in self._db.rows(
            "SELECT dataset, until, CAST(entry AS BLOB) FROM old_held"
            " WHERE application = ? ORDER BY position",
            application,
        ):
            try:
                changes, fields = format1.unwrapped(text)
            except codec.Undecodable:
                log.warning("A held change to %s is left out, as it is damaged.", name)
                continue
            for change in changes:
                if isinstance(change, Rename):
                    change = replace(change, refilled=bool(fields.get("refilled")))
                yield change, until

    def _fold_name(self, row: int) -> None:
        """A dated folder's history goes to the folded dataset, as its flows have."""
        for name, text in self._db.rows("SELECT name, identity FROM datasets WHERE id = ?", row):
            if (new := str(format1.folded(identity(text)))) != name:
                rename = "UPDATE OR REPLACE history SET dataset = ? WHERE dataset = ?"
                self._db.rows(rename, new, name)
                self._store.datasets.forget_if_unused(identity(text))
