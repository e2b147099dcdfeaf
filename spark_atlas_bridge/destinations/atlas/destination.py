"""Atlas over REST."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote, urlencode

from spark_atlas_bridge.delivery.destination import Finding, Request
from spark_atlas_bridge.delivery.permissions import PartlyForbidden
from spark_atlas_bridge.destinations import dispatch
from spark_atlas_bridge.destinations.atlas import checks, graph, namesakes, processes, times
from spark_atlas_bridge.destinations.atlas.applying import Batch
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.layout import identify, name_of
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Name, Stored
from spark_atlas_bridge.destinations.entity_api import MissingReference
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.lineage.events import Change
from spark_atlas_bridge.lineage.model import Column, Dataset, DatasetId
from spark_atlas_bridge.settings import Settings

log = logging.getLogger("spark_atlas_bridge")

_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class OwnProcess(NamedTuple):
    """A process of ours in Atlas. `Remove(run, output, key)` deletes it."""

    output: DatasetId
    inputs: tuple[DatasetId, ...]
    key: str
    job: str  # of its last run
    sole_job: bool  # never seen from another job, or from one not named for certain
    created_at: int  # epoch milliseconds, by Atlas's clock
    last_run: int  # epoch milliseconds
    operation: str  # a value of `Operation`
    superseded: bool


class Atlas:
    """A `Destination` that keeps nothing between calls but what it has learned of the types."""

    def __init__(self, settings: Settings) -> None:
        self._client = Client(settings)
        self._site = Site(settings)

    def deliver(self, changes: Sequence[Change]) -> None:
        if reasons := Batch(self._client, self._site).apply(changes):
            raise PartlyForbidden(reasons)

    def preview(self, changes: Sequence[Change]) -> Iterable[Request]:
        return dispatch.preview(self._client, self.deliver, changes)

    def check(self) -> Iterable[Finding]:
        return checks.check(self._client, self._site)

    def locate(self, dataset: DatasetId) -> tuple[str, str]:
        name = name_of(dataset, self._site)
        test = f"AND(qualifiedName::=::{name.qualified}::string)"  # as Atlas's page writes filters
        query = {"searchType": "basic", "type": name.type, "entityFilters": test}
        page = f"{self._client.address}/index.html#!/search/searchResult"
        return name.qualified, f"{page}?{urlencode(query, quote_via=quote)}"

    def resolve(self, text: str) -> Dataset:
        """The dataset with this guid or qualified name, of any type, and its columns' names."""
        try:
            guids = [text.lower()] if _GUID.fullmatch(text) else []
            by_guid = self._client.fetch(guids, "ignoreRelationships")
        except MissingReference:
            by_guid = []
        qualified = by_guid[0].name.qualified if by_guid else text
        datasets = self._client.lookup([Name("DataSet", qualified)], "ignoreRelationships")
        if not datasets:
            raise BridgeError(
                f"Atlas has no dataset with the guid or qualified name {text}. "
                "Copy either from the entity's page; a database or a process cannot be linked."
            )
        entity = by_guid[0] if by_guid else next(iter(datasets.values()))
        name = entity.name
        columns = (
            Column(child.attributes.get("name", ""))
            for child in self._client.lookup([name], detail="").values()
            if child.name != name and child.name.type in ("hive_column", "rdbms_column")
        )
        return Dataset(namesakes.identify_entity(entity, self._site), tuple(sorted(columns)))

    def own_processes(self) -> list[OwnProcess]:
        """Every process of ours in this cluster, from whichever store it came."""
        found, hidden = graph.search(self._client, self._site)
        if hidden:
            log.warning(
                "Atlas hides %d of the cluster's processes from this login. Any of ours among them "
                "are found only if this store knows them.",
                hidden,
            )
        return [self._own(each) for each in found if each.ends("outputs", deleted=True)]

    def _own(self, process: Stored) -> OwnProcess:
        def datasets(side: str) -> tuple[DatasetId, ...]:
            names = process.ends(side) or process.ends(side, deleted=True)
            return tuple(identify(name, self._site) for name in names)

        return OwnProcess(
            datasets("outputs")[0],
            datasets("inputs"),
            process.facts[processes.KEY],
            process.facts.get(processes.JOB, ""),
            processes.SOLE_JOB in process.facts,
            process.json["createTime"],
            times.last_run(process.facts),
            processes.operation(process.facts).value,
            times.SUPERSEDED in process.facts,
        )
