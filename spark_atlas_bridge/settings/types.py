"""Readers for settings' text. A `ValueError` finishes a sentence that starts with the key."""

from __future__ import annotations

import re
from collections.abc import Callable
from urllib.parse import urlsplit

_UNITS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
# A comma ends no pattern after a backslash, or inside a repeat count as in \d{2,4}.
BETWEEN_PATTERNS = re.compile(r"(?<!\\),(?!\d*\})")


def items(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def addresses(text: str) -> tuple[str, ...]:
    return tuple(map(address, items(text)))


def address(text: str) -> str:
    """The text is never echoed, as it may hold a password."""
    if not text:
        return ""
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.query:
        raise ValueError("must be an address such as http://host:21000")
    if "@" in text:
        raise ValueError("must not hold a login: use the user and passwordFile settings")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def topic_address(text: str) -> str:
    if text and not re.fullmatch(r"kafka://[\w.:,\[\]-]+(/[\w.-]+)?", text):
        raise ValueError("must be an address such as kafka://host:9092/ATLAS_HOOK, with no login")
    return text


def switch(text: str) -> bool:
    return one_of("true", "false")(text) == "true"


def one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"must be {' or '.join(choices)}, not {text!r}")
        return text.lower()

    return read


def some_of(*choices: str) -> Callable[[str], tuple[str, ...]]:
    def read(text: str) -> tuple[str, ...]:
        given = items(text.lower())
        for word in (each for each in given if each not in choices):
            raise ValueError(f"takes any of {', '.join(choices)}, with commas, not {word!r}")
        return tuple(each for each in choices if each in given)

    return read


def count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ValueError(f"must be a whole number, not {text!r}")
    return int(text)


def seconds(text: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([a-z]*)", text.lower())
    if not match or match[2] not in _UNITS:
        raise ValueError(f"must be a time such as 500ms, 20s, 5m or 2h, not {text!r}")
    return float(match[1]) * _UNITS[match[2]]


def positive_seconds(text: str) -> float:
    if not (value := seconds(text)):
        raise ValueError("must be longer than 0, such as 60s")
    return value


def pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"has a bad regular expression, {text!r}: {error}") from None
    return text


def patterns(text: str) -> tuple[str, ...]:
    return tuple(pattern(each.strip()) for each in BETWEEN_PATTERNS.split(text) if each.strip())


def pairs(text: str) -> dict[str, str]:
    return rules(text.lower())


def rules(text: str) -> dict[str, str]:
    split = [item.partition("=") for item in items(text)]
    if not all(name.strip() and value.strip() for name, _, value in split):
        raise ValueError("must be name=value pairs, separated by commas")
    return {name.strip(): value.strip() for name, _, value in split}


def mounts(text: str) -> dict[str, str]:
    """The text is never echoed, as a source may hold a key."""
    given = rules(text)
    if not all(re.fullmatch(r"\w+://[^:?]+", source) for source in given.values()):
        raise ValueError(
            "must be pairs such as /mnt/raw=abfss://raw@account.dfs.core.windows.net/, with no key"
        )
    return {"/" + point.removeprefix("dbfs:").strip("/"): source for point, source in given.items()}
