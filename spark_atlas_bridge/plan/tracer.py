"""Follows column ids from a query's result down to the datasets that it reads."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.assembly import assembled
from spark_atlas_bridge.lineage.derivation import (
    FROM_CODE,
    FROM_DRIVER,
    ONLY_CASE_DIFFERS,
    Derivation,
)
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    Dataset,
    DatasetId,
    Lineage,
    Operation,
    ReadOrder,
)
from spark_atlas_bridge.lineage.naming import shares_rows
from spark_atlas_bridge.lineage.privacy.columns import shown
from spark_atlas_bridge.plan import expressions, operators
from spark_atlas_bridge.plan.evaluation import Evaluation
from spark_atlas_bridge.plan.expressions import CONSTANT, Scope, Value
from spark_atlas_bridge.plan.graph import PlanGraph
from spark_atlas_bridge.plan.nodes import Node, bottom_up
from spark_atlas_bridge.plan.operators import Relation
from spark_atlas_bridge.plan.reference import Resolved

TOO_LARGE = "partial: the plan is too large to follow its columns"

_UNBOUND = expressions.unknown("the plan refers to a column that none of its operators makes")
_WITHOUT_INPUTS = frozenset(
    {"CommandResult", "EmptyRelation", "LocalRelation", "OneRowRelation", "Range"}
    | {"ResolvedInlineTable"}
)
_TRANSPOSED = "Spark runs a transpose while analysing, and does not show how it makes its columns"
_FROM_VARIABLE = expressions.unknown("a variable holds the result of a query that is not known")
_SUBQUERY_KEEPS_VALUE = frozenset({"ListQuery", "ScalarSubquery"})


class Tracer:
    """Gathers the lineage of one written dataset. Each operator is visited once."""

    OVER_RDDS = ("ExternalRDD", "LogicalRDD", "Transpose")

    def __init__(self, graph: PlanGraph) -> None:
        self.inputs: dict[DatasetId, Dataset] = {}
        self.gaps: set[str] = set()
        self.relations: dict[Node, Relation] = {}
        self._graph = graph
        self.indirect: set[ColumnId] = set()
        self._outer: list[Scope] = []
        self._views: set[Node] = set()
        self._read_orders: set[ReadOrder] = set()
        self._reads_kept_rows = False
        self._loops: dict[str, list[Value]] = {}

    def trace(self, plan: Node) -> Relation:
        for node in bottom_up(plan, self._below, self.relations):
            self.relations[node] = self._relation(node)
        return self.relations[plan]

    def trace_tables(self, plan: Node) -> None:
        """Finds just the inputs, which is all that a plan over the budget has."""
        seen: set[Node] = set()
        below = self._graph.below
        for node in bottom_up(plan, lambda each: below(each) + each.nodes("subqueries"), seen):
            seen.add(node)
            if not below(node) and node.type != "UnionLoopRef":
                self._read(node)

    def correlated(self, subquery: Node, scope: Scope) -> Relation:
        self._outer.append(scope)
        try:
            return self.trace(subquery.node("plan"))
        finally:
            self._outer.pop()

    def evaluate(self, items: Iterable[Node], scope: Scope) -> list[Value]:
        """The values of expressions over the columns of `scope`."""
        return Evaluation(scope, self._elsewhere, self._graph.shows_fields).values(items)

    def mark_indirect(self, values: Iterable[Value]) -> None:
        for value in values:
            self.indirect.update(value.derivation.sources)
            self.gaps.update(value.derivation.gaps)

    def add_gap(self, reason: str) -> None:
        self.gaps.add(reason)

    def lineage(
        self,
        operation: Operation,
        target: Dataset,
        values: Mapping[str, Value],
        replaces_all: bool = False,
    ) -> Lineage:
        """What has been traced, with `values` going into the target's columns of those names."""
        columns = [(name.lower(), made, text) for name, (made, text, _) in values.items()]
        hidden = (dataset for view in self._views for dataset in self._graph.behind(view))
        whole = replaces_all and not any(shares_rows(target, each) for each in hidden)
        gaps = sorted(self.gaps)
        found = assembled(operation, target, self.inputs, columns, self.indirect, gaps, whole)
        orders = tuple(sorted(self._read_orders))
        return replace(found, reads_a_checkpoint=self._reads_kept_rows, read_orders=orders)

    def _below(self, node: Node) -> list[Node]:
        """A loop's second child reads the loop itself, so `_loop` traces it."""
        return node.nodes("anchor") if node.type == "UnionLoop" else self._graph.below(node)

    def _relation(self, node: Node) -> Relation:
        below = [self.relations[each] for each in self._below(node)]
        output = node.nodes("output")
        if node.type == "UnionLoop":
            return self._loop(node, below[0])
        if node.type == "UnionLoopRef":
            return Relation.of(output, self._loops[node.text("loopId")])
        if not below:
            return self._leaf(node)
        self._reads_kept_rows |= node.type == "LogicalRDD"
        if node.type in ("CTERelationRef", "LogicalRDD", "WithCTE"):  # same columns, new ids
            return Relation.of(output or below[0].output, below[0].values)
        return operators.apply(self, node, below)

    def _loop(self, node: Node, anchor: Relation) -> Relation:
        """A recursive CTE: go round until no column gains anything."""
        values, before = anchor.values, dict(self.relations)

        def again(found: Sequence[Derivation]) -> list[Derivation]:
            nonlocal values
            values = [Value(new, old.text) for new, old in zip(found, values, strict=True)]
            self._loops[node.text("id")] = values
            self.relations.clear()
            self.relations.update(before)
            values = operators.united(node, [values, self.trace(node.node("recursion")).values])
            return [each.derivation for each in values]

        found = derivation.settled([each.derivation for each in values], again)
        values = [Value(new, old.text) for new, old in zip(found, values, strict=True)]
        return Relation.of(node.nodes("output") or anchor.output, values)

    def _read(self, node: Node) -> Resolved:
        if node.flag("fromDriver"):
            source = Resolved(gap=FROM_DRIVER)
        elif node.type in _WITHOUT_INPUTS and not node.flag("isStreaming"):
            source = Resolved()
        elif node.type == "LocalRelation":
            source = Resolved(gap="a source of the stream had no data in its first batch")
        elif node.type in self.OVER_RDDS:
            for dataset in self._graph.scanned(node):
                self.inputs.setdefault(dataset.id, dataset)
            source = Resolved(gap=_TRANSPOSED if node.type == "Transpose" else FROM_CODE)
        else:
            source = self._graph.source(node)
        if node.type == "View":
            self._views.add(node)
        self.inputs.update((dataset.id, dataset) for dataset in source.datasets)
        self._read_orders.update(source.read_orders)
        if source.gap:
            self.gaps.add(source.gap)
        if source.query:
            self.indirect.update(source.query.indirect)
            self.gaps.update(source.query.gaps)
        return source

    def _leaf(self, node: Node) -> Relation:
        source = self._read(node)
        output = node.nodes("output")
        if not source.datasets:
            value = expressions.unknown(source.gap) if source.gap else CONSTANT
            return Relation(output, dict.fromkeys(output, value))
        columns = node.columns() or source.datasets[0].columns
        names = [column.name for column in columns]
        hidden, twin = shadowed(names), expressions.unknown(ONLY_CASE_DIFFERS)
        values = [twin if name in hidden else _stored(name, source) for name in names]
        if not self._graph.shows_fields:  # a cast or a union that is not shown may move them
            values = [
                Value(derivation.blurred(value.derivation), value.text)
                if "struct<" in column.type or "<?" in column.type
                else value
                for column, value in zip(columns, values, strict=True)
            ]
        return Relation.of(output, values)

    def _elsewhere(self, node: Node, scope: Scope) -> Value:
        if "plan" in node.fields:
            return self._subquery(node, scope)
        if node.type == "VariableReference":
            return self._variable(node) if "position" in node.fields else CONSTANT
        return self._outside(node.node("e") or node)

    def _outside(self, column: Node) -> Value:
        return next((scope[column] for scope in reversed(self._outer) if column in scope), _UNBOUND)

    def _variable(self, node: Node) -> Value:
        queries = self._graph.below(node)
        self._reads_kept_rows |= bool(queries)
        return (
            self.trace(queries[0]).values[int(node.text("position"))] if queries else _FROM_VARIABLE
        )

    def _subquery(self, node: Node, scope: Scope) -> Value:
        values = self.correlated(node, scope).values
        if node.type == "Exists":
            return Value(derivation.CONSTANT, "EXISTS(...)")
        if node.type in _SUBQUERY_KEEPS_VALUE:
            return expressions.either(values)
        return expressions.call("TABLE", values)


def shadowed(names: Collection[str]) -> set[str]:
    """The columns whose name in lower case is another's, as `spark.sql.caseSensitive` allows."""
    # Lower case sorts last, so a column that is spelled as we store it keeps its name.
    return set(names).difference({name.lower(): name for name in sorted(names)}.values())


def _stored(name: str, source: Resolved) -> Value:
    if not (name := source.stored_name(name)):  # such as _metadata, which no dataset stores
        return CONSTANT
    if source.query:
        found = (each.value for each in source.query.columns if each.name.lower() == name.lower())
        missing = derivation.unknown(f"the source's query shows no {shown(name)}")
        return Value(next(found, missing), shown(name))
    # A new value for each read, by which a MERGE from its own target tells the two sides apart.
    reads = [derivation.read(ColumnId(each.id, name.lower())) for each in source.datasets]
    return Value(derivation.either(reads), shown(name))
