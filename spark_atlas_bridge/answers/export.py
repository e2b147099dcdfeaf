"""Every process in the store."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from spark_atlas_bridge.answers.basis import Basis, basis
from spark_atlas_bridge.answers.walks import concealment
from spark_atlas_bridge.lineage.model import ColumnLineage
from spark_atlas_bridge.lineage.rewriting import merged_columns
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import Process, Scope


class Export:
    """Iterates in the order first seen, reading the store a page at a time."""

    def __init__(self, store: Path, scope: Scope, ended: bool) -> None:
        self.store = store
        self.basis = Basis(0, None, ())  # known once the last process has been read
        self._scope = scope
        self._ended = ended

    def __iter__(self) -> Iterator[Process]:
        runs: set[tuple[str, int]] = set()
        with Store(self.store) as store:
            for process in store.processes.all(self._scope, self._ended):
                runs.update((job, process.run.at) for job in process.jobs)
                yield _with_each_column_once(process)
            cuts = [] if self._ended else ["It has only current flows. --all adds ended ones."]
            self.basis = basis(store, self._scope, runs, cuts)


class Exported(list[Process]):
    """An `Export` as a collector gives it."""

    store: Path
    basis: Basis


def _with_each_column_once(process: Process) -> Process:
    columns = process.lineage.columns
    if len({each.target.name for each in columns}) == len(columns):
        return process
    merged = merged_columns(_least_concealing(columns))
    return process._replace(lineage=replace(process.lineage, columns=merged))


def _least_concealing(columns: Iterable[ColumnLineage]) -> Iterable[ColumnLineage]:
    found: dict[str, ColumnLineage] = {}
    for column in columns:
        rivals = (column, found.get(column.key, column))
        shown, other = sorted(rivals, key=lambda each: concealment(each.kind))
        found[column.key] = shown.with_strands_of(other)
    return found.values()
