"""No fact tells of a struct's field being renamed, so it is inferred from the column's types.

Two names at one level may be the same field, unless some type has had both.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import lru_cache

from spark_atlas_bridge.lineage import paths, types
from spark_atlas_bridge.lineage.paths import Path

MAY_BE_RENAMED = "the field may have been renamed"

_UNNAMED = (paths.VALUES, paths.KEYS, paths.UNNAMED)


class FieldNames:
    """The fields of one column over time."""

    def __init__(self, kinds: Collection[str], read: Collection[Path]) -> None:
        """`kinds` are its types, and `read` the fields that any lineage reads."""
        self._kinds = kinds
        self._read = read
        self._within: dict[str, FieldNames] = {}
        self._structs = [found for each in kinds if (found := _fields(each))]
        named = {name for each in self._structs for name in each}
        strangers = {each[0] for each in read if each} - named - set(_UNNAMED)
        self._known = named | strangers if self._structs else set()
        self._strangers = strangers & self._known

    def other_paths(self, path: Path) -> Iterator[Path]:
        if not path or not any("<" in each for each in self._kinds):
            return
        step, rest = path[0], path[1:]
        if step in self._known and (len(self._structs) > 1 or self._strangers):
            beside = {name for each in self._structs if step in each for name in each}
            for other in sorted(self._known - (beside or self._strangers)):
                yield (other, *rest)
        if rest:
            yield from ((step, *each) for each in self._inner(step).other_paths(rest))

    def _inner(self, step: str) -> FieldNames:
        if step not in self._within:
            read = [each[1:] for each in self._read if each[:1] == (step,)]
            self._within[step] = FieldNames({_member(each, step) for each in self._kinds}, read)
        return self._within[step]


def lacks(kind: str, path: Path) -> bool:
    """Whether the type is known not to have that field."""
    for step in path:
        if (found := _fields(kind)) and step not in found and step not in _UNNAMED:
            return True
        kind = _member(kind, step)
    return False


@lru_cache(maxsize=256)
def _fields(kind: str) -> dict[str, str]:
    return dict(types.fields(_without_arrays(kind)) or ())


def _member(kind: str, step: str) -> str:
    return _fields(kind).get(step) or types.entry(_without_arrays(kind))[1]


def _without_arrays(kind: str) -> str:
    while types.is_a(kind, "array"):
        kind = types.element(kind)
    return kind
