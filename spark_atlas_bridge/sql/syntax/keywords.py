"""Tells keywords from names. Spark reserves no word: `SELECT desc, left FROM values` is valid.

Each word that `grammar` shows to be a name becomes a quoted name, before any rewrite. So neither
the rewrites nor sqlglot can take it for a keyword, and a word that is left is one for certain.
"""

from __future__ import annotations

import re
from functools import cache
from itertools import islice

from spark_atlas_bridge.sql.syntax import grammar
from spark_atlas_bridge.sql.syntax.automaton import Automaton, Terminal
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import (
    KEYWORDS,
    NEAREST,
    QUERY_STARTS,
    STRINGS,
    Group,
    Item,
    kind_at,
    made,
    word,
)

# sqlglot's parser knows these by their text, as syntax of other dialects, unless they are quoted.
_FOREIGN_WORDS = "AT BEFORE CONNECT_BY_ROOT FORMAT IF ROWS START STREAM TOTALS WHILE"
_OF_OTHER_DIALECTS = frozenset(_FOREIGN_WORDS.split())
_PHRASES = {text: text.replace(" ", "_") for text in KEYWORDS if " " in text}
_WORDS = _OF_OTHER_DIALECTS.union(re.findall("[A-Z_]{2,}", grammar.RULES)) - {*_PHRASES.values()}

# An item's symbol is one of these, or else a word or a sign in capitals.
_PLAIN, _PARENTHESES, _QUERY, _NAME_LIST, _BRACKETS = "plain", "()", "(query)", "(names)", "[]"
_QUERY_OR_ARGUMENTS = "(query or arguments)"  # as (values - 1) is
_QUERY_OR_ROW = "(query or row)"  # as (select a, b) is
_WINDOW = "(window)"
_BY_KIND = {
    **dict.fromkeys((*STRINGS, T.HEX_STRING), "string"),
    **dict.fromkeys((T.PLUS, T.DASH), "sign"),
    **dict.fromkeys((T.SLASH, T.MOD, T.DPIPE, T.AMP, T.CARET), "symbol"),
    **dict.fromkeys((T.LTE, T.GTE, T.NULLSAFE_EQ), "symbol"),
    T.IDENTIFIER: _PLAIN,
    T.NUMBER: "number",
    T.COMMA: ",",
    T.DOT: ".",
    T.EQ: "=",
    T.NEQ: "<>",
    T.DCOLON: "::",
    T.PLACEHOLDER: "?",
    T.PIPE_GT: "|>",
    T.L_PAREN: _PARENTHESES,
    T.L_BRACKET: _BRACKETS,
}
_BY_TEXT = {each: each for each in (*_WORDS, "*", "<", ">", "~", "!", ":", "|", "->", "=>")}
_BY_TEXT |= _PHRASES
# A keyword that has its kind to itself needs no look at its text.
_SHARED_KINDS = (T.EXCEPT, T.JOIN, T.NOT, T.RLIKE, NEAREST)
_BY_KIND |= {kind: _BY_TEXT[text] for text, kind in KEYWORDS.items() if kind not in _SHARED_KINDS}
_ANY_WORD = _WORDS | {_PLAIN}
_QUERIES = frozenset({_QUERY, _QUERY_OR_ARGUMENTS, _QUERY_OR_ROW})
_ANY_PARENTHESES = _QUERIES | {_PARENTHESES, _NAME_LIST, _WINDOW}
_WITHOUT_KEYWORDS = frozenset({"string", "number", "sign", "symbol", ",", ".", "=", "*", _PLAIN})
_PIPE_OPERATORS = """
    AGGREGATE ANTI AS BIN CLUSTER_BY CROSS DISTRIBUTE_BY DROP EXCEPT EXTEND FULL INNER INTERSECT
    JOIN LATERAL LEFT LIMIT MINUS NATURAL OFFSET ORDER_BY PIVOT RIGHT SELECT SEMI SET SORT_BY
    TABLESAMPLE UNION UNPIVOT WHERE WINDOW
"""
_AFTER_BAR = frozenset(_PIPE_OPERATORS.split())
_MOST_PHRASES_TRIED = 4

# A role is one of these, or the rule by which a group's inside is read.
_NAME, _BARE_ALIAS = "a name", "an alias without AS"
_TERMINALS = {
    "name": Terminal(_ANY_WORD, _NAME),
    "name_but_from": Terminal(_ANY_WORD - {"FROM"}, _NAME),
    "name_from": Terminal({"FROM"}, _NAME),
    "table_alias": Terminal(_ANY_WORD.difference(grammar.NOT_TABLE_ALIASES.split()), _NAME),
    "bare_name": Terminal(_ANY_WORD, _BARE_ALIAS),
    "bare_names": Terminal({_NAME_LIST}, _BARE_ALIAS),
    "word": Terminal(_ANY_WORD),
    "anything": Terminal({*_BY_KIND.values(), *_BY_TEXT.values(), *_ANY_PARENTHESES}),
    "<any>": Terminal(_ANY_PARENTHESES),
    "<query>": Terminal(_QUERIES, "query"),
    "<scalar_query>": Terminal(_QUERIES - {_QUERY_OR_ROW}, "query"),
    "<arguments>": Terminal({_PARENTHESES, _NAME_LIST, _QUERY_OR_ARGUMENTS}, "arguments"),
    "<size>": Terminal({_PARENTHESES}),
    "<names>": Terminal({_NAME_LIST}, "names"),
    "<columns>": Terminal({_PARENTHESES, _NAME_LIST}, "columns"),
    "[value]": Terminal({_BRACKETS}, "expressions"),
}


