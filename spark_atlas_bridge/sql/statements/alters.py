"""ALTER, DROP and USE, which change what later statements' names mean."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage import types
from spark_atlas_bridge.lineage.derivation import read
from spark_atlas_bridge.lineage.events import Describe, Drop, Rename, RenameColumn
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    Dataset,
    Lineage,
    Operation,
    TableType,
)
from spark_atlas_bridge.lineage.parts import renamed_field
from spark_atlas_bridge.lineage.privacy.columns import renames
from spark_atlas_bridge.sql.catalog import is_path, published
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve.relation import Field
from spark_atlas_bridge.sql.resolve.scope import Name
from spark_atlas_bridge.sql.result import NO_RUN, Outcome, Written
from spark_atlas_bridge.sql.statements import comments
from spark_atlas_bridge.sql.statements.clauses import read_columns
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.statements.creates import persistent_view
from spark_atlas_bridge.sql.statements.inserts import skip_partition
from spark_atlas_bridge.sql.statements.overwrites import is_lakehouse, is_unpartitioned, names_all
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.data_types import read_type
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import NAMES, QUERY_STARTS, STRINGS, kind_at, word

# Those of Spark, Hive and the lakehouse formats that bring no rows from another dataset.
_ACTIONS = """
    ADD ALTER ARCHIVE CHANGE CLUSTER CLUSTERED COMPACT CONCATENATE CONVERT CREATE DEFAULT DISABLE
    DROP ENABLE NOT OWNER RECOVER RENAME REPLACE SET SKEWED SYNC TOUCH UNARCHIVE UNSET UPDATE WRITE
