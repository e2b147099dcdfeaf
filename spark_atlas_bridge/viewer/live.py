"""What the served page asks of the store. Its traces are the commands' own walks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spark_atlas_bridge.answers import field_names, names
from spark_atlas_bridge.answers.edges import Direction, reading
from spark_atlas_bridge.answers.exposure import exposure
from spark_atlas_bridge.answers.history import history
from spark_atlas_bridge.answers.names import Node, UnknownName
from spark_atlas_bridge.answers.steps import Step
from spark_atlas_bridge.answers.usage import usage
from spark_atlas_bridge.answers.walks import Walk, walk
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.store.search import Search
from spark_atlas_bridge.viewer import search
from spark_atlas_bridge.viewer.content import content, reference
from spark_atlas_bridge.viewer.selection import piece, select

Answer = dict[str, Any]

MOST_DRAWN = 400
MOST_LISTED = 1000
_MOST_FOR_A_WHOLE_VIEW = 2 * MOST_DRAWN  # names in the store, of which many may be dropped ones
_FLOWS_FOR_A_FIRST_VIEW = 200


@dataclass(frozen=True, slots=True)
class Browsing:
    """Each method answers one request of `served.js`, whose parts are its arguments."""

    store: Store
    scope: Scope
    concealers: Sequence[str] = ()

    def overview(self) -> Answer:
        """With `all` tables if one view can hold them, and the one to open on."""
        store, found = self.store, Search(self.store.database)
        everything = None
        if len(found.datasets(self.scope.cluster)) <= _MOST_FOR_A_WHOLE_VIEW:
            with reading(store, self.scope) as edges:
                everything = [each.table for each in select(store, edges, None, None).tables]
        flows = store.processes.states(found.newest_lineages(_FLOWS_FOR_A_FIRST_VIEW), self.scope)
        newest = max(flows, key=lambda each: (each.is_current, each.last_run), default=None)
        home = Names(store.database).of([newest.output])[newest.output] if newest else None
        return {
            "tables": len(Names(store.database).existing() if everything is None else everything),
            "jobs": len(found.jobs(self.scope.cluster)),
            "clusters": store.processes.clusters(),
            "all": everything if everything is not None and len(everything) <= MOST_DRAWN else None,
            "home": home or next(iter(everything or ()), None),
            "mostDrawn": MOST_DRAWN,
        }

    def graph(self, tables: Sequence[str]) -> Answer:
        """A table that has gone from the store since a link was made is passed over."""
        if len(tables) > MOST_DRAWN:
            raise UsageError(f"One view draws at most {MOST_DRAWN} tables. Choose fewer.")
        row = Names(self.store.database).row
        nodes = [Node(found, name) for name in dict.fromkeys(tables) if (found := row(name))]
        with reading(self.store, self.scope) as edges:
            drawn = piece(self.store, edges, nodes)
        return content(self.store, drawn, self.concealers)

    def search(self, text: str, limit: int) -> Answer:
        found, more = search.matches(self.store, self.scope.cluster, text, min(limit, MOST_LISTED))
        return {"matches": found, "more": more}

    def find(self, name: str) -> Answer:
        return reference(names.find(self.store, name, self.scope.cluster))

    def trace(self, table: str, column: str, field: str) -> Answer:
        start = self._node(table, column, field)
        up, down = (
            _side(walk(self.store, self.scope, start, each, None, self.concealers))
            for each in Direction
        )
        with reading(self.store, self.scope) as edges:
            filters = edges.filtering_on([start]) if column else []
        filtered = {edge.far.table for edge in filters if edge.process.is_current}
        return {"up": up, "down": down, "filters": sorted(filtered)}

    def job(self, job: str) -> Answer:
        """The tables of its current flows, and those that only its ended ones wrote."""
        store = self.store
        if not (lineages := Search(store.database).lineages_of(job)):
            raise UsageError(f"The store has no lineage of a job {job}. Search for its name.")
        with reading(store, self.scope) as edges:
            flows = [f for f in store.processes.states(lineages, self.scope) if f.job == job]
            outputs = Names(store.database).of({flow.output for flow in flows})
            current = {flow.id for flow in flows if flow.is_current}
            writes = {outputs[flow.output] for flow in flows if flow.is_current}
            into = edges.next_to([Node(*each) for each in outputs.items()], Direction.UPSTREAM)
        return {
            "writes": sorted(writes),
            "reads": sorted({edge.far.table for edge in into if edge.process.id in current}),
            "wrote": sorted(set(outputs.values()) - writes),
        }

    def history(self, table: str, column: str, field: str) -> Answer:
        found = history(self.store, self.scope, self._node(table, column, field))
        kept = [each for each in found if each.at <= self.scope.at]
        items = [each._asdict() for each in kept[:MOST_LISTED]]
        return {"items": items, "total": len(kept), "notes": found.basis.notes}

    def readers(self, table: str, column: str, field: str) -> Answer:
        found = usage(self.store, self.scope, self._node(table, column, field))
        items = [each._asdict() for each in found[:MOST_LISTED]]
        return {"items": items, "total": len(found), "notes": found.basis.notes}

    def exposure(self, table: str, column: str, field: str) -> Answer:
        node = self._node(table, column, field)
        found = exposure(self.store, self.scope, [node], self.concealers)
        counts: Counter[str] = Counter()
        items = []
        for each in found:
            counts[each.state] += 1
            if counts[each.state] <= MOST_LISTED:  # of each state, so that none hides another
                items.append(
                    {
                        "table": each.dataset,
                        "column": each.column if each.name != each.dataset else "",
                        "field": each.field and f".{each.field}",
                        "state": each.state,
                        "path": [(hop.name, hop.job, hop.gap) for hop in each.path],
                        "readers": [seen._asdict() for seen in each.readers],
                    }
                )
        notes = found.basis.notes
        return {"items": items, "counts": counts, "isComplete": found.is_complete, "notes": notes}

    def _node(self, table: str, column: str, field: str) -> Node:
        found = names.find(self.store, table, self.scope.cluster)
        if found.column:
            raise UnknownName(f"{found.name} is no table.", (), "Search for its name.")
        if not column:
            return found
        if column not in Names(self.store.database).columns(found.row):
            problem = f"No column {column!r} of {found.table} is known."
            raise UnknownName(problem, (), "Search for its name, or open the whole table.")
        node = Node(found.row, found.table, column)
        parts = field_names.split(field.removeprefix("."))
        return node.at(names.path_within(self.store, node, parts)) if field else node


def _side(found: Walk) -> Answer:
    """In the form that `trace.js` gives."""
    gaps = {
        (gap.edge.far.table, gap.edge.far.column, gap.reason, gap.edge.process.job): None
        for step in (found.start, *found)
        for gap in step.gaps
    }
    return {
        "steps": [_step(each) for each in found],
        "back": _step(found.start)["via"],
        "gaps": [
            dict(zip(("table", "column", "reason", "job"), each, strict=True)) for each in gaps
        ],
        "exits": [],
        "notes": found.basis.notes,
    }


def _step(step: Step) -> Answer:
    node = step.node
    return {
        "table": node.table,
        "column": node.column,
        "depth": step.depth,
        "state": step.state,
        "fields": [(each.name[len(node.column_name) :], each.state) for each in step.fields],
        "via": list({(edge.near.table, edge.near.column): None for edge in step.via}),
        "superseded": all(edge.superseded for edge in step.via),
    }
