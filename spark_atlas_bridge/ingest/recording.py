"""One application's events on their way into the store."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from spark_atlas_bridge.ingest import reads, retiring
from spark_atlas_bridge.ingest.staging import Staging, is_scratch
from spark_atlas_bridge.lineage import concealers, rule
from spark_atlas_bridge.lineage.events import (
    Change,
    Describe,
    Drop,
    Event,
    Read,
    Rename,
    Skip,
    Truncate,
    Write,
    subject,
)
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.expiry import expire
from spark_atlas_bridge.store.history import outcome_of
from spark_atlas_bridge.store.intake import Intake
from spark_atlas_bridge.times import now

log = logging.getLogger("spark_atlas_bridge")

# Captured, then found to need no delivery: bridged or left out by a pattern.
DISSOLVED = "dissolved"
_FROM = " from "


class Recording:
    """Each method stores all of its work, or raises `StoreError` and changes nothing."""

    def __init__(self, store: Store, route: Route, settings: Settings, application: str) -> None:
        self._store = store
        self._route = route
        self._settings = settings
        self.application = application
        self._is_scratch = partial(is_scratch, settings.scratch)
        self._unsent: list[Change] | None = None
        self._latest = 0  # the time of its last event
        self.holds = store.holds.of(application)
        self.unread_reasons: dict[str, None] = {}  # in the order met

    def accept(self, events: Iterable[Event]) -> list[Change | Skip]:
        """Returns those that were new: a worker that died may have stored some already.

        Reads are not among them.
        """
        events = [concealers.in_event(each, self._settings.concealers) for each in events]
        until = now() + int(self._settings.scratch_hold * 1000)
        with self._staging() as (intake, staging):
            fresh = intake.take((e for e in events if not isinstance(e, Read)), self._is_scratch)
            queries = reads.keep(intake.usage, events, fresh, self._route, self._settings)
            intake.graph.update()  # a folder that is new to the store may be a table's
            staging.review(self._named(events), until)
            store, application = self._store, self.application
            counts = Counter(name for each in fresh for name in counts_of(each))
            store.history.count(application, counts + Counter(skipped=queries))
            store.holds.touch(application, retiring.touched(events))
        self._latest = max([self._latest, *(event.run.at for event in events)])
        for event in fresh:
            if isinstance(event, Skip) and event.unread and event.reason not in self.unread_reasons:
                self.unread_reasons[event.reason] = None
                log.warning(
                    "The lineage of a statement%s is missing: %s. "
                    "`spark-atlas-bridge link` can record its flow.",
                    f" on {event.dataset}" if event.dataset else "",
                    event.reason.rstrip("."),
                )
        return fresh

    def release(self, due: float) -> None:
        """Send on, as they are, the tables held until `due` or earlier."""
        if any(hold.until <= due for hold in self.holds.values()):
            self._release(lambda staging: staging.due(due))

    def idle(self) -> None:
        """The application has run nothing for a while."""
        if self.holds:
            self._release(Staging.doubtful)

    def unheld(self) -> list[Change]:
        """What would be sent on if the application ended now."""
        if self.holds and self._unsent is None:
            with self._store.intake(self._route, self.application, keep=False) as intake:
                Staging(intake.graph, self._settings.scratch, self.holds).release(self.holds)
                self._unsent = intake.unsent()
        return self._unsent or []

    def end(self, complete: bool) -> None:
        """Nothing is retired unless `complete`: every statement of the application was seen."""
        self.release(math.inf)
        store, application = self._store, self.application
        with store.intake(self._route, application) as intake:
            counts, touched = store.history.counts(application), store.holds.untouch(application)
            if complete and not counts["failed"] and not counts["unread"]:
                own = application_of(application)
                intake.take(retiring.retirements(intake.graph, own, touched))
                intake.publish()
        keep = int(self._settings.keep * 1000)
        expire(store.database, store.datasets, min(self._latest, now()), keep)

    def _release(self, choose: Callable[[Staging], Iterable[DatasetId]]) -> None:
        with self._staging() as (_, staging):
            staging.release(choose(staging))

    @contextmanager
    def _staging(self) -> Iterator[tuple[Intake, Staging]]:
        """On the way out, all that is no longer held is queued."""
        store, application = self._store, self.application
        with store.intake(self._route, application) as intake:
            # A `flush` may have taken this application for dead, and released them.
            before = store.holds.of(application) if self.holds else {}
            staging = Staging(intake.graph, self._settings.scratch, before)
            yield intake, staging
            # Older entries still wait for the same tables, unless one of those was let go.
            since = intake.graph.replayed_since if before.keys() <= staging.holds.keys() else 0
            published = (
                intake.publish(staging.is_held, since) if staging.holds else intake.publish()
            )
            store.history.count(application, [DISSOLVED for e in published if isinstance(e, Skip)])
            if before or staging.holds:
                store.holds.update(application, self._route, before, staging.holds)
        self.holds, self._unsent = staging.holds, None

    def _named(self, events: Sequence[Event]) -> Iterable[DatasetId]:
        """The names whose tables may have begun or ceased to be staging."""
        names: dict[DatasetId, None] = {}
        for event in events:
            if isinstance(event, Rename):
                names |= {event.old: None, event.new: None}
            elif isinstance(event, Drop) or _creates(event):
                assert not isinstance(event, Skip | Read)
                if self._is_scratch(name := subject(event), event.run) or name in self.holds:
                    names[name] = None
        return names


def owner_of(application: str, sender: str) -> str:
    """Its worker may be on the same store, and so may another attempt with the same id."""
    return f"{application}{_FROM}{sender or 'the spool'}"


def application_of(owner: str) -> str:
    return owner.partition(_FROM)[0]


def release_abandoned(
    store: Store, settings: Settings, but: str = "", due: float | None = None
) -> None:
    """Send on what dead workers held, or any held past `due`, except the application `but`."""
    if not store.holds.is_any():
        return
    # In one transaction, as a live worker takes a new lock whenever it starts to hold again.
    with store.database.transaction():
        for application, route in store.holds.abandoned(due):
            if application != but:
                Recording(store, route, settings, application).release(math.inf)


def _creates(event: Event) -> bool:
    if isinstance(event, Write):
        return rule.creates(event.lineage)
    return isinstance(event, Describe) and event.created


def counts_of(event: Change | Skip) -> Iterator[str]:
    """The counts of `status` that an event adds to."""
    if isinstance(event, Write):
        yield "captured"
        if event.disagreement:
            yield "disagreements"
        if event.lineage.gaps:
            yield "partial"
    elif isinstance(event, Skip):
        yield outcome_of(event)
    elif isinstance(event, Drop | Truncate):
        yield "skipped"
