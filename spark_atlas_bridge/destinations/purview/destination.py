"""Microsoft Purview over REST."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from spark_atlas_bridge.delivery.destination import Finding, Request
from spark_atlas_bridge.destinations.batch import Batch
from spark_atlas_bridge.destinations.dispatch import preview
from spark_atlas_bridge.destinations.purview import names, types
from spark_atlas_bridge.destinations.purview.client import SEARCH_PAGE, Client
from spark_atlas_bridge.destinations.purview.graph import PurviewGraph
from spark_atlas_bridge.errors import DeliveryError
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Change
from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.settings import PREFIX, Settings


class Purview:
    """A `Destination` that keeps nothing between calls but its token and which types exist."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = Client(settings)

    def deliver(self, changes: Sequence[Change]) -> None:
        self._client.install_types()
        Batch(PurviewGraph(self._client, self._settings), self._settings).deliver(changes)

    def preview(self, changes: Sequence[Change]) -> Iterable[Request]:
        return preview(self._client, self.deliver, changes)

    def check(self) -> Iterator[Finding]:
        try:
            for rule in self._settings.purview_names.values():
                names.parsed(rule)
            state = "are there" if self._client.has_type(types.PROCESS) else "will be created"
            yield Finding("Purview login", True, f"{self._client.address}: our types {state}.")
            yield self._hive_suffix()
            yield from self._unknown_mounts()
        except DeliveryError as error:
            yield Finding("Purview", False, str(error))

    def locate(self, dataset: DatasetId) -> tuple[str, str]:
        """The portal's links need a guid, which takes a request."""
        settings = self._settings
        spelt = names.scanned(dataset, settings) or names.placeholders(dataset, settings)
        return spelt[0].qualified, ""

    def _hive_suffix(self) -> Finding:
        """Names match exactly, so under a wrong suffix no scanned table is ever found."""
        subject = "Purview Hive names"
        sample = DatasetId(System.TABLE, ("default", "table"))
        ours = self.locate(sample)[0].rpartition("@")[2]
        hits = islice(self._client.search(["hive_table"]), SEARCH_PAGE)
        scanned = sorted({hit["qualifiedName"].rpartition("@")[2] for hit in hits})
        if not scanned or ours in scanned:
            state = "as scanned ones do" if scanned else "and no Hive table has been scanned"
            return Finding(subject, True, f"Tables end in @{ours}, {state}.")
        return Finding(
            subject,
            False,
            f"Scanned Hive tables end in @{', @'.join(scanned[:10])}, and ours in @{ours}. If they "
            f"are the same tables, set {PREFIX}cluster or {PREFIX}purview.names.",
        )

    def _unknown_mounts(self) -> Iterator[Finding]:
        """Only Databricks knows what is mounted where, so the user must say."""
        hits = islice(self._client.search([types.DATASET], ["dbfs", "mnt"]), SEARCH_PAGE)
        suffix = f"@{self._settings.cluster}"
        ours = (hit["qualifiedName"] for hit in hits if hit["qualifiedName"].endswith(suffix))
        paths = (naming.path(name.removesuffix(suffix)) for name in ours)
        unknown = sorted(
            str(path)
            for path in paths
            if str(path).startswith(("dbfs:/mnt/", "file:/dbfs/mnt/"))
            and names.behind_mount(path, self._settings) == path
            and not names.scanned(path, self._settings)
        )
        if unknown:
            yield Finding(
                "Purview mounts",
                False,
                f"No scanned asset can be found for {', '.join(unknown[:5])}. Copy each mount "
                f"point and its source from dbutils.fs.mounts() into {PREFIX}purview.mounts.",
            )
