"""What the names in a statement's text stood for, as its plan shows. For the SQL reader."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.derivation import ONLY_CASE_DIFFERS, DerivedColumn, DerivedTable
from spark_atlas_bridge.lineage.model import Dataset, Lineage, System
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement
from spark_atlas_bridge.plan.tracer import Tracer

Name = tuple[str, ...]


class Unbound(Exception):
    """The plan does not tell what a name stood for: say, only the current database would."""


class Bindings:
    def __init__(self, statement: Statement, lineages: Iterable[Lineage]) -> None:
        self._statement = statement
        self._inputs: dict[str, list[Dataset]] = defaultdict(list)
        self._outputs: dict[str, list[Dataset]] = defaultdict(list)
        # The plan has the body of a SQL function, and the text only its name.
        self._text_misleads = any(
            node.type in ("SQLFunctionNode", "SQLScalarFunction") for node in statement.graph.nodes
        )
        for lineage in lineages:
            self._text_misleads |= any(gap.reason == ONLY_CASE_DIFFERS for gap in lineage.gaps)
            inputs = set(lineage.inputs)
            for dataset in lineage.datasets:
                if dataset.id == lineage.output:
                    self._outputs[_last(dataset)].append(dataset)
                if dataset.id in inputs:
                    self._inputs[_last(dataset)].append(dataset)
        # Nodes are in breadth-first order, so the outermost view of a name wins.
        self._views = {
            tuple(part.lower() for part in node.texts("viewName")): node
            for node in reversed(statement.graph.nodes)
            if node.flag("isTempView")
        }

    def source(self, name: Name) -> Dataset | DerivedTable | None:
        if self._text_misleads:
            raise Unbound
        if view := self._views.get(name):
            return self._derived(view)
        found = self._find(name, self._inputs)
        if found is None and any(each[:-1] == name[:-1] for each in self._views):
            raise Unbound  # a renamed temporary view keeps its first name in the plan
        return found

    def target(self, name: Name) -> Dataset | None:
        return self._find(name, self._outputs)

    def _find(self, name: Name, datasets: dict[str, list[Dataset]]) -> Dataset | None:
        if name[-1] in self._statement.graph.stand_ins:
            raise Unbound
        site = self._statement.site
        path = site.path(name[-1])
        candidates = datasets[name[-1].lower()] + datasets["".join(path.parts[-1:]).lower()]
        found = {each.id: each for each in candidates if each.id == path or self._is(each, name)}
        if exact := found.get(naming.table(name, site.catalogs)):
            return exact
        if len(found) > 1:
            raise Unbound
        return next(iter(found.values()), None)

    def _is(self, dataset: Dataset, name: Name) -> bool:
        if dataset.id.system is System.TABLE:
            parts = naming.table(name, self._statement.site.catalogs).parts
            # A catalog on Spark's metastore is not part of its tables' names.
            return dataset.id.parts[-len(parts) :] in (parts, parts[1:])
        return dataset.id.system is not System.PATH and _last(dataset) == name[-1]

    def _derived(self, view: Node) -> DerivedTable:
        if self._statement.graph.partial:
            raise Unbound
        tracer = Tracer(self._statement.graph)
        values = tracer.trace(view).values
        columns = tuple(
            DerivedColumn(column.name, value.derivation, column.type)
            for column, value in zip(view.columns(), values, strict=True)
        )
        inputs = tuple(tracer.inputs.values())
        return DerivedTable(columns, inputs, frozenset(tracer.indirect), frozenset(tracer.gaps))


def _last(dataset: Dataset) -> str:
    return "".join(dataset.id.parts[-1:]).lower()
