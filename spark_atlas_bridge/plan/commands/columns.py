"""ADD COLUMNS on a table of a catalog plugin, such as Paimon's, Iceberg's or Delta's."""

from __future__ import annotations

from collections.abc import Iterator

from spark_atlas_bridge.events import Describe, Event
from spark_atlas_bridge.model import Dataset
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.reference import reference
from spark_atlas_bridge.plan.statement import Statement


def _add_columns(command: Node, statement: Statement) -> Iterator[Event]:
    added = tuple(column for each in command.nodes("columnsToAdd") for column in each.columns())
    tables = statement.graph.resolve(reference(command.node("table"))).datasets if added else ()
    for table in tables:
        yield Describe(statement.run, Dataset(table.id, added), adds_columns=True)
    if not tables:
        yield statement.skip(f"{command.type} moves no data")


COMMANDS = {"AddColumns": _add_columns}
