"""What a join yields, USING and NATURAL keys included."""

from __future__ import annotations

from sqlglot import exp

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.sql.resolve.expressions import note_indirect
from spark_atlas_bridge.sql.resolve.nodes import column_name
from spark_atlas_bridge.sql.resolve.relation import Relation, Unlisted, merged
from spark_atlas_bridge.sql.resolve.scope import Rows, Scope, Source
from spark_atlas_bridge.sql.syntax.parser import name_of

_FILTERING = ("SEMI", "ANTI")
_NATURAL_KEYS = "the keys of a NATURAL JOIN are not known; give the schemas of both sides"


def join(node: exp.Expr, left: Rows, right: Rows, scope: Scope) -> Rows:
    clauses = node.args
    if not (clauses.get("using") or clauses.get("method")):
        return _on_condition(node, left, right, scope)
    keys = [
        column_name(key)[-1] if type(key) is exp.Column else name_of(key)
        for key in clauses.get("using") or ()
    ]
    side = (clauses.get("side") or "LEFT").upper()
    if clauses.get("method") == "NATURAL":
        on_left, on_right = left.relation(), right.relation()
        if on_left.unlisted or on_right.unlisted:
            scope.resolver.usage.indirect.append(derivation.unknown(_NATURAL_KEYS))
            return _on_unknown_keys(left, right, side)
        keys = [name for name in on_left.by_name if name in on_right.by_name]
    _on_condition(node, left, right, scope)
    return _on_keys(keys, left, right, side, clauses.get("kind") not in _FILTERING, scope)


def _on_condition(node: exp.Expr, left: Rows, right: Rows, scope: Scope) -> Rows:
    both = left + right
    for key in ("on", "match_condition"):
        if condition := node.args.get(key):
            note_indirect([condition], scope.inner(both))
    return left if node.args.get("kind") in _FILTERING else both


def _on_keys(
    keys: list[str], left: Rows, right: Rows, side: str, keeps_right: bool, scope: Scope
) -> Rows:
    """The keys come first, once each; the other side's can still be had by their qualifier."""
    left_keys, left = _take_keys(keys, left, scope)
    right_keys, right = _take_keys(keys, right, scope)
    for key in left_keys + right_keys:
        scope.resolver.usage.indirect += key.relation.values()
    if not keeps_right:
        return Rows(left_keys) + left
    if side == "FULL":
        shown = [_coalesced(*pair) for pair in zip(left_keys, right_keys, strict=True)]
        first = Rows(shown, left_keys + right_keys)
    else:
        first = Rows(right_keys, left_keys) if side == "RIGHT" else Rows(left_keys, right_keys)
    return first + left + right


def _take_keys(names: list[str], rows: Rows, scope: Scope) -> tuple[list[Source], Rows]:
    """The keys and the other columns. Where a side has a name twice, Spark takes the first."""
    keys, sources = [], rows.sources
    for name in names:
        end = next((i + 1 for i, each in enumerate(sources) if name in each.by_name), len(sources))
        field = Scope(scope.resolver, scope.ctes, Rows(sources[:end])).find((name,))
        owner = next((each.qualifier for each in sources[:end] if name in each.by_name), ())
        keys.append(Source(owner, Relation([field])))
        sources = [each.without([name]) for each in sources[:end]] + sources[end:]
    return keys, Rows(sources, rows.hidden)


def _coalesced(left: Source, right: Source) -> Source:
    fields = [left.relation.fields[0], right.relation.fields[0]]
    name = fields[0].name
    key = merged(name, fields)
    value = derivation.labelled(key.value, Kind.TRANSFORM)
    return Source((), Relation([key._replace(value=value, expression=name)]))


def _on_unknown_keys(left: Rows, right: Rows, side: str) -> Rows:
    """Any column might be a key, so only those of the side that supplies the keys are certain."""
    certain = {"LEFT": left.sources, "RIGHT": right.sources}.get(side, [])
    others = [source for source in left.sources + right.sources if source not in certain]
    unknown = Source((), Relation([Unlisted(_NATURAL_KEYS)]))
    return Rows([unknown, *certain], [*left.hidden, *right.hidden, *others])
