"""The values of a Python program that can be known from its text, and what is made of them."""

from __future__ import annotations

import ast
import inspect
import posixpath
import re
import string
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spark_atlas_bridge.repository.branches import DATE, Branches
from spark_atlas_bridge.repository.marks import plain
from spark_atlas_bridge.sql.text import Place
from spark_atlas_bridge.sql.variables import reference

_PERCENT = re.compile(r"%(?:\((\w+)\))?[-#0 +\d.]*([a-zA-Z%])")
_KEEP_TEXT = frozenset({"strip", "lstrip", "rstrip", "lower", "upper", "decode", "encode"})
_OF_TEXT = frozenset({"replace", "split", "rsplit", "splitlines", "removeprefix", "removesuffix"})
_MAKE_DATES = frozenset(
    {"date", "datetime", "fromisoformat", "isoformat", "now", "strftime", "strptime", "timedelta"}
    | {"today", "utcnow"}
)


@dataclass(frozen=True, slots=True)
class Unknown:
    """`name` is that by which a user can give it. One with none takes its variable's."""

    name: str = ""


@dataclass(frozen=True, slots=True)
class Query:
    """The DataFrame of `spark.sql`."""

    text: str


@dataclass(frozen=True, slots=True)
class File:
    path: str


@dataclass(eq=False, slots=True)
class Scope:
    """A module's, a call's or a class's names. A class stands for all of its instances too."""

    file: str
    outer: Scope | None = None
    names: dict[str, Any] = field(default_factory=dict)

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer


class Function(NamedTuple):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    owner: Scope | None = None  # its class

    @property
    def place(self) -> Place:
        return self.scope.file, self.node.lineno


def is_known(value: object) -> bool:
    if isinstance(value, list):
        return all(map(is_known, value))
    return "${" not in value if isinstance(value, str) else isinstance(value, int | float | None)


def comparable(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(comparable, value))
    return plain(value) if isinstance(value, str) else value


def as_text(value: object) -> str:
    if isinstance(value, str | int | float | None):
        return str(value)
    if isinstance(value, File):
        return value.path
    return reference(value.name if isinstance(value, Unknown) else "")


