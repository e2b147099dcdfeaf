"""Atlas through its Kafka topic, for sites that allow hooks no REST access."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from spark_atlas_bridge.delivery.destination import Finding, Request
from spark_atlas_bridge.destinations.atlas.layout import name_of
from spark_atlas_bridge.destinations.atlas.notifications import notifications, records
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.errors import DeliveryError, Denied
from spark_atlas_bridge.lineage.events import Change
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.settings import PREFIX, Settings

if TYPE_CHECKING:
    from spark_atlas_bridge.destinations.atlas.topic import TopicWriter


class Hook:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._site = Site(settings)

    def deliver(self, changes: Sequence[Change]) -> None:
        values = [part for each in notifications(changes, self._site) for part in records(each)]
        if values:
            # One key means one partition, and only there is order kept.
            self._writer.write(changes[0].run.job.encode(errors="replace"), values)

    def preview(self, changes: Sequence[Change]) -> Iterable[Request]:
        url = self._settings.hook_url
        return [Request("PRODUCE", url, each) for each in notifications(changes, self._site)]

    def check(self) -> Iterable[Finding]:
        try:
            self._writer.reach()
        except DeliveryError as error:
            return [Finding("Atlas's topic", False, str(error))]
        detail = f"{self._settings.hook_url} exists. What Atlas makes of a message is in its log."
        return [Finding("Atlas's topic", True, detail)]

    def locate(self, dataset: DatasetId) -> tuple[str, str]:
        return name_of(dataset, self._site).qualified, ""

    @cached_property
    def _writer(self) -> TopicWriter:
        try:
            from spark_atlas_bridge.destinations.atlas.topic import TopicWriter
        except ModuleNotFoundError:
            raise Denied(
                f"{PREFIX}hook.url needs the confluent-kafka package. Install the `kafka` extra "
                f"for the interpreter in {PREFIX}python."
            ) from None
        return TopicWriter(self._settings)


def connect(settings: Settings) -> Hook:
    return Hook(settings)
