"""Layers and their order, from Graphviz's `dot`.

The page gives the coordinates itself, as they change whenever a table is opened or revealed.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable
from contextlib import closing
from itertools import accumulate
from threading import Lock
from typing import NamedTuple

# `dot` cuts an edge at each layer that it crosses, and ordering costs more than the square of the
# number of pieces. Past these many it makes fewer rounds, and then leaves the longest edges out.
_PIECES_FOR_FULL_EFFORT = 400
_MOST_PIECES = 3000
_GRAPHVIZ = Lock()  # it keeps global state, and a collector answers in several threads

Pair = tuple[int, int]


class Place(NamedTuple):
    layer: int
    height: float  # within the layer, from 0 to 1


def places(count: int, edges: Iterable[Pair]) -> list[Place]:
    """For tables numbered from 0."""
    pairs = sorted({(source, target) for source, target in edges if source != target})
    layers = [layer for layer, _ in _dot(count, pairs, "phase=1")]
    by_length = sorted((abs(layers[pair[0]] - layers[pair[1]]), pair) for pair in pairs)
    pieces = list(accumulate(length for length, _ in by_length))
    kept = sorted(pair for _, pair in by_length[: bisect(pieces, _MOST_PIECES)])
    effort = 1 if max(pieces, default=0) <= _PIECES_FOR_FULL_EFFORT else 0.1
    ordered = _dot(count, kept, f"phase=2 mclimit={effort}")
    last = dict(sorted(ordered))  # the highest order in each layer
    return [
        Place(layer, round((order + 0.5) / (last[rank] + 1), 5))
        for layer, (rank, order) in zip(layers, ordered, strict=True)
    ]


def _dot(count: int, pairs: list[Pair], settings: str) -> list[Pair]:
    """Each node's rank and order. Phase 1 of `dot` finds the first, and phase 2 the second."""
    statements = " ".join([*map(str, range(count)), *(f"{a}->{b}" for a, b in pairs)])
    # With no labels, Graphviz loads no fonts.
    text = f'digraph {{{settings} nslimit1=2 node[label=""] {statements}}}'
    import pygraphviz  # 8 MB, which a collector needs only once its page is opened

    with _GRAPHVIZ, closing(pygraphviz.AGraph(string=text)) as graph:
        graph.layout("dot")
        found = (graph.get_node(number).attr for number in range(count))
        return [(int(each["rank"]), int(each["order"] or 0)) for each in found]
