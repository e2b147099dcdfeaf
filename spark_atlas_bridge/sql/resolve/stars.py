"""What `*`, `t.*`, `struct.*` and column patterns stand for; columns dropped and replaced."""

from __future__ import annotations

import re

from sqlglot import exp

from spark_atlas_bridge.lineage import derivation, parts, types
from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.lineage.privacy.columns import shown
from spark_atlas_bridge.sql import analysis
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve.nodes import long_name, qualifier_of, star_in
from spark_atlas_bridge.sql.resolve.relation import Entry, Field, Relation, Unlisted, without
from spark_atlas_bridge.sql.resolve.scope import Name, Rows, Scope, Source, joined

_WILDCARD = re.compile(r"\.[*+]")
_POSSESSIVE = re.compile(r"\(([^()]*)\)\?\+")
_MAY_BACKTRACK = re.compile(r"\)[*+{]|(?:[*+][^*+]*){5}")


def expand_star(node: exp.Expr, scope: Scope) -> Relation:
    star = star_in(node) or node
    qualifier = () if star is node else qualifier_of(node)
    if star is not node and not qualifier:
        raise SqlError(".* must follow the name of a table or a struct")
    sources = _sources(qualifier, scope)
    excepted = star.args.get("except_") or ()
    names = [long_name(column) for column in excepted]
    if not all(names):
        raise SqlError("* EXCEPT takes a list of columns")
    return joined(drop_columns(Rows(sources), names).sources if names else sources)


def expand_pattern(column: exp.Expr, scope: Scope) -> Relation | None:
    """The columns that a regular expression such as `(dt)?+.+` selects; None for a plain name.

    The setting that allows one may be the cluster's, so it is known by its wildcard.
    """
    pattern, sources = column.name, _sources(qualifier_of(column), scope)
    if not _WILDCARD.search(pattern) or any(pattern.lower() in s.by_name for s in sources):
        return None
    rows = joined(sources)
    if matcher := _compiled(pattern):
        entries = [
            entry
            for entry in rows.entries
            if isinstance(entry, Unlisted) or not entry.name or matcher.fullmatch(entry.name)
        ]
        return Relation(entries, rows.shaped_by)
    return Relation([Unlisted("a regular expression for columns is not understood; list them")])


def _compiled(pattern: str) -> re.Pattern[str] | None:
    """Python 3.10 has no `?+`, for which a group caught in a lookahead stands."""
    plain = _POSSESSIVE.sub(
        lambda found: "(?=(?P<at{0}>(?:{1})?))(?P=at{0})".format(found.start(), found[1]), pattern
    )
    try:
        return None if _MAY_BACKTRACK.search(plain) else re.compile(plain, re.IGNORECASE)
    except re.error:
        return None


def _sources(qualifier: Name, scope: Scope) -> list[Source]:
    if not qualifier:
        return scope.rows.sources
    searched: Scope | None = scope
    while searched:
        rows = searched.rows
        if sources := [each for each in rows.hidden + rows.sources if each.answers_to(qualifier)]:
            return _first_of_each_name(sources) if rows.hidden else sources
        searched = searched.outer
    return [Source((), Relation(_struct_fields(scope.find(qualifier), ".".join(qualifier))))]


def _first_of_each_name(sources: list[Source]) -> list[Source]:
    """After `|> SET`, a table's columns are there both as they were, hidden, and as they are."""
    seen: set[str] = set()
    kept = []
    for source in sources:
        kept.append(source.without(seen))
        seen |= source.relation.by_name.keys()
    return kept


def _struct_fields(struct: Field, written: str) -> list[Entry]:
    fields = types.fields(struct.type)
    if fields is None:
        value = derivation.apply(Kind.TRANSFORM, [struct.value])
        return [Unlisted(f"the fields of {shown(written)} are not known", value=value)]
    return [
        Field(name, parts.member(struct.value, struct.type, name), type_, f"{written}.{name}")
        for name, type_ in fields
    ]


def with_column(sources: list[Source], field: Field) -> list[Source]:
    """A new value for the column of that name."""
    replaced = [part for source in sources for part in _with_field(source, field)]
    if not any(field.name in source.relation.by_name for source in sources):
        replaced.append(Source((), Relation([field])))  # it is among those that are not listed
    return replaced


def _with_field(source: Source, field: Field) -> list[Source]:
    """The new value takes the old one's place, but not its qualifier."""
    relation = source.relation
    if field.name not in relation.by_name:
        return [source.without([field.name])]
    names = [entry.name if isinstance(entry, Field) else "" for entry in relation.entries]
    place = names.index(field.name)
    return [
        Source(source.qualifier, Relation(relation.entries[:place], relation.shaped_by)),
        Source((), Relation([field])),
        Source(source.qualifier, Relation(relation.entries[place + 1 :])),
    ]


def drop_columns(rows: Rows, names: list[Name]) -> Rows:
    """A name may have a qualifier, and may be a struct's field, in which case the struct stays."""
    sources = rows.sources
    for name in names:
        if len(name) == 1 and analysis.is_wanted() and not rows.column(name[0]):
            analysis.fault(f"no table in scope has a column {shown(name[0])}")
        lengths = range(len(name) - 1, 0, -1)
        length = next((n for n in lengths if any(s.answers_to(name[:n]) for s in sources)), 0)
        sources = [
            Source(source.qualifier, _dropped(source.relation, name[length:]))
            if not length or source.answers_to(name[:length])
            else source
            for source in sources
        ]
    return Rows(sources, rows.hidden)


def _dropped(relation: Relation, path: Name) -> Relation:
    if len(path) == 1:
        return Relation(without(relation.entries, path), relation.shaped_by)
    entries = [
        entry._replace(
            value=_value_without(entry.value, entry.type, path[1:]),
            type=_type_without(entry.type, path[1:]),
        )
        if isinstance(entry, Field) and entry.name == path[0]
        else entry
        for entry in relation.entries
    ]
    return Relation(entries, relation.shaped_by)


def _value_without(value: Derivation, type_: str, path: Name) -> Derivation:
    name = path[0]
    if len(path) == 1 or name not in types.by_name(type_):
        return parts.without_field(value, type_, None if path[1:] else name)
    inner = _value_without(parts.member(value, type_, name), types.member(type_, name), path[1:])
    return parts.with_field(value, type_, name, inner)


def _type_without(type_: str, path: Name) -> str:
    fields = types.fields(type_)
    if fields is None:
        return types.UNKNOWN
    return types.struct_of(
        (name, _type_without(inner, path[1:]) if name == path[0] else inner)
        for name, inner in fields
        if (name,) != path
    )
