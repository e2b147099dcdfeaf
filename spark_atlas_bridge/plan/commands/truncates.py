"""TRUNCATE TABLE. A DELETE of every row is in `row_level`."""

from __future__ import annotations

from collections.abc import Iterator

from spark_atlas_bridge.lineage.events import Event, Truncate
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.sources import paimon
from spark_atlas_bridge.plan.statement import Statement


def _truncate(command: Node, statement: Statement) -> Iterator[Event]:
    target = statement.target(command)
    if command.texts("partitionSpec") or not (target.whole and target.datasets):
        yield statement.moves_no_data(command)
    else:
        yield Truncate(statement.run, target.datasets[0].id)


def _truncate_delta(command: Node, statement: Statement) -> Iterator[Event]:
    return _truncate(Node({**command.fields, "table": command.children[0]}), statement)


def _truncate_paimon(command: Node, statement: Statement) -> Iterator[Event]:
    table = paimon.in_its_catalog(
        command.node("v2Table"), command.fields.get("catalogs", {}), statement.site
    )
    return _truncate(Node({**command.fields, "table": table}), statement)


COMMANDS = {
    "PaimonTruncateTableCommand": _truncate_paimon,
    "TruncateDeltaTableCommand": _truncate_delta,
    "TruncateTable": _truncate,
    "TruncateTableCommand": _truncate,
}
