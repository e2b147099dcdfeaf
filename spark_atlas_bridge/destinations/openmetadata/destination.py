"""OpenMetadata over REST."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from urllib.parse import quote

from spark_atlas_bridge.delivery.destination import Finding, Request
from spark_atlas_bridge.destinations.dispatch import dispatch, preview
from spark_atlas_bridge.destinations.openmetadata import checks, columns, lineage, places
from spark_atlas_bridge.destinations.openmetadata.catalog import Catalog
from spark_atlas_bridge.destinations.openmetadata.client import Client
from spark_atlas_bridge.errors import DeliveryError
from spark_atlas_bridge.lineage.events import Change, Describe, Remove, Rename, Settle, Write
from spark_atlas_bridge.lineage.model import Column, DatasetId
from spark_atlas_bridge.lineage.rewriting import as_copy
from spark_atlas_bridge.settings import Settings


class OpenMetadata:
    """A `Destination` that keeps nothing between calls."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = Client(settings)

    def deliver(self, changes: Sequence[Change]) -> None:
        catalog = Catalog(self._client, self._settings)
        for _, group in groupby(changes, type):
            alike = list(group)
            catalog.describe([each for each in alike if isinstance(each, Describe)])
            for change in alike:
                _apply(catalog, change)

    def preview(self, changes: Sequence[Change]) -> Iterable[Request]:
        return preview(self._client, self.deliver, changes)

    def check(self) -> Iterator[Finding]:
        try:
            yield checks.version(self._client)
            yield from checks.placement(self._client, self._settings)
        except DeliveryError as error:
            yield Finding("OpenMetadata", False, str(error))

    def locate(self, dataset: DatasetId) -> tuple[str, str]:
        place = places.of_dataset(dataset, self._settings)
        return place.fqn, f"{self._client.address}/{place.type}/{quote(place.fqn, safe='')}"


def _apply(catalog: Catalog, change: Change) -> None:
    match change:
        case Write():
            lineage.record(catalog, change)
        case Rename() if old := catalog.live(change.old):
            kept = (Column(c["name"], c.get("dataTypeDisplay", "")) for c in columns.of_entity(old))
            lineage.record(catalog, as_copy(change, tuple(kept)))
        case Settle(replaced_all=True):
            lineage.retire(catalog, change.output, lambda claim: claim.settled(change))
        case Remove(process_key=""):
            catalog.remove(change.dataset)
        case Remove(process_key=key):
            lineage.retire(catalog, change.dataset, lambda c: None if c.process == key else c)
