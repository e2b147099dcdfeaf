"""Data types as text, such as `array<struct<a:int>>`.

Lineage needs only their outline: how many columns `explode` makes, and what `s.*` stands for.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from spark_atlas_bridge.patterns import regex

# Stands for a type that is not known. After a type, it says that Spark may have widened its leaves.
UNKNOWN = "?"
NULL = "void?"  # which takes the type of whatever it is put with

_MAX_LENGTH = 100_000  # struct(s, s) over and over doubles a type's text each time
_PUNCTUATION = regex(r"`[^`]*`|[<>(),]")
_FIELD = regex(r"\s*(?:`([^`]*(?:``[^`]*)*)`|([^<]*?))\s*:\s*([^:<]*(?:<.*)?)", re.DOTALL)


def is_exact(type_: str) -> bool:
    return bool(type_) and UNKNOWN not in type_


def is_scalar(type_: str) -> bool:
    """Whether it is known to be no struct, array or map."""
    return bool(type_) and "<" not in type_ and not type_.startswith((UNKNOWN, "void"))


def is_variant(type_: str) -> bool:
    return type_.startswith("variant")


def may_be_text(type_: str) -> bool:
    return type_.startswith(("string", "varchar", "char", UNKNOWN))


def roughly(type_: str) -> str:
    if "<" not in type_ and not is_scalar(type_):
        return UNKNOWN
    return type_ if type_.endswith(UNKNOWN) else type_ + UNKNOWN


def common(types: Iterable[str]) -> str:
    """The type of a value that has one of these."""
    distinct = list(dict.fromkeys(types))
    if len(distinct) == 1:
        return distinct[0]
    known = [each for each in distinct if "<" in each] or list(filter(is_scalar, distinct))
    return roughly(known[0]) if known else UNKNOWN


def array_of(element: str) -> str:
    return _container("array", [element])


def map_of(key: str, value: str) -> str:
    return _container("map", [key, value])


def struct_of(fields: Iterable[tuple[str, str]]) -> str:
    return _container("struct", [field(name, type_) for name, type_ in fields])


def field(name: str, type_: str) -> str:
    return f"{name}:{type_}" if name.isidentifier() else f"`{name.replace('`', '``')}`:{type_}"


def of_json(sample: str) -> str:
    """The outline that `schema_of_json` infers, in which fields are sorted by name."""
    try:
        return _of_value(json.loads(sample))
    except ValueError:
        return UNKNOWN


def _of_value(value: object) -> str:
    if isinstance(value, dict):
        return struct_of((name, _of_value(value[name])) for name in sorted(value))
    if isinstance(value, list):
        elements = set(map(_of_value, value))
        return array_of(elements.pop() if len(elements) == 1 else UNKNOWN)
    return UNKNOWN


def element(type_: str) -> str:
    """The type of an array's elements."""
    return next(iter(_members(type_, "array")), UNKNOWN)


def innermost(type_: str) -> str:
    """The type within any number of arrays."""
    depth = 0
    while type_[6 * depth : 6 * depth + 6].lower() == "array<":
        depth += 1
    if not depth:
        return type_
    inner = type_.rstrip(UNKNOWN)[6 * depth : -depth].strip()
    return inner + UNKNOWN if type_.endswith(UNKNOWN) else inner


def entry(type_: str) -> tuple[str, str]:
    """The types of a map's keys and values."""
    members = _members(type_, "map")
    return (members[0], members[1]) if len(members) == 2 else (UNKNOWN, UNKNOWN)


@lru_cache(maxsize=256)
def fields(type_: str) -> Sequence[tuple[str, str]] | None:
    """A struct's field names and types, or None if this is not known to be a struct."""
    found = [_FIELD.fullmatch(member) for member in _members(type_, "struct")]
    named = [((match[1] or match[2] or "").lower(), match[3]) for match in found if match]
    named = [(name.replace("``", "`"), member_type) for name, member_type in named]
    return tuple(named) if found and len(named) == len(found) else None


@lru_cache(maxsize=256)
def by_name(type_: str) -> Mapping[str, str]:
    """The types of a struct's fields; none if this is not known to be a struct."""
    return dict(fields(type_) or ())


def member(type_: str, name: str) -> str:
    """The type of `value.name`, which reaches into structs, maps, variants and arrays."""
    if is_a(type_, "array"):
        return array_of(member(element(type_), name))
    return type_ if is_variant(type_) else by_name(type_).get(name) or entry(type_)[1]


def is_a(type_: str, container: str) -> bool:
    return type_[: len(container) + 1].lower() == f"{container}<"


def _container(name: str, members: list[str]) -> str:
    text = f"{name}<{','.join(members)}>"
    return text if len(text) <= _MAX_LENGTH else UNKNOWN


@lru_cache(maxsize=256)
def _members(type_: str, container: str) -> tuple[str, ...]:
    if not is_a(type_, container):
        return ()
    rough = UNKNOWN if type_.endswith(UNKNOWN) else ""
    members, depth, start = [], 0, len(container) + 1
    for mark in _PUNCTUATION.finditer(type_, start):
        if not depth and mark[0] in ",>":
            members.append(type_[start : mark.start()].strip() + rough)
            start = mark.end()
        depth += (mark[0] in "<(") - (mark[0] in ">)")
    # An unquoted field name that holds a bracket leaves them unbalanced.
    return tuple(members) if depth == -1 else ()
