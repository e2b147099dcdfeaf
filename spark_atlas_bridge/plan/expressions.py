"""What an expression's value comes from, and its text without literals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spark_atlas_bridge.lineage import conversions, derivation, functions
from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.plan import calls, wording
from spark_atlas_bridge.plan.nodes import Node


class Value(NamedTuple):
    derivation: Derivation
    text: str  # in terms of stored columns, since a record has no other names
    grouped: tuple[Value, ...] = ()  # the columns that a grouping id has a bit for


Scope = Mapping[Node, Value]

CONSTANT = Value(derivation.CONSTANT, "?")

# What the analyzer wraps around a value without changing it. A cast may also be the user's.
_TRANSPARENT = frozenset(
    {
        "Alias",
        "AnsiCast",
        "AssertNotNull",
        "Cast",
        "CheckOverflow",
        "CheckOverflowInTableInsert",
        "CheckOverflowInTableWrite",
        "CommonExpressionDef",
        "KnownNotContainsNull",
        "KnownNotNull",
        "KnownNullable",
        "PipeExpression",
        "PromotePrecision",
        "SQLScalarFunction",
        "TryEval",
        "UpCast",
    }
)
_PADDING = frozenset({"charTypeWriteSideCheck", "readSidePadding", "varcharTypeWriteSideCheck"})


def unknown(reason: str) -> Value:
    return Value(derivation.unknown(reason), "")


def either(branches: Sequence[Value]) -> Value:
    if len(branches) == 1 and not branches[0].grouped:
        return branches[0]
    shown = next((each for each in branches if each.derivation.sources), branches[0])
    return Value(derivation.either([each.derivation for each in branches]), shown.text)


def call(name: str, operands: Sequence[Value]) -> Value:
    made = functions.call(name.lower(), Kind.TRANSFORM, [each.derivation for each in operands])
    return Value(made, wording.call(name, [each.text for each in operands]))


def conformed(value: Value, old: str, new: str, or_by_name: bool = False) -> Value:
    """Where Spark pairs the fields of two types by position."""
    return Value(conversions.conformed(value.derivation, old, new, or_by_name), value.text)


def combine(expression: Node, operands: Sequence[Value]) -> Value:
    """The value of an expression, given those of its children."""
    if not operands:
        return CONSTANT if expression.type != "OverBudget" else unknown("the plan is too large")
    is_transparent = expression.type in _TRANSPARENT or expression.text("function") in _PADDING
    if is_transparent and not expression.flag("explicit"):
        if paired := expression.texts("paired"):
            return conformed(operands[0], paired[0], paired[1], expression.flag("orByName"))
        return operands[0]
    if (bit := expression.text("bit")) and (grouped := operands[0].grouped):
        return call("GROUPING", [grouped[-1 - int(bit)]])
    if _keeps_a_null_struct(expression, operands):
        return operands[-1]
    made = calls.result(expression, [each.derivation for each in operands])
    return Value(made, wording.text(expression, [each.text for each in operands]))


def _keeps_a_null_struct(expression: Node, operands: Sequence[Value]) -> bool:
    """Spark fits a struct to its table's by `IF(s IS NULL, NULL, named_struct(s.a, s.b))`."""
    if expression.type != "If":
        return False
    test, null, struct = expression.children
    is_guard = test.type == "IsNull" and null.flag("null") and struct.type == "CreateNamedStruct"
    return is_guard and operands[0].derivation.sources <= operands[2].derivation.sources
