"""Commands that create a table, add columns to one, or define a view."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage.events import Describe, Event
from spark_atlas_bridge.lineage.model import Dataset, Operation, System, TableType
from spark_atlas_bridge.plan import sources
from spark_atlas_bridge.plan.commands.inserts import EXISTS_ALREADY, overwrites_a_part
from spark_atlas_bridge.plan.nodes import MISSING, Node
from spark_atlas_bridge.plan.reference import Reference, reference
from spark_atlas_bridge.plan.sources.tables import metastore_table, table_id
from spark_atlas_bridge.plan.statement import Statement


def _new_table(table: Node, command: Node, statement: Statement) -> tuple[Dataset, bool]:
    """The table as a command describes it, and whether the metastore did create it."""
    identifier = table.node("identifier")
    created = statement.catalog_event("CreateTableEvent", identifier)
    name = table_id(identifier, statement.site, created.get("database", ""))
    dataset = metastore_table(table, statement.site, command.columns())
    # The command's time is not the one that the metastore stores.
    return replace(dataset, id=name, created_at=None), bool(created)


def _create_as(command: Node, statement: Statement) -> Iterator[Event]:
    """CTAS, and `saveAsTable` in every mode."""
    table = command.node("table") or command.node("tableDesc")
    target, created = _new_table(table, command, statement)
    mode = command.text("mode")
    if mode == "Ignore" and not created:
        yield statement.skip(EXISTS_ALREADY, target.id)
        return
    step = next(iter(statement.steps), MISSING)
    if folder := step.text("outputPath") or step.node("table", "storage").text("locationUri"):
        target = replace(target, location=str(statement.site.path(folder)))
    appends = mode == "Append" and not created
    operation = Operation.INSERT if appends else Operation.CREATE_TABLE_AS
    if connector := _connector(table, target, statement):
        yield from statement.write_to(operation, connector, command, not appends)
    else:
        names = [column.name for column in command.columns()]
        yield statement.write(operation, target, command.node("query"), names, not appends)


def _connector(table: Node, described: Dataset, statement: Statement) -> Reference | None:
    """A table `USING jdbc` or the like only stands for a dataset of another system."""
    options = table.node("storage").options("properties")
    backing = Reference(described.provider, options, described.columns, table=table)
    systems = {dataset.id.system for dataset in statement.graph.resolve(backing).datasets}
    return backing if systems - {System.TABLE, System.PATH} else None


def _create(command: Node, statement: Statement) -> Iterator[Event]:
    table = command.node("table")
    target, created = _new_table(table, command, statement)
    if not created:
        yield statement.skip(EXISTS_ALREADY, target.id)
        return
    yield from _defined(target, statement)
    if connector := _connector(table, target, statement):
        for backing in statement.graph.resolve(connector).datasets:
            yield statement.link(Operation.LOCATION, backing, target)


def _defined(table: Dataset, statement: Statement) -> Iterator[Event]:
    yield Describe(statement.run, table, created=True)
    if table.type is TableType.EXTERNAL and table.location:
        yield statement.link(
            Operation.LOCATION, Dataset(statement.site.path(table.location)), table
        )


def _create_like(command: Node, statement: Statement) -> Iterator[Event]:
    name, model = command.node("targetTable"), command.node("sourceTable")
    created = statement.catalog_event("CreateTableEvent", name)
    target = Dataset(table_id(name, statement.site, created.get("database", "")))
    if not created:
        yield statement.skip(EXISTS_ALREADY, target.id)
    elif name.text("database") and not model.text("database"):
        yield Describe(statement.run, target, created=True)  # Spark 3 hides the current database
    else:
        source = Dataset(table_id(model, statement.site, created["database"]))
        yield statement.link(Operation.CREATE_TABLE_LIKE, source, target)


def _v2_table(command: Node, statement: Statement) -> Iterator[Dataset]:
    spec = command.node("tableSpec")
    location = spec.text("location") or spec.options().get("path", "")
    columns = tuple(command.columns())
    target = replace(reference(command.node("name")), columns=columns, format=spec.text("provider"))
    for table in sources.resolve(target, statement.site).datasets:
        folder = statement.site.path(location) if location else table.id
        yield replace(
            table,
            type=table.type if folder == table.id else TableType.EXTERNAL,
            comment=spec.text("comment"),
            provider=spec.text("provider").lower(),
            location=table.location if folder == table.id else str(folder),
        )


def _create_v2(command: Node, statement: Statement) -> Iterator[Event]:
    for table in _v2_table(command, statement):
        if command.flag("ignoreIfExists") and not statement.record.get("catalogEvents"):
            # A catalog plugin does not say whether it made the table, so this may not describe it.
            yield statement.skip("created only if it did not exist", table.id)
        else:
            yield from _defined(table, statement)


def _create_v2_as(command: Node, statement: Statement) -> Iterator[Event]:
    replaces = command.type == "ReplaceTableAsSelect"
    operation = Operation.REPLACE_TABLE_AS if replaces else Operation.CREATE_TABLE_AS
    names = [column.name for column in command.columns()]
    for table in _v2_table(command, statement):
        if command.flag("ignoreIfExists") and statement.wrote_nothing:
            yield statement.skip(EXISTS_ALREADY, table.id)
        else:
            # Delta's saveAsTable with replaceWhere is this command too, and spares the other rows.
            whole = not (replaces and overwrites_a_part(command.options("writeOptions")))
            yield statement.write(operation, table, command.node("query"), names, whole)


def _create_v2_like(command: Node, statement: Statement) -> Iterator[Event]:
    models = statement.graph.resolve(reference(command.node("source"))).datasets
    for table in statement.graph.resolve(reference(command.node("name"))).datasets:
        for model in models:
            yield statement.link(Operation.CREATE_TABLE_LIKE, Dataset(model.id), table)


def _view(command: Node, statement: Statement) -> Iterator[Event]:
    identifier = command.node("name")
    created = statement.catalog_event("CreateTableEvent", identifier)
    alters = command.type == "AlterViewAsCommand"
    if alters and not identifier.text("database"):
        yield statement.skip("a temporary view is looked through")
        return
    name = table_id(identifier, statement.site, created.get("database", ""))
    if command.flag("allowExisting") and not created:
        yield statement.skip(EXISTS_ALREADY, name)
        return
    columns = command.columns()
    for position, (given, comment) in enumerate(command.fields.get("userSpecifiedColumns", ())):
        columns[position] = columns[position]._replace(name=given, comment=comment or "")
    view = Dataset(name, tuple(columns), TableType.VIEW, comment=command.text("comment"))
    operation = Operation.ALTER_VIEW if alters else Operation.CREATE_VIEW
    query = command.node("plan") or command.node("query")
    yield statement.write(operation, view, query, [column.name for column in columns], True)


def _created_unseen(table: Node, statement: Statement) -> Iterator[Event]:
    """A table that code made through Spark's catalog, as the metastore then described it."""
    yield from _defined(metastore_table(table, statement.site), statement)


COMMANDS = {
    "AlterViewAsCommand": _view,
    "CatalogTable": _created_unseen,
    "CreateDataSourceTableAsSelectCommand": _create_as,
    "CreateDataSourceTableCommand": _create,
    "CreateHiveTableAsSelectCommand": _create_as,
    "CreateTable": _create_v2,
    "CreateTableAsSelect": _create_v2_as,
    "CreateTableCommand": _create,
    "CreateTableLike": _create_v2_like,
    "CreateTableLikeCommand": _create_like,
    "CreateViewCommand": _view,
    "OptimizedCreateHiveTableAsSelectCommand": _create_as,
    "ReplaceTable": _create_v2,
    "ReplaceTableAsSelect": _create_v2_as,
}
