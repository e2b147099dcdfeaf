"""Purview's assets and processes, as a batch of changes reads and writes them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from spark_atlas_bridge.delivery.permissions import isolate
from spark_atlas_bridge.destinations import claims, notes
from spark_atlas_bridge.destinations.batch import Claimed
from spark_atlas_bridge.destinations.claims import Claim, Revision
from spark_atlas_bridge.destinations.entities import Entity, Name, Stored
from spark_atlas_bridge.destinations.purview import assets, names, processes
from spark_atlas_bridge.destinations.purview.assets import Draft, titled
from spark_atlas_bridge.destinations.purview.client import Client
from spark_atlas_bridge.destinations.purview.processes import ProcessParts
from spark_atlas_bridge.destinations.renames import Recorded
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Describe, Remove, Write, mentions, subject
from spark_atlas_bridge.lineage.model import Column, DatasetId
from spark_atlas_bridge.settings import Settings


class PurviewGraph:
    def __init__(self, client: Client, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        self._notes = names.job(notes.TITLE, settings)
        self._stored_notes: Stored | None = None

    def add(self, changes: Sequence[Write | Describe]) -> Claimed:
        try:
            return self._add(changes, changes)
        except Forbidden:
            # The sender halves the batch until this change is alone.
            if len(changes) == 1 and isinstance(changes[0], Write):
                self._add_readable(changes[0])
            raise

    def revise(self, revisions: Sequence[tuple[DatasetId, Revision]]) -> Claimed:
        found = self._find(dataset for dataset, _ in revisions)
        into = processes.linked(self._client, self._settings, found)
        for dataset, revision in revisions:
            processes.revise(into[dataset], revision)
        return self._send(into, Draft())

    def processes(self, dataset: DatasetId, readers: bool = False) -> list[Recorded]:
        side = "inputToProcesses" if readers else "outputFromProcesses"
        found = processes.linked(self._client, self._settings, self._find([dataset]), side)
        return [each.recorded() for each in found[dataset]]

    def claims_from(self, datasets: Iterable[DatasetId]) -> list[Claim]:
        found = self._find(datasets)
        readers = processes.linked(self._client, self._settings, found, "inputToProcesses")
        return [process.claim for each in readers.values() for process in each]

    def columns(self, dataset: DatasetId) -> tuple[Column, ...]:
        best = self._find([dataset])[dataset][:1]
        return tuple(Column(name) for each in best for name in assets.column_names(each))

    def mark_dropped(self, times: Mapping[DatasetId, int]) -> None:
        draft = Draft()
        for dataset, stored in self._placeholders(times):
            assets.mark_dropped(stored, times[dataset], draft)
        draft.send(self._client)

    def remove(self, removals: Sequence[Remove]) -> None:
        """A process is found by its key, as its output may have been deleted."""
        keys = {each.process_key: each.dataset for each in removals if each.process_key}
        found = processes.by_key(self._client, self._settings, keys)
        parts = (part for process in found.values() for part in reversed(process.parts.values()))
        placeholders = self._placeholders(c.dataset for c in removals if not c.process_key)
        held = [(keys[key], p.claim.cutoffs) for key, p in found.items() if any(p.claim.cutoffs)]
        self._client.delete([*parts, *(stored for _, stored in placeholders)])
        self.revise([(dataset, claims.inheriting(cutoffs)) for dataset, cutoffs in held])

    def read_notes(self) -> str:
        stored = self._stored_notes = self._client.find([self._notes]).get(self._notes)
        return (stored.attributes.get("description") or "") if stored else ""

    def write_notes(self, text: str) -> None:
        stored = self._stored_notes
        entity = Entity(self._notes, titled(notes.TITLE, stored), {"description": text})
        (self._client.update if stored else self._client.create)([entity], {})

    def _add_readable(self, write: Write) -> None:
        """A new process arrives without the inputs that may not be read. Its key stays the same."""
        lineage = write.lineage
        hidden = dict(isolate(lineage.inputs, self._find))
        inputs = tuple(each for each in lineage.inputs if each not in hidden)
        if hidden and inputs and not processes.by_key(self._client, self._settings, [lineage.key]):
            self._add([write], [replace(write, lineage=replace(lineage, inputs=inputs))])

    def _add(
        self, changes: Sequence[Write | Describe], readable: Sequence[Write | Describe]
    ) -> Claimed:
        client, settings, draft = self._client, self._settings, Draft()
        found = self._find(dataset for each in readable for dataset in mentions(each))
        placed = assets.place(client, settings, readable, found, draft)
        writes = [each for each in changes if isinstance(each, Write)]
        jobs = self._jobs(writes, draft)
        known = processes.by_key(client, settings, (each.lineage.key for each in writes))
        timed = [each for each in changes if isinstance(each, Write) or any(rule.cutoffs_of(each))]
        outputs = {dataset: found[dataset] for dataset in map(subject, timed)}
        into = processes.linked(client, settings, outputs, known=known)
        for change in timed:
            siblings = into[subject(change)]
            if isinstance(change, Write):
                if claims.was_retired(change, [each.claim for each in siblings]):
                    continue
                key = change.lineage.key
                process = known.setdefault(key, ProcessParts(Claim(key)))
                process.add(change, placed, jobs[change.run.job])
                if all(each is not process for each in siblings):
                    siblings.append(process)
            processes.revise(siblings, claims.ending(rule.cutoffs_of(change)))
        return self._send(into, draft)

    def _jobs(self, writes: Sequence[Write], draft: Draft) -> dict[str, Name]:
        jobs = {write.run.job: names.job(write.run.job, self._settings) for write in writes}
        found = self._client.find(jobs.values())
        for title, name in jobs.items():
            if stored := found.get(name):
                draft.guids[name] = stored.guid
            else:
                draft.new[name] = Entity(name, titled(title or "unnamed", None))
        return jobs

    def _send(self, into: Mapping[DatasetId, Sequence[ProcessParts]], draft: Draft) -> Claimed:
        for process in (process for each in into.values() for process in each):
            process.draft(self._settings, draft)
        draft.send(self._client)
        return {name: [p.claim for p in each if not p.is_deleted] for name, each in into.items()}

    def _find(self, datasets: Iterable[DatasetId]) -> dict[DatasetId, list[Stored]]:
        return assets.find(self._client, self._settings, datasets)

    def _placeholders(self, datasets: Iterable[DatasetId]) -> list[tuple[DatasetId, Stored]]:
        spelt = {name: d for d in datasets for name in names.placeholders(d, self._settings)}
        found = self._client.find(spelt)
        return [(dataset, found[name]) for name, dataset in spelt.items() if name in found]
