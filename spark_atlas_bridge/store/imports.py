"""What has been imported from a catalog's entities, so that a rerun reads only what changed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import identity

_AMONG = "origin = ? AND id IN (SELECT value FROM json_each(?))"


class Listed(NamedTuple):
    """An entity as a search shows it."""

    id: str
    type: str
    changed_at: int
    is_live: bool
    turn: int  # entities are read in this order; 0 for one that is not ours to read
    is_wanted: bool  # if not, it is read only once another entity leads to it


class Known(NamedTuple):
    label: str = ""  # the importer's own note
    traces: str = "[]"  # see `ImportedGraph.replace`


class Imports:
    """An entity is due from its listing until its facts are stored, so a kill loses nothing."""

    def __init__(self, database: Database, origin: str) -> None:
        self._db = database
        self._origin = origin

    def note(self, name: str) -> str:
        query = "SELECT value FROM about WHERE name = ?"
        return str(self._db.value(query, f"{self._origin} {name}") or "")

    def set_note(self, name: str, value: object) -> None:
        self._db.rows("REPLACE INTO about VALUES (?, ?)", f"{self._origin} {name}", value)

    def add(self, listed: Iterable[Listed]) -> None:
        """Those that are new or have changed become due."""
        self._db.each(
            "INSERT INTO catalog_entities (origin, id, type, changed_at, is_live, turn, is_due)"
            " VALUES (?, ?, ?, ?, ?, ?6, ?6 AND ?7) ON CONFLICT (origin, id) DO UPDATE SET"
            "  is_due = is_due OR excluded.is_due OR label != '', is_live = excluded.is_live,"
            "  changed_at = excluded.changed_at, turn = max(turn, excluded.turn)"
            " WHERE (changed_at, is_live) != (excluded.changed_at, excluded.is_live)",
            ((self._origin, *each) for each in listed),
        )

    def live_counts(self) -> dict[str, int]:
        query = "SELECT type, sum(is_live) FROM catalog_entities WHERE origin = ? GROUP BY type"
        return dict(self._db.rows(query, self._origin))

    def ids(self) -> set[str]:
        query = "SELECT id FROM catalog_entities WHERE origin = ?"
        return {each for (each,) in self._db.rows(query, self._origin)}

    def due(self, turn: int, after: str, most: int) -> list[str]:
        rows = self._db.rows(
            "SELECT id FROM catalog_entities INDEXED BY catalog_entities_due"
            " WHERE origin = ? AND is_due AND turn = ? AND id > ? ORDER BY id LIMIT ?",
            *(self._origin, turn, after, most),
        )
        return [each for (each,) in rows]

    def known(self, ids: Iterable[str]) -> dict[str, Known]:
        query = f"SELECT id, label, traces FROM catalog_entities WHERE {_AMONG}"
        return {row[0]: Known(*row[1:]) for row in self._db.rows(query, *self._among(ids))}

    def wake(self, ids: Iterable[str]) -> None:
        """Has them read again in full, though they have not changed themselves."""
        wake = f"UPDATE catalog_entities SET is_due = 1, label = '' WHERE turn AND {_AMONG}"
        self._db.rows(wake, *self._among(ids))

    def done(self, entity: str, known: Known) -> None:
        self._db.rows(
            "UPDATE catalog_entities SET is_due = 0, label = ?, traces = ?"
            " WHERE (origin, id) = (?, ?)",
            *(*known, self._origin, entity),
        )

    def describe(self, entities: Mapping[str, DatasetId | None]) -> list[DatasetId]:
        """Notes which dataset each entity is. Returns those that no entity is any more."""
        query = f"SELECT describes FROM catalog_entities WHERE {_AMONG} AND describes IS NOT NULL"
        old = {text for (text,) in self._db.rows(query, *self._among(entities))}
        self._db.each(
            "UPDATE catalog_entities SET describes = ? WHERE (origin, id) = (?, ?)",
            [(each and codec.encode(each), self._origin, e) for e, each in entities.items()],
        )
        query = "SELECT 1 FROM catalog_entities WHERE describes = ?"
        return [identity(text) for text in old if not self._db.value(query, text)]

    def forget(self, ids: Iterable[str], unless_read: bool = False) -> None:
        condition = f"{_AMONG} AND NOT turn" if unless_read else _AMONG
        self._db.rows(f"DELETE FROM catalog_entities WHERE {condition}", *self._among(ids))

    def _among(self, ids: Iterable[str]) -> tuple[str, str]:
        return self._origin, json.dumps(list(ids))
