"""A walk upstream or downstream, as a tree or as JSON."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from spark_atlas_bridge.answers.edges import Direction, Edge, Unknown
from spark_atlas_bridge.answers.steps import CONCEALING, DERIVED, Step, own_kind
from spark_atlas_bridge.answers.walks import Walk
from spark_atlas_bridge.cli._shared import (
    note,
    note_all,
    print_json_lines,
)
from spark_atlas_bridge.cli._text import abridged, print_lines
from spark_atlas_bridge.cli._walking import time_of, with_fields

_VERBS = {
    "copy": "copied",
    "transform": "transformed",
    "aggregate": "aggregated",
    "hash": "hashed",
    "mask": "masked",
    "derived": "derived",
}
_WIDEST_INDENT = 120  # or the output of a long chain would grow with its square


def print_walk(found: Walk, output_format: str) -> None:
    if output_format == "json":
        print_json_lines(map(_as_json, [found.start, *found] if found.start.gaps else found))
    else:
        print_lines(_tree(found))
    if not found and not found.start.gaps:
        what = "column" if found.start.node.column else "table"
        note(f"No other {what} is {found.direction.value}.")
    note_all(found.basis.notes)


def _as_json(step: Step) -> dict[str, object]:
    return {
        "name": step.name,
        "depth": step.depth,
        "kind": (step.via[0].kind or None) if step.depth else None,
        "concealed": step.concealed,
        "state": step.state or None,
        "fields": [each._asdict() for each in step.fields] if step.fields else (),
        "cut": step.cut,
        "emptied": step.emptied,
        "via": [
            {
                "name": edge.near.name,
                "kind": edge.kind or None,
                "source_kind": edge.source_kind or None,
                "fields": [each._asdict() for each in edge.fields] if edge.fields else (),
                "expression": edge.expression or None,
                "operation": edge.process.operation,
                "job": edge.process.job,
                "last_run": time_of(edge.process.last_run),
                "superseded": not edge.process.is_current,
                "cluster": edge.process.cluster,
            }
            for edge in step.via
        ],
        "gaps": [{"name": gap.edge.far.name, "reason": gap.reason} for gap in step.gaps],
    }


def _tree(found: Walk) -> Iterator[str]:
    """Each step is unfolded once, under its shortest way. A stack, as chains can be long."""
    children: dict[str, list[tuple[Step, Edge]]] = defaultdict(list)
    for step in (*sorted(found, key=attrgetter("node.table", "node.column")), found.start):
        for edge in step.via:
            children[edge.near.place].append((step, edge))
    waiting: list[tuple[str, str, Step | None]] = [(found.start.name, "", found.start)]
    while waiting:
        line, indent, parent = waiting.pop()
        yield line
        if parent is None:
            continue
        branches = [
            _branch(step, edge, found.direction, step.node.place in children)
            for step, edge in children.get(parent.node.place, ())
        ]
        branches += [(_gap(gap, found.direction), None) for gap in parent.gaps]
        if parent.cut:
            branches.append(("… more beyond this depth", None))
        if len(indent) > _WIDEST_INDENT:
            indent = f"[{parent.depth}] "
        corner, below = "└─ ", "   "
        for text, child in reversed(branches):
            waiting.append((f"{indent}{corner}{text}", indent + below, child))
            corner, below = "├─ ", "│  "


def _branch(
    step: Step, edge: Edge, direction: Direction, leads_on: bool
) -> tuple[str, Step | None]:
    text, kind = step.name, own_kind(edge.source_kind, edge.kind)
    if edge.fields:
        ends = {f.source if direction is Direction.UPSTREAM else f.target for f in edge.fields}
        text = with_fields(step.node.column_name, sorted(ends))
    text += f"  {_VERBS.get(kind, edge.process.operation)}"
    if edge.expression and edge.kind != "copy":
        text += f": {abridged(edge.expression)}"
    text += f"  [{edge.process.job}]"
    if step.concealed and kind not in CONCEALING:
        text += " (hashed or masked on the way)"
    elif step.state == DERIVED and kind != DERIVED:
        text += " (derived on the way)"
    if not edge.process.is_current:
        text += f" (superseded: {_fate(edge)} since; last ran {time_of(edge.last_run)})"
    if not step.depth:
        return f"{text} (cycle)", None
    if edge is step.via[0]:
        return text, step
    return f"{text} (unfolded elsewhere)" if leads_on else text, None


def _fate(edge: Edge) -> str:
    flow = edge.process
    table = (edge.far if edge.far.row == flow.output else edge.near).table
    if flow.has_moved:
        return "its table was renamed or dropped"
    return f"{table} was {'dropped' if flow.output_is_dropped else 'emptied'}"


def _gap(gap: Unknown, direction: Direction) -> str:
    edge = gap.edge
    may_reach = direction is Direction.DOWNSTREAM and edge.near.column
    where = (
        "" if edge.near == edge.far else f"{'may reach' if may_reach else 'in'} {edge.far.name}: "
    )
    return f"? gap: {where}{gap.reason}  [{edge.process.job}]"
