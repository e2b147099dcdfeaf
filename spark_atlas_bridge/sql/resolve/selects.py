"""A SELECT's output columns, and the clauses that choose and arrange its rows."""

from __future__ import annotations

from functools import partial

from sqlglot import exp

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve import grouping
from spark_atlas_bridge.sql.resolve.expressions import derive, has_aggregate, note_indirect
from spark_atlas_bridge.sql.resolve.generators import GENERATORS, generate
from spark_atlas_bridge.sql.resolve.names import default_name
from spark_atlas_bridge.sql.resolve.nodes import (
    column_name,
    function_name,
    is_star,
    long_name,
    ordinal,
    unwrapped,
)
from spark_atlas_bridge.sql.resolve.relation import Entry, Field, Relation, Text, values_of
from spark_atlas_bridge.sql.resolve.scope import BARE_FUNCTIONS, Name, Scope
from spark_atlas_bridge.sql.resolve.shapes import type_of
from spark_atlas_bridge.sql.resolve.stars import expand_pattern, expand_star
from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.parser import name_of

_ORDERINGS = ("order", "sort", "cluster", "distribute")
_BARE_FUNCTIONS = {name: Field(name, derivation.CONSTANT) for name in BARE_FUNCTIONS}
_TIME_WINDOWS = ("window", "session_window")


def read_select(select: exp.Expr, scope: Scope) -> Relation:
    """`scope` holds the rows of the FROM clause."""
    clauses = select.args
    scope.select = select
    if where := clauses.get("where"):
        note_indirect([where.this], scope)
    if group := clauses.get("group"):
        _add_time_windows(group, scope)
    relation, by_item = _project(select, scope)
    if group:
        _group(group, relation, by_item, scope)
        if (nulled := grouping.with_ungrouped_keys_null(select, scope)) is not select:
            relation = _project(nulled, scope)[0].renamed([each.name for each in relation.fields])
    for key in ("having", "qualify"):
        if condition := clauses.get(key):
            note_indirect([condition.this], scope.with_outputs(relation.by_name))
    if clauses.get("distinct"):
        scope.resolver.usage.indirect += relation.values()
    note_ordering(select, relation, scope)
    return relation


def field_of(node: exp.Expr, scope: Scope, text: Text = "") -> Field:
    node = unwrapped(node)
    if type(node) is exp.Column and (name := column_name(node)) and name[0] != "grouping__id":
        return scope.find(name)
    if type(node) is exp.Dot and (name := long_name(node)):
        return scope.find(name)
    if type(node) is exp.Subquery:  # its one column, which may be a copy
        value = derivation.either(scope.resolver.subquery(node, scope).values())
    else:
        value = derive(node, scope)
    return Field("", value, type_of(node, scope), text)


def _project(select: exp.Expr, scope: Scope) -> tuple[Relation, list[list[Entry]]]:
    """The output, and the part of it that each item of the select list gave."""
    items = select.expressions
    if not items:
        raise SqlError("a SELECT has no columns")
    if len(items) == 1 and is_star(items[0]):
        relation = expand_star(items[0], scope)
        return relation, [list(relation.entries)]
    aliases: dict[str, Field] = {}
    scope.aliases = aliases
    local = scope.local()
    by_item: list[list[Entry]] = []
    shaped_by: set[DatasetId] = set()
    for position, item in enumerate(map(unwrapped, items)):
        name = column_name(item) if type(item) is exp.Column else ()
        expanded = None
        if name and "." in name[-1]:
            expanded = expand_pattern(item, scope)
        elif not name and type(item) is not exp.Alias and is_star(item):
            expanded = expand_star(item, scope)
        if expanded:
            by_item.append(list(expanded.entries))
            shaped_by |= expanded.shaped_by
        elif name:
            seen_from = local if len(name) == 1 else scope
            field = field_of(item, seen_from) if name[0] == "grouping__id" else seen_from.find(name)
            by_item.append([field])
            if len(name) > 1 and field.expression == ".".join(name):
                aliases.setdefault(field.name, field)  # Spark gives a struct's field an alias
        else:
            text = partial(scope.resolver.parser.item_text, select, position)
            by_item.append(_computed(item, text, scope, aliases))
    entries = [entry for part in by_item for entry in part]
    return Relation(entries, frozenset(shaped_by)), by_item


