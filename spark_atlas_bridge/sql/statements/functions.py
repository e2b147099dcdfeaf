"""CREATE FUNCTION ... RETURN, whose body Spark puts in place of each call."""

from __future__ import annotations

from spark_atlas_bridge.lineage.model import Column
from spark_atlas_bridge.sql.resolve.queries import Function
from spark_atlas_bridge.sql.statements.clauses import read_columns
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.data_types import read_type
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import QUERY_STARTS, made


def create_function(cursor: Cursor, context: Context, is_temporary: bool) -> None:
    context.skips_from(cursor)
    name = ".".join(cursor.name()).lower()
    if cursor.kind is not T.L_PAREN:
        return  # AS 'class': a call may do anything with its arguments
    parameters = read_columns(cursor.group())
    returns_table = cursor.accept("RETURNS TABLE")
    columns = read_columns(cursor.group()) if returns_table and cursor.kind is T.L_PAREN else []
    if not returns_table and cursor.accept("RETURNS"):
        columns = [Column("", read_type(cursor))]
    cursor.until("RETURN")
    cursor.expect("RETURN")
    is_query = cursor.kind in QUERY_STARTS or returns_table
    body = cursor.rest() if is_query else [made(T.SELECT, cursor.items[0]), *cursor.rest()]
    key = name if is_temporary else context.catalog.function_key(name)
    context.catalog.functions[key] = Function(
        parameters, columns, context.parser.query(body), context.parser
    )
