"""The page's data. Tables and columns are referred to by position, which keeps it small."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from spark_atlas_bridge.answers import field_names, following, turns
from spark_atlas_bridge.answers.deliveries import deliveries
from spark_atlas_bridge.answers.edges import NO_COLUMNS, UNMAPPED, Edge
from spark_atlas_bridge.answers.names import Node, dataset_id
from spark_atlas_bridge.answers.steps import own_kind
from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.concealers import applied
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    ColumnLineage,
    Dataset,
    DatasetId,
    System,
    TableType,
    implied_effect,
)
from spark_atlas_bridge.lineage.states import WORDS
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import FlowState
from spark_atlas_bridge.viewer.layout import Place, places
from spark_atlas_bridge.viewer.selection import Piece

_LONGEST_SQL = 20_000
_LONGEST_FIELD_TYPE = 100  # or each level of a struct would repeat all that is within it
_VIEWS = (TableType.VIEW, TableType.MATERIALIZED_VIEW)
_EFFECTS = list(Effect)  # from the one that shows most
RULE = {
    "effects": [turns.OF_EFFECT[effect] for effect in _EFFECTS],
    "intact": _EFFECTS.index(Effect.INTACT),
    "start": turns.NONE,
    "gap": turns.GAP,
    "then": turns.THEN,
    "states": [state.word for state in turns.OUTCOMES],
    "order": WORDS,
    "noColumns": NO_COLUMNS.reason,
    "values": paths.VALUES,
    "keys": paths.KEYS,
    "unnamed": paths.UNNAMED,
    "deepest": paths.DEEPEST,
    "mostFields": following.MOST_FIELDS,
    "mostRounds": following.MOST_ROUNDS,
    "closedTypes": f"^((array<)*struct<[^?]|({field_names.SCALARS})$)",
}


def content(
    store: Store, piece: Piece, concealers: Sequence[str], exits: Iterable[Edge] = ()
) -> dict[str, Any]:
    """The piece's tables come first. Their neighbours follow in `others`, by name alone."""
    ids = [dataset_id(store, table) for table in piece.tables]
    datasets = [store.datasets.get(each) or Dataset(each) for each in ids]
    numbers = _Numbers(datasets)
    processes = [_process(store, each, numbers, concealers) for each in piece.flows]
    _link(processes, piece)
    leaving = sorted(
        {(numbers.table(e.near.table), numbers.table(e.far.table)) for e in piece.leaving}
    )
    ways_out = {
        (*numbers.named(e.near.table, e.near.column), numbers.table(e.far.table)) for e in exits
    }
    count = len(datasets)
    pairs = [(n, each["output"]) for each in processes for n in each["inputs"] if n < count]
    return {
        "tables": [
            _table(dataset, numbers, place)
            for dataset, place in zip(datasets, places(count, pairs), strict=True)
        ],
        "others": [(name, list(columns)) for name, columns in numbers.columns.items()][count:],
        "processes": processes,
        "leaving": leaving,
        "exits": sorted(ways_out),
    }


def reference(node: Node) -> dict[str, str]:
    """In parts, as `a.b.c` may name a table and a column. The field has its leading dot."""
    return {"table": node.table, "column": node.column, "field": paths.shown("", node.path)}


class _Numbers:
    """A table or column that only lineage names gets the next number."""

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self.columns: dict[str, dict[str, int]] = {}  # by the table's name
        self.fields: dict[ColumnId, set[paths.Path]] = defaultdict(set)  # that lineage names
        self._tables: dict[str, int] = {}
        self._name = cache(DatasetId.__str__)
        for dataset in datasets:
            self.table(str(dataset.id))
            for column in dataset.columns:
                self.column(ColumnId(dataset.id, column.name.lower()))

    def table(self, name: str) -> int:
        if name not in self._tables:
            self._tables[name], self.columns[name] = len(self._tables), {}
        return self._tables[name]

    def column(self, column: ColumnId) -> tuple[int, int]:
        return self.named(self._name(column.dataset), column.name)

    def named(self, table: str, column: str) -> tuple[int, int]:
        number, known = self.table(table), self.columns[table]
        return number, known.setdefault(column, len(known))