def _computed(item: exp.Expr, text: Text, scope: Scope, aliases: dict[str, Field]) -> list[Entry]:
    names = []
    if type(item) is exp.Alias:
        names = [name_of(item.args["alias"])]
    elif type(item) is exp.Aliases:
        names = [name_of(name) for name in item.expressions]
    node = unwrapped(item.args["this"]) if names else item
    function = function_name(node)
    if type(item) is exp.Aliases or function in GENERATORS:
        generated = generate(node, names, scope)
        aliases.update(generated.by_name if names else {})
        return list(generated.entries)
    if function == markers.ORDINAL:
        return [scope.rows.relation().at(ordinal(node.expressions[0]))]
    field = field_of(node, scope, text)
    if not names:
        return [field if field.name else field.named(default_name(node, scope))]
    field = aliases[names[0]] = field.named(names[0])
    return [field]


def _add_time_windows(group: exp.Expr, scope: Scope) -> None:
    """GROUP BY window(ts, '1 hour') brings a column called window into being."""
    for key in grouping.written_keys(group):
        if (name := function_name(key)) in _TIME_WINDOWS:
            text = partial(scope.resolver.parser.call_text, key)
            scope.parameters = {name: field_of(key, scope, text).named(name)}


def _group(group: exp.Expr, relation: Relation, by_item: list[list[Entry]], scope: Scope) -> None:
    indirect = scope.resolver.usage.indirect
    local = scope.local()
    for key in grouping.written_keys(group):
        name = column_name(key) if type(key) is exp.Column else ()
        is_free = len(name) == 1 and not scope.rows.listed(name[0])
        if not name and ordinal(key) >= 0:
            indirect.append(relation.at(ordinal(key)).value)
        elif is_free and name[0] in scope.aliases:
            indirect.append(scope.aliases[name[0]].value)
        elif is_free and name == ("all",):
            indirect += _unaggregated(by_item, scope)
        else:
            _note_key(key, name, local)
    if group.args.get("all"):
        indirect += _unaggregated(by_item, scope)


def _unaggregated(by_item: list[list[Entry]], scope: Scope) -> list[derivation.Derivation]:
    items = scope.select.expressions if scope.select else []
    pairs = zip(items, by_item, strict=True)
    return [value for item, part in pairs if not has_aggregate(item) for value in values_of(part)]


def note_ordering(query: exp.Expr, relation: Relation, scope: Scope) -> None:
    """ORDER BY and its kin, where a name is an output column first."""
    for clause in _ORDERINGS:
        if ordering := query.args.get(clause):
            # A column that is not in the output loses to a function such as current_date.
            functions = {} if query.args.get("group") else _BARE_FUNCTIONS
            ordered = scope.with_outputs({**functions, **relation.by_name})
            for key in ordering.expressions:
                _note_sort_key(
                    key.this if type(key) is exp.Ordered else key, clause, relation, ordered
                )


def _note_sort_key(key: exp.Expr, clause: str, relation: Relation, scope: Scope) -> None:
    indirect = scope.resolver.usage.indirect
    name = column_name(key) if type(key) is exp.Column else ()
    is_all = name == ("all",)
    if type(key) is exp.Literal and ordinal(key) >= 0 and clause in ("order", "sort"):
        indirect.append(relation.at(ordinal(key)).value)
    elif is_all and "all" not in relation.by_name and not scope.rows.listed("all"):
        indirect += relation.values()
    else:
        _note_key(key, name, scope)


def _note_key(key: exp.Expr, name: Name, scope: Scope) -> None:
    if name and name[0] != "grouping__id":
        scope.resolver.usage.indirect.append(scope.find(name).value)
    else:
        note_indirect([key], scope)
