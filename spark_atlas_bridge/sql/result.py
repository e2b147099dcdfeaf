"""Puts resolved columns together into `Lineage`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.assembly import assembled
from spark_atlas_bridge.lineage.events import (
    Describe,
    Drop,
    Read,
    Rename,
    RenameColumn,
    Run,
    Truncate,
)
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    Dataset,
    DatasetId,
    Lineage,
    Operation,
)
from spark_atlas_bridge.lineage.privacy.columns import shown
from spark_atlas_bridge.sql import analysis
from spark_atlas_bridge.sql.catalog import published
from spark_atlas_bridge.sql.resolve.relation import Field, Relation, Usage

Outcome = Lineage | Describe | Truncate | Drop | Rename | RenameColumn | Read
"""What a statement comes to. Its text does not say who ran it, so each event has `NO_RUN`."""

NO_RUN = Run("", 0)

_TWIN = derivation.unknown(derivation.ONLY_CASE_DIFFERS)


class Origin(NamedTuple):
    """The statement, and the gaps that its text as a whole has."""

    sql: str
    file: str = ""
    line: int = 0
    gaps: tuple[str, ...] = ()


class Written(NamedTuple):
    """Values under the names of the columns that they go to; a field with no name goes nowhere."""

    fields: Sequence[Field] = ()
    gaps: Sequence[str] = ()
    star_inputs: frozenset[DatasetId] = frozenset()


def as_named(relation: Relation) -> Written:
    """For a query that names the target's columns itself."""
    if len(relation.by_name) < len(relation.fields):
        names = Counter(field.name for field in relation.fields if field.name)
        for name in (name for name, count in names.items() if count > 1):
            analysis.fault(f"the query gives more than one column {shown(name)}")
    gaps = [unlisted.reason for unlisted in relation.unlisted]
    gaps += [
        f"Spark names column {position} after its expression; give it an alias"
        for position, field in enumerate(relation.fields, 1)
        if not field.name
    ]
    return Written(relation.fields, gaps)


def by_position(relation: Relation, names: Sequence[str], target: DatasetId) -> Written:
    count = len(relation.fields)
    if count > len(names) or (count < len(names) and not relation.unlisted):
        analysis.fault(reason := f"the query has {count} columns but {target} takes {len(names)}")
        unknown = [Field(name, derivation.unknown(f"{reason}; check the schema")) for name in names]
        return Written([*unknown, *unplaced(relation)], (), relation.shaped_by)
    return Written([*relation.renamed(names).fields], (), relation.shaped_by)


def unplaced(relation: Relation) -> list[Field]:
    """Values that are written, though to which column is not known; they are not indirect."""
    return [field.named("") for field in relation.fields]


def made_from(relation: Relation, target: Dataset) -> tuple[Dataset, Written]:
    """A dataset that takes its columns from a query, and what is written to it.

    Where Spark has told the dataset's columns, they name those that the query does not.
    """
    if target.columns:
        return target, as_named(_with_names_of(relation, target))
    columns = [Column(field.name, field.type) for field in relation.fields]
    return replace(target, columns=() if relation.unlisted else tuple(columns)), as_named(relation)


def _with_names_of(relation: Relation, target: Dataset) -> Relation:
    spare = [c.name.lower() for c in target.columns if c.name.lower() not in relation.by_name]
    if relation.unlisted or len(spare) != sum(not field.name for field in relation.fields):
        return relation
    return relation.renamed([field.name or spare.pop(0) for field in relation.fields])


def lineage(
    operation: Operation,
    output: Dataset,
    written: Written,
    usage: Usage,
    origin: Origin,
    replaces_all: bool = False,
) -> Lineage:
    inputs, filters = usage.total()
    named = _one_of_each_name([field for field in written.fields if field.name])
    indirect = set[ColumnId]().union(*[value.sources for value in filters])
    indirect.difference_update(*[field.value.sources for field in written.fields])
    explained = [field.value.gaps for field in named]
    filter_gaps = set[str]().union(*[value.gaps for value in filters]).difference(*explained)
    gaps = [*origin.gaps, *written.gaps, *sorted(filter_gaps)]
    columns = [(field.name, field.value, _expression(field)) for field in named]
    return assembled(
        operation,
        published(output),
        inputs,
        columns,
        indirect,
        gaps,
        replaces_all,
        star_inputs=tuple(sorted(written.star_inputs)),
        sql=origin.sql,
        file=origin.file,
        line=origin.line,
    )


def lacks(table: DatasetId, column: str) -> str:
    """The gap of a value for a column that is not there."""
    analysis.fault(reason := f"{table} has no column {shown(column)}")
    return f"{reason}; check the schema"


def _one_of_each_name(fields: list[Field]) -> list[Field]:
    """Spark writes two columns of one name only where `spark.sql.caseSensitive` parts them."""
    found: dict[str, Field] = {}
    for field in fields:
        is_twin = field.name in found
        found[field.name] = Field(field.name, _TWIN) if is_twin else field
    return list(found.values())


def _expression(field: Field) -> str:
    return shown(field.expression) if isinstance(field.expression, str) else field.expression()
