"""CALL, in Hudi, Paimon and Iceberg. A record has the procedure's class, and no arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spark_atlas_bridge.lineage.events import Event, Run, Skip
from spark_atlas_bridge.lineage.procedures import is_maintenance
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")


def called(procedure: str, run: Run) -> Skip:
    """`procedure` is its name, or its class."""
    name = _WORD_START.sub("_", procedure.removesuffix("Procedure")).lower()
    if is_maintenance(name):
        return Skip(run, f"the procedure {name} moves no data between datasets")
    return Skip(run, f"Spark does not show which rows the procedure {name} moved", unread=True)


def _call(command: Node, statement: Statement) -> Iterator[Event]:
    yield called(command.node("procedure").type, statement.run)


COMMANDS = {"Call": _call, "CallProcedureHoodieCommand": _call, "PaimonCallCommand": _call}
