"""What each plan operator does to columns, given what its children produce."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from spark_atlas_bridge.lineage import functions
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.plan import calls, expressions, wording
from spark_atlas_bridge.plan.expressions import CONSTANT, Scope, Value
from spark_atlas_bridge.plan.nodes import Node


class Relation(NamedTuple):
    """Scopes are per operator: a union reuses its first child's column ids for new values."""

    output: Sequence[Node]
    scope: Scope

    @property
    def values(self) -> list[Value]:
        return [self.scope[column] for column in self.output]

    @staticmethod
    def of(output: Sequence[Node], values: Iterable[Value]) -> Relation:
        return Relation(output, dict(zip(output, values, strict=True)))


class Context(Protocol):
    def evaluate(self, expressions: Iterable[Node], scope: Scope) -> list[Value]: ...

    def correlated(self, subquery: Node, scope: Scope) -> Relation: ...

    def mark_indirect(self, values: Iterable[Value]) -> None: ...

    def add_gap(self, reason: str) -> None: ...


Operator = Callable[[Context, Node, list[Relation]], Relation]

# The fields whose columns choose or arrange an operator's rows.
_ROW_SHAPING = {
    "Aggregate": ("groupingExpressions",),
    "AsOfJoin": ("asOfCondition", "condition", "toleranceAssertion", "orderExpression"),
    "BinBy": ("rangeStart", "rangeEnd"),
    "CoGroup": ("leftGroup", "rightGroup"),
    "Deduplicate": ("keys",),
    "DeduplicateWithinWatermark": ("keys",),
    "Filter": ("condition",),
    "FlatMapGroupsInArrow": ("groupingAttributes",),
    "FlatMapGroupsInPandas": ("groupingAttributes",),
    "FlatMapGroupsInPandasWithState": ("groupingAttributes",),
    "Join": ("condition",),
    "MapGroups": ("groupingAttributes",),
    "NearestByJoin": ("rankingExpression",),
    "RebalancePartitions": ("partitionExpressions",),
    "RepartitionByExpression": ("partitionExpressions",),
    "Sort": ("order",),
}
_ONLY_OBSERVING = frozenset(
    {"CollectMetrics", "EventTimeWatermark", "UpdateEventTimeWatermarkColumn"}
)
_STRUCTURE = frozenset({"children", "left", "output", "right"})


def apply(context: Context, node: Node, children: list[Relation]) -> Relation:
    for field in _ROW_SHAPING.get(node.type, ()):
        context.mark_indirect(context.evaluate(node.nodes(field), _merged(children)))
    return _OPERATORS.get(node.type, _pass_through)(context, node, children)


def _merged(relations: Sequence[Relation]) -> Scope:
    if len(relations) == 1:
        return relations[0].scope
    scope: dict[Node, Value] = {}
    for relation in reversed(relations):
        scope.update(relation.scope)
    return scope


def _with_output(node: Node, scope: Scope, children: list[Relation]) -> Relation:
    """A column id that an operator keeps has kept its value; a new one is the operator's secret."""
    output = node.nodes("output") or (children[0].output if len(children) == 1 else [])
    if new := [column for column in node.nodes("output") if column not in scope]:
        opaque = expressions.unknown(f"Spark does not show how {node.type} makes its columns")
        scope = {**scope, **dict.fromkeys(new, opaque)}
    return Relation(output, scope)


def _pass_through(context: Context, node: Node, children: list[Relation]) -> Relation:
    scope = _merged(children)
    if node.type in _ROW_SHAPING or node.type in _ONLY_OBSERVING:
        return _with_output(node, scope, children)
    used = [
        each
        for field in node.fields.keys() - _STRUCTURE
        for each in node.nodes(field)
        if isinstance(each, Node) and (each in scope or "function" in each.fields)
    ]
    if any(value.derivation.sources for value in context.evaluate(used, scope)):
        context.add_gap(f"Spark does not show which columns {node.type} depends on")
    # With several children, an unknown operator may reuse ids as a union does.
    return _with_output(node, scope if len(children) == 1 else {}, children)


def _project(context: Context, node: Node, children: list[Relation]) -> Relation:
    items = node.nodes("projectList") or node.nodes("aggregateExpressions")
    return Relation.of(_made_by(items), context.evaluate(items, children[0].scope))


def _made_by(items: list[Node]) -> list[Node]:
    return [item.fields.get("column", item) for item in items]


