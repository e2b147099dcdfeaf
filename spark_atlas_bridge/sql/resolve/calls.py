"""The result of a call. This binds its arguments; `lineage` knows what the function does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlglot import exp

from spark_atlas_bridge.lineage import (
    conversions,
    derivation,
    functions,
    json_paths,
    lambdas,
    parts,
    types,
)
from spark_atlas_bridge.lineage.built_ins import BUILT_IN
from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.functions import FUNCTION_KINDS, SIGNATURES
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.sql.resolve.nodes import (
    cast_parts,
    field_name,
    function_name,
    is_star,
    string_in,
    unwrapped,
    zipped_name,
)
from spark_atlas_bridge.sql.resolve.relation import Field
from spark_atlas_bridge.sql.resolve.scope import Scope
from spark_atlas_bridge.sql.resolve.shapes import parameter_types, type_of, within
from spark_atlas_bridge.sql.resolve.stars import expand_star
from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.parser import text_of

ValueOf = Callable[[exp.Expr, Scope], Derivation]

_AGGREGATE, _TRANSFORM = Kind.AGGREGATE, Kind.TRANSFORM
_REPLACEMENTS = ("upperchar", "lowerchar", "digitchar")
# The syntax of Spark's own that reaches the resolver as a call.
_SYNTAX = frozenset({markers.NUMBERED_UNNEST, "generate_series", "json_table", "unnest"})


class _Call(NamedTuple):
    node: exp.Expr
    name: str
    arguments: list[exp.Expr]
    scope: Scope
    value_of: ValueOf

    def values(self) -> list[Derivation]:
        return [self.value_of(each, self.scope) for each in self.arguments]

    def type(self, position: int) -> str:
        return type_of(self.arguments[position], self.scope)


def kind_of(function: exp.Expr, name: str) -> Kind | None:
    """None for a plain transform. Other dialects have aggregates that only sqlglot knows."""
    return FUNCTION_KINDS.get(name) or (_AGGREGATE if isinstance(function, exp.AggFunc) else None)


def result(node: exp.Expr, name: str, scope: Scope, value_of: ValueOf) -> Derivation | None:
    """None for a transform that may show any of its arguments anywhere in its result."""
    kind, resolver = kind_of(node, name), scope.resolver
    if not (kind and name in BUILT_IN) and (defined := resolver.call(node, scope)):
        return derivation.either(defined.values())
    if name in _PLAIN or (name == markers.CAST and _makes_no_fields(node)):
        return None
    arguments = list(node.iter_expressions())
    if len(arguments) == 1 and type(arguments[0]) is exp.Distinct:
        arguments = arguments[0].expressions
    elif name == "count" and len(arguments) == 1 and type(arguments[0]) is exp.Star:
        arguments = []
    elif name == "mask" and _keeps_characters(arguments):
        return None
    scope = scope.local() if kind is _AGGREGATE else scope
    if kind and name not in functions.WITH_RULES:  # such as sum, the commonest call
        return derivation.apply(kind, [value_of(each, scope) for each in arguments])
    call = _Call(node, name, arguments, scope, value_of)
    is_known = kind or name in BUILT_IN or name == markers.CAST or type(node) is not exp.Anonymous
    if not is_known or (not resolver.is_spark and functions.is_decryption(name)):
        shown = "" if name == markers.SCRIPT else name.rpartition(".")[2]
        return functions.call_unknown(shown, _TRANSFORM, call.values())
    if _has_sparks_arguments(call, kind):
        if not (form := _FORMS.get(name)):
            type_ = call.type(0) if arguments and name in functions.NEED_A_TYPE else types.UNKNOWN
            return functions.call(name, kind or _TRANSFORM, call.values(), type_)
        if len(arguments) >= form[0]:
            return form[1](call)
    return derivation.apply(kind or _TRANSFORM, call.values())


def _has_sparks_arguments(call: _Call, kind: Kind | None) -> bool:
    """Whether an argument's place tells what becomes of it."""
    letters = SIGNATURES.get(call.name, "")
    if not call.scope.resolver.is_spark:  # where ISNULL(a, b), for one, is COALESCE
        return kind is Kind.MASK or (letters == "d" and type(call.node) is not exp.Anonymous)
    if len(letters) == 1 or call.name == "struct":
        return True
    return not any(type(each) is exp.Kwarg or is_star(each) for each in call.arguments)


def _keeps_characters(arguments: list[exp.Expr]) -> bool:
    """Whether mask() may keep letters or digits, as NULL or Hive's -1 tells it to."""
    for position, argument in enumerate(arguments):
        name = argument.name.lower() if type(argument) is exp.Kwarg else ""
        is_replacement = name in _REPLACEMENTS if name else 1 <= position <= len(_REPLACEMENTS)
        value = argument.expression if name else argument
        if is_replacement and not (value.is_string and len(text_of(value)) == 1):
            return True
    return False


