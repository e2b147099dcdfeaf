"""A file of the spool, as the JVM's SpoolWriter writes it.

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


class SpoolFile(NamedTuple):
    kind: str
    application: Application
    driver: ProcessId
    lines: list[str]
    end: int | None
    format: int


def read(path: Path) -> SpoolFile:
    """Raises `ValueError`, with a cause that is fit for users, if it cannot be read."""
    first, *lines = [*filter(str.strip, path.read_text(encoding="utf-8-sig").split("\n"))] or [""]
    try:
        header = json.loads(first)
        if header["format"] > _FORMAT or header["kind"] not in _KINDS:
            raise ValueError("a newer spark-atlas-bridge wrote it. Upgrade this one")
        if len(lines) != header["lines"]:
            raise ValueError(f"it has {len(lines)} of its {header['lines']} lines")
        driver = ProcessId(_text(header.get("machine", "")), int(header.get("pid", 0)))
        end = int(header["end"]) if "end" in header else None
        application = _application(header["application"])
        return SpoolFile(header["kind"], application, driver, lines, end, header["format"])
    except (
        AttributeError,
        KeyError,
        OverflowError,
        RecursionError,
        TypeError,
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
