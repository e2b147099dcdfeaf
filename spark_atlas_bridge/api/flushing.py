"""Delivering what waits in the outbox and the spool."""

from __future__ import annotations

import math
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from spark_atlas_bridge import destinations
from spark_atlas_bridge.api.arguments import Tell, for_this_store, quietly
from spark_atlas_bridge.api.held import tell_held
from spark_atlas_bridge.api.sending import send
from spark_atlas_bridge.delivery.destination import Request
from spark_atlas_bridge.delivery.filtering import admitted
from spark_atlas_bridge.errors import BridgeError, Unavailable, UsageError
from spark_atlas_bridge.ingest.recording import release_abandoned
from spark_atlas_bridge.lineage.events import Change, Remove, Skip, Target
from spark_atlas_bridge.runtime.spool import Replay
from spark_atlas_bridge.settings import Settings, find, routing
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store, rehearsal
from spark_atlas_bridge.store.database import locate
from spark_atlas_bridge.store.outbox import Backlog, State
from spark_atlas_bridge.words import counted

_NAME_ONE = "Give --url, or set SPARK_ATLAS_URL."
_FEW = 200  # changes, which are quicker to go through than to ask whether it is worth it
_PROBED = 20  # changes among which to look for one that the filters admit


class Flushed(NamedTuple):
    """Counts of writes. Whatever else waits for a dataset counts as one."""

    delivered: int
    pending: int
    failed: int
    held: int  # of the pending
    unread: int  # statements from the spool whose lineage is missing
    finished: bool  # the whole spool was read, and each destination took all that was due


def flush(
    *,
    instead_of: str | None = None,
    release_held: bool = False,
    tell: Tell = quietly,
    **settings: object,
) -> Flushed:
    """Delivers what waits in the store and the spool, and retries what was refused.

    `instead_of` adds what waits for that former address, and `release_held` what jobs still hold.
    For example: `flush(url="https://atlas:21443").pending`.
    """
    loaded = _settings(settings, bool(instead_of), tell)
    targets = routing.targets(loaded)
    with Store.open(loaded) as store:
        unread, due = store.history.counts()["unread"], math.inf if release_held else None
        replay = Replay(_for_taking_in(loaded), store, False, due).run()
        release_abandoned(store, loaded, due=due)
        held = tell_held(store.holds.waiting(), replay.held, tell)
        unread = store.history.counts()["unread"] - unread
        intact = _is_intact(replay, settings, tell)
        left = _gather(store, loaded, instead_of)
        before = store.outbox.waiting(targets)[0]
        finished = send(store, loaded, tell) and not left
        backlogs = store.outbox.backlogs()
    elsewhere = [each for each in backlogs if each.target not in targets]
    _tell_other_targets([each for each in elsewhere if each.target not in left], targets, tell)
    if left:
        tell("No destination could be reached, so the backlog stays as it is. Run flush again.")
    pending = sum(each.pending for each in backlogs if each.target in targets)
    failed = sum(each.set_aside for each in backlogs if each.target in targets)
    delivered = max(before - pending - failed, 0)
    pending += sum(each.pending for each in elsewhere if each.target in left or not targets)
    if not targets:
        tell(f"No destination is set, so nothing was sent. {_NAME_ONE}")
        finished = not any(e.target.kind and e.pending + e.set_aside for e in elsewhere)
    return Flushed(delivered, pending + held, failed, held, unread, finished and intact)


class Preview:
    """Iterates over the requests that a flush would make, a batch at a time."""

    def __init__(
        self, given: Mapping[str, object], instead_of: str | None, due: float | None, tell: Tell
    ) -> None:
        self.intact = True  # whether the whole spool could be read; known after iterating
        self._settings = _settings(given, True, tell)
        self._given = given
        self._instead_of = instead_of
        self._due = due
        self._tell = tell

    def __iter__(self) -> Iterator[Request]:
        settings, route = self._settings, Route.of(self._settings)
        with (
            Store.open(settings) as store,
            tempfile.TemporaryDirectory() as folder,
            rehearsal.stand_in(store, Path(folder, "spooled.db")) as scratch,
        ):
            sources = _sources(store, settings, self._instead_of)
            self._take_in(store, scratch)
            for target in route.targets:
                destination = destinations.connect(target, settings)
                waiting = [*(each for each, to in sources.items() if target in to), target]
                for batch in rehearsal.batches(store, scratch, waiting):
                    if changes := _admitted(batch, route):
                        yield from destination.preview(changes)

    def _take_in(self, store: Store, scratch: Store) -> None:
        """The spool goes into `scratch`, so that jobs need not wait for the store meanwhile."""
        settings, due = _for_taking_in(self._settings), self._due
        replay = Replay(settings, scratch, True, due).run()
        release_abandoned(scratch, settings, due=due)
        waiting = scratch.holds.waiting()
        if store.holds.is_any():
            with rehearsal.queuing_elsewhere(store, scratch):
                release_abandoned(store, settings, due=due)
                waiting += store.holds.waiting()
        tell_held(waiting, replay.held, self._tell)
        self.intact = _is_intact(replay, self._given, self._tell)


