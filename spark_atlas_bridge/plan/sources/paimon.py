"""Paimon tables. A branch or a system table, as in `orders$snapshots`, stands for its table."""

from __future__ import annotations

from collections.abc import Mapping

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Dataset, TableType
from spark_atlas_bridge.plan.nodes import MISSING, Node
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site

_PROVIDER = "paimon"
_PACKAGE = "org.apache.paimon."
_SYSTEM_DATABASE = "sys"
# The system tables that show the table's own rows, with the columns that they add to them.
_WITH_ROWS = {
    "audit_log": ("rowkind",),
    "binlog": ("rowkind",),
    "ro": (),
    "row_tracking": ("_row_id", "_sequence_number"),
}


def resolve(reference: Reference, site: Site) -> Resolved | None:
    connector, parts = reference.connector, reference.parts
    files = _file_store(connector.node("table") or connector.node("originTable"))
    in_catalog = reference.catalog.options().get("class", "").startswith(_PACKAGE)
    # As the session's catalog, Paimon's serves other tables too, under other classes.
    if not (
        files or reference.typed == _PROVIDER or (in_catalog and connector.type == "SparkTable")
    ):
        return None
    folder = files.text("path") or reference.options.get("path", "")
    if not parts:
        if not folder:
            return None
        table = Dataset(site.path(folder), reference.columns, provider=_PROVIDER)
        return Resolved((table,), whole=site.is_whole(folder) and not site.on_branch)
    if parts[:-1] == (_SYSTEM_DATABASE,):  # about the catalog itself
        return Resolved()
    name, *selectors = parts[-1].split("$")
    not_stored = dict.fromkeys(_not_stored(selectors, reference), "")
    table = Dataset(
        naming.table((reference.catalog.text("name"), *parts[:-1], name), site.catalogs),
        tuple(column for column in reference.columns if column.name.lower() not in not_stored),
        TableType.MANAGED,  # Paimon removes the files of a table that is dropped
        provider=_PROVIDER,
        location=site.location(folder),
    )
    branch = files.node("tableSchema").options().get("branch", "main")
    whole = branch == "main" and not selectors and not site.on_branch
    return Resolved((table,), stored_as=not_stored, whole=whole)


def in_its_catalog(
    table: Node, catalogs: Mapping[str, Mapping[str, str]], site: Site
) -> Node | None:
    """The resolved name of a table that a command holds without its catalog, if that is clear."""
    folder = site.location(_file_store(table.node("table")).text("path"))
    ours = {name: each for name, each in catalogs.items() if each["class"].startswith(_PACKAGE)}
    holding = [
        name
        for name, each in ours.items()
        if folder.startswith(f"{site.location(each.get('warehouse', ''))}/")
    ]
    if len(found := holding or list(ours)) != 1:
        return None
    *namespace, name = table.text("name").split(".")
    catalog = Node({"name": found[0], "options": ours[found[0]]})
    identifier = Node({"namespace": namespace[-1:], "name": name})
    return Node({"catalog": catalog, "identifier": identifier, "table": table})


def _file_store(table: Node) -> Node:
    """Paimon's own object for the table, from within those that wrap it."""
    while inner := table.node("wrapped") or table.node("dataTable"):
        table = inner
    return table if table.type.endswith("FileStoreTable") else MISSING


def _not_stored(selectors: list[str], reference: Reference) -> tuple[str, ...]:
    if not selectors or selectors[-1].startswith("branch_"):
        return ()
    every = tuple(column.name.lower() for column in reference.columns)
    return _WITH_ROWS.get(selectors[-1].lower(), every)
