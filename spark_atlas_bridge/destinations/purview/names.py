"""What Purview's scanners call a dataset, and what we call our own entities."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, unquote

from spark_atlas_bridge.destinations.datasets import is_foreign
from spark_atlas_bridge.destinations.entities import Name, named
from spark_atlas_bridge.destinations.guests import rule_for
from spark_atlas_bridge.destinations.purview import types
from spark_atlas_bridge.errors import Denied
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.settings import PREFIX, Settings

_RULE = re.compile(r"(\w+(?:\|\w+)*):(?!//)(.+)")
_IN_SERVER = "{scheme}://servers/{host}:{port}/dbs/{0}"
_DATABASES = {
    "mysql": (
        "azure_mysql_table|azure_mysql_view:mysql://{host}/{path}",
        f"mysql_table:{_IN_SERVER}/tables/{{1}}",
        f"mysql_view:{_IN_SERVER}/views/{{1}}",
    ),
    "postgresql": (
        "azure_postgresql_table|azure_postgresql_view:postgresql://{host}/{path}",
        f"postgresql_table:{_IN_SERVER}/schemas/{{1}}/tables/{{2}}",
        f"postgresql_view:{_IN_SERVER}/schemas/{{1}}/views/{{2}}",
    ),
    "sqlserver": (
        "azure_sql_table|azure_sql_view|azure_synapse_dedicated_sql_table|mssql_table|mssql_view"
        ":mssql://{host}/{path}",
    ),
}
# Spark matches these servers' names in any case, and so we hold them in lower case.
_ANY_CASE = frozenset({"postgresql", "sqlserver"})
_AZURE_STORAGE = re.compile(r"([^@]+)@([^.]+)\.(?:dfs|blob)\.(.+)")


class _Store(NamedTuple):
    """A bucket or a container, and the types in it."""

    url: str
    root: str
    folder: str
    file: str
    resource_set: str


class Search(NamedTuple):
    """For a name that cannot be computed."""

    types: list[str]
    words: list[str]
    accepts: Callable[[str], bool]


def scanned(dataset: DatasetId, settings: Settings) -> list[Name]:
    """The names that a scanner may have given it, the likeliest first."""
    dataset = behind_mount(dataset, settings)
    if rule := rule_for(dataset, settings.purview_names):
        return _by_rule(rule, dataset, settings)
    if is_foreign(dataset):
        return [Name(dataset.authority, dataset.parts[0])]
    match dataset.system:
        case System.PATH:
            return [name for store in _stores(dataset) for name in _in_store(store, dataset)]
        case System.RDBMS:
            rules = _DATABASES.get(dataset.scheme, ())
        case System.TABLE:
            rules = ("hive_table|hive_view:{name}@{cluster}",)
        case System.KAFKA:
            return [named("kafka_topic", f"{dataset.parts[0].lower()}@{settings.cluster}")]
        case System.HBASE:
            rules = ("hbase_table:{0}:{1}@{cluster}",)
    return [name for rule in rules for name in _by_rule(rule, dataset, settings)]


def search(dataset: DatasetId, settings: Settings) -> Search | None:
    dataset = behind_mount(dataset, settings)
    if rule_for(dataset, settings.purview_names):
        return None
    if dataset.system is System.RDBMS and dataset.scheme in _ANY_CASE:
        names = scanned(dataset, settings)
        wanted = {name.qualified.lower() for name in names}
        # The server may have written a blank as %20.
        words = [_host_and_port(dataset)[0], *" ".join(dataset.parts).split()]
        return Search(
            [name.type for name in names], words, lambda hit: unquote(hit).lower() in wanted
        )
    if dataset.system is System.PATH and dataset.parts and (stores := _stores(dataset)):
        folders = [f"{store.url}/{_key(dataset)}/" for store in stores]
        return Search(
            [store.resource_set for store in stores],
            [stores[0].url.rpartition("/")[2], *_key(dataset).split("/")],
            lambda hit: any(_holds_partitions_of(folder, hit) for folder in folders),
        )
    return None


def behind_mount(dataset: DatasetId, settings: Settings) -> DatasetId:
    """The storage that a path under a Databricks mount stands for, unless a rule names the path."""
    parts = _in_dbfs(dataset)
    if not parts or rule_for(dataset, settings.purview_names):
        return dataset
    for length in range(len(parts), 0, -1):
        if source := settings.purview_mounts.get("/" + "/".join(parts[:length])):
            root = naming.path(source, hosts=settings.host_aliases)
            return root._replace(parts=root.parts + parts[length:])
    return dataset


def _in_dbfs(path: DatasetId) -> tuple[str, ...]:
    """A cluster's own file system shows DBFS under /dbfs."""
    if (path.scheme, path.parts[:1]) == ("file", ("dbfs",)):
        return path.parts[1:]
    return path.parts if path.scheme == "dbfs" else ()


