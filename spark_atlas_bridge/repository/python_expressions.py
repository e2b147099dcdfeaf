"""Works out a Python expression as far as its text allows."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from spark_atlas_bridge.repository.branches import DATE
from spark_atlas_bridge.repository.project import Finding
from spark_atlas_bridge.repository.python_values import (
    Function,
    Operations,
    Scope,
    Unknown,
    as_text,
    comparable,
    is_known,
)

_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


class Expressions:
    """`call` gives the value of a call."""

    def __init__(self, finding: Finding, call: Callable[[ast.Call, Scope], object]) -> None:
        self.operations = Operations(finding.branches, self.named)
        self._finding = finding
        self._call = call

    def named(self, name: str) -> object:
        return self._finding.script.variables.get(name, Unknown(name))

    def value(self, node: ast.AST | None, scope: Scope) -> Any:
        self._finding.branches.step()
        match node:
            case None:
                return None
            case ast.Constant(value=str(text)):
                return self._finding.marks.marked(text, scope.file, node.lineno, node.end_lineno)
            case ast.Constant():
                return node.value if isinstance(node.value, int | float | None) else Unknown()
            case ast.JoinedStr():
                return self.operations.joined(list(self._parts(node, scope)))
            case ast.Name(id=name):
                found = (each.names[name] for each in scope.chain() if name in each.names)
                return next(found, self.named(name))
            case ast.Attribute():
                return self.attribute(self.value(node.value, scope), node.attr)
            case ast.Subscript():
                return self.operations.item(*self.values([node.value, node.slice], scope))
            case ast.List() | ast.Tuple() | ast.Set():
                return self.values(node.elts, scope)
            case ast.Dict():
                return self._dictionary(node, scope)
            case ast.BinOp():
                return self._sum(node, scope)
            case ast.Call():
                return self._call(node, scope)
            case ast.Lambda():
                return Function(node, scope)
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
                return self._comprehension(node.elt, node.generators, Scope(scope.file, scope))
            case ast.IfExp() | ast.BoolOp() | ast.Compare() | ast.UnaryOp():
                return self._logical(node, scope)
        self.values(list(ast.iter_child_nodes(node)), scope)
        return Unknown()

    def values(self, nodes: Sequence[ast.AST], scope: Scope) -> list[Any]:
        found = []
        for node in nodes:
            value = self.value(node.value if isinstance(node, ast.Starred) else node, scope)
            found += value if isinstance(node, ast.Starred) and isinstance(value, list) else [value]
        self._finding.branches.step(len(found) * 50)
        return found

    def attribute(self, owner: object, name: str) -> object:
        if isinstance(owner, Scope) and name in owner.names:
            return owner.names[name]
        return DATE if owner == DATE else self.named(name)

    def truth(self, node: ast.expr, scope: Scope) -> bool | None:
        return _truth(self.value(node, scope))

    def items(self, node: ast.expr, scope: Scope) -> list[Any]:
        """One unknown item stands for those that cannot be listed."""
        value = self.value(node, scope)
        return list(value) if isinstance(value, list | dict) and value else [Unknown()]

    def assign(self, target: ast.expr, value: object, scope: Scope) -> None:
        match target:
            case ast.Name(id=name):
                scope.names[name] = self.kept(name, value)
            case ast.Attribute(attr=name):
                if isinstance(owner := self.value(target.value, scope), Scope):
                    owner.names[name] = self.kept(name, value)
            case ast.Subscript():
                owner, key = self.values([target.value, target.slice], scope)
                if isinstance(owner, dict) and isinstance(key, str | int):
                    owner[comparable(key)] = self.kept(str(key), value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                values = value if isinstance(value, list) and len(value) == len(targets) else None
                for each, part in zip(targets, values or [Unknown()] * len(targets), strict=True):
                    self.assign(each, part, scope)

    def kept(self, name: str, value: object) -> object:
        if value == DATE:
            return self._finding.script.variables.get(name, DATE)
        return self.named(name) if value == Unknown() else value

    def _parts(self, node: ast.JoinedStr, scope: Scope) -> Iterator[object]:
        """Before Python 3.12 its parts have no lines of their own, so they are counted."""
        line = node.lineno
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                value = self.value(part.value, scope)
                yield f"'{as_text(value)}'" if part.conversion == ord("r") else value
            elif isinstance(part, ast.Constant):
                text = str(part.value)
                yield self._finding.marks.marked(text, scope.file, line, node.end_lineno)
                line += text.count("\n")

    def _dictionary(self, node: ast.Dict, scope: Scope) -> object:
        found: dict[object, object] = {}
        for key, item in zip(node.keys, node.values, strict=True):
            name, value = comparable(self.value(key, scope)), self.value(item, scope)
            if key is None and isinstance(value, dict):
                found |= value
            elif isinstance(name, str | int):
                found[name] = self.kept(str(name), value)
        return found

    def _sum(self, node: ast.BinOp, scope: Scope) -> object:
        """A long chain of `+` is as deep as it is long."""
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        value = self.value(chain[-1].left, scope)
        for each in reversed(chain):
            value = self.operations.binary(each.op, value, self.value(each.right, scope))
        return value

    def _comprehension(
        self, element: ast.expr, loops: Sequence[ast.comprehension], scope: Scope
    ) -> object:
        if not loops:
            return [self.value(element, scope)]
        found, is_whole = [], True
        for item in self.items(loops[0].iter, scope):
            self.assign(loops[0].target, item, scope)
            truths = [self.truth(each, scope) for each in loops[0].ifs]
            inner = [] if False in truths else self._comprehension(element, loops[1:], scope)
            is_whole &= item != Unknown() and None not in truths and isinstance(inner, list)
            found += inner if isinstance(inner, list) else []
        return found if is_whole else Unknown()

    def _logical(self, node: ast.expr, scope: Scope) -> object:
        match node:
            case ast.IfExp():
                if (truth := self.truth(node.test, scope)) is not None:
                    return self.value(node.body if truth else node.orelse, scope)
                both = self.values([node.body, node.orelse], scope)
                is_date = DATE in both and any(isinstance(each, Unknown) for each in both)
                return DATE if is_date else self._finding.branches.one_of(both)
            case ast.BoolOp():
                values = self.values(node.values, scope)
                ends = [each for each in values if _truth(each) is isinstance(node.op, ast.Or)]
                if ends:
                    return ends[0]  # as in `given or "default"`
                return values[-1] if None not in map(_truth, values) else Unknown()
            case ast.UnaryOp(op=ast.Not()):
                truth = self.truth(node.operand, scope)
                return Unknown() if truth is None else not truth
            case ast.Compare(ops=[kind], comparators=[right]) if type(kind) in _COMPARISONS:
                sides = self.values([node.left, right], scope)
                sides = [list(each) if isinstance(each, dict) else each for each in sides]
                try:
                    known = is_known(sides)
                    return _COMPARISONS[type(kind)](*comparable(sides)) if known else Unknown()
                except TypeError:
                    return Unknown()
        self.values(list(ast.iter_child_nodes(node)), scope)
        return Unknown()


def _truth(value: object) -> bool | None:
    if isinstance(value, list | dict):
        return bool(value)
    return bool(comparable(value)) if is_known(value) else None
