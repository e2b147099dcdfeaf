"""Rewrites function calls, so that sqlglot keeps their arguments just as they were written."""

from __future__ import annotations

from collections.abc import Callable

from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.data_types import read_type
from spark_atlas_bridge.sql.syntax.kinds import VALUE_ENDS
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import (
    NAMES,
    Group,
    Item,
    kind_at,
    made,
    parenthesized,
    split_at,
    with_commas,
    word,
)

_BUILT_IN = ("system.builtin.", "builtin.")


def rewrite_call(items: list[Item], index: int, out: list[Item]) -> int:
    """The rule for parentheses. A call's name takes the place in the text of the whole call."""
    group = items[index]
    assert isinstance(group, Group)
    if not out or out[-1].token_type not in NAMES or word(out[-1]) == "GROUP":
        out.append(group)
        return index + 1
    first = out.pop()
    name, has_syntax = first.text.lower(), first.token_type is T.VAR
    while len(out) > 1 and out[-1].token_type is T.DOT and out[-2].token_type in NAMES:
        first = out[-2]
        name = f"{first.text.lower()}.{name}"
        del out[-2:]
    if name.startswith(_BUILT_IN):
        name = name.rpartition(".")[2]
    if has_syntax and name in _ARGUMENTS and group.items:
        group = parenthesized(_ARGUMENTS[name](group.items), group)
        name = markers.CAST if _ARGUMENTS[name] is _cast else name
    out += (made(T.VAR, first, markers.UNKNOWN_TO_SQLGLOT + name, group), group)
    return index + 1


def _cast(items: list[Item]) -> list[Item]:
    aliases = [i for i, item in enumerate(items) if item.token_type is T.ALIAS]
    if not aliases:
        raise Cursor(items, len(items)).error("AS and a type")
    keyword = items[aliases[-1]]
    type_ = read_type(Cursor(items, aliases[-1] + 1))
    return [*items[: aliases[-1]], made(T.COMMA, keyword), made(T.STRING, keyword, type_)]


def _extract(items: list[Item]) -> list[Item]:
    return items[2:] if kind_at(items, 1) is T.FROM else items


def _trim(items: list[Item]) -> list[Item]:
    has_side = word(items[0]) in ("BOTH", "LEADING", "TRAILING")
    if has_side and any(item.token_type is T.FROM for item in items):
        items = items[1:]
    return _separated_by_words(items[1:] if kind_at(items, 0) is T.FROM else items)


def _separated_by_words(items: list[Item]) -> list[Item]:
    """As in overlay(a PLACING b FROM c FOR d)."""
    return [
        made(T.COMMA, item)
        if word(item) in ("FROM", "FOR", "PLACING") and kind_at(items, index - 1) in VALUE_ENDS
        else item
        for index, item in enumerate(items)
    ]


def _position(items: list[Item]) -> list[Item]:
    parts = split_at(items, T.IN)
    return with_commas(parts, items[0]) if len(split_at(items)) == 1 else items


def _without_unit(items: list[Item]) -> list[Item]:
    """In dateadd(DAY, 1, ts) the unit is no column, even if the table has one called day."""
    return items[2:] if len(split_at(items)) == 3 and kind_at(items, 1) is T.COMMA else items


def _json_table(items: list[Item]) -> list[Item]:
    """Of (json, 'path' COLUMNS (a INT, b INT)), the JSON and the columns' names are left."""
    cursor = Cursor(items)
    document = cursor.until(",")
    cursor.until("COLUMNS")
    if not cursor.accept("COLUMNS"):
        return items
    names = [[made(T.STRING, items[0], name)] for name in cursor.column_names()]
    return with_commas([document, *names], items[0])


_ARGUMENTS: dict[str, Callable[[list[Item]], list[Item]]] = {
    "cast": _cast,
    "try_cast": _cast,
    "extract": _extract,
    "trim": _trim,
    "position": _position,
    "json_table": _json_table,
    **dict.fromkeys(("substr", "substring", "overlay"), _separated_by_words),
    **dict.fromkeys(("timestampadd", "dateadd", "date_add"), _without_unit),
    **dict.fromkeys(("timestampdiff", "datediff", "date_diff", "timediff"), _without_unit),
}
