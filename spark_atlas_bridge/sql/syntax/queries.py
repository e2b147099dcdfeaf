"""Rewrites the queries that do not start with a plain select list: pipes, FROM first, scripts."""

from __future__ import annotations

from itertools import pairwise

from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.data_types import read_column
from spark_atlas_bridge.sql.syntax.kinds import JOIN_WORDS, VALUE_ENDS
from spark_atlas_bridge.sql.syntax.relations import select_all_from, split_ctes
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import (
    CLAUSES,
    ORGANIZERS,
    SET_OPERATORS,
    STRINGS,
    Item,
    call,
    find,
    kind_at,
    made,
    parenthesized,
    split_at,
    with_commas,
    word,
    word_at,
)

_AFTER_SELECT_LIST = CLAUSES | {T.FROM, T.LATERAL}
_PIPED_JOINS = JOIN_WORDS | {T.JOIN, T.PIVOT, T.UNPIVOT, T.TABLE_SAMPLE, T.LATERAL}
_SIGNS_OF_REWRITING = frozenset({T.PIPE_GT, T.USING})
_FROM_FIRST = frozenset((before, T.FROM) for before in {*SET_OPERATORS, T.ALL, T.DISTINCT})
_PIPE_ENDS = SET_OPERATORS | ORGANIZERS - {T.WINDOW}


def rewrite_query(items: list[Item], kinds: set[T | None]) -> list[Item]:
    """`kinds` are those of the items."""
    ctes, items = split_ctes(items)
    if T.PIPE_GT in kinds:
        first, *operators = split_at(items, T.PIPE_GT)
        return ctes + _pipe(first, [each for o in operators for each in _parted(o)], items[0])
    if T.USING in kinds:
        items = _scripts(items)
    if kind_at(items, 0) is T.FROM or not kinds.isdisjoint(SET_OPERATORS):
        items = [item for operand in _operands(items) for item in _select_first(operand)]
    return ctes + items


def needs_rewriting(kinds: list[T | None], present: set[T | None]) -> bool:
    """False for the great majority of queries, which `rewrite_query` would leave as they are."""
    if kinds[0] in (T.FROM, T.WITH) or not present.isdisjoint(_SIGNS_OF_REWRITING):
        return True
    return not present.isdisjoint(SET_OPERATORS) and not _FROM_FIRST.isdisjoint(pairwise(kinds))


def select_list_end(items: list[Item], start: int) -> int:
    for index in range(start, len(items)):
        if items[index].token_type in _AFTER_SELECT_LIST and not _within_value(items, index):
            return index
    return len(items)


def _within_value(items: list[Item], index: int) -> bool:
    """As in `a IS DISTINCT FROM b` and `* EXCEPT (a)`."""
    kind, before = items[index].token_type, kind_at(items, index - 1)
    if kind is T.FROM:
        return before is T.DISTINCT and kind_at(items, index - 2) in (T.IS, T.NOT)
    return kind is T.EXCEPT and before is T.STAR


def _operands(items: list[Item]) -> list[list[Item]]:
    """The operands of set operations, and the operators between them."""
    parts: list[list[Item]] = [[]]
    for index, item in enumerate(items):
        if item.token_type in SET_OPERATORS and not _within_value(items, index):
            parts += ([item], [])
        elif len(parts) > 1 and not parts[-1] and word(item) in ("ALL", "DISTINCT"):
            parts[-2].append(made(T.ALL if word(item) == "ALL" else T.DISTINCT, item))
        else:
            parts[-1].append(item)
    return parts


def _select_first(items: list[Item]) -> list[Item]:
    """FROM t SELECT a WHERE b; with several select lists, their union."""
    if kind_at(items, 0) is not T.FROM:
        return items
    starts = [i for i, item in enumerate(items) if item.token_type is T.SELECT]
    if not starts:
        return select_all_from(items[0]) + items[1:]
    source = items[: starts[0]]
    selects = [
        _with_source(items[start:end], source)
        for start, end in zip(starts, [*starts[1:], len(items)], strict=True)
    ]
    union_all = made(T.UNION, items[0]), made(T.ALL, items[0])
    return [item for select in selects for item in (*union_all, *select)][2:]


def _with_source(select: list[Item], source: list[Item]) -> list[Item]:
    end = select_list_end(select, 1)
    return [*select[:end], *source, *select[end:]]


def _scripts(items: list[Item]) -> list[Item]:
    """SELECT TRANSFORM (a) USING 'cat' AS b, and its synonyms MAP and REDUCE."""
    out: list[Item] = []
    taken = 0
    for index, item in enumerate(items):
        if item.token_type is T.USING and kind_at(items, index + 1) in STRINGS and index > taken:
            cursor = Cursor(items, _script_start(items, taken, index))
            out += items[taken : cursor.index]
            out += _script(cursor)
            taken = cursor.index
    return out + items[taken:]


def _script_start(items: list[Item], first: int, using: int) -> int:
    for index in range(using - 1, first - 1, -1):
        if items[index].token_type is T.SELECT:
            return index
        starts_clause = index == 0 or kind_at(items, index - 1) in {*VALUE_ENDS, T.ALL, T.UNION}
        is_row_format = word_at(items, index + 1) == "KEYS"
        if word(items[index]) in ("MAP", "REDUCE") and starts_clause and not is_row_format:
            return index
    raise Cursor(items, using).error("SELECT TRANSFORM, MAP or REDUCE before USING")


