"""Lineage as it would be with a table renamed, or with a table looked through."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from spark_atlas_bridge.lineage import derivation, strands
from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.events import Rename, Write
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    ColumnLineage,
    Dataset,
    DatasetId,
    Gap,
    Kind,
    Lineage,
    Operation,
)

_BETWEEN_STATEMENTS = ";\n"
_UNTRACED = "it passed through a staging table whose columns were not traced"


def renamed(lineage: Lineage, old: DatasetId, new: DatasetId) -> Lineage:
    def dataset(each: DatasetId) -> DatasetId:
        return new if each == old else each

    described = {dataset(each.id): each for each in reversed(lineage.datasets)}
    return replace(
        _with_names(lineage, lambda column: ColumnId(dataset(column.dataset), column.name)),
        output=dataset(lineage.output),
        inputs=tuple(sorted(set(map(dataset, lineage.inputs)))),
        star_inputs=tuple(sorted(set(map(dataset, lineage.star_inputs)))),
        datasets=tuple(replace(each, id=name) for name, each in described.items()),
    )


def with_column_renamed(lineage: Lineage, dataset: DatasetId, old: str, new: str) -> Lineage:
    """With no new name the column is dropped: it is written no more, but what read it did so."""
    column = ColumnId(dataset, old)
    if dataset == lineage.output:
        gaps = (gap._replace(column=new) if gap.column == old else gap for gap in lineage.gaps)
        kept = tuple(gaps) if new else tuple(g for g in lineage.gaps if g.column != old)
        columns = tuple(each for each in lineage.columns if new or each.target != column)
        lineage = replace(lineage, columns=columns, gaps=kept)
    if not new:
        return lineage
    return _with_names(lineage, lambda each: ColumnId(dataset, new) if each == column else each)


def _with_names(lineage: Lineage, name: Callable[[ColumnId], ColumnId]) -> Lineage:
    columns = tuple(
        each.with_sources(name)._replace(target=name(each.target)) for each in lineage.columns
    )
    return replace(
        lineage, columns=columns, indirect=tuple(sorted(set(map(name, lineage.indirect))))
    )


def as_written(dataset: DatasetId, writes: Sequence[Lineage]) -> Dataset:
    """A dataset with the columns of the last of its writes, in their order."""
    last = writes[-1].columns if writes else ()
    return Dataset(dataset, tuple(Column(column.target.name) for column in last))


def merged_columns(columns: Iterable[ColumnLineage]) -> tuple[ColumnLineage, ...]:
    """One entry for each target, with the sources of all and the expression of the last."""
    by_target = defaultdict(list)
    for column in columns:
        by_target[column.target].append(column)
    return tuple(_merged(found) if len(found) > 1 else found[0] for found in by_target.values())


def combined(lineages: Sequence[Lineage]) -> Lineage:
    """The last of `lineages`, with the sources, gaps and statements of them all."""
    statements = (text for each in lineages for text in each.sql.split(_BETWEEN_STATEMENTS))
    return replace(
        lineages[-1],
        inputs=tuple(sorted({dataset for each in lineages for dataset in each.inputs})),
        columns=merged_columns(column for each in lineages for column in each.columns),
        indirect=tuple(sorted({column for each in lineages for column in each.indirect})),
        gaps=tuple(dict.fromkeys(gap for each in lineages for gap in each.gaps)),
        star_inputs=tuple(sorted({dataset for each in lineages for dataset in each.star_inputs})),
        datasets=tuple({found.id: found for each in lineages for found in each.datasets}.values()),
        sql=_BETWEEN_STATEMENTS.join(dict.fromkeys(filter(None, statements))),
    )


def bridged(reader: Lineage, content: Lineage) -> Lineage:
    """`reader`, reading straight from what `content` put into a staging table."""
    staging = content.output
    filled = {each.target: strands.replayed(each) for each in content.columns}
    texts = {each.target: each.expression for each in content.columns}

    def behind(column: ColumnId) -> Derivation:
        if column.dataset != staging:
            return derivation.read(column)
        return filled.get(column, derivation.CONSTANT)

    def through(column: ColumnLineage) -> ColumnLineage:
        if all(source.dataset != staging for source in column.sources):
            return column
        text = column.expression
        if column.kind is Kind.COPY:
            text = texts.get(column.sources[0], text)
        return strands.recorded(column.target, strands.replayed(column, behind), text)

    both = combined([content, reader])
    # Rows that went round through another table name this one, until that table is replayed.
    gone = None if staging in content.inputs else staging
    return replace(
        both,
        inputs=tuple(each for each in both.inputs if each != gone),
        columns=tuple(map(through, reader.columns)),
        indirect=tuple(
            sorted({source for each in both.indirect for source in behind(each).sources})
        ),
        gaps=tuple(dict.fromkeys([*reader.gaps, *_inherited_gaps(reader, content)])),
        star_inputs=tuple(each for each in both.star_inputs if each != staging),
        datasets=tuple(each for each in both.datasets if each.id != staging),
    )


def _inherited_gaps(reader: Lineage, content: Lineage) -> list[Gap]:
    reasons = defaultdict(list)
    for gap in content.gaps:
        reasons[gap.column].append(gap.reason)
    # LOCATION and LOAD DATA fill a table without naming its columns.
    untraced = [_UNTRACED] if content.inputs and not (content.columns or content.gaps) else []
    return [Gap(reason) for reason in reasons[""]] + [
        Gap(reason, column.target.name)
        for column in reader.columns
        for source in column.sources
        if source.dataset == content.output
        for reason in reasons.get(source.name, untraced)
    ]


def as_copy(rename: Rename, columns: tuple[Column, ...]) -> Write:
    """A rename as a flow, for when both names live on."""
    old, new = rename.old, rename.new
    copies = tuple(
        ColumnLineage(ColumnId(new, name), (ColumnId(old, name),), Kind.COPY)
        for name in (column.name.lower() for column in columns)
    )
    described = (Dataset(old, columns), Dataset(new, columns))
    lineage = Lineage(Operation.CREATE_TABLE_AS, new, (old,), copies, datasets=described)
    return Write(rename.run, lineage)


def _merged(columns: Sequence[ColumnLineage]) -> ColumnLineage:
    value = derivation.either([strands.replayed(each) for each in columns])
    return strands.recorded(columns[-1].target, value, columns[-1].expression)
