"""Takes back the flows that went with a table, if a late fact shows that they were not its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import (
    catalog,
    graph,
    moves,
    processes,
    recall,
    saving,
    times,
)
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.departures import Notes
from spark_atlas_bridge.destinations.atlas.inflows import Inflows
from spark_atlas_bridge.destinations.atlas.moves import Departure
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.atlas.times import FIRST_RUN, SUPERSEDED
from spark_atlas_bridge.destinations.entities import Stored
from spark_atlas_bridge.lineage.events import Change, Run, Write
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System
from spark_atlas_bridge.lineage.rule import Cutoffs

_LONGEST_WAY = 10


def take_back(
    client: Client,
    site: Site,
    notes: Notes,
    table: DatasetId,
    cutoffs: Cutoffs,
    deliver: Callable[[Sequence[Change]], object],
    has_left: bool = False,
) -> None:
    """They are written again under the table's name, and go from there where they belong.

    `has_left` says that the table went elsewhere at these cutoffs.
    """
    if not cutoffs.rows or not (first := notes.next(table, cutoffs.rows)):
        return
    since, born = max(first.since, cutoffs.rows), max(first.born, cutoffs.definition)
    if first.to.system is System.PATH and born > first.born:  # it is not known to have lain there
        since, cutoffs = first.left, Cutoffs(first.left)
    notes.add(table, Run("", 0), first._replace(since=since, born=born))
    if (since, born) == (first.since, first.born) and not has_left:
        return
    for departure in notes.departures(table) if has_left else [first]:
        if departure.left >= first.left:
            search = _Search(client, site, table, cutoffs, has_left)
            deliver(search.along(list(_way(notes, departure))))


def views(client: Client, site: Site, notes: Notes, table: DatasetId, at: int) -> list[Write]:
    """A view goes with a renamed table only until its name is filled again, as it was at `at`."""
    earlier = [each for each in notes.departures(table) if each.left < at]
    if not earlier or earlier[-1].refilled or earlier[-1].to.system is not System.TABLE:
        return []
    return _Search(client, site, table, None, False).along(list(_way(notes, earlier[-1])))


def _way(notes: Notes, departure: Departure | None) -> Iterator[Departure]:
    """The table's departures from that one on."""
    for _ in range(_LONGEST_WAY):
        if departure:
            yield departure
            departure = notes.next(departure.to, departure.arrived)


class _Search:
    """With no cutoffs, it looks for views."""

    def __init__(
        self, client: Client, site: Site, table: DatasetId, cutoffs: Cutoffs | None, has_left: bool
    ) -> None:
        self._client = client
        self._site = site
        self._table = table
        self._cutoffs = cutoffs or Cutoffs()
        self._is_for_views = cutoffs is None
        self._has_left = has_left
        self._undone: dict[str, int] = {}  # by guid, each with the time at which it really ran

    def along(self, way: list[Departure]) -> list[Write]:
        client, site = self._client, self._site
        placed = catalog.find(client, site, [Dataset(to) for to in {each.to: 0 for each in way}])
        writes: list[Write] = []
        for to, name in placed.names.items():
            if entity := placed.stored.get(name):
                guids = processes.attached([entity]) if self._cutoffs.rows else []
                into, _ = graph.readable(client, site, guids)
                writes += (write for each in into for write in self._writer(each, to, way))
                if (self._cutoffs.definition or self._is_for_views) and to.system is System.TABLE:
                    guids = processes.attached([entity], "inputToProcesses")
                    readers, _ = graph.readable(client, site, guids)
                    writes += (write for each in readers for write in self._reader(each, to, way))
        inflows = Inflows(client, placed)
        inflows.load(self._undone)
        for draft in inflows.drafts():
            assert draft.stored
            draft.facts = moves.undone(draft.facts, self._undone[draft.stored.guid])
        for _, inflow in inflows.items():
            inflow.judge()
        saving.save(client, placed, inflows)
        return list(dict.fromkeys(writes))

    def _writer(self, process: Stored, to: DatasetId, way: list[Departure]) -> Iterator[Write]:
        at, left, facts = self._cutoffs.rows, way[0].left, process.facts
        move = next((each for each in moves.moves_of(facts) if each.left == left), None)
        if not move or 0 < times.read(facts, SUPERSEDED) <= at:
            return
        ran_at = move.last if move.last < at else move.first
        if move.last < at or (self._has_left and ran_at < at):
            for write in self._held(process):
                yield moves.taken_back(write, self._table, ran_at, left)
        last_run = times.last_run(facts)
        # A folder keeps what was put there before.
        is_all = to.system is System.TABLE or times.read(facts, FIRST_RUN) >= left
        if move.last < at and is_all and any(last_run == each.arrived for each in way):
            self._undone[process.guid] = ran_at

    def _reader(self, process: Stored, to: DatasetId, way: list[Departure]) -> Iterator[Write]:
        named = moves.names_of(process.facts)
        if way[0].arrived not in named[1:]:
            return
        read_at = named[named.index(way[0].arrived, 1) - 1]
        moved = way[0]._replace(born=max(way[0].born, self._cutoffs.definition))
        operation = processes.operation(process.facts)
        is_right = moves.reads_the_table(operation, read_at, moved) and not self._has_left
        is_view = self._is_for_views and operation in moves.VIEWS
        if is_view or (read_at < self._cutoffs.definition and not is_right):
            is_current = SUPERSEDED not in process.facts
            for write in self._held(process) if is_current or self._has_left else ():
                back = moves.unfollowed(write, to, self._table, read_at)
                # It may have been withdrawn under that name, as of the departure.
                at = max(write.run.at, way[0].left + 1) if is_current else write.run.at
                yield replace(back, run=replace(back.run, at=at))
            self._undone[process.guid] = times.last_run(process.facts)

    def _held(self, process: Stored) -> list[Write]:
        """Its last run, also if that was under an earlier name."""
        earlier = process.with_facts(times.without(process.facts, FIRST_RUN, SUPERSEDED))
        return recall.writes_held(
            self._client, self._site, [earlier], times.last_run(earlier.facts)
        )
