"""The jobs that a collector has heard from, and which of them need attention."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.senders import Seen
from spark_atlas_bridge.times import now

_HOUR = 3600 * 1000
_RUNS_FOR_A_HABIT = 3
_SILENCE_WITHOUT_A_HABIT = 35 * 24 * _HOUR  # a month, and some days to spare


class State(str, Enum):
    RUNNING = "running"
    ENDED = "ended"
    LOST = "lost"  # its last run fell silent without ending
    QUIET = "quiet"  # it should have run again by now


class Job(NamedTuple):
    """Times are epoch milliseconds."""

    job: str
    cluster: str
    state: State
    last_run: int
    last_heard: int
    application: str  # this and the next two are of the last run
    jar: str  # its version; empty if the jar is too old to tell
    gaps: int  # writes with gaps, and unread statements
    runs: int  # that are kept; the rest are sums over them
    losses: int  # statements that the driver dropped, and records that never came
    refusals: int  # posts and records that the collector refused, and changes that a catalog did
    refusal: str  # the reason for the latest


class Fleet(list[Job]):
    """By name."""


def fleet(store: Store, cluster: str | None, quiet_for: int | None) -> Fleet:
    return Fleet(
        Job(
            state=_state(seen, quiet_for),
            **{name: getattr(seen, name) for name in Job._fields if name != "state"},
        )
        for seen in store.senders.jobs(cluster)
    )


def _state(seen: Seen, quiet_for: int | None) -> State:
    if seen.is_awaited and not seen.has_ended:
        return State.RUNNING
    if quiet_for is None:
        has_habit = seen.runs >= _RUNS_FOR_A_HABIT and seen.longest_pause is not None
        pause = seen.longest_pause or 0
        quiet_for = max(2 * pause, _HOUR) if has_habit else _SILENCE_WITHOUT_A_HABIT
    if now() - seen.last_run > quiet_for:
        return State.QUIET
    return State.ENDED if seen.has_ended else State.LOST
