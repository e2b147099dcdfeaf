"""Walks an expression, and binds its columns, its lambdas' parameters and its shared parts."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from spark_atlas_bridge.lineage import derivation, lambdas
from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.plan import calls, expressions, wording
from spark_atlas_bridge.plan.expressions import CONSTANT, Scope, Value
from spark_atlas_bridge.plan.nodes import Node, bottom_up

_FROM_ELSEWHERE = frozenset({"Attribute", "GroupingId", "OuterReference", "VariableReference"})

Elsewhere = Callable[[Node, Scope], Value]
"""The value of a subquery, of a SQL variable, or of a column that is not in the scope."""


class Evaluation:
    """The expressions of one operator. What they share is read once."""

    def __init__(self, scope: Scope, elsewhere: Elsewhere, shows_fields: bool) -> None:
        self._scope = scope
        self._elsewhere = elsewhere
        self._shows_fields = shows_fields
        self._known: dict[Node, Value] = {}

    def values(self, items: Iterable[Node]) -> list[Value]:
        scope = self._scope
        return [scope.get(item) or self._value(item) for item in items]

    def _value(self, root: Node) -> Value:
        known, scope = self._known, self._scope
        for node in bottom_up(root, self._operands, known):
            if node.type in _FROM_ELSEWHERE or "plan" in node.fields:
                known[node] = scope.get(node) or self._elsewhere(node, scope)
            elif "variable" in node.fields:
                known[node] = self._variable(node)
            elif not self._shows_fields:
                known[node] = self._without_fields(node)
            elif _takes_lambdas(node):
                known[node] = self._higher_order(node)
            else:
                known[node] = expressions.combine(node, [known[each] for each in node.children])
        return known[root]

    def _operands(self, node: Node) -> list[Node]:
        """What must be read before it."""
        if "plan" in node.fields:  # a subquery's children are only the outer columns in it
            return []
        if node.type == "With":  # the shared parts come last
            return [*node.children[1:], node.children[0]]
        if self._shows_fields and _takes_lambdas(node):
            return [each for each in node.children if each.type != "LambdaFunction"]
        return node.children

    def _variable(self, node: Node) -> Value:
        variable, known = node.node("variable"), self._known
        if node.children:  # its definition
            known[variable] = known[node.children[0]]
        return known.get(variable) or self.values([variable])[0]

    def _without_fields(self, node: Node) -> Value:
        """An older record links no variable to its value, and shows no cast that moves fields."""
        operands = [self._known[each] for each in node.children]
        value = expressions.combine(node, operands)
        if node.type == "With" or _takes_lambdas(node):
            made = derivation.apply(Kind.TRANSFORM, [each.derivation for each in operands])
            return Value(made, value.text)
        if value.derivation.shape:
            return Value(derivation.blurred(value.derivation), value.text)
        return value

    def _higher_order(self, node: Node) -> Value:
        functions = [each for each in node.children if each.type == "LambdaFunction"]
        arguments = [self._known[each] for each in self._operands(node)]
        texts: dict[Node, str] = {}

        def body(function: Node, given: Sequence[Derivation]) -> Derivation:
            expression, *parameters = function.children
            bound = dict.fromkeys([each.node("variable") for each in parameters], CONSTANT)
            bound.update(zip(list(bound), [Value(each, "?") for each in given], strict=False))
            scope = ChainMap(bound, self._scope)  # type: ignore[arg-type]
            (value,) = Evaluation(scope, self._elsewhere, True).values([expression])
            texts[function] = wording.text(function, [value.text])
            if function is functions[0] and (paired := node.texts("paired")):
                value = expressions.conformed(value, paired[0], paired[1])
            return value.derivation

        bodies: list[lambdas.Lambda] = [partial(body, each) for each in functions]
        if node.type == "ArraySort" and _is_natural_order(functions[0].children[0]):
            bodies = [lambda _: derivation.CONSTANT]
        made = lambdas.call(calls.name_of(node), [each.derivation for each in arguments], bodies)
        return Value(made, wording.text(node, [*[a.text for a in arguments], *texts.values()]))


def _takes_lambdas(node: Node) -> bool:
    children = node.children
    return bool(children) and children[-1].type == "LambdaFunction"


def _is_natural_order(comparator: Node) -> bool:
    """What Spark puts in for `array_sort(a)`. As with `max`, one field is no source of another."""
    if comparator.type != "If" or (test := comparator.children[0]).type != "And":
        return False
    return all(
        side.type == "IsNull" and side.children[0].node("variable") for side in test.children
    )
