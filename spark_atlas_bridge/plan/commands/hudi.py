"""Hudi's own commands. Most hold one of Spark's, or have its fields under other names."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial

from spark_atlas_bridge.lineage.events import Event, Skip, Write
from spark_atlas_bridge.lineage.model import Dataset, Operation
from spark_atlas_bridge.plan.commands import read_command
from spark_atlas_bridge.plan.commands.creates import IF_ABSENT
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.reference import reference
from spark_atlas_bridge.plan.sources import hudi
from spark_atlas_bridge.plan.statement import Statement

_ALTERS = {"AddColumn": "AddColumns", "DeleteColumn": "DropColumns", "RenameColumn": "RenameColumn"}


def _held(field: str, command: Node, statement: Statement) -> Iterator[Event]:
    return read_command(command.node(field), statement)


def _like(spark_s: str, command: Node, statement: Statement, **fields: str) -> Iterator[Event]:
    """Reads it as Spark's command, whose `fields` have the given names in Hudi's."""
    renamed = {field: command.fields.get(own) for field, own in fields.items()}
    return read_command(Node({**command.fields, **renamed, "_": spark_s}), statement)


def _create(spark_s: str, command: Node, statement: Statement) -> Iterator[Event]:
    """On a Hive metastore Hudi goes past Spark's catalog, which so reports no new table."""
    name = command.node("table", "identifier") or command.node("targetTable")
    mode = command.text("mode")
    if mode == "Ignore":
        is_new = statement.record.get("ranJob")
    else:
        is_new = mode != "Append" and not command.flag("ignoreIfExists")
    if is_new:
        database, table = name.text("database"), name.text("table")
        created = {"event": "CreateTableEvent", "database": database, "name": table}
        statement = copy(statement)
        events = [*statement.record["catalogEvents"], created]
        statement.record = {**statement.record, "catalogEvents": events}
    for event in _like(spark_s, command, statement):
        if isinstance(event, Skip) and not mode:
            yield replace(event, reason=IF_ABSENT)
        else:
            yield event


def _create_as(command: Node, statement: Statement) -> Iterator[Event]:
    """`SELECT *` from another Hudi table has its metadata columns, which this one makes anew."""
    for event in _create("CreateDataSourceTableAsSelectCommand", command, statement):
        if isinstance(event, Write):
            lineage = event.lineage
            columns = tuple(c for c in lineage.columns if c.target.name not in hudi.METADATA)
            datasets = tuple(
                hudi.without_metadata(each) if each.id == lineage.output else each
                for each in lineage.datasets
            )
            yield replace(event, lineage=replace(lineage, columns=columns, datasets=datasets))
        else:
            yield event


def _insert(command: Node, statement: Statement) -> Iterator[Event]:
    source = statement.graph.resolve(reference(command.node("logicalRelation")))
    (target,) = source.datasets
    overwrite = command.flag("overwrite")
    # Whether an overwrite spares other partitions depends on several settings, and on the release.
    whole = overwrite and source.whole and not any(column.partition for column in target.columns)
    operation = Operation.INSERT_OVERWRITE if overwrite else Operation.INSERT
    names, types = _filled(target, command), [column.type for column in command.columns()]
    yield statement.write(operation, target, command.node("query"), names, whole, types)


def _filled(target: Dataset, insert: Node) -> list[str]:
    """The column that each of the query's goes into.

    Hudi 1.0 has fitted the query to the table by now. Earlier releases do so as they run: they
    drop metadata columns, and go by name if they can, and else by position.
    """
    names = [column.name.lower() for column in insert.columns()]
    given = [name for name in names if name not in hudi.METADATA]
    stored = [column.name.lower() for column in target.columns]
    if len(given) < len(stored):
        static = {name.lower() for name in insert.texts("partitionSpec")}
        stored = [name for name in stored if name not in static]
    filled = iter(given if sorted(given) == sorted(stored) else stored)
    return ["" if name in hudi.METADATA else next(filled, "") for name in names]


def _alter(command: Node, statement: Statement) -> Iterator[Event]:
    """Any ALTER TABLE under `hoodie.schema.on.read.enable`."""
    kinds = {change.type for change in command.nodes("changes")}
    spark_s = next((_ALTERS[kind] for kind in _ALTERS if kind in kinds), "AlterColumns")
    return _like(spark_s, command, statement, columnsToAdd="changes", columnsToDrop="changes")


def _add_partitions(command: Node, statement: Statement) -> Iterator[Event]:
    """Hudi takes no location for them."""
    yield statement.moves_no_data(command)


COMMANDS = {
    "AlterHoodieTableAddColumnsCommand": partial(
        _like, "AlterTableAddColumnsCommand", table="tableId"
    ),
    "AlterHoodieTableAddPartitionCommand": _add_partitions,
    "AlterHoodieTableChangeColumnCommand": partial(
        _like, "AlterTableChangeColumnCommand", tableName="tableIdentifier"
    ),
    "AlterHoodieTableRenameCommand": partial(_like, "AlterTableRenameCommand"),
    "AlterTableCommand": _alter,
    "CreateHoodieTableAsSelectCommand": _create_as,
    "CreateHoodieTableCommand": partial(_create, "CreateDataSourceTableCommand"),
    "CreateHoodieTableLikeCommand": partial(_create, "CreateTableLikeCommand"),
    "DeleteHoodieTableCommand": partial(_held, "dft"),
    "DropHoodieTableCommand": partial(_like, "DropTableCommand", tableName="tableIdentifier"),
    "InsertIntoHoodieTableCommand": _insert,
    "MergeIntoHoodieTableCommand": partial(_held, "mergeInto"),
    "TruncateHoodieTableCommand": partial(
        _like, "TruncateTableCommand", tableName="tableIdentifier"
    ),
    "UpdateHoodieTableCommand": partial(_held, "ut"),
}
