"""The paths of `get_json_object` and `variant_get`, such as `$.phones[0]['home']`."""

from __future__ import annotations

from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.patterns import regex

_PART = regex(r"""\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[(\d+|\*)\]""")


def steps(text: str) -> Path | None:
    """None if it is no path that is known here, and so may lead anywhere."""
    parts = _parts(text)
    if parts is None:
        return None
    return tuple(
        [paths.VALUES if key == "*" else paths.step(key) for key, index in parts if not index]
    )


def shown(text: str) -> str:
    """With `?` for each index and for each key that is not plain words, or for all of it."""
    parts = _parts(text)
    if parts is None:
        return "?"
    return "$" + "".join(_shown_part(key, index) for key, index in parts)


def shown_key(key: str) -> str:
    return key if paths.step(key) != paths.UNNAMED and key.isidentifier() else "?"


def _shown_part(key: str, index: str) -> str:
    if index:
        return "[*]" if index == "*" else "[?]"
    return ".*" if key == "*" else f".{shown_key(key)}"


def _parts(text: str) -> list[tuple[str, str]] | None:
    """Each is a key or an index."""
    parts, position = [], 1
    while found := _PART.match(text, position):
        parts.append((found[1] or found[2] or found[3] or "", found[4] or ""))
        position = found.end()
    return parts if text[:1] == "$" and position == len(text) else None
