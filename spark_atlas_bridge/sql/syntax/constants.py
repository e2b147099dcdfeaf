"""Works out strings that are known before a statement runs, and the names made from them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from spark_atlas_bridge.sql.problems import SqlError, check_length
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import (
    STRINGS,
    Group,
    Item,
    group_at,
    is_query,
    made,
    split_at,
    tokenize,
    word,
)
from spark_atlas_bridge.sql.variables import reference, require_set

# SQL variables by name, and parameters as ":name" or "?0"; None where the value is not known.
Values = Mapping[str, str | None]


def _concat_ws(separator: str, *parts: str) -> str:
    return separator.join(parts)


_FUNCTIONS: dict[str, Callable[..., str]] = {
    "concat": partial(_concat_ws, ""),
    "concat_ws": _concat_ws,
    "lower": str.lower,
    "upper": str.upper,
    "trim": lambda text: text.strip(" "),
    "replace": lambda text, old, new="": text.replace(old, new) if old else text,
}


def evaluate(items: list[Item], values: Values) -> str | None:
    """The text of a constant expression, or None if only Spark can work it out."""
    cursor = Cursor(items)
    try:
        text = _concatenation(cursor, values)
    except (SqlError, KeyError, TypeError):
        return None
    return text if cursor.done else None


def _concatenation(cursor: Cursor, values: Values) -> str:
    parts = [_operand(cursor, values)]
    while cursor.accept("||") or cursor.kind in (*STRINGS, T.COLON, T.PLACEHOLDER):
        parts.append(_operand(cursor, values))
    check_length(sum(map(len, parts)))
    return "".join(parts)


def _operand(cursor: Cursor, values: Values) -> str:
    if cursor.kind in STRINGS:
        return cursor.string()
    if cursor.kind is T.NUMBER and cursor.word.isdigit():
        return cursor.take().text
    if cursor.kind is T.L_PAREN:
        return _known(evaluate(cursor.group().items, values))
    if cursor.kind is T.PLACEHOLDER:
        return _known(values[cursor.take().text])
    colon, written = cursor.accept(":"), cursor.name()[-1]
    name = colon + written.lower()
    if not group_at(cursor.items, cursor.index):
        return reference(written) if colon and name not in values else _known(values[name])
    inside = cursor.group()
    arguments = inside.separated(lambda each: _concatenation(each, values))
    inside.expect_end()
    check_length(sum(map(len, arguments)))
    return _FUNCTIONS[name](*arguments)


def _known(value: str | None) -> str:
    if value is None:
        raise KeyError
    return value


def number_parameters(items: list[Item], count: int = 0) -> int:
    """Gives each `?` its position, by which `Values` knows it."""
    for index, item in enumerate(items):
        if isinstance(item, Group):
            count = number_parameters(item.items, count)
        elif item.token_type is T.PLACEHOLDER:
            items[index] = made(T.PLACEHOLDER, item, f"?{count}")
            count += 1
    return count


def expand_identifiers(items: list[Item], values: Values) -> list[Item]:
    """Puts the name that it stands for in place of each IDENTIFIER(...)."""
    out: list[Item] = []
    for item in items:
        if not isinstance(item, Group):
            out.append(item)
        elif out and word(out[-1]) == "IDENTIFIER" and _holds_text(item, values):
            keyword = out.pop()
            for part in _named_by(item, values):
                out += (made(T.IDENTIFIER, keyword, part, item), made(T.DOT, item, "."))
            out.pop()
        else:
            inside = expand_identifiers(item.items, values)
            out.append(Group(inside, item.start, item.end, item.token_type))
    return out


def _holds_text(group: Group, values: Values) -> bool:
    """Tells IDENTIFIER(name) from a table called identifier, with its columns or its query."""
    items = group.items
    is_list = len(split_at(items)) > 1 or (len(items) == 1 and word(items[0]).isidentifier())
    is_variable = len(items) == 1 and items[0].text.lower() in values
    return group.token_type is T.L_PAREN and (is_variable or not (is_list or is_query(group)))


def _named_by(argument: Group, values: Values) -> tuple[str, ...]:
    text = evaluate(argument.items, values)
    if text is None:
        raise SqlError("the name in IDENTIFIER() is known only when the job runs", argument.start)
    return name_in(text, argument.start)


def name_in(text: str, offset: int | None = None) -> tuple[str, ...]:
    """The dotted name that a string holds."""
    require_set(text)
    try:
        cursor = Cursor(tokenize(text))
        parts = cursor.name()
        cursor.expect_end()
    except SqlError:
        raise SqlError("a string that must hold a name does not", offset) from None
    return parts
