"""The facts that bear on what one dataset holds: its own, and those of its rows' other names."""

from __future__ import annotations

import heapq
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import count, groupby

from spark_atlas_bridge.answers.exposure.places import Places
from spark_atlas_bridge.lineage import folders
from spark_atlas_bridge.lineage.facts import What
from spark_atlas_bridge.lineage.model import Dataset, Operation
from spark_atlas_bridge.store.history import Unread
from spark_atlas_bridge.store.journal import Noted, Timeline

UNREAD = What.FAILURE.value  # no failure is read, so this is free for an unread statement
_MOST_RENAMES = 100

Moment = list[tuple[Timeline, Noted]]
"""The facts of one millisecond, in the order in which they count."""


class Track:
    """Moments from the newest, which are read only as far back as they are asked for."""

    __slots__ = ("_negated", "_rest", "moments", "timeline")

    def __init__(self, timeline: Timeline, facts: Iterator[tuple[Timeline, Noted]]) -> None:
        self.timeline = timeline
        self.moments: list[Moment] = []
        self._negated: list[int] = []
        self._rest = groupby(facts, _time)

    def has(self, index: int) -> bool:
        while index >= len(self.moments):
            if (found := next(self._rest, None)) is None:
                return False
            self._negated.append(found[0])
            self.moments.append(sorted(found[1], key=_what))
        return True

    def before(self, at: int) -> int:
        """The index of the last moment before that time. With none, one that it has not."""
        negated = self._negated
        while (not negated or negated[-1] <= -at) and self.has(len(negated)):
            pass
        return bisect_right(negated, -at)

    def facts(self, start: int = 0) -> Iterator[tuple[Timeline, Noted]]:
        for index in count(start):
            if not self.has(index):
                return
            yield from reversed(self.moments[index])


class Tracks:
    def __init__(self, places: Places, unread: list[Unread]) -> None:
        self.unread = unread
        self.own = cache(self._own)
        self.whole = cache(self._whole)
        self.twins = cache(self._twins)
        self.located = cache(self._located)
        self._places = places
        self._journal = places.journal
        self._locations = cache(self._locations_of)
        self._unread: dict[str, list[Noted]] = {}
        for index, each in enumerate(unread):
            self._unread.setdefault(each.dataset, []).append(Noted(each.at, UNREAD, index, 0))

    def former(self, timeline: Timeline, arrival: Noted) -> Timeline | None:
        old = self._places.row(self._journal.other_name(arrival.content))
        return self._places.timeline(old, timeline.cluster)

    def folder(self, timeline: Timeline, at: int) -> Timeline | None:
        """The one in which the table lay just before that time, if it is a dataset too."""
        table = self.located(timeline, at) if timeline.dataset in self._places.folders else None
        row = self._places.row(folders.folder_of(table.location)) if table else None
        return self._places.timeline(row, timeline.cluster)

    def type_at(self, timeline: Timeline, column: str, at: int) -> str:
        """As a fact before that time gave it, under any of the table's names."""
        for _ in range(_MOST_RENAMES):
            track, former = self.own(timeline), None
            for _, fact in track.facts(track.before(at)):
                columns = (
                    self._journal.description(fact.description).columns if fact.description else ()
                )
                if found := [each.type for each in columns if each.name.lower() == column]:
                    return found[0]
                if fact.what == What.ARRIVE:
                    former, at = self.former(timeline, fact), fact.at
                    break
            if former is None:
                break
            timeline = former
        return ""

    def _own(self, timeline: Timeline) -> Track:
        facts = self._journal.facts(timeline.id)
        more = self._unread.get(timeline.name, [])
        if timeline.kept_since:
            more = more + self._journal.outliving(timeline)
        if more:
            facts = heapq.merge(facts, sorted(more, key=_earliness), key=_earliness)
        return Track(timeline, ((timeline, each) for each in facts))

    def _whole(self, timeline: Timeline) -> Track:
        if not (twins := self.twins(timeline)):
            return self.own(timeline)
        each_own = [self.own(each).facts() for each in (timeline, *twins)]
        return Track(timeline, heapq.merge(*each_own, key=_time))

    def _twins(self, timeline: Timeline) -> list[Timeline]:
        """A folder's tables; or a table's folders, and the tables that have had its location."""
        places, row = self._places, timeline.dataset
        found = {*places.tables.get(row, ()), *places.folders.get(row, ())}
        beside = {each for f in places.folders.get(row, ()) for each in places.tables[f]} - {row}
        found.update(each for each in beside if self._locations(each) & self._locations(row))
        timelines = (places.timeline(each, timeline.cluster) for each in sorted(found))
        return [each for each in timelines if each]

    def _locations_of(self, table: int) -> set[str]:
        """Also under its former names, as a rename gives no description."""
        places, names, waiting = self._places, {table}, [table]
        while waiting:
            waiting += (former := places.former_names[waiting.pop()] - names)
            names |= former
        known = {each.location for name in names for each in places.descriptions(name)}
        return known - {""} or {places.name(each) for each in places.folders[table]}

    def _located(self, timeline: Timeline, at: int, renames: int = 0) -> Dataset | None:
        """The table as last described with its location before that time, or else as first was."""
        track = self.own(timeline)
        start = track.before(at)
        for _, fact in track.facts(start):
            if fact.location:
                return self._described(timeline, fact)
            if fact.what in (What.DROP, What.LEAVE):
                return None
            if fact.what == What.ARRIVE and (found := self._moved(timeline, fact, renames)):
                return found
            if fact.what in (What.ARRIVE, What.CREATE):
                break
        for moment in reversed(track.moments[:start]):
            if any(fact.what <= What.CREATE or self._relocates(fact) for _, fact in moment):
                return None
            if locating := next((fact for _, fact in moment if fact.location), None):
                return self._described(timeline, locating)
        return None

    def _moved(self, timeline: Timeline, arrival: Noted, renames: int) -> Dataset | None:
        former = self.former(timeline, arrival) if renames < _MOST_RENAMES else None
        old = former and self.located(former, arrival.at, renames + 1)
        return old and folders.after_rename(old, self._places.identity(timeline.dataset))

    def _relocates(self, fact: Noted) -> bool:
        """Where a job has moved a table, it did not lie before."""
        is_run = fact.what == What.WRITE and bool(fact.application)
        return is_run and self._journal.manner(fact.content).operation == Operation.LOCATION

    def _described(self, timeline: Timeline, fact: Noted) -> Dataset:
        found = self._journal.description(fact.description or 0)
        if found.columns:
            return found
        return replace(self._places.newest(timeline.dataset), location=found.location)


def _time(found: tuple[Timeline, Noted]) -> int:
    return -found[1].at


def _what(found: tuple[Timeline, Noted]) -> int:
    return found[1].what


def _earliness(fact: Noted) -> int:
    return -fact.at
