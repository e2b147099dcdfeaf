"""HBase's namespaces, tables and column families, through its REST gateway."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from urllib.parse import quote

from spark_atlas_bridge.delivery.http import HttpClient, reason
from spark_atlas_bridge.delivery.logins import Kerberos, Login, Password
from spark_atlas_bridge.errors import (
    BridgeError,
    DeliveryError,
    Unavailable,
    Unreachable,
    UsageError,
)
from spark_atlas_bridge.importers.catalog import Catalog, Finding, Problem, Unreadable
from spark_atlas_bridge.importers.source import (
    PASSWORD_ADVICE,
    Address,
    ImportSource,
    Tls,
    parse_address,
)
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Family
from spark_atlas_bridge.settings import PREFIX, Settings

_OWN_NAMESPACE = "hbase"
# Descriptors also hold encryption keys and coprocessors' arguments, so only these are taken.
_TABLE_KEYS = (
    "MAX_FILESIZE",
    "READONLY",
    "DURABILITY",
    "COMPACTION_ENABLED",
    "NORMALIZATION_ENABLED",
    "REGION_REPLICATION",
)
_FAMILY_KEYS = (
    "VERSIONS",
    "MIN_VERSIONS",
    "TTL",
    "BLOOMFILTER",
    "COMPRESSION",
    "DATA_BLOCK_ENCODING",
    "BLOCKCACHE",
    "KEEP_DELETED_CELLS",
    "IN_MEMORY",
)
_OUR_OPTIONS = {
    f"{PREFIX}caFile": "--source-ca-file",
    f"{PREFIX}certFile": "--source-cert-file",
    f"{PREFIX}keyFile": "--source-key-file",
    f"the interpreter in {PREFIX}python": "spark-atlas-bridge",
}


class _NoSuchTable(Unreadable):
    pass


def connect(source: ImportSource) -> AbstractContextManager[Catalog]:
    address = parse_address(source.url, {"http": 80, "https": 443}, "http://host:8080")
    source.refuse("conf")
    if address.scheme == "http":
        if source.ca_file or source.cert_file or source.tls not in (None, Tls.OFF):
            raise UsageError("TLS needs an address that starts with https://.")
    elif source.tls not in (None, Tls.VERIFY):
        raise UsageError("An https:// address is always verified. Give --source-ca-file instead.")
    return nullcontext(_HBase(address, source))


class _HBase:
    def __init__(self, address: Address, source: ImportSource) -> None:
        self._selection = source.selection
        self._url = f"{address.scheme}://{address.nodes[0]}/{quote(address.path)}".rstrip("/")
        self.origin = f"hbase {self._url}"
        transport = Settings(
            ca_file=source.ca_file,
            cert_file=source.cert_file,
            key_file=source.key_file,
            request_timeout=source.timeout,
        )
        self._http = HttpClient("HBase", transport, login(address, source))
        self._namespaces = sorted(self._get("namespaces", "Namespace")["Namespace"])

    def read(self) -> Iterator[Finding]:
        for namespace in self._namespaces:
            if namespace != _OWN_NAMESPACE:
                try:
                    yield from self._tables(namespace)
                except Unreadable as error:
                    yield Problem(f"hbase:/{namespace}", str(error))

    def is_gone(self, dataset: DatasetId) -> bool:
        try:
            self._table(dataset)
        except _NoSuchTable:
            return True
        return False

    def _tables(self, namespace: str) -> Iterator[Finding]:
        listed = self._get(f"namespaces/{quote(namespace, safe='')}/tables", "table")["table"]
        for name in sorted(table["name"] for table in listed):
            if self._selection.takes(dataset := naming.hbase_table(f"{namespace}:{name}")):
                try:
                    yield self._table(dataset)
                except Unreadable as error:
                    yield Problem(str(dataset), str(error))

    def _table(self, dataset: DatasetId) -> Dataset:
        schema = self._get(f"{quote(':'.join(dataset.parts), safe=':')}/schema", "ColumnSchema")
        families = (Family(f["name"], _chosen(f, _FAMILY_KEYS)) for f in schema["ColumnSchema"])
        return Dataset(
            dataset, families=tuple(sorted(families)), properties=_chosen(schema, _TABLE_KEYS)
        )

    def _get(self, path: str, listing: str) -> Any:
        """Returns the reply, which must be a JSON object with a list under the key `listing`."""
        try:
            reply = self._http.request("GET", f"{self._url}/{path}")
        except DeliveryError as error:
            message = str(error)
            for setting, option in _OUR_OPTIONS.items():
                message = message.replace(setting, option)
            if type(error) is Unavailable:
                message += " Check the address, or try again."
            kind = BridgeError if isinstance(error, Unreachable) else Unreadable
            raise kind(message) from None
        # A proxy in front of the gateway has a 404 of its own, which says nothing of the table.
        if reply.status_code == 404 and reply.text.startswith("Not found"):
            raise _NoSuchTable("The table is gone. Import again to leave it out.")
        try:
            if isinstance((found := reply.json())[listing], list):
                return found
        except (ValueError, LookupError, TypeError):
            pass
        said = "" if reply.ok else f" ({reason(reply)})"
        raise Unreadable(
            f"{self._url} does not answer as HBase's REST gateway does{said}. Check the address."
        )


def login(address: Address, source: ImportSource) -> Login:
    if source.kerberos:
        return Kerberos()
    if not address.user:
        none = Login()
        none.advice = "Use --source-kerberos, or put a user in the address."
        return none
    if not source.password:
        raise UsageError(f"{address.user} has no password. Use {PASSWORD_ADVICE}.")
    if address.scheme == "http" and source.tls_for(address) not in (None, Tls.OFF):
        raise UsageError(
            "The password would cross the network in clear text. Use https or, on a network that "
            "you trust, --source-tls off."
        )
    basic = Password(address.user, lambda: source.password)
    basic.advice = f"Check the user, and the password in {PASSWORD_ADVICE}."
    return basic


def _chosen(values: Mapping[str, object], keys: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    return tuple((key, str(values[key])) for key in keys if key in values)
