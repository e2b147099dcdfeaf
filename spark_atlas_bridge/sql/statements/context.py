"""What the reader of one statement works with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

from sqlglot import exp

from spark_atlas_bridge.lineage.model import Dataset, Lineage, Operation
from spark_atlas_bridge.sql import result
from spark_atlas_bridge.sql.catalog import Catalog, ViewQuery
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve.queries import Resolver
from spark_atlas_bridge.sql.resolve.relation import Field, Relation, Usage
from spark_atlas_bridge.sql.resolve.scope import Name, Scope
from spark_atlas_bridge.sql.resolve.selects import field_of
from spark_atlas_bridge.sql.statements import overwrites
from spark_atlas_bridge.sql.statements.passed_over import refuse_next_statement
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.parser import Parser
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import Item, made


class Context:
    def __init__(
        self,
        catalog: Catalog,
        code: str,
        origin: Callable[[], result.Origin],
        twins: frozenset[str],
    ) -> None:
        self.catalog = catalog
        self.code = code
        self.parser = Parser(code, twins)
        self.resolver = Resolver(catalog, self.parser)
        self.scope = self.resolver.scope()
        self._find_origin = origin

    @cached_property
    def _origin(self) -> result.Origin:
        return self._find_origin()

    def skips_from(self, cursor: Cursor) -> None:
        """Says that some of the rest will not be read, so it must hold no other statement."""
        if not cursor.done:
            refuse_next_statement(self.code, cursor.items[cursor.index].start)

    def bind_ctes(self, clause: list[Item]) -> None:
        """For a WITH clause that comes before INSERT, MERGE, UPDATE or DELETE."""
        select = self.parser.query([*clause, made(T.SELECT, clause[-1]), made(T.NULL, clause[-1])])
        self.scope = self.resolver.with_ctes(select.args["with_"], self.scope)

    def query(self, items: list[Item]) -> Relation:
        return self.resolver.query(self.parser.query(items), self.scope)

    def value(self, items: list[Item], scope: Scope) -> Field:
        node = self.parser.expression(items)
        return field_of(
            node, scope, partial(self.parser.text_between, items[0].start, items[-1].end)
        )

    def define_view(self, name: Name, query: exp.Expr, columns: list[str]) -> None:
        self.catalog.define_view(name, ViewQuery(query, self.parser, self._origin.gaps), columns)

    def writable(self, name: Name) -> Dataset:
        """The existing dataset that a name stands for."""
        view = self.catalog.view_named(name)
        if view is None:
            return self.catalog.target(name)
        if backing := self.catalog.views[view].backing:
            return backing
        raise SqlError(f"{'.'.join(view)} is a temporary view, which cannot be written to")

    def lineage(
        self,
        operation: Operation,
        output: Dataset,
        written: result.Written,
        replaces_all: bool = False,
    ) -> Lineage:
        """Of all that was read since the last call."""
        usage, self.resolver.usage = self.resolver.usage, Usage()
        found = result.lineage(operation, output, written, usage, self._origin, replaces_all)
        may_exist = operation is not Operation.CREATE_TABLE_AS
        inputs = (each for each in found.datasets if each.id != output.id)
        if (
            found.replaces_all
            and may_exist
            and overwrites.reads_through_views(output, inputs, self.catalog)
        ):
            return replace(found, replaces_all=False)
        return found

    def feed(
        self, operation: Operation, source: Dataset, output: Dataset, replaces_all: bool = False
    ) -> Lineage:
        """Lineage between whole datasets."""
        self.resolver.usage.datasets.append(source)
        return self.lineage(operation, output, result.Written(), replaces_all)
