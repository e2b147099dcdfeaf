"""PIVOT, UNPIVOT and BIN BY, which take the whole FROM clause so far as their input."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from sqlglot import exp

from spark_atlas_bridge.lineage import derivation, types
from spark_atlas_bridge.lineage.derivation import chosen, labelled
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve.expressions import operands, value_of
from spark_atlas_bridge.sql.resolve.names import shown
from spark_atlas_bridge.sql.resolve.nodes import column_name, is_star, last_name, members, unaliased
from spark_atlas_bridge.sql.resolve.relation import Field, Relation, merged
from spark_atlas_bridge.sql.resolve.scope import Rows, Scope, Source
from spark_atlas_bridge.sql.resolve.selects import field_of
from spark_atlas_bridge.sql.resolve.shapes import type_of
from spark_atlas_bridge.sql.resolve.stars import drop_columns, with_column
from spark_atlas_bridge.sql.syntax.parser import name_of, text_of


def pivot(call: exp.Expr, scope: Scope) -> Rows:
    aggregates, columns, values = (each.expressions for each in call.expressions[:3])
    spread = operands(columns, scope)
    text = partial(scope.resolver.parser.call_text, call)
    measures = [
        Field(
            _alias(aggregate) or shown(aggregate, scope),
            labelled(chosen([value_of(aggregate, scope)], spread), Kind.AGGREGATE),
            type_of(aggregate, scope),
            text,
        )
        for aggregate in aggregates
    ]
    fields = []
    for value in values:
        label = _alias(value) or _printed(unaliased(value))
        for measure in measures:
            both = f"{label}_{measure.name}" if label and measure.name else ""
            fields.append(measure.named(both if len(measures) > 1 else label))
    groups = _without_used(scope.rows, [*aggregates, *columns])
    scope.resolver.usage.indirect += spread + groups.relation().values()
    return groups + Rows.of(Relation(fields))


def unpivot(call: exp.Expr, scope: Scope) -> Rows:
    value_names, labels, columns = (each.expressions for each in call.expressions[:3])
    folded = [members(unaliased(column)) for column in columns]
    if any(len(each) != len(value_names) for each in folded):
        raise SqlError("UNPIVOT needs as many columns in each set as it has value names")
    fields = [
        merged(last_name(name), [field_of(each[position], scope) for each in folded])
        for position, name in enumerate(value_names)
    ]
    keeps_nulls = call.expressions[3].this
    if not keeps_nulls:
        scope.resolver.usage.indirect += [field.value for field in fields]
    label = Field(last_name(labels[0]), derivation.CONSTANT, "string", "?")
    return _without_used(scope.rows, columns) + Rows.of(Relation([label, *fields]))


def bin_by(call: exp.Expr, scope: Scope) -> Rows:
    """A row becomes one for each bin that its range overlaps, with its share of some values."""
    bounds, distributed, added = (each.expressions for each in call.expressions)
    in_range = operands(bounds, scope)
    scope.resolver.usage.indirect += in_range
    text = partial(scope.resolver.parser.call_text, call)

    def binned(name: str, *values: derivation.Derivation) -> Field:
        value = derivation.apply(Kind.TRANSFORM, [*values, *in_range])
        return Field(name, value, types.UNKNOWN, text)

    sources = scope.rows.sources
    for old in [field_of(column, scope) for column in distributed]:
        sources = with_column(sources, binned(old.name, old.value))
    return Rows([*sources, Source((), Relation([binned(last_name(name)) for name in added]))])


def _without_used(rows: Rows, nodes: Iterable[exp.Expr]) -> Rows:
    """A column goes even if only one of its struct's fields is used."""
    names = []
    for node in nodes:
        for column in node.find_all(exp.Column):
            if not is_star(column):
                name = column_name(column)
                found = rows.qualified(name)
                names.append(name[: len(name) - len(found[1])] if found else name[:1])
    return Rows(drop_columns(rows, names).sources)


def _alias(node: exp.Expr) -> str:
    return name_of(node.args["alias"]) if type(node) is exp.Alias else ""


def _printed(value: exp.Expr) -> str:
    """A pivot value as the name of the column that it becomes, if that is certain."""
    if type(value) is exp.Tuple:
        parts = [_printed(each) for each in value.expressions]
        return f"{{{', '.join(parts)}}}" if all(parts) else ""
    if type(value) is exp.Neg and value.this.is_number:
        return f"-{value.this.name}"
    if type(value) in (exp.Null, exp.Boolean):
        return value.sql().lower()
    return text_of(value).lower() if type(value) is exp.Literal else ""