def struct_of(arguments: Sequence[exp.Expr], scope: Scope, value_of: ValueOf) -> Derivation:
    names: list[str | None] = []
    values = []
    are_placed = True
    for argument in arguments:
        if is_star(argument):
            expanded = expand_star(argument, scope)
            names += [each.name if isinstance(each, Field) else None for each in expanded.entries]
            values += expanded.values()
            are_placed = are_placed and not expanded.unlisted
        else:
            names.append(field_name(argument, len(names)) if are_placed else None)
            values.append(value_of(argument, scope))
    return parts.named(names, values)


def show_key(literal: exp.Expr, text: str, scope: Scope) -> None:
    """Lets the expressions that hold this literal show `text` for it."""
    start = unwrapped(literal).meta.get("start")
    if start is not None and text != "?":
        scope.resolver.parser.shown_keys[start] = f"'{text}'"


def _named_struct(call: _Call) -> Derivation:
    names, values = call.arguments[::2], call.values()
    found = parts.named([string_in(name) for name in names[: len(values) // 2]], values[1::2])
    return derivation.chosen([found], values[::2])


def _zipped(call: _Call) -> Derivation:
    return parts.named([zipped_name(a, n) for n, a in enumerate(call.arguments)], call.values())


def _makes_no_fields(cast: exp.Expr) -> bool:
    found = cast_parts(cast)
    return found is None or found[1].startswith(conversions.WITHOUT_FIELDS)


def _cast(call: _Call) -> Derivation:
    value = call.value_of(call.arguments[0], call.scope)
    return conversions.cast(value, call.type(0), text_of(call.arguments[-1]))


def _element(call: _Call) -> Derivation:
    container, *keys = call.values()
    type_ = call.type(0)
    text = None if types.is_a(type_, "array") else string_in(call.arguments[1])
    return parts.subscript(container, type_, derivation.either(keys), text)


def _at_path(call: _Call) -> Derivation:
    document, *others = call.values()
    text = string_in(call.arguments[1]) or ""
    show_key(call.arguments[1], json_paths.shown(text), call.scope)
    found = parts.in_json(document, json_paths.steps(text), derivation.either(others))
    return conversions.cast(found, "variant", type_of(call.node, call.scope))


def _parsed(call: _Call) -> Derivation:
    text, *others = call.values()
    type_ = type_of(call.node, call.scope)
    return derivation.chosen([conversions.parsed(text, type_, _corrupt_names(call))], others)


def _corrupt_names(call: _Call) -> list[str] | None:
    """What the session and the options of from_json call the field for corrupt records."""
    names = [call.scope.resolver.corrupt_record]
    for options in map(unwrapped, call.arguments[2:]):
        texts = [string_in(each) for each in options.expressions]
        if function_name(options) != "map" or None in texts:
            return None
        names += filter(None, texts[1::2])
    return [name.lower() for name in names]


def _shifted(call: _Call) -> Derivation:
    """The default of lag and lead is cast to the type of their value."""
    values = call.values()
    if values[2:]:
        values[2] = conversions.conformed(values[2], call.type(2), call.type(0))
    return functions.call(call.name, _TRANSFORM, values)


def _higher_order(call: _Call) -> Derivation:
    scope, arguments = call.scope, list(map(unwrapped, call.arguments))
    plain = [each for each in arguments if type(each) is not exp.Lambda]
    known = parameter_types(call.name, [type_of(each, scope) for each in plain])

    def bound(function: exp.Expr, is_step: bool) -> lambdas.Lambda:
        def body(parameters: Sequence[Derivation]) -> Derivation:
            inner = within(function, scope, known, parameters)
            value = call.value_of(function.this, inner)
            if is_step:
                value = conversions.conformed(value, type_of(function.this, inner), known[0])
            return value

        return body

    written = [each for each in arguments if type(each) is exp.Lambda]
    bodies = [bound(each, call.name in lambdas.FOLDS and not n) for n, each in enumerate(written)]
    values = [call.value_of(each, scope) for each in plain]
    if not bodies:  # array_sort has a default one
        return functions.call(call.name, _TRANSFORM, values)
    return lambdas.call(call.name, values, bodies)


# The calls that need more than their arguments' values, each with the fewest that it takes.
_FORMS: dict[str, tuple[int, Callable[[_Call], Derivation]]] = {
    **dict.fromkeys(lambdas.HIGHER_ORDER, (1, _higher_order)),
    **dict.fromkeys(("element_at", "try_element_at"), (2, _element)),
    **dict.fromkeys(("get_json_object", "try_variant_get", "variant_get"), (2, _at_path)),
    **dict.fromkeys(("lag", "lead"), (1, _shifted)),
    markers.CAST: (2, _cast),
    "arrays_zip": (1, _zipped),
    "from_json": (2, _parsed),
    "named_struct": (2, _named_struct),
    "struct": (1, lambda call: struct_of(call.arguments, call.scope, call.value_of)),
}
_PLAIN = (BUILT_IN | _SYNTAX).difference(_FORMS, FUNCTION_KINDS, functions.WITH_RULES)
