"""Whether the rows of an ended flow were copied onward before they were removed.

With `a -> mid -> b`, emptying `mid` ends the first flow, and yet `b` still holds rows of `a`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from spark_atlas_bridge.answers.edges import VIEWS, Direction, Edge, Edges
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.store.processes import FlowState
from spark_atlas_bridge.times import precise_timestamp

_HOLDING_NO_ROWS = VIEWS | {Operation.LOCATION.value}
# Past this many, any current flow that read the rows is taken to hold them still.
_MOST_HOPS = 2000


class Overwritten(NamedTuple):
    """A table has been written anew, but what it held before was copied onward."""

    table: str
    as_of: int  # a time at which it still held those rows, in epoch milliseconds

    def __str__(self) -> str:
        return (
            f"{self.table} has been overwritten or replaced, but its earlier rows went onward "
            f"and may still be there. To see that way, add --as-of {precise_timestamp(self.as_of)}"
        )


class _Period(NamedTuple):
    """The rows could be read between two times, whenever all of `flows` were current."""

    flows: tuple[FlowState, ...]
    since: int
    until: int


@dataclass(slots=True, eq=False)
class _Hop:
    """The rows went along an edge. With no period, its target holds them still."""

    edge: Edge
    period: _Period | None
    copied_at: int = 0
    lives_on: bool = False
    onward: list[_Hop] = field(default_factory=list)
    back: list[_Hop] = field(default_factory=list)


class Trails:
    """Follows rows forward in time, whichever way the question walks."""

    def __init__(
        self, edges: Edges, ways_to: Callable[[Node], Iterable[Edge]] | None = None
    ) -> None:
        """An upstream walk gives `ways_to`, its edges from a node towards the start."""
        self.passed: set[object] = set()  # keys of the edges on trails that a walk follows
        self.holding: set[object] = set()  # those of them whose targets hold the rows now
        self.overwritten: dict[str, Overwritten] = {}
        self._edges = edges.with_old_names()
        self._runs = edges.runs
        self._ways_to = ways_to
        self._hops: dict[object, _Hop] = {}
        self._marked: set[_Hop] = set()
        self._readers = cache(self._readers_of)
        self._life = cache(self._life_of)
        self._reading = cache(self._last_reading)

    def follow(self, ended: Edge) -> bool:
        """Whether a walk passes along this edge. If not, it may add to `overwritten`."""
        fresh: list[_Hop] = []
        first = self._hop(ended, self._life(ended.process), 0, fresh)
        while fresh:
            self._extend(fresh.pop(), fresh)
        self._mark(first)
        return ended.key in self.passed

    def links(self) -> set[tuple[int, int, bool]]:
        """Each pair of flows in a row on the trails so far, and whether the rows stay after it."""
        return {
            (hop.edge.process.id, following.edge.process.id, following.period is None)
            for hop in self._marked
            for following in hop.onward
            if following in self._marked
        }

    def _is_left_empty(self, flow: FlowState) -> bool:
        """Whether its output was dropped or emptied, and has had no write since."""
        if flow.is_former_location:
            return True  # which removed no rows
        return not self._runs.is_written_since(flow, self._life(flow).until)

    def reconsider(self) -> None:
        """Forgets the trails that ended, as `ways_to` may know more edges by now."""
        self._hops.clear()

    def _hop(self, edge: Edge, period: _Period | None, at: int, fresh: list[_Hop]) -> _Hop:
        key = (edge.key, period)
        if key not in self._hops:
            self._hops[key] = hop = _Hop(edge, period, at, lives_on=period is None)
            fresh += [hop] if period else []
        return self._hops[key]

    def _extend(self, hop: _Hop, fresh: list[_Hop]) -> None:
        """Adds the flows that read the hop's rows. If those live on, so do all that led here."""
        assert hop.period
        ways = self._ways_to(hop.edge.near) if self._ways_to else self._readers(hop.edge.far)
        for edge in ways:
            if (found := self._across(hop.period, edge.process)) is None:
                continue
            following = self._hop(edge, *found, fresh)
            hop.onward.append(following)
            following.back.append(hop)
            waiting = [hop] if following.lives_on else []
            while waiting:
                if not (earlier := waiting.pop()).lives_on:
                    earlier.lives_on = True
                    waiting += earlier.back

    def _across(self, period: _Period, reader: FlowState) -> tuple[_Period | None, int] | None:
        """How long the reader's output had the rows, and when it got them. None if it never did."""
        if reader.is_withdrawn and reader.operation in VIEWS | {Operation.LINK.value}:
            return None
        if reader.operation in _HOLDING_NO_ROWS:
            life = self._life(reader)
            start, until = max(period.since, life.since), min(period.until, life.until)
            if start > until or reader in period.flows:
                return None
            return _Period((*period.flows, reader), start, until), start
        if reader.operation == Operation.LINK:  # nobody knows when it runs
            return None, reader.written_at
        if (at := self._reading(period, reader)) is None:
            return None
        if reader.is_withdrawn:
            # It reads another name now. Only the flows that were current have gone there too.
            is_lost = not any(each.has_moved for each in period.flows) and reader.holds_run(at)
            return (None, at) if is_lost and period.until < reader.written_at else None
        if reader.is_current and (reader.holds_run(at) or len(self._hops) > _MOST_HOPS):
            return None, at
        since = self._runs.held_since(reader, period.since)
        until = self._runs.removal(reader, at) or self._edges.scope.at
        return _Period((reader,), at if since is None else since, until), at

    def _last_reading(self, period: _Period, reader: FlowState) -> int | None:
        """The time of the reader's last run that read within the period."""
        runs = self._runs
        run = runs.first(reader, period.until) or runs.last(reader, period.until)
        while run and run.at >= period.since:
            if any(self._is_readable(period, at) for at in set(run)):
                return run.at
            run = runs.last(reader, run.at - 1)
        return None

    def _is_readable(self, period: _Period, at: int) -> bool:
        """A read in the very millisecond of a removal counts, as it may have come first."""
        return period.since <= at <= period.until and all(
            at <= (self._runs.removal(flow, run.at) or at)
            if (run := self._runs.last(flow, at))
            else self._life(flow).since <= at
            for flow in period.flows
        )

    def _life_of(self, flow: FlowState) -> _Period:
        now = self._edges.scope.at
        last = self._runs.last(flow, now)
        removed = self._runs.removal(flow, last.at) if last else None
        until = min(removed or now, flow.written_at if flow.has_moved else now)
        return _Period((flow,), self._runs.held_since(flow) or 0, until)

    def _readers_of(self, node: Node) -> list[Edge]:
        gaps = self._edges.unknown([node], Direction.DOWNSTREAM) if node.column else []
        return [*self._edges.across([node], Direction.DOWNSTREAM), *(gap.edge for gap in gaps)]

    def _mark(self, first: _Hop) -> None:
        """A walk follows a trail to its end, unless a table on it has been overwritten."""
        hops = list(self._unless_overwritten(first))
        reachable = set(hops)
        waiting = [hop for hop in hops if hop.period is None or hop in self._marked]
        done = set(waiting)
        while waiting:
            hop = waiting.pop()
            self.passed.add(hop.edge.key)
            if hop.period is None:
                self.holding.add(hop.edge.key)
            waiting += (earlier := {each for each in hop.back if each in reachable} - done)
            done |= earlier
        self._marked |= done

    def _unless_overwritten(self, first: _Hop) -> Iterator[_Hop]:
        """Yields the hops whose rows live on, and stops with a note at an overwritten table."""
        seen, waiting = {first}, [first] if first.lives_on else []
        while waiting:
            hop = waiting.pop()
            if hop in self._marked:
                yield hop
            elif any(not each.period and each.edge.process.is_withdrawn for each in hop.onward):
                self._note(hop)  # no walk has that edge today
            elif hop.edge.process.is_current or self._is_left_empty(hop.edge.process):
                yield hop
                waiting += (following := {each for each in hop.onward if each.lives_on} - seen)
                seen |= following
            else:
                self._note(hop)

    def _note(self, hop: _Hop) -> None:
        assert hop.period
        until, copied_at = hop.period.until, max(e.copied_at for e in hop.onward if e.lives_on)
        table = (hop.edge.near if self._ways_to else hop.edge.far).table
        whole_second = until // 1000 * 1000 - 1
        is_shown = whole_second >= max(copied_at, hop.edge.process.last_run)
        found = Overwritten(table, whole_second if is_shown else until - 1)
        self.overwritten[table] = max(found, self.overwritten.get(table, found))
