"""Paths to the fields within a column's value, be it a struct or a JSON document.

An array's elements take no step. A map's values take one, since a map is an object in JSON, but
that step is not shown: to a user both are transparent.
"""

from __future__ import annotations

from collections.abc import Sequence

from spark_atlas_bridge.lineage.privacy.columns import is_plain

Path = tuple[str, ...]

VALUES = "*"  # every value of a map
KEYS = "#"  # every key of a map
UNNAMED = "?"  # a field whose name may be a user's data, or is only known when the job runs

DEEPEST = 32
"""Past this depth, a field stands for all that is within it."""

_ANY = (VALUES, UNNAMED)


def step(name: str) -> str:
    """The step to a field. No name leaves a statement unless it is plain words."""
    name = name.strip()  # as types and JSON paths may lose the spaces around one
    return name.lower() if name not in (VALUES, KEYS) and name and is_plain(name) else UNNAMED


def may_meet(one: str, other: str) -> bool:
    """Whether two steps may lead to the same place."""
    return one == other or ((one in _ANY or other in _ANY) and KEYS not in (one, other))


def overlap(one: Path, other: Path) -> bool:
    """Whether one path may lead to the other, or into it."""
    return all(map(may_meet, one, other))


def common(found: Sequence[Path]) -> Path:
    """The deepest field that holds all of these."""
    first, last = min(found), max(found)
    return first[: next((n for n, each in enumerate(first) if each != last[n]), len(first))]


def shown(column: object, path: Path) -> str:
    """Such as `crm.people.profile.address.zip`."""
    if not path:
        return str(column)
    steps = (f"`{each}`" if "." in each else each for each in path if each not in (VALUES, KEYS))
    return ".".join((str(column), *steps))
