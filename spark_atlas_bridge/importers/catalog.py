"""What every importer offers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage


class Problem(NamedTuple):
    """Something that could not be read, while the rest could."""

    subject: str
    message: str  # the cause and the next step

    def __str__(self) -> str:
        return f"{self.subject}: {self.message}"


Finding = Dataset | Lineage | Problem


class Unreadable(BridgeError):
    """The system refused one request. Any other `BridgeError` ends the import."""


class Catalog(Protocol):
    origin: str
    """Which server or cluster this is, the same from one import to the next; holds no secret."""

    def read(self) -> Iterator[Finding]:
        """The selected datasets, each before the lineage into it."""

    def is_gone(self, dataset: DatasetId) -> bool:
        """Whether the system says that there is no such dataset; `Unreadable` if it will not say.

        Being absent from `read` proves nothing, as listings leave out what a user may not see.
        """
