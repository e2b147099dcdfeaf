"""Shortens conditions, which are about half of a typical query's tokens.

All that lineage needs of a condition is its columns, and sqlglot's nodes are slow to make,
walk and collect. The rule has the form of those in `expressions`.
"""

from __future__ import annotations

from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.expressions import Rule
from spark_atlas_bridge.sql.syntax.kinds import JOIN_WORDS, holds_only_literals
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import CLAUSES, Group, Item, made

_LITERALS = frozenset({T.NUMBER, T.STRING, T.NULL, T.TRUE, T.FALSE})
_OPERATORS = frozenset(
    {T.EQ, T.NEQ, T.LT, T.LTE, T.GT, T.GTE, T.PLUS, T.DASH, T.STAR, T.SLASH, T.LIKE}
)
_AFTER_CONDITION = CLAUSES | JOIN_WORDS | {T.JOIN, T.THEN}


def _condition(items: list[Item], index: int, out: list[Item]) -> int:
    """WHERE t.a = 1 AND b IN (2, 3) AND f(c) becomes WHERE `t.a, b` AND f(c), with markers."""
    out.append(items[index])
    names: list[str] = []
    end = _simple_terms(items, index + 1, names)
    text = "".join(names).lower()
    if not text or "grouping__id" in text:  # which is no column
        return index + 1
    out.append(made(T.IDENTIFIER, items[index + 1], text, items[end - 1]))
    return end


def _simple_terms(items: list[Item], start: int, names: list[str]) -> int:
    """Where the leading terms end that hold only columns, literals and binary operators.

    A term is what stands between AND and OR. Their columns are added to `names`, with markers.
    """
    end, count = start, len(names)
    wants_value, in_between = True, False
    before = T.AND
    for place in range(start, len(items)):
        item = items[place]
        kind = item.token_type
        if wants_value:
            if kind is T.L_PAREN and before is not T.DOT:
                if not _is_simple(item, before, names):
                    break
            elif kind is T.IDENTIFIER and before is not T.IN:
                names += (markers.PART if before is T.DOT else markers.COLUMN, item.text)
            elif kind not in _LITERALS or before is T.DOT or before is T.IN:
                break
        elif kind in _OPERATORS or kind is T.IN or (kind is T.DOT and before is T.IDENTIFIER):
            pass
        elif kind is (T.AND if in_between else T.BETWEEN):
            in_between = not in_between
        elif not in_between and (kind is T.AND or kind is T.OR):
            end, count = place, len(names)
        elif not in_between and kind in _AFTER_CONDITION:
            return place
        else:
            break
        wants_value, before = not wants_value, kind
    else:
        if not (wants_value or in_between):
            return len(items)
    del names[count:]
    return end


def _is_simple(group: Item, before: T, names: list[str]) -> bool:
    """Whether parentheses hold simple terms and no more, or after IN a list of literals."""
    assert isinstance(group, Group)
    if before is T.IN:
        return holds_only_literals(group)
    return bool(group.items) and _simple_terms(group.items, 0, names) == len(group.items)


RULES: dict[T, Rule] = dict.fromkeys((T.WHERE, T.ON, T.HAVING, T.WHEN), _condition)
