"""How sources and kinds flow through expressions. Both readers bind names, then call this."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.effects import Effect, prevails
from spark_atlas_bridge.lineage.model import IMPLIED_EFFECTS, ColumnId, Dataset, Kind
from spark_atlas_bridge.lineage.paths import Path

Use = tuple[ColumnId, Path, Effect, str]
"""A source, the field that is read, what becomes of it, and the function that OPENED it."""


class Derivation(NamedTuple):
    """Where one value comes from, and the reasons why that may be incomplete."""

    sources: frozenset[ColumnId]
    kind: Kind
    gaps: frozenset[str] = frozenset()
    uses: frozenset[Use] | None = None  # None if each source is used whole, as `kind` implies
    shape: Shape | None = None  # if it was put together from fields; `uses` is then None


class Shape:
    """What was put into each field, and in `rest` what was put into the value as a whole."""

    __slots__ = ("depth", "fields", "rest", "size")

    def __init__(self, fields: Mapping[str, Derivation], rest: Derivation) -> None:
        inner = [each.shape for each in fields.values() if each.shape]
        self.fields, self.rest = fields, rest
        self.size: int = len(fields) + sum(each.size for each in inner)
        self.depth: int = 1 + max((each.depth for each in inner), default=0)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shape) and (self.rest, self.fields) == (other.rest, other.fields)

    def __hash__(self) -> int:
        return self.size


class DerivedColumn(NamedTuple):
    name: str
    value: Derivation
    type: str = ""  # as in DDL, such as `array<struct<a:int>>`; empty if not known


class DerivedTable(NamedTuple):
    """A query already traced to stored datasets: a temporary view, or a query sent over JDBC."""

    columns: tuple[DerivedColumn, ...]
    inputs: tuple[Dataset, ...]
    indirect: frozenset[ColumnId] = frozenset()
    gaps: frozenset[str] = frozenset()


ONLY_CASE_DIFFERS = "two columns differ only in case, which a catalog cannot tell apart"
FROM_CODE = "the rows come from an RDD, and Spark does not show what the job's code did to them"
FROM_DRIVER = "the rows come from the driver, and Spark does not show where the job's code got them"
CONSTANT = Derivation(frozenset(), Kind.TRANSFORM)

# `struct(s, s)` or `coalesce(s.a, s.b)` over and over doubles each time. Past these limits every
# part takes every source.
_MOST_FIELDS = 50_000
_MOST_USES_OF_A_SOURCE = 2048
_MOST_FIELDS_MIXED = 100
_ROUNDS_WITH_FIELDS = 4

# Before Python 3.12, looking up an enum's member costs as much as several calls.
_COPY, _TRANSFORM, _AGGREGATE = Kind.COPY, Kind.TRANSFORM, Kind.AGGREGATE
_INTACT, _READABLE, _DERIVED = Effect.INTACT, Effect.READABLE, Effect.DERIVED
_CONCEALED = frozenset({Kind.HASH, Kind.MASK})
_FOR_GOOD = frozenset({Effect.HASHED, Effect.MASKED})
_OVERCOME = {later: tuple(e for e in Effect if prevails(later, e)) for later in Effect}
_SHAPE = attrgetter("shape")
_NONE: frozenset[ColumnId] = frozenset()


def read(column: ColumnId) -> Derivation:
    return Derivation(frozenset((column,)), _COPY)


def unknown(reason: str) -> Derivation:
    return Derivation(_NONE, _TRANSFORM, frozenset((reason,)))


def uses_of(value: Derivation) -> frozenset[Use]:
    """With no regard to where in the value they lie."""
    if value.uses is not None:
        return value.uses
    if shape := value.shape:
        return uses_of(shape.rest).union(*map(uses_of, shape.fields.values()))
    effect = IMPLIED_EFFECTS[value.kind]
    return frozenset([(source, (), effect, "") for source in value.sources])


def either(branches: Sequence[Derivation]) -> Derivation:
    """A value that is one of `branches`, as in a UNION.

    It counts as hashed or masked only if every source is, since one clear source exposes data.
    """
    if len(branches) == 1:
        return branches[0]
    if not branches:
        return CONSTANT
    sources, kind, gaps = _summary(branches)
    if any(map(_SHAPE, branches)):
        fields = defaultdict(list)
        for shape in {id(each.shape): each.shape for each in branches if each.shape}.values():
            for name, value in shape.fields.items():
                fields[name].append(value)
        rest = either([each.shape.rest if each.shape else each for each in branches])
        merged = Shape({name: either(found) for name, found in fields.items()}, rest)
        return Derivation(sources, kind, gaps, None, merged)
    implied = IMPLIED_EFFECTS[kind]
    for each in branches:
        if each.uses is not None or (each.sources and IMPLIED_EFFECTS[each.kind] is not implied):
            return Derivation(sources, kind, gaps, frozenset().union(*map(uses_of, branches)))
    return Derivation(sources, kind, gaps)


def _summary(values: Sequence[Derivation]) -> tuple[frozenset[ColumnId], Kind, frozenset[str]]:
    sources, gaps, kinds = [], [], set()
    for own_sources, own_kind, own_gaps, _, _ in values:
        if own_sources or own_kind is _AGGREGATE:
            sources.append(own_sources)
            kinds.add(own_kind)
        if own_gaps:
            gaps.append(own_gaps)
    if len(kinds) == 1:
        (kind,) = kinds
    elif kinds == _CONCEALED:
        kind = Kind.MASK
    else:
        kind = _AGGREGATE if _AGGREGATE in kinds else _TRANSFORM
    if gaps and kind in _CONCEALED and any(each.gaps and not each.sources for each in values):
        kind = _TRANSFORM  # what is not known may be the same column in the clear
    return _NONE.union(*sources), kind, CONSTANT.gaps.union(*gaps)


def apply(
    kind: Kind, operands: Sequence[Derivation], effect: Effect | None = None, function: str = ""
) -> Derivation:
    """The result of a function of the given kind, which has one effect on all of its operands.

    By default that is what the kind implies, so every part of the result takes every source.
    """
    effect = effect or IMPLIED_EFFECTS[kind]
    if effect is _INTACT:
        return labelled(either(operands), kind)
    if not operands:
        return CONSTANT if kind is not _AGGREGATE else Derivation(_NONE, kind)
    sources, inner, gaps = operands[0][:3] if len(operands) == 1 else _summary(operands)
    kind = _outer(kind, inner, sources)
    if effect is IMPLIED_EFFECTS[kind]:
        for each in operands:
            if each.uses is not None or each.shape or each.kind in _CONCEALED:
                break
        else:
            return Derivation(sources, kind, gaps)
    overcome = _OVERCOME[effect]
    uses = [
        (use[0], use[1], effect, function) if use[2] in overcome else use
        for each in operands
        for use in uses_of(each)
    ]
    return Derivation(sources, kind, gaps, _coarsened(frozenset(uses)))


def _coarsened(uses: frozenset[Use]) -> frozenset[Use]:
    """Each field of a result repeats these, so a struct stands for very many of its own fields."""
    if len(uses) <= _MOST_FIELDS_MIXED:
        return uses
    mixed = defaultdict(list)
    for source, path, effect, function in uses:
        mixed[source, effect, function].append(path)
    return frozenset(
        (source, path, effect, function)
        for (source, effect, function), found in mixed.items()
        for path in (found if len(found) <= _MOST_FIELDS_MIXED else [paths.common(found)])
    )


def _outer(kind: Kind, inner: Kind, sources: frozenset[ColumnId]) -> Kind:
    if kind in _CONCEALED:
        return kind if sources else _TRANSFORM  # md5('x') hides nothing
    return inner if kind is _COPY or (kind is _TRANSFORM and inner is not _COPY) else kind


def labelled(value: Derivation, kind: Kind) -> Derivation:
    """The same value with the same fields, after a transform or an aggregate such as `max`."""
    sources, inner, gaps, _, shape = value
    if kind is _TRANSFORM and inner is not _COPY:
        return value
    if shape and kind is _AGGREGATE:
        fields = {name: labelled(each, kind) for name, each in shape.fields.items()}
        return Derivation(sources, kind, gaps, None, Shape(fields, labelled(shape.rest, kind)))
    return relabelled(value, _outer(kind, inner, sources))


def relabelled(value: Derivation, kind: Kind) -> Derivation:
    """With another kind, and with the same effect on each source."""
    sources, inner, gaps, uses, shape = value
    if kind is inner:
        return value
    if sources and not shape and IMPLIED_EFFECTS[kind] is not IMPLIED_EFFECTS[inner]:
        uses = uses_of(value)
    return Derivation(sources, kind, gaps, uses, shape)


def shaping(operands: Sequence[Derivation]) -> Derivation:
    """What only shapes a result: a condition, a position, a length, a window's order."""
    return apply(_TRANSFORM, operands, _DERIVED)


