"""MERGE, UPDATE and DELETE, which read the table that they write, and TRUNCATE."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from spark_atlas_bridge.lineage import parts, types
from spark_atlas_bridge.lineage.events import Truncate
from spark_atlas_bridge.lineage.model import Dataset, Lineage, Operation
from spark_atlas_bridge.sql.catalog import published
from spark_atlas_bridge.sql.resolve.expressions import note_indirect
from spark_atlas_bridge.sql.resolve.from_clause import read_from
from spark_atlas_bridge.sql.resolve.relation import Field, merged, stored
from spark_atlas_bridge.sql.resolve.scope import Name, Rows
from spark_atlas_bridge.sql.result import NO_RUN, Outcome, Written, lacks
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.statements.overwrites import empties, names_all
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.relations import select_all_from
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import NAMES, Item, group_at, split_at, word


class _Change:
    """A target table, and the values assigned to its columns so far."""

    def __init__(self, cursor: Cursor, context: Context) -> None:
        self.name = name = cursor.name()
        self.context = context
        self.target: Dataset = context.writable(name)
        self.qualifier = _alias(cursor) or context.catalog.full_name(name)
        self.rows = Rows.of(stored(self.target), self.qualifier)
        self.assigned: dict[str, list[Field]] = {}
        self.gaps: list[str] = []
        self._types = {column.name.lower(): column.type for column in self.target.columns}
        context.resolver.usage.datasets.append(published(self.target))

    def filter(self, condition: list[Item], rows: Rows) -> None:
        scope = self.context.scope.inner(rows)
        note_indirect([self.context.parser.expression(condition)], scope)

    def set(self, assignments: list[Item], rows: Rows) -> None:
        for assignment in split_at(assignments):
            cursor = Cursor(assignment)
            name = cursor.name()
            cursor.expect("=", "==")
            self.assign(name, cursor.rest(), rows)

    def assign(self, name: Name, items: list[Item], rows: Rows) -> None:
        column, *path = self._unqualified(tuple([part.lower() for part in name]))
        field = self.context.value(items, self.context.scope.inner(rows))
        self._put(column, path, field)

    def _put(self, column: str, path: Sequence[str], field: Field) -> None:
        """With a path, as in SET address.city = x, no value flows to the other fields."""
        type_ = self._types.get(column, "")
        for name in path:
            type_ = types.member(type_, name)
        value = field.value
        if "iceberg" not in self.target.provider:  # which goes by name, as Spark itself does
            value = field.cast(type_, or_by_name=True).value
        for name in reversed(path):
            value = parts.named([name], [value])
        self.assigned.setdefault(column, []).append(field._replace(value=value))

    def assign_all(self, source: Rows, adds_columns: bool) -> None:
        """UPDATE SET * and INSERT *, which go by name."""
        relation = source.relation()
        names = [column.name.lower() for column in self.target.columns]
        if adds_columns or not names:
            names = [field.name for field in relation.fields if field.name]
            self.gaps += [unlisted.reason for unlisted in relation.unlisted]
        if not self.target.columns and not adds_columns:
            # The source may have more columns than the target takes.
            self.gaps.append(stored(self.target).unlisted[0].reason)
            names = []
        scope = self.context.resolver.scope(rows=source)
        for name in names:
            self._put(name, (), scope.find((name,)))

    def lineage(self, operation: Operation, adds_columns: bool = False) -> Lineage:
        known = [column.name.lower() for column in self.target.columns]
        others = [name for name in self.assigned if name not in known]
        if known and not adds_columns:
            self.gaps += [lacks(self.target.id, name) for name in others]
            others = []
        if "" in self.assigned:
            self.gaps.append(f"a column of {self.target.id} was made without an alias")
        names = [name for name in known if name in self.assigned] + others
        fields = [merged(name, self.assigned[name]) for name in names]
        return self.context.lineage(operation, self.target, Written(fields, self.gaps))

    def _unqualified(self, name: Name) -> Name:
        lengths = range(len(name) - 1, 0, -1)
        return next((name[n:] for n in lengths if self.qualifier[-n:] == name[:n]), name)


def _alias(cursor: Cursor) -> Name:
    if cursor.word == "WITH" and group_at(cursor.items, cursor.index + 1):
        cursor.index += 2
    if cursor.accept("AS") or (cursor.kind in NAMES and cursor.word != "SET"):
        return (cursor.identifier().lower(),)
    return ()


def update(cursor: Cursor, context: Context) -> Iterator[Lineage]:
    change = _Change(cursor, context)
    cursor.expect("SET")
    change.set(cursor.until("WHERE"), change.rows)
    _where(cursor, change)
    yield change.lineage(Operation.UPDATE)


def delete(cursor: Cursor, context: Context) -> Iterator[Lineage]:
    change = _Change(cursor, context)
    every_row = [word(item) for item in cursor.items[cursor.index :][:3]] in ([], ["WHERE", "TRUE"])
    _where(cursor, change)
    whole = every_row and empties(change.name, change.target, context.catalog)
    yield replace(change.lineage(Operation.DELETE), replaces_all=whole)


def truncate(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    """Hive lets TABLE be left out."""
    cursor.accept("TABLE")
    name = cursor.name()
    target = context.catalog.target(name)
    context.skips_from(cursor)
    # A table USING jdbc stands for one in a database, which this leaves alone.
    if cursor.done and names_all(name, context.catalog) and empties(name, target, context.catalog):
        yield Truncate(NO_RUN, target.id)


def _where(cursor: Cursor, change: _Change) -> None:
    if cursor.accept("WHERE"):
        change.filter(cursor.rest(), change.rows)
    cursor.expect_end()


def merge(cursor: Cursor, context: Context) -> Iterator[Lineage]:
    adds_columns = bool(cursor.accept("WITH SCHEMA EVOLUTION"))
    cursor.expect("INTO")
    change = _Change(cursor, context)
    cursor.expect("USING")
    select = select_all_from(cursor.items[cursor.index - 1]) + cursor.until("ON")
    source = read_from(context.parser.query(select), context.scope)
    cursor.expect("ON")
    change.filter(cursor.until("WHEN"), change.rows + source)
    visible = {
        "WHEN MATCHED": change.rows + source,
        "WHEN NOT MATCHED BY SOURCE": change.rows,
        "WHEN NOT MATCHED BY TARGET": source,
        "WHEN NOT MATCHED": source,
    }
    while True:
        rows = visible[cursor.expect(*visible)]
        if cursor.accept("AND"):
            change.filter(cursor.until("THEN"), rows)
        cursor.expect("THEN")
        action = cursor.expect("UPDATE SET *", "INSERT *", "UPDATE SET", "INSERT", "DELETE")
        if action.endswith("*"):
            change.assign_all(source, adds_columns)
        elif action == "UPDATE SET":
            change.set(cursor.until("WHEN"), rows)
        elif action == "INSERT":
            _insert_values(cursor, change, rows)
        if cursor.done:
            break
    yield change.lineage(Operation.MERGE, adds_columns)


def _insert_values(cursor: Cursor, change: _Change, source: Rows) -> None:
    names: list[Name] = [(column.name,) for column in change.target.columns]
    if cursor.kind is T.L_PAREN:  # Hive lets the list be left out
        names = cursor.group().separated(Cursor.name)
    cursor.expect("VALUES")
    values = split_at(cursor.group().items)
    if len(names) != len(values):
        raise cursor.error("a list of as many columns as there are values")
    for name, value in zip(names, values, strict=True):
        change.assign(name, value, source)
