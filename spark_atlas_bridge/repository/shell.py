"""Follows a shell script, to find what it gives to a SQL client. No command is run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from tree_sitter import Node

from spark_atlas_bridge.repository.branches import Leave, until
from spark_atlas_bridge.repository.marks import plain
from spark_atlas_bridge.repository.project import Finding
from spark_atlas_bridge.repository.shell_commands import Commands
from spark_atlas_bridge.repository.shell_words import UNKNOWN, Value, Words, parsed, text_of
from spark_atlas_bridge.sql.text import Place
from spark_atlas_bridge.sql.variables import reference

_LITERALS = ("string", "raw_string", "ansi_c_string", "heredoc_body")
_LEAVES = {"exit": "program", "return": "function", "break": "loop", "continue": "turn"}
_DEEPEST_CALL = 30


class _Function(NamedTuple):
    body: Node
    file: str
    first_line: int

    @property
    def place(self) -> Place:
        return self.file, self.first_line + self.body.start_point[0]


def search(text: str, finding: Finding) -> None:
    for _ in finding.branches.turns():
        shell = Shell(finding)
        shell.run(text, (finding.script.path, 1))
        shell.run_spare_functions()


class Shell:
    def __init__(self, finding: Finding) -> None:
        self._finding = finding
        self._words = Words(finding, self._substituted)
        self._commands = Commands(finding, self._words, self._evaluate)
        self._functions: dict[str, _Function] = {}
        self._running: list[object] = []  # functions and files
        self._locals: list[dict[str, Value | None]] = []
        self._rounds = 0  # of loops and calls in hand

    def run(self, text: str, at: Place) -> None:
        with suppress(Leave):
            self._evaluate(text, at, is_file=True)

    def follow(self, text: str, at: Place) -> None:
        """A command that another program holds in a string."""
        with suppress(Leave):
            self._commands.follow(text, at)

    def run_spare_functions(self) -> None:
        """Those of a library are called from files that may not be at hand."""
        for function in list(self._functions.values()):
            if self._finding.is_spare(function.place):
                with suppress(Leave):
                    self._call(function, None, "")

    def _evaluate(self, text: str, at: Place, is_file: bool = False) -> str:
        if at in self._running or len(self._running) > _DEEPEST_CALL:
            return ""
        tree = parsed(text)
        with self._within(at, *at), until("function"):
            if is_file:
                self._expect_writes(tree)
            return self._node(tree)
        return ""

    @contextmanager
    def _within(self, running: object, file: str, line: int) -> Iterator[None]:
        words = self._words
        outer, (words.file, words.first_line) = (words.file, words.first_line), (file, line)
        self._running.append(running)
        try:
            yield
        finally:
            self._running.pop()
            words.file, words.first_line = outer

    def _expect_writes(self, tree: Node) -> None:
        pending, words = [tree], self._words
        while pending:
            node = pending.pop()
            if node.type in _LITERALS or (node.is_error and node.has_error):
                last = words.first_line + node.end_point[0]
                self._finding.project.expect(text_of(node), words.file, words.line_of(node), last)
            # What is only printed is a message, but a pipe or a substitution hands it on.
            is_message = text_of(node.child_by_field_name("name")) in ("echo", "printf", "log")
            is_handed_on = node.parent and node.parent.type in ("pipeline", "command_substitution")
            if node.type not in _LITERALS and (is_handed_on or not is_message):
                pending += node.named_children

    def _node(self, node: Node, given: str = "", more: Sequence[str] = ()) -> str:
        """Returns what it prints. `given` is its standard input, and `more` further arguments."""
        self._finding.branches.step()
        children = node.named_children
        match node.type:
            case "command":
                return self._command(node, given, more)
            case "redirected_statement":
                return self._redirected(node, given)
            case "pipeline":
                for child in children:
                    given = self._node(child, given, more if child is children[-1] else ())
                return given
            case "variable_assignment":
                self._assign(node)
            case "declaration_command":
                self._declare(node)
            case "function_definition" if body := node.child_by_field_name("body"):
                function = _Function(body, self._words.file, self._words.first_line)
                self._functions[text_of(node.child_by_field_name("name"))] = function
            case "if_statement":
                self._if(node)
            case "case_statement":
                self._case(node)
            case "list" if len(children) == 2:
                return self._list(node, given, more)
            case "for_statement" | "c_style_for_statement" | "while_statement":
                self._loop(node)
            case "subshell":
                return self._substituted(node)
            case _:
                return "".join([self._node(child, given) for child in children])
        return ""

    def _substituted(self, node: Node) -> str:
        """A subshell's variables end with it."""
        values, read = dict(self._words.values), node.child_by_field_name("redirect")
        try:
            if read:
                return self._redirections([read], "")[0]
            return "".join([self._node(child) for child in node.named_children])
        except Leave:
            return ""
        finally:
            self._words.values.clear()
            self._words.values.update(values)

    def _command(self, node: Node, given: str, more: Sequence[str]) -> str:
        parts = [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [*(word for part in parts if part for word in self._words.split(part)), *more]
        given = self._redirections(node.children_by_field_name("redirect"), given)[0]
        name = plain(words[0]) if words else ""
        if function := self._functions.get(name):
            if function not in self._running:
                self._finding.project.called.add(function.place)
            return self._call(function, words[1:], given)
        if name in _LEAVES:
            raise Leave(_LEAVES[name])
        return self._commands.run(words, given, (self._words.file, self._words.line_of(node)))

    def _call(self, function: _Function, arguments: list[str] | None, given: str) -> str:
        if function in self._running or len(self._running) > _DEEPEST_CALL:
            return UNKNOWN
        words, printed = self._words, ""
        outer, words.arguments = words.arguments, arguments
        self._locals.append({})
        self._rounds += 1
        try:
            with self._within(function, function.file, function.first_line), until("function"):
                for child in function.body.named_children:
                    printed += self._node(child, given)
        finally:
            self._rounds -= 1
            words.arguments = outer
            for name, value in self._locals.pop().items():
                words.values.pop(name, None)
                words.values.update({} if value is None else {name: value})
        return printed

    def _redirected(self, node: Node, given: str) -> str:
        redirects, body = node.children_by_field_name("redirect"), node.child_by_field_name("body")
        given, more, outputs = self._redirections(redirects, given)
        printed = self._node(body, given, more) if body else ""
        for file, appends in outputs:
            self._commands.save(file, printed, appends)
        # The parser puts what follows `<<EOF` on its line within the redirection.
        for each in (child for redirect in redirects for child in redirect.named_children):
            if each.type in ("pipeline", "command", "list", "redirected_statement"):
                printed = self._node(each, printed)
        return "" if outputs else printed

    def _redirections(
        self, redirects: Sequence[Node], given: str
    ) -> tuple[str, list[str], list[tuple[str, bool]]]:
        """The standard input, the arguments that stood after one, and the files for the output."""
        words, more, outputs, pending = self._words, [], [], list(redirects)
        for node in pending:
            parts = {child.type: child for child in node.children}
            pending += node.children_by_field_name("redirect")
            first, *others = node.children_by_field_name("destination") or [node]
            for each in [*others, *node.children_by_field_name("argument")]:
                more += words.split(each)
            if "heredoc_body" in parts:
                is_literal = not text_of(parts.get("heredoc_start")).isidentifier()
                given = words.document(parts["heredoc_body"], is_literal)
            elif node.type == "herestring_redirect" and node.named_children:
                given = words.one(node.named_children[-1])
            elif "<" in parts:
                given = self._commands.content(words.one(first), (words.file, words.line_of(node)))
            elif {">", ">>"} & {*parts} and text_of(parts.get("file_descriptor")) in ("", "1"):
                outputs.append((words.one(first), ">>" in parts))
        return given, more, outputs

    def _declare(self, node: Node) -> None:
        is_local = self._locals and text_of(node.children[0]) in ("local", "declare", "typeset")
        for child in node.named_children:
            name = text_of(child.child_by_field_name("name") or child)
            if is_local:
                self._locals[-1].setdefault(name, self._words.values.get(name))
            self._node(child)

    def _assign(self, node: Node) -> None:
        words, given = self._words, node.child_by_field_name("value")
        name, is_element, _ = text_of(node.child_by_field_name("name")).partition("[")
        value: Value = UNKNOWN
        if given and given.type == "array":
            items = (each for each in given.named_children if each.type != "comment")
            value = [word for each in items for word in words.split(each)]
        elif not is_element:
            value = words.one(given)
        if any(child.type == "+=" for child in node.children):
            old = words.values.get(name, type(value)())
            value = old + value if type(old) is type(value) else UNKNOWN  # type: ignore[operator]
        self._commands.assign(name, value)

    def _if(self, node: Node) -> None:
        clauses = [node, *(c for c in node.children if c.type in ("elif_clause", "else_clause"))]
        bodies, taken, is_decided = [], None, True
        for number, clause in enumerate(clauses):
            own = [child for child in clause.children if child not in clauses]
            then = next((n for n, child in enumerate(own) if child.type == "then"), 0)
            truths = [self._truth(child) for child in own[:then] if child.is_named] or [True]
            is_decided = is_decided and (taken is not None or truths[-1] is not None)
            taken = number if taken is None and truths[-1] else taken
            bodies.append([child for child in own[then:] if child.is_named])
        bodies += [[]] * (clauses[-1].type != "else_clause")
        self._choose(bodies, (len(bodies) - 1 if taken is None else taken) if is_decided else None)

    def _case(self, node: Node) -> None:
        value = plain(self._words.one(node.child_by_field_name("value")))
        bodies, matches = [], []
        for item in (child for child in node.children if child.type == "case_item"):
            patterns = item.children_by_field_name("value")
            bodies.append([child for child in item.named_children if child not in patterns])
            matches.append(any(fnmatchcase(value, plain(self._words.one(p))) for p in patterns))
        has_default = any(text_of(c).lstrip("( ").startswith("*)") for c in node.children)
        bodies += [[]] * (not has_default)
        self._choose(
            bodies, None if "${" in value else min([*matches, True].index(True), len(bodies) - 1)
        )

    def _list(self, node: Node, given: str, more: Sequence[str]) -> str:
        left, right = node.named_children
        needed = any(child.type == "&&" for child in node.children)
        if needed and left.type != "test_command":  # a command is taken to succeed
            return self._node(left) + self._node(right, given, more)
        taken = None if (truth := self._truth(left)) is None else int(truth != needed)
        branches = [partial(self._node, right, given, more), partial(str)]
        self._finding.branches.follow(branches, self._state(), taken)
        return ""

    def _choose(self, bodies: Sequence[Sequence[Node]], taken: int | None) -> None:
        """At the top every branch counts, as other arguments may take it. A call has its own."""

        def follow(body: Sequence[Node]) -> None:
            for node in body:
                self._node(node)

        words = self._words
        if taken is None or not self._rounds:
            self._finding.branches.follow(
                [partial(follow, b) for b in bodies], self._state(), taken
            )
            return
        for body in (each for each in bodies if each and each is not bodies[taken]):
            last = words.first_line + body[-1].end_point[0]
            self._finding.rule_out(words.file, words.line_of(body[0]), last)
        follow(bodies[taken])

    def _state(self) -> list[dict[str, Value] | dict[str, str]]:
        return [self._words.values, self._commands.saved]

    def _truth(self, node: Node) -> bool | None:
        """Of a test of strings that are known. Any other command is followed."""
        test = (
            node.named_children[0] if node.type == "test_command" and node.named_children else None
        )
        if test is None:
            self._node(node)
            return None
        if len(test.children) not in (2, 3) or not test.type.endswith("ary_expression"):
            return None
        operator = text_of(test.children[-2])
        operands = [*test.children[:-2], test.children[-1]]
        values = [plain(self._words.one(each)) for each in operands]
        if any("${" in value for value in values) or "*" in values[-1]:
            return None
        is_same = values[0] == values[-1]
        truths = {"-z": not values[0], "-n": bool(values[0]), "=": is_same, "==": is_same}
        return {**truths, "!=": not is_same}.get(operator)

    def _loop(self, node: Node) -> None:
        """Once for each value of a list, and else once."""
        name, body = text_of(node.child_by_field_name("variable")), node.child_by_field_name("body")
        values = [
            w for each in node.children_by_field_name("value") for w in self._words.split(each)
        ]
        values = [file for each in values for file in self._commands.matching(each)]
        for condition in node.children_by_field_name("condition"):
            self._node(condition)
        self._rounds += 1
        try:
            with until("loop"):
                for value in values or [reference(name)]:
                    self._commands.assign(name, value)
                    with until("turn"):
                        self._node(body or node.children[0])
        finally:
            self._rounds -= 1
