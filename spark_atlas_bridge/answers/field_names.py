"""Finds the path to the field that a user's text names within a column."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

from spark_atlas_bridge.lineage import paths, types
from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.patterns import regex

_PART = regex(r"`((?:[^`]|``)*)`(?=\.|\Z)|([^.]*)")
# Any other type may hold a document, as a string, a binary or a variant does.
SCALARS = (
    r"((tiny|small|big)?int(eger)?|long|short|byte|float|double|real|decimal|numeric|boolean"
    r"|date|datetime|timestamp(_[ln]tz)?)(\([\d, ]*\))?"
)
_HAS_NO_FIELDS = regex(SCALARS, re.IGNORECASE)


class NoSuchField(Exception):
    """The name at `position` is none of the `fields` of the type that the names before it give."""

    def __init__(self, position: int, type_: str, fields: Sequence[str] = ()) -> None:
        self.position = position
        self.type = type_
        self.fields = fields


def split(text: str) -> list[str]:
    """The names between the dots, in lower case. Backticks keep a dot within a name."""
    names, at = [], 0
    while at <= len(text) and (part := _PART.match(text, at)):
        names.append((part[2] if part[1] is None else part[1].replace("``", "`")).lower())
        at = part.end() + 1
    return names


def path_to(names: Sequence[str], type_: str, known: Collection[Path]) -> Path:
    """`known` has the paths that lineage names in the column. They outlast a change of its type,
    and tell where the maps are if it has none.
    """
    steps = tuple(map(paths.step, names))
    meant = {found for path in known if (found := _spelled(path, steps))}
    try:
        typed, is_certain = _by_type(names, type_, known)
    except NoSuchField:
        if not meant:
            raise
    else:
        if is_certain or not meant:
            return typed[: paths.DEEPEST]
    return _holding(meant)


def fields_of(type_: str, known: Collection[Path]) -> dict[str, tuple[Path, str]]:
    """The path and type of each field that a column's type or lineage names, by how it is shown."""
    meant: dict[str, set[Path]] = defaultdict(set)
    for path in sorted(known):
        for end, step in enumerate(path, 1):
            if step not in (paths.VALUES, paths.KEYS):
                meant[paths.shown("", path[:end])].add(path[:end])
    typed = {paths.shown("", path): (path, own) for path, own in _typed_fields(type_, ())}
    return typed | {name: (_holding(each), "") for name, each in meant.items() if name not in typed}


def _typed_fields(type_: str, path: Path) -> Iterator[tuple[Path, str]]:
    inner, maps = _within(type_)
    for name, own in types.fields(inner) or ():
        field = (*path, *[paths.VALUES] * maps, paths.step(name))
        if len(field) <= paths.DEEPEST:
            yield field, own
            yield from _typed_fields(own, field)


def _holding(fields: Collection[Path]) -> Path:
    """The innermost field that holds them all."""
    shared = takewhile(lambda each: len(set(each)) == 1, zip(*fields, strict=False))
    return tuple(each[0] for each in shared)


def type_at(type_: str, path: Path) -> str:
    """The type of a field. Empty if there is no such field, and `UNKNOWN` if there may be."""
    for step in path:
        type_ = _elements(type_)
        if types.is_a(type_, "map"):
            type_ = types.entry(type_)[1]
        elif fields := types.fields(type_):
            type_ = dict(fields).get(step, "")
        elif type_:
            type_ = "" if _HAS_NO_FIELDS.fullmatch(type_) else types.UNKNOWN
    return type_


def _spelled(path: Path, steps: Path) -> Path:
    """The start of `path` that is shown as `steps`, or else nothing."""
    shown = [at for at, step in enumerate(path) if step not in (paths.VALUES, paths.KEYS)]
    if tuple(path[at] for at in shown[: len(steps)]) != steps:
        return ()
    return path[: shown[len(steps) - 1] + 1]


def _by_type(names: Sequence[str], type_: str, known: Collection[Path]) -> tuple[Path, bool]:
    """The path, and whether the type has each of its fields."""
    path: list[str] = []
    is_certain = True
    for position, name in enumerate(names):
        inner, maps = _within(type_)
        fields = dict(types.fields(inner) or ())
        if name in fields:
            path += [paths.VALUES] * maps
            type_ = fields[name]
        elif maps and fields:  # a key, which may be anything
            type_, is_certain = types.entry(_elements(type_))[1], False
        elif fields or not name or (not maps and _HAS_NO_FIELDS.fullmatch(inner)):
            raise NoSuchField(position, inner, list(fields))
        elif maps or _has_map_at(tuple(path), known):
            # It may be a key, or a field of the values. As a key it holds either.
            return (*path, paths.step(name)), False
        else:
            type_, is_certain = types.UNKNOWN, False
        path.append(paths.step(name))
    return tuple(path), is_certain


def _has_map_at(path: Path, known: Collection[Path]) -> bool:
    at = len(path)
    return any(each[at : at + 1] == (paths.VALUES,) and paths.overlap(each, path) for each in known)


def _within(type_: str) -> tuple[str, int]:
    """What lies within any arrays and maps, and how many maps there are on the way."""
    maps = 0
    while types.is_a(type_ := _elements(type_), "map"):
        type_, maps = types.entry(type_)[1], maps + 1
    return type_, maps


def _elements(type_: str) -> str:
    while types.is_a(type_, "array"):
        type_ = types.element(type_)
    return type_
