"""ADD COLUMNS on a table of a catalog plugin, such as Paimon's, Iceberg's or Delta's."""

from __future__ import annotations

from collections.abc import Iterator

from spark_atlas_bridge.lineage.events import Describe, Event
from spark_atlas_bridge.lineage.model import Dataset
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement


def _add_columns(command: Node, statement: Statement) -> Iterator[Event]:
    added = tuple(column for each in command.nodes("columnsToAdd") for column in each.columns())
    if not added:  # only fields of a struct
        yield statement.moves_no_data(command)
        return
    for table in statement.named_tables(command):
        yield Describe(statement.run, Dataset(table, added), adds_columns=True)


COMMANDS = {"AddColumns": _add_columns}
