"""Remembers what was worked out from a dataset's columns, as scripts read the same tables often."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from spark_atlas_bridge.lineage.model import Column, Dataset, DatasetId

_T = TypeVar("_T")
_MOST_DATASETS = 256


def per_schema(function: Callable[[Dataset], _T]) -> Callable[[Dataset], _T]:
    """For a function of the id and columns alone. `lru_cache` would hash every column each time."""
    known: dict[DatasetId, tuple[tuple[Column, ...], _T]] = {}

    def remembered(dataset: Dataset) -> _T:
        found = known.get(dataset.id)
        if found is None or (found[0] is not dataset.columns and found[0] != dataset.columns):
            if len(known) >= _MOST_DATASETS:
                known.clear()
            found = known[dataset.id] = dataset.columns, function(dataset)
        return found[1]

    return remembered
