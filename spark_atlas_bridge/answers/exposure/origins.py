"""The columns that were asked about hold the value at all times, also under their former names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spark_atlas_bridge.answers.exposure import files
from spark_atlas_bridge.answers.exposure.marks import ANY, Layout, Spot, Trace
from spark_atlas_bridge.answers.exposure.places import Places
from spark_atlas_bridge.answers.exposure.tracks import Tracks
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.lineage.facts import What
from spark_atlas_bridge.lineage.model import System
from spark_atlas_bridge.lineage.states import State
from spark_atlas_bridge.store.entries import FOREVER
from spark_atlas_bridge.store.journal import Timeline

_ALWAYS = FOREVER + 1


class _Origin(NamedTuple):
    trace: Trace
    since: int
    until: int


class Origins:
    def __init__(self, places: Places, tracks: Tracks, asked: Iterable[Node]) -> None:
        self._places = places
        self._tracks = tracks
        self.by_timeline: dict[int, list[_Origin]] = defaultdict(list)
        waiting = []
        for node in asked:
            places.load([node.row])
            spot = Spot(node.column or ANY, node.path, State.READABLE, self._layout(node))
            waiting += [(timeline, spot, _ALWAYS) for timeline in places.timelines[node.row]]
        seen = set(waiting)
        while waiting:
            fresh = set(self._add(*waiting.pop())) - seen
            seen |= fresh
            waiting += fresh

    def traces(self) -> list[Trace]:
        return [each.trace for found in self.by_timeline.values() for each in found]

    def at(self, timeline: Timeline, at: int) -> list[Trace]:
        found = self.by_timeline.get(timeline.id, ())
        return [each.trace for each in found if each.since <= at <= each.until]

    def remaining(self, timeline: Timeline) -> list[Trace]:
        """Those that were asked about, unless their column has been renamed or dropped."""
        return [
            each for each in self.at(timeline, _ALWAYS) if self._has(timeline, each.spot.column)
        ]

    def _has(self, timeline: Timeline, column: str) -> bool:
        journal = self._places.journal
        if all(column != old for old, _ in self._places.later_columns.get(timeline.dataset, ())):
            return True
        for _, fact in self._tracks.own(timeline).facts():
            if fact.what == What.RENAME_COLUMN:
                if column in (names := journal.column_names(fact.content)):
                    return column == names[1]
            elif fact.description:
                described = journal.description(fact.description).columns
                if any(each.name.lower() == column for each in described):
                    return True
        return True

    def _add(
        self, timeline: Timeline, spot: Spot, until: int
    ) -> Iterator[tuple[Timeline, Spot, int]]:
        """Yields its former names, each with the time at which it lost that.

        A name that was asked about counts for every table that has had it, and a former name only
        for the table that it was.
        """
        track, since = self._tracks.own(timeline), 0
        for _, fact in track.facts(track.before(until)):
            is_start = fact.what <= What.CREATE
            if fact.what == What.ARRIVE and (former := self._tracks.former(timeline, fact)):
                yield former, spot, fact.at
            elif fact.what == What.RENAME_COLUMN:
                old, new = self._places.journal.column_names(fact.content)
                if is_start := new == spot.column:
                    yield timeline, spot._replace(column=old), fact.at
            if is_start and until != _ALWAYS:
                since = fact.at
                break
        self.by_timeline[timeline.id].append(_Origin(Trace(timeline.dataset, spot), since, until))

    def _layout(self, node: Node) -> Layout | None:
        """Its readers' names are taken as the written ones, but for those that Spark makes up."""
        places = self._places
        if not (node.column and places.is_schemaless(node.row)):
            return None
        if places.system(node.row) == System.KAFKA:
            return Layout((node.column,), files.MESSAGES)
        known = (*places.columns(node.row), *places.named_columns(node.row))
        alike = (each for each in known if files.is_raw(each) == files.is_raw(node.column))
        return Layout(tuple(dict.fromkeys(alike)), files.format_of(places.newest(node.row)))
