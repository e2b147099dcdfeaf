"""What readers and importers observe (`Event`), and what destinations are told (`Change`)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from spark_atlas_bridge.lineage.model import ColumnLineage, Dataset, DatasetId, Lineage
from spark_atlas_bridge.lineage.uses import Access


@dataclass(frozen=True, slots=True)
class Run:
    """Who did something, and when."""

    job: str
    at: int  # epoch milliseconds
    job_is_certain: bool = False  # named by the setting or a scheduler, not by the application
    user: str = ""
    application: str = ""  # empty if nothing ran, as for a loaded script
    imported: bool = False  # a catalog told of it, so none is told; other runs may be unknown


@dataclass(frozen=True, slots=True)
class Write:
    """Data moved."""

    run: Run
    lineage: Lineage
    rows: int | None = None
    disagreement: str = ""  # how the SQL reader's answer differed from the plan's
    # For each source column in a folder or topic, the table columns that are known to feed it.
    through_folders: tuple[ColumnLineage, ...] = ()
    named_at: int = 0  # when its inputs bore these names, if that was not at `run.at`
    read_at: int = 0  # when its inputs were read, if a staging table or a rename lay between
    reads_since: int | None = None  # the earliest that it may have read its inputs


@dataclass(frozen=True, slots=True)
class Describe:
    """A dataset was created, altered or imported, with no data moving."""

    run: Run
    dataset: Dataset
    created: bool = False
    adds_columns: bool = False  # `dataset.columns` holds just the new or commented ones


@dataclass(frozen=True, slots=True)
class Truncate:
    """All rows were removed from a dataset, which still exists."""

    run: Run
    dataset: DatasetId


@dataclass(frozen=True, slots=True)
class Drop:
    """A table or view was dropped. No destination deletes it."""

    run: Run
    dataset: DatasetId
    is_database: bool = False  # with CASCADE; the store puts the tables that it knows in its place
    keeps_rows: bool = False  # as a change: only its location ends, as another table has the name


@dataclass(frozen=True, slots=True)
class Rename:
    """The rows that `old` held are now in `new`.

    As a change, it stands for a whole chain of renames, and does nothing to `old` if that is not
    renamed in place: a `Drop`, or whatever filled the name again, follows.
    """

    run: Run
    old: DatasetId
    new: DatasetId
    carried: tuple[str, ...] = ()  # keys of the processes into `old` that follow, under `new`
    refilled: bool = False  # another table has taken the old name, so its entity must stay
    left_at: int = 0  # when the rows left `old`, if that was before `run.at`


@dataclass(frozen=True, slots=True)
class RenameColumn:
    """A column was renamed, or dropped if `new` is empty. Both names are in lower case."""

    run: Run
    dataset: DatasetId
    old: str
    new: str = ""


@dataclass(frozen=True, slots=True)
class Skip:
    """A statement that made no lineage, kept for `why` and the counts."""

    run: Run
    reason: str
    dataset: DatasetId | None = None
    failed: bool = False
    unread: bool = False  # it may have changed data, but we cannot say how


@dataclass(frozen=True, slots=True)
class Read:
    """A query that wrote nothing. It is kept as usage, and no destination is told."""

    run: Run
    accesses: tuple[Access, ...] = ()
    datasets: tuple[Dataset, ...] = ()  # what is known of those
    unseen: str = ""  # why it may have read other datasets as well
    # The number and time of each one. Without any, its time and content tell it apart.
    executions: tuple[tuple[int, int], ...] = ()
    weight: int = 1  # how many queries each of those is
    is_statement: bool = False  # not so for a part of one that is counted already
    sees_into_views: bool = True  # `accesses` also has the tables behind stored views


@dataclass(frozen=True, slots=True)
class Withdraw:
    """Marks a process superseded, as its flow is now shown under other names.

    With `column_keys`, only that column lineage is marked. A run after `run.at` outranks it.
    """

    run: Run
    dataset: DatasetId
    process_key: str
    column_keys: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Retire:
    """Allows the deletion of a job's ended flows into a dataset; `rule.may_delete` says which.

    An application of the job began at `run.at`, replaced all of the dataset without reading its
    old rows, and ended with every statement seen.
    """

    run: Run
    dataset: DatasetId


@dataclass(frozen=True, slots=True)
class Remove:
    """An operator asked to remove one of our processes, or (with no key) an imported dataset."""

    run: Run
    dataset: DatasetId
    process_key: str = ""


Event = Write | Describe | Truncate | Drop | Rename | RenameColumn | Skip | Read
Change = Write | Describe | Truncate | Drop | Rename | RenameColumn | Withdraw | Retire | Remove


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


def subject(change: Change) -> DatasetId:
    """The dataset that a change is about."""
    match change:
        case Write():
            return change.lineage.output
        case Describe():
            return change.dataset.id
        case Rename():
            return change.new
    return change.dataset


def mentions(change: Change) -> tuple[DatasetId, ...]:
    """Its subject, and for a write the inputs."""
    return (subject(change), *(change.lineage.inputs if isinstance(change, Write) else ()))
