"""INSERT in all its forms, and the statements that move whole files into or out of a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.model import Dataset, Lineage, Operation
from spark_atlas_bridge.lineage.privacy.columns import shown
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql import analysis, result
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve import lakehouse
from spark_atlas_bridge.sql.resolve.relation import Field, Relation
from spark_atlas_bridge.sql.statements.clauses import read_clauses
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.statements.overwrites import (
    empties,
    is_unpartitioned,
    spares_no_partition,
)
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.kinds import expression_end
from spark_atlas_bridge.sql.syntax.relations import without_streams
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import (
    STRINGS,
    Item,
    group_at,
    is_query,
    kind_at,
    word,
    word_at,
)

_FORMATS_WITHOUT_NAMES = ("hive", "csv", "text")
# These may pair the fields of structs by position where Spark goes by name.
_FORMATS_WITH_OWN_CASTS = ("delta", "hudi", "paimon")
_COLLECTION = regex("array<|map<")


@dataclass(eq=False, repr=False)
class Insert:
    """All that comes before the query."""

    target: Dataset
    overwrites: bool
    replaces_all: bool = False
    directory_format: str = ""  # empty for a table
    by_name: bool = False
    columns: list[str] = field(default_factory=list)
    static: list[str] = field(default_factory=list)


def insert(cursor: Cursor, context: Context) -> Iterator[Lineage]:
    header = _header(cursor, context)
    yield write(header, context.query(cursor.rest()), context)


def flow(cursor: Cursor, context: Context) -> Iterator[Lineage]:
    """CREATE FLOW name AS INSERT INTO ..., of a declarative pipeline."""
    cursor.name()
    read_clauses(cursor)
    cursor.expect("AS INSERT")
    return insert(Cursor(without_streams(cursor.rest())), context)


def multi_insert(cursor: Cursor, context: Context) -> Iterator[Lineage]:
    """FROM t INSERT INTO a SELECT ... INSERT INTO b SELECT ..."""
    items = cursor.rest()
    starts = insert_positions(items)
    for start, end in zip(starts, [*starts[1:], len(items)], strict=True):
        body = Cursor(items[start:end], 1)
        header = _header(body, context)
        if body.word not in ("SELECT", "MAP", "REDUCE"):
            raise body.error("SELECT")
        yield write(header, context.query(items[: starts[0]] + body.rest()), context)


def insert_positions(items: list[Item]) -> list[int]:
    return [
        index
        for index, item in enumerate(items)
        if word(item) == "INSERT" and word_at(items, index + 1) in ("INTO", "OVERWRITE", "WITH")
    ]


def load_data(cursor: Cursor, context: Context) -> Iterator[Lineage]:
    is_local = cursor.expect("LOCAL INPATH", "INPATH") != "INPATH"
    source = context.catalog.directory(cursor.string(), is_local)
    overwrites = bool(cursor.accept("OVERWRITE"))
    cursor.expect("INTO TABLE")
    target = context.writable(cursor.name())
    in_partition = skip_partition(cursor)
    cursor.expect_end()
    replaces_all = overwrites and not in_partition and is_unpartitioned(target)
    yield context.feed(Operation.LOAD_DATA, source, target, replaces_all)


def export_table(cursor: Cursor, context: Context) -> Iterator[Lineage]:
    table = context.catalog.target(cursor.name())
    skip_partition(cursor)
    cursor.expect("TO")
    folder = context.catalog.directory(cursor.string())
    cursor.expect_end()
    yield context.feed(Operation.LOAD_DATA, table, folder)


def import_table(cursor: Cursor, context: Context) -> Iterator[Lineage]:
    table = context.catalog.target(cursor.name())
    skip_partition(cursor)
    cursor.expect("FROM")
    folder = context.catalog.directory(cursor.string())
    read_clauses(cursor)
    cursor.expect_end()
    yield context.feed(Operation.LOAD_DATA, folder, table)


def skip_partition(cursor: Cursor) -> bool:
    """Says whether PARTITION (...) came next."""
    return bool(cursor.accept("PARTITION") and cursor.group())


def _header(cursor: Cursor, context: Context) -> Insert:
    cursor.accept("WITH SCHEMA EVOLUTION")
    overwrites = cursor.expect("INTO", "OVERWRITE") == "OVERWRITE"
    if overwrites and _is_directory(cursor):
        return _directory(cursor, context)
    cursor.accept("TABLE")
    name, catalog = cursor.name(), context.catalog
    target = context.writable(name)
    whole = overwrites and spares_no_partition(target, catalog) and empties(name, target, catalog)
    header = Insert(target, overwrites, whole)
    while not cursor.done and _read_option(cursor, header):
        pass
    return header


def _is_directory(cursor: Cursor) -> bool:
    """A table may be called `directory` or `local`."""
    index = cursor.index + (cursor.word == "LOCAL")
    has_path = kind_at(cursor.items, index + 1) in (*STRINGS, T.USING)
    return word_at(cursor.items, index) == "DIRECTORY" and has_path


def _directory(cursor: Cursor, context: Context) -> Insert:
    is_local = cursor.expect("LOCAL DIRECTORY", "DIRECTORY") != "DIRECTORY"
    written = cursor.string() if cursor.kind in STRINGS else ""
    clauses = read_clauses(cursor)
    if not (uri := clauses.options.get("path") or written):
        raise cursor.error("the directory's path")
    folder = context.catalog.directory(uri, is_local)
    whole = context.catalog.is_whole(uri, is_local)
    return Insert(folder, True, whole, directory_format=clauses.provider or "hive")


def _read_option(cursor: Cursor, header: Insert) -> bool:
    """Reads one of the things that may stand between the table's name and the query."""
    if cursor.accept("PARTITION"):
        for entry in cursor.group().entries():
            name = entry.identifier().lower()
            if entry.accept("=", "=="):
                header.static.append(name)
                header.replaces_all = False
            elif is_unpartitioned(header.target):  # so what we know of it is wrong
                header.replaces_all = False
            columns = header.target.columns if analysis.is_wanted() else ()
            if columns and name not in [each.name.lower() for each in columns if each.partition]:
                analysis.fault(f"{header.target.id} has no partition column {shown(name)}")
    elif cursor.accept("BY NAME"):
        header.by_name = True
    elif cursor.word == "WITH" and group_at(cursor.items, cursor.index + 1):
        header.replaces_all = False  # an option may name a branch or a mode
        cursor.index += 2
    elif cursor.kind is T.L_PAREN and not is_query(cursor.items[cursor.index]):
        header.columns = cursor.column_names()
    elif cursor.accept("REPLACE WHERE", "REPLACE ON", "REPLACE USING"):
        header.overwrites, header.replaces_all = True, False
        cursor.index = expression_end(cursor.items, cursor.index)
    elif cursor.accept("AS"):
        cursor.identifier()
    else:
        return bool(cursor.accept("IF NOT EXISTS"))
    return True


