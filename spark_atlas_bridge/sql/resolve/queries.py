"""Whole queries: CTEs, set operations and subqueries, each resolved once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from sqlglot import exp

from spark_atlas_bridge.lineage import derivation, types
from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.model import Column
from spark_atlas_bridge.sql import analysis
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve.from_clause import read_from
from spark_atlas_bridge.sql.resolve.nodes import alias_of, function_name
from spark_atlas_bridge.sql.resolve.relation import (
    Entry,
    Field,
    Relation,
    Table,
    Unlisted,
    Usage,
    merged,
)
from spark_atlas_bridge.sql.resolve.scope import Name, Rows, Scope
from spark_atlas_bridge.sql.resolve.selects import field_of, note_ordering, read_select
from spark_atlas_bridge.sql.syntax.parser import Parser

CORRUPT_RECORD = "spark.sql.columnNameOfCorruptRecord"

# Recursive CTEs and SQL functions are the only things read more than once.
_MAX_REREADS = 20_000
_MISMATCH = Relation(
    [Unlisted("the branches of a set operation differ in width; check the schema")]
)


class Function(NamedTuple):
    """A function written in SQL. Its body is a query, even where it returns one value."""

    parameters: list[Column]
    columns: list[Column]  # one with no name, if it returns a value
    body: exp.Expr
    parser: Parser


class Names(Protocol):
    """What a query's free names stand for."""

    def table(self, name: Name) -> Table: ...

    def variable(self, name: Name) -> Field | None: ...

    def function(self, name: str) -> Function | None: ...

    def setting(self, key: str) -> str: ...


class Resolver:
    def __init__(self, names: Names, parser: Parser, is_spark: bool = True) -> None:
        self.is_spark = is_spark  # if not, columns have no fields and functions other arguments
        self.table = names.table
        self.variable = names.variable
        self.parser = parser
        self.usage = Usage()
        self._names = names
        self._rereads = 0
        self._last_seen: dict[int, tuple[Rows, Relation]] = {}

    @property
    def corrupt_record(self) -> str:
        return self._names.setting(CORRUPT_RECORD)

    def scope(self, rows: Rows | None = None) -> Scope:
        """A scope at the top of a statement."""
        return Scope(self, {}, rows or Rows())

    def trace(self, node: exp.Expr, scope: Scope | None = None) -> Table:
        """A query's result, with what it used kept apart from the enclosing query's."""
        enclosing, self.usage = self.usage, Usage()
        table = Table(self.query(node, scope or self.scope()), self.usage)
        self.usage = enclosing
        return table

    def query(self, node: exp.Expr, scope: Scope) -> Relation:
        if ctes := node.args.get("with_"):
            scope = self.with_ctes(ctes, scope)
        if type(node) is exp.Select:
            return read_select(node, scope.inner(read_from(node, scope)))
        if isinstance(node, exp.SetOperation):
            relation = self._set_operations(node, scope)
        elif type(node) is exp.Subquery:
            relation = self.query(node.this, scope)
        else:
            relation = read_from(exp.Select(from_=exp.From(this=node)), scope).relation()
        note_ordering(node, relation, scope.inner(Rows.of(relation)))
        return relation

    def subquery(self, node: exp.Expr, scope: Scope) -> Relation:
        """A query within an expression, which is asked for its sources and then for its type."""
        seen = self._last_seen.get(id(node))
        if seen is None or seen[0] is not scope.rows:
            seen = self._last_seen[id(node)] = scope.rows, self.query(node, scope.subquery())
        return seen[1]

    def call(self, node: exp.Expr, scope: Scope) -> Relation | None:
        """The result of a function that the script defined in SQL, if this calls one."""
        function = self._names.function(function_name(node))
        if function is None:
            return None
        self._spend_reread()
        declared = {each.name: each.type for each in function.parameters}
        arguments = {name: Field(name, derivation.CONSTANT) for name in declared}
        for name, argument in zip(declared, node.expressions, strict=False):
            if type(argument) is exp.Kwarg:
                name, argument = argument.name.lower(), argument.expression
            arguments[name] = field_of(argument, scope).cast(declared.get(name, "")).named(name)
        qualifier = tuple(function_name(node).split("."))
        outer = self.scope(rows=Rows.of(Relation(list(arguments.values())), qualifier))
        caller, self.parser = self.parser, function.parser
        relation = self.query(function.body, outer.subquery())
        self.parser = caller
        columns = enumerate(function.columns)
        fields = [relation.at(n).cast(each.type).named(each.name) for n, each in columns]
        return Relation(fields, relation.shaped_by) if fields else relation

    def returned(self, name: str) -> str:
        """The type that the script declared for a function's value."""
        function = self._names.function(name)
        if function and len(function.columns) == 1 and not function.columns[0].name:
            return function.columns[0].type
        return types.UNKNOWN

    def with_ctes(self, clause: exp.Expr, scope: Scope) -> Scope:
        scope = scope.copy()
        scope.ctes = ctes = dict(scope.ctes)
        for cte in clause.expressions:
            name, columns = alias_of(cte)
            anchor = _anchor(cte.this, name) if clause.args.get("recursive") else None
            ctes[name] = self._cte(anchor or cte.this, columns, scope)
            if anchor:
                self._recur(cte, ctes, scope)
        return scope

    def _recur(self, cte: exp.Expr, ctes: dict[str, Table], scope: Scope) -> None:
        """Each round lets sources travel one more step, as in SELECT b, c, a FROM itself."""
        name, columns = alias_of(cte)

        def hold(values: Sequence[Derivation]) -> None:
            ctes[name] = ctes[name]._replace(relation=ctes[name].relation.holding(values))

        def again(values: Sequence[Derivation]) -> list[Derivation]:
            self._spend_reread()
            hold(values)
            ctes[name] = self._cte(cte.this, columns, scope)
            return ctes[name].relation.values()

        hold(derivation.settled(ctes[name].relation.values(), again))

    def _cte(self, body: exp.Expr, columns: list[str], scope: Scope) -> Table:
        relation, usage, _ = self.trace(body, scope)
        return Table(relation.renamed(columns), usage)

    def _spend_reread(self) -> None:
        self._rereads += 1
        if self._rereads > _MAX_REREADS:
            raise SqlError(
                f"recursive CTEs and SQL functions expand more than the limit of {_MAX_REREADS:,} "
                "times; split the statement"
            )

    def _set_operations(self, node: exp.Expr, scope: Scope) -> Relation:
        """A chain of them is as deep as it is long, so it is unrolled and merged at once."""
        chain = [node]
        while isinstance(chain[-1].this, exp.SetOperation):
            chain.append(chain[-1].this)
        branches = [self.query(chain[-1].this, scope)]
        compared = 0
        for operation in reversed(chain):
            if operation.args.get("by_name"):  # sqlglot takes it in every dialect
                raise SqlError("a set operation goes by position; it has no BY NAME")
            right = self.query(operation.expression, scope)
            if analysis.is_wanted() and not branches[0].unlisted:
                right.meet([each.name for each in branches[0].fields])
            if type(operation) is exp.Except:
                self.usage.indirect += right.values()
            else:
                branches.append(right)
            if type(operation) is not exp.Union or operation.args.get("distinct"):
                compared = len(branches)
        for branch in branches[:compared]:
            self.usage.indirect += branch.values()
        return _union(branches)


