"""The writer process: the batches of many drivers share one commit."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spark_atlas_bridge.errors import StoreError, Unstorable
from spark_atlas_bridge.ingest.recording import Recording, release_abandoned
from spark_atlas_bridge.runtime import batches
from spark_atlas_bridge.runtime.batches import Batch, Record
from spark_atlas_bridge.runtime.summary import Summary, summarize
from spark_atlas_bridge.server import logs
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.expiry import expire
from spark_atlas_bridge.store.liveness import ProcessId
from spark_atlas_bridge.store.senders import Sender
from spark_atlas_bridge.times import now

_SECONDS_BETWEEN_FORGETTING = 3600.0


class Taken(NamedTuple):
    taken: int
    repeated: int
    unreadable: int
    counts: Summary | None = None  # if the header asks for them


class Writer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store = Store.open(settings)
        self._store.database.sync_each_commit()
        self._next_forgetting = 0.0

    def take(self, group: Sequence[Batch]) -> list[Taken]:
        """On return, all of it is on disk."""
        try:
            with self._store.database.transaction():
                fresh = [batches.take(self._store, batch) for batch in group]
        except Exception as error:
            _raise_if_of_the_store(error)
            fresh = list(map(self._take_alone, group))
        return list(map(self._taken, group, fresh))

    def tidy(self, refusals: Mapping[Sender, tuple[int, str]]) -> None:
        """Does what falls due with time, and notes the posts that were refused meanwhile."""
        store, settings = self._store, self._settings
        with store.database.transaction():
            for sender, (times, reason) in refusals.items():
                store.senders.refuse(sender, times, reason)
            for owner in store.senders.give_up_on_silent():
                store.holds.make_due(owner)
        release_abandoned(store, settings)
        for owner, route in store.holds.overdue():
            with store.database.transaction():
                Recording(store, route, settings, owner).release(now())
                store.holds.leave(owner, ProcessId())
        keep = int(settings.keep * 1000)
        expire(store.database, store.datasets, now(), keep)
        if time.monotonic() >= self._next_forgetting and not store.senders.forget_old(keep):
            self._next_forgetting = time.monotonic() + _SECONDS_BETWEEN_FORGETTING

    def close(self) -> None:
        self._store.close()

    def _take_alone(self, batch: Batch) -> list[Record]:
        """Halves a batch that trips our own code, until only the culprit is left out."""
        try:
            return batches.take(self._store, batch)
        except Exception as error:
            _raise_if_of_the_store(error)
            logs.report(error)
            if not batch.records:
                raise StoreError(
                    "The collector failed on this header; its log says where."
                ) from None
        records, half = batch.records, len(batch.records) // 2
        if half:
            first = self._take_alone(Batch(batch.origin, records[:half], is_last=False))
            return first + self._take_alone(batch._replace(records=records[half:]))
        line, reason = f'"seq":{records[0].number}', "it could not be stored; please report this"
        stand_in = batches.unreadable(batch.origin, line, reason)
        fresh = batches.take(self._store, Batch(batch.origin, [stand_in], is_last=False))
        self._take_alone(batch._replace(records=()))
        return fresh

    def _taken(self, batch: Batch, fresh: Sequence[Record]) -> Taken:
        header = batch.origin.header
        is_asked = batch.is_last and (header.end is not None or header.flags & {"flush", "status"})
        known = sum(not each.is_readable for each in batch.records)
        unreadable = max(known, sum(not each.is_readable for each in fresh))
        taken = sum(each.is_readable for each in fresh)
        counts = summarize(self._store, batch.origin.owner) if is_asked else None
        return Taken(taken, len(batch.records) - taken - unreadable, unreadable, counts)


def _raise_if_of_the_store(error: Exception) -> None:
    """A full disk is no fault of a record, and its driver must keep it."""
    if isinstance(error, StoreError) and not isinstance(error, Unstorable):
        raise error
