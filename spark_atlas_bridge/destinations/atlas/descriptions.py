"""Merges what a batch of changes says about each dataset."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.destinations.datasets import mentioned
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Describe, Truncate, Write, subject
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, System
from spark_atlas_bridge.lineage.rule import Cutoffs

Addition = Write | Describe | Truncate
"""The changes for which a dataset is created if it is missing."""


class Description(NamedTuple):
    dataset: Dataset
    at: int  # of the change that has the last word
    corrects: bool  # DDL or an import spoke, and not only a job that used it
    partial: bool  # its columns' positions are not known
    used_at: int  # when it is last known to have existed; 0 if only a script says so
    columns_at: dict[str, int]  # the same for each column, by its name in lower case
    listed_at: int  # when a statement last listed all of its columns, or 0
    cutoffs: Cutoffs  # by the changes that make no process
    placed_at: int  # the earliest time that is known for its location
    is_displaced: bool  # another table has taken the name, and it is not known where that lies


def best_known(changes: Sequence[Addition]) -> list[Description]:
    """One description of each dataset: a catalog's word over a job's, a later over an earlier."""
    said: dict[DatasetId, list[tuple[Dataset, Addition]]] = {}
    for change in changes:
        for each in (
            [Dataset(change.dataset)] if isinstance(change, Truncate) else mentioned(change)
        ):
            said.setdefault(each.id, []).append((each, change))
    return [_best(each) for each in said.values()]


def _best(said: list[tuple[Dataset, Addition]]) -> Description:
    identity = said[0][0].id
    own = [change for _, change in said if subject(change) == identity]
    defining = {id(each) for each in own if _defines(each)}
    said.sort(key=lambda each: (id(each[1]) in defining, each[1].run.at))
    best, columns_at, listed_at = said[0][0], dict[str, int](), 0
    for dataset, change in said:
        appends = isinstance(change, Describe) and change.adds_columns
        best = _merged(best, dataset, appends) if dataset != best else best
        at = change.run.at if rule.happened(change.run) else 0
        for name in (column.name.lower() for column in dataset.columns):
            columns_at[name] = max(at, columns_at.get(name, 0))
        if id(change) in defining and not appends and any(c.type for c in dataset.columns):
            listed_at = max(at, listed_at)
    describes = [each for each in own if isinstance(each, Describe)]
    places = [(change.run.at, each) for each, change in said if each.location]
    arrived = max((each.run.at for each in describes if each.created), default=0)
    seen_at, place = max(places, key=lambda each: each[0], default=(0, best))
    if is_displaced := arrived > seen_at:
        best = replace(best, location="")
    elif place.location != best.location:
        best = replace(best, location=place.location, type=place.type)
    return Description(
        best,
        said[-1][1].run.at,
        bool(describes),
        any(each.adds_columns for each in describes)
        and not any(each.dataset.columns and not each.adds_columns for each in describes),
        max((change.run.at for _, change in said if rule.happened(change.run)), default=0),
        columns_at,
        listed_at,
        rule.latest(rule.cutoffs_of(each) for each in own if not isinstance(each, Write)),
        min((at for at, each in places if each.location == best.location), default=0),
        is_displaced,
    )


def _defines(change: Addition) -> bool:
    """Spark knows all of a table that it creates, but not the types of another system."""
    if isinstance(change, Write):
        return change.lineage.output.system is System.TABLE and rule.creates(change.lineage)
    return isinstance(change, Describe)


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
