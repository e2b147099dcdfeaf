"""What a walk reaches: first each field apart, and then gathered by column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from spark_atlas_bridge.answers.edges import Direction, Edge, FieldFlow, Unknown
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.lineage.effects import Effect, prevails
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.lineage.paths import Path

READABLE, CONCEALED, DERIVED = _STATES = ("readable", "concealed", "derived")
_STATE_OF = {e: e.kind if e.kind in _STATES else CONCEALED for e in Effect}
CONCEALING = frozenset({Kind.HASH.value, Kind.MASK.value})


class Field(NamedTuple):
    name: str
    state: str


@dataclass(slots=True)
class Step:
    """A table or column that the walk reached, in `depth` steps at the least."""

    node: Node
    depth: int
    via: list[Edge] = field(default_factory=list)  # every way here; the first is a shortest
    gaps: tuple[Unknown, ...] = ()  # why there may be more beyond it
    concealed: bool = False  # it was hashed or masked, and no way leaves it readable
    cut: bool = False  # more lies beyond it, past the depth limit
    emptied: bool = False  # it has been dropped or emptied since the rows passed through it
    state: str = ""  # of a column: readable, concealed or derived, by the way that shows most
    fields: tuple[Field, ...] = ()  # the parts of it that were reached; empty for all of it

    @property
    def name(self) -> str:
        return self.node.name

    def add_gap(self, gap: Unknown) -> None:
        said = (gap.reason, gap.edge.far, gap.edge.process.job)
        if all((each.reason, each.edge.far, each.edge.process.job) != said for each in self.gaps):
            self.gaps += (gap,)


def own_kind(source_kind: str, kind: str) -> str:
    """One word for a source: its own kind, or if it is readable what its column's says of that."""
    if source_kind not in ("", READABLE):
        return source_kind
    return Kind.TRANSFORM.value if kind in CONCEALING else kind


def mark_states(steps: Sequence[Step], direction: Direction) -> None:
    """Follows what each way does to the value. The start comes first, and then the nearest."""
    onward: dict[str, list[Edge]] = defaultdict(list)
    for step in steps:
        for edge in step.via:
            onward[edge.near.place].append(edge)
    turns = _DOWNSTREAM if direction is Direction.DOWNSTREAM else _UPSTREAM
    reached: dict[Effect, set[str]] = {effect: set() for effect in Effect}
    waiting = [(steps[0].node.place, Effect.INTACT)]
    reached[Effect.INTACT].add(waiting[0][0])
    while waiting:
        place, held = waiting.pop()
        after = turns[held]
        for edge in onward.get(place, ()):
            for strand in edge.strands:
                if edge.far.place not in (places := reached[effect := after[strand.effect]]):
                    places.add(edge.far.place)
                    waiting.append((edge.far.place, effect))
    states = {place: _STATE_OF[effect] for effect in reversed(Effect) for place in reached[effect]}
    concealed = set()
    for step in steps:
        step.state = states.get(step.node.place, READABLE)
        if step.state == CONCEALED or (
            step.state == DERIVED
            and any(e.kind in CONCEALING or e.near.place in concealed for e in step.via)
        ):
            step.concealed = True
            concealed.add(step.node.place)


# A hash ranks with a mask and what is intact with what is readable, so a walk tells none apart.
_ALIKE = {Effect.READABLE: Effect.INTACT, Effect.MASKED: Effect.HASHED}


def _in_turn(earlier: Effect, later: Effect) -> Effect:
    effect = later if prevails(later, earlier) else earlier
    return _ALIKE.get(effect, effect)


_DOWNSTREAM = {held: {met: _in_turn(held, met) for met in Effect} for held in Effect}
_UPSTREAM = {held: {met: _in_turn(met, held) for met in Effect} for held in Effect}


def by_column(steps: Sequence[Step], direction: Direction) -> list[Step]:
    """One step for each column. The start, which is first, keeps only what lies within it."""
    start = steps[0].node
    groups: dict[Node | None, list[Step]] = defaultdict(list)
    for step in steps:
        node = step.node
        groups[None if node.is_within(start) else node.at(()) if node.path else node].append(step)
    columns = {s.node.place: column or start for column, group in groups.items() for s in group}
    return [_gathered(group, columns, direction) for group in groups.values()]


def _gathered(parts: Sequence[Step], columns: dict[str, Node], direction: Direction) -> Step:
    state = min((each.state for each in parts), key=_STATES.index)
    step = Step(
        columns[parts[0].node.place],
        parts[0].depth,
        list(_ways((edge for each in parts for edge in each.via), columns, direction)),
        concealed=state != READABLE and any(each.concealed for each in parts),
        cut=any(each.cut for each in parts),
        emptied=all(each.emptied for each in parts),
        state=state,
        fields=_fields(parts),
    )
    for gap in (gap for each in parts for gap in each.gaps):
        step.add_gap(gap._replace(edge=replace(gap.edge, near=step.node)))
    return step


def _fields(parts: Sequence[Step]) -> tuple[Field, ...]:
    """Leaves out a field within another that shows as much."""
    ranks: dict[Path, int] = {each.node.path: _STATES.index(each.state) for each in parts}
    shown: dict[str, int] = {}
    for node in (each.node for each in parts):
        around = (ranks.get(node.path[:end], len(_STATES)) for end in range(len(node.path)))
        if all(ranks[node.path] < rank for rank in around):
            shown[node.name] = min(ranks[node.path], shown.get(node.name, len(_STATES)))
    if list(shown) == [parts[0].node.column_name]:
        return ()
    return tuple(Field(name, _STATES[rank]) for name, rank in sorted(shown.items()))


def _ways(edges: Iterable[Edge], columns: dict[str, Node], direction: Direction) -> Iterator[Edge]:
    """One edge for each flow between two columns, with the fields that it joins."""
    found: dict[object, list[Edge]] = defaultdict(list)
    for edge in edges:
        found[columns[edge.near.place], edge.process.id, edge.kind].append(edge)
    for same in found.values():
        first = same[0]
        yield replace(
            first,
            near=columns[first.near.place],
            far=columns[first.far.place],
            strands=tuple(dict.fromkeys(strand for each in same for strand in each.strands)),
            fields=tuple(sorted({flow for each in same for flow in _flows(each, direction)})),
        )


def _flows(edge: Edge, direction: Direction) -> Iterator[FieldFlow]:
    is_upstream = direction is Direction.UPSTREAM
    for strand in edge.strands:
        near = edge.near.at(
            max(edge.near.path, strand.target if is_upstream else strand.path, key=len)
        )
        if near.path or edge.far.path:
            source, target = (edge.far, near) if is_upstream else (near, edge.far)
            yield FieldFlow(source.name, target.name, strand.effect.kind)
