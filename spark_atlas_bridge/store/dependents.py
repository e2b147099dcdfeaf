"""What all the lineages in the store read and write, in bulk."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from spark_atlas_bridge.store.database import Database

_EACH = "json_each(?1) n CROSS JOIN"


class Dependents:
    """Datasets and lineages are given by their rows."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def lineages(self) -> list[int]:
        return [row for (row,) in self._db.rows("SELECT id FROM lineages")]

    def inputs(self, lineages: Iterable[int]) -> list[Any]:
        """Rows of an output, an input, and whether it may need any column of that."""
        return self._db.rows(
            "SELECT output, dataset, star OR gaps != '[]' OR NOT has_columns"
            f" FROM {_EACH} lineages l ON l.id = n.value CROSS JOIN inputs ON lineage = l.id",
            json.dumps(list(lineages)),
        )

    def columns_read(self, lineages: Iterable[int]) -> list[tuple[int, str]]:
        """A column that a rewrite of its own table only carries over is not read by that."""
        return self._db.rows(
            f"SELECT dataset, name FROM {_EACH} lineages l ON l.id = n.value"
            "  CROSS JOIN edges ON lineage = l.id WHERE (dataset, name) != (output, target)"
            f" UNION SELECT dataset, name FROM {_EACH} indirect ON lineage = n.value",
            json.dumps(list(lineages)),
        )

    def columns(self, datasets: Iterable[int]) -> list[tuple[int, str]]:
        """As last described, or else as far as they are written."""
        return self._db.rows(
            f"SELECT d.id, json_extract(c.value, '$[0]') FROM {_EACH} datasets d ON d.id = n.value,"
            "  json_each(description, '$.columns') c"
            f" UNION SELECT d.id, target FROM {_EACH} datasets d ON d.id = n.value"
            "  CROSS JOIN lineages l ON output = d.id CROSS JOIN edges ON lineage = l.id"
            "  WHERE coalesce(json_array_length(description, '$.columns'), 0) = 0",
            json.dumps(list(datasets)),
        )

    def first_seen(self, datasets: Iterable[int]) -> dict[int, int]:
        rows = self._db.rows(
            "SELECT dataset, min((SELECT min(at) FROM entries WHERE timeline = t.id))"
            f" FROM {_EACH} timelines t ON dataset = n.value GROUP BY dataset",
            json.dumps(list(datasets)),
        )
        return dict(rows)
