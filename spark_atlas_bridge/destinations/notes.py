"""Changes that an earlier write, still on its way, must meet when it arrives.

Most times are kept in claims. These changes found no claim to hold them, or are renames. They are
kept in the description of one entity of ours, so that a `DROP` creates no table and no process.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from spark_atlas_bridge import codec
from spark_atlas_bridge.destinations.texts import packed, unpacked
from spark_atlas_bridge.lineage.events import Change, Rename, Run

TITLE = "spark-atlas-bridge notes"

_TEXT = "Recent drops and renames, for lineage that arrives late.\n\n[//]: # (notes {})"
_PACKED = re.compile(r"\(notes ([\w-]+)\)")
_MOST = 500
_LONGEST = 30_000  # a Purview attribute holds 32 KB


class Notes:
    def __init__(self, text: str) -> None:
        self.changes: set[Change] = set()
        for line in (line for each in _PACKED.findall(text) for line in unpacked(each)):
            with suppress(codec.Undecodable):
                self.changes.add(codec.decode_change(line))
        self._stored = set(self.changes)

    def add(self, change: Change) -> bool:
        """Returns whether it is new."""
        is_new = _bare(change) not in self.changes
        self.changes.add(_bare(change))
        return is_new

    def discard(self, changes: Iterable[Change]) -> None:
        self.changes -= set(map(_bare, changes))

    def save(self, write: Callable[[str], None]) -> None:
        """Writes the newest that fit, if anything has changed."""
        if self.changes == self._stored:
            return
        by_age = sorted((each.run.at, codec.encode(each)) for each in self.changes)
        lines = [line for _, line in by_age[-_MOST:]]
        while len(text := packed(lines)) > _LONGEST:
            lines = lines[len(lines) // 4 + 1 :]
        write(_TEXT.format(text))


def _bare(change: Change) -> Change:
    """Only its time and its names count."""
    change = replace(change, run=Run("", change.run.at, job_is_certain=True))
    return replace(change, carried=()) if isinstance(change, Rename) else change
