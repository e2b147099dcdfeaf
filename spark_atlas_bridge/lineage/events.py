"""What readers and importers observe (`Event`), and what destinations are told (`Change`)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from spark_atlas_bridge.lineage.model import ColumnLineage, Dataset, DatasetId, Lineage


@dataclass(frozen=True, slots=True)
class Run:
    """Who did something, and when."""

    job: str
    at: int  # epoch milliseconds; orders replays
    job_is_certain: bool = False  # named by the setting or a scheduler, not by the application
    user: str = ""
    application: str = ""  # empty if nothing ran, as for a loaded script


@dataclass(frozen=True, slots=True)
class Write:
    """Data moved."""

    run: Run
    lineage: Lineage
    rows: int | None = None
    disagreement: str = ""  # how the SQL reader's answer differed from the plan's
    # For each source column in a path or topic, the table columns that are known to feed it.
    beyond: tuple[ColumnLineage, ...] = ()


@dataclass(frozen=True, slots=True)
class Describe:
    """A dataset was created, altered or imported, with no data moving."""

    run: Run
    dataset: Dataset
    created: bool = False
    adds_columns: bool = False  # `dataset.columns` holds just the new or commented ones


@dataclass(frozen=True, slots=True)
class Rename:
    """As a change: rename in place, unless `new` exists already or `old` does not."""

    run: Run
    old: DatasetId
    new: DatasetId
    carried: tuple[str, ...] = ()  # keys of the processes into `old` that follow, under `new`


@dataclass(frozen=True, slots=True)
class Drop:
    """Never delivered: it only tells that a scratch table is gone."""

    run: Run
    dataset: DatasetId


@dataclass(frozen=True, slots=True)
class Skip:
    """A statement that made no lineage, kept for `why` and the counts."""

    run: Run
    reason: str
    dataset: DatasetId | None = None
    failed: bool = False
    unread: bool = False  # it may have changed data, but we cannot say how


@dataclass(frozen=True, slots=True)
class Flow:
    """A process and its column lineage, by their keys."""

    key: str
    column_keys: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Settle:
    """An application of a job named for certain ended, having run just `flows` into `output`.

    What else that job alone wrote there, last run strictly before `run.at`, is retired if
    `replaced_all`, and otherwise marked superseded. Answers with gaps lead to no `Settle`.
    """

    run: Run
    output: DatasetId
    flows: tuple[Flow, ...]
    replaced_all: bool


@dataclass(frozen=True, slots=True)
class Remove:
    """An operator asked to remove one of our processes, or (with no key) an imported dataset."""

    run: Run
    dataset: DatasetId
    process_key: str = ""


Event = Write | Describe | Rename | Drop | Skip
Change = Write | Describe | Rename | Settle | Remove


class Target(NamedTuple):
    """Where a change is bound. Only a sender with the same target delivers it."""

    kind: str
    address: str  # never with credentials
    cluster: str

    def __str__(self) -> str:
        return f"{self.kind} at {self.address}" if self.kind else "no destination"

    @staticmethod
    def nowhere(cluster: str) -> Target:
        """For changes captured with no destination set, which only a `flush` sends on."""
        return Target("", "", cluster)


def subject(item: Change | Drop) -> DatasetId:
    """The dataset that an event or a change is about."""
    match item:
        case Write():
            return item.lineage.output
        case Describe():
            return item.dataset.id
        case Rename():
            return item.new
        case Settle():
            return item.output
        case Drop() | Remove():
            return item.dataset


def mentions(change: Change) -> tuple[DatasetId, ...]:
    """Its subject, and for a write the inputs."""
    return (subject(change), *(change.lineage.inputs if isinstance(change, Write) else ()))
