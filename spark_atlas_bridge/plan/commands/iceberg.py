"""Iceberg's own commands, apart from MERGE, UPDATE, DELETE and CALL."""

from __future__ import annotations

from collections.abc import Iterator

from spark_atlas_bridge.lineage.events import Event
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement


def _create_view(command: Node, statement: Statement) -> Iterator[Event]:
    yield statement.skip("a query over an Iceberg view is followed to the tables behind it")


COMMANDS = {"CreateIcebergView": _create_view}
