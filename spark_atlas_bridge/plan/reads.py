"""What a query that writes nothing has read."""

from __future__ import annotations

from collections.abc import Iterable

from spark_atlas_bridge.lineage import uses
from spark_atlas_bridge.lineage.derivation import FROM_CODE, FROM_DRIVER
from spark_atlas_bridge.lineage.events import Read, Run
from spark_atlas_bridge.lineage.model import Dataset, DatasetId
from spark_atlas_bridge.plan import expressions
from spark_atlas_bridge.plan.expressions import Scope, Value
from spark_atlas_bridge.plan.graph import PlanGraph
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.operators import Relation
from spark_atlas_bridge.plan.reference import Resolved
from spark_atlas_bridge.plan.tracer import Tracer

_UNKNOWN_SOURCE = "one of their sources is not known"
# Delta and Hudi read their own logs with Spark.
_FOLDERS_OF_FORMATS = frozenset({"_delta_log", ".hoodie"})


def read_query(graph: PlanGraph, query: Node, run: Run, is_text: bool = False) -> Read:
    """`is_text` says that it was written as SQL, where a list of columns is the user's own."""
    tracer = _QueryTracer(graph, is_text)
    if not tracer.follow(query):
        tracer.trace_tables(query)
        tracer.add_behind_views()
        tracer.unclear.update(tracer.inputs)
    if tracer.gaps - tracer.gaps_of_sources:
        tracer.unclear.update(tracer.inputs)
    for dataset in tracer.unclear:
        tracer.uses.add(dataset, uses.MAY_USE_ANY)
    for column in tracer.indirect:  # those of a query that a connector sent to its database
        tracer.uses.add_column(column, uses.INDIRECT)
    read = sorted(each for each in tracer.inputs if _FOLDERS_OF_FORMATS.isdisjoint(each.parts))
    return Read(
        run,
        tracer.uses.accesses(read),
        tuple(tracer.inputs[each] for each in read),
        unseen=_UNKNOWN_SOURCE if tracer.has_unknown_source else "",
    )


class _QueryTracer(Tracer):
    """Also looks into stored views, whose definitions the store may never have seen."""

    def __init__(self, graph: PlanGraph, is_text: bool) -> None:
        super().__init__(graph)
        self.uses = uses.Uses()
        self.unclear: set[DatasetId] = set()
        self.gaps_of_sources: set[str] = set()
        self.has_unknown_source = False
        self._is_text = is_text
        self._leaves: dict[Node, Node] = {}  # where each stored column comes in

    def follow(self, query: Node) -> bool:
        """Returns whether its columns could be followed."""
        if self._graph.partial:
            return False
        try:
            result = self.trace(query).values
        except RecursionError:
            return False
        for value in result:
            self.uses.add_value(value.derivation)
            self.gaps.update(value.derivation.gaps)
        return True

    def add_behind_views(self) -> None:
        for view in self._views:
            self._add_unclear(self._graph.behind(view))

    def evaluate(self, items: Iterable[Node], scope: Scope) -> list[Value]:
        """Spark fails without a column that an expression names, even if nothing is made of it."""
        items = list(items)
        values = super().evaluate(items, scope)
        for item, value in zip(items, values, strict=True):
            if item not in scope:
                self.uses.add_value(value.derivation, uses.NAMED)
        return values

    def mark_indirect(self, values: Iterable[Value]) -> None:
        for value in values:
            self.uses.add_value(value.derivation, uses.INDIRECT)
            self.gaps.update(value.derivation.gaps)

    def _below(self, node: Node) -> list[Node]:
        return node.children if node.type == "View" else super()._below(node)

    def _relation(self, node: Node) -> Relation:
        if node.type == "View" and node.children and not node.flag("isTempView"):
            own, inner = self._leaf(node), self.relations[node.children[0]]
            both = zip(own.values, inner.values, strict=True)
            return Relation.of(own.output, map(expressions.either, both))
        if node.type == "Project" and self._is_text:
            self._name_listed(node)
        return super()._relation(node)

    def _name_listed(self, project: Node) -> None:
        """A plan shows no `*`. But a list that leaves out some of a table's columns was typed."""
        child, items = project.children[0], project.nodes("projectList")
        below = self.relations[child]
        left_out = set(below.output).difference(items)
        if child.type == "Join":  # USING keeps only one side's keys
            left_out -= _columns_in(child.nodes("condition"))
        typed = {self._leaves[each] for each in left_out if each in self._leaves}
        for item in items:
            if self._leaves.get(item) in typed and item in below.scope:
                self.uses.add_value(below.scope[item].derivation, uses.NAMED)

    def _leaf(self, node: Node) -> Relation:
        relation = super()._leaf(node)
        stored = (each for each, value in relation.scope.items() if value.derivation.sources)
        self._leaves.update(dict.fromkeys(stored, node))
        return relation

    def _read(self, node: Node) -> Resolved:
        source = super()._read(node)
        if source.gap:
            self.gaps_of_sources.add(source.gap)
            scanned = self._graph.scanned(node) if node.type in self.OVER_RDDS else []
            self._add_unclear([*source.datasets, *scanned])
            is_made_up = source.gap in (FROM_CODE, FROM_DRIVER)
            self.has_unknown_source |= not (source.datasets or scanned or is_made_up)
        return source

    def _add_unclear(self, datasets: Iterable[Dataset]) -> None:
        for each in datasets:
            self.inputs.setdefault(each.id, each)
            self.unclear.add(each.id)


def _columns_in(items: list[Node]) -> set[Node]:
    found = list(items)
    for each in found:
        found += each.children
    return set(found)
