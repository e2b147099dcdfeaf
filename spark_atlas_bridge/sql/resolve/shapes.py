"""The name that Spark gives an expression, and as much of its type as lineage needs."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from spark_atlas_bridge.lineage import types
from spark_atlas_bridge.lineage.derivation import CONSTANT
from spark_atlas_bridge.sql.resolve.nodes import (
    column_name,
    function_name,
    is_star,
    long_name,
    unaliased,
    unwrapped,
)
from spark_atlas_bridge.sql.resolve.relation import Field
from spark_atlas_bridge.sql.resolve.scope import Scope
from spark_atlas_bridge.sql.resolve.stars import expand_star
from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.data_types import type_in
from spark_atlas_bridge.sql.syntax.parser import name_of, text_of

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
    cast = _cast_parts(node)
    return last_name(cast[0]) if cast else shown(node, scope)


def last_name(node: exp.Expr) -> str:
    """The `c` of `a.b.c`, or nothing for any other expression."""
    return "".join(long_name(unwrapped(node))[-1:])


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


def type_of(node: exp.Expr, scope: Scope) -> str:
    node = unaliased(node)
    kind = type(node)
    if kind is exp.Column:
        return scope.find(name).type if (name := column_name(node)) else types.UNKNOWN
    if kind in _OPERATORS:
        return types.UNKNOWN
    if cast := _cast_parts(node):
        return cast[1]
    if kind is exp.Anonymous:
        rule = _FUNCTIONS.get(name_of(node))
        return rule(node.expressions, scope) if rule else types.UNKNOWN
    if kind in (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup):
        return type_of(node.this, scope)
    if kind in (exp.Dot, exp.Bracket):
        key = node.expression if kind is exp.Dot else next(iter(node.expressions), node)
        return _extracted(type_of(node.this, scope), key, kind is exp.Bracket)
    if kind is exp.Tuple:
        return _struct(node.expressions, scope)
    if kind is exp.Distinct:
        return _first(node.expressions, scope)
    if kind is exp.Kwarg:
        return type_of(node.expression, scope)
    if kind is exp.Case:
        results = [branch.args["true"] for branch in node.args["ifs"]]
        return _any_of([*results, *filter(None, [node.args.get("default")])], scope)
    if kind is exp.Subquery:
        return scope.resolver.subquery(node, scope).at(0).type
    if kind is exp.DPipe:
        return types.roughly(type_of(node.expression, scope))
    return types.UNKNOWN


def _cast_parts(node: exp.Expr) -> tuple[exp.Expr, str] | None:
    if type(node) is exp.Anonymous and name_of(node) == markers.CAST:
        return (
            (node.expressions[0], text_of(node.expressions[-1])) if node.expressions[1:] else None
        )
    if type(node) is exp.Bracket and node.expressions:
        subscript = node.expressions[0]
        if function_name(subscript) == markers.CAST:
            return node.this, text_of(subscript.expressions[-1])
    return None


def _extracted(container: str, key: exp.Expr, is_subscript: bool) -> str:
    if is_subscript and types.is_a(container, "array") and not key.is_string:
        return types.element(container)
    return types.member(container, text_of(key).lower())


_Rule = Callable[[list[exp.Expr], Scope], str]


def _first(arguments: list[exp.Expr], scope: Scope) -> str:
    return type_of(arguments[0], scope) if arguments else types.UNKNOWN


def _any_of(arguments: list[exp.Expr], scope: Scope) -> str:
    found = (type_of(argument, scope) for argument in arguments)
    return types.roughly(next((type_ for type_ in found if "<" in type_), types.UNKNOWN))


def _struct(arguments: list[exp.Expr], scope: Scope) -> str:
    fields: list[tuple[str, str]] = []
    for argument in arguments:
        if is_star(argument):
            expanded = expand_star(argument, scope)
            if expanded.unlisted:
                return types.UNKNOWN
            fields += [(field.name, field.type) for field in expanded.fields]
        else:
            fields.append((_field_name(argument, len(fields)), type_of(argument, scope)))
    return types.struct_of(fields)


def _field_name(argument: exp.Expr, position: int) -> str:
    argument = unwrapped(argument)
    if type(argument) is exp.Alias:
        return name_of(argument.args["alias"])
    if type(argument) is exp.Dot:
        return name_of(argument.expression)
    return last_name(argument) or f"col{position + 1}"


def _named_struct(arguments: list[exp.Expr], scope: Scope) -> str:
    names, values = arguments[::2], arguments[1::2]
    if not all(name.is_string for name in names):
        return types.UNKNOWN
    return types.struct_of(
        (text_of(n), type_of(v, scope)) for n, v in zip(names, values, strict=False)
    )


def _zipped(arguments: list[exp.Expr], scope: Scope) -> str:
    fields = [
        (last_name(argument) or str(position), types.element(type_of(argument, scope)))
        for position, argument in enumerate(arguments)
    ]
    return types.array_of(types.struct_of(fields))


def _parsed(arguments: list[exp.Expr], scope: Scope) -> str:
    for schema in arguments[1:2]:
        if schema.is_string:
            return type_in(text_of(schema))
        if function_name(schema) == "schema_of_json" and schema.expressions:
            return types.of_json(text_of(schema.expressions[0]))
    return types.UNKNOWN


def _folded(arguments: list[exp.Expr], scope: Scope) -> str:
    start = _first(arguments[1:], scope)
    return _lambda_result(arguments, scope, start) if arguments[3:] else start


def _lambda_result(arguments: list[exp.Expr], scope: Scope, *parameter_types: str) -> str:
    function = arguments[-1] if arguments else None
    if type(function) is not exp.Lambda:
        return types.UNKNOWN
    names = [name_of(parameter) for parameter in function.expressions]
    known = dict(zip(names, parameter_types, strict=False))
    if type(function.this) is exp.Identifier:  # sqlglot's form for a parameter
        return known.get(name_of(function.this), types.UNKNOWN)
    parameters = {name: Field(name, CONSTANT, known.get(name, types.UNKNOWN)) for name in names}
    return type_of(function.this, scope.with_parameters(parameters))


def _mapped(arguments: list[exp.Expr], scope: Scope) -> str:
    return types.array_of(_lambda_result(arguments, scope, types.element(_first(arguments, scope))))


def _element_at(arguments: list[exp.Expr], scope: Scope) -> str:
    container = _first(arguments, scope)
    return types.element(container) if types.is_a(container, "array") else types.entry(container)[1]


def _entries(arguments: list[exp.Expr], scope: Scope) -> str:
    key, value = types.entry(_first(arguments, scope))
    return types.array_of(types.struct_of([("key", key), ("value", value)]))


def _from_arrays(arguments: list[exp.Expr], scope: Scope) -> str:
    keys, values = _first(arguments, scope), _first(arguments[1:], scope)
    return types.map_of(types.element(keys), types.element(values))


def _fixed(type_: str) -> _Rule:
    return lambda arguments, scope: type_


_RULES: dict[str, _Rule] = {
    """
    any_value array_compact array_distinct array_remove array_sort filter first first_value lag last
    last_value lead map_filter max max_by min min_by mode nth_value nullif shuffle slice sort_array
    """: _first,
    """
    array_append array_except array_insert array_intersect array_prepend array_union coalesce concat
    greatest ifnull least map_concat nvl reverse
    """: _any_of,
    "if nvl2": lambda arguments, scope: _any_of(arguments[1:], scope),
    "struct": _struct,
    "named_struct": _named_struct,
    "array": lambda arguments, scope: types.array_of(_any_of(arguments, scope)),
    "array_agg array_repeat collect_list collect_set": lambda arguments, scope: types.array_of(
        _first(arguments, scope)
    ),
    "map": lambda arguments, scope: types.map_of(types.UNKNOWN, _any_of(arguments[1::2], scope)),
    "map_from_arrays": _from_arrays,
    "map_keys": lambda arguments, scope: types.array_of(types.entry(_first(arguments, scope))[0]),
    "map_values": lambda arguments, scope: types.array_of(types.entry(_first(arguments, scope))[1]),
    "map_entries": _entries,
    "arrays_zip": _zipped,
    "array_max array_min element_at flatten get try_element_at": _element_at,
    "transform": _mapped,
    "aggregate reduce": _folded,
    "zip_with": lambda arguments, scope: types.array_of(_lambda_result(arguments, scope)),
    "from_csv from_json from_xml": _parsed,
    "json_object_keys regexp_extract_all split": _fixed("array<string>"),
    "sentences": _fixed("array<array<string>>"),
    "approx_percentile percentile percentile_approx": lambda arguments, scope: types.roughly(
        _first(arguments[1:], scope)
    ),
    "sequence": _fixed("array<?>"),
    "histogram_numeric": _fixed("array<struct<x:?,y:double>>"),
    "str_to_map": _fixed("map<string,string>"),
    "map_from_entries map_zip_with transform_keys transform_values": _fixed("map<?,?>"),
    "session_window window": _fixed("struct<start:?,end:?>"),
    "count": _fixed("bigint"),
}
_FUNCTIONS = {name: rule for names, rule in _RULES.items() for name in names.split()}
