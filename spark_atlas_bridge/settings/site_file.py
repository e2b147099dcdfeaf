r"""`atlas-application.properties`, read as Atlas's hooks read it.

They use Commons Configuration, which goes beyond Java's properties: commas and repeated keys make
a list, `\,` is a plain comma, `include` reads other files, and `${key}` stands for another value.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from spark_atlas_bridge.settings import types

_MOST_FILES = 100
_ENTRY = re.compile(r"((?:[^\\\s:=]|\\.)*)\s*[:=]?\s*(.*)")
_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_BOOLEANS = {
    **dict.fromkeys(("yes", "y", "on", "t"), "true"),
    **dict.fromkeys(("no", "n", "off", "f"), "false"),
}


def _boolean(values: Sequence[str]) -> str:
    return _BOOLEANS.get(values[0].lower(), values[0])


def _patterns(values: Sequence[str]) -> str:
    return ",".join(types.BETWEEN_PATTERNS.sub(r"\\,", each) for each in values)


# What the hooks make of a key's list. Of any other key's, they take the first.
_READERS: Mapping[str, Callable[[Sequence[str]], str]] = {
    "atlas.metadata.namespace": lambda values: values[-1],  # since Atlas 2.2
    "atlas.rest.address": ",".join,
    "atlas.authentication.method.kerberos": _boolean,
    "atlas.hook.hive.hdfs_path.convert_to_lowercase": _boolean,
    "atlas.hook.hive.aws_s3.atlas.model.version": (
        lambda values: "v2" if values[0].lower() == "v2" else "v1"
    ),
    "atlas.hook.hive.hive_table.ignore.pattern": _patterns,
    "atlas.hook.hive.hive_table.prune.pattern": _patterns,
    "atlas.hook.entity.ignore.pattern": _patterns,
}


class SiteFile:
    """Raises `OSError` or `ValueError` for a file that the hooks could not read either."""

    def __init__(self, path: Path | None, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._lists: dict[str, list[str]] = {}
        self._files = 0
        if path:
            self._load(path, path.parent)

    def setting(self, keys: Sequence[str]) -> str:
        """The text for a setting, from the first of `keys` that has a value; else ""."""
        for key in keys:
            if values := self.values(key):
                return _READERS.get(key, lambda values: values[0])(values)
        return ""

    def values(self, key: str) -> list[str]:
        """Raises `ValueError` for a variable that only the hooks' JVM could fill in."""
        values = [self._expanded(each, (key,)) for each in self._lists.get(key, ())]
        if unknown := next(filter(None, map(_VARIABLE.search, values)), None):
            raise ValueError(f"{key} holds {unknown[0]}, which has no value here")
        return list(filter(None, values))

    def _load(self, path: Path, folder: Path) -> None:
        """An included file is found from the first file's folder, whichever file names it."""
        self._files += 1
        if self._files > _MOST_FILES:
            raise ValueError(f"{path} includes itself, or there are over {_MOST_FILES} files")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if "\0" in text:
            raise ValueError(f"{path} is not UTF-8 text")
        for key, values in _entries(text):
            if key.lower() not in ("include", "includeoptional"):
                self._lists.setdefault(key, []).extend(values)
                continue
            for name in filter(None, values):
                other = folder / self._expanded(name, ()).removeprefix("file:")
                if key.lower() == "include" or other.exists():
                    self._load(other, folder)

    def _expanded(self, text: str, within: tuple[str, ...]) -> str:
        def value_of(variable: re.Match[str]) -> str:
            name = variable[1]
            if name.startswith("env:"):
                return self._environ.get(name.removeprefix("env:"), variable[0])
            if name in within:
                raise ValueError(f"{name} is defined by itself")
            if name not in self._lists:
                return variable[0]
            return self._expanded(self._lists[name][0], (*within, name))

        return _VARIABLE.sub(value_of, text)


def _entries(text: str) -> Iterator[tuple[str, list[str]]]:
    """Unlike in Java, comments and blank lines may interrupt a value that is continued."""
    pending = ""
    for line in map(str.strip, text.split("\n")):
        if not line or line[0] in "#!":
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pending += line[:-1]
            continue
        yield _entry(pending + line)
        pending = ""
    if pending:
        yield _entry(pending)


def _entry(line: str) -> tuple[str, list[str]]:
    import javaproperties

    key, value = _ENTRY.findall(line)[0]
    # The backslash before a comma outlasts unescaping, so that the comma ends no item.
    value = javaproperties.unescape(re.sub(r"\\.", _kept_before_comma, value))
    # The hooks also split \d{2,4}, and ignore the halves. We leave out what was meant.
    items = types.BETWEEN_PATTERNS.split(value)
    return javaproperties.unescape(key), [each.strip().replace("\\,", ",") for each in items]


def _kept_before_comma(escape: re.Match[str]) -> str:
    return "\\\\," if escape[0] == "\\," else escape[0]