def _script(cursor: Cursor) -> list[Item]:
    keyword = cursor.take()
    if keyword.token_type is T.SELECT:
        cursor.expect("TRANSFORM")
        arguments = cursor.group().items
    else:
        arguments = cursor.until("ROW", "RECORDWRITER", "USING")
    last = cursor.items[cursor.index - 1]
    shown = cursor.items[cursor.index - 2] if keyword.token_type is T.SELECT else keyword
    cursor.until("USING")
    cursor.expect("USING")
    cursor.string()
    names = ["key", "value"]
    if cursor.accept("AS"):
        outputs = cursor.group() if cursor.kind is T.L_PAREN else cursor
        names = outputs.separated(_script_output)
    if cursor.word in ("ROW", "RECORDREADER"):
        cursor.index = select_list_end(cursor.items, cursor.index)
    aliases = with_commas(([made(T.IDENTIFIER, last, name)] for name in names), last)
    script = call(markers.SCRIPT, arguments, shown, last)
    return [made(T.SELECT, keyword), *script, made(T.ALIAS, last), parenthesized(aliases, last)]


def _script_output(cursor: Cursor) -> str:
    if word_at(cursor.items, cursor.index + 1) in ("ROW", "RECORDREADER"):
        return cursor.identifier()
    name = read_column(cursor).name
    if cursor.accept("COMMENT"):
        cursor.string()
    return name


def _parted(operator: list[Item]) -> list[list[Item]]:
    """`|> DROP a ORDER BY b` is `|> DROP a |> ORDER BY b`, but a SELECT keeps its own clauses."""
    parts = [operator[:1]]
    seen = {kind_at(operator, 0)}
    for index, item in enumerate(operator[1:], 1):
        kind = item.token_type
        if kind in _PIPE_ENDS and not _within_value(operator, index):
            is_own = T.SELECT in seen and kind in ORGANIZERS and kind not in seen
            if not is_own:
                parts.append([])
                seen = set()
        seen.add(kind)
        parts[-1].append(item)
    return parts


def _pipe(first: list[Item], operators: list[list[Item]], at: Item) -> list[Item]:
    """Each operator becomes a step of one FROM clause, where table aliases stay in scope."""
    if [item.token_type for item in first[:3]] == [T.SELECT, T.STAR, T.FROM]:
        first = first[2:] if find(first, CLAUSES) == len(first) else first
    is_bare = find(first, CLAUSES | {T.SELECT}) == len(first)
    if is_bare and kind_at(first, 0) in (T.FROM, T.TABLE, T.VALUES):
        out = select_all_from(at) + first[kind_at(first, 0) is not T.VALUES :]
    else:
        out = [*select_all_from(at), parenthesized(first, at)]
    for operator in operators:
        if len(operator) < 2:
            raise Cursor(operator or [at]).error("an operator after |>")
        is_join = operator[0].token_type in _PIPED_JOINS or word(operator[0]) == "BIN"
        out += operator if is_join else _pipe_step(operator)
    return out


def _pipe_step(operator: list[Item]) -> list[Item]:
    at, keyword = operator[0], word(operator[0])
    select, star, from_ = select_all_from(at)
    source: list[Item] = [from_, made(T.IDENTIFIER, at, markers.PIPED)]
    body, alias = operator[1:], []
    if keyword == "AS":
        step, query, alias = markers.PIPE_SELECT, [select, star, *source], operator
    elif keyword == "AGGREGATE":
        step, query = markers.PIPE_SELECT, [select, *_aggregate(body, source, at)]
    elif keyword == "SET":
        assigned = with_commas(map(_assignment_as_alias, split_at(body)), at)
        step, query = markers.PIPE_SET, [select, *assigned, *source]
    elif keyword in _PIPED_LISTS:
        step, query = _PIPED_LISTS[keyword], _with_source([select, *body], source)
    elif at.token_type in CLAUSES:
        step = markers.PIPE_SELECT if at.token_type in SET_OPERATORS else markers.PIPE_FILTER
        query = [select, star, *source, *operator]
    else:
        raise Cursor(operator).error("an operator after |>")
    argument: list[Item] = [parenthesized(query, at)]
    return [made(T.CROSS, at), made(T.JOIN, at), *call(step, argument, at), *alias]


_PIPED_LISTS = {
    "SELECT": markers.PIPE_SELECT,
    "EXTEND": markers.PIPE_EXTEND,
    "DROP": markers.PIPE_DROP,
}


def _assignment_as_alias(assignment: list[Item]) -> list[Item]:
    if kind_at(assignment, 1) is not T.EQ or len(assignment) < 3:
        raise Cursor(assignment).error("column = value")
    name, last = assignment[0], assignment[-1]
    return [*assignment[2:], made(T.ALIAS, last), made(T.IDENTIFIER, last, name.text)]


def _aggregate(body: list[Item], source: list[Item], at: Item) -> list[Item]:
    """The grouping columns come first in the output, and a number names an input column."""
    end = find(body, {T.GROUP_BY})
    if end == len(body):
        return [*body, *source]
    keys = [
        call(markers.ORDINAL, key, key[0])
        if len(key) == 1 and key[0].token_type is T.NUMBER
        else key
        for key in split_at(body[end + 1 :])
    ]
    ordinals = ([made(T.NUMBER, at, str(number))] for number in range(1, len(keys) + 1))
    outputs = with_commas([*keys, body[:end]] if end else keys, at)
    return [*outputs, *source, body[end], *with_commas(ordinals, at)]
