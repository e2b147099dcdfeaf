"""MERGE, UPDATE and DELETE whose plan still has the statement's clauses.

That is so for Delta, Hudi and Paimon, for Iceberg before Spark 3.5, and for a DELETE that the
source runs itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.events import Event, Truncate, Write
from spark_atlas_bridge.lineage.model import Column, Operation
from spark_atlas_bridge.lineage.paths import UNNAMED, Path, step
from spark_atlas_bridge.plan import expressions, wording
from spark_atlas_bridge.plan.expressions import Scope, Value
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement
from spark_atlas_bridge.plan.tracer import TOO_LARGE, Tracer

_ASSIGNMENTS = frozenset({"Assignment", "DeltaMergeAction"})
_KEEP_EVERY_ROW = frozenset({"Project", "SubqueryAlias", "View"})
_UPDATING_CLAUSES = (
    "matchedActions",
    "matchedClauses",
    "notMatchedBySourceActions",
    "notMatchedBySourceClauses",
)
_INSERTING_CLAUSES = ("notMatchedActions", "notMatchedClauses")
_LITERAL = Node({"_": "Literal"})


class Change:
    """The values that one statement assigns to a table's columns.

    Spark has given every column a value by now: its own where an update leaves it alone, and a
    constant where an insert leaves it out. Neither counts as assigned.
    """

    def __init__(self, statement: Statement) -> None:
        self.tracer = Tracer(statement.graph)
        self.assigned: dict[str, list[Value]] = {}
        self._old: dict[int, str] = {}

    def read_target(self, plan: Node) -> Scope:
        """Notes the old rows' values by identity, as a MERGE's source may be the same table."""
        relation = self.tracer.trace(plan)
        self._old.update((id(value), _column_read(value)) for value in relation.values)
        return relation.scope

    def choose_rows(self, conditions: Iterable[Node], scope: Scope) -> None:
        self.tracer.mark_indirect(self.tracer.evaluate(conditions, scope))

    def update(self, column: str, expression: Node, scope: Scope) -> None:
        column = column.lower()
        if value := self._changed(column, (), expression, scope):
            self.assigned.setdefault(column, []).append(value)

    def insert(self, column: str, expression: Node, scope: Scope) -> None:
        (value,) = self.tracer.evaluate([expression], scope)
        if value.derivation.sources or value.derivation.gaps:
            self.assigned.setdefault(column.lower(), []).append(value)

    def column(self, reference: Node, scope: Scope) -> str:
        """The stored name of one of the target's columns."""
        return _column_read(self.tracer.evaluate([reference], scope)[0])

    def _changed(self, column: str, path: Path, node: Node, scope: Scope) -> Value | None:
        """`SET address.city = x` has become a new struct of x and the old one's other fields."""
        inner = node.children[0] if node.type == "Alias" else node
        if inner.type == "CreateNamedStruct":
            fields = inner.children[1::2]
            steps = [step(name) for name in inner.texts("names")] or [UNNAMED] * len(fields)
            found = [
                (name, value)
                for name, each in zip(steps, fields, strict=True)
                if (value := self._changed(column, (*path, name), each, scope))
            ]
            made = derivation.struct([(name, value.derivation) for name, value in found])
            if not inner.texts("names"):
                made = derivation.blurred(made)
            text = wording.call("STRUCT", [value.text for _, value in found])
            return Value(made, text) if found else None
        whole, read = _taken_apart(inner)
        (value,) = self.tracer.evaluate([whole], scope)
        # A field that moves within its column is assigned.
        if self._old.get(id(value)) == column and read == path and UNNAMED not in path:
            return None
        return self.tracer.evaluate([node], scope)[0] if read else value


def _taken_apart(node: Node) -> tuple[Node, Path]:
    """`s` and the path of `s.a.b`."""
    path: Path = ()
    while node.type == "GetStructField":
        node, path = node.children[0], (step("".join(node.texts("names"))), *path)
    return node, path


Follow = Callable[[Node, Change], None]


