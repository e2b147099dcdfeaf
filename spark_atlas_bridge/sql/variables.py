"""`${name}` substitution, which Spark does on a statement's text before parsing it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql.problems import SqlError, check_length
from spark_atlas_bridge.sql.text import QUOTED_NAME, STRING

_REFERENCE = regex(r"\$\{([\w.:-]+)\}")
_OUTSIDE_STRINGS = regex(
    rf"{STRING} | (?P<quoted>{QUOTED_NAME}) | {_REFERENCE.pattern}", re.VERBOSE | re.DOTALL
)
_PART_OF_NAME = regex(r"[\w.]")
# Spark keeps all of these in one namespace.
_PREFIX = regex(r"^(?:hivevar|hiveconf|sparkconf|spark):")
_MAX_ROUNDS = 40


class Variables:
    """`${env:X}` and `${system:x}` are those of the job's machine, so ours are never read."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = {_PREFIX.sub("", name): value for name, value in values.items()}

    def set(self, name: str, value: str) -> None:
        self._values[_PREFIX.sub("", name)] = value

    def get(self, name: str) -> str:
        return self._values.get(name, "")

    def offset_before(self, text: str, offset: int) -> int:
        """Where in `text` an offset into its substituted form lies; a value is at its reference."""
        growth = 0
        for reference in _REFERENCE.finditer(text):
            length = len(self.substitute(reference[0]))
            if offset < reference.start() + growth + length:
                return min(offset - growth, reference.start())
            growth += length - len(reference[0])
        return min(offset - growth, len(text))

    def reset(self, name: str) -> None:
        self._values.pop(_PREFIX.sub("", name), None)

    def substitute(self, text: str) -> str:
        """Replaces the references that have a value, and those within their values."""
        for _ in range(_MAX_ROUNDS):
            check_length(len(text) + sum(len(self._value(m)) for m in _REFERENCE.finditer(text)))
            replaced = _REFERENCE.sub(self._value, text)
            if replaced == text:
                return text
            text = replaced
        raise SqlError("a ${variable} refers to itself; give it a plain value")

    def _value(self, reference: re.Match[str]) -> str:
        return self._values.get(_PREFIX.sub("", reference[1]), reference[0])


def blank_unset(text: str) -> tuple[str, dict[int, str]]:
    """Puts a parameter marker for each reference left outside strings. Gives names by offset."""
    names = {}

    def blank(match: re.Match[str]) -> str:
        if match["quoted"]:
            require_set(match[0])
        if not match[2]:
            return match[0]
        start, end = match.span()
        if _PART_OF_NAME.search(text[max(start - 1, 0) : start] + text[end : end + 1]):
            require_set(match[0])
        names[start] = match[2]
        return "?".ljust(end - start)

    return _OUTSIDE_STRINGS.sub(blank, text), names


def with_unset(cause: str, offset: int, code: str, missing: Mapping[int, str]) -> str:
    """Blames an error on the variable that it is at or next to. Any other may be the cause too."""
    for start in sorted(missing, key=lambda each: abs(each - offset))[:2]:
        if not code[min(start, offset) : max(start, offset)].strip("?( \t\n"):
            return unset(missing[start])
    return f"{cause}, perhaps as {unset(missing[min(missing)])}" if missing else cause


def require_set(name_or_path: str) -> None:
    if reference := _REFERENCE.search(name_or_path):
        raise SqlError(unset(reference[1]))


def unset(name: str) -> str:
    return f"${{{name}}} has no value; pass --var {_PREFIX.sub('', name)}=VALUE"
