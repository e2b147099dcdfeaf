"""The graph's edges at one moment. Only the flows that a question touches are read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from functools import cache, lru_cache, partial
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.answers.following import ByPath, Reached, beyond
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.lineage.concealers import effect_of
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import Gap, Operation
from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.store import Store, adjacency
from spark_atlas_bridge.store.adjacency import Neighbours
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import FlowState, Scope
from spark_atlas_bridge.store.runs import Runs
from spark_atlas_bridge.store.strands import EdgeStrand, decoded


class Direction(Enum):
    UPSTREAM = "upstream"
    DOWNSTREAM = "downstream"


class FieldFlow(NamedTuple):
    """What an edge does with one field. Either end may be a whole column."""

    source: str
    target: str
    kind: str  # as `Edge.source_kind`


# A wide walk makes tens of thousands of these, and slots are quicker than named tuples.
@dataclass(slots=True, eq=False)
class Edge:
    """One flow's way from `near`, where the walk stands, to `far`."""

    near: Node
    far: Node
    process: FlowState  # as one job runs it
    kind: str = ""  # a value of `Kind`; empty between tables
    expression: str = ""
    strands: tuple[EdgeStrand, ...] = ()  # from source to target, whichever is near
    fields: tuple[FieldFlow, ...] = ()  # those that the walk took, unless it joins whole columns

    @property
    def source_kind(self) -> str:
        """What becomes of this source: readable, mask, hash or derived. Empty between tables."""
        return _source_kind(self.strands)

    @property
    def last_run(self) -> int:
        return self.process.last_run

    @property
    def superseded(self) -> bool:
        return not self.process.is_current

    @property
    def key(self) -> tuple[int, str, str, str]:
        """The same each time that the edge is read."""
        return self.process.id, self.near.place, self.far.place, self.kind


class Unknown(NamedTuple):
    """A gap in a flow, as an edge that may exist: `edge.far` is where its output is unclear."""

    edge: Edge
    reason: str


VIEWS = frozenset({Operation.CREATE_VIEW.value, Operation.ALTER_VIEW.value})
# These move data, and say nothing of its columns unless those were paired.
UNMAPPED = (Operation.LOCATION.value, Operation.LOAD_DATA.value, Operation.LINK.value)
NO_COLUMNS = Gap("the data moved with no record of its columns")


@lru_cache(maxsize=1024)
def _source_kind(strands: tuple[EdgeStrand, ...]) -> str:
    effects = {each.effect for each in strands}
    return next((effect.kind for effect in Effect if effect in effects), "")  # the most shown first


def _concealed(concealers: Sequence[str], text: str) -> tuple[EdgeStrand, ...]:
    return tuple(
        s._replace(effect=effect_of(s.effect, s.function, concealers)) for s in decoded(text)
    )


def _ends(strand: EdgeStrand, direction: Direction) -> tuple[Path, Path]:
    """The near one, and then the far one."""
    is_upstream = direction is Direction.UPSTREAM
    return (strand.target, strand.path) if is_upstream else (strand.path, strand.target)


@contextmanager
def reading(store: Store, scope: Scope, concealers: Sequence[str] = ()) -> Iterator[Edges]:
    with store.database.snapshot():
        yield Edges(store, scope, concealers=concealers)


