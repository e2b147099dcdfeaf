"""Lineage from SQL text alone: sqlglot's parser, then one pass that binds names as Spark does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage
from spark_atlas_bridge.sql.bound import read_query, read_statement, read_view
from spark_atlas_bridge.sql.catalog import Site
from spark_atlas_bridge.sql.problems import SqlError, Unreadable
from spark_atlas_bridge.sql.session import Session

__all__ = [
    "Session",
    "Site",
    "SqlError",
    "Unreadable",
    "parse",
    "read_query",
    "read_schema",
    "read_statement",
    "read_view",
]


def parse(
    sql: str,
    schema: str | Mapping[DatasetId, Dataset] | Iterable[Dataset] = (),
    variables: Mapping[str, str] | None = None,
    database: str = "default",
    file: str = "",
    on_unreadable: Callable[[Unreadable], None] | None = None,
) -> list[Lineage]:
    """The lineage of each dataset that a script writes, in order.

    `schema` is DDL, what `read_schema` made of it, or datasets. A statement that cannot be read
    raises SqlError, unless `on_unreadable` is there to be told of it; then the others still count.
    """
    if isinstance(schema, str):
        schema = read_schema(schema, variables, database, on_unreadable)
    known = schema if isinstance(schema, Mapping) else {each.id: each for each in schema or ()}
    return _lineage(Session(known.get, variables, database), sql, file, on_unreadable)


def read_schema(
    ddl: str,
    variables: Mapping[str, str] | None = None,
    database: str = "default",
    on_unreadable: Callable[[Unreadable], None] | None = None,
) -> dict[DatasetId, Dataset]:
    """The tables and views that exist after a script has run."""
    session = Session(variables=variables, database=database)
    _lineage(session, ddl, "<schema>", on_unreadable)
    return {name: dataset for name, dataset in session.tables.items() if dataset}


def _lineage(
    session: Session, text: str, file: str, on_unreadable: Callable[[Unreadable], None] | None
) -> list[Lineage]:
    found = []
    for outcome in session.read(text, file):
        if isinstance(outcome, Lineage):
            found.append(outcome)
        elif isinstance(outcome, Unreadable):
            if on_unreadable is None:
                raise SqlError(str(outcome))
            on_unreadable(outcome)
    return found
