"""The tags that stewards put on datasets and columns. Those that a catalog spread are not kept."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import identity


class Tagged(NamedTuple):
    dataset: DatasetId
    column: str  # in lower case; empty if the tag is on the dataset itself
    tag: str


class Tags:
    """`origin` names a catalog and a cluster, so that one import leaves another's tags alone."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def names(self) -> list[str]:
        """Every tag that an import has found defined, also if nothing bears it."""
        query = "SELECT name FROM tag_types UNION SELECT tag FROM tags ORDER BY 1"
        return [name for (name,) in self._db.rows(query)]

    def bearers(self, tag: str) -> list[Tagged]:
        """What bears the tag or one of its subtypes. Case does not matter."""
        rows = self._db.rows(
            "WITH RECURSIVE wanted (name) AS (SELECT ? UNION SELECT t.name FROM wanted w"
            "  JOIN tag_types t ON t.supertype = w.name COLLATE NOCASE)"
            " SELECT DISTINCT identity, name, tag FROM tags WHERE tag COLLATE NOCASE IN wanted",
            tag,
        )
        return sorted(Tagged(identity(text), column, name) for text, column, name in rows)

    def define(self, origin: str, supertypes: Mapping[str, Iterable[str]]) -> None:
        """Replaces the origin's tag types."""
        rows = [(origin, name, e) for name, above in supertypes.items() for e in ("", *above)]
        with self._db.transaction():
            self._db.rows("DELETE FROM tag_types WHERE origin = ?", origin)
            self._db.each("INSERT OR IGNORE INTO tag_types VALUES (?, ?, ?)", rows)

    def put(self, origin: str, entities: Mapping[str, Iterable[Tagged]]) -> None:
        """Replaces the tags of these entities, each given by its id in the catalog."""
        rows = [
            (origin, entity, each.tag, codec.encode(each.dataset), each.column)
            for entity, tags in entities.items()
            for each in tags
        ]
        with self._db.transaction():
            self._db.rows(
                "DELETE FROM tags WHERE origin = ? AND entity IN (SELECT value FROM json_each(?))",
                origin,
                json.dumps(list(entities)),
            )
            self._db.each("INSERT OR IGNORE INTO tags VALUES (?, ?, ?, ?, ?)", rows)
