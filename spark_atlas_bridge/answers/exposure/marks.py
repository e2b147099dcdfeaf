"""Where in a dataset the value lies, and how it got there."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.lineage.states import State
from spark_atlas_bridge.store.history import Unread

# In place of a column. No stored column has either name.
ANY = "*"  # any or all of them
ROWS = ""  # none of them, but the value chose or arranged the rows

RENAME, UNREAD = "RENAME", "UNREAD"  # in place of an operation

# Past this many in one dataset, a field stands for all that is within its first step.
_MOST_SPOTS = 8192


class Layout(NamedTuple):
    """How rows were written into a folder or topic, which a reader may name otherwise."""

    columns: tuple[str, ...]  # in their order
    format: str = ""  # empty if it is not known
    keys: frozenset[str] = frozenset()  # of the JSON documents in a text file


class Spot(NamedTuple):
    """The value may be anywhere within this field."""

    column: str
    path: Path
    state: State
    layout: Layout | None = None


class Via(NamedTuple):
    """What brought the value a step on."""

    operation: str
    job: str = ""
    at: int | None = None
    cluster: str = ""
    lineage: int = 0  # in place of those three, if it is not known which of its runs it was


@dataclass(slots=True, eq=False)
class Trace:
    """One way to a spot, from its end."""

    dataset: int
    spot: Spot
    via: Via | None = None
    before: Trace | None = None
    gap: str = ""


Marks = dict[Spot, Trace]
"""What one dataset holds."""


def covers(marks: Marks, spot: Spot) -> bool:
    if spot in marks:
        return True
    column, path, state, layout = spot
    return any((column, path[:depth], state, layout) in marks for depth in range(len(path)))


def add(marks: Marks, trace: Trace) -> bool:
    """Returns whether it says anything new. The trace may be widened to a field around it."""
    spot = trace.spot
    if spot.path and len(marks) >= _MOST_SPOTS:
        trace.spot = spot = spot._replace(path=spot.path[: int(len(marks) < 2 * _MOST_SPOTS)])
    if covers(marks, spot) if spot.path else spot in marks:
        return False
    marks[spot] = trace
    return True


def joined(marks: Marks, traces: Iterable[Trace]) -> Marks:
    """`marks` is left as it is, and returned if the traces say nothing new."""
    found = marks
    for trace in traces:
        if found is marks:
            if marks and covers(marks, trace.spot):
                continue
            found = dict(marks)
        add(found, trace)
    return found


def unread(dataset: int, statement: Unread) -> Trace:
    """Nothing tells what such a statement read, so it may have been the value."""
    via = Via(UNREAD, statement.job, statement.at)
    return Trace(dataset, Spot(ANY, (), State.UNKNOWN), via, None, statement.reason)


def moved(traces: Iterable[Trace], dataset: int, via: Via) -> list[Trace]:
    """The same rows under another name."""
    return [Trace(dataset, each.spot, via, each) for each in traces]


def with_column_renamed(traces: Iterable[Trace], old: str, new: str, via: Via) -> list[Trace]:
    """Only those in the column, and none if it was dropped."""
    return [
        Trace(each.dataset, each.spot._replace(column=new), via, each)
        for each in traces
        if new and each.spot.column == old
    ]
