"""Everything upstream or downstream of a table or column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from spark_atlas_bridge.answers.edges import Direction, Edge, Edges, Unknown, reading
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.derivation import effect
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.store import Store

CONCEALING = frozenset({Kind.HASH.value, Kind.MASK.value})


@dataclass(slots=True)
class Step:
    """A table or column that the walk reached, in `depth` steps at the least."""

    node: Node
    depth: int
    via: list[Edge] = field(default_factory=list)  # every way here; the first is a shortest
    gaps: tuple[Unknown, ...] = ()  # why there may be more beyond it
    concealed: bool = False  # every way between it and the start leaves the value hashed or masked
    cut: bool = False  # more lies beyond it, past the depth limit

    @property
    def name(self) -> str:
        return self.node.name


@dataclass(frozen=True, slots=True)
class Walk:
    """Iterates over `steps`: nearest first, each once, and without the start."""

    direction: Direction
    start: Step
    steps: list[Step]

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)


def walk(store: Store, start: Node, direction: Direction, depth: int | None = None) -> Walk:
    """Superseded flows are followed too, as the data that they moved may still be there."""
    require_depth(depth)
    with reading(store.database) as edges:
        first, *steps = _reach(edges, start, direction, depth)
    if start.column:
        _mark_concealed(start, steps, direction)
    return Walk(direction, first, steps)


def _reach(edges: Edges, start: Node, direction: Direction, depth: int | None) -> list[Step]:
    reached = {start.key: Step(start, 0)}
    level, distance = [start], 0
    while level:
        for unknown in edges.unknown(level, direction):
            reached[unknown.edge.near.key].gaps += (unknown,)
        fresh = []
        for edge in edges.next_to(level, direction):
            if distance == depth:
                reached[edge.near.key].cut = True
            elif step := reached.get(edge.far.key):
                _add_way(step, edge)
            else:
                reached[edge.far.key] = Step(edge.far, distance + 1, [edge])
                fresh.append(edge.far)
        level, distance = fresh, distance + 1
    return list(reached.values())


def require_depth(depth: int | None) -> None:
    if depth is not None and depth < 1:
        raise UsageError("The depth must be 1 or more. Leave it out for no limit.")


def _add_way(step: Step, edge: Edge) -> None:
    """A process has a flow for each set of sources that it gave a column: the newest stands."""
    last = step.via[-1] if step.via else None
    if not last or (last.process, last.near, last.kind) != (edge.process, edge.near, edge.kind):
        step.via.append(edge)
    elif edge.last_run > last.last_run:
        step.via[-1] = edge


def _mark_concealed(start: Node, steps: Sequence[Step], direction: Direction) -> None:
    """A value can be read again where it is decrypted, unless it was also hashed or masked."""
    ways: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for step in steps:
        for edge in step.via:
            ways[effect(edge.kind, edge.expression)][edge.near.key].append(step.node.key)
    shows, decrypts, encrypts = ways["shows"], ways["decrypts"], ways["encrypts"]
    readable = _closure([start.key], shows, decrypts)
    if decrypts and direction is Direction.DOWNSTREAM:
        held = _closure([start.key], shows, decrypts, encrypts)
        readable |= _closure([far for key in held for far in decrypts[key]], shows)
    elif decrypts:
        ciphertexts = [far for key in readable for far in decrypts[key]]
        readable |= _closure(ciphertexts, shows, decrypts, encrypts)
    for step in steps:
        step.concealed = step.node.key not in readable


def _closure(keys: list[str], *ways: Mapping[str, list[str]]) -> set[str]:
    reached, waiting = set(keys), list(keys)
    while waiting:
        key = waiting.pop()
        for way in ways:
            for far in way.get(key, ()):
                if far not in reached:
                    reached.add(far)
                    waiting.append(far)
    return reached
