"""The strands of one edge, as the store keeps them beside it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import ColumnId, Lineage, Strand, implied_effect
from spark_atlas_bridge.lineage.paths import Path

_EFFECTS = {each.value: each for each in Effect}


class EdgeStrand(NamedTuple):
    """A `Strand` without its source column, which its edge names."""

    target: Path
    path: Path  # within the source
    effect: Effect
    function: str = ""


def edges_of(lineage: Lineage) -> Iterator[tuple[str, ColumnId, str, str, str]]:
    """For each edge: the target's name, the source, the kind, the expression and the strands."""
    is_each_once = len({column.target.name for column in lineage.columns}) == len(lineage.columns)
    found: dict[tuple[str, ColumnId, str], tuple[str, list[Strand]]] = {}
    for column in lineage.columns:
        target, kind, expression = column.target.name, column.kind.value, column.expression
        if is_each_once and not column.fields:  # as most are, so this spares making their strands
            effect = implied_effect(column.kind, expression).value
            yield from [(target, source, kind, expression, effect) for source in column.sources]
            continue
        for strand in column.strands():
            found.setdefault((target, strand.source, kind), (expression, []))[1].append(strand)
    yield from ((*key, text, _encoded(strands)) for key, (text, strands) in found.items())


def _encoded(strands: Iterable[Strand]) -> str:
    """One strand between whole columns is kept as its effect alone."""
    found = sorted({(s.target, s.path, s.effect.value, s.function) for s in strands})
    if len(found) == 1 and found[0] == ((), (), found[0][2], ""):
        return found[0][2]
    return json.dumps(found, separators=(",", ":"))


@lru_cache(maxsize=1024)
def decoded(text: str) -> tuple[EdgeStrand, ...]:
    """An effect that a newer release has added may show anything."""
    if not text:
        return ()
    rows = json.loads(text) if text.startswith("[") else [((), (), text, "")]
    return tuple(
        EdgeStrand(tuple(target), tuple(path), _EFFECTS.get(effect, Effect.OPENED), function)
        for target, path, effect, function, *_ in rows
    )
