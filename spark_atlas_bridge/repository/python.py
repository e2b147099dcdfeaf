"""Follows a Python program's syntax tree, to find the text that it gives to `spark.sql`."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from spark_atlas_bridge.repository.branches import Container, Leave, until
from spark_atlas_bridge.repository.project import WRITE, Finding
from spark_atlas_bridge.repository.python_expressions import Expressions
from spark_atlas_bridge.repository.python_spark import (
    NEEDS_THE_LISTENER,
    SparkCalls,
    dataframe_writes,
)
from spark_atlas_bridge.repository.python_values import File, Function, Scope, Unknown

_LEAVES = {ast.Break: "loop", ast.Continue: "turn", ast.Raise: "program"}
_MESSAGES = ("print", "debug", "info", "warn", "warning", "error", "exception")
_DEEPEST_CALL = 15


def search(text: str, finding: Finding) -> None:
    for _ in finding.branches.turns():
        program = Program(finding)
        program.run(text, finding.script.path)
        program.end()


@lru_cache(maxsize=32)  # a module of settings is imported by many
def _parsed(text: str, line: int) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.increment_lineno(ast.parse(text), line - 1) if line > 1 else ast.parse(text)


class Program:
    def __init__(self, finding: Finding) -> None:
        self.spark = SparkCalls(finding)
        self.names: dict[str, Any] = {"__name__": "__main__"}
        self._finding = finding
        self._expressions = Expressions(finding, self._call)
        self._value = self._expressions.value
        self._modules: dict[str, Scope] = {}
        self._defined: dict[ast.AST, Function] = {}
        self._running: list[ast.AST] = []
        self._rounds = 0  # of loops and calls in hand

    def run(self, text: str, file: str, line: int = 1) -> None:
        """A file, or a notebook's cell."""
        try:
            tree = _parsed(text, line)
        except (SyntaxError, ValueError) as error:
            if WRITE.search(text) or ".sql(" in text or ".write" in text:
                at = (file, line + (getattr(error, "lineno", None) or 1) - 1)
                self._finding.refuse(at, "this Python cannot parse it; mend it, or use a newer one")
            return
        self._survey(tree, file)
        with suppress(Leave):
            self._block(tree.body, Scope(file, None, self.names))

    def end(self) -> None:
        """Functions that nothing here calls may be called from elsewhere."""
        followed: set[ast.AST] = set()
        while waiting := [each for node, each in self._defined.items() if node not in followed]:
            for function in waiting:
                followed.add(function.node)
                if self._finding.is_spare(function.place):
                    with suppress(Leave):
                        self._enter(function, [], {}, is_called=False)
        self._finding.add(self.spark.pieces if any(each.text for each in self.spark.pieces) else ())

    def _survey(self, tree: ast.AST, file: str) -> None:
        for line in dataframe_writes(tree):
            self._finding.leave((file, line), NEEDS_THE_LISTENER)
        pending = [tree]
        while pending:
            match node := pending.pop():
                case ast.Expr(value=ast.Constant()) | ast.Raise() | ast.Assert():
                    pass
                case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if (
                    name in _MESSAGES
                ):
                    pass
                case (
                    ast.Constant(value=str(text))
                    | ast.JoinedStr(values=[ast.Constant(str(text)), *_])
                ):
                    self._finding.project.expect(text, file, node.lineno, node.end_lineno or 0)
                case _:
                    pending += ast.iter_child_nodes(node)

    def _block(self, statements: Sequence[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            self._statement(statement, scope)

    def _statement(self, node: ast.stmt, scope: Scope) -> None:
        expressions = self._expressions
        match node:
            case ast.Assign():
                value = self._value(node.value, scope)
                for target in node.targets:
                    expressions.assign(target, value, scope)
            case ast.AnnAssign(value=ast.expr()):
                expressions.assign(node.target, self._value(node.value, scope), scope)
            case ast.AugAssign():
                sides = expressions.values([node.target, node.value], scope)
                expressions.assign(
                    node.target, expressions.operations.binary(node.op, *sides), scope
                )
            case ast.If():
                self._if(node, scope)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node, scope)
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    value = self._value(item.context_expr, scope)
                    expressions.assign(item.optional_vars or ast.Constant(None), value, scope)
                self._block(node.body, scope)
            case ast.Try():
                bodies = [node.body + node.orelse, *(each.body for each in node.handlers)]
                self._each(bodies, scope, taken=0)
                self._block(node.finalbody, scope)
            case ast.Match():
                self._each([each.body for each in node.cases], scope, taken=None)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                scope.names[node.name] = self._defined[node] = Function(node, scope)
            case ast.ClassDef():
                self._class(node, scope)
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.Return():
                value = self._value(node.value, scope)
                raise Leave("function", None if isinstance(value, bool | Unknown) else value)
            case ast.Expr():
                self._value(node.value, scope)
            case _ if type(node) in _LEAVES:
                raise Leave(_LEAVES[type(node)])

    def _if(self, node: ast.If, scope: Scope) -> None:
        """At the top every branch counts, as other arguments may take it. A call has its own."""
        bodies, truths, rest = [], [], [node]
        while len(rest) == 1 and isinstance(rest[0], ast.If):
            bodies.append(rest[0].body)
            truths.append(self._expressions.truth(rest[0].test, scope))
            rest = rest[0].orelse  # type: ignore[assignment]
        bodies.append(list(rest))
        first = next(n for n, truth in enumerate([*truths, True]) if truth is not False)
        taken = first if [*truths, True][first] else None
        if taken is None or not self._rounds:
            self._each(bodies, scope, taken)
            return
        for body in (each for each in bodies if each and each is not bodies[taken]):
            self._finding.rule_out(scope.file, body[0].lineno, body[-1].end_lineno or 0)
        self._block(bodies[taken], scope)

    def _each(self, bodies: Sequence[Sequence[ast.stmt]], scope: Scope, taken: int | None) -> None:
        state: list[Container] = [each.names for each in scope.chain()]
        values = (value for names in state for value in names.values())  # type: ignore[union-attr]
        held = [each.names if isinstance(each, Scope) else each for each in values]
        state += [each for each in held if isinstance(each, list | dict)]
        self._finding.branches.follow(
            [partial(self._block, b, scope) for b in bodies], state, taken
        )

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, scope: Scope) -> None:
        items = [None] if isinstance(node, ast.While) else self._expressions.items(node.iter, scope)
        self._rounds += 1
        try:
            with until("loop"):
                for item in items:
                    if not isinstance(node, ast.While):
                        self._expressions.assign(node.target, item, scope)
                    with until("turn"):
                        self._block(node.body, scope)
        finally:
            self._rounds -= 1
        self._block(node.orelse, scope)

    def _class(self, node: ast.ClassDef, scope: Scope) -> None:
        scope.names[node.name] = own = Scope(scope.file, scope)
        for base in self._expressions.values(node.bases, scope):
            own.names |= base.names if isinstance(base, Scope) else {}
        self._block(node.body, own)
        for name, value in own.names.items():
            if isinstance(value, Function):
                outer = scope if value.scope is own else value.scope
                own.names[name] = self._defined[value.node] = Function(value.node, outer, own)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        prefix = (node.module or "") if isinstance(node, ast.ImportFrom) else ""
        outer = self._module(prefix, scope.file) if prefix else None
        for each in node.names:
            if outer and each.name == "*":
                scope.names |= outer.names | {"__name__": scope.names.get("__name__")}
            elif outer and each.name in outer.names:
                scope.names[each.asname or each.name] = outer.names[each.name]
            elif module := self._module(f"{prefix}.{each.name}".lstrip("."), scope.file):
                scope.names[each.asname or each.name] = module

    def _module(self, name: str, beside: str) -> Scope | None:
        """Only one among the files given, and by all of its dotted name."""
        path = name.replace(".", "/") + ".py"
        file = self._finding.project.find(path, beside)
        if file is None or file == beside or not f"/{file}".endswith(f"/{path}"):
            return None
        if file not in self._modules:
            self._modules[file] = module = Scope(file, None, {"__name__": name})
            was_importing, self.spark.is_importing = self.spark.is_importing, True
            self._rounds += 1  # so that its `if __name__ == "__main__"` is not followed
            with suppress(Leave, SyntaxError, ValueError):
                self._block(_parsed(self._finding.text_of(file) or "", 1).body, module)
            self._rounds -= 1
            self.spark.is_importing = was_importing
        return self._modules[file]

    def _call(self, node: ast.Call, scope: Scope) -> object:
        func, at, operations = node.func, (scope.file, node.lineno), self._expressions.operations
        name = func.attr if isinstance(func, ast.Attribute) else getattr(func, "id", "")
        owner = self._value(func.value, scope) if isinstance(func, ast.Attribute) else None
        given = self._expressions.values(node.args, scope)
        named: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self._value(keyword.value, scope)
            named |= {keyword.arg: value} if keyword.arg else value if type(value) is dict else {}
        if isinstance(func, ast.Attribute):
            callee = owner.names.get(name) if isinstance(owner, Scope) else None
        else:
            callee = self._value(func, scope)
        if isinstance(callee, Function):
            return self._enter(callee, given, named)
        if isinstance(callee, Scope):
            return self._instance(callee, given, named)
        if isinstance(owner, str):
            return operations.of_text(owner, name, given, named)
        if isinstance(owner, list | dict):
            return operations.of_container(owner, name, given)
        if isinstance(owner, File):
            return self.spark.read(owner, at) if name in ("read", "read_text") else owner
        if name in ("locals", "vars", "globals") and not given:
            return {k: v for each in reversed([*scope.chain()]) for k, v in each.names.items()}
        if name == "exit":
            raise Leave("program")
        self.spark.operator(name, named, at)
        inner = getattr(func, "value", None)
        written = getattr(inner, "attr", None) or getattr(inner, "id", "")
        found = self.spark.method(written, owner, name, given, at, named)
        return operations.function(name, given, named) if found is None else found

    def _instance(self, kind: Scope, given: list[Any], named: dict[str, Any]) -> Scope:
        instance = Scope(kind.file, kind.outer)
        for name, value in kind.names.items():
            is_method = isinstance(value, Function)
            instance.names[name] = value._replace(owner=instance) if is_method else value
        if isinstance(start := instance.names.get("__init__"), Function):
            self._enter(start, given, named)
        else:  # as for a dataclass
            instance.names |= named
        return instance

    def _enter(
        self, function: Function, given: list[Any], named: dict[str, Any], is_called: bool = True
    ) -> object:
        node = function.node
        if node in self._running or len(self._running) > _DEEPEST_CALL:
            return Unknown()
        if is_called and not self.spark.is_importing:
            self._finding.project.called.add(function.place)
        scope = Scope(function.scope.file, function.scope)
        self._bind(function, given, named, scope)
        self._running.append(node)
        self._rounds += is_called
        try:
            if isinstance(node, ast.Lambda):
                return self._value(node.body, scope)
            self._block(node.body, scope)
        except Leave as leave:
            if leave.reach == "program":
                raise
            return Unknown() if leave.value is None else leave.value
        finally:
            self._rounds -= is_called
            self._running.pop()
        return Unknown()

    def _bind(
        self, function: Function, given: list[Any], named: dict[str, Any], scope: Scope
    ) -> None:
        declared = function.node.args
        names = [each.arg for each in (*declared.posonlyargs, *declared.args)]
        given = [function.owner] * (
            bool(function.owner) and names[:1] in (["self"], ["cls"])
        ) + given
        defaults = dict(zip(reversed(names), reversed(declared.defaults), strict=False))
        keywords = zip(declared.kwonlyargs, declared.kw_defaults, strict=True)
        defaults |= {each.arg: default for each, default in keywords if default}
        values = dict(zip(names, given, strict=False)) | named
        for name in (*names, *(each.arg for each in declared.kwonlyargs)):
            if name not in values and name in defaults:
                values[name] = self._value(defaults[name], function.scope)
            scope.names[name] = self._expressions.kept(name, values.pop(name, Unknown()))
        if declared.vararg:
            scope.names[declared.vararg.arg] = given[len(names) :]
        if declared.kwarg:
            scope.names[declared.kwarg.arg] = values
