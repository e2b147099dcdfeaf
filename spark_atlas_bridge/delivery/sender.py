"""The background thread that empties the outbox into one destination."""

from __future__ import annotations

import logging
import random
import threading
import time
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from functools import cache

from spark_atlas_bridge.delivery.destination import Destination
from spark_atlas_bridge.delivery.filtering import filtered
from spark_atlas_bridge.delivery.permissions import PartlyForbidden
from spark_atlas_bridge.errors import (
    BridgeError,
    Denied,
    Forbidden,
    LoginLapsed,
    Refused,
    ServerError,
    StoreError,
    Unavailable,
    Unreachable,
)
from spark_atlas_bridge.lineage.events import Target, subject
from spark_atlas_bridge.settings.routing import UNFILTERED, Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.outbox import Outbox, Queued, State

log = logging.getLogger("spark_atlas_bridge")

_BATCH = 100
_FIRST_DELAY = 0.1
_LONGEST_DELAY = 60.0
_LONGEST_FLUSHING_DELAY = 1.0
_IDLE_POLL = 5.0  # for what other drivers leave in a shared store
_LOCK_POLL = 0.05
_LINGER = 2.0  # lets a busy job's writes share requests
_LINGER_PER_CHANGE = 0.5  # so that a slow job's writes do not wait
_RETRY_DOUBTFUL_AFTER = 300.0
_TRIES_BEFORE_SETTING_ASIDE = 5
_FAILURES_BEFORE_WARNING = 6
_KEPT = "The lineage is kept: `spark-atlas-bridge flush` delivers it."


