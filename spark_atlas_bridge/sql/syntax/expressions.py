"""Rewrites Spark's expression syntax into plain operators, subscripts and calls.

Each rule is given the place of the token that triggers it. It adds to `out`, which holds the
rewritten items so far, and returns the place to go on from.
"""

from __future__ import annotations

from collections.abc import Callable

from spark_atlas_bridge.sql.problems import MAX_NESTING, too_deep
from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.data_types import read_type
from spark_atlas_bridge.sql.syntax.kinds import SIGNS, SYMBOLS, VALUE_ENDS, is_interval_word
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import (
    NAMES,
    STRINGS,
    Group,
    Item,
    call,
    group_at,
    kind_at,
    made,
    parenthesized,
    word,
    word_at,
)

Rule = Callable[[list[Item], int, list[Item]], int]

_LITERAL_TYPES = frozenset({"DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ"})
_PREFIXES = SIGNS | {T.NOT}
_OPERATORS = _PREFIXES | SYMBOLS
_IN_AMOUNTS = SIGNS | STRINGS | {T.NUMBER, T.DOT, T.COLON, T.PLACEHOLDER}
_FRAME_ENDS = frozenset({"PRECEDING", "FOLLOWING", "ROW"})


def last_kind(out: list[Item]) -> T | None:
    return out[-1].token_type if out else None


def _string(items: list[Item], index: int, out: list[Item]) -> int:
    """DATE '2024-01-01' and 'a' 'b' each become one string."""
    first, end = items[index], index + 1
    if out and out[-1].token_type is T.VAR and out[-1].text.upper() in _LITERAL_TYPES:
        first = out.pop()
    text = items[index].text
    if kind_at(items, end) in STRINGS:
        cursor = Cursor(items, index)
        text, end = cursor.string(), cursor.index
    out.append(made(T.STRING, first, markers.STRING + text, items[end - 1]))
    return end


def _interval(items: list[Item], index: int, out: list[Item]) -> int:
    """INTERVAL 1 DAY 2 HOURS becomes a number; of Hive's INTERVAL (n) DAY, (n) is left."""
    if kind_at(items, index + 1) in (T.L_PAREN, *NAMES) and word_at(items, index + 2):
        out.append(parenthesized([items[index + 1]], items[index], items[index + 2]))
        return index + 3
    end = index + 1
    while kind_at(items, end) in STRINGS:  # INTERVAL '1 day' needs no unit after it
        end += 1
    for place in range(end, len(items)):
        if is_interval_word(items[place]):
            end = place + 1
        elif (
            items[place].token_type not in _IN_AMOUNTS and kind_at(items, place - 1) is not T.COLON
        ):
            break
    if end == index + 1:
        raise Cursor(items, end).error("an amount and a unit after INTERVAL")
    out.append(made(T.NUMBER, items[index], "0", items[end - 1]))
    return end


def _double_colon(items: list[Item], index: int, out: list[Item]) -> int:
    if last_kind(out) is T.NUMBER and out[-1].start == items[index].start:
        return index + 2  # the tokenizer's own spelling of a suffix, as in 1L
    cursor = Cursor(items, index + 1)
    type_ = made(T.STRING, items[index], read_type(cursor))
    last = items[cursor.index - 1]
    _subscript(out, call(markers.CAST, [type_], items[index], last), items[index], last)
    return cursor.index


def _colon(items: list[Item], index: int, out: list[Item]) -> int:
    """Either a named parameter, or the path into a variant: `v:a.b` becomes `v[TRUE].a.b`."""
    colon = items[index]
    if last_kind(out) not in VALUE_ENDS:
        cursor = Cursor(items, index + 1)
        cursor.identifier()
        out.append(made(T.STRING, colon, markers.STRING, items[index + 1]))
        return cursor.index
    _subscript(out, [made(T.TRUE, colon)], colon, colon)
    if kind_at(items, index + 1) is not T.L_BRACKET:
        out.append(made(T.DOT, colon))
    return index + 1


def _parameter(items: list[Item], index: int, out: list[Item]) -> int:
    out.append(made(T.STRING, items[index], markers.STRING))
    return index + 1


