"""Applies the rewrites and has sqlglot parse the result."""

from __future__ import annotations

from collections import Counter
from typing import cast

from sqlglot import exp
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import Token

from spark_atlas_bridge.sql.masking import mask_but, mask_code
from spark_atlas_bridge.sql.problems import MAX_NESTING, SqlError, too_deep
from spark_atlas_bridge.sql.syntax import conditions, expressions, markers, relations
from spark_atlas_bridge.sql.syntax.keywords import quote_names
from spark_atlas_bridge.sql.syntax.kinds import kinds_of, places_of
from spark_atlas_bridge.sql.syntax.queries import needs_rewriting, rewrite_query, select_list_end
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import (
    CLOSERS,
    KEYWORDS,
    SET_OPERATORS,
    SQLGLOT,
    Group,
    Item,
    kind_at,
    made,
    split_at,
)

_RULES = expressions.RULES | relations.RULES
# Beside these the resolver searches and compares whole trees, so conditions must stay as written.
_NEEDS_VERBATIM = frozenset({T.PIVOT, T.UNPIVOT, T.GROUPING_SETS})
_VISITED = frozenset({T.L_PAREN, T.L_BRACKET, T.SELECT, T.CASE, T.END, T.ARROW})
_NOT_PLAIN = frozenset({*_RULES, *_VISITED, *KEYWORDS.values(), T.PIPE_GT})
_MAX_EXPRESSION_LENGTH = 2000
_SYNTAX_ERROR = "syntax error"


class Parser:
    """Parses the pieces of one statement, and can tell how each of their parts was written."""

    def __init__(self, code: str, twins: frozenset[str] = frozenset()) -> None:
        """`twins` are the names that the statement spells in two ways, if case tells them apart."""
        self._code = code
        self.twins = twins
        self.shown_keys: dict[int, str] = {}  # what expressions show of JSON paths, by their start
        # sqlglot keeps no positions for most nodes, but it moves a SELECT token's comment to its
        # node. Ours is a number, under which the select list's items are kept here.
        self._select_lists: list[tuple[list[Item], int]] = []
        self._split_lists: dict[int, list[list[Item]]] = {}
        self._names_are_quoted = False

    def quote_names(self, statement: list[Item]) -> None:
        """For a write whose fixed words stand among names, before it is cut into pieces."""
        self._names_are_quoted = quote_names(statement, "statement")

    def query(self, items: list[Item]) -> exp.Expr:
        tree = self._parse(items)
        if not isinstance(tree, (exp.Select, exp.SetOperation, exp.Subquery)):
            raise SqlError("expected a query", items[0].start)
        return tree

    def expression(self, items: list[Item]) -> exp.Expr:
        if not items:
            raise SqlError("an expression is missing")
        select = self._parse([made(T.SELECT, items[0]), *items])
        clauses = [key for key, value in select.args.items() if value]
        if clauses != ["expressions"] or len(select.expressions) != 1:
            raise SqlError("expected one expression", items[0].start)
        expression: exp.Expr = select.expressions[0]
        return expression

    def masked(self, start: int, end: int) -> str:
        if self.shown_keys:
            return mask_but(self._code, start, end + 1, self.shown_keys)
        return mask_code(self._code[start : end + 1])

    def text_between(self, start: int, end: int) -> str:
        """Masked and on one line."""
        text = " ".join(self.masked(start, end).split())
        return text if len(text) <= _MAX_EXPRESSION_LENGTH else f"{text[:_MAX_EXPRESSION_LENGTH]}…"

    def call_text(self, call: exp.Expr) -> str:
        return self.text_between(call.meta.get("start", 0), call.meta.get("end", -1))

    def item_text(self, select: exp.Expr, position: int) -> str:
        """One item of a select list, without its alias."""
        listed = self._items(int(select.comments[0])) if select.comments else []
        if len(listed) != len(select.expressions):  # as with the comma of a::MAP<INT, INT>
            return ""
        items = listed[position]
        if isinstance(select.expressions[position], (exp.Alias, exp.Aliases)):
            items = items[: -2 if kind_at(items, len(items) - 2) is T.ALIAS else -1]
        return self.text_between(items[0].start, items[-1].end)

    def _items(self, number: int) -> list[list[Item]]:
        if number not in self._split_lists:
            items, start = self._select_lists[number]
            start += kind_at(items, start) in (T.DISTINCT, T.ALL)
            parts = split_at(items[start : select_list_end(items, start)])
            self._split_lists[number] = [part for part in parts if part]
        return self._split_lists[number]

    def _parse(self, items: list[Item]) -> exp.Expr:
        if not items:
            raise SqlError("a query is missing")
        if not self._names_are_quoted:
            quote_names(items, "query")
        flat: list[Item] = []
        self._flatten(items, flat, 0, shortens=True)
        tokens = cast(list[Token], flat)
        try:
            tree = next(iter(SQLGLOT.parser.parse(tokens, self._code)), None)
        except ParseError as error:
            raise SqlError(_SYNTAX_ERROR, _offset_of(error, tokens)) from None
        finally:
            SQLGLOT.parser.reset()
        if tree is None:
            raise SqlError(_SYNTAX_ERROR, items[0].start)
        return tree

    def _flatten(self, items: list[Item], out: list[Item], depth: int, shortens: bool) -> None:
        """Adds the rewritten tokens to `out`, with brackets in place of groups."""
        kinds = kinds_of(items)
        if _NOT_PLAIN.isdisjoint(kinds):
            out += items
            return
        if len(items) > MAX_NESTING and _nests_without_brackets(kinds):
            raise too_deep(items[0].start)
        present = set(kinds)
        shortens = shortens and present.isdisjoint(_NEEDS_VERBATIM)
        items = _rewrite(items, kinds, present, shortens)
        nested = taken = 0
        for index in [i for i, item in enumerate(items) if item.token_type in _VISITED]:
            item = items[index]
            out += items[taken:index]
            taken = index + 1
            if depth + nested > MAX_NESTING:
                raise too_deep(item.start)
            if isinstance(item, Group):
                kind, start, end = item.token_type, item.start, item.end
                out.append(Token(kind, "(", 1, start, start, start))
                self._flatten(item.items, out, depth + nested + 1, shortens)
                out.append(Token(CLOSERS[kind], ")", 1, end, end, end))
            elif item.token_type is T.SELECT:
                select = made(T.SELECT, item)
                select.comments = [str(len(self._select_lists))]
                self._select_lists.append((items, index + 1))
                out.append(select)
            else:
                nested = max(0, nested + (-1 if item.token_type is T.END else 1))
                out.append(item)
        out += items[taken:]


