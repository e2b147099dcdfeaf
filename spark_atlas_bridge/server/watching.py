"""`/health` and `/metrics`. They need no token, so they name no table, job or address."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from typing import NamedTuple

from spark_atlas_bridge.answers.metrics import labels, metric, metrics
from spark_atlas_bridge.api.checking import fleet, status
from spark_atlas_bridge.server.collector import Collector
from spark_atlas_bridge.store.outbox import Backlog

_SHARE_OF_TIME = 0.02  # for counting, however often anyone asks


class Health(NamedTuple):
    """`status` is ok, degraded while a destination fails, or failing while the store does."""

    status: str
    failing: list[str]


def health(collector: Collector) -> Health:
    if collector.intake.problem:
        return Health("failing", ["store", *collector.failing])
    return Health("degraded" if collector.failing else "ok", collector.failing)


class Metrics:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._counting = asyncio.Lock()
        self._counted: list[str] = []
        self._fresh_until = 0.0

    async def text(self) -> str:
        async with self._counting:
            if time.monotonic() >= self._fresh_until:
                self._counted = await self._collector.ask(self._count)
        return "".join(f"{line}\n" for line in (*self._counted, *_of_process(self._collector)))

    def _count(self) -> list[str]:
        start = time.thread_time()
        lines = list(_of_store())
        self._fresh_until = time.monotonic() + (time.thread_time() - start) / _SHARE_OF_TIME
        return lines


def _of_store() -> Iterator[str]:
    from spark_atlas_bridge.answers.fleet import State

    found, jobs = status(), fleet()
    yield from metrics(found.counts, _without_addresses(found.destinations))
    states = {labels({"state": s.value}): sum(each.state is s for each in jobs) for s in State}
    yield from metric("jobs", "gauge", "Jobs in the fleet.", states)
    for name in ("gaps", "losses", "refusals"):
        count = sum(getattr(each, name) > 0 for each in jobs)
        yield from metric(f"jobs_with_{name}", "gauge", f"Jobs with {name}.", {"": count})


def _without_addresses(backlogs: list[Backlog]) -> list[Backlog]:
    merged: dict[object, Backlog] = {}
    for each in backlogs:
        target = each.target._replace(address="")
        other = merged.get(target, Backlog(target, 0, 0, None, None, ""))
        merged[target] = other._replace(
            pending=each.pending + other.pending,
            set_aside=each.set_aside + other.set_aside,
            oldest_pending=min(
                filter(None, (each.oldest_pending, other.oldest_pending)), default=0
            ),
            last_success=max(each.last_success or 0, other.last_success or 0),
        )
    return list(merged.values())


def _of_process(collector: Collector) -> Iterator[str]:
    records, drain = collector.intake.records, collector.drain
    outcomes = {labels({"outcome": e}): records[e] for e in ("taken", "repeated", "unreadable")}
    yield from metric("records_total", "counter", "Records, posted or spooled.", outcomes)
    replies = {labels({"status": str(code)}): n for code, n in sorted(collector.replies.items())}
    yield from metric("replies_total", "counter", "HTTP replies.", replies)
    for name, text, value in (
        ("store_failing", "1 while records cannot be stored.", int(bool(collector.intake.problem))),
        ("destinations_failing", "Destinations whose last attempt failed.", len(collector.failing)),
        ("spool_unreadable_files", "Files that stay in the spool.", len(drain.unreadable)),
        (
            "spool_last_success_timestamp_seconds",
            "When the spool was last drained, or 0.",
            drain.last_success // 1000,
        ),
    ):
        yield from metric(name, "gauge", text, {"": value})
