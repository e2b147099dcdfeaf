"""The courier process: the one writer to each destination, for every cluster that jobs name."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from spark_atlas_bridge import destinations
from spark_atlas_bridge.delivery.destination import Destination
from spark_atlas_bridge.delivery.sender import Sender, drain
from spark_atlas_bridge.lineage.events import Change, Target
from spark_atlas_bridge.settings import SPECS, Settings
from spark_atlas_bridge.settings.routing import Route, targets
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.outbox import State

_MOST_SENDERS = 32
_SECONDS_BEFORE_LOGGING_IN_AGAIN = 3600.0  # sooner, and a wrong password could lock the account
_SECONDS_FOR_A_REQUEST = 2.0
_SECONDS_FOR_A_CHANGE = 0.25
_SECONDS_FOR_THE_LAST_BATCH = 2.0


class _Denial(NamedTuple):
    until: float
    files: object


class _InTurn:
    """Two requests that create one entity at once leave twins in Atlas.

    So clusters take turns, as they share some entities. And a file marks each delivery, since a
    server goes on with the request of a collector that was killed.
    """

    def __init__(self, destination: Destination, turn: threading.Lock, mark: Path, most: float):
        self._destination = destination
        self._turn = turn
        self._mark = mark
        self._longest_wait = most

    def deliver(self, changes: Sequence[Change]) -> None:
        with self._turn:
            with suppress(OSError, ValueError):
                time.sleep(
                    min(max(float(self._mark.read_text()) - time.time(), 0), self._longest_wait)
                )
            seconds = _SECONDS_FOR_A_REQUEST + _SECONDS_FOR_A_CHANGE * len(changes)
            with suppress(OSError):
                self._mark.write_text(str(time.time() + seconds))
            try:
                self._destination.deliver(changes)
            finally:
                self._mark.unlink(missing_ok=True)


class Courier:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store = Store.open(settings)
        self._senders: dict[Target, Sender] = {}
        self._denials: dict[Target, _Denial] = {}
        self._turns = defaultdict[str, threading.Lock](threading.Lock)
        # What was refused is tried once more at each start, as the cause may have been mended.
        for backlog in self._store.outbox.backlogs():
            if backlog.set_aside and self._is_ours(backlog.target):
                for state in (State.REFUSED, State.DOUBTFUL):
                    self._store.outbox.revive(backlog.target, state)

    def wake(self) -> list[str]:
        """Returns the kinds of the destinations that are failing."""
        pending = self._store.outbox.pending_targets()
        for target in pending:
            if not target.kind:
                self._address(target)
            elif self._is_ours(target) and (sender := self._sender(target, pending)):
                sender.wake()
        return sorted({target.kind for target, each in self._senders.items() if each.error})

    def flush(self, timeout: float) -> bool:
        self.wake()
        return drain(list(self._senders.values()), self._store.outbox, timeout)

    def close(self) -> None:
        deadline = time.monotonic() + _SECONDS_FOR_THE_LAST_BATCH
        for sender in self._senders.values():
            sender.stop()
        for sender in self._senders.values():
            sender.has_ended(max(deadline - time.monotonic(), 0))
        self._store.close()

    def _is_ours(self, target: Target) -> bool:
        """Only the cluster is ever a job's choice. A spooled change may name any address."""
        return target._replace(cluster=self._settings.cluster) in targets(self._settings)

    def _address(self, nowhere: Target) -> None:
        """What was captured with no destination takes ours, as in a `flush`."""
        is_named = nowhere.cluster != Settings().cluster
        ours = replace(self._settings, cluster=nowhere.cluster) if is_named else self._settings
        if to := targets(ours):
            self._store.outbox.readdress(to, self._store.outbox.batch(nowhere, 1000))

    def _sender(self, target: Target, pending: Sequence[Target]) -> Sender | None:
        if (sender := self._senders.get(target)) and not (
            sender.has_ended() and self._may_try_again(target)
        ):
            return sender
        if len(self._senders) >= _MOST_SENDERS and target not in self._senders:
            if not (idle := next((each for each in self._senders if each not in pending), None)):
                return None
            self._senders.pop(idle).stop()
        settings = replace(self._settings, cluster=target.cluster)
        connect = partial(self._connect, target, settings, self._turns[target.kind])
        self._senders[target] = Sender(self._store, target, connect, Route.of(settings))
        return self._senders[target]

    def _connect(self, target: Target, settings: Settings, turn: threading.Lock) -> Destination:
        mark = self._store.database.lock_file(f"{target.kind}-request")
        destination = destinations.connect(target, settings)
        return cast("Destination", _InTurn(destination, turn, mark, settings.request_timeout))

    def _may_try_again(self, target: Target) -> bool:
        """After a denial: once a file of a login or certificate has changed, or much later."""
        files = []
        for spec in SPECS:
            if spec.key.endswith("File") and (name := getattr(self._settings, spec.attribute)):
                with suppress(OSError, RuntimeError):
                    files.append(Path(name).expanduser().stat().st_mtime_ns)
        denial = _Denial(time.monotonic() + _SECONDS_BEFORE_LOGGING_IN_AGAIN, files)
        denial = self._denials.setdefault(target, denial)
        if denial.files == files and time.monotonic() < denial.until:
            return False
        del self._denials[target]
        return True