def placeholders(dataset: DatasetId, settings: Settings) -> list[Name]:
    """The one to make, and then the one that it may have from before its mount was known."""
    return [
        _own(types.DATASET, str(each) if each.authority else f"{each}@{settings.cluster}")
        for each in dict.fromkeys([behind_mount(dataset, settings), dataset])
    ]


def column(dataset: Name, name: str) -> Name:
    return _own(types.COLUMN, f"{dataset.qualified}#{name.lower()}")


def job(name: str, settings: Settings) -> Name:
    return _own(types.JOB, f"spark://{settings.cluster}/jobs/{quote(name, '', errors='replace')}")


def process(key: str, settings: Settings, part: int = 1) -> Name:
    ending = f"/{part}" if part > 1 else ""
    return _own(types.PROCESS, f"spark://{settings.cluster}/processes/{key}{ending}")


def parsed(rule: str) -> tuple[list[str], str]:
    """A rule's types and its template."""
    if not (match := _RULE.fullmatch(rule)):
        raise Denied(
            f"{PREFIX}purview.names has {rule!r} where it needs a type, a colon and a name, "
            "as in hive_table:{name}@suffix."
        )
    return match[1].split("|"), match[2]


def _by_rule(rule: str, dataset: DatasetId, settings: Settings) -> list[Name]:
    """Unknown words in braces stay, as the name of a resource set has such."""
    type_names, template = parsed(rule)
    host, port = _host_and_port(dataset)
    values = {str(position): part for position, part in enumerate(dataset.parts)} | {
        "name": ".".join(dataset.parts),
        "path": "/".join(dataset.parts),
        "scheme": dataset.scheme,
        "host": host,
        "port": port,
        "cluster": settings.cluster,
    }
    qualified = re.sub(r"\{(\w+)\}", lambda word: values.get(word[1], word[0]), template)
    return [named(type_name, qualified) for type_name in type_names]


def _host_and_port(dataset: DatasetId) -> tuple[str, str]:
    host, port = re.findall(r"(.*?)(?::(\d+))?$", dataset.authority)[0]
    return host, port


def _stores(path: DatasetId) -> list[_Store]:
    """An Azure account answers on two hosts, and may have been scanned on either."""
    if path.scheme == "s3a":
        kinds = (f"aws_s3_v2_{kind}" for kind in ("bucket", "directory", "object", "resource_set"))
        return [_Store(f"s3://{path.authority}", *kinds)]
    if not (match := _AZURE_STORAGE.fullmatch(path.authority)):
        return []
    container, account, cloud = match.groups()
    return [
        _Store(
            f"https://{account}.{service}.{cloud}/{container}",
            f"{family}_{root}",
            f"{family}_path",
            f"{family}_path",
            f"{family}_resource_set",
        )
        for service, family, root in (
            ("dfs", "azure_datalake_gen2", "filesystem"),
            ("blob", "azure_blob", "container"),
        )
    ]


def _in_store(store: _Store, path: DatasetId) -> list[Name]:
    if not path.parts:
        return [named(store.root, store.url)]
    url = f"{store.url}/{_key(path)}"
    file = re.sub(r"\.\w+$", lambda extension: extension[0].lower(), url)
    return [named(store.folder, f"{url}/"), named(store.file, file)]


def _key(path: DatasetId) -> str:
    """As the server normalises it."""
    return _without_braces("/".join(part.strip() for part in path.parts))


def _holds_partitions_of(folder: str, resource_set: str) -> bool:
    """As `{Year}/x{N}.csv` does. A plainly named folder on the way is another dataset."""
    below = resource_set.removeprefix(folder).split("/")
    return resource_set.startswith(folder) and all("{" in each or "=" in each for each in below)


def _own(type_name: str, qualified: str) -> Name:
    return named(type_name, _without_braces(qualified))


def _without_braces(text: str) -> str:
    return text.replace("{", "%7B").replace("}", "%7D")
