"""Hudi tables: by their name in the metastore, or else by their folder."""

from __future__ import annotations

from dataclasses import replace

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.derivation import DerivedColumn, DerivedTable
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, Kind
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site
from spark_atlas_bridge.plan.sources.tables import metastore_table

METADATA = frozenset(
    f"_hoodie_{name}"
    for name in (
        "commit_time",
        "commit_seqno",
        "record_key",
        "partition_path",
        "file_name",
        "operation",
    )
)
"""Not `_hoodie_is_deleted`, which a job fills and the table stores like any other column."""

_PROVIDER = "hudi"
_NAMES = frozenset({_PROVIDER, "hudi_v1", "org.apache.hudi"})
_CHANGE_FEEDS = frozenset({"CDCRelation", "HoodieCDCFileIndex"})
_ABOUT_THE_TABLE = frozenset({"FileSystemRelation", "TimelineRelation"})
_ROW_IMAGES = frozenset({"after", "before"})


def resolve(reference: Reference, site: Site) -> Resolved | None:
    if reference.format == "hoodiedatasourceinternaltable":
        return Resolved(internal="a step of Hudi's bulk_insert")
    if not is_hudi(reference):
        return None
    connector = reference.connector
    asked = reference.options.get("hoodie.datasource.query.incremental.format")  # of a stream
    classes = {connector.type, connector.node("location").type}
    is_feed = asked == "cdc" or bool(_CHANGE_FEEDS & classes)
    has_own_columns = not is_feed and connector.type not in _ABOUT_THE_TABLE
    columns = reference.columns if has_own_columns else ()
    whole = True
    if reference.table:
        table = without_metadata(metastore_table(reference.table, site, columns))
    elif folder := _folder(reference):
        table = without_metadata(Dataset(site.path(folder), columns, provider=_PROVIDER))
        whole = site.is_whole(folder)
    elif reference.parts:  # a catalog plugin is about to make it
        return None
    else:
        return Resolved(gap="the plan does not show the folder of this Hudi table")
    if is_feed:
        return Resolved((table,), query=_change_feed(table, reference))
    others = [] if has_own_columns else [column.name.lower() for column in reference.columns]
    return Resolved((table,), stored_as=dict.fromkeys(others, ""), metadata=METADATA, whole=whole)


def is_hudi(reference: Reference) -> bool:
    connector = reference.connector
    names = {reference.format, reference.typed.lower(), reference.table.text("provider").lower()}
    return (
        not _NAMES.isdisjoint(names)
        or connector.type.startswith("Hoodie")
        or "Hoodie" in connector.node("fileFormat").type
        or bool(_base_path(reference))
    )


def without_metadata(table: Dataset) -> Dataset:
    return replace(table, columns=tuple(c for c in table.columns if c.name not in METADATA))


def _base_path(reference: Reference) -> str:
    """The table's root, also where a partition or a glob was asked for."""
    connector = reference.connector
    client = connector.node("metaClient") or connector.node("location", "metaClient")
    return client.text("basePath") if client.type == "HoodieTableMetaClient" else ""


def _folder(reference: Reference) -> str:
    given = reference.options.get("basepath") or reference.options.get("path", "")
    return _base_path(reference) or reference.connector.text("path") or given


def _change_feed(table: Dataset, reference: Reference) -> DerivedTable:
    """`before` and `after` each hold a whole row as JSON."""
    reads = [derivation.read(ColumnId(table.id, column.name.lower())) for column in table.columns]
    row = derivation.apply(Kind.TRANSFORM, reads)
    if not reads:
        row = derivation.unknown("the plan does not show the columns in Hudi's change feed")
    columns = tuple(
        DerivedColumn(column.name, row if column.name in _ROW_IMAGES else derivation.CONSTANT)
        for column in reference.columns
    )
    return DerivedTable(columns, (table,))
