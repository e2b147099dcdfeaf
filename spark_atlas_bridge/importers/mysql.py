"""MySQL and MariaDB, in at most six queries a database, whatever the number of its tables."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.importers._relational import (
    Relational,
    View,
    foreign_key,
    partitioned,
    storable_length,
)
from spark_atlas_bridge.importers._session import DORIS, Session
from spark_atlas_bridge.importers._views import broken
from spark_atlas_bridge.importers.catalog import Catalog, Problem, Unreadable
from spark_atlas_bridge.importers.source import Address, ImportSource, parse_address
from spark_atlas_bridge.lineage.model import Column, Dataset, ForeignKey, Index, TableType
from spark_atlas_bridge.sql.masking import mask

_GRANTS = "SELECT and SHOW VIEW"
_TYPES = {
    "BASE TABLE": TableType.MANAGED,
    "SYSTEM VERSIONED": TableType.MANAGED,
    "VIEW": TableType.VIEW,
}
_MARIADB_WITH_SQL_DEFAULTS = (10, 2, 7)
# A site's own defaults would cut listings short, or change what our statements mean. MariaDB, which
# alone reads the last line, would load each table's optimizer statistics to list its indexes.
_SETTINGS = (
    "SET SESSION sql_mode = '', sql_select_limit = 18446744073709551615, sql_big_selects = 1,"
    " group_concat_max_len = @@max_allowed_packet"
    " /*M! , use_stat_tables = 'NEVER' */"
)
_PACKS = 64  # each must fit into max_allowed_packet
_LITERAL = "?"
_BROKEN = broken("a table, column or function that it uses is gone, or closed to its definer")


@contextmanager
def connect(source: ImportSource) -> Iterator[Catalog]:
    source.refuse("kerberos", "conf")
    ports = {"mysql": 3306, "mariadb": 3306}
    address = parse_address(source.url, ports, "mysql://user@host:3306/db")
    with ExitStack() as stack:
        session = stack.enter_context(closing(Session("MySQL", address, source, _GRANTS)))
        try:
            second = stack.enter_context(closing(Session("MySQL", address, source, _GRANTS)))
        except BridgeError:  # an account may be limited to one connection
            second = session
        yield _MySql(session, address, source, second, stack.enter_context(ThreadPoolExecutor(1)))


class _MySql(Relational):
    """Columns are the slowest query, so a second session reads them in parallel."""

    kind = "mysql"

    def __init__(
        self,
        session: Session,
        address: Address,
        source: ImportSource,
        second: Session,
        background: ThreadPoolExecutor,
    ) -> None:
        if (version := session.version()) == DORIS:
            raise UsageError("That server is Doris. Use `import doris`.")
        for each in (session, second):
            each.rows(_SETTINGS)
        super().__init__(session, address, source)
        numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
        self._has_sql_defaults = "MariaDB" in version and numbers >= _MARIADB_WITH_SQL_DEFAULTS
        self._second = second
        self._background = background

    def _describe(self, database: str) -> Iterator[Dataset | View | Problem]:
        if not self._selection.include:  # else most databases have no table to take
            self._background.submit(self._cached_columns, database)
        wanted = ("TABLE_TYPE", _text("TABLE_COMMENT"), _text("CREATE_OPTIONS"))
        listed = sorted(_listing(self._session, "TABLES", database, wanted))
        tables = [
            (table, _TYPES[type_name], comment, "partitioned" in options)
            for name, type_name, comment, options in listed
            if type_name in _TYPES and self._selection.takes(table := self._id(database, name))
        ]
        if not tables:
            return
        reading = self._background.submit(self._cached_columns, database)
        keys, indexes = self._foreign_keys(database), self._indexes(database)
        partitions = self._partitions(database) if any(each[3] for each in tables) else {}
        has_views = any(each[1] is TableType.VIEW for each in tables)
        queries = self._view_queries(database) if has_views else {}
        columns = reading.result()

        for table, table_type, comment, _ in tables:
            name = table.parts[-1]
            if name not in columns:
                hidden = f"Its columns are hidden. {self._session.advice}"
                yield Problem(str(table), _BROKEN if table_type is TableType.VIEW else hidden)
            elif table_type is TableType.VIEW:  # its comment is only ever the word VIEW
                yield View(Dataset(table, columns[name], table_type), queries.get(name, ""))
            else:
                described = Dataset(
                    table,
                    columns[name],
                    table_type,
                    comment=comment,
                    indexes=tuple(indexes.get(name, ())),
                    foreign_keys=tuple(keys.get(name, ())),
                )
                yield partitioned(described, *partitions[name]) if name in partitions else described

    def _columns(self, database: str) -> dict[str, tuple[Column, ...]]:
        # MariaDB writes a default as SQL; MySQL only if it is an expression, and else its value.
        default = (
            "NULLIF(COLUMN_DEFAULT, 'NULL')"
            if self._has_sql_defaults
            else "IF(EXTRA LIKE '%%DEFAULT_GENERATED%%' OR COLUMN_DEFAULT IS NULL,"
            " CONVERT(COLUMN_DEFAULT USING utf8mb4), '0')"
        )
        wanted = (
            _sortable("ORDINAL_POSITION"),
            "COLUMN_NAME",
            "IF(DATA_TYPE IN ('enum', 'set'), DATA_TYPE, COLUMN_TYPE)",  # without the literals
            _text("COLUMN_COMMENT"),
            _text(default),
            "IFNULL(CHARACTER_MAXIMUM_LENGTH, '')",
            "IS_NULLABLE",
        )
        rows = _listing(self._second, "COLUMNS", database, wanted)
        return {
            table: tuple(
                [
                    Column(name, type_, False, comment, null == "YES", _length(size), _masked(sql))
                    for _, _, name, type_, comment, sql, size, null in group
                ]
            )
            for table, group in groupby(rows, itemgetter(0))
        }

    def _indexes(self, database: str) -> dict[str, list[Index]]:
        column = (_sortable("SEQ_IN_INDEX"), _text("COLUMN_NAME"))
        wanted = ("INDEX_NAME", "INDEX_TYPE", "NON_UNIQUE", *column)
        rows = _listing(self._session, "STATISTICS", database, wanted)
        indexes = defaultdict(list)
        for (table, name, type_name, repeats), group in groupby(rows, itemgetter(0, 1, 2, 3)):
            parts = [row[-1] for row in group]
            # An expression has no column, and without it the others are not unique.
            columns = () if repeats == "0" and "" in parts else tuple(filter(None, parts))
            indexes[table].append(
                Index(name, columns, repeats == "0", name == "PRIMARY", type_name)
            )
        return indexes

    def _foreign_keys(self, database: str) -> dict[str, list[ForeignKey]]:
        other = map(_text, ("REFERENCED_TABLE_SCHEMA", "REFERENCED_TABLE_NAME"))
        pair = (_sortable("ORDINAL_POSITION"), "COLUMN_NAME", _text("REFERENCED_COLUMN_NAME"))
        wanted = ("CONSTRAINT_NAME", *other, *pair)
        rows = _listing(self._session, "KEY_COLUMN_USAGE", database, wanted)
        foreign = (row for row in rows if row[-1])
        keys = defaultdict(list)
        for (table, name, *target), group in groupby(foreign, itemgetter(0, 1, 2, 3)):
            *_, columns, references = zip(*group, strict=True)
            keys[table].append(foreign_key(name, columns, self._id(*target), references))
        return keys

    def _partitions(self, database: str) -> dict[str, tuple[str, str, int]]:
        rows = self._session.rows(
            "SELECT MIN(TABLE_NAME), MIN(PARTITION_METHOD), MIN(PARTITION_EXPRESSION),"
            " COUNT(DISTINCT PARTITION_NAME) FROM information_schema.PARTITIONS"
            " WHERE TABLE_SCHEMA = %s AND PARTITION_NAME IS NOT NULL"
            " GROUP BY CAST(TABLE_NAME AS BINARY)",
            database,
        )
        return {table: (method, key or "", count) for table, method, key, count in rows}

    def _view_queries(self, database: str) -> dict[str, str]:
        return dict(
            self._session.rows(
                "SELECT TABLE_NAME, VIEW_DEFINITION FROM information_schema.VIEWS"
                " WHERE TABLE_SCHEMA = %s",
                database,
            )
        )


def _listing(
    session: Session, listing: str, database: str, wanted: Sequence[str]
) -> Iterator[tuple[str, ...]]:
    """Each row gives the table's name and the `wanted` values. A table's rows come sorted.

    They travel as a few long texts, which both sides handle far faster than rows.
    """
    packs = session.rows(
        f"SELECT COUNT(*), CAST(GROUP_CONCAT(CONCAT_WS(0x00, TABLE_NAME, {', '.join(wanted)}, '')"
        f" SEPARATOR '') AS BINARY) FROM information_schema.{listing} WHERE TABLE_SCHEMA = %s"
        f" GROUP BY CRC32(TABLE_NAME) MOD {_PACKS}",
        database,
    )
    width = 1 + len(wanted)
    for count, text in packs:
        *values, _ = text.decode(errors="replace").split("\0")
        if len(values) != count * width:
            raise Unreadable("The server cut its description short. Raise max_allowed_packet.")
        yield from sorted(zip(*[iter(values)] * width, strict=True))


def _sortable(position: str) -> str:
    return f"LPAD({position}, 4, '0')"


def _text(value: str) -> str:
    """A value of a listing must not be NULL, nor hold the NUL that ends it."""
    return f"IFNULL(REPLACE({value}, 0x00, ''), '')"


@lru_cache(maxsize=1024)
def _length(text: str) -> int | None:
    return storable_length(int(text)) if text else None


@lru_cache(maxsize=1024)
def _masked(default: str) -> str:
    # MySQL escapes the quotes of an expression's strings, which then no longer read as strings.
    return default and (_LITERAL if "\\'" in default else mask(default, "mysql") or _LITERAL)
