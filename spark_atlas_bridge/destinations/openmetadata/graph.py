"""OpenMetadata's entities and edges, as a batch of changes reads and writes them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from spark_atlas_bridge.destinations import claims, notes
from spark_atlas_bridge.destinations.batch import Claimed
from spark_atlas_bridge.destinations.claims import Claim, Revision
from spark_atlas_bridge.destinations.openmetadata import columns, lineage, places
from spark_atlas_bridge.destinations.openmetadata.catalog import Catalog
from spark_atlas_bridge.destinations.renames import Recorded
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Describe, Remove, Write, subject
from spark_atlas_bridge.lineage.model import Column, DatasetId


class OpenMetadataGraph:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._notes = places.of_job(notes.TITLE, catalog.settings)

    def add(self, changes: Sequence[Write | Describe]) -> Claimed:
        claimed: dict[DatasetId, Sequence[Claim]] = {}
        for _, group in groupby(changes, type):
            alike = list(group)
            self._catalog.describe([each for each in alike if isinstance(each, Describe)])
            for change in alike:
                if isinstance(change, Write):
                    claimed[subject(change)] = lineage.record(self._catalog, change)
                elif any(cutoffs := rule.cutoffs_of(change)):
                    claimed |= self.revise([(subject(change), claims.ending(cutoffs))])
        return claimed

    def revise(self, revisions: Sequence[tuple[DatasetId, Revision]]) -> Claimed:
        return {name: lineage.revise(self._catalog, name, each) for name, each in revisions}

    def processes(self, dataset: DatasetId, readers: bool = False) -> list[Recorded]:
        entity = self._catalog.live(dataset)
        read = lineage.readers if readers else lineage.recorded
        return list(read(self._catalog, entity)) if entity else []

    def claims_from(self, datasets: Iterable[DatasetId]) -> list[Claim]:
        entities = filter(None, map(self._catalog.live, datasets))
        edges = (edge for each in entities for edge, _ in lineage.downstream(self._catalog, each))
        return [section.claim for edge in edges for section in edge.sections.values()]

    def columns(self, dataset: DatasetId) -> tuple[Column, ...]:
        found = columns.of_entity(self._catalog.live(dataset) or {})
        return tuple(Column(each["name"], each.get("dataTypeDisplay", "")) for each in found)

    def mark_dropped(self, times: Mapping[DatasetId, int]) -> None:
        """A table has no place for the mark, short of a steward's fields or being deleted."""

    def remove(self, removals: Sequence[Remove]) -> None:
        for each in removals:
            if each.process_key:
                self.revise([(each.dataset, claims.removing(each.process_key))])
            else:
                self._catalog.remove(each.dataset)

    def read_notes(self) -> str:
        return (self._catalog.find(self._notes) or {}).get("description") or ""

    def write_notes(self, text: str) -> None:
        self._catalog.set_description(self._notes, text)