def _collate(items: list[Item], index: int, out: list[Item]) -> int:
    cursor = Cursor(items, index + 1)
    cursor.name()
    _subscript(out, [made(T.NULL, items[index])], items[index], items[cursor.index - 1])
    return cursor.index


def _bracket(items: list[Item], index: int, out: list[Item]) -> int:
    group = items[index]
    assert isinstance(group, Group)
    _subscript(out, group.items, group, group)
    return index + 1


def _subscript(out: list[Item], inside: list[Item], at: Item, until: Item) -> None:
    if out and out[-1].text.upper() in ("ARRAY", "LIST"):  # sqlglot would drop such a column
        out[-1] = made(T.IDENTIFIER, out[-1], markers.UNKNOWN_TO_SQLGLOT + out[-1].text)
    if len(out) > MAX_NESTING and all(
        each.token_type is T.L_BRACKET for each in out[-MAX_NESTING:]
    ):
        raise too_deep(at.start)
    out.append(Group(inside, at.start, until.end, T.L_BRACKET))


def _prefix(items: list[Item], index: int, out: list[Item]) -> int:
    """Of NOT NOT x one NOT is left: compiled sqlglot recurses with no check on its stack."""
    item, before = items[index], last_kind(out)
    is_unary_plus = item.token_type is T.PLUS and before not in VALUE_ENDS
    if is_unary_plus and kind_at(items, index + 1) is not T.NUMBER:
        item = made(T.TILDE, item)  # sqlglot would drop it, and make a copy of +a
    if before not in (_OPERATORS if item.token_type is T.NOT else _PREFIXES):
        out.append(item)
    return index + 1


def _greater(items: list[Item], index: int, out: list[Item]) -> int:
    """The shift >>> becomes >>, which has the same sources."""
    if last_kind(out) is not T.GT or kind_at(items, index + 1) is not T.GT:
        out.append(items[index])
    return index + 1


def _like(items: list[Item], index: int, out: list[Item]) -> int:
    out.append(items[index])
    quantified = word_at(items, index + 1) in ("ANY", "SOME", "ALL") and group_at(items, index + 2)
    return index + (2 if quantified else 1)


def _grouping_sets(items: list[Item], index: int, out: list[Item]) -> int:
    """To sqlglot `a GROUPING SETS (...)` is `a, GROUPING SETS (...)`, where each set has `a`."""
    at = items[index]
    if last_kind(out) not in (None, T.COMMA, T.GROUP_BY):
        out += (made(T.COMMA, at), *call(markers.ONLY_SETS, [], at), made(T.COMMA, at))
    out.append(at)
    return index + 1


def _over(items: list[Item], index: int, out: list[Item]) -> int:
    out.append(items[index])
    if group := group_at(items, index + 1):
        out.append(_window(group))
        return index + 2
    return index + 1


def _window_clause(items: list[Item], index: int, out: list[Item]) -> int:
    out.append(items[index])
    while kind_at(items, index + 2) is T.ALIAS and index + 3 < len(items):
        group = group_at(items, index + 3)
        out += (*items[index + 1 : index + 3], _window(group) if group else items[index + 3])
        index += 4
        if kind_at(items, index) is not T.COMMA:
            return index
        out.append(items[index])
    return index + 1


def _window(group: Group) -> Group:
    """A window without its frame, whose bounds are constants."""
    items = group.items
    if word_at(items, len(items) - 1) in _FRAME_ENDS:
        frames = [i for i, item in enumerate(items) if word(item) in ("ROWS", "RANGE")]
        items = items[: frames[-1]] if frames else items
    if kind_at(items, 0) is T.CLUSTER_BY:
        items = [made(T.PARTITION_BY, items[0]), *items[1:]]
    return parenthesized(items, group)


RULES: dict[T, Rule] = {
    **dict.fromkeys(STRINGS, _string),
    **dict.fromkeys(_PREFIXES, _prefix),
    T.INTERVAL: _interval,
    T.DCOLON: _double_colon,
    T.COLON: _colon,
    T.PLACEHOLDER: _parameter,
    T.COLLATE: _collate,
    T.L_BRACKET: _bracket,
    T.GT: _greater,
    T.LIKE: _like,
    T.ILIKE: _like,
    T.GROUPING_SETS: _grouping_sets,
    T.OVER: _over,
    T.WINDOW: _window_clause,
}
