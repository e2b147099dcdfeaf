"""What naming a dataset depends on: the user's aliases, and where the driver ran."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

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

    def path(self, uri: str, local: bool = False) -> DatasetId:
        file_system = "file:" if local else self.facts.get("fs.defaultFS", "file:")
        base = naming.working_directory(file_system, self.facts["directory"], self.facts["user"])
        return naming.path(uri, base, self.hosts)
