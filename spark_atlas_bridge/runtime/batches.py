"""Records that came without their worker, by the collector or the spool, on their way to the store.

All that is known of their driver is in the store, so a batch may come late, twice, or after a
restart.
"""

from __future__ import annotations

import hashlib
import json
import math
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.ingest.recording import Recording, owner_of
from spark_atlas_bridge.lineage.events import Event, Skip
from spark_atlas_bridge.runtime.spool_files import LARGEST_COUNT, Header
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.migration_graph import is_retired
from spark_atlas_bridge.store.senders import Sender
from spark_atlas_bridge.times import now

_MISSED_BEATS = 5
_SEQ = re.compile(r'"seq": ?-?\d+')


class Origin(NamedTuple):
    """Who sent a batch, and the settings under which it is taken."""

    header: Header
    settings: Settings
    route: Route
    # How long an ended application's other records are awaited, in milliseconds. It is 0 if a
    # worker, or a flush into another store, may have had them.
    patience: int = 0

    @property
    def owner(self) -> str:
        return owner_of(self.header.application.id, self.header.sender)

    @property
    def sender(self) -> Sender:
        application = self.header.application
        job = application.run(self.settings.job).job
        return Sender(self.owner, application.id, job, self.settings.cluster, self.header.jar)


class Record(NamedTuple):
    """One record's events, which hold no literal."""

    number: int  # its `seq`; negative if it has none, or if a later release may yet read it
    events: list[Event]
    is_readable: bool = True


class Batch(NamedTuple):
    origin: Origin
    records: Sequence[Record]
    is_last: bool = True  # of a post that is stored in parts, whose header then takes effect


def reader(origin: Origin) -> Callable[[str], Record]:
    from spark_atlas_bridge.ingest.records import Records, failure  # slow to import

    records = Records(origin.header.application, origin.settings)

    def read(line: str) -> Record:
        try:
            record = json.loads(line)
            events = records.events(record)
        except Exception as error:
            return unreadable(origin, line, failure(error))
        number = record.get("seq")
        if not (origin.header.sender and type(number) is int and 0 < number < LARGEST_COUNT):
            # Of the events, as a digest of the line would let its literals be guessed.
            digest = hashlib.sha256(codec.encode((record["time"], events)).encode()).digest()
            number = -LARGEST_COUNT - int.from_bytes(digest[:7], "big")
        return Record(number, events)

    return read


def unreadable(origin: Origin, line: str, reason: str) -> Record:
    """In place of a record, so that no answer passes for complete without it."""
    run = replace(origin.header.application.run(origin.settings.job), at=now())
    seq = _SEQ.search(line)  # the same in both of a record's forms
    number = -1 - zlib.crc32((seq[0] if seq else line.strip()).encode(errors="replace"))
    return Record(number, [Skip(run, reason, unread=True)], is_readable=False)


def take(store: Store, batch: Batch) -> list[Record]:
    """Stores all of it or nothing. Returns the records that were new."""
    origin, senders = batch.origin, store.senders
    header, settings = origin.header, origin.settings
    with store.database.transaction():
        row, ending, is_closed = senders.find(origin.sender)
        fresh = senders.new_among(row, batch.records, lambda each: each.number)
        if is_closed and not fresh:
            return fresh
        events = [event for each in fresh for event in each.events]
        if header.format == 1:
            events = [each for each in events if not is_retired(store, settings.cluster, each)]
        recording = Recording(store, origin.route, settings, origin.owner)
        if events:
            recording.accept(events)
        flags = header.flags if batch.is_last else frozenset()
        if batch.is_last and header.end is not None:
            ending = header.end
        unread = sum(not each.is_readable for each in fresh)
        senders.hear(row, [each.run.at for each in events], header.lost, unread)
        taken, missing = senders.tally(row, ending or 0)
        missing *= bool(origin.patience and header.sender)
        if ending is not None and batch.is_last and not missing:
            recording.end(complete=0 < ending == taken and not is_closed)
            senders.settle(row, ending, missing, due=None, is_closed=True)
            return fresh
        if "flush" in flags:
            recording.release(math.inf)
        elif "idle" in flags:
            recording.idle()
        if recording.holds:  # a later batch may drop or rename them
            store.holds.leave(origin.owner, header.driver)
        wait = header.heartbeat * 1000 * _MISSED_BEATS if ending is None else origin.patience
        senders.settle(row, ending, missing, now() + wait if wait else None, is_closed)
    return fresh
