"""Tables that one application only passes rows through: staging tables, and chains of renames."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spark_atlas_bridge.lineage.facts import END, Fact, Past, Position, What, after, before
from spark_atlas_bridge.lineage.model import DatasetId

_MOST_RENAMES = 100


class Passage(NamedTuple):
    """One table, from its creation under a scratch name or its first rename, within an application.

    It ends when the table is dropped or kept, gets its old name back, or leaves staging for a name
    that is not scratch.
    """

    start: Fact
    names: tuple[DatasetId, ...]
    arrived: Fact  # by which it got its last name
    is_over: bool = False
    is_dropped: bool = False

    @property
    def is_staged(self) -> bool:
        """Whether the application created it, so that all of its content is known."""
        return self.start.what is What.CREATE

    @property
    def leaves_no_name(self) -> bool:
        """Whether it was dropped, or is back where it began."""
        return self.is_dropped or (not self.is_staged and self.names[0] == self.names[-1])

    def hides(self, name: DatasetId) -> bool:
        """Whether no catalog needs to hear of the table under this name."""
        return self.is_dropped or name != self.names[-1]


def passage_at(past: Past, name: DatasetId, position: Position) -> Passage | None:
    """None for an ordinary table. The facts after `position` count too."""
    if (passage := _so_far(past, name, position)) is None:
        return None
    application = passage.start.run.application
    while (fact := past.next(name, position)) and fact.run.application == application:
        position = fact.position
        if fact.what is What.DROP:
            return passage._replace(is_over=True, is_dropped=not _is_refresh(past, passage, fact))
        if fact.what is What.LEAVE and fact.other:
            name, position = fact.other, (fact.run.at, What.ARRIVE)
            arrived = past.next(name, fact.position) or fact
            passage = _renamed(passage, arrived)
        if fact.what is What.KEEP or passage.is_over:
            return passage._replace(is_over=True)
    return passage._replace(is_over=fact is not None)


def is_refilled(past: Past, left: Fact) -> bool:
    """Whether the application that renamed a table away has put another under its name."""
    following = past.next(left.dataset, left.position)
    return bool(
        following
        and following.what in (What.CREATE, What.ARRIVE)
        and following.run.application == left.run.application
    )


def created_at(past: Past, rename: Fact) -> int:
    """When the renamed table was created, under any name; 0 if that was not seen."""
    starts = (start for _, start, _ in _stays(past, rename) if start)
    return next((start.run.at for start in starts if start.what is What.CREATE), 0)


def last_written_at(past: Past, rename: Fact, since: int) -> int:
    """When the renamed table was last written, under any name, or `since` if that is later."""
    for name, start, end in _stays(past, rename):
        facts = past.between(name, max(before(since), start.position if start else before(0)), end)
        if times := [fact.run.at for fact in facts if fact.lineage]:
            return max(times)
    return since


def was_emptied_since(past: Past, rename: Fact, since: int) -> bool:
    """Whether the renamed table has lost its rows under a name that it got then or later."""
    return any(
        past.cutoffs(name, int(end[0])).rows > start.run.at
        for name, start, end in _stays(past, rename)
        if start and start.run.at >= since
    )


def _stays(past: Past, rename: Fact) -> Iterator[tuple[DatasetId, Fact | None, Position]]:
    """Back from a rename: each name of the table, the fact that began that stay, and its end."""
    start: Fact | None = rename
    for _ in range(_MOST_RENAMES):
        if start is None or start.what in (What.CREATE, What.DROP):
            return
        name, end = start.dataset, start.position
        if start.what is What.ARRIVE and start.other:
            name, end = start.other, before(start.run.at)
        start = past.previous(name, end)
        yield name, start, end


def processes_of(past: Past, passage: Passage, end: Position = END) -> tuple[str, ...]:
    """The keys of the writes that filled a staged table."""
    facts = past.between(passage.start.dataset, passage.start.position, end)
    return tuple(sorted({fact.lineage.key for fact in facts if fact.lineage}))


def first_affected(past: Past, name: DatasetId, at: int) -> list[tuple[DatasetId, int]]:
    """The names, and the times from which, a new fact may change how earlier reads are shown."""
    previous = past.previous(name, before(at))
    if previous and previous.what is What.LEAVE:  # it may now count as refilled
        return [(name, previous.run.at)]
    if passage := _so_far(past, name, before(at)):
        return [(each, passage.start.run.at) for each in passage.names]
    return [(name, at)]


def _so_far(past: Past, name: DatasetId, position: Position) -> Passage | None:
    arrivals: list[Fact] = []
    fact = past.previous(name, position)
    application = fact.run.application if fact else ""
    while fact and application and fact.run.application == application:
        if fact.what is not What.ARRIVE or not fact.other or len(arrivals) == _MOST_RENAMES:
            break
        arrivals.append(fact)
        fact = past.previous(fact.other, before(fact.run.at))
    passage = None
    if fact and fact.what is What.CREATE and fact.is_scratch:
        own = application and fact.run.application == application
        passage = Passage(fact, (fact.dataset,), fact) if own else None
    for arrival in reversed(arrivals):
        if passage is None or passage.is_over:
            passage = Passage(arrival, (arrival.other or name,), arrival)
        passage = _renamed(passage, arrival)
    return None if passage is None or passage.is_over else passage


def _renamed(passage: Passage, arrival: Fact) -> Passage:
    is_over = not arrival.is_scratch if passage.is_staged else arrival.dataset == passage.names[0]
    return Passage(passage.start, (*passage.names, arrival.dataset), arrival, is_over)


def _is_refresh(past: Past, passage: Passage, drop: Fact) -> bool:
    """A table that its application drops, fills again the same way and keeps is a real one."""
    if not passage.is_staged or len(passage.names) > 1:
        return False
    kept = [fact.detail for fact in past.kept(drop.dataset, drop.run.application)]
    return bool(kept) and processes_of(past, passage, after(drop.run.at - 1)) in kept
