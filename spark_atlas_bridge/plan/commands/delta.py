"""Delta's own commands, apart from MERGE, UPDATE and DELETE."""

from __future__ import annotations

from collections.abc import Iterator

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.events import Describe, Event, Write
from spark_atlas_bridge.lineage.model import ColumnId, Operation
from spark_atlas_bridge.plan.commands.inserts import EXISTS_ALREADY, write_v2
from spark_atlas_bridge.plan.expressions import Value
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.reference import Reference
from spark_atlas_bridge.plan.statement import Statement
from spark_atlas_bridge.plan.tracer import Tracer


def _create(command: Node, statement: Statement) -> Iterator[Event]:
    """CLONE and CREATE TABLE LIKE. Every other way to create a Delta table is Spark's own."""
    table = command.node("table")
    made = statement.graph.resolve(Reference("delta", table=table))
    (target,) = made.datasets
    if command.text("mode") == "Ignore" and command.node("existingTableOpt"):
        yield statement.skip(EXISTS_ALREADY, target.id)
    elif original := command.node("query", "sourceTable"):
        tracer = Tracer(statement.graph)
        source = statement.graph.resolve(_original(original))
        tracer.inputs.update((dataset.id, dataset) for dataset in source.datasets)
        if source.gap:
            tracer.add_gap(source.gap)
        values = {
            column.name: Value(derivation.read(ColumnId(name, column.name.lower())), column.name)
            for name in tracer.inputs
            for column in table.columns("schema")
        }
        replaces = command.node("operation").type != "Create"
        operation = Operation.REPLACE_TABLE_AS if replaces else Operation.CREATE_TABLE_AS
        yield Write(statement.run, tracer.lineage(operation, target, values, made.whole))
    else:
        yield Describe(statement.run, target, created=made.whole)


def _original(clone: Node) -> Reference:
    """A Delta table, or a Parquet one by its name or as parquet.`/folder`."""
    delta = clone.node("sourceTable")
    table = (delta or clone).node("catalogTable")
    path = delta.text("path") or clone.node("tableIdentifier").text("table")
    return Reference(delta.type.lower(), {} if table else {"path": path}, (), delta, table)


def _replace_matching(command: Node, statement: Statement) -> Iterator[Event]:
    """The options `replaceOn` and `replaceUsing`, of an overwrite that spares the other rows."""
    table = command.node("deltaTable")
    columns = tuple(command.columns())
    target = Reference(table.type.lower(), {}, columns, table, table.node("catalogTable"))
    yield from statement.write_to(Operation.INSERT_OVERWRITE, target, command)


def _keeps_own_rows(command: Node, statement: Statement) -> Iterator[Event]:
    yield statement.skip(f"{command.type} moves no data between datasets")


COMMANDS = {
    "ConvertToDeltaCommand": _keeps_own_rows,
    "CreateDeltaTableCommand": _create,
    "DeltaDynamicPartitionOverwriteCommand": write_v2,
    "DeltaInsertReplaceOnOrUsingCommand": _replace_matching,
    "RestoreTableCommand": _keeps_own_rows,
}
