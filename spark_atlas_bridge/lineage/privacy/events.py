"""Applies the rule for column names to what a reader or an importer has found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import TypeVar

from spark_atlas_bridge.lineage.events import Describe, Read, Write
from spark_atlas_bridge.lineage.memo import per_schema
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    Dataset,
    DatasetId,
    Gap,
    Lineage,
    System,
)
from spark_atlas_bridge.lineage.privacy.addresses import MASKED
from spark_atlas_bridge.lineage.privacy.columns import is_plain, masks, safe_type
from spark_atlas_bridge.lineage.uses import MAY_USE_ANY, Access, Use

_NAME = attrgetter("name")
_T = TypeVar("_T")
_UNNUMBERED = "a source's name is masked, and only its table's schema tells which column it is"


def masked(found: _T) -> _T:
    """An event, a lineage or a dataset with masks for names; others as they are."""
    result: object = found
    match found:
        case Lineage():
            result = _lineage(found)
        case Write():
            result = replace(found, lineage=_lineage(found.lineage))
        case Read():
            result = _read(found)
        case Dataset() if not _is_plain_schema(found):
            result = _dataset(found, masks(_names(found.columns)))
        case Describe() if not _is_plain_schema(found.dataset):
            dataset = found.dataset
            if found.adds_columns:  # a mask depends on the other columns, so these must wait
                dataset = replace(
                    dataset, columns=tuple(c for c in dataset.columns if is_plain(c.name))
                )
            result = replace(found, dataset=masked(dataset))
    return result  # type: ignore[return-value]


def _names(columns: Iterable[Column | ColumnId]) -> list[str]:
    return [column.name for column in columns]


@per_schema
def _is_plain_schema(dataset: Dataset) -> bool:
    return all(is_plain(c.name) and safe_type(c.type) == c.type for c in dataset.columns)


def _dataset(dataset: Dataset, mask: Mapping[str, str]) -> Dataset:
    if dataset.id.system is System.HBASE or _is_plain_schema(dataset):
        return dataset

    def names(found: Iterable[str]) -> tuple[str, ...]:
        return tuple(mask.get(name.lower(), name) for name in found)

    storage = dataset.storage
    return replace(
        dataset,
        columns=tuple(
            each._replace(name=names([each.name])[0], type=safe_type(each.type))
            for each in dataset.columns
        ),
        storage=storage and storage._replace(bucket_columns=names(storage.bucket_columns)),
        indexes=tuple(each._replace(columns=names(each.columns)) for each in dataset.indexes),
        foreign_keys=tuple(
            key._replace(columns=names(key.columns))
            for key in dataset.foreign_keys
            if all(map(is_plain, _names(key.references)))
        ),
    )


def _read(read: Read) -> Read:
    known = {each.id: _names(each.columns) for each in read.datasets}

    def access(found: Access) -> Access:
        odd = {use.column for use in found.uses if use.column and not is_plain(use.column)}
        if not odd or found.dataset.system is System.HBASE:
            return found
        mask = masks(known.get(found.dataset, ()))

        def use(each: Use) -> Use:  # with no schema, it is not known which column it is
            return each._replace(column=mask[each.column]) if each.column in mask else MAY_USE_ANY

        uses = {use(each) if each.column in odd else each for each in found.uses}
        return found._replace(uses=tuple(sorted(uses)))

    accesses, datasets = map(access, read.accesses), map(masked, read.datasets)
    return replace(read, accesses=tuple(accesses), datasets=tuple(datasets))


def _lineage(lineage: Lineage) -> Lineage:
    if any(part.endswith(f"={MASKED}") for part in lineage.output.parts):
        lineage = lineage.as_append()  # the name stands for many folders
    used = [*lineage.indirect]
    for column in lineage.columns:
        used += (column.target, *column.sources)
    odd = []
    if not all(map(is_plain, map(_NAME, used))):
        odd = [c for c in used if not is_plain(c.name) and c.dataset.system is not System.HBASE]
    if not odd and all(map(_is_plain_schema, lineage.datasets)):
        return lineage

    known: dict[DatasetId, list[str]] = defaultdict(list)
    for dataset in lineage.datasets:
        known[dataset.id] += _names(dataset.columns)
    unnumbered = {each for each in odd if not known[each.dataset]}
    for each in odd:
        known[each.dataset].append(each.name)
    mask = {dataset: masks(names) for dataset, names in known.items()}
    renamed = {each: each._replace(name=mask[each.dataset][each.name.lower()]) for each in odd}

    def mask_of(column: ColumnId) -> ColumnId:
        return renamed.get(column, column)

    gaps = [
        *lineage.gaps,
        *(Gap(_UNNUMBERED, c.target.name) for c in lineage.columns if unnumbered & {*c.sources}),
    ]
    in_output = mask.get(lineage.output, {})
    return replace(
        lineage,
        columns=tuple(
            each.with_sources(mask_of)._replace(target=mask_of(each.target))
            for each in lineage.columns
        ),
        indirect=tuple(sorted(set(map(mask_of, lineage.indirect)))),
        gaps=tuple(gap._replace(column=in_output.get(gap.column, gap.column)) for gap in gaps),
        datasets=tuple(_dataset(each, mask[each.id]) for each in lineage.datasets),
    )
