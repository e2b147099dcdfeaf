"""Commands that rename or drop a table or view."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Drop, Event, Rename
from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.plan import sources
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.reference import Reference, reference
from spark_atlas_bridge.plan.sources.tables import table_id
from spark_atlas_bridge.plan.statement import Statement

_NOT_STORED = "no stored table has that name"


def _ids(name: Reference, statement: Statement) -> list[DatasetId]:
    """None for the folder of one run, whose dataset lives on."""
    source = sources.resolve(name, statement.site)
    return [
        each.id for each in source.datasets if source.whole or each.id.system is not System.PATH
    ]


def _drop(command: Node, statement: Statement) -> Iterator[Event]:
    identifier = command.node("tableName")
    if dropped := statement.catalog_event("DropTableEvent", identifier):
        yield Drop(statement.run, table_id(identifier, statement.site, dropped["database"]))
    else:
        yield statement.skip(_NOT_STORED)


def _drop_v2(command: Node, statement: Statement) -> Iterator[Event]:
    name = reference(command.children[0])
    if name.catalog.type == "V2SessionCatalog" and not statement.record["catalogEvents"]:
        yield statement.skip(_NOT_STORED)
    else:
        yield from (Drop(statement.run, table) for table in _ids(name, statement))


def _drop_database(command: Node, statement: Statement) -> Iterator[Event]:
    """Spark does not say which tables went with it. Without CASCADE it held none."""
    if not command.flag("cascade"):
        yield statement.moves_no_data(command)
        return
    if namespace := command.node("namespace"):
        name = Reference(
            catalog=namespace.node("catalog"), parts=(*namespace.texts("namespace"), "t")
        )
        tables = _ids(name, statement)
    else:
        tables = [naming.table((command.text("databaseName"), "t"))]
    for table in tables:  # a table in it has its name and one more part
        yield Drop(statement.run, table._replace(parts=table.parts[:-1]), is_database=True)


def _rename(command: Node, statement: Statement) -> Iterator[Event]:
    if renamed := statement.catalog_event("RenameTableEvent", command.node("oldName")):
        old, new = (
            table_id(command.node(field), statement.site, renamed["database"])
            for field in ("oldName", "newName")
        )
        yield Rename(statement.run, old, new)
    else:
        yield statement.skip(_NOT_STORED)


def _rename_v2(command: Node, statement: Statement) -> Iterator[Event]:
    table = reference(command.children[0])
    old = Reference(catalog=table.catalog, parts=table.parts)
    parts = command.texts("newName")
    if len(parts) > len(old.parts) and parts[0] == old.catalog.text("name"):
        del parts[0]
    new = replace(old, parts=(*old.parts[:-1], *parts) if len(parts) == 1 else tuple(parts))
    for before, after in zip(_ids(old, statement), _ids(new, statement), strict=False):
        yield Rename(statement.run, before, after)


COMMANDS = {
    "AlterTableRenameCommand": _rename,
    "DropDatabaseCommand": _drop_database,
    "DropNamespace": _drop_database,
    "DropTable": _drop_v2,
    "DropTableCommand": _drop,
    "DropView": _drop_v2,
    "RenameTable": _rename_v2,
}
