"""Where a dataset or a job belongs in OpenMetadata: where the makers' connectors would put it."""

from __future__ import annotations

import csv
import re
from typing import NamedTuple

from spark_atlas_bridge.destinations.guests import rule_for
from spark_atlas_bridge.destinations.openmetadata.databases import IMPLIED
from spark_atlas_bridge.destinations.texts import Json, digest
from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.settings import Settings

_LONGEST_NAME = 256
# The spellings of the makers' client, for what a name may not hold.
_RESERVED = {
    "::": "colon",
    ">": "arrow",
    '"': "quote",
    "\n": "newline",
    "\r": "carriage_return",
    "\t": "tab",
}
_DATABASE_TYPES = {
    "mysql": "Mysql",
    "doris": "Doris",
    "postgresql": "Postgres",
    "redshift": "Redshift",
    "sqlserver": "Mssql",
    "oracle": "Oracle",
    "db2": "Db2",
    "clickhouse": "Clickhouse",
    "snowflake": "Snowflake",
    "trino": "Trino",
}
_STORAGE_TYPES = {"s3a": "S3", "gs": "GCS"} | dict.fromkeys(
    ("abfs", "abfss", "wasb", "wasbs"), "ADLS"
)
# The field of a create request, and the filter of a list, that names the parent.
_PARENT_FIELDS = {"table": "databaseSchema", "databaseSchema": "database"}


class Place(NamedTuple):
    type: str
    name: str
    parent: Place | None = None
    service_type: str = ""
    any_case: bool = False  # our name is in lower case, and the connector's may not be

    @property
    def collection(self) -> str:
        return collection(self.type)

    @property
    def fqn(self) -> str:
        return joined(self.parent.fqn, self.name) if self.parent else quoted(self.name)

    @property
    def parent_field(self) -> str:
        return _PARENT_FIELDS.get(self.type, "service")

    @property
    def service(self) -> Place:
        return self.parent.service if self.parent else self

    def request(self, parent: Json | None) -> Json:
        """What a request to create it under that entity must hold."""
        if not (self.parent and parent):
            return {"name": self.name, "serviceType": self.service_type}
        if self.parent.type == "container":
            above = {"id": parent["id"], "type": "container"}
            return {"name": self.name, "service": self.service.fqn, "parent": above}
        return {"name": self.name, self.parent_field: parent["fullyQualifiedName"]}


def collection(entity_type: str) -> str:
    return f"services/{entity_type}s" if entity_type.endswith("Service") else f"{entity_type}s"


def named_by(rule: str) -> tuple[str, str]:
    """A rule's service and database, each "" if it names none."""
    service, database, *_ = [*next(csv.reader([rule], delimiter=".")), "", ""]
    return service, database


def of_dataset(dataset: DatasetId, settings: Settings, implied: str = IMPLIED) -> Place:
    """`implied` is the database if neither the dataset nor a rule names one."""
    service, database = named_by(rule_for(dataset, settings.openmetadata_services))
    parts = dataset.parts
    match dataset.system:
        case System.KAFKA:
            return _under(_service("messaging", service or "kafka", "Kafka"), "topic", parts[0])
        case System.PATH:
            return _container(dataset, service)
        case System.TABLE:
            root = _service("database", service or settings.cluster, "Hive")
        case System.HBASE:
            root = _service("database", service or "hbase", "CustomDatabase")
        case System.RDBMS:
            server = re.sub(r"\W+", "_", f"{dataset.scheme} {dataset.authority}").strip("_")
            kind = _DATABASE_TYPES.get(dataset.scheme, "CustomDatabase")
            root = _service("database", service or server, kind)
    top, *schema, table = parts if len(parts) > 2 else (implied, *parts)
    any_case = dataset.system is System.RDBMS and len(parts) > 2
    place = _under(root, "database", database or top, any_case)
    place = _under(place, "databaseSchema", ".".join(schema) or "default", any_case)
    return _under(place, "table", table, any_case)


def of_job(job: str, settings: Settings) -> Place:
    service = _service("pipeline", settings.openmetadata_pipeline_service, "Spark")
    return _under(service, "pipeline", job or "unnamed")


def _container(path: DatasetId, service: str) -> Place:
    """One container for the bucket, and one in it named by the whole rest of the path."""
    kind = _STORAGE_TYPES.get(path.scheme, "")
    bucket, _, host = path.authority.partition("@")
    account = host.partition(".")[0]
    default = "_".join(filter(None, (kind.lower() or path.scheme, account)))
    root = _service("storage", service or default, kind or "CustomStorage")
    place = _under(root, "container", bucket or "root")
    return _under(place, "container", "/".join(path.parts)) if path.parts else place


def _service(family: str, name: str, service_type: str) -> Place:
    return Place(f"{family}Service", entity_name(name), service_type=service_type)


def _under(parent: Place, entity_type: str, name: str, any_case: bool = False) -> Place:
    return Place(entity_type, entity_name(name), parent, any_case=any_case)


def entity_name(text: str) -> str:
    """`text` as the name of an entity or a column."""
    name = text.encode(errors="replace").decode()
    for characters, word in _RESERVED.items():
        name = name.replace(characters, f"__reserved__{word}__")
    if len(name) <= _LONGEST_NAME:
        return name
    ending = f"~{digest([name.lower()])}"
    return name[: _LONGEST_NAME - len(ending)] + ending


def joined(fqn: str, name: str) -> str:
    return f"{fqn}.{quoted(name)}"


def quoted(name: str) -> str:
    return f'"{name}"' if "." in name else name
