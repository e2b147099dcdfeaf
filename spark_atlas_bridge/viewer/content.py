"""The page's data. Tables and columns are referred to by position, which keeps it small."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spark_atlas_bridge.answers.deliveries import deliveries
from spark_atlas_bridge.answers.edges import UNMAPPED
from spark_atlas_bridge.answers.names import Node, dataset_id
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, DatasetId, System, TableType
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import FlowState
from spark_atlas_bridge.viewer.layout import Place, places

_LONGEST_SQL = 20_000
_VIEWS = (TableType.VIEW, TableType.MATERIALIZED_VIEW)


def content(
    store: Store, tables: Sequence[Node], flows: Sequence[Sequence[FlowState]], focus: Node | None
) -> dict[str, Any]:
    """`flows` has a list for each process. The focus, if there is one, is in the first table."""
    ids = [dataset_id(store, table) for table in tables]
    datasets = [store.datasets.get(each) or Dataset(each) for each in ids]
    numbers = _Numbers(datasets)
    processes = [_process(store, each, numbers) for each in flows]
    focused = numbers.column(ColumnId(ids[0], focus.column))[1] if focus and focus.column else None
    pairs = [(source, each["output"]) for each in processes for source in each["inputs"]]
    return {
        "tables": [
            _table(dataset, numbers.columns[dataset.id], place)
            for dataset, place in zip(datasets, places(len(tables), pairs), strict=True)
        ],
        "processes": processes,
        "focus": focus and {"table": 0, "column": focused},
    }


class _Numbers:
    """A column that lineage names and its table's description lacks gets the next number."""

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self.tables = {each.id: number for number, each in enumerate(datasets)}
        self.columns: dict[DatasetId, dict[str, int]] = {each.id: {} for each in datasets}
        for dataset in datasets:
            for column in dataset.columns:
                self.column(ColumnId(dataset.id, column.name.lower()))

    def column(self, column: ColumnId) -> tuple[int, int]:
        known = self.columns[column.dataset]
        return self.tables[column.dataset], known.setdefault(column.name, len(known))

    def on_page(self, columns: Sequence[ColumnId]) -> list[tuple[int, int]]:
        return [self.column(each) for each in columns if each.dataset in self.tables]


def _table(dataset: Dataset, columns: dict[str, int], place: Place) -> dict[str, object]:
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
        "columns": [(column, types.get(column, "")) for column in columns],
        **place._asdict(),
    }


def _process(store: Store, flows: Sequence[FlowState], numbers: _Numbers) -> dict[str, Any]:
    process = store.processes.of(flows)
    run, lineage = process.run, process.lineage
    key, sql = lineage.key, lineage.sql
    inputs = [numbers.tables[each] for each in lineage.inputs if each in numbers.tables]
    return {
        "output": numbers.tables[lineage.output],
        "inputs": inputs,
        "otherInputs": [str(each) for each in lineage.inputs if each not in numbers.tables],
        "operation": lineage.operation.value.replace("_", " "),
        "sql": sql if len(sql) <= _LONGEST_SQL else f"{sql[:_LONGEST_SQL]}\n… (cut)",
        "job": ", ".join(process.jobs),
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
        "indirect": numbers.on_page(lineage.indirect),
        "flows": [
            (
                numbers.column(flow.target)[1],
                flow.kind.value,
                flow.expression,
                numbers.on_page(flow.sources),
                max(
                    (
                        {
                            "opened": "decrypts",
                            "encrypted": "encrypts",
                            "masked": "hides",
                            "hashed": "hides",
                        }.get(s.effect.value, "shows")
                        for s in flow.strands()
                    ),
                    default="shows",
                ),
            )
            for flow in lineage.columns
        ],
    }
