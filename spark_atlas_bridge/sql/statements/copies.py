"""COPY INTO, with which Databricks loads files into a Delta table."""

from __future__ import annotations

from collections.abc import Iterator

from spark_atlas_bridge.lineage.model import Lineage, Operation
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.statements.inserts import Insert, write
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import STRINGS, Item, kind_at, made


def copy_into(cursor: Cursor, context: Context) -> Iterator[Lineage]:
    """COPY INTO t FROM '/in' FILEFORMAT = CSV, or FROM (SELECT a FROM '/in')."""
    header = Insert(context.writable(cursor.name()), overwrites=False)
    _skip_credentials(cursor)
    if cursor.kind is T.L_PAREN:
        header.columns = cursor.column_names()
    else:
        header.by_name = not cursor.accept("BY POSITION")
    cursor.expect("FROM")
    query = _with_path_as_table(cursor.group().items) if cursor.kind is T.L_PAREN else []
    path = "" if query else cursor.string()
    _skip_credentials(cursor)
    cursor.expect("FILEFORMAT")
    cursor.accept("=")
    cursor.take()
    if cursor.accept("VALIDATE"):  # the rows are only checked
        return
    if query:
        yield write(header, context.query(query), context)
    else:  # as with LOAD DATA, only the files know their columns
        yield context.feed(Operation.LOAD_DATA, context.catalog.directory(path), header.target)


def _skip_credentials(cursor: Cursor) -> None:
    if cursor.accept("WITH"):
        cursor.group()


def _with_path_as_table(query: list[Item]) -> list[Item]:
    """FROM '/in' becomes FROM parquet.`/in`, where the format changes nothing."""
    for index in reversed(range(len(query))):
        if query[index].token_type is T.FROM and kind_at(query, index + 1) in STRINGS:
            at, rest = query[index + 1], Cursor(query, index + 1)
            path = rest.string()
            name = made(T.IDENTIFIER, at, path if "/" in path else f"./{path}")
            table = made(T.IDENTIFIER, at, "parquet"), made(T.DOT, at, "."), name
            return [*query[: index + 1], *table, *rest.rest()]
    raise Cursor(query, len(query)).error("FROM and a quoted path")
