"""SQL text with no comments, and `?` for every literal and every quoted name that may hold one."""

from __future__ import annotations

import re
from collections.abc import Mapping

from sqlglot import Dialect, TokenType
from sqlglot.errors import SqlglotError

from spark_atlas_bridge.lineage.privacy.columns import is_plain
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql.text import split

# Strings as in `text.STRING`, with the first character apart so that the engine can skip to it.
_LITERAL = regex(
    r"""[`'"0-9] (?:
        (?<=`) ([^`]*(?:``[^`]*)*)`
      | (?<=[rR]')(?<!\w\w') [^']*' | (?<=') [^'\\]*(?:\\.[^'\\]*)*'
      | (?<=[rR]")(?<!\w\w") [^"]*" | (?<=") [^"\\]*(?:\\.[^"\\]*)*"
      | (?<=\d)(?<!\w\d) (?i: x[0-9a-f]+ | \d*(?:\.\d*)? (?:e[+-]?\d+)? (?:bd|[lsydf])? ) (?!\w)
    )""",
    re.VERBOSE | re.DOTALL,
)
# parquet.`s3a://lake/orders`, with no login, query, glob or partition folder.
_PLAIN_PATH = regex(r"(?!https?:)(?:\w+:(?://[\w.-]*(?::\d+)?)?)?(?:/[\w.-]*)+", re.IGNORECASE)
_DIALECTS = {"postgresql": "postgres", "sqlserver": "tsql", "mariadb": "mysql"}
_SETTING = regex(r"(set\s+(?!var(?:iable)?\s)[^=]*=).*", re.IGNORECASE | re.DOTALL)
_FREE_TEXT = regex(r"(add\s+\w+|dfs\b|!).*", re.IGNORECASE | re.DOTALL)


def mask(text: str, dialect: str = "spark") -> str:
    """The masked text, or nothing if its literals cannot be told from the rest."""
    if dialect != "spark":
        return mask_tokens(text, dialect_of(dialect))
    statements = list(split(text))
    if any(statement.unclosed for statement in statements):
        return ""
    return ";\n".join(_mask_statement(statement.text) for statement in statements)


def mask_code(code: str) -> str:
    """For Spark SQL that is known to have no comments and no open quote."""
    masked = _LITERAL.sub(_name_or_mask if "`" in code else "?", code)
    return "\n".join(filter(None, map(str.rstrip, masked.split("\n"))))


def mask_but(code: str, start: int, end: int, shown: Mapping[int, str]) -> str:
    """A piece of such SQL, with the text in `shown` for each literal that starts at its key."""
    return _LITERAL.sub(
        lambda match: shown.get(start + match.start()) or _name_or_mask(match), code[start:end]
    )


def without_literals(code: str) -> str:
    """As `mask_code`, but with every name. It is for looking at, and never for showing."""
    return _LITERAL.sub(lambda match: "?" if match[1] is None else match[0], code)


def _name_or_mask(match: re.Match[str]) -> str:
    if (name := match[1]) is None:
        return "?"
    is_path = match.string[match.start() - 1] == "." and _PLAIN_PATH.fullmatch(name)
    return match[0] if is_path or is_plain(name) else "`?`"


def _mask_statement(code: str) -> str:
    if unquoted := _SETTING.match(code) or _FREE_TEXT.match(code):
        return f"{mask_code(unquoted[1])} ?"
    return mask_code(code)


def dialect_of(name: str) -> Dialect:
    """By sqlglot's name or JDBC's; standard SQL for a database that sqlglot does not know."""
    return (Dialect.get(_DIALECTS.get(name, name)) or Dialect)()


def mask_tokens(text: str, dialect: Dialect) -> str:
    try:
        tokens = dialect.tokenize(text)
    except SqlglotError:
        return ""
    pieces: list[str] = []
    end = -1
    for token in tokens:
        kind = token.token_type
        if kind is TokenType.HINT or token.end <= end:
            continue
        if pieces and token.start > end + 1:
            pieces.append(" ")
        is_literal = kind is TokenType.NUMBER or kind.name.endswith("STRING")
        is_made_up = kind is TokenType.IDENTIFIER and not is_plain(token.text)
        pieces.append("?" if is_literal or is_made_up else text[token.start : token.end + 1])
        end = token.end
    return "".join(pieces)
