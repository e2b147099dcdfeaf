"""What MySQL and Doris have in common: databases, views, and proof that a table is gone."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.importers._quoting import QUOTED, quoted, unquoted
from spark_atlas_bridge.importers._session import Absent, Session
from spark_atlas_bridge.importers._views import traced
from spark_atlas_bridge.importers.catalog import Finding, Problem, Unreadable
from spark_atlas_bridge.importers.source import Address, ImportSource
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Column, ColumnId, Dataset, DatasetId, ForeignKey

_OWN_DATABASES = frozenset(
    {"information_schema", "mysql", "performance_schema", "sys", "__internal_schema"}
)
_CACHED_DATABASES = 16


class View(NamedTuple):
    dataset: Dataset
    query: str


class Relational(ABC):
    """A server's catalog, read one database at a time."""

    kind: str  # also sqlglot's name for its dialect

    def __init__(self, session: Session, address: Address, source: ImportSource) -> None:
        self._session = session
        self._selection = source.selection
        self._server = naming.server(self.kind, str(address.nodes[0]), hosts=source.host_aliases)
        self.origin = f"{self._server.kind}://{self._server.authority}"
        self._asked_for = address.path
        self._databases = self._find_databases()
        self._cached_columns = lru_cache(_CACHED_DATABASES)(self._columns)

    @abstractmethod
    def _describe(self, database: str) -> Iterator[Dataset | View | Problem]:
        """Yields the selected tables and views."""

    @abstractmethod
    def _columns(self, database: str) -> Mapping[str, tuple[Column, ...]]:
        """Returns the columns of each table that the login can see."""

    def read(self) -> Iterator[Finding]:
        for database in self._databases:
            try:
                found = list(self._describe(database))
                yield from (each for each in found if not isinstance(each, View))
                for view in (each for each in found if isinstance(each, View)):
                    yield from self._traced(view)
            except Unreadable as error:
                yield Problem(f"{self.origin}/{database}", str(error))

    def is_gone(self, dataset: DatasetId) -> bool:
        was_asked_for = not self._asked_for or dataset.parts[0] in self._databases
        return was_asked_for and self._is_absent(dataset)

    def _is_absent(self, table: DatasetId) -> bool:
        try:
            self._session.rows(f"SHOW INDEX FROM {quoted(*table.parts)}")
        except Absent:
            return True
        return False

    def _traced(self, view: View) -> Iterator[Finding]:
        dataset, query = view
        if query:
            inputs = partial(self._input, dataset.id.parts[0])
            yield from traced(dataset, query, self.kind, inputs, self._selection)
        else:
            yield dataset
            cause = "The view was imported without lineage, as its query is hidden."
            yield Problem(str(dataset.id), f"{cause} {self._session.advice}")

    def _find_databases(self) -> list[str]:
        listed = self._session.rows("SELECT SCHEMA_NAME FROM information_schema.SCHEMATA")
        names = sorted(name for (name,) in listed)
        if not (wanted := self._asked_for):
            return [name for name in names if name.lower() not in _OWN_DATABASES]
        if wanted in names:
            return [wanted]
        try:
            self._session.rows(f"USE {quoted(wanted)}")
        except Absent:
            raise BridgeError(
                f"{self.origin} has no database {wanted}. Check its spelling and case. "
                "--include picks tables, or several databases."
            ) from None
        except Unreadable as error:
            raise BridgeError(f"The database {wanted} cannot be read: {error}") from None
        return [name for name in names if name.lower() == wanted.lower()]  # the server ignores case

    def _id(self, database: str, *table: str) -> DatasetId:
        return naming.database_table(self._server._replace(database=database), table)

    def _input(self, home: str, parts: Sequence[str]) -> Dataset | None:
        table = self._id(home, *parts)
        if len(table.parts) != 2:  # in another of Doris's catalogs
            return Dataset(table)
        database, name = table.parts
        if columns := self._cached_columns(database).get(name):
            return Dataset(table, columns)
        with suppress(Unreadable):  # a view may read what its users cannot see
            if self._is_absent(table):
                return None
        return Dataset(table)


def foreign_key(
    name: str, columns: Iterable[str], table: DatasetId, references: Iterable[str]
) -> ForeignKey:
    targets = tuple(ColumnId(table, column.lower()) for column in references)
    return ForeignKey(name, tuple(columns), targets)


def storable_length(length: int | None) -> int | None:
    """The length that LONGTEXT reports is too large for a catalog's integer."""
    return length if length is not None and 0 <= length < 2**31 else None


def partitioned(table: Dataset, method: str, expression: str, count: int) -> Dataset:
    """Marks the columns that `expression` names. The partitions' bounds are data, and left out."""
    in_quotes = [unquoted(name) for name in QUOTED.findall(expression)]
    named = {name.lower() for name in in_quotes or re.findall(r"\w+\b(?!\s*\()", expression)}
    columns = tuple(each._replace(partition=each.name.lower() in named) for each in table.columns)
    facts = (
        ("partitionMethod", method),
        ("partitionKey", ", ".join(each.name for each in columns if each.partition)),
        ("partitionCount", str(count)),
    )
    known = tuple(fact for fact in facts if fact[1])
    return replace(table, columns=columns, properties=(*table.properties, *known))
