"""Microsoft Purview over REST."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from spark_atlas_bridge.delivery.destination import Finding, Request
from spark_atlas_bridge.delivery.permissions import isolate
from spark_atlas_bridge.destinations.dispatch import dispatch, preview
from spark_atlas_bridge.destinations.purview import assets, names, processes, types
from spark_atlas_bridge.destinations.purview.assets import Draft
from spark_atlas_bridge.destinations.purview.client import SEARCH_PAGE, Client
from spark_atlas_bridge.errors import DeliveryError, Forbidden
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Change, Describe, Remove, Rename, Settle, Write
from spark_atlas_bridge.lineage.model import Column, DatasetId, System
from spark_atlas_bridge.lineage.rewriting import as_copy
from spark_atlas_bridge.settings import PREFIX, Settings


class Purview:
    """A `Destination` that keeps nothing between calls but its token and which types exist."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = Client(settings)

    def deliver(self, changes: Sequence[Change]) -> None:
        self._client.install_types()
        for _, group in groupby(changes, lambda c: Write if isinstance(c, Describe) else type(c)):
            alike = list(group)
            self._add([each for each in alike if isinstance(each, Write | Describe)])
            self._settle([each for each in alike if isinstance(each, Settle)])
            self._remove([each for each in alike if isinstance(each, Remove)])
            for each in alike:
                if isinstance(each, Rename):
                    self._rename(each)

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

    def _add(self, changes: Sequence[Write | Describe]) -> None:
        try:
            self._send(changes)
        except Forbidden:
            # The sender halves the batch until this change is alone.
            if len(changes) == 1 and isinstance(changes[0], Write):
                self._add_readable(changes[0])
            raise

    def _add_readable(self, write: Write) -> None:
        """A new process arrives without the inputs that may not be read. Its key stays the same."""
        client, settings, lineage = self._client, self._settings, write.lineage
        hidden = dict(isolate(lineage.inputs, lambda share: assets.find(client, settings, share)))
        inputs = tuple(each for each in lineage.inputs if each not in hidden)
        if hidden and inputs and not processes.by_key(client, settings, [lineage.key]):
            draft = Draft()
            readable = replace(write, lineage=replace(lineage, inputs=inputs))
            placed = assets.place(client, settings, [readable], draft)
            processes.record(client, settings, [write], placed, draft)
            draft.send(client)

    def _send(self, changes: Sequence[Write | Describe]) -> None:
        draft = Draft()
        placed = assets.place(self._client, self._settings, changes, draft)
        writes = [each for each in changes if isinstance(each, Write)]
        processes.record(self._client, self._settings, writes, placed, draft)
        draft.send(self._client)

    def _rename(self, rename: Rename) -> None:
        """A scanner's asset cannot be renamed, so the history stays reachable through an edge."""
        if found := assets.find(self._client, self._settings, [rename.old])[rename.old]:
            self._add([as_copy(rename, tuple(map(Column, assets.column_names(found[0]))))])

    def _settle(self, settles: Sequence[Settle]) -> None:
        found = assets.find(self._client, self._settings, (each.output for each in settles))
        with_outputs = [(each, found[each.output]) for each in settles]
        processes.settle(self._client, self._settings, with_outputs).send(self._client)

    def _remove(self, removals: Sequence[Remove]) -> None:
        keys = (each.process_key for each in removals if each.process_key)
        found = processes.by_key(self._client, self._settings, keys).values()
        datasets = (each.dataset for each in removals if not each.process_key)
        placeholders = self._client.find(
            name for each in datasets for name in names.placeholders(each, self._settings)
        )
        parts = (part for process in found for part in reversed(process.parts.values()))
        self._client.delete([*parts, *placeholders.values()])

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
