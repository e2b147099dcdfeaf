"""What a table's departure does to the flows that write or read it.

A process keeps the times of its last few moves, so that a fact which arrives late can undo them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import times
from spark_atlas_bridge.destinations.atlas.times import FIRST_RUN, SUPERSEDED, WITHDRAWN, Facts
from spark_atlas_bridge.lineage import rewriting
from spark_atlas_bridge.lineage.events import Withdraw, Write
from spark_atlas_bridge.lineage.model import DatasetId, Operation, System

_MOVES = "bridgeMoves"
_NAMED = "bridgeNamed"  # each `Write.named_at` that it has had, the present one last
_KEPT = 6
VIEWS = frozenset({Operation.CREATE_VIEW, Operation.ALTER_VIEW})


class Departure(NamedTuple):
    """A table was renamed, or dropped with its files left behind."""

    left: int
    since: int  # its rows were written from then on
    born: int  # it had the name from then on
    arrived: int
    refilled: bool  # its job gave the name to another table, with which the readers stay
    to: DatasetId


class Move(NamedTuple):
    """A flow's runs under a name that its target has left."""

    first: int
    last: int
    left: int


@dataclass(frozen=True, slots=True)
class Moved(Write):
    """A write as Atlas shows it after departures, which no driver reported so."""

    moves: tuple[Move, ...] = ()
    named_before: tuple[int, ...] = ()  # its earlier values of `named_at`
    ended_at: int = 0  # its rows were gone before its target moved


def named_at(write: Write) -> int:
    return write.named_at or write.run.at


def is_aboard(write: Write, departure: Departure) -> bool:
    """Whether the table still had a write's rows, or its location, when it left."""
    if write.lineage.operation is not Operation.LOCATION:
        return departure.since <= write.run.at < departure.left
    return departure.to.system is System.TABLE and departure.born <= write.run.at < departure.left


def carried(write: Write, departure: Departure) -> Moved:
    """The rows reach the new name on arrival, so no earlier overwrite of it has removed them.

    In a folder they lay all along, so there they keep their time.
    """
    moved, at, left = (
        _renamed(write, write.lineage.output, departure.to),
        write.run.at,
        departure.left,
    )
    if departure.to.system is System.PATH:  # the tables behind its sources are traced anew
        inputs = moved.lineage.inputs
        columns = tuple(
            each.with_sources(lambda source: source if source.dataset in inputs else None)
            for each in moved.lineage.columns
        )
        moved = replace(moved, lineage=replace(moved.lineage, columns=columns))
    if all(each.left != left for each in moved.moves):
        moved = replace(moved, moves=(*moved.moves, Move(min(at, left), at, left)))
    return revived(moved, at if departure.to.system is System.PATH else departure.arrived)


def returned(write: Write, departure: Departure) -> Moved:
    """Its rows came back in another table, which does not lie where the first did."""
    moved = carried(write, departure)
    if write.lineage.operation is not Operation.LOCATION:
        return moved
    return replace(moved, lineage=replace(moved.lineage, operation=Operation.INSERT))


def parked(write: Write, departure: Departure) -> Moved:
    """An ended flow goes with its table too, as it would have if it had come in time."""
    moved = carried(write, departure)
    return replace(
        moved, run=write.run, ended_at=moved.ended_at or max(departure.since, write.run.at)
    )


def is_parked(write: Write) -> bool:
    return bool(_moved(write).ended_at)


def there_since(write: Write) -> int:
    """From when its target has had the name that it shows."""
    return max([write.run.at, *(each.left for each in _moved(write).moves)])


def revived(write: Write, at: int) -> Moved:
    """Its rows came back then."""
    moved = _moved(write)
    return replace(moved, run=replace(write.run, at=at), named_at=named_at(write))


def followed(write: Write, old: DatasetId, departure: Departure) -> Moved:
    """A reader of the table, under its new name."""
    moved = _renamed(write, old, departure.to)
    earlier = (*moved.named_before, named_at(write))
    return replace(moved, named_at=departure.arrived, named_before=earlier)


def left_behind(write: Write, old: DatasetId, departure: Departure) -> Moved:
    """A reader of an earlier table of that name, which was taken along with the entity."""
    return _renamed(write, departure.to, old)


def taken_back(write: Write, name: DatasetId, at: int, left: int) -> Moved:
    """As it ran at `at`, before its target left that name."""
    moved = revived(_renamed(write, write.lineage.output, name), at)
    earlier = tuple(each for each in moved.moves if each.left < left)
    return replace(moved, moves=earlier)


def unfollowed(write: Write, now: DatasetId, name: DatasetId, read_at: int) -> Moved:
    """As it read that name at `read_at`."""
    moved = _renamed(write, now, name)
    earlier = tuple(each for each in moved.named_before if each < read_at)
    return replace(moved, named_at=read_at, named_before=earlier)


def withdrawal(write: Write, departure: Departure) -> Withdraw:
    """Of a reader under the name that was left."""
    at = max(departure.left, write.run.at)
    return Withdraw(replace(write.run, at=at), write.lineage.output, write.lineage.key)


def reads_the_table(operation: str, read_at: int, departure: Departure) -> bool:
    """Whether one who read the name then follows the table. A view reads it at all times."""
    since = 0 if operation in VIEWS else departure.born
    is_followed = departure.to.system is System.TABLE and not departure.refilled
    return is_followed and since <= read_at < departure.left


