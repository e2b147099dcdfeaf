"""Looking up the names of datasets and columns."""

from __future__ import annotations

import json
from collections.abc import Iterable

from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.facts import What
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.store import strands
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import identity

_LAST_OF_LIFE = f"""SELECT what FROM facts INDEXED BY facts_of_lives
    WHERE timeline = t.id AND what <= {What.KEEP:d} ORDER BY at DESC, what DESC LIMIT 1"""
_EXISTS = f"""EXISTS (SELECT 1 FROM timelines t WHERE dataset = d.id
    AND coalesce(({_LAST_OF_LIFE}), 0) NOT IN ({What.DROP:d}, {What.LEAVE:d}))"""

_MOST_COPIES = 200
_INTO = """CROSS JOIN lineages l ON output = c.dataset
    CROSS JOIN edges e ON (lineage, target) = (l.id, c.name)"""
_OUT_OF = "CROSS JOIN edges e USING (dataset, name) CROSS JOIN lineages l ON l.id = lineage"
_IF_A_COPY = f"WHERE strands = '{Effect.INTACT.value}' LIMIT {_MOST_COPIES}"
_STRANDS_OF_COPIES = f"""WITH RECURSIVE
    originals (dataset, name) AS (
        VALUES (?1, ?2) UNION SELECT e.dataset, e.name FROM originals c {_INTO} {_IF_A_COPY}),
    copies (dataset, name) AS (
        VALUES (?1, ?2) UNION SELECT output, target FROM copies c {_OUT_OF} {_IF_A_COPY})
    SELECT strands, 0 FROM originals c {_INTO} UNION SELECT strands, 1 FROM copies c {_OUT_OF}"""


class Names:
    """A dataset is given by its row."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def row(self, name: str) -> int | None:
        row: int | None = self._db.value("SELECT id FROM datasets WHERE name = ?", name)
        return row

    def of(self, datasets: Iterable[int]) -> dict[int, str]:
        query = "SELECT d.id, name FROM json_each(?) CROSS JOIN datasets d ON d.id = value"
        return dict(self._db.rows(query, json.dumps(list(datasets))))

    def identity(self, dataset: int) -> DatasetId:
        return identity(self._db.value("SELECT identity FROM datasets WHERE id = ?", dataset))

    def owners(self, names: Iterable[str]) -> dict[str, str]:
        query = (
            "SELECT name, owner FROM json_each(?)"
            " CROSS JOIN datasets INDEXED BY datasets_in_brief ON name = value"
        )
        return dict(self._db.rows(query, json.dumps(list(names))))

    def clusters(self, dataset: int) -> list[str]:
        query = "SELECT cluster FROM timelines WHERE dataset = ? ORDER BY cluster"
        return [cluster for (cluster,) in self._db.rows(query, dataset)]

    def is_empty(self) -> bool:
        return not self._db.value("SELECT 1 FROM datasets LIMIT 1")

    def existing(self) -> list[str]:
        """All names but those of tables that have been dropped or renamed."""
        return [name for (name,) in self._db.rows(f"SELECT name FROM datasets d WHERE {_EXISTS}")]

    def with_column(self, column: str) -> list[str]:
        """The existing datasets of which some lineage names such a column."""
        rows = self._db.rows(
            "SELECT name FROM datasets d WHERE (EXISTS"
            " (SELECT 1 FROM edges WHERE dataset = d.id AND name = ?1) OR EXISTS"
            " (SELECT 1 FROM lineages l JOIN edges ON (lineage, target) = (l.id, ?1)"
            f" WHERE output = d.id)) AND {_EXISTS} ORDER BY name",
            column,
        )
        return [name for (name,) in rows]

    def columns(self, dataset: int) -> set[str]:
        """Those of its description, and any other that lineage or a query names, in lower case."""
        rows = self._db.rows(
            "SELECT json_extract(value, '$[0]') FROM datasets d,"
            "  json_each(description, '$.columns') WHERE d.id = ?1"
            " UNION SELECT target FROM lineages JOIN edges ON lineage = id WHERE output = ?1"
            " UNION SELECT name FROM edges WHERE dataset = ?1"
            " UNION SELECT name FROM indirect WHERE dataset = ?1"
            " UNION SELECT json_extract(value, '$[0]') AS used FROM timelines t"
            "  JOIN usage_shapes ON timeline = t.id, json_each(uses)"
            "  WHERE dataset = ?1 AND used != ''",
            dataset,
        )
        return {name.lower() for (name,) in rows}

    def paths(self, dataset: int, column: str) -> set[Path]:
        """The fields that some lineage reads or writes in a column, or in a near copy of it."""
        rows = self._db.rows(_STRANDS_OF_COPIES, dataset, column)
        found = ((s, is_read) for text, is_read in rows for s in strands.decoded(text))
        return {each.path if is_read else each.target for each, is_read in found} - {()}
