"""Our values as JSON, for the store and the spool, which several releases may share.

Dataclasses become objects and named tuples become arrays. A reader gives a missing field its
default, and passes over a field that it does not know. `store.format1` reads what 0.1.0 wrote.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.lineage.events import Change

_T = TypeVar("_T")
_E = TypeVar("_E", bound=Enum)
_TAG = "@"


class Undecodable(BridgeError, ValueError):
    """A stored value is damaged, or means something that this release does not know."""

    def __init__(self) -> None:
        super().__init__(
            "A record is not of this format: it is damaged, or a newer spark-atlas-bridge wrote it."
        )


def encode(value: object) -> str:
    return _ENCODER.encode(value)


def decode(kind: type[_T], text: str | bytes, lenient: bool = False) -> _T:
    """Raises `Undecodable` if `text` is not a `kind`.

    With `lenient`, an enum's unknown value is accepted. That suits what is only shown or stored
    again, and not a change, which we would have to act on.
    """
    try:
        value: _T = _decoder(kind, lenient)(json.loads(text))  # type: ignore[arg-type]
    except (ArithmeticError, AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise Undecodable from None
    return value


def decode_change(text: str | bytes) -> Change:
    return decode(cast("type[Change]", Change), text)


@cache
def member(kind: type[_E], value: str) -> _E:
    """The member of an enum of strings, or a stand-in for one that a newer release has added."""
    try:
        return kind(value)
    except ValueError:
        unknown: _E = str.__new__(kind, value)  # type: ignore[type-var]
        unknown._name_ = unknown._value_ = value
        return unknown


def _as_object(value: Any) -> dict[str, object]:
    kind: type = type(value)
    found: dict[str, object] = {_TAG: kind.__name__}
    for name, default in _defaults(kind):
        if (item := getattr(value, name)) != default:
            found[name] = item
    return found


@cache
def _defaults(kind: Any) -> list[tuple[str, object]]:
    return [(each.name, each.default) for each in fields(kind)]


# Immutable values hold no cycles, so none are looked for.
_ENCODER = json.JSONEncoder(default=_as_object, separators=(",", ":"), check_circular=False)


@cache
def _decoder(kind: Any, lenient: bool) -> Callable[[Any], Any]:
    arguments = get_args(kind)
    if get_origin(kind) in (UnionType, Union):
        if NoneType in arguments:
            present = _decoder(arguments[0], lenient)
            return lambda data: None if data is None else present(data)
        members = {each.__name__: _decoder(each, lenient) for each in arguments}
        return lambda data: members[data[_TAG]](data)
    if get_origin(kind) is tuple:
        item = _decoder(arguments[0], lenient)
        return lambda data: tuple(map(item, data))
    if lenient and issubclass(kind, Enum):
        return partial(member, kind)
    if not (is_dataclass(kind) or issubclass(kind, tuple)):
        return kind  # type: ignore[no-any-return]
    parts = {name: _decoder(hint, lenient) for name, hint in get_type_hints(kind).items()}
    if hasattr(kind, "__dataclass_fields__"):
        return lambda data: kind(**{k: parts[k](v) for k, v in data.items() if k in parts})
    return lambda data: kind(
        *[part(each) for part, each in zip(parts.values(), data, strict=False)]
    )
