"""What every importer offers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage


class Problem(NamedTuple):
    """One object could not be read, and the import went on without it."""

    subject: str
    message: str  # the cause and the next step

    def __str__(self) -> str:
        return f"{self.subject}: {self.message}"


Finding = Dataset | Lineage | Problem


class Unreadable(BridgeError):
    """The system refused one request. Any other `BridgeError` ends the import."""


class Catalog(Protocol):
    origin: str
    """Names the server or cluster. It is the same in every import, and holds no secret."""

    def read(self) -> Iterator[Finding]:
        """Yields the selected datasets, each before the lineage into it."""

    def is_gone(self, dataset: DatasetId) -> bool:
        """Whether the dataset no longer exists. Raises `Unreadable` if the system will not say.

        Being absent from `read` proves nothing, as listings leave out what a user may not see.
        """
