"""A Hive metastore's tables and views, as Spark's catalog sees them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from spark_atlas_bridge.importers import _metastore
from spark_atlas_bridge.importers._metastore import Metastore
from spark_atlas_bridge.importers._views import traced
from spark_atlas_bridge.importers.catalog import Catalog, Finding, Problem, Unreadable
from spark_atlas_bridge.importers.source import ImportSource, parse_address
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage, Operation, TableType
from spark_atlas_bridge.plan.nodes import Node, link
from spark_atlas_bridge.plan.site import Site
from spark_atlas_bridge.plan.sources.tables import metastore_table
from spark_atlas_bridge.sql.catalog import is_path

_BATCH = 300  # Hive's own default for hive.metastore.batch.retrieve.max
_CACHED_TABLES = 10_000
# What Spark stores for a table whose connector keeps the schema, as Delta's does.
_PLACEHOLDER = [("col", "array<string>")]


@contextmanager
def connect(source: ImportSource) -> Iterator[Catalog]:
    source.refuse("tls", "ca_file", "cert_file", "key_file", "kerberos")
    # spark-submit would drop a key of Hive's or Hadoop's.
    conf = {
        key if key.startswith("spark.") else f"spark.hadoop.{key}": value
        for key, value in source.conf.items()
    }
    if source.url:
        url = source.url.replace(",thrift://", ",")
        address = parse_address(url, {"thrift": 9083}, "thrift://host:9083", is_cluster=True)
        uris = ",".join(f"thrift://{node}" for node in address.nodes)
        conf[f"spark.hadoop.{_metastore.URIS}"] = uris
    with _metastore.jvm_started(conf) as jvm:
        yield _Hive(Metastore(jvm), source)


class _Hive:
    def __init__(self, metastore: Metastore, source: ImportSource) -> None:
        self.origin = f"hive {metastore.address}"
        self._metastore = metastore
        self._selection = source.selection
        self._catalogs = source.catalog_aliases
        self._site = Site(self._catalogs, source.host_aliases, metastore.facts, lambda *_: None)
        self._databases = metastore.databases()
        self._cached_table = lru_cache(_CACHED_TABLES)(self._table)

    def read(self) -> Iterator[Finding]:
        for database in self._databases:
            try:
                listed = self._metastore.tables(database)
            except Unreadable as error:
                yield Problem(database, str(error))
                continue
            names = [n for n in listed if self._selection.takes(naming.table((database, n)))]
            for start in range(0, len(names), _BATCH):
                yield from self._batch(database, names[start : start + _BATCH])

    def is_gone(self, dataset: DatasetId) -> bool:
        return not self._metastore.exists(*dataset.parts)

    def _batch(self, database: str, names: Sequence[str]) -> Iterator[Finding]:
        """One table that Spark cannot read fails its whole batch, which is then halved."""
        try:
            found = self._metastore.describe(database, names)
        except Unreadable as error:
            if len(names) == 1:
                yield Problem(f"{database}.{names[0]}", str(error))
            else:
                yield from self._batch(database, names[: len(names) // 2])
                yield from self._batch(database, names[len(names) // 2 :])
            return
        for each in found:
            yield from self._findings(each)

    def _findings(self, described: dict[str, Any]) -> Iterator[Finding]:
        node = link(described["table"])[0]
        table = self._dataset(node)
        if table.type is TableType.VIEW:
            home = described["viewHome"] or [naming.SESSION_CATALOG, table.id.parts[0]]
            # Spark finds a view's columns in its query by name. Hive stores the names in the query.
            outputs = described["viewOutputs"] or [column.name for column in table.columns]
            inputs = partial(self._input, home)
            yield from traced(
                table, node.text("viewText"), "spark", inputs, self._selection, outputs
            )
            return
        try:
            table = self._with_columns(table, table.id.parts)
        except Unreadable as error:
            yield Problem(
                str(table.id),
                f"It was imported without columns, which only its connector knows. {error} "
                "Add the connector with --conf spark.jars=...",
            )
        yield table
        if table.type is TableType.EXTERNAL and table.location:
            folder = Dataset(self._site.path(table.location))
            yield Lineage(Operation.LOCATION, table.id, (folder.id,), datasets=(folder, table))

    def _dataset(self, node: Node) -> Dataset:
        table = metastore_table(node, self._site)
        is_placeholder = [column[:2] for column in table.columns] == _PLACEHOLDER
        return replace(table, columns=()) if is_placeholder and table.provider != "hive" else table

    def _with_columns(self, table: Dataset, name: Sequence[str]) -> Dataset:
        if table.columns:
            return table
        return replace(table, columns=tuple(self._metastore.resolved_columns(name)))

    def _input(self, home: Sequence[str], parts: Sequence[str]) -> Dataset | None:
        """`home` is the catalog and database that were current when the view was made."""
        if is_path(tuple(parts)):
            return Dataset(self._site.path(parts[1]))
        catalog = home[0]
        full = {1: (*home, *parts), 2: (catalog, *parts)}.get(len(parts), tuple(parts))
        return self._cached_table(full)

    def _table(self, parts: tuple[str, ...]) -> Dataset | None:
        table = Dataset(naming.table(parts, self._catalogs))
        try:
            if len(table.id.parts) == 2:
                database, name = table.id.parts
                if not self._metastore.exists(database, name):
                    return None
                (described,) = self._metastore.describe(database, [name])
                table = self._dataset(link(described["table"])[0])
            return self._with_columns(table, parts)
        except Unreadable:  # the view's lineage then has a gap where it needs the columns
            return table
