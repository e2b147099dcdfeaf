"""Tables in database servers. Atlas fixes no names for them: ours are `db.table@server@kind`.

They hold no cluster, as a server is the same whichever Spark cluster reads it.
"""

from __future__ import annotations

from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Entity, Link, Name, named
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, DatasetId, TableType

_LARGEST_INT = 2**31 - 1
_TABLE_TYPES = {
    TableType.MANAGED: "TABLE",
    TableType.EXTERNAL: "EXTERNAL TABLE",
    TableType.VIEW: "VIEW",
    TableType.MATERIALIZED_VIEW: "MATERIALIZED VIEW",
}


def chain(table: Dataset, site: Site) -> list[Entity]:
    where, parts = table.id, table.id.parts
    host, _, port = where.authority.rpartition(":")
    if not port.isdigit():
        host, port = where.authority, ""
    instance = Entity(
        named("rdbms_instance", f"{where.authority}@{where.scheme}"),
        {"name": where.authority or where.scheme, "rdbms_type": where.scheme},
        {"hostname": host, "port": int(port) if port else None},
    )
    database = Entity(
        _name("rdbms_db", where, *parts[:-1]),
        {"name": ".".join(parts[:-1])},
        links={"instance": Link("rdbms_instance_databases", instance.name)},
    )
    optional = {
        "name_path": ".".join(parts),
        "type": _TABLE_TYPES.get(table.type),
        "comment": table.comment,
        "createTime": table.created_at,
        "owner": table.owner,
    }
    links = {"db": Link("rdbms_db_tables", database.name)}
    return [
        instance,
        database,
        Entity(_table_name(where, site), {"name": parts[-1]}, optional, links),
    ]


def column_name(column: ColumnId, site: Site) -> Name:
    parts = site.column_parts(column._replace(name=column.name.lower()))
    return _name("rdbms_column", column.dataset, *parts)


def children(table: Dataset, name: Name, site: Site) -> list[Entity]:
    key = {column.lower() for index in table.indexes if index.primary for column in index.columns}
    return [
        Entity(
            column_name(ColumnId(table.id, column.name), site),
            {"name": column.name},
            {
                "data_type": column.type,
                "length": column.length if (column.length or 0) <= _LARGEST_INT else None,
                "default_value": column.default,
                "comment": column.comment,
                "isNullable": column.nullable,
                "isPrimaryKey": column.name.lower() in key if table.indexes else None,
            },
            {"table": Link("rdbms_table_columns", name)},
        )
        for column in table.columns
    ]


def constraints(table: Dataset, site: Site) -> list[Entity]:
    """Indexes and foreign keys, which link to columns, also of other tables."""
    where, name = table.id, _table_name(table.id, site)

    def columns(names: tuple[str, ...]) -> list[Name]:
        return [column_name(ColumnId(where, each), site) for each in names]

    indexes = [
        Entity(
            _name("rdbms_index", where, *site.parts(where), index.name),
            {"name": index.name},
            {"index_type": index.type, "isUnique": index.unique or index.primary},
            {
                "table": Link("rdbms_table_indexes", name),
                "columns": Link("rdbms_index_columns", columns(index.columns)),
            },
        )
        for index in table.indexes
    ]
    keys = [
        Entity(
            _name("rdbms_foreign_key", where, *site.parts(where), key.name),
            {"name": key.name},
            links={
                "table": Link("rdbms_table_foreign_key", name),
                "key_columns": Link("rdbms_foreign_key_key_columns", columns(key.columns)),
                "references_table": Link(
                    "rdbms_foreign_key_table_references",
                    _table_name(key.references[0].dataset, site),
                ),
                "references_columns": Link(
                    "rdbms_foreign_key_column_references",
                    [column_name(each, site) for each in key.references],
                ),
            },
        )
        for key in table.foreign_keys
        if key.references
    ]
    return indexes + keys


def identify(qualified: str) -> tuple[tuple[str, ...], str, str]:
    """A table's parts, kind of server and authority, if `qualified` is of our making."""
    stem, _, kind = qualified.rpartition("@")
    table, _, authority = stem.rpartition("@")
    return tuple(table.split(".")), kind, authority


def _table_name(table: DatasetId, site: Site) -> Name:
    return _name("rdbms_table", table, *site.parts(table))


def _name(type_name: str, where: DatasetId, *parts: str) -> Name:
    return named(type_name, f"{'.'.join(parts)}@{where.authority}@{where.scheme}")
