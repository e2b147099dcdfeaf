"""Blanks all but the first of the literals in IN lists and VALUES, which may run to megabytes.

They have no sources, and as tokens and nodes they would take a hundred times their size.
"""

from __future__ import annotations

import re

from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql.text import QUOTED_NAME, STRING

_WORTH_IT = 20_000
_FLAGS = re.VERBOSE | re.DOTALL | re.IGNORECASE
_LITERAL = rf"\s* (?: -?\d+(?:\.\d+)? | null | true | false | {STRING} ) (?=\s*[,)])"
_ROW = rf"\s* \( {_LITERAL} (?: \s*, {_LITERAL} )* \s* \) (?=\s*(?:[,)]|\Z))"
_START = rf"\b(?: (?P<item> in \s* \( {_LITERAL} ) | (?P<row> values {_ROW} ) )"
_FIRST = regex(f"{STRING} | {QUOTED_NAME} | {_START}", _FLAGS)
# A hundred at a time, as the engine keeps a note of every repetition.
_MORE = {
    "item": regex(rf"(?: \s*, {_LITERAL} ){{1,100}}", _FLAGS),
    "row": regex(rf"(?: \s*, {_ROW} ){{1,100}}", _FLAGS),
}


def without_long_lists(code: str) -> str:
    """Of the same length, so that all else keeps its place."""
    if len(code) < _WORTH_IT or "pivot" in code.lower():  # whose IN lists name columns
        return code
    pieces = []
    taken = position = 0
    while first := _FIRST.search(code, position):
        position = first.end()
        if first.lastgroup:
            while more := _MORE[first.lastgroup].match(code, position):
                position = more.end()
            pieces.append(code[taken : first.end()].ljust(position - taken))
            taken = position
    return "".join([*pieces, code[taken:]])
