"""CALL, in Hudi, Paimon and Iceberg. A record has the procedure's class, and no arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spark_atlas_bridge.lineage.events import Event
from spark_atlas_bridge.lineage.procedures import is_maintenance
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")


def _call(command: Node, statement: Statement) -> Iterator[Event]:
    name = _WORD_START.sub("_", command.node("procedure").type.removesuffix("Procedure")).lower()
    if is_maintenance(name):
        yield statement.skip(f"the procedure {name} moves no data between datasets")
    else:
        yield statement.unread(f"Spark does not show which rows the procedure {name} moved")


COMMANDS = {"Call": _call, "CallProcedureHoodieCommand": _call, "PaimonCallCommand": _call}
