"""Reads data types and column definitions, into the spelling of Spark's catalog."""

from __future__ import annotations

from spark_atlas_bridge.lineage import types
from spark_atlas_bridge.lineage.model import Column
from spark_atlas_bridge.sql.problems import MAX_NESTING, SqlError, too_deep
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import tokenize

_SYNONYMS = {
    "byte": "tinyint",
    "character": "char",
    "dec": "decimal",
    "integer": "int",
    "long": "bigint",
    "numeric": "decimal",
    "real": "float",
    "short": "smallint",
}
_TYPES = """
    array bigint binary boolean char date decimal double float geography geometry int interval map
    smallint string struct time timestamp timestamp_ltz timestamp_ntz tinyint varchar variant void
"""
TYPE_WORDS = frozenset(name.upper() for name in (*_TYPES.split(), *_SYNONYMS))
_INTERVAL_WORDS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "TO")


def read_type(cursor: Cursor, depth: int = 0) -> str:
    if depth > MAX_NESTING:
        raise too_deep()
    name = cursor.identifier().lower()
    if name == "struct" and cursor.accept("<>", "< >"):
        return "struct<>"
    if name in ("array", "map", "struct", "uniontype") and cursor.accept("<"):
        read = _struct_field if name == "struct" else read_type
        members = cursor.separated(lambda each: read(each, depth + 1))
        cursor.expect(">")
        return f"{name}<{','.join(members)}>"
    name = _SYNONYMS.get(name, name)
    while name.startswith("interval") and (unit := cursor.accept(*_INTERVAL_WORDS)):
        name += f" {unit.lower()}"
    if cursor.kind is T.L_PAREN:
        sizes = [item.text for item in cursor.group().items if item.token_type is T.NUMBER]
        name += f"({','.join(sizes)})"
    cursor.accept("WITHOUT TIME ZONE", "WITH LOCAL TIME ZONE", "WITH TIME ZONE")
    if cursor.accept("COLLATE"):
        cursor.name()
    return name


def read_column(cursor: Cursor) -> Column:
    """A name and, if one follows, its type. Comments and defaults are literals, and are left."""
    name = cursor.identifier().lower()
    cursor.accept(":")
    if cursor.kind not in (T.VAR, T.IDENTIFIER, T.INTERVAL) or cursor.word == "COMMENT":
        return Column(name)
    return Column(name, read_type(cursor))


def type_in(schema: str) -> str:
    """The type that a string such as the schema of `from_json` stands for."""
    try:
        cursor = Cursor(tokenize(schema))
        single = read_type(cursor)
        if cursor.done:
            return single
        return f"struct<{','.join(Cursor(cursor.items).separated(_struct_field))}>"
    except SqlError:
        return types.UNKNOWN


def _struct_field(cursor: Cursor, depth: int = 0) -> str:
    name = cursor.identifier()
    cursor.accept(":")
    field = types.field(name, read_type(cursor, depth))
    cursor.accept("NOT NULL")
    if cursor.accept("COMMENT"):
        cursor.string()
    return field
