"""Rewrites what may stand in a FROM clause into one flat list of joins.

The rules have the form of those in `expressions`.
"""

from __future__ import annotations

from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.calls import rewrite_call
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.expressions import Rule, last_kind
from spark_atlas_bridge.sql.syntax.kinds import JOIN_WORDS, expression_end, holds_only_literals
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import (
    CLAUSES,
    NAMES,
    NEAREST,
    Group,
    Item,
    call,
    find,
    group_at,
    is_query,
    kind_at,
    made,
    parenthesized,
    with_commas,
    word,
    word_at,
)

_TRAVEL = frozenset({"VERSION", "SYSTEM_VERSION", "TIMESTAMP", "SYSTEM_TIME"})
_AFTER_JOINED = CLAUSES | JOIN_WORDS | {T.ON, T.USING, T.JOIN, T.COMMA, T.PIVOT, T.UNPIVOT}

_BIN_COLUMNS = ("BIN_START", "BIN_END", "BIN_DISTRIBUTE_RATIO")


def select_all_from(at: Item) -> list[Item]:
    return [made(T.SELECT, at), made(T.STAR, at, "*"), made(T.FROM, at)]


def _step(name: str, arguments: list[Item], at: Item, until: Item, out: list[Item]) -> None:
    """Joins the call of a marker to the clause."""
    out += (made(T.CROSS, at), made(T.JOIN, at))
    _add_call(call(name, arguments, at, until), out)


def _add_call(name_and_arguments: list[Item], out: list[Item]) -> None:
    out.append(name_and_arguments[0])
    rewrite_call(name_and_arguments, 1, out)


def _tuple(items: list[Item], at: Item) -> list[Item]:
    """The trailing comma makes sqlglot give a tuple even for one item."""
    return [parenthesized([*items, made(T.COMMA, at)], at)]


def _values(items: list[Item], index: int, out: list[Item]) -> int:
    end = expression_end(items, index + 1)
    while kind_at(items, end) is T.COMMA:
        end = expression_end(items, end + 1)
    if last_kind(out) not in (T.FROM, T.JOIN, T.COMMA, T.LATERAL):
        out += select_all_from(items[index])
    _add_call(call(markers.VALUES, items[index + 1 : end], items[index], items[end - 1]), out)
    return end


def _table(items: list[Item], index: int, out: list[Item]) -> int:
    """The query TABLE t, or the argument TABLE(t) of a table function."""
    keyword, group = items[index], group_at(items, index + 1)
    if group is None and last_kind(out) not in (T.COMMA, T.FARROW):
        out += select_all_from(keyword)
        return index + 1
    end = index + 2 if group else expression_end(items, index + 1)
    source = group.items if group and not is_query(group) else items[index + 1 : end]
    out.append(parenthesized([*select_all_from(keyword), *source], keyword, items[end - 1]))
    return find(items, {T.COMMA}, end)  # its partitioning uses columns that count already


def _lateral(items: list[Item], index: int, out: list[Item]) -> int:
    cursor = Cursor(items, index + 1)
    if not cursor.accept("VIEW"):
        out.append(items[index])
        return index + 1
    cursor.accept("OUTER")
    start = cursor.index
    if cursor.kind not in NAMES:
        raise cursor.error("a generator")
    cursor.name()
    cursor.group()
    generator = items[start : cursor.index]
    _step(markers.LATERAL_VIEW, generator, generator[0], generator[-1], out)
    at = generator[-1]
    # Spark takes the AS of `explode(a) AS x` for the table's name.
    out += (made(T.ALIAS, at), made(T.IDENTIFIER, at, cursor.identifier()))
    if cursor.accept("AS") or cursor.kind in NAMES:
        names = [[made(T.IDENTIFIER, at, name)] for name in cursor.separated(Cursor.identifier)]
        out.append(parenthesized(with_commas(names, at), at))
    return cursor.index


def _pivot(items: list[Item], index: int, out: list[Item]) -> int:
    keyword, cursor = items[index], Cursor(items, index + 1)
    keeps_nulls = cursor.accept("INCLUDE NULLS", "EXCLUDE NULLS") == "INCLUDE NULLS"
    inside = cursor.group()
    first = inside.until("FOR")
    inside.expect("FOR")
    second = inside.until("IN")
    inside.expect("IN")
    third = inside.group().items
    inside.expect_end()
    if not (first and second and third):
        raise inside.error("a list before FOR, before IN and after IN")
    is_pivot = keyword.token_type is T.PIVOT
    lists = [first if is_pivot else _unwrapped(first), _unwrapped(second), third]
    flag = [made(T.TRUE if keeps_nulls else T.FALSE, keyword)]
    arguments = with_commas([*(_tuple(each, keyword) for each in lists), flag], keyword)
    shown = first if is_pivot else third
    _step(markers.PIVOT if is_pivot else markers.UNPIVOT, arguments, shown[0], shown[-1], out)
    return cursor.index


def _parentheses(items: list[Item], index: int, out: list[Item]) -> int:
    """The list of `a IN (1, 2)` becomes (NULL), which is quicker to parse."""
    before = last_kind(out)
    if before is T.VAR and word(out[-1]) == "BY" and word_at(out, len(out) - 2) == "BIN":
        return _bin_by(items, index, out)
    if before is T.IN and holds_only_literals(items[index]):
        out.append(parenthesized([made(T.NULL, items[index])], items[index]))
        return index + 1
    return rewrite_call(items, index, out)


