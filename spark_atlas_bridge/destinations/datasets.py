"""The datasets that a change refers to, which a catalog must have before it takes the change."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from spark_atlas_bridge.lineage.events import Describe, Write
from spark_atlas_bridge.lineage.model import Column, ColumnId, Dataset, DatasetId, System

# atlas://TYPE/QUALIFIED_NAME stands for an entity of somebody else's, which `link` named.
FOREIGN = "atlas"


def is_foreign(dataset: DatasetId) -> bool:
    return dataset.system is System.PATH and dataset.scheme == FOREIGN


def mentioned(change: Write | Describe) -> list[Dataset]:
    """Every dataset that `change` refers to, with at least the columns that it refers to."""
    if isinstance(change, Describe):
        known, ids, columns = [change.dataset], [], []
    else:
        lineage = change.lineage
        known, ids = list(lineage.datasets), [*lineage.inputs, lineage.output]
        columns = [column.target for column in lineage.columns]
        columns += [
            s for column in (*lineage.columns, *change.through_folders) for s in column.sources
        ]
    columns += [column for dataset in known for column in _constrained(dataset)]
    return _completed({each: Dataset(each) for each in ids} | {d.id: d for d in known}, columns)


def _constrained(table: Dataset) -> Iterator[ColumnId]:
    for index in table.indexes:
        yield from (ColumnId(table.id, name.lower()) for name in index.columns)
    for key in table.foreign_keys:
        yield from (ColumnId(table.id, name.lower()) for name in key.columns)
        yield from key.references


def _completed(datasets: dict[DatasetId, Dataset], used: Iterable[ColumnId]) -> list[Dataset]:
    columns = {d.id: {c.name.lower(): c for c in d.columns} for d in datasets.values()}
    for dataset, name in used:
        columns.setdefault(dataset, {}).setdefault(name, Column(name))
    return [
        replace(datasets.get(dataset) or Dataset(dataset), columns=tuple(by_name.values()))
        for dataset, by_name in columns.items()
    ]
