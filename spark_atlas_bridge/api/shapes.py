"""Answers as plain JSON and back, and its schema, all worked out from their annotations.

Unlike `codec`, which is made to be small on disk, this names every field and checks what it reads.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

Convert = Callable[[Any], Any]
Schema = dict[str, Any]

ITEMS = "items"
_PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


class Shape(NamedTuple):
    encode: Convert
    decode: Convert  # raises `ValueError`, whose text finishes a sentence about the value
    schema: Callable[[dict[str, Schema]], Schema]  # adds the classes that it refers to


def encoder(kind: Any) -> Convert:
    return shape(kind).encode


@cache
def shape(kind: Any) -> Shape:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in _PLAIN:
        return _plain(kind)
    if origin in (UnionType, Union):
        (present,) = (each for each in arguments if each is not NoneType)
        return _optional(shape(present))
    if origin in (dict, Mapping):
        return _mapping(shape(arguments[1]))
    if origin is tuple and arguments[-1] is not ...:
        return _fixed([shape(each) for each in arguments])
    if origin is not None:
        return _many(tuple if origin is Sequence else origin, shape(arguments[0]))
    if issubclass(kind, Enum):
        return _choice(kind)
    if issubclass(kind, Path):
        return Shape(str, lambda data: Path(_checked(data, str)), shape(str).schema)
    return _record(kind)


def item_of(kind: Any) -> Any:
    """What a subclass of `list` holds."""
    return get_args(kind.__orig_bases__[0])[0]


def attributes_of(kind: Any) -> dict[str, Any]:
    """Those that make a value of this class, with their types."""
    if issubclass(kind, list | tuple):
        return get_type_hints(kind)
    if is_dataclass(kind):
        hints = get_type_hints(kind)
        return {each.name: hints[each.name] for each in fields(kind) if each.init}
    return {name: hint for name, hint in get_type_hints(kind.__init__).items() if name != "return"}


def _same(value: Any) -> Any:
    return value


def _checked(data: Any, kind: type) -> Any:
    if type(data) is kind or (kind is float and type(data) is int):
        return data
    raise ValueError(
        f"must be of the type {_PLAIN.get(kind, 'array' if kind is list else 'object')}"
    )


def _plain(kind: type) -> Shape:
    encode = bool if kind is bool else _same  # SQLite gives 0 and 1
    return Shape(encode, lambda data: _checked(data, kind), lambda _: {"type": _PLAIN[kind]})


def _optional(present: Shape) -> Shape:
    return Shape(
        lambda value: None if value is None else present.encode(value),
        lambda data: None if data is None else present.decode(data),
        lambda known: {"anyOf": [present.schema(known), {"type": "null"}]},
    )


def _mapping(item: Shape) -> Shape:
    return Shape(
        lambda value: {key: item.encode(each) for key, each in value.items()},
        lambda data: {key: item.decode(each) for key, each in _checked(data, dict).items()},
        lambda known: {"type": "object", "additionalProperties": item.schema(known)},
    )


def _fixed(parts: Sequence[Shape]) -> Shape:
    return Shape(
        lambda value: [part.encode(each) for part, each in zip(parts, value, strict=True)],
        lambda data: tuple(p.decode(e) for p, e in zip(parts, _checked(data, list), strict=True)),
        lambda known: {"type": "array", "prefixItems": [part.schema(known) for part in parts]},
    )


def _many(container: Any, item: Shape) -> Shape:
    return Shape(
        lambda value: list(map(item.encode, value)),
        lambda data: container(map(item.decode, _checked(data, list))),
        lambda known: {"type": "array", ITEMS: item.schema(known)},
    )


def _choice(kind: type[Enum]) -> Shape:
    members = {each.value: each for each in kind}

    def decode(data: Any) -> Enum:
        if not isinstance(data, str | int) or data not in members:
            raise ValueError(f"must be one of {', '.join(map(str, members))}")
        return members[data]

    return Shape(lambda value: kind(value).value, decode, lambda _: {"enum": list(members)})


def _record(kind: Any) -> Shape:
    """A named tuple, a dataclass, a class that keeps its arguments, or a list with attributes."""
    is_list = issubclass(kind, list)
    parts = {name: shape(hint) for name, hint in attributes_of(kind).items()}
    items = {ITEMS: _many(list, shape(item_of(kind)))} if is_list else {}
    # Some work their name out, and it is what a reader of the JSON looks for first.
    told = {"name": shape(str), **parts} if hasattr(kind, "name") else parts
    encoders = [(name, part.encode) for name, part in told.items()]
    decoders = [(name, part.decode) for name, part in (items | parts).items()]
    parameters = {} if is_list else inspect.signature(kind).parameters
    optional = {name for name, each in parameters.items() if each.default is not each.empty}

    def encode(value: Any) -> Any:
        found = {name: part.encode(value) for name, part in items.items()}
        for name, convert in encoders:
            found[name] = convert(getattr(value, name))
        return found

    def decode(data: Any) -> Any:
        found = {}
        _checked(data, dict)
        for name, convert in decoders:
            try:
                found[name] = convert(data[name])
            except KeyError:
                if name not in optional:
                    raise ValueError(f"lacks {name}") from None
            except ValueError as error:
                raise ValueError(f"has {name}, which {error}") from None
        if not is_list:
            return kind(**found)
        value = list.__new__(kind)
        value.extend(found.pop(ITEMS))
        vars(value).update(found)
        return value

    def schema(known: dict[str, Schema]) -> Schema:
        title = f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}"
        known[title] = {
            "type": "object",
            "description": "" if kind.__doc__.startswith(f"{kind.__name__}(") else kind.__doc__,
            "properties": {name: part.schema(known) for name, part in (items | told).items()},
            "required": [name for name, _ in decoders if name not in optional],
        }
        return {"$ref": f"#/components/schemas/{title}"}

    return Shape(encode, decode, schema)
