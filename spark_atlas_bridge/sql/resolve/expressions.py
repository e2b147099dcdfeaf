"""The sources and kind of an expression."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from sqlglot import exp

from spark_atlas_bridge.lineage import derivation, functions
from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.functions import FUNCTION_KINDS
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.sql.resolve import grouping
from spark_atlas_bridge.sql.resolve.nodes import column_name, function_name, is_star, long_name
from spark_atlas_bridge.sql.resolve.relation import Field
from spark_atlas_bridge.sql.resolve.scope import Scope
from spark_atlas_bridge.sql.resolve.stars import expand_star
from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.parser import name_of, text_of

_AGGREGATE, _TRANSFORM = Kind.AGGREGATE, Kind.TRANSFORM
_REPLACEMENTS = ("upperchar", "lowerchar", "digitchar")
_LEAVES = frozenset({exp.Literal, exp.Null, exp.Boolean, exp.Identifier, exp.Var, exp.DataType})
# The commonest of the nodes that only combine their children, for which no call is worth making.
_OPERATORS = frozenset(
    {
        exp.And,
        exp.Or,
        exp.Not,
        exp.Paren,
        exp.Case,
        exp.If,
        exp.Between,
        exp.In,
        exp.Is,
        exp.Ordered,
    }
    | {exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Add, exp.Sub, exp.Mul, exp.Div}
)


def derive(node: exp.Expr, scope: Scope) -> Derivation:
    """The value of an expression that is more than a column's name."""
    return derivation.apply(_TRANSFORM, operands([node], scope))


def note_indirect(nodes: Iterable[exp.Expr], scope: Scope) -> None:
    found = operands(nodes, scope)
    scope.resolver.usage.indirect += found


def operands(nodes: Iterable[exp.Expr], scope: Scope) -> list[Derivation]:
    """The values that the nodes combine. A loop, as `a + b + ...` is as deep as it is long."""
    found: list[Derivation] = []
    pending, find = list(nodes), scope.find
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind is exp.Column:
            name = column_name(node)
            if not name or name[0] == "grouping__id":
                (_all_grouping_columns if name else _star)(node, scope, found, pending)
            elif name[0][:1] == markers.COLUMN:
                found += _values_in(name[0], scope)
            else:
                found.append(find(name).value)
        elif kind in _OPERATORS:
            pending += node.iter_expressions()
        elif kind not in _LEAVES:
            (_VISITORS.get(kind) or _other)(node, scope, found, pending)
    return found


def _values_in(condition: str, scope: Scope) -> list[Derivation]:
    """Last first, as `operands` would meet them, since one look-up can settle another."""
    columns = condition.split(markers.COLUMN)[:0:-1]
    return [scope.find(tuple(each.split(markers.PART))).value for each in columns]


def has_aggregate(node: exp.Expr) -> bool:
    """Whether the expression's own query must aggregate for it."""
    return any(
        isinstance(each, exp.Func) and _kind_of(each, function_name(each)) is _AGGREGATE
        for each in node.walk(prune=lambda inner: isinstance(inner, exp.Query))
    )


def _kind_of(function: exp.Expr, name: str) -> Kind | None:
    """None for a plain transform. Other dialects have aggregates that only sqlglot knows."""
    return FUNCTION_KINDS.get(name) or (_AGGREGATE if isinstance(function, exp.AggFunc) else None)


# Each visitor adds values to `found`, or nodes that are still to be looked at to `pending`.
_Visitor = Callable[[Any, Scope, list[Derivation], list[exp.Expr]], None]


def _other(node: exp.Expr, scope: Scope, found: list[Derivation], pending: list[exp.Expr]) -> None:
    if isinstance(node, exp.Query):
        found += scope.resolver.subquery(node, scope).values()
    elif isinstance(node, exp.Func):  # only in other dialects
        _function(node, scope, found, pending)
    else:
        pending += node.iter_expressions()


