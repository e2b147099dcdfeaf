"""What became of recent statements, and counts of them all."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from spark_atlas_bridge.lineage.events import Run, Skip, Write
from spark_atlas_bridge.store.database import Database

_KEPT_PER_DATASET = 20
_KEPT_WITHOUT_DATASET = 1000
_WHOLE_STORE = ""
_NO_DATASET = ""


class Entry(NamedTuple):
    at: int
    job: str
    application: str
    outcome: str  # written, skipped, failed or unread
    detail: str  # the reason, or a write's gaps
    process_key: str
    disagreement: str


class Unread(NamedTuple):
    """A statement that may have changed data in a way that we could not tell."""

    at: int
    job: str
    reason: str
    dataset: str  # empty if that is not known either


def outcome_of(skip: Skip) -> str:
    """Its name in the history and in the counts."""
    return "unread" if skip.unread else "failed" if skip.failed else "skipped"


class History:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, event: Write | Skip) -> bool:
        """Returns whether it was not known yet, as far as that can be told."""
        if isinstance(event, Write):
            lineage = event.lineage
            gaps = "; ".join(dict.fromkeys(gap.reason for gap in lineage.gaps))
            facts = ("written", gaps, lineage.key, event.disagreement)
            return self._add(str(lineage.output), event.run, facts, _KEPT_PER_DATASET)
        if event.dataset:
            facts = (outcome_of(event), event.reason, "", "")
            return self._add(str(event.dataset), event.run, facts, _KEPT_PER_DATASET)
        return self._add_without_dataset(event) if event.unread else True

    def _add_without_dataset(self, skip: Skip) -> bool:
        """A job keeps only its latest for each reason, so that a frequent one hides no other."""
        same = "FROM history WHERE (dataset, job, detail) = (?, ?, ?) AND at"
        key = (_NO_DATASET, skip.run.job, skip.reason, skip.run.at)
        if self._db.value(f"SELECT 1 {same} >= ?", *key):
            return False
        # In place of a process's key, this tells apart the entries of one millisecond.
        facts = ("unread", skip.reason, f"{skip.run.job} {skip.reason}", "")
        self._add(_NO_DATASET, skip.run, facts, _KEPT_WITHOUT_DATASET)
        self._db.rows(f"DELETE {same} < ?", *key)
        return True

    def _add(self, name: str, run: Run, facts: tuple[str, str, str, str], kept: int) -> bool:
        entry = Entry(run.at, run.job, run.application, *facts)
        add = "INSERT OR IGNORE INTO history VALUES (NULL,?,?,?,?,?,?,?,?)"
        if not self._db.changed(add, name, *entry):
            return False
        self._db.rows(
            "DELETE FROM history WHERE id IN"
            " (SELECT id FROM history WHERE dataset = ?"
            "  ORDER BY at DESC, id DESC LIMIT -1 OFFSET ?)",
            name,
            kept,
        )
        return True

    def unread(self, most: int, until: float = math.inf) -> list[Unread]:
        """The latest unread statement of each job, reason and dataset, newest first."""
        rows = self._db.rows(
            "SELECT max(at), job, detail, dataset FROM history WHERE outcome = 'unread'"
            " AND at <= ? GROUP BY job, detail, dataset ORDER BY 1 DESC LIMIT ?",
            until,
            most,
        )
        return [Unread(*row) for row in rows]

    def unread_without_dataset(self) -> list[Entry]:
        """The statements that may have written any dataset at all, newest first."""
        return self.of(_NO_DATASET)

    def of(self, name: str) -> list[Entry]:
        """Newest first."""
        rows = self._db.rows(
            f"SELECT {', '.join(Entry._fields)} FROM history WHERE dataset = ?"
            " ORDER BY at DESC, id DESC",
            name,
        )
        return [Entry(*row) for row in rows]

    def count(self, application: str, names: Iterable[str]) -> None:
        """Add one to a count for each of `names`, or as many as a `Counter` has."""
        self._db.each(
            "INSERT INTO counts VALUES (?, ?, ?)"
            " ON CONFLICT (application, name) DO UPDATE SET value = value + excluded.value",
            [
                (scope, name, value)
                for name, value in Counter(names).items()
                for scope in {application, _WHOLE_STORE}
            ],
        )

    def counts(self, application: str = _WHOLE_STORE) -> Counter[str]:
        rows = self._db.rows("SELECT name, value FROM counts WHERE application = ?", application)
        return Counter(dict(rows))

    def forget_counts(self, application: str) -> None:
        if application != _WHOLE_STORE:
            self._db.rows("DELETE FROM counts WHERE application = ?", application)
