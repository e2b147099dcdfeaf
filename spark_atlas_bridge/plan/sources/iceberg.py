"""Iceberg tables. A branch, a snapshot or a metadata table stands for the table that it is of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System, TableType
from spark_atlas_bridge.plan.nodes import MISSING, Node
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site

_PROVIDER = "iceberg"
_PACKAGE = "org.apache.iceberg."
_CATALOG = f"{_PACKAGE}spark.SparkCatalog"
_HIVE_CATALOG = f"{_PACKAGE}hive.HiveCatalog"
_MAINTENANCE_CATALOGS = frozenset({"SparkCachedTableCatalog", "SparkRewriteTableCatalog"})
_CHANGE_COLUMNS = ("_change_type", "_change_ordinal", "_commit_snapshot_id")


def resolve(reference: Reference, site: Site) -> Resolved | None:
    if reference.catalog.type in _MAINTENANCE_CATALOGS:
        return Resolved(internal="Iceberg only rearranged a table's files")
    loaded = _loaded(reference)
    if not loaded and reference.catalog.options().get("class") != _CATALOG:
        return None
    name, is_plain = _name(reference, loaded.node("table") or loaded, site)
    if loaded.node("table"):  # such as orders.snapshots, which has none of the table's columns
        not_stored = dict.fromkeys([column.name.lower() for column in reference.columns], "")
    else:
        changes = reference.connector.type == "SparkChangelogTable"
        not_stored = dict.fromkeys(_CHANGE_COLUMNS if changes else (), "")
    columns = tuple(column for column in reference.columns if column.name.lower() not in not_stored)
    table = Dataset(name, columns, provider=_PROVIDER)
    if reference.catalog.options().get("type") == "hadoop" and name.system is System.TABLE:
        # Only such a table can be read by its folder too, which a drop removes.
        location = site.location((loaded.node("table") or loaded).text("location"))
        table = replace(table, type=TableType.MANAGED, location=location)
    return Resolved((table,), stored_as=not_stored, whole=is_plain and not site.on_branch)


def _loaded(reference: Reference) -> Node:
    """Iceberg's own object for the table. Paimon's classes have the same names as its wrappers."""
    wrapper = reference.connector
    if wrapper.type == "RowLevelOperationTable":
        wrapper = wrapper.node("table")
    catalog = reference.catalog.options() or wrapper.options("catalogOptions")
    table = wrapper.node("table")  # `icebergTable` until Spark 4.1
    is_ours = catalog.get("class", "").startswith(_PACKAGE) or table.type == "BaseTable"
    return wrapper.node("icebergTable") or (table if is_ours else MISSING)


def _name(reference: Reference, table: Node, site: Site) -> tuple[DatasetId, bool]:
    """The table, and whether the reference is to no more than that, as one to a branch is."""
    own_name = table.text("name")
    if "/" in own_name:
        has_selector = "#" in "".join(reference.parts)  # as in /lake/t#branch_b
        return site.path(own_name), site.is_whole(own_name) and not has_selector
    if not reference.parts:  # a stream, loaded by `format("iceberg")`
        catalog, *parts = own_name.split(".")
        options = reference.connector.options("catalogOptions")
        return _in_catalog(catalog, parts, options, site), True
    catalog, parts = reference.catalog.text("name"), list(reference.parts)
    has_selector = ".".join([catalog, *parts[:-1]]).lower() == own_name.lower()
    parts = parts[:-1] if has_selector else parts
    return _in_catalog(catalog, parts, reference.catalog.options(), site), not has_selector


def _in_catalog(
    catalog: str, parts: Sequence[str], options: Mapping[str, str], site: Site
) -> DatasetId:
    if catalog.lower() not in site.catalogs and _shares_metastore(options, site):
        catalog = naming.SESSION_CATALOG
    return naming.table((catalog, *parts), site.catalogs)


def _shares_metastore(options: Mapping[str, str], site: Site) -> bool:
    """A catalog is Hive's unless it says otherwise, and without a `uri` takes Spark's."""
    if options.get("class") != _CATALOG or options.get("type", "hive").lower() != "hive":
        return False
    if options.get("catalog-impl", _HIVE_CATALOG) != _HIVE_CATALOG:
        return False
    own = _servers(options.get("uri", ""))
    return not own or bool(own & _servers(site.facts.get("hive.metastore.uris", "")))


def _servers(uris: str) -> set[str]:
    return {uri.strip().rstrip("/").lower() for uri in uris.split(",")} - {""}
