"""Tables and queries of a database reached over JDBC, by options or through a catalog."""

from __future__ import annotations

import re

from spark_atlas_bridge.lineage import connectors, naming
from spark_atlas_bridge.lineage.model import Dataset
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site

_FORMATS = frozenset({"jdbc", "jdbcrelation", "jdbcrelationprovider", "jdbctable"})
_PART = re.compile(r'`((?:[^`]|``)+)`|"((?:[^"]|"")+)"|\[([^\]]+)\]|([^\s.,()`"\[]+)')
_NAME = re.compile(rf"\s*(?:{_PART.pattern})(?:\s*\.\s*(?:{_PART.pattern}))*\s*")


def resolve(reference: Reference, site: Site) -> Resolved | None:
    in_catalog = reference.catalog.type == "JDBCTableCatalog"
    if not in_catalog and reference.format.rpartition(".")[2] not in _FORMATS:
        return None
    options = reference.options
    url = options.get("url") or reference.catalog.options().get("url")
    if not url:
        return Resolved(gap="the plan does not show the JDBC address")
    server = naming.jdbc_server(url, site.hosts)
    if in_catalog:
        name = naming.database_table(server, reference.parts)
    elif _NAME.fullmatch(options.get("dbtable", "")) and (
        reference.writing or "preparequery" not in options
    ):
        name = naming.database_table(server, unquoted(options["dbtable"]))
    else:
        return query_source(connectors.jdbc_query(options), server, reference, site)
    return Resolved((Dataset(name, reference.columns),))


def unquoted(name: str) -> list[str]:
    """The parts of a dotted name, in any database's quotes."""
    return [
        ticked.replace("``", "`") or quoted.replace('""', '"') or bracketed or bare
        for ticked, quoted, bracketed, bare in _PART.findall(name)
    ]


def query_source(text: str, server: naming.Server, reference: Reference, site: Site) -> Resolved:
    """The tables behind a query that the database runs. Spooled records have no text."""
    if not text:
        return Resolved(gap="the query sent to the database is not kept in the spool")
    query = site.read_query(
        text,
        server.kind,
        lambda parts: Dataset(naming.database_table(server, parts)),
        [column.name for column in reference.columns],
    )
    if query is None:
        return Resolved(
            gap=f"the query sent to the database is not understood as {server.kind} SQL"
        )
    return Resolved(query.inputs, query=query)
