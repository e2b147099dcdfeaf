"""The columns that generators and other table functions make."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import ceil

from sqlglot import exp

from spark_atlas_bridge.lineage import derivation, json_paths, types
from spark_atlas_bridge.lineage.generators import generated
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.sql.resolve.calls import show_key
from spark_atlas_bridge.sql.resolve.expressions import derive, value_of
from spark_atlas_bridge.sql.resolve.nodes import function_name, is_star, string_in
from spark_atlas_bridge.sql.resolve.relation import Field, Relation, Unlisted
from spark_atlas_bridge.sql.resolve.scope import Scope
from spark_atlas_bridge.sql.resolve.shapes import type_of
from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.parser import text_of

_Columns = Sequence[tuple[str, str]]

_EXPLODING = frozenset({"explode", "explode_outer", "posexplode", "posexplode_outer"})
_INLINING = frozenset({"inline", "inline_outer"})
_UNNESTING = frozenset({"unnest", markers.NUMBERED_UNNEST})
_TUPLES = frozenset({"json_tuple", "parse_url_tuple"})
_FIXED = {
    "range": ["id"],
    "variant_explode": ["pos", "key", "value"],
    "variant_explode_outer": ["pos", "key", "value"],
    "sql_keywords": ["keyword", "reserved"],
}
GENERATORS = _EXPLODING | _INLINING | _TUPLES | {"stack"} | _FIXED.keys() - {"range"}
_KNOWN = GENERATORS | _UNNESTING | {"range", "generate_series", "json_table", markers.SCRIPT}


def generate(
    call: exp.Expr, names: Sequence[str], scope: Scope, may_read: bool = False
) -> Relation:
    """`names` are the aliases given, if any.

    A function that stands as a table `may_read` one of its own, as read_files('/in') does.
    """
    if result := scope.resolver.call(call, scope):
        return result.renamed(names)
    function = function_name(call)
    arguments = [each.expression if type(each) is exp.Kwarg else each for each in call.expressions]
    # Otherwise every column takes all the arguments.
    is_placed = (
        function in GENERATORS and scope.resolver.is_spark and not any(map(is_star, arguments))
    )
    values = [value_of(each, scope) for each in arguments] if is_placed else []
    value = derivation.apply(Kind.TRANSFORM, values if is_placed else [derive(call, scope)])
    is_known = function in _KNOWN
    if not is_known and any(isinstance(each, exp.Query) for each in arguments):
        value = derivation.unknown(f"what {function} makes of a table is not known")
    elif not is_known and may_read and not value.sources:
        value = derivation.unknown(f"what the table function {function} reads is not known")
        scope.resolver.usage.indirect.append(value)
    columns = _default_columns(function, arguments, scope)
    if names and len(columns or ()) != len(names):
        columns = [(name, types.UNKNOWN) for name in names]
    if columns is None:
        only = frozenset({"pos", "col", "key", "value"}) if function in _EXPLODING else None
        reason = f"the columns that {function or 'a table function'} makes are not known; name them"
        return Relation([Unlisted(reason, value=value, only=only)])
    text = partial(scope.resolver.parser.call_text, call)
    made = [value] * len(columns)
    if values:
        keys = _keys(function, arguments, scope)
        made = generated(function, values, len(columns), type_of(arguments[0], scope), keys)
    fields = [
        Field(name, each, type_, text) for (name, type_), each in zip(columns, made, strict=True)
    ]
    return Relation(fields).renamed(names)


def _keys(function: str, arguments: list[exp.Expr], scope: Scope) -> list[str | None]:
    if function != "json_tuple":
        return []
    keys = [string_in(each) for each in arguments]
    for argument, key in zip(arguments[1:], keys[1:], strict=True):
        show_key(argument, json_paths.shown_key(key or ""), scope)
    return keys


def _default_columns(function: str, arguments: list[exp.Expr], scope: Scope) -> _Columns | None:
    if function in _FIXED:
        return [
            (name, "variant" if name == "value" else types.UNKNOWN) for name in _FIXED[function]
        ]
    if not arguments:
        return None
    if function in _EXPLODING:
        position = [("pos", "int")] if function.startswith("pos") else []
        columns = _exploded(type_of(arguments[0], scope))
        return columns and [*position, *columns]
    if function in _UNNESTING:
        numbers = range(len(arguments)) if arguments[1:] else [""]
        elements = [types.element(type_of(argument, scope)) for argument in arguments]
        columns = [(f"col{n}", type_) for n, type_ in zip(numbers, elements, strict=True)]
        return columns if function == "unnest" else [*columns, ("ordinality", "bigint")]
    if function == "json_table":
        return [(text_of(name), types.UNKNOWN) for name in arguments[1:]]
    if function in _INLINING:
        return types.fields(types.element(type_of(arguments[0], scope)))
    if function in _TUPLES:
        return [(f"c{number}", "string") for number in range(len(arguments) - 1)]
    if function == "stack" and arguments[0].is_int and (rows := int(arguments[0].to_py())) > 0:
        width = ceil((len(arguments) - 1) / rows)
        cells = [type_of(each, scope) for each in arguments[1:]]
        return [(f"col{n}", types.roughly(types.common(cells[n::width]))) for n in range(width)]
    return None


def _exploded(type_: str) -> _Columns | None:
    if types.is_a(type_, "array"):
        return [("col", types.element(type_))]
    if types.is_a(type_, "map"):
        return list(zip(("key", "value"), types.entry(type_), strict=True))
    return None
