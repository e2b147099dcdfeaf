"""Commands that create a table, add columns to one, or define a view."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage.events import Describe, Event
from spark_atlas_bridge.lineage.model import Dataset, Operation, System, TableType
from spark_atlas_bridge.plan import sources
from spark_atlas_bridge.plan.commands.inserts import EXISTS_ALREADY, overwrites_a_part
from spark_atlas_bridge.plan.nodes import MISSING, Node
from spark_atlas_bridge.plan.reference import Reference, Resolved, reference
from spark_atlas_bridge.plan.sources.tables import folder_of, metastore_table, table_id
from spark_atlas_bridge.plan.statement import Statement

IF_ABSENT = "created only if it did not exist"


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
        target = replace(target, location=statement.site.location(folder))
    appends = mode == "Append" and not created
    operation = Operation.INSERT if appends else Operation.CREATE_TABLE_AS
    whole = not (appends or _may_find_partitions(table, statement))
    if connector := _connector(table, target, statement):
        yield from statement.write_to(operation, connector, command, whole)
    else:
        names = [column.name for column in command.columns()]
        yield statement.write(operation, target, command.node("query"), names, whole)


def _may_find_partitions(table: Node, statement: Statement) -> bool:
    """A dynamic overwrite leaves the other partitions in an external folder, for the new table."""
    is_external = table.node("tableType").text("name") == "EXTERNAL"
    is_dynamic = statement.site.is_dynamic(table.node("storage").options("properties"))
    is_hives = table.text("provider").lower() == "hive"
    return is_external and bool(table.texts("partitionColumnNames")) and (is_dynamic or is_hives)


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
    yield from _defined(target, folder_of(table), statement)
    if connector := _connector(table, target, statement):
        for backing in statement.graph.resolve(connector).datasets:
            yield statement.link(Operation.LOCATION, backing, target)


def _defined(table: Dataset, folder: str, statement: Statement) -> Iterator[Event]:
    yield Describe(statement.run, table, created=True)
    if table.type is TableType.EXTERNAL and folder:
        yield statement.link(Operation.LOCATION, Dataset(statement.site.path(folder)), table)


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


def _v2_folder(command: Node) -> str:
    spec = command.node("tableSpec")
    return spec.text("location") or spec.options().get("path", "")


def _v2_table(command: Node, statement: Statement) -> Resolved:
    spec, site, folder = command.node("tableSpec"), statement.site, _v2_folder(command)
    columns = tuple(command.columns())
    name = replace(reference(command.node("name")), columns=columns, format=spec.text("provider"))
    source = sources.resolve(name, site)

    def described(table: Dataset) -> Dataset:
        if folder and site.path(folder) != table.id:
            table = replace(table, type=TableType.EXTERNAL, location=site.location(folder))
        return replace(table, comment=spec.text("comment"), provider=spec.text("provider").lower())

    return replace(source, datasets=tuple(map(described, source.datasets)))


def _may_have_existed(command: Node, table: Dataset, statement: Statement) -> bool:
    """A catalog plugin does not say whether it made the table, unless through the metastore."""
    *namespace, name = table.id.parts or ("",)
    identifier = Node({"database": ".".join(namespace), "table": name})
    is_conditional = command.flag("ignoreIfExists") or command.flag("ifNotExists")
    return is_conditional and not statement.catalog_event("CreateTableEvent", identifier)


def _create_v2(command: Node, statement: Statement) -> Iterator[Event]:
    source = _v2_table(command, statement)
    for table in source.datasets:
        if _may_have_existed(command, table, statement):
            yield statement.skip(IF_ABSENT, table.id)
        elif table.id.system is System.PATH and not source.whole:
            yield Describe(statement.run, table)
        else:
            yield from _defined(table, _v2_folder(command), statement)


def _create_v2_as(command: Node, statement: Statement) -> Iterator[Event]:
    replaces = command.type == "ReplaceTableAsSelect"
    operation = Operation.REPLACE_TABLE_AS if replaces else Operation.CREATE_TABLE_AS
    names = [column.name for column in command.columns()]
    source, options = _v2_table(command, statement), command.options("writeOptions")
    # Before Spark 3.5, only the lack of a job shows that nothing was written.
    wrote_nothing = statement.wrote_nothing or statement.record.get("ranJob") is False
    for table in source.datasets:
        if command.flag("ignoreIfExists") and wrote_nothing:
            yield statement.skip(EXISTS_ALREADY, table.id)
            continue
        # Delta's saveAsTable is this command too, also where it spares other rows.
        is_dynamic = table.provider == "delta" and statement.site.is_dynamic(options)
        whole = source.whole and not (replaces and (is_dynamic or overwrites_a_part(options)))
        yield statement.write(operation, table, command.node("query"), names, whole)


def _create_v2_like(command: Node, statement: Statement) -> Iterator[Event]:
    models = statement.graph.resolve(reference(command.node("source"))).datasets
    for table in statement.graph.resolve(reference(command.node("name"))).datasets:
        if _may_have_existed(command, table, statement):
            yield statement.skip(IF_ABSENT, table.id)
        else:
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
    yield from _defined(metastore_table(table, statement.site), folder_of(table), statement)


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
