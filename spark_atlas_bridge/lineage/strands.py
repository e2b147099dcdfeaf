"""From a derivation to the column lineage that is kept, and back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from spark_atlas_bridge.lineage import derivation
from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.functions import is_decryption
from spark_atlas_bridge.lineage.model import IMPLIED_EFFECTS, ColumnId, ColumnLineage, Kind, Strand
from spark_atlas_bridge.lineage.paths import Path

_MASK = Kind.MASK
_CONCEALED = (Kind.HASH, Kind.MASK)
_KINDS = {Effect.HASHED: Kind.HASH, Effect.MASKED: Kind.MASK, Effect.ENCRYPTED: Kind.MASK}


def recorded(target: ColumnId, value: Derivation, expression: str) -> ColumnLineage:
    sources, kind = tuple(sorted(value.sources)), value.kind
    is_mask = kind is _MASK  # with no strands, it would be taken to be reversible
    if is_mask or value.uses is not None or value.shape:
        fields, implied = sorted(_strands(value)), IMPLIED_EFFECTS[kind]
        if is_mask or any(s.target or s.path or s.effect is not implied for s in fields):
            return ColumnLineage(target, sources, kind, expression, tuple(fields))
    return ColumnLineage(target, sources, kind, expression)


def _strands(value: Derivation, path: Path = ()) -> Iterator[Strand]:
    shape = value.shape
    for use in derivation.uses_of(shape.rest if shape else value):
        yield Strand(path, *use)
    for step, inner in shape.fields.items() if shape else ():
        yield from _strands(inner, (*path, step))


def replayed(
    column: ColumnLineage, behind: Callable[[ColumnId], Derivation] = derivation.read
) -> Derivation:
    """The value that a recorded flow gives its target, if its sources hold what `behind` says."""
    placed = []
    for strand in column.strands():
        value = derivation.at(behind(strand.source), strand.path)
        decrypts = not strand.function or is_decryption(strand.function)
        if strand.effect is Effect.OPENED and decrypts and column.kind not in _CONCEALED:
            value = derivation.decrypted([value], strand.function)
        elif strand.effect is not Effect.INTACT:
            kind = _KINDS.get(strand.effect, Kind.TRANSFORM)
            value = derivation.apply(kind, [value], strand.effect, strand.function)
        placed.append((strand.target, value))
    value = _put_together(placed)
    if column.kind in _CONCEALED and value.sources:
        return derivation.relabelled(value, column.kind)
    if column.kind is Kind.COPY and column.fields and value.sources:  # only its fields have moved
        copied = derivation.either([behind(source) for source in column.sources])
        return derivation.relabelled(value, copied.kind)
    return derivation.labelled(value, column.kind)


def _put_together(placed: Sequence[tuple[Path, Derivation]]) -> Derivation:
    within = defaultdict(list)
    for path, value in placed:
        if path:
            within[path[0]].append((path[1:], value))
    rest = derivation.either([value for path, value in placed if not path])
    fields = [(step, _put_together(found)) for step, found in within.items()]
    return derivation.struct(fields, rest) if fields else rest
