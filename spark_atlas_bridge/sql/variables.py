"""`${name}` substitution, which Spark does on a statement's text before parsing it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial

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
_BLAME = regex(r"\$\{([\w.:-]+)\} has no value")
_DATE_NAME = regex(
    r"""(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))
        (?i: (?P<part>month|day|hour|minute|mm|dd|hh) | (?P<year>year|yyyy)
           | date|dt|ds|ts|time|timestamp|today|yesterday|snapshot|ymd|yyyymm(?:dd)?
           | (?:biz|cur|run|start|end|etl)date )
        (?i:_?(?:str|nodash|id))? $""",
    re.VERBOSE,
)

A_DATE = "date:of-the-run"
"""The name of a value that is known to be a date or a time, such as the result of `date`."""


class Variables:
    """`${env:X}` and `${system:x}` are those of the job's machine, so ours are never read."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = {_PREFIX.sub("", name): value for name, value in values.items()}

    def set(self, name: str, value: str) -> None:
        self._values[_PREFIX.sub("", name)] = value

    def as_parameters(self) -> dict[str, str]:
        """Databricks gives a notebook's widgets to its markers, as in IDENTIFIER(:name)."""
        return {f":{name.lower()}": value for name, value in self._values.items()}

    def get(self, name: str) -> str:
        return self._values.get(name, "")

    def offset_before(self, text: str, offset: int) -> int:
        """Where in `text` an offset into its substituted form lies; a value is at its reference."""
        growth = 0
        for found in _REFERENCE.finditer(text):
            length = len(self.substitute(found[0]))
            if offset < found.start() + growth + length:
                return min(offset - growth, found.start())
            growth += length - len(found[0])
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

    def _value(self, found: re.Match[str]) -> str:
        return self._values.get(_PREFIX.sub("", found[1]), found[0])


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
    if found := _REFERENCE.search(name_or_path):
        raise SqlError(unset(found[1]))


def unset(name: str) -> str:
    return f"${{{name}}} has no value; pass --var {_PREFIX.sub('', name)}=VALUE"


def blamed(cause: str) -> str:
    """The variable whose lack of a value a message names, if any."""
    return _PREFIX.sub("", found[1]) if (found := _BLAME.search(cause)) else ""


def reference(name: str) -> str:
    return "${" + re.sub(r"[^\w.:-]", "_", name or "value") + "}"


def name_referred_to(text: str) -> str:
    """Nothing unless all of the text is one reference."""
    return found[1] if (found := _REFERENCE.fullmatch(text)) else ""


def dated(path: str) -> list[str]:
    """The path on two days, with digits for each variable that is named like a date."""

    def on(day: str, found: re.Match[str]) -> str:
        if found[1] == A_DATE:
            return day
        if not (name := _DATE_NAME.search(found[1])):
            return found[0]
        return day[-2:] if name["part"] else day[:4] if name["year"] else day

    return [_REFERENCE.sub(partial(on, day), path) for day in ("20310304", "20321112")]
