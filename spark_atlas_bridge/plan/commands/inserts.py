"""Writes to what exists already: tables, folders and connectors of the second API."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from spark_atlas_bridge.lineage.events import Event
from spark_atlas_bridge.lineage.model import Dataset, Operation
from spark_atlas_bridge.plan.models import write_model
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.reference import reference
from spark_atlas_bridge.plan.sources.tables import metastore_table, table_id
from spark_atlas_bridge.plan.statement import Statement

EXISTS_ALREADY = "wrote nothing, as asked, because it exists already"

_NARROWING_OPTIONS = frozenset({"branch", "replaceon", "replaceusing", "replacewhere"})
_MODE_OPTIONS = ("overwrite-mode", "partitionoverwritemode")


def _operation(overwrite: bool) -> Operation:
    return Operation.INSERT_OVERWRITE if overwrite else Operation.INSERT


def overwrites_a_part(options: Mapping[str, str]) -> bool:
    modes = {options.get(key, "static").lower() for key in _MODE_OPTIONS}
    return modes != {"static"} or not _NARROWING_OPTIONS.isdisjoint(options)


def _insert(command: Node, statement: Statement) -> Iterator[Event]:
    """Into a Hive or file table, or a folder."""
    mode, record = command.text("mode"), statement.record
    overwrite = command.flag("overwrite") or mode == "Overwrite"
    names = [column.name for column in command.columns()]
    if table := command.node("catalogTable") or command.node("table"):
        target = metastore_table(table, statement.site)
        whole = overwrite and _spares_no_partition(command, statement)
        # Hive's command gets no columns for static partitions, and the query's names may be any.
        static = {name.lower() for name in command.texts("partition")}
        names = [column.name for column in target.columns if column.name.lower() not in static]
    elif record.get("forModel"):
        yield write_model(command.text("outputPath"), statement)
        return
    else:
        folder = command.text("outputPath")
        provider = command.node("fileFormat").text("shortName").lower()
        target = Dataset(statement.site.path(folder), tuple(command.columns()), provider=provider)
        was_absent = mode == "ErrorIfExists" or (
            mode == "Ignore" and record.get("committed") is True
        )
        emptied = overwrite and _spares_no_partition(command, statement)
        whole = (was_absent or emptied) and statement.site.is_whole(folder)
    conditional = command.flag("ifPartitionNotExists") or mode == "Ignore"
    if conditional and record.get("committed") is False:
        yield statement.skip(EXISTS_ALREADY, target.id)
    else:
        yield statement.write(_operation(overwrite), target, command.node("query"), names, whole)


def _spares_no_partition(command: Node, statement: Statement) -> bool:
    """Only Spark's own command is ever static. Hive's replaces the partitions that it fills."""
    if statement.record.get("static"):
        return not command.texts("staticPartitions")
    table = command.node("catalogTable") or command.node("table")
    if table:
        return not table.texts("partitionColumnNames")
    return not (command.nodes("partitionColumns") or statement.graph.partial)


def _insert_directory(command: Node, statement: Statement) -> Iterator[Event]:
    folder = command.node("storage").text("locationUri")
    columns = command.columns()
    name = statement.site.path(folder, command.flag("isLocal"))
    target = Dataset(name, tuple(columns), provider=command.text("provider").lower())
    whole = statement.site.is_whole(folder, command.flag("isLocal"))
    names = [column.name for column in columns]
    yield statement.write(Operation.INSERT_OVERWRITE, target, command.node("query"), names, whole)


def _insert_relation(command: Node, statement: Statement) -> Iterator[Event]:
    overwrite = command.flag("overwrite")
    target = reference(command.node("logicalRelation"))
    whole = overwrite and target.format == "jdbcrelation"  # any other may ignore the flag
    yield from statement.write_to(_operation(overwrite), target, command, whole)


def write_v2(command: Node, statement: Statement) -> Iterator[Event]:
    target = reference(command.node("table"), command.options("writeOptions"))
    if reason := statement.graph.resolve(target).internal:
        yield statement.skip(reason)
        return
    # The query's columns count where the table takes any schema, or gains columns by this write.
    known = {column.name.lower() for column in target.columns}
    added = [c for c in command.columns() if c.name and c.name.lower() not in known]
    target = replace(target, columns=(*target.columns, *added))
    whole = command.flag("everyRow") and not overwrites_a_part(target.options)
    yield from statement.write_to(_operation(command.type != "AppendData"), target, command, whole)


def _load_data(command: Node, statement: Statement) -> Iterator[Event]:
    source = Dataset(statement.site.path(command.text("path"), command.flag("isLocal")))
    target = Dataset(table_id(command.node("table"), statement.site))
    whole = command.flag("isOverwrite") and not command.texts("partition")
    yield statement.link(Operation.LOAD_DATA, source, target, whole)


COMMANDS = {
    "InsertIntoDataSourceCommand": _insert_relation,
    "InsertIntoDataSourceDirCommand": _insert_directory,
    "InsertIntoHadoopFsRelationCommand": _insert,
    "InsertIntoHiveDirCommand": _insert_directory,
    "InsertIntoHiveTable": _insert,
    "LoadDataCommand": _load_data,
    "OverwriteByExpression": write_v2,
    "OverwritePartitionsDynamic": write_v2,
    "PaimonDynamicPartitionOverwriteCommand": write_v2,
}
