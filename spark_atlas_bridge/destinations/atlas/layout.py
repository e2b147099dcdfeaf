"""From a dataset of any system to its entities, and from an entity back to the dataset."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import hbase, hive, paths, rdbms
from spark_atlas_bridge.destinations.atlas.entities import Entity, Name
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe, Write
from spark_atlas_bridge.lineage.model import Column, ColumnId, Dataset, DatasetId, System

# atlas://TYPE/QUALIFIED_NAME stands for an entity of somebody else's, which `link` named.
_FOREIGN = "atlas"
_TOPIC_NUMBERS = ("partitionCount", "replicationFactor")


class Layout(NamedTuple):
    """A dataset's entities. Each links only to those before it, but for `constraints`."""

    above: list[Entity]
    entity: Entity
    children: list[Entity]
    constraints: list[Entity]

    @property
    def own(self) -> list[Entity]:
        return [self.entity, *self.children, *self.constraints]


def layout(dataset: Dataset, site: Site) -> Layout:
    *above, entity = _chain(dataset, site)
    match dataset.id.system:
        case System.TABLE:
            return Layout(above, entity, hive.children(dataset, entity.name, site), [])
        case System.RDBMS:
            columns = rdbms.children(dataset, entity.name, site)
            return Layout(above, entity, columns, rdbms.constraints(dataset, site))
        case System.HBASE:
            return Layout(above, entity, hbase.children(dataset, entity.name, site), [])
        case _:
            return Layout(above, entity, [], [])


def _chain(dataset: Dataset, site: Site) -> list[Entity]:
    if is_foreign(dataset.id):
        return [Entity(Name(dataset.id.authority, dataset.id.parts[0]), {})]
    match dataset.id.system:
        case System.TABLE:
            return hive.chain(dataset, site)
        case System.PATH:
            return paths.chain(dataset.id, site)
        case System.RDBMS:
            return rdbms.chain(dataset, site)
        case System.HBASE:
            return hbase.chain(dataset, site)
        case System.KAFKA:
            topic = dataset.id.parts[0]
            numbers = {k: int(v) for k, v in dataset.properties if k in _TOPIC_NUMBERS}
            required = dict.fromkeys(("name", "topic", "uri"), topic)
            name = site.name("kafka_topic", site.parts(dataset.id)[0].lower())
            return [Entity(name, required, numbers)]


def name_of(dataset: DatasetId, site: Site) -> Name:
    return _chain(Dataset(dataset), site)[-1].name


def spellings(dataset: DatasetId, site: Site) -> list[Name]:
    """The names that it may have already, ours first. The hook keeps `s3://` as written."""
    others = [dataset._replace(scheme="s3")] if dataset.scheme == "s3a" else []
    return [name_of(each, site) for each in (dataset, *others)]


def column_name(column: ColumnId, site: Site) -> Name | None:
    """None where Atlas has no type for the dataset's columns."""
    match column.dataset.system:
        case System.TABLE:
            return hive.column_name(column, site)
        case System.RDBMS:
            return rdbms.column_name(column, site)
        case _:
            return None


def is_foreign(dataset: DatasetId) -> bool:
    return dataset.system is System.PATH and dataset.scheme == _FOREIGN


def identify(name: Name, site: Site) -> DatasetId:
    """The dataset that has this name in Atlas."""
    stem = name.qualified.removesuffix(site.suffix)
    guesses = (
        DatasetId(System.TABLE, tuple(stem.split("."))),
        DatasetId(System.RDBMS, *rdbms.identify(name.qualified)),
        naming.kafka_topic(stem),
        naming.hbase_table(stem),
        naming.path(stem),
    )
    foreign = DatasetId(System.PATH, (name.qualified,), _FOREIGN, name.type)
    return next((guess for guess in guesses if name in spellings(guess, site)), foreign)


def mentioned(change: Write | Describe) -> list[Dataset]:
    """Every dataset that `change` refers to, with at least the columns that it refers to."""
    if isinstance(change, Describe):
        known, ids, columns = [change.dataset], [], []
    else:
        lineage = change.lineage
        known, ids = list(lineage.datasets), [*lineage.inputs, lineage.output]
        columns = [column.target for column in lineage.columns]
        columns += [
            s for column in (*lineage.columns, *change.through_folders) for s in column.sources
        ]
    columns += [column for dataset in known for column in _constrained(dataset)]
    return _completed({each: Dataset(each) for each in ids} | {d.id: d for d in known}, columns)


def _constrained(table: Dataset) -> Iterator[ColumnId]:
    for index in table.indexes:
        yield from (ColumnId(table.id, name.lower()) for name in index.columns)
    for key in table.foreign_keys:
        yield from (ColumnId(table.id, name.lower()) for name in key.columns)
        yield from key.references


def _completed(datasets: dict[DatasetId, Dataset], used: Iterable[ColumnId]) -> list[Dataset]:
    columns = {d.id: {c.name.lower(): c for c in d.columns} for d in datasets.values()}
    for dataset, name in used:
        columns.setdefault(dataset, {}).setdefault(name, Column(name))
    return [
        replace(datasets.get(dataset) or Dataset(dataset), columns=tuple(by_name.values()))
        for dataset, by_name in columns.items()
    ]
