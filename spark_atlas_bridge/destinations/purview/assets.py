"""Finds what the scanners made of a dataset, and stands in for it where they made nothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.destinations import guests
from spark_atlas_bridge.destinations.entities import Entity, Link, Name, Stored
from spark_atlas_bridge.destinations.entity_api import MissingReference
from spark_atlas_bridge.destinations.purview import names, types
from spark_atlas_bridge.destinations.purview.client import Client
from spark_atlas_bridge.destinations.texts import cut, digest
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Describe, Write, mentions
from spark_atlas_bridge.lineage.model import Column, Dataset, DatasetId, TableType
from spark_atlas_bridge.settings import Settings

_LONGEST_TITLE = 1_000
_DROPPED, _DROPPED_AT = "dropped", "droppedAt"  # custom attributes of a placeholder


class Asset(NamedTuple):
    name: Name
    spellings: dict[str, str]  # what it calls its columns, by our names for them in lower case

    def spelling(self, column: str) -> str | None:
        return self.spellings.get(_fitted(column).lower())

    def learn(self, columns: Iterable[str]) -> None:
        for name in map(_fitted, columns):
            self.spellings.setdefault(name.lower(), name)


def _fitted(column: str) -> str:
    """A name that must be cut is cut in lower case, so that all its spellings stay one."""
    return column if cut(column, _LONGEST_TITLE) == column else cut(column.lower(), _LONGEST_TITLE)


@dataclass
class Draft:
    """The entities to send, in order, and the guids of those that they may refer to."""

    new: dict[Name, Entity] = field(default_factory=dict)
    changed: dict[Name, Entity] = field(default_factory=dict)
    guids: dict[Name, str] = field(default_factory=dict)
    obsolete: list[Stored] = field(default_factory=list)

    def send(self, client: Client) -> None:
        client.create(list(self.new.values()), self.guids)
        client.update(list(self.changed.values()), self.guids)
        client.delete(self.obsolete)


def find(
    client: Client, settings: Settings, datasets: Iterable[DatasetId]
) -> dict[DatasetId, list[Stored]]:
    """All that stands for each dataset: a scanner's assets, the best first, and then ours."""
    spelt = {
        dataset: [*names.scanned(dataset, settings), *names.placeholders(dataset, settings)]
        for dataset in datasets
    }
    stored = client.find(name for each in spelt.values() for name in each)
    return {
        dataset: [*_searched(client, settings, dataset), *filter(None, map(stored.get, each))]
        for dataset, each in spelt.items()
    }


def _searched(client: Client, settings: Settings, dataset: DatasetId) -> list[Stored]:
    """Of several hits none is taken, since a wrong edge is worse than a coarse one."""
    if not (search := names.search(dataset, settings)):
        return []
    hits = client.search(search.types, search.words)
    guids = [hit["id"] for hit in hits if search.accepts(hit.get("qualifiedName", ""))]
    try:
        fetched = client.fetch(guids) if len(guids) == 1 else []
    except MissingReference:  # deleted, but still in the index
        return []
    return [each for each in fetched if each.guid in guids]


def column_names(asset: Stored) -> list[str]:
    return [end["displayText"] for end in asset.related("columns") if end.get("displayText")]


def place(
    client: Client,
    settings: Settings,
    changes: Sequence[Write | Describe],
    found: Mapping[DatasetId, Sequence[Stored]],
    draft: Draft,
) -> dict[DatasetId, Asset]:
    """A write only adds to a placeholder. A description also corrects it."""
    wanted = [
        (dataset, isinstance(change, Describe))
        for change in changes
        for dataset in (guests.ends(change) if isinstance(change, Write) else [change.dataset])
    ]
    best = {dataset: each[0] for dataset, each in found.items() if each}
    draft.guids |= {stored.name: stored.guid for stored in best.values()}
    assets = {each: Asset(names.placeholders(each, settings)[0], {}) for each in found}
    for each, stored in best.items():
        assets[each] = Asset(stored.name, {name.lower(): name for name in column_names(stored)})
    _learn_renamed(client, [(each, assets[each.id]) for each, _ in wanted if each.id in best])
    for dataset, is_description in wanted:
        asset = assets[dataset.id]
        if asset.name.type == types.DATASET:
            _stand_in(dataset, asset, best.get(dataset.id), is_description, draft)
        asset.learn(column.name for column in dataset.columns)
    for change in (each for each in changes if rule.happened(each.run)):
        for stored in filter(None, map(best.get, mentions(change))):
            if (at := _dropped_at(stored)) and not rule.is_dropped(at, change.run.at):
                _set_facts(stored, {_DROPPED: "false"}, draft)
    return assets


