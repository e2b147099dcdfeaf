"""Reading back who has queried what, and for how long that was watched."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.facts import What
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.lineage.uses import Use
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.times import DAY

_EACH = "json_each(?1) n CROSS JOIN"
_FILLS = f"what IN ({What.ARRIVE:d}, {What.CREATE:d}, {What.WRITE:d})"


class Shape(NamedTuple):
    """One way in which queries have used one dataset."""

    id: int
    dataset: int
    cluster: str
    folder: str  # where the table lay, if that is known
    sees_into_views: bool  # if so and this is a view, its tables have these queries too
    last: int  # the latest of them


class Tally(NamedTuple):
    shape: int
    job: str
    user: str
    reads: int
    last: int


class Renaming(NamedTuple):
    dataset: int
    cluster: str
    at: int
    to: int | None  # the dataset's new name; None if only a column was renamed
    columns: tuple[str, ...] = ()  # its old and new name
    is_refilled: bool = False  # another table has taken the old name


class Unseen(NamedTuple):
    """Queries that may have read anything."""

    job: str
    reason: str
    reads: int
    last: int


class Usage:
    """Datasets are given by their rows."""

    def __init__(self, database: Database, scope: Scope) -> None:
        self._db = database
        self._scope = scope
        self.uses = cache(self._uses)

    def is_empty(self) -> bool:
        return not self._db.value("SELECT 1 FROM usage_shapes LIMIT 1")

    def has_any_before(self, at: int) -> bool:
        query = f"SELECT 1 FROM usage WHERE day <= ?1 / {DAY} AND last < ?1 LIMIT 1"
        return bool(self._db.value(query, at))

    def shapes(self, datasets: Iterable[int], folders: Iterable[str] = ()) -> list[Shape]:
        """Those of the datasets, and of any table that lay in one of the folders."""
        select = (
            "SELECT s.id, dataset, cluster, folder, sees_into_views, (SELECT max(last) FROM usage"
            " WHERE shape = s.id AND day = (SELECT max(day) FROM usage WHERE shape = s.id))"
        )
        rows = self._db.rows(
            f"{select} FROM {_EACH} timelines t ON dataset = n.value"
            "  CROSS JOIN usage_shapes s ON timeline = t.id WHERE cluster = coalesce(?3, cluster)"
            f" UNION {select} FROM json_each(?2) n CROSS JOIN usage_shapes s ON folder = n.value"
            "  CROSS JOIN timelines t ON t.id = timeline WHERE cluster = coalesce(?3, cluster)",
            json.dumps(list(datasets)),
            json.dumps(list(folders)),
            self._scope.cluster,
        )
        return [Shape(*row) for row in rows]

    def tallies(self, shapes: Iterable[int], since: int, until: int) -> list[Tally]:
        """Of the days whose last such query came from `since` on, and before `until`."""
        rows = self._db.rows(
            "SELECT shape, name, user, total, latest FROM (SELECT shape, job, sum(reads) AS total,"
            f"  max(iif(last <= ?4, last, first)) AS latest FROM {_EACH} usage ON shape = n.value"
            f"  WHERE day >= ?2 / {DAY} AND last >= ?2 AND last < ?3 AND first <= ?4"
            "  GROUP BY shape, job) JOIN jobs j ON j.id = job",
            json.dumps(list(shapes)),
            since,
            until,
            self._scope.at,
        )
        return [Tally(*row) for row in rows]

    def folders_queried(self) -> list[tuple[int, str]]:
        return self._db.rows(
            "SELECT DISTINCT d.id, name FROM datasets d JOIN timelines t ON dataset = d.id"
            " WHERE identity LIKE '[\"path\"%'"
            " AND EXISTS (SELECT 1 FROM usage_shapes WHERE timeline = t.id)"
        )

    def locations(self, datasets: Iterable[int]) -> list[tuple[int, str]]:
        """Pairs of a table and the folder that its description gives, as it was written."""
        return self._db.rows(
            "SELECT d.id, json_extract(description, '$.location') AS location"
            f" FROM {_EACH} datasets d ON d.id = n.value WHERE location != ''",
            json.dumps(list(datasets)),
        )

    def renamings(self) -> list[Renaming]:
        """Of tables and columns, oldest first."""
        rows = self._db.rows(
            "SELECT dataset, cluster, f.at, f.what, text, EXISTS (SELECT 1 FROM facts"
            f"  WHERE timeline = f.timeline AND at >= f.at AND {_FILLS}"
            "   AND (SELECT ran FROM jobs WHERE id = job))"
            " FROM facts f INDEXED BY facts_of_renames JOIN timelines t ON t.id = timeline"
            " JOIN texts x ON x.id = content"
            f" WHERE what IN ({What.LEAVE:d}, {What.RENAME_COLUMN:d}) AND at <= ?"
            " AND cluster = coalesce(?, cluster) ORDER BY at",
            *self._scope,
        )
        row_of = "SELECT id FROM datasets WHERE name = ?"
        found = []
        for dataset, cluster, at, what, text, is_refilled in rows:
            if what == What.RENAME_COLUMN:
                names = codec.decode(tuple[str, ...], text)
                found.append(Renaming(dataset, cluster, at, None, names))
            elif to := self._db.value(row_of, str(codec.decode(DatasetId, text, lenient=True))):
                found.append(Renaming(dataset, cluster, at, to, (), bool(is_refilled)))
        return found

    def watched(self) -> list[tuple[int, int]]:
        """For each day on which reads were kept, the first and the last time; oldest first."""
        return self._db.rows(
            "SELECT min(first), max(last) FROM watches WHERE reason = '' AND first <= ?"
            " AND cluster = coalesce(?, cluster) GROUP BY day ORDER BY day",
            *self._scope,
        )

    def unseen(self, since: int) -> list[Unseen]:
        """The latest first."""
        rows = self._db.rows(
            f"SELECT job, reason, sum(reads), max(last) FROM watches WHERE day >= ?1 / {DAY}"
            " AND reason != '' AND last >= ?1 AND first <= ?2 AND cluster = coalesce(?3, cluster)"
            " GROUP BY job, reason ORDER BY 4 DESC",
            since,
            *self._scope,
        )
        return [Unseen(*row) for row in rows]

    def _uses(self, shape: int) -> dict[str, list[Use]]:
        """By column."""
        found: dict[str, list[Use]] = {}
        text = self._db.value("SELECT uses FROM usage_shapes WHERE id = ?", shape)
        for column, path, how, function in json.loads(text):
            found.setdefault(column, []).append(Use(column, tuple(path), how, function))
        return found
