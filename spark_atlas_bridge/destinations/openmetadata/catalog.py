"""Finds and makes entities, as a guest: POST and PATCH only, since a PUT replaces the columns."""

from __future__ import annotations

import sys
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from urllib.parse import quote

from spark_atlas_bridge.destinations.openmetadata import columns, places, shapes
from spark_atlas_bridge.destinations.openmetadata.client import Client
from spark_atlas_bridge.destinations.openmetadata.databases import IMPLIED, IMPLIED_IN, Databases
from spark_atlas_bridge.destinations.openmetadata.places import Place
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.errors import Denied, Refused
from spark_atlas_bridge.lineage.events import Describe, Run
from spark_atlas_bridge.lineage.model import Column, Dataset, DatasetId
from spark_atlas_bridge.settings import Settings

# What a GET leaves out unless asked.
_FIELDS = {
    "table": "columns,tags,tableConstraints,tablePartition,schemaDefinition,sourceHash",
    "container": "dataModel,sourceHash",
    "topic": "sourceHash",
}


class Catalog:
    """Reads each entity once, so it serves one batch."""

    def __init__(self, client: Client, settings: Settings) -> None:
        self.client = client
        self.settings = settings
        self._seen: dict[tuple[str, str], Json | None] = {}
        self._spellings = cache(self._list)
        self._implied = cache(self._implied_database)

    def named(self, entity_type: str, fqn: str) -> Json | None:
        """The entity with its `type`, even if it is soft-deleted."""
        if (entity_type, fqn) not in self._seen:
            path = f"{places.collection(entity_type)}/name/{quote(fqn, safe='')}"
            entity = self.client.read(path, fields=_FIELDS.get(entity_type), include="all")
            self._seen[entity_type, fqn] = entity and entity | {"type": entity_type}
        return self._seen[entity_type, fqn]

    def find(self, place: Place) -> Json | None:
        """Of several other spellings none is taken, as an edge to the wrong one would be false."""
        entity = self.named(place.type, place.fqn)
        if entity or not (place.any_case and place.parent and (parent := self.find(place.parent))):
            return entity
        listed = self._spellings(place.collection, place.parent_field, parent["fullyQualifiedName"])
        alike = listed.get(place.name.lower(), [])
        alike = [each for each in alike if not each.get("deleted")] or alike
        if len(alike) == 1:
            return self.named(place.type, alike[0]["fullyQualifiedName"])
        return self.named(place.type, places.joined(parent["fullyQualifiedName"], place.name))

    def live(self, dataset: DatasetId) -> Json | None:
        entity = self.find(self._place(dataset))
        return entity if _is_live(entity) else None

    def dataset(self, dataset: Dataset, run: Run) -> Json | None:
        """The entity, with at least the dataset's columns. None if it was deleted after `run`."""
        place = self._place(dataset.id)
        entity = self._present(place, shapes.request(dataset), run)
        if entity and (patch := shapes.additions(entity, dataset)):
            expected = [*columns.of_entity(entity), *shapes.missing_columns(entity, dataset)]
            holder = {"columns": expected}
            self._patch(entity, patch, holder if "columns" in entity else {"dataModel": holder})
        return entity

    def pipeline(self, run: Run) -> Json | None:
        return self._present(places.of_job(run.job, self.settings), {}, run)

    def describe(self, changes: Sequence[Describe]) -> None:
        entities = [(each, self.dataset(each.dataset, each.run)) for each in changes]
        # A second pass, so that a foreign key finds the batch's own tables whole.
        for change, entity in entities:
            if entity and shapes.is_ours(entity):
                linked = cache(partial(self._linked_columns, entity))
                self._patch(entity, list(shapes.corrections(entity, change.dataset, linked)), {})
                if keys := list(self._foreign_keys(change, entity)):
                    self._patch(entity, shapes.constraints(entity, keys), {})

    def set_description(self, place: Place, text: str) -> None:
        """For an entity that only we write to, which is made or restored if need be."""
        entity = self._present(place, {"description": text}, Run("", sys.maxsize))
        if entity and entity.get("description") != text:
            self._patch(entity, [{"op": "add", "path": "/description", "value": text}], {})

    def remove(self, dataset: DatasetId) -> None:
        if (entity := self.live(dataset)) and shapes.is_ours(entity):
            self.client.write("DELETE", _path(entity))
            entity["deleted"] = True

    def graph(self, entity: Json, downstream: bool = False) -> Json:
        """The edges into an entity, and the nodes at their other ends."""
        path = f"lineage/{entity['type']}/{entity['id']}"
        return self.client.read(path, upstreamDepth=1, downstreamDepth=int(downstream)) or {}

    def _place(self, dataset: DatasetId) -> Place:
        place = places.of_dataset(dataset, self.settings)
        is_settled = place == places.of_dataset(dataset, self.settings, implied="")
        if is_settled or _is_live(self.find(place)):
            return place
        return places.of_dataset(dataset, self.settings, self._implied(place.service))

    def _implied_database(self, service: Place) -> str:
        entity = self.find(service) or {}
        if entity.get("deleted") or entity.get("serviceType") not in IMPLIED_IN:
            return IMPLIED
        databases = Databases.of(service.fqn, self.client)
        if not (name := databases.implied()):
            raise Denied(databases.advice(databases.scanned))
        return name

    def _linked_columns(self, entity: Json) -> set[str]:
        graph = self.graph(entity, downstream=True)
        return {
            fqn
            for edge in (*(graph.get("upstreamEdges") or []), *(graph.get("downstreamEdges") or []))
            for entry in (edge.get("lineageDetails") or {}).get("columnsLineage") or []
            for fqn in (entry.get("toColumn", ""), *(entry.get("fromColumns") or []))
        }

    def _list(self, collection: str, parent_field: str, parent: str) -> dict[str, list[Json]]:
        """A parent's children, by their names in lower case."""
        by_name = defaultdict(list)
        for each in self.client.each(collection, **{parent_field: parent}, include="all"):
            by_name[each["name"].lower()].append(each)
        return by_name

    def _foreign_keys(self, change: Describe, entity: Json) -> Iterator[Json]:
        """The other table may come in a later batch, or never, so it is made if it is missing."""
        for key in change.dataset.foreign_keys:
            own = shapes.constraint("FOREIGN_KEY", key.columns, entity["columns"])
            named = tuple(Column(each.name) for each in key.references)
            if own and (
                other := self.dataset(Dataset(key.references[0].dataset, named), change.run)
            ):
                referred = map(columns.Fqns(other).get, (column.name for column in named))
                # The server sorts a key's own columns, and would so part them from their partners.
                pairs = sorted(zip(own["columns"], referred, strict=True))
                yield own | {
                    "columns": [column for column, _ in pairs],
                    "referredColumns": [fqn for _, fqn in pairs],
                }

    def _present(self, place: Place, details: Json, run: Run) -> Json | None:
        entity = self.find(place)
        if entity is None:
            return self._create(place, details)
        if entity.get("deleted"):
            if run.at < entity["updatedAt"] and not shapes.is_ours(entity):
                return None
            self._parent(place)
            self.client.write("PUT", f"{place.collection}/restore", {"id": entity["id"]})
            entity["deleted"] = False
        return entity

    def _parent(self, place: Place) -> Json | None:
        if place.parent is None:
            return None
        parent = self.find(place.parent) or self._create(place.parent, {})
        if parent.get("deleted"):
            # Restoring it would bring back everything that was deleted with it.
            raise Refused(
                f"OpenMetadata's {parent['type']} {parent['fullyQualifiedName']} is soft-deleted. "
                "Restore it there, or delete it for good."
            )
        return parent

    def _create(self, place: Place, details: Json) -> Json:
        parent = self._parent(place)
        request = place.request(parent) | details
        fqn = places.joined(parent["fullyQualifiedName"], place.name) if parent else place.fqn
        rehearsed = request | {"id": str(uuid.uuid4()), "fullyQualifiedName": fqn}
        entity = rehearsed | self.client.write("POST", place.collection, request)
        entity["type"] = place.type
        self._seen[place.type, place.fqn] = self._seen[place.type, fqn] = entity
        return entity

    def _patch(self, entity: Json, patch: list[Json], rehearsed: Json) -> None:
        if patch:
            entity.update(self.client.write("PATCH", _path(entity), patch) or rehearsed)


def _is_live(entity: Json | None) -> bool:
    return entity is not None and not entity.get("deleted")


def _path(entity: Json) -> str:
    return f"{places.collection(entity['type'])}/{entity['id']}"
