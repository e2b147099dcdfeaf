"""What a statement can come to, besides `Lineage` and `Unreadable`."""

from __future__ import annotations

from typing import NamedTuple

from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage


class Defined(NamedTuple):
    """A table or view was created or altered; a statement's lineage comes after this."""

    dataset: Dataset
    created: bool = True


class Commented(NamedTuple):
    """`dataset` holds just the new comment, or just the columns that have one."""

    dataset: Dataset


class Renamed(NamedTuple):
    old: DatasetId
    new: DatasetId


class Dropped(NamedTuple):
    dataset: DatasetId


Outcome = Lineage | Defined | Commented | Renamed | Dropped