def _link(processes: Sequence[dict[str, Any]], piece: Piece) -> None:
    """Says which processes took the rows on from one that no longer holds them."""
    numbers = {flow.id: number for number, each in enumerate(piece.flows) for flow in each}
    for first, then, stays in sorted(piece.links):
        if first in numbers:
            processes[numbers[first]].setdefault("onward", []).append((numbers.get(then), stays))


def _table(dataset: Dataset, numbers: _Numbers, place: Place) -> dict[str, object]:
    name = str(dataset.id)
    label = dataset.id.parts[-1] if dataset.id.parts else name
    types = {column.name.lower(): column.type for column in dataset.columns}
    is_view = dataset.id.system is System.TABLE and dataset.type in _VIEWS
    return {
        "name": name,
        "label": label,
        "home": name.removesuffix(label)[:-1],
        "system": "view" if is_view else dataset.id.system.value,
        "owner": dataset.owner,
        "comment": dataset.comment,
        "format": dataset.provider,
        "columns": [
            _column(each, types.get(each, ""), numbers.fields[ColumnId(dataset.id, each)])
            for each in numbers.columns[name]
        ],
        **place._asdict(),
    }


def _column(name: str, type_: str, known: set[paths.Path]) -> tuple[object, ...]:
    if "<" not in type_ and not any(known):
        return name, type_
    fields = field_names.fields_of(type_, known).items()
    return name, type_, [(shown, path, own[:_LONGEST_FIELD_TYPE]) for shown, (path, own) in fields]


def _process(
    store: Store, flows: Sequence[FlowState], numbers: _Numbers, concealers: Sequence[str]
) -> dict[str, Any]:
    process = store.processes.of(flows)
    run, lineage = process.run, process.lineage
    lineage = applied(lineage, concealers) if concealers else lineage
    key, sql = lineage.key, lineage.sql
    return {
        "output": numbers.table(str(lineage.output)),
        "inputs": [numbers.table(str(each)) for each in lineage.inputs],
        "operation": lineage.operation.value.replace("_", " "),
        "sql": sql if len(sql) <= _LONGEST_SQL else f"{sql[:_LONGEST_SQL]}\n… (cut)",
        "jobs": process.jobs,
        "user": run.user,
        "lastRun": run.at,
        "ran": process.ran,
        "rows": process.rows,
        "superseded": process.superseded,
        "gaps": [gap._asdict() for gap in lineage.gaps],
        "unmapped": lineage.operation in UNMAPPED and not lineage.columns,
        "deliveries": [
            {"to": each.target.kind, "state": each.state, "reason": each.reason}
            for each in deliveries(store, str(lineage.output), key, run.at)
        ],
        "indirect": list(map(numbers.column, lineage.indirect)),
        "flows": [
            (
                numbers.column(flow.target)[1],
                flow.kind.value,
                flow.expression,
                _sources(flow, numbers),
            )
            for flow in lineage.columns
        ],
    }


def _number(effect: Effect) -> int:
    """One that a newer release has added may show anything."""
    return _EFFECTS.index(effect if effect in _EFFECTS else Effect.OPENED)


def _sources(flow: ColumnLineage, numbers: _Numbers) -> list[list[object]]:
    """Each has its table, its column, its strands, and its kind if that is not the flow's."""
    if not flow.fields:
        effect = _number(implied_effect(flow.kind, flow.expression))
        return [[*numbers.column(each), effect] for each in flow.sources]
    by_source = defaultdict(list)
    for strand in flow.fields:
        numbers.fields[flow.target].add(strand.target)
        numbers.fields[strand.source].add(strand.path)
        by_source[strand.source].append(strand)
    found: list[list[object]] = []
    for source, strands in by_source.items():
        rows = [(each.target, each.path, _number(each.effect)) for each in strands]
        is_plain = len(rows) == 1 and rows[0][:2] == ((), ())
        found.append([*numbers.column(source), rows[0][2] if is_plain else rows])
        kind = own_kind(_EFFECTS[min(row[2] for row in rows)].kind, flow.kind.value)
        found[-1] += [] if kind == flow.kind.value else [kind]
    return found
