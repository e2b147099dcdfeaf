"""Applying changes to the stored lineage graph."""

from __future__ import annotations

from dataclasses import replace

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage import rewriting
from spark_atlas_bridge.lineage.events import Change, Describe, Remove, Rename, Settle, Write
from spark_atlas_bridge.lineage.model import ColumnId, ColumnLineage, Gap, Kind, System
from spark_atlas_bridge.lineage.privacy.columns import is_mask
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets
from spark_atlas_bridge.store.processes import Process, Processes

_DESCRIBED_WHOLE_BY_SPARK = frozenset({System.TABLE, System.PATH})
_WITHOUT_COLUMN_TYPES = frozenset({System.PATH, System.KAFKA, System.HBASE})
_UNMATCHED = "a source's name is masked, and it is not known which of the written columns it is"


class Graph:
    def __init__(self, database: Database, datasets: Datasets, processes: Processes) -> None:
        self._db = database
        self._datasets = datasets
        self._processes = processes

    def apply(self, change: Change) -> list[Change]:
        """Update the graph, and return what destinations must be told."""
        match change:
            case Write() if is_overwritten(self._db, change):
                return []
            case Write():
                change = self._with_unmatched_masks(change)
                self._write(change)
                return [self._with_beyond(change)]
            case Describe():
                return [self._describe(change)]
            case Rename():
                return self._rename(change)
            case Settle():
                self._settle(change)
            case Remove():
                self._db.rows("DELETE FROM processes WHERE key = ?", change.process_key)
                if not change.process_key:
                    self._datasets.forget(change.dataset)
        return [change]

    def _describe(self, change: Describe) -> Describe:
        if change.adds_columns:
            known = self._datasets.get(change.dataset.id)
            if not (known and known.columns):
                return change  # stored, the new columns would pass for the whole table
            columns = {each.name.lower(): each for each in known.columns}
            for each in change.dataset.columns:
                old = columns.get(each.name.lower(), each)
                columns[each.name.lower()] = old._replace(
                    type=each.type or old.type, comment=each.comment or old.comment
                )
            in_order = tuple(sorted(columns.values(), key=lambda column: column.partition))
            whole = Describe(change.run, replace(known, columns=in_order))
            self._datasets.describe(whole.dataset, change.run.at)
            # A comment goes alone, as the others that we know may have changed since.
            is_comment = all(each.comment for each in change.dataset.columns)
            return change if is_comment and len(in_order) == len(known.columns) else whole
        self._datasets.describe(change.dataset, change.run.at)
        return change

    def _write(self, write: Write) -> None:
        lineage, at = write.lineage, write.run.at
        for dataset in lineage.datasets:
            if dataset.id.system in _DESCRIBED_WHOLE_BY_SPARK:
                self._datasets.describe(dataset, at)
            else:
                self._datasets.glimpse(dataset)
        rows = {dataset: self._datasets.add(dataset) for dataset in lineage.inputs}
        process = self._upsert_process(write)
        self._db.each(
            "INSERT OR REPLACE INTO inputs VALUES (?, ?, ?)",
            [(process, row, dataset in lineage.star_inputs) for dataset, row in rows.items()],
        )
        self._db.each(
            "INSERT INTO indirect VALUES (?, ?, ?, ?) ON CONFLICT (process, dataset, name)"
            " DO UPDATE SET last_run = max(last_run, excluded.last_run)",
            [(process, rows[column.dataset], column.name, at) for column in lineage.indirect],
        )
        flows = [(column.key, column) for column in lineage.columns]
        self._db.each(
            "INSERT INTO flows VALUES (?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT (process, key) DO UPDATE"
            " SET (position, kind, expression, last_run, superseded) ="
            " (excluded.position, excluded.kind, excluded.expression, excluded.last_run, 0)"
            " WHERE excluded.last_run >= last_run",
            [
                (
                    process,
                    key,
                    column.target.name,
                    position,
                    column.kind.value,
                    column.expression,
                    at,
                )
                for position, (key, column) in enumerate(flows)
            ],
        )
        self._db.each(
            "INSERT OR IGNORE INTO sources VALUES (?, ?, ?, ?)",
            [
                (process, key, rows[source.dataset], source.name)
                for key, column in flows
                for source in column.sources
            ],
        )

    def _upsert_process(self, write: Write) -> int:
        lineage, run = write.lineage, write.run
        key = lineage.key
        if run.application:  # a script that was only loaded is nobody's second job
            self._db.rows(
                "UPDATE processes SET shared = 1 WHERE key = ? AND job != ? AND application != ''",
                key,
                run.job,
            )
        self._db.rows(
            "INSERT INTO processes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, ?, ?)"
            " ON CONFLICT (key) DO UPDATE SET"
            " (operation, sql, gaps, job, user, application, last_run, rows_written, superseded,"
            "  job_is_certain) ="
            " (excluded.operation, excluded.sql, excluded.gaps, excluded.job, excluded.user,"
            "  excluded.application, excluded.last_run, excluded.rows_written, 0,"
            "  excluded.job_is_certain)"
            # A real run outranks a loaded script, whatever their times.
            " WHERE (excluded.application != '', excluded.last_run)"
            " >= (application != '', last_run)",
            key,
            self._datasets.add(lineage.output),
            lineage.operation.value,
            lineage.sql,
            codec.encode(lineage.gaps),
            run.job,
            run.user,
            run.application,
            run.at,
            write.rows,
            run.at,
            run.job_is_certain,
        )
        return int(self._db.value("SELECT id FROM processes WHERE key = ?", key))

    def _settle(self, settle: Settle) -> None:
        job, at = settle.run.job, settle.run.at
        output = self._datasets.add(settle.output)
        ours = "output = ? AND job = ? AND NOT shared"
        in_ours = f"last_run < ? AND process IN (SELECT id FROM processes WHERE {ours})"
        retire = "DELETE FROM {}" if settle.replaced_all else "UPDATE {} SET superseded = 1"
        # Every flow that the application ran has a last run of `at` or later.
        self._db.rows(
            f"{retire.format('processes')} WHERE last_run < ? AND {ours}", at, output, job
        )
        self._db.rows(f"{retire.format('flows')} WHERE {in_ours}", at, output, job)
        if settle.replaced_all:
            self._db.rows(f"DELETE FROM indirect WHERE {in_ours}", at, output, job)
            self._db.rows(
                "INSERT INTO overwrites VALUES (?, ?, ?)"
                " ON CONFLICT (output, job) DO UPDATE SET at = max(at, excluded.at)",
                output,
                job,
                at,
            )

    def _rename(self, rename: Rename) -> list[Change]:
        """Returns the rename, and the writes into the table under its new name.

        A destination that has the new name already renames nothing, and needs those instead.
        """
        old, new = rename.old, rename.new
        is_taken = self._datasets.row(new) is not None
        if not is_taken:
            for reader in self._processes.reading(old):
                self._move(reader, rename)
        still_read = bool(self._processes.reading(old))  # then its sources must stay too
        if described := self._datasets.get(old):
            self._datasets.describe(replace(described, id=new), rename.run.at)
        # A rename may be replayed after another table has taken the old name.
        writers = [w for w in self._processes.writing(old) if w.write.run.at <= rename.run.at]
        # The rows arrive now, so no earlier overwrite of that name has removed them.
        at = rename.run.at if is_taken else 0
        moved = [self._move(writer, rename, still_read, at) for writer in writers]
        self._datasets.forget(old)
        carried = tuple(writer.write.lineage.key for writer in writers)
        return [replace(rename, carried=carried), *map(self._with_datasets, moved)]

    def _move(self, process: Process, rename: Rename, keep: bool = False, at: int = 0) -> Write:
        write = rewriting.renamed_write(process.write, rename.old, rename.new)
        write = replace(write, run=replace(write.run, at=at or write.run.at))
        if not keep:
            self._db.rows("DELETE FROM processes WHERE key = ?", process.write.lineage.key)
        self._write(write)
        self._db.rows(
            "UPDATE processes SET shared = max(shared, ?), superseded = ?,"
            " first_run = min(first_run, ?) WHERE key = ?",
            process.shared,
            process.superseded,
            process.first_run,
            write.lineage.key,
        )
        return write

    def _with_unmatched_masks(self, write: Write) -> Write:
        """A reader that names only some of a folder's masked columns numbers them otherwise."""
        lineage = write.lineage
        read = [(s, c) for c in lineage.columns for s in c.sources if is_mask(s.name)]
        if not read:
            return write
        written = {
            dataset: {
                column.target.name
                for process in self._processes.writing(dataset)
                for column in process.write.lineage.columns
                if is_mask(column.target.name)
            }
            for dataset in {source.dataset for source, _ in read}
        }
        gaps = [
            Gap(_UNMATCHED, column.target.name)
            for (dataset, name), column in read
            if written[dataset] and name not in written[dataset]
        ]
        all_gaps = tuple(dict.fromkeys([*lineage.gaps, *gaps]))
        return replace(write, lineage=replace(lineage, gaps=all_gaps))

    def _with_datasets(self, write: Write) -> Write:
        """Add the stored descriptions of the datasets that the write names but lacks."""
        lineage = write.lineage
        named = [lineage.output, *lineage.inputs]
        named += [source.dataset for column in write.beyond for source in column.sources]
        lacking = sorted(set(named) - {dataset.id for dataset in lineage.datasets})
        found = filter(None, map(self._datasets.get, lacking))
        return replace(write, lineage=replace(lineage, datasets=(*lineage.datasets, *found)))

    def _with_beyond(self, write: Write) -> Write:
        """Look through paths and topics, whose columns Atlas has no type for."""
        if write.lineage.output.system in _WITHOUT_COLUMN_TYPES:
            return write
        feeds: dict[ColumnId, set[ColumnId]] = {}
        visited = set()
        waiting = list(write.lineage.inputs)
        while waiting:
            dataset = waiting.pop()
            if dataset.system in _WITHOUT_COLUMN_TYPES and dataset not in visited:
                visited.add(dataset)
                for process in self._processes.writing(dataset):
                    waiting += process.write.lineage.inputs
                    for column in process.write.lineage.columns:
                        feeds.setdefault(column.target, set()).update(column.sources)
        read = {source for column in write.lineage.columns for source in column.sources}
        beyond = tuple(
            ColumnLineage(column, sources, Kind.TRANSFORM)
            for column in sorted(read & feeds.keys())
            if (sources := _table_columns_behind(column, feeds))
        )
        return self._with_datasets(replace(write, beyond=beyond)) if beyond else write


def is_overwritten(database: Database, write: Write) -> bool:
    """Whether its job has replaced the whole output since, so that it must not be sent late."""
    return bool(
        database.value(
            "SELECT 1 FROM overwrites JOIN datasets ON id = output"
            " WHERE name = ? AND job = ? AND at > ?",
            str(write.lineage.output),
            write.run.job,
            write.run.at,
        )
    )


def _table_columns_behind(
    start: ColumnId, feeds: dict[ColumnId, set[ColumnId]]
) -> tuple[ColumnId, ...]:
    seen, waiting = {start}, [start]
    while waiting:
        fresh = feeds.get(waiting.pop(), set()) - seen
        seen |= fresh
        waiting += fresh
    return tuple(sorted(each for each in seen if each.dataset.system not in _WITHOUT_COLUMN_TYPES))
