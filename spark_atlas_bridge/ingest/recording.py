"""One application's events on their way into the store."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Iterator, Sequence

from spark_atlas_bridge.ingest.staging import Staging
from spark_atlas_bridge.lineage.events import Change, Drop, Event, Rename, Skip, Write, subject
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.database import now
from spark_atlas_bridge.store.history import outcome_of

log = logging.getLogger("spark_atlas_bridge")

# Captured, then found to need no delivery: bridged or left out by a pattern.
DISSOLVED = "dissolved"
# Added to an application's id for its spooled records, as its worker may be on the same store.
FROM_SPOOL = " from the spool"


class Recording:
    """Each method stores all of its work, or raises `StoreError` and changes nothing."""

    def __init__(self, store: Store, route: Route, settings: Settings, application: str) -> None:
        self._store = store
        self._route = route
        self._settings = settings
        self._application = application
        self.held = store.holds.of(application)
        self.unread_reasons: dict[str, None] = {}  # in the order met
        # If a worker died between storing a batch and saying so, the batch comes again.
        self._stored = store.history.last_batch(application)

    def accept(self, events: Iterable[Event]) -> None:
        staging = self._staging()
        until = now() + int(self._settings.scratch_hold * 1000)
        marked = [(_mark(event), event) for event in events]
        fresh = [event for mark, event in marked if mark not in self._stored]
        for event in fresh:
            if not isinstance(event, Skip):
                staging.add(event, until)
        self._save(staging, fresh, [mark for mark, _ in marked])
        for event in fresh:
            if isinstance(event, Skip) and event.unread:
                self._warn_once(event)

    def _warn_once(self, skip: Skip) -> None:
        if skip.reason not in self.unread_reasons:
            self.unread_reasons[skip.reason] = None
            log.warning(
                "The lineage of a statement%s is missing: %s. "
                "`spark-atlas-bridge link` can record its flow.",
                f" on {skip.dataset}" if skip.dataset else "",
                skip.reason.rstrip("."),
            )

    def release(self, due: float) -> None:
        """Send on, as they are, the changes held until `due` or earlier."""
        if any(entry.until <= due for entry in self.held):
            staging = self._staging()
            staging.release(due)
            self._save(staging)

    def unheld(self) -> list[Change]:
        """What would be sent on if the application ended now."""
        staging = self._staging()
        staging.release(math.inf)
        return [change for change in staging.released if not isinstance(change, Skip)]

    def end(self, complete: bool) -> None:
        """Nothing is retired unless `complete`: every statement of the application was seen."""
        self.release(math.inf)
        store = self._store
        with store.database.transaction():
            counts = store.history.counts(self._application)
            if complete and not counts["failed"] and not counts["unread"]:
                store.commit(store.ledger.settlements(self._application), self._route)
            store.ledger.forget(self._application)

    def _staging(self) -> Staging:
        return Staging(self._settings.scratch, self.held, self._store.datasets.get)

    def _own(self, items: Iterable[Event | Change]) -> list[Write | Rename]:
        """A rename also records again what other applications wrote."""
        own = self._application.removesuffix(FROM_SPOOL)
        return [e for e in items if isinstance(e, Write | Rename) and e.run.application == own]

    def _save(
        self, staging: Staging, events: Sequence[Event] = (), marks: Sequence[str] = ()
    ) -> None:
        store = self._store
        counted = [name for event in events for name in _counts(event)]
        skips = [
            Skip(each.run, "DROP makes no lineage", each.dataset)
            if isinstance(each, Drop)
            else each
            for each in events
            if isinstance(each, Skip | Drop)
        ]
        with store.database.transaction():
            recorded = store.commit(staging.released, self._route)
            dissolved = [DISSOLVED for item in recorded if isinstance(item, Skip)]
            store.commit(skips, self._route)
            store.ledger.add(self._application, self._own(events), self._own(recorded))
            store.history.count(self._application, [*counted, *dissolved])
            store.history.note_batch(self._application, marks)
            if self.held or staging.held:
                store.holds.update(self._application, self._route, self.held, staging.held)
        self.held = staging.held


def release_abandoned(
    store: Store, settings: Settings, but: str = "", due: float | None = None
) -> None:
    """Send on what dead workers held, or any held past `due`, except the application `but`."""
    if not store.holds.count():
        return
    # In one transaction, as a live worker takes a new lock whenever it starts to hold again.
    with store.database.transaction():
        for application, route in store.holds.abandoned(due):
            if application != but:
                Recording(store, route, settings, application).release(math.inf)


def _mark(event: Event) -> str:
    about = event.dataset if isinstance(event, Skip) else subject(event)
    key = event.lineage.key if isinstance(event, Write) else ""
    if isinstance(event, Skip) and event.unread:
        key = event.reason
    return f"{type(event).__name__} {event.run.at} {about} {key}"


def _counts(event: Event) -> Iterator[str]:
    if isinstance(event, Write):
        yield "captured"
        if event.disagreement:
            yield "disagreements"
        if event.lineage.gaps:
            yield "partial"
    elif isinstance(event, Skip):
        yield outcome_of(event)
    elif isinstance(event, Drop):
        yield "skipped"
