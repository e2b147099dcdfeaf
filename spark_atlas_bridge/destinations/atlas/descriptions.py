"""Merges what a batch of changes says about each dataset."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas.entities import Json
from spark_atlas_bridge.destinations.atlas.layout import mentioned
from spark_atlas_bridge.lineage.events import Describe, Write
from spark_atlas_bridge.lineage.model import Dataset, DatasetId


class Description(NamedTuple):
    dataset: Dataset
    at: int  # of the change that has the last word
    corrects: bool  # DDL or an import spoke, and not only a job that used it
    partial: bool  # its columns' positions are not known


def best_known(changes: Sequence[Write | Describe]) -> list[Description]:
    """One description of each dataset: a catalog's word over a job's, a later over an earlier."""
    describes = sorted((c for c in changes if isinstance(c, Describe)), key=lambda c: c.run.at)
    used: dict[Dataset, Write | Describe] = {
        each: change
        for change in changes
        if isinstance(change, Write)
        for each in mentioned(change)
    }
    said = [*used.items(), *((each, c) for c in describes for each in mentioned(c))]
    best: dict[DatasetId, tuple[Dataset, int]] = {}
    for dataset, change in said:
        appends = isinstance(change, Describe) and change.adds_columns
        old = best[dataset.id][0] if dataset.id in best else dataset
        best[dataset.id] = _merged(old, dataset, appends), change.run.at
    described = {change.dataset.id for change in describes}
    partial = {change.dataset.id for change in describes if change.adds_columns}
    partial -= {c.dataset.id for c in describes if c.dataset.columns and not c.adds_columns}
    return [Description(*best[each], each in described, each in partial) for each in best]


def _merged(old: Dataset, new: Dataset, appends: bool) -> Dataset:
    blank = Dataset(new.id)
    kept: Json = {
        field: getattr(old, field)
        for field in Dataset.__dataclass_fields__
        if getattr(new, field) == getattr(blank, field)
    }
    columns = {column.name.lower(): column for column in old.columns}
    for column in new.columns:
        known = columns.get(name := column.name.lower(), column)
        columns[name] = column if column.type else known
        if comment := column.comment or known.comment:
            columns[name] = columns[name]._replace(comment=comment)
    # A mere mention of some columns must not reorder those that are known.
    leading = old.columns if appends else max(new.columns, old.columns, key=len)
    order = {column.name.lower(): None for column in leading} | columns
    return replace(replace(new, **kept), columns=tuple(columns[name] for name in order))
