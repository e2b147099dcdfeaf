"""Shortens conditions, which are about half of a typical query's tokens.

All that lineage needs of a condition is its columns, and sqlglot's nodes are slow to make,
walk and collect.
"""

from __future__ import annotations

from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.kinds import JOIN_WORDS, holds_only_literals, places_of
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import CLAUSES, Group, Item, kind_at, made

OPENERS = frozenset({T.WHERE, T.ON, T.HAVING, T.WHEN})
_AFTER_CONDITION = CLAUSES | JOIN_WORDS | {T.JOIN, T.THEN}
_CONNECTORS = frozenset({T.AND, T.OR})
_EDGES = OPENERS | _CONNECTORS | _AFTER_CONDITION | {T.SELECT}

_LITERALS = frozenset({T.NUMBER, T.STRING, T.NULL, T.TRUE, T.FALSE})
_OPERATORS = frozenset(
    {T.EQ, T.NEQ, T.LT, T.LTE, T.GT, T.GTE, T.PLUS, T.DASH, T.STAR, T.SLASH, T.LIKE, T.IN, T.IS}
)
_PARTICULAR = frozenset({T.DOT, T.IN, T.IS})  # not any value may follow these


def shortened(items: list[Item], kinds: list[T | None]) -> list[Item]:
    """WHERE t.a = 1 AND b IN (2, 3) AND f(c) becomes WHERE `t.a, b` AND f(c), with markers."""
    out: list[Item] = []
    taken, is_within = 0, False
    for place in places_of(_EDGES, kinds):
        if place < taken:
            continue
        is_within = kinds[place] in OPENERS or (is_within and kinds[place] in _CONNECTORS)
        if is_within:
            names: list[str] = []
            end = _simple_terms(items, place + 1, names)
            text = "".join(names).lower()
            if text and "grouping__id" not in text:  # which is no column
                out += items[taken : place + 1]
                out.append(made(T.IDENTIFIER, items[place + 1], text, items[end - 1]))
            else:
                out += items[taken:end]
            taken = end
    return out + items[taken:]


def _simple_terms(items: list[Item], start: int, names: list[str]) -> int:
    """Where the leading terms end that hold only columns, literals and operators.

    A term is what stands between AND and OR. Their columns are added to `names`, with markers.
    """
    end, count = start, len(names)
    wants_value, in_between = True, False
    before = T.AND
    for place in range(start, len(items)):
        item = items[place]
        kind = item.token_type
        if wants_value:
            if kind is T.IDENTIFIER and before is not T.IN and before is not T.IS:
                names += (markers.PART if before is T.DOT else markers.COLUMN, item.text)
            elif kind in _LITERALS:
                if before in _PARTICULAR and (before, kind) != (T.IS, T.NULL):
                    break
            elif kind is T.L_PAREN and before is not T.DOT and before is not T.IS:
                if not _is_simple(item, before, names):
                    break
            elif (kind is T.DASH and before not in _PARTICULAR) or (before, kind) == (T.IS, T.NOT):
                continue
            else:
                break
        elif kind in _OPERATORS or (kind is T.DOT and before is T.IDENTIFIER):
            pass
        elif kind is T.AND or (kind is T.OR and not in_between):
            end, count, in_between = place, len(names), False
        elif in_between:
            break
        elif kind in _AFTER_CONDITION:
            return place
        elif kind is T.BETWEEN:
            in_between = True
        elif kind is T.NOT and kind_at(items, place + 1) in (T.IN, T.LIKE, T.BETWEEN):
            continue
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
