"""Views and tables USING a data source, whose options name a path, a JDBC table or a topic."""

from __future__ import annotations

from dataclasses import replace

from spark_atlas_bridge.lineage import connectors, naming
from spark_atlas_bridge.lineage.model import Column, Dataset, DatasetId
from spark_atlas_bridge.sql import foreign
from spark_atlas_bridge.sql.catalog import Catalog, TempView
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve.relation import Table, stored_table, unknown_table
from spark_atlas_bridge.sql.statements.clauses import Clauses
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.variables import require_set

_KAFKA_COLUMNS = ("key", "value", "topic", "partition", "offset", "timestamp", "timestamptype")


def view_over(clauses: Clauses, columns: list[Column], context: Context) -> TempView:
    catalog, options = context.catalog, clauses.options
    if clauses.uri:
        dataset: Dataset | None = _declared(catalog.path(clauses.uri), columns, catalog)
    else:
        dataset = backing_of(clauses, columns, catalog)
    if dataset:
        return TempView(stored_table(dataset), backing=dataset)
    if _is_jdbc(options):
        return TempView(_jdbc_query(options, catalog))
    reason = f"what the data source {clauses.provider} reads is not known"
    return TempView(unknown_table(reason, [column.name for column in columns]))


def backing_of(clauses: Clauses, columns: list[Column], catalog: Catalog) -> Dataset | None:
    """The database table or the topic that the options name, if they name just one."""
    if not (options := clauses.options):
        return None
    topics = connectors.subscribed_topics(options) or connectors.topics(options.get("topic", ""))
    if "kafka" in clauses.provider and len(topics) == 1:
        return _declared(topics[0], list(map(Column, _KAFKA_COLUMNS)), catalog)
    if _is_jdbc(options) and "(" not in options.get("dbtable", "("):
        datasets = list(_jdbc_query(options, catalog).usage.total()[0])
        return _declared(datasets[0], columns, catalog) if len(datasets) == 1 else None
    return None


def _is_jdbc(options: dict[str, str]) -> bool:
    return "url" in options and ("dbtable" in options or "query" in options)


def _declared(source: DatasetId, columns: list[Column], catalog: Catalog) -> Dataset:
    dataset = _known(source, catalog)
    return replace(dataset, columns=tuple(columns)) if columns else dataset


def _known(source: DatasetId, catalog: Catalog) -> Dataset:
    require_set(str(source))
    return catalog.find(source) or Dataset(source)


def _jdbc_query(options: dict[str, str], catalog: Catalog) -> Table:
    server = naming.jdbc_server(options["url"], catalog.site.hosts)
    query = connectors.jdbc_query(options)
    require_set(query.partition("'")[0])
    try:
        return foreign.trace(
            query, server.kind, lambda name: _known(naming.database_table(server, name), catalog)
        )
    except SqlError as error:
        raise SqlError(f"in the JDBC query: {error}") from None
