"""Which lineages lead into and out of datasets and columns, a level of a walk at a time."""

from __future__ import annotations

import json
from collections.abc import Iterable
from enum import Enum
from typing import Any

from spark_atlas_bridge.store.database import Database

# `n` is the level: a JSON array of keys, each a dataset's row, a space and any column's name.
# CROSS JOIN keeps it the outer loop.
_LEVEL = "json_each(?) n CROSS JOIN"
_DATASET, _COLUMN = "CAST(n.value AS INTEGER)", "substr(n.value, instr(n.value, ' ') + 1)"
_TO_A_TABLE = "'', '', '', ''"
_READERS = (
    f"SELECT n.key, lineage, NULL, {_TO_A_TABLE} FROM {_LEVEL} inputs ON dataset = {_DATASET}"
)
_MAY_HAVE_GAPS = "(gaps != '[]' OR NOT has_columns)"


class Neighbours(Enum):
    """Each gives: the position in the level, the lineage, the far dataset unless that is the
    lineage's output, the far column, the kind, the expression and the strands.
    """

    READERS = _READERS
    STAR_READERS = f"{_READERS} WHERE star"
    FILTERS = f"""SELECT n.key, lineage, NULL, {_TO_A_TABLE}
        FROM {_LEVEL} indirect ON (dataset, name) = ({_DATASET}, {_COLUMN})"""
    INPUTS = f"""SELECT n.key, l.id, dataset, {_TO_A_TABLE}
        FROM {_LEVEL} lineages l ON output = {_DATASET} CROSS JOIN inputs ON lineage = l.id"""
    TARGETS = f"""SELECT n.key, lineage, NULL, target, kind, expression, strands
        FROM {_LEVEL} edges ON (dataset, name) = ({_DATASET}, {_COLUMN})"""
    SOURCES = f"""SELECT n.key, l.id, dataset, name, kind, expression, strands
        FROM {_LEVEL} lineages l ON output = {_DATASET}
        CROSS JOIN edges ON (lineage, target) = (l.id, {_COLUMN})"""


def neighbours(database: Database, which: Neighbours, keys: list[str]) -> list[Any]:
    return database.rows(which.value, json.dumps(keys)) if keys else []


def with_gaps(database: Database, datasets: Iterable[int], writing: bool) -> list[Any]:
    """The lineages that write, or else read, the datasets, and have gaps or no columns.

    Each row is the dataset, the lineage, the JSON of its gaps, and whether it has columns.
    """
    joined = (
        "lineages l ON output = n.value"
        if writing
        else "inputs ON dataset = n.value CROSS JOIN lineages l ON l.id = lineage"
    )
    query = f"SELECT n.value, l.id, gaps, has_columns FROM {_LEVEL} {joined} WHERE {_MAY_HAVE_GAPS}"
    return database.rows(query, json.dumps(list(datasets)))
