"""A FROM clause, read left to right: tables, subqueries, joins and the steps in `markers`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sqlglot import exp

from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve import lakehouse
from spark_atlas_bridge.sql.resolve.generators import generate
from spark_atlas_bridge.sql.resolve.joins import join
from spark_atlas_bridge.sql.resolve.nodes import (
    alias_of,
    column_name,
    function_name,
    members,
    unaliased,
    unwrapped,
)
from spark_atlas_bridge.sql.resolve.pivots import bin_by, pivot, unpivot
from spark_atlas_bridge.sql.resolve.relation import Relation, merged
from spark_atlas_bridge.sql.resolve.scope import Rows, Scope
from spark_atlas_bridge.sql.resolve.selects import field_of
from spark_atlas_bridge.sql.resolve.stars import drop_columns, with_column
from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.constants import name_in
from spark_atlas_bridge.sql.syntax.parser import name_of, text_of, written_name


def read_from(select: exp.Expr, scope: Scope) -> Rows:
    """`scope` is the one that the query stands in, and has no rows of its own."""
    clause = select.args.get("from_")
    rows = _primary(clause.this, Rows(), scope) if clause else Rows()
    for lateral in select.args.get("laterals") or ():  # only in other dialects
        rows += _primary(lateral, rows, scope)
    return _with_joins(select, rows, scope)


def _with_joins(node: exp.Expr, rows: Rows, scope: Scope) -> Rows:
    for step in node.args.get("joins") or ():
        right = step.args["this"]
        call = right.args.get("this")
        name = name_of(call) if type(call) is exp.Anonymous and type(right) is exp.Table else ""
        if name in _REPLACING:
            rows = _aliased(right, _REPLACING[name](right.this, scope.inner(rows)))
        else:
            rows = join(step, rows, _primary(right, rows, scope), scope)
    return rows


def _primary(node: exp.Expr, left: Rows, scope: Scope) -> Rows:
    """One table. Lateral subqueries and functions can see the rows to their `left`."""
    inner = node.args.get("this")
    if type(node) is exp.Table and (type(inner) is exp.Identifier or _is_long_name(inner)):
        rows = _named(node, scope)
    elif type(node) is exp.Subquery and _is_join(node.this):
        rows = _aliased(node, _primary(node.this, left, scope))
    elif isinstance(node, exp.Query):
        rows = _aliased(node, Rows.of(scope.resolver.query(node, scope)))
    elif type(node) is exp.Lateral and isinstance(inner, exp.Query):
        rows = _aliased(node, Rows.of(scope.resolver.query(inner, scope.inner(left).subquery())))
    else:
        rows = _function(node, scope.inner(left))
    has_joins = "joins" in node.args and type(node) is not exp.Select
    return _with_joins(node, rows, scope) if has_joins else rows


def _is_join(node: exp.Expr) -> bool:
    """Whether parentheses hold `a JOIN b`, or a table alone, rather than a query."""
    while type(node) is exp.Subquery and not (node.args.get("joins") or node.args.get("alias")):
        node = node.this
    return not isinstance(node, (exp.Select, exp.SetOperation))


def _is_long_name(node: object) -> bool:
    """sqlglot nests the parts of a name beyond the third."""
    return type(node) is exp.Dot and type(node.expression) is exp.Identifier


def _named(node: exp.Table, scope: Scope) -> Rows:
    last = node.args["this"]
    is_bare = type(last) is exp.Identifier and not node.args.get("db")
    written = (written_name(last),) if is_bare else tuple(map(written_name, node.parts))
    if written == (markers.PIPED,):
        return scope.piped or Rows()
    if not all(written):
        raise SqlError("a table's name is incomplete")
    cte = scope.ctes.get(written[0].lower()) if len(written) == 1 else None
    table = cte or scope.resolver.table(written)
    scope.resolver.usage.parts.append(table.usage)
    alias, columns = alias_of(node)
    qualifier = (alias,) if alias else table.qualifier or tuple(map(str.lower, written))
    return Rows.of(table.relation.renamed(columns), qualifier)


def _aliased(node: exp.Expr, rows: Rows) -> Rows:
    alias, columns = alias_of(node)
    return Rows.of(rows.relation().renamed(columns), (alias,)) if alias or columns else rows


def _function(node: exp.Expr, scope: Scope) -> Rows:
    call = node.this if type(node) in (exp.Table, exp.Lateral) else node
    if not isinstance(call.expression if type(call) is exp.Dot else call, (exp.Func, exp.Values)):
        raise SqlError("expected a table")
    alias, columns = alias_of(node)
    name = function_name(call)
    if name == markers.VALUES or type(call) is exp.Values:
        relation = _values(call, scope).renamed(columns)
    elif name == markers.LATERAL_VIEW:
        relation = generate(call.expressions[0], columns, scope)
    elif name in lakehouse.FUNCTIONS:
        relation = _of_a_table(call, scope).renamed(columns)
    else:
        relation = generate(call, columns, scope, may_read=True)
    return Rows.of(relation, (alias or name,))


def _of_a_table(call: exp.Expr, scope: Scope) -> Relation:
    """A function that shows a lakehouse table in another way, such as its changes."""
    function = function_name(call)
    if not (call.expressions and call.expressions[0].is_string):
        raise SqlError(f"{function} needs a table's name in quotes")
    texts = [text_of(each) if each.is_string else "" for each in call.expressions]
    is_folder = function.endswith("path") or (function.startswith("hudi") and "/" in texts[0])
    name = ("delta", texts[0]) if is_folder else name_in(texts[0])
    table = lakehouse.called(function, scope.resolver.table(name), texts)
    scope.resolver.usage.parts.append(table.usage)
    return table.relation


def _values(call: exp.Expr, scope: Scope) -> Relation:
    rows = [_row(row) for row in call.expressions]
    if len({len(row) for row in rows}) != 1:
        raise SqlError("the rows of VALUES must all have the same number of columns")
    fields = []
    for position, cells in enumerate(zip(*rows, strict=True)):
        computed = [cell for cell in cells if type(cell) is not exp.Literal] or cells[:1]
        values = [field_of(unaliased(cell), scope) for cell in computed]
        field = merged(f"col{position + 1}", values)
        text = partial(scope.resolver.parser.call_text, call) if field.value.sources else "?"
        fields.append(field._replace(expression=text))
    return Relation(fields)


def _row(node: exp.Expr) -> list[exp.Expr]:
    """To Spark `(a, b)` is just a short form of struct(a, b)."""
    node = unwrapped(node)
    return list(node.expressions) if function_name(node) == "struct" else members(node)


def _piped(call: exp.Expr, scope: Scope) -> Relation:
    """The result of a pipe operator's query on the rows so far."""
    inner = scope.inner(Rows())
    inner.piped = scope.rows
    return scope.resolver.query(call.expressions[0], inner)


