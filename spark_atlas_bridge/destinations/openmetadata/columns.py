"""Columns in OpenMetadata's terms, within the rules that its server holds them to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from spark_atlas_bridge.destinations.openmetadata.places import entity_name, joined
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.lineage.model import Column

TYPE_FIELDS = ("dataType", "dataTypeDisplay", "dataLength", "precision", "scale", "arrayDataType")

_SAME_NAME = (
    "tinyint smallint int bigint largeint float double decimal numeric number boolean bit "
    "date datetime time timestamp year interval char varchar string text mediumtext "
    "binary varbinary blob mediumblob longblob enum set json variant xml uuid ipv4 ipv6 "
    "geometry geography point polygon hll bitmap quantile_state agg_state array map struct"
)
_OTHER_NAMES = {
    "TINYINT": "byte",
    "SMALLINT": "short",
    "INT": "integer mediumint",
    "BIGINT": "long",
    "FLOAT": "real",
    "DECIMAL": "decimalv2 decimalv3",
    "BOOLEAN": "bool",
    "DATE": "datev2",
    "DATETIME": "datetimev2",
    "TIMESTAMP": "timestamp_ntz timestamp_ltz",
    "TIMESTAMPZ": "timestamptz",
    "TEXT": "tinytext longtext",
    "BLOB": "tinyblob",
    "JSON": "jsonb",
    "IPV4": "inet4",
    "IPV6": "inet6",
    "GEOMETRY": "linestring multipoint multilinestring multipolygon geometrycollection "
    "geomcollection",
    "NULL": "void",
}
TYPES = {name: name.upper() for name in _SAME_NAME.split()} | {
    name: theirs for theirs, names in _OTHER_NAMES.items() for name in names.split()
}
_NEEDS_LENGTH = frozenset({"CHAR", "VARCHAR", "BINARY", "VARBINARY"})
_LONGEST_LENGTH = 2**31 - 1
_DEEPEST = 16
_HEAD = re.compile(r"(\w*)(?:\s*\(\s*(\d{1,18})\s*(?:,\s*(\d{1,9})\s*)?\))?")
_MEMBER = re.compile(r"`((?:[^`]|``)*)`\s*:?(.*)|([^:<]*):(.*)|(\S*)(.*)", re.DOTALL)


def described(columns: Iterable[Column], depth: int = 0) -> list[Json]:
    """Of namesakes, which the server refuses, the first counts."""
    by_name: dict[str, Json] = {}
    for column in columns:
        name = entity_name(column.name) or "-"
        json = {"name": name, **_typed(column.type.strip(), column.length, depth)}
        if column.comment:
            json["description"] = column.comment
        if column.nullable is False:
            json["constraint"] = "NOT_NULL"
        by_name.setdefault(name.lower(), json)
    return list(by_name.values())


def _typed(text: str, length: int | None, depth: int) -> Json:
    word, size, scale = _HEAD.findall(text.lower())[0]
    kind = TYPES.get(word, "UNKNOWN")
    json: Json = {"dataType": kind, "dataTypeDisplay": text.lower() or "unknown"}
    inner = text[len(word) + 1 : -1] if text.lower().startswith(f"{word}<") else ""
    if kind in ("ARRAY", "STRUCT") and (not inner or depth == _DEEPEST):
        json["dataType"] = "UNKNOWN"
    elif kind == "STRUCT":
        json["children"] = described(map(_member, _split(inner)), depth + 1)
    elif kind == "ARRAY":
        element = _typed(inner.strip(), None, depth + 1)
        json["arrayDataType"] = element["dataType"]
        if element["dataType"] == "STRUCT":
            json["children"] = element["children"]
    elif kind == "BINARY" and not size:  # Spark's, which has no length
        json["dataType"] = "BYTES"
    elif kind in _NEEDS_LENGTH:
        json["dataLength"] = min(int(size or length or 1), _LONGEST_LENGTH)
    elif kind in ("DECIMAL", "NUMERIC", "NUMBER") and size and int(scale or 0) <= int(size):
        json |= {"precision": int(size), "scale": int(scale or 0)}
    return json


def _split(members: str) -> Iterator[str]:
    """At the commas that are not in brackets or quotes."""
    depth = start = 0
    for token in re.finditer(r"`[^`]*`|'[^']*'|[<>(),]", members):
        depth += (token[0] in "<(") - (token[0] in ">)")
        if token[0] == "," and not depth:
            yield members[start : token.start()]
            start = token.end()
    yield members[start:]


def _member(text: str) -> Column:
    groups = _MEMBER.findall(text.strip())[0]
    return Column("".join(groups[::2]).replace("``", "`").strip(), "".join(groups[1::2]))


def of_entity(entity: Json) -> list[Json]:
    """A table's or a container's columns. A topic has none."""
    holder = entity if "columns" in entity else entity.get("dataModel") or {}
    return list(holder.get("columns") or [])


class Fqns:
    """The full names of an entity's columns."""

    def __init__(self, entity: Json) -> None:
        self._by_name = {
            column["name"].lower(): column.get("fullyQualifiedName")
            or joined(entity["fullyQualifiedName"], column["name"])
            for column in of_entity(entity)
        }
        self._all = {*self._by_name.values(), *_nested(of_entity(entity))}
        self._has_fields = entity["type"] == "topic"  # which others may link, and we do not read

    def get(self, name: str) -> str | None:
        return self._by_name.get(entity_name(name).lower())

    def __contains__(self, fqn: object) -> bool:
        return self._has_fields or fqn in self._all


def _nested(columns: Iterable[Json]) -> Iterator[str]:
    for column in columns:
        yield column.get("fullyQualifiedName", "")
        yield from _nested(column.get("children") or [])
