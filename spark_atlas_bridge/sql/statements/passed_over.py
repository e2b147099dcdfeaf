"""Statements that give no lineage. None of them may take a write along unseen."""

from __future__ import annotations

import re

from spark_atlas_bridge.lineage.procedures import is_maintenance
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import Item, find, kind_at, word_at
from spark_atlas_bridge.sql.text import QUOTED_NAME, STRING

# These move no data from one dataset to another and change no name, unless `check` says so.
_FIRST_WORDS = """
    ABORT ADD ANALYZE CALL CLEAR CLOSE COMMIT CONVERT DENY DESC DESCRIBE DFS EXIT EXPLAIN FETCH
    GENERATE GRANT LIST LOCK MSCK OPEN OPTIMIZE QUIT REFRESH RELOAD REORG REPAIR RESIGNAL RESTORE
    REVOKE ROLLBACK SHOW SIGNAL START UNCACHE UNLOCK VACUUM
"""
FIRST_WORDS = frozenset(_FIRST_WORDS.split())

_FLAGS = re.IGNORECASE | re.VERBOSE | re.DOTALL
_NAME = r"(?:[\w.?]|`[^`]{0,999}`){1,999}"
# How each statement starts that writes, or that changes what later names mean.
_START = rf"""(?<![\w.$=-]) (?:
      (?:insert|merge) \s+ (?:into|overwrite|with\s+schema) \b
    | update \s+ {_NAME} (?:\s+ with \s* \([^()]{{0,999}}\))?
        (?:\s+ as)? (?:\s+ {_NAME})? \s+ set \b
    | (?:create|replace|alter|drop|cache|export|import) \s+
        (?: (?:or|replace|refresh|external|global|lazy|managed|materialized|streaming|temp
            |temporary|transactional) \s+ ){{0,4}} (?:table|view|function|flow) \b
    | truncate \s+ table \b
    | (?: delete \s+ from | load \s+ data | copy \s+ into | execute \s+ immediate ) \b
    | call \s+ {_NAME} \s* \(
    | (?m: (?:use (?:[ \t]+ \w+)? | source) [ \t]+ \S+ [ \t]* $ ) )"""
_STARTS = regex(rf"{STRING} | {QUOTED_NAME} | (?P<start>{_START})", _FLAGS)
_BEFORE_A_COLUMN = regex(r"(?:[,(]|\b(?:select|distinct|as))\Z", re.IGNORECASE)
# What may look like another statement, but is part of this one.
_OWN_PART = regex(
    r"""(?: show \s+ create | (?:grant|revoke|deny) \b .*? \b(?:to|from)\b
          | set \s+ [^=\s]* [ \t]* = (?! [ \t]* (?:[\d.]+|true|false)[ \t] ) [^\n]*
          | explain (?:\s+ (?:codegen|cost|extended|formatted|logical)\b)? \s* (?P<explained>\w*)
          | \w* )""",
    _FLAGS,
)
_FROM_FIRST = regex(r"\sfrom\b|\swith\b(?:(?!\)\s*select\b).)*?\)\s*from\b", _FLAGS)
_AFTER_CTES = regex(r"\)\s*select\b", re.IGNORECASE)
_MOVES_FILES = regex(r"dfs\b.*?\s-(?:append|concat|copy|cp|get|move|mv|put)", _FLAGS)
_HARMLESS_COMMAND = regex(
    r"!\s*(?:clear|close|connect|date|echo|exit|ls|mkdir|outputformat|pwd|quit|set|sleep)\b[^|&>]*",
    re.IGNORECASE,
)
_CALL = regex(rf"call \s+ (?:{_NAME}\.)? `? (\w+) `? \s* (?:\(|\Z)", _FLAGS)
_ADVICE = "if it does, record that with `link`"


def check(code: str, start: int = 0) -> None:
    """Raises SqlError if the statement may move data, or runs on into one that may."""
    if code.startswith("!"):
        if not _HARMLESS_COMMAND.fullmatch(code):
            raise SqlError(f"a shell command may move data; {_ADVICE}")
        return
    own = _OWN_PART.match(code, start)
    assert own
    refuse_next_statement(code, _explained_end(code, own) if own["explained"] else own.end())
    if _MOVES_FILES.match(code, start):
        raise SqlError(f"this dfs command may move data; {_ADVICE}")
    if code[start : start + 4].upper() == "CALL":
        name = call[1].lower() if (call := _CALL.match(code, start)) else "that is called"
        if not is_maintenance(name) or name.endswith("_view"):  # later statements read the view
            raise SqlError(f"the procedure {name} may move data; {_ADVICE}")


def refuse_next_statement(code: str, start: int, end: int | None = None) -> None:
    """For text that is about to be skipped."""
    for match in _STARTS.finditer(code, start, len(code) if end is None else end):
        if match["start"] and not _is_column(code, match):
            raise _missing_semicolon(match.start())


def refuse_delete_as_alias(items: list[Item], code: str) -> None:
    """SELECT 1, a new line, DELETE FROM t is a valid query, but never the one that was meant."""
    for index in range(find(items, {T.SELECT}) + 2, len(items) - 1):
        if word_at(items, index) == "DELETE" and kind_at(items, index + 1) is T.FROM:
            start, end = items[index].start, items[index + 1].start
            starts_line = "\n" in code[items[index - 1].end : start] and "\n" not in code[start:end]
            if starts_line and kind_at(items, index - 1) not in (T.COMMA, T.ALIAS, T.DISTINCT):
                raise _missing_semicolon(start)


def _explained_end(code: str, explain: re.Match[str]) -> int:
    """Past the words with which the explained statement itself writes."""
    own = _STARTS.match(code, explain.start("explained"))
    if own or explain["explained"].upper() not in ("WITH", "FROM"):
        return (own or explain).end()
    end = explain.end()
    is_multi_insert = _FROM_FIRST.match(code, explain.start("explained") - 1)
    for match in _STARTS.finditer(code, end):
        if match["start"] and is_multi_insert and match[0].lower().startswith("insert"):
            end = match.end()
        elif match["start"]:
            before = code[end : match.start()].rstrip()
            follows_ctes = before.endswith(")") and not _AFTER_CTES.search(before)
            return match.end() if follows_ctes and not is_multi_insert else end
    return end


def _is_column(code: str, match: re.Match[str]) -> bool:
    """As in SELECT id, delete FROM t. USE and SOURCE count only as a line of their own."""
    before, words = code[max(match.start() - 200, 0) : match.start()], match[0].lower()
    is_short = words.startswith(("use", "source"))
    if is_short and (words.rstrip().endswith(",") or not before.rstrip(" \t").endswith("\n")):
        return True
    may_be = is_short or words.startswith("delete")
    return may_be and bool(_BEFORE_A_COLUMN.search(before.rstrip()))


def _missing_semicolon(offset: int) -> SqlError:
    return SqlError("a new statement starts here; is a semicolon missing?", offset)
