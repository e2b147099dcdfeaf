"""Tables and views of the metastore, and of catalog plugins."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Column, Dataset, DatasetId, Storage, TableType
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site

RANK = 1  # after connectors, whose catalogs may stand for another system

_TYPES = {"MANAGED": TableType.MANAGED, "EXTERNAL": TableType.EXTERNAL, "VIEW": TableType.VIEW}


def resolve(reference: Reference, site: Site) -> Resolved | None:
    if reference.table:
        return Resolved((metastore_table(reference.table, site, reference.columns),))
    if reference.catalog and reference.parts:
        name = naming.table((reference.catalog.text("name"), *reference.parts), site.catalogs)
        return Resolved((Dataset(name, reference.columns),))
    return None


def table_id(identifier: Node, site: Site, database: str = "") -> DatasetId:
    """Of a TableIdentifier. Spark 3 leaves out the database in some commands."""
    catalog = identifier.text("catalog") or naming.SESSION_CATALOG
    database = identifier.text("database") or database or "default"
    return naming.table((catalog, database, identifier.text("table")), site.catalogs)


def folder_of(table: Node) -> str:
    return "" if table.flag("falseLocation") else table.node("storage").text("locationUri")


def metastore_table(table: Node, site: Site, columns: Sequence[Column] = ()) -> Dataset:
    """Describes a CatalogTable. `columns` stand in where the metastore holds no true schema."""
    storage, buckets = table.node("storage"), table.node("bucketSpec")
    stored = table.columns("schema")
    if not {column.name.lower() for column in columns} <= {each.name.lower() for each in stored}:
        stored = list(columns)
    return Dataset(
        table_id(table.node("identifier"), site),
        partitions_last(stored, table.texts("partitionColumnNames")),
        _TYPES.get(table.node("tableType").text("name"), TableType.UNKNOWN),
        owner=table.text("owner"),
        comment=table.text("comment"),
        provider=table.text("provider").lower(),
        location=site.location(folder_of(table)),
        created_at=int(table.text("createTime") or 0) or None,
        storage=Storage(
            storage.text("inputFormat"),
            storage.text("outputFormat"),
            storage.text("serde"),
            int(buckets.text("numBuckets") or 0),
            tuple(buckets.texts("bucketColumnNames")),
        )
        if storage.text("serde") or buckets
        else None,
    )


def partitions_last(columns: Iterable[Column], partitions: Iterable[str]) -> tuple[Column, ...]:
    order = {name.lower(): position for position, name in enumerate(partitions)}
    marked = [c._replace(partition=True) if c.name.lower() in order else c for c in columns]
    return tuple(sorted(marked, key=lambda column: order.get(column.name.lower(), -1)))
