"""What a dataset held at a time, by a replay of its facts since it was last emptied.

A write gives its target what its inputs held then, so the replay goes back in time only as far as
rows have lasted.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from typing import Any, NamedTuple, TypeVar

from spark_atlas_bridge.answers.exposure import marks
from spark_atlas_bridge.answers.exposure.marks import ANY, Marks, Spot, Trace, Via
from spark_atlas_bridge.answers.exposure.origins import Origins
from spark_atlas_bridge.answers.exposure.places import Places
from spark_atlas_bridge.answers.exposure.reach import Reach
from spark_atlas_bridge.answers.exposure.readers import HOLDING_NO_ROWS, Reader, Readers
from spark_atlas_bridge.answers.exposure.sharing import Sharing
from spark_atlas_bridge.answers.exposure.standing import Standing
from spark_atlas_bridge.answers.exposure.tracks import UNREAD, Moment, Track, Tracks
from spark_atlas_bridge.lineage.facts import What
from spark_atlas_bridge.lineage.model import Operation, System
from spark_atlas_bridge.lineage.states import State
from spark_atlas_bridge.store.entries import FOREVER
from spark_atlas_bridge.store.journal import Noted, Timeline

_T = TypeVar("_T")
_Work = Generator[Any, Any, _T]
"""It yields other work for `_done` to do first, as a chain of tables is deeper than the stack."""

NOW = FOREVER + 1  # after all the facts that the question's moment has
MOST_MOMENTS = 1_000_000

_WRITES = (What.CREATE, What.WRITE)


class Held(NamedTuple):
    marks: Marks
    live: tuple[tuple[Reader, Via], ...] = ()  # a view's definition, or its partitions' folders
    is_empty: bool = False
    is_gone: bool = False
    since: int = 0  # when it was last defined anew


class Contents:
    def __init__(
        self,
        places: Places,
        tracks: Tracks,
        readers: Readers,
        origins: Origins,
        standing: Standing,
        reach: Reach,
        expired: Callable[[], Reach],
    ) -> None:
        """`expired` gives the reach of the flows that may have run before the kept facts."""
        self.is_cut = False
        self._places, self._tracks, self._readers = places, tracks, readers
        self._origins, self._standing = origins, standing
        self._reach, self._expired = reach, expired
        self._journal = places.journal
        self._sharing = Sharing(places, tracks)
        self._states: dict[Track, dict[int, Held]] = defaultdict(dict)
        self._written: dict[Noted, list[Trace]] = {}
        self._shown: dict[tuple[int, int], list[Trace]] = {}
        self._replayed = 0

    def now(self, timeline: Timeline) -> Marks:
        return _done(self._read(timeline, NOW))

    def _read(self, timeline: Timeline, at: int, by: Noted | None = None) -> _Work[Marks]:
        """What the fact `by` found there. In a tie it may have come before or after."""
        if at < timeline.kept_since:
            return self._expired().held.get(timeline.dataset, {})
        track = self._tracks.whole(timeline)
        states, index = self._states[track], track.before(at)
        held = states.get(index) or (yield self._held(track, index))
        found = yield from self._showing(timeline, held, at)
        if by and index and _is_tie(track.moments[index - 1], by):
            held = states.get(index - 1) or (yield self._held(track, index - 1))
            after = yield from self._showing(timeline, held, at + 1)
            found = marks.joined(found, after.values())
        return found

    def _showing(self, timeline: Timeline, held: Held, at: int) -> _Work[Marks]:
        """Its rows, and what it has by other means than the facts that wrote them."""
        more = self._unwritten(timeline, held, at)
        for twin in self._tracks.twins(timeline):
            its = self._unwritten(twin, held._replace(is_gone=False), at)
            if its and self._sharing.is_shared(twin, timeline, at):
                more += self._sharing.passed(its, twin, timeline, at)
        if live := (*held.live, *self._standing.live(timeline, at, held.since)):
            if (timeline.id, at) not in self._shown:
                shown = self._shown[timeline.id, at] = []  # views may form a cycle
                for reader, via in live:
                    shown += yield self._run(reader, via, at)
            more += self._shown[timeline.id, at]
        return marks.joined(held.marks, more) if more else held.marks

    def _unwritten(self, timeline: Timeline, held: Held, at: int) -> list[Trace]:
        """What is read from an empty origin was put there unseen, but it is not listed itself."""
        found = []
        if timeline.id in self._origins.by_timeline:
            if at < NOW:
                found = self._origins.at(timeline, at)
            elif not held.is_empty:
                found = self._origins.remaining(timeline)
        if timeline.id in self._standing.by_timeline and not held.is_gone:
            found += self._standing.rows(timeline, at)
        return found

    def _held(self, track: Track, index: int) -> _Work[Held]:
        """After the moment at that index."""
        states, start, cleared = self._states[track], index, None
        while start not in states and track.has(start):
            if cleared := self._cleared(track.timeline, track.moments[start]):
                break
            start += 1
        held = cleared or states.setdefault(start, Held({}))
        for each in range(start if cleared else start - 1, index - 1, -1):
            states[each] = held
            self._replayed += 1
            for owner, fact in track.moments[each]:
                states[each] = held = yield from self._after(track.timeline, held, owner, fact)
        return held

    def _cleared(self, timeline: Timeline, moment: Moment) -> Held | None:
        """What is left if the moment removes all earlier rows. Its own survive the tie."""
        found = None
        for owner, fact in moment:
            if self._sharing.empties(timeline, owner, fact):
                is_own = owner is timeline
                is_gone = is_own and fact.what in (What.DROP, What.LEAVE)
                found = Held({}, (), True, is_gone, fact.at if is_own else 0)
        return found

    def _after(self, timeline: Timeline, held: Held, owner: Timeline, fact: Noted) -> _Work[Held]:
        what, is_own, sharing = fact.what, owner is timeline, self._sharing
        if what in (What.TRUNCATE, What.KEEP) or (is_own and what in (What.DROP, What.LEAVE)):
            return held
        if not (is_own or sharing.is_shared(owner, timeline, fact.at + (what > What.LEAVE))):
            return held
        if is_own and what == What.RENAME_COLUMN:
            return self._with_column_renamed(timeline, held, fact)
        new: list[Trace] = []
        if what in _WRITES and fact.content:
            reader = self._readers.by_id.get(fact.content)
            if reader and reader.id in self._reach.inputs and (fact.application or fact.is_expired):
                if reader.operation not in HOLDING_NO_ROWS:
                    new = yield from self._output(reader, owner, fact, held if is_own else None)
                elif is_own and all(reader is not each for each, _ in held.live):
                    via = self._via(reader.operation, owner, fact)
                    held = held._replace(live=(*held.live, (reader, via)))
        elif what == What.ARRIVE and (former := self._tracks.former(owner, fact)):
            held, new = yield from self._arriving(former, owner, fact, held, is_own)
        elif what == UNREAD:
            at, job, reason, _ = self._tracks.unread[fact.content]
            via = Via("UNREAD", job, at, owner.cluster)
            new = [Trace(owner.dataset, Spot(ANY, (), State.UNKNOWN), via, None, reason)]
        elif what in (What.DROP, What.LEAVE):  # the files stay, with all that the table had
            if not sharing.empties(timeline, owner, fact):
                new = self._unwritten(owner, Held({}), fact.at)
        elif what == What.RENAME_COLUMN:  # the files keep the old name, and a log has the new
            old, name = self._journal.column_names(fact.content)
            via = self._via("RENAME", owner, fact)
            renamed = marks.with_column_renamed(held.marks.values(), old, name, via)
            return held._replace(marks=marks.joined(held.marks, renamed))
        if not is_own:
            new = sharing.passed(new, owner, timeline, fact.at + (what > What.LEAVE))
        elif folder := sharing.taken(timeline, fact):
            files = yield from self._read(folder, fact.at)
            new = new + sharing.passed(files.values(), folder, timeline, fact.at + 1)
        is_filled = what in (What.ARRIVE, *_WRITES, UNREAD)
        is_empty = held.is_empty and not (is_filled or (is_own and held.is_gone))
        is_gone = held.is_gone and not is_own
        return Held(marks.joined(held.marks, new), held.live, is_empty, is_gone, held.since)

    def _with_column_renamed(self, timeline: Timeline, held: Held, fact: Noted) -> Held:
        old, new = self._journal.column_names(fact.content)
        traces = [*held.marks.values(), *self._unwritten(timeline, held, fact.at)]
        renamed = marks.with_column_renamed(traces, old, new, self._via("RENAME", timeline, fact))
        others = {spot: each for spot, each in held.marks.items() if spot.column != old}
        return held._replace(marks=marks.joined(others, renamed))

    def _arriving(
        self, former: Timeline, owner: Timeline, fact: Noted, held: Held, is_own: bool
    ) -> _Work[tuple[Held, list[Trace]]]:
        if former.dataset not in self._reach.held:
            return held, []
        track = self._tracks.whole(former)
        before: Held = yield self._held(track, track.before(fact.at))
        if before.live and is_own:  # it goes on showing other rows, and gets none of them
            held = held._replace(live=before.live)
            rows = before.marks
        else:
            rows = yield from self._read(former, fact.at, fact if before.is_empty else None)
        return held, marks.moved(rows.values(), owner.dataset, self._via("RENAME", owner, fact))

    def _output(
        self, reader: Reader, owner: Timeline, fact: Noted, held: Held | None
    ) -> _Work[list[Trace]]:
        """What a write gave its target. It is skipped if that has all that it could give."""
        if fact in self._written:
            return self._written[fact]
        most = (self._expired() if fact.is_expired else self._reach).given.get(reader.id, {})
        if held and held.marks and all(marks.covers(held.marks, each) for each in most):
            return []
        self.is_cut |= self._replayed > MOST_MOMENTS
        if fact.is_expired or self.is_cut:
            return list(most.values())
        via = self._via(reader.operation, owner, fact)
        found: list[Trace] = yield from self._run(reader, via, fact.at, fact)
        if reader.operation == Operation.STREAM:
            for at in self._since_last_batch(reader, owner, fact):
                found += yield from self._run(reader, via, at)
        self._written[fact] = found
        return found

    def _since_last_batch(self, reader: Reader, owner: Timeline, fact: Noted) -> set[int]:
        """A stream is recorded only every few minutes. These are the times that it read between."""
        own = self._tracks.own(owner)
        earlier = (each for _, each in own.facts(own.before(fact.at)) if each.what == What.WRITE)
        last = next((each for each in earlier if each.content == fact.content), None)
        if last is None or last.application != fact.application:
            return set()
        times: set[int] = set()
        for source in self._sources(reader, owner.cluster):
            track = self._tracks.whole(source)
            between = track.moments[track.before(fact.at) : track.before(last.at)]
            times.update(moment[0][1].at for moment in between)
        return times

    def _run(
        self, reader: Reader, via: Via, at: int, by: Noted | None = None
    ) -> _Work[list[Trace]]:
        found, carry = [], self._readers.carry
        for source in self._sources(reader, via.cluster):
            for trace in (yield from self._read(source, at, by)).values():
                found += carry(reader, trace, via)
        return found

    def _sources(self, reader: Reader, cluster: str) -> Iterable[Timeline]:
        """Clusters share folders, topics and servers, and a table that only the others write."""
        for dataset in self._reach.inputs[reader.id]:
            timelines = self._places.timelines[dataset]
            if len(timelines) > 1 and timelines[0].system == System.TABLE:
                own = [each for each in timelines if each.cluster == cluster]
                timelines = own if own and self._journal.is_written(own[0].id) else timelines
            yield from timelines

    def _via(self, operation: str, owner: Timeline, fact: Noted) -> Via:
        return Via(operation, self._journal.job(fact.job), fact.at, owner.cluster)


def _is_tie(moment: Moment, reader: Noted) -> bool:
    """Whether other facts than the reader's own gave rows in its very millisecond."""
    giving = (What.ARRIVE, *_WRITES)
    return moment[0][1].at == reader.at and any(
        fact is not reader and fact.what in giving for _, fact in moment
    )


def _done(work: _Work[_T]) -> _T:
    stack, result = [work], None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as end:
            stack.pop()
            result = end.value
    return result  # type: ignore[return-value]
