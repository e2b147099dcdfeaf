"""As much of an expression's type as lineage needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain, repeat

from sqlglot import exp

from spark_atlas_bridge.lineage import lambdas, types
from spark_atlas_bridge.lineage.derivation import CONSTANT, Derivation
from spark_atlas_bridge.sql.resolve.nodes import (
    cast_parts,
    column_name,
    field_name,
    function_name,
    is_star,
    key_of,
    starts_variant_path,
    string_in,
    unaliased,
    zipped_name,
)
from spark_atlas_bridge.sql.resolve.relation import Field
from spark_atlas_bridge.sql.resolve.scope import Scope
from spark_atlas_bridge.sql.resolve.stars import expand_star
from spark_atlas_bridge.sql.syntax.data_types import type_in
from spark_atlas_bridge.sql.syntax.parser import name_of, text_of

_ARITHMETIC = frozenset({exp.Add, exp.Sub, exp.Mul, exp.Div})
_OF_PAIRS = ("array_sort", "zip_with")


def type_of(node: exp.Expr, scope: Scope) -> str:
    node = unaliased(node)
    kind = type(node)
    if kind is exp.Column:
        return scope.find(name).type if (name := column_name(node)) else types.UNKNOWN
    if kind in _ARITHMETIC or kind is exp.Literal:
        return types.roughly("string") if node.is_string else types.UNKNOWN
    if kind is exp.Null:
        return types.NULL
    if kind is exp.Identifier:  # sqlglot's form for a lambda's parameter
        parameter = scope.parameters.get(name_of(node))
        return parameter.type if parameter else types.UNKNOWN
    if cast := cast_parts(node):
        return cast[1]
    if kind is exp.Anonymous:
        rule = _FUNCTIONS.get(function := name_of(node))
        return rule(node.expressions, scope) if rule else scope.resolver.returned(function)
    if kind in (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup):
        return type_of(node.this, scope)
    if kind in (exp.Dot, exp.Bracket):
        return extracted(type_of(node.this, scope), node)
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


def extracted(container: str, access: exp.Expr) -> str:
    """The type of what a dot or a subscript takes out."""
    key = key_of(access)
    if type(key) is exp.Null:  # stands for COLLATE
        return types.roughly(container)
    if starts_variant_path(access):
        return types.roughly("variant")
    if type(access) is exp.Bracket and types.is_a(container, "array"):
        is_field = key.is_string and not types.is_scalar(types.innermost(container))
        if not is_field:
            return types.element(container)
    return types.member(container, text_of(key).lower())


def parameter_types(function: str, arguments: Sequence[str]) -> list[str]:
    """Of a function's lambdas, given the types of its other arguments."""
    first, last = (arguments[0], arguments[-1]) if arguments else (types.UNKNOWN, types.UNKNOWN)
    if function in lambdas.FOLDS:
        return [last, types.element(first)]
    if function in lambdas.OF_MAPS:
        return [types.entry(first)[0], *[types.entry(each)[1] for each in arguments]]
    return [types.element(first), types.element(last) if function in _OF_PAIRS else "int"]


def within(
    function: exp.Expr, scope: Scope, known: Sequence[str], values: Sequence[Derivation] = ()
) -> Scope:
    """The scope of a lambda's body, given the types and the values of its parameters."""
    names = map(name_of, function.expressions)
    found = zip(
        names, chain(values, repeat(CONSTANT)), chain(known, repeat(types.UNKNOWN)), strict=False
    )
    return scope.with_parameters({each[0]: Field(*each) for each in found})


_Rule = Callable[[list[exp.Expr], Scope], str]


def _first(arguments: list[exp.Expr], scope: Scope) -> str:
    return type_of(arguments[0], scope) if arguments else types.UNKNOWN


def _any_of(arguments: list[exp.Expr], scope: Scope) -> str:
    return types.roughly(types.common([type_of(argument, scope) for argument in arguments]))


def _struct(arguments: list[exp.Expr], scope: Scope) -> str:
    fields: list[tuple[str, str]] = []
    for argument in arguments:
        if is_star(argument):
            expanded = expand_star(argument, scope)
            if expanded.unlisted:
                return types.UNKNOWN
            fields += [(field.name, field.type) for field in expanded.fields]
        else:
            fields.append((field_name(argument, len(fields)), type_of(argument, scope)))
    return types.struct_of(fields)


