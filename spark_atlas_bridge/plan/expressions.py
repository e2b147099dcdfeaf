"""What an expression's value comes from, and its text without literals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spark_atlas_bridge.lineage import derivation, functions
from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.plan.nodes import Node


class Value(NamedTuple):
    derivation: Derivation
    text: str  # in terms of stored columns, since a record has no other names
    grouped: tuple[Value, ...] = ()  # the columns that a grouping id has a bit for


Scope = Mapping[Node, Value]

CONSTANT = Value(derivation.CONSTANT, "?")

_LONGEST_TEXT = 200
_MOST_OPERANDS_SHOWN = 20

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
        "KnownNotNull",
        "KnownNullable",
        "PipeExpression",
        "PromotePrecision",
        "SQLScalarFunction",
        "UpCast",
    }
)
# One that is called mask or hash may do anything.
_USERS_CODE = frozenset({"PythonUDF", "ScalaUDF"})
_PADDING = frozenset({"charTypeWriteSideCheck", "readSidePadding", "varcharTypeWriteSideCheck"})
_TEMPLATES = {
    "AggregateExpression": "{}",
    "GetArrayStructFields": "{}.?",
    "GetStructField": "{}.?",
    "LambdaFunction": "? -> {}",
    "SortOrder": "{}",
}
# Their children only repeat the window's order.
_RANKS = frozenset({"CumeDist", "DenseRank", "PercentRank", "Rank", "RowNumber"})


def unknown(reason: str) -> Value:
    return Value(derivation.unknown(reason), "")


def either(branches: Sequence[Value]) -> Value:
    if len(branches) == 1 and not branches[0].grouped:
        return branches[0]
    shown = next((each for each in branches if each.derivation.sources), branches[0])
    return _value(derivation.either([each.derivation for each in branches]), shown.text)


def call(name: str, operands: Sequence[Value]) -> Value:
    made = derivation.apply(Kind.TRANSFORM, [each.derivation for each in operands])
    return _value(made, f"{name}({_listed(operands)})")


def combine(expression: Node, operands: Sequence[Value]) -> Value:
    """The value of an expression, given those of its children."""
    function = expression.text("function")
    if operands and (expression.type in _TRANSPARENT or function in _PADDING):
        return call("CAST", operands) if expression.flag("explicit") else operands[0]
    if (bit := expression.text("bit")) and (grouped := operands[0].grouped):
        return call("GROUPING", [grouped[-1 - int(bit)]])
    if not operands:
        return CONSTANT if expression.type != "OverBudget" else unknown("the plan is too large")
    # A Hive function goes by the name it was created under, which has a database.
    name = function.rpartition(".")[2].lower()
    called = functions.call_unknown if expression.type in _USERS_CODE else functions.call
    made = called(name, _kind(expression, name), [each.derivation for each in operands])
    return _value(made, _text(expression, operands))


def _kind(expression: Node, name: str) -> Kind:
    if expression.type == "AggregateExpression":
        return Kind.AGGREGATE
    if expression.type in _USERS_CODE or (name == "mask" and _keeps_characters(expression)):
        return Kind.TRANSFORM
    return functions.FUNCTION_KINDS.get(name, Kind.TRANSFORM)


def _keeps_characters(mask: Node) -> bool:
    """NULL keeps letters or digits as they are. So does Hive's -1, which no record shows."""
    for replacement in mask.children[1:4]:
        while replacement.type == "Cast" and not replacement.flag("explicit"):
            replacement = replacement.children[0]
        if mask.type != "Mask" or replacement.type != "Literal" or replacement.flag("null"):
            return True
    return False


def _value(made: Derivation, text: str) -> Value:
    return Value(made, _shortened(text))


def _text(expression: Node, operands: Sequence[Value]) -> str:
    function = expression.text("function").upper()
    if expression.flag("infix"):
        return f"({operands[0].text} {function} {operands[-1].text})"
    if expression.flag("replaced"):  # NVL(a, b) has the one child COALESCE(a, b)
        return operands[0].text
    if expression.type == "WindowExpression":
        applied = expression.children[0]
        ranking = applied.type in _RANKS and f"{applied.text('function').upper()}()"
        return f"{ranking or operands[0].text} OVER ({operands[1].text})"
    if expression.type == "WindowSpecDefinition":
        return _window(expression.children[:-1], operands)  # the last child is the frame
    if template := _TEMPLATES.get(expression.type):
        return template.format(_listed([e for e in operands if e is not CONSTANT] or operands))
    return f"{function}({_listed(operands)})"


def _window(keys: Sequence[Node], values: Sequence[Value]) -> str:
    partitions = sum(key.type != "SortOrder" for key in keys)
    clauses = {"PARTITION BY": values[:partitions], "ORDER BY": values[partitions : len(keys)]}
    return " ".join(f"{clause} {_listed(listed)}" for clause, listed in clauses.items() if listed)


def _listed(operands: Sequence[Value]) -> str:
    return ", ".join([each.text for each in operands[:_MOST_OPERANDS_SHOWN]])


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 3]}..."
