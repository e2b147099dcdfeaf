"""The queries that wrote nothing: from their records to events, and from there into the store."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spark_atlas_bridge.ingest.staging import is_scratch
from spark_atlas_bridge.lineage import concealers, uses
from spark_atlas_bridge.lineage.events import Event, Read, Run, Skip, Write
from spark_atlas_bridge.settings import PREFIX, Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store.usage_intake import UsageIntake
from spark_atlas_bridge.times import DAY

_MOST_SHED = 10**12
_LONGEST_WAIT = 365 * DAY  # of a read in the listener, while its repeats join it
_SWITCHED_OFF = f"{PREFIX}reads was false"
_WITHOUT_PLAN = "their plans were not recorded, by an older jar or a driver that was too busy"
_SHED = "they came faster than they could be passed on"
_FAULT = "our reader failed on them; please report this"
_UNREAD = "they could not be read at all"


def is_read(record: Mapping[str, Any]) -> bool:
    """Release 0.1.0 told only when there was one, by whom, and whether it failed."""
    return "runs" in record or record.keys() <= {
        "time",
        "user",
        "job",
        "failure",
        "shedReads",
        "seq",
    }


def of_record(record: Mapping[str, Any], run: Run, analyse: Callable[[], Read]) -> Read:
    """Raises `ValueError` if its counts or times are not such as the listener writes."""
    executions = tuple((int(number), int(at)) for number, at in record.get("runs", ()))
    shed = int(record.get("shedReads", 0))
    is_timely = all(0 <= at <= run.at + _LONGEST_WAIT for _, at in executions)
    if not (is_timely and 0 <= shed < _MOST_SHED):
        raise ValueError("a count or a time is out of range")
    if shed:
        return Read(run, unseen=_SHED, weight=shed)
    try:
        read = analyse() if "plan" in record else Read(run, unseen=_WITHOUT_PLAN)
    except Exception:  # whatever it was, it changed no data, and must hold up no write
        read = Read(run, unseen=_FAULT)
    return replace(read, executions=executions, is_statement=not record.get("inner"))


def keep(
    usage: UsageIntake,
    events: Sequence[Event],
    fresh: Sequence[object],
    route: Route,
    settings: Settings,
) -> int:
    """Stores the reads among `events`, and returns how many new statements they stand for.

    `fresh` are the other events that were new.
    """
    reads, statements = [each for each in events if isinstance(each, Read)], 0
    if settings.reads and route.has_filters:
        reads += _behind_left_out(events, route, settings.scratch)
    for read in reads:
        if settings.reads:
            kept = route.admit_read(concealers.in_read(read, settings.concealers))
        else:  # so that no answer takes them for absent
            kept = replace(read, accesses=(), datasets=(), unseen=_SWITCHED_OFF)
        statements += usage.add(kept) * read.is_statement
    if settings.reads:
        usage.add_watched(each.run.at for each in events if each.run.application)
    known = {each.run for each in reads}
    for skip in fresh:
        if isinstance(skip, Skip) and skip.unread and skip.run not in known:
            usage.add_unseen(skip.run, _UNREAD, [skip.run.at])
    return statements


def _behind_left_out(events: Sequence[Event], route: Route, scratch: str) -> Iterator[Read]:
    """A write into a dataset that is left out makes no flow, and still needs what it reads."""
    for write in (each for each in events if isinstance(each, Write)):
        lineage = write.lineage
        is_left_out = lineage.inputs and route.rule_against(lineage.output)
        if is_left_out and not is_scratch(scratch, lineage.output, write.run):  # that has a flow
            yield Read(write.run, uses.of_write(lineage))