class Sender:
    """Delivers in order, at least once. Of all senders on a store, one works at a time."""

    def __init__(
        self,
        store: Store,
        target: Target,
        connect: Callable[[], Destination],
        filters: Route = UNFILTERED,
        wait_if_unreachable: float = 1.0,
    ) -> None:
        self.target = target
        self.error: BridgeError | None = None  # why the last attempt failed
        self._path = store.database.path
        self._destination = cache(connect)
        self._filters = filters
        self._wait_if_unreachable = wait_if_unreachable  # seconds, in a flush
        self._size = _BATCH
        self._passed = 0  # the pending rows up to this id wait for a flush with another `include`
        self._failures = 0
        self._server_errors = 0
        self._warned: set[str] = set()
        self._flushing = False
        self._stopped = False
        self._woken = threading.Event()  # ends an idle wait
        self._interrupted = threading.Event()  # ends any other pause
        self._progress = threading.Event()
        self._not_before = 0.0
        store.outbox.revive(target, State.DOUBTFUL)
        self._thread = threading.Thread(target=self._run, name=f"{target.kind} sender", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Tells the thread that there is something new in the outbox."""
        self._woken.set()

    def set_flushing(self, flushing: bool) -> None:
        """During a flush somebody waits, so retries come sooner and batches do not linger."""
        self._flushing = flushing
        if flushing:
            self._woken.set()
            self._interrupted.set()

    def stop(self) -> None:
        self._stopped = True
        self.set_flushing(True)

    def has_ended(self, wait: float = 0) -> bool:
        """It was stopped, or denied. `wait` is in seconds."""
        self._thread.join(wait)
        return not self._thread.is_alive()

    def oldest_due(self, outbox: Outbox) -> int | None:
        """Returns the id of the first row that this sender has yet to deliver."""
        if not self._passed:
            return outbox.oldest_pending(self.target)
        return next((each.id for each in outbox.batch(self.target, 1, self._passed)), None)

    def await_progress(self, timeout: float) -> None:
        self._progress.wait(timeout)
        self._progress.clear()

    def should_give_up(self, waited: float, left: float) -> bool:
        """Whether it is futile to wait `left` more seconds, after waiting `waited`."""
        is_cut_off = (
            isinstance(self.error, Unreachable | LoginLapsed) and waited > self._wait_if_unreachable
        )
        return (
            is_cut_off or not self._thread.is_alive() or self._not_before > time.monotonic() + left
        )

    def warn_undelivered(self) -> None:
        cause = self.error or f"Delivery to {self.target} did not finish in time."
        self._warn_once("outage", f"{cause} {_KEPT}")

    def _warn_once(self, cause: str, message: str) -> None:
        if cause not in self._warned:
            self._warned.add(cause)
            log.warning("%s", message)

    def _run(self) -> None:
        try:
            with Store(self._path) as store:
                self._loop(store)
        except BridgeError as error:
            self.error = error
            self.warn_undelivered()
        finally:
            self._progress.set()

    def _loop(self, store: Store) -> None:
        revived = time.monotonic()
        while True:
            self._woken.clear()
            self._interrupted.clear()
            if self._stopped:
                return
            try:
                if time.monotonic() > revived + _RETRY_DOUBTFUL_AFTER:
                    store.outbox.revive(self.target, State.DOUBTFUL)
                    revived, self._passed = time.monotonic(), 0
                pause = self._step(store)
            except (Unavailable, StoreError) as error:
                pause = self._back_off(error)
            except LoginLapsed as error:  # a server or a stream outlives its tickets and tokens
                self.error, pause = error, _LONGEST_DELAY
                self.warn_undelivered()
            self._progress.set()
            if pause is None:
                self._woken.wait(_IDLE_POLL)
            else:
                self._interrupted.wait(pause)
            while not self._stopped and (asked := self._not_before - time.monotonic()) > 0:
                time.sleep(min(asked, _LONGEST_FLUSHING_DELAY))

    def _step(self, store: Store) -> float | None:
        """Try one batch. Returns how long to pause, or None if there is nothing to send."""
        outbox = store.outbox
        if self.oldest_due(outbox) is None:
            return None
        newest, start = outbox.newest(), time.monotonic()
        with store.database.lock(f"sender{outbox.row(self.target)}") as taken:
            if not taken:
                return _LOCK_POLL
            rows = outbox.batch(self.target, self._size, self._passed)
            if self._stopped:  # the rows may be meant for a later sender, with another login
                return None
            batch, kept = filtered(store, rows, self._filters)
            is_done = not batch or self._attempt(outbox, batch, kept)
            if is_done and kept:
                self._passed = max(kept)
        oldest = self.oldest_due(outbox)
        caught_up = oldest is None or oldest > newest
        linger = min(_LINGER, _LINGER_PER_CHANGE * len(batch)) - (time.monotonic() - start)
        return max(linger, 0) if caught_up and not self._flushing else 0

    def _attempt(self, outbox: Outbox, batch: list[Queued], kept: Container[int]) -> bool:
        """Returns False if the batch must be split. The rows in `kept` stay in the outbox."""
        is_done, leaving = True, [queued for queued in batch if queued.id not in kept]
        try:
            self._deliver(batch)
        except PartlyForbidden as error:
            for queued in batch:
                if reason := error.reasons.get(queued.change):
                    self._set_aside(outbox, queued, State.REFUSED, reason)
            if arrived := [queued for queued in leaving if queued.change not in error.reasons]:
                outbox.delivered(self.target, arrived)
            self._size = min(self._size * 2, _BATCH)
        except (Refused, Forbidden) as error:
            self._size = max(len(batch) // 2, 1)
            if is_done := len(batch) == 1:
                self._set_aside(outbox, batch[0], State.REFUSED, error)
        except (Unavailable, Denied) as error:
            with suppress(StoreError):  # which would be retried, and a denied login with it
                outbox.note_error(self.target, str(error))
            # A smaller batch may be answered in time, or leave out what the server trips on.
            self._size = max(len(batch) // 2, 1)
            self._server_errors += isinstance(error, ServerError) and len(batch) == 1
            if self._server_errors < _TRIES_BEFORE_SETTING_ASIDE:
                raise
            self._set_aside(outbox, batch[0], State.DOUBTFUL, error)
        else:
            outbox.delivered(self.target, leaving)
            self._size = min(self._size * 2, _BATCH)
        self.error, self._failures, self._server_errors = None, 0, 0
        return is_done

    def _deliver(self, batch: list[Queued]) -> None:
        try:
            self._destination().deliver([queued.change for queued in batch])
        except BridgeError:
            raise
        except Exception as error:
            # A change that trips our own code must not block the rest. The error's text is left
            # out, as nothing vouches that it holds no secret.
            log.debug("Unexpected error in delivery", exc_info=True)
            raise Refused(
                f"Unexpected {type(error).__name__} in delivery; please report it."
            ) from error

    def _set_aside(
        self, outbox: Outbox, queued: Queued, state: State, error: Exception | str
    ) -> None:
        outbox.set_aside(queued, state, str(error))
        self._warn_once(
            "refusal",
            f"The lineage of {subject(queued.change)} is set aside: {error} "
            "`spark-atlas-bridge flush` tries it again.",
        )

    def _back_off(self, error: Unavailable | StoreError) -> float:
        self.error = error
        self._failures += 1
        if self._failures == _FAILURES_BEFORE_WARNING and not self._flushing:
            self.warn_undelivered()
        if isinstance(error, Unavailable):
            self._not_before = time.monotonic() + error.retry_after
        longest = _LONGEST_FLUSHING_DELAY if self._flushing else _LONGEST_DELAY
        delay: float = min(_FIRST_DELAY * 2 ** min(self._failures - 1, 20), longest)
        return random.uniform(delay / 2, delay)


def drain(senders: Sequence[Sender], outbox: Outbox, timeout: float, grace: float = 0) -> bool:
    """Wait until what is queued now has left, and return whether it has.

    With `grace`, `timeout` starts anew at each delivery, and an attempt that has not failed
    yet may take that much longer.
    """
    newest, start = outbox.newest(), time.monotonic()
    for sender in senders:
        sender.set_flushing(True)
    drained = True
    for sender in senders:
        deadline, last = start + timeout, None
        while (oldest := sender.oldest_due(outbox)) is not None and oldest <= newest:
            if grace and oldest != last:
                deadline, last = time.monotonic() + timeout, oldest
            left = deadline + (0 if sender.error else grace) - time.monotonic()
            if left <= 0 or sender.should_give_up(time.monotonic() - start, left):
                sender.warn_undelivered()
                drained = False
                break
            sender.await_progress(min(left, _LOCK_POLL))
        sender.set_flushing(False)
    return drained
