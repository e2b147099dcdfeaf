"""What the value of an expression comes from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from sqlglot import exp

from spark_atlas_bridge.lineage import conversions, derivation, functions, parts, types
from spark_atlas_bridge.lineage.derivation import CONSTANT, Derivation, chosen, shaping
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.sql import analysis
from spark_atlas_bridge.sql.resolve import calls, grouping
from spark_atlas_bridge.sql.resolve.nodes import (
    cast_parts,
    column_name,
    function_name,
    is_star,
    key_of,
    long_name,
    starts_variant_path,
    string_in,
)
from spark_atlas_bridge.sql.resolve.scope import Scope
from spark_atlas_bridge.sql.resolve.shapes import extracted, type_of, within
from spark_atlas_bridge.sql.resolve.stars import expand_star
from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.parser import name_of

_TRANSFORM = Kind.TRANSFORM
_LEAVES = frozenset({exp.Literal, exp.Null, exp.Boolean, exp.Var, exp.DataType})
_ARITHMETIC = frozenset({exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Not, exp.Ordered})
_WRAPPERS = frozenset({exp.Paren, exp.Alias, exp.IgnoreNulls, exp.RespectNulls})
_CONDITIONS = frozenset(
    {exp.And, exp.Or, exp.Between, exp.In, exp.Is, exp.Like, exp.ILike, exp.RegexpLike}
    | {exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ}
)
# The nodes that only combine their children, so that no call is worth making for them.
_OPERATORS = _ARITHMETIC | {exp.Paren}
_OPERATORS_IN_CONDITIONS = _OPERATORS | _CONDITIONS


def derive(node: exp.Expr, scope: Scope) -> Derivation:
    """The value of an expression that is more than a column's name."""
    return derivation.labelled(value_of(node, scope), _TRANSFORM)


def value_of(node: exp.Expr, scope: Scope) -> Derivation:
    """With its fields in place, as far as that is known."""
    while (kind := type(node)) in _WRAPPERS:
        node = node.args["this"]
    if kind in _LEAVES:
        return CONSTANT
    if kind is exp.Column:
        name = column_name(node)
        if name and name[0] >= "a" and name[0] != "grouping__id":  # markers sort lower
            return scope.find(name).value
        return derivation.either(operands((node,), scope))
    visit = _VISITORS.get(kind)
    value = visit(node, scope) if visit else None
    if value is not None:
        return value
    nodes = node.iter_expressions() if visit else [node]
    return derivation.apply(_TRANSFORM, operands(nodes, scope))


def note_indirect(nodes: Iterable[exp.Expr], scope: Scope) -> None:
    found = operands(nodes, scope, True)
    scope.resolver.usage.indirect += found


def operands(
    nodes: Iterable[exp.Expr], scope: Scope, in_condition: bool = False
) -> list[Derivation]:
    """The values that the nodes combine. A loop, as `a + b + ...` is as deep as it is long."""
    found: list[Derivation] = []
    pending, find = list(nodes), scope.find
    operators = _OPERATORS_IN_CONDITIONS if in_condition else _OPERATORS
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind is exp.Column:
            name = column_name(node)
            if not name:
                found += expand_star(node, scope).values()
            elif name[0] == "grouping__id":
                found.append(_grouping_id(scope))
            elif name[0][:1] != markers.COLUMN:
                found.append(find(name).value)
            elif in_condition:
                found += _values_in(name[0], scope)
            else:
                found.append(shaping(_values_in(name[0], scope)))
        elif kind in operators:
            pending += node.iter_expressions()
        elif kind in _LEAVES:
            continue
        elif kind in _CONDITIONS:
            found.append(shaping(operands([node], scope, True)))
        elif kind in _WRAPPERS:
            pending.append(node.this)
        elif (value := _VISITORS.get(kind, _other)(node, scope)) is not None:
            found.append(value)
        else:
            pending += node.iter_expressions()
    return found


def _values_in(condition: str, scope: Scope) -> list[Derivation]:
    """Last first, as `operands` would meet them, since one look-up can settle another."""
    columns = condition.split(markers.COLUMN)[:0:-1]
    return [scope.find(tuple(each.split(markers.PART))).value for each in columns]


def has_aggregate(node: exp.Expr) -> bool:
    """Whether the expression's own query must aggregate for it."""
    return any(
        isinstance(each, exp.Func) and calls.kind_of(each, function_name(each)) is Kind.AGGREGATE
        for each in node.walk(prune=lambda inner: isinstance(inner, exp.Query))
    )


# A visitor gives None for a node that may show any of its children anywhere in its value.
_Visitor = Callable[[Any, Scope], Derivation | None]


def _other(node: exp.Expr, scope: Scope) -> Derivation | None:
    if isinstance(node, exp.Query):
        return _subquery(node, scope)
    return _function(node, scope) if isinstance(node, exp.Func) else None  # in other dialects


def _subquery(node: exp.Expr, scope: Scope) -> Derivation:
    return derivation.either(scope.resolver.subquery(node, scope).values())


def _function(node: exp.Expr, scope: Scope) -> Derivation | None:
    name = function_name(node)
    if name == "grouping_id" and not node.expressions:
        return _grouping_id(scope)
    return calls.result(node, name, scope, value_of)


