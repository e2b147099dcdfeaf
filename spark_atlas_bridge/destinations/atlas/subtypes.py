"""Which of our types an entity counts as. Cloudera's `iceberg_table` is a `hive_table`, for one."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from spark_atlas_bridge.destinations.atlas.site import OPTIONAL_TYPES
from spark_atlas_bridge.destinations.texts import Json

_OURS = frozenset(
    {
        *OPTIONAL_TYPES,
        *("Process", "hdfs_path", "kafka_topic"),
        *("hive_db", "hive_table", "hive_column", "hive_storagedesc"),
        *("hbase_namespace", "hbase_table", "hbase_column_family"),
        *("rdbms_instance", "rdbms_db", "rdbms_table", "rdbms_column"),
        *("rdbms_index", "rdbms_foreign_key"),
        *("aws_s3_bucket", "aws_s3_pseudo_dir", "adls_gen2_account"),
    }
)
# These are met in most catalogs, and are not worth a request.
_UNRELATED = frozenset(
    {
        *("Referenceable", "Asset", "DataSet"),
        *("hive_process", "hive_column_lineage", "hive_db_ddl"),
    }
)


class Subtypes:
    """`define` fetches a type's definition, which is asked for only once."""

    def __init__(self, define: Callable[[str], Json]) -> None:
        self._define = define
        self._definitions: dict[str, Json] = {}

    def base(self, type_name: str) -> str:
        """The nearest of our types among it and its supertypes, or else the type itself."""
        if type_name in _OURS:
            return type_name
        return next((each for each in self._ancestry(type_name) if each in _OURS), type_name)

    def mandatory(self, type_name: str) -> list[str]:
        """The attributes that a subtype demands, beyond those of our type."""
        return [
            attribute["name"]
            for each in self._ancestry(type_name)
            for attribute in self._definition(each).get("attributeDefs") or []
            if not attribute.get("isOptional")
        ]

    def _ancestry(self, type_name: str) -> Iterator[str]:
        queue = [type_name]
        for each in queue:
            yield each
            queue += [s for s in self._definition(each).get("superTypes") or [] if s not in queue]

    def _definition(self, type_name: str) -> Json:
        if type_name in _OURS or type_name in _UNRELATED:
            return {}
        if type_name not in self._definitions:
            self._definitions[type_name] = self._define(type_name)
        return self._definitions[type_name]
