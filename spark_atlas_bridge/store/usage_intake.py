"""Queries that wrote nothing, on their way into the store. They are folded by day, and not sent."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable

from spark_atlas_bridge.lineage.events import Read, Run
from spark_atlas_bridge.lineage.folders import folder_of
from spark_atlas_bridge.lineage.uses import Access
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets
from spark_atlas_bridge.store.values import Values
from spark_atlas_bridge.times import DAY, MINUTE

_MARKS_IN_A_ROW = 63  # the bits of an integer, without its sign
_MERGED = """DO UPDATE SET reads = reads + excluded.reads,
    first = min(first, excluded.first), last = max(last, excluded.last)"""


class UsageIntake:
    """Of one cluster, within one transaction."""

    def __init__(self, database: Database, datasets: Datasets, values: Values) -> None:
        self._db = database
        self._datasets = datasets
        self._values = values

    def add(self, read: Read) -> int:
        """Returns how many of its queries are new."""
        times = self._unmarked(read)
        if not times:
            return 0
        if read.unseen:
            self.add_unseen(read.run, read.unseen, times, read.weight)
        if read.accesses:
            # As with an import, any other description outranks these, and none is sent on.
            self._datasets.replace_imported((), (each for each in read.datasets if each.columns))
            job = self._values.job_id(read.run)
            folders = {e.id: str(folder_of(e.location)) for e in read.datasets if e.location}
            shapes = [self._shape(e, folders.get(e.dataset, ""), read) for e in read.accesses]
            self._db.each(
                "INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?)"
                f" ON CONFLICT (shape, day, job) {_MERGED}",
                [(shape, job, *day) for day in _by_day(times) for shape in shapes],
            )
        return len(times) * read.weight

    def add_watched(self, times: Iterable[int]) -> None:
        """At these times an application ran whose reads were kept."""
        self.add_unseen(Run("", 0), "", times, 0)

    def add_unseen(self, run: Run, reason: str, times: Iterable[int], weight: int = 1) -> None:
        for day in _by_day(times, weight):
            self._db.rows(
                "INSERT INTO watches VALUES (?, ?, ?, ?, ?, ?, ?)"
                f" ON CONFLICT (day, cluster, job, reason) {_MERGED}",
                self._values.cluster,
                run.job,
                reason,
                *day,
            )

    def _shape(self, access: Access, folder: str, read: Read) -> int:
        uses = json.dumps(access.uses, separators=(",", ":"))
        key = self._values.timeline(access.dataset), _digest(uses, folder, read.sees_into_views)
        find = "SELECT id FROM usage_shapes WHERE (timeline, digest) = (?, ?)"
        add = "INSERT INTO usage_shapes VALUES (NULL, ?, ?, ?, ?, ?)"
        row: int | None = self._db.value(find, *key)
        return row or self._db.insert(add, *key, folder, read.sees_into_views, uses)

    def _unmarked(self, read: Read) -> list[int]:
        """Marks each of its executions with one bit, and returns the times of those that had none.

        One that was only known to have run is taken again once its columns are known.
        """
        groups: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        for number, at in read.executions or [(_number(read), read.run.at)]:
            block, bit = divmod(number, _MARKS_IN_A_ROW)
            owner = _digest(self._values.cluster, read.run.application, block)
            groups[at // MINUTE, owner][1 << bit] = at
        fresh: list[int] = []
        for key, times in groups.items():
            find = "SELECT seen, analysed FROM usage_marks WHERE (minute, block) = (?, ?)"
            seen, analysed = next(iter(self._db.rows(find, *key)), (0, 0))
            new = {
                bit: at
                for bit, at in times.items()
                if not bit & (analysed if read.accesses else seen)
            }
            if new:
                marks = seen | sum(new), analysed | (sum(new) if read.accesses else 0)
                self._db.rows("REPLACE INTO usage_marks VALUES (?, ?, ?, ?)", *key, *marks)
                fresh += new.values()
        return fresh


def _number(read: Read) -> int:
    """In place of an execution's."""
    return _digest(read.run.at, [(str(dataset), uses) for dataset, uses in read.accesses])


def _by_day(times: Iterable[int], weight: int = 1) -> list[tuple[int, int, int, int]]:
    """Each day with its count, its first time and its last."""
    days = defaultdict(list)
    for at in times:
        days[at // DAY].append(at)
    return [(day, len(each) * weight, min(each), max(each)) for day, each in days.items()]


def _digest(*values: object) -> int:
    return int.from_bytes(hashlib.sha256(ascii(values).encode()).digest()[:8], "big", signed=True)
