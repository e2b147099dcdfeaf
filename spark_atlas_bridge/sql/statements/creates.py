"""CREATE and REPLACE of tables and views, and CACHE TABLE."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset, Operation, System, TableType
from spark_atlas_bridge.sql import result
from spark_atlas_bridge.sql.catalog import DEFAULT_FORMAT, GLOBAL_TEMP, is_path
from spark_atlas_bridge.sql.resolve.relation import Relation
from spark_atlas_bridge.sql.resolve.scope import Name
from spark_atlas_bridge.sql.result import NO_RUN, Outcome
from spark_atlas_bridge.sql.statements.clauses import Clauses, read_clauses, read_columns
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.statements.data_sources import backing_of, view_over
from spark_atlas_bridge.sql.statements.functions import create_function
from spark_atlas_bridge.sql.statements.overwrites import is_dynamic, is_lakehouse, names_all
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.data_types import TYPE_WORDS
from spark_atlas_bridge.sql.syntax.relations import select_all_from, without_streams
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import Item, group_at, is_query, split_at, word_at

_WITHOUT_DATA = ("DATABASE", "SCHEMA", "NAMESPACE", "INDEX", "ROLE", "MACRO")


class _Header(NamedTuple):
    """What comes between CREATE and the name."""

    replaces: bool = False
    temporary: str = ""
    external: bool = False
    if_missing: bool = False


def create(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    replaces = bool(cursor.accept("OR REPLACE"))
    temporary = cursor.accept("GLOBAL TEMPORARY", "GLOBAL TEMP", "TEMPORARY", "TEMP")
    external = bool(cursor.accept("EXTERNAL"))
    if cursor.accept("TRANSACTIONAL", "MANAGED", "STREAMING") == "STREAMING":
        cursor = Cursor(without_streams(cursor.rest()))
    kind = cursor.accept(*_WITHOUT_DATA) or cursor.expect(
        "TABLE", "VIEW", "MATERIALIZED VIEW", "FUNCTION"
    )
    header = _Header(replaces, temporary, external, bool(cursor.accept("IF NOT EXISTS")))
    if kind == "TABLE":
        yield from _table(cursor, context, header)
    elif kind == "FUNCTION":
        create_function(cursor, context, bool(temporary))
    elif kind.endswith("VIEW"):
        type_ = TableType.VIEW if kind == "VIEW" else TableType.MATERIALIZED_VIEW
        yield from _view(cursor, context, header, type_)
    context.skips_from(cursor)


def replace_table(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    return _table(cursor, context, _Header(replaces=True))


def cache_table(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    name = cursor.name()
    read_clauses(cursor)
    if cursor.accept("AS") or not cursor.done:
        _temporary_view(name, _Header(), [], cursor.rest(), context)
    yield from ()


def _column_list(cursor: Cursor) -> list[Column]:
    """Tells t (from STRING, to STRING) from t (SELECT ...), a query that needs no AS."""
    group = group_at(cursor.items, cursor.index)
    if group is None or (is_query(group) and not _starts_with_column(group.items)):
        return []
    return read_columns(cursor.group())


def _starts_with_column(items: list[Item]) -> bool:
    has_type = word_at(items, 1) in (*TYPE_WORDS, "COMMENT")
    selects = any(item.token_type is T.FROM for entry in split_at(items) for item in entry[1:])
    return has_type and not (items[0].token_type is T.SELECT and selects)


def _table(cursor: Cursor, context: Context, header: _Header) -> Iterator[Outcome]:
    name = cursor.name()
    columns = _column_list(cursor)
    like = cursor.name() if cursor.accept("LIKE") else None
    query: list[Item] = []
    if cursor.accept("SHALLOW CLONE", "DEEP CLONE", "CLONE"):  # Delta's
        query = select_all_from(cursor.items[0]) + cursor.until("LOCATION", "TBLPROPERTIES")
    clauses = read_clauses(cursor)
    if cursor.accept("AS") or not cursor.done:
        if query:
            cursor.expect_end()
        query = query or cursor.rest() or [cursor.take()]
    if header.temporary and clauses.options and not query:
        context.catalog.put_view(_view_name(name, header), view_over(clauses, columns, context))
        return
    if not (clauses.provider or like):
        clauses.provider = context.catalog.settings.get(DEFAULT_FORMAT, "").lower()
    table = _described(context.catalog.new_target(name), header, clauses, context)
    existing = context.catalog.find(table.id) if header.if_missing else None
    # A table in the schema may be there only because this very statement once ran.
    if existing and (not query or table.id in context.catalog.changed):
        if query:
            context.parser.query(query)  # it writes nothing, unless a semicolon is missing
        return
    if header.temporary:
        context.catalog.temporary_tables.append(table.id)
    backing = backing_of(clauses, columns, context.catalog)
    is_all = not is_path(name) or names_all(name, context.catalog)
    if backing and table.id.system is System.TABLE:
        context.catalog.link(table.id, backing)
        if query:
            written = result.as_named(context.query(query))
            whole = backing.id.system is System.RDBMS  # a topic keeps what it has
            yield context.lineage(Operation.CREATE_TABLE_AS, backing, written, whole)
    elif query:
        relation = context.query(query).renamed([column.name for column in columns])
        whole = is_all and not _may_find_rows(table, header, clauses, context)
        yield from _table_from_query(table, relation, header, clauses, whole, context)
    else:
        yield from _empty_table(table, columns, like, clauses, is_all, context)


def _may_find_rows(table: Dataset, header: _Header, clauses: Clauses, context: Context) -> bool:
    """A dynamic overwrite spares other partitions: of a Delta table, or in an external folder."""
    dynamic = is_dynamic(context.catalog) or "partitionoverwritemode" in clauses.options
    if is_lakehouse(table):
        return header.replaces and dynamic and clauses.provider in ("delta", "")
    return bool(clauses.uri and clauses.partitions) and (dynamic or table.provider in ("", "hive"))


def _described(table: Dataset, header: _Header, clauses: Clauses, context: Context) -> Dataset:
    if table.columns or table.id.system is not System.TABLE:
        return table
    uri = clauses.uri
    return Dataset(
        table.id,
        type=TableType.EXTERNAL if uri or header.external else TableType.MANAGED,
        provider=clauses.provider,
        location=context.catalog.location(uri),
    )


def _table_from_query(
    table: Dataset,
    relation: Relation,
    header: _Header,
    clauses: Clauses,
    whole: bool,
    context: Context,
) -> Iterator[Outcome]:
    draft, written = result.made_from(relation, table)
    if clauses.partitions and draft.columns and not table.columns:
        draft = _partitioned(draft, draft.columns, clauses)
    operation = Operation.REPLACE_TABLE_AS if header.replaces else Operation.CREATE_TABLE_AS
    table = context.catalog.define(draft)
    lineage = context.lineage(operation, table, written, whole)
    yield Describe(NO_RUN, table, created=lineage.replaces_all)
    yield lineage


def _empty_table(
    table: Dataset,
    columns: list[Column],
    like: Name | None,
    clauses: Clauses,
    created: bool,
    context: Context,
) -> Iterator[Outcome]:
    if like:
        source = context.catalog.table(like)
        if source.usage.datasets and not source.usage.parts:
            model = source.usage.datasets[0]
            table = replace(table, columns=model.columns, provider=table.provider or model.provider)
            context.resolver.usage.parts.append(source.usage)
        else:
            table = result.made_from(source.relation, table)[0]
    elif columns:
        table = _partitioned(table, columns, clauses)
    yield Describe(NO_RUN, context.catalog.define(table), created)
    if context.resolver.usage.parts:
        yield context.lineage(Operation.CREATE_TABLE_LIKE, table, result.Written())
    if clauses.uri:
        yield context.feed(Operation.LOCATION, context.catalog.directory(clauses.uri), table)


def _partitioned(table: Dataset, columns: Sequence[Column], clauses: Clauses) -> Dataset:
    """Hive's form gives partition columns of their own; Spark's names some of the others."""
    if not clauses.partitions:
        return replace(table, columns=tuple(columns))
    declared = {column.name: column for column in columns}
    keys = {c.name: declared.get(c.name, c)._replace(partition=True) for c in clauses.partitions}
    if is_lakehouse(table):  # others have their partition columns last
        ordered = [keys.pop(column.name, column) for column in columns]
    else:
        ordered = [column for column in columns if column.name not in keys]
    return replace(table, columns=(*ordered, *keys.values()))


def _view(cursor: Cursor, context: Context, header: _Header, type_: TableType) -> Iterator[Outcome]:
    name = cursor.name()
    columns = _column_list(cursor)
    clauses = read_clauses(cursor)
    if header.temporary and clauses.provider and cursor.done:
        context.catalog.put_view(_view_name(name, header), view_over(clauses, columns, context))
        return
    cursor.expect("AS")
    names = [column.name for column in columns]
    if header.temporary:
        _temporary_view(name, header, names, cursor.rest(), context)
        return
    view = replace(context.catalog.new_target(name), type=type_)
    if header.if_missing and context.catalog.changed.get(view.id):
        context.parser.query(cursor.rest())  # it writes nothing, unless a semicolon is missing
    else:
        yield from persistent_view(Operation.CREATE_VIEW, view, names, cursor.rest(), context)


def persistent_view(
    operation: Operation, view: Dataset, names: list[str], query: list[Item], context: Context
) -> Iterator[Outcome]:
    relation = context.query(query)
    draft, written = result.made_from(relation.renamed(names), view)
    text = draft.view_sql or context.parser.masked(query[0].start, query[-1].end)
    draft = replace(draft, view_sql=text)
    written = written._replace(star_inputs=relation.shaped_by)
    lineage = context.lineage(operation, draft, written, replaces_all=True)
    yield Describe(
        NO_RUN, context.catalog.define(draft), created=operation is Operation.CREATE_VIEW
    )
    yield lineage


def _temporary_view(
    name: Name, header: _Header, columns: list[str], query: list[Item], context: Context
) -> None:
    tree = context.parser.query(query)
    context.define_view(_view_name(name, header), tree, columns)


def _view_name(name: Name, header: _Header) -> Name:
    bare = name[-1].lower()
    return (GLOBAL_TEMP, bare) if header.temporary.startswith("GLOBAL") else (bare,)
