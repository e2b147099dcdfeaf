"""Narrowing a search for names down to the datasets and jobs that may match."""

from __future__ import annotations

import json

from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.store import strands
from spark_atlas_bridge.store.database import Database

# Plain strands are one word, and only those in JSON name fields.
_IN_STRANDS = "(strands > '[' AND strands < '\\' AND instr(strands, ?2))"
_IN_EDGES = f"""WITH hits AS MATERIALIZED (
        SELECT lineage, dataset, name, target, strands FROM edges
        WHERE instr(target, ?1) OR instr(name, ?1) OR {_IN_STRANDS})
    SELECT dataset FROM hits WHERE instr(name, ?1) OR {_IN_STRANDS}
    UNION SELECT output FROM lineages WHERE id IN (
        SELECT lineage FROM hits WHERE instr(target, ?1) OR {_IN_STRANDS})
    UNION SELECT dataset FROM indirect WHERE instr(name, ?1)"""

_DESCRIBED = """SELECT id FROM datasets WHERE description LIKE ?1 ESCAPE '!'
    AND json_valid(description) AND EXISTS (
    SELECT 1 FROM json_each(description, '$.columns')
    WHERE json_extract(value, '$[0]') LIKE ?2 ESCAPE '!'
    OR json_extract(value, '$[1]') LIKE ?3 ESCAPE '!')"""
_AS_LIKE = {"%": "!%", "_": "!_", "!": "!!", '"': "%", "\\": "%"}


class Search:
    """Text is in lower case, and a dataset is given by its row."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def datasets(self, cluster: str | None) -> dict[int, str]:
        """The names of all, dropped ones included."""
        query = (
            "SELECT id, name FROM datasets d INDEXED BY datasets_in_brief WHERE ?1 IS NULL"
            " OR EXISTS (SELECT 1 FROM timelines WHERE dataset = d.id AND cluster = ?1)"
        )
        return dict(self._db.rows(query, cluster))

    def jobs(self, cluster: str | None) -> list[str]:
        """Those that have written anything."""
        query = (
            "SELECT DISTINCT name FROM jobs WHERE id IN (SELECT job FROM flows WHERE ?1 IS NULL"
            " OR timeline IN (SELECT id FROM timelines WHERE cluster = ?1)) ORDER BY name"
        )
        return [name for (name,) in self._db.rows(query, cluster)]

    def lineages_of(self, job: str) -> list[int]:
        query = "SELECT lineage FROM flows WHERE job IN (SELECT id FROM jobs WHERE name = ?)"
        return sorted({lineage for (lineage,) in self._db.rows(query, job)})

    def newest_lineages(self, count: int) -> list[int]:
        query = "SELECT lineage FROM flows ORDER BY id DESC LIMIT ?"
        return [lineage for (lineage,) in self._db.rows(query, count)]

    def described_with(self, text: str, whole: bool = False) -> set[int]:
        """Those with a column or field whose name may hold the text, or with `whole` may be it.

        SQLite folds the case of ASCII only, and JSON escapes all else, so that matches anything.
        """
        pattern = "".join(_AS_LIKE.get(each, each) if each.isascii() else "%" for each in text)
        name = pattern if whole else f"%{pattern}%"
        return {row for (row,) in self._db.rows(_DESCRIBED, f"%{pattern}%", name, f"%<%{name}:%")}

    def in_lineage_with(self, text: str) -> set[int]:
        """Those where lineage names a column or field that may hold it. This reads all edges."""
        return {row for (row,) in self._db.rows(_IN_EDGES, text, json.dumps(text)[1:-1])}

    def fields(self, dataset: int) -> dict[str, set[Path]]:
        """The paths that lineage reads or writes, by column."""
        rows = self._db.rows(
            "SELECT name, strands, 1 FROM edges WHERE dataset = ?1 AND strands LIKE '[%' UNION"
            " SELECT target, strands, 0 FROM lineages JOIN edges ON lineage = id"
            " WHERE output = ?1 AND strands LIKE '[%'",
            dataset,
        )
        found: dict[str, set[Path]] = {}
        for column, text, is_read in rows:
            named = (each.path if is_read else each.target for each in strands.decoded(text))
            found.setdefault(column, set()).update(named)
        return found