def flush_preview(
    *,
    instead_of: str | None = None,
    release_held: bool = False,
    tell: Tell = quietly,
    **settings: object,
) -> Preview:
    """Gives the requests that `flush` would make with these arguments, and changes nothing.

    For example: `[request.url for request in flush_preview(url="https://atlas:21443")]`.
    """
    return Preview(settings, instead_of, math.inf if release_held else None, tell)


def _settings(given: Mapping[str, object], needs_destination: bool, tell: Tell) -> Settings:
    settings = for_this_store(given)
    if needs_destination and not routing.targets(settings):
        raise UsageError(f"No destination is set. {_NAME_ONE}")
    if settings.store and not (path := locate(settings.store)).exists():
        tell(f"There is no store at {path} yet, so only the spool has anything to deliver.")
    return settings


def _for_taking_in(settings: Settings) -> Settings:
    """What a flush's `include` does not match is only left unsent, and must not be lost."""
    return replace(settings, include=())


def _is_intact(replay: Replay, given: Mapping[str, object], tell: Tell) -> bool:
    if not replay.absent:
        return replay.intact
    tell(
        f"There is no spool at {replay.absent}. Check its spelling; "
        "if no job has needed it yet, create the folder."
    )
    # A site's setting names the folder long before a job first needs it and makes it.
    is_mistyped = any(value and find(key) is find("spool") for key, value in given.items())
    return replay.intact and not is_mistyped


def _admitted(changes: Sequence[Change], route: Route) -> list[Change]:
    found = (each if isinstance(each, Remove) else route.admit(each) for each in changes)
    return [each for each in found if not isinstance(each, Skip)]


def _sources(
    store: Store, settings: Settings, instead_of: str | None
) -> dict[Target, Sequence[Target]]:
    """The other targets whose changes this flush takes over, and where those of each one go."""
    targets = routing.targets(settings)
    sources: dict[Target, Sequence[Target]] = {}
    if instead_of:
        waiting = {backlog.target for backlog in store.outbox.backlogs()}
        for target in targets:  # of the same kind only, as each other one had a copy of its own
            if (former := target._replace(address=instead_of.rstrip("/"))) in waiting - {target}:
                sources[former] = [target]
        if not sources:
            raise UsageError(
                f"Nothing of cluster {settings.cluster} waits for the address in --instead-of. "
                "`spark-atlas-bridge status` lists the addresses."
            )
    # A job that named its cluster meant it; one that did not takes ours.
    for cluster in (settings.cluster, Settings().cluster) if targets else ():
        sources[Target.nowhere(cluster)] = targets
    return sources


def _gather(store: Store, settings: Settings, instead_of: str | None) -> list[Target]:
    """Queues for our destinations all that they are to get.

    With all of them down, a long backlog is not worth going through. Returns where one was left.
    """
    route, outbox = Route.of(settings), store.outbox
    targets, sources = routing.targets(settings), _sources(store, settings, instead_of)
    for target in (*targets, *(each for each in sources if each.kind)):
        outbox.revive(target, State.REFUSED)
        outbox.revive(target, State.DOUBTFUL)
    to_filter = targets if route.has_filters else []  # now, so that what they drop is not counted
    long = next((each for each in (*sources, *to_filter) if outbox.has_more(each, _FEW)), None)
    if long and all(_is_down(store, settings, target, long) for target in targets):
        for source, to in sources.items():
            outbox.readdress(to, outbox.batch(source, 1))  # to report the outage
        return [each for each in sources if outbox.has_more(each, 0)]
    for source, to in sources.items():
        for batch in outbox.batches(source):
            outbox.readdress(to, batch)
    for target in to_filter:
        deque((admitted(store, batch, route) for batch in outbox.batches(target)), maxlen=0)
    return []


def _is_down(store: Store, settings: Settings, target: Target, source: Target) -> bool:
    changes = _admitted([e.change for e in store.outbox.batch(source, _PROBED)], Route.of(settings))
    try:
        deque(islice(destinations.connect(target, settings).preview(changes[:1]), 1), maxlen=0)
    except BridgeError as error:
        return isinstance(error, Unavailable)
    return False


def _tell_other_targets(others: Sequence[Backlog], targets: Sequence[Target], tell: Tell) -> None:
    for backlog in others:
        if (waiting := backlog.pending + backlog.set_aside) and (targets or backlog.target.kind):
            tell(
                f"Waiting for {backlog.target}, cluster {backlog.target.cluster}: "
                f"{counted(waiting, 'change')}. Run flush with those settings to deliver them."
            )
            if any(backlog.target._replace(address=each.address) == each for each in targets):
                tell(f"If that address is wrong, add --instead-of {backlog.target.address}")
