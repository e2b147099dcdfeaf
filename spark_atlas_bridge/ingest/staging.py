"""The net effect of an application's staging tables and renames.

A table that looks like scratch is held back from its creation, with all that touches it. If it
is dropped, its readers are joined to its sources; if it is renamed, it always had the new name.
A rename of any other table is held too, since the old name may be filled again by a swap.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from spark_atlas_bridge.lineage import rewriting
from spark_atlas_bridge.lineage.events import Describe, Drop, Rename, Skip, Write, mentions, subject
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage, Operation, System
from spark_atlas_bridge.store.holds import Held

Holdable = Write | Describe | Rename

_MOST_HELD = 1000
_CREATING = frozenset(
    {
        Operation.CREATE_TABLE_AS,
        Operation.REPLACE_TABLE_AS,
        Operation.CREATE_TABLE_LIKE,
        Operation.CREATE_VIEW,
        Operation.LOCATION,
    }
)


class Staging:
    """Takes events in order; `released` collects what no longer needs holding."""

    def __init__(
        self,
        scratch: str,
        held: Iterable[Held] = (),
        lookup: Callable[[DatasetId], Dataset | None] = lambda _: None,
    ) -> None:
        self.held = list(held)
        self.released: list[Holdable | Skip] = []
        self._scratch = scratch
        self._lookup = lookup

    def add(self, event: Holdable | Drop, until: int) -> None:
        if isinstance(event, Drop):
            self._drop(event.dataset)
        elif isinstance(event, Rename):
            self._rename(event, until)
        else:
            if _creates(event):
                self._refill(subject(event))
            self._append(event, until)
        self.release()

    def release(self, due: float = 0) -> None:
        """Let go of what was held until `due` or earlier, and of whatever waits for nothing."""
        pinned: set[DatasetId] = set()
        kept = []
        for index, entry in enumerate(self.held):
            overdue = entry.until <= due or index < len(self.held) - _MOST_HELD
            pins = [] if overdue else self._pins(entry)
            if pins or not pinned.isdisjoint(mentions(entry.change)):
                pinned.update(pins)
                kept.append(entry)
            elif entry.refilled and isinstance(entry.change, Rename):
                self.released += self._in_place_of(entry.change, self.held[index:])
            else:
                self.released.append(_unless_its_own_template(entry.change))
        self.held = kept

    def _in_place_of(self, rename: Rename, later: Sequence[Held]) -> list[Write]:
        """The old name keeps its lineage, so a flow must lead on to where its rows went.

        Scratch that nothing reads gets none, as its name may be a new one every night.
        """
        writes = (entry.change.lineage for entry in later if isinstance(entry.change, Write))
        if reader := next((each for each in writes if rename.new in each.inputs), None):
            known = next((each for each in reader.datasets if each.id == rename.new), None)
        elif _is_scratch(self._scratch, rename.new):
            return []
        else:  # unlike a staging table, any other may have been refilled with other columns
            known = self._lookup(rename.old) if _is_scratch(self._scratch, rename.old) else None
        return [rewriting.as_copy(rename, known.columns if known else ())]

    def _pins(self, entry: Held) -> list[DatasetId]:
        change = entry.change
        if isinstance(change, Rename):
            return [change.new]
        table = subject(change)
        return [table] if _creates(change) and _is_scratch(self._scratch, table) else []

    def _append(self, change: Holdable, until: int) -> None:
        self.held.append(Held(self.held[-1].position + 1 if self.held else 0, until, change))

    def _origin(self, table: DatasetId) -> int | None:
        """Where the held table that now has this name came into being."""
        found = (index for index, entry in enumerate(self.held) if table in self._pins(entry))
        return next(found, None)

    def _refill(self, table: DatasetId) -> None:
        """The name lives on, so its entity and tags must stay where they are."""
        self.held = [
            replace(entry, refilled=True)
            if isinstance(entry.change, Rename) and entry.change.old == table
            else entry
            for entry in self.held
        ]

    def _rename(self, rename: Rename, until: int) -> None:
        self._refill(rename.new)
        if (origin := self._origin(rename.old)) is None:
            self._append(rename, until)
        else:
            self.held[origin:] = [_as_of(rename, entry) for entry in self.held[origin:]]
            self._rename_from(origin, rename.old, rename.new)

    def _rename_from(self, origin: int, old: DatasetId, new: DatasetId) -> None:
        entries = (
            replace(e, change=rewriting.renamed(e.change, old, new)) for e in self.held[origin:]
        )
        self.held[origin:] = [
            entry
            for entry in entries
            if not (isinstance(entry.change, Rename) and entry.change.old == entry.change.new)
        ]

    def _drop(self, table: DatasetId) -> None:
        if (origin := self._origin(table)) is None:
            return
        first = self.held[origin].change
        if isinstance(first, Rename):
            self._rename_from(origin, table, first.old)
        else:
            self.held[origin:] = self._bridged(self.held[origin:], table)

    def _bridged(self, entries: Sequence[Held], table: DatasetId) -> list[Held]:
        content = Lineage(Operation.INSERT, table, ())
        remaining = []
        for entry in entries:
            change = entry.change
            if isinstance(change, Write) and table in change.lineage.inputs:
                change = replace(change, lineage=rewriting.bridged(change.lineage, content))
                entry = replace(entry, change=change)
            if subject(change) != table:
                remaining.append(entry)
            elif isinstance(change, Write):
                content = _after(content, change.lineage)
                reason = "a staging table, dropped by the same job: its readers show its sources"
                self.released.append(Skip(change.run, reason, table))
        return remaining


def _as_of(rename: Rename, entry: Held) -> Held:
    """Rows reach the new name at the rename: until then, its readers saw what it held before."""
    change = entry.change
    if isinstance(change, Write) and change.lineage.output == rename.old:
        return replace(entry, change=replace(change, run=replace(change.run, at=rename.run.at)))
    return entry


def _after(content: Lineage, write: Lineage) -> Lineage:
    if write.operation is Operation.CREATE_TABLE_LIKE:  # a template gives no rows
        return content
    return rewriting.combined([write] if write.replaces_all else [content, write])


def _unless_its_own_template(change: Holdable) -> Holdable | Skip:
    if (
        isinstance(change, Write)
        and change.lineage.operation is Operation.CREATE_TABLE_LIKE
        and change.lineage.inputs == (change.lineage.output,)
    ):
        return Skip(change.run, "a staging table took the name of its template", subject(change))
    return change


@lru_cache(maxsize=4 * _MOST_HELD)  # each event asks again of all that is held
def _is_scratch(pattern: str, table: DatasetId) -> bool:
    return table.system is System.TABLE and bool(re.search(pattern, str(table), re.IGNORECASE))


def _creates(change: Write | Describe) -> bool:
    return change.created if isinstance(change, Describe) else change.lineage.operation in _CREATING
