"""Writes to what exists already: tables, folders and connectors of the second API."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from spark_atlas_bridge.lineage.events import Event
from spark_atlas_bridge.lineage.model import Dataset, Operation
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.reference import reference
from spark_atlas_bridge.plan.sources.tables import metastore_table, table_id
from spark_atlas_bridge.plan.statement import Statement

EXISTS_ALREADY = "wrote nothing, as asked, because it exists already"

_NARROWING_OPTIONS = frozenset(
    {
        "branch",
        "overwrite-mode",
        "partitionoverwritemode",
        "replaceon",
        "replaceusing",
        "replacewhere",
    }
)


def _operation(overwrite: bool) -> Operation:
    return Operation.INSERT_OVERWRITE if overwrite else Operation.INSERT


def overwrites_a_part(options: Mapping[str, str]) -> bool:
    return not _NARROWING_OPTIONS.isdisjoint(options)


def _is_root(folder: str, dataset: Dataset) -> bool:
    """One partition's folder is not the whole dataset."""
    return folder.rstrip("/").endswith(dataset.id.parts[-1:])


def _insert(command: Node, statement: Statement) -> Iterator[Event]:
    """Into a Hive or file table, or a folder."""
    overwrite = command.flag("overwrite") or command.text("mode") == "Overwrite"
    names = [column.name for column in command.columns()]
    if table := command.node("catalogTable") or command.node("table"):
        target = metastore_table(table, statement.site)
        whole = not any(column.partition for column in target.columns)
        # Hive's command gets no columns for static partitions, and the query's names may be any.
        static = {name.lower() for name in command.texts("partition")}
        names = [column.name for column in target.columns if column.name.lower() not in static]
    else:
        folder = command.text("outputPath")
        target = Dataset(statement.site.path(folder), tuple(command.columns()))
        # Whether an overwrite spares other partitions is a session setting, which we cannot see.
        whole = _is_root(folder, target) and not command.nodes("partitionColumns")
    conditional = command.flag("ifPartitionNotExists") or command.text("mode") == "Ignore"
    if conditional and statement.record.get("committed") is False:
        yield statement.skip(EXISTS_ALREADY, target.id)
    else:
        query = command.node("query")
        yield statement.write(_operation(overwrite), target, query, names, overwrite and whole)


def _insert_directory(command: Node, statement: Statement) -> Iterator[Event]:
    folder = command.node("storage").text("locationUri")
    columns = command.columns()
    target = Dataset(statement.site.path(folder, command.flag("isLocal")), tuple(columns))
    whole = _is_root(folder, target)
    names = [column.name for column in columns]
    yield statement.write(Operation.INSERT_OVERWRITE, target, command.node("query"), names, whole)


def _insert_relation(command: Node, statement: Statement) -> Iterator[Event]:
    overwrite = command.flag("overwrite")
    target = reference(command.node("logicalRelation"))
    yield from statement.write_to(_operation(overwrite), target, command, overwrite)


def write_v2(command: Node, statement: Statement) -> Iterator[Event]:
    target = reference(command.node("table"), command.options("writeOptions"))
    if reason := statement.graph.resolve(target).internal:
        yield statement.skip(reason)
        return
    # The query's columns count where the table takes any schema, or gains columns by this write.
    known = {column.name.lower() for column in target.columns}
    added = [c for c in command.columns() if c.name and c.name.lower() not in known]
    target = replace(target, columns=(*target.columns, *added))
    whole = command.node("deleteExpr").type == "Literal" and not overwrites_a_part(target.options)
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
