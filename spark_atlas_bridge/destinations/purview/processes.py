"""Our processes, under their jobs.

One whose column mapping is too long has several parts. Pairs that have ended go into parts of their
own, since only a whole entity can be marked superseded.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from spark_atlas_bridge.destinations import renames
from spark_atlas_bridge.destinations.claims import WHOLE, Claim, Item, Revision
from spark_atlas_bridge.destinations.entities import Entity, Link, Name, Stored
from spark_atlas_bridge.destinations.purview import mapping, names, types
from spark_atlas_bridge.destinations.purview.assets import Asset, Draft, titled
from spark_atlas_bridge.destinations.purview.client import Client
from spark_atlas_bridge.destinations.purview.mapping import Pair
from spark_atlas_bridge.destinations.texts import Json, digest
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.settings import Settings

_STATEMENT = ("queryText", "operation", "userName")
_RELATIONSHIPS = {
    "inputs": "dataset_process_inputs",
    "outputs": "process_dataset_outputs",
    "parent": types.JOB_PROCESSES,
}
_BYTES_AN_ITEM = 45  # in a claim, at most, with a time of its own


@dataclass
class ProcessParts:
    """The entities that show one process."""

    claim: Claim
    parts: dict[Name, Stored] = field(default_factory=dict)
    pairs: list[Pair] = field(default_factory=list)
    sink: str = ""
    statement: Json = field(default_factory=dict)
    title: str = ""
    links: dict[str, Link] = field(default_factory=dict)  # known only once it is written to
    is_changed: bool = False
    is_deleted: bool = False

    def add(self, write: Write, assets: Mapping[DatasetId, Asset], job: Name) -> None:
        lineage, run = write.lineage, write.run
        # A forbidden input has no asset.
        inputs = {each: assets[each].name for each in lineage.inputs if each in assets}
        output = assets[lineage.output]
        pairs = list(_pairs(write, assets))
        # An input has another name once a scanner has found it.
        sources = {_label(name.qualified): dataset for dataset, name in inputs.items()}
        self._move_pairs({dataset: name.qualified for dataset, name in inputs.items()})
        kept = (pair for pair in self.pairs if _label(pair.dataset) in sources)
        self.pairs = list(
            {pair.identity: pair for pair in (*kept, *(p for p, _ in pairs))}.values()
        )
        self.sink, self.title = output.name.qualified, f"{lineage.operation.value} {lineage.output}"
        self.links["inputs"] = Link(_RELATIONSHIPS["inputs"], sorted(set(inputs.values())))
        self.links["outputs"] = Link(_RELATIONSHIPS["outputs"], [output.name])
        if self.claim.yields_to(run):
            self.links["parent"] = Link(_RELATIONSHIPS["parent"], job)
            said = (lineage.sql, lineage.operation.value, run.user)
            self.statement |= {k: v for k, v in zip(_STATEMENT, said, strict=True) if v}
        self.claim = self.claim.after(write, ((pair.mark, key) for pair, key in pairs), sources)
        self.is_changed = True

    def _move_pairs(self, qualified: Mapping[DatasetId, str]) -> None:
        """Pairs of earlier runs follow their source to its scanned asset, with their times."""
        now = {label: qualified.get(dataset) for label, dataset in self.claim.names.items()}
        moved = [p._replace(dataset=now.get(_label(p.dataset)) or p.dataset) for p in self.pairs]
        marks = {a.mark: b.mark for a, b in zip(self.pairs, moved, strict=True) if a != b}
        runs = {i._replace(mark=marks.get(i.mark, i.mark)): t for i, t in self.claim.runs.items()}
        self.pairs, self.claim = moved, replace(self.claim, runs=runs)

    def revise(self, claim: Claim | None) -> None:
        if claim is None:
            self.is_deleted = True
        elif claim != self.claim:
            gone = self.claim.marks - claim.marks
            self.pairs = [pair for pair in self.pairs if pair.mark not in gone]
            self.claim, self.is_changed = claim, True

    def recorded(self) -> renames.Recorded:
        links = {p.mark: renames.Link(_label(p.dataset), p.source, p.target) for p in self.pairs}
        return renames.Recorded(self.claim, links, self.statement.get("queryText") or "")

    def draft(self, settings: Settings, draft: Draft) -> None:
        """The first part goes last, since it tells how many there are."""
        if self.is_deleted:
            draft.obsolete += reversed(self.parts.values())
        if self.is_deleted or not self.is_changed:
            return
        items: dict[str, dict[Item, int]] = defaultdict(dict)
        for item, at in self.claim.runs.items():
            items[item.mark][item] = at
        shares, spare = self._shares(items), dict(self.parts)
        for number, (pairs, superseded) in reversed(list(enumerate(shares, 1))):
            name = names.process(self.claim.process, settings, number)
            stored = spare.pop(name, None)
            title = self.title + (f" (part {number})" if number > 1 else "")
            marks = (WHOLE, *(pair.mark for pair in pairs))
            runs = {item: at for each in marks for item, at in items[each].items()}
            attributes = self.statement | {
                "columnMapping": mapping.encode(pairs, self.sink),
                "lastRunTime": self.claim.at,
                "superseded": superseded,
                "bridgeClaim": replace(self.claim, runs=runs).encode(),
                "bridgeParts": len(shares),
            }
            entity = Entity(name, titled(title, stored), attributes, dict(self.links))
            if stored is None:
                entity.links = self._stored_links(draft) | self.links
                draft.new[name] = entity
            elif change := _difference(entity, stored, draft.guids):
                draft.changed[name] = change
        draft.obsolete += spare.values()

    def _shares(self, items: Mapping[str, Mapping[Item, int]]) -> list[tuple[list[Pair], bool]]:
        """Returns the pairs of each part, and whether it is superseded."""
        reserved = len(replace(self.claim, runs=items[WHOLE]).encode())

        def split(pairs: list[Pair], superseded: bool) -> list[tuple[list[Pair], bool]]:
            parts = mapping.split(
                pairs, self.sink, lambda pair: _BYTES_AN_ITEM * len(items[pair.mark]), reserved
            )
            return [(part, superseded) for part in parts]

        current = {item.mark for item in self.claim.current()}
        if WHOLE not in current:
            return split(self.pairs, True)
        marks = self.claim.marks - current
        ended = [pair for pair in self.pairs if pair.mark in marks]
        shares = split([pair for pair in self.pairs if pair.mark not in marks], False)
        return shares + (split(ended, True) if ended else [])

    def _stored_links(self, draft: Draft) -> dict[str, Link]:
        """A new part has the ends and the job of the first."""
        links = {}
        for first in list(self.parts.values())[:1]:
            for attribute, relationship in _RELATIONSHIPS.items():
                ends = {Name(e["typeName"], e["guid"]): e["guid"] for e in first.related(attribute)}
                draft.guids |= ends
                if to := list(ends):
                    links[attribute] = Link(relationship, to[0] if attribute == "parent" else to)
        return links


def _label(qualified: str) -> str:
    return digest([qualified])[:8]


def _pairs(write: Write, assets: Mapping[DatasetId, Asset]) -> Iterator[tuple[Pair, str]]:
    """Yields each pair with the key of its column lineage."""
    output = assets[write.lineage.output]
    for column in write.lineage.columns:
        key, target = column.key, output.spelling(column.target.name) or column.target.name
        for dataset, name in (each for each in column.sources if each.dataset in assets):
            source = assets[dataset]
            yield Pair(source.name.qualified, source.spelling(name) or name, target), key


def _difference(entity: Entity, stored: Stored, guids: Mapping[Name, str]) -> Entity | None:
    """A list of links replaces the stored one, so it is sent only if an end is missing."""
    links = {
        attribute: link
        for attribute, link in entity.links.items()
        if set(map(guids.get, link.names)) - {end["guid"] for end in stored.related(attribute)}
    }
    same = entity.attributes.items() <= stored.attributes.items()
    return None if same and not links else replace(entity, links=links)


def revise(processes: Sequence[ProcessParts], revision: Revision) -> None:
    """`processes` are all those into one dataset."""
    left = [each for each in processes if not each.is_deleted]
    for process, claim in zip(left, revision([each.claim for each in left]), strict=True):
        process.revise(claim)


def by_key(client: Client, settings: Settings, keys: Iterable[str]) -> dict[str, ProcessParts]:
    firsts = {names.process(key, settings): key for key in keys}
    found = client.find(firsts)
    found |= client.find(
        names.process(key, settings, number)
        for name, key in firsts.items()
        if name in found
        for number in range(2, (found[name].attributes.get("bridgeParts") or 1) + 1)
    )
    return _assembled(found.values(), settings)


def linked(
    client: Client,
    settings: Settings,
    assets: Mapping[DatasetId, Sequence[Stored]],
    attribute: str = "outputFromProcesses",
    known: Mapping[str, ProcessParts] | None = None,
) -> dict[DatasetId, list[ProcessParts]]:
    """Returns the processes at each dataset's assets. Those that are `known` are not read again."""
    guids = {
        dataset: [
            end["guid"]
            for asset in each
            for end in asset.related(attribute)
            if end["typeName"] == types.PROCESS
        ]
        for dataset, each in assets.items()
    }
    by_guid = _by_guid((known or {}).values())
    unknown = (guid for each in guids.values() for guid in each if guid not in by_guid)
    by_guid |= _by_guid(_assembled(client.fetch(unknown), settings).values())
    return {
        dataset: list({p.claim.process: p for p in map(by_guid.get, each) if p}.values())
        for dataset, each in guids.items()
    }


def _by_guid(processes: Iterable[ProcessParts]) -> dict[str, ProcessParts]:
    return {part.guid: process for process in processes for part in process.parts.values()}


def _assembled(entities: Iterable[Stored], settings: Settings) -> dict[str, ProcessParts]:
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


def _joined(key: str, parts: list[Stored]) -> ProcessParts:
    first = parts[0].attributes
    claims = [
        Claim.decode(part.attributes.get("bridgeClaim") or "", first.get("operation") or "")
        or Claim(key, at=(at := first.get("lastRunTime") or 0), runs={Item(): at})
        for part in parts
    ]
    runs = {item: at for claim in reversed(claims) for item, at in claim.runs.items()}
    process = ProcessParts(replace(claims[0], runs=runs), {part.name: part for part in parts})
    process.title = first.get("name") or ""
    process.statement = {name: parts[0].attributes.get(name) for name in _STATEMENT}
    for part in parts:
        pairs, sink = mapping.decode(part.attributes.get("columnMapping") or "")
        process.pairs += pairs
        process.sink = process.sink or sink
    return process
