"""The files of an external table stay when it is dropped, so its flows go to its folder."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas import layout, moves, processes, recall, times
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.departures import Notes
from spark_atlas_bridge.destinations.atlas.inflows import Inflow
from spark_atlas_bridge.destinations.atlas.moves import Departure
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.atlas.times import FIRST_RUN
from spark_atlas_bridge.destinations.entities import Stored
from spark_atlas_bridge.lineage.events import Change, Drop, Rename, Truncate, Write
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Operation, System, TableType


class Leaving:
    """`table` is as Atlas has it since `placed_at`, and so may be a later one."""

    def __init__(
        self, client: Client, site: Site, drop: Drop, table: Dataset, placed_at: int, inflow: Inflow
    ) -> None:
        self._client = client
        self._site = site
        self._drop = drop
        self._table = table
        self._placed_at = placed_at
        self._inflow = inflow
        at = drop.run.at
        into = [e.stored.with_facts(e.facts) for e in inflow.drafts.values() if e.stored]
        # What began at that very time is the next table's.
        into = [each for each in into if times.read(each.facts, FIRST_RUN) < at]
        self._locations = [e for e in into if processes.operation(e.facts) is Operation.LOCATION]
        self._writers = [each for each in into if each not in self._locations]
        self._is_this_table = max(inflow.cutoffs.definition, placed_at) <= at
        self._own = layout.exact_path(table.location) if table.location else None

    def leave_rows(self, notes: Notes, deliver: Callable[[Sequence[Change]], object]) -> bool:
        """Returns whether it is news that the rows went to a folder."""
        run, name = self._drop.run, self._drop.dataset
        if has_rows := self._drop.keeps_rows and self._inflow.cutoffs.rows < run.at:
            back = Departure(run.at, 0, 0, run.at, True, name)
            deliver([moves.returned(each, back) for each in self._held(self._locations)])
        if not (folder := self._folder()):
            return False
        if (known := notes.at(name, run.at)) and known.to.system is not System.PATH:
            return False  # it was renamed
        move = Rename(run, name, folder, refilled=has_rows)
        departure = notes.departure(move, self._inflow.history)
        began = (times.read(each.facts, FIRST_RUN) for each in self._locations)
        is_whole = self._is_this_table and folder == self._own
        if is_whole and departure.since > max([departure.born, *began]):
            deliver([Truncate(replace(run, at=departure.since), folder)])
        # A table that is created after this one was last seen there is another.
        seen = [min(times.last_observed(each.facts), run.at) for each in self._current_locations()]
        departure = departure._replace(born=max(departure.born, *(seen or [self._placed_at])))
        deliver([moves.carried(each, departure) for each in self._held(self._writers)])
        notes.add(name, run, departure)
        return known is None

    def _folder(self) -> DatasetId | None:
        shown = [
            layout.identify(name, self._site)
            for each in self._current_locations()
            for name in each.ends("inputs")
        ]
        if self._table.type is TableType.MANAGED:
            is_another = self._drop.keeps_rows or not self._is_this_table
            return next((each for each in shown if each != self._own and is_another), None)
        is_external = self._table.type is TableType.EXTERNAL and not self._locations
        if self._own and self._is_this_table and (shown or is_external):
            return self._own
        return next(iter(shown), None)

    def _current_locations(self) -> list[Stored]:
        """An earlier table of that name may have had the same process, by reading the folder."""
        at = self._drop.run.at
        current = (each for each in self._locations if times.was_current(each.facts, at))
        return [each for each in current if min(times.last_run(each.facts), self._placed_at) <= at]

    def _held(self, into: list[Stored]) -> list[Write]:
        return recall.writes_held(self._client, self._site, into, self._drop.run.at)
