"""A read of one path may meet files that were written under another.

The name of a dataset has lost its trailing glob, so `/lake` may have been read as `/lake/*`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

_GLOB = "*"


class FolderTree:
    """The folders that have been read, by their rows."""

    def __init__(self, folders: Iterable[tuple[int, str]] = ()) -> None:
        self._rows: list[int] = []
        self._within: dict[str, FolderTree] = defaultdict(FolderTree)
        self._globs: set[str] = set()
        for row, name in folders:
            tree = self
            for part in _parts(name):
                if _GLOB in part:
                    tree._globs.add(part)
                tree = tree._within[part]
            tree._rows.append(row)

    def seeing(self, written: str) -> Iterator[int]:
        """Those around it, those that match it as globs, and single files within it."""
        level = [self]
        for part in _parts(written):
            level = [tree._within[each] for tree in level for each in tree._matching(part)]
            yield from (row for tree in level for row in tree._rows)
        for tree in level:
            for name, inner in tree._within.items():
                if "." in name or _GLOB in name:
                    yield from inner._rows

    def _matching(self, part: str) -> set[str]:
        globs = {e for e in self._globs if fnmatchcase(part, e) or fnmatchcase(e, part)}
        return globs | {part} if part in self._within else globs


def _parts(name: str) -> list[str]:
    return name.rstrip("/").split("/")