def read_change(
    operation: Operation, follow: Follow, command: Node, statement: Statement
) -> Iterator[Event]:
    """`follow` finds the command's conditions and assignments."""
    relation, every_row = _target(command), command.flag("everyRow")
    while below := statement.graph.below(relation):  # aliases and temporary views
        every_row = every_row and relation.type in _KEEP_EVERY_ROW
        relation = below[0]
    source = statement.graph.source(relation)
    if not source.datasets:
        yield statement.skip(source.gap)
        return
    if operation is Operation.DELETE and every_row and source.whole:
        yield Truncate(statement.run, source.datasets[0].id)
        return
    target, change = source.datasets[0], followed(follow, command, statement)
    change.tracer.inputs.setdefault(target.id, target)
    if change.assigned.pop("?", None):  # as the spool has a name that is masked
        change.tracer.add_gap("the spool does not show which masked columns were assigned")
    known = [column.name.lower() for column in target.columns]
    added = [name for name in change.assigned if name not in known]  # by schema evolution
    target = replace(target, columns=(*target.columns, *map(Column, added)))
    assigned = change.assigned
    values = {
        name: expressions.either(assigned[name]) for name in known + added if name in assigned
    }
    # Spark's count of rows includes those that were only copied into a new file.
    yield Write(statement.run, change.tracer.lineage(operation, target, values))


def followed(follow: Follow, command: Node, statement: Statement) -> Change:
    if not statement.graph.partial:
        change = Change(statement)
        try:
            follow(command, change)
        except RecursionError:  # subqueries nested hundreds deep
            pass
        else:
            return change
    change = Change(statement)
    queries = map(command.node, ("query", "inputQuery"))
    for plan in filter(None, [*queries, _source(command), *command.nodes("subqueries")]):
        change.tracer.trace_tables(plan)
    change.tracer.add_gap(TOO_LARGE)
    return change


def _target(command: Node) -> Node:
    fields = ("originalTable", "targetTable", "target", "relation", "table")
    return next(filter(None, map(command.node, fields)))


def _source(command: Node) -> Node:
    return command.node("sourceTable") or command.node("source")


def _column_read(value: Value) -> str:
    return next((column.name for column in value.derivation.sources), "")


def _merge(command: Node, change: Change) -> None:
    scope = {**change.read_target(_target(command)), **change.tracer.trace(_source(command)).scope}
    change.choose_rows(command.nodes("mergeCondition") + command.nodes("condition"), scope)
    for fields, assign in ((_UPDATING_CLAUSES, change.update), (_INSERTING_CLAUSES, change.insert)):
        parts = [part for f in fields for clause in command.nodes(f) for part in clause.children]
        change.choose_rows([part for part in parts if part.type not in _ASSIGNMENTS], scope)
        for part in parts:
            if part.type in _ASSIGNMENTS:
                assign(_assigned_column(part, change, scope), _assigned_value(part), scope)


def _assigned_column(assignment: Node, change: Change, scope: Scope) -> str:
    """Delta names the column, and Spark refers to it."""
    names = assignment.texts("targetColNameParts")
    return names[0] if names else change.column(assignment.children[0], scope)


def _assigned_value(assignment: Node) -> Node:
    """Paimon leaves `SET address.city = x` as typed, where the others make a struct of x."""
    *column, value = assignment.children
    if paired := assignment.texts("paired"):  # the format fits the value as it runs
        value = Node({"_": "Cast", "paired": paired, "orByName": True, "children": [value]})
    path = _taken_apart(column[0])[1] if column else assignment.texts("targetColNameParts")[1:]
    for name in reversed(path):
        fields = {"function": "struct", "names": [name], "children": [_LITERAL, value]}
        value = Node({"_": "CreateNamedStruct", **fields})
    return value


def _update_or_delete(command: Node, change: Change) -> None:
    scope = change.read_target(_target(command))
    change.choose_rows(command.nodes("condition"), scope)
    for assignment in command.nodes("assignments"):
        change.update(
            _assigned_column(assignment, change, scope), _assigned_value(assignment), scope
        )
    columns = change.tracer.trace(_target(command)).output
    for column, value in zip(columns, command.nodes("updateExpressions"), strict=False):
        change.update(change.column(column, scope), value, scope)


_MERGE = partial(read_change, Operation.MERGE, _merge)
_UPDATE = partial(read_change, Operation.UPDATE, _update_or_delete)
_DELETE = partial(read_change, Operation.DELETE, _update_or_delete)

COMMANDS = {
    "DeleteCommand": _DELETE,
    "DeleteFromIcebergTable": _DELETE,
    "DeleteFromPaimonTableCommand": _DELETE,
    "DeleteFromTable": _DELETE,
    "MergeIntoCommand": _MERGE,
    "MergeIntoIcebergTable": _MERGE,
    "MergeIntoPaimonTable": _MERGE,
    "MergeIntoTable": _MERGE,
    "UpdateCommand": _UPDATE,
    "UpdateIcebergTable": _UPDATE,
    "UpdatePaimonTableCommand": _UPDATE,
    "UpdateTable": _UPDATE,
}
