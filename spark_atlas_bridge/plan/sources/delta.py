"""Delta tables: by their name in the metastore, or else by their folder."""

from __future__ import annotations

import re
from dataclasses import replace

from spark_atlas_bridge.lineage.model import Dataset
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site
from spark_atlas_bridge.plan.sources.tables import metastore_table

_PROVIDER = "delta"
_FORMATS = frozenset({_PROVIDER, "deltadatasource", "deltasink", "deltatablev2"})
_CHANGE_COLUMNS = ("_change_type", "_commit_version", "_commit_timestamp")
_TIME_TRAVEL = re.compile(r"@(?:[vV]\d+|\d{17})$")


def resolve(reference: Reference, site: Site) -> Resolved | None:
    in_name = _folder_in_name(reference)
    folder = _folder(reference) or in_name
    if not folder and not _is_delta(reference):
        return None
    feed = reference.connector.type == "DeltaCDFRelation" or (
        reference.options.get("readchangefeed", "").lower() == "true"
    )
    not_stored = dict.fromkeys(_CHANGE_COLUMNS if feed else (), "")
    columns = tuple(column for column in reference.columns if column.name not in not_stored)
    overwrites = not site.is_dynamic(reference.options)
    if reference.table and not in_name:
        table = metastore_table(reference.table, site, columns)
        # The metastore holds made-up Hive formats for a Delta table.
        return Resolved(
            (replace(table, storage=None),), stored_as=not_stored, overwrites=overwrites
        )
    if not folder:
        return None
    folder = _TIME_TRAVEL.sub("", folder)
    table = Dataset(site.path(folder), columns, provider=_PROVIDER)
    return Resolved(
        (table,), stored_as=not_stored, whole=site.is_whole(folder), overwrites=overwrites
    )


def _is_delta(reference: Reference) -> bool:
    return reference.format in _FORMATS or reference.table.text("provider").lower() == _PROVIDER


def _folder(reference: Reference) -> str:
    """Empty for what is not Delta's, and for a table known only by name."""
    connector = reference.connector
    # A batch read is an anonymous class inside DeltaLog.
    feed = connector.node("snapshotWithSchemaMode", "snapshot")
    log = connector.node("$outer") or feed.node("deltaLog")
    if log.type == "DeltaLog":
        return log.text("dataPath")
    if reference.format in _FORMATS and not reference.parts:
        return connector.text("path") or reference.options.get("path", "")
    return ""


def _folder_in_name(reference: Reference) -> str:
    """As in delta.`/lake/orders`, though a database may be called delta too."""
    identifier = reference.table.node("identifier")
    match reference.parts or (identifier.text("database"), identifier.text("table")):
        case (namespace, name) if namespace.lower() == _PROVIDER and "/" in name:
            return name
    return ""
