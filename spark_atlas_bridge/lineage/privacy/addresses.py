"""Builds a URL or a path anew from the parts that name a dataset: scheme, hosts and folders.

A password may hold any character, so a login ends at the `@` after which the rest is an address.
"""

from __future__ import annotations

import re

from spark_atlas_bridge.lineage.privacy.words import is_plain_folder
from spark_atlas_bridge.patterns import regex

MASKED = "masked"
FLAGS = re.ASCII | re.DOTALL | re.IGNORECASE
MOST_AT_SIGNS = 100  # that are tried as a login's end, which keeps the time linear

# host[:port]. `${name}` is a script's variable, and BigQuery's JDBC host is a URL itself.
_NODE = r"(?:https?:(?=//)|(?:\[[\w:.%]*\]|[^\x00-#&-),/:-@\[\]^`|~]*)(?::(?:\d+|\$\{[\w:.]*\}))?)"
HOSTS = rf"{_NODE}(?:, ?{_NODE}){{0,99}}"

_HOSTS = regex(HOSTS, FLAGS)
_SCHEME = regex(r"(?<![\w+.-])([a-z][\w+.-]*)://", FLAGS)
_NEXT_URL = regex(r"(?<=[, ])(?=[a-z][\w+.-]*://)", FLAGS)
_NEXT_PATH = regex(r"(?=,(?:/|file:/))", FLAGS)
_BARE_LOGIN = regex(r"^[\w.-]+:(?!/).*@(?=[\w.-]+:\d+(?:,|\Z))", FLAGS)  # user:word@host:8030
_AZURE = regex(r"(?:abfs|wasb)s?", FLAGS)
_CONTAINER = regex(r"[\w${}-]+@(?=[\w.${}:-]+(?:[/?]|\Z))", FLAGS)
# Elsewhere, as in s3a://ID:12/SECRET@bucket, digits after a colon may begin a password.
_WITH_PORT = regex(
    r"(?:(?:s?web)?hdfs|viewfs|alluxio|maprfs|o3?fs|thrift)://[^/@:]*:\d+[/?]"
    r"|(?:s?ftps?|https?)://[^/@:]*:(?:2[12]|80|443|\d{4,5})[/?]",
    FLAGS,
)
_NO_LOGIN = regex(r"(?:\[[\w:.%]*\](?::\d+)?|[^/@:]*)(?:/|\?[\w.-]+=)", FLAGS)
# People choose these passwords, so u:p@ss/word@ftp.corp.com is likelier than a host named `ss`.
_DOTTED_HOSTS = regex(r"s?ftps?|https?", FLAGS)
_QUERY = regex(r"\?[\w.-]+=.*", FLAGS)
_AFTER_LOGIN = regex(r"([\w.${}-]+)(?::\d+)?/([^?]*)(?:\?[\w.-]+=|\Z)", FLAGS)
_MAILBOX = regex(r"@[\w.-]+\.[a-z]+(?=/|\Z)", FLAGS)
_GLOB = regex(r"[*?\[{]")
_ANY_NAME = regex(r"|\*+(?:\..*)?|part-(?:\*|\d{5}).*", FLAGS)
_AFTER_QUESTION_MARK = regex(r"\?[^-/.?*].*", FLAGS)


def safe(text: str) -> str:
    """A URL, a path or a list of them, with no login, no parameters and no value from a row.

    safe("s3a://id:key@lake/ssn=123/out?sig=x") == "s3a://lake/ssn=masked/out"
    """
    pieces: list[str] = []
    for each in _NEXT_URL.split(text):
        url = each.rstrip(", ")
        pieces += (_url(url), each[len(url) :])
    return "".join(pieces)


def start(pattern: re.Pattern[str], text: str) -> str:
    """What the pattern matches at the start of the text, or ""."""
    return found[0] if (found := pattern.match(text)) else ""


def hosts(text: str) -> str:
    return start(_HOSTS, text)


def _url(text: str) -> str:
    if not (scheme := _SCHEME.search(text)):
        return _paths(_BARE_LOGIN.sub("", text))
    rest = text[scheme.end() :]
    container = start(_CONTAINER, rest) if _AZURE.fullmatch(scheme[1]) else ""
    rest = rest.removeprefix(container)
    if not (container or _NO_LOGIN.match(rest) or _WITH_PORT.match(text, scheme.start())):
        rest = _after_login(scheme[1], rest)
    where = hosts(rest)
    where += ":" * rest.startswith(":/", len(where))  # an empty port
    path = _paths(rest[len(where) :]) if rest.startswith("/", len(where)) else ""
    return text[: scheme.end()] + container + where + path


def _after_login(scheme: str, text: str) -> str:
    """An `@` after the login's own can only be in a query, or in a folder such as bob@corp.com."""
    needs_dot = _DOTTED_HOSTS.fullmatch(scheme)
    for _ in range(min(text.count("@"), MOST_AT_SIGNS)):
        text = text.partition("@")[2]
        found = _AFTER_LOGIN.match(text)
        if found and "@" not in _MAILBOX.sub("", found[2]) and (not needs_dot or "." in found[1]):
            return text
    return text.rpartition("@")[2]


def _paths(text: str) -> str:
    text = _QUERY.sub("", text)
    return "".join(map(_folders, _NEXT_PATH.split(text))) if "/" in text else text


def _folders(path: str) -> str:
    """A `?` before a word may start a query, so the path ends there."""
    folders = _AFTER_QUESTION_MARK.sub("?", path).split("/")
    in_partition = True  # no dataset's name has these folders, so none of their values is needed
    for index, folder in reversed(list(enumerate(folders))):
        key, equals, value = folder.partition("=")
        if not (key and equals):
            is_file = index == len(folders) - 1 and "." in folder and "=" in folders[index - 1]
            in_partition = in_partition and (is_file or bool(_ANY_NAME.fullmatch(folder)))
        elif _GLOB.search(folder):
            folders[index] = f"{key}=*"
        elif in_partition or not is_plain_folder(key, value):
            folders[index] = f"{key}={MASKED}"
    return "/".join(folders)