def write(header: Insert, relation: Relation, context: Context) -> Lineage:
    operation = Operation.INSERT_OVERWRITE if header.overwrites else Operation.INSERT
    target = header.target
    if header.directory_format in _FORMATS_WITHOUT_NAMES:
        relation = _numbered(relation, target)
    if header.directory_format:
        target, written = result.made_from(relation, target)
    else:
        written = _with_unwritten(_placed(header, relation), header)
    return context.lineage(operation, target, written, header.replaces_all)


def _numbered(relation: Relation, folder: Dataset) -> Relation:
    """Such files keep no names, so an expression without an alias goes by its position."""
    placed = relation.placed
    known = [column.name.lower() for column in folder.columns]
    names = known if len(known) == len(placed) else [f"_c{i}" for i in range(len(placed))]
    numbered = [
        each if each.name and "(" not in each.name else each.named(name)
        for each, name in zip(placed, names, strict=True)
    ]
    return Relation([*numbered, *relation.entries[len(placed) :]], relation.shaped_by)


def _placed(header: Insert, relation: Relation) -> result.Written:
    target = header.target
    names = [c.name.lower() for c in target.columns if c.name.lower() not in header.static]
    if target.provider.endswith("hudi") and not header.columns:
        # Hudi drops its metadata columns, and goes by name if the query has just the table's names.
        relation = relation.without(lakehouse.METADATA_COLUMNS)
        if not relation.unlisted and sorted(each.name for each in relation.fields) == sorted(names):
            return _cast(result.as_named(relation), target, lambda type_: True)
    if header.by_name:
        written = _by_name(relation, names)
        has_own_casts = any(name in target.provider for name in _FORMATS_WITH_OWN_CASTS)
        return _cast(written, target, lambda type_: True) if has_own_casts else written
    if header.columns or target.columns:
        written = result.by_position(relation, header.columns or names, target.id)
        # With a column list, older Sparks go by name within arrays and maps.
        return _cast(
            written, target, lambda type_: bool(header.columns and _COLLECTION.search(type_))
        )
    reason = f"the columns of {target.id} are not known; give its schema or a column list"
    return result.Written(result.unplaced(relation), [reason], relation.shaped_by)


def _cast(
    written: result.Written, target: Dataset, may_go_by_name: Callable[[str], bool]
) -> result.Written:
    declared = {column.name.lower(): column.type for column in target.columns}
    typed = [(each, declared.get(each.name, "")) for each in written.fields]
    for each, type_ in typed if analysis.is_wanted() else ():
        analysis.assignment(each.name, each.type, type_)
    return written._replace(fields=[each.cast(t, may_go_by_name(t)) for each, t in typed])


def _by_name(relation: Relation, names: list[str]) -> result.Written:
    if not names or not relation.unlisted:
        return result.as_named(relation)
    # Which of the target's columns the query has is not known, and the others get their default.
    unknown = derivation.unknown(relation.unlisted[0].reason)
    return result.Written([relation.by_name.get(name) or Field(name, unknown) for name in names])


def _with_unwritten(written: result.Written, header: Insert) -> result.Written:
    """In the table's order, with the static partitions and the columns that take their default."""
    given = {each.name: each for each in written.fields if each.name}
    names = [column.name.lower() for column in header.target.columns] or [*given, *header.static]
    has_twins = len(set(names)) < len(names) and bool(header.target.columns)
    if len(given) < sum(1 for each in written.fields if each.name) and not has_twins:
        raise SqlError("a column of the target is given more than one value")
    fields = [
        given.pop(name, Field(name, derivation.CONSTANT, "", "?" if name in header.static else ""))
        for name in names
    ]
    gaps = [result.lacks(header.target.id, name) for name in given]
    if not all(names):
        gaps.append(f"a column of {header.target.id} was made without an alias")
    nowhere = [each.named("") for each in written.fields if not each.name or each.name in given]
    return written._replace(fields=fields + nowhere, gaps=[*written.gaps, *gaps])
