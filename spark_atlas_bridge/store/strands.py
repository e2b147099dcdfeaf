"""The strands of one edge, as the store keeps them beside it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import ColumnId, Lineage, Strand
from spark_atlas_bridge.lineage.paths import Path

_EFFECTS = {each.value: each for each in Effect}


class EdgeStrand(NamedTuple):
    """A `Strand` without its source column, which its edge names."""

    target: Path
    path: Path  # within the source
    effect: Effect
    function: str = ""


def edges_of(lineage: Lineage) -> list[tuple[str, ColumnId, str, str, str]]:
    """For each edge: the target's name, the source, the kind, the expression and the strands."""
    found: dict[tuple[str, ColumnId, str], tuple[str, list[Strand]]] = {}
    for column in lineage.columns:
        for strand in column.strands():
            key = column.target.name, strand.source, column.kind.value
            found.setdefault(key, (column.expression, []))[1].append(strand)
    return [(*key, text, _encoded(strands)) for key, (text, strands) in found.items()]


def _encoded(strands: Iterable[Strand]) -> str:
    """Most edges have one strand between whole columns. That is kept as its effect alone."""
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
