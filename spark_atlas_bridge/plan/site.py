"""What naming a dataset depends on: the user's aliases, and where the driver ran."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.derivation import DerivedTable
from spark_atlas_bridge.lineage.model import Dataset, DatasetId

QueryReader = Callable[
    [str, str, Callable[[tuple[str, ...]], Dataset], Sequence[str]], DerivedTable | None
]
"""(SQL, sqlglot's dialect, a table by its name, the result's columns); None if unreadable."""


@dataclass(frozen=True, slots=True)
class Site:
    catalogs: Mapping[str, str]
    hosts: Mapping[str, str]
    facts: Mapping[str, str]  # the record's "site"
    read_query: QueryReader  # for SQL that a connector sends to its database
    # Which of the session's settings were in force that let an overwrite spare rows.
    settings: Mapping[str, bool] = field(default_factory=dict)

    @property
    def on_branch(self) -> bool:
        """Whether the session sends what it writes to Iceberg or Paimon to a branch."""
        return self.settings.get("branch", False)

    def is_dynamic(self, options: Mapping[str, str]) -> bool:
        """Whether an overwrite may replace only the partitions that it has rows for."""
        mode = options.get("partitionoverwritemode")
        return mode.lower() != "static" if mode else self.settings.get("dynamic", True)

    def path(self, uri: str, local: bool = False) -> DatasetId:
        return naming.path(uri, self._base(local), self.hosts)

    def is_whole(self, uri: str, local: bool = False) -> bool:
        return naming.is_whole(uri, self._base(local))

    def location(self, uri: str) -> str:
        return naming.location(uri, self._base(), self.hosts)

    def _base(self, local: bool = False) -> str:
        file_system = "file:" if local else self.facts.get("fs.defaultFS", "file:")
        return naming.working_directory(file_system, self.facts["directory"], self.facts["user"])
