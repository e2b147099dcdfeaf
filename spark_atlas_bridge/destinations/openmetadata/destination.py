"""OpenMetadata over REST."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from spark_atlas_bridge.delivery.destination import Finding, Request
from spark_atlas_bridge.destinations.batch import Batch
from spark_atlas_bridge.destinations.dispatch import preview
from spark_atlas_bridge.destinations.openmetadata import checks, places
from spark_atlas_bridge.destinations.openmetadata.catalog import Catalog
from spark_atlas_bridge.destinations.openmetadata.client import Client
from spark_atlas_bridge.destinations.openmetadata.graph import OpenMetadataGraph
from spark_atlas_bridge.errors import DeliveryError
from spark_atlas_bridge.lineage.events import Change
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.settings import Settings


class OpenMetadata:
    """A `Destination` that keeps nothing between calls."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = Client(settings)

    def deliver(self, changes: Sequence[Change]) -> None:
        graph = OpenMetadataGraph(Catalog(self._client, self._settings))
        Batch(graph, self._settings).deliver(changes)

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
