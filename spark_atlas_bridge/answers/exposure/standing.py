"""Flows that were loaded, linked or imported. Their runs are not known, so any time may be one."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from spark_atlas_bridge.answers.exposure.marks import Trace, Via
from spark_atlas_bridge.answers.exposure.reach import Reach
from spark_atlas_bridge.answers.exposure.readers import HOLDING_NO_ROWS, Reader, Readers
from spark_atlas_bridge.store.journal import Timeline
from spark_atlas_bridge.store.readings import Readings


class _Flow(NamedTuple):
    reader: Reader
    stated_at: int
    ended_at: int | None

    def stands(self, at: int) -> bool:
        return self.ended_at is None or at <= self.ended_at


class Standing:
    """No job's overwrite ends them, as they may have run again since."""

    def __init__(self, readers: Readers, readings: Readings, reach: Reach, now: int) -> None:
        self.by_timeline: dict[int, list[_Flow]] = defaultdict(list)
        self._reach = reach
        for lineage in reach.inputs:
            if (reader := readers.by_id[lineage]).lacks_history:
                for timeline, stated, ended in readings.without_history(lineage):
                    ended_at = None if ended is None or ended > now else ended
                    flow = _Flow(reader, stated, ended_at)
                    self.by_timeline[timeline].append(flow)

    def rows(self, timeline: Timeline, at: int) -> list[Trace]:
        return [
            trace
            for flow in self.by_timeline[timeline.id]
            if flow.reader.operation not in HOLDING_NO_ROWS and flow.stands(at)
            for trace in self._reach.given[flow.reader.id].values()
        ]

    def live(self, timeline: Timeline, at: int, since: int) -> list[tuple[Reader, Via]]:
        """A view has one definition, so one that a job has made `since` ends an earlier one."""
        return [
            (
                flow.reader,
                Via(flow.reader.operation, cluster=timeline.cluster, lineage=flow.reader.id),
            )
            for flow in self.by_timeline.get(timeline.id, ())
            if flow.reader.operation in HOLDING_NO_ROWS
            and flow.stands(at)
            and flow.stated_at >= since
        ]
