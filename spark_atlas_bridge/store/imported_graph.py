"""Takes in a catalog's own lineage. Nothing that follows from it is queued for any destination."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.facts import END, Fact, What
from spark_atlas_bridge.lineage.model import DatasetId, Operation
from spark_atlas_bridge.store.entries import Unsent
from spark_atlas_bridge.store.graph import Graph
from spark_atlas_bridge.store.outbox import Outbox

_OWN_ENTRIES = "FROM entries e CROSS JOIN jobs j ON j.id = e.job WHERE NOT j.imported"


class Trace(NamedTuple):
    """A dataset that an entity's facts name, and the process into it if there is one."""

    dataset: DatasetId
    process_key: str = ""


class ImportedGraph(Graph):
    """An imported fact has its entity's id in place of an application, to be found by."""

    def replace(
        self,
        found: Mapping[str, Sequence[Fact]],
        before: Mapping[str, str],
        described: Mapping[str, DatasetId] = {},
    ) -> dict[str, str]:
        """Gives each entity these facts in place of its earlier ones, and returns its traces.

        `before` has the traces that the last call returned.
        """
        old = {
            entity: codec.decode(tuple[Trace, ...], before.get(entity, "[]")) for entity in found
        }
        for entity, traces in old.items():
            self._remove(entity, traces)
        own = self._own_runs(fact for facts in found.values() for fact in facts)
        new: dict[str, set[Trace]] = {entity: set() for entity in found}
        for entity, facts in found.items():
            for fact in self._news(facts, own):
                self.add(fact._replace(run=replace(fact.run, application=entity, imported=True)))
                if fact.description:
                    self.locate(fact.description)
                new[entity].add(Trace(fact.dataset, fact.lineage.key if fact.lineage else ""))
                new[entity].update(map(Trace, fact.lineage.inputs if fact.lineage else ()))
        for entity, dataset in described.items():
            self._values.timeline(dataset)
            new[entity].add(Trace(dataset))
        self.update()
        kept = {trace.dataset for traces in new.values() for trace in traces}
        for dataset in {trace.dataset for traces in old.values() for trace in traces} - kept:
            if not (self.latest_time(dataset) or self._datasets.get(dataset)):
                self.forget(dataset)
        return {entity: codec.encode(sorted(traces)) for entity, traces in new.items()}

    def droppers(self, dataset: DatasetId) -> list[str]:
        """The entities by which the dataset counts as dropped."""
        rows = self._db.rows(
            "SELECT application FROM facts INDEXED BY facts_of_lives JOIN jobs j ON j.id = job"
            f" WHERE timeline = ? AND what <= {What.KEEP:d} AND imported",
            self._values.find_timeline(dataset),
        )
        return [entity for (entity,) in rows]

    def _unsent(self, fact: Fact) -> Unsent:
        return Unsent()

    def _remove(self, entity: str, traces: Iterable[Trace]) -> None:
        where = "FROM facts WHERE timeline = ? AND application = ?"
        for dataset, key in traces:
            timeline = self._values.find_timeline(dataset)
            since = self._db.value(f"SELECT min(at) {where}", timeline, entity)
            if since is not None:
                self._db.rows(f"DELETE {where}", timeline, entity)
                self._outdate(dataset, since)
            if key and (kept_since := self._values.kept_since(dataset)):
                self.entries.remove_before(dataset, key, kept_since, only_imported=True)

    def _news(self, facts: Sequence[Fact], own: set[tuple[str, int]]) -> Iterator[Fact]:
        """Without what this store has captured itself, and so knows better."""
        writes = [each for each in facts if each.what is What.WRITE and not self._is_own(each, own)]
        written = {(each.lineage, each.run.job) for each in writes}
        yield from writes
        for fact in facts:
            is_end = fact.what is What.END and (fact.lineage, fact.run.job) in written
            if is_end or (not fact.lineage and self._is_new(fact, bool(writes))):
                yield fact

    def _is_new(self, fact: Fact, ends_new_writes: bool) -> bool:
        """For an ending or a location."""
        dataset, at = fact.dataset, fact.run.at
        if fact.what is What.DESCRIBE:
            return not self.located(dataset, END)
        if fact.what is What.DROP:
            return not self._has_own_entry(dataset, at, ">=")
        return not self._has_own_entry(dataset, at, "=") and (
            ends_new_writes or at >= self._own_cutoff(dataset)
        )

    def _own_cutoff(self, dataset: DatasetId) -> int:
        query = f"SELECT rows_cutoff {_OWN_ENTRIES} AND timeline = ? ORDER BY at DESC LIMIT 1"
        return int(self._db.value(query, self._values.find_timeline(dataset)) or 0)

    def _is_own(self, write: Fact, own: set[tuple[str, int]]) -> bool:
        """A flow that comes back after a withdrawal is sent with a later time."""
        job, at, lineage = write.run.job, write.run.at, write.lineage
        if not own.isdisjoint([(job, at), (job, at - 1)]):
            return True
        if lineage and Outbox(self._db).last_queued(write.dataset, lineage.key) == at:
            return True
        # A catalog infers these by itself, so their jobs and times can be others than the store's.
        return bool(
            lineage
            and lineage.operation is Operation.LOCATION
            and self._db.value(
                "SELECT 1 FROM flows f JOIN lineages l ON l.id = lineage JOIN jobs j ON j.id = job"
                " WHERE timeline = ? AND process_key = ? AND NOT imported",
                self._values.find_timeline(write.dataset),
                lineage.key,
            )
        )

    def _has_own_entry(self, dataset: DatasetId, at: int, comparison: str) -> bool:
        query = f"SELECT 1 {_OWN_ENTRIES} AND timeline = ? AND at {comparison} ? LIMIT 1"
        return bool(self._db.value(query, self._values.find_timeline(dataset), at))

    def _own_runs(self, facts: Iterable[Fact]) -> set[tuple[str, int]]:
        """By job and time under any name, as a catalog renames the ends of past flows too."""
        runs = {(f.run.job, f.run.at) for f in facts if f.what is What.WRITE}
        times = {each for job, at in runs if job in self._own_jobs for each in (at, at - 1)}
        if not times:
            return set()
        rows = self._db.rows(
            "SELECT DISTINCT name, at FROM timelines t CROSS JOIN entries e ON e.timeline = t.id"
            " CROSS JOIN flows f ON f.id = e.flow CROSS JOIN jobs j ON j.id = f.job"
            " WHERE +at IN (SELECT value FROM json_each(?)) AND cluster = ? AND NOT imported",
            json.dumps(sorted(times)),
            self._values.cluster,
        )
        return set(rows)

    @cached_property
    def _own_jobs(self) -> set[str]:
        return {name for (name,) in self._db.rows("SELECT name FROM jobs WHERE NOT imported")}
