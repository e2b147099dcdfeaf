"""HBase tables, under the types and names of Atlas's HBase hook."""

from __future__ import annotations

from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Entity, Link, Name
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.lineage.model import Dataset

_TEXTS = {
    "BLOOMFILTER": "bloomFilterType",
    "COMPRESSION": "compressionType",
    "DATA_BLOCK_ENCODING": "dataBlockEncoding",
    "DURABILITY": "durability",
}
_NUMBERS = {
    "VERSIONS": "maxVersions",
    "MIN_VERSIONS": "minVersions",
    "TTL": "ttl",
    "MAX_FILESIZE": "maxFileSize",
    "REGION_REPLICATION": "replicasPerRegion",
}
_SWITCHES = {
    "BLOCKCACHE": "blockCacheEnabled",
    "KEEP_DELETED_CELLS": "keepDeletedCells",  # TRUE, FALSE or TTL
    "READONLY": "isReadOnly",
    "COMPACTION_ENABLED": "isCompactionEnabled",
    "NORMALIZATION_ENABLED": "isNormalizationEnabled",
}


def chain(table: Dataset, site: Site) -> list[Entity]:
    space, full = table.id.parts[0], ":".join(table.id.parts)
    namespace = Entity(
        site.name("hbase_namespace", space), {"name": space, "clusterName": site.settings.cluster}
    )
    entity = Entity(
        site.name("hbase_table", full),
        {"name": full, "uri": full},
        {"owner": table.owner, **_attributes(table.properties)},
        {"namespace": Link("hbase_table_namespace", namespace.name)},
    )
    return [namespace, entity]


def children(table: Dataset, name: Name, site: Site) -> list[Entity]:
    return [
        Entity(
            site.name("hbase_column_family", f"{':'.join(table.id.parts)}.{family.name}"),
            {"name": family.name},
            _attributes(family.settings),
            {"table": Link("hbase_table_column_families", name)},
        )
        for family in table.families
    ]


def _attributes(settings: tuple[tuple[str, str], ...]) -> Json:
    attributes: Json = {}
    for key, text in settings:
        if key in _TEXTS:
            attributes[_TEXTS[key]] = text
        elif key in _NUMBERS and text.isdecimal():
            attributes[_NUMBERS[key]] = int(text)
        elif key in _SWITCHES:
            attributes[_SWITCHES[key]] = text.lower() != "false"
    return attributes
