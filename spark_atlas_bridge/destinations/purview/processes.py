"""Our processes, under their jobs. One whose column mapping is too long has several parts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from spark_atlas_bridge.destinations.claims import Claim
from spark_atlas_bridge.destinations.entities import Entity, Link, Name, Stored
from spark_atlas_bridge.destinations.purview import mapping, names, types
from spark_atlas_bridge.destinations.purview.assets import Asset, Draft, titled
from spark_atlas_bridge.destinations.purview.client import Client
from spark_atlas_bridge.destinations.purview.mapping import Pair
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.lineage.events import Settle, Write
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.settings import Settings

_STATEMENT = ("queryText", "operation", "userName", "superseded")


@dataclass
class Process:
    claim: Claim
    parts: dict[Name, Stored] = field(default_factory=dict)
    pairs: list[Pair] = field(default_factory=list)
    sink: str = ""
    statement: Json = field(default_factory=dict)
    # Known only when it is written to.
    title: str = ""
    links: dict[str, Link] = field(default_factory=dict)

    def add(self, write: Write, assets: Mapping[DatasetId, Asset], job: Name) -> None:
        lineage, run = write.lineage, write.run
        # A forbidden input has no asset.
        inputs = sorted({assets[each].name for each in lineage.inputs if each in assets})
        output = assets[lineage.output]
        pairs = list(_pairs(write, assets))
        # An input has another name once a scanner has found it.
        sources = {name.qualified for name in inputs}
        kept = (pair for pair in self.pairs if pair.dataset in sources)
        self.pairs = list({pair.identity: pair for pair in (*kept, *pairs)}.values())
        self.sink, self.title = output.name.qualified, f"{lineage.operation.value} {lineage.output}"
        self.links["inputs"] = Link("dataset_process_inputs", inputs)
        self.links["outputs"] = Link("process_dataset_outputs", [output.name])
        if self.claim.yields_to(run):
            self.links["parent"] = Link(types.JOB_PROCESSES, job)
            said = (lineage.sql, lineage.operation.value, run.user, False)
            self.statement |= {k: v for k, v in zip(_STATEMENT, said, strict=True) if v != ""}
        self.claim = self.claim.after(run, (pair.mark for pair in pairs))

    def settle(self, settle: Settle) -> bool:
        """Returns whether anything is left."""
        if (left := self.claim.settled(settle)) is None:
            return False
        if left.is_left_behind(settle):
            self.statement["superseded"] = True
        gone = self.claim.links.keys() - left.links.keys()
        self.claim, self.pairs = left, [pair for pair in self.pairs if pair.mark not in gone]
        return True

    def draft(self, settings: Settings, draft: Draft) -> None:
        """The first part goes last, since it tells how many there are."""
        shares = mapping.split(self.pairs, self.sink)
        spare = dict(self.parts)
        for number, pairs in reversed(list(enumerate(shares, 1))):
            name = names.process(self.claim.process, settings, number)
            stored = spare.pop(name, None)
            title = self.title + (f" (part {number})" if number > 1 else "")
            attributes = self._attributes(pairs) | {"bridgeParts": len(shares)}
            entity = Entity(name, titled(title, stored), attributes, dict(self.links))
            if stored is None:
                draft.new[name] = entity
            elif change := _difference(entity, stored, draft.guids):
                draft.changed[name] = change
        draft.obsolete += spare.values()

    def _attributes(self, pairs: list[Pair]) -> Json:
        marks = (pair.mark for pair in pairs)
        links = {each: self.claim.links[each] for each in marks if each in self.claim.links}
        return self.statement | {
            "columnMapping": mapping.encode(pairs, self.sink),
            "lastRunTime": self.claim.at,
            "bridgeClaim": replace(self.claim, links=links).encode(),
        }


def _pairs(write: Write, assets: Mapping[DatasetId, Asset]) -> Iterator[Pair]:
    output = assets[write.lineage.output]
    for column in write.lineage.columns:
        for dataset, name in (each for each in column.sources if each.dataset in assets):
            source = assets[dataset]
            target = output.spelling(column.target.name) or column.target.name
            yield Pair(source.name.qualified, source.spelling(name) or name, target)


def _difference(entity: Entity, stored: Stored, guids: Mapping[Name, str]) -> Entity | None:
    """A list of links replaces the stored one, so it is sent only if an end is missing."""
    links = {
        attribute: link
        for attribute, link in entity.links.items()
        if set(map(guids.get, link.names)) - {end["guid"] for end in stored.related(attribute)}
    }
    same = entity.attributes.items() <= stored.attributes.items()
    return None if same and not links else replace(entity, links=links)


def record(
    client: Client,
    settings: Settings,
    writes: Sequence[Write],
    assets: Mapping[DatasetId, Asset],
    draft: Draft,
) -> None:
    jobs = {write.run.job: names.job(write.run.job, settings) for write in writes}
    found = client.find(jobs.values())
    for title, name in jobs.items():
        if stored := found.get(name):
            draft.guids[name] = stored.guid
        else:
            draft.new[name] = Entity(name, titled(title or "unnamed", None))
    processes = by_key(client, settings, (write.lineage.key for write in writes))
    for write in writes:
        process = processes.setdefault(write.lineage.key, Process(Claim(write.lineage.key)))
        process.add(write, assets, jobs[write.run.job])
    for process in processes.values():
        process.draft(settings, draft)


def by_key(client: Client, settings: Settings, keys: Iterable[str]) -> dict[str, Process]:
    firsts = {names.process(key, settings): key for key in keys}
    found = client.find(firsts)
    found |= client.find(
        names.process(key, settings, number)
        for name, key in firsts.items()
        if name in found
        for number in range(2, (found[name].attributes.get("bridgeParts") or 1) + 1)
    )
    return _assembled(found.values(), settings)


def settle(
    client: Client, settings: Settings, settles: Sequence[tuple[Settle, list[Stored]]]
) -> Draft:
    """Each comes with the entities that stand for its output."""
    by_process = defaultdict(list)
    for each, outputs in settles:
        for end in (end for output in outputs for end in output.related("outputFromProcesses")):
            if end["typeName"] == types.PROCESS:
                by_process[end["guid"]].append(each)
    draft = Draft()
    for process in _assembled(client.fetch(by_process, "ignoreRelationships"), settings).values():
        first, *_ = parts = process.parts.values()
        if all(map(process.settle, by_process[first.guid])):
            process.draft(settings, draft)
        else:
            draft.obsolete += parts
    return draft


def _assembled(entities: Iterable[Stored], settings: Settings) -> dict[str, Process]:
    """Leaves out what is another cluster's."""
    prefix = names.process("", settings).qualified
    by_process = defaultdict(list)
    for stored in entities:
        if stored.name.qualified.startswith(prefix):
            key, _, number = stored.name.qualified.removeprefix(prefix).partition("/")
            by_process[key].append((int(number or 1), stored))
    return {
        key: _joined(key, [stored for _, stored in sorted(parts, key=lambda part: part[0])])
        for key, parts in by_process.items()
    }


def _joined(key: str, parts: list[Stored]) -> Process:
    claims = [
        Claim.decode(part.attributes.get("bridgeClaim") or "") or Claim(key) for part in parts
    ]
    links = {mark: at for claim in claims for mark, at in claim.links.items()}
    process = Process(replace(claims[0], links=links), {part.name: part for part in parts})
    process.statement = {name: parts[0].attributes.get(name) for name in _STATEMENT}
    for part in parts:
        pairs, sink = mapping.decode(part.attributes.get("columnMapping") or "")
        process.pairs += pairs
        process.sink = process.sink or sink
    return process
