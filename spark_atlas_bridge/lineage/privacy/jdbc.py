"""Reads the kind, the hosts and the database from the JDBC URL of any vendor, and nothing else."""

from __future__ import annotations

import re
from typing import NamedTuple

from spark_atlas_bridge.lineage.privacy import addresses
from spark_atlas_bridge.lineage.privacy.addresses import FLAGS, HOSTS, MOST_AT_SIGNS
from spark_atlas_bridge.patterns import regex

_KIND = regex(r"[\w+${}-]*", FLAGS)
_PROPERTY = regex(r"[?;,:(/&#][\w. -]+=", FLAGS)
_SLASHES = regex(r"(?:[\w+-]*:){0,9}//", FLAGS)  # also loadbalance:// and http://
_ORACLE_DRIVER = regex(r"(?:\w+:)?(?:thin|oci8?|kprb):", FLAGS)
_DESCRIPTOR = regex(r"\s*(?:address=)?\[?\(\s*\w+\s*=", FLAGS)
_DESCRIPTOR_FIELD = regex(r"[(,]\s*(host|port|service_name|sid)\s*=\s*([\w.:${}\[\]-]*)", FLAGS)
_DESCRIPTOR_TAIL = regex(r"\)\]?/([\w$-]*)\Z", FLAGS)
# An address and then a key, so that there is no login and any `@` is in a property.
_THEN_PROPERTIES = regex(
    rf"(?:[\w. -]+|{HOSTS}(?:/[^@?;]*:|(?:/[^@?;]*)?[?;,/&#])[\w. -]+)=", FLAGS
)
# The same after an `@`, where a password's own tail, as in p@ss;a=b, must not pass for one.
_SURELY_PROPERTIES = regex(
    rf"(?:(?:\w+:)?//)?{HOSTS}(?:/[\w.$-]*[?;:][\w.-]+"
    r"|(?::\w+)?[?;/](?:user|uid|password|pwd|database(?:name)?))=",
    FLAGS,
)
_QUOTED = regex(r"""=\s*(?:\{[^}]*(?:\}\}[^}]*)*\}?|'[^']*(?:''[^']*)*'?|"[^"]*"?)""")
_DATABASE = r"database(?:name)?=([^\x00-\x1f!-#%-,:-@\[-^`{-\x7f]*)"
# By what starts a driver's properties, what comes between them.
_SEPARATORS = {";": ";", ":": ";", "/": ",", ",": ","}


class Jdbc(NamedTuple):
    """An embedded database has no hosts."""

    kind: str
    hosts: str
    database: str


def read(url: str) -> Jdbc:
    """read("jdbc:mysql://etl:p@ss/word@h/db?ssl=1") == ("mysql", "h", "db"). `jdbc:` may lack."""
    url = re.sub(r"(?i)^jdbc:", "", url.strip())
    kind, rest = addresses.start(_KIND, url), url.partition(":")[2]
    is_oracle = kind.lower() == "oracle"
    if slashes := addresses.start(_SLASHES, rest):
        rest = rest.removeprefix(slashes)
        if not (_DESCRIPTOR.match(rest) or _THEN_PROPERTIES.match(rest)):
            rest = _after_login(rest)
    elif is_oracle or (_ORACLE_DRIVER.match(rest) and "@" in rest):
        # thin:user/"password"@host:port:sid, or @//host:port/service, or @(DESCRIPTION=...)
        rest = re.sub(r'^([^@/]*/)"[^"]*"@', r"\1@", rest)
        rest = _after_login(rest) if "@" in rest else ""
        rest = rest.removeprefix(addresses.start(_SLASHES, rest))
        rest = re.sub(r"^([\w.-]+:\d+):", r"\1/", rest, flags=FLAGS)
    else:  # derby:memory:shop, or sqlite:/data/shop.db
        address, properties = _cut_properties(f":{rest}")
        return Jdbc(kind, "", _named_database(properties) or re.split("[@:]", address)[-1])
    if _DESCRIPTOR.match(rest):
        return _described(kind, rest)
    address, properties = _cut_properties(f"/{rest}")
    hosts = addresses.hosts(address[1:])
    database = address[len(hosts) + 2 :] if address.startswith("/", len(hosts) + 1) else ""
    database = database if is_oracle else database.partition(":")[0]
    return Jdbc(kind, hosts, _named_database(properties) or database)


def _after_login(text: str) -> str:
    """What follows the last `@` before the properties."""
    for _ in range(min(text.count("@"), MOST_AT_SIGNS)):
        text = text.partition("@")[2]
        is_descriptor = _DESCRIPTOR.match(text) and _DESCRIPTOR_FIELD.search(text)
        if is_descriptor or _SURELY_PROPERTIES.match(text):
            return text
    return text.rpartition("@")[2]


def _cut_properties(text: str) -> tuple[str, str]:
    """Each driver quotes values in its own way, so the address ends at the first key."""
    end = found.start() if (found := _PROPERTY.search(text)) else len(text)
    return re.split(r"[?;=]", text[:end])[0], text[end:]


def _named_database(properties: str) -> str:
    """Only after the driver's own separator, as any other may be part of a password."""
    if not (separator := _SEPARATORS.get(properties[:1])):
        return ""
    found = re.search(separator + _DATABASE, _QUOTED.sub("=", separator + properties[1:]), FLAGS)
    return found[1] if found else ""


def _described(kind: str, descriptor: str) -> Jdbc:
    """Oracle's (DESCRIPTION=(ADDRESS=(HOST=h)...)), or MySQL's address=(host=h)(port=1)/db."""
    text = re.sub(r"(\)\]?(?:/[\w$-]*)?)\?[\w.-]+=.*", r"\1", descriptor, flags=FLAGS)
    fields = {key.lower(): value for key, value in _DESCRIPTOR_FIELD.findall(text)[::-1]}
    hosts = fields.get("host", "") + (f":{port}" if (port := fields.get("port")) else "")
    tail = _DESCRIPTOR_TAIL.search(text)
    return Jdbc(kind, hosts, tail[1] if tail else fields.get("service_name", fields.get("sid", "")))
