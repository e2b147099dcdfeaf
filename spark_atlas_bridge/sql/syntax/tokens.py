"""Spark's tokens, nested by their brackets."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterable, Sequence
from typing import ClassVar

from sqlglot.dialects.spark import Spark
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from spark_atlas_bridge.sql.problems import MAX_NESTING, SqlError, too_deep
from spark_atlas_bridge.sql.syntax.long_lists import without_long_lists
from spark_atlas_bridge.sql.syntax.token_types import T

_WORDS = """
    ALL AND ANTI ASC BETWEEN CASE COLLATE CROSS CUBE DESC DISTINCT DIV ELSE END ESCAPE EXCEPT EXISTS
    FALSE FILTER FROM FULL HAVING ILIKE IN INNER INTERSECT INTERVAL IS JOIN LATERAL LEFT LIKE LIMIT
    NATURAL NOT NULL OFFSET ON OR OUTER OVER PIVOT QUALIFY RECURSIVE RIGHT RLIKE ROLLUP SELECT SEMI
    TABLE THEN TRUE UNION UNKNOWN UNPIVOT USING VALUES WHEN WHERE WINDOW WITH
"""
_PHRASES = "CLUSTER_BY DISTRIBUTE_BY GROUP_BY GROUPING_SETS ORDER_BY PARTITION_BY SORT_BY"
NEAREST = T.NEXT  # any type that Spark has no other use for
KEYWORDS = {
    **{word.replace("_", " "): getattr(T, word) for word in (_WORDS + _PHRASES).split()},
    "AS": T.ALIAS,
    "MINUS": T.EXCEPT,
    "REGEXP": T.RLIKE,
    "TABLESAMPLE": T.TABLE_SAMPLE,
    "ASOF JOIN": T.JOIN,
    "MATCH_CONDITION": T.MATCH_CONDITION,
    "APPROX NEAREST": NEAREST,
    "EXACT NEAREST": NEAREST,
}
_OPERATORS = ("==", "::", "||", "|>", ">=", "<=", "<>", "!=", "<=>", "->", "=>")
_NUMBER_SUFFIX = "\0"


class _Tokenizer(Spark.Tokenizer):
    """Knows only the keywords of Spark's queries, so that any other word is a name."""

    KEYWORDS: ClassVar[dict[str, T]] = {
        **KEYWORDS,
        **{operator: Spark.Tokenizer.KEYWORDS[operator] for operator in _OPERATORS},
        "!>": T.LTE,
        "!<": T.GTE,
        _NUMBER_SUFFIX: T.VAR,
    }
    NUMERIC_LITERALS: ClassVar[dict[str, str]] = dict.fromkeys(
        Spark.Tokenizer.NUMERIC_LITERALS, _NUMBER_SUFFIX
    )


class Group:
    """The items between two brackets. It stands among tokens as its opening bracket."""

    __slots__ = ("end", "items", "roles_as_query", "start", "symbols", "token_type")
    text = ""

    def __init__(self, items: list[Item], start: int, end: int, kind: T = T.L_PAREN) -> None:
        self.token_type = kind
        self.items = items
        self.start = start
        self.end = end
        # `keywords` works these out on its way up, and uses them on its way down.
        self.symbols: list[str] = []
        self.roles_as_query: list[tuple[int, str]] | None = None


Item = Token | Group

NAMES = frozenset({T.VAR, T.IDENTIFIER})
STRINGS = frozenset({T.STRING, T.RAW_STRING})
_QUOTED = STRINGS | {T.IDENTIFIER}
SET_OPERATORS = frozenset({T.UNION, T.EXCEPT, T.INTERSECT})
ORGANIZERS = frozenset(
    {T.ORDER_BY, T.SORT_BY, T.CLUSTER_BY, T.DISTRIBUTE_BY, T.WINDOW, T.LIMIT, T.OFFSET}
)
CLAUSES = ORGANIZERS | SET_OPERATORS | {T.WHERE, T.GROUP_BY, T.HAVING, T.QUALIFY}
QUERY_STARTS = frozenset({T.SELECT, T.WITH, T.FROM, T.VALUES, T.TABLE})


class _Sqlglot(threading.local):
    """They are slow to make and hold state, so each thread keeps a pair."""

    def __init__(self) -> None:
        dialect = Spark()
        self.tokenizer = _Tokenizer(dialect)
        self.parser = dialect.parser()


