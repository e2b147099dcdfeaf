"""The stored graph's edges, read for a whole level of a walk at a time."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.lineage.model import Gap, Operation
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.processes import stored_gaps


class Direction(Enum):
    UPSTREAM = "upstream"
    DOWNSTREAM = "downstream"


# A wide walk makes tens of thousands of these two, and slots are quicker than named tuples.
@dataclass(slots=True, eq=False)
class Process:
    output: int
    operation: str
    job: str
    user: str
    last_run: int  # epoch milliseconds
    superseded: int


@dataclass(slots=True, eq=False)
class Edge:
    """One process's way from `near`, where the walk stands, to `far`."""

    near: Node
    far: Node
    process: Process
    last_run: int
    superseded: int
    kind: str = ""  # a value of `Kind`; empty between tables
    expression: str = ""


class Unknown(NamedTuple):
    """A gap in a process, as an edge that may exist: `edge.far` is where its output is unclear."""

    edge: Edge
    reason: str


_Gaps = dict[int, list[tuple[Process, Gap]]]

# These move data, and say nothing of its columns unless a user paired them.
UNMAPPED = (Operation.LOCATION.value, Operation.LOAD_DATA.value, Operation.LINK.value)
_NO_COLUMNS = Gap("the data moved with no record of its columns")

# `n` is the level: a JSON array of the nodes' keys. CROSS JOIN keeps it the outer loop.
# Each query gives the position in the level and the process, then the far dataset if upstream.
_LEVEL = "json_each(?) n CROSS JOIN"
_DATASET, _COLUMN = "CAST(n.value AS INTEGER)", "substr(n.value, instr(n.value, ' ') + 1)"
_FLOW = "f.last_run, f.superseded, f.kind, f.expression"
_READERS = f"SELECT n.key, process, NULL FROM {_LEVEL} inputs ON dataset = {_DATASET}"
_FILTERS = f"""SELECT n.key, process, NULL
    FROM {_LEVEL} indirect ON (dataset, name) = ({_DATASET}, {_COLUMN})"""
_INPUTS = f"""SELECT n.key, p.id, dataset FROM {_LEVEL} processes p ON output = {_DATASET}
    CROSS JOIN inputs ON process = p.id"""
_TARGETS = f"""SELECT n.key, s.process, NULL, f.target, {_FLOW}
    FROM {_LEVEL} sources s ON (s.dataset, s.name) = ({_DATASET}, {_COLUMN})
    CROSS JOIN flows f ON (f.process, f.key) = (s.process, s.flow)"""
_SOURCES = f"""SELECT n.key, p.id, s.dataset, s.name, {_FLOW}
    FROM {_LEVEL} processes p ON output = {_DATASET}
    CROSS JOIN flows f ON (f.process, f.target) = (p.id, {_COLUMN})
    CROSS JOIN sources s ON (s.process, s.flow) = (f.process, f.key)"""


@contextmanager
def reading(database: Database) -> Iterator[Edges]:
    with database.snapshot():
        yield Edges(database)


class Edges:
    """Processes and names are read once, as that is quicker than joining them to every edge."""

    def __init__(self, database: Database) -> None:
        self._db = database
        rows = database.rows(
            "SELECT id, output, operation, job, user, last_run, superseded FROM processes"
        )
        self._processes = {row[0]: Process(*row[1:]) for row in rows}
        self._names: dict[int, str] = dict(database.rows("SELECT id, name FROM datasets"))

    def next_to(self, level: Sequence[Node], direction: Direction) -> list[Edge]:
        """Tables lead to tables and columns to columns; a level holds only one of the two."""
        upstream = direction is Direction.UPSTREAM
        if not (level and level[0].column):
            return self._between_tables(_INPUTS if upstream else _READERS, level)
        edges = []
        for row in self._rows(_SOURCES if upstream else _TARGETS, level):
            index, key, dataset, column, last_run, superseded, kind, expression = row
            near, process = level[index], self._processes[key]
            dataset = dataset or process.output
            far = Node(dataset, self._names[dataset], column)
            superseded |= process.superseded
            edges.append(Edge(near, far, process, last_run, superseded, kind, expression))
        return edges

    def filtering_on(self, columns: Sequence[Node]) -> list[Edge]:
        """To the tables whose rows the columns only choose or arrange."""
        return self._between_tables(_FILTERS, columns)

    def through_star(self, columns: Sequence[Node]) -> list[Edge]:
        """To the views and positional inserts that take the columns' tables through `*`."""
        starred = [node for node in columns if node.row in self._starred]
        return self._between_tables(f"{_READERS} WHERE star", starred)

    def unknown(self, level: Sequence[Node], direction: Direction) -> list[Unknown]:
        """The gaps that may hide more edges from the level."""
        upstream, gaps = direction is Direction.UPSTREAM, self._gaps[direction]
        return [
            Unknown(self._edge(node, process, process.output, gap.column), gap.reason)
            for node in level
            if node.row in gaps
            for process, gap in gaps[node.row]
            if (node.column or gap is not _NO_COLUMNS)
            and not (upstream and node.column and gap.column not in ("", node.column))
        ]

    def owners(self) -> dict[int, str]:
        """Of the datasets that have one."""
        return dict(self._db.rows("SELECT id, owner FROM datasets WHERE owner != ''"))

    @cached_property
    def _starred(self) -> set[int]:
        return {row for (row,) in self._db.rows("SELECT dataset FROM inputs WHERE star")}

    @cached_property
    def _gaps(self) -> dict[Direction, _Gaps]:
        """By the dataset from which a walk in each direction meets them."""
        written: _Gaps = defaultdict(list)
        read: _Gaps = defaultdict(list)
        for key, text, inputs, unmapped in self._db.rows(
            "SELECT id, gaps, (SELECT json_group_array(dataset) FROM inputs WHERE process = id),"
            f" operation IN {UNMAPPED} AND NOT EXISTS (SELECT 1 FROM flows WHERE process = id)"
            " AS unmapped FROM processes WHERE gaps != '[]' OR unmapped"
        ):
            process = self._processes[key]
            gaps = [(process, gap) for gap in stored_gaps(text)]
            gaps += [(process, _NO_COLUMNS)] if unmapped else []
            written[process.output] += gaps
            for dataset in json.loads(inputs):
                read[dataset] += gaps
        return {Direction.UPSTREAM: written, Direction.DOWNSTREAM: read}

    def _between_tables(self, query: str, level: Sequence[Node]) -> list[Edge]:
        edges = []
        for index, key, far in self._rows(query, level):
            process = self._processes[key]
            edges.append(self._edge(level[index], process, far or process.output))
        return edges

    def _edge(self, near: Node, process: Process, dataset: int, column: str = "") -> Edge:
        far = Node(dataset, self._names[dataset], column)
        return Edge(near, far, process, process.last_run, process.superseded)

    def _rows(self, query: str, level: Sequence[Node]) -> list[Any]:
        return self._db.rows(query, json.dumps([node.key for node in level]))
