"""What a process or a column lineage has ever done with each of its inputs.

It only grows. One entity stands for all writes between its ends, and rows that one of them left
readable may have been copied on, so a later write that hashes them must not withdraw their tags.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.destinations.atlas import pieces
from spark_atlas_bridge.destinations.atlas.times import Facts
from spark_atlas_bridge.destinations.entities import Name
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    ColumnLineage,
    DatasetId,
    Kind,
    Lineage,
    implied_effect,
)
from spark_atlas_bridge.lineage.paths import Path

PREFIX = "bridgeUses"


class Use(NamedTuple):
    target: Path
    path: Path
    effect: Effect

    def stops(self, kinds: Collection[str]) -> bool:
        """What is encrypted can be read again further on, where the tag must then arrive."""
        return self.effect.kind in kinds and self.effect is not Effect.ENCRYPTED


Uses = dict[str, frozenset[Use]]
"""By `key` of each input."""

_ANYWHERE = frozenset({Use((), (), Effect.READABLE)})


def key(name: Name) -> str:
    """The last word of a name, which outlasts its table's rename. Namesakes share their uses."""
    return name.qualified.partition("@")[0].rpartition(".")[2]


def of_column(column: ColumnLineage, names: Mapping[ColumnId, Name | None], has_gap: bool) -> Uses:
    found = defaultdict(set)
    for strand in column.strands():
        if name := names[strand.source]:
            found[key(name)].add(Use(strand.target, strand.path, strand.effect))
    return {each: _ANYWHERE if has_gap else frozenset(uses) for each, uses in found.items()}


def of_table(lineage: Lineage, names: Mapping[DatasetId, Name]) -> Uses:
    """An input that fills no column only shapes the rows."""
    if lineage.gaps or not lineage.columns:
        return {key(names[each]): _ANYWHERE for each in lineage.inputs}
    found = {key(names[each]): {Use((), (), Effect.DERIVED)} for each in lineage.inputs}
    for strand in (strand for column in lineage.columns for strand in column.strands()):
        if strand.source.dataset in lineage.inputs:
            found[key(names[strand.source.dataset])].add(Use((), (), strand.effect))
    shown = {e for e, uses in found.items() if any(u.effect.kind == "readable" for u in uses)}
    return {each: _ANYWHERE if each in shown else frozenset(uses) for each, uses in found.items()}


def joined(parts: Iterable[Uses]) -> Uses:
    found: Uses = defaultdict(frozenset)
    for each, uses in (item for part in parts for item in part.items()):
        found[each] |= uses
    return dict(found)


def read(facts: Facts, inputs: Iterable[Name]) -> Uses:
    """An input that is not listed, as it has been renamed, may be read anywhere."""
    if not pieces.has(facts, PREFIX):
        return dict.fromkeys(map(key, inputs), _implied(facts))
    try:
        found = {
            each: frozenset(Use(tuple(t), tuple(path), Effect(effect)) for t, path, effect in rows)
            for each, rows in pieces.read(facts, PREFIX)
        }
    except (ValueError, TypeError):
        found = {}
    return {each: found.get(each) or _ANYWHERE for each in map(key, inputs)}


def written(facts: Facts, uses: Uses) -> Facts:
    """Nothing is added where `kind` says it all."""
    facts, implied = pieces.without(facts, PREFIX), _implied(facts)
    if all(each == implied for each in uses.values()):
        return facts
    rows = sorted((each, sorted(found)) for each, found in uses.items())
    return pieces.written(facts, PREFIX, rows) or pieces.written(facts, PREFIX, []) or facts


def _implied(facts: Facts) -> frozenset[Use]:
    if "kind" not in facts:
        return _ANYWHERE
    effect = implied_effect(codec.member(Kind, facts["kind"]), facts.get("expression", ""))
    return frozenset({Use((), (), effect)})
