"""What the keys of a GROUP BY clause stand for."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from sqlglot import exp

from spark_atlas_bridge.lineage.functions import FUNCTION_KINDS
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.sql.resolve.nodes import (
    function_name,
    long_name,
    ordinal,
    unaliased,
    unwrapped,
)
from spark_atlas_bridge.sql.resolve.scope import Scope
from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.parser import name_of

_GROUPINGS = (exp.Group, exp.Cube, exp.Rollup, exp.GroupingSets, exp.Tuple, exp.Paren)


def written_keys(group: exp.Expr) -> Iterator[exp.Expr]:
    pending = [group]
    while pending:
        key = pending.pop()
        if type(key) in _GROUPINGS:
            pending += key.iter_expressions()
        else:
            yield key


def keys(group: exp.Expr, select: exp.Expr, scope: Scope) -> list[exp.Expr]:
    """The keys, with the select item in place of each position or alias."""
    items: list[exp.Expr] = select.expressions
    aliased = {name_of(i.args["alias"]): i for i in reversed(items) if type(i) is exp.Alias}

    def meant(key: exp.Expr) -> exp.Expr:
        if 0 <= ordinal(key) < len(items):
            return items[ordinal(key)]
        name = long_name(key)
        return (
            aliased.get(name[0], key) if len(name) == 1 and not scope.rows.listed(name[0]) else key
        )

    return [unaliased(meant(key)) for key in written_keys(group)]


def with_ungrouped_keys_null(select: exp.Expr, scope: Scope) -> exp.Expr:
    """In GROUP BY a, b GROUPING SETS ((a)), no set has `b`, so the output's `b` is always null."""
    group = select.args["group"]
    if not any(function_name(key) == markers.ONLY_SETS for key in group.expressions):
        return select
    sets = [each for each in group.iter_expressions() if type(each) is exp.GroupingSets]
    grouped = {_shape(key, scope) for each in sets for key in keys(each, select, scope)}
    ungrouped = {_shape(key, scope) for key in keys(group, select, scope)} - grouped
    select = select.copy()  # a temporary view's tree is read again
    pending = list(select.expressions)
    while pending:
        node = pending.pop()
        shape = _shape(node, scope)
        if shape in ungrouped:
            node.replace(exp.Null())
        elif shape not in grouped and not _reads_input_rows(node):
            pending += node.iter_expressions()
    return select


def _shape(node: exp.Expr, scope: Scope) -> Hashable:
    """Equal for two spellings of one expression, such as `t.a + 1` and `A + 1`."""
    node = unwrapped(node)
    if name := long_name(node):
        field = scope.find(name)
        return field.name, field.value
    if isinstance(node, exp.Query):
        return node
    parts = [_shape(each, scope) for each in node.iter_expressions()]
    return node.key, node.name.lower() if type(node.this) is str else "", *parts


def _reads_input_rows(node: exp.Expr) -> bool:
    """An aggregate sees the columns as they were before grouping, unless it is over a window."""
    name = function_name(node)
    is_aggregate = (
        FUNCTION_KINDS.get(name) is Kind.AGGREGATE and type(node.parent) is not exp.Window
    )
    is_other = isinstance(node, (exp.Query, exp.Filter, exp.WithinGroup))
    return is_aggregate or is_other or name in ("grouping", "grouping_id")