def _nests_without_brackets(kinds: list[T | None]) -> bool:
    """sqlglot would follow FROM SELECT a FROM SELECT ... until the stack overflows."""
    counts = Counter(kinds)
    expected = sum(counts[kind] for kind in (*SET_OPERATORS, T.PIPE_GT, T.DISTINCT))
    return max(counts[T.SELECT], counts[T.FROM]) > expected + MAX_NESTING


def _rewrite(
    items: list[Item], kinds: list[T | None], present: set[T | None], shortens: bool
) -> list[Item]:
    """The items of one pair of brackets; those further in wait for their own turn."""
    if is_rewritten := needs_rewriting(kinds, present):
        items = rewrite_query(items, present)
        kinds = kinds_of(items)
    if shortens and not present.isdisjoint(conditions.OPENERS):
        items = conditions.shortened(items, kinds)
        kinds = kinds_of(items)
    out: list[Item] = []
    taken = 0
    for index in places_of(_RULES, kinds):
        if index >= taken:
            out += items[taken:index]
            taken = _RULES[items[index].token_type](items, index, out)
    out += items[taken:]
    may_join = T.JOIN in present or is_rewritten
    has_open_joins = may_join and kinds.count(T.JOIN) > kinds.count(T.ON)
    return relations.close_joins(out) if has_open_joins else out


def _offset_of(error: ParseError, tokens: list[Token]) -> int | None:
    """Where sqlglot stopped. Its message quotes the SQL, so nothing else is taken from it."""
    place = (error.errors[0]["line"], error.errors[0]["col"]) if error.errors else None
    return next((token.start for token in tokens if (token.line, token.col) == place), None)


def name_of(identifier: exp.Expr) -> str:
    """The lower-case name of an identifier, or of the function in a call."""
    name = identifier.args.get("this")
    if type(name) is str:
        if name >= "A":
            return name.lower()
        if name[:1] == markers.UNKNOWN_TO_SQLGLOT:
            return name.lstrip(markers.UNKNOWN_TO_SQLGLOT).lower()
    return written_name(identifier).lower()


def written_name(identifier: exp.Expr) -> str:
    name = identifier.name
    if name >= "A":
        return name
    if name.startswith(markers.STRING) or (name.isdigit() and not identifier.args.get("quoted")):
        raise SqlError("a literal stands where a name must", identifier.meta.get("start"))
    return name.lstrip(markers.UNKNOWN_TO_SQLGLOT)


def text_of(literal: exp.Expr) -> str:
    return literal.name.lstrip(markers.STRING)