"""
_KNOWN_ACTIONS = frozenset({*_ACTIONS.split(), "CLUSTER BY"})
_ABSOLUTE = re.compile(r"/|\$\{|.*:/")


def use(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    kind = ""
    if kind_at(cursor.items, cursor.index + 1) not in (None, T.DOT):
        kind = cursor.accept("CATALOG", "DATABASE", "NAMESPACE", "SCHEMA")
    name = (cursor.string(),) if kind == "CATALOG" and cursor.kind in STRINGS else cursor.name()
    cursor.expect_end()
    if kind == "CATALOG":
        context.catalog.known_catalogs.add(name[0].lower())
    context.catalog.use(name)
    yield from ()


def drop(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    catalog = context.catalog
    if cursor.accept("DATABASE", "NAMESPACE", "SCHEMA"):
        yield from _drop_database(cursor, context)
        return
    kind = cursor.accept("TABLE", "VIEW", "MATERIALIZED VIEW", "TEMPORARY FUNCTION", "FUNCTION")
    if not kind:
        context.skips_from(cursor)
        return
    cursor.accept("IF EXISTS")
    name = cursor.name()
    cursor.accept("PURGE")
    cursor.expect_end()
    if kind.endswith("FUNCTION"):
        written = ".".join(name).lower()
        catalog.functions.pop(
            catalog.function_key(written) if kind == "FUNCTION" else written, None
        )
    elif view := catalog.view_named(name):
        del catalog.views[view]
    elif not is_path(name) or names_all(name, catalog):
        dataset = catalog.identify(name)
        catalog.drop(dataset)
        yield Drop(NO_RUN, dataset)


def _drop_database(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    catalog = context.catalog
    cursor.accept("IF EXISTS")
    name = cursor.name()
    context.skips_from(cursor)
    if cursor.accept("CASCADE"):
        table = catalog.identify((*name, "t"))  # a table in it has its name and one more part
        database = table._replace(parts=table.parts[:-1])
        for each in [*catalog.changed]:
            if each._replace(parts=each.parts[:-1]) == database:
                catalog.drop(each)
        yield Drop(NO_RUN, database, is_database=True)


def alter_view(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    name = cursor.name()
    if cursor.accept("RENAME TO"):
        yield from _rename(name, cursor, context)
    elif cursor.accept("AS") or (_starts_query(cursor) and not cursor.accept("WITH SCHEMA")):
        if temporary := context.catalog.view_named(name):
            tree = context.parser.query(cursor.rest())
            context.define_view(temporary, tree, [])
        else:
            view = replace(context.catalog.new_target(name), type=TableType.VIEW)
            yield from persistent_view(Operation.ALTER_VIEW, view, [], cursor.rest(), context)
    else:
        context.skips_from(cursor)
        yield from comments.of_alter(name, cursor, context)


def _starts_query(cursor: Cursor) -> bool:
    return cursor.kind in QUERY_STARTS or cursor.kind is T.L_PAREN


def alter_table(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    name = cursor.name()
    if cursor.accept("RENAME TO"):
        yield from _rename(name, cursor, context)
        return
    context.skips_from(cursor)
    table = context.catalog.target(name)
    in_partition = skip_partition(cursor)
    if not in_partition and cursor.accept("SET LOCATION"):
        folder = context.catalog.directory(uri := cursor.string())
        table = replace(table, location=context.catalog.location(uri))
        yield Describe(NO_RUN, context.catalog.define(table))
        # Partitions stay where they are, as do the files of an Iceberg table.
        yield context.feed(Operation.LOCATION, folder, table, is_unpartitioned(table))
    elif cursor.accept("EXCHANGE") and skip_partition(cursor):  # Hive moves the files over
        cursor.expect("WITH TABLE")
        yield context.feed(Operation.LOAD_DATA, context.catalog.target(cursor.name()), table)
    elif cursor.word not in _KNOWN_ACTIONS:
        raise SqlError(f"what this ALTER TABLE does to {table.id} is not known; it may move data")
    elif folders := _partition_folders(cursor, context):
        yield from (context.feed(Operation.LOCATION, folder, table) for folder in folders)
    else:
        commented = list(comments.of_alter(name, cursor, context))
        yield from _renamed_field(Cursor(cursor.items, cursor.index), table, context)
        changes: dict[str, str] = {}
        columns = _altered_columns(cursor, table, changes)
        if changes and (not is_path(name) or names_all(name, context.catalog)):
            pairs = renames([column.name for column in table.columns], changes)
            yield from (RenameColumn(NO_RUN, table.id, *pair) for pair in pairs)
        if table.columns and columns is not None:
            yield Describe(NO_RUN, context.catalog.define(replace(table, columns=tuple(columns))))
        yield from commented


def _renamed_field(cursor: Cursor, table: Dataset, context: Context) -> Iterator[Lineage]:
    """What the field holds is from now on read under the new name."""
    if cursor.accept("RENAME COLUMN") and len(old := cursor.name()) > 1:
        cursor.expect("TO")
        value = renamed_field(
            read(ColumnId(table.id, old[0].lower())), old[1:], cursor.identifier()
        )
        context.resolver.usage.datasets.append(published(table))
        yield context.lineage(Operation.UPDATE, table, Written([Field(old[0].lower(), value)]))


def _partition_folders(rest: Cursor, context: Context) -> list[Dataset]:
    """Of ADD PARTITION and a partition's SET LOCATION. A relative one is within the table's own."""
    cursor, folders = Cursor(rest.items, rest.index), set()
    if cursor.accept("ADD IF NOT EXISTS PARTITION", "ADD PARTITION") or cursor.word == "SET":
        while not cursor.done:
            is_location = word(cursor.take()) == "LOCATION" and cursor.kind in STRINGS
            if is_location and _ABSOLUTE.match(uri := cursor.string()):
                folders.add(context.catalog.path(uri))
    return [Dataset(folder) for folder in sorted(folders)]


def _rename(name: Name, cursor: Cursor, context: Context) -> Iterator[Outcome]:
    catalog, new_name = context.catalog, cursor.name()
    cursor.expect_end()
    if view := catalog.view_named(name):
        catalog.put_view((*view[:-1], new_name[-1].lower()), catalog.views.pop(view))
        return
    old = catalog.target(name)
    new = catalog.identify(new_name, catalog.full_name(name)[:-1])  # it stays in its database
    written = catalog.identify(name)
    catalog.drop(written)
    if old.id != written:
        catalog.link(new, old)
        return
    catalog.define(replace(old, id=new))
    yield Rename(NO_RUN, old.id, new)


def _altered_columns(
    cursor: Cursor, table: Dataset, changes: dict[str, str]
) -> list[Column] | None:
    """None for the many forms of ALTER TABLE that leave the columns alone.

    Adds to `changes` each column that gets a new name, or with "" that goes.
    """
    columns, in_order = list(table.columns), is_lakehouse(table)
    if cursor.accept("ADD COLUMNS", "ADD COLUMN"):
        cursor.accept("IF NOT EXISTS")
        for entry in _list(cursor).entries():
            name = entry.name()
            added = Column(name[0].lower(), read_type(entry))
            if added.name not in [column.name.lower() for column in columns]:
                columns.append(added)
            _change(columns, name, added, entry)
    elif cursor.accept("REPLACE COLUMNS"):
        kept = [] if in_order else [column for column in columns if column.partition]
        columns = read_columns(cursor.group()) + kept
        gone = {each.name.lower() for each in table.columns} - {c.name.lower() for c in columns}
        changes.update(dict.fromkeys(gone, ""))
    elif cursor.accept("DROP COLUMNS", "DROP COLUMN"):
        cursor.accept("IF EXISTS")
        for name in _list(cursor).separated(Cursor.name):
            changes.update({} if name[1:] else {name[0]: ""})
            _change(columns, name, None, cursor)
    elif cursor.accept("RENAME COLUMN"):
        name = cursor.name()
        cursor.expect("TO")
        new_name = cursor.identifier().lower()
        changes.update({} if name[1:] else {name[0]: new_name})
        _change(columns, name, Column(new_name), cursor)
    elif cursor.accept("ALTER COLUMN", "CHANGE COLUMN", "ALTER", "CHANGE"):
        for entry in cursor.entries():
            name = entry.name()
            is_hive = entry.kind in NAMES and entry.word not in comments.COLUMN_ACTIONS
            new_name = entry.identifier() if is_hive else name[0]
            type_ = read_type(entry) if is_hive or entry.accept("TYPE") else ""
            changes.update({name[0]: new_name} if is_hive and not name[1:] else {})
            _change(columns, name, Column(new_name.lower(), type_), entry)
    else:
        return None
    return columns if in_order else sorted(columns, key=lambda column: column.partition)


def _list(cursor: Cursor) -> Cursor:
    return cursor.group() if cursor.kind is T.L_PAREN else cursor


def _change(columns: list[Column], name: Name, new: Column | None, rest: Cursor) -> None:
    """Alters or drops a column. `rest` may say FIRST or AFTER another."""
    names = [column.name.lower() for column in columns]
    if name[0].lower() not in names:
        return  # the schema may be from after this very statement ran
    place = names.index(name[0].lower())
    if len(name) > 1:  # a struct's field, which leaves the struct's own type in doubt
        columns[place] = columns[place]._replace(type=types.UNKNOWN)
        return
    old = columns.pop(place)
    del names[place]
    if new:
        rest.until("FIRST", "AFTER", ",")
        if rest.accept("FIRST"):
            place = 0
        elif rest.accept("AFTER") and (after := rest.identifier().lower()) in names:
            place = names.index(after) + 1
        columns.insert(place, old._replace(name=new.name, type=new.type or old.type))
