"""From a dataset of any system to its entities, and from an entity back to the dataset."""

from __future__ import annotations

from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import hbase, hive, paths, rdbms
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.datasets import FOREIGN, is_foreign
from spark_atlas_bridge.destinations.entities import Entity, Name
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, DatasetId, System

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


def exact_path(uri: str) -> DatasetId:
    """A folder as Atlas has it, also if its name is one that is folded today."""
    folder = naming.path(uri)
    parts = tuple(filter(None, uri.partition(":")[2].split("/")))
    return folder._replace(parts=parts[1:] if folder.authority else parts)


def identify(name: Name, site: Site) -> DatasetId:
    """The dataset that has this name in Atlas."""
    stem = name.qualified.removesuffix(site.suffix)
    guesses = (
        DatasetId(System.TABLE, tuple(stem.split("."))),
        DatasetId(System.RDBMS, *rdbms.identify(name.qualified)),
        naming.kafka_topic(stem),
        naming.hbase_table(stem),
        exact_path(stem),
    )
    foreign = DatasetId(System.PATH, (name.qualified,), FOREIGN, name.type)
    return next((guess for guess in guesses if name in spellings(guess, site)), foreign)
