"""Picks the reader for a statement by its first words."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from spark_atlas_bridge.sql.result import Outcome
from spark_atlas_bridge.sql.statements import (
    alters,
    changes,
    comments,
    copies,
    creates,
    inserts,
    passed_over,
    reads,
    scripting,
)
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.relations import split_ctes
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import QUERY_STARTS, word_at

_Reader = Callable[[Cursor, Context], Iterator[Outcome]]

_ALTERS_NOTHING = [
    f"ALTER {kind}" for kind in ("DATABASE", "SCHEMA", "NAMESPACE", "INDEX", "MATERIALIZED VIEW")
]


def _skipping(reader: _Reader) -> _Reader:
    """For a reader that leaves the end of its statement unread."""

    def checked(cursor: Cursor, context: Context) -> Iterator[Outcome]:
        outcomes = list(reader(cursor, context))
        context.skips_from(cursor)
        return iter(outcomes)

    return checked


_WRITES: dict[str, _Reader] = {
    "INSERT": inserts.insert,
    "MERGE": changes.merge,
    "UPDATE": changes.update,
    "DELETE FROM": changes.delete,
}
_DATA_WORDS = ("INSERT", "MERGE", "UPDATE", "DELETE", "MAP", "REDUCE")
_READERS: dict[str, _Reader] = {
    "CREATE FLOW": inserts.flow,
    "CREATE": creates.create,
    "COMMENT": _skipping(comments.comment_on),
    "COPY INTO": _skipping(copies.copy_into),
    "USE": alters.use,
    "DROP": alters.drop,
    "TRUNCATE": changes.truncate,
    "ALTER TABLE": alters.alter_table,
    "ALTER VIEW": alters.alter_view,
    "REPLACE TABLE": creates.replace_table,
    "CACHE TABLE": creates.cache_table,
    "CACHE LAZY TABLE": creates.cache_table,
    "LOAD DATA": inserts.load_data,
    "EXPORT TABLE": inserts.export_table,
    "IMPORT TABLE": inserts.import_table,
    "IMPORT EXTERNAL TABLE": inserts.import_table,
    "DECLARE": scripting.declare,
    "SET VARIABLE": scripting.set_variables,
    "SET VAR": scripting.set_variables,
}


def read(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    if cursor.done:
        return
    first, kind = cursor.word, cursor.kind
    if first in passed_over.FIRST_WORDS:
        passed_over.check(context.code, cursor.items[cursor.index].start)
    elif first in _DATA_WORDS or kind in QUERY_STARTS or kind is T.L_PAREN:
        yield from _query_or_write(cursor, context)
    elif phrase := cursor.accept(*_READERS):
        yield from _READERS[phrase](cursor, context)
    elif cursor.accept("SET"):
        yield from _set(cursor, context)
    elif cursor.accept(*_ALTERS_NOTHING):
        context.skips_from(cursor)
    elif word_at(cursor.items, 1) in ("INTO", "FROM", "TABLE") and first.isalpha():
        raise cursor.error(f"a Spark SQL statement, not {first}")
    else:
        raise cursor.error("a Spark SQL statement")


def _set(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    """Within a block, SET assigns to variables."""
    if cursor.word == "CATALOG":
        return alters.use(cursor, context)
    if cursor.word in ("TIME", "COLLATION", "ROLE", "PATH") and not context.catalog.variable(
        (cursor.word.lower(),)
    ):
        context.skips_from(cursor)
        return iter(())
    return scripting.set_variables(cursor, context)


def _query_or_write(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    items = cursor.rest()
    context.parser.quote_names(items)
    ctes, rest = split_ctes(items)
    cursor = Cursor(rest)
    phrase = cursor.accept(*_WRITES)
    if not phrase and not (cursor.kind is T.FROM and inserts.insert_positions(rest)):
        query = context.parser.query(items)  # it writes nothing, unless a semicolon is missing
        if context.catalog.tells_reads:
            yield reads.query(query, context)
        return
    if ctes:
        context.bind_ctes(ctes)
    yield from (_WRITES[phrase] if phrase else inserts.multi_insert)(cursor, context)
