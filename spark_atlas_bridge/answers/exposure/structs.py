"""What a column's types tell of where its fields are, as they change over time."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache

from spark_atlas_bridge.answers.exposure.marks import Trace
from spark_atlas_bridge.lineage import paths, types
from spark_atlas_bridge.lineage.paths import Path

MAY_BE_RENAMED = "the field may have been renamed"

_UNNAMED = (paths.VALUES, paths.KEYS, paths.UNNAMED)


class FieldNames:
    """A field's rename may leave no fact. Two names at one level of a column may be the same
    field, unless some type has had both.
    """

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
            self._within[step] = FieldNames({member(each, step) for each in self._kinds}, read)
        return self._within[step]


def lacks(kind: str, path: Path) -> bool:
    """Whether the type is known not to have that field."""
    for step in path:
        if (found := _fields(kind)) and step not in found and step not in _UNNAMED:
            return True
        kind = member(kind, step)
    return False


def as_cast(trace: Trace, kind: str, other: str) -> list[Trace]:
    """Where else a view finds a field, if its table had the other type when the view was made.

    Spark casts to the view's own type, and that pairs fields by position.
    """
    found = []
    for step in trace.spot.path if kind != other else ():
        names, others = list(_fields(kind)), list(_fields(other))
        found.append(others[names.index(step)] if step in names[: len(others)] else step)
        kind, other = member(kind, step), member(other, found[-1])
    spot = trace.spot._replace(path=tuple(found))
    return [replace(trace, spot=spot)] if found and spot != trace.spot else []


def is_map(kind: str) -> bool:
    return types.is_a(_without_arrays(kind), "map")


@lru_cache(maxsize=256)
def _fields(kind: str) -> dict[str, str]:
    return dict(types.fields(_without_arrays(kind)) or ())


def member(kind: str, step: str) -> str:
    return _fields(kind).get(step) or types.entry(_without_arrays(kind))[1]


def _without_arrays(kind: str) -> str:
    while types.is_a(kind, "array"):
        kind = types.element(kind)
    return kind