def mark_dropped(placeholder: Stored, at: int, draft: Draft) -> None:
    """A drop that is repeated after the table came back changes nothing."""
    earlier = placeholder.facts.get(_DROPPED_AT, "")
    if at > (int(earlier) if earlier.isdecimal() else 0):
        _set_facts(placeholder, {_DROPPED: "true", _DROPPED_AT: str(at)}, draft)


def _dropped_at(stored: Stored) -> int:
    at = stored.facts.get(_DROPPED_AT, "")
    is_marked = stored.name.type == types.DATASET and stored.facts.get(_DROPPED) == "true"
    return int(at) if is_marked and at.isdecimal() else 0


def _set_facts(stored: Stored, facts: dict[str, str], draft: Draft) -> None:
    """Custom attributes are replaced as a whole, so those of others are sent back."""
    entity = draft.changed.setdefault(stored.name, Entity(stored.name, titled("", stored)))
    entity.facts = stored.facts | facts


def _learn_renamed(client: Client, stored: Iterable[tuple[Dataset, Asset]]) -> None:
    """A column that a placeholder seems to lack may be there, under a steward's name for it."""
    lacking = {
        names.column(asset.name, _fitted(column.name)): (asset, _fitted(column.name).lower())
        for dataset, asset in stored
        if asset.name.type == types.DATASET
        for column in _columns(dataset)
        if asset.spelling(column.name) is None
    }
    found = client.find(lacking)
    for name, (asset, column) in lacking.items():
        if name in found:
            asset.spellings[column] = found[name].attributes["name"]


def _columns(dataset: Dataset) -> tuple[Column, ...]:
    return (*dataset.columns, *(Column(family.name) for family in dataset.families))


def _stand_in(
    dataset: Dataset, asset: Asset, stored: Stored | None, is_description: bool, draft: Draft
) -> None:
    entity = _placeholder(dataset, asset.name, stored)
    corrects = is_description and not (
        stored
        and asset.name not in draft.changed
        and entity.attributes.items() <= stored.attributes.items()
    )
    if stored is None and (corrects or asset.name not in draft.new):
        _put(draft.new, entity)
    for column in _columns(dataset):
        spelt = asset.spelling(column.name)
        child = _column(column, spelt, asset.name)
        if spelt is None or (corrects and child.name in draft.new):
            _put(draft.new, child)
        elif corrects:
            _put(draft.changed, child)
    if stored and corrects:
        # After its columns, so that the digest never vouches for what did not arrive.
        _put(draft.changed, entity)
        draft.changed[asset.name] = draft.changed.pop(asset.name)


def _put(drafted: dict[Name, Entity], entity: Entity) -> None:
    """A description that holds only a comment must not undo an earlier one of the same batch."""
    earlier = drafted.get(entity.name, entity).optional
    optional = {key: value or earlier[key] for key, value in entity.optional.items()}
    drafted[entity.name] = replace(entity, optional=optional)


def _placeholder(dataset: Dataset, name: Name, stored: Stored | None) -> Entity:
    """Descriptions and owners are the stewards', so the source's comment goes elsewhere."""
    title = (dataset.id.parts or (str(dataset.id),))[-1]
    optional = {
        "comment": dataset.comment,
        "tableType": "" if dataset.type is TableType.UNKNOWN else dataset.type.value,
        "location": dataset.location,
        "viewText": dataset.view_sql,
        "bridgeDigest": digest([codec.encode(dataset.columns)]),
    }
    return Entity(name, titled(title, stored), optional)


def _column(column: Column, spelt: str | None, dataset: Name) -> Entity:
    return Entity(
        names.column(dataset, _fitted(column.name)),
        {"name": spelt or _fitted(column.name)},
        {"type": column.type, "comment": column.comment},
        {"dataset": Link(types.DATASET_COLUMNS, dataset)},
    )


def titled(title: str, stored: Stored | None) -> dict[str, str]:
    """Every request must hold the name, so one that a steward may have changed is sent back."""
    return {"name": stored.attributes["name"] if stored else cut(title, _LONGEST_TITLE)}
