"""Which column a name means, by the order in which Spark's analyzer looks."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from sqlglot import exp

from spark_atlas_bridge.lineage import derivation, types
from spark_atlas_bridge.lineage.parts import member
from spark_atlas_bridge.lineage.privacy.columns import ONLY_MASK, shown
from spark_atlas_bridge.sql import analysis
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve import lakehouse
from spark_atlas_bridge.sql.resolve.relation import Field, Relation, Table, ambiguous

if TYPE_CHECKING:
    from spark_atlas_bridge.sql.resolve.queries import Resolver

Name = tuple[str, ...]

# Not columns of the data, unless a table is known to have one by that name.
_METADATA = frozenset(
    {"_metadata", "_file", "_pos", "_partition", "_spec_id"}
    | {"input__file__name", "block__offset__inside__file", "row__id"}
    | lakehouse.METADATA_COLUMNS
)
BARE_FUNCTIONS = frozenset(
    {"current_date", "current_time", "current_timestamp", "localtime"}
    | {"current_user", "session_user", "user"}
)
_LIKELY_COLUMNS = frozenset({"localtime", "user"})
_WITHOUT_SOURCE = (_METADATA | BARE_FUNCTIONS) - _LIKELY_COLUMNS | {
    *("current_catalog", "current_schema", "current_path", "default"),
}
_LONGEST_QUALIFIER = 100  # keeps a.b.b.b... from costing the square of its length
_NOTHING: Mapping[str, Field] = {}


class Source:
    """Columns that share a qualifier. `by_name` also learns those that the text proves to exist."""

    __slots__ = ("by_name", "qualifier", "relation")

    def __init__(self, qualifier: Name, relation: Relation) -> None:
        self.qualifier = qualifier
        self.relation = relation
        self.by_name = dict(relation.by_name) if relation.unlisted else relation.by_name

    def answers_to(self, qualifier: Name) -> bool:
        return self.qualifier[-len(qualifier) :] == qualifier

    def without(self, names: Collection[str]) -> Source:
        relation = self.relation.without(names)
        return self if relation is self.relation else Source(self.qualifier, relation)

    def candidates(self, name: str) -> list[tuple[Source, Field]]:
        if name in _METADATA:
            return []
        return [(self, each.field(name)) for each in self.relation.unlisted if each.may_have(name)]


class Rows:
    """What a FROM clause yields. `hidden` columns, such as USING keys, need their qualifier."""

    __slots__ = ("hidden", "sources")

    def __init__(self, sources: Sequence[Source] = (), hidden: Sequence[Source] = ()) -> None:
        self.sources = list(sources)
        self.hidden = list(hidden)

    @staticmethod
    def of(relation: Relation, qualifier: Name = ()) -> Rows:
        return Rows([Source(qualifier, relation)])

    def __add__(self, other: Rows) -> Rows:
        return Rows(self.sources + other.sources, self.hidden + other.hidden)

    def relation(self) -> Relation:
        return joined(self.sources)

    def listed(self, name: str) -> Field | None:
        return _listed(self.sources, name)

    def column(self, name: str) -> Field | None:
        """A listed column, or else the unlisted one that this must be."""
        candidates = (c for source in self.sources for c in source.candidates(name))
        return self.listed(name) or _sole(list(candidates))

    def qualifies(self, parts: Name) -> bool:
        """Whether the name starts with that of one of the tables."""
        starts = [parts[:length] for length in range(1, min(len(parts), _LONGEST_QUALIFIER))]
        return any(each.answers_to(start) for each in self.sources for start in starts)

    def qualified(self, parts: Name) -> tuple[Field, Name] | None:
        """The column that the longest qualifier finds, and the struct fields that are left."""
        for length in range(min(len(parts) - 1, _LONGEST_QUALIFIER), 0, -1):
            qualifier, name = parts[:length], parts[length]
            visible = [each for each in self.sources if each.qualifier[-length:] == qualifier]
            hidden = self.hidden and [each for each in self.hidden if each.answers_to(qualifier)]
            field = (hidden and _listed(hidden, name)) or _listed(visible, name)
            field = field or _sole([c for each in visible + hidden for c in each.candidates(name)])
            if field:
                return field, parts[length + 1 :]
        return None


def joined(sources: Sequence[Source]) -> Relation:
    if len(sources) == 1:
        return sources[0].relation
    return Relation(
        [entry for source in sources for entry in source.relation.entries],
        frozenset().union(*[source.relation.shaped_by for source in sources]),
    )


def _listed(sources: Sequence[Source], name: str) -> Field | None:
    found = None
    for source in sources:
        if name in source.by_name:
            if found and found.value != source.by_name[name].value:
                return ambiguous(name)
            found = source.by_name[name]
    return found


def _sole(candidates: Sequence[tuple[Source | None, Field]]) -> Field | None:
    """The column that a name must be, if the statement is valid at all."""
    if not candidates:
        return None
    source, field = candidates[0]
    if any(other.value != field.value for _, other in candidates):
        return ambiguous(field.name)
    if source and len(candidates) == 1:
        source.by_name[field.name] = field
    return field


class Scope:
    """Everything that a name in one clause can refer to."""

    parameters = _NOTHING  # of the enclosing lambdas, which win over everything
    outputs = _NOTHING  # win over columns, in HAVING and ORDER BY
    aliases = _NOTHING  # of earlier select items, which lose to columns
    is_local = False  # an outer query's column would make no sense here
    select: exp.Expr | None = None
    piped: Rows | None = None

    def __init__(
        self, resolver: Resolver, ctes: Mapping[str, Table], rows: Rows, outer: Scope | None = None
    ) -> None:
        self.resolver = resolver
        self.ctes = ctes
        self.rows = rows
        self.outer = outer

    def copy(self) -> Scope:
        scope = object.__new__(Scope)
        scope.__dict__.update(self.__dict__)
        return scope

    def inner(self, rows: Rows) -> Scope:
        """The scope of a FROM clause that stands where this one's does."""
        return Scope(self.resolver, self.ctes, rows, self.outer)

    def subquery(self) -> Scope:
        return Scope(self.resolver, self.ctes, Rows(), self)

    def with_outputs(self, outputs: Mapping[str, Field]) -> Scope:
        scope = self.copy()
        scope.outputs = outputs
        return scope

    def with_parameters(self, parameters: Mapping[str, Field]) -> Scope:
        scope = self.copy()
        scope.parameters = {**self.parameters, **parameters}
        return scope

    def local(self) -> Scope:
        """For an aggregate's arguments, which are columns of this query's own input."""
        if not self.outputs and self.outer is None:
            return self
        scope = self.copy()
        scope.outputs, scope.aliases, scope.is_local = _NOTHING, self.outputs or self.aliases, True
        return scope

    def find(self, parts: Name) -> Field:
        if (twins := self.resolver.parser.twins) and not twins.isdisjoint(parts):
            return Field(parts[-1], derivation.unknown(derivation.ONLY_CASE_DIFFERS))
        found = None
        if not self.parameters:
            if len(parts) > 1:
                found = self.rows.qualified(parts)
            elif column := self.outputs.get(parts[0]) or _listed(self.rows.sources, parts[0]):
                if not column.value.gaps:
                    return column  # by far the most common case
                found = column, ()
        field, path = found or self._search(parts)
        if field.value.gaps and self._is_ambiguous(field):
            analysis.fault(f"more than one table in scope has a column {shown(field.name)}")
        if not path:
            return field
        value, type_ = field.value, field.type
        for name in path:
            analysis.field_access(type_, name)
            value, type_ = member(value, type_, name), types.member(type_, name)
        return Field(path[-1], value, type_, ".".join(parts))

    def _is_ambiguous(self, field: Field) -> bool:
        """For certain, and not just for want of a schema."""
        is_known = not any(each.relation.unlisted for each in self.rows.sources)
        return is_known and field.value == ambiguous(field.name).value

    def _search(self, parts: Name) -> tuple[Field, Name]:
        name, path = parts[0], parts[1:]
        if name in self.parameters:
            return self.parameters[name], path
        candidates: list[tuple[Source | None, Field]] = []
        scope: Scope | None = self
        may_be_unlisted = name not in _WITHOUT_SOURCE and (not path or self.resolver.is_spark)
        while scope:
            if path and (found := scope.rows.qualified(parts)):
                return found
            if path and scope.rows.qualifies(parts):
                may_be_unlisted = False  # a stale schema is likelier than a struct of that name
            field = scope.outputs.get(name) or _listed(scope.rows.sources, name)
            if field and not candidates:
                if scope is not self:
                    analysis.borrows(name, True)
                return field, path
            if not field and may_be_unlisted:
                candidates += [c for each in scope.rows.sources for c in each.candidates(name)]
            loses_to_function = name in BARE_FUNCTIONS and not (path or scope.is_local)
            if field := field or (None if loses_to_function else scope.aliases.get(name)):
                analysis.borrows(name, not candidates)
                candidates.append((None, field))
                if not path or len(candidates) == 1:
                    break
            if candidates and self.is_local and not path:
                break
            scope = scope.outer
        return self._last_resort(parts, candidates)

    def _only_masked(self, qualifier: Name) -> Field | None:
        """A schema from the store has masks for names. One that has no rival is the one meant."""
        sources = [s for s in self.rows.sources if not qualifier or s.answers_to(qualifier)]
        rivals = [n for s in sources for n in s.by_name if not n or shown(n) != n]
        return _listed(sources, ONLY_MASK) if rivals == [ONLY_MASK] else None

    def _last_resort(
        self, parts: Name, candidates: list[tuple[Source | None, Field]]
    ) -> tuple[Field, Name]:
        name, path = parts[0], parts[1:]
        is_settled = any(source is None for source, _ in candidates)
        if not is_settled and (variable := self.resolver.variable(parts)):
            if not candidates or path:
                return variable, ()
            candidates.append((None, variable))
        if field := _sole(candidates):
            return field, path
        written = ".".join(parts)
        if shown(parts[-1]) != parts[-1] and (field := self._only_masked(parts[:-1])):
            return field.named(parts[-1]), ()
        if name in _WITHOUT_SOURCE or written in BARE_FUNCTIONS or not _METADATA.isdisjoint(parts):
            return Field(parts[-1], derivation.CONSTANT, expression=written), ()
        if written == "from" and not self.rows.sources:  # Spark reads the table as its alias
            raise SqlError("a column is missing before FROM; is there a comma too many?")
        analysis.fault(reason := f"no table in scope has a column {shown(written)}")
        value = derivation.unknown(f"{reason}; check the schema")
        return Field(parts[-1], value, expression=written), ()
