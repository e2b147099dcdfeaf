"""Single statements and queries whose table names the caller binds."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from spark_atlas_bridge.lineage import derivation, types
from spark_atlas_bridge.lineage.derivation import DerivedColumn, DerivedTable
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, Lineage, Operation
from spark_atlas_bridge.sql import foreign, result
from spark_atlas_bridge.sql.catalog import Catalog, Site, is_path
from spark_atlas_bridge.sql.masking import mask
from spark_atlas_bridge.sql.problems import SqlError, contained
from spark_atlas_bridge.sql.resolve.queries import Resolver
from spark_atlas_bridge.sql.resolve.relation import (
    Field,
    Relation,
    Table,
    derived_table,
    stored_table,
)
from spark_atlas_bridge.sql.resolve.scope import Name, Rows
from spark_atlas_bridge.sql.statements.reader import Reader
from spark_atlas_bridge.sql.syntax.parser import Parser
from spark_atlas_bridge.sql.syntax.tokens import tokenize
from spark_atlas_bridge.sql.text import split
from spark_atlas_bridge.sql.variables import Variables

FindInput = Callable[[Name], Dataset | DerivedTable | None]
FindTarget = Callable[[Name], Dataset | None]


class _BoundCatalog(Catalog):
    """Asks the caller first, with each name as it was written, in lower case but for paths."""

    def __init__(self, source: FindInput, target: FindTarget) -> None:
        super().__init__(lambda dataset: None, Site())
        self._source = source
        self._target = target

    def stored(self, name: Name, namespace: Name) -> Table:
        found = self._source(_as_asked(name))
        if isinstance(found, DerivedTable):
            return derived_table(found)
        if found is None:
            return super().stored(name, namespace)
        return stored_table(found, self._qualifier(name, found))

    def _qualifier(self, name: Name, dataset: Dataset) -> Name:
        parts = dataset.id.parts
        return self.full_name(parts if len(name) < 2 and len(parts) > 1 else name)

    def target(self, name: Name) -> Dataset:
        return self._target(_as_asked(name)) or super().target(name)

    def new_target(self, name: Name) -> Dataset:
        return self._target(_as_asked(name)) or super().new_target(name)

    def directory(self, uri: str, is_local: bool = False) -> Dataset:
        return self._target((uri,)) or super().directory(uri, is_local)


def _as_asked(name: Name) -> Name:
    return (name[0].lower(), name[1]) if is_path(name) else tuple(part.lower() for part in name)


def read_statement(text: str, source: FindInput, target: FindTarget) -> list[Lineage]:
    """The lineage of each dataset that the text writes. Raises SqlError."""
    reader = Reader(_BoundCatalog(source, target), Variables({}))
    outcomes = [outcome for statement in split(text) for outcome in reader.read(statement)]
    return [outcome for outcome in outcomes if isinstance(outcome, Lineage)]


def read_query(
    text: str, dialect: str, source: Callable[[Name], Dataset], columns: Sequence[str] = ()
) -> DerivedTable:
    """A query in any dialect. `columns` are the names of its result's, where those are known."""
    table = _trace(text, dialect, source)
    relation = _with_columns(table.relation, columns)
    inputs, filters = table.usage.total()
    gaps = {unlisted.reason for unlisted in relation.unlisted}
    return DerivedTable(
        tuple(
            DerivedColumn(each.name, each.value, each.type if types.is_exact(each.type) else "")
            for each in relation.fields
        ),
        tuple(inputs[dataset] for dataset in sorted(inputs)),
        frozenset[ColumnId]().union(*[value.sources for value in filters]),
        frozenset(gaps.union(*[value.gaps for value in filters])),
    )


def read_view(
    view: Dataset,
    text: str,
    dialect: str,
    source: Callable[[Name], Dataset],
    outputs: Sequence[str] = (),
) -> Lineage:
    """The lineage of a stored view, given its query.

    `outputs` are the query's column names when the view was made, by which Spark reads it.
    """
    table = _trace(text, dialect, source)
    relation, names = table.relation, [column.name.lower() for column in view.columns]
    outputs = [name.lower() for name in outputs]
    listed = [field.name for field in relation.fields]
    if outputs and len(outputs) == len(names) and all(listed.count(n) == 1 for n in outputs):
        relation = Relation([relation.by_name[name] for name in outputs], relation.shaped_by)
    if names:
        written = result.by_position(relation, names, view.id)
        # Spark casts a struct that has changed since to the type that the view was made with.
        made = {c.name.lower(): c.type for c in view.columns if "struct<" in c.type}
        fields = [f.cast(made[f.name]) if f.name in made else f for f in written.fields]
        written = written._replace(fields=fields)
    else:
        written = result.as_named(relation)._replace(star_inputs=relation.shaped_by)
    origin = result.Origin(mask(text, dialect))
    with contained():
        return result.lineage(Operation.CREATE_VIEW, view, written, table.usage, origin, True)


def _trace(text: str, dialect: str, source: Callable[[Name], Dataset]) -> Table:
    if dialect not in ("spark", "hive"):
        return foreign.trace(text, dialect, source)
    statements = list(split(text))
    if len(statements) != 1 or statements[0].unclosed:
        raise SqlError("expected one query")
    with contained():
        parser = Parser(statements[0].text)
        query = parser.query(tokenize(statements[0].text))
        resolver = Resolver(_BoundCatalog(source, lambda name: None), parser)
        return resolver.trace(query)


def _with_columns(relation: Relation, columns: Sequence[str]) -> Relation:
    names = [name.lower() for name in columns]
    if not names:
        return relation
    if not relation.unlisted:
        if len(names) == len(relation.fields):
            return relation.renamed(names)
        mismatch = derivation.unknown("the query's columns differ from those of its result")
        return Relation([Field(name, mismatch) for name in names])
    rows = Rows.of(relation)
    placed = relation.renamed(names[: len(relation.placed)]).fields[: len(relation.placed)]
    unknown = derivation.unknown(relation.unlisted[0].reason)
    rest = [rows.column(name) or Field(name, unknown) for name in names[len(placed) :]]
    return Relation([*placed, *rest])
