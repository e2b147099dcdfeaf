"""Lineage as short JSON rows, in which a dataset is a number."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    ColumnLineage,
    DatasetId,
    Gap,
    Kind,
    Lineage,
    Operation,
    Strand,
)

Number = Callable[[DatasetId], int]


def of_strands(column: ColumnLineage) -> list[object]:
    position = {source: number for number, source in enumerate(column.sources)}
    return [(s.target, position[s.source], s.path, s.effect, s.function) for s in column.fields]


def strands(rows: Iterable[Any], sources: Sequence[ColumnId]) -> tuple[Strand, ...]:
    found = (
        Strand(tuple(target), sources[source], tuple(path), Effect(effect), function)
        for target, source, path, effect, function in rows
    )
    return tuple(sorted(found))


def of_lineage(lineage: Lineage, number: Number) -> list[object]:
    def named(columns: Iterable[ColumnId]) -> list[object]:
        return [(number(dataset), name) for dataset, name in columns]

    return [
        lineage.operation,
        number(lineage.output),
        list(map(number, lineage.inputs)),
        [
            (c.target.name, named(c.sources), c.kind, c.expression, of_strands(c))
            for c in lineage.columns
        ],
        named(lineage.indirect),
        lineage.gaps,
        list(map(number, lineage.star_inputs)),
    ]


def lineage(row: Any, datasets: Sequence[DatasetId]) -> Lineage:
    operation, output, inputs, columns, indirect, gaps, stars = row

    def named(pairs: Iterable[Any]) -> list[ColumnId]:
        return [ColumnId(datasets[number], name) for number, name in pairs]

    def column(target: str, pairs: Any, kind: str, text: str, fields: Any) -> ColumnLineage:
        sources, own = named(pairs), ColumnId(datasets[output], target)
        in_order = tuple(sorted(set(sources)))
        return ColumnLineage(own, in_order, Kind(kind), text, strands(fields, sources))

    return Lineage(
        Operation(operation),
        datasets[output],
        tuple(sorted({datasets[number] for number in inputs})),
        tuple(column(*each) for each in columns),
        tuple(sorted(set(named(indirect)))),
        tuple(Gap(*each) for each in gaps),
        star_inputs=tuple(sorted({datasets[number] for number in stars})),
    )