class Edges:
    """Every method gives the edges of ended flows too, and leaves the choice to the question."""

    def __init__(
        self, store: Store, scope: Scope, withdrawn: bool = False, concealers: Sequence[str] = ()
    ) -> None:
        self._decoded = cache(partial(_concealed, concealers)) if concealers else decoded
        self.scope = scope
        self.runs = Runs(store.database, scope.at)
        self._store = store
        self._withdrawn = withdrawn
        self._flows: dict[int, list[FlowState]] = {}  # by lineage
        self._names: dict[int, str] = {}
        self.has_met_fields = False
        self._reached = Reached()
        self._strands: dict[tuple[str, Direction], ByPath[tuple[Edge, EdgeStrand]]] = {}
        self._gaps: dict[Direction, dict[int, list[tuple[FlowState, Gap]]]] = {
            direction: {} for direction in Direction
        }

    def with_old_names(self) -> Edges:
        """The same graph, where a renamed table also has the readers that it had before."""
        edges = Edges(self._store, self.scope, withdrawn=True)
        edges._reached = self._reached  # so that both give the same fields
        return edges

    def next_to(self, level: Sequence[Node], direction: Direction) -> list[Edge]:
        """Tables lead to tables and columns to columns; a level holds only one of the two."""
        upstream = direction is Direction.UPSTREAM
        if level and level[0].column:
            return self._edges(Neighbours.SOURCES if upstream else Neighbours.TARGETS, level)
        return self._edges(Neighbours.INPUTS if upstream else Neighbours.READERS, level)

    def across(self, level: Sequence[Node], direction: Direction) -> list[Edge]:
        """As `next_to`, but from field to field, and with only the strands that join the two."""
        found: list[Edge] = []
        for edge in self.next_to([node for node in level if not node.path], direction):
            strands = edge.strands
            if len(strands) > 1 or (strands and (strands[0].target or strands[0].path)):
                found += self._split(edge.near, [(edge, each) for each in strands], direction)
            else:
                found.append(edge)
        if fields := [node for node in level if node.path]:
            self._read_strands(fields, direction)
            for node in fields:
                met = self._strands[node.key, direction].overlapping(node.path)
                found += self._split(node, met, direction)
        return found

    def filtering_on(self, columns: Sequence[Node]) -> list[Edge]:
        """The edges to tables whose rows the columns only choose or arrange."""
        return self._edges(Neighbours.FILTERS, columns)

    def through_star(self, columns: Sequence[Node]) -> list[Edge]:
        """The edges to views and positional inserts that take the columns' tables through `*`."""
        return self._edges(Neighbours.STAR_READERS, columns)

    def unknown(self, level: Sequence[Node], direction: Direction) -> list[Unknown]:
        """The gaps that may hide more edges from the level."""
        upstream, gaps = direction is Direction.UPSTREAM, self._gaps[direction]
        if unread := {node.row for node in level if node.row not in gaps}:
            self._read_gaps(unread, direction)
        return [
            Unknown(
                Edge(node, Node(flow.output, self._names[flow.output], gap.column), flow),
                gap.reason,
            )
            for node in level
            for flow, gap in gaps[node.row]
            if (node.column or gap is not NO_COLUMNS)
            and not (upstream and node.column and gap.column not in ("", node.column))
        ]

    def _split(
        self, near: Node, met: Iterable[tuple[Edge, EdgeStrand]], direction: Direction
    ) -> list[Edge]:
        self.has_met_fields = True
        taken: dict[tuple[Edge, Node], list[EdgeStrand]] = defaultdict(list)
        for edge, strand in met:
            here, there = _ends(strand, direction)
            rest = beyond(near.path, here, strand.effect)
            taken[edge, self._reached.field(near, edge.far, there, rest)].append(strand)
        return [
            Edge(near, far, edge.process, edge.kind, edge.expression, tuple(strands))
            for (edge, far), strands in taken.items()
        ]

    def _read_strands(self, fields: Sequence[Node], direction: Direction) -> None:
        unread = {n.key: n for n in fields if (n.key, direction) not in self._strands}
        self._strands.update(((key, direction), ByPath()) for key in unread)
        for edge in self.next_to(list(unread.values()), direction):
            for strand in edge.strands:
                tree = self._strands[edge.near.key, direction]
                tree.add(_ends(strand, direction)[0], (edge, strand))

    def _edges(self, which: Neighbours, level: Sequence[Node]) -> list[Edge]:
        rows = adjacency.neighbours(self._store.database, which, [node.key for node in level])
        self._read({row[1] for row in rows}, {row[2] for row in rows if row[2]})
        flows, names, read = self._flows, self._names, self._decoded
        return [
            Edge(
                level[at],
                Node(row := far or flow.output, names[row], column),
                flow,
                kind,
                text,
                read(strands),
            )
            for at, lineage, far, column, kind, text, strands in rows
            for flow in flows[lineage]
        ]

    def _read_gaps(self, datasets: set[int], direction: Direction) -> None:
        gaps = self._gaps[direction]
        gaps.update((dataset, []) for dataset in datasets)
        rows = adjacency.with_gaps(self._store.database, datasets, direction is Direction.UPSTREAM)
        self._read({row[1] for row in rows})
        for dataset, lineage, text, has_columns in rows:
            stated = codec.decode(tuple[Gap, ...], text)
            for flow in self._flows[lineage]:
                unmapped = (NO_COLUMNS,) if flow.operation in UNMAPPED and not has_columns else ()
                gaps[dataset] += [(flow, gap) for gap in (*stated, *unmapped)]

    def _read(self, lineages: set[int], datasets: Iterable[int] = ()) -> None:
        """Reads the flows of these lineages, and the names of their outputs and of `datasets`."""
        named = set(datasets)
        if unread := sorted(each for each in lineages if each not in self._flows):
            self._flows.update((lineage, []) for lineage in unread)
            for flow in self._store.processes.states(unread, self.scope, self._withdrawn):
                self._flows[flow.lineage].append(flow)
                named.add(flow.output)
        if unnamed := sorted(each for each in named if each not in self._names):
            self._names.update(Names(self._store.database).of(unnamed))
