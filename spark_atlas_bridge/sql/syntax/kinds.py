"""Classes of tokens, and where an expression ends once its names are quoted."""

from __future__ import annotations

from collections.abc import Container
from operator import attrgetter

from spark_atlas_bridge.sql.syntax.grammar import INTERVAL_UNITS
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import NAMES, STRINGS, Group, Item, is_query, word

SIGNS = frozenset({T.PLUS, T.DASH, T.TILDE})
SYMBOLS = SIGNS | {
    *(T.STAR, T.SLASH, T.MOD, T.DPIPE, T.AMP, T.PIPE, T.CARET),
    *(T.EQ, T.NEQ, T.LT, T.LTE, T.GT, T.GTE, T.NULLSAFE_EQ, T.ARROW, T.FARROW),
}
VALUE_ENDS = frozenset(
    {*NAMES, *STRINGS, T.NULL, T.TRUE, T.FALSE, T.NUMBER, T.HEX_STRING}
    | {T.L_PAREN, T.L_BRACKET, T.END}
)
JOIN_WORDS = frozenset(
    {T.NATURAL, T.INNER, T.CROSS, T.LEFT, T.RIGHT, T.FULL, T.OUTER, T.SEMI, T.ANTI}
)
_INFIXES = SYMBOLS | {
    *(T.AND, T.OR, T.IS, T.IN, T.LIKE, T.ILIKE, T.RLIKE, T.BETWEEN, T.DIV, T.ESCAPE, T.COLLATE),
    *(T.DOT, T.DCOLON, T.COLON, T.NOT),
}
_KIND = attrgetter("token_type")


def kinds_of(items: list[Item]) -> list[T | None]:
    """With None at the end, which serves as both the kind before the first and after the last."""
    kinds: list[T | None] = list(map(_KIND, items))
    kinds.append(None)
    return kinds


def places_of(wanted: Container[T | None], kinds: list[T | None]) -> list[int]:
    return [index for index, kind in enumerate(kinds) if kind in wanted]


def holds_only_literals(group: Item) -> bool:
    """As (1, 'a') does."""
    kinds = kinds_of(group.items) if isinstance(group, Group) else []
    is_list = len(kinds) % 2 == 0 and {T.COMMA}.issuperset(kinds[1:-1:2])
    return is_list and {T.STRING, T.NUMBER}.issuperset(kinds[::2])


def is_interval_word(item: Item) -> bool:
    return item.token_type is T.VAR and (word(item) in INTERVAL_UNITS or word(item) == "TO")


def expression_end(items: list[Item], start: int) -> int:
    """The place just after the expression that starts at `start`."""
    wants_value, cases = True, 0
    for index in range(start, len(items)):
        kind = items[index].token_type
        cases += (kind is T.CASE) - (kind is T.END and cases > 0)
        if cases or wants_value:
            wants_value = kind not in VALUE_ENDS and kind not in (T.PLACEHOLDER, T.UNKNOWN)
        elif kind in _INFIXES:
            wants_value = True
        elif not _continues_value(items, index):
            return index
    return len(items)


def _continues_value(items: list[Item], index: int) -> bool:
    kind, before = items[index].token_type, items[index - 1].token_type
    if kind is T.L_PAREN:
        return before in NAMES and not is_query(items[index])
    if kind in STRINGS or kind is T.NUMBER:
        return before in NAMES or before in STRINGS
    return kind is T.L_BRACKET or is_interval_word(items[index])