def chosen(values: Sequence[Derivation], conditions: Sequence[Derivation]) -> Derivation:
    """One of `values`, as it is. The conditions of a CASE, a FILTER or a window choose it."""
    return labelled(either([*values, shaping(conditions)] if conditions else values), _TRANSFORM)


def has_fields(value: Derivation) -> bool:
    """Whether one part of it may hold other things than another part."""
    if value.uses is None:
        return value.shape is not None or value.kind is _COPY
    return any(use[2] is _INTACT for use in value.uses)


def blurred(value: Derivation) -> Derivation:
    """The same value, of which every part takes every source."""
    return apply(_COPY, [value], _READABLE) if has_fields(value) else value


def decrypted(operands: Sequence[Derivation], function: str) -> Derivation:
    """What was hashed or masked before it was encrypted stays so."""
    value = apply(_TRANSFORM, operands, Effect.OPENED, function)
    effects = {use[2] for use in uses_of(value)} - {Effect.DERIVED}
    is_exposed = value.kind in _CONCEALED and not effects <= _FOR_GOOD
    return value._replace(kind=_TRANSFORM) if is_exposed else value


def struct(fields: Iterable[tuple[str, Derivation]], rest: Derivation = CONSTANT) -> Derivation:
    """A value put together from fields, each under a step of `paths`."""
    by_step = defaultdict(list)
    for step, value in fields:
        by_step[step].append(value)
    if rest.shape:
        return either([struct((s, v) for s, found in by_step.items() for v in found), rest])
    shape = Shape({step: either(found) for step, found in by_step.items()}, rest)
    parts = [rest, *shape.fields.values()]
    if shape.size > _MOST_FIELDS or shape.depth > paths.DEEPEST:
        return apply(_TRANSFORM, parts)
    sources, kind, gaps = _summary(parts)
    return Derivation(sources, _outer(_TRANSFORM, kind, sources), gaps, None, shape)


