"""What breaks if a table or column goes."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from spark_atlas_bridge.answers.edges import Direction, Edge, Edges, Process, reading
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.answers.walks import require_depth
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.store import Store

_VIEWS = frozenset({Operation.CREATE_VIEW.value, Operation.ALTER_VIEW.value})


class Reason(str, Enum):
    """How a process depends on what goes."""

    READS = "reads"  # the table
    VALUE = "value"  # a column is computed from the column
    INDIRECT = "indirect"  # it filters, joins, groups or sorts by the column
    STAR = "star"  # a view or a positional insert takes the column's table through `*`
    VIEW = "view"  # a view that names a missing column cannot be read at all
    GAP = "gap"  # it reads the table, and may use the column: its lineage is not fully known


class Breakage(NamedTuple):
    """A table or column that one process could no longer make, for want of `cause`."""

    name: str
    depth: int
    reason: Reason
    cause: str
    table: str
    operation: str
    job: str
    owner: str  # the table's, else the user who last ran the job
    last_run: int  # epoch milliseconds


def impact(store: Store, start: Node, depth: int | None = None) -> list[Breakage]:
    """Nearest first. A superseded flow no longer runs, so it cannot break."""
    require_depth(depth)
    broken: list[Breakage] = []
    with reading(store.database) as edges:
        owners = edges.owners()
        levels = islice(_levels(edges, start), min(depth or sys.maxsize, sys.maxsize))
        for distance, found in enumerate(levels, 1):
            level = [
                Breakage(
                    edge.far.name,
                    distance,
                    reason,
                    edge.near.name,
                    edge.far.table,
                    edge.process.operation,
                    edge.process.job,
                    owners.get(edge.far.row) or edge.process.user,
                    edge.last_run,
                )
                for reason, edge in found
            ]
            broken += sorted(level, key=attrgetter("name"))
    return broken


def _levels(edges: Edges, start: Node) -> Iterator[list[tuple[Reason, Edge]]]:
    """For each depth, the processes whose output first breaks there, each by its first way."""
    makers: dict[str, tuple[Process, ...]] = {}  # by the key of what breaks
    nodes = [start]
    while nodes:
        found, fresh = [], []
        for reason, dependents in _dependents(edges, nodes):
            for edge in dependents:
                known = makers.get(key := edge.far.key, ())
                if not (edge.superseded or edge.process in known):
                    makers[key] = (*known, edge.process)
                    found.append((reason, edge))
                    if not known and key != start.key:
                        fresh.append(edge.far)
        yield found
        nodes = fresh


def _dependents(edges: Edges, nodes: Sequence[Node]) -> Iterator[tuple[Reason, list[Edge]]]:
    """The surest reasons come first."""
    tables = [node for node in nodes if not node.column]
    columns = [node for node in nodes if node.column]
    values = edges.next_to(columns, Direction.DOWNSTREAM)
    views = [edge for edge in values if edge.process.operation in _VIEWS]
    yield Reason.VALUE, values
    yield Reason.INDIRECT, edges.filtering_on(columns)
    yield Reason.STAR, edges.through_star(columns)
    yield Reason.VIEW, [replace(edge, far=edge.far.whole_table) for edge in views]
    yield Reason.READS, edges.next_to(tables, Direction.DOWNSTREAM)
    yield Reason.GAP, [each.edge for each in edges.unknown(columns, Direction.DOWNSTREAM)]
