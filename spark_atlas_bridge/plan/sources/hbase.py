"""HBase tables, through the Apache connector.

Each job gives the cells names of its own, so a column goes by `family:qualifier`, or `rowkey`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Dataset
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site

_ROW_KEY = "rowkey"


def resolve(reference: Reference, site: Site) -> Resolved | None:
    # The sink's class is just DefaultSource, so only the options tell what it is.
    mapped = _from_mapping(reference.options) or _from_catalog(reference.options.get("catalog", ""))
    if not mapped:
        return None
    name, cells = mapped
    columns = {
        cell: column._replace(name=cell)
        for column in reference.columns
        if (cell := cells.get(column.name.lower()))
    }
    table = Dataset(naming.hbase_table(name), tuple(columns.values()))
    # The connector only ever puts, whatever the save mode.
    return Resolved((table,), stored_as=cells, overwrites=False)


def _from_mapping(options: Mapping[str, str]) -> tuple[str, dict[str, str]] | None:
    """Such as `id STRING :key, n STRING cf:name`."""
    if "hbase.table" not in options:
        return None
    entries = [entry.split() for entry in options.get("hbase.columns.mapping", "").split(",")]
    return options["hbase.table"], {
        entry[0].lower(): _ROW_KEY if entry[-1].startswith(":") else entry[-1]
        for entry in entries
        if entry
    }


def _from_catalog(text: str) -> tuple[str, dict[str, str]] | None:
    try:
        catalog = json.loads(text)
    except ValueError:  # other connectors have a `catalog` option too
        return None
    match catalog:
        case {"table": {"name": str(name)} as table, "columns": dict(columns), "rowkey": str()}:
            cells = {spark_name.lower(): _cell(each) for spark_name, each in columns.items()}
            return f"{table.get('namespace', 'default')}:{name}", cells
    return None


def _cell(column: Mapping[str, str]) -> str:
    family = column.get("cf", _ROW_KEY)
    return _ROW_KEY if family == _ROW_KEY else f"{family}:{column['col']}"
