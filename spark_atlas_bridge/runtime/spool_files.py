"""A file of the spool, as the JVM's SpoolWriter writes it. A post to the collector has its form.

It is a header line and then either `records`, which no worker read, or `changes`, which were stored
but not delivered. The header of an application's last file of records has `end`: how many records
it made in all, or 0 if it missed a statement.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

from spark_atlas_bridge.ingest.application import Application
from spark_atlas_bridge.store.liveness import ProcessId

_FORMAT = 2
_KINDS = ("records", "changes")
_FLAGS = ("idle", "flush", "status", "probe")
LARGEST_COUNT = 2**40


class Header(NamedTuple):
    """docs/records.md gives the meaning of each field."""

    kind: str
    format: int
    lines: int
    application: Application
    driver: ProcessId
    end: int | None
    sender: str
    jar: str
    lost: int
    heartbeat: int  # seconds
    flags: frozenset[str]


class SpoolFile(NamedTuple):
    header: Header
    lines: list[str]


def read(path: Path) -> SpoolFile:
    """Raises `ValueError`, with a cause that is fit for users, if it cannot be read."""
    return parse(path.read_text(encoding="utf-8-sig"))


def parse(text: str) -> SpoolFile:
    first, *lines = [*filter(str.strip, text.split("\n"))] or [""]
    header = read_header(first)
    if len(lines) != header.lines:
        raise ValueError(f"it has {len(lines)} of its {header.lines} lines")
    return SpoolFile(header, lines)


def read_header(line: str | bytes) -> Header:
    try:
        header = json.loads(line)
        if header["format"] > _FORMAT or header["kind"] not in _KINDS:
            raise ValueError("a newer spark-atlas-bridge wrote it. Upgrade this one")
        return Header(
            kind=header["kind"],
            format=header["format"],
            lines=_count(header["lines"]),
            application=_application(header["application"]),
            driver=ProcessId(_text(header.get("machine", "")), _count(header.get("pid", 0))),
            end=_count(header["end"]) if "end" in header else None,
            sender=_text(header.get("sender", "")),
            jar=_text(header.get("jar", "")),
            lost=_count(header.get("lost", 0)),
            heartbeat=_count(header.get("heartbeat", 0)),
            flags=frozenset(each for each in _FLAGS if header.get(each) is True),
        )
    except (
        AttributeError,
        KeyError,
        RecursionError,
        TypeError,
        UnicodeError,
        json.JSONDecodeError,
    ):
        raise ValueError("it does not start as a spool file does") from None


def _application(facts: Any) -> Application:
    """A newer release may have added facts, which are passed over."""
    conf, environment = (
        {name: _text(value) for name, value in facts[key].items()}
        for key in ("conf", "environment")
    )
    return Application(
        _text(facts["id"]), _text(facts["name"]), _text(facts["user"]), conf, environment
    )


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _count(value: object) -> int:
    if not (isinstance(value, int) and 0 <= value < LARGEST_COUNT):
        raise TypeError
    return value