SQLGLOT = _Sqlglot()
_TEXTS = {kind: kind.name for kind in TokenType} | {T.ALIAS: "AS"}
CLOSERS = {T.L_PAREN: T.R_PAREN, T.L_BRACKET: T.R_BRACKET}
_FOREIGN = frozenset({T.L_BRACE, T.R_BRACE, T.PARAMETER, T.HASH, T.BACKSLASH, T.SEMICOLON})
_NESTING = frozenset({*CLOSERS, *CLOSERS.values(), *_FOREIGN})


def tokenize(code: str) -> list[Item]:
    """`code` is one statement without comments."""
    try:
        tokens = SQLGLOT.tokenizer.tokenize(without_long_lists(code))
    except TokenError:
        raise SqlError("a literal or a quoted name is malformed") from None
    items: list[Item] = []
    enclosing: list[tuple[Token, list[Item]]] = []
    taken = 0
    for index in [i for i, token in enumerate(tokens) if token.token_type in _NESTING]:
        items += tokens[taken:index]
        token, taken = tokens[index], index + 1
        if token.token_type in CLOSERS:
            enclosing.append((token, items))
            items = []
            if len(enclosing) > MAX_NESTING:
                raise too_deep(token.start)
        elif enclosing and token.token_type is CLOSERS[enclosing[-1][0].token_type]:
            opener, outer = enclosing.pop()
            outer.append(Group(items, opener.start, token.end, opener.token_type))
            items = outer
        elif code.startswith(("{{", "{%"), token.start):
            raise SqlError("this is a template; render it first", token.start)
        else:
            raise SqlError(f"unexpected {token.text}", token.start)
    if enclosing:
        raise SqlError("a bracket is never closed", enclosing[-1][0].start)
    items += tokens[taken:]
    tokens.clear()  # the tokenizer would keep them alive
    return items


def word(item: Item) -> str:
    """The text in upper case, or nothing for what is quoted and so never a keyword."""
    return "" if item.token_type in _QUOTED else item.text.upper()


def kind_at(items: Sequence[Item], index: int) -> T | None:
    return items[index].token_type if 0 <= index < len(items) else None


def word_at(items: Sequence[Item], index: int) -> str:
    return word(items[index]) if 0 <= index < len(items) else ""


def group_at(items: Sequence[Item], index: int) -> Group | None:
    """The parenthesized group at this place, if there is one."""
    item = items[index] if 0 <= index < len(items) else None
    return item if isinstance(item, Group) and item.token_type is T.L_PAREN else None


def find(items: Sequence[Item], kinds: Collection[T], start: int = 0) -> int:
    """The place of the first item of these kinds, or the length if there is none."""
    return next((i for i in range(start, len(items)) if items[i].token_type in kinds), len(items))


def split_at(items: Iterable[Item], separator: T = T.COMMA) -> list[list[Item]]:
    parts: list[list[Item]] = [[]]
    for item in items:
        if item.token_type is separator:
            parts.append([])
        else:
            parts[-1].append(item)
    return parts


def is_query(item: Item) -> bool:
    """Whether this is a query in parentheses."""
    while isinstance(item, Group) and item.items:
        first, second = item.items[0], kind_at(item.items, 1)
        if not isinstance(first, Group):
            return first.token_type in QUERY_STARTS and second not in (None, T.COMMA)
        if second is not None and second not in CLAUSES and second is not T.PIPE_GT:
            break
        item = first
    return False


def made(kind: T, at: Item, text: str = "", until: Item | None = None) -> Token:
    """A new token, which takes the place in the text of `at`, or of `at` to `until`."""
    start = at.start
    return Token(
        kind, text or _TEXTS[kind], 1, start, start, at.end if until is None else until.end
    )


def parenthesized(items: list[Item], at: Item, until: Item | None = None) -> Group:
    return Group(items, at.start, (until or at).end)


def call(name: str, arguments: list[Item], at: Item, until: Item | None = None) -> list[Item]:
    return [made(T.VAR, at, name), parenthesized(arguments, at, until)]


def with_commas(parts: Iterable[Sequence[Item]], at: Item) -> list[Item]:
    comma = made(T.COMMA, at)
    return [item for part in parts for item in (comma, *part)][1:]