def _pipe_filter(call: exp.Expr, scope: Scope) -> Rows:
    _piped(call, scope)
    return scope.rows


def _pipe_set(call: exp.Expr, scope: Scope) -> Rows:
    """Each assignment sees those before it; a table's alias still gives the old values."""
    select = call.expressions[0].this
    rows = Rows(scope.rows.sources, scope.rows.hidden + scope.rows.sources)
    for position, item in enumerate(select.expressions):
        text = partial(scope.resolver.parser.item_text, select, position)
        field = field_of(item.this, scope.inner(rows), text).named(name_of(item.args["alias"]))
        rows = Rows(with_column(rows.sources, field), rows.hidden)
    return rows


def _pipe_drop(call: exp.Expr, scope: Scope) -> Rows:
    columns = call.expressions[0].this.expressions
    names = [name for each in columns if type(each) is exp.Column and (name := column_name(each))]
    rows = scope.rows
    return Rows(drop_columns(rows, names).sources, rows.hidden + rows.sources)


# Steps whose result takes the place of the rows so far.
_REPLACING: dict[str, Callable[[exp.Expr, Scope], Rows]] = {
    markers.PIVOT: pivot,
    markers.UNPIVOT: unpivot,
    markers.BIN_BY: bin_by,
    markers.PIPE_FILTER: _pipe_filter,
    markers.PIPE_SELECT: lambda call, scope: Rows.of(_piped(call, scope)),
    markers.PIPE_EXTEND: lambda call, scope: scope.rows + Rows.of(_piped(call, scope)),
    markers.PIPE_SET: _pipe_set,
    markers.PIPE_DROP: _pipe_drop,
}