def _window(context: Context, node: Node, children: list[Relation]) -> Relation:
    items, below = node.nodes("windowExpressions"), children[0].scope
    made = Relation.of(_made_by(items), context.evaluate(items, below))
    return _with_output(node, {**below, **made.scope}, children)


def _generate(context: Context, node: Node, children: list[Relation]) -> Relation:
    below, generator = children[0].scope, node.node("generator")
    while generator.type == "GeneratorOuter":
        generator = generator.children[0]
    operands, output = context.evaluate(generator.children, below), node.nodes("generatorOutput")
    columns = calls.generated(generator, [each.derivation for each in operands], len(output))
    text = wording.text(generator, [each.text for each in operands])
    made = Relation.of(output, [Value(each, text) for each in columns])
    return _with_output(node, {**below, **made.scope}, children)


def _script(context: Context, node: Node, children: list[Relation]) -> Relation:
    output, given = node.nodes("output"), children[0].values
    made = functions.call_unknown("", Kind.TRANSFORM, [each.derivation for each in given])
    value = Value(made, wording.call("TRANSFORM", [each.text for each in given]))
    return Relation(output, dict.fromkeys(output, value))


def _expand(context: Context, node: Node, children: list[Relation]) -> Relation:
    """Grouping sets and UNPIVOT: every row comes out once for each projection."""
    below, output = children[0].scope, node.nodes("output")
    rows = [context.evaluate(projection, below) for projection in node.fields["projections"]]
    scope = dict(zip(output, map(expressions.either, zip(*rows, strict=True)), strict=True))
    for position, column in enumerate(output):
        if column.type == "GroupingId" and column not in below:
            # The child has each key at the same place, even one that is in no set and so is null.
            keys = zip(output[:position], children[0].values, strict=False)
            grouped = tuple(value for each, value in keys if each not in below)
            context.mark_indirect(grouped)
            scope[column] = expressions.call("GROUPING_ID", grouped)._replace(grouped=grouped)
    return Relation(output, scope)


def _bin_by(context: Context, node: Node, children: list[Relation]) -> Relation:
    below = children[0].scope
    bounds = context.evaluate([node.node("rangeStart"), node.node("rangeEnd")], below)
    made = dict.fromkeys(node.nodes("appendedAttributes"), expressions.call("BIN_BY", bounds))
    distributed = context.evaluate(node.nodes("distributeColumns"), below)
    for column, value in zip(node.nodes("scaledDistributeColumns"), distributed, strict=True):
        made[column] = expressions.call("BIN_BY", [value, *bounds])
    return _with_output(node, {**below, **made}, children)


def _lateral_join(context: Context, node: Node, children: list[Relation]) -> Relation:
    left = children[0]
    scope = _merged([left, context.correlated(node.node("right"), left.scope)])
    context.mark_indirect(context.evaluate(node.nodes("condition"), scope))
    return _with_output(node, scope, children)


def _union(context: Context, node: Node, children: list[Relation]) -> Relation:
    values = united(node, [child.values for child in children])
    return Relation.of(node.nodes("output") or children[0].output, values)


def united(node: Node, branches: Sequence[Sequence[Value]]) -> list[Value]:
    """Structs keep the names of the first branch, and the others' fields go by position."""
    columns: list[Sequence[Value]] = list(zip(*branches, strict=True))
    for position, types in enumerate(node.fields.get("paired", ())):
        if types:
            first, *others = columns[position]
            pairs = zip(others, types[1:], strict=True)
            columns[position] = [first, *[expressions.conformed(*pair, types[0]) for pair in pairs]]
    return list(map(expressions.either, columns))


def _compare_rows(context: Context, node: Node, children: list[Relation]) -> Relation:
    for child in children:
        context.mark_indirect(child.values)
    return _union(context, node, children if node.type == "Intersect" else children[:1])


def _number_rows(context: Context, node: Node, children: list[Relation]) -> Relation:
    scope = {**children[0].scope, node.node("sequenceAttr"): CONSTANT}
    return _with_output(node, scope, children)


_OPERATORS: dict[str, Operator] = {
    "Aggregate": _project,
    "AttachDistributedSequence": _number_rows,
    "BinBy": _bin_by,
    "Distinct": _compare_rows,
    "Except": _compare_rows,
    "Expand": _expand,
    "Generate": _generate,
    "Intersect": _compare_rows,
    "LateralJoin": _lateral_join,
    "Project": _project,
    "ScriptTransformation": _script,
    "Union": _union,
    "Window": _window,
}