def field(value: Derivation, step: str) -> Derivation:
    """What one field of the value holds."""
    if shape := value.shape:
        is_any = step in (paths.VALUES, paths.UNNAMED)
        near = shape.fields if is_any else (step, paths.VALUES, paths.UNNAMED)
        found = [shape.fields[n] for n in near if n in shape.fields and paths.may_meet(n, step)]
        if shape.rest.sources or shape.rest.gaps:
            found.append(field(shape.rest, step))
        return labelled(either(found), _TRANSFORM)
    if not has_fields(value):
        return value if value.kind is not _COPY else labelled(value, _TRANSFORM)
    uses = uses_of(value)
    is_small = len(uses) <= _MOST_USES_OF_A_SOURCE * len(value.sources)
    if not is_small or any(len(use[1]) >= paths.DEEPEST for use in uses):
        return apply(_TRANSFORM, [value])
    within = [(u[0], (*u[1], step), _INTACT, "") if u[2] is _INTACT else u for u in uses]
    kind = _outer(_TRANSFORM, value.kind, value.sources)
    return Derivation(value.sources, kind, value.gaps, frozenset(within))


def at(value: Derivation, path: Path) -> Derivation:
    for step in path:
        value = field(value, step)
    return value


def settled(
    start: Sequence[Derivation], again: Callable[[Sequence[Derivation]], Sequence[Derivation]]
) -> Sequence[Derivation]:
    """Values that feed themselves, as in a recursive query or a fold.

    Fields can nest without end, so one that is still changing after some rounds is blurred.
    """
    values, rounds, endless = start, 0, set[int]()
    while True:
        found = [either(pair) for pair in zip(values, again(values), strict=True)]
        found = [blurred(each) if n in endless else each for n, each in enumerate(found)]
        changed = {n for n, each in enumerate(found) if each != values[n]}
        if not changed:
            return found
        values, rounds = found, rounds + 1
        if rounds >= _ROUNDS_WITH_FIELDS:
            endless |= changed