def _anchor(body: exp.Expr, name: str) -> exp.Expr | None:
    """The branch that a recursive CTE starts from, or None if it does not refer to itself."""
    if not any(not table.db and table.name.lower() == name for table in body.find_all(exp.Table)):
        return None
    while type(body) is exp.Subquery:
        body = body.this
    if not isinstance(body, exp.SetOperation):
        return None
    anchor = exp.Subquery()
    anchor.args.update(this=body.this, with_=body.args.get("with_"))  # `set` would reparent them
    return anchor


def _united(fields: list[Field]) -> Field:
    """The fields of structs are paired by position, and take the names of the first branch's."""
    kinds = dict.fromkeys([field.type for field in fields if field.type != types.NULL])
    first = next(iter(kinds), types.NULL)
    if not types.is_scalar(first):
        # Where only a later branch's type is known, the union seems to have that one's names.
        keeps_first = "<" in first or not any("<" in each for each in kinds)
        fields = [
            each._replace(value=each.cast(first).value)
            if (n or not keeps_first) and derivation.has_fields(each.value)
            else each
            for n, each in enumerate(fields)
        ]
    return merged(fields[0].name, fields)


def _union(branches: list[Relation]) -> Relation:
    first, *others = branches
    if not others:
        return first
    if not first.unlisted:
        width = len(first.fields)
        others = [b if b.unlisted or len(b.fields) == width else _MISMATCH for b in others]
    entries: list[Entry] = [
        _united([field, *(branch.at(position) for branch in others)])
        for position, field in enumerate(first.placed)
    ]
    for entry in first.entries[len(entries) :]:
        # Its position is not known, and with that the other branches' part in it.
        gap = derivation.unknown(first.unlisted[0].reason)
        values = [gap] if entry.value is None else [entry.value, gap]
        entries.append(entry._replace(value=derivation.either(values)))
    return Relation(entries, frozenset().union(*[branch.shaped_by for branch in branches]))