def _named_struct(arguments: list[exp.Expr], scope: Scope) -> str:
    names, values = arguments[::2], arguments[1::2]
    if not all(map(string_in, names)):
        return types.UNKNOWN
    return types.struct_of(
        (text_of(n), type_of(v, scope)) for n, v in zip(names, values, strict=False)
    )


def _zipped(arguments: list[exp.Expr], scope: Scope) -> str:
    if any(map(is_star, arguments)):
        return types.array_of(types.UNKNOWN)
    fields = [
        (zipped_name(argument, position), types.element(type_of(argument, scope)))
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


def _body(name: str, arguments: list[exp.Expr], scope: Scope) -> tuple[list[str], str]:
    """The types of the parameters of a call's last lambda, and that of its body."""
    plain = [type_of(each, scope) for each in arguments if type(each) is not exp.Lambda]
    known = parameter_types(name, plain)
    if not arguments or type(last := arguments[-1]) is not exp.Lambda:
        return known, types.UNKNOWN
    return known, type_of(last.this, within(last, scope, known))


def _folded(arguments: list[exp.Expr], scope: Scope) -> str:
    return _body("reduce", arguments, scope)[1] if arguments[3:] else _first(arguments[1:], scope)


def _with_new_keys(arguments: list[exp.Expr], scope: Scope) -> str:
    known, body = _body("transform_keys", arguments, scope)
    return types.map_of(body, known[1])


def _with_new_values(arguments: list[exp.Expr], scope: Scope) -> str:
    known, body = _body("transform_values", arguments, scope)
    return types.roughly(types.map_of(known[0], body))


def _from_entries(arguments: list[exp.Expr], scope: Scope) -> str:
    found = [type_ for _, type_ in types.fields(types.element(_first(arguments, scope))) or ()]
    return types.map_of(*(found if len(found) == 2 else [types.UNKNOWN] * 2))


def _from_variant(arguments: list[exp.Expr], scope: Scope) -> str:
    return _parsed(arguments[1:], scope) if arguments[2:] else "variant"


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
    array_except array_intersect array_union coalesce concat greatest ifnull least map_concat nvl
    reverse
    """: _any_of,
    "array_append array_insert array_prepend": lambda arguments, scope: _any_of(
        arguments[:1], scope
    ),
    "if nvl2": lambda arguments, scope: _any_of(arguments[1:], scope),
    "struct": _struct,
    "named_struct": _named_struct,
    "array": lambda arguments, scope: types.array_of(_any_of(arguments, scope)),
    "array_agg array_repeat collect_list collect_set": lambda arguments, scope: types.array_of(
        _first(arguments, scope)
    ),
    "map": lambda arguments, scope: types.map_of(
        _any_of(arguments[::2], scope), _any_of(arguments[1::2], scope)
    ),
    "map_from_arrays": _from_arrays,
    "map_keys": lambda arguments, scope: types.array_of(types.entry(_first(arguments, scope))[0]),
    "map_values": lambda arguments, scope: types.array_of(types.entry(_first(arguments, scope))[1]),
    "map_entries": _entries,
    "arrays_zip": _zipped,
    "array_max array_min element_at flatten get try_element_at": _element_at,
    "transform": lambda arguments, scope: types.array_of(_body("transform", arguments, scope)[1]),
    "aggregate reduce": _folded,
    "zip_with": lambda arguments, scope: types.array_of(_body("zip_with", arguments, scope)[1]),
    "from_csv from_json from_xml": _parsed,
    "json_object_keys regexp_extract_all split": _fixed("array<string>"),
    "sentences": _fixed("array<array<string>>"),
    "approx_percentile percentile percentile_approx": lambda arguments, scope: types.roughly(
        _first(arguments[1:], scope)
    ),
    "sequence": _fixed("array<?>"),
    "histogram_numeric": _fixed("array<struct<x:?,y:double>>"),
    "str_to_map": _fixed("map<string,string>"),
    "map_from_entries": _from_entries,
    "transform_keys": _with_new_keys,
    "map_zip_with transform_values": _with_new_values,
    "try_variant_get variant_get": _from_variant,
    "parse_json to_variant_object try_parse_json": _fixed("variant"),
    "get_json_object string to_json": _fixed("string"),
    "binary encode": _fixed("binary"),
    "session_window window": _fixed("struct<start:?,end:?>"),
    "count": _fixed("bigint"),
    "decode": lambda arguments, scope: (
        _any_of(arguments[2::2], scope) if len(arguments) > 2 else "string"
    ),
}
_FUNCTIONS = {name: rule for names, rule in _RULES.items() for name in names.split()}
