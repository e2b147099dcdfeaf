"""The name that Spark gives an expression with no alias."""

from __future__ import annotations

from sqlglot import exp

from spark_atlas_bridge.sql.resolve.nodes import (
    cast_parts,
    function_name,
    last_name,
    long_name,
    unwrapped,
)
from spark_atlas_bridge.sql.resolve.scope import Scope
from spark_atlas_bridge.sql.resolve.shapes import type_of

# Spark shows these just as they are called, with no default arguments added.
_SHOWN_AS_CALLED = frozenset(
    {"avg", "collect_list", "collect_set", "count", "max", "min", "sum"}
    | {"any_value", "first", "last", "max_by", "median", "min_by", "stddev", "variance"}
    | {"abs", "coalesce", "concat", "length", "lower", "md5", "nvl", "size", "upper"}
    | {"datediff", "day", "greatest", "least", "month", "to_date", "year"}
)
_NUMBERS = ("tinyint", "smallint", "int", "bigint", "float", "double", "decimal")
_OPERATORS: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_MAX_NAME_DEPTH = 8


def default_name(node: exp.Expr, scope: Scope) -> str:
    """Nothing where the name would hold a literal, or depends on the version of Spark."""
    node = unwrapped(node)
    if type(node) in (exp.Null, exp.Boolean):
        return node.sql().lower()
    cast = cast_parts(node)
    return last_name(cast[0]) if cast else shown(node, scope)


def shown(node: exp.Expr, scope: Scope, depth: int = 0) -> str:
    """As Spark prints an expression of plain columns in a column's name, or else nothing."""
    node = unwrapped(node)
    name, symbol = function_name(node), _OPERATORS.get(type(node))
    if depth > _MAX_NAME_DEPTH or not (symbol or name in _SHOWN_AS_CALLED):
        return last_name(node) if not depth or _is_plain_column(node, scope) else ""
    arguments, prefix = list(node.iter_expressions()), ""
    if len(arguments) == 1 and type(arguments[0]) is exp.Distinct:
        arguments, prefix = arguments[0].expressions, "distinct "
    if name == "count" and not prefix and arguments in ([exp.Star()], [exp.Literal.number(1)]):
        return "count(1)"
    parts = [shown(argument, scope, depth + 1) for argument in arguments]
    if not all(parts) or (symbol and not all(_is_number(each, scope) for each in arguments)):
        return ""
    return f"({f' {symbol} '.join(parts)})" if symbol else f"{name}({prefix}{', '.join(parts)})"


def _is_plain_column(node: exp.Expr, scope: Scope) -> bool:
    """Within a name, a struct's field or a variable is printed in other ways."""
    name = long_name(node)
    if len(name) == 1:
        return scope.rows.column(name[0]) is not None
    found = scope.rows.qualified(name)
    return found is not None and not found[1]


def _is_number(node: exp.Expr, scope: Scope) -> bool:
    """Arithmetic on dates and intervals is printed in other ways."""
    node = unwrapped(node)
    return type(node) in _OPERATORS or type_of(node, scope).partition("(")[0] in _NUMBERS