def _bin_by(items: list[Item], index: int, out: list[Item]) -> int:
    """BIN BY (RANGE a TO b BIN WIDTH w DISTRIBUTE UNIFORM (c) BIN_START AS d)"""
    keyword, inside = out[-2], Cursor(items, index).group()
    del out[-2:]
    inside.expect("RANGE")
    start = inside.until("TO")
    inside.expect("TO")
    bounds = with_commas([start, inside.until("BIN")], keyword)
    inside.until("DISTRIBUTE")  # the width and the origin are constants
    inside.expect("DISTRIBUTE UNIFORM")
    distributed = inside.group().items
    names = [inside.identifier() if inside.accept(f"{each} AS") else each for each in _BIN_COLUMNS]
    inside.expect_end()
    added = with_commas(([made(T.IDENTIFIER, keyword, name)] for name in names), keyword)
    lists = (_tuple(each, keyword) for each in (bounds, distributed, added))
    _step(markers.BIN_BY, with_commas(lists, keyword), keyword, items[index], out)
    return index + 1


def _unwrapped(items: list[Item]) -> list[Item]:
    return items[0].items if len(items) == 1 and isinstance(items[0], Group) else items


def _sample(items: list[Item], index: int, out: list[Item]) -> int:
    return index + (4 if word_at(items, index + 2) == "REPEATABLE" else 2)


def _alias(items: list[Item], index: int, out: list[Item]) -> int:
    """Drops time travel: t [FOR] VERSION AS OF 3."""
    if not (out and out[-1].text.upper() in _TRAVEL and word_at(items, index + 1) == "OF"):
        out.append(items[index])
        return index + 1
    del out[-2 if word_at(out, len(out) - 2) == "FOR" else -1 :]
    return expression_end(items, index + 2)


def _with(items: list[Item], index: int, out: list[Item]) -> int:
    """Drops a table's options, as in t WITH ('split-size' = 5), and marks WITH ORDINALITY."""
    if group_at(items, index + 1):
        return index + 2
    # These change no lineage, and after them sqlglot takes UNION (...) for one more key.
    if kind_at(items, index + 1) in (T.CUBE, T.ROLLUP):
        return index + 2
    if word_at(items, index + 1) == "ORDINALITY" and len(out) > 1:
        out[-2] = made(T.VAR, out[-2], markers.NUMBERED_UNNEST)
        return index + 2
    out.append(items[index])
    return index + 1


def _nearest(items: list[Item], index: int, out: list[Item]) -> int:
    """In JOIN t EXACT NEAREST 2 BY DISTANCE x, the ranking chooses rows as a condition does."""
    cursor = Cursor(items, index + 1)
    cursor.until("BY")
    cursor.expect("BY DISTANCE", "BY SIMILARITY")
    out.append(made(T.ON, items[index]))
    return cursor.index


def close_joins(items: list[Item]) -> list[Item]:
    """Gives ON TRUE to joins that have no condition, each of which doubles sqlglot's time."""
    out: list[Item] = []
    is_open = natural = False
    for item in items:
        kind = item.token_type
        if is_open and kind in _AFTER_JOINED:
            is_open = False
            if kind not in (T.ON, T.USING):
                out += (made(T.ON, item), made(T.TRUE, item))
        if kind is T.JOIN:
            is_open, natural = not natural, False
        natural = natural or kind is T.NATURAL
        out.append(item)
    return out


def without_streams(items: list[Item]) -> list[Item]:
    """Drops the keyword of FROM STREAM t. Outside a pipeline, a table may be called stream."""
    return [
        Group(without_streams(item.items), item.start, item.end, item.token_type)
        if isinstance(item, Group)
        else item
        for index, item in enumerate(items)
        if word(item) != "STREAM"
        or kind_at(items, index - 1) not in (T.FROM, T.JOIN)
        or kind_at(items, index + 1) not in (*NAMES, T.L_PAREN)
    ]


def split_ctes(items: list[Item]) -> tuple[list[Item], list[Item]]:
    """The WITH clause that the items start with, in the form that sqlglot reads, and the rest."""
    if kind_at(items, 0) is not T.WITH or group_at(items, 1):
        return [], items
    cursor = Cursor(items, 1)
    cursor.accept("RECURSIVE")
    clause = items[: cursor.index]
    while True:
        at = items[cursor.index - 1]
        clause.append(made(T.IDENTIFIER, at, cursor.identifier()))
        if cursor.kind is T.L_PAREN and not is_query(items[cursor.index]):
            clause.append(cursor.take())
        if cursor.accept("MAX RECURSION LEVEL"):
            cursor.take()
        cursor.accept("AS")
        cursor.group()
        clause += (made(T.ALIAS, at), items[cursor.index - 1])
        if cursor.kind is not T.COMMA:
            return clause, cursor.rest()
        clause.append(cursor.take())


RULES: dict[T, Rule] = {
    T.L_PAREN: _parentheses,
    T.VALUES: _values,
    T.TABLE: _table,
    T.LATERAL: _lateral,
    T.PIVOT: _pivot,
    T.UNPIVOT: _pivot,
    T.TABLE_SAMPLE: _sample,
    T.ALIAS: _alias,
    T.WITH: _with,
    NEAREST: _nearest,
}
