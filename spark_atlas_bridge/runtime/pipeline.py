"""What a worker runs: events into the store, and senders from there to the destinations."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from dataclasses import replace

from spark_atlas_bridge import destinations
from spark_atlas_bridge.delivery.sender import Sender, drain
from spark_atlas_bridge.ingest.recording import Recording, release_abandoned
from spark_atlas_bridge.lineage.events import Change, Event
from spark_atlas_bridge.runtime.spool_copy import SpoolCopy, Update
from spark_atlas_bridge.runtime.summary import Summary, summarize
from spark_atlas_bridge.settings import PREFIX, Settings
from spark_atlas_bridge.settings.routing import Route, targets
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.database import locate
from spark_atlas_bridge.store.migration import Migration
from spark_atlas_bridge.times import now

_MOST_NAMED = 3
_FEW_HELD = 10
_SHARE_OF_TIME_FOR_HELD = 0.1
_SECONDS_BETWEEN_SHARES = 0.5  # of an upgrade, which must leave the worker time for its job


class Pipeline:
    """For one thread. Any method may raise `StoreError`, and may then be called again."""

    def __init__(self, settings: Settings, application: str) -> None:
        self._settings = settings
        self._application = application
        self._route = Route.of(settings)
        self.store = Store(locate(settings.store))
        self._migration, self._next_share = Migration(self.store), 0.0
        release_abandoned(self.store, settings, but=application)
        self._recording = Recording(self.store, self._route, settings, application)
        if self._recording.holds:  # by a worker that died
            self.store.holds.claim(application)
        self._copy = SpoolCopy(self.store, self._route, application)
        self._held, self._next_look = list[Change](), 0.0
        self._has_destination = bool(targets(settings))
        self._senders: list[Sender] = []
        self._start_senders()

    def accept(self, events: Iterable[Event]) -> None:
        """On return, the events are on disk."""
        events = list(events)
        self._migration.prepare_for(events)
        self._recording.accept(events)
        self._wake()

    def tick(self) -> None:
        """Call about once a second."""
        if not self._migration.is_done and time.monotonic() >= self._next_share:
            self._migrate()
        held = len(self._recording.holds)
        self._recording.release(now())
        if len(self._recording.holds) != held:
            self._wake()

    def idle(self) -> None:
        """The application has run nothing for a while."""
        self._recording.idle()
        self._wake()

    def flush(self, timeout: float) -> bool:
        """Stop holding staging tables, and wait for delivery. Returns whether it finished."""
        deadline = time.monotonic() + timeout
        self._recording.release(math.inf)
        if self._has_destination and not self._migration.finish_outbox(deadline):
            return False
        self._start_senders()
        return drain(self._senders, self.store.outbox, deadline - time.monotonic())

    def close(self, timeout: float, complete: bool = True) -> Summary:
        """The application has ended. `complete` says that none of its statements went unseen."""
        start = time.monotonic()
        self._recording.end(complete)
        self.flush(timeout - (time.monotonic() - start))
        for sender in self._senders:
            sender.stop()
        summary = self.summary()
        self.store.history.forget_counts(self._application)
        return summary

    def undelivered(self, exact: bool = False) -> Update | None:
        """What the spool lacks, if anything. `exact` gives the senders no time to deliver it."""
        # A mistake in the settings may be why there is none, and the store may end with the job.
        if not (self._has_destination or self._settings.problems):
            return None
        failing = any(sender.error for sender in self._senders)
        return self._copy.update(self._held_changes(exact), exact or failing, exact)

    def _held_changes(self, exact: bool) -> list[Change]:
        """Working them out takes longer with each held table, so many are looked at less often."""
        start = time.monotonic()
        if exact or len(self._recording.holds) <= _FEW_HELD or start >= self._next_look:
            self._held = self._recording.unheld()
            self._next_look = start + (time.monotonic() - start) / _SHARE_OF_TIME_FOR_HELD
        return self._held

    def summary(self) -> Summary:
        counts = summarize(self.store, self._application)
        return replace(counts, notes=(*self._unread_note(counts.unread), *self._notes()))

    def _unread_note(self, count: int) -> list[str]:
        reasons = [reason.rstrip(".") for reason in self._recording.unread_reasons]
        named = "; ".join(reasons[:_MOST_NAMED] + ["..."] * (len(reasons) > _MOST_NAMED))
        note = f"Unread statements, whose lineage is missing: {count}"
        return [f"{note} ({named})." if named else f"{note}."] if count else []

    def _notes(self) -> tuple[str, ...]:
        if not self._has_destination:
            return (f"{PREFIX}url is not set, so the lineage stays in {self.store.database.path}.",)
        refusals = list(dict.fromkeys(self.store.outbox.refusals(self._application)))[:_MOST_NAMED]
        return tuple(f"Refused {each.dataset}: {each.reason}" for each in refusals)

    def _migrate(self) -> None:
        if self._migration.advance():
            release_abandoned(self.store, self._settings, but=self._application)
        self._next_share = time.monotonic() + _SECONDS_BETWEEN_SHARES
        self._start_senders()
        self._wake()

    def _start_senders(self) -> None:
        if self._migration.is_outbox_ready and not self._senders:
            self._senders = destinations.start_senders(self.store, self._settings)

    def _wake(self) -> None:
        for sender in self._senders:
            sender.wake()
