"""What a dataset held at a time, by a replay of its facts since it was last emptied.

A write gives its target what its inputs held then, so the replay goes back in time only as far as
rows have lasted.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from spark_atlas_bridge.answers.edges import VIEWS
from spark_atlas_bridge.answers.exposure import files, marks, read_times, structs
from spark_atlas_bridge.answers.exposure.marks import RENAME, Marks, Trace, Via
from spark_atlas_bridge.answers.exposure.origins import Origins
from spark_atlas_bridge.answers.exposure.places import Places
from spark_atlas_bridge.answers.exposure.reach import Reach
from spark_atlas_bridge.answers.exposure.readers import HOLDING_NO_ROWS, Reader, Readers
from spark_atlas_bridge.answers.exposure.sharing import Sharing
from spark_atlas_bridge.answers.exposure.standing import Standing
from spark_atlas_bridge.answers.exposure.tracks import UNREAD, Moment, Track, Tracks
from spark_atlas_bridge.answers.exposure.work import Work, done
from spark_atlas_bridge.lineage.facts import What
from spark_atlas_bridge.lineage.model import Operation, System
from spark_atlas_bridge.store.entries import FOREVER
from spark_atlas_bridge.store.journal import Noted, Timeline

NOW = FOREVER + 1  # after all the facts that the question's moment has
MOST_MOMENTS = 1_000_000
FEW_MOMENTS = 8

_GIVING = (What.ARRIVE, What.CREATE, What.WRITE, UNREAD)

_Live = tuple[tuple[Reader, Via], ...]


class Held(NamedTuple):
    marks: Marks
    live: _Live = ()  # a view's definition, or its partitions' folders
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
        self._giving_all: set[Noted] = set()  # writes that gave all that their lineage can
        self._replayed = 0

    def now(self, timeline: Timeline) -> Marks:
        return done(self._read(timeline, NOW))

    def _read(self, timeline: Timeline, at: int, by: Noted | None = None) -> Work[Marks]:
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
        elif by and held.is_gone and by.what != What.ARRIVE:  # its plan was made before the drop
            found = marks.joined(found, (yield self._read(timeline, held.since)).values())
        return found

    def _showing(self, timeline: Timeline, held: Held, at: int) -> Work[Marks]:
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

    def _held(self, track: Track, index: int) -> Work[Held]:
        """After the moment at that index."""
        states, start, cleared = self._states[track], index, None
        while start not in states and track.has(start):
            if cleared := self._cleared(track.timeline, track.moments[start]):
                break
            start += 1
            if start - index == FEW_MOMENTS and (full := (yield from self._full(track, index))):
                return full
        held = cleared or states.setdefault(start, Held({}))
        spent: set[tuple[int, int | None]] = set()  # writes whose later runs can add nothing
        for each in range(start if cleared else start - 1, index - 1, -1):
            states[each] = held
            self._replayed += 1
            for owner, fact in track.moments[each]:
                if (write := (fact.content, fact.description)) not in spent:
                    states[each] = held = yield from self._after(track.timeline, held, owner, fact)
                if fact.what != What.WRITE:
                    spent.clear()
                elif fact in self._giving_all:
                    spent.add(write)
        return held

    def _full(self, track: Track, index: int) -> Work[Held | None]:
        """If the last few appends gave it all that it can ever hold, the earlier need no replay."""
        states, most = self._states[track], self._reach.held.get(track.timeline.dataset, {})
        states[index] = held = Held({})
        for moment in track.moments[index : index + FEW_MOMENTS]:
            if any(fact.what not in (What.WRITE, What.DESCRIBE) for _, fact in moment):
                break
            for owner, fact in moment:
                held = yield from self._after(track.timeline, held, owner, fact)
            if most.keys() <= held.marks.keys():
                states[index] = held
                return held
        del states[index]
        return None

    def _after(self, timeline: Timeline, held: Held, owner: Timeline, fact: Noted) -> Work[Held]:
        if owner == timeline:
            return self._after_own(timeline, held, fact)
        return self._after_twin(timeline, held, owner, fact)

    def _cleared(self, timeline: Timeline, moment: Moment) -> Held | None:
        """What is left if the moment removes all earlier rows. Its own survive the tie."""
        found = None
        for owner, fact in moment:
            if self._sharing.empties(timeline, owner, fact):
                is_own = owner == timeline
                is_gone = is_own and fact.what in (What.DROP, What.LEAVE)
                found = Held({}, (), True, is_gone, fact.at if is_own else 0)
        return found

    def _after_own(self, timeline: Timeline, held: Held, fact: Noted) -> Work[Held]:
        if fact.what in (What.DROP, What.LEAVE, What.KEEP, What.TRUNCATE):
            return held
        if fact.what == What.RENAME_COLUMN:
            old = self._journal.column_names(fact.content)[0]
            traces = [*held.marks.values(), *self._unwritten(timeline, held, fact.at)]
            others = {spot: each for spot, each in held.marks.items() if spot.column != old}
            return held._replace(marks=marks.joined(others, self._renamed(traces, timeline, fact)))
        new, live = yield from self._given(timeline, fact)
        if folder := self._sharing.taken(timeline, fact):
            found = yield from self._read(folder, fact.at)
            new = new + self._sharing.passed(found.values(), folder, timeline, fact.at + 1)
        live = tuple({**dict(held.live), **dict(live)}.items()) if live else held.live
        is_empty = held.is_empty and fact.what == What.DESCRIBE and not held.is_gone
        return Held(marks.joined(held.marks, new), live, is_empty, False, held.since)

    def _after_twin(
        self, timeline: Timeline, held: Held, twin: Timeline, fact: Noted
    ) -> Work[Held]:
        sharing, at = self._sharing, fact.at
        if not sharing.is_shared(twin, timeline, at + 1):
            if sharing.empties(timeline, twin, fact) or not sharing.is_shared(twin, timeline, at):
                return held
            # The table has left, and its files stay with all that it had.
            new = sharing.passed(self._unwritten(twin, Held({}), at), twin, timeline, at)
        elif fact.what == What.RENAME_COLUMN:  # files keep the old name, and a log has the new
            new = self._renamed(held.marks.values(), twin, fact)
        elif fact.what in _GIVING:
            given, _ = yield from self._given(twin, fact)
            new, held = sharing.passed(given, twin, timeline, at + 1), held._replace(is_empty=False)
        else:
            return held
        return held._replace(marks=marks.joined(held.marks, new))

    def _renamed(self, traces: Iterable[Trace], owner: Timeline, fact: Noted) -> list[Trace]:
        old, new = self._journal.column_names(fact.content)
        return marks.with_column_renamed(traces, old, new, self._via(RENAME, owner, fact))

    def _given(self, owner: Timeline, fact: Noted) -> Work[tuple[list[Trace], _Live]]:
        """The rows that a fact brings to its own dataset, and the flows that it shows from now."""
        if fact.what == UNREAD:
            return [marks.unread(owner.dataset, self._tracks.unread[fact.content])], ()
        if fact.what == What.ARRIVE:
            former = self._tracks.former(owner, fact)
            if former and former.dataset in self._reach.held:
                return (yield from self._arriving(former, owner, fact))
        elif fact.content in self._reach.inputs and (fact.application or fact.is_expired):
            reader = self._readers.by_id[fact.content]
            if reader.operation in HOLDING_NO_ROWS:
                return [], ((reader, self._via(reader.operation, owner, fact)),)
            return (yield from self._output(reader, owner, fact)), ()
        return [], ()

    def _arriving(
        self, former: Timeline, owner: Timeline, fact: Noted
    ) -> Work[tuple[list[Trace], _Live]]:
        track = self._tracks.whole(former)
        before: Held = yield self._held(track, track.before(fact.at))
        if before.live:  # it goes on showing other rows, and gets none of them
            rows = marks.joined(before.marks, self._unwritten(former, before, fact.at))
        else:
            rows = yield from self._read(former, fact.at, fact if before.is_gone else None)
        via = self._via(RENAME, owner, fact)
        return marks.moved(rows.values(), owner.dataset, via), before.live

    def _output(self, reader: Reader, owner: Timeline, fact: Noted) -> Work[list[Trace]]:
        """What a write gave its target."""
        if fact in self._written:
            return self._written[fact]
        most = (self._expired() if fact.is_expired else self._reach).given.get(reader.id, {})
        self.is_cut |= self._replayed > MOST_MOMENTS
        if fact.is_expired or self.is_cut:
            return list(most.values())
        via = self._via(reader.operation, owner, fact)
        found: list[Trace] = yield from self._run(reader, via, fact.at, fact)
        for at in self._earlier_reads(reader, owner, fact):
            found += yield from self._run(reader, via, at)
        self._written[fact] = found
        if most.keys() <= {each.spot for each in found}:
            self._giving_all.add(fact)
        return found

    def _earlier_reads(self, reader: Reader, owner: Timeline, fact: Noted) -> Iterable[int]:
        inputs = map(self._tracks.whole, self._through_views(reader, owner.cluster))
        if reader.operation == Operation.STREAM:
            return read_times.between_batches(fact, self._tracks.own(owner), inputs)
        is_kept = self._journal.manner(reader.id).reads_a_checkpoint
        if not (is_kept or fact.read_for):
            return ()
        return read_times.before_removals(fact, is_kept, inputs, self._sharing)

    def _through_views(self, reader: Reader, cluster: str) -> Iterable[Timeline]:
        readers = [reader]
        for each in readers:
            for source in self._sources(each, cluster):
                yield source
                readers += [
                    e for e in self._reach.views.get(source.dataset, ()) if e not in readers
                ]

    def _run(self, reader: Reader, via: Via, at: int, by: Noted | None = None) -> Work[list[Trace]]:
        found, carry = [], self._readers.carry
        for source in self._sources(reader, via.cluster):
            for trace in (yield from self._read(source, at, by)).values():
                found += carry(reader, trace, via)
                if trace.spot.path and reader.operation in VIEWS and via.at is not None:
                    kind = partial(self._tracks.type_at, source, trace.spot.column)
                    for cast in structs.as_cast(trace, kind(at), kind(via.at + 1)):
                        found += carry(reader, cast, via)
            for other in self._places.nested_with(source, self._reach.held):
                traces = (yield from self._read(other, at, by)).values()
                for trace in files.in_nested(traces, source.dataset):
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
    return moment[0][1].at == reader.at and any(
        fact is not reader and fact.what in _GIVING for _, fact in moment
    )