def _grouping_id(scope: Scope) -> Derivation:
    if not (scope.select and (group := scope.select.args.get("group"))):
        return CONSTANT
    inner = scope.inner(scope.rows)
    inner.aliases = scope.aliases
    return shaping(operands(grouping.keys(group, scope.select, scope), inner, True))


def _star(node: exp.Expr, scope: Scope) -> Derivation:
    return derivation.either(expand_star(node, scope).values())


def _parameter(node: exp.Identifier, scope: Scope) -> Derivation:
    """sqlglot makes no column of a lambda's parameter."""
    parameter = scope.parameters and scope.parameters.get(name_of(node))
    return parameter.value if parameter else CONSTANT


def _part(node: exp.Expr, scope: Scope) -> Derivation | None:
    """A chain of dots, subscripts and `::`, which is as deep as it is long."""
    if is_star(node):
        return _star(node, scope)
    chain = []
    while type(node) is exp.Bracket or (type(node) is exp.Dot and not long_name(node)):
        run = [node]
        while type(node) is exp.Dot and type(node.this) is exp.Dot:
            run.append(node := node.this)
        chain += run
        node = node.this
    if name := long_name(node):
        _, value, type_, _ = scope.find(name)
    else:
        value, type_ = value_of(node, scope), type_of(node, scope)
    for access in reversed(chain):
        value, type_ = _taken_out(value, type_, access, scope)
    return value


def _taken_out(
    value: Derivation, type_: str, access: exp.Expr, scope: Scope
) -> tuple[Derivation, str]:
    key = key_of(access)
    if cast := cast_parts(access):
        return conversions.cast(value, type_, cast[1]), cast[1]
    if type(access) is exp.Dot and type(key) is exp.Identifier and scope.resolver.is_spark:
        analysis.field_access(type_, name_of(key))
        value = parts.member(value, type_, name_of(key))
    elif type(access) is exp.Dot or not scope.resolver.is_spark:
        others = [each for each in access.iter_expressions() if each is not access.this]
        value = derivation.apply(_TRANSFORM, [value, *operands(others, scope)])
    elif not (type(key) is exp.Null or starts_variant_path(access)):  # COLLATE leaves a NULL
        index = derivation.either(operands(access.expressions, scope, True))
        value = parts.subscript(value, type_, index, string_in(key))
    return value, extracted(type_, access)


def _exists(node: exp.Exists, scope: Scope) -> Derivation | None:
    if not isinstance(node.this, exp.Query):
        return None
    scope.resolver.subquery(node.this, scope)
    return CONSTANT


def _case(node: exp.Case, scope: Scope) -> Derivation:
    branches = [each.args for each in node.args["ifs"]]
    results = [*[each["true"] for each in branches], node.args.get("default")]
    tested = [node.args.get("this"), *[each["this"] for each in branches]]
    conditions = operands(filter(None, tested), scope, True)
    return chosen([value_of(each, scope) for each in results if each], conditions)


def _if(node: exp.If, scope: Scope) -> Derivation:
    results = [value_of(each, scope) for key in ("true", "false") if (each := node.args.get(key))]
    return chosen(results, operands([node.this], scope, True))


def _filter(node: exp.Expr, scope: Scope) -> Derivation:
    return chosen([value_of(node.this, scope)], operands([node.expression], scope, True))


def _within_group(node: exp.WithinGroup, scope: Scope) -> Derivation | None:
    """A percentile or a mode is one of the values that it is ordered by."""
    if function_name(node.this) == "mode":
        keys = [value_of(key.this, scope.local()) for key in node.expression.expressions]
        return functions.call("mode", Kind.AGGREGATE, keys)
    is_list = function_name(node.this) in ("group_concat", "listagg", "string_agg")
    return _filter(node, scope) if is_list else None


def _concatenation(node: exp.DPipe, scope: Scope) -> Derivation | None:
    if not types.is_a(type_of(node.expression, scope), "array"):
        return None
    arrays = []
    while type(node) is exp.DPipe:
        arrays.append(node.expression)
        node = node.this
    return chosen([value_of(each, scope) for each in (*arrays, node)], [])


def _window(node: exp.Window, scope: Scope) -> Derivation:
    defined = scope.select.args.get("windows") if scope.select else None
    windows = {name_of(window.this): window for window in defined or ()}
    keys: list[Derivation] = []
    window: exp.Expr | None = node
    while window:
        clauses = [each for each in window.iter_expressions() if each is not window.this]
        keys += operands(clauses, scope, True)
        reference = window.args.get("alias")
        window = reference and windows.pop(name_of(reference), None)
        if reference and not window:
            keys.append(derivation.unknown(f"the window {name_of(reference)} is not defined"))
    return chosen([value_of(node.this, scope)], keys)


_VISITORS: dict[type[exp.Expr], _Visitor] = {
    exp.Anonymous: _function,
    exp.Bracket: _part,
    exp.Case: _case,
    exp.Dot: _part,
    exp.DPipe: _concatenation,
    exp.Exists: _exists,
    exp.Filter: _filter,
    exp.Identifier: _parameter,
    exp.If: _if,
    exp.Lambda: lambda node, scope: value_of(node.this, within(node, scope, ())),
    exp.Star: _star,
    exp.Subquery: _subquery,
    exp.Tuple: lambda node, scope: calls.struct_of(node.expressions, scope, value_of),
    exp.Window: _window,
    exp.WithinGroup: _within_group,
}
