"""Keeps a copy in the spool of all that a driver would lose with its disk."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.events import Change, Skip
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Parcel, Store
from spark_atlas_bridge.times import now

# All in milliseconds.
_DELIVERY_GRACE = 2500  # a busy job's sender takes two seconds, and then no file is needed
_TIDYING = 15_000  # how long a file may keep changes that were delivered
_LEASE = 90_000  # after which `flush` takes the job for dead, and delivers what it held
_LEASE_RENEWAL = 30_000

# An outbox row's id, or the whole line of a held change.
_Key = int | str


class Update(NamedTuple):
    """Replace all but the first `kept` files of the copy with one that has `lines`, if any."""

    kept: int
    lines: list[str]


class SpoolCopy:
    """The copy is a stack of files, since writing it whole for each change would be quadratic.

    A new file takes in those on top of the stack that are no larger. So a backlog of n changes has
    about log n files, and each change is written about log n times.
    """

    def __init__(self, store: Store, route: Route, application: str) -> None:
        self._outbox = store.outbox
        self._store_id = store.id
        self._route = route
        self._application = application
        self._files: list[set[_Key]] | None = None  # at first, it may be a dead worker's copy
        self._first_row = 0
        self._tidied = 0
        self._lease = 0
        self._held: dict[int, tuple[Change, str]] = {}  # by `id`, as hashing a change is slow

    def update(self, held: Sequence[Change], at_once: bool, exact: bool) -> Update | None:
        """None if the spool is up to date.

        Unless `at_once`, the sender is given a moment first. Unless `exact`, a file may keep for a
        while what was delivered, as repeating that is harmless.
        """
        # What the spool has, held or from a dead worker, must stay there until it is delivered.
        # And a held change may build on those before it.
        at_once = at_once or self._files is None or bool(self._held or held)
        wanted: list[_Key] = [*self._rows(at_once), *self._held_lines(held)]
        if exact := exact or now() > self._tidied + _TIDYING:
            self._tidied = now()
        current = set(wanted)
        kept = _still_fit(self._files or (), current, exact)
        fresh = current.difference(*kept)
        if kept == self._files and not fresh:
            return None
        while kept and len(kept[-1]) <= len(fresh):
            fresh |= kept.pop() & current
        lines = [line for key in wanted if key in fresh and (line := self._line(key))]
        self._files = [*kept, fresh] if lines else kept
        return Update(len(kept), lines)

    def _rows(self, at_once: bool) -> list[int]:
        following = self._outbox.newest() + 1
        rows = self._outbox.undelivered(self._application, self._first_row)
        self._first_row = min(rows, default=following)
        cutoff = math.inf if at_once else now() - _DELIVERY_GRACE
        return [
            row
            for row, queued_at in rows.items()
            if queued_at <= cutoff or any(row in file for file in self._files or ())
        ]

    def _held_lines(self, held: Sequence[Change]) -> list[str]:
        lease = now() // _LEASE_RENEWAL * _LEASE_RENEWAL + _LEASE
        known = self._held if lease == self._lease else {}
        self._lease, self._held = lease, {}
        for change in held:
            if id(change) in known:
                self._held[id(change)] = known[id(change)]
            elif not isinstance(admitted := self._route.admit(change), Skip):
                self._held[id(change)] = (
                    change,
                    codec.encode(Parcel(admitted, self._route, lease, self._store_id)),
                )
        return [line for _, line in self._held.values()]

    def _line(self, key: _Key) -> str:
        if isinstance(key, str):
            return key
        if (found := self._outbox.read(key)) is None:
            return ""
        target, change = found
        # With the filters, as the store that takes it in adds what it knows.
        return codec.encode(Parcel(change, self._route.to([target]), store=self._store_id))


def _still_fit(files: Iterable[set[_Key]], current: set[_Key], exact: bool) -> list[set[_Key]]:
    kept = []
    for file in files:
        gone = file - current
        # A held change that is gone may have been rewritten, and its old form must not be sent.
        if gone and (exact or gone == file or any(isinstance(key, str) for key in gone)):
            break
        kept.append(file)
    return kept
