"""One function per system that turns a spelling of a dataset into its one identity.

`catalogs` maps a Spark catalog to the name that it should go by; `spark_catalog` there means
"on the same metastore". `hosts` maps `host:port` or `host` to the name of the server or cluster.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

from spark_atlas_bridge.lineage.folding import folded
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System
from spark_atlas_bridge.lineage.privacy import addresses, jdbc
from spark_atlas_bridge.patterns import regex

SESSION_CATALOG = "spark_catalog"
NO_ALIASES: Mapping[str, str] = MappingProxyType({})

_URI = regex(r"(?:([A-Za-z][\w+.-]*):(?=/))?(?://([^/]*))?(.*)", re.DOTALL)
_SAME_STORE = {"s3": "s3a", "s3n": "s3a"}
_CONTAINER_IN_AUTHORITY = frozenset({"abfs", "abfss", "wasb", "wasbs"})
_STANDS_FOR_MANY = regex(rf"\*|={addresses.MASKED}$")

_SAME_DATABASE = {"mariadb": "mysql", "postgres": "postgresql", "jtds": "sqlserver"}
_DEFAULT_PORTS = {
    "mysql": "3306",
    "postgresql": "5432",
    "redshift": "5439",
    "sqlserver": "1433",
    "oracle": "1521",
    "db2": "50000",
    "clickhouse": "8123",
}
_DEFAULT_SCHEMAS = {"postgresql": "public", "redshift": "public", "sqlserver": "dbo"}
_KEEPS_CASE = frozenset({"mysql", "doris", "clickhouse"})
_WITHOUT_SCHEMAS = _KEEPS_CASE
_DORIS_QUERY_PORT = "9030"


class Server(NamedTuple):
    """A database server, and the database that a connection to it starts in."""

    kind: str
    authority: str
    database: str = ""


def table(parts: Sequence[str], catalogs: Mapping[str, str] = NO_ALIASES) -> DatasetId:
    """A Spark table or view, given as (db, table) or (catalog, *namespace, table)."""
    names = tuple(part.lower() for part in parts)
    if len(names) > 2:
        catalog = catalogs.get(names[0], names[0])
        names = names[1:] if catalog in (SESSION_CATALOG, "") else (catalog, *names[1:])
    return DatasetId(System.TABLE, names)


def path(uri: str, base: str = "file:/", hosts: Mapping[str, str] = NO_ALIASES) -> DatasetId:
    """The dataset that a Hadoop path, a glob, a partition or the folder of one run belongs to.

    `base` is the working directory, which completes a path with no scheme or no leading slash.
    """
    exact = _exact_path(uri, base, hosts)
    return exact._replace(parts=folded(exact.parts))


def is_whole(uri: str, base: str = "file:/") -> bool:
    """Whether a path holds all of its dataset, so that overwriting it leaves no older rows."""
    parts = _exact_path(uri, base, NO_ALIASES).parts
    return parts == folded(parts) and not any(map(_STANDS_FOR_MANY.search, parts))


def location(uri: str, base: str = "file:/", hosts: Mapping[str, str] = NO_ALIASES) -> str:
    """A table's folder, never folded, as other tables may lie beside it. Empty if it is masked."""
    exact = _exact_path(uri, base, hosts)
    return "" if not uri or any(map(_STANDS_FOR_MANY.search, exact.parts)) else str(exact)


def shares_rows(one: Dataset, other: Dataset) -> bool:
    """Whether they are one dataset, a table and its folder, or two tables over one folder."""
    return one.id == other.id or _folder(one) == _folder(other)


def _folder(dataset: Dataset) -> DatasetId:
    return _folded_location(dataset.location) if dataset.location else dataset.id


_folded_location = lru_cache(maxsize=4096)(path)  # a job names the same tables over and over


