"""Which tables go on a page."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.answers.basis import at_most_ten
from spark_atlas_bridge.answers.edges import Direction, Edge, Edges
from spark_atlas_bridge.answers.names import Node, dataset_id
from spark_atlas_bridge.answers.trails import Trails
from spark_atlas_bridge.answers.walks import walk
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import FlowState

MOST_TABLES = 2000


class Selection(NamedTuple):
    tables: list[Node]
    left_out: int  # how many more tables there would be with no limit
    cuts: list[str]


class Piece(NamedTuple):
    """Some tables, the flows into them, and where the graph goes on beyond them."""

    tables: Sequence[Node]
    flows: list[list[FlowState]]  # by process
    links: set[tuple[int, int, bool]]  # as `Trails.links` gives them
    leaving: list[Edge]  # to the other tables that read them


def select(store: Store, edges: Edges, focus: Node | None, depth: int | None) -> Selection:
    if focus is None and depth is not None:
        raise UsageError("A depth counts from a table or column. Give its name too.")
    if focus:
        wanted, cuts = _around(store, edges, focus, depth)
    else:
        trails = Trails(edges)
        wanted = _most_recent_first(store, edges, trails)
        cuts = at_most_ten(sorted(trails.overwritten.values()))
    tables = list(dict.fromkeys(wanted))
    if left_out := max(len(tables) - MOST_TABLES, 0):
        which = "farthest from the name" if focus else "least recently used"
        cuts.append(f"The {left_out:,} {which} did not fit. Give a name or --depth to choose.")
    return Selection(tables[:MOST_TABLES], left_out, cuts)


def piece(store: Store, edges: Edges, tables: Sequence[Node]) -> Piece:
    """Takes current flows, and those into emptied tables whose rows were copied onward."""
    trails, within = Trails(edges), set(tables)
    flows = [
        each
        for table in tables
        for each in store.processes.flows_into(dataset_id(store, table), edges.scope)
    ]
    passed = defaultdict(set)
    for edge in _passed(edges, trails, tables):
        passed[edge.process.process_key, edge.process.cluster].add(edge.process)
    flows += map(list, passed.values())
    flows.sort(key=lambda process: min(flow.lineage for flow in process))
    leaving = [
        edge
        for edge in edges.next_to(tables, Direction.DOWNSTREAM)
        if edge.far not in within and (edge.process.is_current or trails.follow(edge))
    ]
    return Piece(tables, flows, trails.links(), leaving)


def exits(store: Store, edges: Edges, leaving: Sequence[Edge]) -> list[Edge]:
    """From each column to the flows among `leaving` that take it, filter on it or may take it."""
    names, flows = Names(store.database), {edge.process.id for edge in leaving}
    columns = [
        Node(table.row, table.table, column)
        for table in dict.fromkeys(edge.near for edge in leaving)
        for column in sorted(names.columns(table.row))
    ]
    found = [
        *edges.next_to(columns, Direction.DOWNSTREAM),
        *edges.filtering_on(columns),
        *(gap.edge for gap in edges.unknown(columns, Direction.DOWNSTREAM)),
    ]
    return [edge for edge in found if edge.process.id in flows]


def _around(
    store: Store, edges: Edges, focus: Node, depth: int | None
) -> tuple[list[Node], list[str]]:
    """Lists the focus's path, then its table's, then their other inputs, nearest first."""
    table = focus.whole_table
    tables, walks = [table], []
    for start in dict.fromkeys([focus, table]):
        both = [walk(store, edges.scope, start, direction, depth) for direction in Direction]
        steps = sorted((step for each in both for step in each), key=lambda step: step.depth)
        tables += [step.node.whole_table for step in steps]
        walks += both
    if depth is None:
        feeding = edges.next_to(list(dict.fromkeys(tables)), Direction.UPSTREAM)
        tables += [edge.far for edge in feeding if edge.process.is_current]
    cuts = at_most_ten(sorted({found for each in walks for found in each.overwritten}))
    if any(step.cut for each in walks for step in each):
        cuts.append(f"It was cut at depth {depth}.")
    return tables, cuts


def _most_recent_first(store: Store, edges: Edges, trails: Trails) -> list[Node]:
    flows = [flow for process in store.processes.flows(edges.scope) for flow in process]
    flows.sort(key=lambda flow: (flow.last_run, flow.id), reverse=True)
    names = Names(store.database).of({flow.output for flow in flows})
    outputs = list(dict.fromkeys(Node(flow.output, names[flow.output]) for flow in flows))
    inputs = defaultdict(list)
    for edge in edges.next_to(outputs, Direction.UPSTREAM):
        inputs[edge.process.id].append(edge.far)
    tables = [t for f in flows for t in (Node(f.output, names[f.output]), *inputs[f.id])]
    level = list(dict.fromkeys(tables))
    seen = set(level)
    while level := list(
        {edge.near: None for edge in _passed(edges, trails, level) if edge.near not in seen}
    ):
        seen.update(level)
        tables += level
    return tables


def _passed(edges: Edges, trails: Trails, tables: Sequence[Node]) -> list[Edge]:
    """The edges of ended flows into the tables that a walk would pass, from source to target."""
    into = (each for each in edges.next_to(tables, Direction.UPSTREAM) if each.superseded)
    forward = (replace(each, near=each.far, far=each.near) for each in into)
    return [each for each in forward if trails.follow(each)]
