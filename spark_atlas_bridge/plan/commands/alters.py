"""Commands that change a table's description, or the folders that it shows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage.events import Describe, Event
from spark_atlas_bridge.lineage.model import Column, Dataset, Operation
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement


def _add_columns(command: Node, statement: Statement) -> Iterator[Event]:
    for table in statement.named_tables(command):
        added = Dataset(table, tuple(command.columns("colsToAdd")))
        yield Describe(statement.run, added, adds_columns=True)


def _comment_on_table(command: Node, statement: Statement) -> Iterator[Event]:
    comment = command.text("comment") or command.options("properties").get("comment")
    if not comment:
        yield statement.moves_no_data(command)
        return
    for table in statement.named_tables(command):
        yield Describe(statement.run, Dataset(table, comment=comment))


def _comment_on_columns(command: Node, statement: Statement) -> Iterator[Event]:
    commented = tuple(column for column in _changed_columns(command) if column.comment)
    if not commented:
        yield statement.moves_no_data(command)
        return
    for table in statement.named_tables(command):
        yield Describe(statement.run, Dataset(table, commented), adds_columns=True)


def _changed_columns(command: Node) -> Iterator[Column]:
    """Each API and version of Spark has its own way to list them. A struct's field is none."""
    yield from command.columns()
    for change in command.nodes("specs") or command.nodes("changes") or [command]:
        column = change.node("column")
        name = change.texts("fieldNames") or [
            *column.texts("path"),
            column.node("field").text("name"),
        ]
        if len(name) == 1:
            yield Column(name[0], comment=change.text("newComment") or change.text("comment"))


def _add_partitions(command: Node, statement: Statement) -> Iterator[Event]:
    given = command.texts("paths") + [part.text("location") for part in command.nodes("parts")]
    # Any other folder lies inside the table's own.
    folders = sorted({statement.site.path(each) for each in given if _is_absolute(each)})
    if not folders:
        yield statement.moves_no_data(command)
    for table in statement.named_tables(command):
        for folder in folders:
            yield statement.link(Operation.LOCATION, Dataset(folder), Dataset(table))


def _set_location(command: Node, statement: Statement) -> Iterator[Event]:
    location = command.text("location")
    for name in statement.named_tables(command):
        if not _is_absolute(location):
            yield statement.unread(
                "its new location is relative to a folder that Spark hides", name
            )
            continue
        folder, table = Dataset(statement.site.path(location)), Dataset(name)
        if not command.fields.get("partitionSpec"):
            table = replace(table, location=statement.site.location(location))
        # Partitions stay where they are, as do the files of an Iceberg table.
        whole = bool(statement.record.get("movesAllRows"))
        yield statement.link(Operation.LOCATION, folder, table, whole)


def _is_absolute(location: str) -> bool:
    return location.startswith("/") or ":/" in location


COMMANDS = {
    "AddPartitions": _add_partitions,
    "AlterColumn": _comment_on_columns,
    "AlterColumns": _comment_on_columns,
    "AlterTableAddColumnsCommand": _add_columns,
    "AlterTableAddPartitionCommand": _add_partitions,
    "AlterTableChangeColumnCommand": _comment_on_columns,
    "AlterTableChangeColumnCommentsCommand": _comment_on_columns,
    "AlterTableSetLocationCommand": _set_location,
    "AlterTableSetPropertiesCommand": _comment_on_table,
    "CommentOnTable": _comment_on_table,
    "SetTableLocation": _set_location,
    "SetTableProperties": _comment_on_table,
}
