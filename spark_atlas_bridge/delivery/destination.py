"""What the sender and the commands need from a catalog."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from spark_atlas_bridge.lineage.events import Change
from spark_atlas_bridge.lineage.model import DatasetId


class Finding(NamedTuple):
    """The result of one check of the set-up."""

    subject: str
    ok: bool
    detail: str  # on failure, also how to fix it


class Request(NamedTuple):
    """One write that a delivery would make."""

    method: str
    url: str
    body: object = None


class Destination(Protocol):
    """A catalog. Making one does no I/O, and one thread uses it at a time."""

    def deliver(self, changes: Sequence[Change]) -> None:
        """Apply `changes` in order, or raise a `DeliveryError`. Repeating them must be harmless.

        `PartlyForbidden` spares the sender the search for the changes that were forbidden.
        """

    def preview(self, changes: Sequence[Change]) -> Iterable[Request]:
        """The writes that `deliver` would make. It may read, but changes nothing."""

    def check(self) -> Iterable[Finding]:
        """Test the address, the login and whatever else delivery depends on."""

    def locate(self, dataset: DatasetId) -> tuple[str, str]:
        """The dataset's name in this catalog, and a link to it (or ""), without any I/O."""
