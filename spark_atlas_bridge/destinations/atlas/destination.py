"""Atlas over REST."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote, urlencode

from spark_atlas_bridge.delivery.destination import Finding, Request
from spark_atlas_bridge.delivery.permissions import PartlyForbidden, isolate
from spark_atlas_bridge.destinations.atlas import (
    catalog,
    checks,
    graph,
    namesakes,
    processes,
    renaming,
    retiring,
    writes,
)
from spark_atlas_bridge.destinations.atlas.api import MissingReference, UnknownType
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.entities import Name, Stored
from spark_atlas_bridge.destinations.atlas.layout import identify, name_of
from spark_atlas_bridge.destinations.atlas.site import OPTIONAL_TYPES, Site
from spark_atlas_bridge.destinations.rehearsal import rehearsing
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.lineage.events import (
    Change,
    Describe,
    Remove,
    Rename,
    Write,
    subject,
)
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


class Atlas:
    """A `Destination` that keeps nothing between calls but what it has learned of the types."""

    def __init__(self, settings: Settings) -> None:
        self._client = Client(settings)
        self._site = Site(settings)

    def deliver(self, changes: Sequence[Change]) -> None:
        changes = renaming.without_repeats(self._client, self._site, changes)
        reasons: dict[Change, str] = {}
        for _, alike in groupby(changes, lambda c: Write if isinstance(c, Describe) else type(c)):
            refused = isolate(list(alike), lambda part: reasons.update(self._apply_adapting(part)))
            for change, error in refused:
                reasons[change] = str(error)
        if reasons:
            raise PartlyForbidden(reasons)

    def preview(self, changes: Sequence[Change]) -> Iterable[Request]:
        with rehearsing(self._client) as requests:
            try:
                self.deliver(changes)
            except PartlyForbidden as error:
                for change, reason in error.reasons.items():
                    log.warning("The lineage of %s would be set aside: %s", subject(change), reason)
        return requests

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
        )

    def _apply_adapting(self, alike: list[Change]) -> dict[Change, str]:
        """Every step starts by looking, so it can start again when the server is not as thought."""
        looked_again = False
        while True:
            try:
                return self._apply(alike)
            except UnknownType as error:
                news = set(filter(error.names, OPTIONAL_TYPES)) - self._site.missing_types
                if not news:
                    raise
                self._site.missing_types.update(news)
            except MissingReference:
                if looked_again:
                    raise
                looked_again = True

    def _apply(self, alike: list[Change]) -> dict[Change, str]:
        client, site = self._client, self._site
        reasons = self._add([each for each in alike if isinstance(each, Write | Describe)])
        for each in alike:
            if isinstance(each, Rename):
                for reason in self._add(renaming.rename(client, site, each)).values():
                    reasons[each] = reason
        retiring.remove(client, site, [each for each in alike if isinstance(each, Remove)])
        return reasons

    def _add(self, changes: Sequence[Write | Describe]) -> dict[Change, str]:
        """Returns why each change was forbidden, of those that were."""
        placed = catalog.ensure(self._client, self._site, changes)
        reasons: dict[Change, str] = {
            each: reason
            for each in changes
            if isinstance(each, Describe) and (reason := placed.refusal(each.dataset))
        }
        written = [each for each in changes if isinstance(each, Write)]
        reasons.update(writes.record(self._client, placed, written).items())
        arrived = [each for each in written if each not in reasons] if reasons else written
        retiring.mark_misplaced(self._client, self._site, placed, arrived)
        return reasons
