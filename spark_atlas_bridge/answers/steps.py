"""What a walk reaches: first each field apart, and then gathered by column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from spark_atlas_bridge.answers import turns
from spark_atlas_bridge.answers.edges import Direction, Edge, FieldFlow, Unknown
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.lineage.states import WORDS, State

READABLE, _, CONCEALED, DERIVED = WORDS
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
    state: str = ""  # of a column: one of `WORDS`, by the way that shows most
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
    onward: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for step in steps:
        for edge in step.via:
            for strand in edge.strands:
                onward[edge.near.place].append((step.node.place, turns.OF_EFFECT[strand.effect]))
    for near, far in _beside_gaps(steps, direction):
        onward[near].append((far, turns.GAP))
    then = turns.THEN if direction is Direction.DOWNSTREAM else list(zip(*turns.THEN, strict=True))
    waiting = [(steps[0].node.place, turns.NONE)]
    reached = set(waiting)
    for place, so_far in waiting:
        for far, turn in onward.get(place, ()):
            if (found := (far, then[so_far][turn])) not in reached:
                reached.add(found)
                waiting.append(found)
    states: dict[str, State] = {}
    for place, turn in reached:
        if turns.OUTCOMES[turn] > states.get(place, 0):
            states[place] = turns.OUTCOMES[turn]
    concealed = set()
    for step in steps:
        step.state = states[step.node.place].word
        if step.state == CONCEALED or (
            step.state == DERIVED
            and any(e.kind in CONCEALING or e.near.place in concealed for e in step.via)
        ):
            step.concealed = True
            concealed.add(step.node.place)


def _beside_gaps(steps: Sequence[Step], direction: Direction) -> Iterator[tuple[str, str]]:
    """The pairs of places that a gap may join as well, so that nothing there passes for safe."""
    if not (gaps := [gap.edge for step in steps for gap in step.gaps]):
        return
    within: dict[object, list[str]] = defaultdict(list)
    for step in steps:
        node = step.node
        if direction is Direction.DOWNSTREAM:
            ends: set[object] = {node.key, node.whole_table.key}
        else:
            ends = {(edge.near.place, edge.process.process_key) for edge in step.via}
        for end in ends:
            within[end].append(node.place)
    for gap in gaps:
        near, is_downstream = gap.near.place, direction is Direction.DOWNSTREAM
        beyond = within[gap.far.key if is_downstream else (near, gap.process.process_key)]
        yield from ((near, far) for far in beyond)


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
    state = min((each.state for each in parts), key=WORDS.index)
    step = Step(
        columns[parts[0].node.place],
        parts[0].depth,
        list(_ways((edge for each in parts for edge in each.via), columns, direction)),
        concealed=state in (CONCEALED, DERIVED) and any(each.concealed for each in parts),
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
    ranks: dict[Path, int] = {each.node.path: WORDS.index(each.state) for each in parts}
    shown: dict[str, int] = {}
    for node in (each.node for each in parts):
        around = (ranks.get(node.path[:end], len(WORDS)) for end in range(len(node.path)))
        if all(ranks[node.path] < rank for rank in around):
            shown[node.name] = min(ranks[node.path], shown.get(node.name, len(WORDS)))
    if list(shown) == [parts[0].node.column_name]:
        return ()
    return tuple(Field(name, WORDS[rank]) for name, rank in sorted(shown.items()))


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