@cache
def _terminal(text: str) -> Terminal:
    if text in _TERMINALS:
        return _TERMINALS[text]
    return Terminal(_ANY_PARENTHESES, text[1:-1]) if text[0] == "<" else Terminal({text.strip("'")})


_AUTOMATON = Automaton(grammar.RULES, _terminal)


def quote_names(items: list[Item], rule: str) -> bool:
    """Changes the items in place, at every depth. Says whether they fit the grammar's `rule`."""
    return _apply(items, _roles(items, rule, _symbols(items)))


def _apply(items: list[Item], roles: list[tuple[int, str]] | None) -> bool:
    if roles is None:
        _apply(items, _evident_roles(items))
        return False
    for place, role in roles:
        item = items[place]
        if role is _NAME:
            item.token_type = T.IDENTIFIER
            continue
        if role is _BARE_ALIAS:  # sqlglot needs the AS in (a x, b) and in posexplode(a) (x, y)
            items.insert(place, made(T.ALIAS, item))
            role = "names"
        if not isinstance(item, Group):
            item.token_type = T.IDENTIFIER
        elif role == "query":
            _apply(item.items, item.roles_as_query)
        else:
            _apply_within(item, role)
    return True


def _evident_roles(items: list[Item]) -> list[tuple[int, str]]:
    """For what Spark would refuse, which sqlglot may yet know as Hive's or report as an error."""
    roles = []
    for place, item in enumerate(items):
        text, after = word(item), kind_at(items, place + 1)
        is_dotted = text.isidentifier() and T.DOT in (kind_at(items, place - 1), after)
        is_call = text in ("LEFT", "RIGHT") and after is T.L_PAREN
        if isinstance(item, Group):
            roles.append((place, "arguments"))
        elif is_dotted or is_call or text in _OF_OTHER_DIALECTS:
            roles.append((place, _NAME))
    return roles


def _apply_within(group: Group, rule: str) -> None:
    symbols = group.symbols or _symbols(group.items)
    if rule == "fields" or not _WITHOUT_KEYWORDS.issuperset(symbols):
        roles = _roles(group.items, rule, symbols)
        _apply(group.items, group.roles_as_query if roles is None else roles)


def _roles(items: list[Item], rule: str, symbols: list[str]) -> list[tuple[int, str]] | None:
    roles = _AUTOMATON.roles(rule, symbols)
    if roles is not None:
        return roles
    # The tokenizer has made one token of the two words in INSERT INTO order BY NAME.
    phrases = (place for place, symbol in enumerate(symbols) if symbol in _PHRASES.values())
    for place in islice(phrases, _MOST_PHRASES_TRIED):
        words = items[place].text.split()
        parted = [_BY_TEXT.get(each, _PLAIN) for each in words]
        if roles := _AUTOMATON.roles(rule, [*symbols[:place], *parted, *symbols[place + 1 :]]):
            parts = [made(KEYWORDS.get(each, T.VAR), items[place], each) for each in words]
            items[place : place + 1], symbols[place : place + 1] = parts, parted
            break
    return roles


def _symbols(items: list[Item]) -> list[str]:
    by_kind, by_text = _BY_KIND.get, _BY_TEXT.get
    symbols = [by_kind(item.token_type) or by_text(item.text.upper(), _PLAIN) for item in items]
    place = -1
    for _ in range(symbols.count(_PARENTHESES)):
        place = symbols.index(_PARENTHESES, place + 1)
        group = items[place]
        assert isinstance(group, Group)
        symbols[place] = _symbol_of(group)
    if "|" in symbols:
        _tell_bars(items, symbols)
    return symbols


def _symbol_of(group: Group) -> str:
    items = group.items
    if not items:
        return _PARENTHESES
    symbols = group.symbols = _symbols(items)
    if len(symbols) == 1 and symbols[0] not in _QUERIES:
        return _NAME_LIST if symbols[0] in _ANY_WORD else _PARENTHESES
    if len(symbols) % 2 and _ANY_WORD.issuperset(symbols[::2]) and {","}.issuperset(symbols[1::2]):
        return _NAME_LIST
    if items[0].token_type not in QUERY_STARTS and symbols[0] not in (*_QUERIES, "MAP", "REDUCE"):
        return _WINDOW if symbols[0].endswith("_BY") else _PARENTHESES
    group.roles_as_query = _roles(items, "query", symbols)
    if group.roles_as_query is None:
        return _PARENTHESES
    if _PLAIN not in symbols[1:2] and _AUTOMATON.roles("arguments", symbols) is not None:
        return _QUERY_OR_ARGUMENTS
    is_row = "," in symbols and _AUTOMATON.roles("fields", symbols) is not None
    return _QUERY_OR_ROW if is_row else _QUERY


def _tell_bars(items: list[Item], symbols: list[str]) -> None:
    """Spark 4.2 lets | stand for |> before an operator's keyword."""
    for place in [place for place, symbol in enumerate(symbols) if symbol == "|"]:
        keyword, after, *_ = *symbols[place + 1 : place + 3], "", ""
        is_operand = after in ("", "FROM", "AS") and keyword not in ("SELECT", "WHERE")
        if keyword in _AFTER_BAR and not is_operand:
            items[place], symbols[place] = made(T.PIPE_GT, items[place]), "|>"
        else:
            symbols[place] = "symbol"
