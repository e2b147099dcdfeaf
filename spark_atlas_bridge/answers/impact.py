"""What breaks if a table, column or field goes."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from spark_atlas_bridge.answers.basis import Basis, at_most_ten, basis
from spark_atlas_bridge.answers.edges import VIEWS, Direction, Edge, Edges, reading
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.answers.queries import Queries
from spark_atlas_bridge.answers.trails import Trails
from spark_atlas_bridge.answers.walks import require_depth
from spark_atlas_bridge.answers.watching import Watch
from spark_atlas_bridge.lineage.uses import UNKNOWN
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import FlowState, Scope
from spark_atlas_bridge.times import timestamp


class Reason(str, Enum):
    """How a process depends on what goes."""

    READS = "reads"  # the table
    VALUE = "value"  # a column is computed from the column
    INDIRECT = "indirect"  # it filters, joins, groups or sorts by the column
    STAR = "star"  # a view or a positional insert takes the column's table through `*`
    VIEW = "view"  # a view that names a missing column cannot be read at all
    GAP = "gap"  # it reads the table, and may use the column: its lineage is not fully known
    QUERY = "query"  # a query that writes nothing reads it
    QUERY_GAP = "query gap"  # such a query reads its table, and may use the column


class Breakage(NamedTuple):
    """A table or column that one job could no longer make, for want of `cause`.

    For a query, `name` is what it reads, and `owner` its user.
    """

    name: str
    depth: int
    reason: Reason
    cause: str
    table: str
    operation: str
    job: str
    owner: str  # the table's, else the user who last ran the job
    last_run: int  # epoch milliseconds
    fields: tuple[str, ...] = ()  # the parts of a column that break; empty for all of it
    user: str = ""  # who last ran the job, or who ran the queries
    reads: int | None = None  # how many queries


class Impact(list[Breakage]):
    """What breaks, nearest first."""

    name: str
    basis: Basis

    def __init__(self, broken: Iterable[Breakage], name: str, rests_on: Basis) -> None:
        super().__init__(broken)
        self.name = name
        self.basis = rests_on


def impact(store: Store, scope: Scope, start: Node, since: int, depth: int | None = None) -> Impact:
    """An ended flow may run again, so it counts, as a query does, if it ran at `since` or later."""
    require_depth(depth)
    with reading(store, scope) as edges:
        search = _Search(edges, start, since)
        levels = search.levels()
        found = list(islice(levels, min(depth or sys.maxsize, sys.maxsize)))
        cuts = search.notes()
        owners = Names(store.database).owners({e.far.table for level in found for _, e in level})
        broken = [
            each
            for distance, level in enumerate(found, 1)
            for each in sorted(
                search.breakages(level, distance, owners), key=attrgetter("name", "job")
            )
        ]
        asking = search.reached[: len(found) + 1]
        queries = Queries(store, scope, since)
        readers = list(_readers(queries, asking))
        cuts += at_most_ten(_older_readers(queries, asking, readers))
        counted = [each for each in readers if each.depth <= (depth or sys.maxsize)]
        broken = sorted([*broken, *counted], key=attrgetter("depth"))
        cuts += Watch(store, scope, since).notes()
        if any(levels) or len(counted) < len(readers):
            cuts.append(f"It was cut at depth {depth}, and more breaks beyond that.")
        runs = ((each.job, each.last_run) for each in broken)
        return Impact(broken, start.name, basis(store, scope, runs, cuts, start))


def _readers(queries: Queries, levels: Sequence[Sequence[Node]]) -> Iterator[Breakage]:
    """One for each name, job and user. Queries that need several names are under the nearest."""
    depths = {node: depth for depth, level in enumerate(levels, 1) for node in level}
    found: dict[tuple[str, str, str, Reason], Breakage] = {}
    listed = set()
    for each in queries.of(list(depths)):
        if each.tally in listed:
            continue
        listed.add(each.tally)
        node, (_, job, user, reads, last) = each.node, each.tally
        is_gap = node.column and all(use.how == UNKNOWN for use in each.uses)
        reason, name = Reason.QUERY_GAP if is_gap else Reason.QUERY, node.column_name
        if known := found.get(key := (name, job, user, reason)):
            reads, last = reads + (known.reads or 0), max(last, known.last_run)
        depth = known.depth if known else depths[node]
        found[key] = Breakage(
            name, depth, reason, node.name, node.table, "QUERY", job, user, last, (), user, reads
        )
    return (found[key] for key in sorted(found))


def _older_readers(
    queries: Queries, levels: Sequence[Sequence[Node]], counted: Sequence[Breakage]
) -> Iterator[str]:
    named = {(each.job, each.user) for each in counted}
    found = queries.earlier([node for level in levels for node in level])
    for node, _, (_, job, user, _, last), _ in sorted(found, key=lambda each: -each.tally.last):
        if (job, user) not in named:
            named.add((job, user))
            yield (
                f"Not counted: {user or 'a user'} last queried {node.name} in job {job} at "
                f"{timestamp(last)}. A longer --since counts it."
            )


_Level = list[tuple[Reason, Edge]]


class _Search:
    def __init__(self, edges: Edges, start: Node, since: int) -> None:
        self._start = start
        self.reached = [[start]]  # all that goes or breaks, by depth
        self._edges = edges
        self._since = since
        self._trails = Trails(edges)
        self._older: dict[tuple[str, str], int] = {}  # the last run of each table and job
        self._dropped: set[str] = set()  # tables that were read by another job than their own
        self._looked_through: set[tuple[str, str]] = set()
        self._parts: dict[object, list[Node]] = defaultdict(list)  # what breaks of each column

    def levels(self) -> Iterator[_Level]:
        """For each depth, the jobs whose output first breaks there, each by its first way."""
        listed: set[object] = set()
        reached, nodes = {self._start.place}, [self._start]
        while nodes:
            fresh: dict[str, Node] = {}
            found: dict[object, tuple[Reason, Edge]] = {}
            for reason, edge in self._breaking(nodes):
                far, flow = edge.far, edge.process
                self._parts[key := (far.key, flow.process_key, flow.job)].append(far)
                if far.place not in reached:
                    fresh[far.place] = far
                if key not in listed and (
                    key not in found or _outranks(flow, found[key][1].process)
                ):
                    found[key] = reason, edge
            listed.update(found)
            reached.update(fresh)
            nodes = list(fresh.values())
            self.reached.append(nodes)
            yield list(found.values())

    def breakages(self, level: _Level, distance: int, owners: dict[str, str]) -> list[Breakage]:
        return [
            Breakage(
                edge.far.column_name,
                distance,
                reason,
                self._cause(reason, edge.near),
                edge.far.table,
                edge.process.operation,
                edge.process.job,
                owners.get(edge.far.table) or edge.process.user,
                edge.process.last_run,
                self._fields(edge) if edge.far.path else (),
                edge.process.user,
            )
            for reason, edge in level
        ]

    def _cause(self, reason: Reason, near: Node) -> str:
        """The field that was asked about only where it is known to be used, and else a column."""
        is_known = near is self._start and reason in (Reason.VALUE, Reason.VIEW)
        return near.name if is_known else near.column_name

    def _fields(self, edge: Edge) -> tuple[str, ...]:
        parts = self._parts[edge.far.key, edge.process.process_key, edge.process.job]
        return tuple(sorted({each.name for each in parts})) if all(p.path for p in parts) else ()

    def _breaking(self, nodes: Sequence[Node]) -> Iterator[tuple[Reason, Edge]]:
        """Looks through the tables that a job makes, reads and drops again, for that job alone."""
        waiting: list[tuple[Sequence[Node], str | None]] = [(nodes, None)]
        while waiting:
            level, job = waiting.pop()
            for reason, dependents in _dependents(self._edges, level):
                for edge in dependents:
                    flow = edge.process
                    if not (flow.is_current or self._may_run_again(edge)):
                        continue
                    if job is not None and flow.job != job:
                        self._dropped.add(edge.near.table)
                    elif not flow.output_is_dropped:
                        yield reason, edge
                    elif (edge.far.place, flow.job) not in self._looked_through:
                        self._looked_through.add((edge.far.place, flow.job))
                        waiting.append(([edge.far], flow.job))

    def notes(self) -> list[str]:
        older = (
            f"Not counted: job {job} last wrote {table} from it at {timestamp(at)}, and that flow "
            "has ended. A longer --since counts it."
            for (table, job), at in sorted(self._older.items(), key=lambda item: -item[1])
        )
        dropped = (
            f"Not counted: {table} was made from it and is dropped now, but another job read it. "
            "That job breaks too if the table is to be made again."
            for table in sorted(self._dropped)
        )
        return [*at_most_ten(older), *at_most_ten(dropped)]

    def _may_run_again(self, edge: Edge) -> bool:
        """A dropped table cannot break, but a job may make it anew in each run to read it again."""
        flow = edge.process
        if flow.is_former_location:
            return False
        is_recent = not (flow.ran or flow.job_is_certain) or flow.last_run >= self._since
        if flow.output_is_dropped:
            return is_recent and self._trails.follow(edge)
        if not is_recent:
            key = (edge.far.table, flow.job)
            self._older[key] = max(flow.last_run, self._older.get(key, 0))
        return is_recent


def _outranks(flow: FlowState, other: FlowState) -> bool:
    return flow is not other and (flow.ran, flow.last_run) > (other.ran, other.last_run)


def _dependents(edges: Edges, nodes: Sequence[Node]) -> Iterator[tuple[Reason, list[Edge]]]:
    """The surest reasons come first. Only values are followed by field: a filter, a `*` or a
    gap may use any part of its column.
    """
    tables = [node for node in nodes if not node.column]
    columns = [node for node in nodes if node.column]
    values = edges.across(columns, Direction.DOWNSTREAM)
    columns = list({node.key: node for node in reversed(columns)}.values())[::-1]
    views = [edge for edge in values if edge.process.operation in VIEWS]
    yield Reason.VALUE, values
    yield Reason.INDIRECT, edges.filtering_on(columns)
    yield Reason.STAR, edges.through_star(columns)
    yield Reason.VIEW, [replace(edge, far=edge.far.whole_table) for edge in views]
    yield Reason.READS, edges.next_to(tables, Direction.DOWNSTREAM)
    yield Reason.GAP, [each.edge for each in edges.unknown(columns, Direction.DOWNSTREAM)]
