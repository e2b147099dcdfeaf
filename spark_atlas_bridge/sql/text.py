"""Cuts a script into statements and blanks their comments.

This comes before tokenizing, because `${variable}` is replaced statement by statement and because
one broken statement must not take the others with it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from spark_atlas_bridge.patterns import regex

STRING = r"""
    (?<=[rR])(?<!\w\w)(?:'[^']*'|"[^"]*")
  | '[^'\\]*(?:\\.[^'\\]*)*'
  | "[^"\\]*(?:\\.[^"\\]*)*"
"""
QUOTED_NAME = r"`[^`]*`"

# Bounded, as the engine keeps a note of every repetition.
_CODE = regex(
    rf"""(?: [^'"`;/\-]+ | -(?!-) | /(?!\*) | {STRING} | {QUOTED_NAME} ){{1,1000}}""",
    re.VERBOSE | re.DOTALL,
)
_LINE_COMMENT = regex(r"--[^\n]*")
_COMMENT_EDGE = regex(r"/\*(?!\+)|\*/")
_SPACE = regex(r"[\s\ufeff\u200b\x1a]*")
# These take free text, in which `/*` or a lone quote means nothing: ADD JAR lib/*.jar
_LINE_COMMAND = regex(
    r"""(?: (?P<setting>set[ \t]+[^\s=;(]+[ \t]*=) | ! | source[ \t]+[^\s:;]
          | (?: (?:add|delete)[ \t]+(?:jar|file|archive)s? | dfs )\b )
        (?: '[^'\n\\]*(?:\\.[^'\n\\]*)*' | "[^"\n]*" | (?!\s--)[^;\n] )*""",
    re.VERBOSE | re.IGNORECASE,
)


Place = tuple[str, int]
"""A file, and a line in it."""


class Statement(NamedTuple):
    """One statement's text, with spaces in place of its comments, and where it starts."""

    text: str
    line: int
    column: int
    unclosed: str = ""  # what was left open, and so ran on to the end of the script

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column in the script of an offset into the text."""
        line_start = self.text.rfind("\n", 0, offset)
        if line_start < 0:
            return self.line, self.column + offset
        return self.line + self.text.count("\n", 0, offset), offset - line_start


def split(script: str) -> Iterator[Statement]:
    script = script.replace("\r\n", "\n").replace("\r", "\n")
    start = counted = 0
    line, line_start = 1, -1
    while (start := _skip_blank(script, start)) < len(script):
        line += script.count("\n", counted, start)
        line_start = max(line_start, script.rfind("\n", counted, start))
        counted = start
        text, end, unclosed = _statement_at(script, start)
        if text or unclosed:
            yield Statement(text, line, start - line_start, unclosed)
        start = end + 1


def _skip_blank(script: str, position: int) -> int:
    while True:
        position = _end_of(_SPACE, script, position)
        comment_end = _comment_end(script, position)
        if comment_end is None:
            return position
        position = comment_end


def _statement_at(script: str, start: int) -> tuple[str, int, str]:
    command = _LINE_COMMAND.match(script, start)
    if command and (not command["setting"] or script.startswith(";", command.end())):
        return command[0].rstrip(), command.end(), ""
    pieces = []
    while True:
        end = start
        while code := _CODE.match(script, end):
            end = code.end()
        pieces.append(script[start:end])
        if end == len(script) or script[end] == ";":
            return "".join(pieces).rstrip(), end, ""
        comment_end = _comment_end(script, end)
        if comment_end is None:
            return "".join(pieces), len(script), "comment" if script[end] == "/" else "quote"
        pieces.append("\n".join(" " * len(part) for part in script[end:comment_end].split("\n")))
        start = comment_end


def _comment_end(script: str, start: int) -> int | None:
    """None unless a complete comment or hint starts here. Block comments nest."""
    if script.startswith("--", start):
        return _end_of(_LINE_COMMENT, script, start)
    if script.startswith("/*", start):
        depth = 1
        for edge in _COMMENT_EDGE.finditer(script, start + 2):
            depth += 1 if edge[0] == "/*" else -1
            if not depth:
                return edge.end()
    return None


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