def _function(
    node: exp.Expr, scope: Scope, found: list[Derivation], pending: list[exp.Expr]
) -> None:
    name, arguments = function_name(node), list(node.iter_expressions())
    kind = _kind_of(node, name)
    if name == "count" and len(arguments) == 1 and is_star(arguments[0]):
        arguments = [] if type(arguments[0]) is exp.Star else arguments
    if name == "mask" and _keeps_characters(arguments):
        pending += arguments
    elif kind:
        inner = scope.local() if kind is _AGGREGATE else scope
        found.append(functions.call(name, kind, [derive(each, inner) for each in arguments]))
    elif name == "grouping_id" and not arguments:
        _all_grouping_columns(node, scope, found, pending)
    elif result := scope.resolver.call(node, scope):
        found += result.values()
    elif functions.is_decryption(name):
        found.append(functions.call_unknown(name, _TRANSFORM, operands(arguments, scope)))
    else:
        pending += arguments


def _keeps_characters(arguments: list[exp.Expr]) -> bool:
    """Whether mask() may keep letters or digits, as NULL or Hive's -1 tells it to."""
    for position, argument in enumerate(arguments):
        name = argument.name.lower() if type(argument) is exp.Kwarg else ""
        is_replacement = name in _REPLACEMENTS if name else 1 <= position <= len(_REPLACEMENTS)
        value = argument.expression if name else argument
        if is_replacement and not (value.is_string and len(text_of(value)) == 1):
            return True
    return False


def _all_grouping_columns(
    node: exp.Expr, scope: Scope, found: list[Derivation], pending: list[exp.Expr]
) -> None:
    if scope.select and (group := scope.select.args.get("group")):
        inner = scope.inner(scope.rows)
        inner.aliases = scope.aliases
        found += operands(grouping.keys(group, scope.select, scope), inner)


def _star(node: exp.Expr, scope: Scope, found: list[Derivation], pending: list[exp.Expr]) -> None:
    found += expand_star(node, scope).values()


def _dot(node: exp.Expr, scope: Scope, found: list[Derivation], pending: list[exp.Expr]) -> None:
    if is_star(node):
        _star(node, scope, found, pending)
    elif name := long_name(node):
        found.append(scope.find(name).value)
    else:
        while type(node) is exp.Dot:
            pending.append(node.expression)
            node = node.this
        pending.append(node)


def _exists(
    node: exp.Exists, scope: Scope, found: list[Derivation], pending: list[exp.Expr]
) -> None:
    if isinstance(node.this, exp.Query):
        scope.resolver.subquery(node.this, scope)
    else:
        pending += node.iter_expressions()


def _lambda(
    node: exp.Lambda, scope: Scope, found: list[Derivation], pending: list[exp.Expr]
) -> None:
    """The array that the parameters range over is an argument of the call, and counts there."""
    names = map(name_of, node.expressions)
    parameters = {name: Field(name, derivation.CONSTANT) for name in names}
    found += operands([node.this], scope.with_parameters(parameters))


def _window(
    node: exp.Window, scope: Scope, found: list[Derivation], pending: list[exp.Expr]
) -> None:
    pending += node.iter_expressions()
    if not node.args.get("alias"):
        return
    defined = scope.select.args.get("windows") if scope.select else None
    windows = {name_of(window.this): window for window in defined or ()}
    window: exp.Expr | None = node
    while window and (reference := window.args.get("alias")):
        window = windows.pop(name_of(reference), None)
        if window:
            pending += window.iter_expressions()
        else:
            found.append(derivation.unknown(f"the window {name_of(reference)} is not defined"))


_VISITORS: dict[type[exp.Expr], _Visitor] = {
    exp.Star: _star,
    exp.Dot: _dot,
    exp.Exists: _exists,
    exp.Lambda: _lambda,
    exp.Window: _window,
    exp.Anonymous: _function,
}