def _exact_path(uri: str, base: str, hosts: Mapping[str, str]) -> DatasetId:
    scheme, authority, folders = _split(uri)
    base_scheme, base_authority, base_folders = _split(base)
    if not scheme:
        scheme, folders = base_scheme or "file", posixpath.join(base_folders, folders)
    if scheme == base_scheme and not authority:
        authority = base_authority
    if scheme not in _CONTAINER_IN_AUTHORITY:
        authority = authority.rpartition("@")[2]
    parts = [part for part in posixpath.normpath(f"/{folders}").split("/") if part]
    return DatasetId(System.PATH, tuple(parts), scheme, _alias(authority, hosts) or authority)


def working_directory(file_system: str, directory: str, user: str) -> str:
    """Hadoop's: on the local file system the process's own, and elsewhere the user's home."""
    if file_system.startswith("file:"):
        return f"file:{directory}"
    return f"{file_system.rstrip('/')}/user/{user}"


def server(
    kind: str, address: str, database: str = "", hosts: Mapping[str, str] = NO_ALIASES
) -> Server:
    """A database server at `host[:port]`, or at the least of several with commas.

    An alias of the form `doris://name` also corrects the kind.
    """
    kind = _SAME_DATABASE.get(kind.lower(), kind.lower())
    listed = addresses.safe(address).split(",")
    nodes = sorted(_with_port(node.strip().lower(), kind) for node in listed)
    if kind == "mysql" and nodes[0].endswith(f":{_DORIS_QUERY_PORT}"):
        kind = "doris"
    for node in nodes:
        if alias := _alias(node, hosts):
            aliased_kind, _, name = alias.rpartition("://")
            return Server(aliased_kind or kind, name, database)
    # Doris is one server behind two ports: its connector uses HTTP, all others MySQL's protocol.
    return Server(kind, _host(nodes[0]) if kind == "doris" else nodes[0], database)


def jdbc_server(url: str, hosts: Mapping[str, str] = NO_ALIASES) -> Server:
    """The server that a JDBC URL, or the same without `jdbc:`, connects to."""
    return server(*jdbc.read(url), hosts)


def database_table(where: Server, parts: Sequence[str]) -> DatasetId:
    """A table in a database server, given as unquoted ([db,] [schema,] table)."""
    names = list(parts)
    if where.kind == "doris" and len(names) == 3 and names[0] == "internal":
        del names[0]
    if len(names) == 1 and where.kind in _DEFAULT_SCHEMAS:
        names.insert(0, _DEFAULT_SCHEMAS[where.kind])
    if len(names) < (2 if where.kind in _WITHOUT_SCHEMAS else 3):
        names.insert(0, where.database.strip("/") or "default")
    if where.kind not in _KEEPS_CASE:
        names = [name.lower() for name in names]
    return DatasetId(System.RDBMS, tuple(names), where.kind, where.authority)


def kafka_topic(topic: str) -> DatasetId:
    """Clients list brokers as they please, so the name holds none, as in Atlas."""
    return DatasetId(System.KAFKA, (topic.strip(),), "kafka")


def hbase_table(name: str) -> DatasetId:
    """An HBase table, given as `[namespace:]table`."""
    namespace, _, bare = name.strip().rpartition(":")
    return DatasetId(System.HBASE, (namespace or "default", bare), "hbase")


@lru_cache(maxsize=1024)  # the working directory is split for each path
def _split(uri: str) -> tuple[str, str, str]:
    scheme, authority, folders = _URI.findall(addresses.safe(uri))[0]
    scheme = scheme.lower()
    return _SAME_STORE.get(scheme, scheme), authority.lower(), folders


def _host(address: str) -> str:
    return re.sub(r":\d+$", "", address)


def _with_port(address: str, kind: str) -> str:
    if address and address == _host(address) and kind in _DEFAULT_PORTS:
        return f"{address}:{_DEFAULT_PORTS[kind]}"
    return address


def _alias(address: str, hosts: Mapping[str, str]) -> str:
    return hosts.get(address) or hosts.get(_host(address), "")
