"""Everything upstream or downstream of a table, column or field."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from spark_atlas_bridge.answers.basis import Basis, at_most_ten, basis
from spark_atlas_bridge.answers.edges import Direction, Edge, Edges, reading
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.answers.steps import Step, by_column, mark_states
from spark_atlas_bridge.answers.trails import Overwritten, Trails
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.words import counted

_BY_CONCEALMENT = ("", Kind.COPY, Kind.TRANSFORM, Kind.AGGREGATE, Kind.MASK, Kind.HASH)


def concealment(kind: str) -> int:
    """Orders kinds from the one that shows most of a value. An unknown one may show all of it."""
    return _BY_CONCEALMENT.index(kind) if kind in _BY_CONCEALMENT else 0


@dataclass(frozen=True, slots=True)
class Walk:
    """Iterates over `steps`: nearest first, each once, and without the start."""

    direction: Direction
    start: Step
    steps: list[Step]
    overwritten: list[Overwritten]  # where the walk stopped, though rows had gone further
    basis: Basis

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)


def walk(
    store: Store,
    scope: Scope,
    start: Node,
    direction: Direction,
    depth: int | None = None,
    concealers: Sequence[str] = (),
) -> Walk:
    """Follows current flows, and passes through emptied tables whose rows were copied onward."""
    require_depth(depth)
    with reading(store, scope, concealers) as edges:
        walker = _Walker(edges, direction, depth)
        reached = walker.reach(start)
        if start.column:
            mark_states(reached, direction)
        if edges.has_met_fields:
            reached = by_column(reached, direction)
        overwritten = sorted(walker.trails.overwritten.values())
        flows = {edge.process for step in reached for edge in step.via}
        flows.update(gap.edge.process for step in reached for gap in step.gaps)
        cuts = [*at_most_ten(overwritten), *_cuts(reached, depth, walker.left_out)]
        rests_on = basis(store, scope, ((f.job, f.last_run) for f in flows), cuts, start)
    return Walk(direction, reached[0], reached[1:], overwritten, rests_on)


def require_depth(depth: int | None) -> None:
    if depth is not None and depth < 1:
        raise UsageError("The depth must be 1 or more. Leave it out for no limit.")


class _Walker:
    """Makes a step for each field that it reaches, as each has its own ways onward."""

    def __init__(self, edges: Edges, direction: Direction, depth: int | None) -> None:
        self._edges = edges
        self._direction = direction
        self._is_upstream = direction is Direction.UPSTREAM
        self._depth = depth
        self._reached: dict[str, Step] = {}
        # Downstream, these had the rows only for a time, so only their readers of that time count.
        self._passed_through: set[str] = set()
        self._taken: set[object] = set()  # their edges, which a later way to them meets again
        self.left_out: list[Edge] = []  # of ended flows
        self.trails = Trails(edges, self._ways_to if self._is_upstream else None)

    def reach(self, start: Node) -> list[Step]:
        """Searches again while trails turn up, as they may lead on from steps already made."""
        while True:
            known = len(self.trails.passed)
            self._search(start)
            if self._is_upstream:  # a longer way to a table may be the one that its rows took
                self.trails.reconsider()
                for edge in self.left_out:
                    self.trails.follow(edge)
            if len(self.trails.passed) == known:
                return sorted(self._reached.values(), key=attrgetter("depth"))

    def _ways_to(self, node: Node) -> list[Edge]:
        return self._reached[node.place].via

    def _search(self, start: Node) -> None:
        self._reached, self.left_out = {start.place: Step(start, 0)}, []
        self._passed_through, self._taken = set(), set()
        level = [start]
        while level:
            for unknown in self._edges.unknown(level, self._direction):
                if self._counts(unknown.edge):
                    self._reached[unknown.edge.near.place].add_gap(unknown)
            edges = self._edges.across(level, self._direction)
            level = [edge.far for edge in edges if self._counts(edge) and self._take(edge)]

    def _counts(self, edge: Edge) -> bool:
        if self._passed_through and edge.near.place in self._passed_through:
            return edge.key in self.trails.passed
        if edge.process.is_current or self.trails.follow(edge):
            return True
        self.left_out.append(edge)
        return False

    def _take(self, edge: Edge) -> bool:
        """Returns whether the walk has yet to go on from the edge's far end."""
        near, key = self._reached[edge.near.place], edge.far.place
        if near.depth == self._depth:
            near.cut = True
            return False
        is_current, passing = edge.process.is_current, self._passed_through
        holds_rows = self._is_upstream or (
            edge.key in self.trails.holding if edge.near.place in passing else is_current
        )
        step = self._reached.get(key)
        is_new = step is None
        goes_on = is_new or (holds_rows and key in passing)
        if step is None:
            step = self._reached[key] = Step(edge.far, near.depth + 1, [edge])
            if not holds_rows:
                passing.add(key)
        elif not (self._taken and edge.key in self._taken):
            _add_way(step, edge)
        if edge.near.place in passing:
            self._taken.add(edge.key)
        if holds_rows:
            passing.discard(key)
        if self._is_upstream:
            near.emptied |= not (is_current or edge.process.is_former_location)
        elif step.depth:  # a current flow may have brought the rows as well
            step.emptied = not is_current and (is_new or step.emptied)
        return goes_on


def _add_way(step: Step, edge: Edge) -> None:
    """The ways from one column stay together, with the least concealing first."""
    via, at = step.via, len(step.via)
    while at and via[at - 1].near is edge.near:
        at -= 1
    if at == len(via):
        via.append(edge)
        return
    # Of one job's flows that differ only elsewhere, the last to run stands for all.
    ways = sorted([*via[at:], edge], key=lambda each: (each.process.ran, each.last_run))
    latest = {_way(each): each for each in ways}
    via[at:] = sorted(latest.values(), key=lambda each: (concealment(each.kind), each.process.job))


def _way(edge: Edge) -> tuple[object, ...]:
    flow = edge.process
    return flow.process_key, flow.job, flow.cluster, edge.kind, edge.strands


def _cuts(steps: Sequence[Step], depth: int | None, left_out: Sequence[Edge]) -> Iterator[str]:
    if cut := sum(step.cut for step in steps):
        yield f"It was cut at depth {depth}, with more beyond {counted(cut, 'name')}."
    if gaps := sum(bool(step.gaps) for step in steps):
        yield f"There may be more behind the gaps at {counted(gaps, 'name')}."
    shown = {step.node.key for step in steps}
    left_out = [edge for edge in left_out if not edge.process.has_moved]
    ended = {
        e.process for e in left_out if e.far.key not in shown and not e.process.output_is_dropped
    }
    if ended:
        yield f"It leaves out {counted(len(ended), 'ended flow')}, which --as-of can show."
