"""Jobs on RDDs, which have no plan: the listener shows only what they scan and where they save."""

from __future__ import annotations

from collections.abc import Iterator

from spark_atlas_bridge.lineage.events import Event
from spark_atlas_bridge.lineage.model import Dataset, Operation
from spark_atlas_bridge.plan.models import write_model
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement


def _save(command: Node, statement: Statement) -> Iterator[Event]:
    folder = command.text("path")
    if folder and command.flag("forModel"):
        yield write_model(folder, statement)
    elif folder:
        target = Dataset(statement.site.path(folder))
        yield statement.write_tables(Operation.INSERT, target, [command.node("query")])
    elif output_format := command.text("format"):
        yield statement.unread(f"{_rows(command, statement)} went to {output_format}")
        yield statement.read(command.node("query"))
    else:
        rows = _rows(command, statement)
        yield statement.unread(f"{rows} were saved before Spark could be asked where")
        yield statement.read(command.node("query"))


def _foreach(command: Node, statement: Statement) -> Iterator[Event]:
    if statement.graph.scanned(command.node("query")):
        yield statement.unread(f"{_rows(command, statement)} went to the job's code by foreach")
        yield statement.read(command.node("query"))
    else:
        yield statement.skip("a read")


def _rows(command: Node, statement: Statement) -> str:
    scanned = ", ".join(str(each.id) for each in statement.graph.scanned(command.node("query")))
    return f"the rows of {scanned or 'an RDD'}"


COMMANDS = {"ForeachRdd": _foreach, "SaveRdd": _save}
