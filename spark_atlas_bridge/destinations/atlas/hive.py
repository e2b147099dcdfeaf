"""Spark's tables and views, under the types and names of Atlas's Hive hook."""

from __future__ import annotations

from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Entity, Link, Name, named
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, Storage, TableType

PROVIDER = "spark.sql.sources.provider"
TABLE_TYPES = {
    TableType.MANAGED: "MANAGED_TABLE",
    TableType.EXTERNAL: "EXTERNAL_TABLE",
    TableType.VIEW: "VIRTUAL_VIEW",
    TableType.MATERIALIZED_VIEW: "MATERIALIZED_VIEW",
}


def chain(table: Dataset, site: Site) -> list[Entity]:
    namespace = ".".join(table.id.parts[:-1]) or "default"
    database = Entity(
        site.name("hive_db", namespace), {"name": namespace, "clusterName": site.settings.cluster}
    )
    parameters = dict(table.properties)
    if table.provider:
        parameters[PROVIDER] = table.provider
    optional = {
        "owner": table.owner,
        "comment": table.comment,
        "createTime": table.created_at,
        "tableType": TABLE_TYPES.get(table.type),
        "viewOriginalText": table.view_sql,
        "parameters": parameters or None,
    }
    name = site.name("hive_table", ".".join(site.parts(table.id)))
    links = {"db": Link("hive_table_db", database.name)}
    return [database, Entity(name, {"name": table.id.parts[-1]}, optional, links)]


def column_name(column: ColumnId, site: Site) -> Name:
    return site.name("hive_column", ".".join(site.column_parts(column)))


def children(table: Dataset, name: Name, site: Site) -> list[Entity]:
    entities = []
    for partition, relationship in (
        (False, "hive_table_columns"),
        (True, "hive_table_partitionkeys"),
    ):
        columns = (column for column in table.columns if column.partition is partition)
        entities += [
            Entity(
                column_name(ColumnId(table.id, column.name.lower()), site),
                {"name": column.name.lower(), "type": column.type},
                {
                    "position": position if column.type else None,
                    "comment": column.comment,
                    "owner": table.owner,
                },
                {"table": Link(relationship, name)},
            )
            for position, column in enumerate(columns)
        ]
    if table.location or table.storage:
        entities.append(_storage(name, table.location, table.storage or Storage()))
    return entities


def storage_name(table: Name) -> Name:
    return named("hive_storagedesc", f"{table.qualified}_storage")


def without_location(table: Name) -> Entity:
    storage = _storage(table, "", Storage())
    storage.required["location"] = ""  # as an optional one would be left out
    return storage


def _storage(table: Name, location: str, storage: Storage) -> Entity:
    serde = {"typeName": "hive_serde", "attributes": {"serializationLib": storage.serde}}
    optional = {
        "location": location,
        "inputFormat": storage.input_format,
        "outputFormat": storage.output_format,
        "serdeInfo": serde if storage.serde else None,
        "numBuckets": storage.buckets or None,
        "bucketCols": list(storage.bucket_columns) or None,
    }
    links = {"table": Link("hive_table_storagedesc", table)}
    return Entity(storage_name(table), {"compressed": False}, optional, links)
