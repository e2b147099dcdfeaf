"""How well queries were watched, so that finding no reader is not taken for more than it says."""

from __future__ import annotations

from itertools import pairwise

from spark_atlas_bridge.answers.basis import at_most_ten
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.store.usage import Usage
from spark_atlas_bridge.times import DAY, now, timestamp
from spark_atlas_bridge.words import counted

_LONGEST_PAUSE = 7 * DAY  # a site may be idle for a long weekend, but hardly for longer


class Watch:
    """From `since` until the moment of the question."""

    def __init__(self, store: Store, scope: Scope, since: int = 0) -> None:
        usage = Usage(store.database, scope)
        self._since, self._until = since, min(scope.at, now())
        self._all_days = usage.watched()
        self._days = [each for each in self._all_days if each[1] >= since]
        self._unseen = usage.unseen(since)

    def notes(self) -> list[str]:
        unseen = (
            f"{counted(reads, 'statement')} of {job} may have read anything, the last at "
            f"{timestamp(last)}: {reason}."
            for job, reason, reads, last in self._unseen
        )
        return [self._extent(), *at_most_ten(unseen)]

    def doubt(self) -> str:
        """Why a query may have gone unseen in all that time, or nothing."""
        if not self._days:
            return "queries were not watched in that time"
        if (first := self._all_days[0][0]) > self._since:
            return f"queries have been watched only since {timestamp(first)}"
        spans = [(0, self._since), *self._days, (self._until, 0)]
        pause, start = max((later[0] - each[1], each[1]) for each, later in pairwise(spans))
        if pause > _LONGEST_PAUSE:
            return f"no job was watched for {pause // DAY} days from {timestamp(start)}"
        if unseen := sum(each.reads for each in self._unseen):
            return f"{counted(unseen, 'statement')} could not be analysed"
        return ""

    def _extent(self) -> str:
        if not self._days:
            since = f" since {timestamp(self._since)}" if self._all_days else ""
            return f"No queries were watched{since}, so readers that write nothing are not known."
        first, last = max(self._days[0][0], self._since), self._days[-1][1]
        return (
            f"Queries were watched on {counted(len(self._days), 'day')}, from {timestamp(first)} "
            f"to {timestamp(last)}."
        )
