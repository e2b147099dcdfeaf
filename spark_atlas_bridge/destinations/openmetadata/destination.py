"""OpenMetadata over REST."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from urllib.parse import quote

from spark_atlas_bridge.delivery.destination import Finding, Request
from spark_atlas_bridge.destinations.openmetadata import columns, lineage, places
from spark_atlas_bridge.destinations.openmetadata.catalog import Catalog
from spark_atlas_bridge.destinations.openmetadata.client import Client
from spark_atlas_bridge.destinations.rehearsal import rehearsing
from spark_atlas_bridge.errors import DeliveryError
from spark_atlas_bridge.events import Change, Describe, Remove, Rename, Settle, Write
from spark_atlas_bridge.model import Column, DatasetId, System
from spark_atlas_bridge.rewriting import as_copy
from spark_atlas_bridge.settings import PREFIX, Settings

_OLDEST_VERSION = (1, 5)
_HOLD_SPARK_TABLES = frozenset({"Hive", "DeltaLake", "Iceberg", "Glue", "Databricks"})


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
        with rehearsing(self._client) as requests:
            self.deliver(changes)
        return requests

    def check(self) -> Iterator[Finding]:
        try:
            yield self._version()
            yield self._services()
        except DeliveryError as error:
            yield Finding("OpenMetadata", False, str(error))

    def locate(self, dataset: DatasetId) -> tuple[str, str]:
        place = places.of_dataset(dataset, self._settings)
        return place.fqn, f"{self._client.address}/{place.type}/{quote(place.fqn, safe='')}"

    def _version(self) -> Finding:
        address, subject = self._client.address, "OpenMetadata address"
        version = str((self._client.read("system/version") or {}).get("version", ""))
        if not (numbers := tuple(map(int, re.findall(r"\d+", version)[:2]))):
            advice = f"Set {PREFIX}openmetadata.url to the address before /api/v1."
            return Finding(subject, False, f"{address} tells no version. {advice}")
        if numbers < _OLDEST_VERSION:
            return Finding(subject, False, f"{address} runs {version}. Upgrade it to 1.5 or later.")
        return Finding(subject, True, f"{address} runs {version}.")

    def _services(self) -> Finding:
        """Under a wrong service, every table would be there twice."""
        subject = "OpenMetadata service"
        table = DatasetId(System.TABLE, ("default", "table"))
        ours = places.of_dataset(table, self._settings).service.name
        types = {
            s["name"]: s["serviceType"] for s in self._client.each("services/databaseServices")
        }
        if ours in types:
            return Finding(subject, True, f"Logged in. Spark's tables go into {ours}.")
        others = sorted(name for name, kind in types.items() if kind in _HOLD_SPARK_TABLES)
        if not others:
            return Finding(subject, True, f"Logged in. {ours} will be created for Spark's tables.")
        return Finding(
            subject,
            False,
            f"Spark's tables would go into a new service, {ours}, beside {', '.join(others[:10])}. "
            f"If one of those holds them, name it in {PREFIX}openmetadata.services.",
        )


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
