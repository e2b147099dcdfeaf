"""What the store keeps: facts, and the entries that `replay` derives from them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple, Protocol

from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import (
    Describe,
    Drop,
    Rename,
    RenameColumn,
    Run,
    Truncate,
    Write,
)
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage
from spark_atlas_bridge.lineage.rule import Cutoffs


class What(IntEnum):
    """Stored as numbers. Facts of one millisecond count in this order, so rows survive a tie."""

    DROP = 1
    LEAVE = 2  # a rename, under the old name
    ARRIVE = 3  # the same rename, under the new name
    CREATE = 4
    KEEP = 5  # a table that looked like staging has been delivered as a real one
    TRUNCATE = 6
    RENAME_COLUMN = 7
    DESCRIBE = 8
    WRITE = 9
    FAILURE = 10
    END = 11  # a catalog shows an imported flow as ended


Position = tuple[float, int]
"""A place among a dataset's facts: a time, and a value of `What`."""

END: Position = (math.inf, 0)
# The `detail` of a description that is partial, and of one that a reader of the table gave.
ADDS_COLUMNS, ONLY_READ = "adds columns", "only read"
REDEFINED = "redefined"  # in the `detail` of an imported emptying that voids locations too


def before(at: int) -> Position:
    return (at, 0)


def after(at: int) -> Position:
    return (at, len(What) + 1)


def on_arriving(at: int) -> Position:
    """Just after a rename has given a table this name."""
    return (at, What.ARRIVE + 1)


class Fact(NamedTuple):
    """One thing that happened to one dataset."""

    what: What
    dataset: DatasetId
    run: Run
    lineage: Lineage | None = None
    rows: int | None = None
    description: Dataset | None = None
    other: DatasetId | None = None  # a rename's other name
    detail: tuple[
        str, ...
    ] = ()  # a column's names, a failure's reason, or a kept table's processes
    is_scratch: bool = False  # the dataset's name matched the job's `scratch` setting
    read_at: int = 0  # of an imported write, as in `Flow`
    reads_since: int | None = None

    @property
    def position(self) -> Position:
        return (self.run.at, self.what)


class Step(IntEnum):
    """Stored as numbers. The first three are about one flow, and the rest about the dataset."""

    WRITTEN = 1
    MOVED = 2  # the flow went to another name with its target
    WITHDRAWN = 3  # the flow is shown otherwise from now on, as an input or a column was renamed
    CREATED = 4
    DESCRIBED = 5
    EMPTIED = 6
    DROPPED = 7
    LEFT = 8
    ARRIVED = 9
    COLUMN_RENAMED = 10


class Flow(NamedTuple):
    """One job's writes with one lineage, as it is shown: under today's names, and bridged."""

    lineage: Lineage
    run: Run  # the last
    rows: int | None = None
    read_at: int = 0  # when its inputs were read, if a staging table lay between


class Entry(NamedTuple):
    """One step in what a dataset holds, with the cutoffs from then on."""

    step: Step
    run: Run  # of the fact that caused it
    cutoffs: Cutoffs
    flow: Flow | None = None


class Past(Protocol):
    """What a replay may ask of the store. Entries are those derived so far."""

    def previous(self, dataset: DatasetId, position: Position) -> Fact | None:
        """The last drop, rename, creation or keeping before this position."""

    def next(self, dataset: DatasetId, position: Position) -> Fact | None:
        """The first such fact after it."""

    def kept(self, dataset: DatasetId, application: str) -> list[Fact]:
        """The application's `KEEP` facts."""

    def between(self, dataset: DatasetId, start: Position, end: Position) -> list[Fact]:
        """All facts from `start` up to `end`, in order."""

    def located(self, table: DatasetId, position: Position) -> Dataset | None:
        """The last description before this position that has the table's location."""

    def other_names(self, dataset: DatasetId) -> list[DatasetId]:
        """A table's folders, or the tables that have ever lain in a folder."""

    def is_read_by_others(self, folder: DatasetId, table: DatasetId) -> bool:
        """Whether a write into any other dataset than the table has ever read the folder."""

    def flows(self, dataset: DatasetId, at: int) -> list[Flow]:
        """Those that were current just before that time."""

    def cutoffs(self, dataset: DatasetId, at: int) -> Cutoffs:
        """As they were just before that time."""


def facts_of(
    event: Write | Describe | Truncate | Drop | Rename | RenameColumn,
    scratch: Iterable[DatasetId] = (),
) -> Iterator[Fact]:
    """`scratch` are the event's datasets whose names look like staging."""
    for fact in _facts(event):
        yield fact._replace(is_scratch=True) if fact.dataset in scratch else fact


def _facts(event: Write | Describe | Truncate | Drop | Rename | RenameColumn) -> Iterator[Fact]:
    run = event.run
    match event:
        case Write(lineage=lineage):
            what = What.CREATE if rule.creates(lineage) and rule.happened(run) else What.WRITE
            described = next((each for each in lineage.datasets if each.id == lineage.output), None)
            fact = Fact(what, lineage.output, run, lineage.bare(), event.rows, described)
            yield fact._replace(reads_since=event.reads_since)
        case Describe(dataset=dataset):
            what = What.CREATE if event.created and rule.happened(run) else What.DESCRIBE
            detail = (ADDS_COLUMNS,) if event.adds_columns else ()
            yield Fact(what, dataset.id, run, description=dataset, detail=detail)
        case Truncate():
            yield Fact(What.TRUNCATE, event.dataset, run)
        case Drop():
            yield Fact(What.DROP, event.dataset, run)
        case Rename(old=old, new=new) if old != new:
            run = replace(run, at=event.left_at or run.at)
            yield Fact(What.LEAVE, old, run, other=new)
            yield Fact(What.ARRIVE, new, run, other=old)
            if event.refilled:  # another store says so, and may not tell us by what
                yield Fact(What.CREATE, old, run)
        case RenameColumn():
            yield Fact(What.RENAME_COLUMN, event.dataset, run, detail=(event.old, event.new))
