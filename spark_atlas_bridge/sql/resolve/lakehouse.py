"""The other names under which lakehouse formats offer a table, each of which reads that table."""

from __future__ import annotations

from collections.abc import Sequence

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.derivation import CONSTANT
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql.resolve.relation import Field, Relation, Table, Unlisted

# Iceberg's follow the table's name, as in db.t.tag_v1 and db.t.snapshots.
_VERSIONS = ("branch_", "tag_", "snapshot_id_", "at_timestamp_")
_METADATA = frozenset(
    {"history", "snapshots", "refs", "partitions", "metadata_log_entries", "position_deletes"}
    | {
        prefix + name
        for prefix in ("", "all_")
        for name in ("entries", "files", "data_files", "delete_files", "manifests")
    }
)
_ICEBERG_CHANGES = ("_change_type", "_change_ordinal", "_commit_snapshot_id")
_DELTA_CHANGES = ("_change_type", "_commit_version", "_commit_timestamp")
# Paimon's are part of it, as in `t$branch_audit` and `t$snapshots`.
_PAIMON_SUFFIX = regex(
    r"(\$branch_[^$]+)?(\$(aggregation_fields|audit_log|binlog|branches|buckets|consumers|files"
    r"|manifests|options|partitions|ro|schemas|snapshots|statistics|table_indexes|tags))?\Z"
)

METADATA_COLUMNS = frozenset(
    {f"_hoodie_{name}" for name in ("commit_time", "commit_seqno", "record_key", "file_name")}
    | {"_hoodie_partition_path", "_hoodie_operation"}
    | {f"__paimon_{name}" for name in ("file_path", "row_index", "partition", "bucket")}
)
_ABOUT_A_TABLE = ("hudi_filesystem_view", "hudi_metadata", "hudi_query_timeline")
# Each takes a table's name, or its folder, as its first argument.
FUNCTIONS = frozenset(
    {"table_changes", "table_changes_by_path", "hudi_query", "hudi_table_changes", *_ABOUT_A_TABLE}
    | {f"paimon_incremental_{name}" for name in ("query", "between_timestamp", "to_auto_tag")}
)


def is_selector(last_part: str) -> bool:
    return last_part in _METADATA or last_part == "changes" or last_part.startswith(_VERSIONS)


def without_suffix(last_part: str) -> str:
    return _PAIMON_SUFFIX.sub("", last_part.lower()) or last_part


def selected(table: Table, selector: str) -> Table:
    if "$" in selector:
        system = selector.rpartition("$")[2]
        if system in ("audit_log", "binlog"):
            entries = [Field("rowkind", CONSTANT, expression="rowkind"), *table.relation.entries]
            return table._replace(relation=Relation(entries, table.relation.shaped_by))
        has_rows = system == "ro" or system.startswith("branch_")
        return table if has_rows else _about(table, f"Paimon's {system} table")
    if selector in _METADATA:
        return _about(table, f"Iceberg's {selector} table")
    return _with_columns(table, _ICEBERG_CHANGES) if selector == "changes" else table


def called(function: str, table: Table, arguments: Sequence[str]) -> Table:
    """What one of `FUNCTIONS` yields, such as table_changes('db.t', 1)."""
    if function in _ABOUT_A_TABLE:
        return _about(table, function)
    if function == "hudi_table_changes" and "cdc" in arguments[1:2]:
        row = derivation.apply(Kind.TRANSFORM, table.relation.values())  # as JSON
        values = {"op": CONSTANT, "ts_ms": CONSTANT, "before": row, "after": row}
        fields = [Field(name, value, expression=name) for name, value in values.items()]
        return table._replace(relation=Relation(fields))
    return _with_columns(table, _DELTA_CHANGES) if function.startswith("table_changes") else table


def _about(table: Table, what: str) -> Table:
    reason = f"the columns of {what} are not known; list them"
    return table._replace(relation=Relation([Unlisted(reason, value=CONSTANT)]))


def _with_columns(table: Table, names: tuple[str, ...]) -> Table:
    added = [Field(name, CONSTANT, expression=name) for name in names]
    relation = table.relation
    return table._replace(relation=Relation([*relation.entries, *added], relation.shaped_by))
