"""The statements that comment on a table or its columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset
from spark_atlas_bridge.lineage.privacy.columns import is_plain
from spark_atlas_bridge.sql.resolve.scope import Name
from spark_atlas_bridge.sql.result import NO_RUN
from spark_atlas_bridge.sql.statements.clauses import read_options
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.data_types import read_type
from spark_atlas_bridge.sql.syntax.tokens import NAMES, STRINGS

COLUMN_ACTIONS = ("TYPE", "COMMENT", "FIRST", "AFTER", "SET", "DROP")


def comment_on(cursor: Cursor, context: Context) -> Iterator[Describe]:
    """COMMENT ON TABLE t IS '...', and COMMENT ON COLUMN t.a IS '...'."""
    kind = cursor.accept("ON TABLE", "ON VIEW", "ON COLUMN")
    if not kind:
        return
    name = cursor.name()
    if kind == "ON COLUMN" and name[1:]:
        yield from _commented(name[:-1], context, columns=[_column(name[-1:], cursor)])
    elif cursor.accept("COLUMN"):
        columns = [_column(entry.name(), entry) for entry in cursor.group().entries()]
        yield from _commented(name, context, columns=columns)
    else:
        cursor.expect("IS")
        yield from _commented(name, context, _text(cursor))


def of_alter(table: Name, rest: Cursor, context: Context) -> Iterator[Describe]:
    """What the rest of an ALTER TABLE or ALTER VIEW says; it leaves the cursor where it is."""
    cursor = Cursor(rest.items, rest.index)
    if cursor.accept("SET TBLPROPERTIES"):
        yield from _commented(table, context, read_options(cursor).get("comment", ""))
    elif cursor.accept("ALTER COLUMN", "CHANGE COLUMN", "ALTER", "CHANGE"):
        columns = []
        for entry in cursor.entries():
            name = entry.name()
            if entry.kind in NAMES and entry.word not in COLUMN_ACTIONS:  # Hive's new name
                name = (entry.identifier(),)
                read_type(entry)
            entry.until("COMMENT", ",")
            if entry.word == "COMMENT":
                columns.append(_column(name, entry))
        yield from _commented(table, context, columns=columns)


def _column(name: Name, cursor: Cursor) -> Column:
    """A struct's field is no column, and takes no comment."""
    cursor.expect("IS", "COMMENT")
    return Column(name[0].lower(), comment="" if name[1:] else _text(cursor))


def _text(cursor: Cursor) -> str:
    return cursor.string() if cursor.kind in STRINGS else ""


def _commented(
    table: Name, context: Context, comment: str = "", columns: Sequence[Column] = ()
) -> Iterator[Describe]:
    kept = tuple(column for column in columns if column.comment and is_plain(column.name))
    if (comment or kept) and not context.catalog.view_named(table):
        commented = Dataset(context.catalog.target(table).id, kept, comment=comment)
        yield Describe(NO_RUN, commented, adds_columns=bool(kept))
