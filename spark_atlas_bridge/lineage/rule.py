"""The one rule: a flow is current while its target may still hold rows that it wrote.

A dataset has two cutoffs, and a flow has the time of its last run. Each is the latest of some
facts' times, so the order in which those arrive does not matter, nor does taking one in twice.
The store and every destination keep these times in their own way, and ask here what they mean.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from spark_atlas_bridge.lineage.events import Change, Describe, Drop, Retire, Run, Truncate, Write
from spark_atlas_bridge.lineage.model import Lineage, Operation

_CREATING = frozenset(
    {Operation.CREATE_TABLE_AS, Operation.REPLACE_TABLE_AS, Operation.CREATE_VIEW}
)


class Cutoffs(NamedTuple):
    """What a dataset no longer holds, in epoch milliseconds."""

    rows: int = 0  # all rows written before this time are gone
    definition: int = 0  # it was dropped, created or moved then, so earlier locations are void


class Seen(NamedTuple):
    """What a destination keeps of a process, or of one column's lineage within it."""

    last_run: int
    operation: str = ""  # a value of `Operation`; empty for column lineage, unless of a link
    sole_job: str = ""  # its job, if that is named for certain and no other ever ran it
    has_gaps: bool = False


def latest(cutoffs: Iterable[Cutoffs]) -> Cutoffs:
    """The cutoffs that hold once all of these are known."""
    return Cutoffs(*map(max, zip(Cutoffs(), *cutoffs, strict=True)))


def happened(run: Run) -> bool:
    """Whether it ran or was imported. What a script or a user only states removes no rows."""
    return bool(run.application or run.job_is_certain)


def creates(lineage: Lineage) -> bool:
    """Whether the write made its output anew."""
    return lineage.operation is Operation.CREATE_TABLE_LIKE or (
        lineage.replaces_all and lineage.operation in _CREATING
    )


def cutoffs_of(change: Change) -> Cutoffs:
    """What a change does to the dataset that it is about. For a rename, see `on_arrival`."""
    at = change.run.at if happened(change.run) else 0
    match change:
        case Drop(keeps_rows=True):
            return Cutoffs(0, at)
        case Drop() | Describe(created=True):
            return Cutoffs(at, at)
        case Write(lineage=lineage) if creates(lineage):
            return Cutoffs(at, at)
        case Write(lineage=lineage) if lineage.replaces_all:
            return Cutoffs(at, at if lineage.operation is Operation.LOCATION else 0)
        case Truncate():
            return Cutoffs(at)
    return Cutoffs()


def on_arrival(at: int, reads_itself: bool) -> Cutoffs:
    """A rename gave a table this name. If it was built from the name's old rows, they live on."""
    return Cutoffs() if reads_itself else Cutoffs(at, at)


def is_current(operation: str, last_run: int, cutoffs: Cutoffs) -> bool:
    """A link stands until it is purged, and a location outlasts the rows in it."""
    if operation == Operation.LINK:
        return True
    return last_run >= (cutoffs.definition if operation == Operation.LOCATION else cutoffs.rows)


def is_dropped(dropped_at: int, last_seen: int) -> bool:
    """`last_seen` is the latest time at which the dataset was created, written or read."""
    return dropped_at > last_seen


def may_delete(old: Seen, into_dataset: Iterable[Seen], cutoffs: Cutoffs, retire: Retire) -> bool:
    """Deleting can withdraw the tags that flowed along an edge, so it takes more than having ended.

    `into_dataset` are the processes that the destination has, among which must be what replaces it.
    """
    run = retire.run
    return (
        old.sole_job == run.job
        and old.last_run < run.at
        and not is_current(old.operation, old.last_run, cutoffs)
        and any(each.last_run >= run.at and not each.has_gaps for each in into_dataset)
    )


def was_retired(run: Run, into_dataset: Iterable[Seen], cutoffs: Cutoffs) -> bool:
    """Whether a write that arrives late would have been deleted by now, and so must not be made."""
    return (
        run.job_is_certain
        and run.at < cutoffs.rows
        and any(
            each.sole_job == run.job and each.last_run >= cutoffs.rows and not each.has_gaps
            for each in into_dataset
        )
    )
