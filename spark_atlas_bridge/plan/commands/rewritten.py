"""MERGE, UPDATE and DELETE that Spark has rewritten into a query over the table's rows.

ReplaceData (copy-on-write) writes out whole files again; WriteDelta (merge-on-read) writes the
changed rows. Both queries also carry row ids and an operation code, which no column stores.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from spark_atlas_bridge.lineage.events import Event
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.plan.commands.inserts import write_v2
from spark_atlas_bridge.plan.commands.row_level import Change, read_change
from spark_atlas_bridge.plan.expressions import Scope
from spark_atlas_bridge.plan.nodes import MISSING, Node
from spark_atlas_bridge.plan.statement import Statement

_ROW_MAKERS = frozenset({"Expand", "MergeRows", "Project"})


def _rewritten(command: Node, statement: Statement) -> Iterator[Event]:
    operation = Operation(command.node("table", "table", "operation").text("command"))
    follow = {Operation.MERGE: _merge, Operation.UPDATE: _update, Operation.DELETE: _delete}
    return read_change(operation, follow[operation], command, statement)


def _append(command: Node, statement: Statement) -> Iterable[Event]:
    """A MERGE that only inserts becomes an append of an anti join with the very same relation."""
    for join in _row_maker(command).children[:1]:
        if join.node("joinType").type == "LeftAnti" and join.node("right") is command.node("table"):
            return _insert_only(command, statement)
    return write_v2(command, statement)


def _insert_only(command: Node, statement: Statement) -> Iterator[Event]:
    return read_change(Operation.MERGE, _merge, command, statement)


def _merge(command: Node, change: Change) -> None:
    maker, scope = _read_rows(command, change)
    if maker.type == "Project":
        _assign(change.insert, [maker.nodes("projectList")], command, change, scope)
    width = len(maker.nodes("output"))
    for field, assign in (
        ("matchedInstructions", change.update),
        ("notMatchedInstructions", change.insert),
        ("notMatchedBySourceInstructions", change.update),
    ):
        for instruction in maker.nodes(field):
            # Discard has no row, Keep one, and Split the old row's deletion and the new row.
            condition, *values = instruction.children
            change.choose_rows([condition], scope)
            rows = [values[start : start + width] for start in range(0, len(values), width)]
            _assign(assign, rows, command, change, scope)


def _update(command: Node, change: Change) -> None:
    maker, scope = _read_rows(command, change)
    change.choose_rows(command.nodes("condition"), scope)
    rows = maker.fields.get("projections") or [maker.nodes("projectList")]
    if command.type == "ReplaceData":
        rows = [[_if_chosen(item) for item in row] for row in rows]
    _assign(change.update, rows, command, change, scope)


def _delete(command: Node, change: Change) -> None:
    change.tracer.trace(command.node("query"))


def _if_chosen(item: Node) -> Node:
    """Copy-on-write wraps each column's value in IF(condition, new, old)."""
    value = item.children[0] if item.type == "Alias" else item
    return value.children[1] if value.type == "If" else value


def _row_maker(command: Node) -> Node:
    """Under checks of constraints, and first in a union with the rows that are only copied."""
    node = command.node("query")
    while node.children and (node.type not in _ROW_MAKERS or _only_adds_code(node)):
        node = node.node("plan") or node.children[0]
    return node


def _only_adds_code(node: Node) -> bool:
    """Spark 4 puts the operation code in front of rows that are made already."""
    code, *rest = node.nodes("projectList") or [MISSING]
    is_constant = [each.type for each in code.children] == ["Literal"]
    return is_constant and {item.type for item in rest} == {"Attribute"}


def _read_rows(command: Node, change: Change) -> tuple[Node, Scope]:
    """The operator that makes the new rows, and the columns that it makes them of."""
    maker = _row_maker(command)
    scope = change.tracer.trace(maker.children[0]).scope
    # Only the rewrite's own scan has the table wrapped in its row-level operation.
    wrapped = command.node("table", "table")
    for scan in [node for node in change.tracer.relations if node.node("table") is wrapped]:
        change.read_target(scan)
    return maker, scope


def _assign(
    assign: Callable[[str, Node, Scope], None],
    rows: Iterable[Sequence[Node]],
    command: Node,
    change: Change,
    scope: Scope,
) -> None:
    stored = {column.name for column in command.node("table").columns()}
    names = [column.name for column in command.columns()]
    for row in rows:
        items = {
            name: item for name, item in zip(names[-len(row) :], row, strict=True) if name in stored
        }
        if any(item.type != "Literal" for item in items.values()):  # else a deletion's nulls
            for name, item in items.items():
                assign(name, item, scope)


COMMANDS = {
    "AppendData": _append,
    "InsertOnlyMerge": _insert_only,
    "ReplaceData": _rewritten,
    "WriteDelta": _rewritten,
}
