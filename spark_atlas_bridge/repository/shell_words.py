"""The values of a shell's words: quotes, variables and their operators, and splitting."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from spark_atlas_bridge.repository.branches import DATE
from spark_atlas_bridge.repository.marks import plain
from spark_atlas_bridge.repository.project import Finding
from spark_atlas_bridge.sql.variables import name_referred_to, reference

Value = str | list[str]

UNKNOWN = reference("value")

_ESCAPED = re.compile(r'\\([$`"\\])|\\\n')
_IN_A_DOCUMENT = re.compile(
    r"""\\([$`\\]) | \\\n | \$(?:[A-Za-z_]\w*|[\d@*#?$!]) | \$\{(?:[^{}]|\{[^{}]*\}){0,999}\}
      | (?P<command> \$\((?:[^()]|\([^()]*\)){0,9999}\) | `[^`]*` )""",
    re.VERBOSE,
)
_EXPANSION = re.compile(
    r"\$\{?(?P<name>[A-Za-z_]\w*|\d+|[@*])(?:\[(?P<index>[^]]*)\])?"
    r"(?P<operator>:?[-=?+]|\^\^|,,|//?|##?|%%?)?(?P<operand>.*?)\}?",
    re.DOTALL,
)
_OF_HIVE = re.compile(r"\$\{(?:hivevar|hiveconf|env|system):")
_EXPANDED = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_WILDCARD = re.compile(r"[*?\[]")
_RANGE = re.compile(r"\{(\d{1,4})\.\.(\d{1,4})\}")


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def parsed(text: str) -> Node:
    return _parser().parse(text.encode(errors="replace")).root_node


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


class Words:
    """`output` follows a command, and gives what it prints."""

    def __init__(self, finding: Finding, output: Callable[[Node], str]) -> None:
        self.values: dict[str, Value] = {}
        self.arguments: list[str] | None = None  # not known for the script itself
        self.file = finding.script.path
        self.first_line = 1  # of the text that is being followed
        self._finding = finding
        self._output = output

    def line_of(self, node: Node) -> int:
        return self.first_line + node.start_point[0]

    def one(self, node: Node | None) -> str:
        """With no splitting, as in an assignment."""
        return self._joined(" ".join(each) for each, _ in self._parts(node)) if node else ""

    def split(self, node: Node) -> list[str]:
        """What an unquoted expansion gives is cut at its spaces."""
        if found := _RANGE.fullmatch(text_of(node)):
            return list(map(str, range(int(found[1]), int(found[2]) + 1)))
        words: list[str] = []
        is_open = False
        for values, is_quoted in self._parts(node):
            for index, value in enumerate(values):
                pieces = [value] if is_quoted else re.split(r"\s+", value)
                for number, piece in enumerate(pieces):
                    is_open = is_open and not (index or number)
                    if is_open:
                        words[-1] += piece
                    elif is_quoted or plain(piece):
                        words.append(piece)
                        is_open = True
        return words

    def document(self, body: Node, is_literal: bool) -> str:
        text = self._marked(text_of(body), body)
        return text if is_literal else self._expanded_text(text)

    def _parts(self, node: Node) -> Iterator[tuple[list[str], bool]]:
        self._finding.branches.step()
        text = text_of(node)
        if node.type in ("concatenation", "command_name", "translated_string"):
            for child in node.named_children:
                yield from self._parts(child)
        elif node.type == "string":
            yield self._string(node), True
        elif node.type in _EXPANDED:
            value = self._expanded(node)
            yield [value] if isinstance(value, str) else value, False
        elif node.type == "raw_string":
            yield [self._marked(text[1:-1], node)], True
        elif node.type == "ansi_c_string":
            yield [self._marked(unescaped(text[2:-1]), node)], True
        else:
            yield [re.sub(r"\\(.)", r"\1", text)], True

    def _string(self, node: Node) -> list[str]:
        """It is one word, unless it is all of an array, as in "$@"."""
        source, start, line, parts = node.text or b"", 1, self.line_of(node), []

        def literal(end: int) -> str:
            text = source[start:end].decode(errors="replace")
            return _ESCAPED.sub(r"\1", self._finding.marks.marked(text, self.file, line))

        for child in (each for each in node.named_children if each.type in _EXPANDED):
            # The parser counts spaces before an expansion as part of it.
            spaces = len(child.text or b"") - len((child.text or b"").lstrip())
            value = self._expanded(child)
            if isinstance(value, list) and len(source) == len(child.text or b"") + 2:
                return value
            parts.append(literal(child.start_byte + spaces - node.start_byte))
            parts.append(value if isinstance(value, str) else " ".join(value))
            start, line = child.end_byte - node.start_byte, self.first_line + child.end_point[0]
        return [self._joined([*parts, literal(len(source) - 1)])]

    def _expanded(self, node: Node) -> Value:
        if node.type == "command_substitution":
            return self._output(node).rstrip("\n")
        return self._parameter(text_of(node).strip())

    def _expanded_text(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            if found[0].startswith("\\"):
                return found[1] or ""
            code = plain(found[0])
            command = code.removeprefix("$")[1:-1]
            each = self._output(parsed(command)) if found["command"] else self._parameter(code)
            return self._joined([each.rstrip("\n") if isinstance(each, str) else " ".join(each)])

        return _IN_A_DOCUMENT.sub(value, text)

    def _parameter(self, text: str) -> Value:
        if _OF_HIVE.match(text):
            return text
        found = _EXPANSION.fullmatch(text)
        if not found or (found["operand"] and not found["operator"]):
            return self._derived(self._variable(found["name"]) if found else "")
        name, operator = found["name"], (found["operator"] or "").lstrip(":")
        value = self._variable(name)
        if isinstance(value, list) and found["index"] not in ("@", "*") and name not in "@*":
            index = plain(self._expanded_text(found["index"] or "0"))
            value = "".join(value[int(index) :][:1]) if index.isdecimal() else UNKNOWN
        if not operator or operator == "?" or isinstance(value, list):
            return value
        operand = self._expanded_text(found["operand"].strip("\"'"))
        if operator in "-=":
            value = operand if not value or name_referred_to(value) else value
            self.values.update({name: value} if operator == "=" else {})
            return value
        if operator == "+":
            return operand if value else ""
        if _WILDCARD.search(operand) or name_referred_to(value):
            return self._derived(value)
        old, _, new = operand.partition("/")
        self._finding.branches.step(len(new) * value.count(old))
        changes: dict[str, Callable[[], str]] = {
            "^": value.upper,
            ",": value.lower,
            "/": lambda: value.replace(old, new, -1 if operator == "//" else 1),
            "#": lambda: value.removeprefix(operand),
            "%": lambda: value.removesuffix(operand),
        }
        return changes[operator[0]]()

    def _derived(self, value: Value) -> str:
        return DATE if value == DATE else UNKNOWN

    def _variable(self, name: str) -> Value:
        if name in ("@", "*"):
            return [UNKNOWN] if self.arguments is None else self.arguments
        if name.isdecimal() and int(name) and self.arguments is not None:
            return "".join(self.arguments[int(name) - 1 :][:1])
        return self.values.get(name, self._finding.script.variables.get(name, reference(name)))

    def _marked(self, text: str, node: Node) -> str:
        return self._finding.marks.marked(text, self.file, self.line_of(node))

    def _joined(self, parts: Iterator[str] | list[str]) -> str:
        parts = list(parts)
        self._finding.branches.step(sum(map(len, parts)))
        return "".join(parts)


def unescaped(text: str) -> str:
    return re.sub(
        r"\\([nt\\'])", lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), text
    )
