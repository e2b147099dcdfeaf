"""A JSON value, compressed into numbered custom attributes, as each holds 500 characters."""

from __future__ import annotations

import json
from itertools import count, takewhile
from typing import Any

from spark_atlas_bridge.destinations.atlas.times import Facts
from spark_atlas_bridge.destinations.texts import packed, unpacked

_PIECE = 500
_ROOM = 31_000  # Atlas keeps all custom attributes in one indexed text of about 32 KB
_AROUND_A_PIECE = 32  # its key, and JSON's punctuation


def has(facts: Facts, prefix: str) -> bool:
    return f"{prefix}0" in facts


def read(facts: Facts, prefix: str) -> Any:
    """None if there is none, or if a steward has edited it."""
    text = "".join(takewhile(bool, (facts.get(f"{prefix}{n}", "") for n in count())))
    try:
        return json.loads("".join(unpacked(text))) if text else None
    except (ValueError, RecursionError):
        return None


def without(facts: Facts, prefix: str) -> Facts:
    return {key: value for key, value in facts.items() if not key.startswith(prefix)}


def written(facts: Facts, prefix: str, value: object) -> Facts | None:
    """The facts with this value, or None if the others leave no room for it."""
    text, others = packed([json.dumps(value, separators=(",", ":"))]), without(facts, prefix)
    parts = [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
    if len(json.dumps(others)) + len(text) + len(parts) * _AROUND_A_PIECE > _ROOM:
        return None
    return others | {f"{prefix}{number}": part for number, part in enumerate(parts)}
