"""Spark points at a dataset in a dozen ways. A `Reference` is any of them, in one shape."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from spark_atlas_bridge.lineage.derivation import DerivedTable
from spark_atlas_bridge.lineage.model import Column, Dataset, ReadOrder
from spark_atlas_bridge.plan.nodes import MISSING, Node

# Spark's own sinks, whose plans show only the class.
_TYPED = {
    "ConsoleSinkProvider": "console",
    "ConsoleTable": "console",
    "MemorySink": "memory",
    "NoopTable": "noop",
}


@dataclass(frozen=True, slots=True)
class Reference:
    format: str = ""  # lower case: as the user named it, or the connector's class
    options: Mapping[str, str] = field(default_factory=dict)
    columns: tuple[Column, ...] = ()
    connector: Node = MISSING  # the relation, table or sink object
    table: Node = MISSING  # a CatalogTable of the metastore
    catalog: Node = MISSING  # a catalog plugin, with `name` and `options`
    parts: tuple[str, ...] = ()  # the name within that catalog
    writing: bool = False
    typed: str = ""  # the format as the user named it, where the record shows that
    # Of a connector that we have no rules for, its path if that names files, and else "".
    files: str | None = None


@dataclass(frozen=True, slots=True)
class Resolved:
    """The datasets behind a reference, each of which has all its columns, unless `query` is set."""

    datasets: tuple[Dataset, ...] = ()
    gap: str = ""
    query: DerivedTable | None = None
    # By Spark's lower-case name, the columns that are stored under another, or ("") not at all.
    stored_as: Mapping[str, str] = field(default_factory=dict)
    # Columns that the format adds to every table, of which a statement's text need not know.
    metadata: frozenset[str] = frozenset()
    internal: str = ""  # why a write here is the format's own work, and no statement of the job's
    whole: bool = True  # not so for one branch of a table, or for the folder of one run
    overwrites: bool = True  # not so where an overwrite may spare partitions, or only appends
    read_orders: tuple[ReadOrder, ...] = ()

    def stored_name(self, column: str) -> str:
        name = column.lower()
        return "" if name in self.metadata else self.stored_as.get(name, column)


def reference(node: Node, options: Mapping[str, str] | None = None) -> Reference:
    """For a relation, a view, a resolved name, or a command that holds a connector."""
    connector = _first(node, "relation", "dataSource", "sink", "table")
    identifier = node.node("identifier")
    # WriteToStream has a (catalog, identifier) pair instead.
    catalog, identifier = node.nodes("catalogAndIdent") or (node.node("catalog"), identifier)
    table = _first(node, "catalogTable", "tableMeta", "desc")
    table = table or _first(connector, "catalogTable", "v1Table")
    typed = node.text("format") or node.text("sourceName") or connector.text("shortName")
    return Reference(
        (connector.text("className") or connector.type).lower(),
        {
            **connector.node("jdbcOptions").options("parameters"),
            **connector.options("parameters"),
            **connector.options(),
            **node.options(),
            **node.options("extraOptions"),
            **(options or {}),
        },
        tuple(column for column in node.columns() if column.name),
        connector,
        table,
        catalog,
        (*identifier.texts("namespace"), identifier.text("name")) if identifier else (),
        typed=typed or _TYPED.get(connector.type, ""),
        files=node.text("files") if node.text("format") else None,
    )


def _first(node: Node, *fields: str) -> Node:
    return next(filter(None, map(node.node, fields)), MISSING)
