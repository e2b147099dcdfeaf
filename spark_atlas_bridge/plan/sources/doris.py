"""Tables of Apache Doris, through its own connector or catalog."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Column, Dataset
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site
from spark_atlas_bridge.plan.sources.jdbc import query_source, unquoted

_FORMATS = frozenset(
    {"doris", "dorisdatasource", "dorisrelation", "dorissourceprovider", "doristable"}
)
_PLAIN_FIELD = re.compile(r"\s*`?([^`=]+?)`?\s*")


def resolve(reference: Reference, site: Site) -> Resolved | None:
    in_catalog = reference.catalog.type == "DorisTableCatalog"
    if not in_catalog and reference.format.rpartition(".")[2] not in _FORMATS:
        return None
    options = {**reference.connector.node("config").options("configOptions"), **reference.options}
    # A catalog's tables share one set of options, which names whichever was used last.
    parts = reference.parts if in_catalog else unquoted(options.get("table.identifier", ""))
    if not (parts and options.get("fenodes")):
        return Resolved(gap="the plan does not show the Doris table and its front ends")
    server = naming.server("doris", options["fenodes"], hosts=site.hosts)
    table = Dataset(naming.database_table(server, parts), reference.columns)
    if reference.writing:
        # Some releases of the connector for the first API append, whatever the save mode.
        return replace(_loaded(table, options), overwrites=reference.format == "doristable")
    if "filter.query" not in options:
        return Resolved((table,))
    condition, name = options["filter.query"], "`.`".join(table.id.parts)
    text = condition and f"SELECT * FROM `{name}` WHERE {condition}"
    filtered = query_source(text, server, reference, site)
    return replace(
        filtered, datasets=tuple({d.id: d for d in (*filtered.datasets, table)}.values())
    )


def _loaded(table: Dataset, options: Mapping[str, str]) -> Resolved:
    """`write.fields` becomes the load's column list, which CSV fills by position."""
    if "write.fields" not in options:
        return Resolved((table,))
    fields = [_PLAIN_FIELD.fullmatch(field) for field in options["write.fields"].split(",")]
    names = [field[1] for field in fields if field]
    if len(names) < len(fields):
        return Resolved((Dataset(table.id),), "Doris computes columns as `doris.write.fields` says")
    given = [column.name.lower() for column in table.columns]
    if options.get("sink.properties.format", "csv").lower() == "csv":
        stored_as = dict.fromkeys(given, "") | dict(zip(given, names, strict=False))
    else:
        stored_as = dict.fromkeys(given, "") | {name.lower(): name for name in names}
    types = {column.name.lower(): column.type for column in table.columns}
    columns = tuple(Column(name, types.get(name.lower(), "")) for name in names)
    return Resolved((replace(table, columns=columns),), stored_as=stored_as)
