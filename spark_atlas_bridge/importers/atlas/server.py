"""Reads entities from Atlas, deleted ones too, and tells which datasets and columns they are."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

from spark_atlas_bridge.destinations.atlas import layout, namesakes, permitted
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.processes import SIDES
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.datasets import is_foreign
from spark_atlas_bridge.destinations.entities import Name, Stored
from spark_atlas_bridge.destinations.entity_api import MissingReference
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Column, ColumnId, Dataset, DatasetId, System
from spark_atlas_bridge.lineage.privacy import addresses
from spark_atlas_bridge.settings import Settings

COLUMN_TYPES = {"hive_column": "hive_table", "rdbms_column": "rdbms_table"}
_GUIDS_A_REQUEST = 100
_MARK = r"(?:~[0-9a-f]{8})?"


@dataclass
class Fetched:
    entities: list[Stored] = field(default_factory=list)
    owned: list[Stored] = field(default_factory=list)  # such as their columns
    gone: list[str] = field(default_factory=list)  # purged, or deleted for good
    forbidden: list[str] = field(default_factory=list)


def is_live(entity: Stored) -> bool:
    return bool(entity.json.get("status") != "DELETED")


def linked(entity: Stored, attribute: str) -> list[dict[str, str]]:
    """The ends of a relationship, also those that Atlas has deleted."""
    ends = entity.json.get("relationshipAttributes", {}).get(attribute) or []
    return ends if isinstance(ends, list) else [ends]


class Server:
    def __init__(self, settings: Settings) -> None:
        self.client = Client(settings)
        self.site = Site(settings)
        self._ids: dict[Name, DatasetId] = {}

    def fetch(self, guids: Sequence[str], detail: str = "minExtInfo") -> Fetched:
        """Atlas refuses a whole request for one entity, so that one is found by halving."""
        found = Fetched()
        shares = [
            guids[at : at + _GUIDS_A_REQUEST] for at in range(0, len(guids), _GUIDS_A_REQUEST)
        ]
        while shares:
            share = shares.pop()
            query = urlencode({"guid": share, **({detail: "true"} if detail else {})}, doseq=True)
            try:
                reply = self.client.call("GET", f"v2/entity/bulk?{query}")
            except (MissingReference, Forbidden) as error:
                if half := len(share) // 2:
                    shares += [share[:half], share[half:]]
                elif isinstance(error, MissingReference):
                    found.gone += share
                continue
            base = self.client.subtypes.base
            found.entities += [Stored(each, base) for each in reply.get("entities") or []]
            found.owned += [Stored(e, base) for e in (reply.get("referredEntities") or {}).values()]
        # A server can be set to pass over those that it cannot give.
        found.forbidden = list({*guids} - {*found.gone, *(each.guid for each in found.entities)})
        return found

    def learn(self, names: Iterable[Name]) -> None:
        """Looks up those whose qualified name may have lost something of their spelling."""
        unsure = []
        for name in set(names) - self._ids.keys():
            guess = layout.identify(name, self.site)
            self._ids[name] = self._safe(guess)
            if not is_foreign(guess) and namesakes.can_collide(guess, self.site):
                unsure.append(name)
        for name, entity in permitted.lookup(self.client, unsure, "ignoreRelationships")[0].items():
            self._ids[name] = self.identify(entity)

    def learn_ends(self, processes: Iterable[Stored]) -> None:
        ends = (end for each in processes for side in SIDES for end in self._ends(each, side))
        self.learn(table for table, _, _ in ends)

    def identify(self, entity: Stored) -> DatasetId:
        return self._safe(namesakes.identify_entity(entity, self.site))

    def dataset(self, name: Name) -> DatasetId:
        if name not in self._ids:
            self.learn([name])
        return self._ids[name]

    def datasets(self, process: Stored, side: str) -> dict[str, DatasetId]:
        """By guid, as they are called now."""
        ends = self._ends(process, side)
        return {guid: self.dataset(table) for table, column, guid in ends if not column}

    def columns(self, process: Stored, side: str) -> list[ColumnId]:
        ends = self._ends(process, side)
        return sorted(
            {ColumnId(self.dataset(table), column) for table, column, _ in ends if column}
        )

    def column(self, entity: Stored) -> ColumnId:
        table, own = _split(entity.name, entity.attributes.get("name") or "")
        return ColumnId(self.dataset(table), own)

    def with_column_names(self, dataset: DatasetId) -> Dataset:
        """As Atlas spells them. Only all of them together tell which mask one gets."""
        found, _ = permitted.lookup(self.client, [layout.name_of(dataset, self.site)])
        names = (e.attributes.get("name") for e in found.values() if e.name.type in COLUMN_TYPES)
        return Dataset(dataset, tuple(map(Column, filter(None, names))))

    def _ends(self, process: Stored, side: str) -> list[tuple[Name, str, str]]:
        """For each: its dataset's name, its own if it is a column, and its guid."""
        shown = {end["guid"]: end.get("displayText") or "" for end in linked(process, side)}
        return [
            (
                *(_split(name, shown.get(guid, "")) if name.type in COLUMN_TYPES else (name, "")),
                guid,
            )
            for name, guid in process.end_guids(side, deleted=True).items()
        ]

    def _safe(self, dataset: DatasetId) -> DatasetId:
        """Others' names may hold a login, a partition's value or the date of one run."""
        if is_foreign(dataset):
            return dataset._replace(parts=tuple(map(addresses.safe, dataset.parts)))
        if dataset.system is System.PATH:
            return naming.path(str(dataset), hosts=self.site.settings.host_aliases)
        return dataset


def _split(column: Name, own: str) -> tuple[Name, str]:
    """The name of a column's table, and its own, which may hold dots. A shell shows none."""
    found = re.search(rf"\.({re.escape(own)}){_MARK}(?=@)", column.qualified, re.IGNORECASE)
    found = found or re.search(r"\.([^.@]*)(?=@|$)", column.qualified)
    start, end = found.span() if found else (0, 0)
    table = column.qualified[:start] + column.qualified[end:]
    return Name(COLUMN_TYPES[column.type], table), (found[1] if found else own).lower()
