"""Which of the shared rules each of Spark's expression classes follows.

`Fields.java` describes the names and types on a node. Without them, every part takes every source.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from spark_atlas_bridge.lineage import (
    conversions,
    derivation,
    functions,
    generators,
    json_paths,
    parts,
    types,
)
from spark_atlas_bridge.lineage.derivation import Derivation, chosen, field, shaping
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.lineage.paths import step
from spark_atlas_bridge.plan.nodes import Node

Operands = Sequence[Derivation]

# One that is called mask or hash may do anything.
_USERS_CODE = frozenset(
    {"PythonUDAF", "PythonUDF", "PythonUDTF", "ScalaAggregator", "ScalaUDAF", "ScalaUDF"}
    | {"ComplexTypedAggregateExpression", "SimpleTypedAggregateExpression", "V2Aggregator"}
)
# An older jar does not mark these as foreign.
_HIVE_CODE = frozenset({"HiveGenericUDF", "HiveGenericUDTF", "HiveSimpleUDF", "HiveUDAFFunction"})
_ONLY_SHAPING = frozenset(
    {"AtLeastNNonNulls", "InSet", "InSubquery", "SortOrder", "WindowSpecDefinition"}
    | {"LikeAll", "LikeAny", "NotLikeAll", "NotLikeAny", "TypedNullLiteral"}
)
_GENERATORS = {
    "Explode": "explode",
    "Inline": "inline",
    "JsonTuple": "json_tuple",
    "PosExplode": "posexplode",
    "Stack": "stack",
    "VariantExplode": "variant_explode",
}


def result(expression: Node, operands: Operands) -> Derivation:
    if rule := _RULES.get(expression.type):
        return rule(expression, operands)
    name = name_of(expression)
    kind = _kind(expression, name)
    if expression.flag("replaced"):  # its one child is what Spark runs in its place
        return derivation.labelled(operands[0], kind)
    if _is_unknown(expression, name, kind):
        return functions.call_unknown(name, kind, operands)
    return functions.call(name, kind, operands, _outline(expression))


def generated(generator: Node, operands: Operands, width: int) -> list[Derivation]:
    if name := _GENERATORS.get(generator.type):
        keys = [None, *generator.texts("names")]
        return generators.generated(name, operands, width, _outline(generator), keys)
    return [result(generator, operands)] * width


def name_of(expression: Node) -> str:
    """A Hive function goes by the name it was created under, which has a database."""
    return expression.text("function").rpartition(".")[2].lower()


def _kind(expression: Node, name: str) -> Kind:
    if expression.type in _USERS_CODE or (name == "mask" and _keeps_characters(expression)):
        return Kind.TRANSFORM
    return functions.FUNCTION_KINDS.get(name, Kind.TRANSFORM)


def _is_unknown(expression: Node, name: str, kind: Kind) -> bool:
    """Hive's own hashes and masks go by their names. A catalog's function is run by `invoke`."""
    if expression.flag("foreign") or expression.type in _HIVE_CODE:
        return kind not in (Kind.HASH, Kind.MASK)
    return expression.type in _USERS_CODE or name == "invoke"


def _keeps_characters(mask: Node) -> bool:
    """NULL keeps letters or digits as they are. So does Hive's -1, which no record shows."""
    for replacement in mask.children[1:4]:
        while replacement.type == "Cast" and not replacement.flag("explicit"):
            replacement = replacement.children[0]
        if mask.type != "Mask" or replacement.type != "Literal" or replacement.flag("null"):
            return True
    return False


def _outline(expression: Node) -> str:
    return expression.text("outline") or types.UNKNOWN


def _anywhere(operands: Operands) -> Derivation:
    return derivation.apply(Kind.TRANSFORM, operands)


def _cast(expression: Node, operands: Operands) -> Derivation:
    old, new = expression.texts("paired") or (types.UNKNOWN, types.UNKNOWN)
    return conversions.cast(operands[0], old, new)


def _case(expression: Node, operands: Operands) -> Derivation:
    default = operands[-1:] if len(operands) % 2 else ()
    return chosen([*operands[1::2], *default], operands[:-1:2])


def _member(expression: Node, operands: Operands) -> Derivation:
    names = expression.texts("names")
    return field(operands[0], step(names[0])) if names else _anywhere(operands)


def _named(expression: Node, operands: Operands) -> Derivation:
    names = expression.texts("names")
    return parts.named(names, operands) if len(names) == len(operands) else _anywhere(operands)


def _updated(expression: Node, operands: Operands) -> Derivation:
    """`withField` and `dropFields`. The names are those that the result has."""
    if not (names := expression.texts("names")):
        return _anywhere(operands)
    counts = Counter(map(step, names))
    fields = {name: field(operands[0], name) for name in counts}
    for change, new in zip(expression.children[1:], operands[1:], strict=True):
        for name in fields.keys() & map(step, change.texts("names")):
            # Of names that are masked or differ only in case, any may be the one that stays.
            fields[name] = new if counts[name] == 1 else derivation.either([fields[name], new])
    return derivation.struct(fields.items())


def _in_json(expression: Node, operands: Operands) -> Derivation:
    return parts.in_json(operands[0], json_paths.steps(expression.text("jsonPath")), operands[1])


def _in_variant(expression: Node, operands: Operands) -> Derivation:
    return conversions.cast(_in_json(expression, operands), "variant", _outline(expression))


def _from_json(expression: Node, operands: Operands) -> Derivation:
    whole = [name.lower() for name in expression.texts("names")]
    return conversions.parsed(operands[0], _outline(expression), whole)


def _aggregated(expression: Node, operands: Operands) -> Derivation:
    """A second child is the condition of its FILTER."""
    return derivation.labelled(chosen(operands[:1], operands[1:]), Kind.AGGREGATE)


_RULES: dict[str, Callable[[Node, Operands], Derivation]] = {
    **dict.fromkeys(_ONLY_SHAPING, lambda _, operands: shaping(operands)),
    **dict.fromkeys(("AnsiCast", "Cast", "TryCast"), _cast),
    **dict.fromkeys(("NullIfResult", "PivotFirst"), lambda _, found: chosen(found[1:], found[:1])),
    "AggregateExpression": _aggregated,
    "ArraysZip": _named,
    "CaseWhen": _case,
    "CreateNamedStruct": lambda node, operands: _named(node, operands[1::2]),
    "ElementAt": lambda node, found: parts.subscript(found[0], _outline(node), found[1], None),
    "GetArrayItem": lambda _, found: parts.subscript(found[0], "array<?>", found[1], None),
    "GetArrayStructFields": _member,
    "GetJsonObject": _in_json,
    "GetMapValue": lambda _, found: parts.subscript(found[0], "map<?,?>", found[1], None),
    "GetStructField": _member,
    "JsonToStructs": _from_json,
    "UpdateFields": _updated,
    "VariantGet": _in_variant,
    "WindowExpression": lambda _, operands: chosen(operands[:1], operands[1:]),
    "With": lambda _, operands: operands[0],
    "WithField": lambda _, operands: operands[0],
}
