"""Apache Doris 2.1 and later, through a frontend's query port."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.importers._quoting import quoted
from spark_atlas_bridge.importers._relational import (
    Relational,
    View,
    foreign_key,
    partitioned,
    storable_length,
)
from spark_atlas_bridge.importers._session import DORIS, Row, Session
from spark_atlas_bridge.importers.catalog import Catalog, Problem, Unreadable
from spark_atlas_bridge.importers.source import ImportSource, parse_address
from spark_atlas_bridge.lineage.model import Column, Dataset, Index, TableType

_KEY_MODELS = {"UNI": "UNIQUE", "AGG": "AGGREGATE", "DUP": "DUPLICATE"}
# For a table without a comment, Doris may give the name of its type.
_NO_COMMENT = frozenset(
    {None, "OLAP", "VIEW", "MATERIALIZED_VIEW"}
    | {"BROKER", "ELASTICSEARCH", "HIVE", "HUDI", "ICEBERG", "JDBC", "MYSQL", "ODBC"}
)
# information_schema has no name for newer types, nor for a struct's members.
_VAGUE_TYPE = re.compile(r"unknown|struct<|<>")
# Spellings that are there for MySQL's clients, or tell of Doris's own history.
_RESPELLINGS = (
    (re.compile(r"\btinyint\(1\)"), "boolean"),
    (re.compile(r"\b((?:tiny|small|big|large)?int)\(\d+\)"), r"\1"),
    (re.compile(r"\b(decimal|date|datetime)v[23]\b(?!:)"), r"\1"),
    (re.compile(r"\(\*\)"), ""),
    (re.compile(r",\s+"), ","),
)
_CONSTRAINT = re.compile(r"[A-Z ]+\((.+?)\)(?: REFERENCES (\S+) \((.+)\))?")


@contextmanager
def connect(source: ImportSource) -> Iterator[Catalog]:
    source.refuse("kerberos", "conf")
    address = parse_address(source.url, {"doris": 9030, "mysql": 9030}, "doris://user@host:9030/db")
    with closing(Session("Doris", address, source, "SELECT_PRIV and SHOW_VIEW_PRIV")) as session:
        if session.version() != DORIS:
            raise UsageError("That server is not Doris. Use `import mysql`.")
        yield _Doris(session, address, source)


class _Doris(Relational):
    kind = "doris"

    def _describe(self, database: str) -> Iterator[Dataset | View | Problem]:
        listed = self._listing("TABLES", "TABLE_NAME, TABLE_TYPE, TABLE_COMMENT", database)
        tables = [row for row in sorted(listed) if self._takes(database, row[0])]
        if not tables:
            return
        rows = self._column_rows(database)
        views = self._listing("VIEWS", "TABLE_NAME, VIEW_DEFINITION", database)
        queries: dict[str, str] = dict(views)
        partitions = self._partitions(database)
        materialized: dict[str, str] = {}
        try:
            listing = 'SELECT Name, QuerySql FROM mv_infos("database" = %s)'
            materialized = dict(self._session.rows(listing, database))
        except Unreadable as error:
            yield Problem(
                f"{self.origin}/{database}", f"Materialized views were taken for tables. {error}"
            )

        for name, type_name, comment in tables:
            comment = "" if comment in _NO_COMMENT else comment
            table = _table(Dataset(self._id(database, name), comment=comment), rows[name])
            if name in partitions:
                table = partitioned(table, *partitions[name])
            try:
                table = self._with_exact_types(table)
                if type_name != "VIEW":
                    table = self._with_constraints(self._with_indexes(table))
            except Unreadable as error:
                yield Problem(str(table.id), f"It was imported without some details. {error}")
            if type_name == "VIEW":
                yield View(replace(table, type=TableType.VIEW), queries.get(name) or "")
            elif name in materialized:
                yield View(replace(table, type=TableType.MATERIALIZED_VIEW), materialized[name])
            else:
                yield replace(table, type=TableType.MANAGED)

    def _columns(self, database: str) -> dict[str, tuple[Column, ...]]:
        # A vague type would replace the exact one that the table's own import gave.
        return {
            table: tuple(
                each._replace(type="") if _VAGUE_TYPE.search(each.type) else each
                for each in map(_column, rows)
            )
            for table, rows in self._column_rows(database).items()
        }

    def _takes(self, database: str, name: str) -> bool:
        return self._selection.takes(self._id(database, name))

    def _listing(self, listing: str, wanted: str, database: str) -> tuple[Row, ...]:
        return self._session.rows(
            f"SELECT {wanted} FROM information_schema.{listing} WHERE TABLE_SCHEMA = %s", database
        )

    def _column_rows(self, database: str) -> defaultdict[str, list[Row]]:
        wanted = (
            "TABLE_NAME, ORDINAL_POSITION, COLUMN_NAME, COLUMN_TYPE, COLUMN_COMMENT, IS_NULLABLE,"
            " CHARACTER_MAXIMUM_LENGTH, COLUMN_KEY"
        )
        rows = defaultdict(list)
        for row in sorted(self._listing("COLUMNS", wanted, database)):
            rows[row[0]].append(row[2:])
        return rows

    def _partitions(self, database: str) -> dict[str, tuple[str, str, int]]:
        wanted = "TABLE_NAME, PARTITION_METHOD, PARTITION_EXPRESSION"
        return {
            table: (method, expression or "", count)
            for (table, method, expression), count in Counter(
                self._listing("PARTITIONS", wanted, database)
            ).items()
            if method != "UNPARTITIONED"
        }

    def _with_exact_types(self, table: Dataset) -> Dataset:
        if not any(_VAGUE_TYPE.search(column.type) for column in table.columns):
            return table
        shown = self._session.rows(f"SHOW FULL COLUMNS FROM {quoted(*table.id.parts)}")
        exact = {name: _type(text) for name, text, *_ in shown}
        columns = (each._replace(type=exact.get(each.name, each.type)) for each in table.columns)
        return replace(table, columns=tuple(columns))

    def _with_indexes(self, table: Dataset) -> Dataset:
        """An index has one row with all of its columns or, in MySQL's manner, one row for each."""
        indexes = {index.name: index for index in table.indexes}
        for row in self._session.rows(f"SHOW INDEX FROM {quoted(*table.id.parts)}"):
            name, columns, index_type = row[2], _names(row[4]), row[10]
            index = indexes.get(name, Index(name, (), type=index_type))
            indexes[name] = index._replace(columns=tuple(dict.fromkeys(index.columns + columns)))
        return replace(table, indexes=tuple(indexes.values()))

    def _with_constraints(self, table: Dataset) -> Dataset:
        indexes, keys = list(table.indexes), []
        shown = self._session.rows(f"SHOW CONSTRAINTS FROM {quoted(*table.id.parts)}")
        for name, constraint_type, definition in sorted(shown):
            if not (parts := _CONSTRAINT.fullmatch(definition)):
                continue
            columns = _names(parts[1])
            if constraint_type == "FOREIGN KEY":
                other = self._id(table.id.parts[0], *parts[2].split("."))
                keys.append(foreign_key(name, columns, other, _names(parts[3])))
            elif constraint_type in ("PRIMARY KEY", "UNIQUE"):
                primary = constraint_type != "UNIQUE" and not any(each.primary for each in indexes)
                indexes.append(Index(name, columns, unique=True, primary=primary))
        return replace(table, indexes=tuple(indexes), foreign_keys=tuple(keys))


def _table(table: Dataset, rows: list[Row]) -> Dataset:
    """Adds the columns and the key, which in a DUPLICATE table only sorts."""
    table = replace(table, columns=tuple(map(_column, rows)))
    key = {row[0]: _KEY_MODELS[row[-1]] for row in rows if row[-1] in _KEY_MODELS}
    if not key:
        return table
    (model,) = set(key.values())
    primary = () if model == "DUPLICATE" else (Index("PRIMARY", tuple(key), True, True),)
    return replace(table, indexes=primary, properties=(("keyModel", model),))


def _column(row: Row) -> Column:
    name, text, comment, nullable, length, _ = row
    return Column(
        name,
        _type(text),
        comment=comment or "",
        nullable=nullable == "YES",
        length=storable_length(length),
    )


def _type(text: str) -> str:
    text = text.lower()
    for pattern, plain in _RESPELLINGS:
        text = pattern.sub(plain, text)
    return text


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip(" `") for name in text.split(","))
