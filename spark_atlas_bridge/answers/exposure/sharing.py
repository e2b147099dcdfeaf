"""What a fact does to the rows of its own dataset, and to those that it shares with others.

A table, its folder, and other tables with the same location are names for the same rows.
"""

from __future__ import annotations

from collections.abc import Iterable

from spark_atlas_bridge.answers.edges import VIEWS
from spark_atlas_bridge.answers.exposure import files
from spark_atlas_bridge.answers.exposure.marks import Trace
from spark_atlas_bridge.answers.exposure.places import Places
from spark_atlas_bridge.answers.exposure.tracks import Tracks
from spark_atlas_bridge.lineage.facts import What
from spark_atlas_bridge.lineage.model import Operation, System, TableType
from spark_atlas_bridge.store.journal import Noted, Timeline

_GIVING_NO_FILES = VIEWS | {Operation.LOCATION.value, Operation.CREATE_TABLE_LIKE.value}


class Sharing:
    """A time stands for the instant just before it."""

    def __init__(self, places: Places, tracks: Tracks) -> None:
        self._places = places
        self._tracks = tracks

    def is_shared(self, one: Timeline, other: Timeline, at: int) -> bool:
        tracks = self._tracks
        if one.system == System.PATH:
            return tracks.folder(other, at) == one
        if other.system == System.PATH:
            return tracks.folder(one, at) == other
        mine, theirs = tracks.located(one, at), tracks.located(other, at)
        return bool(mine and theirs and mine.location == theirs.location)

    def passed(
        self, traces: Iterable[Trace], source: Timeline, target: Timeline, at: int
    ) -> list[Trace]:
        """The marks of one name as the other shows them, while they share their rows."""
        tracks = self._tracks
        if source.system != System.PATH:
            table, folder = tracks.located(source, at), tracks.folder(source, at)
            traces = files.in_folder(traces, table, folder.dataset) if table and folder else ()
        if target.system != System.PATH:
            table, newest = tracks.located(target, at), self._places.newest(target.dataset)
            added = {each.name.lower() for each in newest.columns}
            traces = files.in_table(traces, table, target.dataset, added) if table else ()
        return list(traces)

    def empties(self, timeline: Timeline, owner: Timeline, fact: Noted) -> bool:
        """Whether none of the earlier rows of `timeline` are left after a fact of `owner`."""
        what, is_run = fact.what, bool(fact.application)
        if owner == timeline:
            if what == What.WRITE and is_run:
                operation, replaces, _ = self._places.journal.manner(fact.content)
                return replaces or operation in VIEWS
            return what <= What.ARRIVE or what == What.TRUNCATE or (what == What.CREATE and is_run)
        at = fact.at + (what > What.LEAVE)
        if not (self._removes_files(owner, fact) and self.is_shared(owner, timeline, at)):
            return False
        if timeline.system != System.PATH:
            return True
        table = self._tracks.located(owner, at)
        return bool(table and table.location == timeline.name)  # and not just one dated part

    def taken(self, timeline: Timeline, fact: Noted) -> Timeline | None:
        """The folder whose rows a table has from this fact of its own on, and had not before."""
        if timeline.dataset not in self._places.folders or self._removes_files(timeline, fact):
            return None
        tracks = self._tracks
        was, table = (tracks.located(timeline, at) for at in (fact.at, fact.at + 1))
        is_new = fact.what == What.CREATE or not (was and table and was.location == table.location)
        return tracks.folder(timeline, fact.at + 1) if is_new and fact.what != What.ARRIVE else None

    def _removes_files(self, owner: Timeline, fact: Noted) -> bool:
        if fact.what in (What.DROP, What.LEAVE) and owner.system != System.PATH:
            table = self._tracks.located(owner, fact.at)
            return bool(table and table.type is TableType.MANAGED)
        if fact.what in (What.CREATE, What.WRITE) and fact.content and fact.application:
            operation, replaces, _ = self._places.journal.manner(fact.content)
            return replaces and operation not in _GIVING_NO_FILES
        # An imported emptying may be a drop that left the files, and if not is told of both names.
        is_imported = not fact.application and bool(fact.content)
        return fact.what in (What.TRUNCATE, What.DROP) and not is_imported
