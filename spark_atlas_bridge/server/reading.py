"""A reader process: records become events, and their SQL text goes no further."""

from __future__ import annotations

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import get_args

from spark_atlas_bridge.ingest import records  # noqa: F401 (now, and not at the first record)
from spark_atlas_bridge.ingest.staging import is_scratch
from spark_atlas_bridge.lineage.events import Change, Read, mentions
from spark_atlas_bridge.runtime import batches
from spark_atlas_bridge.runtime.batches import Origin, Record
from spark_atlas_bridge.server.refusal import Refusal
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.times import now

_CPU_SECONDS_FOR_A_RECORD = 20.0
_CPU_SECONDS_FOR_PATTERNS = 0.5
_FURTHEST_AHEAD = 24 * 3600 * 1000
_CHANGES = get_args(Change)


class _Overdue(BaseException):
    """No handler of ordinary errors takes it."""


class Reader:
    def __init__(self, settings: Settings) -> None:
        self._patterns = _patterns(settings, Route.of(settings))
        signal.signal(signal.SIGVTALRM, _interrupt)

    def read(self, origin: Origin, lines: Sequence[str]) -> list[Record]:
        read, found = batches.reader(origin), []
        for line in lines:
            try:
                with _within(_CPU_SECONDS_FOR_A_RECORD):
                    record = read(line)
            except _Overdue:
                record = batches.unreadable(origin, line, "it took too long to read")
            # A time far ahead would end every flow that is written until then.
            times = [event.run.at for event in record.events]
            times += [at for e in record.events if isinstance(e, Read) for _, at in e.executions]
            if not all(type(at) is int and 0 <= at <= now() + _FURTHEST_AHEAD for at in times):
                reason = "its time is wrong, or more than a day ahead of the collector's clock"
                record = batches.unreadable(origin, line, reason)
            found.append(record)
        if _patterns(origin.settings, origin.route) != self._patterns:
            _try_patterns(origin, found)
        return found


def _patterns(settings: Settings, route: Route) -> object:
    return settings.scratch, route.include, route.exclude, route.ignore, route.prune


def _try_patterns(origin: Origin, found: Sequence[Record]) -> None:
    """A job's own regular expression may run for ever, and must not do so in the one writer."""
    changes = (each for record in found for each in record.events if isinstance(each, _CHANGES))
    try:
        for change in changes:
            with _within(_CPU_SECONDS_FOR_PATTERNS):
                origin.route.admit(change)
                for name in mentions(change):
                    origin.route.rule_against(name)
                    is_scratch(origin.settings.scratch, name, change.run)
        for read in (e for record in found for e in record.events if isinstance(e, Read)):
            with _within(_CPU_SECONDS_FOR_PATTERNS):
                origin.route.admit_read(read)
    except _Overdue:
        raise Refusal(
            400, "The job's scratch or hook patterns take too long to match. Simplify them."
        ) from None


def _interrupt(*_: object) -> None:
    raise _Overdue


@contextmanager
def _within(cpu_seconds: float) -> Iterator[None]:
    signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