class Operations:
    """Each gives `Unknown` where Python would raise an error, or where an operand is not known."""

    def __init__(self, branches: Branches, named: Callable[[str], object]) -> None:
        self._step = branches.step
        self._named = named

    def joined(self, parts: Sequence[object], separator: str = "") -> str:
        texts = list(map(as_text, parts))
        self._step(sum(map(len, texts)) + len(separator) * len(texts))
        return separator.join(texts)

    def binary(self, operator: ast.operator, left: object, right: object) -> object:
        match operator, left, right:
            case ast.Add() | ast.Sub(), str(), _ if left == DATE and not isinstance(right, str):
                return DATE
            case ast.Add(), list(), list():
                self._step((len(left) + len(right)) * 50)
                return left + right
            case (ast.Add(), str(), _) | (ast.Add(), _, str()):
                return self.joined([left, right])
            case ast.Add() | ast.Sub(), int(), int() if max(abs(left), abs(right)) < 2**63:
                return left + right if isinstance(operator, ast.Add) else left - right
            case ast.Mod(), str(), _:
                return self._percent(left, right)
            case ast.Div(), _, str():
                return File(self.joined([left, right], "/"))
        return Unknown()

    def function(self, name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> object:
        match name, arguments:
            case "str" | "int" | "list" | "tuple" | "Template" | "copy" | "deepcopy", [value]:
                return value
            case "dedent" | "cleandoc", [str(text)]:
                return textwrap.dedent(text) if name == "dedent" else inspect.cleandoc(text)
            case "dict", [] | [dict()]:
                return {**dict(*arguments), **keywords}
            case "open" | "Path", [path, *_]:
                return File(as_text(path))
            case "join", [_, *_]:
                return posixpath.join(*map(as_text, arguments))
            case "enumerate", [list(items)]:
                return list(map(list, enumerate(items)))
            case "zip", [_, *_] if all(isinstance(each, list) for each in arguments):
                return list(map(list, zip(*arguments, strict=False)))
            case "range", [_, *_] if all(type(each) is int and each < 10**4 for each in arguments):
                return list(range(*arguments[:2])) if len(arguments) < 3 else Unknown()
        return DATE if name in _MAKE_DATES else Unknown()

    def of_text(
        self, text: str, method: str, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> object:
        if method in ("format", "format_map", "substitute", "safe_substitute"):
            is_mapping = method != "format" and arguments and isinstance(arguments[0], dict)
            values = {**arguments[0], **keywords} if is_mapping else keywords
            if method.startswith("format"):
                return self._format(text, arguments, values)
            self._step(text.count("$") * max(map(len, map(as_text, values.values())), default=0))
            return string.Template(text).safe_substitute({k: as_text(v) for k, v in values.items()})
        if method == "join" and arguments:
            return self.joined(arguments[0], text) if isinstance(arguments[0], list) else Unknown()
        if text == DATE or method in ("decode", "encode"):
            return text
        texts = [each if isinstance(each, int) else plain(as_text(each)) for each in arguments]
        if method == "replace" and len(texts) > 1:
            texts[1] = as_text(arguments[1])
            self._step(len(str(texts[1])) * text.count(str(texts[0])))
        if method in ("lower", "upper") and "${" in text:
            return text  # SQL ignores case, and a variable's name does not
        if method in ("startswith", "endswith") and is_known(text) and is_known(list(arguments)):
            text = plain(text)
        elif method not in _KEEP_TEXT | _OF_TEXT:
            return Unknown()
        try:
            self._step(len(text))
            return getattr(text, method)(*texts)
        except (TypeError, ValueError):
            return Unknown()

    def of_container(self, value: Any, method: str, arguments: Sequence[Any]) -> object:
        match value, method, arguments:
            case (list(), "append", [_]) | (list(), "extend", [list()]):
                self._step(len(value) * 50 if method == "extend" else 0)
                getattr(value, method)(*arguments)
            case dict(), "update", [dict(other)]:
                value.update(other)
            case dict(), "get", [key, *default] if is_known(key) and not isinstance(key, list):
                return value.get(comparable(key), *default[:1])
            case dict(), "items", []:
                return list(map(list, value.items()))
            case dict(), "keys" | "values", []:
                return list(getattr(value, method)())
            case _, "copy", []:
                return value.copy()
        return Unknown()

    def item(self, value: object, key: object) -> object:
        key = comparable(key)
        if isinstance(value, dict) and isinstance(key, str | int) and key in value:
            return value[key]
        if isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
            return value[key]
        if value == DATE:
            return DATE
        return self._named(key) if isinstance(key, str) and is_known(key) else Unknown()

    def _percent(self, text: str, given: object) -> str:
        values = iter(given if isinstance(given, list) else [given])

        def filled(found: re.Match[str]) -> str:
            if found[2] == "%":
                return "%"
            return self.joined(
                [self.item(given, found[1]) if found[1] else next(values, Unknown())]
            )

        return _PERCENT.sub(filled, text)

    def _format(
        self, text: str, arguments: Sequence[object], keywords: Mapping[str, Any]
    ) -> object:
        parts: list[object] = []
        position = 0
        # What is unknown already is written in braces too.
        text = re.sub(r"\$\{([\w.:-]+)\}", r"${{\1}}", text)
        try:
            for literal, name, _, _ in string.Formatter().parse(text):
                parts.append(literal)
                if name is not None:
                    first, *rest = re.split(r"[.\[\]]+", plain(name).rstrip("]"))
                    position += not first
                    key = int(first or position - 1) if first.isdecimal() or not first else first
                    value = self.item(list(arguments) if isinstance(key, int) else keywords, key)
                    for each in rest:
                        value = self.item(value.names if isinstance(value, Scope) else value, each)
                    parts.append(value)
        except ValueError:
            return Unknown()
        return self.joined(parts)