def follows(facts: Facts, departure: Departure) -> bool:
    return reads_the_table(facts.get("operation", ""), names_of(facts)[-1], departure)


def following(facts: Facts, departure: Departure) -> int:
    """The time of a reader's run that follows the table, or 0. It may have read the name since."""
    if follows(facts, departure):
        return times.last_run(facts)
    first, is_later = times.read(facts, FIRST_RUN), times.last_run(facts) > departure.left
    is_plain = _NAMED not in facts or not moves_of(facts)
    return first if is_later and is_plain and reads_the_table("", first, departure) else 0


def earlier_run(write: Write, at: int | None, departure: Departure) -> Write:
    if not at or at == write.run.at:
        return write
    return replace(_moved(write), run=replace(write.run, at=at), named_at=0, named_before=())


def has_followed(facts: Facts, departure: Departure) -> bool:
    return names_of(facts)[-1] >= departure.arrived


def with_name(facts: Facts, departure: Departure) -> Facts:
    """The facts of a reader of a table that was renamed in place."""
    if facts.get("operation") == Operation.LOCATION or not follows(facts, departure):
        return facts
    return _with(facts, moves_of(facts), (*names_of(facts), departure.arrived))


def with_move(facts: Facts, departure: Departure) -> Facts:
    """The facts of a writer of such a table, which is new under its name."""
    left, known = departure.left, moves_of(facts)
    if any(each.left == left for each in known):
        return facts
    move = Move(times.read(facts, FIRST_RUN), times.last_run(facts), left)
    named = names_of(facts) if _NAMED in facts else ()
    if times.read(facts, WITHDRAWN) >= left:  # under the old name, before we knew that it had left
        facts = times.without(facts, WITHDRAWN)
    return _with(times.raised(facts, FIRST_RUN, left), (*known, move), named)


def after(write: Write, facts: Facts) -> Facts:
    """A process's facts with `write` as its last run."""
    moved, named = _moved(write), tuple[int, ...]()
    if moved.ended_at:
        if times.LAST_RUN in facts:
            return facts
        facts = times.raised(facts, FIRST_RUN, there_since(write))
        facts = times.raised(facts, WITHDRAWN, moved.ended_at)
        return _with(facts, moved.moves, ())
    if write.named_at:
        is_repeat = _NAMED in facts and names_of(facts)[-1] >= write.named_at
        if is_repeat and write.run.at == times.last_run(facts) and not isinstance(write, Moved):
            return facts
        named = (*moved.named_before, write.named_at)
    elif write.run.at == times.last_run(facts):
        return facts
    return after_late(write, _with(facts, moved.moves or moves_of(facts), named))


def after_late(write: Write, facts: Facts) -> Facts:
    """A name that a reader has got since outranks its withdrawal."""
    if WITHDRAWN in facts and write.named_at > times.read(facts, WITHDRAWN) >= write.run.at:
        return times.without(facts, WITHDRAWN, SUPERSEDED)
    return facts


def outranks(facts: Facts, withdrawn_at: int) -> bool:
    return _NAMED in facts and names_of(facts)[-1] > withdrawn_at


def undone(facts: Facts, ran_at: int) -> Facts:
    """The facts of a process that is here by mistake, so that any true arrival outranks that."""
    at = times.timestamp(ran_at)
    return times.without(facts, _MOVES, _NAMED, times.STATED) | {times.LAST_RUN: at, WITHDRAWN: at}


def recalled(write: Write, facts: Facts) -> Write:
    """A process's last run, with the moves that it has made."""
    if is_native(facts):
        return write
    *earlier, last = names_of(facts)
    return replace(_moved(write), named_at=last, moves=moves_of(facts), named_before=tuple(earlier))


def is_native(facts: Facts) -> bool:
    """Whether a process has always had the names that it has."""
    return _NAMED not in facts and _MOVES not in facts


def moves_of(facts: Facts) -> tuple[Move, ...]:
    numbers = iter(_numbers(facts, _MOVES))
    return tuple(map(Move, numbers, numbers, numbers))


def names_of(facts: Facts) -> tuple[int, ...]:
    return _numbers(facts, _NAMED) or (times.last_run(facts),)


def _numbers(facts: Facts, key: str) -> tuple[int, ...]:
    return tuple(int(each) for each in facts.get(key, "").split() if each.isdecimal())


def _with(facts: Facts, moves: tuple[Move, ...], named: tuple[int, ...]) -> Facts:
    numbers = {_MOVES: [at for move in moves[-_KEPT:] for at in move], _NAMED: list(named[-_KEPT:])}
    texts = {key: " ".join(map(str, each)) for key, each in numbers.items() if each}
    return times.without(facts, *numbers) | texts


def _moved(write: Write) -> Moved:
    if isinstance(write, Moved):
        return write
    return Moved(
        write.run,
        write.lineage,
        write.rows,
        "",
        write.through_folders,
        write.named_at,
        write.read_at,
    )


def _renamed(write: Write, old: DatasetId, new: DatasetId) -> Moved:
    """It removes no rows from another target, and does not describe the new name."""
    lineage = rewriting.renamed(write.lineage, old, new)
    others = tuple(each for each in lineage.datasets if each.id != new)
    removes = lineage.replaces_all and old != write.lineage.output
    return replace(_moved(write), lineage=replace(lineage, replaces_all=removes, datasets=others))
