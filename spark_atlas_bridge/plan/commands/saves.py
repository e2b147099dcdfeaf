"""Writes that a format and its options describe: `save()` through the first API, and streams."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from spark_atlas_bridge.lineage.events import Event, Write
from spark_atlas_bridge.lineage.model import ColumnId, Operation
from spark_atlas_bridge.plan.commands.inserts import EXISTS_ALREADY, overwrites_a_part
from spark_atlas_bridge.plan.commands.row_level import Change, followed
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.reference import Reference, reference
from spark_atlas_bridge.plan.sources import hudi
from spark_atlas_bridge.plan.statement import Statement

_WRITE_BY_A_STEP = frozenset({"deltadatasource", "jdbcrelationprovider"})
_HUDI_OPERATION = "hoodie.datasource.write.operation"
_HUDI_PARTITION = "hoodie.datasource.write.partitionpath.field"
_HUDI_KEY = "hoodie.datasource.write.recordkey.field"
# By which options a Hudi delete names the columns that choose its rows.
_HUDI_DELETES = {"delete": (_HUDI_KEY, _HUDI_PARTITION), "delete_partition": (_HUDI_PARTITION,)}


def _save(command: Node, statement: Statement) -> Iterator[Event]:
    target, mode = reference(command), command.text("mode")
    if mode == "Ignore" and _was_ignored(target, statement):
        yield statement.skip(EXISTS_ALREADY)
    elif mode == "Overwrite":
        whole = not overwrites_a_part(target.options)
        yield from _write(Operation.INSERT_OVERWRITE, target, command, statement, whole)
    else:
        # These fail if the target exists. Others, such as Kafka's, take that mode for an append.
        refuses = target.format in _WRITE_BY_A_STEP or hudi.is_hudi(target)
        was_absent = refuses and mode == "ErrorIfExists"
        yield from _write(Operation.INSERT, target, command, statement, was_absent)


def _was_ignored(target: Reference, statement: Statement) -> bool:
    """Some connectors run jobs to learn whether the target exists. None can write without one."""
    if target.format in _WRITE_BY_A_STEP:
        return statement.wrote_nothing
    return statement.record.get("ranJob") is False and not statement.record.get("steps")


def _stream(command: Node, statement: Statement) -> Iterator[Event]:
    options = {**command.options("writeOptions"), **statement.record.get("options", {})}
    target = reference(command.node("relation") or command, options)
    if target.format != "foreachbatchsink":  # whose writes have records of their own
        columns = tuple(column for column in command.columns() if column.name)
        target = replace(target, columns=columns, files=statement.record.get("files", target.files))
        yield from _write(Operation.STREAM, target, command, statement)


def _write(
    operation: Operation,
    target: Reference,
    command: Node,
    statement: Statement,
    whole: bool = False,
) -> Iterator[Event]:
    """Hudi's own option can make a write of any mode into an overwrite or a delete."""
    asked = target.options.get(_HUDI_OPERATION, "").lower() if hudi.is_hudi(target) else ""
    if asked in _HUDI_DELETES:
        yield from _delete(target, _HUDI_DELETES[asked], command, statement)
    elif asked == "bootstrap":
        for table in statement.graph.resolve(target).datasets:
            yield statement.unread("Hudi's bootstrap takes files that no plan shows", table.id)
    else:
        if asked.startswith("insert_overwrite") and operation is Operation.INSERT:
            operation, whole = Operation.INSERT_OVERWRITE, whole or asked.endswith("table")
        yield from statement.write_to(operation, target, command, whole)


def _delete(
    target: Reference, options: tuple[str, ...], command: Node, statement: Statement
) -> Iterator[Event]:
    """The rows are not stored: their keys choose which of the table's rows go."""
    # A partition field may have its kind after a colon, as in `day:TIMESTAMP`.
    listed = [field for key in options for field in target.options.get(key, "").lower().split(",")]
    keys = {field.partition(":")[0].partition(".")[0].strip() for field in listed} - {""}
    for table in statement.graph.resolve(replace(target, columns=())).datasets:
        change = followed(partial(_choose_rows, keys), command, statement)
        change.tracer.inputs.setdefault(table.id, table)
        change.tracer.indirect.update(ColumnId(table.id, key) for key in keys)
        if options[0] not in target.options:
            change.tracer.add_gap(f"the columns that choose the rows are not given as {options[0]}")
        yield Write(statement.run, change.tracer.lineage(Operation.DELETE, table, {}))


def _choose_rows(keys: set[str], command: Node, change: Change) -> None:
    values = change.tracer.trace(command.node("query") or command.node("inputQuery")).values
    named = zip(command.columns(), values, strict=True)
    change.tracer.mark_indirect(value for column, value in named if column.name.lower() in keys)


COMMANDS = {
    "SaveIntoDataSourceCommand": _save,
    "WriteToMicroBatchDataSource": _stream,
    "WriteToMicroBatchDataSourceV1": _stream,
    "WriteToStream": _stream,
}
