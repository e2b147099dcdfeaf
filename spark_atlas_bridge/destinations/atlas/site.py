"""What decides the types and names that a site's Atlas uses."""

from __future__ import annotations

from dataclasses import dataclass, field

from spark_atlas_bridge.destinations.entities import Name, named
from spark_atlas_bridge.destinations.texts import digest
from spark_atlas_bridge.lineage.model import ColumnId, DatasetId
from spark_atlas_bridge.settings import Settings

DDL = "ddl"
# Stock types that some servers lack, and that we can do without.
OPTIONAL_TYPES = (
    DDL,
    "spark_process",
    "spark_column_lineage",
    "aws_s3_v2_directory",
    "aws_s3_v2_bucket",
    "adls_gen2_directory",
    "adls_gen2_container",
    "gcp_storage_virtual_directory",
    "gcp_storage_bucket",
)


@dataclass(frozen=True)
class Site:
    settings: Settings
    missing_types: set[str] = field(default_factory=set)  # learned from the server's refusals
    marked: frozenset[DatasetId | ColumnId] = frozenset()  # their usual name is a namesake's

    @property
    def suffix(self) -> str:
        return f"@{self.settings.cluster}"

    def name(self, type_name: str, stem: str) -> Name:
        return named(type_name, stem + self.suffix)

    def parts(self, dataset: DatasetId) -> tuple[str, ...]:
        """A dataset's parts, as they go into a qualified name."""
        if not (dataset in self.marked and dataset.parts):
            return dataset.parts
        return (*dataset.parts[:-1], dataset.parts[-1] + _mark(*dataset.parts))

    def column_parts(self, column: ColumnId) -> tuple[str, ...]:
        """A column's mark leaves out its table, so that it outlasts a rename."""
        own = column.name + _mark(column.name) if column in self.marked else column.name
        return (*self.parts(column.dataset), own)

    def has(self, prefix: str) -> bool:
        """Whether no type that starts with `prefix` is known to be missing."""
        return not any(missing.startswith(prefix) for missing in self.missing_types)


def _mark(*parts: str) -> str:
    return f"~{digest(parts)[:8]}"
