"""Queries in a database's own dialect: those sent over JDBC, and the text of its views."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

from spark_atlas_bridge.lineage.model import Dataset
from spark_atlas_bridge.sql.masking import dialect_of, mask_tokens
from spark_atlas_bridge.sql.problems import MAX_NESTING, SqlError, check_length, contained, too_deep
from spark_atlas_bridge.sql.resolve.queries import Resolver
from spark_atlas_bridge.sql.resolve.relation import Table, stored_table
from spark_atlas_bridge.sql.resolve.scope import Name
from spark_atlas_bridge.sql.syntax.parser import Parser
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import QUERY_STARTS, kind_at, made, word_at

_OPENERS = (T.L_PAREN, T.L_BRACKET, T.CASE)
_CLOSERS = (T.R_PAREN, T.R_BRACKET, T.END)


class _Tables:
    def __init__(self, source: Callable[[Name], Dataset]) -> None:
        self._source = source

    def table(self, name: Name) -> Table:
        dataset = self._source(name)
        parts = max(dataset.id.parts, name, key=len)
        return stored_table(dataset, tuple([part.lower() for part in parts]))

    def setting(self, key: str) -> str:
        return ""

    def variable(self, name: Name) -> None:
        return None

    def function(self, name: str) -> None:
        return None


class _Texts(Parser):
    """Expressions as sqlglot writes them, since the rewrites that keep positions are Spark's."""

    def __init__(self, dialect: Dialect) -> None:
        super().__init__("")
        self._dialect = dialect

    def call_text(self, call: exp.Expr) -> str:
        return mask_tokens(self._dialect.generate(call, comments=False), self._dialect)

    def item_text(self, select: exp.Expr, position: int) -> str:
        return self.call_text(select.expressions[position].unalias())


def trace(text: str, dialect_name: str, source: Callable[[Name], Dataset]) -> Table:
    """`source` is given table names in their written case."""
    check_length(len(text))
    dialect = dialect_of(dialect_name)
    with contained():
        resolver = Resolver(_Tables(source), _Texts(dialect), is_spark=False)
        query = _parse(text, dialect)
        return resolver.trace(query)


def _parse(text: str, dialect: Dialect) -> exp.Expr:
    try:
        tokens = dialect.tokenize(text)
        _make_safe(tokens)
        tokens = list(_as_typed(tokens, dialect))
        trees = [tree for tree in dialect.parser().parse(tokens, text) if tree]
    except SqlglotError:
        raise SqlError("the query's syntax is not understood") from None
    if len(trees) != 1 or not isinstance(trees[0], exp.Query):
        raise SqlError("expected one query")
    aliases = {alias.name for alias in trees[0].find_all(exp.TableAlias)}
    for column in trees[0].find_all(exp.Column):
        if column.db and column.table in aliases:  # MySQL 8 stores db.alias.column
            column.set("db", None)
    return trees[0]


def _as_typed(tokens: list[Token], dialect: Dialect) -> Iterator[Token]:
    """Undoes the spellings that MySQL stores views in, which sqlglot does not read."""
    pseudocolumns = dialect.PSEUDOCOLUMNS - {"LEVEL"}  # such as Oracle's ROWNUM
    in_bare_match = False
    for index, token in enumerate(tokens):
        before, here, after = (word_at(tokens, index + step) for step in (-1, 0, 1))
        if (before, here) == ("FROM", "DUAL") or (here, after) == ("FROM", "DUAL"):
            continue
        if here == "AGAINST" and in_bare_match:
            in_bare_match = False
            yield made(T.R_PAREN, token, ")")
        if here in pseudocolumns and before not in (".", "AS"):
            token = made(T.NULL, token)
        elif (here, after) == ("DEFAULT", "("):
            token = made(T.VAR, token, "default_of")
        elif before == "(" and word_at(tokens, index - 2) == "GET_FORMAT":
            token = made(T.NULL, token)
        yield token
        if here == "MATCH" and kind_at(tokens, index + 1) is T.IDENTIFIER and not after:
            in_bare_match = True
            yield made(T.L_PAREN, token, "(")


def _make_safe(tokens: list[Token]) -> None:
    """Refuses what would overflow sqlglot's stack, and keeps it from logging text or JSON paths."""
    if not tokens or tokens[0].token_type not in {*QUERY_STARTS, T.L_PAREN}:
        raise SqlError("expected one query")
    depth = 0
    for before, token in pairwise(tokens):
        depth += (before.token_type in _OPENERS) - (before.token_type in _CLOSERS)
        if depth > MAX_NESTING:
            raise too_deep()
        if token.token_type is T.STRING and before.token_type in (T.COMMA, T.ARROW, T.DARROW):
            token.text = "$"
