"""The database level of a system that has none, such as Hive or MySQL.

A connector calls it `default`, or by its `databaseName` setting. Glue's uses the catalog's id.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from spark_atlas_bridge.destinations.openmetadata.client import Client
from spark_atlas_bridge.settings import PREFIX

IMPLIED = "default"
IMPLIED_IN = frozenset(
    {"Athena", "Clickhouse", "DeltaLake", "Doris", "Glue", "Hive", "Impala", "MariaDB", "Mysql"}
)
_CATALOG_ID = re.compile(r"\d{12}")


class Databases(NamedTuple):
    """The names of a service's databases, but for the soft-deleted."""

    service: str
    present: list[str]
    scanned: list[str]  # a connector made them

    @staticmethod
    def of(service: str, client: Client) -> Databases:
        listed = client.each("databases", service=service, fields="sourceHash")
        hashes = {db["name"]: db.get("sourceHash") for db in listed if not db.get("deleted")}
        scanned = (name for name in hashes if hashes[name] or _CATALOG_ID.fullmatch(name))
        return Databases(service, sorted(hashes), sorted(scanned))

    def implied(self) -> str | None:
        """Where tables go if no rule says. None if it could be any of several."""
        if IMPLIED in self.present or not self.scanned:
            return IMPLIED
        return self.scanned[0] if len(self.scanned) == 1 else None

    def advice(self, candidates: list[str]) -> str:
        return (
            f"The service {self.service} keeps its tables in {', '.join(candidates[:10])}. Name "
            f"the right one in {PREFIX}openmetadata.services, as in "
            f"GLOB={self.service}.{candidates[0]}."
        )
