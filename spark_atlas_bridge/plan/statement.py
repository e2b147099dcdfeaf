"""One recorded statement, as the functions of `commands` see it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spark_atlas_bridge.lineage.derivation import ONLY_CASE_DIFFERS
from spark_atlas_bridge.lineage.events import Read, Run, Skip, Write
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Gap, Lineage, Operation
from spark_atlas_bridge.plan.expressions import CONSTANT, Value, conformed, either, unknown
from spark_atlas_bridge.plan.graph import PlanGraph
from spark_atlas_bridge.plan.nodes import Node, link
from spark_atlas_bridge.plan.reads import read_query
from spark_atlas_bridge.plan.reference import Reference, Resolved, reference
from spark_atlas_bridge.plan.site import Site
from spark_atlas_bridge.plan.sources.tables import table_id
from spark_atlas_bridge.plan.tracer import TOO_LARGE, Tracer, shadowed

# Executions without a command, by which JDBC and Delta write.
_WRITING_STEPS = frozenset({"deltaTransactionalWrite", "foreachPartition"})
_TARGET_FIELDS = ("targetTable", "target", "catalogTable", "table", "tableName", "tableDesc")


class Statement:
    def __init__(self, record: Mapping[str, Any], run: Run, site: Site) -> None:
        self.record = record
        self.run = run
        self.site = site
        self.graph = PlanGraph(record, site)
        # The commands that Spark ran as part of this one, without their queries.
        self.steps = [link(step["plan"])[0] for step in record.get("steps", ()) if "plan" in step]

    @property
    def rows(self) -> int | None:
        counted = (each.get("rows") for each in (self.record, *self.record.get("steps", ())))
        return next((rows for rows in counted if rows is not None), None)

    @property
    def wrote_nothing(self) -> bool:
        """For certain, of a command whose writing would have been a step."""
        steps = self.record.get("steps", ())
        wrote = any("plan" in step or step.get("name") in _WRITING_STEPS for step in steps)
        return bool(self.record.get("everyStep")) and not wrote

    def catalog_event(self, event: str, identifier: Node) -> Mapping[str, str]:
        """The metastore's word that it changed this table, with its database; else empty."""
        table, database = identifier.text("table").lower(), identifier.text("database").lower()
        for change in self.record.get("catalogEvents", ()):
            same_database = database in ("", change["database"].lower())
            if change["event"] == event and change["name"].lower() == table and same_database:
                return dict(change)
        return {}

    def named_tables(self, command: Node) -> list[DatasetId]:
        return [each.id for each in self.target(command).datasets]

    def target(self, command: Node) -> Resolved:
        """The dataset that a command acts on, by the fields in which commands usually name it."""
        for field in _TARGET_FIELDS:
            if not isinstance(found := command.fields.get(field), Node):
                continue
            while found.type == "SubqueryAlias":
                found = found.children[0]
            if found.type == "CatalogTable":
                found = found.node("identifier")
            if found.type == "TableIdentifier":
                return Resolved((Dataset(table_id(found, self.site)),))
            return self.graph.resolve(reference(found))
        return Resolved()

    def write(
        self,
        operation: Operation,
        target: Dataset,
        query: Node,
        names: Sequence[str],
        replaces_all: bool = False,
        types: Sequence[str] = (),
    ) -> Write:
        """The query's columns go into the target's columns `names`. An empty name stores none.

        `types` are the query's, if a connector fits its structs to the target's as it runs.
        """
        tracer = Tracer(self.graph)
        values: dict[str, Value] = {}
        if (traced := self._trace(tracer, query)) is not None:
            given: dict[str, list[Value]] = {column.name.lower(): [] for column in target.columns}
            hidden = shadowed(names)
            stored = {column.name.lower(): column.type for column in target.columns}
            for name, value, type_ in zip(names, traced, types or [""] * len(names), strict=True):
                if type_ and (new := stored.get(name.lower(), type_)) != type_:
                    value = conformed(value, type_, new, or_by_name=True)
                if name in hidden:
                    tracer.mark_indirect([value])
                    value = unknown(ONLY_CASE_DIFFERS)
                given.setdefault(name.lower(), []).append(value)
            values = {name: either(each or [CONSTANT]) for name, each in given.items() if name}
        return Write(self.run, tracer.lineage(operation, target, values, replaces_all), self.rows)

    def write_tables(
        self, operation: Operation, target: Dataset, queries: Sequence[Node], gap: str = ""
    ) -> Write:
        """Table lineage from all that the queries read, where the columns cannot be followed."""
        tracer = Tracer(self.graph)
        for query in queries:
            tracer.trace_tables(query)
        if gap:
            tracer.add_gap(gap)
        return Write(self.run, tracer.lineage(operation, target, {}), self.rows)

    def write_to(
        self, operation: Operation, target: Reference, command: Node, replaces_all: bool = False
    ) -> Iterator[Write | Skip | Read]:
        """`write`, for a command whose query has the names of the target's columns."""
        source = self.graph.resolve(replace(target, writing=True))
        if source.gap and not source.datasets:
            yield self.unread(source.gap)
        elif not source.datasets:
            yield self.skip(f"the sink {target.typed or target.format} keeps no dataset")
        query = command.node("query") or command.node("inputQuery")
        if not source.datasets:
            yield self.read(query)
        names = [source.stored_name(column.name) for column in command.columns()]
        replaces_all = replaces_all and source.whole and source.overwrites
        for dataset in source.datasets:
            stored = {column.name.lower() for column in dataset.columns}
            kept = [name if name.lower() in stored else "" for name in names]
            write = self.write(operation, dataset, query, kept, replaces_all)
            if source.gap:  # it is not known which column went where
                gaps = (Gap(source.gap), *[gap for gap in write.lineage.gaps if not gap.column])
                write = replace(write, lineage=replace(write.lineage, columns=(), gaps=gaps))
            yield write

    def link(
        self, operation: Operation, source: Dataset, target: Dataset, replaces_all: bool = False
    ) -> Write:
        """Table lineage alone, where no query runs."""
        lineage = Lineage(
            operation, target.id, (source.id,), replaces_all=replaces_all, datasets=(source, target)
        )
        return Write(self.run, lineage)

    def read(self, query: Node) -> Read:
        """For a query whose rows go to no dataset."""
        return read_query(self.graph, query, self.run, bool(self.record.get("isText")))

    def skip(self, reason: str, dataset: DatasetId | None = None) -> Skip:
        return Skip(self.run, reason, dataset)

    def moves_no_data(self, command: Node) -> Skip:
        return self.skip(f"{command.type} moves no data")

    def unread(self, reason: str, dataset: DatasetId | None = None) -> Skip:
        """For what may have changed data in a way that we cannot tell."""
        return Skip(self.run, reason, dataset, unread=True)

    def _trace(self, tracer: Tracer, query: Node) -> list[Value] | None:
        if not self.graph.partial:
            try:
                return tracer.trace(query).values
            except RecursionError:  # subqueries nested hundreds deep
                pass
        tracer.trace_tables(query)
        tracer.add_gap(TOO_LARGE)
        return None
