"""Reads a batch of entities that are due, and says what the store is to keep of each."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from spark_atlas_bridge.destinations.atlas import graph, permitted, processes, recall, times
from spark_atlas_bridge.destinations.entities import Stored
from spark_atlas_bridge.destinations.texts import digest
from spark_atlas_bridge.importers.atlas import hooks, own
from spark_atlas_bridge.importers.atlas.admitting import Admission
from spark_atlas_bridge.importers.atlas.server import COLUMN_TYPES, Fetched, Server, is_live, linked
from spark_atlas_bridge.importers.source import Selection
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.lineage.facts import ONLY_READ, Fact, What
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System
from spark_atlas_bridge.store.imports import Known
from spark_atlas_bridge.store.tags import Tagged
from spark_atlas_bridge.times import now

READ = "read"  # the label of an entity of which there is no more to note
_PARENTS = ("process", "query")  # of our column lineage, and of the hooks'
_SIDES_OF_A_DATASET = ("inputToProcesses", "outputFromProcesses")


@dataclass
class Found:
    """Each is by guid. An entity that has a label is done, and one that has none stays due."""

    labels: dict[str, str] = field(default_factory=dict)
    facts: dict[str, list[Fact]] = field(default_factory=dict)
    tags: dict[str, list[Tagged]] = field(default_factory=dict)
    described: dict[str, Dataset] = field(default_factory=dict)
    undescribed: list[str] = field(default_factory=list)  # unless they are in `described`
    woken: set[str] = field(default_factory=set)  # other entities, to be read again
    gone: list[str] = field(default_factory=list)
    forbidden: list[str] = field(default_factory=list)


class Reader:
    """`known` gives what the store has noted of some entities."""

    def __init__(
        self,
        server: Server,
        selection: Selection,
        admission: Admission,
        known: Callable[[list[str]], Mapping[str, Known]],
    ) -> None:
        self._server = server
        self._selection = selection
        self._admission = admission
        self._known = known

    def datasets(self, guids: Sequence[str]) -> Found:
        """With their columns. A column that is due by itself has its table read."""
        fetched = self._server.fetch(guids, detail="")
        found = _begun(fetched)
        columns = [each for each in fetched.owned if each.name.type in COLUMN_TYPES]
        entities = [*fetched.entities, *columns]
        known = self._known([each.guid for each in entities])
        for entity in entities:
            label = found.labels[entity.guid] = digest([entity.name.qualified])
            if known.get(entity.guid, Known()).label not in ("", label):  # it was renamed
                found.woken.update(
                    end["guid"] for side in _SIDES_OF_A_DATASET for end in linked(entity, side)
                )
            self._note_tags(entity, found)
        for entity in fetched.entities:
            if entity.name.type in COLUMN_TYPES:
                found.woken.update(end["guid"] for end in linked(entity, "table"))
            elif not self._is_left_alone(dataset := self._server.identify(entity)):
                found.facts[entity.guid] = []
                found.undescribed.append(entity.guid)
                if self._selection.takes(dataset):
                    self._note_dataset(entity, dataset, fetched.owned, found)
        return found

    def processes(self, guids: Sequence[str]) -> Found:
        """With their column lineage. Column lineage that is due by itself has its process read."""
        fetched = self._server.fetch(guids)
        found, parents = _begun(fetched), []
        for entity in fetched.entities:
            found.labels[entity.guid] = READ
            above = {end["guid"] for each in _PARENTS for end in linked(entity, each)}
            found.woken |= above
            if not (
                above or (processes.KEY in entity.facts and times.LAST_RUN not in entity.facts)
            ):
                parents.append(entity)
        self._server.learn_ends(parents)
        children = self._children(parents, found)
        self._server.learn_ends(child for each in children.values() for child in each)
        for process in parents:
            outputs = self._server.datasets(process, "outputs").values()
            if process.guid in found.labels and not (
                outputs and all(map(self._is_left_alone, outputs))
            ):
                self._note_process(process, children.get(process.guid, []), found)
        ends = (end for each in parents for side in processes.SIDES for end in linked(each, side))
        used = self._known([end["guid"] for end in ends])
        found.woken.update(guid for guid, each in used.items() if not each.label)
        return found

    def _is_left_alone(self, dataset: DatasetId) -> bool:
        """What this import only does not include stays as an earlier one left it."""
        return not (self._selection.takes(dataset) or self._selection.hides(dataset))

    def _note_tags(self, entity: Stored, found: Found) -> None:
        """A deleted entity's tags stay unless they are set to go, as in Atlas: so do its copies."""
        tags = [
            each["typeName"]
            for each in entity.json.get("classifications") or []
            if each.get("entityGuid", entity.guid) == entity.guid
            and (is_live(entity) or not each.get("removePropagationsOnEntityDelete"))
        ]
        found.tags[entity.guid] = []
        if not tags:
            return
        column = self._server.column(entity) if entity.name.type in COLUMN_TYPES else None
        dataset = column.dataset if column else self._server.identify(entity)
        if self._is_left_alone(dataset):
            del found.tags[entity.guid]
        elif self._selection.takes(dataset):
            name = self._admission.column(column) if column else ""
            found.tags[entity.guid] = [Tagged(dataset, name, e) for e in tags if name is not None]

    def _note_dataset(
        self, entity: Stored, dataset: DatasetId, owned: Sequence[Stored], found: Found
    ) -> None:
        if not is_live(entity):
            found.facts[entity.guid] = self._deletion(entity, dataset)
            return
        whole = [each for each in owned if not each.is_shell]
        table = recall.table(dataset, entity, whole)
        types = {e.attributes.get("name"): e.attributes.get("data_type") for e in whole}
        columns = tuple(c._replace(type=c.type or types.get(c.name) or "") for c in table.columns)
        location = naming.location(table.location, hosts=self._server.site.settings.host_aliases)
        is_shown = location and not self._selection.hides(naming.path(location))
        owner = str(entity.attributes.get("owner") or "")
        table = replace(table, columns=columns, owner=owner, location=location if is_shown else "")
        found.described[entity.guid] = table = self._admission.dataset(table)
        if at := times.read(entity.facts, times.DROPPED):
            found.facts[entity.guid] = [Fact(What.DROP, dataset, Run("", at, True))]
        elif table.location:  # `exposure` knows by this what else shares its rows
            located = Fact(What.DESCRIBE, dataset, Run("", now()), description=table)
            found.facts[entity.guid] = [located._replace(detail=(ONLY_READ,))]

    def _deletion(self, entity: Stored, dataset: DatasetId) -> list[Fact]:
        """A hook deletes a table a while after its drop, so it may have been made again by then."""
        if dataset.system is not System.TABLE:
            return []
        at = entity.json["updateTime"]
        live, hidden = permitted.lookup(self._server.client, [entity.name], "ignoreRelationships")
        if not (live or hidden):
            return [Fact(What.DROP, dataset, Run("", at, True))]
        created = (each.attributes.get("createTime") for each in live.values())
        return [
            Fact(What.TRUNCATE, dataset, Run("", min(at, each), True), detail=(entity.guid,))
            for each in filter(None, created)
        ]

    def _children(self, parents: Sequence[Stored], found: Found) -> dict[str, list[Stored]]:
        """A rerun of a process whose journal says it all needs none."""
        server, known = self._server, self._known([each.guid for each in parents])
        ours, others = [], {}
        for process in filter(is_live, parents):
            if processes.KEY not in process.facts:
                others[process.guid] = [end["guid"] for end in process.related("columnLineages")]
            elif known.get(process.guid, Known()).label != _signature(process):
                ours.append(process)
        children, refusals = graph.readable_children(server.client, server.site, ours)
        fetched = server.fetch([guid for each in others.values() for guid in each])
        by_guid, forbidden = {e.guid: e for e in fetched.entities}, set(fetched.forbidden)
        children |= {p: [by_guid[g] for g in each if g in by_guid] for p, each in others.items()}
        for guid in (*refusals, *(p for p, each in others.items() if forbidden & {*each})):
            found.forbidden.append(guid)
            del found.labels[guid]
        found.labels.update((child.guid, READ) for each in children.values() for child in each)
        return children

    def _note_process(self, process: Stored, children: list[Stored], found: Found) -> None:
        server, lacks_indirect = self._server, True
        if processes.KEY not in process.facts:
            facts = hooks.facts_of(server, process, children)
        elif processes.is_ours(process, server.site):
            flows = own.journaled(server, process)
            more = own.besides(server, process, children, flows)
            facts, lacks_indirect = own.facts_of(process, [*flows, *more]), not flows
            found.labels[process.guid] = READ if more else _signature(process)
        else:
            return
        sql = hooks.statement(process)
        found.facts[process.guid] = self._admission.facts(facts, sql, lacks_indirect)


def _begun(fetched: Fetched) -> Found:
    found = Found(gone=fetched.gone, undescribed=[*fetched.gone], forbidden=fetched.forbidden)
    return replace(found, facts={g: [] for g in found.gone}, tags={g: [] for g in found.gone})


def _signature(process: Stored) -> str:
    return f"columns {process.facts.get(processes.COLUMNS, process.json.get('updateTime'))}"
