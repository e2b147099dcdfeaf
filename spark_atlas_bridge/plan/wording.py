"""An expression's text, from the texts of its children. It has `?` for each literal."""

from __future__ import annotations

from collections.abc import Sequence

from spark_atlas_bridge.lineage import json_paths
from spark_atlas_bridge.plan.nodes import Node

_LONGEST_TEXT = 200
_MOST_OPERANDS_SHOWN = 20
_TEMPLATES = {
    "AggregateExpression": "{}",
    "AnsiCast": "CAST({})",
    "Cast": "CAST({})",
    "LambdaFunction": "? -> {}",
    "SortOrder": "{}",
}
# Their children only repeat the window's order.
_RANKS = frozenset({"CumeDist", "DenseRank", "PercentRank", "Rank", "RowNumber"})


def call(name: str, operands: Sequence[str]) -> str:
    return _shortened(f"{name}({_listed(operands)})")


def text(expression: Node, operands: Sequence[str]) -> str:
    return _shortened(_text(expression, operands))


def _text(expression: Node, operands: Sequence[str]) -> str:
    function, type_ = expression.text("function").upper(), expression.type
    if expression.flag("infix"):
        return f"({operands[0]} {function} {operands[-1]})"
    # NVL(a, b) has the one child COALESCE(a, b).
    if expression.flag("replaced") or type_ == "With":
        return operands[0]
    if type_ in ("GetArrayStructFields", "GetStructField"):
        return f"{operands[0]}.{_quoted(*expression.texts('names') or '?')}"
    if path := expression.text("jsonPath"):
        return f"{function}({operands[0]}, '{json_paths.shown(path)}')"
    if type_ == "WindowExpression":
        applied = expression.children[0]
        ranking = applied.type in _RANKS and f"{applied.text('function').upper()}()"
        return f"{ranking or operands[0]} OVER ({operands[1]})"
    if type_ == "WindowSpecDefinition":
        return _window(expression.children[:-1], operands)  # the last child is the frame
    if template := _TEMPLATES.get(type_):
        return template.format(_listed([each for each in operands if each != "?"] or operands[:1]))
    return f"{function}({_listed(operands)})"


def _quoted(name: str) -> str:
    return name if name == "?" or name.isidentifier() else f"`{name.replace('`', '``')}`"


def _window(keys: Sequence[Node], texts: Sequence[str]) -> str:
    partitions = sum(key.type != "SortOrder" for key in keys)
    clauses = {"PARTITION BY": texts[:partitions], "ORDER BY": texts[partitions : len(keys)]}
    return " ".join(f"{clause} {_listed(listed)}" for clause, listed in clauses.items() if listed)


def _listed(operands: Sequence[str]) -> str:
    return ", ".join(operands[:_MOST_OPERANDS_SHOWN])


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 3]}..."
