"""Where to import from, how to log in there, and which datasets to take."""

from __future__ import annotations

import ipaddress
import re
import ssl
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from fnmatch import fnmatchcase
from glob import escape
from typing import NamedTuple
from urllib.parse import unquote

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.settings.routing import Route

PASSWORD_VARIABLE = "SPARK_ATLAS_SOURCE_PASSWORD"
PASSWORD_ADVICE = f"--source-password-file or {PASSWORD_VARIABLE}"

_URL = re.compile(
    r"(?:jdbc:)?(?:(?P<scheme>\w+)(?:\+\w+)?://)?(?:(?P<user>[^:/]*)@)?"
    r"(?P<nodes>[^/@?#;]+)(?:/(?P<path>[^@?#;]*))?"
)
_PASSWORD = re.compile(r":.*@|password=", re.IGNORECASE | re.DOTALL)
_NODE = re.compile(r"(\[[\da-f:.]+\]|[\w.-]{1,253})(?::(\d{1,5}))?")


class Node(NamedTuple):
    host: str  # IPv6 keeps its brackets
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def is_local(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"


class Address(NamedTuple):
    scheme: str
    user: str
    nodes: tuple[Node, ...]
    path: str


def parse_address(
    url: str, ports: Mapping[str, int], example: str, is_cluster: bool = False
) -> Address:
    """`ports` has each allowed scheme's default port. A cluster has nodes, and no path.

    The URL is never echoed.
    """
    if _PASSWORD.search(url.rpartition("://")[2]):
        raise UsageError(
            f"The address must not hold a password, as `ps` would show it. Use {PASSWORD_ADVICE}."
        )
    wrong = UsageError(f"Give an address such as {example}, with no options after it.")
    if not (parts := _URL.fullmatch(url.strip())):
        raise wrong
    scheme = (parts["scheme"] or next(iter(ports))).lower()
    texts = parts["nodes"].lower().split(",")
    if scheme not in ports or (parts["path"] if is_cluster else len(texts) > 1):
        raise wrong
    nodes = []
    for text in texts:
        node = _NODE.fullmatch(text.strip())
        if not node or not 0 < (port := int(node[2] or ports[scheme])) < 2**16:
            raise wrong
        nodes.append(Node(node[1], port))
    path = unquote(parts["path"] or "").strip("/")
    return Address(scheme, unquote(parts["user"] or ""), tuple(nodes), path)


class Tls(str, Enum):
    VERIFY = "verify"
    VERIFY_CA = "verify-ca"  # for certificates that name no host, like those MySQL makes itself
    OFF = "off"


@dataclass(frozen=True, slots=True)
class Selection:
    """Chooses datasets by the import's own globs, and by the site's filters in `route`."""

    route: Route
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def takes(self, dataset: DatasetId) -> bool:
        wanted = not self.include or _matches(dataset, self.include)
        return wanted and not self.hides(dataset)

    def unmatched(self, datasets: Collection[DatasetId]) -> list[str]:
        """Returns the globs of `include` that match none of the datasets."""
        return [glob for glob in self.include if not any(_matches(d, (glob,)) for d in datasets)]

    def hides(self, dataset: DatasetId) -> bool:
        """Whether no view or key may name it. They may name one that is only not included."""
        return _matches(dataset, self.exclude) or bool(self.route.rule_against(dataset))

    def without_hidden_inputs(self, write: Write) -> Write:
        hidden = (escape(str(each)) for each in write.lineage.inputs if self.hides(each))
        admitted = replace(self.route, exclude=(*self.route.exclude, *hidden)).admit(write)
        assert isinstance(admitted, Write), "importers read only what the selection takes"
        return admitted


def _matches(dataset: DatasetId, globs: tuple[str, ...]) -> bool:
    if not globs:
        return False
    separator = ":" if dataset.system is System.HBASE else "."
    names = [str(dataset)]
    if dataset.system is not System.PATH:
        names += [separator.join(dataset.parts), *dataset.parts]
    return any(fnmatchcase(name.lower(), glob.lower()) for name in names for glob in globs)


@dataclass(frozen=True, slots=True)
class ImportSource:
    """Where and how to connect. It has no `Settings`, so no destination's login can leak in."""

    url: str
    selection: Selection
    password: str = field(default="", repr=False)
    kerberos: bool = False
    tls: Tls | None = None  # None leaves the choice to the importer
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    conf: Mapping[str, str] = field(default_factory=dict)
    catalog_aliases: Mapping[str, str] = field(default_factory=dict)
    host_aliases: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 60

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise UsageError("--source-key-file needs its certificate, as --source-cert-file.")
        if self.tls is Tls.OFF and (self.ca_file or self.cert_file):
            raise UsageError("--source-tls off would use no certificate. Leave one of them out.")

    def refuse(self, *fields: str) -> None:
        """Refuses an option that the system does not use, so that it does not seem to work."""
        for name in fields:
            if getattr(self, name):
                option = "--conf" if name == "conf" else f"--source-{name.replace('_', '-')}"
                raise UsageError(f"{option} does not apply to this system. See docs/import.md.")

    def tls_for(self, address: Address) -> Tls | None:
        """Returns the mode asked for. The default is to verify, or None for a local server."""
        local = all(node.is_local for node in address.nodes)
        return self.tls or (None if local and not (self.ca_file or self.cert_file) else Tls.VERIFY)

    def tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file or None)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file or None, password="")
        except OSError:
            raise UsageError(
                "A certificate or key cannot be read. --source-ca-file, --source-cert-file and "
                "--source-key-file take unencrypted PEM files."
            ) from None
        context.check_hostname = self.tls is not Tls.VERIFY_CA
        # Python 3.13 turns this on, and the certificates that MySQL makes do not pass it.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


def untrusted(where: str) -> str:
    return (
        f"{where} has a certificate that is not trusted, has expired or names another host. "
        "Give its CA's PEM file as --source-ca-file, and use the host's certified name."
    )
